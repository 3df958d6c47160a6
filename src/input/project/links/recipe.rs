//! One command that archives or links, with what it makes.

use std::{path::PathBuf, sync::LazyLock};

use regex::Regex;

use crate::{
    input::project::{Reader, Tool, invocation::Invocation, line::Line, paths::is_object},
    model::text::file_name,
    toolchain::{flags, linker},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Product {
    /// One object that holds several, from `-r`.
    Object,
    /// The object of `nvcc -dlink`, which holds only the linked device code of its inputs.
    DeviceImage,
    Archive,
    Shared,
    Program,
}

#[derive(Debug)]
pub struct Recipe {
    pub product: Product,
    pub file: String,
    pub folder: PathBuf,
    pub tool: Tool,
    /// What follows a driver, or an archive's members.
    pub words: Vec<String>,
}

pub fn is_archiver(program: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(.*-|xi|em)?ar(-[0-9.]+)?$").expect("a valid pattern"));
    NAME.is_match(file_name(program))
}

impl Recipe {
    pub fn all_in(line: &Line, reader: &mut Reader) -> Vec<Self> {
        let mut recipes = Vec::new();
        for (place, written) in line.as_written().enumerate() {
            if is_archiver(written.program()) || is_link(&written, reader) {
                let invocation = reader.expansions.apply(line, place, written);
                recipes.extend(Self::of(invocation, reader));
            }
        }
        recipes
    }

    pub fn of(mut invocation: Invocation, reader: &mut Reader) -> Option<Self> {
        // A response file that cannot be read stays among the words, and is reported with the link.
        invocation.expand_response_files().ok();
        // The driver will be asked questions, and a script that only names a compiler must not run.
        if !reader.compiles_with(&invocation) {
            invocation = invocation.past_unknown_launcher();
        }
        let (product, file, words) = if is_archiver(invocation.program()) {
            let (archive, members) = archived(invocation.arguments())?;
            (Product::Archive, archive.as_str(), Some(members.to_vec()))
        } else if is_link(&invocation, reader) {
            let file = invocation.output().unwrap_or("a.out");
            (product_of_link(&invocation, file)?, file, None)
        } else {
            return None;
        };
        let (tool, arguments) = reader.tools.part(&invocation, None);
        Some(Self {
            product,
            file: invocation.path(file),
            tool,
            words: words.unwrap_or(arguments),
            folder: invocation.folder,
        })
    }
}

fn is_link(invocation: &Invocation, reader: &mut Reader) -> bool {
    if invocation.has_option(&flags::STOPPING_EARLY) {
        return false;
    }
    if linker::is_linker(invocation.program()) {
        return invocation.has_option(&linker::PARTIAL);
    }
    let has_input = flags::parse(invocation.arguments()).any(|argument| argument.is_operand())
        || flags::nvcc::has(invocation.arguments(), &flags::words::OPTIONS_FILE);
    has_input && (invocation.has_compiler_name() || reader.compiles_with(invocation))
}

fn product_of_link(invocation: &Invocation, file: &str) -> Option<Product> {
    if flags::nvcc::is_device_link(invocation.arguments()) {
        return Some(Product::DeviceImage);
    }
    if linker::asks_for(invocation.arguments(), &linker::PARTIAL) {
        return Some(Product::Object);
    }
    if invocation.has_option(&["--emit-static-lib"]) {
        return Some(Product::Archive);
    }
    if linker::asks_for(invocation.arguments(), &linker::SHARED) {
        return Some(Product::Shared);
    }
    // Some lists of compiles leave out the `-c`.
    (!is_object(file)).then_some(Product::Program)
}

/// The archive and the members, if these arguments of `ar` add any.
fn archived(mut words: &[String]) -> Option<(&String, &[String])> {
    let mut letters = String::new();
    loop {
        let (word, rest) = words.split_first()?;
        if ["--plugin", "--target", "--record-libdeps"].contains(&word.as_str()) {
            words = rest.get(1..)?;
            continue;
        }
        if !word.starts_with('-') && !letters.is_empty() {
            break;
        }
        if !word.starts_with("--") {
            letters.push_str(word);
        }
        words = rest;
    }
    if !letters.contains(['r', 'q']) {
        return None;
    }
    // With these letters, a member's name comes before the archive's.
    let before = usize::from(letters.contains(['a', 'b', 'i']));
    words.get(before..)?.split_first()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn made(line: &str) -> Vec<String> {
        let recipes = Recipe::all_in(&Line::of_text("/b".into(), line), &mut Reader::default());
        let shown =
            |one: &Recipe| format!("{:?} {} {}", one.product, one.file, one.words.join(" "));
        recipes.iter().map(shown).collect()
    }

    #[test]
    fn a_line_tells_what_it_makes() {
        for (line, expected) in [
            (
                ": && rm -f l.a && ar qc l.a a.o && ranlib l.a",
                "Archive /b/l.a a.o",
            ),
            (
                "gcc-ar-12 --plugin p.so -c -r l.a a.o b.o",
                "Archive /b/l.a a.o b.o",
            ),
            (
                "cd s && ccache c++ a.o -o p -lm && strip p",
                "Program /b/s/p a.o -o p -lm",
            ),
            (
                "cc --shared a.o -o l.so",
                "Shared /b/l.so --shared a.o -o l.so",
            ),
            ("./timed --log t cc a.o -o p", "Program /b/p a.o -o p"),
            (
                "nvcc -shared -dlink a.o -o d.o",
                "DeviceImage /b/d.o -shared -dlink a.o -o d.o",
            ),
            ("ld.bfd -r a.o -o all.o", "Object /b/all.o -r a.o -o all.o"),
            (
                "cc -Wl,-x,-r a.o -o all.o",
                "Object /b/all.o -Wl,-x,-r a.o -o all.o",
            ),
            (
                "cc -Wl,-shared a.o -o l.so",
                "Shared /b/l.so -Wl,-shared a.o -o l.so",
            ),
            ("ld -r a.o -o all.o", "Object /b/all.o -r a.o -o all.o"),
        ] {
            assert_eq!(made(line), [expected]);
        }
        for line in [
            "ar x l.a",
            "tar cr l.a a",
            "cc -c a.c",
            "cc -v",
            "nvcc -dc a.cu -o a",
            "gen a.o -o p",
            "build -r a.o",
        ] {
            assert_eq!(made(line), [""; 0], "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_line_panics(line in "(ar|cc|ld) ((rb|-r|--plugin|-o|-shared|a\\.o|''|\u{e9}) ){0,6}") {
            made(&line);
        }
    }
}
