use std::process::Command;

use super::text;
use crate::support::{Ended, Scratch, list, need_program};

#[test]
fn every_command_has_an_example_a_manual_page_and_completions() {
    let scratch = Scratch::new();
    let pages = scratch
        .run(&["man", "--dir", "man1", "--json"])
        .exits(0)
        .json();
    let commands = list(&pages)
        .iter()
        .filter_map(|page| text(page).strip_prefix("linkfarm-"));
    let commands: Vec<&str> = commands.filter(|name| !name.contains('-')).collect();
    assert!(
        ["run", "try", "why", "repro", "bisect", "reduce"]
            .iter()
            .all(|name| commands.contains(name))
    );
    let scripts =
        ["bash", "zsh", "fish"].map(|shell| scratch.run(&["completions", shell]).exits(0).stdout);
    for name in commands {
        let help = scratch.run(&[name, "--help"]).exits(0).stdout;
        let example = help
            .split_once("\nExample")
            .map_or("", |(_, example)| example);
        assert!(
            example.contains(&format!("linkfarm {name}")),
            "{name} has no example:\n{help}"
        );
        assert!(
            scratch
                .read(&format!("man1/linkfarm-{name}.1"))
                .contains(".SH EXAMPLE"),
            "{name}"
        );
        assert!(scripts.iter().all(|script| script.contains(name)), "{name}");
    }
    assert_eq!(
        scratch.run(&["man", "why"]).exits(0).stdout,
        scratch.read("man1/linkfarm-why.1")
    );
    scratch
        .run(&["man", "bisetc"])
        .exits(2)
        .says("did you mean `bisect`?");

    if need_program("groff") {
        let pages = ["man1/linkfarm.1", "man1/linkfarm-repro.1"].map(|page| scratch.path(page));
        let set = Ended::of(
            Command::new("groff")
                .args(["-man", "-ww", "-Tascii", "-P-cbou"])
                .args(pages),
        )
        .exits(0);
        assert_eq!(set.stderr, "");
        set.says("EXIT CODES")
            .says("linkfarm repro inline-helper/inline/gcc-12/O2 --export bug");
    }
    if need_program("bash") {
        scratch.write("completions", &scripts[0]);
        let press_tab = ". \"$0\"; COMP_WORDS=(linkfarm repro --sh); COMP_CWORD=2; \
                         _linkfarm linkfarm --sh repro; echo \"${COMPREPLY[@]}\"";
        let offered = Ended::of(
            Command::new("bash")
                .args(["-c", press_tab])
                .arg(scratch.path("completions")),
        );
        assert_eq!(offered.stdout, "--shell\n");
    }
}
