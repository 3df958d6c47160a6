//! What a night costs after a week and after a year: `cargo bench --bench history`.
//!
//! Both stores are of one farm of about 2,000 cells, made of copies of shipped cases, on gcc 11 and 12. The
//! newest seven runs in each are real nights. The rest of the year are copies of one, with other dates, a
//! cell that changes every fifth night, and a new compiler package every night.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    time::Instant,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const CASES: [&str; 5] = [
    "inline-helper",
    "c99-inline-no-external-def",
    "cxx-inline-defined-in-one-tu",
    "always-inline-recursive",
    "static-archive-before-object",
];
const CELLS: usize = 2000;
const WEEK: usize = 7;
const YEAR: usize = 365;
const ROUNDS: usize = 7;

struct Night {
    seconds: f64,
    /// All but building the cells: compare, store, retention and every report.
    compare_and_report: f64,
    cells: usize,
}

fn night(farm: &Path, reports: &str) -> Result<Night> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_linkfarm"));
    command
        .args(["nightly", "--json", "--reports", reports])
        .current_dir(farm);
    command
        .env("LINKFARM_CACHE_DIR", farm.join("cache"))
        .env_remove("LINKFARM_WEBHOOK_URL");
    let start = Instant::now();
    let output = command.output()?;
    let seconds = start.elapsed().as_secs_f64();
    // An unexpected cell is the corpus's business, and costs the same to compare and report.
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(format!(
            "the night failed: {}",
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    let run: Value = serde_json::from_slice(&output.stdout)?;
    let building = run["seconds"].as_f64().ok_or("the run has no seconds")?;
    Ok(Night {
        seconds,
        compare_and_report: seconds - building,
        cells: run["cells"].as_array().map_or(0, Vec::len),
    })
}

fn copy_case(farm: &Path, copy: usize) -> Result<()> {
    let name = CASES[copy % CASES.len()];
    let to = farm.join(format!("cases/{copy:03}-{name}"));
    fs::create_dir_all(&to)?;
    for file in fs::read_dir(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("cases")
            .join(name),
    )? {
        let file = file?;
        fs::copy(file.path(), to.join(file.file_name()))?;
    }
    Ok(())
}

/// Plays a week and a night, and takes out the one run that retention has packed by then.
fn first_week(farm: &Path, reports: &str) -> Result<PathBuf> {
    for _ in 0..=WEEK {
        night(farm, reports)?;
    }
    let mut runs = fs::read_dir(farm.join(reports).join("runs"))?
        .flatten()
        .map(|entry| entry.path());
    let (packed, aside) = (
        runs.find(|run| run.join("run.json.gz").exists()),
        farm.join(format!("{reports}-packed")),
    );
    fs::rename(packed.ok_or("no run was packed")?, &aside)?;
    Ok(aside)
}

fn add_past(packed: &Path, runs: &Path) -> Result<()> {
    let mut text = Vec::new();
    std::io::copy(
        &mut GzDecoder::new(File::open(packed.join("run.json.gz"))?),
        &mut text,
    )?;
    let mut run: Value = serde_json::from_slice(&text)?;
    for days in 1..=YEAR - WEEK {
        let started = Timestamp::now() - SignedDuration::from_hours(24 * days as i64);
        let id = format!("{}-0000", started.strftime("%Y%m%dT%H%M%SZ"));
        (run["id"], run["started"]) = (id.clone().into(), started.to_string().into());
        run["toolchains"]["gcc-12"]["packages"]["g++-12"] = format!("12.2.0-{days}").into();
        if days % 5 == 0 {
            run["cells"][days * 5]["outcome"] = "wrong-result".into();
        }
        let dir = runs.join(id);
        fs::create_dir(&dir)?;
        fs::hard_link(packed.join("files.tar.gz"), dir.join("files.tar.gz"))?;
        let mut file = GzEncoder::new(File::create(dir.join("run.json.gz"))?, Compression::fast());
        std::io::copy(&mut &serde_json::to_vec(&run)?[..], &mut file)?;
        file.finish()?;
    }
    Ok(())
}

/// As `du` counts: blocks, and each file once however many links it has.
fn disk_use(dir: &Path) -> f64 {
    let files = walkdir::WalkDir::new(dir)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.metadata().ok());
    let blocks: BTreeMap<u64, u64> = files.map(|about| (about.ino(), about.blocks())).collect();
    blocks.values().sum::<u64>() as f64 * 512.0
}

fn median(nights: &[Night], figure: fn(&Night) -> f64) -> f64 {
    let mut figures: Vec<f64> = nights.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn main() -> Result<ExitCode> {
    let scratch = tempfile::tempdir()?;
    let farm = scratch.path();
    fs::write(
        farm.join("matrix.toml"),
        "toolchains = ['gcc-11', 'gcc-12']\n",
    )?;
    (0..CASES.len()).try_for_each(|copy| copy_case(farm, copy))?;
    let copies = (CELLS * CASES.len()).div_ceil(night(farm, "warm")?.cells);
    (CASES.len()..copies).try_for_each(|copy| copy_case(farm, copy))?;

    first_week(farm, "week")?;
    add_past(&first_week(farm, "year")?, &farm.join("year/runs"))?;
    // The stores were changed behind linkfarm's back, so the index is built here, and not in a timed night.
    let mut rebuilding = 0.0;
    for reports in ["week", "year"] {
        let start = Instant::now();
        Command::new(env!("CARGO_BIN_EXE_linkfarm"))
            .args(["diff", "--reports", reports])
            .current_dir(farm)
            .output()?;
        rebuilding = start.elapsed().as_secs_f64();
    }

    let (mut week, mut year, before) = (Vec::new(), Vec::new(), disk_use(&farm.join("year")));
    for _ in 0..ROUNDS {
        week.push(night(farm, "week")?);
        year.push(night(farm, "year")?);
    }
    let added = (disk_use(&farm.join("year")) - before) / ROUNDS as f64 / 1e6;

    println!(
        "{} cells, the median of {ROUNDS} unchanged nights",
        year[0].cells
    );
    println!(
        "{:<14}{:>20}{:>14}",
        "stored runs", "compare and report", "whole night"
    );
    for (runs, nights) in [(WEEK, &week), (YEAR, &year)] {
        let (part, whole) = (
            median(nights, |n| n.compare_and_report),
            median(nights, |n| n.seconds),
        );
        println!("{runs:<14}{part:>18.2} s{whole:>12.2} s");
    }
    let ratio = median(&year, |n| n.compare_and_report) / median(&week, |n| n.compare_and_report);
    println!("ratio {ratio:.2} (at most 2); a night adds {added:.2} MB (under 1)");
    println!("building the year's index from nothing takes {rebuilding:.1} s");
    Ok(if ratio <= 2.0 && added < 1.0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
