//! What tools say when the machine, and not their input, made them fail.

/// What can go wrong with a machine. Each is worded to follow "the step".
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Trouble {
    #[strum(to_string = "ran out of disk space")]
    DiskSpace,
    #[strum(to_string = "ran out of memory")]
    Memory,
    #[strum(to_string = "ran out of processes")]
    Processes,
    #[strum(to_string = "ran out of open files")]
    OpenFiles,
    #[strum(to_string = "met a fault of the file system")]
    FileSystem,
}

/// The C library's words for each. Steps run in the C locale, so they are always these.
const WORDS: [(&str, Trouble); 12] = [
    ("no space left on device", Trouble::DiskSpace),
    ("disk quota exceeded", Trouble::DiskSpace),
    ("cannot allocate memory", Trouble::Memory),
    ("memory exhausted", Trouble::Memory),
    ("out of memory", Trouble::Memory),
    ("resource temporarily unavailable", Trouble::Processes),
    ("too many open files", Trouble::OpenFiles),
    ("too many open files in system", Trouble::OpenFiles),
    ("input/output error", Trouble::FileSystem),
    ("stale file handle", Trouble::FileSystem),
    ("structure needs cleaning", Trouble::FileSystem),
    ("transport endpoint is not connected", Trouble::FileSystem),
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

/// The trouble that a line tells of.
pub fn trouble_in(line: &str) -> Option<Trouble> {
    let line = line.to_ascii_lowercase();
    let (_, trouble) = WORDS.iter().find(|(words, _)| line.contains(words))?;
    Some(*trouble)
}

/// A compiler that cannot read or write says so at the place in the source that it had reached.
/// The system's words then come last, after any name that the source chose.
pub fn ends_in_trouble(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let line = line.trim_end_matches(['\'', '.']);
    WORDS.iter().any(|(words, _)| line.ends_with(words))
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
