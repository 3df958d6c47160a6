//! The one parser of a compiler's arguments. It tells options from their values and from operands.

/// Their value is a path, in the same word or the next. A name comes before those that it starts with.
pub const WITH_PATH: [&str; 13] = [
    "-include-pch",
    "-include",
    "-imacros",
    "-isystem-after",
    "-isystem",
    "-isysroot",
    "-iquote",
    "-idirafter",
    "-cxx-isystem",
    "-ivfsoverlay",
    "-iprefix",
    "-I",
    "-B",
];

/// Their value is a path, after `=` or in the next word.
pub const WITH_NAMED_PATH: [&str; 14] = [
    "--sysroot",
    "-specs",
    "--specs",
    "--config",
    "--gcc-toolchain",
    "--gcc-install-dir",
    "--rocm-path",
    "--hip-path",
    "--hip-device-lib-path",
    "--rocm-device-lib-path",
    "-resource-dir",
    "-fplugin",
    "-fsanitize-ignorelist",
    "-fsanitize-blacklist",
];

/// Their value is in the same word or the next.
const WITH_VALUE: [&str; 13] = [
    "-D", "-U", "-x", "-o", "-MF", "-MT", "-MQ", "-MJ", "-L", "-l", "-z", "-u", "-T",
];

/// These only look like `-u` with a value.
const LOOKALIKES: [&str; 2] = ["-undef", "-unwindlib"];

/// Their value is the next word.
const WITH_NEXT_WORD: [&str; 21] = [
    "-e",
    "-target",
    "-arch",
    "--param",
    "-mllvm",
    "-Xclang",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-Xoffload-linker",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-imultilib",
    "-aux-info",
    "-dumpdir",
    "-dumpbase",
    "-dumpbase-ext",
    "--serialize-diagnostics",
    "-index-store-path",
    "--output",
    "-wrapper",
];

/// The rest of the word is a list for another tool.
const WITH_LIST: [&str; 3] = ["-Wl,", "-Wp,", "-Wa,"];

/// One option with its value, or one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument<'a> {
    /// The option without its value, or else the whole word.
    pub name: &'a str,
    /// Empty where the option takes none, or the line ends before it.
    pub value: &'a str,
    /// The one or two words, as they were written.
    pub words: &'a [String],
}

impl Argument<'_> {
    pub fn is_operand(&self) -> bool {
        !self.name.starts_with('-') || self.name == "-" || self.name == "--"
    }
}

/// Every word belongs to exactly one argument.
pub fn parse(mut words: &[String]) -> impl Iterator<Item = Argument<'_>> {
    std::iter::from_fn(move || {
        let (name, value, length) = match shape(words.first()?) {
            Shape::Whole { name, value } => (name, value, 1),
            Shape::NeedsNextWord => match words {
                [name, value, ..] => (name.as_str(), value.as_str(), 2),
                _ => (words[0].as_str(), "", 1),
            },
        };
        let (taken, rest) = words.split_at(length);
        words = rest;
        Some(Argument {
            name,
            value,
            words: taken,
        })
    })
}

enum Shape<'a> {
    Whole { name: &'a str, value: &'a str },
    NeedsNextWord,
}

fn shape(word: &str) -> Shape<'_> {
    if takes_next_word(word) {
        return Shape::NeedsNextWord;
    }
    let (name, value) = split_joined_value(word).unwrap_or((word, ""));
    Shape::Whole { name, value }
}

/// Whether a word is an option whose value has yet to come.
pub fn takes_next_word(word: &str) -> bool {
    WITH_PATH.contains(&word)
        || WITH_NAMED_PATH.contains(&word)
        || WITH_VALUE.contains(&word)
        || WITH_NEXT_WORD.contains(&word)
        || word.starts_with("-Xarch_")
}

fn split_joined_value(word: &str) -> Option<(&str, &str)> {
    if let Some((name, value)) = word.split_once('=')
        && WITH_NAMED_PATH.contains(&name)
    {
        return Some((name, value));
    }
    if LOOKALIKES.iter().any(|name| word.starts_with(name)) {
        return None;
    }
    let mut names = WITH_PATH.iter().chain(&WITH_VALUE).chain(&WITH_LIST);
    let name = names.find(|name| word.starts_with(**name))?;
    Some(word.split_at(name.len()))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn values_are_joined_or_follow() {
        let words = words(
            "-Ia -I b -isystem-afterc --sysroot=d --sysroot e -Xclang -O2 -undef -uf -Wl,-z,defs -O1 g.c -o",
        );
        let found: Vec<_> = parse(&words).map(|one| (one.name, one.value)).collect();
        assert_eq!(
            found,
            [
                ("-I", "a"),
                ("-I", "b"),
                ("-isystem-after", "c"),
                ("--sysroot", "d"),
                ("--sysroot", "e"),
                ("-Xclang", "-O2"),
                ("-undef", ""),
                ("-u", "f"),
                ("-Wl,", "-z,defs"),
                ("-O1", ""),
                ("g.c", ""),
                ("-o", ""),
            ]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_word_is_lost(line in "((-Xclang|-Wl,|-include|-I|-o|-u|--sysroot|=|-|\u{e9}|a) ?){0,12}") {
            let words = words(&line);
            let again: Vec<_> = parse(&words).flat_map(|one| one.words.to_vec()).collect();
            prop_assert_eq!(again, words);
        }
    }
}
