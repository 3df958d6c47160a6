//! A project's unit as a compile on one toolchain: the project's own, or one that stands in for it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::{Arc, Mutex},
};

use tokio::sync::OnceCell;

use super::{
    ScanContext,
    defaults::{DriverDefaults, Unasked},
    mirror,
    mounted::Mounted,
    overlay::Overlay,
};
use crate::{
    engine::ExecTarget,
    input::project::{Build, Flag, Unit},
    model::{
        Blob, DEFAULT_GPU, Files, Gap, Language, Launch, Matrix, ToolchainRecord, ToolchainSpec,
    },
    pipeline::{Halt, Session, Toolchain, ToolchainError, session::failure},
    sync::{Once, locked},
    toolchain::{Compile, Installation, cuda, files, flags},
};

/// Makes each compiler that the build names a toolchain on the host, under its path.
pub fn add_compilers(matrix: &mut Matrix, build: &Build) {
    let of_links = build.targets.iter().flat_map(|target| &target.command.tool);
    for tool in build.units.iter().map(|unit| &unit.tool).chain(of_links) {
        matrix
            .toolchains
            .entry(tool.name())
            .or_insert_with(|| ToolchainSpec {
                cc: Some(tool.program.clone()),
                cxx: Some(tool.program.clone()),
                launch: Some(tool.launch.clone()),
                ..ToolchainSpec::on_host()
            });
    }
    for unit in &build.units {
        if let Some(spec) = matrix.toolchains.get_mut(&unit.tool.name()) {
            add_cuda_driver(spec, unit);
        }
    }
}

/// nvcc leaves C and C++ to the host compiler that the command names, or else to its usual one.
fn add_cuda_driver(spec: &mut ToolchainSpec, unit: &Unit) {
    let is_nvcc = cuda::is_nvcc(&unit.tool.program);
    if is_nvcc || unit.language == Language::Cuda {
        spec.cuda = Some(unit.tool.program.clone());
    }
    if is_nvcc && let Some(compiler) = unit.host_compiler() {
        (spec.cc, spec.cxx) = (Some(compiler.clone()), Some(compiler));
    }
}

/// Makes the compile of a C or C++ unit what nvcc would ask of its host compiler.
fn give_to_host_compiler(compile: &mut Compile) {
    compile.flags = flags::nvcc::for_host_compiler(&compile.flags);
    compile
        .flags
        .retain(|flag| !flags::is_for_device_driver(flag));
    compile.flags.push("-D__NVCC__".into());
    if let Some(cuda) = &compile.installation.cuda {
        compile.flags.extend(cuda.header_flags());
    }
}

pub struct Replay {
    pub context: Arc<ScanContext>,
    /// `None` for the project's own compilers.
    pub name: Option<String>,
    pub overlay: Overlay,
    /// With the project's folders mounted.
    toolchains: Once<String, Result<Arc<Toolchain>, ToolchainError>>,
    /// For each list of flags that was tried, those of them that the toolchain does not take.
    refusals: Once<(Language, Vec<Flag>), Vec<Flag>>,
    records: Mutex<BTreeMap<String, ToolchainRecord>>,
    refused: Mutex<BTreeSet<String>>,
    defaults: DriverDefaults,
    mounted: OnceCell<Mounted>,
    gaps: Mutex<BTreeSet<Gap>>,
}

impl Replay {
    pub fn new(context: Arc<ScanContext>, name: Option<String>) -> Self {
        Self {
            context,
            name,
            overlay: Overlay::default(),
            toolchains: Once::default(),
            refusals: Once::default(),
            records: Mutex::default(),
            refused: Mutex::default(),
            defaults: DriverDefaults::default(),
            mounted: OnceCell::new(),
            gaps: Mutex::default(),
        }
    }

    /// Another replay on this toolchain, which starts with what this one has learnt.
    pub fn with_overlay(&self, overlay: Overlay) -> Self {
        Self {
            overlay,
            records: self.records().into(),
            refused: self.refused().into(),
            gaps: self.gaps().into(),
            ..Self::new(self.context.clone(), self.name.clone())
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

    /// Where a compile so far was not all that the build's command asks for.
    pub fn gaps(&self) -> BTreeSet<Gap> {
        locked(&self.gaps).clone()
    }

    pub async fn compile(&self, unit: &Unit) -> Result<(Arc<Toolchain>, Compile), Halt> {
        if let Some(word) = unit.unexpanded.first() {
            let why = format!("its command holds {word}, which a shell cannot expand here");
            locked(&self.gaps).insert(Gap::failed(Gap::COMPILE, &unit.name, why));
        }
        let toolchain = self.toolchain(unit).await?;
        let Unasked {
            level,
            language,
            gpu,
        } = self.defaults.of(&self.context.farm, unit).await;
        if let Some(lack) = toolchain.installation.lacks(language) {
            return Err(Halt::Unsupported(lack));
        }
        let mut compile = self.bare_compile(&toolchain, unit, language, &level);
        if let (None, Some(gpu)) = (&unit.gpu, gpu) {
            compile.gpu = gpu;
        }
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
        if cuda::is_nvcc(&unit.tool.program) && language != Language::Cuda {
            give_to_host_compiler(&mut compile);
        }
        if let Some(reason) = compile.compiler().refuses(&compile) {
            return Err(Halt::Unsupported(reason));
        }
        if flags::reads_profile(&compile.flags) {
            self.apply_profile(unit, &mut compile);
        }
        if let Some(mirror) = self.overlay.mirror_of(unit) {
            let toolchain = mirror.take_over(&toolchain, &mut compile);
            return Ok((Arc::new(toolchain), compile));
        }
        Ok((toolchain, compile))
    }

    /// `None` on the host, where the engine itself knows what a step read.
    pub async fn mounted(&self, toolchain: &Toolchain) -> Option<&Mounted> {
        let ExecTarget::Image { id, mounts } = &toolchain.site else {
            return None;
        };
        // A mirror's name says all that is in it.
        let survey = || async {
            let mounts = mounts.strip_suffix(&[mirror::home()]).unwrap_or(mounts);
            Mounted::survey(&self.context.farm, id, mounts).await
        };
        Some(self.mounted.get_or_init(survey).await)
    }

    /// A profile changes what is inlined, so a compile that cannot get all of it has a gap.
    fn apply_profile(&self, unit: &Unit, compile: &mut Compile) {
        let why = if self.name.is_some() {
            compile.flags.retain(|flag| !flags::is_for_profiles(flag));
            "its profile is for the project's own compiler, and is not used"
        } else {
            let Some(more) = compile
                .front_end()
                .flags_for_profile_of(compile, &unit.output)
            else {
                return;
            };
            let is_exact = !more.is_empty() && !unit.has_relative_paths;
            compile.flags.extend(more);
            if is_exact {
                return;
            }
            "its profile goes by the names of files, and a scan changes those, so some of it may not be used"
        };
        locked(&self.gaps).insert(Gap::not_tried(Gap::INLINING, &unit.name, why));
    }

    /// The unit's folder and variables. A stand-in gets only the folder, if it can see that.
    fn launch(&self, toolchain: &Toolchain, unit: &Unit) -> Launch {
        if self.name.is_none() {
            return unit.tool.launch.clone();
        }
        let mut folder = unit.tool.launch.folder.clone();
        if let ExecTarget::Image { mounts, .. } = &toolchain.site {
            folder.take_if(|folder| !mounts.iter().any(|top| Path::new(folder).starts_with(top)));
        }
        Launch {
            folder,
            ..Launch::default()
        }
    }

    async fn toolchain(&self, unit: &Unit) -> Result<Arc<Toolchain>, Halt> {
        let name = self.name.clone().unwrap_or_else(|| unit.tool.name());
        let slot = self.toolchains.slot(name.clone());
        match slot.get_or_init(|| self.probe_and_mount(&name)).await {
            Ok(toolchain) => Ok(toolchain.clone()),
            Err(error) if self.name.is_some() => Err(Halt::indeterminate(error)),
            Err(error) => Err(Halt::Indeterminate(format!(
                "{error}. --toolchain replays the units on another compiler"
            ))),
        }
    }

    async fn probe_and_mount(&self, name: &str) -> Result<Arc<Toolchain>, ToolchainError> {
        let (farm, request) = (&self.context.farm, &self.context.request);
        let probed = farm.toolchain(name).await;
        locked(&self.records).insert(name.into(), farm.record(name));
        let probed = probed?;
        let build = &request.build;
        let mounts = build.layout.mounts(&build.units, &request.mounts);
        Ok(Arc::new(probed.with_mounts(&mounts)))
    }

    /// The compile with all the flags that come before the unit's own.
    fn bare_compile(
        &self,
        toolchain: &Toolchain,
        unit: &Unit,
        language: Language,
        level: &str,
    ) -> Compile {
        let mut installation = Installation::clone(&toolchain.installation);
        installation.launch = Some(Arc::new(self.launch(toolchain, unit)));
        let gpu = match unit.gpu.as_deref() {
            gpu if language == Language::Cuda && !gpu.is_some_and(cuda::is_gpu) => {
                cuda::DEFAULT_GPU
            }
            None | Some("native") => DEFAULT_GPU,
            Some(gpu) => gpu,
        };
        let mut compile = Compile {
            installation: Arc::new(installation),
            language,
            source: unit.source.clone(),
            object: "unit.o".into(),
            flags: Vec::new(),
            gpu: gpu.into(),
            bitcode: false,
        };
        // Only the first include may be precompiled. A precompiled header hides what it was made from, and
        // may be older than that.
        let mut words = vec!["-w", "-include", "/dev/null"];
        if toolchain.site == ExecTarget::Host {
            words.extend(compile.front_end().flags_for_fewer_lookups());
        }
        words.extend(compile.front_end().flags_for_another_folder());
        words.push(level);
        if let Some(spec) = self.context.farm.matrix.toolchains.get(&toolchain.name) {
            let own = spec.flags.for_compile(compile.family(), language);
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
        if self.compiles_empty_file(&mut session, bare, &flags).await? {
            return Ok(Vec::new());
        }
        // If it fails without any of them, none is to blame.
        if !self.compiles_empty_file(&mut session, bare, &[]).await? {
            return Ok(Vec::new());
        }
        let (mut taken, mut refused) = (Vec::new(), Vec::new());
        for flag in flags {
            taken.push(flag);
            if !self.compiles_empty_file(&mut session, bare, &taken).await? {
                refused.extend(taken.pop());
            }
        }
        locked(&self.refused).extend(refused.iter().map(Flag::shown));
        Ok(refused)
    }

    async fn compiles_empty_file(
        &self,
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
        if compile.compiler().refuses(&compile).is_some() {
            return Ok(false);
        }
        let mut inputs = Files::from([("empty".into(), Blob::default())]);
        if let Some(mounted) = self.mounted(session.toolchain).await {
            let stamp = mounted.named_by_flags(&compile, &self.context.tree);
            inputs.insert(files::STAMP.into(), Blob::new(*stamp.as_bytes()));
        }
        let command = compile.plain();
        let result = session.run_unlogged(&command, &inputs).await?;
        Ok(failure(&command, &result)?.is_none())
    }
}
