//! `--slurm`, against real Slurm.

use std::{
    fs::{self, File},
    process::{Child, Command},
};

use rustix::process::Signal;

use super::{
    assert_same_run,
    cluster::{Cluster, signal, wait_for},
    farm,
};
use crate::support::{Ended, Scratch, cell, need_docker, need_program};

const ON_HOST: &str = "toolchains = ['host-gcc']\nlimits.run_seconds = 120";
const GATED: &str = "waits/as-written/host-gcc/O0";

/// Adds a case whose program adds a line to `arrived`, and waits until `open` exists.
fn add_gate(scratch: &Scratch) {
    let (arrived, open) = (scratch.path("arrived"), scratch.path("open"));
    let source = format!(
        "#include <stdio.h>\n#include <unistd.h>\nint main(void) {{\n  FILE *f = fopen({arrived:?}, \"a\");\n  \
         fputs(\"here\\n\", f);\n  fclose(f);\n  \
         for (int i = 0; i < 1200 && access({open:?}, F_OK); i++) usleep(100000);\n}}\n"
    );
    scratch
        .write("cases/waits/main.c", source)
        .write("arrived", "");
}

/// `linkfarm` under way on the cluster.
struct Submitted<'a> {
    scratch: &'a Scratch,
    cluster: &'a Cluster,
    child: Child,
}

impl<'a> Submitted<'a> {
    fn new(scratch: &'a Scratch, cluster: &'a Cluster, args: &[&str]) -> Self {
        let file = |name| File::create(scratch.path(name)).unwrap();
        let mut command = scratch.command(&[args, &["--json"]].concat());
        // A user's own filter must not hide the tasks.
        cluster.join(&mut command).env("SQUEUE_NAMES", "other");
        Self {
            scratch,
            cluster,
            child: command
                .stdout(file("out"))
                .stderr(file("err"))
                .spawn()
                .unwrap(),
        }
    }

    #[track_caller]
    fn wait_for<T>(&self, ready: impl FnMut() -> Option<T>) -> T {
        wait_for(ready, || self.scratch.read("err") + &self.cluster.log())
    }

    /// The task that stands at the gate for the `nth` time, once it is the only one left.
    fn task_at_gate(&self, nth: usize) -> String {
        self.wait_for(|| {
            let arrived = self.scratch.read("arrived").lines().count() == nth;
            let tasks = self.cluster.ask("squeue", &["-h", "-r", "-o", "%i"]);
            (arrived && tasks.lines().count() == 1).then(|| tasks.trim().to_owned())
        })
    }

    fn end(mut self) -> Ended {
        let status = wait_for(
            || self.child.try_wait().unwrap(),
            || self.scratch.read("err"),
        );
        Ended {
            code: status.code(),
            stdout: self.scratch.read("out"),
            stderr: self.scratch.read("err"),
        }
    }
}

impl Drop for Submitted<'_> {
    fn drop(&mut self) {
        // It is still there only after a failed assertion.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn a_task_killed_mid_run_is_tried_again_and_the_cells_equal_one_machine_s() {
    let Some(cluster) = need_program("g++").then(Cluster::start).flatten() else {
        return;
    };
    let scratch = farm(ON_HOST);
    add_gate(&scratch);
    let options = [
        "--partition",
        "farm",
        "--time",
        "7",
        "--account",
        "compilers",
        "--sbatch=--comment=mine",
    ];
    let run = Submitted::new(
        &scratch,
        &cluster,
        &[&["run", "--slurm", "3"], &options[..]].concat(),
    );
    let task = run.task_at_gate(1);
    assert_eq!(
        cluster
            .ask("squeue", &["-h", "-j", &task, "-o", "%P %l %a %k"])
            .trim(),
        "farm 7:00 compilers mine"
    );
    cluster.ask("scancel", &["--batch", "--signal=KILL", &task]);
    run.task_at_gate(2);
    scratch.write("open", "");

    let merged = run
        .end()
        .exits(1)
        .says("trying it once more")
        .says("cells; shards:")
        .json();
    assert_eq!(cell(&merged, GATED)["outcome"], "ok");
    assert_same_run(
        &merged,
        &scratch
            .run(&["run", "--json", "--no-cache", "--reports", "single"])
            .json(),
    );
    let nodes = cluster.ask("squeue", &["-h", "-r", "-t", "all", "-o", "%N"]);
    assert!(nodes.contains("n1") && nodes.contains("n2"), "{nodes}");
    assert_eq!(
        fs::read_dir(scratch.path("reports/.slurm"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn a_shard_lost_twice_and_an_interrupted_run_are_indeterminate() {
    let Some(cluster) = need_program("g++").then(Cluster::start).flatten() else {
        return;
    };
    let scratch = farm(ON_HOST);
    add_gate(&scratch);
    let args = ["run", "waits", "quiet", "--slurm", "2"];
    let check = |ended: Ended, reason: &str| {
        let run = ended.exits(3).json();
        assert_eq!(run["complete"], false);
        assert_eq!(cell(&run, "quiet/as-written/host-gcc/O0")["outcome"], "ok");
        assert_eq!(cell(&run, GATED)["outcome"], "indeterminate");
        assert!(
            cell(&run, GATED)["reason"]
                .as_str()
                .unwrap()
                .contains(reason),
            "{run}"
        );
    };

    // As at a time limit, every process of the task gets SIGTERM. That is no result of the program.
    let run = Submitted::new(&scratch, &cluster, &args);
    for nth in [1, 2] {
        cluster.ask("scancel", &[&run.task_at_gate(nth)]);
    }
    check(run.end().says("logs are in"), "was lost twice");

    let run = Submitted::new(&scratch, &cluster, &args);
    run.task_at_gate(3);
    signal(run.child.id(), Signal::INT);
    check(run.end().says("cancelled Slurm job"), "was cancelled");
    assert_eq!(cluster.ask("squeue", &["-h", "-t", "pending,running"]), "");

    let refused = Submitted::new(
        &scratch,
        &cluster,
        &[&args[..], &["--partition", "none"]].concat(),
    );
    refused
        .end()
        .exits(3)
        .says("sbatch failed")
        .says("invalid partition");
}

#[test]
fn nodes_use_the_submitting_machine_s_images_and_load_those_that_they_lack() {
    let Some(cluster) = need_docker().then(Cluster::start).flatten() else {
        return;
    };
    // Saving a compiler's image moves a gigabyte. So the one that travels is tiny and can build nothing,
    // and the compiler's has an archive already, as after an earlier run.
    let tiny = format!("linkfarm-test/travelling:{}", std::process::id());
    let scratch = farm(&format!(
        "toolchains = ['gcc-12']\ntoolchain.tiny.image = '{tiny}'"
    ));
    let single = scratch.run(&["run", "quiet", "--json"]).exits(0).json();
    let compiler = single["toolchains"]["gcc-12"]["image"].as_str().unwrap();
    scratch.write(
        &format!("reports/.slurm/{}.tar", compiler.replace(':', "-")),
        "",
    );
    let docker = |args: &[&str]| {
        Ended::of(
            Command::new("docker")
                .args(args)
                .current_dir(scratch.path("")),
        )
    };
    Ended::of(
        Command::new("tar")
            .args(["-cf", "tiny.tar", "matrix.toml"])
            .current_dir(scratch.path("")),
    )
    .exits(0);
    let id = docker(&["import", "tiny.tar", &tiny]).exits(0).stdout;

    let args = [
        "run",
        "quiet",
        "--toolchain",
        "gcc-12,tiny",
        "--slurm",
        "1",
        "--no-cache",
        "--sbatch=--hold",
    ];
    let run = Submitted::new(&scratch, &cluster, &args);
    let job = run.wait_for(|| {
        cluster
            .ask("squeue", &["-h", "-o", "%F"])
            .lines()
            .next()
            .map(String::from)
    });
    docker(&["rmi", &tiny]).exits(0);
    cluster.ask("scontrol", &["release", &job]);
    let ended = run.end();
    let loaded = docker(&["image", "inspect", "--format", "{{.Id}}", &tiny]);
    docker(&["rmi", &tiny]);

    let merged = ended.exits(3).says("saving the image of tiny").json();
    assert_eq!(loaded.exits(0).stdout, id);
    assert_eq!(merged["cells"][0], single["cells"][0]);
    assert_eq!(
        merged["toolchains"]["gcc-12"],
        single["toolchains"]["gcc-12"]
    );
}

#[test]
fn without_slurm_the_cause_is_named() {
    let scratch = farm(ON_HOST);
    Ended::of(
        scratch
            .command(&["run", "--slurm", "2"])
            .env("PATH", scratch.path("empty")),
    )
    .exits(3)
    .says("cannot start sbatch");
    scratch
        .run(&["run", "--slurm", "2", "--shard", "1/2"])
        .exits(2);
    scratch.run(&["run", "--partition", "farm"]).exits(2);
}

#[test]
fn a_night_on_the_cluster_finds_and_confirms_a_regression() {
    let Some(cluster) = need_program("g++").then(Cluster::start).flatten() else {
        return;
    };
    let scratch = farm(ON_HOST);
    let night = || Submitted::new(&scratch, &cluster, &["nightly", "quiet", "--slurm", "2"]).end();
    assert_eq!(night().exits(0).json()["kind"], "nightly");
    scratch.write("cases/quiet/main.c", "int main(void) { return 1; }\n");
    let ended = night().exits(1);
    assert_eq!(
        ended.stderr.matches("submitted 1 shard").count(),
        2,
        "{}",
        ended.stderr
    );
    assert_eq!(
        cell(&ended.json(), "quiet/as-written/host-gcc/O0")["outcome"],
        "wrong-result"
    );
}
