//! One case's matrix. Toolchains that do not fit side by side go on in a further band.

use super::page::{Page, Style, spaces};
use crate::report::{
    grid::Grid,
    plain::{Row, Square},
};

/// Column widths that all cases share, so that the eye can run down a toolchain.
pub struct Layout {
    variant: usize,
    profiles: usize,
    square: usize,
}

/// The pointer at the end of a row, and the space before it.
const POINTER: usize = 2;

impl Layout {
    pub fn new(tables: &[Vec<Row>], width: usize) -> Self {
        let rows = || tables.iter().flatten();
        let squares = rows().flat_map(|row| row.squares.iter().flatten());
        Self {
            variant: rows()
                .map(|row| row.variant.len())
                .max()
                .unwrap_or(0)
                .min(width / 5),
            profiles: rows()
                .map(|row| row.profiles.len())
                .max()
                .unwrap_or(0)
                .min(width / 7),
            square: squares.map(|square| square.text.len()).max().unwrap_or(0),
        }
    }

    fn label(&self) -> usize {
        2 + self.variant + 2 + self.profiles
    }

    pub fn draw(&self, page: &mut Page, grid: &Grid, rows: &[Row]) {
        // A column is a space, the verdict's sign and its text.
        let room = page.width - self.label() - POINTER;
        let widths: Vec<_> = grid
            .toolchains
            .iter()
            .map(|name| (2 + name.len().max(self.square)).min(room))
            .collect();
        let mut start = 0;
        while start < widths.len() {
            let mut end = start + 1;
            while end < widths.len() && widths[start..=end].iter().sum::<usize>() <= room {
                end += 1;
            }
            let mut head = self.lead(page, (Style::Bold, grid.case.into()));
            for (name, width) in grid.toolchains[start..end].iter().zip(&widths[start..end]) {
                let name = console::truncate_str(name, width - 2, "…");
                head.push((Style::Dim, format!("  {name}")));
                head.push(spaces(width - 2 - name.chars().count()));
            }
            page.line(&head);
            for (n, row) in rows.iter().enumerate() {
                let mut variant = if n > 0 && rows[n - 1].variant == row.variant {
                    ""
                } else {
                    row.variant
                };
                if variant.len() > self.variant {
                    page.prose(2, Style::Plain, std::mem::take(&mut variant));
                }
                let label = format!("  {variant:0$}  {1}", self.variant, row.profiles);
                let mut line = self.lead(page, (Style::Plain, label));
                for (held, width) in row.squares[start..end].iter().zip(&widths[start..end]) {
                    line.extend(square(held.as_ref(), *width));
                }
                line.extend(row.pointer.map(|c| {
                    (
                        if c == '~' { Style::Dim } else { Style::Bold },
                        format!(" {c}"),
                    )
                }));
                page.line(&line);
            }
            start = end;
        }
    }

    /// The start of a line. A label that is too long for its column gets a line of its own.
    fn lead(&self, page: &mut Page, (style, label): (Style, String)) -> Vec<(Style, String)> {
        match self.label().checked_sub(label.len()) {
            Some(rest) => vec![(style, label), spaces(rest)],
            None => {
                page.prose(label.len() - label.trim_start().len(), style, &label);
                vec![spaces(self.label())]
            }
        }
    }
}

fn square(square: Option<&Square>, width: usize) -> Vec<(Style, String)> {
    let Some(Square {
        severity,
        sign,
        text,
    }) = square
    else {
        return vec![spaces(width)];
    };
    let style = if *sign == Some('!') {
        Style::Alarm
    } else {
        Style::Severity(*severity)
    };
    let shown = format!("{}{text}", sign.unwrap_or(' '));
    let rest = width.saturating_sub(1 + shown.len());
    vec![spaces(1), (style, shown), spaces(rest)]
}
