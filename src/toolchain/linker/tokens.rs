//! The words and marks of the linker's two script languages.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScriptError {
    #[error("it ends too soon")]
    CutShort,
    #[error("`{0}` is not understood")]
    Unexpected(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// Without its quotes.
    Quoted(&'a str),
    Mark(char),
}

impl Token<'_> {
    pub fn unexpected(self) -> ScriptError {
        const SHOWN: usize = 40;
        ScriptError::Unexpected(match self {
            Self::Word(text) | Self::Quoted(text) => text.chars().take(SHOWN).collect(),
            Self::Mark(mark) => mark.into(),
        })
    }
}

pub struct Tokens<'a> {
    /// The next one is last.
    reversed: Vec<Token<'a>>,
}

impl<'a> Tokens<'a> {
    /// Each of `marks`, which are ASCII, is a token by itself. Comments are left out.
    pub fn new(text: &'a str, marks: &str) -> Result<Self, ScriptError> {
        let mut tokens = Vec::new();
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            if let Some(comment) = rest.strip_prefix("/*") {
                rest = comment.split_once("*/").ok_or(ScriptError::CutShort)?.1;
            } else if first == '#' {
                rest = rest.split_once('\n').map_or("", |(_, after)| after);
            } else if first == '"' {
                let (quoted, after) = rest[1..].split_once('"').ok_or(ScriptError::CutShort)?;
                tokens.push(Token::Quoted(quoted));
                rest = after;
            } else if marks.contains(first) && !rest.starts_with("::") {
                tokens.push(Token::Mark(first));
                rest = &rest[1..];
            } else {
                let (word, after) = rest.split_at(word_length(rest, marks));
                tokens.push(Token::Word(word));
                rest = after;
            }
            rest = rest.trim_start();
        }
        tokens.reverse();
        Ok(Self { reversed: tokens })
    }

    pub fn is_empty(&self) -> bool {
        self.reversed.is_empty()
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.reversed.last().copied()
    }

    pub fn take(&mut self) -> Result<Token<'a>, ScriptError> {
        self.reversed.pop().ok_or(ScriptError::CutShort)
    }

    /// Takes the next token if it is this mark.
    pub fn skip(&mut self, mark: char) -> bool {
        let is_mark = |token: &mut Token| *token == Token::Mark(mark);
        self.reversed.pop_if(is_mark).is_some()
    }

    pub fn expect(&mut self, mark: char) -> Result<(), ScriptError> {
        match self.take()? {
            Token::Mark(found) if found == mark => Ok(()),
            other => Err(other.unexpected()),
        }
    }
}

/// The `::` of a C++ name is part of its word, even where `:` is a mark.
fn word_length(text: &str, marks: &str) -> usize {
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        if text[at..].starts_with("::") {
            letters.next();
            continue;
        }
        let ends = letter.is_whitespace() || letter == '"' || marks.contains(letter);
        if ends || text[at..].starts_with("/*") {
            return at;
        }
    }
    text.len()
}
