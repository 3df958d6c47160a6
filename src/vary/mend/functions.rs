//! Candidates that give a function other specifiers, an attribute or an `extern` declaration.

use itertools::Itertools;

use super::{EXPORTED, Proposer, USED, insertion, is_source, statement::Statement};
use crate::{
    binary::names,
    model::{Edit, FindingKind, Rejected, edited, text::file_name},
    vary::{Declaration, Function, Variation, specifiers::Specifiers},
};

/// `helper` for `src/helper.inl.h`.
fn stem(file: &str) -> &str {
    let name = file_name(file);
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

/// What a function has in any of its declarations.
fn written(function: &Function) -> Specifiers {
    let has = |test: fn(Specifiers) -> bool| function.all().any(|it| test(it.specifiers));
    Specifiers {
        is_static: has(|it| it.is_static),
        is_inline: has(|it| it.is_inline),
        always_inline: has(|it| it.always_inline),
        noinline: has(|it| it.noinline),
    }
}

impl Proposer<'_> {
    pub(super) fn for_function(&mut self, function: &Function) {
        match self.finding.kind {
            FindingKind::DiscardableDefinition | FindingKind::InternalDefinition => {
                self.make_external(function)
            }
            FindingKind::InlineWithoutDefinition => {
                self.make_private(function);
                self.declare_extern(function);
                // A plain definition in a header works only until a second unit includes it.
                if is_source(&function.defined_at().file) {
                    self.make_external(function);
                }
            }
            FindingKind::DuplicateDefinition => {
                self.make_inline(function);
                self.make_private(function);
            }
            FindingKind::OdrViolation | FindingKind::Interposition => self.make_private(function),
            FindingKind::FailedInlining => self.settle_inlining(function),
            FindingKind::HiddenSymbol | FindingKind::DuplicateCopies => {
                self.unhide(function);
                self.add_attribute(function, EXPORTED);
            }
            FindingKind::LtoMismatch => self.add_attribute(function, USED),
            _ => {}
        }
    }

    /// A scan that knows no links would not notice a plain definition in several units, so that is not offered.
    fn make_external(&mut self, function: &Function) {
        let old = written(function);
        let is_shared = !is_source(&function.defined_at().file) && function.units.len() > 1;
        if is_shared {
            self.make_inline(function);
        } else if !function.definition().kind.is_template || old.is_static {
            let new = Specifiers {
                noinline: old.noinline,
                ..Specifiers::default()
            };
            self.respell(function, new);
        }
    }

    /// `inline` promises that all definitions are the same, which only a header makes sure of.
    fn make_inline(&mut self, function: &Function) {
        if !function.definition().kind.is_c && !is_source(&function.defined_at().file) {
            let new = Specifiers {
                is_static: false,
                is_inline: true,
                ..written(function)
            };
            self.respell(function, new);
        }
    }

    /// A function that a source defines and a header declares is meant for others.
    fn make_private(&mut self, function: &Function) {
        let is_in_source = is_source(&function.defined_at().file);
        let is_private = if is_in_source {
            function.files().all_equal()
        } else {
            self.is_defined_wherever_needed()
        };
        let is_wanted_elsewhere = self.finding.kind == FindingKind::InlineWithoutDefinition
            && !self.is_defined_wherever_needed();
        if is_private && !is_wanted_elsewhere {
            let old = written(function);
            let new = Specifiers {
                is_static: true,
                is_inline: old.is_inline || !is_in_source,
                ..old
            };
            self.respell(function, new);
        }
    }

    /// Either the demand goes, or where `must_inline` makes it, the compiler is told of it.
    fn settle_inlining(&mut self, function: &Function) {
        let old = written(function);
        let new = Specifiers {
            always_inline: !old.always_inline,
            is_inline: old.is_inline || !old.always_inline,
            noinline: false,
            ..old
        };
        self.respell(function, new);
        if old.always_inline || old.noinline {
            let without_attributes = Specifiers {
                always_inline: false,
                noinline: false,
                ..old
            };
            self.respell(function, without_attributes);
            if !old.is_static {
                self.make_external(function);
            }
        }
    }

    fn respell(&mut self, function: &Function, new: Specifiers) {
        let old = written(function);
        if new == old {
            return;
        }
        let what = difference(old, new, function);
        let spell = |word: &str| match word {
            "static" | "inline" => word.to_owned(),
            attribute => format!("__attribute__(({attribute}))"),
        };
        let specifier = new.words().map(spell).join(" ");
        let variation = Variation::of(std::slice::from_ref(function), Some(&specifier));
        match variation.refusals.iter().flatten().next() {
            Some(refusal) => self.proposals.refused.push(Rejected {
                candidate: what,
                why: refusal.to_string(),
            }),
            None => self.offer(what, variation.edits),
        }
    }

    /// In C, one unit that declares an inline function `extern` emits it.
    fn declare_extern(&mut self, function: &Function) {
        if !function.definition().kind.is_c {
            return;
        }
        let variation = Variation::of(std::slice::from_ref(function), Some("extern inline"));
        let at = function.defined_at();
        let files = edited(&self.around.sources, &variation.edits);
        let Some(file) = files.get(&at.file).or(self.around.sources.get(&at.file)) else {
            return;
        };
        let word = names::last_part(function.name());
        let Some(statement) = Statement::around(file.bytes(), at.line, word) else {
            return;
        };
        let line = format!("{};", statement.head());
        for unit in self.units_to_extend(function) {
            let what = format!("declare `{}` `extern` in {unit}", function.name());
            self.offer(what, self.appended(&unit, &line).into_iter().collect());
        }
    }

    /// A few sources that have the function's body, with the one that is named like its file first.
    pub(super) fn units_to_extend(&self, function: &Function) -> Vec<String> {
        const MOST: usize = 3;
        let home = stem(&function.defined_at().file);
        let units = function.units.iter();
        let sources = units.filter_map(|unit| self.around.units.get(*unit));
        let sources = sources.unique().sorted_by_key(|it| stem(it) != home);
        sources.take(MOST).cloned().collect()
    }

    fn unhide(&mut self, function: &Function) {
        let word = names::last_part(function.name());
        let unhidden = |declaration: &Declaration| {
            let file = self.around.sources.get(&declaration.at.file)?;
            Statement::around(file.bytes(), declaration.at.line, word)?
                .unhidden(&declaration.at.file)
        };
        let edits = function.all().filter_map(unhidden).collect();
        let what = format!("give `{}` default visibility", function.name());
        self.offer(what, edits);
    }

    /// It goes on the declarations, on the definition, or on both.
    fn add_attribute(&mut self, function: &Function, attribute: &str) {
        let mark = |declaration: &Declaration| {
            let pieces = &declaration.site.as_ref().ok()?.pieces;
            let first = pieces.iter().find(|piece| piece.insert.is_some())?;
            let text = format!("{attribute} ");
            Some(insertion(&declaration.at.file, first.offset, text))
        };
        let declarations = function.declarations.iter();
        let declarations = declarations.filter(|it| !it.kind.is_friend);
        let declared: Vec<Edit> = declarations.filter_map(mark).collect();
        let defined: Vec<Edit> = function.definitions.iter().filter_map(mark).collect();
        let both = [&declared[..], &defined].concat();
        for (edits, place) in [
            (declared, "where it is declared"),
            (defined, "where it is defined"),
            (both, "in every declaration"),
        ] {
            let what = format!("mark `{}` `{attribute}` {place}", function.name());
            self.offer(what, edits);
        }
    }
}

fn difference(old: Specifiers, new: Specifiers, function: &Function) -> String {
    let only_in = |one: Specifiers, other: Specifiers| {
        let mut words = one
            .words()
            .filter(move |word| other.words().all(|it| it != *word));
        words.join(" ")
    };
    let (dropped, added) = (only_in(old, new), only_in(new, old));
    let name = format!("`{}` ({})", function.name(), function.defined_at());
    if added.is_empty() {
        format!("drop `{dropped}` from {name}")
    } else if dropped.is_empty() {
        format!("make {name} `{}`", new.words().join(" "))
    } else {
        format!("write `{added}` in place of `{dropped}` on {name}")
    }
}
