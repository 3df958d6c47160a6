//! Which version of a compiler changed a cell.

use serde::Serialize;

use super::symptom::{Symptom, describe};
use crate::{
    model::{
        CellId, Matrix, Outcome, Source, ToolchainRecord, ToolchainSpec, version_numbers, words,
    },
    pipeline::{Farm, LoadedCase},
};

words! {
    pub enum State {
        Good,
        /// It has the same finding on the same symbol.
        Bad,
        /// It fails for another reason, cannot do the cell, or could not be told.
        Skipped,
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    pub toolchain: String,
    pub version: String,
    /// Such as `gcc 12.2.0`.
    pub compiler: String,
    pub state: State,
    pub outcome: Outcome,
    pub seen: String,
}

/// Two versions that differ, with none between them that is known to be good or bad.
#[derive(Debug, PartialEq, Serialize)]
pub struct Flip {
    pub from: String,
    pub to: String,
    /// What `to` is.
    pub becomes: State,
    /// Versions that may hold the change, and were skipped or not built.
    pub between: Vec<String>,
}

/// The versions of a toolchain's compiler that the matrix defines, the oldest first. No image is built to
/// learn this, so it goes by recipes and names, and the probe of each version that is tried has the last word.
pub fn series(matrix: &Matrix, own: &str, record: &ToolchainRecord) -> Vec<String> {
    let folder = |spec: &ToolchainSpec| match &spec.source {
        Source::Container(recipe) => Some(recipe.folder.clone()),
        _ => None,
    };
    let stem = |name: &str| {
        name.trim_end_matches(|c: char| !c.is_ascii_alphabetic())
            .to_owned()
    };
    let own_folder = matrix.toolchains.get(own).and_then(folder);
    let family = record.family.map(|family| {
        if record.hip_version.is_some() {
            "rocm"
        } else {
            family.into()
        }
    });
    let of_family = matrix
        .toolchains
        .iter()
        .find(|(name, _)| Some(&*stem(name)) == family);
    let family_folder = of_family.and_then(|(_, spec)| folder(spec));
    type IsKin<'a> = &'a dyn Fn(&str, &ToolchainSpec) -> bool;
    let kin: [IsKin; 3] = [
        &|_, spec| own_folder.is_some() && folder(spec) == own_folder,
        &|name, _| stem(name) == stem(own),
        &|name, spec| {
            Some(&*stem(name)) == family
                || (family_folder.is_some() && folder(spec) == family_folder)
        },
    ];
    let members = |is_kin: &dyn Fn(&str, &ToolchainSpec) -> bool| -> Vec<_> {
        matrix
            .toolchains
            .iter()
            .filter(|(name, spec)| *name == own || is_kin(name, spec))
            .collect()
    };
    let members = kin
        .into_iter()
        .map(members)
        .find(|members| members.len() > 1)
        .unwrap_or_default();
    let place = |(name, spec): (&String, &ToolchainSpec)| {
        let argument = match &spec.source {
            Source::Container(recipe) => recipe
                .args
                .get("VERSION")
                .map(|version| version_numbers(version)),
            _ => None,
        };
        let in_name = version_numbers(
            name[stem(name).len()..]
                .replace(['-', '_'], ".")
                .trim_start_matches('.'),
        );
        let probed = (name == own)
            .then(|| version_numbers(record.hip_version.as_ref().unwrap_or(&record.version)));
        let numbers = [argument, Some(in_name), probed]
            .into_iter()
            .flatten()
            .find(|numbers| !numbers.is_empty());
        let numbers = numbers.or(spec.floating.then(Vec::new))?;
        Some((spec.floating, numbers, name.clone()))
    };
    let mut places: Vec<_> = members.into_iter().filter_map(place).collect();
    places.sort();
    places.into_iter().map(|(.., name)| name).collect()
}

/// The version to try next in search of where the bad one at `start` began. Those whose images are at
/// hand come first, then its neighbour, then the far end, and then the gap is halved.
pub fn next(states: &[Option<State>], at_hand: &[bool], start: usize) -> Option<usize> {
    let good = (0..start).rfind(|at| states[*at] == Some(State::Good));
    let from = good.map_or(0, |good| good + 1);
    let bad = (from..start)
        .find(|at| states[*at] == Some(State::Bad))
        .unwrap_or(start);
    let untried = |to: usize| (from..to).filter(|at| states[*at].is_none());
    // While no version is good, one that costs nothing is worth a try even between two bad ones.
    let ready: Vec<usize> = untried(if good.is_some() { bad } else { start })
        .filter(|at| at_hand[*at])
        .collect();
    let open: Vec<usize> = if ready.is_empty() {
        untried(bad).collect()
    } else {
        ready.clone()
    };
    let chosen = match good {
        Some(_) => open.get(open.len() / 2),
        None if !ready.is_empty() || (bad == start && states[..start].last() == Some(&None)) => {
            open.last()
        }
        None => open.first(),
    };
    chosen.copied()
}

pub fn flips(names: &[String], states: &[Option<State>]) -> Vec<Flip> {
    let told = states
        .iter()
        .enumerate()
        .filter_map(|(at, state)| Some((at, state.filter(|s| *s != State::Skipped)?)));
    let told: Vec<_> = told.collect();
    let differing = told
        .iter()
        .zip(told.iter().skip(1))
        .filter(|(a, b)| a.1 != b.1);
    differing
        .map(|(&(from, _), &(to, becomes))| Flip {
            from: names[from].clone(),
            to: names[to].clone(),
            becomes,
            between: names[from + 1..to].into(),
        })
        .collect()
}

impl Farm {
    /// Builds the cell with another toolchain, and its image if need be.
    pub async fn trial(
        &self,
        prepared: &LoadedCase,
        id: &CellId,
        toolchain: &str,
        symptom: &Symptom,
    ) -> Trial {
        let cell = self
            .cell(
                prepared,
                &CellId {
                    toolchain: toolchain.into(),
                    ..id.clone()
                },
            )
            .await
            .cell;
        let record = self.record(toolchain);
        let (state, seen) = match () {
            () if symptom.shows_in(&cell) => (State::Bad, cell.outcome.to_string()),
            () if symptom.is_absent_from(&cell) => (State::Good, cell.outcome.to_string()),
            () => (State::Skipped, describe(&cell)),
        };
        let compiler = record.label();
        Trial {
            toolchain: toolchain.into(),
            version: record.version,
            compiler,
            state,
            outcome: cell.outcome,
            seen,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{State::*, *};
    use crate::{input::config::Project, model::Family};

    /// The versions that a search from the last one tries, in order.
    fn search(truth: &[State], at_hand: &[bool]) -> (Vec<usize>, Vec<Option<State>>) {
        let (start, mut tried, mut states) = (truth.len() - 1, Vec::new(), vec![None; truth.len()]);
        states[start] = Some(Bad);
        while let Some(at) = next(&states, at_hand, start) {
            assert_eq!(states[at].replace(truth[at]), None);
            tried.push(at);
        }
        (tried, states)
    }

    #[test]
    fn few_images_are_built() {
        assert_eq!(search(&[Good, Good, Good, Good, Bad], &[false; 5]).0, [3]);
        assert_eq!(search(&[Bad; 9], &[false; 9]).0, [7, 0]);
        assert_eq!(
            search(
                &[Good, Good, Bad, Bad, Bad, Bad, Bad, Bad, Bad],
                &[false; 9]
            )
            .0,
            [7, 0, 4, 2, 1]
        );
        assert_eq!(
            search(
                &[Good, Bad, Bad, Bad, Bad],
                &[true, true, false, false, true]
            )
            .0,
            [1, 0]
        );
    }

    #[test]
    fn a_series_is_in_the_order_of_its_versions() {
        let matrix = Project::find(tempfile::tempdir().unwrap().path(), None)
            .unwrap()
            .matrix;
        let of = |own, version: &str| {
            let record = ToolchainRecord {
                family: Some(Family::Gcc),
                version: version.into(),
                ..Default::default()
            };
            series(&matrix, own, &record).join(" ")
        };
        assert_eq!(
            of("gcc-12", "12.2.0"),
            "gcc-11 gcc-12 gcc-13 gcc-14 gcc-15 gcc-16 gcc-snapshot"
        );
        assert!(of("host-gcc", "12.2.0").starts_with("gcc-11 gcc-12 host-gcc gcc-13"));
        assert_eq!(of("rocm", "21.1.8"), "rocm-5-2 rocm-5-7 rocm");
        assert!(
            of("clang-upstream", "23.1.0")
                .ends_with("clang-19 clang-21 clang-22 clang-23 clang-upstream")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn a_good_end_always_gives_a_flip_with_only_skipped_versions_inside(
            middle in prop::collection::vec((prop::sample::select(&[Good, Bad, Skipped][..]), any::<bool>()), 0..9),
        ) {
            let (truth, at_hand): (Vec<_>, Vec<_>) = [(Good, false)].into_iter().chain(middle).chain([(Bad, true)]).unzip();
            let names: Vec<String> = (0..truth.len()).map(|at| at.to_string()).collect();
            let flip = flips(&names, &search(&truth, &at_hand).1).pop().unwrap();
            let truly = |name: &String| truth[name.parse::<usize>().unwrap()];
            prop_assert_eq!((truly(&flip.from), truly(&flip.to)), (Good, Bad));
            prop_assert!(flip.between.iter().all(|name| truly(name) == Skipped));
        }
    }
}
