//! `-fcallgraph-info`: where each emitted function is defined, and where the calls that are left stand.

use crate::{
    binary::names::split_suffix,
    model::{Definition, SourceFacts, Use, parse_position},
};

/// Gives the definitions and calls in `outline` the positions that the graph knows.
pub fn locate(outline: &mut SourceFacts, graph: &str) {
    for line in graph.lines() {
        let field = |name: &str| line.split_once(name)?.1.split('"').nth(1);
        // A local function's name is prefixed with its file's.
        let symbol = |name| {
            field(name)
                .and_then(|title| title.rsplit(':').next())
                .map(|raw| split_suffix(raw.trim_start_matches('*')).0)
        };
        if line.starts_with("node: ") {
            let position =
                field(" label: ").and_then(|label| parse_position(label.split("\\n").nth(1)?));
            if let Some(declared) = symbol(" title: ").and_then(|raw| outline.symbols.get_mut(raw))
                && let Some((location, _)) =
                    position.filter(|_| declared.definition != Definition::None)
            {
                declared.location = Some(location);
            }
        } else if let Some(declared) =
            symbol(" targetname: ").and_then(|raw| outline.symbols.get_mut(raw))
            && let (Some(caller), Some(position)) = (
                symbol(" sourcename: "),
                field(" label: ").and_then(parse_position),
            )
        {
            let unplaced = |used: &Use| used.call && used.location.is_none();
            let own = declared
                .uses
                .iter()
                .position(|used| unplaced(used) && used.user == caller);
            if let Some(index) = own {
                declared.uses[index].location = Some(position);
            }
        }
    }
}
