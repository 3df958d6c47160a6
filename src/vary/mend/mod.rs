//! The candidates that may mend a finding. Whether one does is for a build to show.

mod functions;
mod links;
pub mod statement;
mod templates;
mod variables;

use itertools::Itertools;

pub use self::links::TargetOutline;
use super::Function;
use crate::{
    binary::names,
    model::{
        Blob, Candidate, Edit, FileKind, Files, Finding, FindingKind, Rejected, Selector,
        SymbolSite,
    },
};

const EXPORTED: &str = "__attribute__((visibility(\"default\")))";
const USED: &str = "__attribute__((used))";

/// What is known of the program around one finding.
#[derive(Default)]
pub struct Surroundings {
    /// What the finding's [`selectors`] gave.
    pub functions: Vec<Function>,
    /// The files that its units and those functions are made of, as the compiler reads them.
    pub sources: Files,
    /// The source of each unit, by the numbers that the functions use.
    pub units: Vec<String>,
    pub targets: Vec<TargetOutline>,
}

#[derive(Default)]
pub struct Proposals {
    /// The smallest first.
    pub candidates: Vec<Candidate>,
    /// Those that cannot be written.
    pub refused: Vec<Rejected>,
}

/// The ways to find the functions that a finding is about. The first that gives any counts.
pub fn selectors(finding: &Finding) -> Vec<Vec<Selector>> {
    use FindingKind as Kind;
    let is_mended_in_source = matches!(
        finding.kind,
        Kind::DiscardableDefinition
            | Kind::InlineWithoutDefinition
            | Kind::InternalDefinition
            | Kind::FailedInlining
            | Kind::DuplicateDefinition
            | Kind::HiddenSymbol
            | Kind::MissingInstantiation
            | Kind::OdrViolation
            | Kind::LtoMismatch
            | Kind::DuplicateCopies
            | Kind::Interposition
    );
    if !is_mended_in_source {
        return Vec::new();
    }
    let places = finding.defined_by.iter().flat_map(|site| &site.location);
    let places = places.filter(|at| at.is_own()).sorted().dedup();
    let lines: Vec<_> = places.cloned().map(Selector::Line).collect();
    let name = function_name(finding).parse().ok().map(Selector::Name);
    let ways = [lines, name.into_iter().collect()];
    ways.into_iter().filter(|way| !way.is_empty()).collect()
}

/// A static local stands for the function around it.
fn function_name(finding: &Finding) -> String {
    let mut guesses = names::functions_around(&finding.symbol);
    match guesses.find(|raw| !names::is_mangled(raw) || names::demangled(raw).is_some()) {
        Some(around) => names::source_name(&around),
        None => finding.source_name.clone(),
    }
}

pub fn propose(finding: &Finding, around: &Surroundings) -> Proposals {
    let mut proposer = Proposer {
        finding,
        around,
        proposals: Proposals::default(),
    };
    let functions = proposer.functions();
    for function in &functions {
        proposer.for_function(function);
    }
    if functions.is_empty() {
        proposer.for_variable();
    }
    proposer.instantiate(&functions);
    proposer.export_class();
    proposer.for_build();

    let mut proposals = proposer.proposals;
    proposals.candidates.sort_by_key(Candidate::size);
    proposals
}

struct Proposer<'a> {
    finding: &'a Finding,
    around: &'a Surroundings,
    proposals: Proposals,
}

impl<'a> Proposer<'a> {
    /// A line may hold several functions, and a name may have overloads.
    fn functions(&self) -> Vec<&'a Function> {
        let name = function_name(self.finding);
        let last = names::last_part(&name);
        let is_named = |function: &&Function| {
            let mut known = function.last_parts();
            known.any(|it| it == last || (it.starts_with("operator ") && last.contains(' ')))
        };
        let named: Vec<_> = self.around.functions.iter().filter(is_named).collect();
        let is_placed = |function: &&Function| {
            let definition = function.definition();
            let (first, last) = definition.lines;
            let mut places = self.finding.sites().flat_map(|site| &site.location);
            places.any(|at| at.file == definition.at.file && (first..=last).contains(&at.line))
        };
        let placed: Vec<_> = named.iter().copied().filter(is_placed).collect();
        if placed.is_empty() { named } else { placed }
    }

    fn offer(&mut self, what: String, mut edits: Vec<Edit>) {
        edits.sort();
        edits.dedup();
        for edit in &mut edits {
            if let Some(file) = self.around.sources.get(&edit.file) {
                edit.text = with_line_ends_of(file, &edit.text);
            }
        }
        let candidates = &mut self.proposals.candidates;
        if !edits.is_empty() && candidates.iter().all(|known| known.edits != edits) {
            candidates.push(Candidate {
                what,
                edits,
                build: None,
            });
        }
    }

    /// Adds a line at the end of a file.
    fn appended(&self, file: &str, line: &str) -> Option<Edit> {
        let bytes = self.around.sources.get(file)?.bytes();
        let ending = if bytes.ends_with(b"\n") { "" } else { "\n" };
        Some(insertion(file, bytes.len(), format!("{ending}{line}\n")))
    }

    /// Whether no unit would lose the definition if each kept its own to itself.
    fn is_defined_wherever_needed(&self) -> bool {
        let defines = |needer: &SymbolSite| {
            let mut definers = self.finding.defined_by.iter();
            definers.any(|definer| definer.unit == needer.unit)
        };
        self.finding.needed_by.iter().all(defines)
    }
}

fn insertion(file: &str, offset: usize, text: String) -> Edit {
    Edit {
        file: file.into(),
        offset,
        length: 0,
        text,
    }
}

fn is_source(file: &str) -> bool {
    matches!(FileKind::of(file), Some(FileKind::Source(_)))
}

/// `text` has plain line ends. The file's first line tells which it has.
pub fn with_line_ends_of(file: &Blob, text: &str) -> String {
    let first_line = file.bytes().split_inclusive(|byte| *byte == b'\n').next();
    if first_line.is_some_and(|line| line.ends_with(b"\r\n")) {
        return text.replace('\n', "\r\n");
    }
    text.into()
}
