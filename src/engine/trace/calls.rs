//! The system calls at which a step is stopped, and what each means.

use nix::libc::{self, c_long};

/// The kernel's number for the calling convention that this table is of.
pub const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(target_arch = "aarch64") {
    Some(0xc000_00b7)
} else {
    None
};

pub struct Call {
    pub number: c_long,
    pub meaning: Meaning,
    pub stops: Stops,
}

/// Each number is the place of an argument.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// Its result depends on whether the path is there, and on what it is.
    Look(PathAt),
    Read(PathAt),
    Open {
        path: PathAt,
        flags: usize,
    },
    Execute(PathAt),
    Rename {
        from: PathAt,
        to: PathAt,
    },
    Connect,
    /// What the step learns from here on cannot be told from its paths.
    Untrackable,
    /// The call would go otherwise under a tracer, or it changes what paths mean.
    Disturbs,
}

/// Where a call has a path, and the descriptor of the folder that a relative one starts in.
#[derive(Clone, Copy)]
pub struct PathAt {
    pub folder: Option<usize>,
    pub text: usize,
}

#[derive(Clone, Copy)]
pub enum Stops {
    Always,
    IfAnySet { argument: u32, bits: i32 },
    IfNoneSet { argument: u32, bits: i32 },
}

const fn plain(text: usize) -> PathAt {
    PathAt { folder: None, text }
}

const fn at(folder: usize) -> PathAt {
    PathAt {
        folder: Some(folder),
        text: folder + 1,
    }
}

const fn call(number: c_long, meaning: Meaning) -> Call {
    Call {
        number,
        meaning,
        stops: Stops::Always,
    }
}

/// The C library's `fstat` is such a call with an empty path, and follows nearly every `open`.
const fn stat_by_path(number: c_long, flags: u32) -> Call {
    Call {
        number,
        meaning: Meaning::Look(at(0)),
        stops: Stops::IfNoneSet {
            argument: flags,
            bits: libc::AT_EMPTY_PATH,
        },
    }
}

const fn open(number: c_long, path: PathAt) -> Call {
    let flags = path.text + 1;
    call(number, Meaning::Open { path, flags })
}

const fn rename(number: c_long, from: PathAt, to: PathAt) -> Call {
    call(number, Meaning::Rename { from, to })
}

const EVERYWHERE: &[Call] = &[
    open(libc::SYS_openat, at(0)),
    stat_by_path(libc::SYS_newfstatat, 3),
    stat_by_path(libc::SYS_statx, 2),
    call(libc::SYS_faccessat, Meaning::Look(at(0))),
    call(libc::SYS_faccessat2, Meaning::Look(at(0))),
    call(libc::SYS_readlinkat, Meaning::Look(at(0))),
    call(libc::SYS_chdir, Meaning::Look(plain(0))),
    call(libc::SYS_statfs, Meaning::Look(plain(0))),
    call(libc::SYS_mkdirat, Meaning::Look(at(0))),
    call(libc::SYS_unlinkat, Meaning::Look(at(0))),
    call(libc::SYS_openat2, Meaning::Read(at(0))),
    call(libc::SYS_linkat, Meaning::Read(at(0))),
    call(libc::SYS_execve, Meaning::Execute(plain(0))),
    call(libc::SYS_execveat, Meaning::Execute(at(0))),
    rename(libc::SYS_renameat2, at(0), at(2)),
    call(libc::SYS_connect, Meaning::Connect),
    // Through a link, a path in the step's own folder may lead anywhere.
    call(libc::SYS_symlinkat, Meaning::Untrackable),
    call(libc::SYS_io_uring_setup, Meaning::Untrackable),
    call(libc::SYS_open_by_handle_at, Meaning::Untrackable),
    call(libc::SYS_ptrace, Meaning::Disturbs),
    // A server that the step starts must outlive it, and would not outlive its tracer.
    call(libc::SYS_setsid, Meaning::Disturbs),
    call(libc::SYS_chroot, Meaning::Disturbs),
    call(libc::SYS_pivot_root, Meaning::Disturbs),
    call(libc::SYS_mount, Meaning::Disturbs),
    call(libc::SYS_setns, Meaning::Disturbs),
    call(libc::SYS_unshare, Meaning::Disturbs),
    // LeakSanitizer starts a tracer of its own like this.
    Call {
        number: libc::SYS_clone,
        meaning: Meaning::Disturbs,
        stops: Stops::IfAnySet {
            argument: 0,
            bits: libc::CLONE_UNTRACED | libc::CLONE_NEWNS,
        },
    },
];

/// Later architectures have only the calls that take a folder.
#[cfg(target_arch = "x86_64")]
const OLDER: &[Call] = &[
    open(libc::SYS_open, plain(0)),
    call(libc::SYS_readlink, Meaning::Look(plain(0))),
    call(libc::SYS_access, Meaning::Look(plain(0))),
    call(libc::SYS_stat, Meaning::Look(plain(0))),
    call(libc::SYS_lstat, Meaning::Look(plain(0))),
    call(libc::SYS_creat, Meaning::Look(plain(0))),
    call(libc::SYS_mkdir, Meaning::Look(plain(0))),
    call(libc::SYS_rmdir, Meaning::Look(plain(0))),
    call(libc::SYS_unlink, Meaning::Look(plain(0))),
    call(libc::SYS_link, Meaning::Read(plain(0))),
    rename(libc::SYS_rename, plain(0), plain(1)),
    rename(libc::SYS_renameat, at(0), at(2)),
    call(libc::SYS_symlink, Meaning::Untrackable),
];
/// The number of `renameat`, which the `libc` crate does not name on every such target.
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[Call] = &[rename(38, at(0), at(2))];

pub fn all() -> impl Iterator<Item = &'static Call> {
    EVERYWHERE.iter().chain(OLDER)
}
