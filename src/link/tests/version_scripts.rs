//! What a version script leaves for others to see.

use proptest::{prelude::*, test_runner::RngSeed};

use super::Sketch;
use crate::{
    link::version_script::glob_matches,
    model::{VersionPattern, VersionScript},
};

/// `+` marks a global pattern, and `-` a local one. One with `::` stands in `extern "C++"`.
fn binding(name: &str, patterns: &[&str]) -> String {
    let mut script = VersionScript::default();
    for pattern in patterns {
        script.patterns.push(VersionPattern {
            version: None,
            is_local: pattern.starts_with('-'),
            text: pattern[1..].into(),
            is_glob: pattern.contains('*'),
            is_cxx: pattern.contains("::"),
        });
    }
    let mut sketch = Sketch::new(&format!("m.o: U {name}; x.so: T {name}"));
    sketch.link("x.so").options.version_scripts.push(script);
    sketch.binding(name)
}

fn is_exported(name: &str, patterns: &[&str]) -> bool {
    let binding = binding(name, patterns);
    assert!(["x.so", "not exported by x.so"].contains(&&*binding));
    binding == "x.so"
}

#[test]
fn an_exact_name_beats_a_glob_and_a_glob_beats_the_star() {
    assert!(is_exported("api_open", &["-other"]));
    assert!(is_exported("api_open", &["+api_*", "-*"]));
    assert!(is_exported("api_open", &["+api_open", "-api_*"]));
    assert!(is_exported("api_open", &["+api_*", "-*_open"]));
    assert!(!is_exported("api_open", &["+api_*", "-api_open"]));
    assert!(!is_exported("api_open", &["+*", "-api_*"]));
    assert!(!is_exported("helper", &["+api_*", "-*"]));
}

#[test]
fn cxx_patterns_match_demangled_names() {
    assert!(is_exported("_ZN2ns1fEi", &["+ns::*", "-*"]));
    assert!(is_exported("_ZN2ns1fEi", &["+ns::f(int)", "-*"]));
    assert!(!is_exported("_ZN2ns1fEi", &["+ns::f", "-*"]));
}

#[test]
fn a_template_in_another_spelling_is_unknown() {
    let name = "_ZN2ns1fE1AIiE";
    assert_eq!(binding(name, &["+ns::f(A<int>)", "-*"]), "x.so");
    assert_eq!(binding(name, &["+ns::f(A<int >)", "-*"]), "unknown");
}

#[test]
fn globs_are_those_of_the_shell() {
    for (pattern, text, matches) in [
        ("a*b*c", "abbcbc", true),
        ("a*b", "abc", false),
        ("*", "", true),
        ("?", "", false),
        ("[a-c]x", "bx", true),
        ("[!a-c]x", "bx", false),
        ("[]]", "]", true),
        ("operator[", "operator[", true),
        ("a\\*", "a*", true),
        ("a\\*", "ab", false),
    ] {
        let found = glob_matches(pattern.as_bytes(), text.as_bytes());
        assert_eq!(found, matches, "{pattern} on {text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_glob_matches_what_its_regular_expression_does(pattern in "[ab*?]{0,8}", text in "[ab]{0,8}") {
        let expression = format!("^{}$", pattern.replace('?', ".").replace('*', ".*"));
        let expected = regex::Regex::new(&expression).unwrap().is_match(&text);
        prop_assert_eq!(glob_matches(pattern.as_bytes(), text.as_bytes()), expected);
    }

    #[test]
    fn a_star_in_front_loses_no_match(pattern in r"[ab*?\[\]!\\-]{0,8}", text in r"[ab\[\]-]{0,4}") {
        let matches = glob_matches(pattern.as_bytes(), text.as_bytes());
        let wider = format!("*{pattern}");
        prop_assert!(!matches || glob_matches(wider.as_bytes(), text.as_bytes()));
    }
}
