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
    bounds: Vec<Bound>,
}

/// One comparison, such as `>=12.2`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Bound {
    /// How a version may stand to `numbers`.
    accepted: &'static [Ordering],
    numbers: Vec<u64>,
}

impl Bound {
    fn parse(text: &str) -> Option<Self> {
        use Ordering::{Equal, Greater, Less};
        // An operator stands before those that it starts with.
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
        let (accepted, version) = OPERATORS.into_iter().find_map(|(operator, accepted)| {
            Some((accepted, text.trim().strip_prefix(operator)?))
        })?;
        let mut numbers = Vec::new();
        for part in version.trim().split('.') {
            numbers.push(part.parse().ok()?);
        }
        Some(Self { accepted, numbers })
    }

    fn holds_for(&self, version: &[u64]) -> bool {
        let mut compared = version.to_vec();
        compared.resize(self.numbers.len(), 0);
        self.accepted.contains(&compared.cmp(&self.numbers))
    }
}

impl VersionRange {
    pub fn contains(&self, version: &str) -> bool {
        let numbers = version_numbers(version);
        !numbers.is_empty() && self.bounds.iter().all(|bound| bound.holds_for(&numbers))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a version range such as \"12\", \">=12\" or \">=12.2, <14\"")]
pub struct VersionError(String);

impl FromStr for VersionRange {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        let Some(bounds) = text.split(',').map(Bound::parse).collect() else {
            return Err(VersionError(text.into()));
        };
        Ok(Self {
            text: text.into(),
            bounds,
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
