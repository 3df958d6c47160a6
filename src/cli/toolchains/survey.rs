//! What state each toolchain is in, and a table of that.

use futures_util::future::join_all;
use serde::Serialize;

use crate::{
    model::{Matrix, Source, ToolchainRecord, ToolchainSpec, text::printable, version_numbers},
    pipeline::Farm,
    report::terminal::Screen,
};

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
pub struct Entry {
    pub name: String,
    pub state: State,
    /// Whether a bare `linkfarm run` uses it.
    pub default: bool,
    pub floating: bool,
    pub source: String,
    #[serde(flatten)]
    pub record: ToolchainRecord,
}

impl Entry {
    fn new(matrix: &Matrix, name: &str, state: State, record: ToolchainRecord) -> Self {
        let spec = &matrix.toolchains[name];
        Self {
            name: name.into(),
            state,
            default: matrix
                .default_toolchains
                .iter()
                .any(|default| default == name),
            floating: spec.floating,
            source: source(spec),
            record: ToolchainRecord {
                host: spec.source == Source::Host,
                ..record
            },
        }
    }

    pub fn failed(matrix: &Matrix, name: &str, error: String) -> Self {
        Self::new(
            matrix,
            name,
            State::Unavailable,
            ToolchainRecord {
                error: Some(error),
                ..Default::default()
            },
        )
    }
}

fn source(spec: &ToolchainSpec) -> String {
    let place = match &spec.source {
        Source::Container(recipe) => match recipe.args.get("SUITE") {
            Some(suite) => format!("{} on {suite}", recipe.folder),
            None => recipe.folder.clone(),
        },
        Source::Image(reference) => reference.clone(),
        Source::Host => "this machine, no sandbox".into(),
    };
    if spec.floating {
        place + ", floating"
    } else {
        place
    }
}

/// Builds the toolchain's image if need be, and probes it.
pub async fn built(farm: &Farm, name: &str) -> Entry {
    match farm.toolchain(name).await {
        Ok(toolchain) => Entry::new(&farm.matrix, name, State::Ready, toolchain.record.clone()),
        Err(error) => Entry::failed(&farm.matrix, name, error.to_string()),
    }
}

/// Probes the toolchain if it is there. Builds nothing.
pub async fn found(farm: &Farm, name: &str, has_engine: bool) -> Entry {
    let spec = &farm.matrix.toolchains[name];
    if spec.source == Source::Host {
        return built(farm, name).await;
    }
    if !has_engine {
        return Entry::failed(&farm.matrix, name, "it needs a Docker engine".into());
    }
    match farm.engine.find_image(spec).await {
        Ok(Some(_)) => built(farm, name).await,
        Ok(None) => Entry::new(
            &farm.matrix,
            name,
            State::NotBuilt,
            ToolchainRecord::default(),
        ),
        Err(error) => Entry::failed(&farm.matrix, name, error.to_string()),
    }
}

/// Every toolchain of the matrix, with `gcc-9` before `gcc-11`.
pub async fn all(farm: &Farm, has_engine: bool) -> Vec<Entry> {
    let mut names: Vec<_> = farm.matrix.toolchains.keys().collect();
    names.sort_by_key(|name| {
        let (word, number) = name.split_at(
            name.find(|c: char| c.is_ascii_digit())
                .unwrap_or(name.len()),
        );
        (word, version_numbers(number))
    });
    join_all(names.into_iter().map(|name| found(farm, name, has_engine))).await
}

pub fn table(entries: &[Entry], screen: Screen) -> String {
    let row = |entry: &Entry| {
        let record = &entry.record;
        let compiler = match (&record.error, entry.state) {
            (Some(error), _) => {
                console::truncate_str(error.lines().next().unwrap_or(""), 32, "…").into()
            }
            (None, State::NotBuilt) => String::new(),
            (None, _) => record.label(),
        };
        let name = format!("{} {}", if entry.default { '*' } else { ' ' }, entry.name);
        [
            name,
            entry.state.to_string(),
            compiler,
            entry.source.clone(),
        ]
    };
    let head = ["  toolchain", "state", "compiler", "from"].map(String::from);
    columns([head].into_iter().chain(entries.iter().map(row)), screen)
}

/// Rows as aligned lines, none wider than the terminal. The first row is the head.
pub fn columns<const N: usize>(
    rows: impl IntoIterator<Item = [String; N]>,
    screen: Screen,
) -> String {
    let rows: Vec<_> = rows
        .into_iter()
        .map(|row| row.map(|text| printable(&text).replace(['\n', '\t'], " ")))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|at| {
        rows.iter()
            .map(|row| console::measure_text_width(&row[at]))
            .max()
            .unwrap_or(0)
    });
    let line = |(n, row): (usize, &[String; N])| {
        let padded = row
            .iter()
            .zip(widths)
            .map(|(text, width)| console::pad_str(text, width + 2, console::Alignment::Left, None));
        let line: String = padded.collect();
        let line = console::truncate_str(line.trim_end(), screen.width, "…");
        format!(
            "{}\n",
            console::style(line)
                .force_styling(screen.colour && n == 0)
                .bold()
        )
    };
    rows.iter().enumerate().map(line).collect()
}
