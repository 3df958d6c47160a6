//! Walks a file's directives and scopes, and adds an item for each declaration.

use super::{
    Item, Kind, Scope, Sketch, Word,
    declarator::{
        declarator, enumerators, is_decorating, qualifier, type_name, without_template_heads,
    },
    hash, scoped_by_word,
    tokens::{after_group, has, text_at, words_of},
};
use crate::{
    facts::mentions::{Token, is_word, tokens},
    model::text::code_only,
};

/// No source nests its scopes this deep.
const DEEPEST: usize = 32;

/// Each item has a copy of the words of an `#if` and its `#elif`s, so only the last of very many are kept.
const LONGEST_CONDITION: usize = 512;

const DECORATIONS: [&str; 6] = [
    "visibility",
    "__visibility__",
    "dllexport",
    "dllimport",
    "deprecated",
    "__deprecated__",
];

pub(super) fn read(source: &str) -> Sketch {
    let code = code_only(source);
    let mut reader = Reader::default();
    let tokens = reader.without_directives(&tokens(&code), source);
    reader.read_scope(&tokens, Scope::default());
    reader.sketch
}

#[derive(Default)]
struct Reader {
    sketch: Sketch,
    /// For each `#if` that is open, the words of its conditions.
    open: Vec<Vec<Word>>,
    /// From each of these lines on, the words of all the conditions that are open.
    conditions: Vec<(u32, Vec<Word>)>,
}

fn distinct(mut words: Vec<Word>) -> Vec<Word> {
    words.sort_unstable();
    words.dedup();
    words.shrink_to_fit();
    words
}

impl Reader {
    fn without_directives<'a>(&mut self, all: &[Token<'a>], source: &str) -> Vec<Token<'a>> {
        let written: Vec<&str> = source.lines().collect();
        let mut code = Vec::new();
        let mut lines = all.chunk_by(|one, next| one.1 == next.1 || one.0 == "\\");
        for line in &mut lines {
            if text_at(line, 0) != "#" {
                code.extend_from_slice(line);
                continue;
            }
            let (first, last) = (line[0].1 as usize, line[line.len() - 1].1 as usize);
            self.read_directive(line, written.get(first - 1..last).unwrap_or_default());
        }
        code
    }

    /// `written` still has the directive's strings.
    fn read_directive(&mut self, directive: &[Token], written: &[&str]) {
        let line = directive[0].1;
        let rest = directive.get(2..).unwrap_or_default();
        match text_at(directive, 1) {
            "if" | "ifdef" | "ifndef" => {
                self.open.push(Vec::new());
                self.add_to_condition(rest);
            }
            "elif" | "elifdef" | "elifndef" => self.add_to_condition(rest),
            "endif" => drop(self.open.pop()),
            "include" | "include_next" | "import" => return self.add_include(line, written),
            "pragma" if text_at(rest, 0) == "pack" => return self.sketch.packing.push(line),
            "define" | "undef" if !rest.is_empty() => return self.add_macro(rest, written),
            _ => return,
        }
        self.conditions.push((line, self.innermost_conditions()));
    }

    fn add_to_condition(&mut self, tokens: &[Token]) {
        if let Some(words) = self.open.last_mut() {
            words.extend(words_of(tokens));
            words.drain(..words.len().saturating_sub(LONGEST_CONDITION));
        }
    }

    fn add_include(&mut self, line: u32, written: &[&str]) {
        self.sketch.last_include = line;
        let guard = self.sketch.items.first().map(|item| item.name);
        let is_unconditional = match &self.open[..] {
            [] => true,
            [only] => guard.is_some_and(|guard| only.contains(&guard)),
            _ => false,
        };
        let name = written
            .first()
            .and_then(|it| it.split(['"', '<', '>']).nth(1));
        if is_unconditional && let Some(name) = name {
            self.sketch.includes.push((line, name.into()));
        }
    }

    fn innermost_conditions(&self) -> Vec<Word> {
        let innermost = self.open.iter().rev().take(DEEPEST);
        innermost.flatten().copied().collect()
    }

    fn add_macro(&mut self, definition: &[Token], written: &[&str]) {
        let (name, line) = definition[0];
        let mut words = self.innermost_conditions();
        words.extend(words_of(&definition[1..]));
        self.sketch.items.push(Item {
            head: hash(written),
            words: distinct(words),
            is_decoration: DECORATIONS.iter().any(|word| has(definition, word)),
            ..Item::new(Kind::Macro, line, "", name)
        });
    }

    /// The words of some tokens, and of the conditions that hold anywhere among them.
    fn words_with_conditions(&self, tokens: &[Token]) -> Vec<Word> {
        let mut words: Vec<Word> = words_of(tokens).collect();
        for (_, condition) in self.conditions_among(tokens) {
            words.extend(condition);
        }
        words
    }

    fn conditions_among(&self, tokens: &[Token]) -> &[(u32, Vec<Word>)] {
        let (Some((_, first)), Some((_, last))) = (tokens.first(), tokens.last()) else {
            return &[];
        };
        let start = self.conditions.partition_point(|(line, _)| line < first);
        let end = self.conditions.partition_point(|(line, _)| line < last);
        &self.conditions[start.saturating_sub(1)..end]
    }

    /// The words of the conditions around some tokens, if no directive stands among them.
    fn gates(&self, tokens: &[Token]) -> Vec<Word> {
        let ([(line, around)], [(_, first), ..]) = (self.conditions_among(tokens), tokens) else {
            return Vec::new();
        };
        let mut gates = around.clone();
        gates.retain(|gate| line < first && !words_of(tokens).any(|word| word == *gate));
        gates
    }

    /// Gives the words outside the bodies of functions, on which a class's layout depends.
    fn read_scope<'a>(&mut self, mut tokens: &[Token<'a>], scope: Scope<'a>) -> Vec<Word> {
        let mut outside = Vec::new();
        while !tokens.is_empty() && scope.depth < DEEPEST {
            let end = tokens
                .iter()
                .position(|(text, _)| matches!(*text, ";" | "{" | "}"));
            let end = end.unwrap_or(tokens.len() - 1);
            let mut next = end + 1;
            if text_at(tokens, end) == "{" {
                next = end_of_body(tokens, end);
                outside.extend(self.read_definition(&tokens[..next], end, &tokens[next..], scope));
            } else {
                outside.extend(self.words_with_conditions(&tokens[..next]));
                if !scope.is_class {
                    self.add_declarations(&tokens[..next], scope);
                }
            }
            tokens = &tokens[next..];
        }
        outside
    }

    /// `whole` has its first brace at `brace`.
    fn read_definition<'a>(
        &mut self,
        whole: &[Token<'a>],
        brace: usize,
        after: &[Token<'a>],
        scope: Scope<'a>,
    ) -> Vec<Word> {
        let (head, body) = (&whole[..brace], &whole[brace + 1..]);
        let last = text_at(head, brace.wrapping_sub(1));
        let mut inner = Scope {
            depth: scope.depth + 1,
            ..scope
        };
        if has(head, "namespace") {
            inner.name = last;
            inner.is_private |= last == "namespace";
            return self.read_scope(body, inner);
        }
        if last == "extern" {
            return self.read_scope(body, inner);
        }
        let mut words = self.words_with_conditions(&whole[..=brace]);
        let declared = without_template_heads(head);
        if let Some((name, arguments)) = type_name(declared, text_at(after, 0)) {
            (inner.name, inner.is_class) = (name, true);
            let owner = qualifier(declared, name).unwrap_or(scope.name);
            words.extend(self.read_scope(body, inner));
            self.sketch.items.push(Item {
                head: hash(words_of(arguments).collect::<Vec<_>>()),
                words: distinct(words.clone()),
                enumerators: enumerators(declared, body),
                is_private: scope.is_private,
                is_specialisation: !arguments.is_empty(),
                ..Item::new(Kind::Type, whole[0].1, owner, name)
            });
            self.add_variable_after_type(declared, after, scope);
            return words;
        }
        if let Some(mut item) = declarator(head, scope) {
            let is_member = scope.is_class || item.scoped != scoped_by_word(scope.name, item.name);
            if item.kind == Kind::Function && is_member {
                item.kind = Kind::Method;
            }
            item.words = distinct(self.words_with_conditions(whole));
            self.sketch.items.push(item);
        }
        self.add_externs_of_body(body, scope);
        words
    }

    /// As in `struct point { ... } origin;`.
    fn add_variable_after_type<'a>(
        &mut self,
        head: &[Token<'a>],
        after: &[Token<'a>],
        scope: Scope,
    ) {
        if !scope.is_class && is_word(text_at(after, 0)) && matches!(text_at(after, 1), ";" | "=") {
            self.add_declarations(&[head, &after[..2]].concat(), scope);
        }
    }

    fn add_externs_of_body(&mut self, body: &[Token], scope: Scope) {
        for statement in body.split_inclusive(|(text, _)| matches!(*text, ";" | "{" | "}")) {
            if text_at(statement, 0) == "extern" {
                self.add_declarations(statement, scope);
            }
        }
    }

    /// `statement` ends with its semicolon.
    fn add_declarations(&mut self, statement: &[Token], scope: Scope) {
        // An explicit instantiation declares nothing, and the compiler holds it against its template.
        let before = |(text, _): &&Token| *text == "extern" || is_decorating(text);
        let start = statement.iter().take_while(before).count();
        if text_at(statement, start) == "template" && text_at(statement, start + 1) != "<" {
            return;
        }
        let Some(mut item) = declarator(&statement[..statement.len() - 1], scope) else {
            return;
        };
        item.kind = Kind::Other;
        item.words = distinct(self.words_with_conditions(statement));
        item.gates = self.gates(statement);
        self.sketch.items.push(item);
    }
}

/// The place after the braces at `brace`. Those that initialise a member lead on to the constructor's body.
fn end_of_body(tokens: &[Token], brace: usize) -> usize {
    let mut end = after_group(tokens, brace, ["{", "}"]);
    let has_initialisers = has(&tokens[..brace], ":");
    while has_initialisers && matches!(text_at(tokens, end), "," | "{") {
        let rest = &tokens[end..];
        match rest.iter().position(|(text, _)| matches!(*text, "{" | ";")) {
            Some(at) if rest[at].0 == "{" => end = after_group(tokens, end + at, ["{", "}"]),
            _ => break,
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_has_only_the_last_words_of_a_long_chain_of_conditions() {
        let branches = (0..2 * LONGEST_CONDITION).map(|n| format!("#elif a{n}\n"));
        let chain = String::from_iter(branches);
        let sketch = read(&format!("#if a\n{chain}#elif last\n#define b\n"));
        assert_eq!(sketch.items[0].words.len(), LONGEST_CONDITION);
        assert!(sketch.items[0].words.contains(&hash("last")));
    }
}
