//! Which of a case's shared targets its programs open as they run.

use std::sync::Arc;

use memchr::memmem;

use crate::{
    facts::Observation,
    input::case::Plan,
    model::{Files, Gap, LinkId, LinkKind, NamedPlugins, Plugin, Program, Side},
};

/// Tells each program's link its plug-ins. The links are those of the plan's targets, as far as they were built.
pub fn add_to(observed: &mut Observation, plan: &Plan, sources: &Files) {
    let unlinked = unlinked_libraries(&observed.program);
    let openers: Vec<LinkId> = (0..observed.links.len())
        .filter(|link| calls_dlopen(observed, *link))
        .collect();
    for (link, target) in plan.targets.iter().enumerate().take(observed.links.len()) {
        let plugins = match &target.target.plugins {
            Some(named) => by_name(&observed.program, named),
            None if unlinked.is_empty() || !openers.contains(&link) => continue,
            None if openers.len() == 1 && !may_open_globally(sources) => unlinked.clone(),
            None => {
                let why = "it calls dlopen. Name what it opens in `plugins` and `global_plugins` of its target";
                let gap = Gap::not_tried(Gap::LOAD, &target.target.name, why);
                observed.links[link].gaps.push(gap);
                continue;
            }
        };
        Arc::make_mut(&mut observed.program).links[link]
            .options
            .loading
            .plugins = plugins;
    }
}

fn by_name(program: &Program, named: &NamedPlugins<String>) -> Vec<Plugin> {
    let mut plugins = Vec::new();
    for (name, is_global) in named.iter() {
        let link = program
            .links
            .iter()
            .position(|it| it.name.as_ref() == Some(name));
        plugins.extend(link.map(|link| Plugin { link, is_global }));
    }
    plugins
}

fn unlinked_libraries(program: &Program) -> Vec<Plugin> {
    let all = 0..program.links.len();
    let linked: Vec<LinkId> = all
        .clone()
        .flat_map(|link| program.shared_libraries_of(link))
        .collect();
    all.filter(|link| program.links[*link].kind == LinkKind::Shared && !linked.contains(link))
        .map(|link| Plugin {
            link,
            is_global: false,
        })
        .collect()
}

/// Whether this is a program, and it or one of its own libraries does.
fn calls_dlopen(observed: &Observation, program: LinkId) -> bool {
    if observed.program.links[program].kind != LinkKind::Executable {
        return false;
    }
    let modules = observed
        .program
        .shared_libraries_of(program)
        .into_iter()
        .chain([program]);
    let mut outputs = modules.filter_map(|link| observed.links[link].on(Side::Host));
    outputs.any(|output| output.entry("dlopen").is_some())
}

/// No output shows the flags of a `dlopen`, so the mere word leaves it open.
fn may_open_globally(sources: &Files) -> bool {
    let mut files = sources.values();
    files.any(|file| memmem::find(file.bytes(), b"RTLD_GLOBAL").is_some())
}
