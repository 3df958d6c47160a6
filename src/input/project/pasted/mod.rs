//! One link command as a user pastes it from a build's log.

mod search;
pub(super) mod words;

use std::path::{Path, PathBuf};

use self::words::Words;
use super::{
    Build, Layout, LinkInformation, Reader, Tool, compiles::Compile, invocation::Invocation, units,
};
use crate::{
    model::{Language, LinkKind, text::file_name},
    toolchain::{cuda, flags, flags::words::ResponseFileError, linker},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the command holds a quote that is left open")]
    OpenQuote,
    #[error("the command is empty")]
    Empty,
    #[error("`{program}` is no link command: {why}")]
    NoLink { program: String, why: String },
    #[error("the command holds {0} links: give one at a time")]
    SeveralLinks(usize),
    #[error("the command holds {0}, which a shell cannot expand here")]
    Unexpanded(String),
    #[error("the command runs in {}, and there is no such folder", .0.display())]
    NoFolder(PathBuf),
    #[error(
        "{0} is a file of libtool's: give the command that libtool prints after `libtool: link:`"
    )]
    ForLibtool(String),
    #[error("{path}: {cause}")]
    File { path: String, cause: String },
    #[error(transparent)]
    ResponseFile(#[from] ResponseFileError),
}

pub struct PastedLink {
    /// Where it runs.
    pub folder: PathBuf,
    pub tool: Tool,
    /// Whether the tool is a linker, with no driver before it.
    pub is_bare: bool,
    /// With those of its response files, and with none that names the output or writes another file.
    pub arguments: Vec<String>,
    /// As the command names it.
    pub output: String,
    pub sources: Vec<Source>,
    /// The commands of the line that come before the link, and are not run.
    pub passed_over: Vec<String>,
}

/// A file that the driver compiles before it links.
pub struct Source {
    /// As the command names it.
    pub name: String,
    /// The value of the `-x` that holds for it.
    pub language: Option<String>,
}

impl Source {
    pub fn language(&self) -> Option<Language> {
        match &self.language {
            Some(dialect) => Language::of_dialect(dialect),
            None => Language::of(&self.name),
        }
    }
}

impl PastedLink {
    /// One word is a line for a shell. `folder` is where that starts.
    pub fn read(command: &[String], folder: &Path) -> Result<Self, Error> {
        let (invocation, passed_over) = search::the_link(command, folder)?;
        let is_bare = search::is_bare_linker(&invocation);
        let (tool, arguments) = part(&invocation, is_bare);
        let words = if is_bare {
            Words::for_linker(&arguments)
        } else {
            Words::for_driver(&arguments, &invocation, cuda::is_nvcc(&tool.program))?
        };
        let output = words.output.unwrap_or_else(|| "a.out".into());
        // The output goes elsewhere, so the linker would not notice.
        if !invocation.folder.join(&output).with_file_name(".").is_dir() {
            return Err(Error::File {
                path: output,
                cause: "the folder for this output does not exist".into(),
            });
        }
        Ok(Self {
            folder: invocation.folder,
            tool,
            is_bare,
            arguments: words.kept,
            output,
            sources: words.sources,
            passed_over,
        })
    }

    /// The word that stands for a source where the link is only described. nvcc would put a temporary
    /// object of a new name in the place of the source itself.
    pub fn word_for(&self, source: &Source) -> String {
        if cuda::is_nvcc(&self.tool.program) {
            return format!("{}#.o", source.name);
        }
        source.name.clone()
    }

    /// The arguments with [`Self::word_for`] each source.
    pub fn described_arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        for argument in flags::parse(&self.arguments) {
            match self.sources.iter().find(|it| it.name == argument.name) {
                Some(source) => words.push(self.word_for(source)),
                None if argument.name == "-x" && cuda::is_nvcc(&self.tool.program) => {}
                None => words.extend_from_slice(argument.words),
            }
        }
        words
    }

    /// Those that reach the linker from the command itself, in the linker's syntax.
    pub fn linker_words(&self) -> Vec<String> {
        if self.is_bare {
            return self.arguments.clone();
        }
        linker::DriverWords::sort(&self.arguments).for_linker
    }

    fn asks_for(&self, options: &[&str]) -> bool {
        if self.is_bare {
            return self
                .arguments
                .iter()
                .any(|word| options.contains(&word.as_str()));
        }
        linker::asks_for(&self.arguments, options)
    }

    /// Whether it joins objects into one, with `-r`.
    pub fn is_partial(&self) -> bool {
        self.asks_for(&linker::PARTIAL)
    }

    /// Whether it only links device code, as `nvcc -dlink` does.
    pub fn is_device_link(&self) -> bool {
        flags::nvcc::is_device_link(&self.arguments)
    }

    /// A partial link takes members and refuses duplicates as a library's does. A device link leaves the
    /// host's needs open too.
    pub fn kind(&self) -> LinkKind {
        if self.is_partial() || self.is_device_link() || self.asks_for(&linker::SHARED) {
            return LinkKind::Shared;
        }
        LinkKind::Executable
    }

    /// The arguments that compile one source, but for `-o`.
    pub fn compile(&self, source: &Source) -> Vec<String> {
        let mut words = Vec::new();
        for argument in flags::parse(&self.arguments) {
            let is_for_links = ["-l", "-L", "-Wl,", "-Xlinker", "-x"].contains(&argument.name)
                || flags::nvcc::DEVICE_LINK.contains(&argument.name);
            if !argument.is_operand() && !is_for_links {
                words.extend_from_slice(argument.words);
            }
        }
        words.extend(["-w", "-c"].map(String::from));
        if let Some(language) = &source.language {
            words.extend(["-x".into(), language.clone()]);
        }
        words.push(source.name.clone());
        words
    }

    /// The sources that a scan can read, as a build of its own. Its units have the sources' names.
    pub fn build(&self) -> Build {
        let mut reader = Reader::default();
        let mut all = Vec::new();
        for source in &self.sources {
            let invocation = self.invocation(self.compile(source));
            let path = invocation.path(&source.name);
            let compile = Compile::new(invocation, path, None, &mut reader);
            for mut unit in units::of(vec![compile]).0 {
                unit.name.clone_from(&source.name);
                all.push(unit);
            }
        }
        Build {
            layout: Layout::new(&self.folder, Some(self.folder.clone()), &all),
            units: all,
            targets: Vec::new(),
            link_information: LinkInformation::default(),
            skipped: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn invocation(&self, arguments: Vec<String>) -> Invocation {
        let mut words = self.tool.launch.driver.clone();
        if words.is_empty() {
            words.push(self.tool.program.clone());
        }
        words.extend(arguments);
        Invocation {
            folder: self.folder.clone(),
            environment: self.tool.launch.environment.clone(),
            words,
            unexpanded: Vec::new(),
        }
    }

    pub fn output_file_name(&self) -> &str {
        match file_name(&self.output) {
            "" | "." | ".." => "a.out",
            name => name,
        }
    }
}

/// A linker's first operand may have any name, and is never a part of the program's.
fn part(invocation: &Invocation, is_bare: bool) -> (Tool, Vec<String>) {
    let mut tools = Reader::default().tools;
    if !is_bare {
        return tools.part(invocation, None);
    }
    let mut program_alone = invocation.clone();
    let arguments = program_alone.words.split_off(1);
    (tools.part(&program_alone, None).0, arguments)
}

#[cfg(test)]
mod tests;
