//! clang's dump of its coverage mapping. It names every function that the unit defines outside
//! system headers, also those that nothing uses and that therefore never reach the IR.

use crate::model::{Definition, Language, SourceFacts, SourceSymbol, SymbolKind};

/// The starts of the names that the coverage mapping itself puts into the IR.
const INSTRUMENTS: [&str; 6] = [
    "__profn_",
    "__profc_",
    "__profd_",
    "__covrec_",
    "__llvm_coverage_",
    "__llvm_prf_",
];

pub fn is_instrument(raw: &str) -> bool {
    INSTRUMENTS.iter().any(|start| raw.starts_with(start))
}

/// Adds the functions that the IR lacks, and drops what only the mapping added.
pub fn add_unused(outline: &mut SourceFacts, dump: &str, language: Language) {
    outline.symbols.retain(|raw, _| !is_instrument(raw));
    let next = dump.lines().skip(1).chain([""]);
    for (line, regions) in dump
        .lines()
        .zip(next)
        .filter(|(line, _)| !line.starts_with(' '))
    {
        let Some(name) = line.strip_suffix(':') else {
            continue;
        };
        // A local function's name is prefixed with its file's.
        let (name, definition) = match (name.rsplit_once([':', ';']), language) {
            (Some((_, name)), _) => (name, Definition::Internal),
            (None, Language::C | Language::Cl) => (name, Definition::InlineOnly),
            (None, Language::Cxx | Language::Hip) => (name, Definition::Discardable),
        };
        let name = name.trim_start_matches('\u{1}');
        if !name.is_empty() && !outline.symbols.contains_key(name) {
            // `  File 0, 3:22 -> 3:40 = 0`
            let line = regions
                .split_once(", ")
                .and_then(|(_, rest)| rest.split_once(':')?.0.parse().ok());
            let unused = SourceSymbol {
                analysed: false,
                line,
                ..SourceSymbol::new(definition, SymbolKind::Function)
            };
            outline.symbols.insert(name.into(), unused);
        }
    }
}
