//! What the objects and the link's options show, whether or not the link has run.

use super::{RULE, first_needed, unread};
use crate::{
    binary::{Intermediate, Summary, VersionDirective},
    facts::UnitFacts,
    model::{Finding, LinkKind, LinkOptions, Linker},
    rules::view::{LinkView, Member},
};

fn summary<'a>(member: &Member<'a>) -> &'a Summary {
    &member.facts.evidence.module.summary
}

/// The objects whose intermediate code this link cannot read.
pub fn foreign_objects(view: &LinkView) -> Vec<Finding> {
    let Some(link) = &view.link else {
        return Vec::new();
    };
    if link.given.kind == LinkKind::Collection {
        return Vec::from_iter(mixed_pool(view));
    }
    // An option that was not read may name a plug-in.
    if view.is_open() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for member in view.members.iter().filter(|member| member.is_linked_in()) {
        if let Some(why) = obstacle(&link.given.options, summary(member))
            && let Some(raw) = first_needed(view, member)
        {
            let mut finding = unread(view, member, raw, "cannot read");
            finding.message += &format!(" {why}.");
            findings.push(finding);
        }
    }
    findings
}

fn obstacle(options: &LinkOptions, summary: &Summary) -> Option<String> {
    let plugin = |name| options.plugins.iter().find(|path| path.contains(name));
    let is_lld = options.linker == Linker::Lld;
    match summary.intermediate? {
        Intermediate::Llvm if is_lld || plugin("LLVMgold").is_some() => None,
        // Intel's compilers have the same plug-in under another name.
        Intermediate::Llvm if plugin("icx-lto").is_some() => None,
        Intermediate::Llvm => {
            Some("It is LLVM's, and the linker is given no plug-in for that".into())
        }
        Intermediate::Gcc if is_lld => Some("It is gcc's, and lld takes no plug-in".into()),
        Intermediate::Gcc => {
            let Some(path) = plugin("liblto_plugin") else {
                return Some("It is gcc's, and the linker is given no plug-in for that".into());
            };
            let (written, read) = (summary.gcc_release?, gcc_release_of(path)?);
            (written != read).then(|| format!("gcc {written} wrote it, and gcc {read} links"))
        }
    }
}

/// gcc keeps its plug-in in a folder such as `12` or `12.2.0`.
fn gcc_release_of(plugin: &str) -> Option<u64> {
    let folder = plugin.rsplit('/').nth(1)?;
    folder.split('.').next()?.parse().ok()
}

/// Nobody said how these files are linked, but no driver reads both kinds of code.
fn mixed_pool(view: &LinkView) -> Option<Finding> {
    let written_by = |writer| {
        let mut members = view.members.iter();
        members.find(|it| it.is_linked_in() && summary(it).intermediate == Some(writer))
    };
    let (of_gcc, of_llvm) = (
        written_by(Intermediate::Gcc)?,
        written_by(Intermediate::Llvm)?,
    );
    [(of_gcc, of_llvm), (of_llvm, of_gcc)]
        .into_iter()
        .find_map(|(owner, user)| {
            let mut needs = user.facts.evidence.module.needed();
            let (raw, _) = needs.find(|(raw, _)| owner.holds_global(raw))?;
            let mut finding = unread(view, owner, raw, "cannot read");
            finding.message = format!(
                "{} needs `{}` from {}. One holds gcc's intermediate code and the other LLVM's, and no driver links both.",
                user.name(),
                finding.display,
                owner.name(),
            );
            finding.fix = "Compile both with one compiler, or one of them without -flto.".into();
            Some(finding)
        })
}

pub fn is_given_a_version(facts: &UnitFacts, raw: &str) -> bool {
    let mut directives = facts.evidence.module.summary.unread_versions.iter();
    directives.any(|directive| directive.definition == raw)
}

/// One finding for each name that a `.symver` directive makes.
pub fn unread_versions(view: &LinkView) -> Vec<Finding> {
    if view.kind() == Some(LinkKind::Collection) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for member in view.members.iter().filter(|member| member.is_linked_in()) {
        // One that only picks the version of a reference defines nothing.
        let directives = summary(member).unread_versions.iter();
        let defining = directives.filter(|it| member.holds_global(&it.definition));
        findings.extend(defining.map(|directive| describe_version(view, member, directive)));
    }
    findings
}

fn describe_version(view: &LinkView, member: &Member, directive: &VersionDirective) -> Finding {
    let VersionDirective { definition, alias } = directive;
    let mut finding = view.finding(RULE.kind, alias.split('@').next().unwrap_or(alias));
    finding.defined_by = vec![member.defining(definition)];
    finding.latent = !is_deleted(view, member, definition);
    let harm = if finding.latent {
        "That works only while it keeps the definition, and in the same part of the output as the text"
    } else {
        "It sees no use of the definition, and deletes it"
    };
    finding.message = format!(
        "{} makes `{alias}` of `{definition}` with `.symver` in assembly text, which gcc's link-time optimiser does not read. {harm}.",
        member.name(),
    );
    finding.fix = format!(
        "Put `__attribute__((symver(\"{alias}\")))` on the definition in the place of that text, and likewise for the other versions. Or compile {} without -flto.",
        member.name(),
    );
    finding
}

fn is_deleted(view: &LinkView, member: &Member, definition: &str) -> bool {
    let Some(link) = &view.link else {
        return false;
    };
    let is_library = link.given.kind == LinkKind::Shared;
    if view.needers(definition).next().is_some()
        || member.uses_its_own(definition)
        || (is_library && view.cx.resolver.is_exported(link.id, definition))
    {
        return false;
    }
    match member.facts.declared(definition) {
        Some(declared) => !declared.is_pinned,
        // A built object does not show the attribute `used`.
        None => view.failure().is_some(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bitcode_takes_llvms_plug_in_under_either_name() {
        let bitcode = Summary {
            intermediate: Some(Intermediate::Llvm),
            ..Summary::default()
        };
        for (plugin, is_read) in [
            ("/lib/LLVMgold.so", true),
            ("/lib/icx-lto.so", true),
            ("/lib/12/liblto_plugin.so", false),
        ] {
            let options = LinkOptions {
                plugins: vec![plugin.into()],
                ..LinkOptions::default()
            };
            assert_eq!(obstacle(&options, &bitcode).is_none(), is_read, "{plugin}");
        }
    }
}
