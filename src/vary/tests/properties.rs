use proptest::{prelude::*, test_runner::RngSeed};

use crate::{
    model::{Blob, Files, edited},
    vary::{Catalogue, Function, Source, Variation, declarations},
};

const MACROS: &str =
    "#define A inline B\n#define B(x, ...) A #x x ## __VA_ARGS__ __VA_OPT__(,\n#define C(x) x(x)\n";

const SOUP: &str = "(template|operator|class|namespace|friend|requires|inline|static|extern|__attribute__|noinline|int|\
    f|A|B|C|_Pragma|try|catch|::|\\.\\.\\.|R\"|é|/\\*|[(){}<>\\[\\]~*,:;=\"'#\\\\\n]| | | ){0,60}";

/// The source stands for its own preprocessed text.
fn functions(source: &str, is_c: bool, selector: &str) -> Vec<Function> {
    let open = |name: &str| {
        Some(Source {
            name: name.into(),
            text: Blob::new(source),
        })
    };
    let expanded = format!("{MACROS}# 1 \"a\"\n{source}");
    let mut catalogue = Catalogue::default();
    catalogue.add(0, declarations(expanded.as_bytes(), is_c, &open));
    catalogue
        .select(&[selector.parse().unwrap()], &Vec::new)
        .unwrap_or_default()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics_and_no_edit_moves_a_line(before in SOUP, after in SOUP, is_c: bool) {
        for source in [format!("{before} f() {after} {{}}"), format!("{before}{after}")] {
            let functions = functions(&source, is_c, "*");
            let files = Files::from([("a".into(), Blob::new(&*source))]);
            for text in edited(&files, &Variation::of(&functions, Some("static inline")).edits).values() {
                prop_assert_eq!(text.text().matches('\n').count(), source.matches('\n').count());
            }
        }
    }

    #[test]
    fn a_function_is_found_after_any_body(body in "(int|f|<|>|;|\\(\\)|\\{\\}|\"\\}\"|'\\{'|\n| ){0,30}") {
        let source = format!("void g() {{ {body} }}\nint wanted() {{}}");
        prop_assert_eq!(functions(&source, false, "wanted").len(), 1);
    }
}

#[test]
fn deep_and_long_text_is_read_quickly() {
    for part in [
        "namespace n {",
        "a<",
        "(",
        "C(",
        "struct s {",
        "int f(int);",
        "class a: ",
        "inline g(),\n",
    ] {
        functions(&format!("{} int f() {{}}", part.repeat(1000)), false, "f");
    }
}

#[test]
fn hundreds_of_overloads_find_their_declarations_quickly() {
    let pairs = (0..200).map(|n| format!("int f(a{n});\nint f(b{n});\nint f(b{n}) {{}}\n"));
    let found = functions(&String::from_iter(pairs), false, "f");
    assert_eq!(found.len(), 200);
    assert!(found.iter().all(|it| it.declarations.len() == 1));
}
