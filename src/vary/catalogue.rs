//! The declarations of many units, and the functions among them that a selector names.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::Path,
};

use itertools::Itertools;

use super::{
    declaration::{Declaration, Refusal},
    find::signature_of_text,
    function::Function,
    overloads::Overloads,
};
use crate::{
    binary::names,
    model::{
        Location, Pattern, Selector,
        text::{and_list, closest, shortlist},
    },
};

const SUGGESTIONS: usize = 5;

/// For some definitions, their other declarations.
type Declared<'d> = BTreeMap<&'d Declaration, Vec<&'d Declaration>>;

#[derive(Default)]
pub struct Catalogue {
    /// By name, each declaration with the units that read it so.
    by_name: BTreeMap<String, BTreeMap<Declaration, BTreeSet<usize>>>,
}

/// Why a selector gives nothing to vary.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unmatched {
    #[error("`{selector}` names no function to vary: {hint}")]
    Nothing { selector: String, hint: String },
    #[error("`{selector}` ({at}) cannot be varied: {refusal}")]
    Refused {
        selector: String,
        at: Location,
        refusal: Refusal,
    },
}

impl Catalogue {
    /// `unit` is any number by which the caller knows the unit.
    pub fn add(&mut self, unit: usize, declarations: Vec<Declaration>) {
        for declaration in declarations {
            let namesakes = self.by_name.entry(declaration.name.clone()).or_default();
            namesakes.entry(declaration).or_default().insert(unit);
        }
    }

    fn declarations(&self) -> impl Iterator<Item = &Declaration> {
        self.by_name.values().flat_map(BTreeMap::keys)
    }

    /// The words that a unit must hold to declare a function that one of the selectors has met so far.
    pub fn words_met_by(&self, selectors: &[Selector]) -> BTreeSet<String> {
        let met = self
            .declarations()
            .filter(|it| selectors.iter().any(|selector| self.meets(selector, it)));
        let names = met.map(|it| it.spelt_name.as_ref().unwrap_or(&it.name));
        let words = names.filter_map(|name| names::identifiers(names::last_part(name)).next());
        words.map(String::from).collect()
    }

    /// The functions that any of the selectors names, in the order of their places. `other_names` are
    /// those of functions in units that were not read, to make suggestions from.
    pub fn select(
        &self,
        selectors: &[Selector],
        other_names: &dyn Fn() -> Vec<String>,
    ) -> Result<Vec<Function>, Unmatched> {
        let mut all = Vec::new();
        for selector in selectors {
            let functions = self.functions_of(selector);
            if functions.is_empty() {
                return Err(self.why_nothing(selector, other_names));
            }
            if functions.iter().all(|it| it.refusal().is_some())
                && let Some((at, refusal)) = functions[0].refusal()
            {
                let selector = selector.to_string();
                return Err(Unmatched::Refused {
                    selector,
                    at,
                    refusal,
                });
            }
            all.extend(functions);
        }
        all.sort_by(|a, b| a.definition().place().cmp(&b.definition().place()));
        all.dedup_by(|later, first| {
            let is_same = later.definition().place() == first.definition().place();
            if is_same {
                first.named.append(&mut later.named);
            }
            is_same
        });
        Ok(all)
    }

    fn functions_of(&self, selector: &Selector) -> Vec<Function> {
        let met: BTreeSet<&Declaration> = self
            .declarations()
            .filter(|it| self.meets(selector, it))
            .collect();
        let names: BTreeSet<&String> = met.iter().map(|it| &it.name).collect();
        let files: BTreeSet<&String> = met.iter().map(|it| &it.at.file).collect();
        // A macro may give one text several names, and an edit reaches them all.
        let definitions = self.declarations().filter(|it| it.is_definition);
        let near = definitions.filter(|it| names.contains(&it.name) || files.contains(&it.at.file));
        let mut by_place: BTreeMap<_, Vec<&Declaration>> = BTreeMap::new();
        for definition in near {
            by_place
                .entry(definition.place())
                .or_default()
                .push(definition);
        }

        by_place.retain(|_, definitions| definitions.iter().any(|it| names.contains(&it.name)));
        let declared = self.declared(by_place.values().flatten().map(|it| &it.name).collect());

        let mut functions = Vec::new();
        for definitions in by_place.into_values() {
            let mut function = self.function(&definitions, &declared);
            let is_named = match selector {
                Selector::Forced(path) => {
                    function.is_forced() && is_under(path, &function.defined_at().file)
                }
                Selector::Name(glob) if !glob.is_literal() && function.name() == "main" => false,
                _ => function.all().any(|it| met.contains(it)),
            };
            if matches!(selector, Selector::Line(_)) {
                let named = function.declarations.iter().filter(|it| met.contains(it));
                function.named = named.map(|it| it.at.clone()).collect();
            }
            if is_named {
                functions.push(function);
            }
        }
        functions
    }

    fn meets(&self, selector: &Selector, declaration: &Declaration) -> bool {
        match selector {
            Selector::Name(pattern) => has_name(pattern, declaration),
            Selector::Line(Location { file, line }) => {
                let (first, last) = declaration.lines;
                (first..=last).contains(line) && self.is_file(file, &declaration.at.file)
            }
            // The attribute may stand on a declaration somewhere else.
            Selector::Forced(_) => declaration.specifiers.always_inline,
        }
    }

    /// The end of a path will do, unless some file has just that name.
    fn is_file(&self, written: &str, file: &str) -> bool {
        file == written
            || (Path::new(file).ends_with(written)
                && self.declarations().all(|it| it.at.file != written))
    }

    fn declared(&self, names: BTreeSet<&String>) -> Declared<'_> {
        let mut declared = Declared::new();
        for namesakes in names.into_iter().map(|name| &self.by_name[name]) {
            let overloads = Overloads::new(namesakes);
            for (declaration, units) in namesakes.iter().filter(|(it, _)| !it.is_definition) {
                for definition in overloads.definitions_of(declaration, units) {
                    declared.entry(definition).or_default().push(declaration);
                }
            }
        }
        declared
    }

    fn function(&self, definitions: &[&Declaration], declared: &Declared) -> Function {
        let mut function = Function {
            definitions: definitions.iter().copied().cloned().collect(),
            declarations: Vec::new(),
            named: BTreeSet::new(),
            is_overloaded: false,
            units: BTreeSet::new(),
        };
        let mut declarations = BTreeSet::<&Declaration>::new();
        for &definition in definitions {
            let namesakes = &self.by_name[&definition.name];
            function.units.extend(&namesakes[definition]);
            let mut others = namesakes.keys().filter(|it| it.is_definition);
            function.is_overloaded |= others.any(|it| it.place() != definition.place());
            declarations.extend(declared.get(definition).into_iter().flatten().copied());
        }
        function.declarations = declarations.into_iter().cloned().collect();
        function
    }

    fn why_nothing(&self, selector: &Selector, other_names: &dyn Fn() -> Vec<String>) -> Unmatched {
        let mut met = self.declarations().filter(|it| self.meets(selector, it));
        let hint = match (selector, met.next()) {
            (Selector::Forced(path), _) => self.hint_on_forced(path),
            (_, Some(declared)) if !declared.is_definition => {
                return Unmatched::Refused {
                    selector: selector.to_string(),
                    at: declared.at.clone(),
                    refusal: Refusal::NoDefinition,
                };
            }
            (Selector::Name(pattern), _) => self.hint_on_name(pattern.as_str(), &other_names()),
            (Selector::Line(location), _) => self.hint_on_line(location),
        };
        let selector = selector.to_string();
        Unmatched::Nothing { selector, hint }
    }

    fn hint_on_name(&self, written: &str, other_names: &[String]) -> String {
        let name = split_parameters(written).map_or(written, |(name, _)| name);
        let definitions: Vec<_> = self.declarations().filter(|it| it.is_definition).collect();
        let overloads = definitions
            .iter()
            .filter(|it| it.names().any(|known| known == name));
        let lines: BTreeSet<&Location> = overloads.map(|it| &it.at).collect();
        if !lines.is_empty() {
            return did_you_mean(lines);
        }
        let known = definitions
            .iter()
            .map(|it| it.spelt_name.as_ref().unwrap_or(&it.short_name));
        let others = other_names
            .iter()
            .filter(|it| !self.by_name.contains_key(*it));
        let known: BTreeSet<&str> = known.chain(others).map(String::as_str).collect();
        let last_parts = known.iter().map(|known| names::last_part(known));
        let Some(last) = closest(names::last_part(name), last_parts) else {
            return "no function that the sources define has such a name. Names are qualified, as in \
                `geo::helper`, and system headers and local classes are not searched"
                .into();
        };
        let near = known
            .into_iter()
            .filter(|known| names::last_part(known) == last);
        did_you_mean(near.sorted_by_key(|known| strsim::levenshtein(known, name)))
    }

    fn hint_on_line(&self, written: &Location) -> String {
        let in_file = self
            .declarations()
            .filter(|it| self.is_file(&written.file, &it.at.file));
        if let Some(nearest) = in_file.min_by_key(|it| it.at.line.abs_diff(written.line)) {
            let Declaration { at, short_name, .. } = nearest;
            return format!(
                "the compiler sees none on that line. The nearest is `{short_name}`, at `{at}`"
            );
        }
        let files: BTreeSet<&str> = self.declarations().map(|it| &*it.at.file).collect();
        match closest(&written.file, files) {
            Some(file) => did_you_mean([format!("{file}:{}", written.line)]),
            None => "no unit reads a function from that file".into(),
        }
    }

    fn hint_on_forced(&self, path: &Pattern) -> String {
        let forced = self
            .declarations()
            .filter(|it| it.specifiers.always_inline && it.is_definition);
        let files: BTreeSet<&String> = forced.map(|it| &it.at.file).collect();
        if files.is_empty() {
            return format!("no unit sees an always_inline function that is defined in `{path}`");
        }
        format!(
            "always_inline functions are defined in {}",
            and_list(shortlist(files, SUGGESTIONS))
        )
    }
}

fn did_you_mean(candidates: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let shown = candidates.into_iter().take(SUGGESTIONS);
    format!(
        "did you mean {}?",
        shown.map(|it| format!("`{it}`")).join(" or ")
    )
}

/// Whether a pattern names the file, or a folder that holds it.
pub fn is_under(path: &Pattern, file: &str) -> bool {
    let mut folders = Path::new(file).ancestors();
    path.as_str() == "." || folders.any(|folder| path.matches(&folder.to_string_lossy()))
}

/// `f(int) const` into `f` and the rest. The parentheses of `operator()` are part of its name.
fn split_parameters(text: &str) -> Option<(&str, &str)> {
    let from = text
        .find("operator()")
        .map_or(0, |at| at + "operator()".len());
    let (name, parameters) = text.split_at(from + text[from..].find('(')?);
    Some((name.trim_end(), parameters))
}

fn has_name(pattern: &Pattern, declaration: &Declaration) -> bool {
    let text = pattern.as_str();
    let Some((name, parameters)) = split_parameters(text) else {
        // The star of `operator*` is no wildcard, or it would also name `operator==`.
        if text.ends_with("operator*") && !text.trim_end_matches('*').contains('*') {
            return declaration.names().any(|name| name == text);
        }
        return declaration.names().any(|name| pattern.matches(name));
    };
    if !declaration.names().any(|known| known == name) {
        return false;
    }
    let (written, own) = (signature_of_text(parameters), &declaration.signature);
    written.parameters == own.parameters && written.qualifiers == own.qualifiers
}
