//! What one unit can see of its case's files, judged from their text. It errs towards seeing more.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    input::{
        directives::{Directive, Purpose, directives, with_lines_joined},
        saved::decoded,
    },
    model::{FileKind, Files, text::file_name},
};

/// The text of a case's files, and what each includes.
pub struct CaseSources(BTreeMap<String, Text>);

struct Text {
    text: String,
    includes: Vec<Directive>,
}

/// The files that one unit may read.
#[derive(Clone, Debug, Default)]
pub struct IncludeClosure(BTreeSet<String>);

impl Text {
    fn new(text: &str) -> Self {
        let text = with_lines_joined(text);
        let includes = directives(&text);
        Self { text, includes }
    }

    fn may_include(&self, path: &str) -> bool {
        self.includes.iter().any(|include| match &include.name {
            Some(name) => file_name(name) == file_name(path),
            None => true,
        })
    }

    /// If the very first thing in the file is an include: the name, and whether it is in double quotes.
    fn leading_include(&self) -> Option<(&str, bool)> {
        let first = self.includes.first().filter(|include| include.leads)?;
        Some((first.name.as_deref()?, first.is_quoted))
    }
}

impl CaseSources {
    pub fn new(files: &Files) -> Self {
        let mut texts = BTreeMap::new();
        for (path, blob) in files {
            texts.insert(path.clone(), Text::new(&decoded(blob.bytes())));
        }
        Self(texts)
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn sight(&self, unit: &str, flags: &[String]) -> IncludeClosure {
        let mut pending = vec![unit];
        for path in self.paths() {
            if flags.iter().any(|flag| flag.contains(file_name(path))) {
                pending.push(path);
                pending.extend(self.named_by_file_of_flags(path));
            }
        }
        let mut seen = BTreeSet::new();
        while let Some(path) = pending.pop() {
            let Some(text) = self.0.get(path) else {
                continue;
            };
            if seen.insert(path.to_owned()) {
                pending.extend(self.paths().filter(|path| text.may_include(path)));
            }
        }
        IncludeClosure(seen)
    }

    /// A file that a flag names, and that is no code, may hold more flags.
    fn named_by_file_of_flags(&self, path: &str) -> Vec<&str> {
        if FileKind::in_case(path).is_some_and(FileKind::is_code) {
            return Vec::new();
        }
        let Some(Text { text, .. }) = self.0.get(path) else {
            return Vec::new();
        };
        self.paths()
            .filter(|other| text.contains(file_name(other)))
            .collect()
    }

    fn seen<'a>(&'a self, sight: &'a IncludeClosure) -> impl Iterator<Item = &'a Text> {
        sight.0.iter().filter_map(|path| self.0.get(path))
    }

    pub fn seen_texts<'a>(&'a self, sight: &'a IncludeClosure) -> Vec<&'a str> {
        self.seen(sight).map(|seen| &*seen.text).collect()
    }

    pub fn includes_from(&self, sight: &IncludeClosure, folder: &str) -> bool {
        self.seen(sight)
            .flat_map(|seen| &seen.includes)
            .filter(|include| include.purpose == Purpose::Code)
            .filter_map(|include| include.name.as_ref())
            .any(|name| name.starts_with(folder))
    }

    /// Whether including a system header is the very first thing that a unit does.
    pub fn starts_with(&self, unit: &str, header: &str) -> bool {
        let mut path = unit.to_owned();
        // A chain of first includes that is longer than the case has files is a cycle.
        for _ in 0..self.0.len() {
            let Some((name, is_quoted)) = self.0.get(&path).and_then(Text::leading_include) else {
                return false;
            };
            if name == header {
                // A file of the case may take the system header's place.
                return !self.paths().any(|own| own.ends_with(header));
            }
            if !is_quoted {
                return false;
            }
            path.truncate(path.len() - file_name(&path).len());
            path.push_str(name);
        }
        false
    }
}

impl IncludeClosure {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Blob;

    fn texts(files: &[(&str, &str)]) -> CaseSources {
        CaseSources::new(
            &files
                .iter()
                .map(|(path, text)| (path.to_string(), Blob::new(*text)))
                .collect(),
        )
    }

    #[test]
    fn a_unit_sees_what_it_may_include() {
        let texts = texts(&[
            ("a.c", "# include <inc/a.h>"),
            ("b.c", "#include NAME"),
            ("c.c", "int c;"),
            ("inc/a.h", "#inc\\\nlude \"../deep.h\""),
            ("deep.h", "#include \"inc/a.h\""),
        ]);
        assert!(texts.sight("a.c", &[]).has("deep.h") && !texts.sight("a.c", &[]).has("c.c"));
        assert!(texts.sight("b.c", &[]).has("c.c"));
        assert!(!texts.sight("c.c", &[]).has("deep.h"));
        assert!(
            texts
                .sight("c.c", &["-include".into(), "inc/a.h".into()])
                .has("deep.h")
        );
    }

    #[test]
    fn anything_before_the_header_counts() {
        let texts = texts(&[
            ("first.hip", "/* a\n */\n#include \"own.h\"\n"),
            ("own.h", "#pragma once\n#include <h.h> // why\n"),
            ("second.hip", "#define X\n#include <h.h>\n"),
            ("comment.hip", "int x; // #include <h.h>\n"),
            ("quoted.hip", "/* #include <h.h> */ #include <other.h>\n"),
            ("cycle.hip", "#include \"cycle.hip\"\n"),
        ]);
        let starts = [
            "first.hip",
            "second.hip",
            "comment.hip",
            "quoted.hip",
            "cycle.hip",
        ]
        .map(|unit| texts.starts_with(unit, "h.h"));
        assert_eq!(starts, [true, false, false, false, false]);
    }
}
