//! Reads the front end's IR in place of an object, unless the unit alone gives cause for a real compile.

use std::collections::HashMap;

use super::front_end;
use crate::{
    binary::{CudaCompiler, Module, names},
    facts::Evidence,
    link::device_image_name,
    model::{Definition, Language, Linkage, Side, SourceFacts, SourceSymbol},
    toolchain::{QuickCompiled, files, output::written_ir},
};

/// What clang cannot inline, as its IR spells it.
const OBSTACLES: [&str; 4] = [
    "@llvm.va_start",
    " indirectbr ",
    " returns_twice",
    "@llvm.localescape",
];

/// Functions by raw name.
type Functions<'a> = HashMap<&'a str, &'a SourceSymbol>;

pub fn read(compiled: QuickCompiled<'_>, side: Side) -> Option<Evidence> {
    let QuickCompiled {
        compile, result, ..
    } = compiled;
    if result.truncated {
        return None;
    }
    let ir = written_ir(result)?;
    let mut module = ir.module();
    let mut outline = front_end::outline(&ir, result, compile.language);
    if side == Side::Device && !compile.defers(side) && needs_another_unit(&module) {
        return None;
    }
    if may_fail_to_inline(compiled, &module, &outline) {
        return None;
    }
    if calls_forced_prototype(compiled, &outline) {
        return None;
    }
    excuse_what_will_be_inlined(&mut module, &outline);
    // A whole compile embeds the device's code, which the host side alone can only refer to.
    if compile.links_device_alone() {
        let is_image = |raw: &str| device_image_name(raw).is_some();
        module.symbols.retain(|raw, _| !is_image(raw));
        outline.symbols.retain(|raw, _| !is_image(raw));
    }
    if compile.language == Language::Cuda {
        module.summary.cuda_compiler = Some(CudaCompiler::Clang);
    }
    Some(Evidence {
        module,
        outline,
        outline_is_whole: true,
        ..Evidence::default()
    })
}

/// Reserved names come from the device libraries.
fn needs_another_unit(module: &Module) -> bool {
    module.needed().any(|(raw, _)| !raw.starts_with("__"))
}

/// The IR does not show the attributes of a function without a body.
fn calls_forced_prototype(compiled: QuickCompiled<'_>, outline: &SourceFacts) -> bool {
    outline.symbols.iter().any(|(raw, declared)| {
        declared.definition == Definition::None
            && names::has_last_part_among(raw, compiled.forced_prototypes)
    })
}

/// No inliner has run yet, and the one for `always_inline` runs at every level.
fn excuse_what_will_be_inlined(module: &mut Module, outline: &SourceFacts) {
    for (raw, entry) in &mut module.symbols {
        if entry.linkage != Linkage::Undefined {
            continue;
        }
        let Some(declared) = outline.symbols.get(raw) else {
            continue;
        };
        if declared.always_inline == Some(true) && declared.uses.iter().all(|used| used.call) {
            entry.optional = true;
        }
    }
}

/// clang leaves a call to an `always_inline` function in silence if it recurses, may be replaced, or holds
/// something that cannot move.
fn may_fail_to_inline(compiled: QuickCompiled<'_>, module: &Module, outline: &SourceFacts) -> bool {
    let forced = own_forced_callees(outline, compiled.is_own);
    if forced.is_empty() {
        return false;
    }
    let mut copies = forced.keys().filter_map(|raw| module.symbols.get(*raw));
    if copies.any(|entry| entry.linkage == Linkage::Weak) {
        return true;
    }
    let ir = compiled.result.files.get(files::IR);
    ir.is_some_and(|ir| has_obstacle(ir.bytes())) || has_cycle(forced)
}

fn own_forced_callees<'a>(
    outline: &'a SourceFacts,
    is_own: &dyn Fn(&str) -> bool,
) -> Functions<'a> {
    let mut forced = Functions::new();
    for (raw, declared) in &outline.symbols {
        if declared.always_inline != Some(true) || declared.calls().next().is_none() {
            continue;
        }
        let is_foreign = declared
            .location
            .as_ref()
            .is_some_and(|at| !is_own(&at.file));
        if !is_foreign {
            forced.insert(raw, declared);
        }
    }
    forced
}

fn has_obstacle(ir: &[u8]) -> bool {
    OBSTACLES
        .iter()
        .any(|text| memchr::memmem::find(ir, text.as_bytes()).is_some())
}

/// Peels off the functions that none of the others calls. Whatever is left then holds a cycle.
fn has_cycle(mut functions: Functions<'_>) -> bool {
    loop {
        let mut called = functions.clone();
        called.retain(|_, declared| {
            declared
                .calls()
                .any(|call| functions.contains_key(&*call.user))
        });
        if called.len() == functions.len() {
            return !called.is_empty();
        }
        functions = called;
    }
}
