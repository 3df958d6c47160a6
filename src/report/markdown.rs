//! A run as GitHub-flavoured Markdown, for a pull request or a job summary.

use super::{
    change_summary,
    change_summary::ChangeSummary,
    grid,
    grid::Grid,
    plain, triage,
    triage::{Group, Totals, Triage},
};
use crate::model::{
    Run, Verdict,
    text::{and_list, count, printable},
};

/// A comment on GitHub may hold 65,536 characters. The rest is room for the legend and the caller's own words.
const BUDGET: usize = 58_000;
const GROUPS: usize = 10;
const LINES: usize = 4;
const SENTENCE: usize = 600;

pub(super) fn render(run: &Run, news: Option<&ChangeSummary>) -> String {
    let grids = Grid::all(run);
    let triage = Triage::of(&grids);
    let totals = Totals::of(&run.cells);
    let mut head = format!(
        "## linkfarm: {}\n\n",
        change_summary::headline(run, &totals, news).1
    );
    head += &format!("{}. Run {}.\n\n", totals.outcomes(), text(&run.id));
    for notice in triage::notices(run) {
        head += &format!("> **Note:** {}\n\n", text(notice));
    }

    let mut blocks = vec![
        news.map(changes).unwrap_or_default(),
        section("Unexpected", &triage.unexpected),
        section("Could not be told", &triage.indeterminate),
        section("Failing, with no expectation", &triage.unchecked),
        section("Known bugs that are fixed", &triage.fixed),
        section("Latent", &triage.latent),
        "### Matrix\n\n".into(),
    ];
    // If some cases must be left out, let them be the quiet ones.
    let (loud, quiet): (Vec<_>, Vec<_>) = grids.iter().partition(|grid| {
        grid.entries
            .iter()
            .any(|e| e.cell.verdict == Verdict::Unexpected)
    });
    blocks.extend(loud.iter().map(|grid| table(run, grid, true)));
    blocks.extend(quiet.iter().map(|grid| table(run, grid, grids.len() <= 3)));

    let mut out = head;
    let mut cut = false;
    for block in blocks {
        if out.len() + block.len() <= BUDGET {
            out += &block;
        } else {
            cut = true;
        }
    }
    if cut {
        out += "Some of this run does not fit here. The HTML report has all of it.\n\n";
    }
    out += "<details><summary>Legend and toolchains</summary>\n\n";
    for (term, meaning) in plain::legend(&grids) {
        out += &format!("- `{term}` {}\n", text(&meaning));
    }
    for name in grid::toolchains(run) {
        out.extend(
            run.toolchains
                .get(name)
                .map(|record| format!("- {}: {}\n", text(name), text(&record.label()))),
        );
    }
    out + "\n</details>\n"
}

fn changes(news: &ChangeSummary) -> String {
    let mut out = format!("### Changes\n\n{}\n\n", news.summary);
    out.extend(
        news.upgrades
            .iter()
            .take(GROUPS)
            .map(|upgrade| format!("- {}\n", text(&upgrade.sentence()))),
    );
    for item in news.items.iter().take(GROUPS) {
        out += &format!(
            "- **{}** {}. {}\n",
            item.change,
            text(item.symbol.unwrap_or(item.case)),
            text(&item.story)
        );
        out += &particulars(&triage::globs(item.ids.iter().copied()), &item.details);
    }
    out.extend(
        (news.items.len() > GROUPS).then(|| format!("- and {} more\n", news.items.len() - GROUPS)),
    );
    out + "\n"
}

/// The cells of a group and its notes, as an inner list.
fn particulars(globs: &[String], notes: &[&str]) -> String {
    let mut out = String::new();
    // Globs hold only names and punctuation, none of which can end a code span.
    let globs: Vec<_> = globs.iter().map(|glob| format!("`{glob}`")).collect();
    for lines in [globs, notes.iter().map(|note| text(note)).collect()] {
        out.extend(lines.iter().take(LINES).map(|line| format!("  - {line}\n")));
        out.extend(
            (lines.len() > LINES).then(|| format!("  - and {} more\n", lines.len() - LINES)),
        );
    }
    out
}

fn section(title: &str, groups: &[Group]) -> String {
    if groups.is_empty() {
        return String::new();
    }
    let mut out = format!(
        "### {title} ({})\n\n",
        count(triage::cell_count(groups), "cell")
    );
    for group in groups.iter().take(GROUPS) {
        let subject = if group.subject.is_empty() {
            String::new()
        } else {
            format!(" {}", text(group.subject))
        };
        out += &format!(
            "- **{}**{subject}: {}\n",
            group.cause,
            if group.finding.is_some() {
                prose(group.message)
            } else {
                text(group.message)
            }
        );
        out += &particulars(&group.globs(), &group.notes());
        out.extend(
            group
                .finding
                .map(|finding| format!("  - Fix: {}\n", prose(&finding.fix))),
        );
    }
    out.extend((groups.len() > GROUPS).then(|| format!("- and {} more\n", groups.len() - GROUPS)));
    out + "\n"
}

fn table(run: &Run, grid: &Grid, open: bool) -> String {
    let totals = Totals::of(grid.entries.iter().map(|entry| entry.cell));
    let open = if open { " open" } else { "" };
    let mut out = format!(
        "<details{open}><summary><b>{}</b> ({})</summary>\n\n",
        grid.case,
        totals.outcomes()
    );
    let record = run.cases.get(grid.case);
    out.extend(
        record
            .and_then(|record| record.title.as_ref())
            .map(|title| format!("{}\n\n", text(title))),
    );
    out += "| variant | profile |";
    for name in &grid.toolchains {
        let version = run
            .toolchains
            .get(*name)
            .map(|record| format!("<br>{}", text(&record.label())));
        out += &format!(" {}{} |", text(name), version.unwrap_or_default());
    }
    out += &format!(" |\n|{}\n", "---|".repeat(grid.toolchains.len() + 3));
    for row in plain::rows(grid) {
        out += &format!("| {} | {} |", text(row.variant), text(&row.profiles));
        for square in &row.squares {
            out += &match square {
                Some(square) if square.sign == Some('!') => format!(" **! {}** |", square.text),
                Some(plain::Square {
                    sign: Some(sign),
                    text,
                    ..
                }) => format!(" \\{sign} {text} |"),
                Some(square) => format!(" {} |", square.text),
                None => " |".into(),
            };
        }
        out += &format!(" {} |\n", row.pointer.map(String::from).unwrap_or_default());
    }
    out.push('\n');
    if let Some(record) = record {
        out.extend(
            record
                .explanation
                .iter()
                .map(|sentence| format!("{}\n\n", prose(sentence))),
        );
        if !record.safe_variants.is_empty() {
            out += &format!(
                "Safe in every cell: {}.\n\n",
                text(&and_list(&record.safe_variants))
            );
        }
    }
    out + "</details>\n\n"
}

/// A sentence of linkfarm's own, whose backticks mark code.
fn prose(sentence: &str) -> String {
    let escaped = text(sentence);
    let parts: Vec<_> = escaped.split("\\`").collect();
    if parts.len().is_multiple_of(2) {
        return escaped;
    }
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 1 {
            format!("<code>{part}</code>")
        } else {
            part.into()
        }
    };
    parts.into_iter().enumerate().map(part).collect()
}

/// Foreign text on one line, with nothing in it that Markdown, HTML or GitHub would act on.
pub fn text(text: &str) -> String {
    let text = printable(text);
    let text = text.trim();
    let mut out = String::new();
    for (at, c) in text.char_indices().take(SENTENCE) {
        let opens_block = || {
            matches!(c, '-' | '+' | '=' | '.' | ')')
                && text[..at].bytes().all(|b| b.is_ascii_digit())
        };
        match c {
            '\n' | '\t' => out.push(' '),
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            // GitHub finds mentions after it has undone escapes. An empty comment splits the text.
            '@' => out += "@<!---->",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => out.extend(['\\', c]),
            _ if opens_block() => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out.extend(text.chars().nth(SENTENCE).map(|_| '…'));
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample;

    #[test]
    fn the_news_comes_before_the_matrix() {
        let out = render(&sample::run(), None);
        let order = [
            "2 unexpected cells",
            "### Unexpected",
            "### Could not be told",
            "### Latent",
            "### Matrix",
        ];
        assert!(order.map(|part| out.find(part).expect(part)).is_sorted());
        assert!(
            out.contains("| inline | O2 O3 | ok L | **! undefined D** | ok L | ≠ |"),
            "{out}"
        );
    }

    #[test]
    fn foreign_text_stays_text() {
        let out = render(&sample::hostile(), None);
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
        let out = render(&run, None);
        assert!(out.len() < 65_536 && out.contains("does not fit here"));
    }
}
