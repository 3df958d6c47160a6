//! Which version to try next, and where the tried ones show a change.

use itertools::Itertools;

use crate::report::command::bisect::{Flip, State};

/// The version to try next in search of where the bad one at `start` began. Those whose images are at
/// hand come first, then its neighbour, then the far end, and then the gap is halved.
pub fn next(states: &[Option<State>], at_hand: &[bool], start: usize) -> Option<usize> {
    let last_good = (0..start).rfind(|at| states[*at] == Some(State::Good));
    let from = last_good.map_or(0, |good| good + 1);
    let first_bad = (from..start).find(|at| states[*at] == Some(State::Bad));
    let mut untried: Vec<usize> = (from..start).filter(|at| states[*at].is_none()).collect();
    let mut in_gap = untried.clone();
    in_gap.retain(|at| *at < first_bad.unwrap_or(start));

    if last_good.is_some() {
        if in_gap.iter().any(|at| at_hand[*at]) {
            in_gap.retain(|at| at_hand[*at]);
        }
        return in_gap.get(in_gap.len() / 2).copied();
    }
    // While no version is good, one that costs nothing is worth a try even between two bad ones.
    untried.retain(|at| at_hand[*at]);
    if let Some(newest_at_hand) = untried.last() {
        return Some(*newest_at_hand);
    }
    let neighbour = start.checked_sub(1)?;
    if in_gap.contains(&neighbour) {
        return Some(neighbour);
    }
    in_gap.first().copied()
}

pub fn flips(names: &[String], states: &[Option<State>]) -> Vec<Flip> {
    let mut good_or_bad = Vec::new();
    for (at, state) in states.iter().enumerate() {
        if let Some(state @ (State::Good | State::Bad)) = state {
            good_or_bad.push((at, *state));
        }
    }
    let mut flips = Vec::new();
    for ((from, was), (to, becomes)) in good_or_bad.into_iter().tuple_windows() {
        if was != becomes {
            flips.push(Flip {
                from: names[from].clone(),
                to: names[to].clone(),
                becomes,
                between: names[from + 1..to].into(),
            });
        }
    }
    flips
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{State::*, *};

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
