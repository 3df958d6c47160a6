//! Covers chosen cells of one case with few boxes of variants, toolchains and profiles.

use std::collections::BTreeSet;

use crate::model::CellId;

pub const VARIANT: usize = 0;
pub const TOOLCHAIN: usize = 1;
pub const PROFILE: usize = 2;
const AXES: [usize; 3] = [VARIANT, TOOLCHAIN, PROFILE];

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
        let mut points = Vec::new();
        for id in ids {
            let [_, parts @ ..] = id.parts();
            points.push(AXES.map(|axis| position_or_add(&mut names[axis], parts[axis])));
        }
        Self { names, points }
    }

    /// The names that `region` takes on `axis`, or `None` for all.
    pub fn taken(&self, region: &Region, axis: usize) -> Option<Vec<&'a str>> {
        let positions = region.0[axis].as_ref()?;
        Some(positions.iter().map(|&at| self.names[axis][at]).collect())
    }
}

fn position_or_add<'a>(names: &mut Vec<&'a str>, name: &'a str) -> usize {
    if let Some(position) = names.iter().position(|known| *known == name) {
        return position;
    }
    names.push(name);
    names.len() - 1
}

/// The positions taken on each axis. `None` takes all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region(pub [Option<BTreeSet<usize>>; 3]);

impl Region {
    fn only(point: &Point) -> Self {
        Self(point.map(|at| Some([at].into())))
    }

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
        let mut reached = BTreeSet::new();
        for point in points {
            if (0..3).all(|other| other == axis || self.takes(other, point)) {
                reached.insert(point[axis]);
            }
        }
        reached
    }

    fn grown(mut self, axis: usize, wanted: &[Point], barred: &[Point]) -> Self {
        let blocked = self.reach(axis, barred);
        self.0[axis] = if blocked.is_empty() {
            None
        } else {
            Some(&self.reach(axis, wanted) - &blocked)
        };
        self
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
        let mut regions: BTreeSet<Region> = wanted.iter().map(Region::only).collect();
        for axis in order.into_iter().chain([order[0]]) {
            let seeds = regions.into_iter();
            regions = seeds.map(|seed| seed.grown(axis, wanted, barred)).collect();
        }
        found.extend(regions);
    }
    found
}

/// Few boxes that together hold every `wanted` point and no `barred` one, the simplest first.
pub fn cover(wanted: &[Point], barred: &[Point]) -> Vec<Region> {
    let mut chosen = choose_greedily(&candidates(wanted, barred), wanted);
    drop_redundant_regions(&mut chosen, wanted);
    chosen.sort_by_key(|region| region.length().0);
    drop_redundant_names(&mut chosen, wanted);
    chosen
}

/// Takes the box that leaves the fewest points, again and again.
fn choose_greedily(candidates: &BTreeSet<Region>, wanted: &[Point]) -> Vec<Region> {
    let mut chosen = Vec::new();
    let mut left = wanted.to_vec();
    loop {
        let best = candidates
            .iter()
            .min_by_key(|region| (count_outside(region, &left), region.length()));
        let Some(best) = best.filter(|best| count_outside(best, &left) < left.len()) else {
            return chosen;
        };
        left.retain(|point| !best.holds(point));
        chosen.push(best.clone());
    }
}

fn count_outside(region: &Region, points: &[Point]) -> usize {
    points.iter().filter(|point| !region.holds(point)).count()
}

/// A box that looked best at first may be covered by the later ones.
fn drop_redundant_regions(chosen: &mut Vec<Region>, wanted: &[Point]) {
    for at in (0..chosen.len()).rev() {
        let region = chosen.remove(at);
        if !uncovered(chosen, wanted).is_empty() {
            chosen.insert(at, region);
        }
    }
}

/// A box need not name what simpler ones hold. Its toolchains stay, as a whole family is said in a word.
fn drop_redundant_names(chosen: &mut Vec<Region>, wanted: &[Point]) {
    for at in (0..chosen.len()).rev() {
        let mut region = chosen.remove(at);
        let own = uncovered(chosen, wanted);
        for axis in [VARIANT, PROFILE] {
            if let Some(taken) = &mut region.0[axis] {
                taken.retain(|position| own.iter().any(|point| point[axis] == *position));
            }
        }
        chosen.insert(at, region);
    }
}

fn uncovered(regions: &[Region], points: &[Point]) -> Vec<Point> {
    let mut left = points.to_vec();
    left.retain(|point| !regions.iter().any(|region| region.holds(point)));
    left
}
