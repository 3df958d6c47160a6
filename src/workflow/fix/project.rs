//! `scan --fix`: the candidates are scanned in an overlay, on each toolchain.

use std::{collections::BTreeSet, fs, sync::Mutex};

use super::{Bench, edits_of, search, trial::Observed};
use crate::{
    input::project::{Build, Flag, Kind, Target},
    model::{
        Blob, BuildChange, Candidate, Files, Finding, Fixes, Rejected, TargetKind, edited,
        is_inside,
    },
    pipeline::{
        Setback,
        scan::{Judgement, ToolchainScan},
    },
    sync::locked,
    vary::mend::{self, Proposals, Surroundings, TargetOutline},
    workflow::{Result, Workspace},
};

/// What only a build system's own folder holds.
const MARKS_OF_A_BUILD: [&str; 2] = ["CMakeCache.txt", "meson-info"];

/// `passes` are the judged scans, one for each toolchain, and `judgements` is what each of them gave.
pub async fn fix_scan(
    workspace: &Workspace,
    passes: &[ToolchainScan],
    judgements: Vec<Judgement>,
    findings: &[Finding],
) -> Result<Fixes> {
    let bench = ProjectBench {
        passes,
        build: &passes[0].context().request.build,
        sources: Mutex::default(),
    };
    let before = judgements.into_iter().map(Observed::of_scan).collect();
    let mut fixes = search(workspace, &bench, before, findings).await?;
    fixes.folder = bench.build.layout.root.display().to_string();
    if fixes.findings.iter().any(|fix| fix.remedy.is_some()) {
        let note = "A scan compiles the units and resolves the links. It links and runs nothing.";
        fixes.notes.push(note.into());
    }
    Ok(fixes)
}

struct ProjectBench<'a> {
    passes: &'a [ToolchainScan],
    build: &'a Build,
    /// The files that some candidate edits, as they were when it was made.
    sources: Mutex<Files>,
}

impl ProjectBench<'_> {
    /// Why a patch in the source folder is no way to change a file.
    fn obstacle(&self, file: &str) -> Option<String> {
        let layout = &self.build.layout;
        if !is_inside(file) {
            return Some(format!("{file} lies outside the source folder"));
        }
        let mut marks = MARKS_OF_A_BUILD.iter();
        let is_generated = layout.build != layout.root
            && layout.path(file).starts_with(&layout.build)
            && marks.any(|mark| layout.build.join(mark).exists());
        is_generated.then(|| format!("the build makes {file}"))
    }

    fn with_changes<'c>(&self, changes: impl Iterator<Item = &'c BuildChange>) -> Option<Build> {
        let mut build = self.build.clone();
        for change in changes {
            match change {
                BuildChange::Link { target, change } => {
                    let target = build.targets.iter_mut().find(|it| it.name == *target)?;
                    let words = &mut target.command.words;
                    for (at, word) in change.insertions(words)? {
                        words.insert(at, word);
                    }
                }
                BuildChange::Compile { units, flag } => {
                    let named = build.units.iter_mut().filter(|it| units.contains(&it.name));
                    named.for_each(|unit| unit.flags.push(Flag(vec![flag.clone()])));
                }
                BuildChange::Everywhere(flag) => {
                    for unit in &mut build.units {
                        unit.flags.push(Flag(vec![flag.clone()]));
                    }
                    for target in &mut build.targets {
                        target.command.words.push(flag.clone());
                    }
                }
            }
        }
        Some(build)
    }

    fn outline(&self, target: &Target) -> TargetOutline {
        let units = target.units.iter();
        TargetOutline {
            name: target.name.clone(),
            kind: match target.kind {
                Kind::Executable => TargetKind::Executable,
                Kind::Shared | Kind::Module => TargetKind::Shared,
                Kind::Loose => TargetKind::Archive,
            },
            file: target.file.clone(),
            units: units.map(|id| self.build.units[*id].name.clone()).collect(),
            words: target.command.words.clone(),
        }
    }
}

impl Bench for ProjectBench<'_> {
    fn places(&self) -> Vec<String> {
        let name = |pass: &ToolchainScan| match pass.toolchain() {
            Some(name) => name.clone(),
            None => "the project's own compiler".into(),
        };
        self.passes.iter().map(name).collect()
    }

    async fn propose(&self, finding: &Finding, place: usize) -> Result<Proposals> {
        let (pass, build) = (&self.passes[place], self.build);
        let sources = build.units.iter();
        let mut around = Surroundings {
            units: sources
                .map(|it| build.layout.real_name(&it.source))
                .collect(),
            targets: build.targets.iter().map(|it| self.outline(it)).collect(),
            ..Surroundings::default()
        };
        let mut trouble = None;
        for way in mend::selectors(finding) {
            match pass.functions(&way).await {
                Ok(Some((functions, sources))) => {
                    (around.functions, around.sources) = (functions, sources);
                    break;
                }
                Ok(None) => {}
                Err(halt) => trouble = Some(halt),
            }
        }
        let units = finding.sites().filter_map(|site| pass.id_of(&site.unit));
        let files: BTreeSet<String> = units.flat_map(|unit| pass.own_files(unit)).collect();
        for name in files {
            if let Ok(bytes) = fs::read(build.layout.path(&name)) {
                around.sources.entry(name).or_insert(Blob::new(bytes));
            }
        }

        let mut proposals = mend::propose(finding, &around);
        let unsearched = trouble.map(|halt| Rejected {
            candidate: "edit the function".into(),
            why: halt.to_string(),
        });
        proposals.refused.extend(unsearched);
        let mut known = locked(&self.sources);
        for edit in edits_of(&proposals.candidates) {
            if let Some(text) = around.sources.get(&edit.file) {
                known.entry(edit.file).or_insert_with(|| text.clone());
            }
        }
        Ok(proposals)
    }

    async fn observe(&self, place: usize, changes: &[Candidate]) -> Result<Observed, Setback> {
        let (_, files) = self.files(changes);
        if let Some(why) = files.keys().find_map(|file| self.obstacle(file)) {
            return Err(Setback::Failed(why));
        }
        let pass = &self.passes[place];
        let mut of_build = changes.iter().flat_map(|it| &it.build).peekable();
        let mut scan = if of_build.peek().is_none() {
            pass.overlaid(&files)
        } else {
            let Some(build) = self.with_changes(of_build) else {
                let why = "the link's command has no place for it";
                return Err(Setback::Failed(why.into()));
            };
            pass.of_other_build(build).await.overlaid(&files)
        };
        Ok(Observed::of_scan(scan.judge().await))
    }

    fn files(&self, changes: &[Candidate]) -> (Files, Files) {
        let old = locked(&self.sources).clone();
        let new = edited(&old, &edits_of(changes));
        (old, new)
    }

    fn patches_the_build(&self) -> bool {
        false
    }
}
