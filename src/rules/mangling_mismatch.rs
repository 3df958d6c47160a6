//! The wanted name and a defined one are two spellings of the same function.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    needs_rdc,
    rule::{Check, Need, Rule, Suspect},
    view::{LinkView, Member, defining},
    wording::who,
};
use crate::{
    binary::names,
    model::{Definition, Finding, FindingKind, Mismatch, SymbolKind},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::ManglingMismatch,
    summary: "the wanted name and the defined one are mangled differently",
    manual: r#"
```cpp
int f(void) { return 1; }                 // a.c
int f();   int main() { return f(); }     // b.cpp wants _Z1fv
```

The caller and the definition mean the same function, but give it different raw names. The names may differ in
`extern "C"`, in substitutions, in an address space, in an ABI tag or in the C++ library's ABI. They may also differ in
whether they spell out a template's parameter types or constraints. The finding shows both raw names and the part that
differs.

linkfarm suspects a missing `extern "C"` only for a function outside any class. `inspect` cannot tell a class from a
namespace, so it suspects that only at global scope.

Declare the function in one header that both sides include, and build both with the same ABI. The case
`hand-mangled-name` shows it.
"#,
    fault_of_program,
    needs: &[Need::Namesakes, Need::EveryUnit],
    checks: &[Check::Missing(check)],
};

/// From the smallest difference to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    Substitution,
    AddressSpace,
    Abi,
    TemplateHead,
    LanguageLinkage,
}

fn check(view: &LinkView, raw: &str) -> Option<Finding> {
    let (difference, other) = nearest_spelling(view, raw)?;
    let (what, fix) = what_and_fix(difference);
    let (wanted_part, defined_part) = differing_parts(raw, other);

    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&external_holders(view, other), other);
    finding.message = format!(
        "{} `{raw}`, and {} `{other}`. The names differ only {what}.",
        who(&finding.needed_by, "needs", "need"),
        who(&finding.defined_by, "defines", "define"),
    );
    finding.fix = fix.into();
    needs_rdc::add_advice(view, &mut finding);
    finding.mismatch = Some(Mismatch {
        wanted: raw.into(),
        defined: other.into(),
        wanted_part,
        defined_part,
    });
    Some(finding)
}

fn external_holders<'v, 'a>(view: &'v LinkView<'a>, raw: &str) -> Vec<&'v Member<'a>> {
    let mut holders = view.offerers(raw);
    holders.retain(|member| member.facts.definition(raw) != Definition::Internal);
    holders
}

fn nearest_spelling<'a>(view: &LinkView<'a>, raw: &str) -> Option<(Difference, &'a str)> {
    let mut spellings = Vec::new();
    for other in view.namesakes(raw) {
        if external_holders(view, other).is_empty() {
            continue;
        }
        match difference(raw, other) {
            Some(Difference::LanguageLinkage) if !could_be_one_c_function(view, raw, other) => {}
            Some(difference) => spellings.push((difference, other)),
            None => {}
        }
    }
    spellings.into_iter().min()
}

/// Only a function outside any class can be given C linkage.
fn could_be_one_c_function(view: &LinkView, wanted: &str, defined: &str) -> bool {
    let name = names::source_name(if names::is_mangled(wanted) {
        wanted
    } else {
        defined
    });
    let scope = name.rsplit("::").nth(1);
    // An input that was not read may have the name, and C and C++ functions often share one.
    if view.is_open() && (!names::is_mangled(wanted) || scope.is_some()) {
        return false;
    }
    // A global variable has its C name anyway.
    if view
        .needers(wanted)
        .any(|member| member.facts.kind(wanted) == SymbolKind::Variable)
    {
        return false;
    }
    if view
        .definers(defined)
        .any(|member| member.facts.kind(defined) == SymbolKind::Variable)
    {
        return false;
    }
    scope.is_none_or(|word| view.cx.sources.may_be_namespace(word))
}

fn what_and_fix(difference: Difference) -> (&'static str, &'static str) {
    match difference {
        Difference::Substitution => (
            "in how repeated types are abbreviated, so both demangle to the same text",
            "Let a compiler mangle the name, or spell it exactly as it is wanted.",
        ),
        Difference::AddressSpace => (
            "in a pointer's address space",
            "Define it for the address space that the caller uses.",
        ),
        Difference::Abi => (
            "in an ABI tag or in the C++ library's ABI",
            "Give both sides the same abi_tag, C++ library and _GLIBCXX_USE_CXX11_ABI.",
        ),
        Difference::TemplateHead => (
            "in whether they spell out the template's parameter types or constraints",
            "Build both sides with compilers that agree, or pass -fclang-abi-compat=17 or -fabi-version to the newer.",
        ),
        Difference::LanguageLinkage => (
            "in `extern \"C\"`",
            "Declare it `extern \"C\"` in one header that both sides include.",
        ),
    }
}

/// Two compilers that spell one declaration differently disagree about the ABI.
fn fault_of_program(suspect: &Suspect) -> Option<&'static str> {
    if suspect.toolchains > 1 {
        return None;
    }
    Some("The units declare the function differently, or spell its name by hand.")
}

static ADDRESS_SPACE: LazyLock<Regex> = LazyLock::new(|| pattern(r" (?:AS[0-9]+|CL[a-z]+)\b"));
static ABI_MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[abi:[^\]]*\]|__cxx11::|__1::"));
static SUBSTITUTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"S[0-9A-Z]*_"));
static TEMPLATE_HEAD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:T[nkyt]|Q)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

fn without(pattern: &Regex, text: &str) -> String {
    pattern.replace_all(text, "").into_owned()
}

/// `None` if the two names are not spellings of one function.
fn difference(wanted: &str, defined: &str) -> Option<Difference> {
    if !names::is_mangled(wanted) || !names::is_mangled(defined) {
        return Some(Difference::LanguageLinkage);
    }
    if without(&ABI_MARK, &names::source_name(wanted))
        != without(&ABI_MARK, &names::source_name(defined))
    {
        return None;
    }
    if names::constructor_family(wanted) == names::constructor_family(defined) {
        return None;
    }
    if differ_in_template_head(wanted, defined) {
        return Some(Difference::TemplateHead);
    }

    let (wanted, defined) = (names::demangled(wanted)?, names::demangled(defined)?);
    if wanted == defined {
        return Some(Difference::Substitution);
    }
    let (wanted, defined) = (
        without(&ADDRESS_SPACE, &wanted),
        without(&ADDRESS_SPACE, &defined),
    );
    if wanted == defined {
        return Some(Difference::AddressSpace);
    }
    (in_one_abi(&wanted) == in_one_abi(&defined)).then_some(Difference::Abi)
}

fn in_one_abi(demangled: &str) -> String {
    const STRING: &str = "std::basic_string<char,std::char_traits<char>,std::allocator<char>>";
    without(&ABI_MARK, demangled)
        .replace(' ', "")
        .replace(STRING, "std::string")
}

/// The demangler shows nothing of what a newer compiler adds, so the raw names are compared.
fn differ_in_template_head(wanted: &str, defined: &str) -> bool {
    const MOST_INSERTIONS: usize = 3;
    const LONGEST_NAME: usize = 400;

    // What is added shifts the numbers of the substitutions after it.
    let mut names = [wanted, defined].map(|raw| SUBSTITUTION.replace_all(raw, "T_"));
    names.sort_by_key(|raw| raw.len());
    let [short, long] = &names;
    if short == long || long.len() > LONGEST_NAME || !short.is_ascii() || !long.is_ascii() {
        return false;
    }
    is_with_template_heads(short, long, MOST_INSERTIONS)
}

/// Whether `long` is `short` with at most `most` stretches put in that start as a template head does.
fn is_with_template_heads(short: &str, long: &str, most: usize) -> bool {
    if most == 0 || long.len() <= short.len() {
        return short == long;
    }
    let common = short
        .bytes()
        .zip(long.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    // `T_` and `Tn` begin alike, so a stretch may start just before the first difference.
    for start in common.saturating_sub(1)..=common {
        if !TEMPLATE_HEAD.is_match(&long[start..]) {
            continue;
        }
        let rest = &short[start..];
        let next_letter = &rest[..rest.len().min(1)];
        for end in start + 2..=start + long.len() - short.len() {
            if long[end..].starts_with(next_letter)
                && is_with_template_heads(rest, &long[end..], most - 1)
            {
                return true;
            }
        }
    }
    false
}

/// What is left of each name without the start and the end that they share.
fn differing_parts(a: &str, b: &str) -> (String, String) {
    let (a, b): (Vec<char>, Vec<char>) = (a.chars().collect(), b.chars().collect());
    let mut start = a.iter().zip(&b).take_while(|(x, y)| x == y).count();
    let from_the_end = a[start..].iter().rev().zip(b[start..].iter().rev());
    let mut end = from_the_end.take_while(|(x, y)| x == y).count();
    // Where one name only lacks something, a character on each side shows the place.
    if start + end == a.len().min(b.len()) {
        start = start.saturating_sub(1);
        end = end.saturating_sub(1);
    }
    (
        a[start..a.len() - end].iter().collect(),
        b[start..b.len() - end].iter().collect(),
    )
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::{Difference::*, *};
    use crate::rules::example::Example;

    fn findings(wanted: &str) -> String {
        Example::default()
            .unit("a.c", "f guaranteed external")
            .unit("b.cpp", &format!("{wanted} none undefined"))
            .program()
            .findings()
    }

    #[test]
    fn missing_extern_c() {
        assert_snapshot!(findings("_Z1fv"));
    }

    #[test]
    fn only_a_function_outside_any_class_can_have_c_linkage() {
        assert!(findings("_ZN2ns1fEv").starts_with("mangling-mismatch"));
        assert!(findings("_ZN5Class1fEv").starts_with("no-definition"));
    }

    #[test]
    fn only_spellings_of_one_function_are_a_mismatch() {
        let new_string = "_Z4takeNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
        for (wanted, defined, expected) in [
            (
                "_Z5splitDv2_fPS_",
                "_Z5splitDv2_fPDv2_f",
                Some(Substitution),
            ),
            (
                "_Z5splitDv2_fPS_",
                "_Z5splitDv2_fPU3AS5S_",
                Some(AddressSpace),
            ),
            ("_Z1fPKfS0_", "_Z1fPU3AS1KfS0_", Some(AddressSpace)),
            ("_Z4nameB5cxx11v", "_Z4namev", Some(Abi)),
            (new_string, "_Z4takeSs", Some(Abi)),
            (
                "_Z4emitIiTnN3TagIT_E4typeELi0EEiS1_",
                "_Z4emitIiLi0EEiT_",
                Some(TemplateHead),
            ),
            (
                "_Z5twiceIiQ5SmallIT_EES0_S0_",
                "_Z5twiceIiET_S0_",
                Some(TemplateHead),
            ),
            (
                "_Z5twiceITk5SmalliET_S0_",
                "_Z5twiceIiET_S0_",
                Some(TemplateHead),
            ),
            ("_Z4initv", "init", Some(LanguageLinkage)),
            ("init", "_ZN3lib4initEv", Some(LanguageLinkage)),
            ("_Z5splitDF16_PDF16_", "_Z5splitDv2_fPS_", None),
            ("_Z1fi", "_Z1fii", None),
            ("_Z1fIiEvT_", "_Z1fIlEvT_", None),
            ("_ZN1a1fEv", "_ZN1b1fEv", None),
            ("_ZN3OutC1Ei", "_ZN3OutC2Ei", None),
        ] {
            assert_eq!(difference(wanted, defined), expected, "{wanted} {defined}");
        }
    }

    #[test]
    fn the_part_that_differs_is_never_empty() {
        assert_eq!(
            differing_parts("_Z5splitDv2_fPS_", "_Z5splitDv2_fPDv2_f"),
            ("S_".into(), "Dv2_f".into())
        );
        assert_eq!(
            differing_parts("_Z1fPf", "_Z1fPU3AS5f"),
            ("Pf".into(), "PU3AS5f".into())
        );
    }
}
