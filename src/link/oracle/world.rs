//! A folder of links that build on each other's libraries, and the `Program` that describes them.

use std::{collections::HashMap, fs, sync::Arc};

use itertools::Itertools;
use tempfile::TempDir;

use super::{
    command::{self, Refusal, output_name},
    files::{self, Role, Symbol, member_name},
    generate::{Available, Generator, Item, Plan, Random, archive_name},
    output,
};
use crate::{
    binary::{self, Content, Module, ObjectSymbol},
    link::{Definer, Symbols},
    model::{
        Exports, External, ExternalContent, Link, LinkId, LinkKind, Linker, Program, Side, Unit,
        UnitId,
    },
    toolchain::linker::{self, Argument, LinkState, LinkerFacts, OwnInput, version_script},
};

/// How the resolver is told of the libraries that earlier links made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libraries {
    Predicted,
    Read,
    External,
}

pub struct World {
    folder: TempDir,
    random: Random,
    linker: LinkerFacts,
    pub mode: Libraries,
    pub program: Program,
    pub units: Vec<Vec<Symbol>>,
    /// How the resolver knows each unit. Some are given to it as files from outside.
    pub definers: HashMap<UnitId, Definer>,
    modules: Vec<Module>,
    outputs: HashMap<LinkId, (Module, Arc<External>)>,
    available: Vec<Available>,
    /// What each path on a command line is to the resolver.
    files: HashMap<String, File>,
}

enum File {
    Own(OwnInput),
    External(Arc<External>),
}

pub struct Attempt {
    pub link: LinkId,
    pub plan: Plan,
    words: Vec<String>,
    pub result: Result<Vec<u8>, Refusal>,
}

impl Symbols for World {
    fn of_unit(&self, unit: UnitId, _: Side) -> Option<&Module> {
        self.modules.get(unit)
    }

    fn of_link(&self, link: LinkId, _: Side) -> Option<&Module> {
        let (module, _) = self.outputs.get(&link)?;
        (self.mode == Libraries::Read).then_some(module)
    }
}

impl World {
    pub fn new(linker: LinkerFacts, seed: u64) -> Self {
        let modes = [Libraries::Predicted, Libraries::Read, Libraries::External];
        Self {
            folder: TempDir::new().unwrap(),
            random: Random(seed),
            linker,
            mode: modes[seed as usize % modes.len()],
            program: Program::default(),
            units: Vec::new(),
            definers: HashMap::new(),
            modules: Vec::new(),
            outputs: HashMap::new(),
            available: Vec::new(),
            files: HashMap::new(),
        }
    }

    pub fn link_another(&mut self) -> Attempt {
        let link = self.program.links.len();
        let is_shared = self.available.len() < 2 || self.random.percent(30);
        let kind = if is_shared {
            LinkKind::Shared
        } else {
            LinkKind::Executable
        };
        let mut generator = Generator {
            random: &mut self.random,
            linker: self.linker.linker,
            units: &mut self.units,
            libraries: &self.available,
        };
        let plan = generator.link(kind);
        for unit in self.modules.len()..self.units.len() {
            self.modules.push(module(&self.object(unit)));
            let name = member_name(unit);
            self.program.units.push(Unit { name });
        }
        self.write(&plan.items);
        for script in &plan.options.version_scripts {
            let path = self.folder.path().join(format!("{link}.map"));
            fs::write(path, command::script_text(script)).unwrap();
        }
        let words = command::arguments(link, &plan, &mut self.random);
        let (items, options) = self.read_line(&words).finish();
        self.program.links.push(Link {
            name: Some(output_name(link)),
            kind,
            items,
            options,
        });
        let result = command::run(self.folder.path(), link, self.linker.linker, &words);
        // Linkers treat a library's absolute symbols and aliases in ways that hide who defined them.
        if is_shared
            && plan.options.defsyms.is_empty()
            && let Ok(bytes) = &result
            && output::is_sound(bytes)
            && self.can_link_against(link, bytes)
        {
            let file = binary::external(&output_name(link), &bytes[..]).unwrap();
            let names = shared_parts(&file).0.defined.keys().cloned();
            self.available.push((link, names.sorted().collect()));
            self.outputs.insert(link, (module(bytes), Arc::new(file)));
        }
        Attempt {
            link,
            plan,
            words,
            result,
        }
    }

    /// bfd can write a library with two versions of one name that it then cannot read back.
    fn can_link_against(&self, link: LinkId, bytes: &[u8]) -> bool {
        let file = binary::external("", bytes).unwrap();
        let exports = shared_parts(&file).0;
        if self.linker.linker != Linker::Bfd || exports.default_versions.is_empty() {
            return true;
        }
        if module(bytes).symbols.values().any(has_two_default_versions) {
            return false;
        }
        let words = [
            "-shared",
            "-o",
            &output_name(usize::MAX),
            &output_name(link),
        ]
        .map(String::from);
        command::run(self.folder.path(), usize::MAX, Linker::Bfd, &words).is_ok()
    }

    /// The resolver gets the linker's own command line, through the parsers that a user's goes through.
    fn read_line(&self, words: &[String]) -> LinkState {
        let mut state = LinkState::default();
        state.options.linker = self.linker.linker;
        state.options.lld_release = self.linker.lld_release;
        for argument in linker::parse(words) {
            match argument {
                Argument::File(path) => match &self.files[&path] {
                    File::Own(input) => state.add_own(path, input),
                    File::External(file) => state.add_external(file.clone()),
                },
                Argument::VersionScript(path) => {
                    let text = fs::read_to_string(self.folder.path().join(path)).unwrap();
                    let script = version_script::parse(&text).unwrap();
                    state.options.version_scripts.push(script);
                }
                Argument::Switch(switch) => state.switch(switch),
                Argument::Setting(setting) => state.set(setting),
                Argument::Folder(_) => {}
                other => panic!("{other:?} in {words:?}"),
            }
        }
        state
    }

    fn object(&self, unit: UnitId) -> Vec<u8> {
        files::object(unit, &self.units[unit])
    }

    fn write(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Object(unit) => self.write_object(*unit),
                Item::Archive { members, .. } => self.write_archive(members),
                Item::Library { link, .. } => self.note_library(*link),
                Item::Group(inner) => self.write(inner),
            }
        }
    }

    fn note_library(&mut self, link: LinkId) {
        let file = match self.mode {
            Libraries::External => File::External(self.outputs[&link].1.clone()),
            _ => File::Own(OwnInput::Shared(link)),
        };
        self.files.insert(output_name(link), file);
    }

    fn write_object(&mut self, unit: UnitId) {
        let (name, bytes) = (member_name(unit), self.object(unit));
        fs::write(self.folder.path().join(&name), &bytes).unwrap();
        let (definer, file) = if self.is_from_outside(&[unit]) {
            (Definer::External(name.clone()), external(&name, &bytes))
        } else {
            (Definer::Unit(unit), File::Own(OwnInput::Object(unit)))
        };
        self.definers.insert(unit, definer);
        self.files.insert(name, file);
    }

    fn write_archive(&mut self, members: &[UnitId]) {
        let name = archive_name(members);
        let contents = members.iter().map(|&unit| (unit, &self.units[unit][..]));
        let bytes = files::archive(&contents.collect_vec());
        fs::write(self.folder.path().join(&name), &bytes).unwrap();
        if self.is_from_outside(members) {
            for &unit in members {
                let path = format!("{name}({})", member_name(unit));
                self.definers.insert(unit, Definer::External(path));
            }
            self.files.insert(name.clone(), external(&name, &bytes));
            return;
        }
        for &unit in members {
            self.definers.insert(unit, Definer::Unit(unit));
        }
        let archive = OwnInput::Archive(members.to_vec());
        self.files.insert(name, File::Own(archive));
    }

    /// An `External` keeps no weak or hidden references, no unique or protected symbols and no second definition of
    /// a name. Of the files that have none of those, half become one.
    fn is_from_outside(&self, units: &[UnitId]) -> bool {
        let symbols = units.iter().flat_map(|&unit| &self.units[unit]);
        let (defined, used): (Vec<_>, Vec<_>) = symbols.partition(|one| one.is_defined());
        self.mode == Libraries::External
            && units[0].is_multiple_of(2)
            && used
                .iter()
                .all(|one| one.role == Role::Need && !one.is_hidden)
            && defined
                .iter()
                .all(|one| one.role != Role::Unique && !one.is_protected)
            && defined.iter().map(|one| &one.name).all_unique()
    }

    /// The earlier link that made a library, and what that exports.
    pub fn library(&self, soname: &str) -> (LinkId, &Exports) {
        let mut outputs = self.outputs.iter();
        let (link, (_, file)) = outputs.find(|(_, (_, file))| file.path == soname).unwrap();
        (*link, shared_parts(file).0)
    }

    pub fn definer_of_library(&self, link: LinkId) -> Definer {
        match self.mode {
            Libraries::External => Definer::External(output_name(link)),
            _ => Definer::Library(link),
        }
    }

    /// The link and its files, in the notation of `nm`.
    pub fn describe(&self, attempt: &Attempt) -> String {
        let arguments = attempt.words.join(" ");
        let mut text = format!("{:?}: {arguments}\n", self.mode);
        for script in &attempt.plan.options.version_scripts {
            text += &format!("  {}\n", command::script_text(script));
        }
        self.describe_items(&mut text, &attempt.plan.items);
        text
    }

    fn describe_items(&self, text: &mut String, items: &[Item]) {
        for item in items {
            match item {
                Item::Object(unit) => *text += &format!("  {}\n", self.describe_unit(*unit)),
                Item::Archive { members, .. } => {
                    let mut members = members.iter().map(|unit| self.describe_unit(*unit));
                    *text += &format!("  [{}]\n", members.join("; "));
                }
                Item::Library { link, .. } => {
                    let (exports, libraries) = shared_parts(&self.outputs[link].1);
                    let defined = exports.defined.iter().sorted_by_key(|(name, _)| *name);
                    let defined = defined
                        .map(|(name, how)| format!("{how:?} {name}"))
                        .join(", ");
                    let (name, needed) = (output_name(*link), &exports.needed);
                    *text += &format!("  {name}: {defined}; needs {needed:?} {libraries:?}\n");
                }
                Item::Group(inner) => self.describe_items(text, inner),
            }
        }
    }

    fn describe_unit(&self, unit: UnitId) -> String {
        let mut text = format!("{}:", member_name(unit));
        for symbol in &self.units[unit] {
            let hidden = if symbol.is_hidden { "hidden " } else { "" };
            let protected = if symbol.is_protected {
                "protected "
            } else {
                ""
            };
            text += &format!(" {hidden}{protected}{:?} {},", symbol.role, symbol.name);
        }
        text
    }
}

/// A linked file's exports, and the libraries that it needs.
pub fn shared_parts(file: &External) -> (&Exports, &[String]) {
    match &file.content {
        ExternalContent::Shared {
            exports, libraries, ..
        } => (exports, libraries),
        _ => panic!("{} is not a linked file", file.path),
    }
}

fn external(path: &str, bytes: &[u8]) -> File {
    File::External(Arc::new(binary::external(path, bytes).unwrap()))
}

fn has_two_default_versions(symbol: &ObjectSymbol) -> bool {
    let versions = symbol.spellings.iter().flat_map(|one| &one.version);
    versions.filter(|version| version.is_default).count() > 1
}

fn module(bytes: &[u8]) -> Module {
    match binary::pieces(bytes).unwrap().remove(0).content {
        Content::Machine { module, .. } => module,
        _ => panic!("an ELF file holds machine code"),
    }
}
