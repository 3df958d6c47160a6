//! Lines for a terminal: wrapped, aligned, coloured, and with nothing in them that could steer it.

use console::measure_text_width as width_of;

use super::{Screen, wrap};
use crate::{model::text::printable, report::cell_summary::Severity};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Bold,
    Dim,
    Severity(Severity),
    /// For what is unexpected.
    Alarm,
    /// For internal linkage, which is neither good news nor bad.
    Internal,
}

impl Style {
    fn paint(self, text: &str) -> String {
        let style = console::Style::new().force_styling(true);
        let style = match self {
            Self::Plain => style,
            Self::Bold => style.bold(),
            Self::Dim | Self::Severity(Severity::Off) => style.dim(),
            Self::Severity(Severity::Good) => style.green(),
            Self::Severity(Severity::Partial) => style.cyan(),
            Self::Severity(Severity::Warn) => style.yellow(),
            Self::Severity(Severity::Bad) => style.red(),
            Self::Severity(Severity::Unsure) => style.magenta(),
            Self::Internal => style.blue().bright().bold(),
            // Bold, reversed and red in one sequence, which `console` would write as three.
            Self::Alarm => return format!("\x1b[1;7;31m{text}\x1b[0m"),
        };
        style.apply_to(text).to_string()
    }
}

pub type Span = (Style, String);

pub struct Page {
    text: String,
    colour: bool,
    pub width: usize,
}

/// Below this, nothing would be readable anyway.
const NARROWEST: usize = 40;

impl Page {
    pub fn new(screen: Screen) -> Self {
        Self {
            text: String::new(),
            colour: screen.colour,
            width: screen.width.max(NARROWEST),
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// One blank line, unless there is one already.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.prose(0, Style::Bold, text);
    }

    /// One line, as it is.
    pub fn line(&mut self, spans: &[Span]) {
        for (style, text) in spans {
            let text = one_line(text);
            if self.colour && !text.trim().is_empty() {
                self.text += &style.paint(&text);
            } else {
                self.text += &text;
            }
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    pub fn prose(&mut self, indent: usize, style: Style, text: &str) {
        self.hanging(spaces(indent), style, text);
    }

    /// Something that a reader should know before believing the rest.
    pub fn note(&mut self, text: &str) {
        let label = (Style::Severity(Severity::Warn), "note: ".into());
        self.hanging(label, Style::Plain, text);
    }

    /// Text that wraps under its own start, after a label.
    pub fn hanging(&mut self, mut label: Span, style: Style, text: &str) {
        let mut indent = width_of(&one_line(&label.1));
        // A long label would leave no room beside it, so it gets a line of its own.
        if indent > self.width / 2 {
            self.prose(2, label.0, &label.1);
            indent = 6;
            label = spaces(indent);
        }
        for line in wrap::within(&one_line(text), self.width - indent) {
            self.line(&[label, (style, line)]);
            label = spaces(indent);
        }
    }

    /// Text that goes on after a label, and wraps under the label.
    pub fn run_in(&mut self, label: Span, text: &str) {
        const INDENT: usize = 2;
        let whole = one_line(&format!("{}{text}", label.1));
        let mut lines = wrap::within(&whole, self.width - INDENT).into_iter();
        if let Some(first) = lines.next() {
            match first.strip_prefix(&label.1) {
                Some(rest) => self.line(&[label, (Style::Plain, rest.into())]),
                None => self.line(&[(label.0, first)]),
            }
        }
        for line in lines {
            self.line(&[spaces(INDENT), (Style::Plain, line)]);
        }
    }

    /// Terms in a column, with their meanings beside them.
    pub fn definitions(&mut self, style: Style, items: &[(String, String)]) {
        let widest = items
            .iter()
            .map(|(term, _)| width_of(&one_line(term)))
            .max()
            .unwrap_or(0);
        for (term, meaning) in items {
            self.hanging(
                (Style::Plain, format!("  {term:widest$}  ")),
                style,
                meaning,
            );
        }
    }
}

pub fn spaces(n: usize) -> Span {
    (Style::Plain, " ".repeat(n))
}

pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}
