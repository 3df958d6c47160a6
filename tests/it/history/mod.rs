//! Nights, their changes, expectations and the store.

mod accept;
mod format;
mod nights;
mod schedule;
mod store;
mod webhook;

use std::{fs, process::Command};

use serde_json::Value;

use crate::support::{Scratch, list};

/// The cell of `inline-helper` that gcc 11 links and gcc 12 does not.
const SPLIT: &str = "inline-helper/inline/moving/O2";

/// Two cells of `inline-helper`, with no expectations, on a toolchain named `moving` that is gcc 11.
fn farm() -> Scratch {
    let farm = Scratch::new();
    farm.case("inline-helper")
        .copy("containers/gcc", "containers/gcc");
    fs::remove_file(farm.path("cases/inline-helper/expect.toml")).unwrap();
    let case = "watch = ['ensure']\nvariants = ['plain', 'inline']\nprofiles = ['O2']\n";
    farm.write("cases/inline-helper/case.toml", case);
    move_to(&farm, 11);
    farm
}

fn move_to(farm: &Scratch, version: u32) {
    let toolchain = format!(
        "container = 'containers/gcc'\nargs = {{ SUITE = 'bookworm', VERSION = '{version}' }}"
    );
    farm.write(
        "matrix.toml",
        format!("toolchains = ['moving']\n[toolchain.moving]\n{toolchain}\n"),
    );
}

/// The command, with an engine's address at which nothing listens.
fn without_engine(farm: &Scratch, args: &[&str]) -> Command {
    let mut command = farm.command(args);
    command.env(
        "DOCKER_HOST",
        format!("unix://{}", farm.path("no-engine.sock").display()),
    );
    command
}

/// Each change of `diff --json` as `id change cause...`.
fn changes(diff: &Value) -> Vec<String> {
    let line = |change: &Value| {
        let words = [&change["id"], &change["change"]]
            .into_iter()
            .chain(list(&change["cause"]));
        words
            .map(|word| word.as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    list(&diff["changes"]).iter().map(line).collect()
}

/// Runs a command that stores a run, and gives that run's id.
fn stored(farm: &Scratch, command: &str, code: i32) -> String {
    farm.run(&[command, "--json"]).exits(code).json()["id"]
        .as_str()
        .unwrap()
        .into()
}
