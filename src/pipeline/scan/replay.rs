//! A project's unit as a compile on one toolchain: the project's own, or one that stands in for it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use super::ScanContext;
use crate::{
    engine::ExecTarget,
    input::project::{Build, Flag, Unit},
    model::{
        Blob, DEFAULT_GPU, Files, Flags, Language, Matrix, Source, ToolchainRecord, ToolchainSpec,
    },
    pipeline::{Halt, Session, Toolchain, ToolchainError, session::failure},
    sync::{Once, locked},
    toolchain::{Compile, family, files},
};

/// Makes each compiler that the build names a toolchain on the host, under its path.
pub fn add_compilers(matrix: &mut Matrix, build: &Build) {
    for Unit { program, .. } in &build.units {
        matrix
            .toolchains
            .entry(own_name(program))
            .or_insert_with(|| ToolchainSpec {
                source: Source::Host,
                cc: Some(program.clone()),
                cxx: Some(program.clone()),
                hip: None,
                packages: Vec::new(),
                floating: false,
                flags: Flags::default(),
            });
    }
}

/// A compiler that is not on the `PATH` must not be taken for the matrix's toolchain of that name.
pub(super) fn own_name(program: &str) -> String {
    if program.contains('/') {
        program.into()
    } else {
        format!("`{program}`")
    }
}

pub struct Replay {
    pub context: Arc<ScanContext>,
    /// `None` for the project's own compilers.
    pub name: Option<String>,
    /// With the project's folders mounted.
    toolchains: Once<String, Result<Arc<Toolchain>, ToolchainError>>,
    /// For each list of flags that was tried, those of them that the toolchain does not take.
    refusals: Once<(Language, Vec<Flag>), Vec<Flag>>,
    records: Mutex<BTreeMap<String, ToolchainRecord>>,
    refused: Mutex<BTreeSet<String>>,
}

impl Replay {
    pub fn new(context: Arc<ScanContext>, name: Option<String>) -> Self {
        Self {
            context,
            name,
            toolchains: Once::default(),
            refusals: Once::default(),
            records: Mutex::default(),
            refused: Mutex::default(),
        }
    }

    /// Of the toolchains that some unit has needed.
    pub fn records(&self) -> BTreeMap<String, ToolchainRecord> {
        locked(&self.records).clone()
    }

    /// The flags that this toolchain does not take.
    pub fn refused(&self) -> BTreeSet<String> {
        locked(&self.refused).clone()
    }

    pub async fn compile(&self, unit: &Unit) -> Result<(Arc<Toolchain>, Compile), Halt> {
        let toolchain = self.toolchain(unit).await?;
        if let Some(lack) = toolchain.installation.lacks(unit.language) {
            return Err(Halt::Unsupported(lack));
        }
        let mut compile = self.bare_compile(&toolchain, unit);
        let flags: Vec<&Flag> = unit
            .flags
            .iter()
            .chain(&self.context.request.flags)
            .collect();
        let refused = self.refused_among(&flags, &toolchain, &compile).await?;
        for flag in flags {
            if !refused.contains(flag) {
                compile.flags.extend_from_slice(&flag.0);
            }
        }
        Ok((toolchain, compile))
    }

    async fn toolchain(&self, unit: &Unit) -> Result<Arc<Toolchain>, Halt> {
        let name = self.name.clone().unwrap_or_else(|| own_name(&unit.program));
        let slot = self.toolchains.slot(name.clone());
        match slot.get_or_init(|| self.probe_and_mount(&name)).await {
            Ok(toolchain) => Ok(toolchain.clone()),
            Err(error) if self.name.is_some() => Err(Halt::Indeterminate(error.to_string())),
            Err(error) => Err(Halt::Indeterminate(format!(
                "{error}. --toolchain replays the units on another compiler"
            ))),
        }
    }

    async fn probe_and_mount(&self, name: &str) -> Result<Arc<Toolchain>, ToolchainError> {
        let (farm, request) = (&self.context.farm, &self.context.request);
        let probed = farm.toolchain(name).await;
        locked(&self.records).insert(name.into(), farm.record(name));
        let mut toolchain = Toolchain::clone(&*probed?);
        if let ExecTarget::Image { mounts, .. } = &mut toolchain.site {
            let build = &request.build;
            *mounts = build.layout.mounts(&build.units, &request.mounts);
        }
        Ok(Arc::new(toolchain))
    }

    /// The compile with all the flags that come before the unit's own.
    fn bare_compile(&self, toolchain: &Toolchain, unit: &Unit) -> Compile {
        let gpu = match unit.gpu.as_deref() {
            None | Some("native") => DEFAULT_GPU,
            Some(gpu) => gpu,
        };
        let mut compile = Compile {
            installation: toolchain.installation.clone(),
            language: unit.language,
            source: unit.source.clone(),
            object: "unit.o".into(),
            flags: Vec::new(),
            gpu: gpu.into(),
            bitcode: false,
        };
        // Only the first include may be precompiled. A precompiled header hides what it was made from, and
        // may be older than that.
        let mut words = vec!["-w", "-include", "/dev/null"];
        words.extend(compile.compiler().flags_for_another_folder());
        words.push(family::default_level(&unit.program));
        if let Some(spec) = self.context.farm.matrix.toolchains.get(&toolchain.name) {
            let own = spec.flags.for_compile(compile.family(), unit.language);
            words.extend(own.map(String::as_str));
        }
        compile.flags = words.into_iter().map(String::from).collect();
        compile
    }

    async fn refused_among(
        &self,
        flags: &[&Flag],
        toolchain: &Toolchain,
        bare: &Compile,
    ) -> Result<Vec<Flag>, Halt> {
        // The project's own compiler is what the flags were written for.
        if self.name.is_none() {
            return Ok(Vec::new());
        }
        let mut doubtful = Vec::new();
        for &flag in flags {
            if !flag.is_universal() {
                doubtful.push(flag.clone());
            }
        }
        let slot = self.refusals.slot((bare.language, doubtful.clone()));
        let refused = slot.get_or_try_init(|| self.try_flags(toolchain, bare, doubtful));
        refused.await.cloned()
    }

    /// The flags with which not even an empty file compiles. One may need those before it.
    async fn try_flags(
        &self,
        toolchain: &Toolchain,
        bare: &Compile,
        flags: Vec<Flag>,
    ) -> Result<Vec<Flag>, Halt> {
        let mut session = Session::new(&self.context.farm, toolchain, "");
        if compiles_empty_file(&mut session, bare, &flags).await? {
            return Ok(Vec::new());
        }
        // If it fails without any of them, none is to blame.
        if !compiles_empty_file(&mut session, bare, &[]).await? {
            return Ok(Vec::new());
        }
        let (mut taken, mut refused) = (Vec::new(), Vec::new());
        for flag in flags {
            taken.push(flag);
            if !compiles_empty_file(&mut session, bare, &taken).await? {
                refused.extend(taken.pop());
            }
        }
        locked(&self.refused).extend(refused.iter().map(Flag::shown));
        Ok(refused)
    }
}

async fn compiles_empty_file(
    session: &mut Session<'_>,
    bare: &Compile,
    flags: &[Flag],
) -> Result<bool, Halt> {
    let mut compile = Compile {
        source: "empty".into(),
        ..bare.clone()
    };
    for flag in flags {
        compile.flags.extend_from_slice(&flag.0);
    }
    let inputs = Files::from(["empty", files::STAMP].map(|name| (name.into(), Blob::default())));
    let command = compile.plain();
    let result = session.run_unlogged(&command, &inputs).await?;
    Ok(failure(&command, &result)?.is_none())
}
