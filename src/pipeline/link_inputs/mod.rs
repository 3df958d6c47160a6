//! A driver's link command into the items and options that the linker meets.
//!
//! No folder is guessed. The driver says what it adds, the linker says where it looks, and libraries
//! are read where the toolchain lives.

mod nvcc;
mod questions;
mod reading;
mod search;
mod survey;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, fs, io, path::PathBuf, sync::Arc};

pub(super) use self::survey::{Survey, Surveyed};
use self::{
    questions::DriverAnswer,
    reading::Content,
    search::{Place, Search},
};
use super::{Farm, Halt, Toolchain, paths::normalised};
pub use crate::toolchain::linker::OwnInput;
use crate::{
    engine::ExecTarget,
    model::{External, ExternalContent, Files, Launch, LinkItem, LinkOptions},
    toolchain::{
        flags::{
            self,
            words::{ResponseFileError, expand_response_files, split_response_file},
        },
        linker::{self, Argument, DriverWords, LinkState, layout_script, version_script},
    },
};

/// Scripts may name each other, and themselves.
const MOST_ARGUMENTS_FROM_SCRIPTS: usize = 20_000;

/// The libraries that come with a toolchain, and that its C driver does not link unasked.
const OFTEN_FORGOTTEN: [&str; 3] = ["m", "stdc++", "atomic"];

pub struct LinkLine<'a> {
    /// The driver first, as it was typed, with `-o` and `-shared`.
    pub argv: &'a [String],
    /// Where relative paths start on this machine, tried in order. Empty for a case.
    pub folders: &'a [PathBuf],
    /// A case's own files: version scripts and prebuilt inputs.
    pub files: &'a Files,
    /// What the program builds, by normalised path. It need not exist.
    pub own: &'a HashMap<String, OwnInput>,
}

/// What a farm has found out about drivers and libraries. Each thing is asked or read once.
#[derive(Default)]
pub(super) struct Memory {
    questions: questions::Memory,
    search: search::Memory,
    reading: reading::Memory,
}

impl Farm {
    /// Whatever cannot be found, read or understood is an opaque item, and no error.
    pub async fn link_inputs(
        &self,
        toolchain: &Toolchain,
        line: &LinkLine<'_>,
    ) -> Result<(Vec<LinkItem>, LinkOptions), Halt> {
        let launch = toolchain.installation.launch.as_ref();
        Box::pin(self.read_link_line(&toolchain.site, launch, line)).await
    }

    /// The C, maths and C++ libraries of this machine's `c++` or `cc`. Empty if there is no compiler.
    pub async fn host_libraries(&self) -> Vec<LinkItem> {
        for driver in ["c++", "cc"] {
            let libraries = self.default_libraries(&ExecTarget::Host, None, driver);
            let items = libraries.await.unwrap_or_default();
            if items
                .iter()
                .any(|item| !matches!(item, LinkItem::Opaque(_)))
            {
                return items;
            }
        }
        Vec::new()
    }

    /// The libraries that a driver links unasked, and the maths library, whose headers hold inline bodies.
    pub(super) async fn default_libraries(
        &self,
        site: &ExecTarget,
        launch: Option<&Arc<Launch>>,
        driver: &str,
    ) -> Result<Vec<LinkItem>, Halt> {
        let line = LinkLine {
            argv: &[driver.into(), "-lm".into()],
            folders: &[],
            files: &Files::new(),
            own: &HashMap::new(),
        };
        let (mut items, _) = Box::pin(self.read_link_line(site, launch, &line)).await?;
        items.retain(|item| !is_start_up_object(item));
        Ok(items)
    }

    pub(super) async fn read_link_line(
        &self,
        site: &ExecTarget,
        launch: Option<&Arc<Launch>>,
        line: &LinkLine<'_>,
    ) -> Result<(Vec<LinkItem>, LinkOptions), Halt> {
        let mut state = LinkState::default();
        if let Some(parts) = self.parts_of(site, launch, line, &mut state).await? {
            let arguments = parts.whole();
            let search = Search::new(self, site, line, &arguments, &parts.answer.linker);
            follow(arguments, &search, &mut state).await?;
            state.options.libraries_at_hand = libraries_at_hand(&search).await?;
        }
        Ok(state.finish())
    }

    /// What the line says of the link as a whole goes into the state. `None` if the line is empty.
    async fn parts_of(
        &self,
        site: &ExecTarget,
        launch: Option<&Arc<Launch>>,
        line: &LinkLine<'_>,
        state: &mut LinkState,
    ) -> Result<Option<Parts>, Halt> {
        let behind_nvcc = self.link_behind_nvcc(site, launch, line, state).await?;
        let argv = behind_nvcc.as_ref().map_or(line.argv, |link| &link.argv);
        let Some((driver, words)) = argv.split_first() else {
            state.add_opaque("the link has no command");
            return Ok(None);
        };
        let words = line.expanded(words.to_vec(), state);
        state.options.optimises = flags::lto(&words);
        let (sorted, answer) = if linker::is_linker(driver) {
            let answer = self.ask_bare_linker(site, launch, driver, &words).await?;
            let sorted = DriverWords {
                for_linker: words,
                ..DriverWords::default()
            };
            (sorted, Arc::new(answer))
        } else {
            let sorted = DriverWords::sort(&words);
            let answer = self
                .ask_driver(site, launch, driver, &sorted.for_driver)
                .await?;
            (sorted, answer)
        };
        for option in &sorted.unheeded {
            state.add_opaque(format!("the relative path in `{option}` is not followed"));
        }
        state.options.linker = answer.linker.linker;
        state.options.device_link = behind_nvcc.map_or(answer.device_link, |it| it.device_link);
        state.options.are_given = true;
        state.options.lld_release = answer.linker.lld_release;
        Ok(Some(Parts {
            folders: sorted.folders.into_iter().map(Argument::Folder).collect(),
            own: linker::parse(&line.expanded(sorted.for_linker, state)),
            answer,
        }))
    }
}

/// The linker's arguments, by who gave them.
struct Parts {
    /// The line's `-L`, which the driver moves to the front.
    folders: Vec<Argument>,
    own: Vec<Argument>,
    answer: Arc<DriverAnswer>,
}

impl Parts {
    fn whole(&self) -> Vec<Argument> {
        let DriverAnswer { before, after, .. } = &*self.answer;
        [&self.folders[..], before, &self.own, after].concat()
    }
}

async fn libraries_at_hand(search: &Search<'_>) -> Result<Vec<(String, Arc<External>)>, Halt> {
    let mut files = Vec::new();
    for name in OFTEN_FORGOTTEN {
        let mut state = LinkState::default();
        follow(vec![Argument::Library(name.into())], search, &mut state).await?;
        let (items, _) = state.finish();
        for item in LinkItem::flatten(&items) {
            if let LinkItem::External { file, .. } = item {
                files.push((name.to_owned(), file.clone()));
            }
        }
    }
    Ok(files)
}

fn is_start_up_object(item: &LinkItem) -> bool {
    matches!(item, LinkItem::External { file, .. } if matches!(file.content, ExternalContent::Object(_)))
}

/// Goes along the line as the linker does. The arguments of a script take the script's place.
async fn follow(
    arguments: Vec<Argument>,
    search: &Search<'_>,
    state: &mut LinkState,
) -> Result<(), Halt> {
    // The next argument is last, with the path of the script that it comes from.
    let mut pending: Vec<(Argument, Option<Arc<str>>)> =
        arguments.into_iter().rev().map(|one| (one, None)).collect();
    let mut taken_from_scripts = 0;
    while let Some((argument, script)) = pending.pop() {
        if let Argument::LayoutScript(path) = &argument {
            let inner = search.line.layout_script(path).into_iter();
            let script = Some(Arc::from(path.as_str()));
            pending.extend(inner.rev().map(|one| (one, script.clone())));
            continue;
        }
        let Some((path, place)) = apply_or_find(argument, script, search, state).await? else {
            continue;
        };
        let content = match place {
            Place::Own(input) => {
                state.add_own(path, input);
                continue;
            }
            Place::Outside(source) => search.farm.read_input(search.site, &path, source).await?,
        };
        state.opened.push(path.clone());
        match content {
            Content::Binary(file) => state.add_external(file),
            Content::Unreadable(cause) => state.add_opaque(format!("cannot read {path}: {cause}")),
            Content::Script(_) if taken_from_scripts > MOST_ARGUMENTS_FROM_SCRIPTS => {
                state.add_opaque(format!("the linker script {path} names others without end"));
            }
            Content::Script(inner) => {
                taken_from_scripts += inner.len();
                let script = Some(Arc::from(path));
                pending.extend(inner.iter().rev().map(|one| (one.clone(), script.clone())));
            }
        }
    }
    Ok(())
}

/// The file that an argument names. Any other argument, and one that leads nowhere, goes into the state.
async fn apply_or_find<'a>(
    argument: Argument,
    script: Option<Arc<str>>,
    search: &Search<'a>,
    state: &mut LinkState,
) -> Result<Option<(String, Place<'a>)>, Halt> {
    match argument {
        Argument::File(path) => {
            let found = search.file(&path, script.as_deref()).await?;
            if found.is_some() {
                return Ok(found);
            }
            state.add_opaque(format!("cannot find {path}"));
            state.missing.push(path);
        }
        Argument::Library(name) => {
            let found = search.library(&name, state.is_static()).await?;
            if found.is_some() {
                return Ok(found);
            }
            state.add_opaque(format!("cannot find -l{name}"));
            state.missing.push(format!("-l{name}"));
        }
        Argument::VersionScript(path) => search.line.add_version_script(&path, state),
        Argument::Switch(switch) => state.switch(switch),
        Argument::Setting(setting) => state.set(setting),
        Argument::Opaque(reason) => state.add_opaque(reason),
        // The search took these before it began.
        Argument::Folder(_) | Argument::Sysroot(_) | Argument::NoDefaultFolders => {}
        // What it stands for has taken its place.
        Argument::LayoutScript(_) => {}
    }
    Ok(None)
}

impl LinkLine<'_> {
    /// A case is built in a folder of its own, so its relative paths mean nothing on this machine.
    fn is_for_case(&self) -> bool {
        self.folders.is_empty()
    }

    /// What a path on the line may mean, in order.
    fn meanings(&self, path: String) -> Vec<String> {
        if path.starts_with('/') || self.is_for_case() {
            return vec![path];
        }
        let joined = self.folders.iter().map(|folder| folder.join(&path));
        joined.map(|path| path.to_string_lossy().into()).collect()
    }

    fn read_text(&self, path: &str) -> io::Result<String> {
        if self.is_for_case() {
            let file = self.files.get(&normalised(path));
            let file = file.ok_or_else(|| io::Error::other("it is no file of the case"))?;
            return Ok(file.text().into());
        }
        // A device or a pipe might never end.
        let mut meanings = self.meanings(path.into()).into_iter().map(PathBuf::from);
        let file = meanings.find(|path| path.is_file());
        let bytes = fs::read(file.ok_or_else(|| io::Error::other("there is no such file"))?)?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// The words, with those of each response file in its place.
    fn expanded(&self, mut words: Vec<String>, state: &mut LinkState) -> Vec<String> {
        let read = |path: &str| match self.read_text(path) {
            Ok(text) => split_response_file(path, &text),
            Err(error) => Err(ResponseFileError::unreadable(path, error)),
        };
        if let Err(error) = expand_response_files(&mut words, read) {
            state.add_opaque(error);
            words.retain(|word| !word.starts_with('@'));
        }
        words
    }

    fn layout_script(&self, path: &str) -> Vec<Argument> {
        let cause = match self.read_text(path).map(|text| layout_script::parse(&text)) {
            Ok(Ok(arguments)) => return arguments,
            Ok(Err(error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        vec![Argument::Opaque(format!(
            "cannot read the linker script {path}: {cause}"
        ))]
    }

    fn add_version_script(&self, path: &str, state: &mut LinkState) {
        let cause = match self
            .read_text(path)
            .map(|text| version_script::parse(&text))
        {
            Ok(Ok(script)) => return state.options.version_scripts.push(script),
            Ok(Err(error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        state.add_opaque(format!("cannot read the version script {path}: {cause}"));
    }
}
