//! The wanted name and a defined one are two spellings of the same function.

use std::sync::LazyLock;

use regex::Regex;

use super::scope::{Scope, who};
use crate::{
    binary::names,
    model::{Definition, Finding, FindingKind, Mismatch, SymbolKind},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    Substitution,
    AddressSpace,
    Abi,
    TemplateHead,
    LanguageLinkage,
}

/// For a symbol that is missing.
pub fn find(scope: &Scope, raw: &str) -> Option<Finding> {
    let definers = |other| {
        scope.definers(other).filter(move |part| {
            part.facts.definition(other) != Definition::Internal && part.holds_global(other)
        })
    };
    let near = scope
        .namesakes(raw)
        .into_iter()
        .filter(|other| definers(other).next().is_some());
    let differences = near.filter_map(|other| Some((difference(raw, other)?, other)));
    let is_real = |(difference, other): &(Difference, &str)| {
        *difference != Difference::LanguageLinkage || could_be_one_c_function(scope, raw, other)
    };
    let (difference, other) = differences.filter(is_real).min()?;
    let (what, fix) = match difference {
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
    };
    let mut finding = scope.finding(FindingKind::ManglingMismatch, raw);
    finding.defined_by = definers(other).map(|part| part.defining(other)).collect();
    finding.message = format!(
        "{} `{raw}`, and {} `{other}`. The names differ only {what}.",
        who(&finding.needed_by, "needs", "need"),
        who(&finding.defined_by, "defines", "define"),
    );
    let (wanted_part, defined_part) = differing_parts(raw, other);
    let mismatch = Mismatch {
        wanted: raw.into(),
        defined: other.into(),
        wanted_part,
        defined_part,
    };
    Some(Finding {
        fix: fix.into(),
        mismatch: Some(mismatch),
        ..finding
    })
}

/// Only a function outside any class can be given C linkage. A global variable has its C name anyway.
fn could_be_one_c_function(scope: &Scope, wanted: &str, defined: &str) -> bool {
    let name = names::source_name(if names::is_mangled(wanted) {
        wanted
    } else {
        defined
    });
    let home = name.rsplit("::").nth(1);
    // A library that nobody named may have the name, and C and C++ functions often share one.
    if scope.is_open() && (!names::is_mangled(wanted) || home.is_some()) {
        return false;
    }
    let kinds = scope.needers(wanted).map(|part| part.facts.kind(wanted));
    let mut kinds = kinds.chain(scope.definers(defined).map(|part| part.facts.kind(defined)));
    kinds.all(|kind| kind != SymbolKind::Variable) && home.is_none_or(scope.scene.is_namespace)
}

fn without(pattern: &Regex, text: &str) -> String {
    pattern.replace_all(text, "").into_owned()
}

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r" (?:AS[0-9]+|CL[a-z]+)\b",
        r"\[abi:[^\]]*\]|__cxx11::|__1::",
        r"S[0-9A-Z]*_",
        r"^(?:T[nkyt]|Q)",
    ]
    .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

fn difference(wanted: &str, defined: &str) -> Option<Difference> {
    let [address_space, abi, substitution, template_head] = &*PATTERNS;
    if !names::is_mangled(wanted) || !names::is_mangled(defined) {
        return Some(Difference::LanguageLinkage);
    }
    let (wanted_family, defined_family) = (
        names::constructor_family(wanted),
        names::constructor_family(defined),
    );
    let scoped = |raw| without(abi, &names::source_name(raw));
    if scoped(wanted) != scoped(defined) || wanted_family == defined_family {
        return None;
    }
    // What a newer compiler adds shifts the numbers of the substitutions after it. The demangler shows none of it.
    let mut raw = [wanted, defined].map(|raw| substitution.replace_all(raw, "T_"));
    raw.sort_by_key(|raw| raw.len());
    if raw[0] != raw[1] && is_with_insertions(&raw[0], &raw[1], template_head, 3) {
        return Some(Difference::TemplateHead);
    }
    let (a, b) = names::demangled(wanted).zip(names::demangled(defined))?;
    let [space_a, space_b] = [&a, &b].map(|text| without(address_space, text));
    let string = "std::basic_string<char,std::char_traits<char>,std::allocator<char>>";
    let one_abi = |text: &str| {
        without(abi, text)
            .replace(' ', "")
            .replace(string, "std::string")
    };
    let steps = [
        (a == b, Difference::Substitution),
        (space_a == space_b, Difference::AddressSpace),
        (one_abi(&space_a) == one_abi(&space_b), Difference::Abi),
    ];
    steps
        .into_iter()
        .find(|(holds, _)| *holds)
        .map(|(_, difference)| difference)
}

/// Whether `long` is `short` with at most `most` stretches put in, each of which starts like `start`.
fn is_with_insertions(short: &str, long: &str, start: &Regex, most: usize) -> bool {
    if short == long
        || most == 0
        || long.len() <= short.len()
        || !long.is_ascii()
        || !short.is_ascii()
        || long.len() > 400
    {
        return short == long;
    }
    let common = short
        .bytes()
        .zip(long.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    // `T_` and `Tn` begin alike, so a stretch may start just before the first difference.
    (common.saturating_sub(1)..=common)
        .filter(|at| start.is_match(&long[*at..]))
        .any(|at| {
            let ends = at + 2..=at + long.len() - short.len();
            let resumes =
                |end: &usize| long[*end..].starts_with(&short[at..short.len().min(at + 1)]);
            ends.filter(resumes)
                .any(|end| is_with_insertions(&short[at..], &long[end..], start, most - 1))
        })
}

/// What is left of each name without the start and the end that they share.
fn differing_parts(a: &str, b: &str) -> (String, String) {
    let (a, b): (Vec<char>, Vec<char>) = (a.chars().collect(), b.chars().collect());
    let mut start = a.iter().zip(&b).take_while(|(x, y)| x == y).count();
    let mut end = a[start..]
        .iter()
        .rev()
        .zip(b[start..].iter().rev())
        .take_while(|(x, y)| x == y)
        .count();
    // Where one name only lacks something, a character on each side shows the place.
    if start + end == a.len().min(b.len()) {
        (start, end) = (start.saturating_sub(1), end.saturating_sub(1));
    }
    let part = |name: &[char]| name[start..name.len() - end].iter().collect();
    (part(&a), part(&b))
}

#[cfg(test)]
mod tests {
    use super::{Difference::*, *};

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
