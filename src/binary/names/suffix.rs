//! The suffixes that optimisers add to a name.

/// How a symbol in an output relates to the function that the source defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivation {
    Original,
    /// The same body under another name: `f.lto_priv.0`, `f.llvm.123`, `f.localalias`, `f.1`.
    Renamed,
    /// A changed copy: `f.isra.0`, `f.constprop.0`, `f.part.0`.
    Clone,
    /// The rarely run part of a function. It is jumped into, never called.
    Cold,
}

/// Splits an optimiser's suffixes from a name. A name with any other suffix is left whole.
pub fn split_suffix(raw: &str) -> (&str, Derivation) {
    let Some((base, suffixes)) = raw.split_once('.') else {
        return (raw, Derivation::Original);
    };
    if base.is_empty() {
        return (raw, Derivation::Original);
    }
    let mut derivation = Derivation::Renamed;
    for suffix in suffixes.split('.') {
        match suffix {
            "cold" => derivation = Derivation::Cold,
            "constprop" | "isra" | "part" | "specialized" | "argprom" | "argelim" | "clone" => {
                if derivation != Derivation::Cold {
                    derivation = Derivation::Clone;
                }
            }
            "lto_priv" | "llvm" | "localalias" | "__uniq" => {}
            // HIP makes a static kernel or variable global under a hashed name, so the host can find it.
            "static" | "intern" if derivation == Derivation::Renamed => break,
            digits if !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()) => {}
            _ => return (raw, Derivation::Original),
        }
    }
    (base, derivation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_tell_clones_from_renamed_originals() {
        for (raw, base, derivation) in [
            ("f", "f", Derivation::Original),
            ("f.constprop.0.isra.0", "f", Derivation::Clone),
            ("f.part.0.cold", "f", Derivation::Cold),
            ("_Z1fv.lto_priv.0", "_Z1fv", Derivation::Renamed),
            ("f.llvm.8412", "f", Derivation::Renamed),
            ("_ZL1v.static.3fa9", "_ZL1v", Derivation::Renamed),
            ("f.resolver", "f.resolver", Derivation::Original),
            (".str.1", ".str.1", Derivation::Original),
        ] {
            assert_eq!(split_suffix(raw), (base, derivation));
        }
    }
}
