//! A run as GitHub-flavoured Markdown, for a pull request or a job summary.

use super::{
    change_summary,
    change_summary::ChangeSummary,
    grid,
    grid::Grid,
    plain,
    plain::Square,
    triage,
    triage::{Group, Totals, Triage},
    varied,
};
use crate::model::{
    CaseRecord, Run, Verdict,
    text::{and_list, count, printable, shortlist_lines},
};

/// A comment on GitHub may hold 65,536 characters. The rest is room for the legend and the caller's own words.
const BUDGET: usize = 58_000;
const GROUPS: usize = 10;
const LINES: usize = 4;
const SENTENCE: usize = 600;
/// Up to this many cases, every table is unfolded.
const UNFOLDED_CASES: usize = 3;

pub(super) fn render(run: &Run, grids: &[Grid], news: Option<&ChangeSummary>) -> String {
    let mut out = head(run, news);
    let mut is_cut = false;
    for block in blocks(run, grids, news) {
        if out.len() + block.len() <= BUDGET {
            out += &block;
        } else {
            is_cut = true;
        }
    }
    if is_cut {
        out += "Some of this run does not fit here. The HTML report has all of it.\n\n";
    }
    out + &legend(run, grids)
}

fn head(run: &Run, news: Option<&ChangeSummary>) -> String {
    let totals = Totals::of(&run.cells);
    let (_, headline) = change_summary::headline(run, &totals, news);
    let mut out = format!("## linkfarm: {headline}\n\n");
    out += &format!("{}. Run {}.\n\n", totals.outcomes(), text(&run.id));
    for notice in triage::notices(run) {
        out += &format!("> **Note:** {}\n\n", text(notice));
    }
    out
}

/// The parts that may be left out, the most important first.
fn blocks(run: &Run, grids: &[Grid], news: Option<&ChangeSummary>) -> Vec<String> {
    let triage = Triage::of(grids);
    let mut blocks = vec![
        news.map(changes).unwrap_or_default(),
        section("Unexpected", &triage.unexpected),
        section("Could not be told", &triage.indeterminate),
        section("Failing, with no expectation", &triage.unchecked),
        section("Known bugs that are fixed", &triage.fixed),
        section("Latent", &triage.latent),
        section("Not checked", &triage.not_checked),
        "### Matrix\n\n".into(),
    ];
    let (loud, quiet): (Vec<_>, Vec<_>) = grids
        .iter()
        .partition(|grid| grid.cells().any(|cell| cell.verdict == Verdict::Unexpected));
    for grid in loud {
        blocks.push(case(run, grid, true));
    }
    for grid in quiet {
        blocks.push(case(run, grid, grids.len() <= UNFOLDED_CASES));
    }
    blocks.extend(grids.iter().filter_map(varied_functions));
    blocks
}

fn varied_functions(grid: &Grid) -> Option<String> {
    let table = varied::Table::of(grid)?;
    let mut out = format!("### Varied in {}\n\n", text(grid.case));
    let functions = table.functions.iter();
    for line in shortlist_lines(
        functions.map(|(name, about)| text(&format!("{name}: {about}"))),
        GROUPS,
    ) {
        out += &format!("- {line}\n");
    }
    let rule = " --- |".repeat(2 + table.toolchains.len());
    out += &format!(
        "\n| {} | | {} |\n|{rule}\n",
        varied::HEADING,
        table.toolchains.join(" | ")
    );
    for row in &table.rows {
        out += &format!(
            "| {} | {} | {} |\n",
            row.variant,
            row.profile,
            row.squares.join(" | ")
        );
    }
    Some(format!("{out}\n{}\n\n", table.legend.join(" ")))
}

fn legend(run: &Run, grids: &[Grid]) -> String {
    let mut out = "<details><summary>Legend and toolchains</summary>\n\n".to_owned();
    for (term, meaning) in plain::legend(grids) {
        out += &format!("- `{term}` {}\n", text(&meaning));
    }
    for name in grid::toolchains(run) {
        if let Some(record) = run.toolchains.get(name) {
            out += &format!("- {}: {}\n", text(name), text(&record.label()));
        }
    }
    out + "\n</details>\n"
}

fn changes(news: &ChangeSummary) -> String {
    let mut out = format!("### Changes\n\n{}\n\n", news.summary);
    for upgrade in news.upgrades.iter().take(GROUPS) {
        out += &format!("- {}\n", text(&upgrade.sentence()));
    }
    for item in shortlist_lines(news.items.iter().map(change), GROUPS) {
        out += &format!("- {item}\n");
    }
    out + "\n"
}

fn change(item: &change_summary::Item) -> String {
    let subject = text(item.symbol.unwrap_or(item.case));
    let globs = triage::globs(item.ids.iter().copied());
    let mut out = format!("**{}** {subject}. {}", item.change, text(&item.story));
    out += &particulars(&globs, &item.details);
    out
}

/// The cells of a group and its notes, as an inner list. Each line starts with its line break.
fn particulars(globs: &[String], notes: &[&str]) -> String {
    // Globs hold only names and punctuation, none of which can end a code span.
    let mut lines = shortlist_lines(globs.iter().map(|glob| format!("`{glob}`")), LINES);
    lines.extend(shortlist_lines(notes.iter().map(|note| text(note)), LINES));
    lines.iter().map(|line| format!("\n  - {line}")).collect()
}

fn section(title: &str, groups: &[Group]) -> String {
    if groups.is_empty() {
        return String::new();
    }
    let cells = count(triage::cell_count(groups), "cell");
    let mut out = format!("### {title} ({cells})\n\n");
    for item in shortlist_lines(groups.iter().map(group), GROUPS) {
        out += &format!("- {item}\n");
    }
    out + "\n"
}

fn group(group: &Group) -> String {
    let mut out = format!("**{}**", group.cause);
    if !group.subject.is_empty() {
        out += &format!(" {}", text(&group.subject));
    }
    // Without a finding, the message is a compiler's, and its backticks mark nothing.
    let message = if group.finding.is_some() {
        prose(group.message)
    } else {
        text(group.message)
    };
    out += &format!(": {message}");
    out += &particulars(&group.globs(), &group.notes());
    if let Some(finding) = group.finding {
        out += &format!("\n  - Fix: {}", prose(&finding.fix));
    }
    out
}

fn case(run: &Run, grid: &Grid, is_unfolded: bool) -> String {
    let open = if is_unfolded { " open" } else { "" };
    let outcomes = Totals::of(grid.cells()).outcomes();
    let mut out = format!(
        "<details{open}><summary><b>{}</b> ({outcomes})</summary>\n\n",
        grid.case
    );
    let unrecorded = CaseRecord::default();
    let record = grid.record.unwrap_or(&unrecorded);
    if let Some(title) = &record.title {
        out += &format!("{}\n\n", text(title));
    }
    out += &table(run, grid);
    for sentence in plain::spellings(grid).iter().chain(&record.explanation) {
        out += &format!("{}\n\n", prose(sentence));
    }
    if !record.safe_variants.is_empty() {
        let safe = text(&and_list(&record.safe_variants));
        out += &format!("Safe in every cell: {safe}.\n\n");
    }
    out + "</details>\n\n"
}

fn table(run: &Run, grid: &Grid) -> String {
    let mut out = "| variant | profile |".to_owned();
    for name in &grid.toolchains {
        out += &format!(" {}", text(name));
        if let Some(record) = run.toolchains.get(*name) {
            out += &format!("<br>{}", text(&record.label()));
        }
        out += " |";
    }
    out += &format!(" |\n|{}\n", "---|".repeat(grid.toolchains.len() + 3));
    for row in plain::rows(grid) {
        out += &format!("| {} | {} |", text(row.variant), text(&row.profiles));
        for held in &row.squares {
            match held {
                Some(held) => out += &format!(" {} |", square(held)),
                None => out += " |",
            }
        }
        out += &format!(" {} |\n", row.pointer.map(String::from).unwrap_or_default());
    }
    out + "\n"
}

fn square(square: &Square) -> String {
    match square.sign {
        Some(sign) if square.is_unexpected() => format!("**{sign} {}**", square.text),
        Some(sign) => format!("\\{sign} {}", square.text),
        None => square.text.clone(),
    }
}

/// A sentence of linkfarm's own, whose backticks mark code.
fn prose(sentence: &str) -> String {
    const BACKTICK: &str = "\\`";
    let escaped = text(sentence);
    let are_paired = escaped.matches(BACKTICK).count().is_multiple_of(2);
    if !are_paired {
        return escaped;
    }
    let mut out = String::new();
    for (index, part) in escaped.split(BACKTICK).enumerate() {
        if index.is_multiple_of(2) {
            out += part;
        } else {
            out += &format!("<code>{part}</code>");
        }
    }
    out
}

/// The fence of a code block, which nothing in `body` can close.
pub(super) fn fence_for(body: &str) -> String {
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(longest.max(2) + 1)
}

/// Foreign text on one line, with nothing in it that Markdown, HTML or GitHub would act on.
pub fn text(text: &str) -> String {
    let text = printable(text);
    let text = text.trim();
    // Only here can a mark open a list or underline a heading.
    let after_leading_digits = text.find(|c: char| !c.is_ascii_digit());
    let mut out = String::new();
    for (at, c) in text.char_indices().take(SENTENCE) {
        match c {
            '\n' | '\t' => out.push(' '),
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            // GitHub finds mentions after it has undone escapes. An empty comment splits the text.
            '@' => out += "@<!---->",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => out.extend(['\\', c]),
            '-' | '+' | '=' | '.' | ')' if after_leading_digits == Some(at) => {
                out.extend(['\\', c])
            }
            _ => out.push(c),
        }
    }
    if text.chars().nth(SENTENCE).is_some() {
        out.push('…');
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample;

    fn rendered(run: &Run) -> String {
        render(run, &Grid::all(run), None)
    }

    #[test]
    fn the_news_comes_before_the_matrix() {
        let out = rendered(&sample::run());
        let order = [
            "2 unexpected cells",
            "### Unexpected",
            "### Could not be told",
            "### Latent",
            "### Matrix",
        ];
        assert!(order.map(|part| out.find(part).expect(part)).is_sorted());
        assert!(
            out.contains("| inline | O2 O3 | ok, latent, 1 call left | **! undefined, discarded** | ok, latent, 1 call left | ≠ |"),
            "{out}"
        );
    }

    #[test]
    fn foreign_text_stays_text() {
        let out = rendered(&sample::hostile());
        assert!(out.contains(
            r#"&lt;script&gt;alert("x")&lt;/script&gt; 'a' \| \`b\` \*c\* \]\]&gt; \\x1b\[31m"#
        ));
        assert!(!out.contains("<script") && !out.contains('\x1b'));
        for row in out.lines().filter(|line| line.starts_with('|')) {
            assert_eq!(row.replace("\\|", "").matches('|').count(), 7, "{row}");
        }
        assert_eq!(
            [text("1. a\nb"), text("- @all")],
            ["1\\. a b", "\\- @<!---->all"]
        );
    }

    #[test]
    fn a_large_run_fits_a_comment_and_says_so() {
        let mut run = sample::run();
        let cells = std::mem::take(&mut run.cells);
        for n in 0..300 {
            run.cells.extend(cells.iter().cloned().map(|mut cell| {
                cell.id.case += &n.to_string();
                cell
            }));
        }
        let out = rendered(&run);
        assert!(out.len() < 65_536 && out.contains("does not fit here"));
    }
}
