//! Feeds any bytes to each parser, and then asks everything that can be asked of the result.
//! The property tests and the fuzzers share this.

use super::{
    Defaults, clang, cuda, dpcpp, flags,
    flags::words::{self, Quoting},
    gcc,
    gcc::symbol_table::SymbolTable,
    listing,
    messages::{plain_errors, read_failure},
    nvcc::{self, device_source::DeviceSource},
    probe,
};
use crate::{
    binary,
    binary::{Content, Signatures, llvm::ir::Ir, names, nvidia::ptx::Ptx},
    facts::{Evidence, Remarks, SourceIndex, UnitFacts},
    model::{Blob, Files, Language, Outcome, Place, Role, Side, SourceFacts, Status, SymbolKind},
};

fn ask_all(evidence: Evidence) {
    let facts = UnitFacts::new(Place::Unit("unit".into()), Side::Host, evidence);
    for raw in facts.names().take(100) {
        assert!(
            facts.record(raw, true).is_some(),
            "{raw} is listed and has no record"
        );
        facts.first_use(raw);
    }
}

/// ELF, archives, offload bundles, fat binaries and cubins.
pub fn binaries(bytes: &[u8]) {
    binary::bodies(bytes, &|_| true);
    binary::device_targets(bytes);
    for piece in binary::pieces(bytes).unwrap_or_default() {
        if let Content::Machine { module, .. } = piece.content {
            ask_all(Evidence {
                module,
                ..Evidence::default()
            });
        }
    }
}

pub fn ir(bytes: &[u8]) {
    if let Ok(ir) = Ir::parse(bytes) {
        ask_all(Evidence {
            module: ir.module(),
            outline: ir.outline(),
            outline_is_whole: true,
            ..Evidence::default()
        });
    }
}

pub fn ptx(bytes: &[u8]) {
    if let Ok(ptx) = Ptx::parse(bytes) {
        ask_all(Evidence {
            module: ptx.module(),
            ..Evidence::default()
        });
    }
}

/// What nvcc's front end and its inliner write. Each reader passes over the others' lines.
pub fn of_nvcc(text: &str) {
    let mut source = DeviceSource::parse(text);
    let mut list = nvcc::remarks::parse(text, true);
    nvcc::remarks::without_remarks(text);
    nvcc::remarks::explain(&mut list, &source);
    nvcc::remarks::place_calls(&mut source.outline, &list);
    nvcc::HostLink::parse(text);
    for read in [cuda::listing::ptx, cuda::listing::sass] {
        read(&Blob::new(text.to_owned()));
    }
    ask_all(Evidence {
        outline: source.outline,
        remarks: Some(Remarks {
            list,
            ..Remarks::default()
        }),
        ..Evidence::default()
    });
}

/// What `why` reads: a compiler's options, its passes and its code as text.
pub fn listings(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    gcc::tuning::options(&text);
    gcc::tuning::passes(&text);
    for read in [listing::assembly, gcc::tuning::gimple, clang::tuning::ir] {
        let bodies = read(&Blob::new(bytes));
        if let Some(first) = bodies.first() {
            binary::code_of(&bodies, first.original());
        }
    }
}

/// The dumps of gcc, clang and nvcc. Each reader passes over the others' lines.
pub fn dumps(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    of_nvcc(&text);
    listings(bytes);
    let table = SymbolTable::parse(&text, &text);
    let mut outline = table.outline();
    gcc::call_graph::locate(&mut outline, &text);
    clang::coverage::add_unused(&mut outline, &text, Language::Cxx);
    let _ = clang::ast::refine(
        &mut SourceFacts::default(),
        bytes,
        "helper",
        Language::Cxx,
        Side::Host,
    );
    ask_all(Evidence {
        outline,
        remarks: Some(gcc::remarks::parse(&text, &table)),
        ..Evidence::default()
    });
}

pub fn remarks(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let list = [
        clang::remarks::from_record(&text),
        clang::remarks::from_messages(&text),
    ]
    .concat();
    assert!(clang::remarks::without_remarks(&text).len() <= text.len());
    let mut evidence = Evidence::default();
    for remark in &list {
        let heading = format!("{}:", remark.callee);
        clang::coverage::add_unused(&mut evidence.outline, &heading, Language::C);
    }
    ask_all(Evidence {
        remarks: Some(Remarks {
            list,
            ..Remarks::default()
        }),
        ..evidence
    });
}

/// What compilers, linkers, loaders and the probe say, and the names and source text in it.
pub fn messages(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let _ = probe::parse(&text, &[]);
    Defaults::parse(&text);
    plain_errors(&text);
    dpcpp::messages::failure_of_link(&text);
    for (role, code) in [(Role::Compile, 1), (Role::Link, 1), (Role::Run, 127)] {
        let failure = read_failure(role, Status::Exit(code), &text);
        assert!(failure.outcome != Outcome::Ok);
        ask_all(Evidence {
            refusals: failure.refusals,
            ..Evidence::default()
        });
    }
    let source = SourceIndex::new(&Files::from([("unit".into(), Blob::new(bytes))]));
    for word in text.split_whitespace().take(50) {
        names::names_symbol(&names::display(word), word);
        source.definitions(
            &names::constructor_family(word),
            SymbolKind::Function,
            |_| true,
        );
        source.own_definitions(word, SymbolKind::Variable, |_| true);
        source.uses(word, |_| true);
    }
}

/// One name, as a symbol table or a linker spells it.
pub fn name(raw: &str) {
    let shown = names::display_function(raw);
    Signatures::of([raw]).may_mean(&shown, raw);
    names::last_part(&names::source_name(raw));
    names::name_in_signature(raw);
    names::functions_around(raw).count();
    names::constructor_family(raw);
    names::kernel_of_stub(raw);
    for is_such in [
        names::has_internal_linkage,
        names::is_allocator,
        names::is_initialiser,
        names::is_of_the_implementation,
        names::is_special,
        names::is_standard,
        names::is_template,
    ] {
        is_such(raw);
    }
    binary::nvidia::original_name(raw);
}

/// The flags of gcc, clang and nvcc, on a command line or in a response file.
pub fn compiler_flags(text: &str) {
    let Some(mut given) = words::split(text, Quoting::ResponseFile) else {
        return;
    };
    let written = words::split_response_file("file", &words::response_file(&given));
    assert_eq!(written.ok().as_ref(), Some(&given));
    flags::level(&given);
    flags::hip_sides(&given);
    flags::sycl_sides(&given);
    flags::without_gpus(&given);
    flags::without_language(&given);
    flags::without_message_style(&given);
    flags::nvcc::first_gpu(&given);
    flags::nvcc::for_host_compiler(&given);
    nvcc::spelling::spell(&given);
    nvcc::spelling::untranslatable(&given);
    nvcc::link::spell_link(&given);
    words::expand_response_files(&mut given, |path| words::split_response_file(path, path)).ok();
}

/// Link commands, what a driver and a linker print, and the scripts and listings of libraries.
pub fn link_lines(bytes: &[u8]) {
    use super::linker::{self, Argument, DriverPlan, DriverWords, LinkState, LinkerFacts};

    let text = String::from_utf8_lossy(bytes);
    let words: Vec<String> = text.split(' ').map(String::from).collect();
    let mut arguments = linker::parse(&DriverWords::sort(&words).for_linker);
    arguments.extend(linker::parse(&words));
    arguments.extend(linker::input_script::parse(&text).unwrap_or_default());
    arguments.extend(linker::layout_script::parse(&text).unwrap_or_default());
    let mut state = LinkState::default();
    for argument in arguments {
        match argument {
            Argument::Switch(switch) => state.switch(switch),
            Argument::Setting(setting) => state.set(setting),
            _ => state.add_opaque("an input"),
        }
    }
    state.finish();
    linker::run_paths(&words);
    linker::split_at_inputs(&words);
    linker::outputs::effects(&text.split(' ').collect::<Vec<_>>());
    DriverPlan::parse(&text, &[]);
    LinkerFacts::parse(&text);
    linker::version_script::parse(&text).ok();
    linker::listing::parse("library", &text).ok();
}
