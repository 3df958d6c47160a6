//! Compiler versions, and ranges of them.

use std::{cmp::Ordering, fmt, str::FromStr};

/// The numbers that a version starts with: `[12, 2, 0]` for `12.2.0-14`.
pub fn version_numbers(version: &str) -> Vec<u64> {
    let end = version
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .unwrap_or(version.len());
    version[..end]
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect()
}

/// Comparisons joined by commas, such as `>=12, <14`. Only the parts that a bound gives are
/// compared, so `<=12` and `12` both hold for 12.2.0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionRange {
    text: String,
    bounds: Vec<(&'static [Ordering], Vec<u64>)>,
}

impl VersionRange {
    pub fn contains(&self, version: &str) -> bool {
        let numbers = version_numbers(version);
        !numbers.is_empty()
            && self.bounds.iter().all(|(accepted, bound)| {
                let padded = numbers
                    .iter()
                    .chain(std::iter::repeat(&0))
                    .take(bound.len());
                accepted.contains(&padded.cmp(bound))
            })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a version range such as \"12\", \">=12\" or \">=12.2, <14\"")]
pub struct VersionError(String);

impl FromStr for VersionRange {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        use Ordering::{Equal, Greater, Less};
        const OPERATORS: [(&str, &[Ordering]); 8] = [
            (">=", &[Greater, Equal]),
            ("<=", &[Less, Equal]),
            ("!=", &[Less, Greater]),
            ("==", &[Equal]),
            (">", &[Greater]),
            ("<", &[Less]),
            ("=", &[Equal]),
            ("", &[Equal]),
        ];
        let bound = |part: &str| {
            let (accepted, rest) = OPERATORS
                .iter()
                .find_map(|(op, set)| Some((*set, part.trim().strip_prefix(op)?)))?;
            let numbers = rest
                .trim()
                .split('.')
                .map(|n| n.parse().ok())
                .collect::<Option<_>>()?;
            Some((accepted, numbers))
        };
        let bounds = text.split(',').map(bound).collect::<Option<_>>();
        Ok(Self {
            text: text.into(),
            bounds: bounds.ok_or_else(|| VersionError(text.into()))?,
        })
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_compares_the_parts_it_gives() {
        for (range, version, holds) in [
            (">=12", "12.2.0", true),
            (">=12", "11.3.0", false),
            (">12", "12.2.0", false),
            ("<=12", "12.2.0", true),
            ("12", "12.2.0", true),
            (">=12.3, <14", "12.2.0", false),
            (">=12.3, <14", "13.1.0git", true),
            ("!=19", "19.1.7", false),
            ("<99", "", false),
        ] {
            assert_eq!(
                range.parse::<VersionRange>().unwrap().contains(version),
                holds,
                "{range} {version}"
            );
        }
        for bad in ["", ">=", "~12", "12.x", ">=12,"] {
            assert!(bad.parse::<VersionRange>().is_err(), "{bad}");
        }
    }
}
