//! The edits that give functions a specifier in place of their own.
//!
//! The definition gets the specifier, as it would from a person who tried it. Every other declaration
//! loses what it has, and gets `static` if the specifier holds that. It gets the whole specifier if it
//! spoke of inlining before, is a template's, or was named by its line.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{
    declaration::{Declaration, Piece, Refusal, Role, Word},
    function::Function,
    specifiers::Wanted,
};
use crate::{
    binary::names,
    model::{Edit, Gap, Location, Varied, text::count},
};

/// Past this many, refused functions share one gap.
const GAPS: usize = 10;

/// The words of `__attribute__((unused))` and `[[maybe_unused]]`, without their underscores.
const OF_UNUSED: [&str; 8] = [
    "attribute",
    "unused",
    "maybe_unused",
    "(",
    ")",
    "[",
    "]",
    ",",
];

/// What one variant does to some functions.
pub struct Variation<'f> {
    pub functions: &'f [Function],
    /// `None` leaves them as they are written.
    pub(super) wanted: Option<Wanted>,
    pub edits: Vec<Edit>,
    /// For each function, why it is left as it is.
    pub(super) refusals: Vec<Option<Refusal>>,
}

impl<'f> Variation<'f> {
    pub fn of(functions: &'f [Function], specifier: Option<&str>) -> Self {
        let wanted = specifier.map(Wanted::new);
        let (mut edits, mut refusals) = (BTreeMap::new(), Vec::new());
        for function in functions {
            match wanted.as_ref().map(|wanted| function.edits(wanted)) {
                Some(Ok(own)) => {
                    // Two definitions may share a declaration.
                    edits.extend(own.into_iter().map(|it| ((it.file.clone(), it.offset), it)));
                    refusals.push(None);
                }
                Some(Err(refusal)) => refusals.push(Some(refusal)),
                None => refusals.push(None),
            }
        }
        Self {
            functions,
            wanted,
            edits: edits.into_values().collect(),
            refusals,
        }
    }

    /// The functions that get the specifier.
    pub(super) fn changed(&self) -> impl Iterator<Item = &'f Function> {
        let all = self.functions.iter().zip(&self.refusals);
        let changed = all.filter(|(_, refusal)| refusal.is_none());
        changed.map(|(function, _)| function)
    }

    fn refused(&self) -> impl Iterator<Item = (&'f Function, &Refusal)> {
        let all = self.functions.iter().zip(&self.refusals);
        all.filter_map(|(function, refusal)| Some((function, refusal.as_ref()?)))
    }

    /// The reason, if not one of the functions can have the specifier.
    pub fn why_impossible(&self) -> Option<String> {
        if self.changed().next().is_some() {
            return None;
        }
        let (function, refusal) = self.refused().next()?;
        Some(format!(
            "`{}` ({}) cannot be varied: {refusal}",
            function.name(),
            function.defined_at()
        ))
    }

    /// One for each function that is left as it is written.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (function, refusal) in self.refused().take(GAPS) {
            let place = format!("{} ({})", function.name(), function.defined_at());
            let why = format!("it is left as it is written, because {refusal}");
            gaps.push(Gap::not_tried(Gap::VARY, place, why));
        }
        let more = self.refused().count() - gaps.len();
        if more > 0 {
            let why = "they are left as they are written. The cell's JSON has the reason for each";
            gaps.push(Gap::not_tried(Gap::VARY, count(more, "more function"), why));
        }
        gaps
    }

    /// With nothing measured yet.
    pub fn record(&self) -> Varied {
        let all = self.functions.iter().zip(&self.refusals);
        Varied {
            functions: all
                .map(|(function, refusal)| function.record(refusal.as_ref()))
                .collect(),
            edits: self.edits.clone(),
            ..Varied::default()
        }
    }
}

impl Function {
    /// Why it can have no specifier at all, and the declaration that is in the way.
    pub(super) fn refusal(&self) -> Option<(Location, Refusal)> {
        if self.definition().name == "main" {
            return Some((self.defined_at().clone(), Refusal::Main));
        }
        let mut to_edit = self
            .all()
            .filter(|it| it.is_definition || it.specifiers.words().next().is_some());
        to_edit.find_map(|it| Some((it.at.clone(), it.site.clone().err()?)))
    }

    fn edits(&self, wanted: &Wanted) -> Result<Vec<Edit>, Refusal> {
        if let Some((_, refusal)) = self.refusal() {
            return Err(refusal);
        }
        if let Some(storage) = wanted.storage() {
            self.all().try_for_each(|it| it.allows(storage))?;
        }
        let mut by_place: BTreeMap<_, Vec<&Declaration>> = BTreeMap::new();
        for declaration in self.all() {
            by_place
                .entry(declaration.place())
                .or_default()
                .push(declaration);
        }
        let mut edits = Vec::new();
        for readings in by_place.values() {
            let change = Change {
                specifier: self.specifier_for(readings, wanted),
                drops_extern: readings[0].is_definition
                    || wanted.storage().is_some()
                    || readings.iter().any(|it| it.specifiers.is_inline),
            };
            edits.extend(change.edits(readings)?);
        }
        Ok(edits)
    }

    fn specifier_for<'w>(&self, readings: &[&Declaration], wanted: &'w Wanted) -> &'w str {
        let Declaration {
            kind,
            is_definition,
            at,
            ..
        } = readings[0];
        if kind.is_friend && !is_definition {
            return "";
        }
        // An instantiation may take its attributes from the first declaration alone.
        let gets_all = *is_definition
            || kind.is_template
            || self.named.contains(at)
            || readings.iter().any(|it| it.specifiers.speak_of_inlining());
        if gets_all && kind.is_qualified {
            &wanted.text_without_storage
        } else if gets_all {
            &wanted.text
        } else if wanted.specifiers.is_static {
            "static"
        } else {
            ""
        }
    }
}

impl Declaration {
    fn allows(&self, storage: &'static str) -> Result<(), Refusal> {
        if self.kind.is_member {
            Err(Refusal::Member(storage))
        } else if self.kind.is_friend {
            Err(Refusal::Friend(storage))
        } else if self.kind.is_specialisation {
            Err(Refusal::Specialisation(storage))
        } else if self.kind.names_its_language && (storage == "static" || self.is_definition) {
            Err(Refusal::Language(storage))
        } else {
            Ok(())
        }
    }
}

/// What happens to one declaration.
struct Change<'w> {
    specifier: &'w str,
    drops_extern: bool,
}

impl Change<'_> {
    /// `readings` are what different units make of one text. One edit must serve them all.
    fn edits(&self, readings: &[&Declaration]) -> Result<Vec<Edit>, Refusal> {
        let mut by_offset: BTreeMap<usize, Vec<&Piece>> = BTreeMap::new();
        for reading in readings {
            match &reading.site {
                Ok(site) => {
                    for piece in &site.pieces {
                        by_offset.entry(piece.offset).or_default().push(piece);
                    }
                }
                Err(_) if self.specifier.is_empty() && !reading.is_definition => {}
                Err(refusal) => return Err(refusal.clone()),
            }
        }
        let starts = by_offset
            .values()
            .flatten()
            .filter(|it| it.insert.is_some());
        if !self.specifier.is_empty() && !starts.map(|it| it.offset).all_equal() {
            return Err(Refusal::DiffersByUnit);
        }

        let mut edits = Vec::new();
        let file = &readings[0].at.file;
        for pieces in by_offset.values() {
            // The longest keeps an `unused` that only some units have.
            let respelt = pieces.iter().filter(|it| self.must_be_respelt(it));
            let Some(piece) = respelt.max_by_key(|it| it.words.len()) else {
                if !self.specifier.is_empty() && pieces.iter().any(|it| it.insert.is_some()) {
                    edits.push(self.insertion(file, pieces[0]));
                }
                continue;
            };
            let meanings: BTreeSet<_> = pieces.iter().map(|it| self.meaning(it)).collect();
            if meanings.len() > 1 {
                return Err(Refusal::DiffersByUnit);
            }
            edits.push(self.replacement(file, piece));
        }
        Ok(edits)
    }

    fn drops(&self, word: &Word) -> bool {
        match word.role {
            Role::Kept => false,
            Role::Extern => self.drops_extern,
            Role::Static | Role::Inlining => true,
        }
    }

    fn must_be_respelt(&self, piece: &Piece) -> bool {
        let takes_specifier_inside =
            piece.insert.is_some_and(|at| at > 0) && !self.specifier.is_empty();
        takes_specifier_inside || piece.words.iter().any(|word| self.drops(word))
    }

    /// The words that are left of a piece, less the attribute that only spares a static function a warning.
    fn meaning<'p>(&self, piece: &'p Piece) -> Vec<&'p str> {
        let left = piece.words.iter().filter(|word| !self.drops(word));
        let mut words: Vec<&str> = left.map(|word| word.text.trim_matches('_')).collect();
        words.retain(|word| !OF_UNUSED.contains(word));
        words
    }

    fn insertion(&self, file: &str, piece: &Piece) -> Edit {
        let space = if piece.follows_blank { "" } else { " " };
        Edit {
            file: file.into(),
            offset: piece.offset,
            length: 0,
            text: format!("{space}{} ", self.specifier),
        }
    }

    /// A macro gives way to what it expands to.
    fn replacement(&self, file: &str, piece: &Piece) -> Edit {
        let mut text = String::new();
        for (at, word) in piece.words.iter().enumerate() {
            if piece.insert == Some(at) && !self.specifier.is_empty() {
                append(&mut text, self.specifier, true);
                text.push(' ');
            }
            if !self.drops(word) {
                append(&mut text, &word.text, word.is_spaced);
            }
        }
        let is_gone = text.is_empty() && piece.follows_blank;
        if !is_gone && !piece.follows_blank && piece.is_macro {
            text.insert(0, ' ');
        }
        if !is_gone && piece.blanks == 0 && text.ends_with(names::is_identifier) {
            text.push(' ');
        }
        Edit {
            file: file.into(),
            offset: piece.offset,
            length: piece.length + if is_gone { piece.blanks } else { 0 },
            text: text + &"\n".repeat(piece.line_breaks),
        }
    }
}

fn append(text: &mut String, word: &str, is_spaced: bool) {
    let would_join = text.ends_with(names::is_identifier) && word.starts_with(names::is_identifier);
    if !text.is_empty() && !text.ends_with(' ') && (is_spaced || would_join) {
        text.push(' ');
    }
    text.push_str(word);
}
