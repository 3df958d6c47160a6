use std::collections::BTreeSet;

use super::*;

fn farm() -> Farm {
    Farm::new(&[
        (
            "matrix.toml",
            "toolchains = ['gcc-12', 'gcc-11']\nvariants = ['plain', 'inline']\nprofiles = ['O2']",
        ),
        ("cases/macro/a.c", "LF_INLINE"),
        ("cases/own/a.c", ""),
        ("cases/own/case.toml", "variant.fix.flags = ['-DFIX']"),
        ("cases/README.md", ""),
        ("elsewhere/far/a.c", ""),
    ])
}

#[test]
fn arguments_select_cells_in_the_order_asked_for() {
    let farm = farm();
    for (line, wanted) in [
        (
            "macro",
            "macro/plain/gcc-12/O2 macro/plain/gcc-11/O2 macro/inline/gcc-12/O2 macro/inline/gcc-11/O2",
        ),
        ("macro/static/gcc-16/O2+lto", "macro/static/gcc-16/O2+lto"),
        ("*/*n/*1", "macro/plain/gcc-11/O2 own/as-written/gcc-11/O2"),
        (
            "own/fix/gcc-11 macro/plain/gcc-11 own/fix",
            "own/fix/gcc-11/O2 own/fix/gcc-12/O2 macro/plain/gcc-11/O2",
        ),
        (
            "--variant=fix --toolchain=rocm --profile=O3,O0",
            "own/fix/rocm/O3 own/fix/rocm/O0",
        ),
        (
            "cases/macro/ cases/own cases/README.md --variant=static --toolchain=rocm",
            "macro/static/rocm/O2",
        ),
        (
            "./elsewhere/far --toolchain=rocm-*",
            "far/as-written/rocm-5-2/O2 far/as-written/rocm-5-7/O2",
        ),
    ] {
        let cells = farm
            .select(line)
            .unwrap_or_else(|error| panic!("{line}: {error}"))
            .cells;
        assert_eq!(
            cells
                .iter()
                .map(|cell| cell.to_string())
                .collect::<Vec<_>>()
                .join(" "),
            wanted,
            "{line}"
        );
    }
    for whole in ["", "*", ".", "cases/"] {
        assert!(farm.select(whole).unwrap().selection.is_full(), "{whole}");
    }
    let far = farm.select("./elsewhere/far/").unwrap();
    assert_eq!(far.selection.cells, ["far"]);
    assert!(far.folders["far"].ends_with("elsewhere/far"));
}

#[test]
fn an_argument_that_selects_nothing_is_an_error() {
    let farm = farm();
    farm.write("elsewhere/own/a.c", "");
    farm.write("elsewhere/a b/a.c", "");
    for (line, wanted) in [
        ("marco", "did you mean `macro`?"),
        ("own macro/inlin", "did you mean `inline`?"),
        ("own macro/*/clang-*", "--toolchain replaces that list"),
        ("macro/*/gcc-11 --toolchain=gcc-12", "selects no cell"),
        ("own --variant=inline", "no file of own mentions LF_INLINE"),
        ("--toolchain=gcc12", "did you mean `gcc-12`?"),
        ("--profile=O2+lot", "did you mean `lto`?"),
        ("elsewhere/far", "write `./elsewhere/far`"),
        ("./missing", "cannot read"),
        ("cases/own/a.c", "linkfarm try"),
        ("own ./elsewhere/own", "two different cases"),
    ] {
        let error = farm
            .select(line)
            .err()
            .unwrap_or_else(|| panic!("accepted: {line}"));
        assert!(error.contains(wanted), "{line}: {error}");
    }
}

#[test]
fn a_broken_case_stops_only_the_runs_that_ask_for_it() {
    let farm = farm();
    farm.write("cases/own/case.toml", "=");
    assert!(farm.select("macro").is_ok());
    assert!(farm.select("").unwrap_err().contains("own/case.toml:1"));
}

#[test]
fn the_matrix_is_found_from_below() {
    let farm = farm();
    let project = Project::find(&farm.path("cases/own"), None).unwrap();
    assert_eq!(
        project.reports_dir(None),
        farm.path("reports")
            .parent()
            .unwrap()
            .canonicalize()
            .unwrap()
            .join("reports")
    );
    assert!(
        !Farm::new(&[("matrix.toml", starter::MATRIX)])
            .project()
            .chose_toolchains()
    );
}

#[test]
fn shards_of_the_shipped_cases_are_whole_disjoint_and_even() {
    let all = Farm::new(&[]).select("").unwrap();
    for count in [1, 2, 3, 5] {
        let mut seen = Vec::new();
        let mut groups = BTreeSet::new();
        let mut costs = Vec::new();
        for index in 1..=count {
            let mut part = all.clone();
            part.shard(Shard { index, count });
            let own: BTreeSet<_> = part
                .cells
                .iter()
                .map(|id| (id.case.clone(), id.toolchain.clone()))
                .collect();
            assert!(own.into_iter().all(|group| groups.insert(group)));
            let case = |name: &String| all.cases.iter().find(|case| case.name == *name).unwrap();
            costs.push(
                part.cells
                    .iter()
                    .map(|id| shard::cost(case(&id.case)))
                    .sum::<u64>(),
            );
            seen.extend(part.cells);
        }
        assert_eq!(seen.len(), all.cells.len());
        assert!(
            costs.iter().max().unwrap() * 100 <= costs.iter().min().unwrap() * 110,
            "{costs:?}"
        );
    }
    for bad in ["0/2", "3/2", "1", "1/0", "a/b", "1/1001"] {
        assert!(bad.parse::<Shard>().is_err(), "{bad}");
    }
}
