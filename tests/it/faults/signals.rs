//! linkfarm itself is stopped or killed.

use std::{thread::sleep, time::Duration};

use rustix::process::Signal;

use crate::{
    engine::{
        proxy::Proxy,
        rig::{GCC, Running, SLOW, assert_outcome, eventually, farm, printed, program, run},
    },
    support::need_docker,
};

/// Prints something else each time that it really runs.
pub const CLOCK: &str = r#"struct timespec now; clock_gettime(CLOCK_REALTIME, &now); printf("%ld.%ld", now.tv_sec, now.tv_nsec); return 0;"#;

/// The five seconds that are promised, and as many again for a machine that runs other tests too.
const CLEAN_UP_SECONDS: u64 = 10;

fn stopped_by(signal: Signal) {
    if !need_docker() {
        return;
    }
    let farm = farm(GCC);
    program(&farm, "quick", CLOCK);
    let before = run(&farm, &[]).exits(0).json();
    program(&farm, "slow", SLOW);
    let mut running = Running::start(&mut farm.command(&["run", "--json"]));
    running.await_program();
    running.signal(signal);
    let stopped = running.finish().exits(3).json();
    assert_eq!(stopped["complete"], false);
    assert_outcome(&stopped, "quick", "ok", "");
    assert_outcome(&stopped, "slow", "indeterminate", "");
    let stored = farm.read(&format!(
        "reports/runs/{}/run.json",
        stopped["id"].as_str().unwrap()
    ));
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&stored).unwrap(),
        stopped
    );

    let resumed = run(&farm, &[]).exits(0).json();
    assert_eq!(resumed["complete"], true);
    assert_outcome(&resumed, "slow", "ok", "");
    assert_eq!(
        printed(&farm, &resumed, "quick"),
        printed(&farm, &before, "quick")
    );
}

#[test]
fn ctrl_c_stores_the_finished_cells_and_the_next_run_resumes() {
    stopped_by(Signal::INT);
}

#[test]
fn so_does_sigterm() {
    stopped_by(Signal::TERM);
}

fn kill(mut running: Running) {
    running.signal(Signal::KILL);
    running.wait();
    eventually("its containers to go", CLEAN_UP_SECONDS, || {
        running.containers().is_empty().then_some(())
    });
}

#[test]
fn sigkill_at_any_moment_leaves_no_container_and_harms_nothing() {
    if !need_docker() {
        return;
    }
    let farm = farm(GCC);
    program(&farm, "quick", "return 0;");
    let earlier = run(&farm, &[]).exits(0).json();
    let file = format!("reports/runs/{}/run.json", earlier["id"].as_str().unwrap());
    let stored = farm.read(&file);
    program(&farm, "slow", SLOW);
    let start = || Running::start(&mut farm.command(&["run"]));
    for milliseconds in [130, 470, 910] {
        let running = start();
        sleep(Duration::from_millis(milliseconds));
        kill(running);
    }
    let mut running = start();
    running.await_program();
    kill(running);

    // The worst moment: a container has been made, and the engine would never remove one that did not start.
    let proxy = Proxy::start();
    proxy.hold("/attach");
    let running = Running::start(farm.command(&["run"]).env("DOCKER_HOST", proxy.host()));
    proxy.await_held();
    assert!(!running.containers().is_empty());
    kill(running);

    assert_outcome(&run(&farm, &[]).exits(0).json(), "slow", "ok", "");
    assert_eq!(farm.read(&file), stored);
}

#[test]
fn time_spent_suspended_is_not_a_timeout() {
    if !need_docker() {
        return;
    }
    let farm = farm(&format!("{GCC}limits.run_seconds = 6"));
    program(
        &farm,
        "slow",
        &format!("for (int i = 0; i < 9; i++) write(1, \"x\", 1); {SLOW}"),
    );
    let mut running = Running::start(&mut farm.command(&["run", "--json"]));
    running.await_program();
    running.signal(Signal::STOP);
    sleep(Duration::from_secs(7));
    running.signal(Signal::CONT);
    assert_outcome(&running.finish().exits(0).json(), "slow", "ok", "");
}
