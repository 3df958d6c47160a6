//! Running a real linker on a plan, and reading its complaints.

use std::{collections::BTreeSet, fs, mem, path::Path, process::Command, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::{
    files::member_name,
    generate::{Item, Plan, Random, archive_name},
};
use crate::model::{LinkId, LinkKind, LinkOptions, Linker, VersionScript};

/// The value of a `--defsym` that names no symbol.
pub const CONSTANT: u64 = 0x7654_3210;

pub fn program(linker: Linker) -> &'static str {
    match linker {
        Linker::Bfd => "ld.bfd",
        Linker::Gold => "ld.gold",
        Linker::Lld => "ld.lld",
        Linker::Mold => "mold",
    }
}

pub fn output_name(link: LinkId) -> String {
    format!("out{link}.so")
}

#[derive(Debug)]
pub struct Refusal {
    pub undefined: BTreeSet<String>,
    pub duplicates: BTreeSet<String>,
    /// Whether it gave up at one fault, so that it may not have named the others.
    pub stopped_early: bool,
    pub text: String,
}

pub fn arguments(link: LinkId, plan: &Plan, random: &mut Random) -> Vec<String> {
    let output = output_name(link);
    let mut line = format!("-m elf_x86_64 -o {output} -L.");
    line += match plan.options.linker {
        Linker::Bfd => " -rpath-link .",
        Linker::Gold => "",
        // From release 16, it would refuse a script that lists a name which nothing defines.
        Linker::Lld => " --threads=1 --undefined-version",
        Linker::Mold => " --no-fork --threads=1",
    };
    if plan.kind == LinkKind::Shared {
        line += &format!(" -shared -soname {output}");
    } else {
        line += " -pie -dynamic-linker /lib/ld.so";
    }
    let mut words: Vec<String> = line.split(' ').map(String::from).collect();
    add_options(&mut words, link, &plan.options);
    let mut line = Line {
        random,
        words,
        state: State::default(),
        saved: Vec::new(),
    };
    line.add_items(&plan.items);
    line.words
}

fn add_options(words: &mut Vec<String>, link: LinkId, options: &LinkOptions) {
    for (option, values) in [
        ("--wrap", &options.wrapped),
        ("--undefined", &options.requested),
        ("--require-defined", &options.required),
        ("--exclude-libs", &options.excluded_libraries),
    ] {
        words.extend(values.iter().map(|value| format!("{option}={value}")));
    }
    for defsym in &options.defsyms {
        let value = defsym.needs.first().cloned();
        let value = value.unwrap_or(format!("{CONSTANT:#x}"));
        words.push(format!("--defsym={}={value}", defsym.name));
    }
    if !options.version_scripts.is_empty() {
        words.push(format!("--version-script={link}.map"));
    }
    if options.allows_duplicates {
        words.push("--allow-multiple-definition".into());
    }
    if options.uses_indirect_libraries {
        words.push("--copy-dt-needed-entries".into());
    }
    match options.allows_undefined {
        Some(true) => words.push("--unresolved-symbols=ignore-in-object-files".into()),
        Some(false) => words.push("--no-undefined".into()),
        None => {}
    }
    match options.allows_undefined_in_libraries {
        Some(true) => words.push("--allow-shlib-undefined".into()),
        Some(false) => words.push("--no-allow-shlib-undefined".into()),
        None => {}
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    whole: bool,
    as_needed: bool,
}

/// Writes inputs with as few switches as give each its state, amid random pushes and pops.
struct Line<'r> {
    random: &'r mut Random,
    words: Vec<String>,
    state: State,
    saved: Vec<State>,
}

impl Line<'_> {
    fn add_items(&mut self, items: &[Item]) {
        for item in items {
            self.pop_and_push();
            self.add_item(item);
        }
    }

    fn pop_and_push(&mut self) {
        if self.random.percent(60)
            && let Some(state) = self.saved.pop()
        {
            self.state = state;
            self.words.push("--pop-state".into());
        }
        if self.random.percent(25) {
            self.saved.push(self.state);
            self.words.push("--push-state".into());
        }
    }

    fn add_item(&mut self, item: &Item) {
        match item {
            Item::Object(unit) => self.words.push(member_name(*unit)),
            Item::Archive { members, whole } => {
                let was = mem::replace(&mut self.state.whole, *whole);
                self.switch("whole-archive", was, *whole);
                self.words.push(archive_name(members));
            }
            Item::Library { link, as_needed } => {
                let was = mem::replace(&mut self.state.as_needed, *as_needed);
                self.switch("as-needed", was, *as_needed);
                self.words.push(output_name(*link));
            }
            Item::Group(inner) => {
                self.words.push("--start-group".into());
                self.add_items(inner);
                self.words.push("--end-group".into());
            }
        }
    }

    fn switch(&mut self, option: &str, was_on: bool, is_on: bool) {
        match (was_on, is_on) {
            (false, true) => self.words.push(format!("--{option}")),
            (true, false) => self.words.push(format!("--no-{option}")),
            _ => {}
        }
    }
}

/// The patterns must be sorted by version, with the global ones first.
pub fn script_text(script: &VersionScript) -> String {
    let mut text = String::new();
    for (version, node) in &script.patterns.iter().chunk_by(|one| &one.version) {
        text += &format!("{} {{", version.as_deref().unwrap_or_default());
        for (is_local, patterns) in &node.chunk_by(|one| one.is_local) {
            text += if is_local { " local:" } else { " global:" };
            for pattern in patterns {
                let name = &pattern.text;
                text += &match (pattern.is_cxx, pattern.is_glob) {
                    (false, _) => format!(" {name};"),
                    (true, true) => format!(" extern \"C++\" {{ {name}; }};"),
                    (true, false) => format!(" extern \"C++\" {{ \"{name}\"; }};"),
                };
            }
        }
        text += " }; ";
    }
    text
}

pub fn run(
    folder: &Path,
    link: LinkId,
    linker: Linker,
    words: &[String],
) -> Result<Vec<u8>, Refusal> {
    let mut command = Command::new(program(linker));
    command.args(words).current_dir(folder);
    let result = command.env("LC_ALL", "C").output().unwrap();
    if result.status.success() {
        return Ok(fs::read(folder.join(output_name(link))).unwrap());
    }
    Err(refusal(String::from_utf8_lossy(&result.stderr).into()))
}

fn refusal(text: String) -> Refusal {
    static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
        let before = "undefined reference to (?:symbol )?|undefined (?:hidden |protected )?symbol:? \
            |(?:hidden|protected|local|non-exported|required|unresolvable) symbol [`']|symbol not found: \
            |unresolvable \\w+ relocation against symbol \
            |undefined reference(?: due to [a-z-]+)?: \
            |no symbol version section for versioned symbol |version node not found for symbol ";
        Regex::new(&format!(r"(?:{before})[`']?(\w+)")).unwrap()
    });
    static DUPLICATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:multiple definition of [`']|duplicate symbol: (?:\S+: )*)(\w+)").unwrap()
    });
    static FATAL: LazyLock<Regex> = LazyLock::new(|| {
        let signs = "multiple definition|DSO missing|unresolvable|final link failed|in expression|failed to set dynamic\
            |duplicate symbol|symbol not found|required symbol|mold: fatal";
        Regex::new(signs).unwrap()
    });
    let spelt = text.replace("ns::h()", "_ZN2ns1hEv");
    // A `--defsym` without a value makes each use of its name fail too.
    let has_failed_defsym = text.contains("in expression");
    let errors = spelt
        .lines()
        .filter(|line| !(has_failed_defsym && line.contains("relocation against")))
        .filter(|line| !line.contains("warning: "))
        .join("\n");
    Refusal {
        undefined: names_in(&errors, &UNDEFINED),
        duplicates: names_in(&errors, &DUPLICATE),
        stopped_early: FATAL.is_match(&errors),
        text,
    }
}

fn names_in(text: &str, pattern: &Regex) -> BTreeSet<String> {
    let found = pattern.captures_iter(text);
    found.map(|found| found[1].to_owned()).collect()
}
