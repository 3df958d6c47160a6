//! The heads of the functions in `-fdump-tree-cfg-lineno`: raw name, attributes and first line.

use std::collections::HashMap;

use crate::{evidence::outline::parse_position, model::Location};

pub struct Body {
    pub raw: String,
    pub always_inline: bool,
    /// The earliest statement. An empty function has none.
    pub location: Option<Location>,
}

/// The functions that the unit needs, by their number in the symbol table.
pub fn bodies(dump: &str) -> HashMap<u32, Body> {
    dump.split("\n;; Function ").filter_map(body).collect()
}

fn body(text: &str) -> Option<(u32, Body)> {
    let (head, rest) = text.split_once('\n')?;
    let raw = head.split_once(", funcdef_no=")?.0.rsplit_once(" (")?.1.trim_start_matches('*');
    let order = head.split_once("symbol_order=")?.1.split(')').next()?.parse().ok()?;
    let (declaration, statements) = rest.split_once("\n{\n")?;
    let attributes = declaration.lines().filter(|line| line.starts_with("__attribute__(("));
    let always_inline =
        attributes.flat_map(|line| line.split(['(', ')', ',', ' '])).any(|word| word == "always_inline");
    let position = |line: &str| {
        let text = line.trim_start().strip_prefix('[')?.split_once("] ")?.0;
        parse_position(text.split(" discrim ").next()?)
    };
    let location = statements.lines().find_map(position).map(|(location, _)| location);
    Some((order, Body { raw: raw.into(), always_inline, location }))
}
