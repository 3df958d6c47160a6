//! One statement of a namespace or a class, read as far as it takes to tell what it declares.

use std::ops::Range;

use super::{
    code::{Code, is_name},
    name::Name,
    tokens::is_word,
};
use crate::vary::{declaration::Role, specifiers::Specifiers};

/// In tokens. Each name of `int f(), g(), …` is read from the statement's start, and none can be edited.
const LONGEST_LIST: usize = 1024;

/// A function's declaration. Its numbers are places among the tokens.
#[derive(Clone, Default)]
pub struct Head {
    pub start: usize,
    /// Its `template <…>` lists, in their brackets.
    pub templates: Vec<Range<usize>>,
    /// After those lists and their constraints.
    pub first: usize,
    /// After the specifiers and attributes that it starts with. A new specifier may stand here.
    pub insert: usize,
    pub name: Name,
    pub name_start: usize,
    /// The opening parenthesis.
    pub parameters: usize,
    /// After its body or its semicolon.
    pub end: usize,
    pub specifiers: Specifiers,
    /// The tokens that a variant takes away.
    pub roles: Vec<(usize, Role)>,
    pub is_definition: bool,
    pub is_constexpr: bool,
    pub is_friend: bool,
    /// Whether it starts with `extern "C"` or `extern "C++"`.
    pub language: Option<String>,
    /// Whether its specifiers belong to something else too.
    pub is_shared: bool,
}

pub enum Statement {
    Functions(Vec<Head>),
    Class {
        name: Option<Name>,
        templates: Vec<Range<usize>>,
    },
}

/// The statement that starts at `start`, and the place after it. For a class, that is after its `{`.
pub fn statement(code: &Code, start: usize) -> (Statement, usize) {
    let mut reader = Reader {
        code,
        at: start,
        head: Head {
            start,
            ..Head::default()
        },
    };
    let statement = reader.statement();
    (statement, reader.at.max(start + 1))
}

fn is_class_key(word: &str) -> bool {
    matches!(word, "class" | "struct" | "union")
}

struct Reader<'c, 't, 'a> {
    code: &'c Code<'t, 'a>,
    at: usize,
    head: Head,
}

impl Reader<'_, '_, '_> {
    fn statement(&mut self) -> Statement {
        let code = self.code;
        let mut functions: Vec<Head> = Vec::new();
        if !self.read_templates() || self.declares_nothing_here() {
            self.at = code.after_statement(self.at);
            return Statement::Functions(functions);
        }
        self.head.first = self.at;
        while self.read_specifier() {}
        self.head.insert = self.at;

        let mut is_typedef = false;
        loop {
            match code.text(self.at) {
                "" | "}" => break,
                ";" | "=" => {
                    self.at = code.after_statement(self.at);
                    break;
                }
                // An enumeration's, or a variable's value.
                "{" => {
                    self.at = code.after(self.at);
                    break;
                }
                "," if self.at - self.head.start > LONGEST_LIST => {
                    self.at = code.after_statement(self.at);
                    break;
                }
                "," => {
                    self.head.is_shared = true;
                    self.at += 1;
                }
                "typedef" => {
                    is_typedef = true;
                    self.at += 1;
                }
                _ => {
                    if let Some(class) = self.read_class() {
                        return class;
                    }
                    if self.read_towards_parameters() {
                        functions.extend(self.read_function().filter(|_| !is_typedef));
                        if code.text(self.at) != "," {
                            break;
                        }
                    }
                }
            }
        }
        Statement::Functions(functions)
    }

    /// False for an explicit instantiation.
    fn read_templates(&mut self) -> bool {
        let code = self.code;
        while code.text(self.at) == "template" && !code.is_c {
            let Some(end) = code.after_angles(self.at + 1) else {
                return false;
            };
            self.head.templates.push(self.at + 1..end);
            self.at = end;
            if code.text(end) == "requires" {
                self.at = code.after_constraint(end + 1);
            }
        }
        true
    }

    fn declares_nothing_here(&self) -> bool {
        match (self.code.text(self.at), self.code.text(self.at + 1)) {
            ("static_assert" | "_Static_assert", _) | ("extern", "template") => true,
            ("using" | "concept", _) => !self.code.is_c,
            _ => false,
        }
    }

    /// False if what comes next is no specifier or attribute.
    fn read_specifier(&mut self) -> bool {
        let code = self.code;
        if let Some(end) = code.after_attribute(self.at) {
            self.read_attribute(end);
            return true;
        }
        let (head, next) = (&mut self.head, code.text(self.at + 1));
        match code.text(self.at) {
            "extern" if next.starts_with('"') => {
                head.language = Some(next.into());
                self.at += 1;
            }
            "extern" => head.roles.push((self.at, Role::Extern)),
            "static" => {
                head.specifiers.is_static = true;
                head.roles.push((self.at, Role::Static));
            }
            "__extension__" | "_Noreturn" => {}
            word if head.specifiers.add_keyword(word) => head.roles.push((self.at, Role::Inlining)),
            _ if code.is_c => return false,
            "constexpr" | "consteval" => head.is_constexpr = true,
            "friend" => head.is_friend = true,
            "explicit" if next == "(" => self.at = code.after(self.at + 1) - 1,
            "explicit" | "virtual" => {}
            _ => return false,
        }
        self.at += 1;
        true
    }

    /// Marks what it says of inlining. If it says nothing else, its brackets go too.
    fn read_attribute(&mut self, end: usize) {
        let (code, start) = (self.code, self.at);
        let opener = if code.text(start + 2) == "(" && code.text(start) != "[" {
            start + 2
        } else {
            start + 1
        };
        let items = code.items(code.inside(opener));
        let (mut dropped, mut has_kept) = (Vec::new(), false);
        for item in items.into_iter().filter(|item| !item.is_empty()) {
            if !self.head.specifiers.add_attribute(code.text(item.end - 1)) {
                has_kept = true;
            } else if let Some(colon) = item.clone().find(|at| code.text(*at) == ":") {
                // `[[using gnu: a, b]]` keeps its start.
                dropped.extend(colon + 1..item.end + usize::from(code.text(item.end) == ","));
            } else if has_kept {
                dropped.extend(item.start - 1..item.end);
            } else {
                dropped.extend(item.start..item.end + usize::from(code.text(item.end) == ","));
            }
        }
        if !has_kept && !dropped.is_empty() {
            dropped = (start..end).collect();
        }
        let roles = dropped.into_iter().map(|at| (at, Role::Inlining));
        self.head.roles.extend(roles);
        self.at = end;
    }

    /// `None` unless a class with a body starts here.
    fn read_class(&mut self) -> Option<Statement> {
        let code = self.code;
        if !is_class_key(code.text(self.at)) || code.is_c || code.text_before(self.at) == "enum" {
            return None;
        }
        let mut at = code.after_attributes(self.at + 1);
        let name = code.name(at);
        at = name.as_ref().map_or(at, |name| name.end);
        at += usize::from(matches!(code.text(at), "final" | "__final"));
        if code.text(at) == ":" {
            while !matches!(code.text(at), "{" | ";" | "}" | "") && !is_class_key(code.text(at)) {
                at = code.after_angles(at).unwrap_or(code.after(at));
            }
        }
        if code.text(at) != "{" {
            return None;
        }
        self.at = at + 1;
        let templates = self.head.templates.clone();
        Some(Statement::Class { name, templates })
    }

    /// Reads one more part of the declaration. True if that was a function's name.
    fn read_towards_parameters(&mut self) -> bool {
        let (code, start) = (self.code, self.at);
        if self.read_specifier() {
            return false;
        }
        if let Some(after) = code.after_operand(start) {
            self.at = after;
            return false;
        }
        let in_parentheses = self.name_in_parentheses(start);
        let Some(name) = in_parentheses.clone().or_else(|| code.name(start)) else {
            // The name may stand inside: `int (*f(int))(int)`.
            let is_nested = self.is_pointer_in_parentheses(start);
            self.at = if is_nested {
                start + 1
            } else {
                code.after(start)
            };
            return false;
        };
        self.at = name.end + usize::from(in_parentheses.is_some());
        let opener = code.after_attributes(self.at);
        let is_type =
            self.is_pointer_in_parentheses(opener) || self.name_in_parentheses(opener).is_some();
        if code.text(opener) != "(" || is_type {
            return false;
        }
        while self.at < opener && self.read_specifier() {}
        self.head.name = name;
        (self.head.name_start, self.head.parameters) = (start, opener);
        true
    }

    fn is_pointer_in_parentheses(&self, at: usize) -> bool {
        self.code.text(at) == "(" && matches!(self.code.text(at + 1), "*" | "&" | "&&" | "^")
    }

    /// As in `int (max)(int, int)`.
    fn name_in_parentheses(&self, at: usize) -> Option<Name> {
        let code = self.code;
        if code.text(at) != "(" || code.text(code.after(at)) != "(" {
            return None;
        }
        code.name(at + 1)
            .filter(|name| name.end + 1 == code.after(at))
    }

    /// Reads from the parameters to the end. `None` for a function that is deleted.
    fn read_function(&mut self) -> Option<Head> {
        let code = self.code;
        let before_this_one = self.head.clone();
        self.at = code.after(self.head.parameters);
        self.skip_old_style_parameters();
        while !matches!(code.text(self.at), "{" | ":" | ";" | "," | "=" | "}" | "") {
            if let Some(end) = code.after_attribute(self.at) {
                self.read_attribute(end);
            } else if code.text(self.at) == "requires" {
                self.at = code.after_constraint(self.at + 1);
            } else {
                self.at = code.after_angles(self.at).unwrap_or(code.after(self.at));
            }
        }
        let mut head = std::mem::replace(&mut self.head, before_this_one);
        let ending = (code.text(self.at), code.text(self.at + 1));
        match ending {
            ("{" | ":", _) => self.skip_body(),
            (",", _) => head.is_shared = true,
            _ => self.at = code.after_statement(self.at),
        }
        head.is_definition = matches!(ending, ("{" | ":", _) | ("=", "default"));
        head.end = self.at.min(code.end());
        (ending != ("=", "delete")).then_some(head)
    }

    /// As in `int f(a, b) int a, b; { … }`.
    fn skip_old_style_parameters(&mut self) {
        let code = self.code;
        let names = code.inside(self.head.parameters);
        let are_names = !names.is_empty() && code.texts(names).all(|it| it == "," || is_name(it));
        let is_followed_by_type = is_word(code.text(self.at))
            && code.after_attribute(self.at).is_none()
            && code.after_operand(self.at).is_none();
        if code.is_c && are_names && is_followed_by_type {
            while !matches!(code.text(self.at), "{" | "}" | "") {
                self.at = code.after(self.at);
            }
        }
    }

    /// With a constructor's initialisers before it, and the handlers of a `try` after it.
    fn skip_body(&mut self) {
        let code = self.code;
        if code.text(self.at) == ":" {
            while !matches!(
                (code.text_before(self.at), code.text(self.at)),
                (")" | "}" | "...", "{") | (_, ";" | "}" | "")
            ) {
                self.at = code.after(self.at);
            }
        }
        if code.text(self.at) == "{" {
            self.at = code.after(self.at);
        }
        while code.text(self.at) == "catch" && !code.is_c {
            self.at = code.after(code.after(self.at + 1));
        }
    }
}
