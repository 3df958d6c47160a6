//! What the source of one unit defines and uses, before any optimisation.

use std::collections::{BTreeMap, BTreeSet};

use super::{Definition, Location, SymbolKind};

#[derive(Clone, Debug, Default)]
pub struct SourceFacts {
    /// By raw name, or by source name where the compiler never made one.
    pub symbols: BTreeMap<String, SourceSymbol>,
}

impl SourceFacts {
    /// What the units of one link define and use, taken together.
    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a SourceFacts>) -> Self {
        let mut symbols = BTreeMap::<String, SourceSymbol>::new();
        // Where a name is local to some unit, the units speak of different functions, and may disagree.
        let (mut split, mut local) = (BTreeSet::new(), BTreeSet::new());
        for (name, declared) in parts.into_iter().flat_map(|part| &part.symbols) {
            let mut declared = declared.clone();
            local.extend((declared.definition == Definition::Internal).then_some(name));
            if let Some(mut other) = symbols.remove(name) {
                let differ = other
                    .always_inline
                    .zip(declared.always_inline)
                    .is_some_and(|(a, b)| a != b);
                split.extend(differ.then_some(name));
                // Definitions are declared from the strongest promise down.
                if other.definition <= declared.definition {
                    std::mem::swap(&mut other, &mut declared);
                }
                declared.always_inline = declared.always_inline.max(other.always_inline);
                declared.uses.append(&mut other.uses);
            }
            symbols.insert(name.clone(), declared);
        }
        for name in split.intersection(&local) {
            symbols
                .entry(name.to_string())
                .and_modify(|declared| declared.always_inline = None);
        }
        Self { symbols }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct SourceSymbol {
    pub definition: Definition,
    pub kind: SymbolKind,
    /// `None` where the compiler did not show the attributes.
    pub always_inline: Option<bool>,
    /// Of the definition, or of a line in its body.
    pub location: Option<Location>,
    /// False if the compiler never gave it a raw name, as nothing uses it.
    pub named: bool,
    /// False for a definition that the compiler only listed, as nothing uses it.
    pub analysed: bool,
    /// Whether some unit holds it as a mergeable copy. Only the outline of a target says so.
    pub mergeable: bool,
    /// The symbol whose body this one shares, as one of a constructor's names shares the other's.
    pub alias_of: Option<String>,
    pub uses: Vec<Use>,
    /// As gcc prints it in an error.
    #[serde(skip)]
    pub signature: String,
    /// A line of its body, where the compiler did not say in which file.
    #[serde(skip)]
    pub line: Option<u32>,
}

impl SourceSymbol {
    pub fn new(definition: Definition, kind: SymbolKind) -> Self {
        Self {
            definition,
            kind,
            always_inline: None,
            location: None,
            named: true,
            analysed: true,
            mergeable: false,
            alias_of: None,
            uses: Vec::new(),
            signature: String::new(),
            line: None,
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|used| used.call)
    }
}

/// A call to a symbol, or another mention of it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Use {
    /// The raw name of the function or variable that holds it.
    pub user: String,
    pub call: bool,
    /// With the column.
    pub location: Option<(Location, u32)>,
}

/// A location with the path as the case names it.
pub fn location(file: &str, line: u32) -> Option<Location> {
    let mut file = file;
    while let Some(rest) = file.strip_prefix("./") {
        file = rest;
    }
    (line > 0 && !file.is_empty() && !file.starts_with('<')).then(|| Location {
        file: file.into(),
        line,
    })
}

/// Reads `file:line:column`.
pub fn parse_position(text: &str) -> Option<(Location, u32)> {
    let mut parts = text.rsplitn(3, ':');
    let (column, line, file) = (parts.next()?, parts.next()?, parts.next()?);
    Some((location(file, line.parse().ok()?)?, column.parse().ok()?))
}
