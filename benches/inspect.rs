//! `inspect` on a bitcode file against `llvm-dis` alone: `cargo bench --bench inspect -- LLVM_DIS FILE...`

use std::{
    env,
    process::{Command, Stdio},
    time::Instant,
};

const ROUNDS: usize = 3;

/// Seconds, and the peak memory in MiB of the largest process.
fn measure(command: &[&str], cache: &std::path::Path) -> (f64, f64) {
    let start = Instant::now();
    let mut timed = Command::new("time");
    timed
        .args(["-f", "%M"])
        .args(command)
        .env("LINKFARM_CACHE_DIR", cache)
        .stdout(Stdio::null());
    let said = String::from_utf8(timed.output().expect("GNU time runs").stderr).expect("text");
    let kilobytes: f64 = said
        .lines()
        .last()
        .and_then(|line| line.parse().ok())
        .expect("a size");
    assert!(!said.contains("error"), "{said}");
    (start.elapsed().as_secs_f64(), kilobytes / 1024.0)
}

fn main() {
    let arguments: Vec<String> = env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let Some((disassembler, files)) = arguments.split_first() else {
        return eprintln!("usage: cargo bench --bench inspect -- LLVM_DIS FILE...");
    };
    for file in files {
        let (mut alone, mut inspect, mut peak) = (f64::MAX, f64::MAX, 0.0_f64);
        for _ in 0..ROUNDS {
            let scratch = tempfile::tempdir().expect("a scratch folder");
            let text = scratch.path().join("out.ll");
            alone = alone.min(
                measure(
                    &[
                        disassembler,
                        file,
                        "-o",
                        text.to_str().expect("a plain path"),
                    ],
                    scratch.path(),
                )
                .0,
            );
            let (seconds, memory) = measure(
                &[env!("CARGO_BIN_EXE_linkfarm"), "inspect", "--json", file],
                scratch.path(),
            );
            (inspect, peak) = (inspect.min(seconds), peak.max(memory));
        }
        println!(
            "{file}: llvm-dis {alone:.2} s, inspect {inspect:.2} s ({:.2}x), {peak:.0} MiB",
            inspect / alone
        );
    }
}
