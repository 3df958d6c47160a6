use super::{hip::Hip, *};
use crate::{
    facts::Failure,
    model::{Blob, Definition, Driver, Outcome, SourceSymbol, SymbolKind},
    toolchain::{
        Prelude,
        samples::{self, line},
    },
};

const RECORD: &str = "-fsave-optimization-record -foptimization-record-passes=inline";
const FRONT_END: &str = "-S -emit-llvm -gline-tables-only -Xclang -disable-llvm-passes \
    -Xclang -fprofile-instrument=clang -Xclang -fcoverage-mapping -Xclang -dump-coverage-mapping";

fn compile(source: &str, flags: &str) -> Compile {
    samples::compile(samples::clang(), source, flags)
}

fn headers() -> [(Side, Blob); 2] {
    [Side::Host, Side::Device].map(|side| (side, Blob::default()))
}

fn lines(follow_ups: &[FollowUp<'_>]) -> Vec<String> {
    follow_ups.iter().map(|it| line(&it.command)).collect()
}

fn questions(compiled: Compiled<'_>, side: Side) -> Vec<String> {
    let compiler = compiled.compile.compiler();
    lines(&compiler.read(compiled, side, &mut Evidence::default()))
}

#[test]
fn a_compile_records_its_remarks() {
    assert_eq!(
        line(&Clang.explained(&compile("a.c", "-O2"), &[])),
        format!("clang -O2 -c -x c a.c -o a.o | {RECORD}")
    );
}

#[test]
fn opencl_is_compiled_to_bitcode_for_the_gpu() {
    let mut compile = compile("a.cl", "-O2");
    compile.bitcode = true;
    assert_eq!(
        line(&compile.plain()),
        "clang --target=amdgcn-amd-amdhsa -mcpu=gfx906 -cl-std=CL2.0 -nogpulib -O2 \
         -emit-llvm -c -x cl a.cl -o a.o"
    );
}

#[test]
fn the_outline_of_an_unoptimised_unit_is_asked_at_a_hidden_higher_level() {
    let (compile, result) = (compile("a.c", "-O0 -flto"), samples::result(&[]));
    assert_eq!(
        questions(samples::compiled(&compile, &result), Side::Host),
        [format!(
            "clang -O0 -flto -w -O1 -U__OPTIMIZE__ -D__NO_INLINE__=1 {FRONT_END} -x c a.c -o .linkfarm.ll"
        )]
    );
}

#[test]
fn a_declaration_is_asked_for_only_where_it_may_be_forced() {
    let (compile, result) = (compile("a.c", "-O2"), samples::result(&[]));
    let mut compiled = samples::compiled(&compile, &result);
    let mut evidence = Evidence::default();
    let declared = SourceSymbol::new(Definition::None, SymbolKind::Function);
    evidence.outline.symbols.insert("f".into(), declared);
    let wanted = Wanted {
        function: &|_, _| true,
        variables: &[],
    };
    assert_eq!(
        lines(&Clang.ask(compiled, Side::Host, wanted, &mut evidence)),
        ["clang -O2 -w -fsyntax-only -Xclang -ast-dump=json -Xclang -ast-dump-filter=f -x c a.c"]
    );
    compiled.may_force = false;
    let question = Clang
        .ask(compiled, Side::Host, wanted, &mut evidence)
        .remove(0);
    assert!(line(&question.command).ends_with("clang -O2 -w -E -P -x c a.c"));
    assert_eq!(evidence.outline.symbols["f"].always_inline, None);
    assert!(question.read(&result, &mut evidence).is_empty());
    assert_eq!(evidence.outline.symbols["f"].always_inline, Some(false));
}

#[test]
fn hip_prints_its_device_remarks_and_gives_each_side_its_header() {
    let command = Hip.explained(&compile("a.hip", "-O2"), &headers());
    assert_eq!(
        line(&command),
        format!(
            "hipcc --offload-arch=gfx906 -O2 -c -x hip a.hip -o a.o | {RECORD} \
             -Xarch_device -Rpass=inline -Xarch_device -Rpass-missed=inline -Xoffload-linker --save-temps \
             -Xarch_host -Wp,-include-pch,.linkfarm.host.pch -Xarch_device -Wp,-include-pch,.linkfarm.device.pch"
        )
    );
    assert!(
        command
            .kept
            .keys()
            .eq([".linkfarm.device.pch", ".linkfarm.host.pch"])
    );
}

#[test]
fn hip_bitcode_is_the_device_side_alone() {
    let mut compile = compile("a.hip", "-O2");
    compile.bitcode = true;
    assert_eq!(
        line(&Hip.explained(&compile, &[])),
        "hipcc --offload-arch=gfx906 -O2 -fgpu-rdc --cuda-device-only -emit-llvm -c -x hip a.hip -o a.o \
         | -Rpass=inline -Rpass-missed=inline"
    );
}

#[test]
fn after_a_failed_device_link_each_side_is_compiled_alone() {
    let (compile, result) = (compile("a.hip", "-O2"), samples::result(&[]));
    let failure = Failure::new(Outcome::UndefinedSymbol, "");
    let compiled = Compiled {
        failure: Some(&failure),
        ..samples::compiled(&compile, &result)
    };
    let start = "hipcc --offload-arch=gfx906 -O2";
    assert_eq!(
        questions(compiled, Side::Host),
        [
            format!("{start} --cuda-host-only -w -c -x hip a.hip -o a.o | {RECORD}"),
            format!("{start} --cuda-host-only -w {FRONT_END} -x hip a.hip -o .linkfarm.ll"),
        ]
    );
    assert_eq!(
        questions(compiled, Side::Device)[0],
        format!("{start} --cuda-device-only -w -S -emit-llvm -x hip a.hip -o .linkfarm.ll")
    );
}

#[test]
fn a_device_pass_lists_its_reads_without_the_driver() {
    assert_eq!(
        line(
            &Hip.front_end()
                .list_reads(&compile("a.hip", ""), Side::Device)
        ),
        "hipcc --offload-arch=gfx906 --cuda-device-only -w -E -o /dev/null -x hip a.hip \
         -Xclang -dependency-file -Xclang .linkfarm.d -Xclang -MT -Xclang unit -Xclang -sys-header-deps"
    );
}

#[test]
fn a_header_is_precompiled_without_the_macros_that_it_never_mentions() {
    assert!(
        Hip.precompiler(&compile("a.hip", "-O2 -Iinclude"))
            .is_none()
    );
    let compile = compile("a.hip", "-O2 -DOWN -DNDEBUG");
    let precompiler = Hip.precompiler(&compile).unwrap();
    assert_eq!(
        line(
            &precompiler.precompile(&compile, Prelude::Runtime, Side::Host, &|name| name
                == "NDEBUG")
        ),
        "hipcc --offload-arch=gfx906 -O2 -DNDEBUG --cuda-host-only -S -Xclang -emit-pch \
         -Xclang -fno-pch-timestamp -Xclang -fpch-instantiate-templates \
         -include hip/hip_runtime.h -w -x hip /dev/null -o .linkfarm.host.pch"
    );
}

#[test]
fn a_device_link_is_read_from_every_part_that_it_saved() {
    let link = LinkCommand {
        driver: Driver::Hip,
        rdc: true,
        ..samples::link(samples::clang(), TargetKind::Executable, "-fgpu-rdc")
    };
    assert_eq!(
        line(&Hip.link(&link)),
        "hipcc --offload-arch=gfx906 -fgpu-rdc a.o b.o -o out | -save-temps -Rpass=inline -Rpass-missed=inline"
    );

    let result = samples::result(&[
        ("gfx906.0.precodegen.bc", "f"),
        ("gfx906.1.precodegen.bc", "g"),
        ("host.precodegen.bc", "main"),
    ]);
    let linked = Linked {
        link: &link,
        result: &result,
        finished: &[],
    };
    let mut evidence = Evidence::default();
    let mut pending = Hip.read_link(linked, Side::Device, &mut evidence);
    while let Some(follow_up) = pending.pop() {
        let name = follow_up.own_inputs.as_ref().unwrap()[files::BITCODE].text();
        let ir = format!("target triple = \"amdgcn-amd-amdhsa\"\ndefine void @{name}() {{\n}}\n");
        pending = follow_up.read(&samples::result(&[(files::IR, &ir)]), &mut evidence);
    }
    assert!(evidence.module.symbols.keys().eq(["f", "g"]));
}
