use std::fs;

use serde_json::json;

use super::{RED, docker, edit, image, stored, terminal::Terminal, text, with_red_cell};
use crate::support::{Ended, Scratch, list, need_docker};

#[test]
fn a_cell_is_built_as_it_was_whatever_has_become_of_the_farm() {
    if !need_docker() {
        return;
    }
    let (scratch, run) = with_red_cell();
    scratch.write(
        "cases/inline-helper/user.cpp",
        "int driver(int *, int) { return 0; }\nint main() {}\n",
    );
    scratch.write("matrix.toml", "[profile.O2]\nflags = ['-O0']\n");
    scratch
        .run(&["repro", RED])
        .exits(0)
        .says("$ g++ -DLF_INLINE=inline -O2 -c -x c++ owner.cpp -o owner.cpp.o")
        .says("$ g++ -O2 owner.cpp.o user.cpp.o -o app")
        .says("undefined reference to `ensure(Buf*, int)'")
        .says("The result is the same: undefined-symbol");

    scratch.run(&["run", RED]).exits(1);
    assert_eq!(
        scratch.run(&["repro", RED, "--json"]).exits(0).json()["cell"]["outcome"],
        "ok"
    );
    let older = scratch
        .run(&["repro", RED, "--json", "--run", text(&run["id"])])
        .exits(0)
        .json();
    assert_eq!(
        (&older["same"], &older["cell"]["outcome"]),
        (&json!(true), &json!("undefined-symbol"))
    );
    assert_eq!(
        older["toolchains"]["gcc-12"]["now"]["image"],
        image(&run, "gcc-12")
    );
    assert_eq!(
        fs::read_dir(scratch.path("reports/runs")).unwrap().count(),
        2
    );
}

#[test]
fn nothing_comes_from_the_cache() {
    if !need_docker() {
        return;
    }
    let scratch = Scratch::new();
    let program = "#include <stdio.h>\n#include <time.h>\nint main(void) { struct timespec t; \
                   timespec_get(&t, TIME_UTC); printf(\"%ld.%ld\", t.tv_sec, t.tv_nsec); }\n";
    stored(
        scratch.write("cases/clock/main.c", program),
        &["clock/*/gcc-12/O0"],
    );
    let printed = || {
        let repeat = scratch
            .run(&["repro", "clock/as-written/gcc-12/O0", "--json"])
            .exits(0)
            .json();
        text(&list(&repeat["steps"]).last().unwrap()["output"]).to_owned()
    };
    assert_ne!(printed(), printed());
}

#[test]
fn a_run_from_another_machine_says_what_stood_in_and_what_differs() {
    if !need_docker() {
        return;
    }
    let (there, run) = with_red_cell();
    edit(&there, &run, |run| {
        let toolchain = &mut run["toolchains"]["gcc-11"];
        toolchain["image"] = format!("sha256:{:064}", 0).into();
        toolchain["identity"] = toolchain["image"].clone();
        toolchain["version"] = "11.1.0".into();
        toolchain["packages"]["binutils"] = "2.1".into();
        let cells = run["cells"].as_array_mut().unwrap();
        let cell = cells
            .iter_mut()
            .find(|cell| cell["id"] == "inline-helper/inline/gcc-11/O2")
            .unwrap();
        cell["outcome"] = "undefined-symbol".into();
    });
    let here = Scratch::with_own_cache();
    fs::rename(there.path("reports"), here.path("down loaded")).unwrap();
    drop(there);
    here.run(&[
        "repro",
        "inline-helper/inline/gcc-11/O2",
        "--reports",
        "down loaded",
    ])
    .exits(1)
    .says("the one at hand was substituted")
    .says("gcc 11.1.0 -> gcc 11.3.0, binutils 2.1 -> 2.40")
    .says("The result is different: ok")
    .says("undefined-symbol -> ok");

    let nowhere = format!("unix://{}", here.path("no.sock").display());
    Ended::of(
        here.command(&["repro", RED, "--reports", "down loaded"])
            .env("DOCKER_HOST", nowhere),
    )
    .exits(3);
}

#[test]
fn an_image_that_is_gone_is_rebuilt_from_the_stored_recipe() {
    if !need_docker() {
        return;
    }
    let (scratch, run) = with_red_cell();
    let recipe = format!(
        "FROM {}\nLABEL made.by=\"{}\"\n",
        image(&run, "gcc-12"),
        scratch.path("").display()
    );
    scratch
        .write("own/Dockerfile", recipe)
        .write("matrix.toml", "[toolchain.own-gcc]\ncontainer = 'own'\n");
    let id = "inline-helper/inline/own-gcc/O2";
    let run = stored(&scratch, &[id]);
    docker(&["rmi", "--force", "--no-prune", image(&run, "own-gcc")]).exits(0);
    fs::remove_dir_all(scratch.path("own")).unwrap();
    fs::remove_file(scratch.path("matrix.toml")).unwrap();
    let ended = scratch
        .run(&["repro", id, "--json"])
        .exits(0)
        .says("so it was rebuilt. It is gcc 12.2.0 too");
    let restored = &ended.json()["toolchains"]["own-gcc"];
    docker(&[
        "rmi",
        "--force",
        "--no-prune",
        text(&restored["now"]["image"]),
    ])
    .exits(0);
    assert_eq!(restored["provenance"], "rebuilt");
}

#[test]
fn the_shell_is_a_terminal_with_the_files_and_the_commands() {
    if !need_docker() {
        return;
    }
    let (scratch, _) = with_red_cell();
    let mut terminal = Terminal::open(scratch.command(&["repro", RED, "--shell"]));
    terminal
        .expect("g++ -O2 owner.cpp.o user.cpp.o -o app")
        .expect("gcc-12$ ");
    // The up arrow brings back the last command, which has no objects yet.
    terminal.send("\x1b[A\r").expect("cannot find owner.cpp.o");
    terminal.send("test -t 0 && stty size\r").expect("31 97");
    terminal
        .send("./repro.sh; echo status $?\r")
        .expect("undefined reference to `ensure")
        .expect("status 1");
    // The program that waits is the one that prints, so Ctrl-C cannot come before it runs.
    terminal
        .send("echo $((6 * 7)) >n; tail -f n\r")
        .expect("42\r\n")
        .send("\x03")
        .expect("gcc-12$ ");
    terminal
        .send("sed -i s/LF_INLINE// owner.cpp && ./repro.sh; echo status $?\r")
        .expect("status 0");
    assert_eq!(terminal.send("exit\r").wait(), Some(0));
    assert!(
        scratch
            .read("cases/inline-helper/owner.cpp")
            .contains("LF_INLINE")
    );
}
