//! Finds out why two stored cells differ.

use std::{collections::BTreeSet, mem, sync::Mutex, time::Duration};

use super::{
    callers::{self, Unshown},
    experiment::{Experiment, Laboratory, Leave, Unmeasured, with_laboratory, within},
    flips::Direction,
    margin::{self, Edge},
};
use crate::{
    input::config::EXPECT_FILE,
    model::{Form, SymbolRecord},
    report::cell::{
        counterparts,
        pair::{Compared, Comparison, Flip, Letter},
    },
    store::files_of_case,
    sync::locked,
    workflow::{Error, Result, Workspace, stored::StoredCell},
};

pub struct Request {
    pub leave: Leave,
    pub budget: Duration,
    /// The function to follow, in place of the one that matters most.
    pub symbol: Option<String>,
    /// How to show a caller's code, if at all.
    pub form: Option<Form>,
    pub caller: Option<String>,
}

pub async fn compare(
    workspace: &Workspace,
    cells: [&StoredCell; 2],
    request: &Request,
) -> Result<Comparison> {
    let subjects = cells.map(StoredCell::subject);
    let mut comparison = Comparison::between(subjects, changed_files(cells)?);
    let [old, new] = cells.map(|it| workspace.store.with_inventory(&it.cell));
    comparison.add_project(&old, &new);
    let mut functions = counterparts::functions(subjects);
    if let Some(name) = &request.symbol {
        functions.retain(|pair| pair.iter().any(|record| is_called(record, name)));
        if functions.is_empty() {
            return Err(Error::BadInput(format!(
                "the cells do not both count calls to a function `{name}`. A case's `watch` says which have records"
            )));
        }
    }
    let followed = functions.first().filter(|pair| {
        let is_asked_for = request.form.is_some() || request.symbol.is_some();
        is_asked_for || counterparts::differ_in_inlining(pair)
    });
    let Some(&records) = followed else {
        if request.form.is_some() {
            comparison.callers_missing = Some("the cells count calls to no common function".into());
        }
        return Ok(comparison);
    };
    comparison.follow(records, &functions);

    let investigation = Investigation { request, records };
    let [a, b] = cells;
    let working = with_laboratory(workspace, a, request.leave, async |a| {
        let inner = with_laboratory(workspace, b, request.leave, async |b| {
            investigation.carry_out([a, b], &mut comparison).await
        });
        inner.await
    });
    working.await?;
    Ok(comparison)
}

fn is_called(record: &SymbolRecord, name: &str) -> bool {
    [&record.name, &record.source_name, &record.display]
        .iter()
        .any(|known| *known == name)
}

/// The files of the case that differ between two runs of it. Expectations change no build.
fn changed_files([a, b]: [&StoredCell; 2]) -> Result<Vec<String>> {
    let case = &a.cell.id.case;
    let digest = |cell: &StoredCell| Some(cell.run.cases.get(case)?.digest.clone());
    if *case != b.cell.id.case || digest(a) == digest(b) {
        return Ok(Vec::new());
    }
    let old = files_of_case(&a.sources()?, case);
    let new = files_of_case(&b.sources()?, case);
    let mut paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    paths.retain(|path| *path != EXPECT_FILE && old.get(*path) != new.get(*path));
    Ok(paths.into_iter().cloned().collect())
}

struct Investigation<'a> {
    request: &'a Request,
    records: [&'a SymbolRecord; 2],
}

type Opened<'a> = Result<Experiment<'a>, Unmeasured>;

impl Investigation<'_> {
    /// Whatever was not found out is noted in the comparison, with the reason.
    async fn carry_out(
        &self,
        laboratories: [Result<Laboratory<'_>, Unmeasured>; 2],
        comparison: &mut Comparison,
    ) -> Result<()> {
        let started = tokio::time::Instant::now();
        let time_left = || self.request.budget.saturating_sub(started.elapsed());
        let [a, b] = laboratories;
        let [of_a, of_b] = self.records;
        let opening = async { tokio::join!(open(a, of_a, of_b), open(b, of_b, of_a)).into() };
        let opened: [Opened; 2] = within(time_left(), opening)
            .await
            .unwrap_or_else(|cause| [Err(cause.clone()), Err(cause)]);

        let mut done = Done::default();
        let stages = self.stages(&opened, comparison, &mut done);
        match within(time_left(), stages).await {
            Ok(ended) => ended?,
            Err(cause) => self.give_up(&done, &cause, comparison),
        }
        comparison.flips = mem::take(&mut locked(&done.flips));
        comparison.flips.sort_by_key(|flip| flip.cell);
        comparison.builds = opened.iter().flatten().map(Experiment::builds).sum();
        Ok(())
    }

    async fn stages(
        &self,
        opened: &[Opened<'_>; 2],
        comparison: &mut Comparison,
        done: &mut Done,
    ) -> Result<()> {
        let both = match opened {
            [Ok(a), Ok(b)] => Ok([a, b]),
            [Err(cause), _] | [_, Err(cause)] => Err(cause.clone()),
        };
        if let Some(form) = self.request.form {
            let shown =
                async { callers::of(both.clone()?, form, self.request.caller.as_deref()).await };
            match shown.await {
                Ok(callers) => comparison.callers = Some(callers),
                Err(Unshown::NoSuchCaller(error)) => return Err(error),
                Err(Unshown::Unmeasured(cause)) => {
                    comparison.callers_missing = Some(cause.to_string())
                }
            }
        }
        done.callers = true;

        let ([a, b], [of_a, of_b]) = (&mut comparison.cells, &mut done.margins);
        let edges = tokio::join!(measure(&opened[0], a, of_a), measure(&opened[1], b, of_b));

        if comparison.may_flip() {
            let edges = [edges.0.as_ref(), edges.1.as_ref()];
            let searched = async { flips(both?, edges, comparison, &done.flips).await }.await;
            comparison.flips_missing = searched.err().map(|cause| cause.to_string());
        }
        Ok(())
    }

    fn give_up(&self, done: &Done, cause: &Unmeasured, comparison: &mut Comparison) {
        if self.request.form.is_some() && !done.callers {
            comparison.callers_missing = Some(cause.to_string());
        }
        for (cell, is_done) in comparison.cells.iter_mut().zip(done.margins) {
            if !is_done && cell.record.as_ref().is_some_and(margin::has_margin) {
                cell.unmeasured = Some(margin::not_measured(cause));
            }
        }
        if comparison.may_flip() {
            comparison.flips_missing = Some(cause.to_string());
        }
    }
}

/// The stages and the searches that have ended.
#[derive(Default)]
struct Done {
    callers: bool,
    margins: [bool; 2],
    flips: Mutex<Vec<Flip>>,
}

async fn open<'a>(
    laboratory: Result<Laboratory<'a>, Unmeasured>,
    record: &'a SymbolRecord,
    counterpart: &'a SymbolRecord,
) -> Opened<'a> {
    laboratory?.experiment(record, &counterpart.name).await
}

async fn measure(opened: &Opened<'_>, cell: &mut Compared, is_done: &mut bool) -> Option<Edge> {
    let record = cell.record.as_ref().filter(|it| margin::has_margin(it))?;
    let measured = match opened {
        Ok(experiment) => margin::measure(experiment, &mut cell.distances).await,
        Err(cause) => Err(cause.clone()),
    };
    *is_done = true;
    cell.unmeasured = match &measured {
        Ok(Some(_)) => None,
        Ok(None) => Some(margin::no_threshold(record)),
        Err(cause) => Some(margin::not_measured(cause)),
    };
    measured.ok().flatten()
}

/// In both directions, since one flag may break what takes two to mend.
async fn flips(
    [a, b]: [&Experiment<'_>; 2],
    [edge_of_a, edge_of_b]: [Option<&Edge>; 2],
    comparison: &mut Comparison,
    flips: &Mutex<Vec<Flip>>,
) -> Result<(), Unmeasured> {
    let mut directions = [(Letter::A, a, b, edge_of_b), (Letter::B, b, a, edge_of_a)].map(
        |(letter, own, other, other_edge)| Direction {
            letter,
            own,
            other,
            other_edge,
        },
    );
    comparison.gpus_differ = a.trials.gpu() != b.trials.gpu();
    let compilers_differ = comparison.compilers_differ;
    let [forth, back] = directions.map(|direction| direction.by_flags(compilers_differ, flips));
    tokio::try_join!(forth, back)?;
    if !compilers_differ || comparison.sources_differ {
        return Ok(());
    }
    // A pass that makes a body smaller is likelier than one that makes it larger.
    directions.sort_by_key(|direction| direction.own.calls_left);
    for direction in directions {
        if !locked(flips).iter().any(Flip::is_found) {
            let found = direction.by_passes().await?;
            locked(flips).extend(found);
        }
    }
    Ok(())
}
