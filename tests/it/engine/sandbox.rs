//! What a step can and cannot do.

use std::{fs, os::unix::fs::symlink, process::Command};

use super::rig::{
    GCC, HOST, Images, Running, SLOW, assert_outcome, docker, farm, printed, program, run,
    set_matrix,
};
use crate::support::{Ended, cell, list, need_docker, need_program};

#[test]
fn a_program_has_no_network_no_privilege_and_nowhere_lasting_to_write() {
    if !need_docker() {
        return;
    }
    let farm = farm(&format!("{GCC}[limits]\nmemory_mib = 700\nprocesses = 50"));
    let body = r#"
        CHECK(getuid() != 0 && getgid() != 0);
        CHECK(open("/usr/x", O_CREAT | O_WRONLY, 0600) < 0 && errno == EROFS);
        CHECK(!getenv("A_SECRET"));
        CHECK(system("grep -q 'CapBnd:.0*$' /proc/self/status && grep -q 'NoNewPrivs:.1' /proc/self/status") == 0);
        CHECK(system("for link in /sys/class/net/*/flags; do [ $link = /sys/class/net/lo/flags ] || [ $(($(cat $link) & 1)) = 0 ] || exit; done") == 0);
        char shell[64];
        sprintf(shell, "/proc/%d/fd/0", getppid());
        CHECK(open(shell, O_WRONLY) < 0 && errno == EACCES);
    "#;
    program(&farm, "inside", &format!("{body}{SLOW}"));
    let mut running = Running::start(farm.command(&["run", "--json"]).env("A_SECRET", "1"));
    let format = "{{.HostConfig.NetworkMode}} {{.HostConfig.Memory}} {{.HostConfig.MemorySwap}} {{len .Mounts}}";
    assert_eq!(
        docker(&["inspect", "--format", format, &running.await_program()]),
        "none 734003200 734003200 0"
    );
    assert_outcome(&running.finish().exits(0).json(), "inside", "ok", "");
}

#[test]
fn one_cell_never_sees_what_another_left() {
    if !need_docker() {
        return;
    }
    // Each looks for the others' traces and then leaves its own, so the order does not matter.
    let body = r#"
        const char *places[] = {"left", ".left", "/tmp/left", "/dev/shm/left", "/linkfarm/left", "/linkfarm/tmp/left"};
        for (int i = 0; i < 6; i++) {
            CHECK(access(places[i], F_OK) < 0);
            CHECK(mkdir(places[i], 0700) == 0);
        }
        CHECK(mkdir("left/locked", 0) == 0 && chmod("left", 0) == 0);
        CHECK(system("! grep -qs stray /proc/[0-9]*/comm") == 0);
        int started[2];
        pipe(started);
        if (fork() == 0) { setsid(); prctl(PR_SET_NAME, "stray"); close(started[1]); pause(); }
        close(started[1]);
        read(started[0], started, 1);
    "#;
    let memory = "CHECK(shmget(7, 4096, IPC_CREAT | IPC_EXCL | 0600) >= 0);";
    let farm = farm(GCC);
    let cases = [
        ("a", body),
        ("b", body),
        ("c", body),
        ("d", memory),
        ("e", memory),
    ];
    for (case, body) in cases {
        program(
            &farm,
            case,
            &format!("{body} return system(\"cut -d' ' -f22 /proc/1/stat\");"),
        );
    }
    let ran = run(&farm, &["--jobs", "1"]).exits(0).json();
    for (case, _) in cases {
        assert_outcome(&ran, case, "ok", "");
    }
    // Each printed when its container started. Unless some shared one, nothing was shown.
    let [a, b, c] = ["a", "b", "c"].map(|case| printed(&farm, &ran, case));
    assert!(a == b || b == c || a == c, "{a} {b} {c}");
}

#[test]
fn a_link_in_place_of_an_output_brings_nothing_back() {
    if !need_docker() || !need_program("gcc") {
        return;
    }
    let farm = farm("toolchains = ['gcc-12', 'host-gcc']");
    farm.write("outside.c", "int outside;");
    Ended::of(
        Command::new("gcc")
            .args(["-c", "outside.c"])
            .current_dir(farm.path("")),
    )
    .exits(0);
    // Either would link, if the farm followed the link and took it for the unit's object.
    let script = format!(
        "\"$@\" || exit\n[ \"${{1##*/}}\" = as ] || exit 0\n\
         for file in {} /usr/lib/*/crti.o; do [ -f $file ] && break; done\n\
         while [ \"$1\" != -o ]; do shift; done\nln -sf $file \"$2\"\n",
        farm.path("outside.o").display()
    );
    farm.write("cases/linked/wrap.sh", script)
        .write("cases/linked/unit.c", "int inside;");
    farm.write(
        "cases/linked/case.toml",
        "compile_flags = ['-wrapper', 'sh,wrap.sh']",
    );
    let ran = run(&farm, &[]).json();
    for cell in list(&ran["cells"]) {
        assert!(
            cell["outcome"] != "ok" && cell["symbols"] == serde_json::json!([]),
            "{cell}"
        );
    }
}

#[test]
fn a_host_toolchain_needs_no_engine_and_keeps_secrets_from_programs() {
    if !need_program("gcc") {
        return;
    }
    let farm = farm(HOST);
    program(
        &farm,
        "plain",
        r#"CHECK(!getenv("A_SECRET") && access("../../cases", F_OK) < 0); return 0;"#,
    );
    let mut command = farm.command(&["run", "--json"]);
    command
        .env(
            "DOCKER_HOST",
            format!("unix://{}", farm.path("none").display()),
        )
        .env("A_SECRET", "1");
    let ran = Ended::of(&mut command).exits(0).json();
    assert_outcome(&ran, "plain", "ok", "");
    assert!(
        ran["toolchains"]["host-gcc"]["host"] == true
            && ran["toolchains"]["host-gcc"]["image"].is_null()
    );
}

#[test]
fn an_existing_image_works_with_busybox_or_bash_and_any_entry_point() {
    if !need_docker() || !need_program("busybox") {
        return;
    }
    let (farm, images) = (farm(""), Images::new());
    for shell in ["busybox", "bash"] {
        fs::create_dir_all(farm.path(shell).join("bin")).unwrap();
    }
    let busybox = Ended::of(Command::new("sh").args(["-c", "command -v busybox"])).stdout;
    for tool in ["sh", "cat", "head", "rm", "mkdir", "chmod", "ln", "touch"] {
        symlink("busybox", farm.path(&format!("busybox/bin/{tool}"))).unwrap();
    }
    fs::copy(busybox.trim(), farm.path("busybox/bin/busybox")).unwrap();
    symlink("/bin/bash", farm.path("bash/bin/sh")).unwrap();
    let mut matrix = "toolchains = ['busybox', 'bash']\n".to_owned();
    for shell in ["busybox", "bash"] {
        matrix += &format!(
            "toolchain.{shell}.image = '{}'\n",
            images.on_gcc(&farm, shell)
        );
    }
    set_matrix(&farm, &matrix);
    // Too large to be written by the shell itself, and with every byte in it.
    let data: Vec<u8> = (0..200_000u32).map(|n| (n % 257) as u8).collect();
    farm.write("cases/files/a b/data.bin", data);
    program(
        &farm,
        "files",
        r#"
        extern const unsigned char data[];
        __asm__(".pushsection .rodata; data: .incbin \"a b/data.bin\"; .popsection");
        for (int n = 0; n < 200000; n++) CHECK(data[n] == (n % 257 & 255));
        return 0;"#,
    );
    let ran = run(&farm, &[]).exits(0).json();
    for shell in ["busybox", "bash"] {
        let cell = cell(&ran, &format!("files/as-written/{shell}/O0"));
        assert!(
            cell["outcome"] == "ok"
                && images
                    .ids()
                    .iter()
                    .any(|id| ran["toolchains"][shell]["image"] == **id),
            "{cell}"
        );
    }
}
