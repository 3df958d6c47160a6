//! What a compile may look for or read, and its dependency file leaves out.
//!
//! These searches only decide what a cache may keep, so each errs towards finding too much.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::bytes::Regex;

use super::{
    Command, files,
    flags::{Argument, WITH_NAMED_PATH},
};
use crate::model::Role;

static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    let head = r"(?<defined>define\s+)?__has_(?:include|include_next|embed)\s*\(\s*";
    Regex::new(&format!(r#"(?-u){head}(?:["<](?<path>[^">\n]+))?"#)).expect("a valid pattern")
});

static ASSEMBLER_READS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\.incbin\b|\.include\s*(\\"|"\s*\w)"#).expect("a valid pattern")
});

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Unlisted {
    /// The last parts of the paths that `__has_include` asks for.
    pub names: BTreeSet<Vec<u8>>,
    /// Whether it also asks for one that a macro gives.
    pub has_computed_name: bool,
    /// Whether inline assembly takes in a file.
    pub assembler_reads: bool,
}

impl Unlisted {
    pub fn in_text(text: &[u8]) -> Self {
        let mut unlisted = Self {
            assembler_reads: ASSEMBLER_READS.is_match(text),
            ..Self::default()
        };
        for question in QUESTION.captures_iter(text) {
            match question.name("path") {
                Some(path) => {
                    let name = path.as_bytes().rsplit(|byte| *byte == b'/').next();
                    unlisted.names.extend(name.map(Vec::from));
                }
                // A stand-in for compilers that lack the operator asks nothing.
                None => unlisted.has_computed_name |= question.name("defined").is_none(),
            }
        }
        unlisted
    }
}

/// Writes the questions in all of an image's headers to [`files::QUESTIONS`], for [`Unlisted::in_text`].
pub fn questions_of_image() -> Command {
    let script = r#"find / -xdev -type f -path '*/include/*' \
        -exec grep -ahoE '__has_include(_next)? *[(] *["<][^">]+.' {} + 2>/dev/null | sort -u >"$0""#;
    Command::new(Role::Evidence, ["sh", "-c", script, files::QUESTIONS]).bringing(files::QUESTIONS)
}

/// The parts of an option that may be paths. No list of options is needed, so none can be missing.
pub fn paths_in(argument: Argument<'_>) -> impl Iterator<Item = &str> {
    let words = argument.words.iter().map(String::as_str);
    let parts = words
        .chain([argument.value])
        .flat_map(|word| word.split(['=', ',', '@']));
    parts.filter(|part| !part.is_empty() && !part.starts_with('-'))
}

/// Whether the driver may take programs, bitcode or settings from the option's folder. Of a sysroot, a
/// compile reads only headers.
pub fn names_tool_folder(argument: Argument) -> bool {
    let name = argument.name;
    name == "-B" || (WITH_NAMED_PATH.contains(&name) && name != "--sysroot")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_a_name_from_a_macro_is_unknown() {
        let plain = b"#ifndef __has_include\n#define __has_include(x) 0\n#endif\n\
            #if __has_include (<sys/a.h>) || __has_include_next(\"\xff.h\")\nlist.include(x);";
        let names = [b"a.h".to_vec(), b"\xff.h".to_vec()].into();
        let expected = Unlisted {
            names,
            ..Unlisted::default()
        };
        assert_eq!(Unlisted::in_text(plain), expected);
        assert!(Unlisted::in_text(b"#define HAS(x) __has_include(x)").has_computed_name);
        for text in [r#"asm(".incbin \"a\"");"#, r#"asm(".include " FILE);"#] {
            assert!(Unlisted::in_text(text.as_bytes()).assembler_reads, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_question_is_found_among_any_bytes(before: Vec<u8>, after: Vec<u8>, name in "[a-z. ]{1,9}") {
            let question = format!("\n#if __has_include(<x/{name}>)\n");
            let text = [&before, question.as_bytes(), &after].concat();
            prop_assert!(Unlisted::in_text(&text).names.contains(name.as_bytes()));
        }
    }
}
