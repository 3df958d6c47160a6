//! Seeded edits to all that a host cell or a scan depends on. The cache must never change an answer.
//!
//! Starting linkfarm costs more than a tiny compile. So each round edits several subjects, which share no
//! file, and an edit of what they do share has a round to itself.

use std::{
    ffi::OsStr,
    fs::{self, File},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::{
    engine::rig::printed,
    support::{Ended, Scratch, list, need_program, text},
};

const SUBJECTS: usize = 8;
/// With an edit of each subject in each round, and the shared edits, a test makes 100.
const ROUNDS: usize = 12;
const SHARED_EDITS: usize = 4;

/// A subject that is never edited, and so must be compiled only after a shared edit.
const BYSTANDER: &str = "still";

/// Something that gives a macro or a function the value 0 or 1.
struct Knob {
    name: &'static str,
    /// From the subject's outside folder, or from its own if it starts with `./`.
    path: &'static [u8],
    content: Content,
    /// Whether the build also works without it.
    is_optional: bool,
}

#[derive(Clone, Copy)]
enum Content {
    /// With the value in the place of `%`.
    Text(&'static str),
    /// A copy of this file, with the value in the place of `%` in its name.
    Built(&'static str),
    /// A link to this path, with the value in the place of `%`.
    Link(&'static str),
}

const fn needed(name: &'static str, path: &'static [u8], content: Content) -> Knob {
    Knob {
        name,
        path,
        content,
        is_optional: false,
    }
}

const fn optional(name: &'static str, path: &'static [u8], content: Content) -> Knob {
    Knob {
        is_optional: true,
        ..needed(name, path, content)
    }
}

use Content::{Built, Link, Text};

const OF_A_COMPILE: [Knob; 11] = [
    needed("OWN", b"./own.h", Text("#define OWN %\n")),
    needed("LATE", b"late/a.h", Text("#define LATE %\n")),
    optional("LATE", b"early/a.h", Text("#define LATE %\n")),
    optional("LATE", b"./a.h", Text("#define LATE %\n")),
    optional("ASKED", b"late/new/asked.h", Text("#define ASKED %\n")),
    needed("BYTES", b"late/\xff \\.h", Text("#define BYTES %\n")),
    needed("LINKED", b"system/linked.h", Link("../../../%/linked.h")),
    needed("FOLDER", b"current", Link("../../%")),
    needed("LISTED", b"flags", Text("-DLISTED=%\n")),
    needed("SPECS", b"specs", Text("*cpp:\n+ -DSPECS=%\n\n")),
    optional("WRAPPED", b"wrapped", Text("-DWRAPPED=%\n")),
];

const OF_A_PROGRAM: [Knob; 6] = [
    needed("archived()", b"late/liba.a", Built("liba%.a")),
    optional("archived()", b"early/liba.a", Built("liba%.a")),
    needed("loaded()", b"late/libd.so", Built("libd%.so")),
    optional("loaded()", b"run/libd.so", Built("libd%.so")),
    needed("scripted()", b"script", Text("scripted = value%;\n")),
    optional("data()", b"data", Text("%")),
];

/// The value is among the flags of every compile, by way of the wrapper.
#[derive(Clone, Copy)]
enum Shared {
    Variable,
    LibraryOfTheDriver,
    Wrapper,
    ProgramOnThePath,
}

const SET_UP: &str = r##"
for v in 0 1; do
    mkdir $v; echo "#define LINKED $v" >$v/linked.h; echo "#define FOLDER $v" >$v/folder.h
    echo "int archived(void) { return $v; }" | gcc -c -x c - -o a.o; ar rc liba$v.a a.o
    echo "int loaded(void) { return $v; }" | gcc -shared -fPIC -x c - -o libd$v.so
done
mkdir bin first; cp libd0.so bin/libd.so
echo 'int loaded(void), printf(const char *, ...); int main(void) { printf("-DDRIVER=%d", loaded()); }' |
    gcc -w -x c - -Lbin -ld -Wl,-rpath,'$ORIGIN' -o bin/policy
"##;

/// It reads more flags from the folder that `-DSUBJECT` names.
const WRAPPER: &str = r#"#!/bin/sh
for word; do
    case $word in
    -DSUBJECT=*) [ ! -f "${word#*=}/wrapped" ] || read -r more <"${word#*=}/wrapped" ;;
    esac
done
exec gcc -DWRAPPER=% $(policy) $NIX_CFLAGS_COMPILE $more "$@"
"#;

const INCLUDES: &str = r#"
#include "own.h"
#include "a.h"
#include <bytes.h>
#include <linked.h>
#include <folder.h>
#define NAME <new/asked.h>
#if __has_include(NAME)
#include NAME
#else
#define ASKED 0
#endif
#ifndef WRAPPED
#define WRAPPED 0
#endif
"#;

const PROGRAM: &str = r#"
int printf(const char *, ...), open(const char *, int, ...), archived(void), loaded(void), scripted(void);
long read(int, void *, unsigned long);
int value0(void) { return 0; }
int value1(void) { return 1; }
static int data(void) { char c = '0'; read(open(DATA, 0), &c, 1); return c - '0'; }
"#;

struct Bench {
    scratch: Scratch,
    knobs: Vec<&'static Knob>,
    /// For each subject, the value of each knob that is there.
    values: Vec<Vec<Option<usize>>>,
    /// Where the subjects' own folders are.
    inside: &'static str,
    variable: usize,
    random: u64,
}

fn subjects() -> impl Iterator<Item = String> {
    let edited = (0..SUBJECTS).map(|subject| format!("s{subject}"));
    edited.chain([BYSTANDER.into()])
}

fn with_value(pattern: &str, value: usize) -> String {
    pattern.replace('%', &value.to_string())
}

fn write_program(path: &Path, text: &str) {
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

impl Bench {
    fn new(inside: &'static str, knobs: Vec<&'static Knob>, seed: u64) -> Self {
        let first = |knob: &&Knob| (!knob.is_optional).then_some(0);
        let bench = Self {
            scratch: Scratch::with_own_cache(),
            values: vec![knobs.iter().map(first).collect(); SUBJECTS],
            knobs,
            inside,
            variable: 0,
            random: seed,
        };
        let scratch = &bench.scratch;
        let mut set_up = Command::new("sh");
        Ended::of(set_up.args(["-ec", SET_UP]).current_dir(scratch.path(""))).exits(0);
        write_program(&scratch.path("bin/cc"), &with_value(WRAPPER, 0));
        for subject in subjects() {
            let includes_bytes = b"#include \"\xff \\.h\"\n";
            scratch.write(&format!("outside/{subject}/late/bytes.h"), includes_bytes);
            for knob in bench.knobs.iter().filter(|knob| !knob.is_optional) {
                bench.put(knob, &bench.path(&subject, knob), 0);
            }
        }
        bench
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005);
        self.random = self.random.wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % bound
    }

    fn outside(&self, subject: &str) -> String {
        let folder = self.scratch.path(&format!("outside/{subject}"));
        folder.to_str().unwrap().into()
    }

    fn path(&self, subject: &str, knob: &Knob) -> PathBuf {
        match knob.path.strip_prefix(b"./") {
            Some(own) => {
                let folder = self.scratch.path(&format!("{}/{subject}", self.inside));
                folder.join(OsStr::from_bytes(own))
            }
            None => Path::new(&self.outside(subject)).join(OsStr::from_bytes(knob.path)),
        }
    }

    fn compile_flags(&self, subject: &str) -> Vec<String> {
        let flags = "-I^/early -I^/late -isystem^/system -isystem^/current @^/flags -specs=^/specs -DSUBJECT=^";
        let outside = self.outside(subject);
        let words = flags.split(' ');
        words.map(|word| word.replace('^', &outside)).collect()
    }

    /// The macros and calls that show each knob and each shared edit.
    fn shown(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.knobs.iter().map(|knob| knob.name).collect();
        names.dedup();
        names.extend(["VARIABLE", "DRIVER", "WRAPPER"]);
        names
    }

    fn put(&self, knob: &Knob, path: &Path, value: usize) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match knob.content {
            Text(text) => fs::write(path, with_value(text, value)).unwrap(),
            Built(name) => {
                fs::copy(self.scratch.path(&with_value(name, value)), path).unwrap();
            }
            Link(target) => {
                fs::remove_file(path).ok();
                symlink(with_value(target, value), path).unwrap();
            }
        }
    }

    /// Says what it did.
    fn edit(&mut self, subject: usize) -> String {
        let index = self.below(self.knobs.len());
        let (knob, before) = (self.knobs[index], self.values[subject][index]);
        let path = self.path(&format!("s{subject}"), knob);
        let value = before.map_or(1, |value| 1 - value);
        self.values[subject][index] = Some(value);
        let how = match (before, self.below(3), knob.content) {
            (Some(_), 0, _) if knob.is_optional => {
                fs::remove_file(&path).unwrap();
                self.values[subject][index] = None;
                "removed"
            }
            (Some(_), 1, Text(_) | Built(_)) => {
                let time = path.metadata().unwrap().modified().unwrap();
                self.put(knob, &path, value);
                File::open(&path).unwrap().set_modified(time).unwrap();
                "rewritten under its old time"
            }
            _ => {
                let draft = path.with_file_name("draft");
                self.put(knob, &draft, value);
                fs::rename(draft, &path).unwrap();
                "put in place"
            }
        };
        format!("{path:?} {how}")
    }

    fn edit_shared(&mut self, what: Shared) {
        let scratch = &self.scratch;
        match what {
            Shared::Variable => self.variable = 1,
            Shared::LibraryOfTheDriver => {
                fs::copy(scratch.path("libd1.so"), scratch.path("bin/libd.so")).unwrap();
            }
            Shared::Wrapper => write_program(&scratch.path("bin/cc"), &with_value(WRAPPER, 1)),
            Shared::ProgramOnThePath => {
                write_program(&scratch.path("first/policy"), "#!/bin/sh\necho -DDRIVER=0");
            }
        }
    }

    fn linkfarm(&self, arguments: &[&str]) -> Command {
        let [first, bin] = ["first", "bin"].map(|folder| self.scratch.path(folder));
        let rest = std::env::var("PATH").unwrap();
        let mut command = self.scratch.command(arguments);
        command
            .env(
                "PATH",
                format!("{}:{}:{rest}", first.display(), bin.display()),
            )
            .env(
                "NIX_CFLAGS_COMPILE",
                with_value("-DVARIABLE=%", self.variable),
            );
        command
    }

    /// The answer with the cache, and the commands that it took.
    fn cached(&self, arguments: &[&str]) -> (Value, Vec<String>) {
        self.scratch.write("profile", "");
        let mut command = self.linkfarm(arguments);
        let answer = Ended::of(command.env("LINKFARM_PROFILE", "profile")).json();
        let profile = self.scratch.read("profile");
        // That probe names the toolchain in reports, and always runs.
        let steps = profile
            .lines()
            .filter(|line| !line.contains(r#""identity""#));
        (answer, steps.map(String::from).collect())
    }

    /// It has a folder of its own, so that it mends nothing in the cache under test.
    fn fresh(&self, arguments: &[&str]) -> Value {
        let mut command = self.linkfarm(&[arguments, &["--no-cache"]].concat());
        Ended::of(command.env("LINKFARM_CACHE_DIR", self.scratch.path(".other"))).json()
    }

    /// `gist` gives, for each subject, all that an answer says of it.
    fn play(mut self, arguments: &[&str], gist: fn(&Scratch, &Value) -> Vec<Value>) {
        let mut shared = vec![
            Shared::ProgramOnThePath,
            Shared::Wrapper,
            Shared::LibraryOfTheDriver,
            Shared::Variable,
        ];
        let mut before = gist(&self.scratch, &self.cached(arguments).0);
        let mut changes = 0;
        for round in 1..=ROUNDS + SHARED_EDITS {
            let is_shared = round % (ROUNDS / SHARED_EDITS + 1) == 0;
            let mut edits = Vec::new();
            if is_shared {
                self.edit_shared(shared.pop().unwrap());
            } else {
                edits.extend((0..SUBJECTS).map(|subject| self.edit(subject)));
            }
            let (answer, steps) = self.cached(arguments);
            let after = gist(&self.scratch, &answer);
            let fresh = gist(&self.scratch, &self.fresh(arguments));
            assert_eq!(after, fresh, "in round {round}: {edits:#?}");

            let changed = after.iter().zip(&before).filter(|(new, old)| new != old);
            if is_shared {
                assert_eq!(changed.count(), after.len(), "in round {round}");
                let (again, steps) = self.cached(arguments);
                assert_eq!((gist(&self.scratch, &again), steps), (fresh, Vec::new()));
            } else {
                changes += changed.count();
                let repeated = steps.iter().find(|step| step.contains(BYSTANDER));
                assert_eq!(repeated, None, "in round {round}");
            }
            before = after;
        }
        // The others were to a file that another hides, or brought the value that was there.
        assert!(changes > ROUNDS * SUBJECTS * 2 / 3, "{changes}");
    }
}

#[test]
fn a_host_cell_equals_a_fresh_one_after_each_of_a_hundred_edits() {
    if !need_program("gcc") {
        return;
    }
    let knobs = OF_A_COMPILE.iter().chain(&OF_A_PROGRAM).collect();
    let bench = Bench::new("cases", knobs, 1);
    let matrix = "toolchains = ['own']\nprofiles = ['O0']\n\
        toolchain.own = { host = true, cc = 'bin/cc', cxx = 'bin/cc' }";
    bench.scratch.write("matrix.toml", matrix);
    let shown = bench.shown();
    let (format, values) = ("%d".repeat(shown.len()), shown.join(", "));
    for subject in subjects() {
        let outside = bench.outside(&subject);
        let link = "-L^/early -L^/late -la -ld -Wl,-rpath,^/run:^/late -Wl,^/script";
        let link: Vec<_> = link
            .split(' ')
            .map(|it| it.replace('^', &outside))
            .collect();
        let compile = bench.compile_flags(&subject);
        let case = format!("compile_flags = {compile:?}\nlink_flags = {link:?}\n");
        let main = format!("int main(void) {{ printf(\"{format}\", {values}); }}");
        let source = format!("#define DATA \"{outside}/data\"\n{INCLUDES}{PROGRAM}{main}\n");
        bench
            .scratch
            .write(&format!("cases/{subject}/case.toml"), case)
            .write(&format!("cases/{subject}/main.c"), source);
    }
    bench.play(&["run", "--json"], |scratch, run| {
        let cells = list(&run["cells"]).iter().zip(subjects());
        let gists = cells.map(|(cell, subject)| {
            assert_eq!(cell["outcome"], "ok", "{cell}");
            json!([cell, printed(scratch, run, &subject)])
        });
        gists.collect()
    });
}

#[test]
fn a_scan_equals_a_fresh_one_after_each_of_a_hundred_edits() {
    if !need_program("gcc") {
        return;
    }
    let bench = Bench::new("project", OF_A_COMPILE.iter().collect(), 2);
    let (scratch, project) = (&bench.scratch, bench.scratch.path("project"));
    let compiler = scratch.path("bin/cc").to_str().unwrap().to_owned();
    let entry = |flags: Vec<String>, file: &str| {
        let arguments = [
            vec![compiler.clone()],
            flags,
            vec!["-c".into(), file.into()],
        ]
        .concat();
        json!({ "directory": project, "arguments": arguments, "file": file })
    };
    let mut entries = Vec::new();
    for subject in subjects() {
        // A function has only an inline body, and so is a finding, where the value is 1.
        let mut source = String::from(INCLUDES);
        for name in bench.shown() {
            let function = format!("{subject}_{name}");
            source +=
                &format!("#if {name}\ninline\n#endif\nint {function}(void) {{ return 0; }}\n");
            source += &format!("int use_{function}(void) {{ return {function}(); }}\n");
        }
        let file = format!("{subject}/unit.c");
        scratch.write(&format!("project/{file}"), source);
        entries.push(entry(bench.compile_flags(&subject), &file));
    }
    scratch.write("project/compile_commands.json", json!(entries).to_string());
    bench.play(&["scan", "project", "--json"], |_, scan| {
        assert_eq!(scan["complete"], true, "{scan}");
        let findings_of = |subject: String| {
            let all = list(&scan["findings"]).iter().cloned();
            all.filter(|finding| text(&finding["source_name"]).starts_with(&subject))
                .collect()
        };
        subjects().map(findings_of).collect()
    });
}
