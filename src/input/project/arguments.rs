//! A compiler's arguments, sorted into what shapes the code and what only steers the build.

use std::path::Path;

use super::paths::{absolute, text};
use crate::model::text::shell_line;

/// Their value is a path, in the same word or the next. Longer names come first.
const WITH_PATH: [&str; 13] = [
    "-include-pch",
    "-include",
    "-imacros",
    "-isystem-after",
    "-isystem",
    "-isysroot",
    "-iquote",
    "-idirafter",
    "-cxx-isystem",
    "-ivfsoverlay",
    "-iprefix",
    "-I",
    "-B",
];
/// Their value is a path, after `=` or in the next word.
const WITH_NAMED_PATH: [&str; 14] = [
    "--sysroot",
    "-specs",
    "--specs",
    "--config",
    "--gcc-toolchain",
    "--gcc-install-dir",
    "--rocm-path",
    "--hip-path",
    "--hip-device-lib-path",
    "--rocm-device-lib-path",
    "-resource-dir",
    "-fplugin",
    "-fsanitize-ignorelist",
    "-fsanitize-blacklist",
];
const WITH_VALUE: &str = "-D -U -x -o -MF -MT -MQ -MJ -L -l -z -u -T -target -arch --param -mllvm -Xclang \
    -Xlinker -Xassembler -Xpreprocessor -Xoffload-linker -iwithprefix -iwithprefixbefore -imultilib -aux-info \
    -dumpdir -dumpbase -dumpbase-ext --serialize-diagnostics -index-store-path --output -wrapper";

const WARNS: &str = "it only steers messages";
const WRITES: &str = "it writes or reads files of the build";
const DEBUGS: &str = "it only steers debug information";

/// By how a flag starts.
const DROPPED: [(&str, &str); 3] = [
    (
        WARNS,
        "-pedantic -fdiagnostics- -fno-diagnostics- -fcolor-diagnostics -fno-color-diagnostics -fansi-escape-codes \
         -fmessage-length -fanalyzer -Rpass -ftime-report -fmem-report -fmax-errors -ferror-limit",
    ),
    (
        WRITES,
        "-save-temps --save-temps -save-stats -fdump- -fopt-info -fcallgraph-info -fstack-usage -ftime-trace \
         --serialize-diagnostics -aux-info -dumpdir -dumpbase -index-store-path -fsave-optimization-record \
         -foptimization-record- -fcrash-diagnostics -fproc-stat-report -fprofile- -fauto-profile -fcs-profile- \
         -fcoverage- -ftest-coverage --coverage -fdeps- -fmodule-output -fmodules-cache-path -fmodule-mapper \
         -fpch- -fno-pch- -include-pch -emit-pch -Wa,-a -wrapper",
    ),
    (DEBUGS, "-fdebug- -ffile-prefix-map -fcompare-debug"),
];

/// One option with its value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flag(pub Vec<String>);

impl Flag {
    pub fn name(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    /// The file or folder that it names.
    pub fn path(&self) -> Option<&str> {
        let path = match &self.0[..] {
            [name, path] if WITH_PATH.contains(&&**name) => path,
            [word] => {
                word.split_once('=')
                    .filter(|(name, _)| WITH_NAMED_PATH.contains(name))?
                    .1
            }
            _ => return None,
        };
        path.starts_with('/').then_some(path)
    }

    pub fn names_system_folder(&self) -> bool {
        [
            "-isystem",
            "-idirafter",
            "-cxx-isystem",
            "-isysroot",
            "--sysroot",
            "--rocm-path",
            "--hip-path",
        ]
        .iter()
        .any(|name| self.name().starts_with(name))
    }

    /// Whether every compiler takes it.
    pub fn is_universal(&self) -> bool {
        [
            "-D",
            "-U",
            "-I",
            "-isystem",
            "-iquote",
            "-idirafter",
            "-include",
            "-imacros",
        ]
        .contains(&self.name())
            || ["-D", "-U"]
                .iter()
                .any(|start| self.name().starts_with(start))
    }

    pub fn shown(&self) -> String {
        shell_line(&self.0)
    }

    /// Options with their values, and every path made absolute. Operands are left out.
    pub fn parse(words: &[String], directory: &Path) -> Vec<Self> {
        let mut words = unwrapped(words).into_iter();
        let mut flags = Vec::new();
        let placed = |name: &str, value: &str| {
            let path = absolute(directory, value);
            // These are searched for if they are not in the working folder, and `=` stands for the sysroot.
            let is_searched = [
                "-include", "-imacros", "-specs", "--specs", "--config", "-fplugin",
            ]
            .contains(&name);
            if (is_searched && !path.exists()) || value.starts_with('=') {
                value.into()
            } else {
                text(&path)
            }
        };
        while let Some(word) = words.next() {
            let (head, tail) = word
                .split_once('=')
                .map_or((&*word, None), |(head, tail)| (head, Some(tail)));
            let mut value = |joined: Option<&str>| {
                joined
                    .map(String::from)
                    .or_else(|| words.next())
                    .unwrap_or_default()
            };
            let flag = if WITH_NAMED_PATH.contains(&head) {
                vec![format!("{head}={}", placed(head, &value(tail)))]
            } else if let Some(name) = WITH_PATH.iter().find(|name| word.starts_with(**name)) {
                let joined = Some(&word[name.len()..]).filter(|rest| !rest.is_empty());
                vec![name.to_string(), placed(name, &value(joined))]
            } else if WITH_VALUE.split(' ').any(|name| name == word) || word.starts_with("-Xarch_")
            {
                vec![word.clone(), value(None)]
            } else if word.starts_with('-') && word != "-" && word != "--" {
                vec![word]
            } else {
                continue;
            };
            flags.push(Self(flag));
        }
        flags
    }
}

/// Takes what is meant for the preprocessor out of `-Wp,` and `-Xclang`.
fn unwrapped(words: &[String]) -> Vec<String> {
    let mut plain = Vec::new();
    let mut rest = words;
    loop {
        let (taken, length): (Vec<&str>, usize) = match rest {
            [] => return plain,
            [a, name, b, value, ..]
                if a == b && is_wrapper(a) && (WITH_PATH.contains(&&**name) || name == "-MF") =>
            {
                (vec![name, value], 4)
            }
            [a, name, b, _, ..]
                if a == b
                    && is_wrapper(a)
                    && ["-MD", "-MMD", "-dependency-file"].contains(&&**name) =>
            {
                (Vec::new(), 4)
            }
            [a, name, ..]
                if is_wrapper(a) && (name.ends_with("-pch") || name.contains("-pch-")) =>
            {
                (vec![name], 2)
            }
            [word, ..] if word.starts_with("-Wp,") => (word.split(',').skip(1).collect(), 1),
            [word, ..] => (vec![word], 1),
        };
        plain.extend(taken.into_iter().map(String::from));
        rest = &rest[length..];
    }
}

fn is_wrapper(word: &str) -> bool {
    word == "-Xclang" || word == "-Xpreprocessor"
}

#[derive(Default)]
pub struct Arguments {
    pub flags: Vec<Flag>,
    pub dropped: Vec<(String, &'static str)>,
    /// As `-x` names it.
    pub language: Option<String>,
    pub output: Option<String>,
    pub gpu: Option<String>,
}

impl Arguments {
    pub fn sort(flags: Vec<Flag>) -> Self {
        let mut sorted = Self::default();
        for flag in flags {
            let name = flag.name();
            let value = |option: &str| {
                Some(
                    flag.0
                        .get(1)
                        .map_or(name.strip_prefix(option)?, String::as_str)
                        .to_owned(),
                )
            };
            let gpus = ["--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch="]
                .iter()
                .find_map(|o| name.strip_prefix(o));
            if let Some(gpus) = gpus {
                for gpu in gpus.split(',') {
                    if sorted.gpu.get_or_insert_with(|| gpu.into()) != gpu {
                        sorted.dropped.push((
                            format!("--offload-arch={gpu}"),
                            "a unit is scanned for its first GPU",
                        ));
                    }
                }
            } else if name.starts_with("-x") {
                sorted.language = value("-x").filter(|language| language != "none");
            } else if name.starts_with("-o") || name == "--output" {
                sorted.output = value(if name == "--output" { name } else { "-o" });
            } else if let Some(reason) = reason_to_drop(name) {
                sorted.dropped.push((flag.shown(), reason));
            } else if !is_plumbing(name) {
                sorted.flags.push(flag);
            }
        }
        sorted
    }
}

/// What says which files a command makes, and what only a linker reads.
fn is_plumbing(name: &str) -> bool {
    [
        "-c",
        "-S",
        "-E",
        "-v",
        "-H",
        "-w",
        "-pipe",
        "-fsyntax-only",
        "-shared",
        "-Xlinker",
        "-z",
        "-u",
    ]
    .contains(&name)
        || ["-M", "-L", "-l", "-Wl,"]
            .iter()
            .any(|start| name.starts_with(start))
}

fn reason_to_drop(name: &str) -> Option<&'static str> {
    let listed = DROPPED
        .iter()
        .find(|(_, starts)| starts.split(' ').any(|start| name.starts_with(start)));
    // Some diagnostics are errors unless they are turned off.
    let warns = name.starts_with("-W")
        && !["-Wno-", "-Wa,", "-Wl,"]
            .iter()
            .any(|start| name.starts_with(start));
    let debugs = name.starts_with("-g") && !name.starts_with("-gcc");
    listed
        .map(|(reason, _)| *reason)
        .or(warns.then_some(WARNS))
        .or(debugs.then_some(DEBUGS))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn sorted(line: &str) -> Arguments {
        let words: Vec<String> = line.split(' ').map(String::from).collect();
        Arguments::sort(Flag::parse(&words, Path::new("/p/build")))
    }

    fn kept(line: &str) -> String {
        sorted(line)
            .flags
            .iter()
            .map(Flag::shown)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn paths_no_longer_depend_on_the_folder() {
        assert_eq!(
            kept("-I. -I ../inc -isystem../sys --sysroot sr -D A=b/c -include config.h ../a.c"),
            "-I /p/build -I /p/inc -isystem /p/sys --sysroot=/p/build/sr -D A=b/c -include config.h"
        );
    }

    #[test]
    fn nothing_is_left_that_writes_a_file() {
        let line = "-MD -MF a.d -MT a.o -Wp,-MMD,b.d -Wp,-D_X=2 -save-temps=obj -fdump-tree-all=/p/x -Wa,-adhln=/p/l \
                    -gsplit-dwarf --coverage -Xclang -include-pch -Xclang p.pch -Xclang -fno-pch-timestamp -O2 -c -oa.o";
        assert_eq!(
            (&*kept(line), sorted(line).output.as_deref()),
            ("-D_X=2 -O2", Some("a.o"))
        );
    }

    #[test]
    fn what_shapes_the_code_stays() {
        let line = "-Wall -Werror -Wno-narrowing --param x=1 -Xclang -fno-foo -mllvm -gvn -x hip --offload-arch=a,b";
        assert_eq!(
            kept(line),
            "-Wno-narrowing --param x=1 -Xclang -fno-foo -mllvm -gvn"
        );
        assert_eq!(
            (sorted(line).language.unwrap(), sorted(line).gpu.unwrap()),
            ("hip".into(), "a".into())
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_line_leaves_an_output(line in "((-Xclang|-Wp,|-include|-I|-o|-x|-MF|--sysroot|=|,|\u{e9}|a) ?){0,12}") {
            prop_assert!(sorted(&line).flags.iter().all(|flag| !flag.name().starts_with("-o") && flag.name() != "-MF"));
        }
    }
}
