//! Wall time, the whole machine's CPU time, and one process's peak memory.

use std::{
    fs,
    process::{Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::Result;

#[derive(Clone, Copy)]
pub struct Sample {
    pub wall: f64,
    pub cpu: f64,
    pub peak_kb: Option<u64>,
}

impl Sample {
    /// Of the times. The memory is the most that any sample took.
    pub fn median(samples: &[Self]) -> Self {
        let middle = |field: fn(&Self) -> f64| {
            let mut values: Vec<_> = samples.iter().map(field).collect();
            values.sort_by(f64::total_cmp);
            f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
        };
        let peak_kb = samples.iter().filter_map(|sample| sample.peak_kb).max();
        Self {
            wall: middle(|sample| sample.wall),
            cpu: middle(|sample| sample.cpu),
            peak_kb,
        }
    }
}

/// Seconds that all cores have been busy. The engine and its containers are no children of ours.
fn machine_cpu() -> Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/stat")?;
    let ticks: Vec<f64> = stat
        .split_whitespace()
        .skip(1)
        .map_while(|word| word.parse().ok())
        .collect();
    let [user, nice, system, _idle, _io_wait, irq, soft_irq, ..] = ticks[..] else {
        return Err("/proc/stat has no CPU times".into());
    };
    Ok((user + nice + system + irq + soft_irq) / TICKS_PER_SECOND)
}

pub fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<(Sample, T)> {
    let (cpu, start) = (machine_cpu()?, Instant::now());
    let value = work()?;
    Ok((
        Sample {
            wall: start.elapsed().as_secs_f64(),
            cpu: machine_cpu()? - cpu,
            peak_kb: None,
        },
        value,
    ))
}

fn peak_kb(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

pub fn time_with_memory(command: &mut Command) -> Result<(Sample, Output)> {
    let (sample, (output, watcher)) = time(|| {
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let process = child.id();
        // The kernel keeps the high-water mark, but only while the process lives.
        let watcher = thread::spawn(move || {
            let looks = std::iter::from_fn(|| peak_kb(process));
            looks
                .inspect(|_| thread::sleep(Duration::from_millis(20)))
                .max()
        });
        Ok((child.wait_with_output()?, watcher))
    })?;
    Ok((
        Sample {
            peak_kb: watcher.join().ok().flatten(),
            ..sample
        },
        output,
    ))
}

/// The standard output of a command that has to succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .map_err(|error| format!("{command:?}: {error}"))?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    match output.status.success() {
        true => Ok(stdout.trim().to_owned()),
        false => Err(format!("{command:?}: {}\n{stdout}{stderr}", output.status).into()),
    }
}
