use std::{collections::BTreeMap, os::unix::fs::MetadataExt};

use super::{
    change::{
        Change,
        tests::{cell, run},
    },
    *,
};
use crate::model::{Blob, CaseLog, Files, Gap, Outcome, Retention, Run};

const ID: &str = "c/inline/gcc-12/O2";

struct Fixture {
    store: Store,
    _dir: tempfile::TempDir,
}

fn sources() -> Files {
    [
        ("matrix.toml".into(), Blob::new("")),
        ("cases/c/a.c".into(), Blob::new("int a;")),
    ]
    .into()
}

fn log() -> CaseLog {
    [(ID.parse().unwrap(), Vec::new())].into()
}

fn night(day: u32, outcome: Outcome) -> Run {
    run(day, vec![cell(ID, outcome)])
}

fn id(day: u32) -> String {
    run(day, Vec::new()).id
}

impl Fixture {
    fn with(outcomes: &[Outcome]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let fixture = Self {
            store: Store::new(&dir.path().join("reports")),
            _dir: dir,
        };
        (1..)
            .zip(outcomes)
            .for_each(|(day, outcome)| fixture.save(&night(day, *outcome)));
        fixture
    }

    fn save(&self, run: &Run) {
        self.store
            .save(run, &[("c".into(), log())].into(), &sources())
            .unwrap();
        self.store.summaries().unwrap();
    }

    fn change(&self, day: u32) -> Option<(Change, Option<String>)> {
        self.store
            .changes(&id(day))
            .unwrap()
            .changes
            .pop()
            .map(|cell| (cell.change, cell.since))
    }

    fn retain(&self, runs: usize, days: u32, unpacked: usize) {
        let now = "2026-01-10T12:00:00Z".parse().unwrap();
        let done = self
            .store
            .retain(
                &Retention {
                    runs,
                    days,
                    unpacked,
                },
                now,
            )
            .unwrap();
        assert_eq!(done.problems, [""; 0]);
    }
}

#[test]
fn equal_files_are_shared_packed_or_not() {
    let fixture = Fixture::with(&[Outcome::Ok; 3]);
    let store = &fixture.store;
    let inode = |day, path| fs::metadata(store.dir(&id(day)).join(path)).unwrap().ino();
    assert_eq!(inode(1, "cases/c/a.c"), inode(3, "cases/c/a.c"));
    fs::write(store.dir(&id(1)).join("index.html"), "").unwrap();
    fixture.retain(9, 99, 1);
    assert_eq!(inode(1, PACKED_FILES), inode(2, PACKED_FILES));
    assert_eq!(fs::read_dir(store.dir(&id(1))).unwrap().count(), 2);
    assert_eq!(
        Vec::from_iter(store.summaries().unwrap().iter().map(|run| run.packed)),
        [true, true, false]
    );
    for day in 1..=3 {
        assert_eq!(store.load(&id(day)).unwrap(), night(day, Outcome::Ok));
        assert_eq!(
            (
                store.sources(&id(day)).unwrap(),
                store.log(&id(day), "c").unwrap()
            ),
            (sources(), log())
        );
    }
}

#[test]
fn the_baseline_is_the_newest_determinate_observation() {
    use Outcome::*;
    let fixture = Fixture::with(&[
        Ok,
        Ok,
        Indeterminate,
        LinkError,
        CompileError,
        Indeterminate,
    ]);
    let changes = [1, 2, 3, 4, 5].map(|day| fixture.change(day));
    let since = |change, day| Some((change, Some(id(day))));
    assert_eq!(
        changes,
        [
            Some((Change::New, None)),
            None,
            None,
            since(Change::Regressed, 2),
            since(Change::Changed, 4)
        ]
    );
    let timelines = fixture.store.timelines().unwrap();
    let timeline = &timelines.cells[&ID.parse().unwrap()];
    assert_eq!(
        (timeline.last_good.clone(), timeline.first_bad.clone()),
        (Some(id(2)), Some(id(4)))
    );
    assert_eq!(
        Vec::from_iter(timeline.spans.iter().map(|span| span.runs)),
        [2, 1, 1]
    );
    assert_eq!(
        fixture
            .store
            .newest_with(&ID.parse().unwrap())
            .unwrap()
            .unwrap()
            .id,
        id(5)
    );

    fs::write(fixture.store.history().join("index.json"), "{").unwrap();
    assert_eq!(fixture.store.timelines().unwrap(), timelines);
    fs::remove_file(fixture.store.changes_path(&id(4))).unwrap();
    assert_eq!(fixture.change(4), since(Change::Regressed, 2));
}

#[test]
fn a_cell_is_gone_once_and_new_when_it_returns() {
    let fixture = Fixture::with(&[Outcome::Ok]);
    let other = cell("d/plain/gcc-12/O2", Outcome::Ok);
    fixture.save(&run(2, vec![other.clone()]));
    fixture.save(&run(3, vec![other.clone()]));
    fixture.save(&run(4, vec![other, cell(ID, Outcome::Ok)]));
    let changes = [2, 3, 4].map(|day| fixture.change(day).map(|(change, _)| change));
    assert_eq!(changes, [Some(Change::Gone), None, Some(Change::New)]);
}

#[test]
fn a_run_that_ends_late_takes_its_place_by_its_start() {
    let fixture = Fixture::with(&[Outcome::Ok]);
    fixture.save(&night(3, Outcome::LinkError));
    fixture.save(&night(2, Outcome::LinkError));
    assert_eq!(
        (fixture.change(2), fixture.change(3)),
        (Some((Change::Regressed, Some(id(1)))), None)
    );

    let tied = |tag: &str, fraction: u8| Run {
        id: format!("20260104T021500Z-{tag}"),
        started: format!("2026-01-04T02:15:00.{fraction}Z"),
        ..night(4, Outcome::Ok)
    };
    fixture.save(&tied("ffff", 1));
    fixture.save(&tied("0001", 2));
    assert_eq!(fixture.store.resolve("latest").unwrap(), tied("0001", 2).id);
    assert_eq!(fixture.store.resolve("20260102").unwrap(), id(2));
    assert!(matches!(
        fixture.store.resolve("20260104"),
        Err(Error::Ambiguous { count: 2, .. })
    ));
}

#[test]
fn retention_goes_by_count_and_age_but_keeps_what_tomorrow_needs() {
    let fixture = Fixture::with(&[Outcome::Ok; 6]);
    fixture.retain(5, 99, 9);
    assert_eq!(fixture.store.ids().unwrap(), [2, 3, 4, 5, 6].map(id));
    fixture.retain(9, 7, 9);
    assert_eq!(fixture.store.ids().unwrap(), [4, 5, 6].map(id));

    fs::write(fixture.store.dir(&id(4)).join(RUN), r#"{"format": 2}"#).unwrap();
    fixture.save(&night(7, Outcome::Indeterminate));
    fixture.retain(1, 1, 1);
    assert_eq!(fixture.store.ids().unwrap(), [4, 6, 7].map(id));
    fixture.save(&night(8, Outcome::LinkError));
    assert_eq!(fixture.change(8), Some((Change::Regressed, Some(id(6)))));
}

#[test]
fn an_edited_source_is_noticed_and_not_passed_on() {
    let fixture = Fixture::with(&[Outcome::Ok]);
    let path = fixture.store.dir(&id(1)).join("cases/c/a.c");
    fs::remove_file(&path)
        .and_then(|()| fs::write(&path, "int b;"))
        .unwrap();
    fixture.save(&night(2, Outcome::Ok));
    assert!(matches!(
        fixture.store.sources(&id(1)),
        Err(Error::Damaged { .. })
    ));
    assert_eq!(fixture.store.sources(&id(2)).unwrap(), sources());
}

#[test]
fn a_failed_save_leaves_nothing() {
    let fixture = Fixture::with(&[Outcome::Ok]);
    let outside = Files::from([("../a".into(), Blob::default())]);
    assert!(
        fixture
            .store
            .save(&night(2, Outcome::Ok), &BTreeMap::new(), &outside)
            .is_err()
    );
    assert!(
        fixture
            .store
            .save(&night(1, Outcome::Timeout), &BTreeMap::new(), &sources())
            .is_err()
    );
    assert_eq!(fs::read_dir(fixture.store.runs()).unwrap().count(), 1);
    assert_eq!(fixture.store.load(&id(1)).unwrap(), night(1, Outcome::Ok));
}

#[test]
fn a_damaged_run_never_hides_behind_one_of_the_same_second() {
    let fixture = Fixture::with(&[]);
    let [first, second] = [("ffff", 1), ("0000", 2)].map(|(tag, tenth)| Run {
        id: format!("20260101T000000Z-{tag}"),
        started: format!("2026-01-01T00:00:00.{tenth}Z"),
        ..night(1, Outcome::Ok)
    });
    fixture.save(&first);
    fixture.save(&second);
    assert_eq!(fixture.store.ids().unwrap(), [&*first.id, &second.id]);
    fs::write(fixture.store.dir(&second.id).join(RUN), "{").unwrap();
    assert_eq!(fixture.store.ids().unwrap(), [&*first.id, &second.id]);
}

#[test]
fn lost_evidence_is_no_change_and_hides_none() {
    let with = |day, outcome, findings: usize, is_whole: bool| {
        let mut cell = cell(ID, outcome);
        cell.findings = vec![super::change::tests::finding(true); findings];
        if !is_whole {
            cell.gaps.push(Gap::failed(
                Gap::DEFINITIONS,
                "a.c",
                format!("on day {day}"),
            ));
        }
        run(day, vec![cell])
    };
    let fixture = Fixture::with(&[]);
    for night in [
        with(1, Outcome::Ok, 0, false),
        with(2, Outcome::Ok, 0, false),
        with(3, Outcome::Ok, 1, true),
        with(4, Outcome::Ok, 0, false),
        with(5, Outcome::Ok, 1, true),
        with(6, Outcome::Ok, 0, true),
        with(7, Outcome::Ok, 0, false),
        with(8, Outcome::Ok, 1, true),
        with(9, Outcome::LinkError, 0, false),
    ] {
        fixture.save(&night);
    }
    let since = |change, day| Some((change, Some(id(day))));
    assert_eq!(
        (2..=9).map(|day| fixture.change(day)).collect::<Vec<_>>(),
        [
            None,
            Some((Change::New, None)),
            None,
            None,
            since(Change::Improved, 5),
            None,
            since(Change::Regressed, 6),
            since(Change::Regressed, 8),
        ]
    );
    let lost = fixture.store.changes(&id(4)).unwrap();
    assert_eq!((lost.same, lost.indeterminate), (0, 1));
}

#[test]
fn a_run_is_the_same_when_read_cell_by_cell_packed_or_not() {
    let fixture = Fixture::with(&[Outcome::LinkError, Outcome::Ok]);
    fixture.retain(9, 99, 1);
    for day in 1..=2 {
        let mut cells = Vec::new();
        let rest = fixture.store.visit_cells(&id(day), |cell| cells.push(cell));
        let run = Run {
            cells,
            ..rest.unwrap()
        };
        assert_eq!(run, fixture.store.load(&id(day)).unwrap());
    }
}

#[test]
fn a_run_at_hand_gives_the_history_that_its_file_does() {
    let fixture = Fixture::with(&[Outcome::Ok]);
    let (store, run) = (&fixture.store, night(2, Outcome::LinkError));
    store.save(&run, &BTreeMap::new(), &sources()).unwrap();
    let from_memory = (
        store.summaries_with(&run).unwrap(),
        store.changes(&run.id).unwrap(),
    );
    fs::remove_dir_all(store.history()).unwrap();
    assert_eq!(
        from_memory,
        (store.summaries().unwrap(), store.changes(&run.id).unwrap())
    );
}

#[test]
fn a_packed_run_that_cannot_be_opened_is_not_one_without_logs() {
    let fixture = Fixture::with(&[Outcome::Ok; 2]);
    fixture.retain(9, 99, 1);
    let archive = fixture.store.dir(&id(1)).join(PACKED_FILES);
    fs::remove_file(&archive).unwrap();
    std::os::unix::fs::symlink(&archive, &archive).unwrap();
    assert!(matches!(
        fixture.store.log(&id(1), "c"),
        Err(Error::Damaged { .. })
    ));
}
