//! Stacked bars, one for each run. Charts have their own scales, so that three cells show beside thousands.

use serde::Serialize;

use crate::report::cell_summary::Severity;

/// A colour, and what it stands for.
pub type Series = (Severity, &'static str);

#[derive(Serialize)]
pub struct Chart {
    title: &'static str,
    series: Vec<Series>,
    /// The top of the scale.
    most: usize,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    /// Each with its distance from the top and its height, in cells.
    parts: Vec<(Severity, usize, usize)>,
}

impl Chart {
    /// Each run is its time, and its number of cells in each series.
    pub fn new<const N: usize>(
        title: &'static str,
        series: [Series; N],
        runs: &[(&str, [usize; N])],
    ) -> Self {
        let heights = runs.iter().map(|(_, cells)| cells.iter().sum());
        let most = heights.max().unwrap_or(0).max(1);
        let mut bars = Vec::new();
        for (when, cells) in runs {
            bars.push(Bar::new(when, &series, cells, most));
        }
        Self {
            title,
            series: series.into(),
            most,
            bars,
        }
    }
}

impl Bar {
    fn new(when: &str, series: &[Series], cells: &[usize], most: usize) -> Self {
        let mut counts = Vec::new();
        let mut parts = Vec::new();
        let mut top = most;
        for (&(severity, name), &height) in series.iter().zip(cells) {
            if height == 0 {
                continue;
            }
            top -= height;
            counts.push(format!("{height} {name}"));
            parts.push((severity, top, height));
        }
        Self {
            label: format!("{when}: {}", counts.join(", ")),
            parts,
        }
    }
}
