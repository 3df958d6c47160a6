//! The code of each function in what a compiler prints for people to read.

use std::{
    collections::{HashMap, HashSet},
    mem,
    sync::LazyLock,
};

use regex::{Captures, Regex};

use super::{Command, Compile, LinkCommand, files};
use crate::{
    binary::{self, Body},
    model::{Blob, Side},
};

/// Commands that end in a file of code, and how to read that. Each takes what those before it wrote.
pub struct Shown {
    pub commands: Vec<Command>,
    pub file: String,
    pub read: fn(&Blob) -> Vec<Body>,
}

impl Shown {
    /// For commands that end in [`files::LISTING`].
    pub(super) fn printed(commands: Vec<Command>, read: fn(&Blob) -> Vec<Body>) -> Self {
        Self {
            commands,
            file: files::LISTING.into(),
            read,
        }
    }

    /// The machine code of a program or a shared library.
    pub(super) fn linked(link: &LinkCommand) -> Self {
        Self::machine_code(link.commands(), &link.output)
    }

    /// For commands that end in an object, a program or a shared library.
    pub(super) fn machine_code(commands: Vec<Command>, file: &str) -> Self {
        Self {
            commands,
            file: file.into(),
            read: |file| binary::bodies(file.bytes(), &|_| true).unwrap_or_default(),
        }
    }
}

/// Compiles one side with all the unit's flags, and stops at text.
pub(super) fn stopping_at_text(compile: &Compile, side: Side, more: &[&str]) -> Command {
    let driver = compile.with_all_flags(Some(side));
    compile.of_source(driver.args(["-w", "-S"]).args(more.iter().copied()))
}

/// The instructions and the labels that they name, without directives and comments.
pub(super) fn assembly(file: &Blob) -> Vec<Body> {
    let mut bodies: Vec<Body> = Vec::new();
    let mut is_in_function = false;
    let text = file.text();
    let mut announced = "";
    for line in text.lines().map(without_comment) {
        let mut words = line.split_whitespace();
        let first = words.next().unwrap_or_default();
        if first == ".type" && line.ends_with("function") {
            announced = words.next().unwrap_or_default();
            announced = announced.split(',').next().unwrap_or_default();
        } else if first == ".size" || first == ".amdhsa_kernel" {
            is_in_function = false;
        } else if !announced.is_empty() && line.strip_suffix(':') == Some(announced) {
            bodies.push(Body::named(announced.trim_matches('"')));
            is_in_function = true;
        } else if let Some(body) = bodies.last_mut()
            && is_in_function
            && !line.is_empty()
            && (!first.starts_with('.') || first.ends_with(':'))
        {
            let operands = words.collect::<Vec<_>>().join(" ");
            body.lines
                .push(format!("{first} {operands}").trim_end().into());
        }
    }
    bodies.iter_mut().for_each(tidy_labels);
    bodies
}

/// A `#` that a number follows is ARM's mark of a constant.
fn without_comment(line: &str) -> &str {
    let starts = ["# ", "#APP", "#NO_APP", "#DEBUG", ";", "//"];
    let comment = starts.iter().filter_map(|start| line.find(start)).min();
    line[..comment.unwrap_or(line.len())].trim()
}

/// Drops the labels that nothing names, and numbers the others within the function.
fn tidy_labels(body: &mut Body) {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\.L[A-Za-z0-9_$]+").expect("a valid pattern"));
    let lines = mem::take(&mut body.lines);
    let instructions = lines.iter().filter(|line| !line.ends_with(':'));
    let found = instructions.flat_map(|line| LABEL.find_iter(line));
    let named: HashSet<&str> = found.map(|label| label.as_str()).collect();
    let defined = lines.iter().filter_map(|line| line.strip_suffix(':'));
    let used = defined.filter(|label| named.contains(label));
    let numbers: HashMap<&str, usize> = used.zip(1..).collect();
    let renumber = |label: &Captures<'_>| match numbers.get(&label[0]) {
        Some(number) => format!("L{number}"),
        None => label[0].to_owned(),
    };
    for line in &lines {
        let label = line.strip_suffix(':').filter(|it| it.starts_with(".L"));
        if label.is_none_or(|label| numbers.contains_key(label)) {
            body.lines.push(LABEL.replace_all(line, renumber).into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assembly_keeps_instructions_and_the_labels_that_they_name() {
        let text = "\t.type\tf, @function\nf:\n.LFB0:\n\t.cfi_startproc\n.L2:\n\tcall\tg@PLT\n\tjne\t.L2\n\
            \t.size\tf, .-f\n\t.type\tv,@object\nv:\n\t.long 1\n\
            \t.type\th,@function\nh:      # @h\n# %bb.0:\n\tadd\tw0, w0, #1   // one\n\tretq\n.Lfunc_end0:\n";
        let bodies = assembly(&Blob::new(text));
        let found: Vec<_> = bodies
            .iter()
            .map(|body| format!("{}: {}", body.name, body.lines.join("; ")))
            .collect();
        assert_eq!(
            found,
            ["f: L1:; call g@PLT; jne L1", "h: add w0, w0, #1; retq"]
        );
    }
}
