//! Keeps programs resident in a worker, so that a step need not load them again.
//!
//! Loading LLVM's libraries is most of the time that a small compile takes. `server.c` holds a program just
//! before its `main`, and `client.c` has it fork a copy whenever that program is started. Both are compiled
//! in the worker, for the C library of its image. Where that fails, programs start as usual.

use super::request::write_file;
use crate::model::text::shell_line;

/// Setting up costs about as much as this many steps would save, so a short command never pays for it.
pub const AFTER_STEPS: usize = 16;

pub const SOURCES: [(&str, &str); 3] = [
    ("protocol.h", include_str!("protocol.h")),
    ("client.c", include_str!("client.c")),
    ("server.c", include_str!("server.c")),
];

/// The commands that keep resident each program whose path matches one of the shell's `patterns`.
pub fn commands(patterns: &[&str], scratch: &[&str]) -> String {
    let mut script = String::new();
    for (name, text) in SOURCES {
        script += &write_file(name, text.as_bytes());
    }
    let (patterns, scratch) = (patterns.join(" "), shell_line(scratch));
    script + &format!("keep_resident {patterns} >/dev/null 2>&1 </dev/null; clear {scratch}\n")
}
