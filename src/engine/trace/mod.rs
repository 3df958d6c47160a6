//! Learns what a step on this machine looks up, by watching its system calls.
//!
//! A dependency file names neither what was looked for in vain nor what a wrapper, the driver or the
//! loader read. The kernel sees all of that, whatever the tool. So a step runs under a second linkfarm
//! process, the tracer, and a seccomp filter stops it only at the calls that name a path.

mod calls;
mod filter;
mod journal;
mod tracee;
mod tracer;

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs,
    path::Path,
    process::ExitCode,
    sync::atomic::{AtomicBool, Ordering},
};

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::sighting::{Lookup, Sighting};

/// This still names the running program after its file has been replaced.
const THIS_PROGRAM: &str = "/proc/self/exe";
const AS_TRACER: &str = "--as-tracer";
const AS_TRACEE: &str = "--as-tracee";
/// In the step's area, beside its folders.
const REPORT: &str = "trace";

/// A case's program that makes more stops than this might miss its time limit because of them.
const MOST_STOPS_OF_A_PROGRAM: u64 = 20_000;

/// Whether this program's `main` calls [`serve`]. That of a test does not.
static SERVES: AtomicBool = AtomicBool::new(false);

/// Each absolute path outside the step's area, as it was when the step first came to it.
pub type Lookups = BTreeMap<Lookup, Sighting>;

/// What the tracer leaves behind, if the step ran to its end just as it would have unwatched.
#[derive(Serialize, Deserialize)]
pub struct Report {
    /// As `wait` gives it.
    pub status: i32,
    /// `None` if the step used something that no path stands for, such as a server.
    pub lookups: Option<Lookups>,
}

/// Why a step cannot go on under the tracer. It is then run again, unwatched.
#[derive(Debug)]
struct Disturbed;

impl From<nix::Error> for Disturbed {
    fn from(_: nix::Error) -> Self {
        Self
    }
}

impl From<std::io::Error> for Disturbed {
    fn from(_: std::io::Error) -> Self {
        Self
    }
}

/// Does the work of a tracer or a tracee, if this process was started as one.
pub fn serve() -> Option<ExitCode> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let served = match arguments.as_slice() {
        [role, area, most_stops, argv @ ..] if role == AS_TRACER => {
            let most_stops = most_stops.to_str().and_then(|text| text.parse().ok());
            trace_and_report(Path::new(area), most_stops.unwrap_or(0), argv)
        }
        [role, argv @ ..] if role == AS_TRACEE => tracee::become_step(argv),
        _ => {
            SERVES.store(true, Ordering::Relaxed);
            return None;
        }
    };
    Some(served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn trace_and_report(area: &Path, most_stops: u64, argv: &[OsString]) -> Result<(), Disturbed> {
    let report = tracer::trace(area, most_stops, argv)?;
    let bytes = postcard::to_stdvec(&report).map_err(|_| Disturbed)?;
    Ok(fs::write(area.join(REPORT), bytes)?)
}

pub fn is_available() -> bool {
    SERVES.load(Ordering::Relaxed)
        && calls::ARCHITECTURE.is_some()
        && Path::new(THIS_PROGRAM).exists()
}

/// Runs `program` with the arguments that are added. `area` is the step's own folder, with no link in its path.
pub fn command(area: &Path, runs_program: bool, program: &str) -> Command {
    let most_stops = if runs_program {
        MOST_STOPS_OF_A_PROGRAM
    } else {
        u64::MAX
    };
    let mut command = Command::new(THIS_PROGRAM);
    command.arg0("linkfarm").arg(AS_TRACER);
    command.arg(area).arg(most_stops.to_string()).arg(program);
    command
}

impl Report {
    pub fn read(area: &Path) -> Option<Self> {
        postcard::from_bytes(&fs::read(area.join(REPORT)).ok()?).ok()
    }
}
