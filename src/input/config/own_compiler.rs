//! `NAME=PATH` on a command line into a toolchain on the host.

use std::{
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use super::{
    Error,
    error::Problem,
    folder::{names_in, read_file},
    names, shown,
    symlinks::in_real_folder,
    text,
};
use crate::{
    engine::programs::{all_on_path, is_program},
    model::{
        FlagLists, Flags, Language, Matrix, Scope, Source, ToolchainSpec,
        text::{and_list, file_name},
    },
};

/// The name of a driver, with or without a target before it and a version after it.
static DRIVER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\w+(-\w+){1,3}-)?(clang|clang\+\+|gcc|g\+\+|hipcc|nvcc)(-[0-9.]+)?$")
        .expect("a valid pattern")
});

/// gcc's driver for C, as it is called until it is installed.
const UNINSTALLED_GCC: &str = "xgcc";

/// `path` is a compiler, its build or install folder, or a command on the `PATH`. It starts at `cwd`.
pub fn define(matrix: &Matrix, name: &str, path: &str, cwd: &Path) -> Result<ToolchainSpec, Error> {
    names::well_formed("toolchain", name).map_err(Error::request)?;
    let defined = matrix.toolchains.get(name);
    if defined.is_some_and(|spec| spec.source != Source::Host) {
        let cause = format!("`{name}` already names a toolchain in an image");
        let hint = format!("give your compiler a name of its own, such as `{name}-dev`");
        return Err(Error::request(Problem::new(cause, hint)));
    }
    if path.is_empty() {
        let hint = "write the compiler, or its build or install folder, after the `=`";
        let problem = Problem::new(format!("`{name}=` names no compiler"), hint);
        return Err(Error::request(problem));
    }

    let mut driver = locate(path, cwd)?;
    if driver.is_dir() {
        driver = driver_in(&driver)?;
    } else if !is_program(&driver) {
        return Err(Error::file(&driver, "this file is not executable"));
    }
    Ok(spec_of(&driver))
}

/// The last part stays as it was typed, since clang takes its language from the name of a link.
fn locate(typed: &str, cwd: &Path) -> Result<PathBuf, Error> {
    // No shell expands a tilde after a comma, and some do not after `=`.
    let path = match (typed.strip_prefix("~/"), env::home_dir()) {
        (Some(inside), Some(home)) => home.join(inside),
        _ => cwd.join(typed),
    };
    if !typed.contains('/') && !path.exists() {
        let search = env::var_os("PATH").unwrap_or_default();
        if let Some(command) = all_on_path(typed, &search, cwd).next() {
            return Ok(command);
        }
    }
    let real = path.canonicalize().map_err(Error::read(&path))?;
    if real.is_dir() {
        return Ok(real);
    }
    in_real_folder(&path).map_err(Error::read(&path))
}

fn is_for_cxx(driver: &str) -> bool {
    ["++", "cxx", "icpx", "hipcc"]
        .iter()
        .any(|mark| driver.contains(mark))
}

/// The one compiler in a build or install folder.
fn driver_in(top: &Path) -> Result<PathBuf, Error> {
    for folder in [top.join("bin"), top.into(), top.join("gcc")] {
        if is_program(&folder.join(UNINSTALLED_GCC)) {
            return Ok(folder.join(UNINSTALLED_GCC));
        }
        let mut drivers = names_in(&folder);
        drivers.retain(|name| DRIVER.is_match(name) && is_program(&folder.join(name)));
        // One compiler has many names. A name with no `-` has neither a target nor a version.
        let rank = |name: &String| (name.contains('-'), !is_for_cxx(name));
        let best = drivers.iter().map(rank).min();
        drivers.retain(|name| Some(rank(name)) == best);
        match &drivers[..] {
            [] => {}
            [only] => return Ok(folder.join(only)),
            [first, ..] => {
                let cause = format!("this holds several compilers: {}", and_list(&drivers));
                let hint = format!("name one, such as {}", shown(&folder.join(first)).display());
                return Err(Error::file(&folder, Problem::new(cause, hint)));
            }
        }
    }
    let cause =
        "no gcc, clang, hipcc or nvcc is in this folder or in its bin/, and no xgcc in its gcc/";
    let hint = "build the compiler first, or name its driver itself";
    Err(Error::file(top, Problem::new(cause, hint)))
}

/// The probe finds the driver of the other language.
fn spec_of(driver: &Path) -> ToolchainSpec {
    let program = driver.display().to_string();
    let mut spec = ToolchainSpec::on_host();
    if let Some(folder) = driver.parent()
        && [UNINSTALLED_GCC, "xg++"].contains(&file_name(&program))
    {
        spec.cc = Some(folder.join(UNINSTALLED_GCC).display().to_string());
        spec.flags = flags_for_uninstalled_gcc(folder);
    } else if is_for_cxx(file_name(&program)) {
        spec.cxx = Some(program);
    } else {
        spec.cc = Some(program);
    }
    spec
}

/// It must be told where its own parts are, and the C++ library that was built with it.
fn flags_for_uninstalled_gcc(folder: &Path) -> Flags {
    let mut general = FlagLists {
        flags: vec![format!("-B{}/", folder.display())],
        ..FlagLists::default()
    };
    let mut flags = Flags::default();
    if let Some((target, library)) = folder.parent().and_then(built_cxx_library) {
        let binaries = library.join("src/.libs").display().to_string();
        general.link_flags = vec![format!("-L{binaries}"), format!("-Wl,-rpath,{binaries}")];

        let mut headers = vec![
            library.join("include").join(target),
            library.join("include"),
        ];
        headers.extend(source_folder(&library).map(|source| source.join("libsupc++")));
        let mut for_cxx = FlagLists::default();
        for folder in headers {
            let words = ["-isystem".into(), folder.display().to_string()];
            for_cxx.flags.extend(words);
        }
        flags.0.insert(Scope::Language(Language::Cxx), for_cxx);
    }
    flags.0.insert(Scope::All, general);
    flags
}

/// The target, and the library's folder in the build. Earlier stages of a bootstrap have a prefix.
fn built_cxx_library(build: &Path) -> Option<(String, PathBuf)> {
    names_in(build).into_iter().find_map(|target| {
        let library = build.join(&target).join("libstdc++-v3");
        let is_last_stage = library.join("include").join(&target).is_dir();
        is_last_stage.then_some((target, library))
    })
}

fn source_folder(configured: &Path) -> Option<PathBuf> {
    let makefile = text(&read_file(&configured.join("Makefile")).ok()?);
    let mut lines = makefile.lines();
    let source = lines.find_map(|line| line.strip_prefix("srcdir = "))?;
    Some(configured.join(source.trim()))
}
