//! The files that a source asks for, judged from its text. Both sides of an `#if` count.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::code_only;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// `#include`, `#include_next` or `#import`.
    Code,
    /// `#embed` or `__has_include`.
    Data,
    /// `.include` or `.incbin`, whose paths start in the working folder.
    Assembler,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    pub purpose: Purpose,
    /// `None` for a name that a macro computes.
    pub name: Option<String>,
    pub is_quoted: bool,
    /// Whether it is the very first thing that the file does.
    pub leads: bool,
}

static START: LazyLock<Regex> = LazyLock::new(|| {
    let directive = r"^\s*(?:#|%:)\s*(?:(?<code>include_next|include|import)|embed)\b";
    Regex::new(&format!(r"{directive}|__has_include(?:_next)?\s*\(")).expect("a valid pattern")
});

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*(?:/\*.*?\*/\s*)*(?:"([^"]+)"|<([^>]+)>)"#).expect("a valid pattern")
});

/// Also inside the string of an `asm` statement.
static FOR_ASSEMBLER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\.(?:include|incbin)\s+\\?"([^"\\\n]+)"#).expect("a valid pattern")
});

/// A backslash at the end of a line may split any word.
pub fn with_lines_joined(source: &str) -> String {
    source.replace("\\\r\n", "").replace("\\\n", "")
}

/// What a comment or a string only quotes is left out.
pub fn directives(source: &str) -> Vec<Directive> {
    let source = with_lines_joined(source);
    let code = code_only(&source);
    let mut found = Vec::new();
    let mut is_first = true;
    for (code, line) in code.lines().zip(source.lines()) {
        add_directives_of_line(&mut found, code, line, is_first);
        is_first &= is_idle(code);
    }
    for directive in FOR_ASSEMBLER.captures_iter(&source) {
        found.push(Directive {
            purpose: Purpose::Assembler,
            name: Some(directive[1].into()),
            is_quoted: true,
            leads: false,
        });
    }
    found
}

/// A name in quotes is a string, which only the `line` itself still has.
fn add_directives_of_line(found: &mut Vec<Directive>, code: &str, line: &str, is_first: bool) {
    let (mut rest, mut read) = (line.chars(), 0);
    for start in START.captures_iter(code) {
        let end = start.get(0).map_or(read, |whole| whole.end());
        // The two agree in characters, and not in bytes.
        for _ in code[read..end].chars() {
            rest.next();
        }
        read = end;
        let name = NAME.captures(rest.as_str());
        let quoted = name.as_ref().and_then(|name| name.get(1));
        let in_brackets = name.as_ref().and_then(|name| name.get(2));
        let is_code = start.name("code").is_some();
        found.push(Directive {
            purpose: if is_code {
                Purpose::Code
            } else {
                Purpose::Data
            },
            name: quoted.or(in_brackets).map(|name| name.as_str().into()),
            is_quoted: quoted.is_some(),
            leads: is_first && is_code,
        });
    }
}

fn is_idle(code: &str) -> bool {
    matches!(code.trim(), "" | "#pragma once")
}

/// Whether the file asks to be read once, which a compiler settles by the file's identity.
pub fn is_read_once(source: &str) -> bool {
    static ONCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*#\s*pragma\s+once\b").expect("a valid pattern"));
    ONCE.is_match(source)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_what_the_compiler_takes_for_a_directive_is_one() {
        let source = "/* é #include <no.h> */ #include <a.h> // #include <no.h>\n\
            #define X #include <no.h>\n/*\n#include <no.h>\n*/ %: inc\\\nlude /* b */ \"b.h\"\n\
            #if __has_include(<c.h>) && __has_include(\"d.h\")\n#include NAME\nasm(\".incbin \\\"e\\\"\");";
        let found = directives(source);
        let names: Vec<_> = found
            .iter()
            .map(|it| it.name.as_deref().unwrap_or("?"))
            .collect();
        assert_eq!(names, ["a.h", "b.h", "c.h", "d.h", "?", "e"]);
        assert!(found[0].leads && !found[0].is_quoted && found[1].is_quoted && !found[1].leads);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_name_comes_from_the_text(source in "(#include|__has_include\\(|/\\*|\\*/|//|[\"'<>\u{e9}a \r\n]){0,24}") {
            for name in directives(&source).into_iter().filter_map(|it| it.name) {
                prop_assert!(source.contains(&name));
            }
        }
    }
}
