//! clang's JSON dump of the declarations that match a name. It shows what IR cannot: the
//! attributes of a declaration or of an unused function, and variables that nothing uses.

use serde::Deserialize;

use crate::{
    binary::{Error, names},
    model::{Definition, Language, Side, SourceFacts, SourceSymbol, SymbolKind},
};

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    kind: String,
    name: String,
    mangled_name: Option<String>,
    storage_class: String,
    inline: bool,
    init: Option<String>,
    inner: Vec<Node>,
}

impl Node {
    fn has(&self, kind: &str) -> bool {
        self.inner.iter().any(|child| child.kind == kind)
    }
}

/// Completes `outline` for the declarations called `name`.
pub fn refine(
    outline: &mut SourceFacts,
    dump: &[u8],
    name: &str,
    language: Language,
    side: Side,
) -> Result<(), Error> {
    let roots: Result<Vec<Node>, _> = serde_json::Deserializer::from_slice(dump)
        .into_iter()
        .collect();
    let roots = roots.map_err(|_| Error::Truncated("clang's AST dump"))?;
    let mut pending: Vec<&Node> = roots.iter().collect();
    while let Some(node) = pending.pop() {
        let is_function = node.kind == "FunctionDecl"
            || (node.kind.starts_with("CXX") && node.kind.ends_with("Decl"));
        match &node.mangled_name {
            Some(raw) if is_function && node.name == name => refine_function(outline, node, raw),
            Some(raw) if node.kind.starts_with("Var") && node.name == name => {
                let on_device = node.has("CUDADeviceAttr") || node.has("CUDAConstantAttr");
                if side == Side::Host || on_device || language == Language::Cl {
                    add_variable(outline, node, raw, language);
                }
            }
            // A function's body holds only local names.
            Some(_) => {}
            None => pending.extend(&node.inner),
        }
    }
    Ok(())
}

fn refine_function(outline: &mut SourceFacts, node: &Node, raw: &str) {
    let forced = node.has("AlwaysInlineAttr");
    let family = names::constructor_family(raw);
    for (_, declared) in outline
        .symbols
        .iter_mut()
        .filter(|(name, _)| names::constructor_family(name) == family)
    {
        declared.always_inline = declared.always_inline.max(Some(forced));
        if !declared.analysed
            && declared.definition == Definition::Discardable
            && node.has("GNUInlineAttr")
        {
            declared.definition = Definition::InlineOnly;
        }
    }
    // With no outline to refine, as after an error in code generation, this still gives the raw name.
    if forced
        && outline
            .symbols
            .values()
            .all(|declared| declared.definition == Definition::Unknown)
    {
        let unknown = SourceSymbol::new(Definition::Unknown, SymbolKind::Function);
        outline.symbols.insert(
            raw.into(),
            SourceSymbol {
                always_inline: Some(true),
                ..unknown
            },
        );
    }
}

/// A variable that is defined and not in the IR is one that need not be emitted.
fn add_variable(outline: &mut SourceFacts, node: &Node, raw: &str, language: Language) {
    let is_c = matches!(language, Language::C | Language::Cl);
    let local = raw.starts_with("_ZL")
        || raw.contains("_GLOBAL__N_")
        || (is_c && node.storage_class == "static");
    let definition = match () {
        () if local && node.storage_class != "extern" => Definition::Internal,
        () if node.inline
            || (node.kind == "VarTemplateSpecializationDecl" && node.init.is_some()) =>
        {
            Definition::Discardable
        }
        () => return,
    };
    let unused = SourceSymbol {
        analysed: false,
        ..SourceSymbol::new(definition, SymbolKind::Variable)
    };
    outline.symbols.entry(raw.into()).or_insert(unused);
}
