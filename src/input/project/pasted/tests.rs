use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn read(line: &str) -> Result<PastedLink, Error> {
    PastedLink::read(&[line.into()], Path::new("/"))
}

#[test]
fn the_link_is_found_in_a_line_from_a_log() {
    for line in [
        "cc a.o -o app -lm",
        "[7/7] : && ccache cc a.o -o app -lm && strip app && :",
        "FAILED: app \n: && cc a.o -o app -lm && :",
        "libtool: link: cc a.o -o app -lm",
        "cc a.o\\\n  -o app -lm",
        "cc \\\r\n  a.o -o app \\\r\n  -lm\r\n",
        "rm -f app; env A=1 nice cc a.o \\\n -oapp -lm 2>&1 | tee log",
    ] {
        let link = read(line).unwrap();
        assert_eq!(
            (&*link.arguments.join(" "), &*link.output),
            ("a.o -lm", "app"),
            "{line}"
        );
    }
}

#[test]
fn no_option_is_left_that_writes_a_file() {
    let line = "cc -MD -MF d -Wp,-MMD,e -save-temps=obj -Wl,-z,now,-Map,m,--dependency-file=f a.c a.h \
                -Xlinker --out-implib -Xlinker i -Wl,-Map m2 -fdump-tree-all=x -Wl,-o,app --coverage";
    let link = read(line).unwrap();
    assert_eq!(
        link.arguments.join(" "),
        "-Wl,-z -Wl,now a.c -fprofile-arcs"
    );
    assert_eq!(link.output, "app");
    let bare = read("x86_64-linux-gnu-ld.gold layout -Map m a.o --output app").unwrap();
    assert_eq!(
        (bare.is_bare, &*bare.arguments.join(" ")),
        (true, "layout a.o")
    );
}

#[test]
fn a_source_keeps_the_language_that_holds_where_it_stands() {
    let link = read("cc -O2 a.c -x c++ b.txt -x none c.o -lm -shared").unwrap();
    let compiles = link
        .sources
        .iter()
        .map(|source| link.compile(source).join(" "));
    assert_eq!(
        Vec::from_iter(compiles),
        ["-O2 -shared -w -c a.c", "-O2 -shared -w -c -x c++ b.txt"]
    );
    assert_eq!(link.kind(), LinkKind::Shared);
}

#[test]
fn what_is_no_link_is_refused_with_the_reason() {
    for (line, reason) in [
        ("cc -c a.c", "with -c it stops before the link"),
        (": && rm -f l.a && ar qc l.a a.o", "it makes an archive"),
        ("make all", "`make` is no link command: it starts neither"),
        ("cc --version", "it names no input"),
        ("cc a.o && cc b.o", "2 links"),
        ("cc 'a.o", "a quote"),
        (": && :", "empty"),
        ("cc a.o $NEVER_SET", "$NEVER_SET"),
        ("cc a.o @no-such-file", "no-such-file"),
        ("cd no-such-folder && cc a.o", "no-such-folder"),
        ("libtool --mode=link cc a.o libb.la", "libb.la"),
    ] {
        let error = read(line).err().unwrap().to_string();
        assert!(error.contains(reason), "{line}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_line_keeps_its_output(line in "(cc|ld|env|:) ((-o|-Wl,-o|-Xlinker|-x|-Wl,|-Map|&&|a\\.o|a\\.c|''|\u{e9}) ){0,8}") {
        if let Ok(link) = read(&line) {
            let words = link.linker_words();
            prop_assert!(!words.iter().any(|word| word == "-o" || word == "-Map"), "{words:?}");
            link.build();
        }
    }
}

#[test]
fn nvcc_gets_its_own_words_back_and_none_that_writes() {
    let line =
        "nvcc -x cu a.cpp --keep -Xlinker=-z,defs,-Map,m -Xcompiler -save-temps -Xcompiler -fPIC";
    let link = PastedLink::read(&[line.into()], Path::new("/")).unwrap();
    let options = "-Xlinker -z -Xlinker defs -Xcompiler -fPIC";
    assert_eq!(link.arguments.join(" "), format!("-x cu a.cpp {options}"));
    assert_eq!(
        link.described_arguments().join(" "),
        format!("a.cpp#.o {options}")
    );
}
