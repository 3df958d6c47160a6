//! The shortest range of versions that tells some compilers from others.

use std::iter;

use itertools::Itertools;

/// Every bound is inclusive.
#[derive(Debug, PartialEq, Eq)]
pub enum Bounds {
    /// There is nothing to keep out.
    Any,
    Exactly(String),
    AtLeast(String),
    AtMost(String),
    Between(String, String),
}

/// The bounds with the fewest digits that hold for every version `inside` and none `outside`.
pub fn separate(inside: &[Vec<u64>], outside: &[Vec<u64>]) -> Option<Bounds> {
    if inside.iter().chain(outside).any(Vec::is_empty) {
        return None;
    }
    (1..=3).find_map(|digits| separate_exactly(&cut(inside, digits), &cut(outside, digits)))
}

fn cut(versions: &[Vec<u64>], digits: usize) -> Vec<Vec<u64>> {
    let mut all = Vec::new();
    for version in versions {
        let padded = version.iter().copied().chain(iter::repeat(0));
        all.push(padded.take(digits).collect());
    }
    all
}

fn separate_exactly(inside: &[Vec<u64>], outside: &[Vec<u64>]) -> Option<Bounds> {
    let (low, high) = (inside.iter().min()?, inside.iter().max()?);
    if outside.iter().any(|other| low <= other && other <= high) {
        return None;
    }
    let needs_low = outside.iter().any(|other| other < low);
    let needs_high = outside.iter().any(|other| other > high);
    let (low, high) = (low.iter().join("."), high.iter().join("."));
    Some(match (needs_low, needs_high) {
        (true, true) if low == high => Bounds::Exactly(low),
        (true, true) => Bounds::Between(low, high),
        (true, false) => Bounds::AtLeast(low),
        (false, true) => Bounds::AtMost(high),
        (false, false) => Bounds::Any,
    })
}
