//! `-fdump-ipa-cgraph`: gcc's symbol table, printed several times during a compile.
//!
//! The first table lists all that the source defines, used or not. A symbol gets its raw name
//! only when gcc first needs it, so names are gathered from every table.

use std::collections::{BTreeMap, HashMap};

use super::{gimple, gimple::Body};
use crate::{
    binary::names,
    model::{Definition, SourceFacts, SourceSymbol, SymbolKind, Use},
};

#[derive(Default)]
pub struct SymbolTable {
    first: Vec<Node>,
    /// By the number that remarks print after a name.
    raw_names: HashMap<u32, String>,
    bodies: HashMap<u32, Body>,
    /// For each node that is an inlined copy, the function that it ended up in.
    pub(super) inlined_into: BTreeMap<u32, u32>,
}

#[derive(Default)]
struct Node {
    order: u32,
    signature: String,
    kind: String,
    visibility: String,
    callers: Vec<u32>,
    referrers: Vec<u32>,
    alias_of: Option<u32>,
}

impl SymbolTable {
    /// `gimple` is the dump of `-fdump-tree-cfg-lineno`, which adds attributes and lines. It may be empty.
    pub fn parse(dump: &str, gimple: &str) -> Self {
        let mut table = Self::default();
        let mut tables = 0;
        for line in dump.lines() {
            if line.ends_with("Symbol table:") {
                tables += 1;
            } else if let Some(field) = line.strip_prefix("  ") {
                if let Some((copy, home)) = field.split_once(" is inline copy in ") {
                    let number = |name| numbers(name).last().map(|(order, _)| order);
                    table.inlined_into.extend(number(copy).zip(number(home)));
                } else if let (1, Some(node)) = (tables, table.first.last_mut()) {
                    node.read_field(field);
                }
            } else if let Some((name, order, signature)) = heading(line) {
                // Until it has a raw name, a C++ symbol is listed under its signature.
                if !name.contains([' ', '(']) {
                    table
                        .raw_names
                        .insert(order, name.trim_start_matches('*').into());
                }
                if tables == 1 {
                    table.first.push(Node {
                        order,
                        signature: signature.into(),
                        ..Node::default()
                    });
                }
            }
        }
        table.bodies = gimple::bodies(gimple, &table.raw_names);
        for (order, body) in &table.bodies {
            table
                .raw_names
                .entry(*order)
                .or_insert_with(|| body.raw.clone());
        }
        table
    }

    /// Whether the compile got as far as printing a table.
    pub fn exists_in(dump: &str) -> bool {
        dump.contains("Symbol table:")
    }

    /// The raw name of the original behind a node.
    pub fn raw_name(&self, order: u32) -> Option<&str> {
        self.raw_names
            .get(&order)
            .map(|raw| names::split_suffix(raw).0)
    }

    pub fn outline(&self) -> SourceFacts {
        let name = |order: u32| self.raw_names.get(&order).cloned();
        let mut outline = SourceFacts::default();
        for node in &self.first {
            let (definition, body) = (
                node.definition(),
                self.bodies.get(&node.alias_of.unwrap_or(node.order)),
            );
            let uses = |users: &[u32], call| {
                users
                    .iter()
                    .map(|&user| Use {
                        user: name(user).unwrap_or_default(),
                        call,
                        location: None,
                    })
                    .collect::<Vec<_>>()
            };
            let kind = if node.kind.starts_with("function") {
                SymbolKind::Function
            } else {
                SymbolKind::Variable
            };
            let declared = SourceSymbol {
                always_inline: body.map(|body| body.always_inline),
                location: body.and_then(|body| body.location.clone()),
                named: self.raw_names.contains_key(&node.order),
                analysed: definition == Definition::None || has(&node.kind, "analyzed"),
                alias_of: node.alias_of.and_then(name),
                signature: node.signature.clone(),
                uses: [uses(&node.callers, true), uses(&node.referrers, false)].concat(),
                ..SourceSymbol::new(definition, kind)
            };
            if definition != Definition::None || (declared.named && !declared.uses.is_empty()) {
                let key =
                    name(node.order).unwrap_or_else(|| names::name_in_signature(&node.signature));
                if declared.named || !outline.symbols.contains_key(&key) {
                    outline.symbols.insert(key, declared);
                }
            }
        }
        outline
    }
}

/// Reads `name/12 (signature) @0x7f...`.
fn heading(line: &str) -> Option<(&str, u32, &str)> {
    let line = line
        .rsplit_once(" @0x")
        .map_or(line, |(line, _)| line)
        .strip_suffix(')')?;
    line.match_indices(" (").find_map(|(at, _)| {
        let (name, order) = line[..at].rsplit_once('/')?;
        Some((name, order.parse().ok()?, &line[at + 2..]))
    })
}

/// The numbers in a list such as `f/1 int g(int)/2 (addr)`, each with the word after it.
fn numbers(list: &str) -> impl Iterator<Item = (u32, &str)> {
    let next = list.split(' ').skip(1).chain([""]);
    list.split(' ')
        .zip(next)
        .filter_map(|(word, next)| Some((word.rsplit_once('/')?.1.parse().ok()?, next)))
}

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|candidate| candidate == word)
}

impl Node {
    fn read_field(&mut self, field: &str) {
        let Some((name, value)) = field.split_once(": ") else {
            return;
        };
        match name {
            "Type" => self.kind = value.into(),
            "Visibility" => self.visibility = value.into(),
            "Called by" => self.callers = numbers(value).map(|(order, _)| order).collect(),
            "Referring" => self.referrers = numbers(value).map(|(order, _)| order).collect(),
            "References" => {
                self.alias_of = numbers(value)
                    .find(|(_, how)| *how == "(alias)")
                    .map(|(order, _)| order)
            }
            _ => {}
        }
    }

    fn definition(&self) -> Definition {
        let is = |word| has(&self.visibility, word);
        if !has(&self.kind, "definition") {
            Definition::None
        } else if !is("public") {
            Definition::Internal
        } else if is("forced_by_abi") || is("force_output") {
            Definition::Guaranteed
        } else if self.visibility.contains("comdat_group:")
            && !(is("external") && has(&self.kind, "analyzed"))
        {
            // gcc leaves an inline function marked external until something needs it.
            Definition::Discardable
        } else if is("external") {
            // For a constant or a vtable it only means that the value is known.
            if self.kind.starts_with("function") {
                Definition::InlineOnly
            } else {
                Definition::None
            }
        } else if is("comdat") {
            Definition::Discardable
        } else {
            Definition::Guaranteed
        }
    }
}
