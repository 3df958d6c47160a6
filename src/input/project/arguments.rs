//! A compile's flags, sorted into what shapes the code and what only steers the build.

use super::Flag;
use crate::toolchain::flags;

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
         -foptimization-record- -fcrash-diagnostics -fproc-stat-report -fprofile-note -fprofile-report \
         -fcoverage- -ftest-coverage -fdeps- -fmodule-output -fmodules-cache-path -fmodule-mapper \
         -fpch- -fno-pch- -include-pch -emit-pch -wrapper -gen-reproducer -gen-cdb- -fthin-link-bitcode \
         -stats-file -qopt-report",
    ),
    (DEBUGS, "-fdebug- -ffile-prefix-map -fcompare-debug"),
];

const WRITING_IN_THE_FRONT_END: [&str; 6] = [
    "-emit-pch",
    "-fpch-",
    "-fno-pch-",
    "-building-pch-",
    "-stats-file=",
    "-ftime-trace",
];

/// These say which files a command makes, or only a linker reads them.
const PLUMBING: &str = "-c -S -E -v -H -w -pipe -fsyntax-only -shared -Xlinker -Wl, -L -l -z -u";

#[derive(Default)]
pub struct Arguments {
    pub flags: Vec<Flag>,
    /// Each with the reason.
    pub dropped: Vec<(String, &'static str)>,
    pub output: Option<String>,
    pub gpu: Option<String>,
    /// The file of `-include-pch`.
    pub precompiled_header: Option<String>,
}

impl Arguments {
    pub fn sort(flags: Vec<Flag>) -> Self {
        let mut sorted = Self::default();
        for flag in flags {
            sorted.add(flag);
        }
        sorted
    }

    fn add(&mut self, flag: Flag) {
        let name = flag.name();
        if name == "-include-pch" && self.precompiled_header.is_none() {
            self.precompiled_header = flag.path().map(String::from);
        }
        if let Some(gpus) = flags::gpus_named_by(name) {
            self.add_gpus(gpus);
        } else if name == "-x" {
            // The language is given anew before the source. Only a processor of Intel's stays.
            let value = flag.value();
            if !flags::is_language(value) {
                self.flags.push(Flag(vec![format!("-x{value}")]));
            }
        } else if name == "-o" {
            self.output = Some(flag.value().into());
        } else if name == "--coverage" || name == "-coverage" {
            // Its counters change what is inlined. Its notes are files of the build.
            self.flags.push(Flag(vec!["-fprofile-arcs".into()]));
            self.dropped.push(("-ftest-coverage".into(), WRITES));
        } else if let Some(reason) = reason_to_drop(&flag) {
            self.dropped.push((flag.shown(), reason));
        } else if !is_plumbing(name) {
            self.flags.push(flag);
        }
    }

    fn add_gpus(&mut self, list: &str) {
        for gpu in list.split(',') {
            let first = self.gpu.get_or_insert_with(|| gpu.into());
            if first != gpu {
                let flag = format!("--offload-arch={gpu}");
                self.dropped
                    .push((flag, "a unit is scanned for its first GPU"));
            }
        }
    }
}

fn is_plumbing(name: &str) -> bool {
    name.starts_with("-M") || PLUMBING.split(' ').any(|plumbing| plumbing == name)
}

pub fn writes_files(flag: &Flag) -> bool {
    reason_to_drop(flag) == Some(WRITES)
}

fn reason_to_drop(flag: &Flag) -> Option<&'static str> {
    if writes_through_another_tool(flag) {
        return Some(WRITES);
    }
    let word = flag.name();
    for (reason, starts) in DROPPED {
        if starts.split(' ').any(|start| word.starts_with(start)) {
            return Some(reason);
        }
    }
    // Some diagnostics are errors unless they are turned off.
    let is_no_warning = ["-Wno-", "-Wa,", "-Wl,", "-Wp,"]
        .iter()
        .any(|start| word.starts_with(start));
    if word.starts_with("-W") && !is_no_warning {
        return Some(WARNS);
    }
    if flags::steers_debug_information(word) {
        return Some(DEBUGS);
    }
    None
}

fn writes_through_another_tool(flag: &Flag) -> bool {
    let value = flag.value();
    match flag.name() {
        "-Wa," | "-Xassembler" => {
            let mut options = value.split(',');
            options.any(|option| option.starts_with("-a") || option.starts_with("--MD"))
        }
        "-Xclang" => {
            let mut starts = WRITING_IN_THE_FRONT_END.iter();
            starts.any(|start| value.starts_with(start))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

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
            ("-fprofile-arcs -O2 -D_X=2", Some("a.o"))
        );
    }

    #[test]
    fn what_shapes_the_code_stays() {
        let line = "-Wall -Werror -Wno-narrowing --param x=1 -Xclang -fno-foo -mllvm -gvn -x hip --offload-arch=a,b";
        assert_eq!(
            kept(line),
            "-Wno-narrowing --param x=1 -Xclang -fno-foo -mllvm -gvn"
        );
        assert_eq!(sorted(line).gpu.unwrap(), "a");
    }

    #[test]
    fn an_option_that_is_not_known_keeps_its_value() {
        for line in [
            "-mnew-model posix -O2",
            "-sectalign a b c",
            "-Xclang -fno-validate-pch -xHost",
            "-Wp,-traditional,-DA",
            "-fprofile-use=p -fprofile-correction",
        ] {
            assert_eq!(kept(&format!("{line} other.c other.o")), line);
        }
        assert_eq!(
            kept("--include-directory=i --optimize=2 -x AVX"),
            "-I /p/build/i -O2 -xAVX"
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
