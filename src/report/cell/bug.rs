//! A bug report in Markdown, ready to paste.

use super::{Subject, dockerfile, nearest::Contrast, script};
use crate::{
    model::{
        Files, Finding, FindingKind, Outcome, Reason, Status,
        text::{count, printable, shell_line},
    },
    report::{glossary, markdown::text},
    store::change,
};

pub const FILE: &str = "report.md";

/// An issue on GitHub holds 65,536 characters.
const SOURCE_BYTES: usize = 40_000;
const OUTPUT_LINES: usize = 40;

/// Why a finding is no bug of the compiler, where it is none.
fn rule_broken(subject: Subject, finding: &Finding) -> Option<&'static str> {
    Some(match finding.kind {
        FindingKind::DiscardableDefinition => {
            "An inline function or a template must be defined in every unit that uses it, and a compiler may \
             drop its copy from any of them."
        }
        FindingKind::InlineWithoutDefinition => {
            "A C99, OpenCL or gnu_inline body only serves inlining, and one unit must hold an external definition."
        }
        FindingKind::InternalDefinition => {
            "A definition with internal linkage cannot serve another unit."
        }
        FindingKind::MissingOverload => "The program uses an overload that it never defines.",
        FindingKind::DuplicateDefinition => {
            "A symbol that is not inline may have only one definition."
        }
        FindingKind::HiddenSymbol => "A hidden symbol cannot be used from outside its library.",
        FindingKind::NeedsRdc => {
            "Device code reaches another unit only with -fgpu-rdc, at the compile and the link."
        }
        FindingKind::MissingKernel => {
            "A kernel that is launched must be defined or instantiated for the device."
        }
        // Two compilers that spell one declaration differently disagree about the ABI.
        FindingKind::ManglingMismatch if subject.toolchains().len() > 1 => return None,
        FindingKind::ManglingMismatch => {
            "The units declare the function differently, or spell its name by hand."
        }
        FindingKind::FailedInlining => {
            let records = subject
                .cell
                .symbols
                .iter()
                .filter(|record| record.name == finding.symbol);
            let mut reasons = records
                .flat_map(|record| &record.call_sites)
                .map(|site| site.reason);
            let is_impossible = |reason| {
                use Reason::{Incompatible, Interposable, NoBody, NotInlinable, Recursive};
                matches!(
                    reason,
                    NoBody | Recursive | Incompatible | Interposable | NotInlinable
                )
            };
            if !finding.defined_by.is_empty() && !reasons.any(is_impossible) {
                return None;
            }
            "It demands inlining where that cannot be done."
        }
    })
}

/// A warning, if the findings put the fault in the program. A crash is always the compiler's.
pub fn program_at_fault(subject: Subject) -> Option<String> {
    let outcome = subject.cell.outcome;
    let explains = |finding: &&Finding| !finding.latent || outcome == Outcome::Ok;
    let mut findings = subject
        .findings()
        .into_iter()
        .filter(explains)
        .filter(|_| outcome != Outcome::CompilerCrash);
    findings.find_map(|finding| {
        let (rule, Finding { kind, display, fix, .. }) = (rule_broken(subject, finding)?, finding);
        Some(format!("The finding {kind} on {display} means that the program is at fault, not the compiler. {rule} {fix}"))
    })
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
    let cell = subject.cell;
    let about = subject
        .findings()
        .first()
        .map(|finding| format!(" ({} on {})", finding.kind, finding.display));
    let title = format!(
        "{}: {} at {}{}",
        subject.compiler(),
        cell.outcome,
        cell.id.profile,
        about.unwrap_or_default()
    );
    let mut out = format!("# {}\n\n", text(&title));
    out.extend(
        program_at_fault(subject).map(|warning| format!("> **Warning:** {}\n\n", text(&warning))),
    );
    out += &format!("## Versions\n\n{}", versions(subject));
    out += &format!("## Expected\n\n{}", expected(subject, nearest));
    out += &format!("## Actual\n\n{}", actual(subject));
    out += &format!("## To reproduce\n\n{}", fenced("sh", commands));
    out += &format!(
        "`{}` runs these commands, and `{}` installs the compiler for it.\n\n## Sources\n\n",
        script::FILE,
        dockerfile::FILE
    );
    let mut room = SOURCE_BYTES;
    for (path, blob) in sources {
        let source = std::str::from_utf8(blob.bytes())
            .ok()
            .filter(|s| s.len() <= room && !s.contains('\0'));
        out += &format!("### {}\n\n", text(path));
        out += &match source {
            Some(source) => fenced(
                if path.ends_with(".c") || path.ends_with(".cl") {
                    "c"
                } else {
                    "cpp"
                },
                source,
            ),
            None => format!("To be attached: {}.\n\n", count(blob.bytes().len(), "byte")),
        };
        room -= source.map_or(0, str::len);
    }
    out + &text(&format!(
        "Found by linkfarm {} as {}, in run {}.",
        subject.run.linkfarm, cell.id, subject.run.id
    )) + "\n"
}

fn versions(subject: Subject) -> String {
    let mut out = String::new();
    for record in subject
        .toolchains()
        .into_iter()
        .filter_map(|name| subject.run.toolchains.get(name))
    {
        let mut lines = vec![record.banner.clone(), format!("Target: {}", record.triple)];
        lines.extend(
            record
                .hip_version
                .iter()
                .map(|version| format!("HIP: {version}")),
        );
        let suite = record
            .recipe
            .as_ref()
            .and_then(|recipe| recipe.args.get("SUITE"));
        lines.extend(suite.map(|suite| format!("System: Debian {suite}")));
        lines.extend(record.image.iter().map(|image| format!("Image: {image}")));
        lines.extend(
            record
                .packages
                .iter()
                .map(|(name, version)| format!("{name} {version}")),
        );
        out += &fenced("text", &lines.join("\n"));
    }
    out
}

fn list<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    let list: String = items
        .into_iter()
        .map(|item| format!("- {}\n", text(item)))
        .collect();
    if list.is_empty() { list } else { list + "\n" }
}

fn expected(subject: Subject, nearest: Option<&Contrast>) -> String {
    let is_about_inlining = subject
        .findings()
        .iter()
        .any(|finding| finding.kind == FindingKind::FailedInlining);
    let mut out = format!(
        "Every command succeeds, and {}.\n\n",
        if is_about_inlining {
            "no call to an `always_inline` function is left"
        } else {
            "nothing is left undefined"
        }
    );
    if !subject.cell.mismatches.is_empty() {
        out += &format!(
            "Against the case's own expectations:\n\n{}",
            list(&subject.cell.mismatches)
        );
    }
    if let Some(nearest) = nearest.filter(|nearest| nearest.outcome == Outcome::Ok) {
        out += &format!("It works with this change:\n\n{}", list(&nearest.differs));
    }
    out
}

fn actual(subject: Subject) -> String {
    let cell = subject.cell;
    let mut out = format!(
        "`{}`: {}.\n\n",
        cell.outcome,
        glossary::outcome(cell.outcome)
    );
    if let Some(step) = subject.steps().find(|step| step.status != Status::Exit(0)) {
        let output = step
            .output
            .lines()
            .take(OUTPUT_LINES)
            .map(|line| format!("{line}\n"));
        let cut = if step.output.lines().nth(OUTPUT_LINES).is_some() {
            "[...]\n"
        } else {
            ""
        };
        let session = format!(
            "$ {}\n{}{cut}[{}]",
            shell_line(&step.argv),
            output.collect::<String>(),
            step.status
        );
        out += &fenced("console", &session);
    }
    let findings = subject.findings();
    // Messages mark names with backquotes, which escaping would show.
    out.extend(
        findings
            .iter()
            .map(|finding| format!("{}\n\n", text(&finding.message.replace('`', "")))),
    );
    let fates = subject
        .records()
        .into_iter()
        .filter(|_| !findings.is_empty())
        .take(12);
    let fates: Vec<String> = fates
        .map(|record| {
            format!(
                "{}: {}, {}",
                change::subject(record),
                record.linkage,
                record.inlining
            )
        })
        .collect();
    out + &list(&fates)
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
