//! Breaks text into lines.

use console::measure_text_width as width_of;
use itertools::Itertools;
use textwrap::{core::Fragment, wrap_algorithms::wrap_first_fit};

/// Breaks at spaces. A word longer than a line breaks after a comma or slash if it has one.
pub fn within(text: &str, width: usize) -> Vec<String> {
    let mut words = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        let mut rest = word;
        if width_of(word) > width {
            while let Some(at) = break_in_word(rest, width) {
                // It claims a whole line, so that it never joins the words before it.
                words.push(Word {
                    text: &rest[..at],
                    width,
                });
                rest = &rest[at..];
            }
        }
        words.push(Word {
            text: rest,
            width: width_of(rest),
        });
    }
    if words.is_empty() {
        return Vec::new();
    }
    fill(&words, &[width as f64])
}

/// Breaks at spaces alone, so that a name can be copied. The lines after the first are indented further.
pub fn keeping_words(text: &str, indent: usize, width: usize) -> Vec<String> {
    let words: Vec<Word> = text
        .split_whitespace()
        .map(|text| Word {
            text,
            width: text.chars().count(),
        })
        .collect();
    let hanging = indent + 2;
    let rooms = [indent, hanging].map(|indent| width.saturating_sub(indent) as f64);
    let mut lines = fill(&words, &rooms);
    for (index, line) in lines.iter_mut().enumerate() {
        line.insert_str(0, &" ".repeat(if index == 0 { indent } else { hanging }));
    }
    lines
}

/// Where the first line of a word ends. `None` if it all fits.
fn break_in_word(word: &str, width: usize) -> Option<usize> {
    let (overflow, _) = word
        .char_indices()
        .skip(1)
        .find(|(at, c)| width_of(&word[..*at]) + width_of(c.encode_utf8(&mut [0; 4])) > width)?;
    match word[..overflow].rfind([',', '/']) {
        Some(mark) => Some(mark + 1),
        None => Some(overflow),
    }
}

/// The last of `widths` holds for every further line.
fn fill(words: &[Word], widths: &[f64]) -> Vec<String> {
    wrap_first_fit(words, widths)
        .into_iter()
        .map(|line| line.iter().map(|word| word.text).join(" "))
        .collect()
}

#[derive(Debug)]
struct Word<'a> {
    text: &'a str,
    width: usize,
}

impl Fragment for Word<'_> {
    fn width(&self) -> f64 {
        self.width as f64
    }

    fn whitespace_width(&self) -> f64 {
        1.0
    }

    fn penalty_width(&self) -> f64 {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_word_starts_a_line_and_breaks_after_a_slash() {
        assert_eq!(
            within("at a/bcdefghijk/l on", 8),
            ["at", "a/", "bcdefghi", "jk/l on"]
        );
        assert_eq!(within("  ", 8), [""; 0]);
    }

    #[test]
    fn a_word_that_is_kept_may_pass_the_edge() {
        assert_eq!(
            keeping_words("a b a/bcdefghijk c", 2, 8),
            ["  a b", "    a/bcdefghijk", "    c"]
        );
    }
}
