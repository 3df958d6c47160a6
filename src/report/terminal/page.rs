//! Lines for a terminal: wrapped, aligned, coloured, and with nothing in them that could steer it.

use console::measure_text_width as width_of;

use super::Screen;
use crate::{model::text::printable, report::cell_summary::Severity};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Bold,
    Dim,
    Severity(Severity),
    /// For what is unexpected.
    Alarm,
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
            let code = match style {
                _ if !self.colour || text.trim().is_empty() => "",
                Style::Plain => "",
                Style::Bold => "1",
                Style::Dim | Style::Severity(Severity::Off) => "2",
                Style::Severity(Severity::Good) => "32",
                Style::Severity(Severity::Warn) => "33",
                Style::Severity(Severity::Bad) => "31",
                Style::Severity(Severity::Unsure) => "35",
                Style::Alarm => "1;7;31",
            };
            self.text += &if code.is_empty() {
                text
            } else {
                format!("\x1b[{code}m{text}\x1b[0m")
            };
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    pub fn prose(&mut self, indent: usize, style: Style, text: &str) {
        self.hanging((Style::Plain, " ".repeat(indent)), style, text);
    }

    /// Text that wraps under its own start, after a label.
    pub fn hanging(&mut self, label: Span, style: Style, text: &str) {
        let mut indent = width_of(&one_line(&label.1));
        let mut lead = label;
        if indent > self.width / 2 {
            self.prose(2, lead.0, &lead.1);
            (lead, indent) = (spaces(6), 6);
        }
        for line in wrap(&one_line(text), self.width - indent) {
            self.line(&[std::mem::replace(&mut lead, spaces(indent)), (style, line)]);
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

fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// Breaks at spaces. A word longer than a line breaks after a comma or slash if it has one.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        if !line.is_empty() && width_of(&line) + 1 + width_of(word) > width {
            lines.push(std::mem::take(&mut line));
        }
        if !line.is_empty() {
            line.push(' ');
        }
        if width_of(word) <= width {
            line.push_str(word);
            continue;
        }
        for c in word.chars() {
            if width_of(&line) + width_of(c.encode_utf8(&mut [0; 4])) > width {
                let rest = line.split_off(line.rfind([',', '/']).map_or(line.len(), |at| at + 1));
                lines.push(std::mem::replace(&mut line, rest));
            }
            line.push(c);
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}
