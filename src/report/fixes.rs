//! What a search for fixes came to, in words.

use serde_json::{Value, json};

use super::markdown::{fence_for, text};
use crate::model::{
    Fix, Fixes,
    text::{and_list, count, printable, shortlist},
};

/// How many cells or toolchains are named.
const PLACES: usize = 4;

fn verdict(fix: &Fix) -> String {
    match &fix.remedy {
        Some(remedy) if fix.by_hand => format!("Change the build, which no patch does: {remedy}."),
        Some(remedy) => format!("Fix: {remedy}."),
        None if fix.rejected.is_empty() => {
            "No fix: linkfarm has no candidate for this finding.".into()
        }
        None => "No fix: none of the candidates works everywhere.".into(),
    }
}

fn rejections(fix: &Fix) -> Vec<String> {
    let rejected = fix.rejected.iter();
    rejected
        .map(|it| format!("Rejected: {}, because {}", it.candidate, it.why))
        .collect()
}

fn closing(fixes: &Fixes) -> Vec<String> {
    if fixes.findings.is_empty() {
        return vec!["There is no finding to fix.".into()];
    }
    let mended = fixes.findings.iter().filter(|fix| fix.remedy.is_some());
    let (mended, all) = (mended.count(), count(fixes.findings.len(), "finding"));
    let places = and_list(shortlist(&fixes.tried_on, PLACES));
    let mut sentences = vec![format!("{mended} of {all} fixed, as tried on {places}.")];
    if mended > 0 && !fixes.still_failing.is_empty() {
        let failing = and_list(shortlist(&fixes.still_failing, PLACES));
        sentences.push(format!("Still failing, for another cause: {failing}."));
    }
    sentences.extend_from_slice(&fixes.notes);
    if !fixes.patch.is_empty() {
        let folder = &fixes.folder;
        sentences.push(format!(
            "The patch is not applied. `patch -p1` applies it in {folder}."
        ));
    }
    sentences
}

/// Everything but the patch.
pub fn terminal(fixes: &Fixes) -> String {
    let mut lines = Vec::new();
    for fix in &fixes.findings {
        lines.push(format!("{} `{}`", fix.kind, fix.display));
        let details = rejections(fix).into_iter().chain([verdict(fix)]);
        lines.extend(details.map(|line| format!("  {line}")));
    }
    lines.extend(closing(fixes));
    lines.join("\n")
}

/// For the component `fixes` of the HTML templates.
pub fn for_page(fixes: &Fixes) -> Value {
    let finding = |fix: &Fix| {
        json!({
            "kind": fix.kind,
            "display": fix.display,
            "works": fix.remedy.is_some(),
            "verdict": verdict(fix),
            "rejections": rejections(fix),
        })
    };
    let class = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'@', ..] => "off",
        [b'+', ..] => "good",
        [b'-', ..] => "bad",
        _ => "kept",
    };
    let lines = fixes.patch.lines().map(|line| (class(line), line));
    json!({
        "findings": fixes.findings.iter().map(finding).collect::<Vec<_>>(),
        "lines": lines.collect::<Vec<_>>(),
        "closing": closing(fixes),
    })
}

pub fn markdown(fixes: &Fixes) -> Vec<String> {
    let mut blocks = vec!["### Tested fixes\n\n".to_owned()];
    for fix in &fixes.findings {
        let (name, verdict) = (text(&fix.display), text(&verdict(fix)));
        blocks.push(format!("- **{}** {name}: {verdict}\n", fix.kind));
    }
    blocks.push(format!("\n{}\n\n", text(&closing(fixes).join(" "))));
    if !fixes.patch.is_empty() {
        let fence = fence_for(&fixes.patch);
        blocks.push(format!(
            "{fence}diff\n{}{fence}\n\n",
            printable(&fixes.patch)
        ));
    }
    blocks
}
