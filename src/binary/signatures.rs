//! Which symbol a linker means by a demangled name.

use std::collections::HashSet;

use super::names::{self, names_symbol};

/// The demangled names of all the symbols that a message may be about.
pub struct Signatures(HashSet<String>);

impl Signatures {
    pub fn of<'a>(raws: impl IntoIterator<Item = &'a str>) -> Self {
        Self(raws.into_iter().map(signature).collect())
    }

    /// Whether the printed name is some symbol's to the letter. Demanglers write a few types differently.
    pub fn is_exact(&self, printed: &str) -> bool {
        names::is_mangled(printed) || self.0.contains(&without_spaces(printed))
    }

    /// An exact name means only its own symbol. Any other may mean each overload.
    pub fn may_mean(&self, printed: &str, raw: &str) -> bool {
        if !names_symbol(printed, raw) {
            return false;
        }
        let printed = without_spaces(printed);
        !self.0.contains(&printed) || printed == signature(raw)
    }
}

fn signature(raw: &str) -> String {
    without_spaces(&names::display(raw))
}

/// Also without a version.
fn without_spaces(name: &str) -> String {
    let name = name.split_once('@').map_or(name, |(name, _)| name);
    name.replace(' ', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAWS: [&str; 7] = [
        "f",
        "_Z1fi",
        "_Z1fl",
        "_Z1f1AIS_IiEE",
        "_ZN1SC1Ei",
        "_ZN1SC2Ei",
        "_ZN1SC1Ev",
    ];

    fn meant(printed: &str) -> Vec<&'static str> {
        let signatures = Signatures::of(RAWS);
        let raws = RAWS.into_iter();
        raws.filter(|raw| signatures.may_mean(printed, raw))
            .collect()
    }

    #[test]
    fn parameters_tell_overloads_apart() {
        assert_eq!(meant("f"), ["f"]);
        assert_eq!(meant("f(long)"), ["_Z1fl"]);
        assert_eq!(meant("f(long)@V1"), ["_Z1fl"]);
        assert_eq!(meant("_Z1fi"), ["_Z1fi"]);
        assert_eq!(meant("f(A<A<int>>)"), ["_Z1f1AIS_IiEE"]);
        assert_eq!(meant("f(A<A<int> >)"), ["_Z1f1AIS_IiEE"]);
        assert_eq!(meant("S::S(int)"), ["_ZN1SC1Ei", "_ZN1SC2Ei"]);
    }

    #[test]
    fn a_foreign_spelling_may_mean_any_overload() {
        assert!(!Signatures::of(RAWS).is_exact("f(signed int)"));
        assert_eq!(meant("f(signed int)"), ["_Z1fi", "_Z1fl", "_Z1f1AIS_IiEE"]);
    }
}
