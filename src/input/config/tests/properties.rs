use std::path::Path;

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};

use super::*;
use crate::model::{Blob, Files, Matrix};

const CASE: &str = "title = 'é'\nwatch = ['f*']\nprofiles = ['O2+lto']\ncxx.flags = ['-g']\n[variant.fix]\n\
                    specifier = ''\n[unit.'a.c']\ntoolchain = 'gcc-12'\n[[target]]\nname = 'l.so'\n\
                    kind = 'shared'\ninputs = ['a.c']\nallow_undefined = ['{a,b}']\n";
const EXPECT: &str = "[[expect]]\nvariant = ['fix', '*']\nversion = '>=12'\nfindings = ['needs-rdc']\n\
                      [[expect.symbol]]\nname = 'f'\nunit = 'a.c'\nlinkage = 'absent'\n";
const MATRIX: &str = "toolchains = ['a']\n[toolchain.a]\ncontainer = 'containers/gcc'\nargs = { A = 1 }\n\
                      cxx = 'é'\nhip.flags = ['-g']\n[profile.p]\ngpu = 'g'\n[limits]\nprocesses = 9\n";

/// A valid file with a few stretches replaced, which gets further than random bytes do.
fn damaged(text: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let pieces = [
        "", "[", "]", "[[", "{", "}", "'", "\"", "=", ".", ",", "\n", "\r", "*", "é", "\\", "+",
        "/", "0",
    ];
    let piece =
        prop_oneof![4 => select(pieces.to_vec()).prop_map(Vec::from), 1 => any::<Vec<u8>>()];
    prop::collection::vec((any::<Index>(), 0..6usize, piece), 0..3).prop_map(move |edits| {
        let mut bytes = Vec::from(text);
        for (at, length, piece) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..(at + length).min(bytes.len()), piece);
        }
        bytes
    })
}

fn built_in() -> &'static Matrix {
    static MATRIX: std::sync::OnceLock<Matrix> = std::sync::OnceLock::new();
    MATRIX.get_or_init(|| matrix::built_in().unwrap())
}

fn folder(case: Vec<u8>, expect: Vec<u8>) -> Files {
    [
        (CASE_FILE, case),
        (EXPECT_FILE, expect),
        ("a.c", Vec::new()),
    ]
    .map(|(path, bytes)| (path.into(), Blob::new(bytes)))
    .into()
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_case_loads_whole_or_names_a_line(case in damaged(CASE), expect in damaged(EXPECT)) {
        for files in [folder(case, Vec::new()), folder(CASE.into(), expect)] {
            match load_case("a", files, Path::new("a"), built_in()) {
                Ok(case) => {
                    let mut inputs = case.targets.iter().flat_map(|target| &target.inputs);
                    prop_assert!(inputs.all(|input| case.units.iter().any(|unit| unit.path == *input)) && !case.variants.is_empty());
                }
                Err(error) => prop_assert!(error.to_string().contains(".toml:"), "{}", error),
            }
        }
    }

    #[test]
    fn a_damaged_matrix_is_refused_or_survives_a_snapshot(text in damaged(MATRIX)) {
        let farm = Farm::new(&[]);
        farm.write(MATRIX_FILE, text);
        match Project::find(&farm.path(""), None) {
            Ok(project) => {
                project.snapshot(&[]).iter().for_each(|(path, blob)| farm.write(path, blob.bytes()));
                prop_assert_eq!(farm.project().matrix, project.matrix);
            }
            Err(error) => prop_assert!(error.to_string().contains("matrix.toml:"), "{}", error),
        }
    }

    #[test]
    fn a_glob_selects_only_cells_that_it_matches(
        parts in prop::collection::vec(select(vec!["*", "a", "fix", "gcc-1?", "rocm", "O2*", "O3+lto", "[", "", "{a,b}"]), 1..6),
    ) {
        let case = load_case("a", folder(CASE.into(), Vec::new()), Path::new("a"), built_in()).unwrap();
        let glob = format!("*/{}", parts[1..].join("/"));
        let request = Request { arguments: vec![glob.clone()], ..Request::default() };
        if let Ok(selected) = Farm::new(&[]).project().select_case(case, &request) {
            let glob: crate::model::CellGlob = glob.parse().unwrap();
            prop_assert!(!selected.cells.is_empty() && selected.cells.iter().all(|cell| glob.matches(cell)));
        }
    }
}
