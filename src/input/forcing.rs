//! Whether source text may force inlining. Only then are the costlier questions about it worth asking.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::bytes::Regex;

use super::{directives::with_lines_joined, saved::decoded};
use crate::{binary::names, model::text::code_only};

/// The attributes, the macros that usually hide them, and the halves from which a macro may paste them.
static FORCING: LazyLock<Regex> = LazyLock::new(|| {
    let whole = "(?i:(always|force|strong|gnu|extern)_?inline)";
    let halves = r"[(,] *_*always_? *[,)]|always_? *##|[(,#] *_inline_* *[,)]";
    Regex::new(&format!("(?-u){whole}|{halves}")).expect("a valid pattern")
});

/// Whether the text hints at `always_inline` or `gnu_inline`.
pub fn may_force_inlining(text: impl AsRef<[u8]>) -> bool {
    FORCING.is_match(text.as_ref())
}

/// The macros of a header that may force inlining, and whose names do not show it.
pub fn macros_that_hide_forcing(header: &[u8]) -> Vec<String> {
    if !may_force_inlining(header) {
        return Vec::new();
    }
    let text = with_lines_joined(&decoded(header));
    let (mut hiding, mut known) = (Vec::new(), BTreeSet::<&str>::new());
    for line in text
        .lines()
        .filter(|line| line.trim_start().starts_with('#'))
    {
        let mut words = names::identifiers(line);
        let (Some("define"), Some(name)) = (words.next(), words.next()) else {
            continue;
        };
        if may_force_inlining(name) || known.contains(name) {
            continue;
        }
        if words.any(|word| may_force_inlining(word) || known.contains(word)) {
            known.insert(name);
            hiding.push(name.into());
        }
    }
    hiding
}

/// Each word before a parenthesis in the declarations that force inlining and have no body. The
/// function's name is among them. `expanded` is the preprocessor's output, of which the user's own files count.
pub fn names_in_forced_prototypes(
    expanded: &str,
    is_own: &dyn Fn(&str) -> bool,
) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    let code = code_only(&own_lines(expanded, is_own));
    for declaration in statements(&code) {
        let is_forced =
            declaration.contains("always_inline") || declaration.contains("__forceinline");
        if !is_forced || !declaration.ends_with(';') {
            continue;
        }
        if names::identifiers(declaration).any(|word| word == "operator") {
            words.insert("operator".into());
        }
        for part in declaration.split_inclusive('(') {
            words.extend(part.strip_suffix('(').and_then(last_name));
        }
    }
    words
}

/// A line such as `# 1 "a.h" 1` says which file those after it come from.
fn own_lines(expanded: &str, is_own: &dyn Fn(&str) -> bool) -> String {
    let mut own = String::new();
    let mut is_in_own_file = true;
    for line in expanded.split_inclusive('\n') {
        if let Some(marker) = line.strip_prefix("# ") {
            is_in_own_file = marker.split('"').nth(1).is_none_or(is_own);
        } else if is_in_own_file {
            own.push_str(line);
        }
    }
    own
}

/// The name that a text ends in, before any template arguments.
fn last_name(head: &str) -> Option<String> {
    let mut head = head.trim_end();
    let mut depth = 0_usize;
    while depth > 0 || head.ends_with('>') {
        let at = head.rfind(['<', '>'])?;
        depth = if head[at..].starts_with('>') {
            depth + 1
        } else {
            depth - 1
        };
        head = head[..at].trim_end();
    }
    let name = names::identifiers(head).last()?;
    if head
        .strip_suffix(name)
        .is_some_and(|before| before.trim_end().ends_with('~'))
    {
        return Some(format!("~{name}"));
    }
    Some(name.into())
}

/// Cuts code after each semicolon and brace, apart from the braces of default arguments.
fn statements(code: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    code.split_inclusive(move |letter| {
        match letter {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            ';' => depth = 0,
            _ => {}
        }
        depth == 0 && matches!(letter, ';' | '{' | '}')
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_forced_declarations_without_a_body_are_named() {
        let expanded = "[[gnu::always_inline]] int a(S s = {}); int plain(); \
            [[gnu::always_inline]] int body() { return call(); } \
            struct S { [[gnu::always_inline]] ~S(); [[gnu::always_inline]] int operator+(int); }; \
            template <> [[gnu::always_inline]] int t<V<int>>(int);\n# 1 \"system.h\" 1 3\n[[gnu::always_inline]] int theirs();";
        let found = names_in_forced_prototypes(expanded, &|file| file != "system.h");
        assert!(found.iter().eq(["a", "operator", "t", "~S"]), "{found:?}");
    }

    #[test]
    fn a_macro_hides_forcing_through_other_macros() {
        let header = "#define MY_FORCE_INLINE [[gnu::always_inline]]\n# define HOT \\\n MY_FORCE_INLINE\n\
            #define API HOT\n#define COLD cold\n";
        assert_eq!(macros_that_hide_forcing(header.as_bytes()), ["HOT", "API"]);
    }

    #[test]
    fn a_byte_order_mark_does_not_hide_the_first_macro() {
        let header = "\u{feff}#define HOT \\\r\n __attribute__((always_inline))";
        assert_eq!(macros_that_hide_forcing(header.as_bytes()), ["HOT"]);
    }

    #[test]
    fn the_halves_of_a_pasted_attribute_are_a_hint() {
        for text in [
            "GLUE(always, _inline)",
            "always_##word",
            "(kind ## _inline)",
        ] {
            assert!(may_force_inlining(text), "{text}");
        }
        assert!(!may_force_inlining(
            "/* always, or never */ static __inline int f();"
        ));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_forced_prototype_is_found_after_any_code(before in "(always_inline|a|é|[(){}<>~; ]){0,30}") {
            let found = names_in_forced_prototypes(&format!("{before}; always_inline int f();"), &|_| true);
            prop_assert!(found.contains("f"));
        }
    }

    #[test]
    fn a_long_chain_of_macros_is_followed() {
        let links = (0..2000).map(|n| format!("#define m{} m{n}\n", n + 1));
        let header = format!("#define m0 always_inline\n{}", String::from_iter(links));
        assert_eq!(macros_that_hide_forcing(header.as_bytes()).len(), 2001);
    }
}
