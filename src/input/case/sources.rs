//! What one unit can see of its case's files, judged from their text. It errs towards seeing more.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;

use crate::model::{Files, text::code_only};

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:#|%:)\s*(?:include_next|include|import)\b\s*(?:["<]([^">\n]*)[">])?"#)
        .expect("a valid pattern")
});

/// The text of a case's files, and what each includes.
pub struct CaseSources(BTreeMap<String, Text>);

struct Text {
    text: String,
    /// `None` for a name that a macro computes.
    includes: Vec<Option<String>>,
}

/// The files that one unit may read.
#[derive(Clone, Debug, Default)]
pub struct IncludeClosure(BTreeSet<String>);

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Text {
    fn new(text: &str) -> Self {
        // A backslash at the end of a line may split any word.
        let text = text.replace("\\\r\n", "").replace("\\\n", "");
        let includes = INCLUDE
            .captures_iter(&text)
            .map(|found| found.get(1).map(|name| name.as_str().into()))
            .collect();
        Self { text, includes }
    }

    fn may_include(&self, path: &str) -> bool {
        self.includes.iter().any(|name| match name {
            Some(name) => file_name(name) == file_name(path),
            None => true,
        })
    }

    /// If the very first thing in the file is an include: the name, and whether it is in double quotes.
    fn leading_include(&self) -> Option<(&str, bool)> {
        let code = code_only(&self.text);
        let mut lines = code.lines().zip(self.text.lines());
        let (code, line) = lines.find(|(code, _)| !is_idle(code))?;
        if !INCLUDE.is_match(code) {
            return None;
        }
        // A name in quotes is a string, which only the line itself still has.
        let name = INCLUDE.captures(line)?.get(1)?.as_str();
        Some((name, line.contains(&format!("\"{name}\""))))
    }
}

fn is_idle(code: &str) -> bool {
    matches!(
        code.trim_start_matches('\u{feff}').trim(),
        "" | "#pragma once"
    )
}

impl CaseSources {
    pub fn new(files: &Files) -> Self {
        let mut texts = BTreeMap::new();
        for (path, blob) in files {
            texts.insert(path.clone(), Text::new(&blob.text()));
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

    fn seen<'a>(&'a self, sight: &'a IncludeClosure) -> impl Iterator<Item = &'a Text> {
        sight.0.iter().filter_map(|path| self.0.get(path))
    }

    pub fn seen_texts<'a>(&'a self, sight: &'a IncludeClosure) -> Vec<&'a str> {
        self.seen(sight).map(|seen| &*seen.text).collect()
    }

    pub fn includes_from(&self, sight: &IncludeClosure, folder: &str) -> bool {
        self.seen(sight)
            .flat_map(|seen| seen.includes.iter().flatten())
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
            ("cycle.hip", "#include \"cycle.hip\"\n"),
        ]);
        let starts = ["first.hip", "second.hip", "comment.hip", "cycle.hip"]
            .map(|unit| texts.starts_with(unit, "h.h"));
        assert_eq!(starts, [true, false, false, false]);
    }
}
