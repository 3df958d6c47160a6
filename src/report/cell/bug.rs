//! A bug report in Markdown, ready to paste.

use super::{Subject, checks, dockerfile, nearest::Contrast, script};
use crate::{
    model::{
        Files, Finding, FindingKind, Matrix, Outcome, Source, StepLog, ToolchainRecord, Verdict,
        text::{and_list, count, file_name, printable, shell_line},
    },
    report::{
        glossary,
        markdown::{fence_for, text},
    },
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

fn fenced(language: &str, body: &str) -> String {
    let fence = fence_for(body);
    format!(
        "{fence}{language}\n{}\n{fence}\n\n",
        printable(body).trim_end()
    )
}

pub fn render(
    subject: Subject,
    matrix: &Matrix,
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
    if let Some(unseen) = unseen_by_the_script(subject) {
        out += &format!("{unseen}\n\n");
    }
    out += &wrappers(subject, matrix);
    out += &format!("## Sources\n\n{}", source_listings(sources));
    let Subject { run, cell, .. } = subject;
    let origin = format!(
        "Found by linkfarm {} as {}, in run {}.",
        run.linkfarm, cell.id, run.id
    );
    out + &text(&origin) + "\n"
}

/// A sentence for a cell that is wrong in a way that its script does not look for.
pub(super) fn unseen_by_the_script(subject: Subject) -> Option<&'static str> {
    let cell = subject.cell;
    let is_wrong = cell.verdict == Verdict::Unexpected || !cell.findings.is_empty();
    (cell.outcome == Outcome::Ok && is_wrong && checks::of(subject).is_empty())
        .then_some("What is wrong here makes no command fail, so the script exits 0.")
}

/// A program that comes from a recipe exists on no reader's machine. This shows it, and the files that it names.
fn wrappers(subject: Subject, matrix: &Matrix) -> String {
    let mut shown = Files::new();
    for step in subject.steps() {
        let spec = matrix.toolchains.get(&step.toolchain);
        let Some(Source::Container(recipe)) = spec.map(|spec| &spec.source) else {
            continue;
        };
        let program = step.argv.first().map(|program| file_name(program));
        let mut files = recipe.files.iter();
        let Some((path, wrapper)) = files.find(|(path, _)| Some(file_name(path)) == program) else {
            continue;
        };
        shown.insert(path.clone(), wrapper.clone());
        for (other, blob) in &recipe.files {
            if wrapper.text().contains(file_name(other)) {
                shown.insert(other.clone(), blob.clone());
            }
        }
    }
    if shown.is_empty() {
        return String::new();
    }
    format!(
        "## The compiler's wrapper\n\nThe commands start the compiler through a script that adds flags. \
         `{}` installs it from these files.\n\n{}",
        dockerfile::FILE,
        source_listings(&shown)
    )
}

fn title(subject: Subject) -> String {
    let (cell, compiler) = (subject.cell, subject.compiler());
    let mut title = format!("{compiler}: {} at {}", cell.outcome, cell.id.profile);
    let finding = subject.findings().into_iter().next();
    match (finding, cell.breaches.first()) {
        (Some(finding), breach) if !finding.latent || breach.is_none() => {
            title += &format!(" ({} on {})", finding.kind, finding.display);
        }
        (_, Some(breach)) => title += &format!(", with {breach}"),
        _ => {}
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
                out += &fenced(language_of(path, source), source);
                room -= source.len();
            }
            _ => out += &format!("To be attached: {}.\n\n", count(bytes.len(), "byte")),
        }
    }
    out
}

fn language_of(path: &str, source: &str) -> &'static str {
    if source.starts_with("#!") {
        "sh"
    } else if path.ends_with(".c") || path.ends_with(".cl") {
        "c"
    } else {
        "cpp"
    }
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
    let checks = checks::of(subject);
    let hope = if !checks.is_empty() {
        text(&and_list(checks.iter().map(checks::Check::hope))).to_string()
    } else if is_about_inlining {
        "no call is left to a function that must be inlined".into()
    } else {
        "nothing is left undefined".into()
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
    if findings.is_empty() && subject.cell.wrong_values().next().is_none() {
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
        let left = record
            .call_sites
            .iter()
            .filter(|call| call.inlined == Some(false));
        let mut remarks = left.filter_map(|call| call.remark.as_ref());
        if record.has_calls_left()
            && !record.deferred
            && let Some(remark) = remarks.next_back()
        {
            fates.push(format!("The compiler says: {remark}"));
        }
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
