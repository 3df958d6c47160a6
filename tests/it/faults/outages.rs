//! A worker, the engine, an image or the disk fails in the middle of a run.

use std::{process::Command, thread::sleep, time::Duration};

use crate::{
    engine::{
        proxy::Proxy,
        rig::{
            GCC, HOST, Images, Running, SLOW, assert_outcome, docker, eventually, farm, program,
            run, set_matrix,
        },
    },
    support::{Ended, LINKFARM, Scratch, need, need_docker, need_program, succeeds},
};

fn start_behind(proxy: &Proxy, farm: &Scratch) -> Running {
    program(farm, "slow", SLOW);
    Running::start(
        farm.command(&["run", "--json"])
            .env("DOCKER_HOST", proxy.host()),
    )
}

#[test]
fn a_step_whose_worker_is_removed_runs_again() {
    if !need_docker() {
        return;
    }
    let farm = farm(GCC);
    program(&farm, "slow", SLOW);
    let mut running = Running::start(&mut farm.command(&["run", "--json"]));
    docker(&["rm", "--force", &running.await_program()]);
    assert_outcome(&running.finish().exits(0).json(), "slow", "ok", "");
}

#[test]
fn a_run_outlasts_a_short_cut() {
    if !need_docker() {
        return;
    }
    let (farm, proxy) = (farm(GCC), Proxy::start());
    let mut running = start_behind(&proxy, &farm);
    running.await_program();
    proxy.cut();
    sleep(Duration::from_secs(2));
    proxy.mend();
    assert_outcome(&running.finish().exits(0).json(), "slow", "ok", "");
}

#[test]
fn a_reply_that_stalls_and_is_then_lost_is_no_timeout() {
    if !need_docker() {
        return;
    }
    let farm = farm(&format!("{GCC}limits.run_seconds = 6"));
    let proxy = Proxy::start();
    let mut running = start_behind(&proxy, &farm);
    running.await_program();
    proxy.stall_and_drop(Duration::from_secs(8));
    assert_outcome(&running.finish().exits(0).json(), "slow", "ok", "");
}

#[test]
fn an_engine_that_stays_away_makes_cells_indeterminate_and_caches_nothing() {
    if !need_docker() {
        return;
    }
    let (farm, proxy) = (farm(GCC), Proxy::start());
    let mut running = start_behind(&proxy, &farm);
    running.await_program();
    proxy.cut();
    assert_outcome(
        &running.wait().exits(3).json(),
        "slow",
        "indeterminate",
        "no Docker engine answers",
    );
    eventually("its containers to go", 10, || {
        running.containers().is_empty().then_some(())
    });
    assert_outcome(&run(&farm, &[]).exits(0).json(), "slow", "ok", "");
}

#[test]
fn a_deleted_image_makes_cells_indeterminate() {
    if !need_docker() {
        return;
    }
    let (farm, images, proxy) = (farm(""), Images::new(), Proxy::start());
    let tag = images.on_gcc(&farm, "own");
    set_matrix(
        &farm,
        &format!("toolchains = ['own']\ntoolchain.own.image = '{tag}'"),
    );
    let mut running = start_behind(&proxy, &farm);
    running.await_program();
    proxy.hold("/containers/create");
    Command::new("docker")
        .args(["rm", "--force"])
        .args(running.containers())
        .output()
        .unwrap();
    eventually("the image to go", 20, || {
        succeeds("docker", &["rmi", &tag]).then_some(())
    });
    proxy.mend();
    assert_outcome(
        &running.finish().exits(3).json(),
        "slow",
        "indeterminate",
        "is no longer on the Docker engine",
    );
}

pub fn need_own_mounts() -> bool {
    need(
        "a mount namespace",
        succeeds("unshare", &["--map-root-user", "--mount", "true"]),
    )
}

/// Runs a script in which `small` is a disk of its own, `fill N` leaves N KiB of it, and `$0` is linkfarm.
fn on_a_small_disk(farm: &Scratch, script: &str) -> Ended {
    let fill = "fill() { head -c $1k /dev/zero >small/spare; cat /dev/zero >small/full 2>/dev/null; rm small/spare; }";
    let script =
        format!("mkdir small && mount -t tmpfs -o size=8m none small || exit 99\n{fill}\n{script}");
    with_own_mounts(farm, &script)
}

/// Runs a script that may mount what it likes, and in which `$0` is linkfarm.
pub fn with_own_mounts(farm: &Scratch, script: &str) -> Ended {
    let template = farm.command(&[]);
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script, LINKFARM])
        .current_dir(farm.path(""));
    Ended::of(
        command.envs(
            template
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        ),
    )
}

#[test]
fn a_full_cache_disk_costs_only_time_and_a_full_reports_disk_loses_no_run() {
    if !need_program("gcc") || !need_own_mounts() {
        return;
    }
    let farm = farm(HOST);
    program(&farm, "any", "return 0;");
    let script = "
        $0 run --reports small/reports && cp -R small/reports/runs before && fill 8 || exit 99
        $0 run --reports small/reports; [ $? = 3 ] || exit 98
        diff -r before/* small/reports/runs/$(ls before) || exit 97
        LINKFARM_CACHE_DIR=small/cache $0 run --json >run.json";
    on_a_small_disk(&farm, script)
        .exits(0)
        .says("No space left on device");
    assert_outcome(
        &serde_json::from_str(&farm.read("run.json")).unwrap(),
        "any",
        "ok",
        "",
    );
}

#[test]
fn a_compile_on_a_full_disk_is_indeterminate_and_not_cached() {
    if !need_program("gcc") || !need_own_mounts() {
        return;
    }
    let farm = farm(HOST);
    program(
        &farm,
        "large",
        "static volatile char large[1 << 20] = {1}; return large[1];",
    );
    let ran = on_a_small_disk(&farm, "fill 400; TMPDIR=$PWD/small $0 run --json")
        .exits(3)
        .json();
    assert_outcome(&ran, "large", "indeterminate", "disk space");
    assert_outcome(
        &farm.run(&["run", "--json"]).exits(0).json(),
        "large",
        "ok",
        "",
    );
}
