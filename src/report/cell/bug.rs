//! A bug report in Markdown, ready to paste.

use super::{Subject, dockerfile, nearest::Contrast, script};
use crate::{
    model::{
        Files, Finding, FindingKind, Outcome, StepLog, ToolchainRecord,
        text::{count, printable, shell_line},
    },
    report::{glossary, markdown::text},
    rules::{self, Suspect},
    store::change,
};

pub const FILE: &str = "report.md";

/// An issue on GitHub holds 65,536 characters.
const SOURCE_BYTES: usize = 40_000;
const OUTPUT_LINES: usize = 40;
const RECORDS: usize = 12;

/// Why a finding is no bug of the compiler, where it is none.
fn rule_broken(subject: Subject, finding: &Finding) -> Option<&'static str> {
    let suspect = Suspect {
        finding,
        records: &subject.cell.symbols,
        toolchains: subject.toolchains().len(),
    };
    (rules::rule(finding.kind).fault_of_program)(&suspect)
}

/// A warning, if the findings put the fault in the program. A crash is always the compiler's.
pub fn program_at_fault(subject: Subject) -> Option<String> {
    let outcome = subject.cell.outcome;
    if outcome == Outcome::CompilerCrash {
        return None;
    }
    for finding in subject.findings() {
        // What has done no harm does not explain a failure.
        if finding.latent && outcome != Outcome::Ok {
            continue;
        }
        let Some(rule) = rule_broken(subject, finding) else {
            continue;
        };
        let Finding {
            kind, display, fix, ..
        } = finding;
        return Some(format!(
            "The finding {kind} on {display} means that the program is at fault, not the compiler. {rule} {fix}"
        ));
    }
    None
}

/// A fence that nothing in `body` can close.
fn fenced(language: &str, body: &str) -> String {
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}\n\n",
        printable(body).trim_end()
    )
}

pub fn render(
    subject: Subject,
    sources: &Files,
    commands: &str,
    nearest: Option<&Contrast>,
) -> String {
    let mut out = format!("# {}\n\n", text(&title(subject)));
    if let Some(warning) = program_at_fault(subject) {
        out += &format!("> **Warning:** {}\n\n", text(&warning));
    }
    out += &format!("## Versions\n\n{}", versions(subject));
    out += &format!("## Expected\n\n{}", expected(subject, nearest));
    out += &format!("## Actual\n\n{}", actual(subject));
    out += &format!("## To reproduce\n\n{}", fenced("sh", commands));
    out += &format!(
        "`{}` runs these commands, and `{}` installs the compiler for it.\n\n",
        script::FILE,
        dockerfile::FILE
    );
    out += &format!("## Sources\n\n{}", source_listings(sources));
    let Subject { run, cell, .. } = subject;
    let origin = format!(
        "Found by linkfarm {} as {}, in run {}.",
        run.linkfarm, cell.id, run.id
    );
    out + &text(&origin) + "\n"
}

fn title(subject: Subject) -> String {
    let (cell, compiler) = (subject.cell, subject.compiler());
    let mut title = format!("{compiler}: {} at {}", cell.outcome, cell.id.profile);
    if let Some(finding) = subject.findings().first() {
        title += &format!(" ({} on {})", finding.kind, finding.display);
    }
    title
}

/// Each file that is text and still fits, in full.
fn source_listings(sources: &Files) -> String {
    let mut out = String::new();
    let mut room = SOURCE_BYTES;
    for (path, blob) in sources {
        out += &format!("### {}\n\n", text(path));
        let bytes = blob.bytes();
        match std::str::from_utf8(bytes) {
            Ok(source) if source.len() <= room && !source.contains('\0') => {
                let is_c = path.ends_with(".c") || path.ends_with(".cl");
                out += &fenced(if is_c { "c" } else { "cpp" }, source);
                room -= source.len();
            }
            _ => out += &format!("To be attached: {}.\n\n", count(bytes.len(), "byte")),
        }
    }
    out
}

fn versions(subject: Subject) -> String {
    let mut out = String::new();
    for name in subject.toolchains() {
        if let Some(record) = subject.run.toolchains.get(name) {
            out += &fenced("text", &version_lines(record).join("\n"));
        }
    }
    out
}

fn version_lines(record: &ToolchainRecord) -> Vec<String> {
    let mut lines = vec![record.banner.clone(), format!("Target: {}", record.triple)];
    if let Some(version) = &record.hip_version {
        lines.push(format!("HIP: {version}"));
    }
    if let Some(recipe) = &record.recipe
        && let Some(suite) = recipe.args.get("SUITE")
    {
        lines.push(format!("System: Debian {suite}"));
    }
    if let Some(image) = &record.image {
        lines.push(format!("Image: {image}"));
    }
    for (package, version) in &record.packages {
        lines.push(format!("{package} {version}"));
    }
    lines
}

fn list(items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let mut out = String::new();
    for item in items {
        out += &format!("- {}\n", text(item));
    }
    out + "\n"
}

fn expected(subject: Subject, nearest: Option<&Contrast>) -> String {
    let is_about_inlining = subject
        .findings()
        .iter()
        .any(|finding| finding.kind == FindingKind::FailedInlining);
    let hope = if is_about_inlining {
        "no call to an `always_inline` function is left"
    } else {
        "nothing is left undefined"
    };
    let mut out = format!("Every command succeeds, and {hope}.\n\n");
    if !subject.cell.mismatches.is_empty() {
        out += "Against the case's own expectations:\n\n";
        out += &list(&subject.cell.mismatches);
    }
    if let Some(nearest) = nearest
        && nearest.outcome == Outcome::Ok
    {
        out += "It works with this change:\n\n";
        out += &list(&nearest.differs);
    }
    out
}

fn actual(subject: Subject) -> String {
    let outcome = subject.cell.outcome;
    let mut out = format!("`{outcome}`: {}.\n\n", glossary::outcome(outcome));
    if let Some(step) = subject.failed_step() {
        out += &fenced("console", &transcript(step));
    }
    let findings = subject.findings();
    if findings.is_empty() {
        return out;
    }
    for finding in findings {
        // Messages mark names with backquotes, which escaping would show.
        out += &format!("{}\n\n", text(&finding.message.replace('`', "")));
    }
    let mut fates = Vec::new();
    for record in subject.records().into_iter().take(RECORDS) {
        let symbol = change::subject(record);
        fates.push(format!("{symbol}: {}, {}", record.linkage, record.inlining));
    }
    out + &list(&fates)
}

fn transcript(step: &StepLog) -> String {
    let mut out = format!("$ {}\n", shell_line(&step.argv));
    for line in step.output.lines().take(OUTPUT_LINES) {
        out += &format!("{line}\n");
    }
    if step.output.lines().nth(OUTPUT_LINES).is_some() {
        out += "[...]\n";
    }
    out + &format!("[{}]", step.status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_cannot_close_its_fence() {
        assert_eq!(
            fenced("c", "/*\n````\n*/\n"),
            "`````c\n/*\n````\n*/\n`````\n\n"
        );
    }
}
