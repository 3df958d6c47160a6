//! The targets of `.fuzz/`. Each gives any bytes to a group of parsers, and none may panic or take long.
//!
//! They stand here so that every run of the tests compiles and calls them.

use std::{collections::HashSet, slice, sync::LazyLock};

use crate::{
    binary,
    engine::reply,
    facts::doubts::sketch::Sketch,
    input::{directives, forcing, project},
    link::version_script::VersionScripts,
    model::{
        Blob, CellGlob, CellId, Files, LinkOptions, Selector, VersionRange, dockerfile, edited,
        fetched,
    },
    toolchain::{exercise, linker::version_script, unlisted::Unlisted},
    vary::{self, Catalogue, Source, Variation, mend::statement::Statement},
};

/// ELF files with their code and their DWARF, archives and offload bundles.
pub fn binaries(bytes: &[u8]) {
    exercise::binaries(bytes);
    binary::cpu::Cpu::of(bytes);
    binary::external("file", bytes).ok();
    binary::run_path(bytes);
    binary::offered_among(bytes, &HashSet::from(["main".into()])).ok();
    binary::thin::members(bytes).ok();
    for (_, file) in binary::copies::elf_files(bytes) {
        binary::copies::read(file, &|_, path| Some(path.into())).ok();
        binary::copies::instructions(file);
    }
}

/// Fat binaries, cubins and PTX, and the text that nvcc writes.
pub fn cuda(bytes: &[u8]) {
    exercise::binaries(bytes);
    exercise::ptx(bytes);
    exercise::of_nvcc(&String::from_utf8_lossy(bytes));
}

/// What compilers, linkers and loaders print, and the names of symbols.
pub fn messages(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    exercise::messages(bytes);
    exercise::listings(bytes);
    fetched::packages(&text);
    text.lines().take(4).for_each(exercise::name);
}

/// Compilers' flags, link lines, linker and version scripts, and what a user types to choose cells.
pub fn command_lines(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    exercise::link_lines(bytes);
    exercise::compiler_flags(&text);

    let first_line = text.lines().next().unwrap_or_default();
    let options = LinkOptions {
        version_scripts: version_script::parse(&text).into_iter().collect(),
        ..LinkOptions::default()
    };
    let scripts = VersionScripts::new(&options);
    for name in ["helper", "_ZN2ns6helperIiEEvT_"] {
        scripts.deciding_pattern(name);
        scripts.may_spell_differently(name);
    }

    let cell = "inline-helper/plain/gcc-12/O2+lto".parse::<CellId>();
    if let (Ok(glob), Ok(cell)) = (first_line.parse::<CellGlob>(), cell) {
        glob.matches(&cell);
    }
    first_line.parse::<CellId>().ok();
    first_line.parse::<Selector>().ok();
    if let Ok(range) = first_line.parse::<VersionRange>() {
        range.contains("12.2.0");
    }
}

/// The files of a project's build, and a toolchain's recipe.
pub fn builds(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    project::exercise::build_files(&text);
    dockerfile::global_defaults(&text);
    for line in dockerfile::instructions(&text) {
        dockerfile::arguments(&line);
        dockerfile::label(&line, "name");
    }
}

/// C and C++, as it is written and as it is preprocessed.
pub fn sources(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    Sketch::of(&text);
    Unlisted::in_text(bytes);
    directives::directives(&text);
    directives::is_read_once(&text);
    forcing::macros_that_hide_forcing(bytes);
    forcing::names_in_forced_prototypes(&text, &|_| true);
    if let Some(statement) = Statement::around(bytes, 1, "f") {
        statement.head();
        statement.replaced("a", "inline", "");
    }
    vary_every_function(bytes);
}

/// A form feed parts a source from its preprocessed text. Without one, the source stands for both.
fn vary_every_function(bytes: &[u8]) {
    static EVERY: LazyLock<Selector> = LazyLock::new(|| "*".parse().expect("a valid selector"));
    let (source, expanded) = match memchr::memchr(b'\x0c', bytes) {
        Some(at) => (&bytes[..at], &bytes[at + 1..]),
        None => (bytes, bytes),
    };
    let source = Blob::new(source);
    let expanded = [b"# 1 \"a\"\n".as_slice(), expanded].concat();
    let open = |name: &str| {
        let (name, text) = (name.to_owned(), source.clone());
        (name == "a").then_some(Source { name, text })
    };
    let mut catalogue = Catalogue::default();
    for (unit, is_c) in [false, true].into_iter().enumerate() {
        catalogue.add(unit, vary::declarations(&expanded, is_c, &open));
    }
    let functions = catalogue.select(slice::from_ref(&*EVERY), &Vec::new);
    let functions = functions.unwrap_or_default();
    let variation = Variation::of(&functions, Some("static inline"));
    edited(&Files::from([("a".into(), source)]), &variation.edits);
}

/// LLVM IR as text.
pub fn ir(bytes: &[u8]) {
    exercise::ir(bytes);
}

/// The dumps of gcc and clang.
pub fn dumps(bytes: &[u8]) {
    exercise::dumps(bytes);
}

/// The remarks of clang's inliner.
pub fn remarks(bytes: &[u8]) {
    exercise::remarks(bytes);
}

/// A worker's two streams. The first byte says how they are cut up on the way.
pub fn replies(bytes: &[u8]) {
    let Some((chunk, stream)) = bytes.split_first() else {
        return;
    };
    let [mut stdout, mut stderr] = [(); 2].map(|()| reply::Parts::new("||", 40, 4096));
    let _ = stderr.feed(b"||||");
    for piece in stream.chunks(usize::from(*chunk) + 1) {
        if stdout.feed(piece).is_err() || !matches!(reply::read(&mut stdout, &stderr), Ok(None)) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_target_takes_the_start_of_every_fixture() {
        let targets = [
            binaries,
            builds,
            command_lines,
            cuda,
            dumps,
            ir,
            messages,
            remarks,
            replies,
            sources,
        ];
        let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/evidence");
        for entry in walkdir::WalkDir::new(fixtures) {
            // A folder stands for the empty input.
            let mut bytes = fs::read(entry.unwrap().path()).unwrap_or_default();
            bytes.truncate(512);
            for target in targets {
                target(&bytes);
            }
        }
    }
}
