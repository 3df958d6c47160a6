//! What tools say when the machine, and not their input, made them fail.

/// Something that a machine can run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    DiskSpace,
    Memory,
    Processes,
    OpenFiles,
}

impl Resource {
    /// Worded to follow "ran out of".
    pub fn name(self) -> &'static str {
        match self {
            Self::DiskSpace => "disk space",
            Self::Memory => "memory",
            Self::Processes => "processes",
            Self::OpenFiles => "open files",
        }
    }
}

/// The C library's words for what ran out. Steps run in the C locale, so they are always these.
const EXHAUSTED: [(&str, Resource); 7] = [
    ("no space left on device", Resource::DiskSpace),
    ("disk quota exceeded", Resource::DiskSpace),
    ("cannot allocate memory", Resource::Memory),
    ("memory exhausted", Resource::Memory),
    ("out of memory", Resource::Memory),
    ("resource temporarily unavailable", Resource::Processes),
    ("too many open files in system", Resource::OpenFiles),
];

/// The signals that only come from outside a compiler: from a terminal, a service manager, a batch system
/// or the kernel when memory is short. With the C library's word for each.
const FROM_OUTSIDE: [(i32, &str); 4] = [
    (1, "hangup"),
    (2, "interrupt"),
    (9, "killed"),
    (15, "terminated"),
];

pub fn comes_from_outside(signal: i32) -> bool {
    FROM_OUTSIDE.iter().any(|(outside, _)| *outside == signal)
}

/// What a line says has run out.
pub fn exhausted(line: &str) -> Option<Resource> {
    let line = line.to_ascii_lowercase();
    let (_, resource) = EXHAUSTED.iter().find(|(words, _)| line.contains(words))?;
    Some(*resource)
}

/// The signal from outside that a line says has ended a tool. A driver exits 1 whatever became of its
/// children, so their end shows only in its message.
pub fn killing_signal(line: &str) -> Option<i32> {
    let line = line.to_ascii_lowercase();
    for (signal, word) in FROM_OUTSIDE {
        let messages = [
            format!(": {word} signal terminated program"),
            format!(": {word} (program"),
            format!("command: {word}"),
            format!("terminated with signal {signal} "),
        ];
        if messages.iter().any(|message| line.contains(message)) {
            return Some(signal);
        }
    }
    None
}
