//! Follows a step and all its descendants from stop to stop. They die when the tracer ends.

use std::{
    collections::HashSet, ffi::OsString, os::unix::process::CommandExt, path::Path,
    process::Command,
};

use nix::{
    errno::Errno,
    libc,
    sys::{
        ptrace::{self, Options},
        signal::Signal,
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::Pid,
};

use super::{
    AS_TRACEE, Disturbed, Report, THIS_PROGRAM,
    calls::{self, Meaning},
    journal::Journal,
    tracee::{self, StoppedCall},
};

const OPTIONS: Options = Options::PTRACE_O_TRACESECCOMP
    .union(Options::PTRACE_O_TRACEEXEC)
    .union(Options::PTRACE_O_TRACEFORK)
    .union(Options::PTRACE_O_TRACEVFORK)
    .union(Options::PTRACE_O_TRACECLONE)
    .union(Options::PTRACE_O_EXITKILL);

struct Tracer {
    journal: Journal,
    /// The processes and threads that are past the stop with which each is born.
    known: HashSet<Pid>,
    /// Whether the tracee got as far as becoming the step.
    has_begun: bool,
    stops_left: u64,
}

pub fn trace(area: &Path, most_stops: u64, argv: &[OsString]) -> Result<Report, Disturbed> {
    let root = start(argv)?;
    let mut tracer = Tracer {
        journal: Journal::new(area),
        known: HashSet::from([root]),
        has_begun: false,
        stops_left: most_stops,
    };
    let status = tracer.follow(root)?;
    if !tracer.has_begun {
        return Err(Disturbed);
    }
    Ok(Report {
        status,
        lookups: tracer.journal.finish(),
    })
}

fn start(argv: &[OsString]) -> Result<Pid, Disturbed> {
    let mut command = Command::new(THIS_PROGRAM);
    command.arg0("linkfarm").arg(AS_TRACEE).args(argv);
    let root = Pid::from_raw(command.spawn()?.id() as i32);
    if waitpid(root, None)? != WaitStatus::Stopped(root, Signal::SIGSTOP) {
        return Err(Disturbed);
    }
    ptrace::setoptions(root, OPTIONS)?;
    ptrace::cont(root, None)?;
    Ok(root)
}

impl Tracer {
    /// Gives the status of `root`, as `wait` has it.
    fn follow(&mut self, root: Pid) -> Result<i32, Disturbed> {
        loop {
            // This fails for a real-time signal, which `nix` could not pass on.
            match waitpid(None, Some(WaitPidFlag::__WALL))? {
                WaitStatus::Exited(pid, code) if pid == root => return Ok(code << 8),
                WaitStatus::Signaled(pid, signal, _) if pid == root => return Ok(signal as i32),
                WaitStatus::Exited(pid, _) | WaitStatus::Signaled(pid, ..) => {
                    self.known.remove(&pid);
                }
                WaitStatus::Stopped(pid, signal) => resume(pid, self.passed_on(pid, signal)?)?,
                WaitStatus::PtraceEvent(pid, _, event) => {
                    self.note_event(pid, event)?;
                    resume(pid, None)?;
                }
                _ => return Err(Disturbed),
            }
        }
    }

    fn passed_on(&mut self, pid: Pid, signal: Signal) -> Result<Option<Signal>, Disturbed> {
        match signal {
            Signal::SIGSTOP if self.known.insert(pid) => Ok(None),
            // Such a process would have to stay stopped until a signal that the tracer never sees.
            Signal::SIGSTOP | Signal::SIGTSTP | Signal::SIGTTIN | Signal::SIGTTOU => Err(Disturbed),
            _ => Ok(Some(signal)),
        }
    }

    fn note_event(&mut self, pid: Pid, event: i32) -> Result<(), Disturbed> {
        self.stops_left = self.stops_left.checked_sub(1).ok_or(Disturbed)?;
        if event == libc::PTRACE_EVENT_EXEC {
            self.has_begun = true;
            // This is the emulator, where the kernel chose one for the program.
            if let Some(program) = tracee::link_of(pid, "exe") {
                self.journal.execute(program);
            }
        }
        if event == libc::PTRACE_EVENT_SECCOMP {
            match self.note_call(pid) {
                // A process that was killed meanwhile never makes its call.
                Ok(()) | Err(Errno::ESRCH) => {}
                Err(_) => self.journal.lose_track(),
            }
        }
        if self.journal.is_disturbed() {
            return Err(Disturbed);
        }
        Ok(())
    }

    fn note_call(&mut self, pid: Pid) -> nix::Result<()> {
        let known = calls::all().nth(ptrace::getevent(pid)? as usize);
        let meaning = known.map_or(Meaning::Disturbs, |call| call.meaning);
        let call = StoppedCall::of(pid)?;
        let journal = &mut self.journal;
        match meaning {
            Meaning::Look(at) => {
                if let Some(path) = call.path(at)? {
                    journal.look(path);
                }
            }
            Meaning::Read(at) => {
                if let Some(path) = call.path(at)? {
                    journal.read(path);
                }
            }
            Meaning::Open { path, flags } => {
                if let Some(path) = call.path(path)? {
                    journal.open(path, call.number(flags));
                }
            }
            Meaning::Execute(at) => {
                if let Some(path) = call.path(at)? {
                    journal.execute(path);
                }
            }
            Meaning::Rename { from, to } => {
                if let (Some(from), Some(to)) = (call.path(from)?, call.path(to)?) {
                    journal.rename(from, to);
                }
            }
            Meaning::Connect => journal.connect(call.socket_path()?),
            Meaning::Untrackable => journal.lose_track(),
            Meaning::Disturbs => journal.disturb(),
        }
        Ok(())
    }
}

fn resume(pid: Pid, signal: Option<Signal>) -> Result<(), Disturbed> {
    match ptrace::cont(pid, signal) {
        Ok(()) | Err(Errno::ESRCH) => Ok(()),
        Err(_) => Err(Disturbed),
    }
}
