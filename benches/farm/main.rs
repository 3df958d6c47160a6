//! linkfarm on the shipped corpus, against three ways of running the same commands without it.
//! docs/performance.md gives the method.

mod baseline;
mod clock;
mod farm;
mod jobs;

use std::{collections::BTreeMap, num::NonZero, process::ExitCode, thread};

use baseline::Baselines;
use clap::{Parser, ValueEnum};
use clock::Sample;
use farm::Farm;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Times linkfarm against xargs, lit and one container for each cell
#[derive(Parser)]
#[command(
    after_help = "Example:\n  cargo bench --bench farm -- 'inline-helper/*/gcc-*' --rounds 3"
)]
struct Args {
    /// Cell globs [default: the whole corpus]
    cells: Vec<String>,
    /// How often to repeat each measurement but the scaled ones
    #[arg(long, default_value = "1")]
    rounds: NonZero<usize>,
    /// Commands at a time, for linkfarm and the baselines alike [default: the number of cores]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// How many copies of the cases make the scaled corpus
    #[arg(long, default_value = "10")]
    copies: NonZero<usize>,
    /// Measurements to leave out
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Optional>,
    /// `cargo bench` passes this, and `cargo test --all-targets` does not
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Optional {
    Lit,
    DockerRun,
    Scaled,
}

/// The lines of the result, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Xargs,
    Lit,
    DockerRun,
    Cold,
    Warm,
    Edited,
    ScaledCold,
    ScaledWarm,
}

impl Line {
    fn label(self, copies: usize) -> String {
        match self {
            Self::Xargs => "(a) xargs, no container cost".into(),
            Self::Lit => "(b) LLVM lit".into(),
            Self::DockerRun => "(c) `docker run` for each cell".into(),
            Self::Cold => "linkfarm, cold".into(),
            Self::Warm => "linkfarm, nothing changed".into(),
            Self::Edited => "linkfarm, one case edited".into(),
            Self::ScaledCold => format!("linkfarm, {copies} copies, cold"),
            Self::ScaledWarm => format!("linkfarm, {copies} copies, nothing changed"),
        }
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    match args.bench.then(|| measure(&args)) {
        Some(Err(error)) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn measure(args: &Args) -> Result<()> {
    let jobs = args
        .jobs
        .map_or_else(thread::available_parallelism, Ok)?
        .get();
    let copies = args.copies.get();
    let wants = |part| !args.skip.contains(&part);
    let mut samples = BTreeMap::<Line, Vec<Sample>>::new();
    let mut note = |line: Line, sample: Sample| {
        eprintln!(
            "{}: {:.2} s, CPU {:.2} s",
            line.label(copies),
            sample.wall,
            sample.cpu
        );
        samples.entry(line).or_default().push(sample);
    };

    // The baselines' commands come from a stored run, so the first cold run goes before them.
    let mut farm = Farm::shipped(&args.cells, jobs)?;
    farm.build_images()?;
    let (sample, run) = farm.run()?;
    note(Line::Cold, sample);
    let baselines = Baselines::prepare(&farm, &run, jobs, wants(Optional::Lit))?;
    let edited = run.middle_case();

    for round in 0..args.rounds.get() {
        if round > 0 {
            farm = Farm::shipped(&args.cells, jobs)?;
            note(Line::Cold, farm.run_like(&run, 1)?);
        }
        note(Line::Warm, farm.run_like(&run, 1)?);
        farm.edit(edited, 0)?;
        note(Line::Edited, farm.run_like(&run, 1)?);
        note(Line::Xargs, baselines.xargs()?);
        if wants(Optional::Lit) {
            note(Line::Lit, baselines.lit()?);
        }
        if wants(Optional::DockerRun) {
            note(Line::DockerRun, baselines.docker_run()?);
        }
    }
    if wants(Optional::Scaled) {
        let scaled = farm.multiplied(&run, copies)?;
        note(Line::ScaledCold, scaled.run_like(&run, copies)?);
        note(Line::ScaledWarm, scaled.run_like(&run, copies)?);
    }

    let (cases, cells) = (run.cases().len(), run.built().count());
    println!(
        "{cases} cases, {cells} supported cells, {} plain commands, {jobs} jobs.",
        baselines.commands()
    );
    println!(
        "The median of {} rounds. The edited case is {edited}.\n",
        args.rounds
    );
    print_table(&samples, copies);
    Ok(())
}

fn print_table(samples: &BTreeMap<Line, Vec<Sample>>, copies: usize) {
    let cold = Sample::median(&samples[&Line::Cold]);
    println!("| | wall, s | CPU, s | wall / cold | CPU / cold | peak memory, MB |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for (line, samples) in samples {
        let Sample { wall, cpu, peak_kb } = Sample::median(samples);
        let memory = peak_kb
            .map(|kb| (kb / 1024).to_string())
            .unwrap_or_default();
        let ratios = format!("{:.2} | {:.2}", wall / cold.wall, cpu / cold.cpu);
        println!(
            "| {} | {wall:.2} | {cpu:.2} | {ratios} | {memory} |",
            line.label(copies)
        );
    }
}
