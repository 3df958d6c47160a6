//! A project's build as a [`Program`]. Its ids are the places of the build's units and targets.

use std::{collections::HashMap, path::PathBuf};

use futures_util::future::join_all;

use super::{Request, ScanContext};
use crate::{
    input::project::{Build, Kind, LinkCommand, Target, Tool, Unit},
    model::{
        self, Files, Gap, Language, Link, LinkId, LinkItem, LinkKind, LinkOptions, Program, UnitId,
        text::{and_list, shortlist},
    },
    pipeline::{Farm, Halt, LinkLine, OwnInput, Toolchain},
};

/// A target outside the selection is not judged, but its outside libraries may serve a selected archive.
pub async fn of_selection(context: &ScanContext, stand_in: Option<&str>) -> Program {
    let request = &context.request;
    let mut program = program(&context.farm, &request.build, stand_in, &request.mounts).await;
    for (target, link) in program
        .links
        .iter_mut()
        .enumerate()
        .take(request.build.targets.len())
    {
        if !request.selection.targets.contains(&target) {
            let items = LinkItem::flatten(&link.items).into_iter();
            link.items = items
                .filter(|item| matches!(item, LinkItem::External { .. }))
                .cloned()
                .collect();
            link.items
                .push(LinkItem::Open("it is outside the selection".into()));
        }
    }
    program.open_plugins(&request.selection.plugins);
    program
}

/// A gap on the first of the plug-ins that are judged with no program, if the scan has one.
pub fn unopened_plugins(request: &Request) -> Option<(LinkId, Gap)> {
    let Request {
        build, selection, ..
    } = request;
    let of_kind = |kind| {
        selection
            .targets
            .iter()
            .filter(move |id| build.targets[**id].kind == kind)
    };
    of_kind(Kind::Executable).next()?;
    let is_named = |id: &&LinkId| selection.plugins.iter().any(|plugin| plugin.link == **id);
    let unopened: Vec<&LinkId> = of_kind(Kind::Module).filter(|id| !is_named(id)).collect();
    let names = unopened.iter().map(|id| &build.targets[**id].name);
    let why = "a plug-in is judged with the programs that open it only if `--plugin` names it";
    let gap = Gap::not_tried(Gap::LOAD, and_list(shortlist(names, 3)), why);
    Some((**unopened.first()?, gap))
}

/// `stand_in` is the toolchain that takes the place of the project's own compilers, and `mounts` are
/// the further folders that its image sees. Whatever cannot be told is an opaque item.
async fn program(
    farm: &Farm,
    build: &Build,
    stand_in: Option<&str>,
    mounts: &[PathBuf],
) -> Program {
    let mut reader = Reader {
        farm,
        build,
        stand_in,
        mounts: Vec::new(),
        own: build.own_inputs(),
    };
    if stand_in.is_some() {
        reader.mounts = build.layout.mounts(&build.units, mounts);
    }
    let mut links = Vec::new();
    // A few at a time keep the cores busy, and thousands would only fill the memory.
    for targets in build.targets.chunks(farm.options.jobs.max(1)) {
        links.extend(join_all(targets.iter().map(|target| reader.link(target))).await);
    }
    if build.targets.is_empty() {
        let all: Vec<UnitId> = (0..build.units.len()).collect();
        let reason = "the build does not tell what it links";
        links.push(reader.collection(&all, reason).await);
    }
    let units = build.units.iter().map(|unit| model::Unit {
        name: unit.name.clone(),
    });
    Program {
        units: units.collect(),
        links,
    }
}

struct Reader<'a> {
    farm: &'a Farm,
    build: &'a Build,
    stand_in: Option<&'a str>,
    mounts: Vec<PathBuf>,
    own: HashMap<String, OwnInput>,
}

fn objects(units: &[UnitId]) -> Vec<LinkItem> {
    units.iter().copied().map(LinkItem::Object).collect()
}

impl Reader<'_> {
    async fn link(&self, target: &Target) -> Link {
        if target.kind == Kind::Loose {
            let reason = "the programs that take a library may supply anything";
            return self.collection(&target.units, reason).await;
        }
        let (mut items, mut options) = match self.read_command(target).await {
            Ok(read) => read,
            Err(halt) => {
                let mut items = objects(&target.units);
                items.push(LinkItem::Opaque(halt.to_string()));
                (items, LinkOptions::default())
            }
        };
        items.extend(self.build.unseen_inputs(target));
        self.build.add_device_link(target, &mut items, &mut options);
        let mut units = target.units.iter().map(|id| &self.build.units[*id]);
        options.optimises |= units.any(Unit::asks_for_lto);
        Link {
            name: Some(target.name.clone()),
            kind: target.kind.link_kind(),
            items,
            options,
        }
    }

    async fn read_command(&self, target: &Target) -> Result<(Vec<LinkItem>, LinkOptions), Halt> {
        let LinkCommand { words, folders, .. } = &target.command;
        let Some((tool, language)) = self.linking_tool(target) else {
            let reason = format!("no unit shows which driver links {}", target.name);
            return Err(Halt::Unsupported(reason));
        };
        let toolchain = self.toolchain(tool).await?;
        let mut argv = vec![self.driver(&toolchain, tool, language)];
        argv.extend_from_slice(words);
        let line = LinkLine {
            argv: &argv,
            folders,
            files: &Files::new(),
            own: &self.own,
        };
        self.farm.link_inputs(&toolchain, &line).await
    }

    async fn collection(&self, units: &[UnitId], why_open: &str) -> Link {
        let mut items = objects(units);
        match self.default_libraries(units).await {
            Ok(libraries) => items.extend(libraries),
            Err(halt) => items.push(LinkItem::Opaque(halt.to_string())),
        }
        items.push(LinkItem::Open(why_open.into()));
        Link {
            name: None,
            kind: LinkKind::Collection,
            items,
            options: LinkOptions::default(),
        }
    }

    /// What any program that takes these units links.
    async fn default_libraries(&self, units: &[UnitId]) -> Result<Vec<LinkItem>, Halt> {
        let mut units = units.iter().map(|id| &self.build.units[*id]);
        let beyond_c = units.clone().find(|unit| unit.language != Language::C);
        let Some(unit) = beyond_c.or_else(|| units.next()) else {
            return Ok(Vec::new());
        };
        let toolchain = self.toolchain(&unit.tool).await?;
        let driver = match unit.language {
            Language::C => &toolchain.installation.cc,
            _ => &toolchain.installation.cxx,
        };
        let launch = toolchain.installation.launch.as_ref();
        self.farm
            .default_libraries(&toolchain.site, launch, driver)
            .await
    }

    /// Where the build tells only a link's language, it links with the program that compiles that.
    fn linking_tool<'t>(&'t self, target: &'t Target) -> Option<(&'t Tool, Language)> {
        let language = target.command.language?;
        let tool = match &target.command.tool {
            Some(tool) => tool,
            None => &self.unit_in(language, &target.units)?.tool,
        };
        Some((tool, language))
    }

    /// A unit in the language: one of `preferred` if there is such, and else any.
    fn unit_in(&self, language: Language, preferred: &[UnitId]) -> Option<&Unit> {
        let all = &self.build.units;
        let mut units = preferred.iter().map(|id| &all[*id]).chain(all);
        units.find(|unit| unit.language == language)
    }

    async fn toolchain(&self, tool: &Tool) -> Result<Toolchain, Halt> {
        let name = self.stand_in.map_or_else(|| tool.name(), String::from);
        let probed = self.farm.toolchain(&name).await?;
        // With the mounts of the compiles, the steps can use the same workers.
        Ok(probed.with_mounts(&self.mounts))
    }

    fn driver(&self, toolchain: &Toolchain, tool: &Tool, language: Language) -> String {
        if self.stand_in.is_none() {
            return tool.program.clone();
        }
        let installation = &toolchain.installation;
        match (language, &installation.hip, &installation.cuda) {
            (Language::C, ..) => installation.cc.clone(),
            (Language::Hip, Some(hip), _) => hip.program.clone(),
            (Language::Cuda, _, Some(cuda)) => cuda.program.clone(),
            _ => installation.cxx.clone(),
        }
    }
}
