use super::*;
use crate::{
    model::{Definition, Reason, TargetKind},
    toolchain::samples::{self, line},
};

const INLINER_DUMPS: &str =
    "-fdump-ipa-cgraph=.linkfarm.cgraph -fopt-info-inline-ipa-all=.linkfarm.opt-info";

const TABLE: &str = "\
Initial Symbol table:

main/2 (int main()) @0x1
  Type: function definition analyzed
  Visibility: force_output public
_Z4usedv/1 (int used()) @0x2
  Type: function definition analyzed
  Visibility: public weak comdat comdat_group:_Z4usedv one_only
  Called by: main/2
int idle()/0 (int idle()) @0x3
  Type: function definition
  Visibility: external public comdat comdat_group:idle
";

fn compile(flags: &str) -> Compile {
    samples::compile(samples::gcc(), "a.cpp", flags)
}

#[test]
fn a_compile_dumps_and_an_lto_object_gets_a_seed() {
    assert_eq!(
        line(&Gcc.explained(&compile("-O2 -flto"), &[])),
        format!(
            "g++ -O2 -flto -c -x c++ a.cpp -o a.o | {INLINER_DUMPS} \
             -fdump-tree-cfg-lineno=.linkfarm.gimple -frandom-seed=a.o -fcallgraph-info"
        )
    );
}

#[test]
fn a_quick_compile_hides_its_level_and_generates_code_only_to_hear_refusals() {
    let start =
        "g++ -Os -w -O0 -c -D__OPTIMIZE__ -U__NO_INLINE__ -D__OPTIMIZE_SIZE__ -U_FORTIFY_SOURCE";
    let slim = "-flto -fno-fat-lto-objects -flto-compression-level=0";
    let end = "-fdump-ipa-cgraph=.linkfarm.cgraph -fdump-tree-cfg-lineno=.linkfarm.gimple \
        -x c++ a.cpp -o a.o -MD -MT unit -MF .linkfarm.d";
    let compile = compile("-Os -flto");
    assert_eq!(
        line(&Gcc.quick_compile(&compile, Side::Host, false)),
        format!("{start} {slim} {end}")
    );
    assert_eq!(
        line(&Gcc.quick_compile(&compile, Side::Host, true)),
        format!("{start} -fdump-tree-cfg-lineno=.linkfarm.gimple {end}")
    );
}

#[test]
fn only_a_link_that_optimises_dumps() {
    let mut link = samples::link(samples::gcc(), TargetKind::Executable, "-O2");
    assert_eq!(line(&Gcc.link(&link)), "gcc -O2 a.o b.o -o out");
    link.lto = true;
    assert_eq!(
        line(&Gcc.link(&link)),
        format!("gcc -O2 a.o b.o -o out | {INLINER_DUMPS}")
    );
}

#[test]
fn the_dumps_give_the_outline_and_the_remarks() {
    let said = "a.cpp:3:20: optimized:  Inlining int used()/1 into int main()/2 (always_inline).";
    let result = samples::result(&[(SYMBOL_TABLE, TABLE), (OPT_INFO, said)]);
    let (compile, mut evidence) = (compile("-O2"), Evidence::default());
    let compiled = samples::compiled(&compile, &result);
    assert!(Gcc.read(compiled, Side::Host, &mut evidence).is_empty());

    let symbols = &evidence.outline.symbols;
    assert!(symbols.keys().eq(["_Z4usedv", "idle", "main"]));
    assert_eq!(symbols["idle"].definition, Definition::Discardable);
    assert_eq!(symbols["main"].definition, Definition::Guaranteed);
    let [remark] = &evidence.remarks.unwrap().list[..] else {
        panic!("one remark")
    };
    assert_eq!(
        (&*remark.callee, &*remark.caller, remark.reason),
        ("_Z4usedv", "main", Reason::Forced)
    );
}

#[test]
fn a_wanted_function_that_nothing_uses_gets_its_raw_name_from_a_second_compile() {
    let (compile, result) = (compile("-O2"), samples::result(&[(SYMBOL_TABLE, TABLE)]));
    let compiled = samples::compiled(&compile, &result);
    let mut evidence = Evidence::default();
    Gcc.read(compiled, Side::Host, &mut evidence);

    let mut wanted = Wanted {
        function: &|_, _| false,
        variables: &[],
    };
    assert!(
        Gcc.ask(compiled, Side::Host, wanted, &mut evidence)
            .is_empty()
    );
    wanted.function = &|name, _| name == "idle";
    let question = Gcc
        .ask(compiled, Side::Host, wanted, &mut evidence)
        .remove(0);
    assert!(line(&question.command).starts_with(
        "g++ -O2 -w -O0 -fkeep-inline-functions -fkeep-static-functions -S -o /dev/null -x c++ a.cpp | "
    ));

    let kept = TABLE.replace("int idle()/0", "_Z4idlev/0");
    question.read(&samples::result(&[(SYMBOL_TABLE, &kept)]), &mut evidence);
    assert!(
        evidence
            .outline
            .symbols
            .keys()
            .eq(["_Z4idlev", "_Z4usedv", "main"])
    );
}
