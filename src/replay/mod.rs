//! The whole corpus through the real pipeline, on recorded step results, against a snapshot of each case.

mod sabotage;
mod snapshot;

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    io::{Read, Write},
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use itertools::Itertools;
use ruzstd::decoding::StreamingDecoder;
use tokio::sync::OnceCell;

use crate::{
    engine::{Recording, Tape},
    input::config::{Project, Request, Selected},
    model::{Outcome, Run, RunKind},
    pipeline::{Farm, Finished, Options},
    sync::write_atomically,
};

/// `make record` sets this variable, to have the corpus built for real first.
const RECORD: &str = "LINKFARM_RECORD";
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/replay");
/// The window of 128 MiB is the largest that ruzstd accepts unasked.
const ZSTD_FLAGS: [&str; 5] = ["-q", "--single-thread", "-19", "--long=27", "--stdout"];

#[tokio::test(flavor = "multi_thread")]
async fn every_case_gives_its_snapshot() {
    let run = &replayed().await.run;
    assert_snapshots(run);
    assert_resolver_agrees_with_linkers(run);
}

/// The tests share one replay of the corpus.
async fn replayed() -> &'static Finished {
    static REPLAYED: OnceCell<Finished> = OnceCell::const_new();
    REPLAYED.get_or_init(record_and_replay).await
}

async fn record_and_replay() -> Finished {
    let mut live = None;
    if env::var_os(RECORD).is_some() {
        let tape = Arc::new(Tape::blank());
        live = Some(run_corpus(&tape).await);
        write_recording(&tape.recording());
    }
    let replayed = run_corpus(&Arc::new(Tape::replaying(read_recording()))).await;
    if let Some(live) = live {
        for (replayed, built) in replayed.run.cells.iter().zip_eq(&live.run.cells) {
            assert_eq!(replayed, built, "the replay differs from the real run");
        }
    }
    replayed
}

/// A cell has a failed gap wherever the resolver's undefined or duplicate names are not the linker's,
/// and wherever an input or some evidence could not be read.
fn assert_resolver_agrees_with_linkers(run: &Run) {
    let mut disagreements = Vec::new();
    for cell in &run.cells {
        for gap in cell
            .gaps
            .iter()
            .filter(|gap| gap.failed || gap.check == "link")
        {
            disagreements.push(format!("{}: {}: {}", cell.id, gap.place, gap.why));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    let refused = run
        .cells
        .iter()
        .filter(|cell| cell.outcome.is_link_failure());
    assert!(
        refused.count() > 100,
        "too few links fail to test the resolver"
    );
}

fn corpus() -> (Project, Selected) {
    let project = Project::find(Path::new(env!("CARGO_MANIFEST_DIR")), None).unwrap();
    let selected = project.select(&Request::default()).unwrap();
    (project, selected)
}

async fn run_corpus(tape: &Arc<Tape>) -> Finished {
    let (project, selected) = corpus();
    let farm = Farm::new(project.matrix.clone(), Options::default(), Arc::new(|_| {}));
    farm.engine.use_tape(tape.clone());
    let finished = farm
        .run(&selected, RunKind::Run, std::future::pending())
        .await;
    farm.engine.shutdown().await;

    let missing = tape.missing();
    assert!(
        missing.is_empty(),
        "A command or its input has changed. If that is meant, run `make record`. \
         The recording lacks {} commands, among them:\n{}",
        missing.len(),
        missing.iter().take(10).join("\n")
    );
    for cell in &finished.run.cells {
        let reason = cell.reason.as_deref().unwrap_or_default();
        assert_ne!(
            cell.outcome,
            Outcome::Indeterminate,
            "{}: {reason}",
            cell.id
        );
    }
    finished
}

fn recording_path() -> PathBuf {
    Path::new(FOLDER).join("steps.zst")
}

fn read_recording() -> Recording {
    let file = fs::read(recording_path()).expect("there is no recording: run `make record`");
    let mut bytes = Vec::new();
    let mut decoder = StreamingDecoder::new(file.as_slice()).unwrap();
    decoder.read_to_end(&mut bytes).unwrap();
    Recording::decode(&bytes)
}

/// ruzstd compresses far less well than the `zstd` command.
fn write_recording(recording: &Recording) {
    let compressed = tempfile::NamedTempFile::new().unwrap();
    let mut zstd = Command::new("zstd")
        .args(ZSTD_FLAGS)
        .stdin(Stdio::piped())
        .stdout(File::create(&compressed).unwrap())
        .spawn()
        .expect("recording needs the `zstd` command");
    let mut input = zstd.stdin.take().unwrap();
    input.write_all(&recording.encode()).unwrap();
    drop(input);
    assert!(zstd.wait().unwrap().success());
    write_atomically(&recording_path(), &fs::read(&compressed).unwrap()).unwrap();
}

fn assert_snapshots(run: &Run) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(FOLDER);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();

    let mut differing = Vec::new();
    for case in run.cases.keys() {
        let text = snapshot::of_case(run, case);
        // insta panics at a difference, and the first case must not hide the others.
        let compare = AssertUnwindSafe(|| insta::assert_snapshot!(case.as_str(), text));
        if panic::catch_unwind(compare).is_err() {
            differing.push(case);
        }
    }
    assert!(
        differing.is_empty(),
        "These cases differ from their snapshots in tests/replay: {}.\n\
         If the differences above are right, run `INSTA_UPDATE=always cargo test --lib replay`.",
        differing.iter().join(", ")
    );
    let cases: BTreeSet<String> = run.cases.keys().cloned().collect();
    assert!(!cases.is_empty(), "the corpus has no cases");
    assert_eq!(snapshot_names(), cases, "a snapshot has lost its case");
}

fn snapshot_names() -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(FOLDER).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        names.extend(file.strip_suffix(".snap").map(String::from));
    }
    names
}
