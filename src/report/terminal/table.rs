//! One case's matrix. Toolchains that do not fit side by side go on in a further band.

use super::page::{Page, Span, Style, spaces};
use crate::report::{
    grid::Grid,
    plain::{Row, Square},
};

/// Column widths that all cases share, so that the eye can run down a toolchain.
#[derive(Default)]
pub struct Layout {
    variant: usize,
    profiles: usize,
    square: usize,
}

/// The pointer at the end of a row, and the space before it.
const POINTER: usize = 2;
/// What stands before a square's text: a space and the verdict's sign.
const SIGN: usize = 2;

struct Column {
    /// Its place among the grid's toolchains.
    toolchain: usize,
    width: usize,
}

impl Layout {
    pub fn new(tables: &[Vec<Row>], width: usize) -> Self {
        let mut layout = Self::default();
        for row in tables.iter().flatten() {
            layout.variant = layout.variant.max(row.variant.len());
            layout.profiles = layout.profiles.max(row.profiles.len());
            for square in row.squares.iter().flatten() {
                layout.square = layout.square.max(square.text.len());
            }
        }
        layout.variant = layout.variant.min(width / 5);
        layout.profiles = layout.profiles.min(width / 7);
        layout
    }

    pub fn draw(&self, page: &mut Page, grid: &Grid, rows: &[Row]) {
        let room = page.width - self.label_width() - POINTER;
        for band in self.bands(grid, room) {
            self.draw_head(page, grid, &band);
            let mut variant_above = None;
            for row in rows {
                let repeats_variant = variant_above == Some(row.variant);
                self.draw_row(page, row, &band, repeats_variant);
                variant_above = Some(row.variant);
            }
        }
    }

    fn label_width(&self) -> usize {
        2 + self.variant + 2 + self.profiles
    }

    /// The columns, cut into runs that fit in `room`.
    fn bands(&self, grid: &Grid, room: usize) -> Vec<Vec<Column>> {
        let mut bands: Vec<Vec<Column>> = Vec::new();
        let mut room_left = 0;
        for (toolchain, name) in grid.toolchains.iter().enumerate() {
            let width = (SIGN + name.len().max(self.square)).min(room);
            let column = Column { toolchain, width };
            match bands.last_mut() {
                Some(band) if width <= room_left => band.push(column),
                _ => {
                    bands.push(vec![column]);
                    room_left = room;
                }
            }
            room_left -= width;
        }
        bands
    }

    fn draw_head(&self, page: &mut Page, grid: &Grid, band: &[Column]) {
        let mut line = self.start_line(page, Style::Bold, grid.case.into());
        for column in band {
            let room = column.width - SIGN;
            let name = console::truncate_str(grid.toolchains[column.toolchain], room, "…");
            line.push((Style::Dim, format!("  {name}")));
            line.push(spaces(room - name.chars().count()));
        }
        page.line(&line);
    }

    fn draw_row(&self, page: &mut Page, row: &Row, band: &[Column], repeats_variant: bool) {
        let mut variant = if repeats_variant { "" } else { row.variant };
        if variant.len() > self.variant {
            page.prose(2, Style::Plain, variant);
            variant = "";
        }
        let label = format!("  {variant:width$}  {}", row.profiles, width = self.variant);
        let mut line = self.start_line(page, Style::Plain, label);
        for column in band {
            match &row.squares[column.toolchain] {
                Some(square) => line.extend(square_spans(square, column.width)),
                None => line.push(spaces(column.width)),
            }
        }
        if let Some(pointer) = row.pointer {
            let style = if pointer == '~' {
                Style::Dim
            } else {
                Style::Bold
            };
            line.push((style, format!(" {pointer}")));
        }
        page.line(&line);
    }

    /// A label that is too long for its column gets a line of its own.
    fn start_line(&self, page: &mut Page, style: Style, label: String) -> Vec<Span> {
        if let Some(padding) = self.label_width().checked_sub(label.len()) {
            return vec![(style, label), spaces(padding)];
        }
        let indent = label.len() - label.trim_start().len();
        page.prose(indent, style, &label);
        vec![spaces(self.label_width())]
    }
}

fn square_spans(square: &Square, width: usize) -> [Span; 3] {
    let style = if square.is_unexpected() {
        Style::Alarm
    } else {
        Style::Severity(square.severity)
    };
    let shown = format!("{}{}", square.sign.unwrap_or(' '), square.text);
    let padding = width.saturating_sub(1 + shown.len());
    [spaces(1), (style, shown), spaces(padding)]
}
