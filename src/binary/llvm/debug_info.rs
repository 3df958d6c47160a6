//! Source positions from the metadata of textual IR.

use std::collections::HashMap;

use super::tokens::{number_after, unescape};
use crate::model::{Location, location};

#[derive(Default)]
pub struct DebugInfo(HashMap<u32, Node>);

enum Node {
    File(String),
    Scope {
        file: u32,
        line: u32,
    },
    Position {
        scope: u32,
        line: u32,
        column: u32,
    },
    /// Links a global to its description.
    Variable(u32),
}

impl DebugInfo {
    /// Takes note of a line `!N = ...`.
    pub fn read(&mut self, line: &str) -> Option<()> {
        let (number, rest) = line.strip_prefix('!')?.split_once(" = ")?;
        let (kind, fields) = rest
            .trim_start_matches("distinct ")
            .strip_prefix("!DI")?
            .split_once('(')?;
        let field = |name| number_after(fields, name);
        let node = match kind {
            "File" => {
                Node::File(unescape(fields.strip_prefix("filename: \"")?.split_once('"')?.0).into())
            }
            "Subprogram" | "LexicalBlock" | "LexicalBlockFile" | "GlobalVariable" => Node::Scope {
                file: field("file: !")?,
                line: field(" line: ").unwrap_or(0),
            },
            "Location" => Node::Position {
                scope: field("scope: !")?,
                line: field("line: ")?,
                column: field("column: ").unwrap_or(0),
            },
            "GlobalVariableExpression" => Node::Variable(field("var: !")?),
            _ => return None,
        };
        self.0.insert(number.parse().ok()?, node);
        Some(())
    }

    /// Where a function or variable is defined.
    pub fn definition(&self, node: u32) -> Option<Location> {
        let node = if let Node::Variable(variable) = self.0.get(&node)? {
            *variable
        } else {
            node
        };
        let Node::Scope { line, .. } = self.0.get(&node)? else {
            return None;
        };
        location(self.file(node)?, *line)
    }

    /// Where an instruction stands, with its column.
    pub fn position(&self, node: u32) -> Option<(Location, u32)> {
        let Node::Position {
            scope,
            line,
            column,
        } = self.0.get(&node)?
        else {
            return None;
        };
        Some((location(self.file(*scope)?, *line)?, *column))
    }

    fn file(&self, scope: u32) -> Option<&str> {
        let Node::Scope { file, .. } = self.0.get(&scope)? else {
            return None;
        };
        let Node::File(name) = self.0.get(file)? else {
            return None;
        };
        Some(name)
    }
}
