//! `fix CELL`: the candidates are built in each cell of the case's variant, from the files that the patch gives.

use std::{
    fs,
    path::{Path, PathBuf},
};

use futures_util::future::join_all;

use super::{Bench, case_toml, edits_of, search, trial::Observed};
use crate::{
    input::config::{self, CASE_FILE, Request},
    model::{
        Blob, Candidate, Cell, CellId, Edit, Files, Finding, Fixes, Language, Outcome, Target,
        edited,
        text::{and_list, shortlist},
    },
    pipeline::{Farm, Halt, LoadedCase, Options, Setback},
    report,
    vary::mend::{self, Proposals, Surroundings, TargetOutline},
    workflow::{
        Error, Result, Workspace,
        failing::{FailingCell, Query, check_observed},
        stored::StoredCell,
    },
};

pub struct Settings {
    /// Empty for those of the matrix, or of the run that the sources come from.
    pub toolchains: Vec<String>,
    pub profiles: Vec<String>,
    pub options: Options,
}

pub struct Fixed {
    pub fixes: Fixes,
    /// The page that now shows them, if a stored run has these sources.
    pub page: Result<Option<PathBuf>>,
}

pub async fn fix_cell(workspace: &Workspace, query: Query, settings: Settings) -> Result<Fixed> {
    let (symbol, run) = (query.symbol.clone(), query.run.clone());
    let failing = FailingCell::find(workspace, query)?;
    let id = &failing.id;
    if failing.case.project.is_some() {
        return Err(Error::BadInput(format!(
            "{} is a project, and this takes a case. `linkfarm scan BUILD_DIR --fix` finds its fixes",
            id.case
        )));
    }
    let folder = workspace.project.cases_dir().join(&id.case);
    let folder = folder.is_dir().then_some(folder);
    let mut request = Request {
        variants: vec![id.variant.clone()],
        toolchains: settings.toolchains,
        profiles: settings.profiles,
        ..Request::default()
    };
    if run.is_some() || folder.is_none() {
        default_to_stored_axes(workspace, id, run.as_deref(), &mut request);
    }
    let mut project = workspace.project.clone();
    project.matrix = failing.matrix.clone();
    let mut cells = project.select_case(failing.case.clone(), &request)?.cells;
    cells.retain(|other| other != id);
    cells.insert(0, id.clone());

    let matrix = failing.matrix.clone();
    let fixes = workspace.with_farm_of(matrix, settings.options, async |farm, stop| {
        let bench = CaseBench::new(farm, &failing, cells, folder);
        stop.race(bench.fix(workspace, symbol.as_deref())).await?
    });
    let fixes = fixes.await?;
    let page = publish(workspace, &failing, &fixes);
    Ok(Fixed { fixes, page })
}

/// Loose files were tried on the toolchains and profiles of their run, and the matrix does not know those.
fn default_to_stored_axes(
    workspace: &Workspace,
    id: &CellId,
    run: Option<&str>,
    request: &mut Request,
) {
    let typed = id.to_string();
    let Ok(stored) = StoredCell::find(&workspace.store_for(&typed, run), &typed, run) else {
        return;
    };
    let selection = stored.run.selection;
    if request.toolchains.is_empty() {
        request.toolchains = selection.toolchains;
    }
    if request.profiles.is_empty() {
        request.profiles = selection.profiles;
    }
}

fn publish(workspace: &Workspace, failing: &FailingCell, fixes: &Fixes) -> Result<Option<PathBuf>> {
    let (store, id) = (&workspace.store, &failing.id);
    let digest = config::case_digest(&failing.case);
    let Some(run) = store.newest_with(id)? else {
        return Ok(None);
    };
    if run.cases.get(&id.case).is_none_or(|it| it.digest != digest) {
        return Ok(None);
    }
    store.save_fixes(id, &digest, fixes)?;
    report::write_all(store, &run)?;
    let page = format!("html/cases/{}.html", id.case);
    Ok(Some(store.dir(&run.id).join(page)))
}

struct CaseBench<'a> {
    farm: &'a Farm,
    failing: &'a FailingCell,
    /// The one that was asked about is the first.
    cells: Vec<CellId>,
    /// `None` for loose files, and for a case that is built in.
    folder: Option<PathBuf>,
    /// The case's files with the line ends and byte order marks that they have on disk.
    as_saved: Files,
    toml_name: String,
}

impl<'a> CaseBench<'a> {
    fn new(
        farm: &'a Farm,
        failing: &'a FailingCell,
        cells: Vec<CellId>,
        folder: Option<PathBuf>,
    ) -> Self {
        let home = folder.as_deref().unwrap_or(Path::new("."));
        let mut as_saved = failing.case.files.clone();
        for (path, text) in &mut as_saved {
            let file = home.join(path);
            if file.is_file()
                && let Ok(saved) = fs::read(file).map(Blob::new)
                && config::plain_source(path, saved.clone()) == *text
            {
                *text = saved;
            }
        }
        let entries = fs::read_dir(home).into_iter().flatten().flatten();
        let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let toml_name = names.find(|name| name.eq_ignore_ascii_case(CASE_FILE));
        let toml_name = toml_name.unwrap_or(CASE_FILE.into());
        let toml = failing.case.case_toml.clone();
        as_saved.extend(toml.map(|text| (toml_name.clone(), text)));
        Self {
            farm,
            failing,
            cells,
            folder,
            as_saved,
            toml_name,
        }
    }

    async fn fix(mut self, workspace: &Workspace, symbol: Option<&str>) -> Result<Fixes> {
        let case = self.failing.loaded_case();
        let asked = self.farm.cell(&case, &self.failing.id).await.cell;
        let findings = findings_to_mend(&asked, symbol)?;
        let others = self.cells[1..].iter().map(|id| self.farm.cell(&case, id));
        let others = join_all(others).await.into_iter().map(|built| built.cell);
        let (unsupported, cells): (Vec<Cell>, Vec<Cell>) = [asked]
            .into_iter()
            .chain(others)
            .partition(|cell| cell.outcome == Outcome::Unsupported);
        cells.iter().try_for_each(check_told)?;
        self.cells = cells.iter().map(|cell| cell.id.clone()).collect();

        let before = cells.into_iter().map(Observed::of_cell).collect();
        let mut fixes = search(workspace, &self, before, &findings).await?;
        fixes.folder = match &self.folder {
            Some(folder) => config::shown(folder).display().to_string(),
            None => "the folder of its sources".into(),
        };
        if !unsupported.is_empty() {
            let ids = unsupported.iter().map(|cell| &cell.id);
            let note = format!(
                "Unsupported, so not tried: {}.",
                and_list(shortlist(ids, 4))
            );
            fixes.notes.push(note);
        }
        Ok(fixes)
    }

    /// The files that the changes give.
    fn changed(&self, changes: &[Candidate]) -> Result<Files, Setback> {
        let mut edits = Vec::new();
        for edit in edits_of(changes) {
            let Some(moved) = self.in_saved_file(&edit) else {
                let why = format!("{} is not saved as UTF-8", edit.file);
                return Err(Setback::Failed(why));
            };
            edits.push(moved);
        }
        let mut files = edited(&self.as_saved, &edits);
        let mut of_build = changes.iter().flat_map(|it| &it.build).peekable();
        if of_build.peek().is_some() {
            let original = self.failing.case.case_toml.clone().unwrap_or_default();
            let Some(toml) = case_toml::changed(&original, &self.failing.id.variant, of_build)
            else {
                let why = "the link in case.toml has no place for it";
                return Err(Setback::Failed(why.into()));
            };
            files.insert(self.toml_name.clone(), toml);
        }
        Ok(files)
    }

    /// An edit is made for the text that steps get, which has plain line ends and no byte order mark.
    fn in_saved_file(&self, edit: &Edit) -> Option<Edit> {
        let plain = self.failing.case.files.get(&edit.file)?;
        let saved = self.as_saved.get(&edit.file)?;
        if saved == plain {
            return Some(edit.clone());
        }
        let (mark, bytes) = ("\u{feff}".as_bytes(), saved.bytes());
        let first = if bytes.starts_with(mark) {
            mark.len()
        } else {
            0
        };
        let is_kept = |at: &usize| !(*at > 0 && bytes[at - 1..].starts_with(b"\r\n"));
        let places: Vec<usize> = (first..=bytes.len()).filter(is_kept).collect();
        if places.len() != plain.bytes().len() + 1 {
            return None;
        }
        let offset = *places.get(edit.offset)?;
        Some(Edit {
            file: edit.file.clone(),
            offset,
            length: places.get(edit.offset + edit.length)? - offset,
            text: mend::with_line_ends_of(saved, &edit.text),
        })
    }
}

impl Bench for CaseBench<'_> {
    fn places(&self) -> Vec<String> {
        self.cells.iter().map(CellId::to_string).collect()
    }

    async fn propose(&self, finding: &Finding, place: usize) -> Result<Proposals> {
        let (case, id) = (&self.failing.case, &self.cells[place]);
        let mut around = Surroundings {
            sources: case.files.clone(),
            targets: case.targets_in(&id.variant).iter().map(outline).collect(),
            ..Surroundings::default()
        };
        let ways = mend::selectors(finding);
        if !ways.is_empty() {
            let loaded = self.failing.loaded_case();
            let (catalogue, units) = self.farm.catalogue(&loaded, id).await?;
            let mut found = ways.iter().map(|way| catalogue.select(way, &Vec::new));
            around.functions = found.find_map(Result::ok).unwrap_or_default();
            around.units = units;
        }
        Ok(mend::propose(finding, &around))
    }

    async fn observe(&self, place: usize, changes: &[Candidate]) -> Result<Observed, Setback> {
        let mut files = self.as_saved.clone();
        files.extend(self.changed(changes)?);
        let case = LoadedCase::from_files(&self.failing.id.case, files, &self.farm.matrix)
            .map_err(|error| Setback::Failed(error.to_string()))?;
        let cell = self.farm.cell(&case, &self.cells[place]).await.cell;
        check_told(&cell)?;
        Ok(Observed::of_cell(cell))
    }

    fn files(&self, changes: &[Candidate]) -> (Files, Files) {
        let mut new = self.changed(changes).unwrap_or_default();
        if !self.patches_the_build() {
            new.remove(&self.toml_name);
        }
        (self.as_saved.clone(), new)
    }

    fn patches_the_build(&self) -> bool {
        self.folder.is_some()
    }
}

fn outline(target: &Target) -> TargetOutline {
    let flags = target.placed_flags.iter().flat_map(|placed| &placed.words);
    TargetOutline {
        name: target.name.clone(),
        kind: target.kind,
        file: Some(target.name.clone()),
        units: (target.inputs.iter())
            .filter(|input| Language::of(input).is_some())
            .cloned()
            .collect(),
        words: target.inputs.iter().chain(flags).cloned().collect(),
    }
}

/// A fix that was not tried somewhere must not pass for one that works everywhere.
fn check_told(cell: &Cell) -> Result<(), Halt> {
    if cell.outcome != Outcome::Indeterminate {
        return Ok(());
    }
    Err(Halt::Indeterminate(format!(
        "the farm could not tell about {}: {}. --toolchain chooses where fixes are tried",
        cell.id,
        cell.reason.as_deref().unwrap_or_default()
    )))
}

/// Those that did harm come first.
fn findings_to_mend(cell: &Cell, symbol: Option<&str>) -> Result<Vec<Finding>> {
    check_observed(cell)?;
    let id = &cell.id;
    if cell.varied.as_ref().is_some_and(|it| !it.edits.is_empty()) {
        return Err(Error::BadInput(format!(
            "the variant of {id} edits the sources, so no patch to them would hold: name a cell of `as-written`"
        )));
    }
    let mut findings = cell.findings.clone();
    if let Some(symbol) = symbol {
        findings.retain(|it| [&*it.symbol, &it.source_name, &it.display].contains(&symbol));
    }
    findings.sort_by_key(|finding| finding.latent);
    if findings.is_empty() {
        let on = symbol.map(|it| format!(" on `{it}`")).unwrap_or_default();
        return Err(Error::BadInput(format!(
            "{id} is {} and has no finding{on}, so there is nothing to try a fix for",
            cell.outcome
        )));
    }
    Ok(findings)
}
