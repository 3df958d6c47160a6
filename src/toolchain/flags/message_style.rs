//! The flags that only change how a tool words its messages, how many it prints, or where.
//!
//! Outcomes and evidence are read from those messages. A later flag cannot undo each of these, as gcc
//! stays with JSON once it is asked for it, so they are left out. Flags that turn warnings on, off or
//! into errors can decide an outcome, and are not among them.

use super::{Argument, parse};

/// By how they start, after `-f` or `-fno-`.
const FEATURES: &str = "diagnostics- color-diagnostics ansi-escape-codes message-length caret-diagnostics \
    show-column show-source-location show-overloads show-skipped-includes spell-checking elide-type \
    pretty-templates max-errors error-limit template-backtrace-limit macro-backtrace-limit \
    constexpr-backtrace-limit concepts-diagnostics-depth opt-info dump- save-optimization-record \
    optimization-record- time-report mem-report lto-report proc-stat-report";

const WHOLE_WORDS: [&str; 5] = ["-Wfatal-errors", "-v", "--verbose", "-H", "-Q"];

/// What clang's driver writes with `=` takes the next word behind `-Xclang`.
const FRONT_END_WITH_VALUE: [&str; 5] = [
    "-fdiagnostics-format",
    "-fdiagnostics-show-category",
    "-ferror-limit",
    "-fmessage-length",
    "-opt-record-file",
];

/// Without their dashes, and without a value after `=`.
const OF_LINKERS: &str = "color-diagnostics no-color-diagnostics vs-diagnostics error-limit demangle \
    no-demangle verbose v V t trace M print-map cref stats print-gc-sections";

/// The flags without those that only style messages.
pub fn without_message_style(flags: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut arguments = parse(flags).peekable();
    while let Some(argument) = arguments.next() {
        match argument.name {
            "-Wl," | "-Xlinker" => kept.extend(for_linker(argument)),
            "-Xclang" if FRONT_END_WITH_VALUE.contains(&argument.value) => {
                arguments.next_if(|next| next.name == "-Xclang");
            }
            name if passes_to_a_compiler(name) && styles_messages(argument.value) => {}
            name if styles_messages(name) => {}
            _ => kept.extend_from_slice(argument.words),
        }
    }
    kept
}

fn passes_to_a_compiler(option: &str) -> bool {
    option == "-Xclang" || option.starts_with("-Xarch_")
}

fn styles_messages(flag: &str) -> bool {
    if WHOLE_WORDS.contains(&flag) || flag.starts_with("-Rpass") {
        return true;
    }
    // To gcc, `--name` is `-fname`.
    let Some(feature) = flag.strip_prefix("-f").or_else(|| flag.strip_prefix("--")) else {
        return false;
    };
    let feature = feature.strip_prefix("no-").unwrap_or(feature);
    FEATURES.split(' ').any(|start| feature.starts_with(start))
}

fn for_linker(argument: Argument) -> Vec<String> {
    if argument.value.is_empty() {
        return argument.words.to_vec();
    }
    if argument.name == "-Xlinker" {
        return match linker_word(argument.value) {
            Some(word) => vec![argument.name.into(), word.into()],
            None => Vec::new(),
        };
    }
    let words: Vec<&str> = argument.value.split(',').filter_map(linker_word).collect();
    if words.is_empty() {
        return Vec::new();
    }
    vec![format!("-Wl,{}", words.join(","))]
}

/// What is left of a word for the linker.
fn linker_word(word: &str) -> Option<&str> {
    // Its value is the next word, which would be left behind.
    if !word.starts_with('-') || word.ends_with("-error-limit") {
        return Some(word);
    }
    let option = word.trim_start_matches('-');
    let name = option.split('=').next().unwrap_or(option);
    // This silences errors too. Its only other effect is the one that stays.
    if name == "w" || name == "no-warnings" {
        return Some("--no-fatal-warnings");
    }
    if OF_LINKERS.split(' ').any(|known| known == name) {
        return None;
    }
    Some(word)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn kept(line: &str) -> String {
        let words: Vec<String> = line.split(' ').map(String::from).collect();
        without_message_style(&words).join(" ")
    }

    #[test]
    fn every_way_to_style_a_message_is_left_out() {
        let line = "-fdiagnostics-color=always --diagnostics-urls=always -fdiagnostics-format=sarif-file \
            -fmessage-length=20 -fno-show-column -Wfatal-errors -fmax-errors=1 -fopt-info-all -Rpass=. -v \
            -Xclang -fcolor-diagnostics -Xclang -ferror-limit -Xclang 1 -Xarch_host -Rpass=inline \
            -Wl,--color-diagnostics=always -Xlinker --error-limit=1";
        assert_eq!(kept(line), "");
        assert_eq!(
            kept("-Wl,-t,--as-needed,--no-demangle,-w"),
            "-Wl,--as-needed,--no-fatal-warnings"
        );
    }

    #[test]
    fn what_can_decide_an_outcome_stays() {
        let line = "-w -Werror -Wall -fno-elide-constructors -D -v -include -H -Xclang -O2 -Wl,-z,defs \
            -Wl,--fatal-warnings -Wl,-u,trace -Wl,--error-limit,1 -Xlinker -Map=x -Wl,";
        assert_eq!(kept(line), line);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn other_flags_pass_unchanged(line in "((-Xclang|-Xlinker|-Wl,|-I|-l|,|=|\u{e9}|a) ?){0,12}") {
            prop_assert_eq!(kept(&line), line);
        }
    }
}
