//! Links written as text: `main.o: U f; liba.a(a.o): T f; as-needed libx.so: T g, + liby.so`.
//!
//! The letters are those of `nm`, with `G` for a COMDAT copy and `h` after a letter for hidden visibility.
//! `?` makes a unit unread. A path that starts with `/` is from outside. `+` names a library's own library,
//! which `aside` declares without putting it on the link. `(`, `)` and `opaque` are items of their own.

use std::{collections::HashMap, sync::Arc};

use crate::{
    binary::{Module, ObjectSymbol, SymbolVersion},
    link::{Binding, Definer, Symbols, Why, exports},
    model::{
        External, ExternalContent, Link, LinkId, LinkItem, LinkKind, LinkOptions, Linkage, Program,
        Side, SymbolKind, Unit, UnitId,
    },
};

#[derive(Default)]
pub struct Sketch {
    pub program: Program,
    pub modules: Vec<Module>,
    pub outputs: HashMap<LinkId, Module>,
    libraries: HashMap<String, LinkItem>,
}

impl Symbols for Sketch {
    fn of_unit(&self, unit: UnitId, _: Side) -> Option<&Module> {
        self.modules.get(unit)
    }

    fn of_link(&self, link: LinkId, _: Side) -> Option<&Module> {
        self.outputs.get(&link)
    }
}

impl Sketch {
    /// The program that the text describes is the last link.
    pub fn new(text: &str) -> Self {
        let mut sketch = Self::default();
        let mut lists = vec![Vec::new()];
        for part in text.split(';').map(str::trim) {
            match part {
                "(" => lists.push(Vec::new()),
                ")" => {
                    let group = LinkItem::Group(lists.pop().unwrap());
                    lists.last_mut().unwrap().push(group);
                }
                _ => sketch.add(part, lists.last_mut().unwrap()),
            }
        }
        sketch.add_link("app", LinkKind::Executable, lists.remove(0));
        sketch
    }

    pub fn last(&self) -> LinkId {
        self.program.links.len() - 1
    }

    pub fn link(&mut self, name: &str) -> &mut Link {
        let mut links = self.program.links.iter_mut();
        links
            .find(|link| link.name.as_deref() == Some(name))
            .unwrap()
    }

    fn add(&mut self, part: &str, items: &mut Vec<LinkItem>) {
        let Some((head, symbols)) = part.split_once(':') else {
            return items.push(LinkItem::Opaque(part.into()));
        };
        let (state, file) = head.rsplit_once(' ').unwrap_or(("", head));
        if file.ends_with(".so") {
            let item = self.library(file, symbols, state == "as-needed");
            if state != "aside" {
                items.push(item);
            }
            return;
        }
        let Some((archive, member)) = file.trim_end_matches(')').split_once('(') else {
            return items.push(LinkItem::Object(self.unit(file, symbols)));
        };
        let unit = self.unit(member, symbols);
        match items.last_mut() {
            Some(LinkItem::Archive { name, members, .. }) if name == archive => members.push(unit),
            _ => items.push(LinkItem::Archive {
                name: archive.into(),
                members: vec![unit],
                whole: state == "whole",
            }),
        }
    }

    fn unit(&mut self, name: &str, symbols: &str) -> UnitId {
        if let Some(known) = self.program.units.iter().position(|one| one.name == name) {
            return known;
        }
        self.program.units.push(Unit { name: name.into() });
        self.modules.push(module(symbols));
        self.modules.len() - 1
    }

    fn library(&mut self, file: &str, symbols: &str, as_needed: bool) -> LinkItem {
        let parts = symbols.split(',');
        let dependencies = parts.filter_map(|part| part.trim().strip_prefix("+ "));
        let item = if file.starts_with('/') {
            let content = ExternalContent::Shared {
                soname: Some(file.into()),
                libraries: dependencies.map(String::from).collect(),
                exports: exports::of_output(&module(symbols)),
            };
            let path = file.into();
            LinkItem::External {
                file: Arc::new(External { path, content }),
                whole: false,
                as_needed,
            }
        } else {
            let mut items = vec![LinkItem::Object(self.unit(file, symbols))];
            items.extend(dependencies.map(|name| self.libraries[name].clone()));
            let link = self.add_link(file, LinkKind::Shared, items);
            LinkItem::Shared { link, as_needed }
        };
        self.libraries.insert(file.into(), item.clone());
        item
    }

    fn add_link(&mut self, name: &str, kind: LinkKind, items: Vec<LinkItem>) -> LinkId {
        self.program.links.push(Link {
            name: Some(name.into()),
            kind,
            items,
            options: LinkOptions::default(),
        });
        self.last()
    }

    /// `a.o > b.o` for a winner and a loser, `a.o + b.o` for duplicates, and else the reason.
    pub fn tell(&self, binding: &Binding) -> String {
        match binding {
            Binding::To { winner, losers } => self.names([winner].into_iter().chain(losers), " > "),
            Binding::Duplicate(definers) => self.names(definers.iter(), " + "),
            Binding::Unknown(_) => "unknown".into(),
            Binding::Unresolved(why) => self.tell_why(why),
        }
    }

    fn tell_why(&self, why: &Why) -> String {
        let (reason, definer) = match why.clone() {
            Why::NoDefinition => return "none".into(),
            Why::Passed(definer) => ("passed", definer),
            Why::Dropped(definer) => ("dropped", definer),
            Why::Indirect(definer) => ("indirect", definer),
            Why::Hidden(link) => ("hidden in", Definer::Library(link)),
            Why::NotExported(link) => ("not exported by", Definer::Library(link)),
            Why::HiddenReference(definer) => ("hidden reference to", definer),
            Why::HiddenFromLibrary(definer) => ("hidden from library in", definer),
            Why::OtherVersion(definer) => ("other version in", definer),
        };
        format!("{reason} {}", self.name(&definer))
    }

    fn names<'d>(&self, definers: impl Iterator<Item = &'d Definer>, joint: &str) -> String {
        let names: Vec<_> = definers.map(|definer| self.name(definer)).collect();
        names.join(joint)
    }

    fn name(&self, definer: &Definer) -> String {
        match definer {
            Definer::Unit(unit) => self.program.units[*unit].name.clone(),
            Definer::Library(link) => self.program.links[*link].name.clone().unwrap(),
            Definer::External(path) => path.clone(),
            Definer::Linker => "linker".into(),
        }
    }
}

pub fn module(symbols: &str) -> Module {
    if symbols.trim() == "?" {
        return Module::unreadable();
    }
    let mut module = Module::default();
    for (position, symbol) in (0..).zip(symbols.split(',')) {
        let Some((letters, spelt)) = symbol.trim().split_once(' ') else {
            continue;
        };
        let letter = letters.trim_end_matches('h');
        let linkage = match letter {
            "T" => Linkage::External,
            "W" | "C" => Linkage::Weak,
            "G" | "u" => Linkage::Comdat,
            "U" | "w" => Linkage::Undefined,
            "t" => Linkage::Internal,
            _ => continue,
        };
        let mut entry = ObjectSymbol {
            hidden: letters != letter,
            optional: letter == "w",
            common: letter == "C",
            firm: letter == "u",
            position,
            ..ObjectSymbol::new(linkage, SymbolKind::Unknown)
        };
        let (name, version) = spelt.split_once('@').unwrap_or((spelt, ""));
        if !version.is_empty() {
            entry.spellings.push(entry.spelt(Some(SymbolVersion {
                name: version.trim_start_matches('@').into(),
                is_default: version.starts_with('@'),
            })));
        }
        module.add(name, entry);
    }
    module
}
