//! File names that a shell or a compiler would misread.

use std::fs;

use super::{image, in_image, reduce::reduce_until, stored, terminal::Terminal};
use crate::support::{Scratch, cell, need_docker, repository};

const OWNER: &str = "-o it's $(owner).cpp";
const USER: &str = "sub dir/\"user\" `x`; *.cpp";

#[test]
fn they_survive_every_command() {
    if !need_docker() {
        return;
    }
    let scratch = Scratch::new();
    let source = |file| fs::read_to_string(repository("cases/inline-helper").join(file)).unwrap();
    scratch.write("-b u'f.h", source("buf.h"));
    scratch.write(OWNER, source("owner.cpp").replace("buf.h", "-b u'f.h"));
    scratch.write(USER, source("user.cpp").replace("buf.h", "../-b u'f.h"));
    let owner = format!("./{OWNER}");

    let axes = [
        "--variant",
        "inline",
        "--toolchain",
        "gcc-11,gcc-12",
        "--profile",
        "O2",
    ];
    let tried = scratch
        .run(
            &[
                &["try", &owner, USER, "--watch", "ensure", "--json"][..],
                &axes,
            ]
            .concat(),
        )
        .exits(0)
        .json();
    assert_eq!(cell(&tried, "try/inline/gcc-11/O2")["outcome"], "ok");
    assert_eq!(
        cell(&tried, "try/inline/gcc-12/O2")["findings"][0]["defined_by"][0]["unit"],
        OWNER
    );
    assert!(!scratch.path("reports").exists());

    scratch
        .run(&["new", "odd", "--from", &owner, USER])
        .exits(0);
    let (id, run) = (
        "odd/inline/gcc-12/O2",
        stored(&scratch, &[&["odd"][..], &axes].concat()),
    );
    scratch
        .run(&["why", id, "--no-measure"])
        .exits(0)
        .says(&format!("defined by {OWNER}:10"));
    scratch
        .run(&["repro", id])
        .exits(0)
        .says(r"'./-o it'\''s $(owner).cpp'");
    scratch
        .run(&["bisect", id])
        .exits(0)
        .says("last good: gcc-11");

    scratch
        .run(&["repro", id, "--export=-bug's folder"])
        .exits(0)
        .says(r"'./-bug'\''s folder/repro.sh'");
    let script = |toolchain| {
        in_image(
            &scratch,
            "-bug's folder",
            image(&run, toolchain),
            "sh /bug/repro.sh",
        )
    };
    script("gcc-12")
        .exits(1)
        .says("undefined reference to `ensure(Buf*, int)'");
    script("gcc-11").exits(0);

    let mut terminal = Terminal::open(scratch.command(&["repro", id, "--shell"]));
    terminal
        .expect("gcc-12$ ")
        .send("./repro.sh\r")
        .expect("undefined reference to `ensure");
    assert_eq!(terminal.send("exit\r").wait(), Some(0));

    let reduced = reduce_until(&scratch, &[id, "--budget", "1h"], 1300);
    assert!(reduced["after"]["characters"].as_u64() < reduced["before"]["characters"].as_u64());
    let run = stored(&scratch, &["odd-reduced/*/gcc-12"]);
    let finding = &run["cells"][0]["findings"][0];
    assert_eq!(
        [
            &finding["defined_by"][0]["unit"],
            &finding["needed_by"][0]["unit"]
        ],
        [OWNER, USER]
    );
}
