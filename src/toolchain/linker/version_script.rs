//! The file that `--version-script` names: `V1 { global: f; extern "C++" { ns::*; }; local: *; };`.

use super::{
    ScriptError,
    tokens::{Token, Tokens},
};
use crate::model::{VersionPattern, VersionScript};

pub fn parse(text: &str) -> Result<VersionScript, ScriptError> {
    let mut tokens = Tokens::new(text, "{};:")?;
    let mut script = VersionScript::default();
    while !tokens.is_empty() {
        let version = match tokens.peek() {
            Some(Token::Word(name) | Token::Quoted(name)) => {
                tokens.take()?;
                Some(name)
            }
            _ => None,
        };
        let mut node = Node {
            version,
            is_local: false,
            patterns: &mut script.patterns,
        };
        node.read(&mut tokens)?;
        // The versions that this one builds on have no bearing on what is exported.
        while let Some(Token::Word(_)) = tokens.peek() {
            tokens.take()?;
        }
        tokens.expect(';')?;
    }
    Ok(script)
}

/// One version, while it is read.
struct Node<'a> {
    version: Option<&'a str>,
    is_local: bool,
    patterns: &'a mut Vec<VersionPattern>,
}

impl Node<'_> {
    fn read(&mut self, tokens: &mut Tokens) -> Result<(), ScriptError> {
        tokens.expect('{')?;
        while !tokens.skip('}') {
            match (tokens.take()?, tokens.peek()) {
                (Token::Word(scope @ ("global" | "local")), Some(Token::Mark(':'))) => {
                    tokens.take()?;
                    self.is_local = scope == "local";
                }
                (Token::Word("extern"), Some(Token::Quoted(_))) => self.read_language(tokens)?,
                (pattern, _) => {
                    self.add(pattern, false)?;
                    end_entry(tokens)?;
                }
            }
        }
        Ok(())
    }

    fn read_language(&mut self, tokens: &mut Tokens) -> Result<(), ScriptError> {
        let is_cxx = match tokens.take()? {
            Token::Quoted("C++") => true,
            Token::Quoted("C") => false,
            other => return Err(other.unexpected()),
        };
        tokens.expect('{')?;
        while !tokens.skip('}') {
            self.add(tokens.take()?, is_cxx)?;
            end_entry(tokens)?;
        }
        end_entry(tokens)
    }

    fn add(&mut self, pattern: Token, is_cxx: bool) -> Result<(), ScriptError> {
        let (text, is_glob) = match pattern {
            Token::Word(text) => (text, text.contains(['*', '?', '['])),
            Token::Quoted(text) => (text, false),
            Token::Mark(_) => return Err(pattern.unexpected()),
        };
        self.patterns.push(VersionPattern {
            version: self.version.map(String::from),
            is_local: self.is_local,
            text: text.into(),
            is_glob,
            is_cxx,
        });
        Ok(())
    }
}

/// The last entry between braces may lack its semicolon.
fn end_entry(tokens: &mut Tokens) -> Result<(), ScriptError> {
    if tokens.peek() == Some(Token::Mark('}')) {
        return Ok(());
    }
    tokens.expect(';')
}
