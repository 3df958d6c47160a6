//! The tables and sentences of `toolchains`.

use std::{collections::BTreeMap, path::Path};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    engine::OwnImage,
    model::{
        ToolchainRecord,
        text::{and_list, count, printable},
    },
    report::terminal::{
        Screen,
        page::{Page, Style, one_line},
    },
};

/// How much of an error the table shows in place of a compiler.
const ERROR_WIDTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    Ready,
    /// Ready, after an update that found something newer.
    Updated,
    /// Ready, after an update that found nothing newer.
    Unchanged,
    NotBuilt,
    /// Its error says why.
    Unavailable,
}

#[derive(Debug, Serialize)]
pub struct ToolchainStatus {
    pub name: String,
    pub state: State,
    /// Whether a bare `linkfarm run` uses it.
    pub default: bool,
    pub floating: bool,
    /// What its image holds that is not free software.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub non_free: Option<String>,
    /// The one release that its recipe asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    pub source: String,
    #[serde(flatten)]
    pub record: ToolchainRecord,
}

impl ToolchainStatus {
    /// There are too many of these to give each a row.
    fn is_unused_point_release(&self) -> bool {
        self.release.is_some()
            && self.non_free.is_none()
            && !self.default
            && self.record.image.is_none()
    }

    fn row(&self) -> [String; 4] {
        let mark = if self.default { '*' } else { ' ' };
        [
            format!("{mark} {}", self.name),
            self.state.to_string(),
            self.compiler(),
            self.source.clone(),
        ]
    }

    fn compiler(&self) -> String {
        if let Some(error) = &self.record.error {
            let first_line = error.lines().next().unwrap_or("");
            return console::truncate_str(first_line, ERROR_WIDTH, "…").into();
        }
        if self.state == State::NotBuilt {
            return String::new();
        }
        self.record.label()
    }
}

pub fn json(statuses: &[ToolchainStatus]) -> Value {
    json!({ "toolchains": statuses })
}

/// Every toolchain of the matrix.
pub fn render_all(statuses: &[ToolchainStatus], screen: Screen) -> String {
    let (releases, rows): (Vec<_>, Vec<_>) =
        statuses.iter().partition(|it| it.is_unused_point_release());
    let mut text = status_table(rows, screen);
    if !releases.is_empty() {
        let names = and_list(releases.iter().map(|status| &status.name));
        let mut page = Page::new(screen);
        page.prose(
            0,
            Style::Plain,
            &format!("There are also the point releases {names}."),
        );
        text += &format!("\n{}", page.finish());
    }
    text + "\n* used by a bare `linkfarm run`. An image is built when it is first needed.\n"
}

/// Those that were built or updated. Only an update can have none.
pub fn render_chosen(statuses: &[ToolchainStatus], screen: Screen) -> String {
    if statuses.is_empty() {
        return "No floating toolchain is in use.\n".into();
    }
    status_table(statuses, screen)
}

/// The errors of those that cannot be used, as one message.
pub fn failures(statuses: &[ToolchainStatus]) -> Option<String> {
    let mut lines = Vec::new();
    for status in statuses {
        if let Some(error) = &status.record.error {
            lines.push(format!("{}: {error}", status.name));
        }
    }
    if lines.len() <= 1 {
        return lines.pop();
    }
    let failed = count(lines.len(), "toolchain");
    Some(format!("{failed} failed\n{}", lines.join("\n")))
}

fn status_table<'a>(
    statuses: impl IntoIterator<Item = &'a ToolchainStatus>,
    screen: Screen,
) -> String {
    let head = ["  toolchain", "state", "compiler", "from"];
    table(head, statuses.into_iter().map(ToolchainStatus::row), screen)
}

/// `images` has the id of each toolchain's image.
pub fn render_saved(images: &BTreeMap<String, String>, file: &Path) -> String {
    let (names, file) = (and_list(images.keys()), file.to_string_lossy());
    format!("Saved {names} to {}.\n", printable(&file))
}

pub fn render_loaded(images: &[String]) -> String {
    let mut text = String::new();
    for name in images {
        text += &format!("Loaded {}\n", printable(name));
    }
    text
}

pub struct Pruned {
    pub removed: Vec<OwnImage>,
    pub kept: usize,
    pub dry_run: bool,
    /// Why the engine would not remove some that nothing needs.
    pub refusals: Vec<String>,
}

impl Pruned {
    pub fn json(&self) -> Value {
        json!({ "removed": self.removed, "kept": self.kept, "dry_run": self.dry_run })
    }

    pub fn render(&self, screen: Screen) -> String {
        let verb = if self.dry_run {
            "Would remove"
        } else {
            "Removed"
        };
        let images = count(self.removed.len(), "image");
        let summary = format!("{verb} {images}, leaving {}.\n", self.kept);
        if self.removed.is_empty() {
            return summary;
        }
        let rows = self.removed.iter().map(image_row);
        let table = table(["image", "built", "from"], rows, screen);
        format!("{table}\n{summary}")
    }
}

fn image_row(image: &OwnImage) -> [String; 3] {
    let mut origin = image.tags.first().cloned().unwrap_or_default();
    if let Some(recipe) = &image.recipe {
        origin = recipe.folder.clone();
        for (name, value) in &recipe.args {
            origin += &format!(" {name}={value}");
        }
    }
    if image.parent.is_some() {
        origin += ", with extra packages";
    }
    [
        format!("{:.12}", image.id.trim_start_matches("sha256:")),
        image.created.strftime("%F").to_string(),
        origin,
    ]
}

/// Rows as aligned lines under a head, none wider than the screen.
fn table<const N: usize>(
    head: [&str; N],
    body: impl Iterator<Item = [String; N]>,
    screen: Screen,
) -> String {
    let mut rows = vec![head.map(String::from)];
    for row in body {
        rows.push(row.map(|text| one_line(&text)));
    }
    let mut widths = [0; N];
    for row in &rows {
        for (width, text) in widths.iter_mut().zip(row) {
            *width = console::measure_text_width(text).max(*width);
        }
    }
    let mut table = String::new();
    for (index, row) in rows.iter().enumerate() {
        let mut line = String::new();
        for (text, width) in row.iter().zip(widths) {
            line += &console::pad_str(text, width + 2, console::Alignment::Left, None);
        }
        let line = console::truncate_str(line.trim_end(), screen.width, "…");
        let is_bold = screen.colour && index == 0;
        table += &format!("{}\n", console::style(line).force_styling(is_bold).bold());
    }
    table
}
