//! Which variants, toolchains and profiles a case is built with.

use std::collections::{BTreeMap, BTreeSet};

use super::{Error, Request, bounds::RUN_CELLS, case::mentions_specifier, error::Problem, names};
use crate::model::{Case, CellGlob, CellId, Flags, Matrix, Pattern, Selection, text::and_list};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Axis {
    Variant,
    Toolchain,
    Profile,
}

/// In the order of a cell's id.
const AXES: [Axis; 3] = [Axis::Variant, Axis::Toolchain, Axis::Profile];

/// The names that the command line asks for, checked, over the defaults.
pub struct Lists<'a> {
    matrix: &'a Matrix,
    /// Those of the matrix and of every case at hand.
    variants: BTreeSet<String>,
    asked: [Vec<String>; 3],
}

impl<'a> Lists<'a> {
    pub fn new(matrix: &'a Matrix, cases: &[Case], request: &Request) -> Result<Self, Error> {
        let own = cases.iter().flat_map(|case| case.own_variants.keys());
        let variants = own.chain(matrix.variants.keys()).cloned().collect();
        let mut lists = Self {
            matrix,
            variants,
            asked: Default::default(),
        };
        for (axis, given) in
            AXES.into_iter()
                .zip([&request.variants, &request.toolchains, &request.profiles])
        {
            for item in given {
                for name in lists.expand(axis, item.trim()).map_err(Error::request)? {
                    position(&mut lists.asked[axis as usize], &name);
                }
            }
        }
        Ok(lists)
    }

    pub fn selection(&self, cells: Vec<String>) -> Selection {
        let [variants, toolchains, profiles] = self.asked.clone();
        Selection {
            cells,
            toolchains,
            variants,
            profiles,
            shard: None,
        }
    }

    /// A name itself, or the defined names that a glob matches.
    fn expand(&self, axis: Axis, item: &str) -> Result<Vec<String>, Problem> {
        let pattern: Pattern = item.parse().map_err(|error| format!("{error}"))?;
        let defined: Vec<&String> = match axis {
            Axis::Profile if pattern.is_literal() => {
                return names::profile(self.matrix, item).map(|()| vec![item.into()]);
            }
            Axis::Profile => self.matrix.profiles.keys().collect(),
            Axis::Variant => self.variants.iter().collect(),
            Axis::Toolchain => self.matrix.toolchains.keys().collect(),
        };
        let matched: Vec<String> = defined
            .iter()
            .copied()
            .filter(|name| pattern.matches(name))
            .cloned()
            .collect();
        if matched.is_empty() {
            Err(Problem::unknown(&axis.to_string(), item, defined))
        } else {
            Ok(matched)
        }
    }

    /// A glob narrows the list in force. A plain name may also lie outside the default list.
    fn names(&self, axis: Axis, case: &Case, part: Option<&Pattern>) -> Vec<String> {
        let mut names = match (&self.asked[axis as usize], part, axis) {
            (asked, _, _) if !asked.is_empty() => asked.clone(),
            (_, Some(part), _) if part.is_literal() => vec![part.to_string()],
            (_, _, Axis::Variant) => case.variants.clone(),
            (_, _, Axis::Toolchain) => self.matrix.default_toolchains.clone(),
            (_, _, Axis::Profile) => case.profiles.clone(),
        };
        names.retain(|name| part.is_none_or(|part| part.matches(name)));
        names.retain(|name| !matches!(axis, Axis::Variant) || self.has_variant(case, name));
        names
    }

    /// A case that never mentions the macro lacks the variants that only set it: its cells would
    /// claim a spelling that was never compiled.
    fn has_variant(&self, case: &Case, name: &String) -> bool {
        case.variants.contains(name)
            || case.own_variants.contains_key(name)
            || self.matrix.variants.get(name).is_some_and(|variant| {
                variant.specifier.is_none()
                    || variant.flags != Flags::default()
                    || mentions_specifier(&case.files)
            })
    }

    pub fn why_nothing(&self, glob: &CellGlob, case: Option<&Case>) -> Problem {
        let cause = format!("`{glob}` selects no cell");
        let Some(case) = case else {
            return cause.into();
        };
        let empty = |axis: &Axis| {
            self.names(*axis, case, glob.parts().get(*axis as usize + 1))
                .is_empty()
        };
        let Some(axis) = AXES.into_iter().find(empty) else {
            return cause.into();
        };
        let hint = match (axis, self.names(axis, case, None)) {
            (Axis::Variant, _) if !mentions_specifier(&case.files) => format!(
                "no file of {} mentions LF_INLINE, so its variants are {}",
                case.name,
                and_list(&case.variants)
            ),
            (_, names) if names.is_empty() => {
                format!(
                    "{} has the variants {}",
                    case.name,
                    and_list(&case.variants)
                )
            }
            (_, names) => format!(
                "{} runs with {}; --{axis} replaces that list",
                case.name,
                and_list(names)
            ),
        };
        Problem::new(cause, hint)
    }
}

/// The place of `name`, which is added if it is new.
fn position(names: &mut Vec<String>, name: &String) -> usize {
    names
        .iter()
        .position(|known| known == name)
        .unwrap_or_else(|| {
            names.push(name.clone());
            names.len() - 1
        })
}

/// The cells of one case, as places in its three lists of names.
#[derive(Default)]
struct Grid {
    names: [Vec<String>; 3],
    cells: BTreeSet<[usize; 3]>,
}

/// The union of what the arguments select.
#[derive(Default)]
pub struct Picked {
    grids: BTreeMap<String, Grid>,
    count: usize,
}

impl Picked {
    /// Whether the glob selects any cell of these cases.
    pub fn add(&mut self, lists: &Lists, glob: &CellGlob, cases: &[&Case]) -> Result<bool, Error> {
        for (axis, part) in AXES
            .into_iter()
            .zip(&glob.parts()[1..])
            .filter(|(_, part)| part.is_literal())
        {
            lists.expand(axis, part.as_str()).map_err(Error::request)?;
        }
        let mut any = false;
        for case in cases {
            let grid = self.grids.entry(case.name.clone()).or_default();
            let [variants, toolchains, profiles] = AXES.map(|axis| {
                let names = lists.names(axis, case, glob.parts().get(axis as usize + 1));
                names
                    .iter()
                    .map(|name| position(&mut grid.names[axis as usize], name))
                    .collect::<Vec<_>>()
            });
            for &variant in &variants {
                for &toolchain in &toolchains {
                    for &profile in &profiles {
                        any = true;
                        self.count += usize::from(grid.cells.insert([variant, toolchain, profile]));
                    }
                    if self.count > RUN_CELLS {
                        let cause = format!("a run may have {RUN_CELLS} cells at most");
                        let hint = "select fewer cases, variants, toolchains or profiles";
                        return Err(Error::request(Problem::new(cause, hint)));
                    }
                }
            }
        }
        Ok(any)
    }

    pub fn cells(&self, cases: &[Case]) -> Vec<CellId> {
        let grids = cases
            .iter()
            .filter_map(|case| self.grids.get_key_value(&case.name));
        let cells = grids.flat_map(|(case, Grid { names, cells })| {
            cells
                .iter()
                .map(move |&[variant, toolchain, profile]| CellId {
                    case: case.clone(),
                    variant: names[0][variant].clone(),
                    toolchain: names[1][toolchain].clone(),
                    profile: names[2][profile].clone(),
                })
        });
        cells.collect()
    }
}
