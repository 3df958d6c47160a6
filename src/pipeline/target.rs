//! Makes a case's targets, and checks that they leave nothing undefined.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

use super::{Halt, LinkLine, OwnInput, Session, link_step, session::failure};
use crate::{
    binary::{Signatures, names},
    engine::ExecTarget,
    facts::{Failure, LinkResult, Observation, ObservedLink, UnitFacts},
    input::case::{Plan, TargetPlan},
    link::{Binding, Definer, Resolver, Why},
    model::{
        Files, Gap, Link, LinkId, LinkItem, LinkKind, LinkOptions, Outcome, Place, Side,
        StepResult, TargetKind, UnitId,
    },
    toolchain::messages::listing,
};

/// The targets of one cell, as far as they are built.
pub struct Targets<'a> {
    sources: &'a Files,
    observed: &'a mut Observation,
    /// The case's files, the objects, and the targets that have linked.
    files: &'a mut Files,
    /// What each object and each earlier target is to a link.
    own: HashMap<String, OwnInput>,
}

impl<'a> Targets<'a> {
    pub fn new(
        plan: &Plan,
        sources: &'a Files,
        observed: &'a mut Observation,
        files: &'a mut Files,
    ) -> Self {
        let objects = plan.units.iter().enumerate();
        let own = objects
            .map(|(id, unit)| (unit.compile.object.clone(), OwnInput::Object(id)))
            .collect();
        Self {
            sources,
            observed,
            files,
            own,
        }
    }

    /// Adds the next target to the program, and says how it failed if it did.
    pub async fn build(
        &mut self,
        session: &mut Session<'_>,
        plan: &TargetPlan<'_>,
    ) -> Result<Option<Failure>, Halt> {
        let id = self.observed.links.len();
        let link = self.describe(session, plan).await?;
        note_outside_inputs(session, &link);
        Arc::make_mut(&mut self.observed.program).links.push(link);
        self.observed.links.push(ObservedLink {
            facts: Vec::new(),
            result: LinkResult::Linked,
            gaps: Vec::new(),
        });

        let failure = self.make_and_check(session, plan, id).await?;
        if let Some(failure) = &failure {
            let link = &mut self.observed.links[id];
            link.result = LinkResult::Failed(failure.clone());
            if failure.outcome == Outcome::Indeterminate {
                let gap = Gap::failed(Gap::LINK, &plan.target.name, &failure.reason);
                link.gaps.push(gap);
            }
        }
        match plan.target.kind {
            TargetKind::Executable => {}
            TargetKind::Shared => self.offer(plan, OwnInput::Shared(id)),
            TargetKind::Archive | TargetKind::Bitcode => {
                let members = [
                    self.units_of(&plan.link.inputs),
                    self.units_of(&plan.link.libraries),
                ]
                .concat();
                self.offer(plan, OwnInput::Archive(members));
            }
        }
        Ok(failure)
    }

    fn offer(&mut self, plan: &TargetPlan, input: OwnInput) {
        self.own.insert(plan.target.name.clone(), input);
    }

    /// The target as the resolver sees it.
    async fn describe(&self, session: &Session<'_>, plan: &TargetPlan<'_>) -> Result<Link, Halt> {
        let name = Some(plan.target.name.clone());
        let kind = match plan.target.kind {
            TargetKind::Executable => LinkKind::Executable,
            TargetKind::Shared => LinkKind::Shared,
            TargetKind::Archive | TargetKind::Bitcode => {
                let items = self.collection(plan);
                return Ok(Link {
                    name,
                    kind: LinkKind::Collection,
                    items,
                    options: LinkOptions::default(),
                });
            }
        };
        let command = plan.link.plain();
        let line = LinkLine {
            argv: &command.argv,
            folders: &[],
            files: self.sources,
            own: &self.own,
        };
        let (items, mut options) = session.farm.link_inputs(session.toolchain, &line).await?;
        options.optimises |= plan.link.lto;
        Ok(Link {
            name,
            kind,
            items,
            options,
        })
    }

    /// An archive or a bitcode module holds all its inputs, and of its libraries what they need.
    fn collection(&self, plan: &TargetPlan) -> Vec<LinkItem> {
        let mut items: Vec<_> = self
            .units_of(&plan.link.inputs)
            .into_iter()
            .map(LinkItem::Object)
            .collect();
        items.push(LinkItem::Archive {
            name: format!("the libraries of {}", plan.target.name),
            members: self.units_of(&plan.link.libraries),
            whole: false,
        });
        items
    }

    fn units_of(&self, inputs: &[String]) -> Vec<UnitId> {
        let mut units = Vec::new();
        for input in inputs {
            match self.own.get(input) {
                Some(OwnInput::Object(unit)) => units.push(*unit),
                Some(OwnInput::Archive(members)) => units.extend(members),
                Some(OwnInput::Shared(_)) | None => {}
            }
        }
        units
    }

    async fn make_and_check(
        &mut self,
        session: &mut Session<'_>,
        plan: &TargetPlan<'_>,
        id: LinkId,
    ) -> Result<Option<Failure>, Halt> {
        let name = &plan.target.name;
        let mut inputs = self.files_for(plan, id);
        let result = match link_step::make(session, plan, inputs.clone()).await? {
            Ok(result) => result,
            Err(failure) => return Ok(Some(failure)),
        };
        let Some(output) = result.files.get(name) else {
            let reason = "the linker wrote no output, and gave no error";
            return Ok(Some(Failure::new(Outcome::LinkError, reason)));
        };
        self.files.insert(name.clone(), output.clone());
        self.read_output(session, plan, id, &result).await?;

        // Linkers let a shared library or a bitcode module need what nobody has.
        if matches!(
            plan.target.kind,
            TargetKind::Executable | TargetKind::Archive
        ) {
            return Ok(None);
        }
        let Some(undefined) = self.open_needs(plan, id) else {
            return Ok(Some(not_checked(name, "could not be read")));
        };
        if undefined.is_empty() {
            return Ok(None);
        }
        if plan.target.kind == TargetKind::Shared {
            return link_strictly(session, plan, &inputs, undefined).await;
        }
        // This step is only for the log, so that the failure can be repeated by hand.
        inputs.insert(name.clone(), output.clone());
        session.run(&plan.link.lacking(&undefined), &inputs).await?;
        Ok(Some(left_undefined(undefined)))
    }

    /// A step that sees only what it can use is the same step in more cells.
    fn files_for(&self, plan: &TargetPlan, id: LinkId) -> Files {
        let program = &self.observed.program;
        let mut used: Vec<&String> = plan
            .link
            .inputs
            .iter()
            .chain(&plan.link.libraries)
            .chain(&plan.named_by_flags)
            .collect();
        for library in program.shared_libraries_of(id) {
            used.extend(&program.links[library].name);
        }
        let mut files = self.sources.clone();
        for name in used {
            if let Some(file) = self.files.get(name) {
                files.insert(name.clone(), file.clone());
            }
        }
        files
    }

    async fn read_output(
        &mut self,
        session: &mut Session<'_>,
        plan: &TargetPlan<'_>,
        id: LinkId,
        result: &StepResult,
    ) -> Result<(), Halt> {
        let (mut output, mut gaps) = (Vec::new(), Vec::new());
        for side in [Side::Host, Side::Device] {
            let members = self.linked_in(id, side);
            if !members.is_empty() {
                let evidence = link_step::read(session, plan, side, &members, result).await?;
                gaps.extend(evidence.gaps(&plan.target.name, side));
                output.push(UnitFacts::new(
                    Place::Target(plan.target.name.clone()),
                    side,
                    evidence,
                ));
            }
        }
        self.observed.links[id].facts = output;
        self.observed.links[id].gaps = gaps;
        Ok(())
    }

    fn linked_in(&self, id: LinkId, side: Side) -> Vec<&UnitFacts> {
        let observed = &*self.observed;
        let units = units_without_a_search(&observed.program.links[id]).unwrap_or_else(|| {
            let resolver = Resolver::new(&observed.program, observed);
            resolver.resolve(id, side).linked_in().collect()
        });
        let units = units.into_iter().map(|unit| &observed.units[unit]);
        units.filter_map(|unit| unit.on(side)).collect()
    }

    /// What the output needs, may not leave undefined, and gets from none of the case's libraries.
    /// `None` if it could not be read.
    fn open_needs(&self, plan: &TargetPlan, id: LinkId) -> Option<Vec<String>> {
        let observed = &*self.observed;
        let mut output: Vec<&UnitFacts> = observed.links[id].facts.iter().collect();
        output.retain(|facts| plan.target.kind == TargetKind::Bitcode || facts.side == Side::Host);
        if output.is_empty()
            || output
                .iter()
                .any(|facts| facts.evidence.module.is_unreadable())
        {
            return None;
        }

        let resolution =
            LazyCell::new(|| Resolver::new(&observed.program, observed).resolve(id, Side::Host));
        let mut open = Vec::new();
        for (raw, symbol) in output
            .iter()
            .flat_map(|facts| facts.evidence.module.needed())
        {
            if symbol.versioned || names::is_among(&plan.target.allow_undefined, raw) {
                continue;
            }
            if !is_from_own_library(&resolution.binding_among_known(raw)) {
                open.push(raw.clone());
            }
        }
        open.sort();
        open.dedup();
        Some(open)
    }
}

/// The units of a link. `None` if some stand in an archive, as only resolving then tells which are taken.
fn units_without_a_search(link: &Link) -> Option<BTreeSet<UnitId>> {
    let mut units = BTreeSet::new();
    for item in LinkItem::flatten(&link.items) {
        match item {
            LinkItem::Object(unit) => {
                units.insert(*unit);
            }
            LinkItem::Archive { members, .. } if !members.is_empty() => return None,
            _ => {}
        }
    }
    Some(units)
}

/// The resolver reads these itself, and a linker need not read them all.
fn note_outside_inputs(session: &mut Session, link: &Link) {
    if session.toolchain.site != ExecTarget::Host {
        return;
    }
    for item in LinkItem::flatten(&link.items) {
        if let LinkItem::External { file, .. } = item
            && file.path.starts_with('/')
        {
            let footprint = session.farm.engine.footprint_of_file(Path::new(&file.path));
            session.footprint.add(&footprint);
        }
    }
}

/// The loader also finds a name in the library of a library.
fn is_from_own_library(binding: &Binding) -> bool {
    matches!(
        binding,
        Binding::To {
            winner: Definer::Library(_),
            ..
        } | Binding::Unresolved(Why::Indirect(Definer::Library(_)))
    )
}

/// A system library may supply some of the `open` names, and the linker has the last word on that.
async fn link_strictly(
    session: &mut Session<'_>,
    plan: &TargetPlan<'_>,
    inputs: &Files,
    mut open: Vec<String>,
) -> Result<Option<Failure>, Halt> {
    let command = plan.link.strictly();
    let result = session.run(&command, inputs).await?;
    let Some(failure) = failure(&command, &result)? else {
        return Ok(None);
    };
    if failure.outcome != Outcome::UndefinedSymbol {
        let what = format!("linked, but not a second time ({})", failure.reason);
        return Ok(Some(not_checked(&plan.target.name, &what)));
    }
    let signatures = Signatures::of(open.iter().map(String::as_str));
    open.retain(|raw| {
        failure
            .undefined
            .iter()
            .any(|printed| signatures.may_mean(printed, raw))
    });
    if open.is_empty() {
        // It failed only over what is allowed, which is no failure of the cell.
        session.log.pop();
        return Ok(None);
    }
    Ok(Some(left_undefined(open)))
}

/// The outcome rests on the check after the link, so without that there is none.
fn not_checked(target: &str, what_happened: &str) -> Failure {
    let reason = format!("{target} {what_happened}, so what it leaves undefined is not known");
    Failure::new(Outcome::Indeterminate, reason)
}

fn left_undefined(undefined: Vec<String>) -> Failure {
    let reason = format!(
        "{}, though the link said nothing",
        listing("undefined", &undefined)
    );
    Failure {
        undefined,
        ..Failure::new(Outcome::UndefinedSymbol, reason)
    }
}
