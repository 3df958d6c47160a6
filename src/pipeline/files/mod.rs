//! Files that are already built, as a front end.

mod bitcode;
mod contents;
mod copies;
mod needed;
mod plugins;
mod scripts;

use std::{
    collections::HashSet,
    mem,
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;

use self::contents::Contents;
use super::{Farm, conductor::FrontEnd, paths::real_path};
use crate::{
    binary::{self, Content, Piece, names},
    facts::{Evidence, Observation, ObservedLink, ObservedUnit, UnitFacts},
    input::files::{self, BuiltFile, FileKind},
    link::Resolver,
    model::{Blob, Definition, Gap, Linkage, NamedPlugins, Place, Side, UnitId},
    rules::{Origin, Sources},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] files::Error),
    #[error("{file}: {source}")]
    Unreadable { file: String, source: binary::Error },
    #[error("{file}: it is a linker script, and {cause}")]
    Script { file: String, cause: String },
    #[error("{file}: {source}")]
    Bitcode {
        file: String,
        source: bitcode::Error,
    },
    #[error("{0}: it is no shared library, so it cannot be a plug-in")]
    NoPlugin(String),
    #[error("a plug-in needs the program that opens it: name that too")]
    NoProgram,
}

impl Error {
    /// Otherwise the file may be sound, and only beyond linkfarm.
    pub fn is_damage(&self) -> bool {
        !matches!(
            self,
            Self::Bitcode { .. } | Self::Input(files::Error::TooLarge(_))
        )
    }

    /// Otherwise the files may be sound, and this machine cannot tell.
    pub fn is_bad_input(&self) -> bool {
        !matches!(
            self,
            Self::Bitcode {
                source: bitcode::Error::NoReader(_),
                ..
            }
        )
    }
}

pub struct BuiltFiles<'a> {
    farm: &'a Farm,
    paths: &'a [PathBuf],
    pub plugins: NamedPlugins<PathBuf>,
    /// Whether more than one file is read.
    has_company: bool,
    /// The toolchain that reads bitcode, if the user named one.
    reader: Option<&'a str>,
    /// One for each unit of the observation.
    pub files: Vec<BuiltFile>,
    pub(super) units: Vec<ObservedUnit>,
    /// The first that holds code for another CPU.
    foreign_unit: Option<UnitId>,
}

/// A built file does not say who wrote it, nor whether a scope is a class or a namespace.
impl Sources for BuiltFiles<'_> {
    fn origin(&self, facts: &UnitFacts, raw: &str) -> Origin {
        origin_by_name(facts, raw)
    }

    fn may_be_namespace(&self, _word: &str) -> bool {
        false
    }
}

pub(super) fn origin_by_name(facts: &UnitFacts, raw: &str) -> Origin {
    if !names::is_standard(raw) {
        return Origin::User;
    }
    // Such a body is that of one of the library's `extern template`s.
    if facts.definition(raw) == Definition::InlineOnly {
        return Origin::System;
    }
    Origin::Unknown
}

impl FrontEnd for BuiltFiles<'_> {
    type Error = Error;

    async fn observe(&mut self) -> Result<Observation, Error> {
        let mut paths = scripts::opened(self.farm, self.paths).await?;
        paths.extend(self.plugins.iter().map(|(path, _)| path.clone()));
        self.has_company = paths.len() > 1;
        for path in paths.iter().unique_by(|path| real_path(path)) {
            self.add_file(path, path.display().to_string()).await?;
        }
        let has_host_code = self.units.iter().any(|unit| unit.on(Side::Host).is_some());
        let system = if has_host_code {
            self.farm.host_libraries().await
        } else {
            Vec::new()
        };
        let mut program = files::program(&self.files, &system, self.members_repeat_a_name());
        needed::narrow_links(&mut program, &self.units);
        plugins::add_to(&mut program, &self.plugins)?;
        let mut observed = Observation {
            links: program
                .links
                .iter()
                .map(|_| ObservedLink::untried(Vec::new()))
                .collect(),
            program: Arc::new(program),
            units: mem::take(&mut self.units),
            has_worked: false,
        };
        self.note_foreign_system(&mut observed);
        Ok(observed)
    }
}

impl<'a> BuiltFiles<'a> {
    pub fn new(farm: &'a Farm, paths: &'a [PathBuf], reader: Option<&'a str>) -> Self {
        Self {
            farm,
            paths,
            plugins: NamedPlugins::default(),
            has_company: true,
            reader,
            files: Vec::new(),
            units: Vec::new(),
            foreign_unit: None,
        }
    }

    /// `file` is its name in records and findings.
    pub(super) async fn add_file(&mut self, path: &Path, file: String) -> Result<(), Error> {
        let bytes = files::read_built(path)?;
        let first = self.units.len();
        let pieces = binary::pieces(&bytes).map_err(|source| Error::Unreadable {
            file: file.clone(),
            source,
        })?;
        let is_one_module = matches!(
            &pieces[..],
            [Piece {
                member: None,
                gpu: None,
                ..
            }]
        );
        for (member, pieces) in by_member(pieces) {
            let mut contents = match member {
                Some(member) => Contents::new(format!("{file}({member})"), FileKind::ArchiveMember),
                None => Contents::new(file.clone(), FileKind::Object),
            };
            for Piece { gpu, content, .. } in pieces {
                match self.read_piece(&gpu, content, &mut contents).await {
                    Ok(()) => {}
                    Err(source) if is_one_module => return Err(Error::Bitcode { file, source }),
                    Err(cause) => contents.add_unread(gpu.as_deref(), cause),
                }
            }
            self.add_units(contents);
        }
        copies::attach_all(&mut self.units[first..], &file, &bytes, self.has_company);
        Ok(())
    }

    async fn read_piece(
        &mut self,
        gpu: &Option<String>,
        content: Content,
        contents: &mut Contents,
    ) -> Result<(), bitcode::Error> {
        match content {
            Content::Ir(ir) => contents.add_ir(gpu.clone(), &ir),
            Content::Bitcode(bytes) => self.read_bitcode(gpu, bytes, contents).await?,
            Content::Machine {
                module,
                side,
                role,
                awaits_link,
                is_native,
            } => {
                if side == Side::Host && !is_native {
                    self.foreign_unit.get_or_insert(self.units.len());
                }
                let evidence = Evidence {
                    module,
                    deferred: awaits_link,
                    ..Evidence::default()
                };
                contents.add_machine_code(gpu.clone(), side, role, evidence);
            }
            Content::Unread(cause) => contents.add_unread(gpu.as_deref(), cause),
        }
        Ok(())
    }

    /// A file is refused only if none of its modules can be read.
    async fn read_bitcode(
        &self,
        gpu: &Option<String>,
        bytes: Blob,
        contents: &mut Contents,
    ) -> Result<(), bitcode::Error> {
        let modules = binary::bitcode::modules(bytes);
        let count = modules.len();
        let mut errors = Vec::new();
        for module in modules {
            match bitcode::read(self.farm, module, self.reader).await {
                Ok(ir) => contents.add_ir(gpu.clone(), &ir),
                Err(error) => errors.push(error),
            }
        }
        let none_was_read = errors.len() == count;
        for error in errors {
            if none_was_read {
                return Err(error);
            }
            contents.add_unread(gpu.as_deref(), format!("one of its modules: {error}"));
        }
        Ok(())
    }

    /// Host code and the code for the first GPU make one unit, and each further GPU's makes another.
    fn add_units(&mut self, contents: Contents) {
        let has_several_gpus = contents.by_gpu.keys().flatten().count() > 1;
        let first = self.units.len();
        for (gpu, (side, mut parts)) in contents.by_gpu {
            let name = match &gpu {
                Some(gpu) if has_several_gpus => format!("{} [{gpu}]", contents.name),
                _ => contents.name.clone(),
            };
            let place = if contents.kind.is_linked() {
                Place::Target
            } else {
                Place::Unit
            };
            let evidence = if parts.len() == 1 {
                parts.remove(0)
            } else {
                Evidence::merged(parts.iter())
            };
            let facts = UnitFacts::new(place(name.clone()), side, evidence);

            let further_gpu = match self.units.get_mut(first) {
                Some(unit) if unit.on(side).is_none() => {
                    unit.facts.push(facts);
                    continue;
                }
                Some(_) => gpu,
                None => None,
            };
            let unit = ObservedUnit {
                facts: vec![facts],
                links_device_alone: contents.has_finished_device_code,
                ..ObservedUnit::unread(&name)
            };
            self.add_unit(unit, contents.kind, further_gpu);
        }
        if self.units.len() == first {
            self.add_unit(ObservedUnit::unread(&contents.name), contents.kind, None);
        }
        self.units[first].gaps = contents.gaps;
    }

    pub(super) fn add_unit(
        &mut self,
        unit: ObservedUnit,
        kind: FileKind,
        further_gpu: Option<String>,
    ) {
        self.files.push(BuiltFile {
            name: unit.name.clone(),
            kind,
            further_gpu,
        });
        self.units.push(unit);
    }

    /// Built files name no compiler, so this machine's libraries stand in for those of any system.
    fn note_foreign_system(&self, observed: &mut Observation) {
        let Some(unit) = self.foreign_unit else {
            return;
        };
        let program = files::as_one_link(&self.files);
        let last = program.links.len() - 1;
        let open = Resolver::new(&program, &*observed)
            .resolve(last, Side::Host)
            .unresolved();
        // A linked file's versions show which of its needs its own system supplied.
        let is_unproven = |facts: &UnitFacts| {
            let mut needs = facts.evidence.module.needed();
            needs.any(|(raw, symbol)| !symbol.versioned && open.binary_search(raw).is_ok())
        };
        if observed
            .units
            .iter()
            .filter_map(|unit| unit.on(Side::Host))
            .any(is_unproven)
        {
            let why = "it is for another CPU, and this machine's C and C++ libraries stood in for that system's";
            let unit = &mut observed.units[unit];
            unit.gaps.push(Gap::not_tried(Gap::LINK, &unit.name, why));
        }
    }

    fn members_repeat_a_name(&self) -> bool {
        let mut defined = HashSet::new();
        for (file, unit) in self.files.iter().zip(&self.units) {
            if file.kind != FileKind::ArchiveMember {
                continue;
            }
            for facts in &unit.facts {
                for (raw, symbol) in &facts.evidence.module.symbols {
                    if symbol.linkage == Linkage::External
                        && !defined.insert((&file.further_gpu, facts.side, raw))
                    {
                        return true;
                    }
                }
            }
        }
        false
    }
}

/// A member's device code follows its host code, and two members may share a name.
fn by_member(pieces: Vec<Piece>) -> Vec<(Option<String>, Vec<Piece>)> {
    let mut members: Vec<(Option<String>, Vec<Piece>)> = Vec::new();
    for piece in pieces {
        match members.last_mut() {
            Some((member, pieces)) if piece.gpu.is_some() && *member == piece.member => {
                pieces.push(piece)
            }
            _ => members.push((piece.member.clone(), vec![piece])),
        }
    }
    members
}
