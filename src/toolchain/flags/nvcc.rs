//! The options that only nvcc has. They may stand among those of gcc and clang.

use super::{
    Argument, parse,
    words::{Quoting, split},
};

/// Their value comes after `=` or in the next word. Each is listed in its short and its long spelling.
const WITH_VALUE: &str = "-ccbin --compiler-bindir -arbin --archiver-binary -cudart --cudart \
    -cudadevrt --cudadevrt -ldir --libdevice-directory -target-dir --target-directory \
    -opt-info --optimization-info -Ofc --Ofast-compile -dopt --dopt --Werror \
    -Xcompiler --compiler-options --linker-options -Xarchive --archive-options -Xptxas --ptxas-options \
    -Xnvlink --nvlink-options -Xcudafe -Xcicc -Xfatbin --fatbin-options \
    -static-global-template-stub --static-global-template-stub \
    -device-entity-has-hidden-visibility --device-entity-has-hidden-visibility \
    --threads -split-compile --split-compile -split-compile-extended --split-compile-extended \
    -keep-dir --keep-dir -arch --gpu-architecture -code --gpu-code -gencode --generate-code \
    -rdc --relocatable-device-code --entries -maxrregcount --maxrregcount -ftz --ftz \
    -prec-div --prec-div -prec-sqrt --prec-sqrt -fmad --fmad -default-stream --default-stream \
    -diag-error --diag-error -diag-suppress --diag-suppress -diag-warn --diag-warn \
    -hls --host-linker-script -brief-diag --brief-diagnostics -jtd --jump-table-density \
    -device-stack-protector --device-stack-protector -compress-mode --compress-mode \
    -optf --options-file";

const ALONE: &str = "-dc --device-c -dw --device-w -dlink --device-link -nodlink --no-device-link \
    -ptx --ptx -cubin --cubin -fatbin --fatbin -G --device-debug -lineinfo --generate-line-info \
    -dlto --dlink-time-opt -gen-opt-lto --gen-opt-lto -noeh --no-exceptions \
    -allow-unsupported-compiler --allow-unsupported-compiler \
    -nohdinitlist --no-host-device-initializer-list -nohdmoveforward --no-host-device-move-forward \
    -expt-relaxed-constexpr --expt-relaxed-constexpr -extended-lambda --extended-lambda \
    -expt-extended-lambda --expt-extended-lambda \
    -forward-unknown-to-host-compiler --forward-unknown-to-host-compiler \
    -forward-unknown-to-host-linker --forward-unknown-to-host-linker \
    -forward-unknown-opts --forward-unknown-opts -keep --keep -use_fast_math --use_fast_math \
    -extra-device-vectorization --extra-device-vectorization --disable-warnings \
    -keep-device-functions --keep-device-functions -src-in-ptx --source-in-ptx -restrict --restrict \
    -Wdefault-stream-launch --Wdefault-stream-launch -Wmissing-launch-bounds --Wmissing-launch-bounds \
    -Wext-lambda-captures-this --Wext-lambda-captures-this \
    -Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets -res-usage --resource-usage \
    -ewp --extensible-whole-program -no-compress --no-compress -reloc-ptx --relocatable-ptx \
    -err-no --display-error-number -no-err-no --no-display-error-number";

pub const DEVICE_LINK: [&str; 2] = ["-dlink", "--device-link"];

const NAMING_GPUS: [&str; 6] = [
    "-arch",
    "--gpu-architecture",
    "-code",
    "--gpu-code",
    "-gencode",
    "--generate-code",
];

fn has_value(option: &str) -> bool {
    WITH_VALUE.split(' ').any(|name| name == option)
}

/// To Intel's compilers `-ftz` stands alone, and to any other `-ldir` is a library.
pub(super) fn takes_next_word(word: &str) -> bool {
    has_value(word) && !matches!(word, "-ftz" | "-ldir")
}

/// The name and the value of one of these options, however the two are written.
pub fn option<'a>(argument: &Argument<'a>) -> Option<(&'a str, &'a str)> {
    let first = argument.words.first()?.as_str();
    if let Some((name, value)) = first.split_once('=') {
        return has_value(name).then_some((name, value));
    }
    if takes_next_word(first) {
        return Some((first, argument.value));
    }
    ALONE
        .split(' ')
        .any(|name| name == first)
        .then_some((first, ""))
}

/// Whether an option asks for relocatable device code. `None` if it is about something else.
pub fn asks_for_rdc(argument: &Argument) -> Option<bool> {
    match option(argument)? {
        ("-rdc" | "--relocatable-device-code", value) => Some(value == "true"),
        ("-dc" | "--device-c", _) => Some(true),
        ("-dw" | "--device-w", _) => Some(false),
        _ => None,
    }
}

pub fn names_gpus(argument: &Argument) -> bool {
    option(argument).is_some_and(|(name, _)| NAMING_GPUS.contains(&name))
}

/// The first GPU that these options name, as `sm_80`.
pub fn first_gpu(flags: &[String]) -> Option<String> {
    let values = parse(flags).filter(names_gpus).filter_map(|it| option(&it));
    let mut words = values.flat_map(|(_, value)| value.split(['=', ',', '[', ']', '"']));
    words.find_map(|word| {
        let (kind, number) = word.split_once('_')?;
        matches!(kind, "sm" | "compute" | "lto").then(|| format!("sm_{number}"))
    })
}

pub fn has(flags: &[String], names: &[&str]) -> bool {
    parse(flags).any(|argument| option(&argument).is_some_and(|(name, _)| names.contains(&name)))
}

/// What nvcc would make of the flags for a unit with no device code: it keeps its own options, and hands
/// on what stands behind `-Xcompiler`.
pub fn for_host_compiler(flags: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    for argument in parse(flags) {
        match option(&argument) {
            Some(("-Xcompiler" | "--compiler-options", list)) => words.extend(items(list)),
            Some(("--linker-options", list)) => words.push(format!("-Wl,{list}")),
            Some(_) => {}
            None => words.extend_from_slice(argument.words),
        }
    }
    words
}

/// The items of a list as they are written. A backslash or double quotes keep a comma within its item.
pub fn split_list(list: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let (mut start, mut is_quoted) = (0, false);
    let mut letters = list.char_indices();
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '"' => is_quoted = !is_quoted,
            ',' if !is_quoted => {
                items.push(&list[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    items.push(&list[start..]);
    items.retain(|item| !item.is_empty());
    items
}

/// Whether a command only links device code, into an object for a later link.
pub fn is_device_link(flags: &[String]) -> bool {
    has(flags, &DEVICE_LINK)
}

/// Whether a compile writes device code alone, and no object.
pub fn makes_no_object(flags: &[String]) -> bool {
    const PHASES: [&str; 8] = [
        "-ptx",
        "--ptx",
        "-cubin",
        "--cubin",
        "-fatbin",
        "--fatbin",
        "-optix-ir",
        "--optix-ir",
    ];
    parse(flags).any(|argument| PHASES.contains(&argument.name))
}

/// nvcc splits a list at its commas, and a shell then splits each item.
fn items(list: &str) -> Vec<String> {
    let items: Vec<String> = split_list(list).into_iter().map(unescaped).collect();
    split(&items.join(" "), Quoting::Shell).unwrap_or(items)
}

fn unescaped(item: &str) -> String {
    let mut plain = String::new();
    let mut letters = item.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => plain.extend(letters.next()),
            '"' => {}
            _ => plain.push(letter),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::flags;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn the_host_compiler_gets_what_nvcc_would_hand_on() {
        let flags = words(
            r"-O2 -lineinfo -lm -use_fast_math -arch sm_90 -Xcompiler -fPIC,-DA=1\,2 -rdc=true -Xptxas -O1 -Xcompiler=-g",
        );
        assert_eq!(for_host_compiler(&flags), words("-O2 -lm -fPIC -DA=1,2 -g"));
        assert_eq!(flags::level(&flags), "2");
    }

    #[test]
    fn the_last_spelling_of_rdc_wins() {
        for (line, expected) in [
            ("-rdc=true", true),
            ("-fgpu-rdc -rdc false", false),
            ("--relocatable-device-code=false -dc", true),
            ("-dc -fno-gpu-rdc", false),
            ("-Xcompiler -dc", false),
        ] {
            assert_eq!(flags::rdc(&words(line)), expected, "{line}");
        }
    }

    #[test]
    fn quotes_keep_a_comma_in_a_flag_for_the_host_compiler() {
        let flags = words(r#"-Xcompiler ,"-fPIC","-Wl,-z,defs""#);
        assert_eq!(for_host_compiler(&flags), ["-fPIC", "-Wl,-z,defs"]);
    }

    #[test]
    fn a_gpu_is_found_in_each_form() {
        for line in [
            "-arch=sm_90a",
            "-gencode arch=compute_90a,code=sm_90a -arch=sm_80",
            "--generate-code=arch=compute_90a,code=[compute_90a,sm_90a]",
        ] {
            assert_eq!(first_gpu(&words(line)).unwrap(), "sm_90a", "{line}");
        }
        assert_eq!(first_gpu(&words("-arch=native")), None);
    }
}
