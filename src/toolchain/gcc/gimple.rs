//! The heads of the functions in `-fdump-tree-cfg-lineno`: raw name, attributes and first line.

use std::collections::HashMap;

use crate::model::{Location, parse_position};

pub struct Body {
    pub raw: String,
    pub always_inline: bool,
    /// The earliest statement. An empty function has none.
    pub location: Option<Location>,
}

/// The functions that the unit needs, by their number in the symbol table.
///
/// Each has two numbers, and which of them the table prints depends on the version. `raw_names` tells.
pub fn bodies(dump: &str, raw_names: &HashMap<u32, String>) -> HashMap<u32, Body> {
    let all: Vec<_> = dump.split("\n;; Function ").filter_map(body).collect();
    let agreeing = |which: usize| {
        all.iter()
            .filter(|(numbers, body)| raw_names.get(&numbers[which]) == Some(&body.raw))
            .count()
    };
    let which = usize::from(agreeing(1) > agreeing(0));
    all.into_iter()
        .map(|(numbers, body)| (numbers[which], body))
        .collect()
}

fn body(text: &str) -> Option<([u32; 2], Body)> {
    let (head, rest) = text.split_once('\n')?;
    let raw = head
        .split_once(", funcdef_no=")?
        .0
        .rsplit_once(" (")?
        .1
        .trim_start_matches('*');
    let number = |key| {
        head.split_once(key)?
            .1
            .split([',', ')'])
            .next()?
            .parse()
            .ok()
    };
    let numbers = [number("symbol_order=")?, number("cgraph_uid=")?];
    let (declaration, statements) = rest.split_once("\n{\n")?;
    let attributes = declaration
        .lines()
        .filter(|line| line.starts_with("__attribute__(("));
    let always_inline = attributes
        .flat_map(|line| line.split(['(', ')', ',', ' ']))
        .any(|word| word == "always_inline");
    let position = |line: &str| {
        let text = line.trim_start().strip_prefix('[')?.split_once("] ")?.0;
        parse_position(text.split(" discrim ").next()?)
    };
    let location = statements
        .lines()
        .find_map(position)
        .map(|(location, _)| location);
    Some((
        numbers,
        Body {
            raw: raw.into(),
            always_inline,
            location,
        },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_gets_the_number_that_the_table_uses() {
        let function = |raw: &str, order: u32| {
            format!(
                "\n;; Function {raw} ({raw}, funcdef_no=0, cgraph_uid={}, symbol_order={order})\nint f ()\n{{\n}}\n",
                order + 1
            )
        };
        let dump = function("unnamed", 0) + &function("named", 1);
        for number in [1, 2] {
            let bodies = bodies(&dump, &HashMap::from([(number, "named".into())]));
            assert_eq!(
                (&*bodies[&number].raw, &*bodies[&(number - 1)].raw),
                ("named", "unnamed")
            );
        }
    }
}
