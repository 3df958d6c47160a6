use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::store::change::tests::{grid, toolchains};

/// The rules for `cells`, checked to make each expected and to leave `others` alone.
fn summarised(cells: &[Cell], others: &[Cell], kept: &[Rule], by_version: bool) -> Vec<NewRule> {
    let (toolchains, ids) = (
        toolchains(),
        Vec::from_iter(others.iter().map(|cell| cell.id.clone())),
    );
    let new = AcceptInput {
        cells: &Vec::from_iter(cells),
        others: &ids,
        kept,
        toolchains: &toolchains,
        by_version,
    }
    .new_rules();
    let patterns = |names: &[String]| names.iter().map(|name| name.parse().unwrap()).collect();
    let added = new.iter().map(|rule| Rule {
        variant: patterns(&rule.variants),
        toolchain: patterns(&rule.columns.toolchains),
        profile: patterns(&rule.profiles),
        version: rule
            .columns
            .version
            .as_ref()
            .map(|range| range.parse().unwrap()),
        outcome: Some(rule.statement.outcome),
        ..Rule::default()
    });
    let rules: Vec<Rule> = kept.iter().cloned().chain(added).collect();
    assert!(
        cells.iter().all(|cell| is_met(cell, &rules, &toolchains)),
        "{new:#?}"
    );
    for other in others {
        assert_eq!(
            verdict(other, &rules[kept.len()..], version(&other.id, &toolchains)),
            Verdict::Unchecked
        );
    }
    new
}

fn failing(fails: impl Fn([&str; 3]) -> bool) -> Vec<Cell> {
    grid(|id| {
        if fails(id) {
            Outcome::LinkError
        } else {
            Outcome::Ok
        }
    })
}

fn columns(toolchains: &[&str], version: Option<&str>) -> Columns {
    Columns {
        toolchains: toolchains.iter().map(|n| n.to_string()).collect(),
        version: version.map(Into::into),
    }
}

#[test]
fn an_exception_follows_the_general_rule() {
    let rules = summarised(
        &failing(|id| matches!(id, ["inline", "gcc-12" | "gcc-13", "O2"])),
        &[],
        &[],
        false,
    );
    let [general, exception] = &rules[..] else {
        panic!("{rules:#?}")
    };
    assert_eq!(
        (general.statement.outcome, &general.columns),
        (Outcome::Ok, &Columns::default())
    );
    assert_eq!(exception.columns, columns(&["*gcc*"], Some(">=12")));
    assert_eq!(
        [&exception.variants[..], &exception.profiles[..]],
        [["inline"], ["O2"]]
    );
}

#[test]
fn overriding_saves_rules() {
    let cells = failing(|id| id[0] == "inline" && id[1..] != ["gcc-11", "O0"]);
    assert_eq!(summarised(&cells, &[], &[], false).len(), 3);
    assert_eq!(
        summarised(
            &failing(|id| id != ["plain", "rocm", "O0"]),
            &[],
            &[],
            false
        )
        .len(),
        2
    );
    assert_eq!(
        summarised(&failing(|_| false), &[], &[Rule::default()], false).len(),
        0
    );
}

#[test]
fn by_version_names_no_toolchain() {
    let cells = failing(|[_, toolchain, _]| matches!(toolchain, "gcc-13" | "rocm"));
    assert_eq!(
        summarised(&cells, &[], &[], false)[1].columns,
        columns(&["rocm*", "gcc-13"], None)
    );
    let rules = summarised(&cells, &[], &[], true);
    assert!(
        rules
            .iter()
            .flat_map(|rule| &rule.columns.toolchains)
            .all(|glob| glob.contains('*')),
        "{rules:#?}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn rules_hold_for_exactly_the_chosen_cells(draws in prop::collection::vec(0..12, 45), by_version: bool, ruled: bool) {
        let mut draws = draws.into_iter();
        let cells = grid(|_| match draws.next() {
            Some(0) => Outcome::Timeout,
            Some(1) => Outcome::LinkError,
            Some(2) => Outcome::CompileError,
            _ => Outcome::Ok,
        });
        let (others, cells): (Vec<_>, Vec<_>) = cells.into_iter().partition(|c| c.outcome == Outcome::Timeout);
        summarised(&cells, &others, &Vec::from_iter(ruled.then(Rule::default)), by_version);
    }
}
