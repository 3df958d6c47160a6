//! A cell's steps as a POSIX shell script.

use std::collections::BTreeMap;

use super::{
    Subject,
    checks::{self, Programs},
};
use crate::model::{
    Driver, Limits, Role, Status, StepLog, ToolchainRecord,
    sycl::UNDEFINED_FUNCTION,
    text::{file_name, printable, shell_line, shell_word},
};

pub const FILE: &str = "repro.sh";

/// The variable that names the program of a step. Those of another toolchain end in its name.
fn variable(subject: Subject, toolchain: &str, driver: Driver) -> String {
    let name = match driver {
        Driver::C => "CC",
        Driver::Cxx => "CXX",
        Driver::Hip => "HIPCXX",
        Driver::Cuda => "CUDACXX",
    };
    if toolchain == subject.cell.id.toolchain {
        return name.into();
    }
    format!("{name}_{}", suffix(toolchain))
}

/// A toolchain's name as part of a variable's.
pub(super) fn suffix(toolchain: &str) -> String {
    toolchain
        .to_ascii_uppercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The settings with which the script runs exactly the programs that one toolchain ran.
pub fn environment(subject: Subject, toolchain: &str) -> BTreeMap<String, String> {
    let mut settings = BTreeMap::new();
    for step in subject.steps().filter(|step| step.toolchain == toolchain) {
        if let (Some(driver), Some(program)) = (step.driver, step.argv.first()) {
            settings.insert(variable(subject, toolchain, driver), program.clone());
        }
    }
    settings
}

/// A line of a comment.
pub(super) fn comment(text: &str) -> String {
    let line = printable(text).replace('\n', " ");
    // In a Dockerfile, a backslash at the end could carry it on to the next line.
    format!("# {}\n", line.trim_end_matches([' ', '\\']))
}

fn is_quoted(word: &str) -> bool {
    word.starts_with('\'')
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
            for line in commands.lines_of(step, limits) {
                commands.lines.push((&step.toolchain, line));
            }
        }
        for check in checks::of(subject) {
            for line in check.lines(&mut commands) {
                commands.lines.push((&check.step.toolchain, line));
            }
        }
        commands
    }

    /// Declares a variable, and gives the word that runs it.
    fn program(&mut self, name: &str, default: String) -> String {
        // Without quotes it may hold flags or a launcher, as it may for make.
        let word = if is_quoted(&default) {
            format!("\"${name}\"")
        } else {
            format!("${name}")
        };
        if !self.has_variable(name) {
            self.variables.push((name.into(), default));
        }
        word
    }

    fn driver(&mut self, step: &StepLog, driver: Driver, program: &str) -> String {
        let default = if step.toolchain == self.subject.cell.id.toolchain {
            self.own_compiler(driver, program)
        } else {
            self.other_compiler(&step.toolchain, program)
        };
        self.program(&variable(self.subject, &step.toolchain, driver), default)
    }

    /// Where HIP is the only C++ that a cell has, `CXX` chooses its compiler too.
    fn own_compiler(&self, driver: Driver, program: &str) -> String {
        let word = shell_word(program);
        let uses_cxx = self
            .subject
            .steps()
            .any(|step| step.driver == Some(Driver::Cxx));
        if driver == Driver::Hip && !uses_cxx && !is_quoted(&word) {
            return format!("${{CXX:-{word}}}");
        }
        word.into()
    }

    /// Beside another compiler, only the versioned name is sure to mean this one.
    fn other_compiler(&self, toolchain: &str, program: &str) -> String {
        let record = self.subject.run.toolchains.get(toolchain);
        if ["gcc", "g++", "clang", "clang++"].contains(&program)
            && let Some(major) = record.and_then(ToolchainRecord::major_version)
        {
            return format!("{program}-{major}");
        }
        shell_word(program).into()
    }

    /// An archiver or one of LLVM's tools, which must match the compiler in use.
    fn tool(&mut self, program: &str) -> String {
        let file = file_name(program);
        let without_digits = file.trim_end_matches(|c: char| c.is_ascii_digit());
        let name = without_digits.trim_end_matches('-');
        if !["llvm-link", "llvm-nm", "llvm-ar", "opt"].contains(&name) {
            return self.program("AR", shell_word(program).into());
        }
        let is_versioned = file != name;
        let compiler = ["CC", "CXX"]
            .into_iter()
            .find(|name| self.has_variable(name));
        let default = match compiler {
            Some(compiler) if !is_versioned => format!("$(${compiler} -print-prog-name={name})"),
            _ => shell_word(program).into(),
        };
        self.program(&suffix(name), default)
    }

    fn has_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|(known, _)| known == name)
    }

    fn lines_of(&mut self, step: &StepLog, limits: &Limits) -> Vec<String> {
        let Some((program, arguments)) = step.argv.split_first() else {
            return Vec::new();
        };
        let word = match (step.driver, step.role) {
            (Some(driver), _) => self.driver(step, driver, program),
            (None, Role::Check) => return self.bitcode_check(step),
            (None, Role::Link) => self.tool(program),
            (None, _) => shell_word(program).into(),
        };
        let mut command = format!("{word} {}", shell_line(arguments));
        if step.status == Status::TimedOut {
            let limit = if step.role == Role::Run {
                limits.run_time
            } else {
                limits.build_time
            };
            command = format!("timeout {} {command}", limit.as_secs());
        }
        if step.role == Role::Link && step.output.contains(UNDEFINED_FUNCTION) {
            return failing_on_the_warning(&command);
        }
        let mut lines = Vec::from_iter(line_before(step));
        lines.push(command.trim_end().into());
        lines
    }

    /// The logged pipeline, spelt so that a missing tool cannot pass for a clean module.
    ///
    /// A stored run holds it only as the text `! LISTER ARGUMENTS | SEARCH`, so that is taken apart.
    fn bitcode_check(&mut self, step: &StepLog) -> Vec<String> {
        let pipeline = step.argv.last().and_then(|script| shlex::split(script));
        let words = pipeline.unwrap_or_default();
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
        let mut text = self.settings();
        for (_, line) in &self.lines {
            text += &format!("{line}\n");
        }
        text
    }

    /// The whole script. The sources lie in `folder`, as seen from the script.
    pub fn script(&self, folder: Option<&str>) -> String {
        let toolchains = self.subject.toolchains();
        let mut text = "#!/bin/sh\n".to_owned();
        text += &self.introduction(&toolchains);
        text += "set -eu\nexport LC_ALL=C\ncd -- \"$(dirname -- \"$0\")\"";
        if let Some(folder) = folder {
            text += &format!("/{folder}");
        }
        text += "\n[ -w . ] || { copy=$(mktemp -d); cp -R . \"$copy\"; chmod -R u+w \"$copy\"; cd \"$copy\"; }\n\n";
        text += &self.settings();
        text += "\nset -x\n";
        if let [only] = toolchains[..] {
            return text + &self.lines_on(only, "");
        }
        for toolchain in toolchains {
            let lines = self.lines_on(toolchain, "    ");
            if !lines.is_empty() {
                let name = shell_word(toolchain);
                text += &format!("if [ $# = 0 ] || [ \"$1\" = {name} ]; then\n{lines}fi\n");
            }
        }
        text
    }

    fn introduction(&self, toolchains: &[&str]) -> String {
        let cell = self.subject.cell;
        let compiler = self.subject.compiler();
        let outcome = match &cell.reason {
            Some(reason) => format!("{} ({reason})", cell.outcome),
            None => cell.outcome.to_string(),
        };
        let mut sentences = vec![
            format!("Builds {} up to the first command that fails.", cell.id),
            format!("With {compiler} the outcome was {outcome}."),
            "Set the variables below to try another compiler.".into(),
        ];
        if let Some(unseen) = super::bug::unseen_by_the_script(self.subject) {
            sentences.push(unseen.into());
        }
        if toolchains.len() > 1 {
            sentences.push(format!(
                "Where the compilers are on different machines, name one to run its part alone, in this order: {}.",
                toolchains.join(", ")
            ));
        }
        sentences.iter().map(|sentence| comment(sentence)).collect()
    }

    fn lines_on(&self, toolchain: &str, indent: &str) -> String {
        let mut text = String::new();
        for (_, line) in self.lines.iter().filter(|(on, _)| *on == toolchain) {
            text += &format!("{indent}{line}\n");
        }
        text
    }
}

impl Programs for Commands<'_> {
    fn of_step(&mut self, step: &StepLog) -> String {
        let program = step.argv.first().map_or("", String::as_str);
        match step.driver {
            Some(driver) => self.driver(step, driver, program),
            None => self.tool(program),
        }
    }

    fn opt(&mut self) -> String {
        self.program("OPT", "$(${CC:-clang} -print-prog-name=opt)".into())
    }

    fn disassembler(&mut self) -> String {
        self.program("LLVM_DIS", "llvm-dis".into())
    }

    fn binutil(&mut self, name: &str) -> String {
        self.program(&suffix(name), name.into())
    }
}

fn failing_on_the_warning(link: &str) -> Vec<String> {
    vec![
        "# A SYCL link only warns of a device function that nobody has, and the program aborts later.".into(),
        format!("said=$({link} 2>&1) || {{ echo \"$said\" >&2; exit 1; }}"),
        format!("if echo \"$said\" | grep -F {}; then", shell_word(UNDEFINED_FUNCTION)),
        "    exit 1".into(),
        "fi".into(),
    ]
}

/// What must stand above a step's command, if anything.
fn line_before(step: &StepLog) -> Option<String> {
    const WHY_CHECK: &str =
        "# A shared library links even if it needs what nobody has. This asks the linker to check.";
    match (step.role, step.driver, &step.argv[..]) {
        (Role::Check, ..) => Some(WHY_CHECK.into()),
        // An archiver adds to what an earlier run of the script left.
        (Role::Link, None, [_, keys, archive, ..]) if keys.starts_with('q') => {
            Some(format!("rm -f {}", shell_word(archive)))
        }
        _ => None,
    }
}
