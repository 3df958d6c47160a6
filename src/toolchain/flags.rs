//! What a list of compiler flags asks for. The last word wins, as it does for the compiler.

fn last(flags: &[String], is_about: impl Fn(&str) -> bool) -> Option<&str> {
    flags
        .iter()
        .rev()
        .map(String::as_str)
        .find(|flag| is_about(flag))
}

/// What follows the last `-O`.
pub fn level(flags: &[String]) -> &str {
    last(flags, |flag| flag.starts_with("-O")).map_or("0", |flag| &flag[2..])
}

pub fn optimises(flags: &[String]) -> bool {
    level(flags) != "0"
}

pub fn is_lto(flag: &str) -> bool {
    flag == "-flto" || flag == "-fno-lto" || flag.starts_with("-flto=")
}

pub fn lto(flags: &[String]) -> bool {
    last(flags, is_lto).is_some_and(|flag| flag != "-fno-lto")
}

/// Whether a flag means something only to a HIP driver.
pub fn is_for_hip(flag: &str) -> bool {
    is_rdc(flag) || flag.starts_with("--offload-") || flag.starts_with("--no-offload-")
}

fn is_rdc(flag: &str) -> bool {
    flag == "-fgpu-rdc" || flag == "-fno-gpu-rdc"
}

pub fn rdc(flags: &[String]) -> bool {
    last(flags, is_rdc) == Some("-fgpu-rdc")
}

pub fn linker(flags: &[String]) -> Option<&str> {
    last(flags, |flag| flag.starts_with("-fuse-ld="))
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
    let path = flag.split_once('/').map(|(before, _)| before);
    let is_outside = |before: &str| {
        before.is_empty()
            || before.ends_with(['=', ',', '@'])
            || before.ends_with("..")
            || (before.starts_with('-') && before.len() == 2)
            || ["-isystem", "-iquote", "-idirafter", "-include"].contains(&before)
    };
    macro_name(flag).is_none()
        && flag != "/dev/null"
        && !flag.contains(' ')
        && path.is_some_and(is_outside)
}
