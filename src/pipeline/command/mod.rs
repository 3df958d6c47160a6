//! A pasted link command as a front end. The link really runs, and its inputs are read as built files.

mod indirect;
mod inputs;
mod missing;
mod nearby;
mod rehearsal;
mod sources;

use std::{collections::HashSet, env, fs, io, mem, path::PathBuf, slice, sync::Arc};

pub use self::rehearsal::Ending;
use self::{inputs::Inputs, rehearsal::Rehearsal};
use super::{
    Farm, Halt, LinkLine,
    conductor::FrontEnd,
    files::{self, BuiltFiles},
    link_inputs::Survey,
};
use crate::{
    binary::names,
    engine::ExecTarget,
    facts::{LinkResult, Observation, ObservedLink, ObservedUnit, UnitFacts},
    input::project::pasted::PastedLink,
    link::{Binding, Resolver, Why, device_image_name},
    model::{
        DeviceLink, Files, Finding, Gap, Language, LinkId, Program, Side, Unit, text::file_name,
    },
    rules::{Origin, Sources},
    toolchain::{flags, linker},
};

/// The command's own link. The others stand for libraries that were linked before.
pub const OWN_LINK: LinkId = 0;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}: there is no such program")]
    NoProgram(String),
    #[error(
        "`{0}` is no link command: it answers neither as a driver of gcc's or clang's kind nor as a linker"
    )]
    NoDriver(String),
    #[error("{0}")]
    Missing(String),
    #[error(transparent)]
    Damaged(files::Error),
    #[error("cannot write a temporary file: {0}")]
    Scratch(#[from] io::Error),
    #[error(transparent)]
    Halted(#[from] Halt),
}

impl Error {
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Scratch(_) | Self::Halted(_))
    }
}

pub struct GivenLink<'a> {
    farm: &'a Arc<Farm>,
    pasted: &'a PastedLink,
    /// Of the command itself.
    pub ending: Ending,
    /// The names of those that were read only because they define what the link lacks.
    nearby_units: HashSet<String>,
}

impl Sources for GivenLink<'_> {
    fn origin(&self, facts: &UnitFacts, raw: &str) -> Origin {
        match Origin::of(facts, raw) {
            Origin::Unknown => files::origin_by_name(facts, raw),
            placed => placed,
        }
    }

    fn may_be_namespace(&self, _word: &str) -> bool {
        false
    }
}

impl FrontEnd for GivenLink<'_> {
    type Error = Error;

    async fn observe(&mut self) -> Result<Observation, Error> {
        let (farm, pasted) = (self.farm, self.pasted);
        let rehearsal = Rehearsal::new(farm, pasted)?;
        rehearsal.check_tool().await?;
        sources::check(pasted)?;
        self.ending = rehearsal.link().await?;

        let own_link = inputs::link(Some(pasted.output.clone()), pasted.kind(), Vec::new());
        let mut inputs = Inputs::new(BuiltFiles::new(farm, &[], None), &pasted.folder, own_link);
        sources::add(farm, pasted, &rehearsal, &self.ending, &mut inputs).await?;
        if inputs.built.units.iter().any(|unit| unit.failure.is_some()) {
            inputs.links.clear();
            return Ok(self.observation(&mut inputs, Vec::new()));
        }

        let argv = described(pasted);
        let launch = Some(&rehearsal.launch);
        let no_files = Files::new();
        let survey = farm
            .survey(launch, &line(&argv, pasted, &no_files, &inputs))
            .await?;
        if self.ending.failure.is_some() {
            missing::check(pasted, &survey, &self.ending.messages)?;
        }
        inputs.toolchain_folders = toolchain_folders(pasted, &survey);
        let gaps = self.read_own_files(&survey, &mut inputs).await?;
        indirect::add(farm, pasted, &survey, &mut inputs).await?;

        let line = line(&argv, pasted, &no_files, &inputs);
        let (mut items, options) =
            Box::pin(farm.read_link_line(&ExecTarget::Host, launch, &line)).await?;
        inputs.shorten_names(&mut items);
        inputs.links[OWN_LINK].items = items;
        inputs.links[OWN_LINK].options = options;
        let observed = self.observation(&mut inputs, gaps.clone());
        let wanted = self.missed_names(&observed);
        if wanted.is_empty() {
            return Ok(observed);
        }
        inputs.built.units = observed.units;
        let first_nearby = inputs.built.units.len();
        nearby::add(farm, wanted, &survey, &mut inputs).await?;
        for unit in &mut inputs.built.units[first_nearby..] {
            unit.gaps.clear();
            self.nearby_units.insert(unit.name.clone());
        }
        Ok(self.observation(&mut inputs, gaps))
    }

    /// What is wrong only among files that the command does not name is not its concern.
    fn settle(&mut self, _: &Observation, mut findings: Vec<Finding>) -> Option<Vec<Finding>> {
        findings.retain(|finding| {
            finding.target.as_ref() == Some(&self.pasted.output)
                || finding
                    .sites()
                    .any(|site| !self.nearby_units.contains(&site.unit))
        });
        Some(findings)
    }
}

impl<'a> GivenLink<'a> {
    pub fn new(farm: &'a Arc<Farm>, pasted: &'a PastedLink) -> Self {
        Self {
            farm,
            pasted,
            ending: Ending::default(),
            nearby_units: HashSet::new(),
        }
    }

    /// A file that linkfarm cannot read is an error if the link failed over it too, and else a gap.
    async fn read_own_files(
        &self,
        survey: &Survey,
        inputs: &mut Inputs<'_>,
    ) -> Result<Vec<Gap>, Error> {
        let mut gaps = Vec::new();
        for file in &survey.files {
            if !inputs.is_own(file) {
                continue;
            }
            match inputs.add(&file.path).await {
                Ok(_) => {}
                Err(error) if error.is_damage() && self.has_failed_over(&file.path) => {
                    return Err(Error::Damaged(error));
                }
                Err(error) if file.names.is_ok() || !error.is_damage() => {
                    gaps.push(Gap::failed(
                        Gap::SYMBOLS,
                        inputs.name(&file.path),
                        error.to_string(),
                    ));
                }
                // The survey could not read it either, so the link has an opaque item for it.
                Err(_) => {}
            }
        }
        Ok(gaps)
    }

    /// The raw names that the linker missed, and that no file on the link defines.
    fn missed_names(&self, observed: &Observation) -> HashSet<String> {
        let printed = match &self.ending.failure {
            Some(failure) if !failure.undefined.is_empty() => &failure.undefined,
            _ => return HashSet::new(),
        };
        let resolution = Resolver::new(&observed.program, observed).resolve(OWN_LINK, Side::Host);
        let host_code = observed.units.iter().filter_map(|unit| unit.on(Side::Host));
        let needs = host_code.flat_map(|facts| facts.evidence.module.needed());
        let mut missed: HashSet<String> = needs.map(|(raw, _)| raw.clone()).collect();
        missed.extend(resolution.unresolved());
        missed.retain(|raw| {
            resolution.binding_among_known(raw) == Binding::Unresolved(Why::NoDefinition)
        });
        missed.retain(|raw| printed.iter().any(|name| names::names_symbol(name, raw)));
        // Every program has one.
        missed.remove("main");
        missed
    }

    /// A linker passes over an empty file, and then misses the names that it should have held.
    fn has_failed_over(&self, path: &str) -> bool {
        let Some(failure) = &self.ending.failure else {
            return false;
        };

        let is_empty = fs::metadata(path).is_ok_and(|file| file.len() == 0);
        self.ending.messages.contains(file_name(path))
            || (is_empty && !failure.undefined.is_empty())
    }

    fn observation(&self, inputs: &mut Inputs, mut gaps: Vec<Gap>) -> Observation {
        let units = mem::take(&mut inputs.built.units);
        gaps.extend(inputs.gap_of_further_gpus(&units, &self.pasted.output));
        let mut links: Vec<ObservedLink> = inputs.links.iter().map(|_| linked()).collect();
        if let Some(own) = links.get_mut(OWN_LINK) {
            own.gaps = gaps;
            if let Some(failure) = &self.ending.failure {
                own.result = LinkResult::Failed(failure.clone());
            }
            // Intermediate code is optimised whether or not the link's command asks for that.
            let mut host_code = units.iter().filter_map(|unit| unit.on(Side::Host));
            inputs.links[OWN_LINK].options.optimises |=
                host_code.any(|facts| facts.evidence.deferred);
            if self.ending.failure.is_none() && units.iter().any(is_device_image) {
                inputs.links[OWN_LINK].options.device_link = DeviceLink::Nvlink;
            }
        }
        let names = units.iter().map(|unit| Unit {
            name: unit.name.clone(),
        });
        let program = Program {
            units: names.collect(),
            links: inputs.links.clone(),
        };
        Observation {
            program: Arc::new(program),
            units,
            links,
            has_worked: false,
        }
    }
}

/// As the command sees it, which may set a variable for itself.
fn variable(pasted: &PastedLink, name: &str) -> Option<String> {
    let given = pasted.tool.launch.environment.get(name).map(String::from);
    given.or_else(|| env::var(name).ok())
}

/// A driver adds the folders of `LIBRARY_PATH` to its own, and those may well be the user's.
fn toolchain_folders(pasted: &PastedLink, survey: &Survey) -> Vec<PathBuf> {
    let list = variable(pasted, "LIBRARY_PATH").unwrap_or_default();
    let named = list.split(':').map(|folder| pasted.folder.join(folder));
    let of_user: Vec<_> = named.filter_map(|path| path.canonicalize().ok()).collect();
    let added = survey.system_folders.iter().map(PathBuf::from);
    added.filter(|folder| !of_user.contains(folder)).collect()
}

/// Whether a unit is the object of `nvcc -dlink`, so that nvlink has already accepted the device code.
fn is_device_image(unit: &ObservedUnit) -> bool {
    let host = unit.on(Side::Host).into_iter();
    let mut symbols = host.flat_map(|facts| &facts.evidence.module.symbols);
    unit.links_device_alone
        && symbols.any(|(raw, it)| it.linkage.is_global() && device_image_name(raw).is_some())
}

fn linked() -> ObservedLink {
    ObservedLink {
        result: LinkResult::Linked,
        ..ObservedLink::untried(Vec::new())
    }
}

fn line<'a>(
    argv: &'a [String],
    pasted: &'a PastedLink,
    files: &'a Files,
    inputs: &'a Inputs,
) -> LinkLine<'a> {
    LinkLine {
        argv,
        folders: slice::from_ref(&pasted.folder),
        files,
        own: &inputs.own,
    }
}

/// The command in words from which the driver's part can be told without its inputs.
fn described(pasted: &PastedLink) -> Vec<String> {
    let mut argv = vec![pasted.tool.program.clone()];
    argv.extend(pasted.described_arguments());
    if pasted.is_partial() {
        argv.retain(|word| !linker::PARTIAL.contains(&word.trim_start_matches("-Wl,")));
        if !pasted.is_bare {
            argv.extend(["-shared", "-nostdlib"].map(String::from));
        }
    }
    if pasted.is_device_link() {
        argv.retain(|word| !flags::nvcc::DEVICE_LINK.contains(&word.as_str()));
        argv.push("-shared".into());
    }
    if pasted
        .sources
        .iter()
        .any(|source| source.language() == Some(Language::Hip))
    {
        argv.push("--hip-link".into());
    }
    argv
}
