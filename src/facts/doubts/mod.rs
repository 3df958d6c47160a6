//! Chooses the units whose copies of some entity may differ, and that are worth one more compile.
//!
//! That compile costs as much as a unit's build, and nearly all units agree: they read one header and
//! nothing changes its meaning. The text and the flags show where that may not be so. A doubt is never a
//! finding, since only the compiler's output is compared.

mod choice;
mod influence;
mod order;
mod rivals;
mod shared;
pub mod sketch;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use self::choice::Choice;
use self::{
    choice::Chooser,
    shared::{Role, SharedSymbols},
    sketch::{Item, Sketch, Word},
};
use super::UnitFacts;
use crate::model::{Program, Translation, UnitId};

/// A place in the list of files.
type FileId = usize;

/// What decides the meaning of one unit's source, apart from the files that it reads.
#[derive(Default)]
pub struct Setting {
    pub translation: Translation,
    /// Each macro that a flag names, with that flag.
    pub macros: Vec<(String, String)>,
    /// Whether it is compared with any unit that shares an inline function, in doubt or not.
    pub is_cheap: bool,
    /// False in C, where the linker merges no copies of functions.
    pub has_inline_copies: bool,
}

/// The units of one program, as far as they bear on the choice.
pub struct Doubts {
    units: Vec<Option<Unit>>,
    files: Vec<File>,
    ids: HashMap<String, FileId>,
    symbols: SharedSymbols,
    is_abi_macro: fn(&str) -> bool,
}

struct Unit {
    setting: Setting,
    source: FileId,
    has_main: bool,
    /// What its source does to the layout of all that it includes.
    abi: u64,
}

struct File {
    sketch: Sketch,
    /// In order.
    readers: Vec<UnitId>,
    is_source: bool,
    /// Of the lines that define a macro which changes the C++ library's types.
    abi: u64,
}

impl File {
    fn is_read_by(&self, unit: UnitId) -> bool {
        self.readers.binary_search(&unit).is_ok()
    }

    /// Whether a header could see what stands on a line.
    fn shows(&self, line: u32) -> bool {
        !self.is_source || line < self.sketch.last_include
    }

    fn leaves_packing_changed(&self) -> bool {
        let shown = self.sketch.packing.iter().filter(|line| self.shows(**line));
        // A source may undo it between two includes.
        shown.clone().count() % 2 == 1 || (self.is_source && shown.count() > 0)
    }
}

/// Items by one of their words.
type Index<'a> = HashMap<Word, Vec<(FileId, &'a Item)>>;

impl Doubts {
    pub fn new(units: usize, is_abi_macro: fn(&str) -> bool) -> Self {
        Self {
            units: (0..units).map(|_| None).collect(),
            files: Vec::new(),
            ids: HashMap::new(),
            symbols: SharedSymbols::default(),
            is_abi_macro,
        }
    }

    /// Takes the units in order. `paths` are the user's files that one reads, its source first, and `text`
    /// is asked once for each.
    pub fn add<'p>(
        &mut self,
        id: UnitId,
        facts: &UnitFacts,
        setting: Setting,
        paths: impl IntoIterator<Item = &'p str>,
        text: &dyn Fn(&str) -> String,
    ) {
        let mut source = None;
        let mut abi = sketch::hash(&setting.translation.abi);
        for path in paths {
            let file = self.file(path, text);
            let is_source = *source.get_or_insert(file) == file;
            let file = &mut self.files[file];
            file.is_source |= is_source;
            if file.readers.last() != Some(&id) {
                file.readers.push(id);
                abi = abi.wrapping_add(file.abi);
                abi = abi.wrapping_add(file.leaves_packing_changed().into());
            }
        }
        let Some(source) = source else {
            return;
        };
        self.symbols.add(id, facts);
        self.units[id] = Some(Unit {
            setting,
            source,
            has_main: facts.definition("main").is_defined(),
            abi,
        });
    }

    fn file(&mut self, path: &str, text: &dyn Fn(&str) -> String) -> FileId {
        if let Some(known) = self.ids.get(path) {
            return *known;
        }
        let text = text(path);
        let abi_lines = text.lines().filter(|line| self.defines_abi_macro(line));
        self.files.push(File {
            sketch: Sketch::of(&text),
            readers: Vec::new(),
            is_source: false,
            abi: abi_lines.map(sketch::hash).fold(0, u64::wrapping_add),
        });
        self.ids.insert(path.into(), self.files.len() - 1);
        self.files.len() - 1
    }

    fn defines_abi_macro(&self, line: &str) -> bool {
        let directive = line.trim_start().strip_prefix('#').unwrap_or_default();
        let definition = directive.trim_start().strip_prefix("define");
        definition.is_some_and(|rest| (self.is_abi_macro)(rest.trim_start()))
    }

    /// The surest doubts come first, as the later ones are followed only as far as the budget goes.
    pub fn choose(&self, program: &Program) -> Choice {
        let symbols = self.symbols.finish();
        let mut chooser = Chooser::new(&self.units, program);
        let rivals = rivals::Rivals::new(&self.files);
        for symbol in &symbols {
            rivals.doubt(symbol, &mut chooser);
            if symbol.is_inline_somewhere() && rivals.is_own(symbol) {
                chooser.take_cheap(symbol.holders_as(Role::Inline));
            }
        }
        influence::doubt(self, &symbols, &rivals, &mut chooser);
        chooser.choice
    }

    fn known_units(&self) -> impl Iterator<Item = (UnitId, &Unit)> {
        let all = self.units.iter().enumerate();
        all.filter_map(|(id, unit)| Some((id, unit.as_ref()?)))
    }
}
