//! A table with a column for each toolchain. Neighbours that read the same are drawn as one stretch, so a break in
//! a row shows where the toolchains part. Those that do not fit side by side go on in a further band.

use std::ops::Range;

use console::measure_text_width as width_of;

use super::{
    page::{Page, Span, Style, one_line, spaces},
    wrap,
};

pub struct Row {
    /// It stands in the margin.
    pub pointer: Option<char>,
    pub labels: [Span; 2],
    /// One for each toolchain.
    pub squares: Vec<Option<Span>>,
}

/// The pointer, and the space after it.
const MARGIN: usize = 2;
/// The space before the second label and before each column.
const GAP: usize = 2;
/// A column has room for a word such as `undefined,`, and is no wider than most squares need.
const NARROWEST: usize = 11;
/// A longer square wraps before it takes room from the other columns.
const USUAL: usize = 17;
const WIDEST: usize = 34;

/// The widths that all tables of a page share, so that the eye can run down a toolchain.
pub struct Layout<'a> {
    toolchains: &'a [&'a str],
    labels: [usize; 2],
    pub bands: Vec<Band>,
}

/// Toolchains that stand side by side.
pub struct Band {
    toolchains: Range<usize>,
    widths: Vec<usize>,
}

impl<'a> Layout<'a> {
    /// Neither label gets more than its share of the page's `width`, in hundredths.
    pub fn new<'r>(
        toolchains: &'a [&'a str],
        rows: impl Iterator<Item = &'r Row>,
        shares: [usize; 2],
        width: usize,
    ) -> Self {
        let mut labels = [0; 2];
        let mut needs = vec![0; toolchains.len()];
        for row in rows {
            let mut column = 0;
            for stretch in row.squares.chunk_by(|a, b| a == b) {
                if let [Some((_, text))] = stretch {
                    needs[column] = needs[column].max(width_of(&one_line(text)));
                }
                column += stretch.len();
            }
            for at in 0..2 {
                let wanted = width_of(&one_line(&row.labels[at].1));
                labels[at] = labels[at].max(wanted.min(width * shares[at] / 100));
            }
        }
        let mut layout = Self {
            toolchains,
            labels,
            bands: Vec::new(),
        };
        layout.bands = bands(toolchains, &needs, width - layout.label_width());
        layout
    }

    fn label_width(&self) -> usize {
        match self.labels {
            [first, 0] => MARGIN + first,
            [first, second] => MARGIN + first + GAP + second,
        }
    }

    /// The toolchains' names, after a title. One that is too long gets a line of its own.
    pub fn draw_head(&self, page: &mut Page, band: &Band, title: &str) {
        let mut line = Vec::new();
        match self.label_width().checked_sub(width_of(&one_line(title))) {
            Some(padding) => line.extend([(Style::Bold, title.into()), spaces(padding)]),
            None => {
                page.prose(0, Style::Bold, title);
                line.push(spaces(self.label_width()));
            }
        }
        for (name, &width) in self.toolchains[band.toolchains.clone()]
            .iter()
            .zip(&band.widths)
        {
            let name = one_line(name);
            let name = console::truncate_str(&name, width, "…");
            let padding = width - width_of(&name);
            line.extend([
                spaces(GAP),
                (Style::Bold, name.into_owned()),
                spaces(padding),
            ]);
        }
        page.line(&line);
    }

    pub fn draw_row(&self, page: &mut Page, band: &Band, row: &Row) {
        let mut fields = vec![Field::new(&row.labels[0], self.labels[0])];
        if self.labels[1] > 0 {
            fields.push(Field::new(&row.labels[1], self.labels[1]));
        }
        let mut widths = band.widths.iter();
        for stretch in row.squares[band.toolchains.clone()].chunk_by(|a, b| a == b) {
            let columns: usize = widths.by_ref().take(stretch.len()).sum();
            let width = columns + GAP * (stretch.len() - 1);
            let mut field = Field::new(stretch[0].as_ref().unwrap_or(&spaces(0)), width);
            field.has_leader = stretch.len() > 1 && stretch[0].is_some();
            fields.push(field);
        }

        let height = fields.iter().map(|field| field.lines.len()).max();
        let mut pointer = row.pointer;
        for at in 0..height.unwrap_or(0) {
            let pointer = pointer.take().unwrap_or(' ');
            let mut line = vec![(Style::Bold, format!("{pointer} "))];
            for field in &fields {
                line.extend(field.spans(at));
                line.push(spaces(GAP));
            }
            page.line(&line);
        }
    }
}

/// `needs` has the width of each toolchain's longest square that stands alone.
fn bands(toolchains: &[&str], needs: &[usize], room: usize) -> Vec<Band> {
    let mut bands: Vec<Band> = Vec::new();
    let mut room_left = 0;
    for (at, name) in toolchains.iter().enumerate() {
        let least = if needs[at] > 0 { NARROWEST } else { 0 };
        let width = width_of(&one_line(name)).max(least).min(room - GAP);
        let claim = (GAP + width.max(NARROWEST)).min(room);
        match bands.last_mut() {
            Some(band) if claim <= room_left => {
                band.toolchains.end += 1;
                band.widths.push(width);
            }
            _ => {
                bands.push(Band {
                    toolchains: at..at + 1,
                    widths: vec![width],
                });
                room_left = room;
            }
        }
        room_left -= claim;
    }
    for band in &mut bands {
        band.widen(&needs[band.toolchains.clone()], room);
    }
    bands
}

impl Band {
    /// Gives what is left of `room` to the narrowest columns, and first to those whose squares would wrap.
    fn widen(&mut self, needs: &[usize], room: usize) {
        let used: usize = self.widths.iter().map(|width| GAP + width).sum();
        for _ in used..room {
            let columns = self.widths.iter_mut().zip(needs);
            let next = columns
                .filter(|(width, need)| **width < WIDEST.max(**need))
                .min_by_key(|(width, need)| (**width >= USUAL.min(**need), **width));
            if let Some((width, _)) = next {
                *width += 1;
            }
        }
    }
}

/// A label or a stretch of squares, wrapped.
struct Field {
    style: Style,
    lines: Vec<String>,
    width: usize,
    /// Whether a rule runs from its text to its end.
    has_leader: bool,
}

impl Field {
    fn new((style, text): &Span, width: usize) -> Self {
        Self {
            style: *style,
            lines: wrap::within(&one_line(text), width),
            width,
            has_leader: false,
        }
    }

    fn spans(&self, at: usize) -> [Span; 2] {
        let text = self.lines.get(at).cloned().unwrap_or_default();
        let padding = self.width.saturating_sub(width_of(&text));
        let rest = if self.has_leader && at + 1 == self.lines.len() && padding > 1 {
            (Style::Dim, format!(" {}", "─".repeat(padding - 1)))
        } else {
            spaces(padding)
        };
        [(self.style, text), rest]
    }
}
