//! A project's unit as a compile on one toolchain: the project's own, or one that stands in for it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use super::Ground;
use crate::{
    engine::ExecTarget,
    input::project::{Build, Flag, Unit},
    model::{
        Blob, DEFAULT_GPU, Family, Files, Flags, Language, Matrix, Source, ToolchainRecord,
        ToolchainSpec,
    },
    pipeline::{Halt, Session, Toolchain, session::failure},
    sync::{Once, locked},
    toolchain::{Compile, files},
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
fn own_name(program: &str) -> String {
    if program.contains('/') {
        program.into()
    } else {
        format!("`{program}`")
    }
}

pub struct Replay {
    pub ground: Arc<Ground>,
    /// `None` for the project's own compilers.
    pub name: Option<String>,
    toolchains: Once<String, Result<Arc<Toolchain>, String>>,
    refusals: Once<(Language, Vec<Flag>), Vec<Flag>>,
    used: Mutex<(BTreeMap<String, ToolchainRecord>, BTreeSet<String>)>,
}

impl Replay {
    pub fn new(ground: Arc<Ground>, name: Option<String>) -> Self {
        Self {
            ground,
            name,
            toolchains: Once::default(),
            refusals: Once::default(),
            used: Mutex::default(),
        }
    }

    fn used(
        &self,
    ) -> std::sync::MutexGuard<'_, (BTreeMap<String, ToolchainRecord>, BTreeSet<String>)> {
        locked(&self.used)
    }

    pub fn records(&self) -> BTreeMap<String, ToolchainRecord> {
        self.used().0.clone()
    }

    /// The flags that this toolchain does not take.
    pub fn refused(&self) -> BTreeSet<String> {
        self.used().1.clone()
    }

    async fn toolchain(&self, unit: &Unit) -> Result<Arc<Toolchain>, String> {
        let (farm, request) = (&self.ground.farm, &self.ground.request);
        let name = self.name.clone().unwrap_or_else(|| own_name(&unit.program));
        let resolve = || async {
            let probed = farm.toolchain(&name).await;
            self.used().0.insert(name.clone(), farm.record(&name));
            let mut toolchain = Toolchain::clone(&*probed.map_err(|error| match self.name {
                Some(_) => error,
                None => format!("{error}. --toolchain replays the units on another compiler"),
            })?);
            if let ExecTarget::Image { mounts, .. } = &mut toolchain.site {
                *mounts = request
                    .build
                    .layout
                    .mounts(&request.build.units, &request.mounts);
            }
            Ok(Arc::new(toolchain))
        };
        self.toolchains
            .slot(name.clone())
            .get_or_init(resolve)
            .await
            .clone()
    }

    pub async fn compile(&self, unit: &Unit) -> Result<(Arc<Toolchain>, Compile), Halt> {
        let toolchain = self.toolchain(unit).await.map_err(Halt::Indeterminate)?;
        if let Some(lack) = toolchain.compiler.lacks(unit.language) {
            return Err(Halt::Unsupported(lack.into()));
        }
        let mut compile = Compile {
            compiler: toolchain.compiler.clone(),
            language: unit.language,
            source: unit.source.clone(),
            object: "unit.o".into(),
            flags: Vec::new(),
            gpu: unit
                .gpu
                .as_deref()
                .filter(|gpu| *gpu != "native")
                .unwrap_or(DEFAULT_GPU)
                .into(),
            bitcode: false,
        };
        // Only the first include may be precompiled. A precompiled header hides what it was made from, and
        // may be older than that.
        let mut words = vec!["-w", "-include", "/dev/null"];
        // clang would otherwise shorten paths by what they share with the step's folder.
        words.extend((compile.family() == Family::Clang).then_some("-fdebug-compilation-dir=."));
        let is_hipcc = unit
            .program
            .rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with("hipcc"));
        words.push(if is_hipcc { "-O3" } else { "-O0" });
        compile.flags.extend(words.into_iter().map(String::from));
        if let Some(spec) = self.ground.farm.matrix.toolchains.get(&toolchain.name) {
            compile.flags.extend(
                spec.flags
                    .for_compile(compile.family(), unit.language)
                    .cloned(),
            );
        }

        let flags = || unit.flags.iter().chain(&self.ground.request.flags);
        let mut refused = Vec::new();
        if self.name.is_some() {
            let doubtful: Vec<Flag> = flags()
                .filter(|flag| !flag.is_universal())
                .cloned()
                .collect();
            let slot = self.refusals.slot((unit.language, doubtful.clone()));
            refused.clone_from(
                slot.get_or_try_init(|| self.try_flags(&toolchain, &compile, doubtful))
                    .await?,
            );
        }
        compile.flags.extend(
            flags()
                .filter(|flag| !refused.contains(flag))
                .flat_map(|flag| flag.0.clone()),
        );
        Ok((toolchain, compile))
    }

    /// The flags with which not even an empty file compiles. One may need those before it.
    async fn try_flags(
        &self,
        toolchain: &Toolchain,
        bare: &Compile,
        flags: Vec<Flag>,
    ) -> Result<Vec<Flag>, Halt> {
        let mut session = Session::new(&self.ground.farm, toolchain, "");
        let inputs =
            Files::from(["empty", files::STAMP].map(|name| (name.to_owned(), Blob::default())));
        let mut takes = async |flags: &[Flag]| {
            let words = bare
                .flags
                .iter()
                .chain(flags.iter().flat_map(|flag| &flag.0))
                .cloned()
                .collect();
            let command = Compile {
                source: "empty".into(),
                flags: words,
                ..bare.clone()
            }
            .plain();
            Ok(failure(&command, &*session.run_unlogged(&command, &inputs).await?)?.is_none())
        };
        let (mut taken, mut refused) = (Vec::new(), Vec::new());
        if takes(&flags).await? || !takes(&[]).await? {
            return Ok(refused);
        }
        for flag in flags {
            taken.push(flag);
            if !takes(&taken).await? {
                refused.extend(taken.pop());
            }
        }
        self.used().1.extend(refused.iter().map(Flag::shown));
        Ok(refused)
    }
}
