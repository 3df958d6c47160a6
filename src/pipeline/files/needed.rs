//! Narrows the link of a linked file to the libraries that it names, where those are enough.
//!
//! Any named library may hold the near miss for a name that a file lacks. But most files lack nothing,
//! and a program may come with a hundred libraries, each of which would be held against all the others.

use std::path::Path;

use crate::{
    binary::Module,
    facts::ObservedUnit,
    model::{ExternalContent, Link, LinkItem, Program, Side},
};

pub fn narrow_links(program: &mut Program, units: &[ObservedUnit]) {
    let files: Vec<Option<LinkedFile>> = (program.links.iter())
        .map(|link| LinkedFile::of(link, units))
        .collect();
    for (link, file) in program.links.iter_mut().zip(&files) {
        let Some(file) = file else {
            continue;
        };
        let mut items = link.items.clone();
        items.retain(|item| match item {
            LinkItem::Shared { link, .. } => files[*link].as_ref().is_some_and(|it| file.names(it)),
            _ => true,
        });
        let mut needs = file.module.needed().filter(|(_, symbol)| !symbol.versioned);
        if needs.all(|(raw, _)| is_supplied(raw, &items, &files)) {
            link.items = items;
        } else if let Some(library) = file.library_not_among(&items, &files) {
            let why = format!("it loads {library}, which was not named");
            link.items.push(LinkItem::Open(why));
        }
    }
}

fn is_supplied(raw: &str, items: &[LinkItem], files: &[Option<LinkedFile>]) -> bool {
    LinkItem::flatten(items).into_iter().any(|item| match item {
        LinkItem::Shared { link, .. } => files[*link].as_ref().is_some_and(|it| it.exports(raw)),
        LinkItem::External { file, .. } => file.defines(raw),
        _ => false,
    })
}

fn is_same_file(one: &str, other: &str) -> bool {
    Path::new(one).file_name() == Path::new(other).file_name()
}

struct LinkedFile<'a> {
    module: &'a Module,
    /// What a `DT_NEEDED` entry calls it.
    name: &'a str,
    libraries: &'a [String],
}

impl<'a> LinkedFile<'a> {
    fn of(link: &Link, units: &'a [ObservedUnit]) -> Option<Self> {
        let LinkItem::Object(unit) = link.items.first()? else {
            return None;
        };
        let unit = &units[*unit];
        let module = &unit.on(Side::Host)?.evidence.module;
        let loadable = module.loadable.as_deref()?;
        Some(Self {
            module,
            name: loadable.soname.as_deref().unwrap_or(&unit.name),
            libraries: &loadable.libraries,
        })
    }

    fn names(&self, library: &Self) -> bool {
        let mut libraries = self.libraries.iter();
        libraries.any(|name| is_same_file(name, library.name))
    }

    /// A library that it needs and that was not read. That one may define anything.
    fn library_not_among(&self, items: &[LinkItem], files: &[Option<Self>]) -> Option<&'a String> {
        let mut known = Vec::new();
        for item in LinkItem::flatten(items) {
            match item {
                LinkItem::Shared { link, .. } => {
                    known.extend(files[*link].as_ref().map(|it| it.name))
                }
                LinkItem::External { file, .. } => {
                    if let ExternalContent::Shared { soname, .. } = &file.content {
                        known.extend(soname.as_deref());
                    }
                }
                _ => {}
            }
        }
        let mut libraries = self.libraries.iter();
        libraries.find(|needed| !known.iter().any(|name| is_same_file(name, needed)))
    }

    fn exports(&self, raw: &str) -> bool {
        let symbol = self.module.symbols.get(raw);
        symbol.is_some_and(|symbol| symbol.linkage.is_global() && !symbol.hidden)
    }
}
