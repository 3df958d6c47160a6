//! Which files of this machine a link's own words lead to, before any is known as part of the program.

use std::{fs, sync::Arc};

use itertools::Itertools;

use super::{
    LinkLine, follow,
    reading::{Content, Source},
    search::Search,
};
use crate::{
    engine::ExecTarget,
    model::{External, Launch},
    pipeline::{Farm, Halt},
    toolchain::linker::{Argument, LinkState},
};

#[derive(Default)]
pub struct Survey {
    /// Each once. A script that only names inputs gives those.
    pub files: Vec<Surveyed>,
    /// As the line or a script names them: a path, or `-lNAME`.
    pub missing: Vec<String>,
    /// Those of the command's own `-L`.
    pub named_folders: Vec<String>,
    /// Those that the driver and the linker add.
    pub system_folders: Vec<String>,
}

pub struct Surveyed {
    pub path: String,
    /// Its global names, or why they cannot be had without a closer reading.
    pub names: Result<Arc<External>, String>,
}

impl Farm {
    pub async fn survey(
        &self,
        launch: Option<&Arc<Launch>>,
        line: &LinkLine<'_>,
    ) -> Result<Survey, Halt> {
        let site = ExecTarget::Host;
        let mut state = LinkState::default();
        let Some(parts) = self.parts_of(&site, launch, line, &mut state).await? else {
            return Ok(Survey::default());
        };
        let search = Search::new(self, &site, line, &parts.whole(), &parts.answer.linker);
        // The driver's `-static` decides what each `-l` finds.
        let mut arguments = parts.answer.before.clone();
        arguments.retain(|argument| matches!(argument, Argument::Switch(_)));
        arguments.extend_from_slice(&parts.own);
        Box::pin(follow(arguments, &search, &mut state)).await?;

        let mut survey = Survey {
            missing: state.missing,
            named_folders: search.real_folders(folders(&parts.folders).chain(folders(&parts.own))),
            system_folders: search.real_folders(
                folders(&parts.answer.before).chain(&parts.answer.linker.default_folders),
            ),
            files: Vec::new(),
        };
        let scripts = parts.own.iter().filter_map(script);
        let unread = scripts.filter(|path| line.read_text(path).is_err());
        survey.missing.extend(unread.cloned());
        for path in state.opened.into_iter().unique() {
            survey.files.extend(self.surveyed(path).await?);
        }
        Ok(survey)
    }

    /// `None` for a script that only names inputs.
    pub async fn surveyed(&self, path: String) -> Result<Option<Surveyed>, Halt> {
        let names = match self
            .read_input(&ExecTarget::Host, &path, Source::Disk)
            .await?
        {
            Content::Binary(file) => Ok(file),
            Content::Unreadable(cause) => Err(cause),
            Content::Script(_) if fs::metadata(&path).is_ok_and(|file| file.len() == 0) => {
                Err("it is empty".into())
            }
            Content::Script(_) => return Ok(None),
        };
        Ok(Some(Surveyed { path, names }))
    }
}

fn script(argument: &Argument) -> Option<&String> {
    match argument {
        Argument::VersionScript(path) | Argument::LayoutScript(path) => Some(path),
        _ => None,
    }
}

fn folders(arguments: &[Argument]) -> impl Iterator<Item = &String> {
    arguments.iter().filter_map(|argument| match argument {
        Argument::Folder(folder) => Some(folder),
        _ => None,
    })
}
