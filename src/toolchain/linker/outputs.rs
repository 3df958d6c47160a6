//! The options with which bfd, gold, lld and mold write a file. They stand here without their dashes.

use super::arguments::{is_known, split_option};

/// Their value follows `=`, or is the next word.
const WITH_VALUE: &str = "
    o output Map dependency-file out-implib reproduce why-extract print-archive-stats
    print-symbol-counts print-symbol-order time-trace-file opt-remarks-filename lto-obj-path
    thinlto-cache-dir thinlto-cache-policy incremental-base incremental-patch error-handling-script";

/// They take no value, or one only after `=`. Some write beside the inputs.
const ALONE: &str = "
    save-temps plugin-save-temps repro time-trace stats separate-debug-file
    print-gc-sections print-icf-sections thinlto-emit-imports-files thinlto-emit-index-files
    incremental incremental-full incremental-update";

/// bfd takes any start of these for the whole.
const ABBREVIATED: [&str; 4] = ["output", "Map", "dependency-file", "out-implib"];

/// Values of `--plugin-opt`, by how they start.
const FOR_PLUGINS: &str = "
    save-temps -save-temps obj-path= dwo_dir= cache-dir= cache-policy= stats-file= opt-remarks-filename=
    thinlto-emit-imports-files time-trace -fresolution= -ltrans-objects= -dumpdir";

/// What one of a linker's words does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect<'a> {
    WritesNothing,
    /// It is an option that writes a file, or the value of one.
    Writes,
    NamesOutput(&'a str),
}

/// One for each word. Response files must have been expanded.
pub fn effects<'a>(words: &[&'a str]) -> Vec<Effect<'a>> {
    let mut effects = Vec::new();
    while let Some(word) = words.get(effects.len()) {
        let Some((name, joined)) = split_option(word) else {
            effects.push(Effect::WritesNothing);
            continue;
        };
        let name = in_full(word).unwrap_or(name);
        let joined = in_full(word).map_or(joined, |_| value_after_equals(word));
        let next = words.get(effects.len() + 1).copied();
        let value = joined.or(next).unwrap_or_default();
        let takes_value = is_among(WITH_VALUE, name) || is_writing_plugin_option(name, value);
        effects.push(match name {
            "o" | "output" => Effect::NamesOutput(value),
            _ if takes_value || is_among(ALONE, name) => Effect::Writes,
            _ => Effect::WritesNothing,
        });
        if takes_value && joined.is_none() && next.is_some() {
            effects.push(Effect::Writes);
        }
    }
    effects
}

/// gcc's plug-in cannot work without the file of this option, so a line that had one needs another.
pub fn resolution_file(words: &[String], path: &str) -> Option<String> {
    let has_plugin = words.iter().any(|word| word.ends_with("liblto_plugin.so"));
    has_plugin.then(|| format!("-plugin-opt=-fresolution={path}"))
}

fn in_full(word: &str) -> Option<&'static str> {
    let name = word.trim_start_matches('-').split('=').next()?;
    // With one dash, all that follows an `o` is the output's name.
    if name.len() < 2 || word.starts_with("-o") || is_known(name) {
        return None;
    }
    ABBREVIATED.into_iter().find(|long| long.starts_with(name))
}

fn value_after_equals(word: &str) -> Option<&str> {
    word.split_once('=').map(|(_, value)| value)
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|one| one == name)
}

fn is_writing_plugin_option(name: &str, value: &str) -> bool {
    let mut starts = FOR_PLUGINS.split_whitespace();
    name == "plugin-opt" && starts.any(|start| value.starts_with(start))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn kept(line: &str) -> String {
        let words: Vec<&str> = line.split(' ').collect();
        let pairs = words.iter().zip(effects(&words));
        let kept = pairs.filter(|(_, effect)| *effect == Effect::WritesNothing);
        Vec::from_iter(kept.map(|(word, _)| *word)).join(" ")
    }

    #[test]
    fn every_spelling_of_an_output_is_seen() {
        for option in [
            "-o x",
            "-ox",
            "--output=x",
            "--outp x",
            "-Map x",
            "--Map=x",
            "-Ma=x",
            "--dependency-f x",
            "--out-implib=x",
            "-plugin-opt save-temps",
            "--plugin-opt=obj-path=x",
            "--save-temps",
            "--stats=x",
        ] {
            assert_eq!(kept(&format!("a.o {option} b.o")), "a.o b.o", "{option}");
        }
        let harmless =
            "-M -d --oformat=binary --orphan-handling=warn -plugin-opt O2 -dp -depaudit x";
        assert_eq!(kept(harmless), harmless);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_word_has_one_effect(line in "((-o|-Map|--Ma|-plugin-opt|save-temps|-|=|\u{e9}|a) ?){0,10}") {
            let words: Vec<&str> = line.split(' ').collect();
            prop_assert_eq!(effects(&words).len(), words.len());
        }
    }
}
