//! A plug-in needs a name that the process has, and does not export.

use super::{EXPORT, RULE};
use crate::{
    link::loader::{ModuleId, Process, Reach},
    model::Finding,
    rules::{
        context::Context,
        in_process::{ModuleDefinition, definition_site, finding_in, import_sites},
        wording::needed_and_defined,
    },
};

pub fn check(cx: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for process in cx.processes() {
        for (module, image) in process.images() {
            // A library that was not read may define anything.
            if !process.is_opened_later(module) || process.unread_needs(module).next().is_some() {
                continue;
            }
            let imports = image
                .imports
                .iter()
                .filter(|(_, import)| import.version.is_none());
            findings.extend(imports.filter_map(|(raw, _)| unexported(cx, process, module, raw)));
        }
    }
    findings
}

fn unexported(cx: &Context, process: &Process, plugin: ModuleId, raw: &str) -> Option<Finding> {
    if process.binding(plugin, raw).is_some() {
        return None;
    }
    let mut scope = process.scope(plugin).iter();
    let kept = scope.find_map(|module| ModuleDefinition::of(process, *module, raw))?;
    if kept.held.is_exported() || kept.image.has_unknown_exports {
        return None;
    }
    let module = kept.image.name;
    let mut finding = finding_in(process, RULE.kind, raw);
    finding.needed_by = import_sites(cx, process, plugin, raw);
    finding.defined_by = vec![definition_site(cx, kept)];
    finding.message = format!(
        "{}, but {module} does not export it, so the loader cannot give it to the plug-in {}.",
        needed_and_defined(&finding),
        process.name(plugin),
    );
    finding.fix = match (kept.held.reach, kept.image.is_program) {
        (Reach::Withheld, _) => format!("Add it to the version script or export list of {module}."),
        (Reach::Unexported, true) if !kept.image.is_only_a_file() => {
            format!("Link {module} with `-rdynamic`.")
        }
        (_, true) => {
            format!("Link {module} with `-rdynamic`, and give the symbol default visibility.")
        }
        (_, false) => format!("{EXPORT}."),
    };
    Some(finding)
}
