//! Covers chosen cells of one case with few boxes of variants, toolchains and profiles.

use std::collections::BTreeSet;

use crate::model::CellId;

pub const VARIANT: usize = 0;
pub const TOOLCHAIN: usize = 1;
pub const PROFILE: usize = 2;

/// A cell's position on each axis.
pub type Point = [usize; 3];

/// The names on each axis, in the order in which the cells bring them.
pub struct Space<'a> {
    pub names: [Vec<&'a str>; 3],
    /// One for each cell, in order.
    pub points: Vec<Point>,
}

impl<'a> Space<'a> {
    pub fn of(ids: impl IntoIterator<Item = &'a CellId>) -> Self {
        let mut names: [Vec<&str>; 3] = Default::default();
        let mut place = |axis: usize, name| {
            names[axis]
                .iter()
                .position(|known| *known == name)
                .unwrap_or_else(|| {
                    names[axis].push(name);
                    names[axis].len() - 1
                })
        };
        let points = ids
            .into_iter()
            .map(|id| [0, 1, 2].map(|axis| place(axis, id.parts()[axis + 1])))
            .collect();
        Self { names, points }
    }

    /// The names that `region` takes on `axis`, or `None` for all.
    pub fn taken(&self, region: &Region, axis: usize) -> Option<Vec<&'a str>> {
        Some(
            region.0[axis]
                .as_ref()?
                .iter()
                .map(|&at| self.names[axis][at])
                .collect(),
        )
    }
}

/// The positions taken on each axis. `None` takes all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region(pub [Option<BTreeSet<usize>>; 3]);

impl Region {
    pub fn holds(&self, point: &Point) -> bool {
        (0..3).all(|axis| self.takes(axis, point))
    }

    fn takes(&self, axis: usize, point: &Point) -> bool {
        self.0[axis]
            .as_ref()
            .is_none_or(|taken| taken.contains(&point[axis]))
    }

    /// How much it takes to say: first the axes that are named, then the names.
    pub fn length(&self) -> (usize, usize) {
        (
            self.0.iter().flatten().count(),
            self.0.iter().flatten().map(BTreeSet::len).sum(),
        )
    }

    /// The positions on `axis` of those points that the other two axes take.
    fn reach(&self, axis: usize, points: &[Point]) -> BTreeSet<usize> {
        let beside = |point: &&Point| (0..3).all(|other| other == axis || self.takes(other, point));
        points
            .iter()
            .filter(beside)
            .map(|point| point[axis])
            .collect()
    }

    fn grow(&mut self, axis: usize, wanted: &[Point], barred: &[Point]) {
        let blocked = self.reach(axis, barred);
        self.0[axis] = (!blocked.is_empty()).then(|| &self.reach(axis, wanted) - &blocked);
    }
}

/// Boxes around `wanted` points that hold no `barred` one and cannot grow.
pub fn candidates(wanted: &[Point], barred: &[Point]) -> BTreeSet<Region> {
    const ORDERS: [[usize; 3]; 6] = [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ];
    let mut found = BTreeSet::new();
    for order in ORDERS {
        // Most seeds grow into the same box, so each stage is done once for each distinct one.
        let mut regions: BTreeSet<Region> = wanted
            .iter()
            .map(|seed| Region(seed.map(|at| Some([at].into()))))
            .collect();
        for axis in order.into_iter().chain([order[0]]) {
            let grown = regions.into_iter().map(|mut region| {
                region.grow(axis, wanted, barred);
                region
            });
            regions = grown.collect();
        }
        found.extend(regions);
    }
    found
}

/// Few boxes that together hold every `wanted` point and no `barred` one, the simplest first.
pub fn cover(wanted: &[Point], barred: &[Point]) -> Vec<Region> {
    let candidates = candidates(wanted, barred);
    let mut chosen: Vec<Region> = Vec::new();
    let mut left = wanted.to_vec();
    while let Some(best) = candidates
        .iter()
        .filter(|region| left.iter().any(|p| region.holds(p)))
        .min_by_key(|region| {
            (
                left.iter().filter(|point| !region.holds(point)).count(),
                region.length(),
            )
        })
    {
        left.retain(|point| !best.holds(point));
        chosen.push(best.clone());
    }
    // A box that looked best at first may be covered by the later ones.
    for at in (0..chosen.len()).rev() {
        let region = chosen.remove(at);
        if !wanted
            .iter()
            .all(|point| chosen.iter().any(|other| other.holds(point)))
        {
            chosen.insert(at, region);
        }
    }
    // Nor need a box name what simpler ones hold. Its toolchains stay, as a whole family is said in a word.
    chosen.sort_by_key(|region| region.length().0);
    for at in (0..chosen.len()).rev() {
        let mut region = chosen.remove(at);
        let own = |point: &&Point| !chosen.iter().any(|other| other.holds(point));
        let own: Vec<&Point> = wanted.iter().filter(own).collect();
        for (axis, taken) in region
            .0
            .iter_mut()
            .enumerate()
            .filter(|(axis, _)| *axis != TOOLCHAIN)
        {
            taken
                .iter_mut()
                .for_each(|taken| taken.retain(|at| own.iter().any(|point| point[axis] == *at)));
        }
        chosen.insert(at, region);
    }
    chosen
}
