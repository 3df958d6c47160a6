//! Files that are already built, told as a scene.

use std::collections::{BTreeMap, BTreeSet};

use super::Farm;
use crate::{
    binary,
    binary::{Content, Piece, llvm::ir::Ir, names},
    engine::ExecTarget,
    facts::{Evidence, ObservedUnit, UnitFacts},
    model::{Blob, Definition, Files, Place, Side, Source},
    rules::{
        scene,
        scene::{Inputs, Link, LinkResult},
    },
    toolchain::{Command, files, llvm_tools, written_ir},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] binary::Error),
    #[error("{reader} cannot read its bitcode: {cause}")]
    Refused { reader: String, cause: String },
    #[error("it holds LLVM bitcode, and nothing here can read that: {0}")]
    NoReader(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Object,
    Member,
    Library,
    Program,
}

#[derive(Default)]
pub struct Inspection {
    pub units: Vec<ObservedUnit>,
    /// For each unit. Code for a second GPU is a unit of its own, and is linked only with its like.
    kinds: Vec<(Kind, Option<String>)>,
}

/// The toolchain that is built if none at hand can read a module.
const NEWEST_LLVM: &str = "clang-upstream";

impl Inspection {
    /// `reader` is the toolchain to read bitcode with, if the user named one.
    pub async fn add(
        &mut self,
        farm: &Farm,
        name: &str,
        bytes: &[u8],
        reader: Option<&str>,
    ) -> Result<(), Error> {
        let mut groups: Vec<(Option<String>, Vec<Piece>)> = Vec::new();
        for piece in binary::pieces(bytes)? {
            // A member's device code follows its host code, and two members may share a name.
            match groups
                .last_mut()
                .filter(|(member, _)| piece.gpu.is_some() && *member == piece.member)
            {
                Some((_, pieces)) => pieces.push(piece),
                None => groups.push((piece.member.clone(), vec![piece])),
            }
        }
        for (member, pieces) in groups {
            let kind = if member.is_some() {
                Kind::Member
            } else {
                Kind::Object
            };
            let name = member.map_or_else(|| name.into(), |member| format!("{name}({member})"));
            self.add_pieces(farm, &name, kind, pieces, reader).await?;
        }
        Ok(())
    }

    async fn add_pieces(
        &mut self,
        farm: &Farm,
        name: &str,
        mut kind: Kind,
        pieces: Vec<Piece>,
        reader: Option<&str>,
    ) -> Result<(), Error> {
        let mut by_gpu: BTreeMap<Option<String>, (Side, Vec<Evidence>)> = BTreeMap::new();
        let mut finished = false;
        for Piece { gpu, content, .. } in pieces {
            let of_ir = |ir: &Ir| {
                (
                    ir.side(),
                    Evidence {
                        module: ir.module(),
                        outline: ir.promises(),
                        deferred: gpu.is_some(),
                        ..Evidence::default()
                    },
                )
            };
            let (side, evidence) = match content {
                Content::Ir(ir) => of_ir(&ir),
                Content::Bitcode(bitcode) => of_ir(&farm.read_bitcode(bitcode, reader).await?),
                Content::Machine {
                    mut module,
                    side,
                    linked,
                    awaits_link,
                } => {
                    finished |= side == Side::Device;
                    if linked && gpu.is_none() {
                        let starts = ["_start", "__libc_start_main"]
                            .iter()
                            .any(|name| module.symbols.contains_key(*name));
                        kind = if starts { Kind::Program } else { Kind::Library };
                    }
                    // A program exports nothing, so that alone does not make a symbol hidden.
                    module
                        .symbols
                        .values_mut()
                        .for_each(|entry| entry.hidden &= kind != Kind::Program);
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
            by_gpu
                .entry(gpu)
                .or_insert((side, Vec::new()))
                .1
                .push(evidence);
        }
        let several_gpus = by_gpu.keys().flatten().count() > 1;
        let first = self.units.len();
        for (gpu, (side, mut parts)) in by_gpu {
            let shown = gpu
                .as_ref()
                .filter(|_| several_gpus)
                .map_or_else(|| name.into(), |gpu| format!("{name} [{gpu}]"));
            let place = if matches!(kind, Kind::Library | Kind::Program) {
                Place::Target
            } else {
                Place::Unit
            };
            let evidence = if parts.len() == 1 {
                parts.remove(0)
            } else {
                Evidence::merged(parts.iter())
            };
            let facts = UnitFacts::new(place(shown.clone()), side, evidence);
            let is_later = self.units.len() > first;
            match self
                .units
                .get_mut(first)
                .filter(|unit| scene::on(&unit.facts, side).is_none())
            {
                Some(unit) => unit.facts.push(facts),
                None => {
                    self.units.push(ObservedUnit {
                        name: shown,
                        facts: vec![facts],
                        failure: None,
                        links_device_alone: finished,
                    });
                    self.kinds.push((kind, gpu.filter(|_| is_later)));
                }
            }
        }
        Ok(())
    }

    /// Each library and program by itself, then the objects as one link.
    pub fn links(&self) -> Vec<Link> {
        let of = |kind, gpu: &Option<String>| -> Vec<usize> {
            (0..self.units.len())
                .filter(|unit| self.kinds[*unit].0 == kind && self.kinds[*unit].1 == *gpu)
                .collect()
        };
        let link = |name, inputs| Link {
            name,
            inputs,
            facts: Vec::new(),
            fate: LinkResult::Untried { complete: true },
        };
        let libraries = of(Kind::Library, &None);
        let others = |own: usize| {
            (0..libraries.len())
                .filter(|library| *library != own)
                .collect::<Vec<_>>()
        };
        let mut links = Vec::new();
        for unit in libraries.iter().copied().chain(of(Kind::Program, &None)) {
            let inputs = Inputs {
                units: vec![unit],
                libraries: others(links.len()),
                ..Inputs::default()
            };
            links.push(link(Some(self.units[unit].name.clone()), inputs));
        }
        for gpu in self
            .kinds
            .iter()
            .map(|(_, gpu)| gpu)
            .collect::<BTreeSet<_>>()
        {
            let (units, on_demand) = (of(Kind::Object, gpu), of(Kind::Member, gpu));
            let libraries = others(usize::MAX);
            if units.is_empty() {
                // With nothing to pull members in, each is asked what it would need.
                let pull = |unit: &usize| Inputs {
                    units: vec![*unit],
                    on_demand: on_demand.clone(),
                    libraries: libraries.clone(),
                };
                let needs_anything = |unit: &&usize| self.leaves_open(**unit, &on_demand);
                links.extend(
                    on_demand
                        .iter()
                        .filter(needs_anything)
                        .map(|unit| link(None, pull(unit))),
                );
            } else {
                links.push(link(
                    None,
                    Inputs {
                        units,
                        on_demand,
                        libraries,
                    },
                ));
            }
        }
        links
    }

    /// Whether a member needs something that no other member is sure to define. Only then can a rule speak.
    fn leaves_open(&self, unit: usize, members: &[usize]) -> bool {
        self.units[unit].facts.iter().any(|facts| {
            let others = || {
                members
                    .iter()
                    .filter_map(|member| scene::on(&self.units[*member].facts, facts.side))
            };
            facts.evidence.module.needed().any(|(raw, _)| {
                !names::is_standard(raw)
                    && !others().any(|other| other.definition(raw) == Definition::Guaranteed)
            })
        })
    }
}

impl Farm {
    /// Tries the LLVM on this machine, then the images that are there, and only then builds one.
    async fn read_bitcode(&self, bitcode: Blob, reader: Option<&str>) -> Result<Ir, Error> {
        let inputs = Files::from([(files::BITCODE.into(), bitcode)]);
        if let Some(name) = reader {
            return self.read_in(name, &inputs).await;
        }
        let mut last = Error::NoReader("no llvm-dis was found".into());
        if let Some((site, tool)) = self.host_disassembler().await {
            match self
                .read_with(&tool, &site, llvm_tools::disassemble_with([&tool]), &inputs)
                .await
            {
                Err(error) => last = error,
                read => return read,
            }
        }
        let mut names: Vec<_> = self
            .matrix
            .toolchains
            .iter()
            .filter(|(_, spec)| spec.source != Source::Host)
            .collect();
        names.sort_by_key(|(name, _)| {
            (
                *name != NEWEST_LLVM,
                name.starts_with("gcc"),
                std::cmp::Reverse(*name),
            )
        });
        for (name, spec) in names {
            match self.engine.find_image(spec).await {
                Ok(None) => {}
                Ok(Some(_)) => match self.read_in(name, &inputs).await {
                    Err(error @ Error::Refused { .. }) if name == NEWEST_LLVM => return Err(error),
                    Err(error @ Error::Refused { .. }) => last = error,
                    Err(_) => {}
                    read => return read,
                },
                Err(_) if matches!(last, Error::Refused { .. }) => return Err(last),
                Err(error) => {
                    return Err(Error::NoReader(format!(
                        "no llvm-dis is on the PATH, and {error}"
                    )));
                }
            }
        }
        self.read_in(NEWEST_LLVM, &inputs).await
    }

    async fn host_disassembler(&self) -> Option<(ExecTarget, String)> {
        let step =
            llvm_tools::newest_disassembler().step(Files::new(), self.matrix.limits.build_time);
        let found = self
            .engine
            .run_fresh(
                &ExecTarget::Host {
                    identity: String::new(),
                },
                &step,
            )
            .await
            .ok()?;
        let identity = found.stdout.text().into_owned();
        let tool = identity.lines().next()?.into();
        Some((ExecTarget::Host { identity }, tool))
    }

    async fn read_in(&self, name: &str, inputs: &Files) -> Result<Ir, Error> {
        let toolchain = self
            .toolchain(name)
            .await
            .map_err(|error| Error::NoReader(error.to_string()))?;
        let command = toolchain
            .installation
            .disassemble()
            .ok_or(Error::NoReader(format!("{name} has no llvm-dis")))?;
        self.read_with(name, &toolchain.site, command, inputs).await
    }

    async fn read_with(
        &self,
        reader: &str,
        site: &ExecTarget,
        command: Command,
        inputs: &Files,
    ) -> Result<Ir, Error> {
        let step = command.step(inputs.clone(), self.matrix.limits.build_time);
        let result = self.engine.run_uncached(site, &step).await;
        let result = result.map_err(|error| Error::NoReader(error.to_string()))?;
        written_ir(&result).ok_or_else(|| {
            let said = result
                .stderr
                .text()
                .lines()
                .next()
                .map(|line| line.rsplit("error: ").next().unwrap_or(line).into());
            Error::Refused {
                reader: reader.into(),
                cause: said.unwrap_or_else(|| result.status.to_string()),
            }
        })
    }
}
