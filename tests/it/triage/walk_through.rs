//! Runs the `console` blocks of docs/triage.md.

use std::{fs, path::Path, process::Command};

use crate::support::{Ended, LINKFARM, Scratch, need_docker, repository};

/// Each command must succeed and print the lines under it, in which `...` stands for anything.
#[test]
fn the_manual_goes_from_a_red_cell_to_a_report() {
    if !need_docker() {
        return;
    }
    let (scratch, page) = (
        Scratch::new(),
        fs::read_to_string(repository("docs/triage.md")).unwrap(),
    );
    let blocks = page
        .split("```console")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let steps: Vec<&str> = blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .collect();
    assert!(steps.len() >= 7);
    let path = format!(
        "{}:{}",
        Path::new(LINKFARM).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        let like = scratch.command(&[]);
        shell
            .envs(
                like.get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .env("PATH", &path);
        shell.args(["-c", command]).current_dir(scratch.path(""));
        // `why` goes on measuring where a busy machine made it stop.
        let is_cut_short = |ended: &Ended| ended.stdout.contains("it took too long");
        let mut ended = (0..20)
            .map(|_| Ended::of(&mut shell))
            .find(|ended| !is_cut_short(ended))
            .unwrap()
            .exits(0);
        for piece in shown.lines().flat_map(|line| line.split("...")) {
            ended = ended.says(piece);
        }
    }
    assert!(
        scratch
            .read("bug/report.md")
            .contains("It works with this change")
    );
}
