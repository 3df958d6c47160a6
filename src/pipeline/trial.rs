//! Builds one unit or target of a cell with other flags, and reads only what that holds.

use std::sync::Arc;

use super::{
    Farm, Halt, LoadedCase, Session, Setback, build::Toolchains, precompiled,
    session::require_success,
};
use crate::{
    binary::{Body, Module},
    facts::{Evidence, UnitFacts},
    input::case::UnitPlan,
    model::{CellId, Files, Form, Gap, Place, Side, StepResult},
    toolchain::{
        Command, Compile, Compiled, LinkCommand, Linked, flags,
        tuning::{FlagChange, Maker, OptimiserOptions, Pass},
    },
};

/// The steps that lead to one unit or target of a cell.
pub struct Trials<'a> {
    farm: &'a Farm,
    sources: &'a Files,
    toolchains: Toolchains,
    /// The cell's own.
    toolchain: String,
    /// Never empty. For a unit, it alone.
    units: Vec<UnitPlan>,
    /// For a target, the targets up to and with it.
    links: Vec<LinkCommand>,
    place: Place,
    side: Side,
}

impl<'a> Trials<'a> {
    pub async fn new(
        farm: &'a Farm,
        case: &'a LoadedCase,
        id: &CellId,
        place: &Place,
        side: Side,
    ) -> Result<Self, Halt> {
        let (plan, toolchains) = farm.plan_cell(case, id).await?;

        let (mut units, mut links) = (plan.units, Vec::new());
        let mut targets = plan.targets.iter();
        let last = targets.position(|it| place.is_target() && it.target.name == place.name());
        match last {
            Some(last) => {
                let targets = plan.targets[..=last].iter();
                links.extend(targets.map(|target| target.with_runtime(true).link));
            }
            None => units.retain(|unit| unit.name == place.name()),
        }
        if units.is_empty() {
            let reason = format!("the case has no {}", place.name());
            return Err(Halt::Indeterminate(reason));
        }
        Ok(Self {
            farm,
            sources: &case.case.files,
            toolchains,
            toolchain: id.toolchain.clone(),
            units,
            links,
            place: place.clone(),
            side,
        })
    }

    pub fn maker(&self) -> Maker<'_> {
        match self.links.last() {
            Some(link) => Maker::Link(link),
            None => Maker::Compile(&self.units[0].compile),
        }
    }

    /// The GPU, if the code is for one. It is no part of [`Self::flags`].
    pub fn gpu(&self) -> Option<&str> {
        (self.side == Side::Device).then_some(&self.units[0].compile.gpu)
    }

    /// The name and the flags of each step.
    pub fn flags(&self) -> Vec<(&str, &[String])> {
        let of_units = self.units.iter().map(|it| (&*it.name, &*it.compile.flags));
        let of_links = self.links.iter().map(|link| (&*link.output, &*link.flags));
        of_units.chain(of_links).collect()
    }

    /// For a target, those of its first unit. Empty where the compiler lists none, as for any GPU.
    pub async fn options(&self) -> Result<OptimiserOptions, Halt> {
        if self.side == Side::Device {
            return Ok(OptimiserOptions::new());
        }
        let tuner = Maker::Compile(&self.units[0].compile).tuner();
        let listing = self.ask(tuner.list_options(&self.units[0].compile)).await?;
        Ok(listing.map_or_else(OptimiserOptions::new, |it| tuner.read_options(&it)))
    }

    /// As [`Self::options`].
    pub async fn passes(&self) -> Result<Vec<Pass>, Halt> {
        if self.side == Side::Device {
            return Ok(Vec::new());
        }
        let tuner = Maker::Compile(&self.units[0].compile).tuner();
        let listing = self.ask(tuner.list_passes(&self.units[0].compile)).await?;
        Ok(listing.map_or_else(Vec::new, |listing| tuner.read_passes(&listing)))
    }

    async fn ask(&self, command: Option<Command>) -> Result<Option<Arc<StepResult>>, Halt> {
        let Some(command) = command else {
            return Ok(None);
        };
        let mut session = self.open(&self.units[0].toolchain);
        Ok(Some(session.run_unlogged(&command, self.sources).await?))
    }

    /// What the output holds and calls, and what the inliner said. What the source defines may take a
    /// second compile, so it is asked only `with_outline`.
    pub async fn build(
        &self,
        changes: &[FlagChange],
        with_outline: bool,
    ) -> Result<UnitFacts, Setback> {
        let mut evidence = Evidence {
            module: Module::unreadable(),
            ..Evidence::default()
        };
        match self.links.last() {
            Some(link) => self.link(link, changes, &mut evidence).await?,
            None => self.compile(changes, with_outline, &mut evidence).await?,
        }
        Ok(UnitFacts::new(self.place.clone(), self.side, evidence))
    }

    /// The code of every function. `None` where the step makes none of this form.
    pub async fn code(&self, form: Form) -> Result<Option<Vec<Body>>, Setback> {
        let maker = self.maker();
        let Some(shown) = maker.tuner().show(maker, self.side, form) else {
            return Ok(None);
        };
        let (toolchain, mut files) = match maker {
            Maker::Compile(_) => (&self.units[0].toolchain, self.sources.clone()),
            Maker::Link(_) => (&self.toolchain, self.inputs_of_link(&[]).await?),
        };
        self.open(toolchain)
            .run_all(&shown.commands, &mut files)
            .await?;
        Ok(files.get(&shown.file).map(shown.read))
    }

    async fn compile(
        &self,
        changes: &[FlagChange],
        with_outline: bool,
        evidence: &mut Evidence,
    ) -> Result<(), Setback> {
        let unit = &self.units[0];
        let mut session = self.open(&unit.toolchain);
        let mut headers = Vec::new();
        if changes.iter().all(FlagChange::spares_the_front_end) {
            headers = precompiled::headers(&mut session, unit).await?;
        }
        let compile = changed_compile(unit, changes);
        let command = compile.compiler().explained(&compile, &headers);
        let result = succeed(&mut session, &command, self.sources).await?;
        let compiled = Compiled {
            compile: &compile,
            result: &result,
            failure: None,
            was_explained: true,
            headers: &headers,
            may_force: unit.may_force,
            may_have_inline_bodies: unit.may_have_inline_bodies,
        };
        let mut questions = compile.compiler().read(compiled, self.side, evidence);
        questions.retain(|question| with_outline || question.check == Gap::SYMBOLS);
        let asking = session.follow_up(questions, self.sources, None, evidence);
        Ok(asking.await?)
    }

    async fn link(
        &self,
        link: &LinkCommand,
        changes: &[FlagChange],
        evidence: &mut Evidence,
    ) -> Result<(), Setback> {
        let mut files = self.inputs_of_link(changes).await?;
        let link = changed_link(link, changes);
        let mut session = self.open(&self.toolchain);
        let Some(result) = session.run_all(&link.commands(), &mut files).await? else {
            return Ok(());
        };
        let linked = Linked {
            link: &link,
            result: &result,
            finished: &[],
        };
        let questions = link.compiler().read_link(linked, self.side, evidence);
        Ok(session.follow_up(questions, &files, None, evidence).await?)
    }

    /// The sources, the objects, and the targets before the last.
    async fn inputs_of_link(&self, changes: &[FlagChange]) -> Result<Files, Setback> {
        let mut files = self.sources.clone();
        for unit in &self.units {
            let command = changed_compile(unit, changes).plain();
            let result = succeed(&mut self.open(&unit.toolchain), &command, self.sources).await?;
            files.extend(result.files.clone());
        }
        for link in &self.links[..self.links.len().saturating_sub(1)] {
            let commands = changed_link(link, changes).commands();
            self.open(&self.toolchain)
                .run_all(&commands, &mut files)
                .await?;
        }
        Ok(files)
    }

    fn open(&self, toolchain: &str) -> Session<'_> {
        Session::new(self.farm, &self.toolchains[toolchain], self.place.name())
    }
}

async fn succeed(
    session: &mut Session<'_>,
    command: &Command,
    files: &Files,
) -> Result<Arc<StepResult>, Setback> {
    let result = session.run_unlogged(command, files).await?;
    require_success(command, &result)?;
    Ok(result)
}

fn changed_compile(unit: &UnitPlan, changes: &[FlagChange]) -> Compile {
    let mut compile = unit.compile.clone();
    for change in changes {
        change.apply(&unit.name, &mut compile.flags);
    }
    compile
}

fn changed_link(link: &LinkCommand, changes: &[FlagChange]) -> LinkCommand {
    let mut changed = link.clone();
    for change in changes {
        change.apply(&link.output, &mut changed.flags);
    }
    changed.lto |= flags::lto(&changed.flags);
    changed.rdc |= flags::rdc(&changed.flags);
    changed
}
