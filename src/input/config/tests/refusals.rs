use super::*;

/// The error for a farm whose `file` holds `text`.
fn refusal(file: &str, text: &str) -> String {
    let farm = Farm::new(&[("cases/a/a.c", "LF_INLINE"), ("cases/a/k.cl", "")]);
    farm.write(
        &if file == MATRIX_FILE {
            file.into()
        } else {
            format!("cases/a/{file}")
        },
        text,
    );
    farm.select("")
        .err()
        .unwrap_or_else(|| panic!("accepted: {text}"))
}

/// Each fault stands on the last line of its text.
fn check(file: &str, faults: &[(&str, &str)]) {
    for (text, wanted) in faults {
        let error = refusal(file, &format!("# first line\n{text}"));
        let place = format!("{file}:{}: ", text.lines().count() + 1);
        assert!(
            error.contains(&place) && error.contains(wanted),
            "wanted {place}{wanted}, got\n{error}"
        );
    }
}

#[test]
fn an_error_shows_the_line_and_points_at_the_fault() {
    let error = refusal(CASE_FILE, "profiles = [\"O0\", \"02\"]\r\n");
    let wanted = "case.toml:1: unknown profile `02`\n  |\n1 | profiles = [\"O0\", \"02\"]\n  |                   ^^^^\nhint: did you mean `O2`?";
    assert!(error.ends_with(wanted), "{error}");
}

#[test]
fn faults_in_a_matrix() {
    check(
        MATRIX_FILE,
        &[
            ("toolchians = []", "did you mean `toolchains`?"),
            ("toolchains = [\n'gcc12']", "did you mean `gcc-12`?"),
            ("toolchains = []", "an empty list"),
            ("toolchains = 'gcc-12'", "inside brackets"),
            ("[toolchains.mine]", "[toolchain.NAME]"),
            ("variants = ['inline', 'inline']", "listed twice"),
            ("profiles = ['gfx906+gfx90a']", "more than one GPU"),
            ("[toolchain.gcc-12]", "exactly one of"),
            ("[toolchain.'a b']", "cannot name a toolchain"),
            (
                "[toolchain.a]\ncontainer = 'containers/gc'",
                "not a folder with a Dockerfile",
            ),
            (
                "[toolchain.a]\nhost = true\npackages = ['x']",
                "never onto the host",
            ),
            (
                "[toolchain.a]\nimage = 'i'\npackages = ['a b']",
                "one Debian package",
            ),
            (
                "[toolchain.a]\nimage = 'i'\nargs.A = 'b'",
                "need `container`",
            ),
            (
                "[toolchain.a]\nimage = 'i'\ncxx.flag = []",
                "did you mean `flags`?",
            ),
            ("[profile.a]\nflags = ['-O2 -g']", "more than one flag"),
            ("[profile.a]\nflags = ['\u{2013}O2']", "typographic dash"),
            (
                "[profile.a]\nflags = ['-DA=(x -y)', '-DB=1 - 2',\n'-DC=1 -DD=2']",
                "more than one flag",
            ),
            ("profiles\u{a0}= ['O2']", "U+00A0"),
            ("profiles = [\u{201c}O2\u{201d}]", "U+201C"),
            ("[images]\nbase = 'pul'", "did you mean `pull`?"),
            ("[limits]\nrun_seconds = 0", "whole number above 0"),
            ("[limits", "expected `]`"),
        ],
    );
}

#[test]
fn faults_in_a_case() {
    let target = |rest: &str| format!("[[target]]\nname = 'x'\nkind = 'shared'\n{rest}");
    check(
        CASE_FILE,
        &[
            ("wach = []", "did you mean `watch`?"),
            ("watch = ['a[']", "not a valid glob"),
            ("variants = ['inlin']", "did you mean `inline`?"),
            ("cxx.link_flags = []", "unknown key `link_flags`"),
            ("[unit.'b.c']", "did you mean `a.c`?"),
            ("[unit.a.c]", "unknown unit `a`"),
            ("unit.'a.c'.link_flags = ['-s']", "never reach a link"),
            (
                "[unit.'a.c']\ntoolchain = 'gcc12'",
                "did you mean `gcc-12`?",
            ),
            ("[target]", "double brackets"),
            ("[[target]]", "missing key `name`"),
            ("[[target]]\nkind = 'shard'", "did you mean `shared`?"),
            (
                "[[target]]\nkind = 'shared'\ninputs = ['a.c']\nname = '../x'",
                "plain file name",
            ),
            (&target("inputs = []"), "needs an input"),
            (&target("inputs = ['../a/a.c']"), "unknown unit or target"),
            (&target("inputs = ['-lm']"), "needs an input"),
            (&target("inputs = ['a.c', '-Xlinker']"), "needs a value"),
            (&target("inputs = ['a.c', '-la -lb']"), "more than one flag"),
            (&target("inputs = ['a.c', '@gone']"), "response file gone"),
            (
                "variant.v.target.'a.bc'.inputs = ['k.cl', '-lm']",
                "no flag can stand here",
            ),
            ("[variant.v.target.'b.bc']", "did you mean `a.bc`?"),
            ("[variant.v.unit.'b.c']", "did you mean `a.c`?"),
            (
                "variant.v.unit.'a.c'.link_flags = ['-s']",
                "never reach a link",
            ),
            (&target("inputs = ['x']"), "not built yet"),
            (&target("inputs = ['k.cl']"), "needs a bitcode target"),
            (
                &target("inputs = ['a.c']\nrun = true"),
                "for executable targets",
            ),
            (
                &target("inputs = ['a.c']\nlibraries = ['a.c']"),
                "for bitcode targets",
            ),
        ],
    );
    for misnamed in ["cases.toml", "expected.toml", "case.toml.txt"] {
        assert!(refusal(misnamed, "").contains("did you mean"), "{misnamed}");
    }
}

#[test]
fn a_rule_that_could_check_nothing_is_refused() {
    let symbol = |rest: &str| format!("[[expect]]\n[[expect.symbol]]\nname = 'f'\n{rest}");
    check(
        EXPECT_FILE,
        &[
            ("[[expects]]", "did you mean `expect`?"),
            (
                "[[expect]]\nvariant = ['plain',\n'inlien']",
                "did you mean `inline`?",
            ),
            ("[[expect]]\nvariant = []", "matches nothing"),
            ("[[expect]]\ntoolchain = 'icc-*'", "unknown toolchain"),
            ("[[expect]]\nprofile = '*+lot'", "unknown profile"),
            ("[[expect]]\nversion = '~12'", "not a version range"),
            (
                "[[expect]]\noutcome = 'undefined_symbol'",
                "did you mean `undefined-symbol`?",
            ),
            ("[[expect]]\noutcome = 'indeterminate'", "never checked"),
            (
                "[[expect]]\nfindings = ['hiden-symbol']",
                "did you mean `hidden-symbol`?",
            ),
            (&symbol("unit = 'b.c'"), "did you mean `a.c`?"),
            (&symbol("target = 'app'"), "unknown target"),
            (&symbol("unit = 'a.c'\ntarget = 'a.bc'"), "a rule for each"),
            (&symbol("linkage = 'absnt'"), "did you mean `absent`?"),
            (
                &symbol("calls_left = 1\nlinkage = 'absent'"),
                "nothing else to check",
            ),
        ],
    );
}
