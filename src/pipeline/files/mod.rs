//! Files that are already built, as a front end.

mod bitcode;

use std::{
    collections::{BTreeMap, HashSet},
    mem,
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;

use super::{Farm, conductor::FrontEnd};
use crate::{
    binary::{self, Content, Module, Piece, llvm::ir::Ir},
    facts::{Evidence, Observation, ObservedLink, ObservedUnit, UnitFacts},
    input::files::{self, BuiltFile, FileKind},
    model::{Linkage, Place, Side, UnitId},
    rules::{Origin, Sources},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] files::Error),
    #[error("{file}: {source}")]
    Unreadable { file: String, source: binary::Error },
    #[error("{file}: {source}")]
    Bitcode {
        file: String,
        source: bitcode::Error,
    },
}

impl Error {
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
    /// The toolchain that reads bitcode, if the user named one.
    reader: Option<&'a str>,
    /// One for each unit of the observation.
    pub files: Vec<BuiltFile>,
    units: Vec<ObservedUnit>,
}

/// What one object, member or linked file holds.
struct Contents {
    kind: FileKind,
    /// The file's own code comes first, and has no GPU.
    by_gpu: BTreeMap<Option<String>, (Side, Vec<Evidence>)>,
    has_finished_device_code: bool,
}

/// A built file does not say who wrote it, nor whether a scope is a class or a namespace.
impl Sources for BuiltFiles<'_> {
    fn origin(&self, _unit: UnitId, _facts: &UnitFacts, _raw: &str) -> Origin {
        Origin::User
    }

    fn is_namespace(&self, _word: &str) -> bool {
        false
    }
}

impl FrontEnd for BuiltFiles<'_> {
    type Error = Error;

    async fn observe(&mut self) -> Result<Observation, Error> {
        let real_path = |path: &&PathBuf| path.canonicalize().unwrap_or(path.to_path_buf());
        for path in self.paths.iter().unique_by(real_path) {
            self.add_file(path).await?;
        }
        let has_host_code = self.units.iter().any(|unit| unit.on(Side::Host).is_some());
        let system = if has_host_code {
            self.farm.host_libraries().await
        } else {
            Vec::new()
        };
        let program = files::program(&self.files, &system, self.members_repeat_a_name());
        Ok(Observation {
            links: program
                .links
                .iter()
                .map(|_| ObservedLink::untried(Vec::new()))
                .collect(),
            program: Arc::new(program),
            units: mem::take(&mut self.units),
        })
    }
}

impl<'a> BuiltFiles<'a> {
    pub fn new(farm: &'a Farm, paths: &'a [PathBuf], reader: Option<&'a str>) -> Self {
        Self {
            farm,
            paths,
            reader,
            files: Vec::new(),
            units: Vec::new(),
        }
    }

    async fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let file = path.display().to_string();
        let pieces = binary::pieces(&files::read(path)?).map_err(|source| Error::Unreadable {
            file: file.clone(),
            source,
        })?;
        for (member, pieces) in by_member(pieces) {
            let (name, kind) = match member {
                Some(member) => (format!("{file}({member})"), FileKind::ArchiveMember),
                None => (file.clone(), FileKind::Object),
            };
            let contents = self.read_pieces(pieces, kind).await;
            self.add_units(
                &name,
                contents.map_err(|source| Error::Bitcode {
                    file: file.clone(),
                    source,
                })?,
            );
        }
        Ok(())
    }

    async fn read_pieces(
        &self,
        pieces: Vec<Piece>,
        kind: FileKind,
    ) -> Result<Contents, bitcode::Error> {
        let mut contents = Contents {
            kind,
            by_gpu: BTreeMap::new(),
            has_finished_device_code: false,
        };
        for Piece { gpu, content, .. } in pieces {
            let is_embedded = gpu.is_some();
            let (side, evidence) = match content {
                Content::Ir(ir) => evidence_of_ir(&ir, is_embedded),
                Content::Bitcode(bytes) => evidence_of_ir(
                    &bitcode::read(self.farm, bytes, self.reader).await?,
                    is_embedded,
                ),
                Content::Machine {
                    mut module,
                    side,
                    linked,
                    awaits_link,
                } => {
                    contents.has_finished_device_code |= side == Side::Device;
                    if linked && !is_embedded {
                        contents.kind = kind_of_linked_file(&module);
                    }
                    // A program exports nothing, so that alone does not make a symbol hidden.
                    if contents.kind == FileKind::Program {
                        module
                            .symbols
                            .values_mut()
                            .for_each(|symbol| symbol.hidden = false);
                    }
                    (
                        side,
                        Evidence {
                            module,
                            deferred: awaits_link,
                            ..Evidence::default()
                        },
                    )
                }
            };
            let (_, parts) = contents.by_gpu.entry(gpu).or_insert((side, Vec::new()));
            parts.push(evidence);
        }
        Ok(contents)
    }

    /// Host code and the code for the first GPU make one unit, and each further GPU's makes another.
    fn add_units(&mut self, name: &str, contents: Contents) {
        let has_several_gpus = contents.by_gpu.keys().flatten().count() > 1;
        let first = self.units.len();
        for (gpu, (side, mut parts)) in contents.by_gpu {
            let name = match &gpu {
                Some(gpu) if has_several_gpus => format!("{name} [{gpu}]"),
                _ => name.to_owned(),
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
            self.units.push(ObservedUnit {
                name: name.clone(),
                facts: vec![facts],
                failure: None,
                links_device_alone: contents.has_finished_device_code,
                gaps: Vec::new(),
            });
            self.files.push(BuiltFile {
                name,
                kind: contents.kind,
                further_gpu,
            });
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

/// IR that is embedded in another file still waits for its link.
fn evidence_of_ir(ir: &Ir, is_embedded: bool) -> (Side, Evidence) {
    let evidence = Evidence {
        module: ir.module(),
        outline: ir.promises(),
        deferred: is_embedded,
        ..Evidence::default()
    };
    (ir.side(), evidence)
}

fn kind_of_linked_file(module: &Module) -> FileKind {
    let starts = ["_start", "__libc_start_main"]
        .iter()
        .any(|name| module.symbols.contains_key(*name));
    if starts {
        FileKind::Program
    } else {
        FileKind::Library
    }
}
