//! The difference in the sources behind the cause `case`.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use itertools::Itertools;
use similar::TextDiff;

use super::{
    Store,
    change::{Cause, Changes, Edit},
    files_of_case,
};
use crate::{
    input::config::EXPECT_FILE,
    model::{Blob, Files, text::shortlist_lines},
};

/// The changes of every run are kept, so a new copy of a library must not be.
const MOST_LINES: usize = 400;
const LONGEST_LINE: usize = 300;
/// Past this, a difference is still right and may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

impl Store {
    /// For each case that is a cause of `changes`. A run whose sources cannot be read gives none.
    pub fn edits(&self, changes: &Changes) -> Vec<Edit> {
        let mut cases_since: BTreeMap<&String, BTreeSet<&String>> = BTreeMap::new();
        for cell in &changes.changes {
            if cell.cause.contains(&Cause::Case)
                && let Some(since) = &cell.since
            {
                cases_since.entry(since).or_default().insert(&cell.id.case);
            }
        }
        let mut edits = Vec::new();
        if cases_since.is_empty() {
            return edits;
        }
        let Ok(new) = self.sources(&changes.run) else {
            return edits;
        };
        for (since, cases) in cases_since {
            let Ok(old) = self.sources(since) else {
                continue;
            };
            for case in cases {
                edits.push(Edit {
                    case: case.clone(),
                    since: since.clone(),
                    diff: diff_of_case(case, &old, &new),
                });
            }
        }
        edits.retain(|edit| !edit.diff.is_empty());
        edits
    }
}

fn diff_of_case(case: &str, old: &Files, new: &Files) -> Vec<String> {
    let [old, new] = [old, new].map(|sources| files_of_case(sources, case));
    let mut lines = Vec::new();
    for name in old.keys().merge(new.keys()).dedup() {
        let (before, after) = (old.get(name), new.get(name));
        if name != EXPECT_FILE && before != after {
            lines.extend(diff_of_file(name, before, after));
        }
    }
    shortlist_lines(lines, MOST_LINES)
}

fn diff_of_file(name: &str, old: Option<&Blob>, new: Option<&Blob>) -> Vec<String> {
    let heading = match (old, new) {
        (None, _) => format!("{name} is new"),
        (_, None) => format!("{name} is gone"),
        _ => format!("{name} differs"),
    };
    if old.iter().chain(&new).any(|blob| blob.bytes().contains(&0)) {
        return vec![heading];
    }
    let [old, new] = [old, new].map(|blob| blob.map(Blob::text).unwrap_or_default());
    let diff = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_lines(&*old, &*new);
    let hunks = diff
        .unified_diff()
        .context_radius(1)
        .missing_newline_hint(false)
        .to_string();
    let lines = hunks.lines();
    let lines = lines.map(|line| console::truncate_str(line, LONGEST_LINE, "...").into_owned());
    [heading].into_iter().chain(lines).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(files: &[(&str, &str)]) -> Files {
        let files = files.iter();
        files
            .map(|(path, text)| (format!("cases/{path}"), Blob::new(*text)))
            .collect()
    }

    #[test]
    fn only_what_can_change_a_cell_of_the_case_is_shown() {
        let old = files(&[
            ("c/a.c", "1\n2\n3\n4\n"),
            ("c/expect.toml", "a"),
            ("c/lib.o", "\0a"),
            ("c/old.h", "x\n"),
            ("cc/a.c", "a"),
        ]);
        let new = files(&[
            ("c/a.c", "1\n2\n3\nfour\n"),
            ("c/expect.toml", "b"),
            ("c/lib.o", "\0b"),
            ("cc/a.c", "b"),
        ]);
        assert_eq!(
            diff_of_case("c", &old, &new).join("|"),
            "a.c differs|@@ -3,2 +3,2 @@| 3|-4|+four|lib.o differs|old.h is gone|@@ -1 +0,0 @@|-x"
        );
        let long = files(&[("c/a.c", &"x\n".repeat(10_000))]);
        assert_eq!(
            diff_of_case("c", &Files::new(), &long).len(),
            MOST_LINES + 1
        );
    }
}
