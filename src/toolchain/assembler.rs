//! Assembly, which any family's C driver builds. No optimiser comes between its source and its object,
//! so the object tells all that there is to know.

use super::{
    Command, Compile, Compiled, Compiler, FollowUp, Headers, LinkCommand, Linked, QuickCompiled,
    Wanted,
    output::{self, Code},
};
use crate::{
    binary::Module,
    facts::{Evidence, Remarks},
    model::{Definition, Driver, Linkage, Side, SourceFacts, SourceSymbol},
};

pub struct Assembler;

fn c_compiler(compile: &Compile) -> &'static dyn Compiler {
    compile.installation.compiler(Driver::C)
}

/// An assembler leaves out nothing that the source defines.
fn outline_of(module: &Module) -> SourceFacts {
    let mut outline = SourceFacts::default();
    for (raw, symbol) in &module.symbols {
        let definition = match symbol.linkage {
            Linkage::External | Linkage::Comdat | Linkage::Weak => Definition::Guaranteed,
            Linkage::Internal | Linkage::LocalClone => Definition::Internal,
            Linkage::Undefined | Linkage::Discarded | Linkage::Unknown => continue,
        };
        let mut declared = SourceSymbol::new(definition, symbol.kind);
        declared.always_inline = Some(false);
        outline.symbols.insert(raw.clone(), declared);
    }
    outline
}

impl Compiler for Assembler {
    fn driver(
        &self,
        compile: &Compile,
        side: Option<Side>,
        keep: &dyn Fn(&str) -> bool,
    ) -> Command {
        c_compiler(compile).driver(compile, side, keep)
    }

    fn plain(&self, compile: &Compile) -> Command {
        c_compiler(compile).plain(compile)
    }

    fn explained(&self, compile: &Compile, _: &Headers) -> Command {
        self.plain(compile)
    }

    fn read<'a>(
        &self,
        compiled: Compiled<'a>,
        _: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        evidence.remarks = Some(Remarks::default());
        evidence.optimised = false;
        let installation = &compiled.compile.installation;
        let follow_ups = output::read_module(installation, compiled.object(), Code::Own, evidence);
        evidence.outline = outline_of(&evidence.module);
        evidence.outline_is_whole = !evidence.module.is_unreadable();
        follow_ups
    }

    fn ask<'a>(
        &self,
        _: Compiled<'a>,
        _: Side,
        _: Wanted<'_>,
        _: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        Vec::new()
    }

    fn quick_compile(&self, compile: &Compile, side: Side, _: bool) -> Command {
        self.list_reads(compile, side)
    }

    /// Nothing is quicker than the real command.
    fn read_quick_compile(&self, _: QuickCompiled<'_>, _: Side) -> Option<Evidence> {
        None
    }

    fn list_reads(&self, compile: &Compile, side: Side) -> Command {
        c_compiler(compile).list_reads(compile, side)
    }

    fn link(&self, link: &LinkCommand) -> Command {
        link.compiler().link(link)
    }

    fn read_link<'a>(
        &self,
        linked: Linked<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        linked.link.compiler().read_link(linked, side, evidence)
    }
}
