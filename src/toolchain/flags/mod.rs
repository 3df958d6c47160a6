//! What a list of compiler flags asks for. The last word wins, as it does for the compiler.

mod message_style;
pub mod nvcc;
mod offload;
mod parse;
pub mod words;

pub use self::{
    message_style::without_message_style,
    offload::{
        gpus_named_by, hip_sides, naming_gpus, offload_model, sycl, sycl_crosses_libraries,
        sycl_sides, without_gpus,
    },
    parse::{Argument, WITH_NAMED_PATH, WITH_PATH, is_language, parse, takes_next_word},
};

/// With any of these, a driver links nothing.
pub const STOPPING_EARLY: [&str; 19] = [
    "-c",
    "-S",
    "-E",
    "-M",
    "-MM",
    "-fsyntax-only",
    "-###",
    "-cc1",
    "-cc1as",
    "-dc",
    "--device-c",
    "-dw",
    "--device-w",
    "-ptx",
    "--ptx",
    "-cubin",
    "--cubin",
    "-fatbin",
    "--fatbin",
];

/// The last option of some kind. The value of another option, as in `-Xlinker -O1`, is none.
fn last(flags: &[String], is_about: impl Fn(&str) -> bool) -> Option<&str> {
    let names = parse(flags).map(|argument| argument.name);
    names.filter(|name| is_about(name)).last()
}

/// The words of the arguments that pass `keep`.
pub fn keeping(flags: &[String], keep: impl Fn(&Argument) -> bool) -> Vec<String> {
    let kept = parse(flags).filter(keep);
    kept.flat_map(|argument| argument.words).cloned().collect()
}

/// What follows the last `-O`.
pub fn level(flags: &[String]) -> &str {
    // nvcc's `-Ofc` is no level.
    let is_level = |flag: &str| flag.starts_with("-O") && !flag.starts_with("-Ofc");
    last(flags, is_level).map_or("0", |flag| &flag[2..])
}

pub fn optimises(flags: &[String]) -> bool {
    level(flags) != "0"
}

/// Where code may be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Anywhere, and it fits a shared library.
    Pic,
    /// Anywhere, but only in a program.
    Pie,
    /// At one place, so it may hold addresses as constants.
    Fixed,
}

/// `None` where the flags leave it to the compiler. Any of these options undoes all the others, so
/// `-fno-pie` turns `-fPIC` off too.
pub fn addressing(flags: &[String]) -> Option<Addressing> {
    let asked = parse(flags).filter_map(|option| match option.name {
        "-fPIC" | "-fpic" => Some(Addressing::Pic),
        "-fPIE" | "-fpie" => Some(Addressing::Pie),
        "-fno-PIC" | "-fno-pic" | "-fno-PIE" | "-fno-pie" => Some(Addressing::Fixed),
        _ => None,
    });
    asked.last()
}

/// Whether an object for link-time optimisation holds machine code too.
pub fn makes_fat_objects(flags: &[String]) -> bool {
    last(flags, |flag| flag.ends_with("fat-lto-objects")) == Some("-ffat-lto-objects")
}

pub fn is_lto(flag: &str) -> bool {
    flag == "-flto" || flag == "-fno-lto" || flag.starts_with("-flto=")
}

pub fn lto(flags: &[String]) -> bool {
    last(flags, is_lto).is_some_and(|flag| flag != "-fno-lto")
}

/// A few options that choose a toolchain only start as these do.
pub fn steers_debug_information(flag: &str) -> bool {
    flag.starts_with("-g") && !flag.starts_with("-gcc") && !flag.starts_with("-gxx")
}

/// The triple that the last `--target=` or `-target` names.
pub fn target(flags: &[String]) -> Option<&str> {
    let named = parse(flags).filter_map(|option| match option.name {
        "-target" => Some(option.value),
        name => name.strip_prefix("--target="),
    });
    named.last()
}

/// Whether a flag has the compiler count what runs, or optimise by such counts.
pub fn is_for_profiles(flag: &str) -> bool {
    let starts = [
        "-fprofile-",
        "-fcs-profile-",
        "-fauto-profile",
        "-fbranch-probabilities",
    ];
    starts.iter().any(|start| flag.starts_with(start))
}

pub fn reads_profile(flags: &[String]) -> bool {
    let reading = [
        "-fprofile-use",
        "-fprofile-instr-use",
        "-fprofile-sample-use",
        "-fauto-profile",
        "-fbranch-probabilities",
    ];
    parse(flags).any(|option| reading.contains(&option.name.split('=').next().unwrap_or_default()))
}

/// Whether a link is told to take the machine code that objects hold beside their intermediate code.
pub fn forbids_lto(flags: &[String]) -> bool {
    last(flags, is_lto) == Some("-fno-lto")
}

/// Whether a flag means something only to a driver for HIP or CUDA.
pub fn is_for_device_driver(flag: &str) -> bool {
    is_rdc(flag) || flag.starts_with("--offload-") || flag.starts_with("--no-offload-")
}

fn is_rdc(flag: &str) -> bool {
    flag == "-fgpu-rdc" || flag == "-fno-gpu-rdc"
}

/// Whether an option asks for relocatable device code. `None` if it is about something else.
pub fn asks_for_rdc(argument: &Argument) -> Option<bool> {
    if is_rdc(argument.name) {
        return Some(argument.name == "-fgpu-rdc");
    }
    nvcc::asks_for_rdc(argument)
}

pub fn rdc(flags: &[String]) -> bool {
    parse(flags).filter_map(|it| asks_for_rdc(&it)).last() == Some(true)
}

pub fn linker(flags: &[String]) -> Option<&str> {
    last(flags, |flag| flag.starts_with("-fuse-ld="))
}

/// The language that the last `-x` names, in the driver's words.
pub fn language(flags: &[String]) -> Option<&str> {
    let last = parse(flags).filter(|option| option.name == "-x").last()?;
    (last.value != "none").then_some(last.value)
}

/// The flags without any `-x`.
pub fn without_language(flags: &[String]) -> Vec<String> {
    keeping(flags, |option| option.name != "-x")
}

/// The macro that a `-D` or `-U` flag names.
pub fn macro_name(flag: &str) -> Option<&str> {
    let rest = flag
        .strip_prefix("-D")
        .or_else(|| flag.strip_prefix("-U"))?;
    rest.split(['=', '('])
        .next()
        .filter(|name| !name.is_empty())
}

/// Whether a flag may name a file outside the case, whose content no digest of the case covers.
pub fn reaches_outside(flag: &str) -> bool {
    if macro_name(flag).is_some() || flag == "/dev/null" || flag.contains(' ') {
        return false;
    }
    let Some((before_slash, _)) = flag.split_once('/') else {
        return false;
    };
    let is_one_letter_option = before_slash.starts_with('-') && before_slash.len() == 2;
    let is_absolute = before_slash.is_empty()
        || before_slash.ends_with(['=', ',', '@'])
        || is_one_letter_option
        || WITH_PATH.contains(&before_slash);
    is_absolute || before_slash.ends_with("..")
}

pub fn chooses_cxx_library(flag: &str) -> bool {
    flag.starts_with("-stdlib=")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn the_last_option_wins() {
        let flags = words("-O2 -flto -fgpu-rdc -fuse-ld=gold -Os -fno-lto -fuse-ld=lld");
        assert_eq!(level(&flags), "s");
        assert!(!lto(&flags));
        assert!(rdc(&flags));
        assert_eq!(linker(&flags), Some("-fuse-ld=lld"));
    }

    #[test]
    fn a_value_is_not_taken_for_an_option() {
        for line in ["-Xclang -O2", "-include -O1.h", "-Xlinker -O1", "-Wl,-O1"] {
            assert_eq!(level(&words(line)), "0", "{line}");
        }
        assert!(!lto(&words("-Xarch_device -flto")));
    }

    #[test]
    fn any_option_about_addresses_undoes_the_others() {
        for (line, expected) in [
            ("-fPIC -fno-pie", Some(Addressing::Fixed)),
            ("-fno-pie -fPIC", Some(Addressing::Pic)),
            ("-fPIC -fpie", Some(Addressing::Pie)),
            ("-O2", None),
        ] {
            assert_eq!(addressing(&words(line)), expected, "{line}");
        }
    }

    #[test]
    fn the_options_that_choose_a_toolchain_are_known_in_each_spelling() {
        assert_eq!(target(&words("--target=a -target b")), Some("b"));
        assert_eq!(target(&words("-target a --target=b")), Some("b"));
        assert!(steers_debug_information("-gdwarf-4"));
        assert!(!steers_debug_information("-gcc-toolchain"));
    }

    #[test]
    fn only_paths_that_leave_the_case_reach_outside() {
        for flag in ["/a", "-I/a", "-I../a", "-imacros/a", "--sysroot=/a", "@/a"] {
            assert!(reaches_outside(flag), "{flag}");
        }
        for flag in ["-Ia/b", "-DA=/b", "/dev/null", "-O2"] {
            assert!(!reaches_outside(flag), "{flag}");
        }
    }
}
