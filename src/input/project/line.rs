//! Follows a build's command line as a shell would, to the programs that it starts.

use std::{
    collections::HashMap,
    env,
    path::PathBuf,
    process::{Command, Stdio},
    slice,
};

use super::{
    invocation::{Invocation, assignment},
    launchers,
    paths::absolute,
    shell::{self, Part, Word},
};
use crate::{
    model::Environment,
    toolchain::flags::words::{Quoting, split},
};

/// A shell may be told to run a shell.
const DEEPEST_SHELL: usize = 8;

/// Launchers and assignments.
const MOST_WORDS_BEFORE_A_SHELL: usize = 16;

/// A command line, and the folder that it starts in.
pub struct Line {
    pub folder: PathBuf,
    parts: Vec<Part>,
}

impl Line {
    /// A line that no shell could read is cut into words as the format of the database says.
    pub fn of_text(folder: PathBuf, line: &str) -> Self {
        let Some(parts) = shell::parse(line) else {
            return Self::of_words(folder, &split(line, Quoting::Shell).unwrap_or_default());
        };
        let parts = with_inner_shells_opened(parts, DEEPEST_SHELL);
        Self { folder, parts }
    }

    pub fn of_words(folder: PathBuf, words: &[String]) -> Self {
        let parts = with_inner_shells_opened(shell::of_words(words), DEEPEST_SHELL);
        Self { folder, parts }
    }

    /// The line's programs in order, with nothing expanded.
    pub fn as_written(&self) -> impl Iterator<Item = Invocation> {
        Walk::new(self, None)
    }

    fn needs_a_shell(&self) -> bool {
        self.parts.iter().any(|part| match part {
            Part::Command(words) => words.iter().any(|word| word.to_expand.is_some()),
            Part::StartSubshell | Part::EndSubshell => false,
        })
    }
}

fn with_inner_shells_opened(parts: Vec<Part>, depth: usize) -> Vec<Part> {
    if depth == 0 {
        return parts;
    }
    let mut opened = Vec::new();
    for part in parts {
        match inner_line(&part) {
            Some(inner) => {
                opened.push(Part::StartSubshell);
                opened.extend(with_inner_shells_opened(inner, depth - 1));
                opened.push(Part::EndSubshell);
            }
            None => opened.push(part),
        }
    }
    opened
}

/// What a command such as `A=1 sh -c LINE` runs.
fn inner_line(part: &Part) -> Option<Vec<Part>> {
    let Part::Command(words) = part else {
        return None;
    };
    let [.., option, _] = &words[..] else {
        return None;
    };
    if !option.text.starts_with('-') {
        return None;
    }
    let texts: Vec<String> = words.iter().map(|word| word.text.clone()).collect();
    let (at, line) = (0..texts.len().min(MOST_WORDS_BEFORE_A_SHELL))
        .find_map(|at| Some((at, launchers::line_for_a_shell(&texts[at..])?)))?;
    let mut inner = shell::parse(line)?;
    let assignments = texts[..at].iter().filter(|word| assignment(word).is_some());
    let mut export = vec!["export".to_owned()];
    export.extend(assignments.cloned());
    inner.splice(0..0, shell::of_words(&export));
    Some(inner)
}

/// What the commands so far have made of the shell.
#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    folder: PathBuf,
    exported: Environment,
    /// Set, and seen by the shell alone.
    unexported: Environment,
}

/// What a shell made of each word, or `None` where it failed.
#[derive(Default)]
pub struct Expansions(HashMap<(State, String), Option<Vec<String>>>);

impl Expansions {
    /// The program at a place in [`Line::as_written`], with its words expanded. No later command is
    /// looked at, since to expand a word may run one.
    pub fn apply(&mut self, line: &Line, place: usize, as_written: Invocation) -> Invocation {
        if !line.needs_a_shell() {
            return as_written;
        }
        let mut walk = Walk::new(line, Some(self));
        walk.nth(place).unwrap_or(as_written)
    }
}

struct Walk<'a> {
    parts: slice::Iter<'a, Part>,
    state: State,
    outer_states: Vec<State>,
    /// `None` leaves every word as it was written.
    expansions: Option<&'a mut Expansions>,
    unexpanded: Vec<String>,
}

impl Iterator for Walk<'_> {
    type Item = Invocation;

    fn next(&mut self) -> Option<Invocation> {
        loop {
            match self.parts.next()? {
                Part::StartSubshell => self.outer_states.push(self.state.clone()),
                Part::EndSubshell => self.state = self.outer_states.pop()?,
                Part::Command(words) => {
                    let words = words.iter().flat_map(|word| self.expand(word)).collect();
                    if let Some(invocation) = self.run(words) {
                        return Some(invocation);
                    }
                }
            }
        }
    }
}

impl<'a> Walk<'a> {
    fn new(line: &'a Line, expansions: Option<&'a mut Expansions>) -> Self {
        Self {
            parts: line.parts.iter(),
            state: State {
                folder: line.folder.clone(),
                exported: Environment::default(),
                unexported: Environment::default(),
            },
            outer_states: Vec::new(),
            expansions,
            unexpanded: Vec::new(),
        }
    }

    fn expand(&mut self, word: &Word) -> Vec<String> {
        if let (Some(written), Some(known)) = (&word.to_expand, &mut self.expansions) {
            let entry = known.0.entry((self.state.clone(), written.clone()));
            match entry.or_insert_with(|| ask_shell(&self.state, written)) {
                // The value of a variable is not cut into words.
                Some(words) if assignment(written).is_some() => return vec![words.join(" ")],
                Some(words) => return words.clone(),
                None => self.unexpanded.push(written.clone()),
            }
        }
        vec![word.text.clone()]
    }

    /// `None` for a command that only changes the shell.
    fn run(&mut self, words: Vec<String>) -> Option<Invocation> {
        let (program, arguments) = words.split_first()?;
        let mut operands = arguments.iter().filter(|word| !word.starts_with('-'));
        match program.as_str() {
            ":" | "true" | "set" => {}
            "cd" | "pushd" => {
                self.state.folder = absolute(&self.state.folder, operands.next()?);
            }
            "export" => operands.for_each(|word| self.state.export(word)),
            "unset" => operands.for_each(|name| self.state.exported.set(name, None)),
            _ if words.iter().all(|word| assignment(word).is_some()) => {
                words.iter().for_each(|word| self.state.assign(word));
            }
            _ => return Some(self.start(words)),
        }
        None
    }

    fn start(&self, words: Vec<String>) -> Invocation {
        let mut invocation = Invocation {
            folder: self.state.folder.clone(),
            environment: self.state.exported.clone(),
            words,
            unexpanded: self.unexpanded.clone(),
        };
        invocation.take_launchers();
        invocation
    }
}

impl State {
    fn export(&mut self, word: &str) {
        match assignment(word) {
            Some((name, value)) => self.exported.set(name, Some(value)),
            None => {
                if let Some(value) = self.unexported.get(word) {
                    self.exported.set(word, Some(value));
                }
            }
        }
    }

    fn assign(&mut self, word: &str) {
        let Some((name, value)) = assignment(word) else {
            return;
        };
        if self.exported.get(name).is_some() || env::var_os(name).is_some() {
            self.exported.set(name, Some(value));
        } else {
            self.unexported.set(name, Some(value));
        }
    }
}

/// The words that a shell makes of one. `None` if it names a variable that is not set, or a command that fails.
fn ask_shell(state: &State, written: &str) -> Option<Vec<String>> {
    // Only an assignment shows that a command inside the word has failed.
    let script =
        format!(r#"set -feu; w_={written}; for w_ in {written}; do printf '%s\0' "$w_"; done"#);
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &script]).current_dir(&state.folder);
    for environment in [&state.unexported, &state.exported] {
        for (name, value) in &environment.variables {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
    }
    let output = shell.stdin(Stdio::null()).output().ok()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let words = printed.split_terminator('\0').map(String::from);
    output.status.success().then(|| words.collect())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::input::project::paths::text;

    /// The last program of a line that starts in `/`, as `FOLDER VARIABLES|DRIVER|ARGUMENTS|UNEXPANDED`.
    fn last(line: &str) -> String {
        let line = Line::of_text("/".into(), line);
        let (place, written) = line.as_written().enumerate().last().unwrap();
        let invocation = Expansions::default().apply(&line, place, written);
        let (driver, arguments) = invocation.words.split_at(invocation.length_of_driver(None));
        let mut surroundings = vec![text(&invocation.folder)];
        surroundings.extend(invocation.environment.arguments());
        [&surroundings[..], driver, arguments, &invocation.unexpanded]
            .map(|words| words.join(" "))
            .join("|")
    }

    #[test]
    fn launchers_are_passed_over_with_their_options() {
        for launcher in [
            "nice -n 5 ionice -c3",
            "/usr/bin/time -f %e -o t ccache distcc",
            "timeout -k 1 60 taskset -c 0 stdbuf -oL",
            "/bin/sh ../libtool --tag CC --silent --mode=compile",
            "cmake -E time",
            "cmake -E __run_co_compile --tidy=clang-tidy --source=a.c --",
            "ctest --launch --target-name t -- sccache",
            "set -e; : && exec env --",
        ] {
            assert_eq!(last(&format!("{launcher} cc -c a.c")), "/|cc|-c a.c|");
        }
    }

    #[test]
    fn a_command_keeps_its_folder_and_its_variables() {
        for (line, expected) in [
            ("cd x && cd ../y && A=1 cc", "/y A=1|cc||"),
            (
                "env -u U -C x --unset=V A='1 2' cc",
                "/x -u U -u V A=1 2|cc||",
            ),
            ("A=1 env -i B=2 cc", "/ -i B=2|cc||"),
            ("cmake -E env A=1 cc", "/ A=1|cc||"),
            ("(cd x; export A=1; gen) && cc", "/|cc||"),
            ("ONE=1; TWO=2; export TWO; cc", "/ TWO=2|cc||"),
            ("A=1 bash -ec 'cd x && cc -c a.c'", "/x A=1|cc|-c a.c|"),
        ] {
            assert_eq!(last(line), expected, "{line}");
        }
    }

    #[test]
    fn a_shell_expands_what_it_can() {
        for (line, expected) in [
            ("FLAGS='-a -b'; cc $FLAGS -I$PWD", "/|cc|-a -b -I/|"),
            (
                "cc `echo -a -b` $(true) \"$(echo -c d)\"",
                "/|cc|-a -b -c d|",
            ),
            (
                "cc -I$NEVER_SET `false`",
                "/|cc|-I$NEVER_SET `false`|-I$NEVER_SET `false`",
            ),
        ] {
            assert_eq!(last(line), expected, "{line}");
        }
    }

    #[test]
    fn a_driver_may_have_several_words() {
        for (line, expected) in [
            ("zig c++ -c a.c", "/|zig c++|-c a.c|"),
            ("python3 wrap.py a.c -c", "/|python3 wrap.py|a.c -c|"),
            (
                "./launch --quiet -- g++-12 -c a.c",
                "/|./launch --quiet -- g++-12|-c a.c|",
            ),
            ("./wrap -o cc a.c", "/|./wrap|-o cc a.c|"),
        ] {
            assert_eq!(last(line), expected, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_invocation_has_a_program(line in "((env|-u|-C|-\u{e9}|nice|-n|sh|-c|cmake|-E|--|A=1|cd|cc|&&|\\(|\\)|'') ){0,10}") {
            for invocation in Line::of_text("/".into(), &line).as_written() {
                prop_assert!(invocation.length_of_driver(None) <= invocation.words.len());
            }
        }
    }
}
