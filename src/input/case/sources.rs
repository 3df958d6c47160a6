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

impl CaseSources {
    pub fn new(files: &Files) -> Self {
        let read = |text: &str| {
            // A backslash at the end of a line may split any word.
            let text = text.replace("\\\r\n", "").replace("\\\n", "");
            let names = INCLUDE
                .captures_iter(&text)
                .map(|found| found.get(1).map(|name| name.as_str().into()));
            Text {
                includes: names.collect(),
                text,
            }
        };
        Self(
            files
                .iter()
                .map(|(path, blob)| (path.clone(), read(&blob.text())))
                .collect(),
        )
    }

    pub fn sight(&self, unit: &str, flags: &[String]) -> IncludeClosure {
        let in_flags = self
            .0
            .keys()
            .filter(|path| flags.iter().any(|flag| flag.contains(file_name(path))));
        let mut pending: Vec<&str> = in_flags.map(String::as_str).chain([unit]).collect();
        let mut seen = BTreeSet::new();
        while let Some(path) = pending.pop() {
            let Some(text) = self.0.get(path).filter(|_| seen.insert(path.to_owned())) else {
                continue;
            };
            for name in &text.includes {
                let may_be = |path: &&str| {
                    name.as_deref()
                        .is_none_or(|name| file_name(name) == file_name(path))
                };
                pending.extend(self.0.keys().map(String::as_str).filter(may_be));
            }
        }
        IncludeClosure(seen)
    }

    fn seen<'a>(&'a self, sight: &'a IncludeClosure) -> impl Iterator<Item = &'a Text> {
        sight.0.iter().filter_map(|path| self.0.get(path))
    }

    pub fn any(&self, sight: &IncludeClosure, holds: impl Fn(&str) -> bool) -> bool {
        self.seen(sight).any(|seen| holds(&seen.text))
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
            let Some(Text { text, .. }) = self.0.get(&path) else {
                return false;
            };
            let code = code_only(text);
            let is_idle = |code: &str| {
                ["", "#pragma once"].contains(&code.trim_start_matches('\u{feff}').trim())
            };
            let Some((code, line)) = code
                .lines()
                .zip(text.lines())
                .find(|(code, _)| !is_idle(code))
            else {
                return false;
            };
            let name = INCLUDE
                .captures(line)
                .and_then(|found| found.get(1))
                .filter(|_| INCLUDE.is_match(code));
            match name.map(|name| name.as_str()) {
                Some(name) if name == header => {
                    return !self.0.keys().any(|path| path.ends_with(header));
                }
                Some(name) if line.contains(&format!("\"{name}\"")) => {
                    path = format!("{}{name}", &path[..path.len() - file_name(&path).len()]);
                }
                _ => return false,
            }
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
