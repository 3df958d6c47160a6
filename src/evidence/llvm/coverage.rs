//! clang's dump of its coverage mapping. It names every function that the unit defines outside
//! system headers, also those that nothing uses and that therefore never reach the IR.

use crate::{
    evidence::{Declared, Outline},
    model::{Definition, Language, SymbolKind},
};

/// Adds the functions that the IR lacks.
pub fn add_unused(outline: &mut Outline, dump: &str, language: Language) {
    for line in dump.lines().filter(|line| !line.starts_with(' ')) {
        let Some(name) = line.strip_suffix(':') else { continue };
        // A local function's name is prefixed with its file's.
        let (name, definition) = match (name.rsplit_once([':', ';']), language) {
            (Some((_, name)), _) => (name, Definition::Internal),
            (None, Language::C | Language::Cl) => (name, Definition::InlineOnly),
            (None, Language::Cxx | Language::Hip) => (name, Definition::Discardable),
        };
        let name = name.trim_start_matches('\u{1}');
        if !name.is_empty() && !outline.symbols.contains_key(name) {
            let unused = Declared { analysed: false, ..Declared::new(definition, SymbolKind::Function) };
            outline.symbols.insert(name.into(), unused);
        }
    }
}
