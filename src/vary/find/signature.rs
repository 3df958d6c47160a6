//! Tells overloads apart by the spelling of their types, less all that two declarations of one function
//! may spell differently.

use std::{
    collections::{HashSet, VecDeque},
    ops::Range,
};

use itertools::Itertools;

use super::{
    code::{Code, is_name, is_type_word},
    head::Head,
    tokens::Lexer,
};
use crate::vary::declaration::{Parameter, Signature};

/// Stands for any parameter of a template.
const ANY: &str = "$";

const WITHOUT_MEANING: [&str; 10] = [
    "typename",
    "template",
    "class",
    "struct",
    "union",
    "enum",
    "register",
    "restrict",
    "__restrict",
    "__restrict__",
];

struct Speller<'c, 't, 'a> {
    code: &'c Code<'t, 'a>,
    template_parameters: HashSet<&'t str>,
}

/// `templates` are the lists that are in force, and `arguments` those in the function's full name.
pub fn of(
    code: &Code,
    head: &Head,
    templates: &[Range<usize>],
    arguments: &[Range<usize>],
) -> Signature {
    let speller = Speller {
        code,
        template_parameters: template_parameters(code, templates),
    };
    let mut signature = speller.signature(head.parameters);
    for list in arguments {
        let words = speller.words(list.clone());
        // `Box<T>::get` is a member of the template itself.
        if !words
            .iter()
            .all(|word| [ANY, "<", ">", ",", "..."].contains(word))
        {
            signature.arguments += &words.concat();
        }
    }
    signature.result = speller.words(head.insert..head.name_start).concat();
    signature
}

/// Of a text such as `(const char *, int) const`.
pub fn of_text(text: &str) -> Signature {
    let tokens: Vec<_> = Lexer::new(text.as_bytes()).collect();
    let speller = Speller {
        code: &Code::new(&tokens, false),
        template_parameters: HashSet::new(),
    };
    speller.signature(0)
}

fn template_parameters<'t>(code: &Code<'t, '_>, templates: &[Range<usize>]) -> HashSet<&'t str> {
    let mut names = HashSet::new();
    for item in templates
        .iter()
        .flat_map(|list| code.items(list.start + 1..list.end - 1))
    {
        let declared = code.texts(item).take_while(|word| *word != "=");
        names.extend(declared.skip(1).last().filter(|word| is_name(word)));
    }
    names
}

impl<'t> Speller<'_, 't, '_> {
    fn signature(&self, opener: usize) -> Signature {
        let code = self.code;
        let items = code.items(code.inside(opener)).into_iter();
        let mut parameters: Vec<_> = items.map(|item| self.parameter(item)).collect();
        parameters.retain(|parameter| parameter.spelling != "void");
        let after = code.texts(code.after(opener)..code.end());
        Signature {
            parameters,
            qualifiers: after
                .take_while(|word| ["const", "volatile", "&", "&&"].contains(word))
                .join(" "),
            ..Signature::default()
        }
    }

    /// Without attributes, a default value, and the scopes before each name.
    fn words(&self, range: Range<usize>) -> Vec<&'t str> {
        let code = self.code;
        let (mut words, mut at) = (Vec::new(), range.start);
        loop {
            at = code.after_attributes(at);
            match code.text(at) {
                _ if at >= range.end => return words,
                "=" => return words,
                "::" => drop_scope(&mut words),
                word if WITHOUT_MEANING.contains(&word) => {}
                word if self.template_parameters.contains(word) => words.push(ANY),
                word => words.push(word),
            }
            at += 1;
        }
    }

    fn parameter(&self, range: Range<usize>) -> Parameter {
        let words = self.words(range);
        let pointer = words
            .iter()
            .rposition(|word| ["*", "&", "&&", "["].contains(word));
        let first_star = words.iter().position(|word| *word == "*");
        let (mut kept, mut has_type, mut depth) = (VecDeque::new(), false, 0);
        for (at, &word) in words.iter().enumerate() {
            depth += i32::from(word == "<") - i32::from(word == ">");
            let is_own_name = depth == 0 && has_type && is_name(word);
            let is_own_const =
                depth == 0 && word == "const" && pointer.is_none_or(|last| last < at);
            has_type |= is_name(word) || is_type_word(word);
            if is_own_name || is_own_const {
                continue;
            }
            // `char const *` is `const char *`.
            if word == "const" && depth == 0 && first_star.is_none_or(|star| at < star) {
                kept.push_front(word);
            } else {
                kept.push_back(word);
            }
        }
        Parameter {
            is_built_in: !kept.iter().any(|word| is_name(word) || *word == "["),
            spelling: kept.iter().join(" "),
        }
    }
}

/// Takes off the name, with its template arguments, that stands before a `::`.
fn drop_scope(words: &mut Vec<&str>) {
    let mut depth = 0;
    while let Some(&last) = words.last() {
        if depth == 0 && last != ">" {
            words.pop_if(|last| is_name(last));
            return;
        }
        depth += i32::from(last == ">") - i32::from(last == "<");
        words.pop();
    }
}
