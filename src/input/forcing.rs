//! Whether source text may force inlining. Only then are the costlier questions about it worth asking.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// The attributes, and the macros that usually hide them.
static FORCING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)(always|force|strong|gnu|extern)_?inline").expect("a valid pattern")
});

/// False only where the text cannot spell `always_inline` or `gnu_inline`.
pub fn may_force_inlining(text: impl AsRef<[u8]>) -> bool {
    FORCING.is_match(text.as_ref())
}
