//! The texts that are made from the table of rules.

use schemars::Schema;
use serde_json::Value;

use super::table;

/// Fills in the finding kinds of a JSON Schema, each with the words that an editor shows for it.
pub fn describe_kinds(schema: &mut Schema) {
    for path in ["/$defs/FindingKind", "/definitions/FindingKind"] {
        let Some(Value::Object(kinds)) = schema.pointer_mut(path) else {
            continue;
        };
        kinds.insert(
            "enum".into(),
            table().map(|rule| rule.kind.to_string()).collect(),
        );
        kinds.insert(
            "enumDescriptions".into(),
            table().map(|rule| rule.summary).collect(),
        );
    }
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    use strum::VariantArray;

    use super::*;
    use crate::{model::FindingKind, rules::rule};

    const HEAD: &str = "\
<!-- Made from the files of src/rules. After a change there, run: UPDATE_MANUAL=1 cargo test --lib manual -->

# Findings

A finding names a cause: the symbol, who needs it, who defines it and how, their source lines, and a fix. `run`, `scan`
and `inspect` share these rules.

A finding is **latent** when the program links today but is still wrong. For example, gcc 11 happens to keep a copy of
an inline function that another file calls; gcc 12 drops it, and the link fails.

Findings cover every symbol of a link, watched or not. Latent ones are left out for symbols that system headers define.
Where the compiler gives no line, as gcc does for variables, linkfarm looks it up in the text by name and scope, and
leaves it out if that is ambiguous.

In each example, `a` and `b` are two units of one program.
";

    const TAIL: &str = "
## For the whole case

Under each case's matrix, linkfarm says which axes explain each kind of failure, and which variants were `ok` with no
finding in every cell of the run. That advice was tested, but only on the toolchains and profiles of that run.
";

    #[test]
    fn the_manual_is_made_from_the_table() {
        let mut page = HEAD.to_owned();
        for rule in table() {
            page += &format!("\n## `{}`\n\n{}\n", rule.kind, rule.manual.trim());
        }
        page += TAIL;
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/findings.md");
        if env::var_os("UPDATE_MANUAL").is_some() {
            fs::write(&path, &page).unwrap();
        }
        assert!(
            fs::read_to_string(&path).unwrap() == page,
            "docs/findings.md is out of date: run this test with UPDATE_MANUAL=1"
        );
    }

    #[test]
    fn each_kind_has_its_own_rule_and_names_a_shipped_case() {
        for &kind in FindingKind::VARIANTS {
            assert_eq!(rule(kind).kind, kind);
            let manual = rule(kind).manual.replace('\n', " ");
            let (_, rest) = manual.split_once("The case `").unwrap();
            let (case, _) = rest.split_once('`').unwrap();
            assert!(
                Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("cases")
                    .join(case)
                    .is_dir(),
                "{case}"
            );
        }
    }
}
