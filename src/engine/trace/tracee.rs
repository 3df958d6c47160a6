//! A watched process: how it begins, and how the tracer reads the call that it is stopped in.

use std::{
    ffi::OsString,
    fs,
    io::IoSliceMut,
    os::unix::{ffi::OsStringExt, process::CommandExt},
    process::Command,
};

use nix::{
    errno::Errno,
    libc,
    sys::{
        ptrace,
        signal::{Signal, raise},
        uio::{RemoteIoVec, process_vm_readv},
    },
    unistd::Pid,
};

use super::{
    Disturbed,
    calls::{self, PathAt},
    filter,
};

/// No page is smaller, so a read that ends at a multiple of this stays in one page.
const PIECE: usize = 256;

/// Returns only if it fails.
pub fn become_step(argv: &[OsString]) -> Result<(), Disturbed> {
    let (program, arguments) = argv.split_first().ok_or(Disturbed)?;
    ptrace::traceme()?;
    // The filter's calls would fail until the tracer has asked for them.
    raise(Signal::SIGSTOP)?;
    let filter = filter::program(calls::ARCHITECTURE.ok_or(Disturbed)?);
    seccompiler::apply_filter(&filter).map_err(|_| Disturbed)?;
    Err(Command::new(program).args(arguments).exec().into())
}

pub struct StoppedCall {
    pid: Pid,
    arguments: [u64; 4],
}

impl StoppedCall {
    pub fn of(pid: Pid) -> nix::Result<Self> {
        let arguments = arguments(pid)?;
        Ok(Self { pid, arguments })
    }

    pub fn number(&self, argument: usize) -> i32 {
        self.arguments[argument] as i32
    }

    /// The absolute path. `None` if the call names none: it is about a descriptor, or bound to fail.
    pub fn path(&self, at: PathAt) -> nix::Result<Option<Vec<u8>>> {
        let text = match self.text(self.arguments[at.text] as usize) {
            Err(Errno::EFAULT | Errno::ENAMETOOLONG) => return Ok(None),
            text => text?,
        };
        if text.is_empty() {
            return Ok(None);
        }
        // Bazel's commands name files like this.
        if let Some(rest) = text.strip_prefix(b"/proc/self/cwd/") {
            return self.below("cwd", rest).map(Some);
        }
        if text.starts_with(b"/") {
            return Ok(Some(text));
        }
        let start = match at.folder.map(|argument| self.number(argument)) {
            None | Some(libc::AT_FDCWD) => "cwd".into(),
            Some(descriptor) => format!("fd/{descriptor}"),
        };
        self.below(&start, &text).map(Some)
    }

    /// The path of the socket that a `connect` names, if it has one.
    pub fn socket_path(&self) -> nix::Result<Option<Vec<u8>>> {
        let address = self.arguments[1] as usize;
        let mut family = [0; 2];
        self.read(address, &mut family)?;
        if i32::from(u16::from_ne_bytes(family)) != libc::AF_UNIX {
            return Ok(None);
        }
        let path = self.text(address + family.len())?;
        Ok(path.starts_with(b"/").then_some(path))
    }

    fn below(&self, link: &str, path: &[u8]) -> nix::Result<Vec<u8>> {
        let folder = link_of(self.pid, link).ok_or(Errno::ENOENT)?;
        let folder = folder.strip_suffix(b"/").unwrap_or(&folder);
        Ok([folder, b"/", path].concat())
    }

    fn text(&self, address: usize) -> nix::Result<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let next = address.checked_add(text.len()).ok_or(Errno::EFAULT)?;
            let piece = &mut [0; PIECE][next % PIECE..];
            self.read(next, piece)?;
            if let Some(end) = memchr::memchr(0, piece) {
                text.extend(&piece[..end]);
                return Ok(text);
            }
            text.extend(&*piece);
        }
        Err(Errno::ENAMETOOLONG)
    }

    fn read(&self, address: usize, into: &mut [u8]) -> nix::Result<usize> {
        let from = RemoteIoVec {
            base: address,
            len: into.len(),
        };
        process_vm_readv(self.pid, &mut [IoSliceMut::new(into)], &[from])
    }
}

/// Where one of a process's links under `/proc` leads.
pub fn link_of(pid: Pid, link: &str) -> Option<Vec<u8>> {
    let target = fs::read_link(format!("/proc/{pid}/{link}")).ok()?;
    Some(target.into_os_string().into_vec())
}

#[cfg(target_arch = "x86_64")]
fn arguments(pid: Pid) -> nix::Result<[u64; 4]> {
    let registers = ptrace::getregs(pid)?;
    Ok([registers.rdi, registers.rsi, registers.rdx, registers.r10])
}

#[cfg(target_arch = "aarch64")]
fn arguments(pid: Pid) -> nix::Result<[u64; 4]> {
    let [first, second, third, fourth, ..] = ptrace::getregs(pid)?.regs;
    Ok([first, second, third, fourth])
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn arguments(_: Pid) -> nix::Result<[u64; 4]> {
    Err(Errno::ENOSYS)
}
