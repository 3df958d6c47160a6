//! A cell's steps as a POSIX shell script.

use std::{collections::BTreeMap, path::Path};

use super::Subject;
use crate::model::{
    Driver, Limits, Role, Status, StepLog,
    text::{printable, shell_line, shell_word},
    version_numbers,
};

pub const FILE: &str = "repro.sh";

/// The variable that names the program of a step. Those of another toolchain end in its name.
fn variable(subject: Subject, toolchain: &str, driver: Driver) -> String {
    let name = match driver {
        Driver::C => "CC",
        Driver::Cxx => "CXX",
        Driver::Hip => "HIPCXX",
    };
    match toolchain == subject.cell.id.toolchain {
        true => name.into(),
        false => format!("{name}_{}", suffix(toolchain)),
    }
}

/// A toolchain's name as part of a variable's.
pub(super) fn suffix(toolchain: &str) -> String {
    toolchain
        .to_ascii_uppercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The settings with which the script runs exactly the programs that one toolchain ran.
pub fn environment(subject: Subject, toolchain: &str) -> BTreeMap<String, String> {
    let steps = subject.steps().filter(|step| step.toolchain == toolchain);
    steps
        .filter_map(|step| {
            Some((
                variable(subject, toolchain, step.driver?),
                step.argv.first()?.clone(),
            ))
        })
        .collect()
}

/// A line of a comment.
pub(super) fn comment(text: &str) -> String {
    format!(
        "# {}\n",
        printable(text)
            .replace('\n', " ")
            .trim_end_matches([' ', '\\'])
    )
}

/// The lines that build a cell, and the variables that they read.
pub struct Commands<'a> {
    subject: Subject<'a>,
    /// In the order of their first use, each with the word that it is set to.
    variables: Vec<(String, String)>,
    /// Each after the name of its toolchain.
    lines: Vec<(&'a str, String)>,
}

impl<'a> Commands<'a> {
    pub fn of(subject: Subject<'a>, limits: &Limits) -> Self {
        let mut commands = Self {
            subject,
            variables: Vec::new(),
            lines: Vec::new(),
        };
        for step in subject.steps() {
            let lines = commands.lines_of(step, limits);
            commands.lines.extend(
                lines
                    .into_iter()
                    .map(|line| (step.toolchain.as_str(), line)),
            );
        }
        commands
    }

    /// Declares a variable, and gives the word that runs it.
    fn program(&mut self, name: &str, default: String) -> String {
        // Without quotes it may hold flags or a launcher, as it may for make.
        let word = if default.starts_with('\'') {
            format!("\"${name}\"")
        } else {
            format!("${name}")
        };
        if !self.variables.iter().any(|(known, _)| known == name) {
            self.variables.push((name.into(), default));
        }
        word
    }

    fn driver(&mut self, step: &StepLog, driver: Driver, program: &str) -> String {
        let is_own = step.toolchain == self.subject.cell.id.toolchain;
        let record = self.subject.run.toolchains.get(&step.toolchain);
        let major = record.and_then(|record| version_numbers(&record.version).first().copied());
        let default = match major {
            // Beside another compiler, only the versioned name is sure to mean this one.
            Some(major) if !is_own && ["gcc", "g++", "clang", "clang++"].contains(&program) => {
                format!("{program}-{major}")
            }
            _ => shell_word(program).into(),
        };
        let takes_cxx = is_own
            && driver == Driver::Hip
            && !default.starts_with('\'')
            && self
                .subject
                .steps()
                .all(|step| step.driver != Some(Driver::Cxx));
        let default = if takes_cxx {
            format!("${{CXX:-{default}}}")
        } else {
            default
        };
        self.program(&variable(self.subject, &step.toolchain, driver), default)
    }

    /// An archiver or one of LLVM's tools, which must match the compiler in use.
    fn tool(&mut self, program: &str) -> String {
        let file = Path::new(program)
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or(program);
        let name = file
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .trim_end_matches('-');
        let clang = self.variables.iter().map(|(name, _)| name.as_str());
        let clang = clang
            .filter(|name| ["CC", "CXX"].contains(name))
            .min()
            .map(String::from);
        let is_llvm = ["llvm-link", "llvm-nm", "llvm-ar", "opt"].contains(&name);
        let default = match clang {
            Some(clang) if is_llvm && file == name => {
                format!("$(${clang} -print-prog-name={name})")
            }
            _ => shell_word(program).into(),
        };
        self.program(&if is_llvm { suffix(name) } else { "AR".into() }, default)
    }

    fn lines_of(&mut self, step: &StepLog, limits: &Limits) -> Vec<String> {
        let Some((program, arguments)) = step.argv.split_first() else {
            return Vec::new();
        };
        let (before, word) = match (step.role, step.driver, arguments) {
            (Role::Check, None, _) => return self.bitcode_check(step),
            (Role::Check, ..) => {
                let why = "# A shared library links even if it needs what nobody has. This asks the linker to check.";
                (
                    Some(why.into()),
                    self.driver(step, step.driver.unwrap_or(Driver::C), program),
                )
            }
            (_, Some(driver), _) => (None, self.driver(step, driver, program)),
            // An archiver adds to what an earlier run of the script left.
            (Role::Link, None, [keys, archive, ..]) if keys.starts_with('q') => (
                Some(format!("rm -f {}", shell_word(archive))),
                self.tool(program),
            ),
            (Role::Link, ..) => (None, self.tool(program)),
            _ => (None, shell_word(program).into()),
        };
        let limit = if step.role == Role::Run {
            limits.run_time
        } else {
            limits.build_time
        };
        let timeout =
            (step.status == Status::TimedOut).then(|| format!("timeout {} ", limit.as_secs()));
        let line = format!(
            "{}{word} {}",
            timeout.unwrap_or_default(),
            shell_line(arguments)
        );
        before.into_iter().chain([line.trim_end().into()]).collect()
    }

    /// The logged pipeline, spelt so that a missing tool cannot pass for a clean module.
    fn bitcode_check(&mut self, step: &StepLog) -> Vec<String> {
        let words = step
            .argv
            .last()
            .and_then(|script| shlex::split(script))
            .unwrap_or_default();
        let mut halves = words.splitn(2, |word| word == "|");
        let (Some([_, lister, arguments @ ..]), Some(search)) = (halves.next(), halves.next())
        else {
            return vec![shell_line(&step.argv)];
        };
        vec![
            "# Bitcode links even if it needs what nobody has. This looks for what it lacks."
                .into(),
            format!("lacking=$({} {})", self.tool(lister), shell_line(arguments)),
            format!("if echo \"$lacking\" | {}; then", shell_line(search)),
            "    echo 'error: undefined symbol in the linked bitcode' >&2".into(),
            "    exit 1".into(),
            "fi".into(),
        ]
    }

    fn settings(&self) -> String {
        self.variables
            .iter()
            .map(|(name, default)| format!("{name}=${{{name}:-{default}}}\n"))
            .collect()
    }

    /// For a reader, with nothing about where to run it.
    pub fn plain(&self) -> String {
        self.settings()
            + &self
                .lines
                .iter()
                .map(|(_, line)| format!("{line}\n"))
                .collect::<String>()
    }

    /// The whole script. The sources lie in `folder`, as seen from the script.
    pub fn script(&self, folder: Option<&str>) -> String {
        let (cell, toolchains) = (self.subject.cell, self.subject.toolchains());
        let mut text = "#!/bin/sh\n".to_owned();
        text += &comment(&format!(
            "Builds {} up to the first command that fails.",
            cell.id
        ));
        let reason = cell
            .reason
            .as_ref()
            .map(|reason| format!(" ({reason})"))
            .unwrap_or_default();
        text += &comment(&format!(
            "With {} the outcome was {}{reason}.",
            self.subject.compiler(),
            cell.outcome
        ));
        text += &comment("Set the variables below to try another compiler.");
        if toolchains.len() > 1 {
            text += &comment(&format!(
                "Where the compilers are on different machines, name one to run its part alone, in this order: {}.",
                toolchains.join(", ")
            ));
        }
        let inner = folder
            .map(|folder| format!("/{folder}"))
            .unwrap_or_default();
        text += &format!(
            "set -eu\nexport LC_ALL=C\ncd -- \"$(dirname -- \"$0\")\"{inner}\n\
             [ -w . ] || {{ copy=$(mktemp -d); cp -R . \"$copy\"; chmod -R u+w \"$copy\"; cd \"$copy\"; }}\n\n"
        );
        text += &self.settings();
        text += "\nset -x\n";
        for toolchain in &toolchains {
            let lines = self
                .lines
                .iter()
                .filter(|(of, _)| of == toolchain)
                .map(|(_, line)| line);
            if toolchains.len() == 1 {
                text.extend(lines.map(|line| format!("{line}\n")));
            } else if lines.clone().next().is_some() {
                text += &format!(
                    "if [ $# = 0 ] || [ \"$1\" = {} ]; then\n",
                    shell_word(toolchain)
                );
                text.extend(lines.map(|line| format!("    {line}\n")));
                text += "fi\n";
            }
        }
        text
    }
}
