//! A line for the shell, cut into its simple commands.
//!
//! Not every database is written for a shell, so `-DT=map<a,b>` and `-DF(x)=x;y` stay one word each.

use std::mem;

use crate::toolchain::flags::words::{Quoting, split};

/// A longer one comes before any that it starts with.
const SEPARATORS: [&str; 5] = ["&&", "||", ";", "|", "\n"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// With its quotes undone, and nothing expanded.
    pub text: String,
    /// As it was written, if a shell would put a variable or a command's output into it.
    pub to_expand: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// Never empty, and without its redirections.
    Command(Vec<Word>),
    StartSubshell,
    EndSubshell,
}

impl Word {
    fn plain(text: String) -> Self {
        Self {
            text,
            to_expand: None,
        }
    }
}

/// Words that are already apart, among which a separator may still stand.
pub fn of_words(words: &[String]) -> Vec<Part> {
    let commands = words.split(|word| SEPARATORS.contains(&word.as_str()));
    let commands = commands.filter(|command| !command.is_empty());
    commands
        .map(|command| Part::Command(command.iter().cloned().map(Word::plain).collect()))
        .collect()
}

/// `None` if a quote is left open.
pub fn parse(line: &str) -> Option<Vec<Part>> {
    let mut parser = Parser::default();
    let mut rest = without_leading_space(line);
    while !rest.is_empty() {
        rest = without_leading_space(parser.take_token(rest)?);
    }
    parser.end_command();
    Some(parser.parts)
}

fn without_leading_space(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches([' ', '\t', '\r', '\x0c']);
        match text.strip_prefix("\\\n") {
            Some(continued) => text = continued,
            None => return text,
        }
    }
}

#[derive(Default)]
struct Parser {
    parts: Vec<Part>,
    words: Vec<Word>,
    open_subshells: usize,
    /// Whether the next word is the file of a redirection.
    is_redirecting: bool,
}

impl Parser {
    /// Gives the text after the token.
    fn take_token<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        if let Some(rest) = self.take_separator(text) {
            return Some(rest);
        }
        if self.words.is_empty()
            && let Some(rest) = text.strip_prefix('(')
        {
            self.open_subshells += 1;
            self.parts.push(Part::StartSubshell);
            return Some(rest);
        }
        if self.open_subshells > 0
            && let Some(rest) = text.strip_prefix(')')
        {
            self.end_command();
            self.open_subshells -= 1;
            self.parts.push(Part::EndSubshell);
            return Some(rest);
        }
        if text.starts_with('#') {
            return Some(text.trim_start_matches(|letter| letter != '\n'));
        }
        if let Some(rest) = after_redirection(text) {
            self.is_redirecting = true;
            return Some(rest);
        }
        let (length, expands) = measure_word(text, self.open_subshells > 0)?;
        let (written, rest) = text.split_at(length);
        if !mem::take(&mut self.is_redirecting) {
            self.words.push(Word {
                text: split(written, Quoting::Shell)?.join(" "),
                to_expand: expands.then(|| written.into()),
            });
        }
        Some(rest)
    }

    fn take_separator<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let rest = after_separator(text)?;
        if text.starts_with('\n') {
            let next_line = rest.trim_ascii_start();
            // A line that goes on with an option was only broken to be read.
            if !next_line.starts_with('-') {
                self.end_command();
            }
            return Some(next_line);
        }
        self.end_command();
        Some(rest)
    }

    fn end_command(&mut self) {
        if !self.words.is_empty() {
            self.parts.push(Part::Command(mem::take(&mut self.words)));
        }
    }
}

fn after_separator(text: &str) -> Option<&str> {
    SEPARATORS.iter().find_map(|one| text.strip_prefix(one))
}

fn after_redirection(text: &str) -> Option<&str> {
    let operator = text.strip_prefix(['1', '2', '&']).unwrap_or(text);
    let rest = operator.strip_prefix(['>', '<'])?;
    Some(rest.strip_prefix(['>', '&']).unwrap_or(rest))
}

/// The length of the first word, and whether a shell would expand it. `None` if a quote is left open.
fn measure_word(text: &str, in_subshell: bool) -> Option<(usize, bool)> {
    let (mut quote, mut open_substitutions, mut expands) = (None, 0, false);
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        let rest = &text[at..];
        let is_bare = quote.is_none() && open_substitutions == 0;
        if at > 0 && is_bare && ends_word(rest, text.starts_with('-'), in_subshell) {
            return Some((at, expands));
        }
        let is_literal = quote == Some('\'');
        expands |= !is_literal && starts_expansion(rest);
        match letter {
            '\\' if !is_literal => drop(letters.next()),
            _ if quote == Some(letter) => quote = None,
            _ if quote.is_some() => {}
            '\'' | '"' | '`' => quote = Some(letter),
            '(' if open_substitutions > 0 || text[..at].ends_with('$') => open_substitutions += 1,
            ')' if open_substitutions > 0 => open_substitutions -= 1,
            _ => {}
        }
    }
    quote.is_none().then_some((text.len(), expands))
}

fn ends_word(rest: &str, is_option: bool, in_subshell: bool) -> bool {
    if rest.starts_with(|letter: char| letter.is_ascii_whitespace()) {
        return true;
    }
    if in_subshell && rest.starts_with(')') {
        return true;
    }
    !is_option && after_separator(rest).is_some()
}

fn starts_expansion(text: &str) -> bool {
    match text.strip_prefix('$') {
        Some(rest) => rest.starts_with(|next: char| next.is_alphabetic() || "_{(".contains(next)),
        None => text.starts_with('`'),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::model::text::shell_line;

    /// Commands in brackets, with a `*` after each word that a shell would expand.
    fn shown(line: &str) -> String {
        let mut shown = String::new();
        for part in parse(line).unwrap() {
            match part {
                Part::StartSubshell => shown.push('('),
                Part::EndSubshell => shown.push(')'),
                Part::Command(words) => {
                    let words = words.into_iter().map(|word| match word.to_expand {
                        Some(written) => written + "*",
                        None => word.text,
                    });
                    shown += &format!("[{}]", Vec::from_iter(words).join(","));
                }
            }
        }
        shown
    }

    #[test]
    fn a_line_falls_into_its_commands() {
        for (line, expected) in [
            (": && cc a.o -o a && :", "[:][cc,a.o,-o,a][:]"),
            ("cd x&&cc '&&' a.c;ls", "[cd,x][cc,&&,a.c][ls]"),
            ("cc a#b.c # it's all", "[cc,a#b.c]"),
            ("(cd x; gen) && cc a.c", "([cd,x][gen])[cc,a.c]"),
            ("cc a.c 2>&1 >log > b | tee c", "[cc,a.c][tee,c]"),
            (
                "cc -DF(x)=x;y -DT=v<a> \\\n a.c",
                "[cc,-DF(x)=x;y,-DT=v<a>,a.c]",
            ),
            (
                "cc `a b` -I$(c (d))/e '$F' \\$G",
                "[cc,`a b`*,-I$(c (d))/e*,$F,$G]",
            ),
        ] {
            assert_eq!(shown(line), expected);
        }
        assert_eq!(parse("cc 'a"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn quoted_words_come_back(words in prop::collection::vec("[ -~\u{e9}]{0,8}", 1..6)) {
            let plain = words.iter().cloned().map(Word::plain).collect();
            prop_assert_eq!(parse(&shell_line(&words)), Some(vec![Part::Command(plain)]));
        }

        #[test]
        fn no_line_panics(line in "[-#a2 \n&|;()<>$`'\"\\\\\u{e9}]{0,24}") {
            parse(&line);
        }
    }

    #[test]
    fn blank_lines_are_passed_over_once() {
        let blank = "\n".repeat(300_000);
        assert_eq!(parse(&format!("a{blank}b")).unwrap().len(), 2);
        assert_eq!(parse(&format!("a{blank} -b")).unwrap().len(), 1);
    }
}
