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
    /// Takes note of a line `!N = ...`, if it says something about positions.
    pub fn read(&mut self, line: &str) {
        if let Some((number, node)) = parse_node(line) {
            self.0.insert(number, node);
        }
    }

    /// Where a function or variable is defined.
    pub fn definition(&self, mut node: u32) -> Option<Location> {
        if let Node::Variable(description) = self.0.get(&node)? {
            node = *description;
        }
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

fn parse_node(line: &str) -> Option<(u32, Node)> {
    let (number, rest) = line.strip_prefix('!')?.split_once(" = ")?;
    let rest = rest.trim_start_matches("distinct ").strip_prefix("!DI")?;
    let (kind, fields) = rest.split_once('(')?;
    let node = match kind {
        "File" => {
            let (name, _) = fields.strip_prefix("filename: \"")?.split_once('"')?;
            Node::File(unescape(name).into())
        }
        "Subprogram" | "LexicalBlock" | "LexicalBlockFile" | "GlobalVariable" => Node::Scope {
            file: number_after(fields, "file: !")?,
            line: number_after(fields, " line: ").unwrap_or(0),
        },
        "Location" => Node::Position {
            scope: number_after(fields, "scope: !")?,
            line: number_after(fields, "line: ")?,
            column: number_after(fields, "column: ").unwrap_or(0),
        },
        "GlobalVariableExpression" => Node::Variable(number_after(fields, "var: !")?),
        _ => return None,
    };
    Some((number.parse().ok()?, node))
}
