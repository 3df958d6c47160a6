//! `-fcallgraph-info`: where each emitted function is defined, and where the calls that are left stand.

use crate::{
    binary::names::split_suffix,
    model::{Definition, Location, SourceFacts, parse_position},
};

/// Gives the definitions and calls in `outline` the positions that the graph knows.
pub fn locate(outline: &mut SourceFacts, graph: &str) {
    for line in graph.lines() {
        if line.starts_with("node: ") {
            locate_definition(outline, line);
        } else {
            locate_call(outline, line);
        }
    }
}

/// Reads `node: { title: "f" label: "f\na.c:1:5" }`.
fn locate_definition(outline: &mut SourceFacts, node: &str) {
    if let Some(raw) = symbol(node, " title: ")
        && let Some(declared) = outline.symbols.get_mut(raw)
        && declared.definition != Definition::None
        && let Some(location) = location_in_label(node)
    {
        declared.location = Some(location);
    }
}

fn location_in_label(node: &str) -> Option<Location> {
    let position = field(node, " label: ")?.split("\\n").nth(1)?;
    parse_position(position).map(|(location, _)| location)
}

/// Reads `edge: { sourcename: "f" targetname: "g" label: "a.c:2:3" }`.
fn locate_call(outline: &mut SourceFacts, edge: &str) {
    let (Some(caller), Some(callee)) =
        (symbol(edge, " sourcename: "), symbol(edge, " targetname: "))
    else {
        return;
    };
    let Some(declared) = outline.symbols.get_mut(callee) else {
        return;
    };
    let unplaced = declared
        .uses
        .iter_mut()
        .find(|used| used.call && used.location.is_none() && used.user == caller);
    if let Some(call) = unplaced {
        call.location = field(edge, " label: ").and_then(parse_position);
    }
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = line.split_once(name)?;
    rest.split('"').nth(1)
}

fn symbol<'a>(line: &'a str, field_name: &str) -> Option<&'a str> {
    // A local function's name is prefixed with its file's.
    let raw = field(line, field_name)?.rsplit(':').next()?;
    Some(split_suffix(raw.trim_start_matches('*')).0)
}
