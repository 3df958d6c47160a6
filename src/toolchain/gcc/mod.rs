//! gcc, which explains itself in dumps that it writes beside the object.

pub(super) mod call_graph;
pub(super) mod commands;
mod gimple;
mod inline_bodies;
mod messages;
pub(super) mod remarks;
pub(super) mod symbol_table;
#[cfg(test)]
mod tests;
pub(super) mod tuning;
mod unused;

use std::collections::BTreeSet;

use self::{
    commands::{GIMPLE, OPT_INFO, SYMBOL_TABLE},
    symbol_table::SymbolTable,
};
use super::{
    Command, Compile, Compiled, Compiler, FollowUp, FrontEnd, Headers, LinkCommand, Linked,
    QuickCompiled, Wanted, comparable,
    compile::listing_reads,
    family::{About, DebianCompiler},
    files, flags,
    output::{self, Code},
};
use crate::{
    binary::{Content, names},
    facts::{Evidence, Remarks},
    model::{Definition, Gap, Side, SourceFacts, SourceSymbol, StepResult, SymbolKind},
};

pub(super) static ABOUT: About = About {
    compiler: &Gcc,
    version_keys: ["GNUC", "GNUC_MINOR", "GNUC_PATCHLEVEL"],
    imitates: &[],
    lto_archiver: "archiver",
    wording: messages::WORDING,
    emits_llvm_bitcode: false,
    speaks_as_nvcc: false,
    tuner: &tuning::GccTuner,
    debian: DebianCompiler {
        packages: &["g++"],
        cc: "gcc",
        cxx: "g++",
        cuda: "nvcc",
    },
    name_globs: &[&["*gcc*"]],
};

pub(super) struct Gcc;

impl Compiler for Gcc {
    fn front_end(&self) -> &'static dyn FrontEnd {
        &Gcc
    }

    fn driver(&self, compile: &Compile, _: Option<Side>, keep: &dyn Fn(&str) -> bool) -> Command {
        compile.start(&[], keep)
    }

    fn explained(&self, compile: &Compile, _: &Headers) -> Command {
        commands::explain_compile(compile, compile.plain())
    }

    fn read<'a>(
        &self,
        compiled: Compiled<'a>,
        _: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        let Compiled {
            compile, result, ..
        } = compiled;
        let table = match compiled.failure {
            None => table_with_bodies(result, evidence),
            Some(_) => dumped_table(result),
        };
        if let Some(table) = table {
            evidence.outline = table.outline();
            evidence.outline_is_whole = true;
            let graph = files::text(result, &commands::call_graph_file(compile));
            call_graph::locate(&mut evidence.outline, &graph);
            evidence.remarks = dumped_remarks(result, &table);
        }
        output::read_module(
            &compile.installation,
            compiled.object(),
            Code::Own,
            evidence,
        )
    }

    fn link(&self, link: &LinkCommand) -> Command {
        if link.lto {
            return commands::with_inliner_dumps(link.plain());
        }
        link.plain()
    }

    fn read_link<'a>(
        &self,
        linked: Linked<'a>,
        _: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        let Linked { link, result, .. } = linked;
        if let Some(dump) = result.files.get(SYMBOL_TABLE) {
            let table = SymbolTable::parse(&dump.text(), "");
            evidence.remarks = dumped_remarks(result, &table);
        }
        let file = result.files.get(&link.output);
        output::read_module(&link.installation, file, Code::Own, evidence)
    }
}

impl FrontEnd for Gcc {
    /// Under `-flto` gcc would stop before the passes that the questions are about.
    fn asks_with(&self, flag: &str) -> bool {
        !flags::is_lto(flag)
    }

    fn ask<'a>(
        &self,
        compiled: Compiled<'a>,
        _: Side,
        wanted: Wanted<'_>,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        Vec::from_iter(unused::ask(compiled, wanted, &mut evidence.outline))
    }

    fn place<'a>(
        &self,
        compiled: Compiled<'a>,
        last_parts: &BTreeSet<&str>,
        evidence: &Evidence,
    ) -> Option<FollowUp<'a>> {
        inline_bodies::ask(compiled, last_parts, &evidence.outline)
    }

    fn quick_compile(&self, compile: &Compile, _: Side, may_force: bool) -> Command {
        listing_reads(commands::quick_compile(compile, may_force))
    }

    fn read_quick_compile(&self, compiled: QuickCompiled<'_>, _: Side) -> Option<Evidence> {
        let object = compiled.result.files.get(&compiled.compile.object);
        let Content::Machine { module, .. } = output::content(object, Code::Own)? else {
            return None;
        };
        let outline = dumped_table(compiled.result)?.outline();
        if flags::optimises(&compiled.compile.flags) && takes_address_of_forced_function(&outline) {
            return None;
        }
        if flags::lto(&compiled.compile.flags) && takes_address_of_unread_wrapper(&outline) {
            return None;
        }
        Some(Evidence {
            module,
            outline,
            outline_is_whole: true,
            ..Evidence::default()
        })
    }

    fn comparable(&self, compile: &Compile) -> Option<Command> {
        // Strings are told apart only in the sections that a linker may merge.
        let describing = ["-femit-class-debug-always", "-fmerge-constants"];
        Some(comparable::command(compile, &describing))
    }

    fn flags_for_profile_of(&self, compile: &Compile, object: &str) -> Option<Vec<String>> {
        Some(commands::naming_side_files_after(compile, object))
    }

    /// gcc would resolve every part of the path of every system header that it tries.
    fn flags_for_fewer_lookups(&self) -> &'static [&'static str] {
        &["-fno-canonical-system-headers"]
    }

    fn flags_for_every_error(&self) -> &'static [&'static str] {
        &["-fmax-errors=0", "-fno-diagnostics-show-caret"]
    }
}

/// An optimiser may turn a call through that pointer into a direct one, which gcc may then refuse.
fn takes_address_of_forced_function(outline: &SourceFacts) -> bool {
    let is_alias = |raw: &str| {
        outline
            .symbols
            .get(raw)
            .is_some_and(|user| user.alias_of.is_some())
    };
    let forced = outline
        .symbols
        .values()
        .filter(|declared| declared.always_inline == Some(true));
    forced
        .flat_map(|declared| &declared.uses)
        .any(|used| !used.call && !is_alias(&used.user))
}

/// At `-O0` gcc does not show the attributes of a body that only serves inlining. A mangled name of that
/// kind is a member of an `extern template`, and no wrapper.
fn takes_address_of_unread_wrapper(outline: &SourceFacts) -> bool {
    outline.symbols.iter().any(|(raw, declared)| {
        declared.definition == Definition::InlineOnly
            && !names::is_mangled(raw)
            && declared.uses.iter().any(|used| !used.call)
    })
}

/// `None` if the compile did not get as far as printing a table.
pub(super) fn dumped_table(result: &StepResult) -> Option<SymbolTable> {
    let dump = files::text(result, SYMBOL_TABLE);
    if !SymbolTable::exists_in(&dump) {
        return None;
    }
    Some(SymbolTable::parse(&dump, &files::text(result, GIMPLE)))
}

/// As [`dumped_table`], for a compile that went to its end and so owes every dump.
fn table_with_bodies(result: &StepResult, evidence: &mut Evidence) -> Option<SymbolTable> {
    let Some(table) = dumped_table(result) else {
        evidence.fail(Gap::DEFINITIONS, "gcc left no dump of its symbol table");
        return None;
    };
    // Only this dump shows attributes. A unit with no function has none.
    if !result.files.contains_key(GIMPLE) && table.outline().symbols.values().any(has_body) {
        evidence.fail(Gap::DEFINITIONS, "gcc left no dump of its functions");
    }
    Some(table)
}

fn has_body(declared: &SourceSymbol) -> bool {
    declared.kind == SymbolKind::Function
        && declared.definition.is_defined()
        && declared.analysed
        && declared.alias_of.is_none()
}

/// gcc writes this file even if it has nothing to say.
fn dumped_remarks(result: &StepResult, table: &SymbolTable) -> Option<Remarks> {
    Some(remarks::parse(&result.files.get(OPT_INFO)?.text(), table))
}
