//! Assembly, which any family's C driver builds. No optimiser comes between its source and its object,
//! so the object tells all that there is to know.

use super::{
    Command, Compile, Compiled, Compiler, FollowUp, FrontEnd, Headers, LinkCommand, Linked, Wanted,
    output::{self, Code},
};
use crate::{
    binary::Module,
    facts::{Evidence, Remarks},
    model::{Definition, Driver, Linkage, Side, SourceFacts, SourceSymbol},
};

pub struct Assembler;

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
    fn front_end(&self) -> &'static dyn FrontEnd {
        &Assembler
    }

    fn driver(
        &self,
        compile: &Compile,
        side: Option<Side>,
        keep: &dyn Fn(&str) -> bool,
    ) -> Command {
        let c_compiler = compile.installation.compiler(Driver::C);
        c_compiler.driver(compile, side, keep)
    }

    fn explained(&self, compile: &Compile, _: &Headers) -> Command {
        compile.plain()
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

impl FrontEnd for Assembler {
    fn ask<'a>(
        &self,
        _: Compiled<'a>,
        _: Side,
        _: Wanted<'_>,
        _: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        Vec::new()
    }
}
