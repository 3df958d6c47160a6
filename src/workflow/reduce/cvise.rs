//! C-Vise in its container. It proposes smaller files, and whoever calls this decides about each.

use std::{collections::BTreeMap, time::Duration};

use futures_util::{TryStreamExt, stream};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWriteExt};

use super::Error;
use crate::{
    engine::ExecTarget,
    model::{Blob, FileKind, Files, Flags, Language, Output, Recipe, Source, Step, ToolchainSpec},
    pipeline::{Event, Farm},
};

const NAME: &str = "cvise";

/// Each takes several processes, of which a sandbox has only so many.
const MOST_JOBS: usize = 16;

pub struct Cvise<'a> {
    farm: &'a Farm,
    image: String,
}

/// Each path with its name for C-Vise, which takes no folders and hands names to a shell, and its parser goes by the extension. Where a
/// name can stay it does, so that the parser finds the case's headers.
fn plain_names(paths: impl Iterator<Item = String>) -> Vec<(String, String)> {
    let name = |(index, path): (usize, String)| {
        let is_plain = path.starts_with(|c: char| c.is_ascii_alphanumeric())
            && path
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let name = match Language::of(&path) {
            Some(Language::Hip) => format!("_{index}.cpp"),
            _ if is_plain => path.clone(),
            Some(Language::C) => format!("_{index}.c"),
            Some(Language::Cl) => format!("_{index}.cl"),
            _ => format!("_{index}.cpp"),
        };
        (path, name)
    };
    paths.enumerate().map(name).collect()
}

fn renamed(names: &[(String, String)], files: &Files) -> Files {
    names
        .iter()
        .filter_map(|(path, name)| Some((name.clone(), files.get(path)?.clone())))
        .collect()
}

/// Up to the next NUL.
async fn field(output: &mut (impl AsyncBufRead + Unpin)) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    output
        .read_until(0, &mut bytes)
        .await
        .map_err(|error| Error::Lost(error.to_string()))?;
    match bytes.pop() {
        Some(0) => Ok(bytes),
        _ => Err(Error::Lost("its container went away".into())),
    }
}

impl<'a> Cvise<'a> {
    /// Builds the image if need be.
    pub async fn new(farm: &'a Farm) -> Result<Self, Error> {
        let dockerfile = Blob::new(include_str!("../../../containers/cvise/Dockerfile"));
        let files = Files::from([("Dockerfile".into(), dockerfile)]);
        let spec = ToolchainSpec {
            source: Source::Container(Recipe {
                folder: format!("containers/{NAME}"),
                files,
                args: BTreeMap::new(),
            }),
            cc: None,
            cxx: None,
            hip: None,
            packages: Vec::new(),
            floating: false,
            flags: Flags::default(),
        };
        let building = |line: &str| {
            (farm.progress)(Event::Building {
                toolchain: NAME,
                line,
            })
        };
        let image = farm.engine.ensure_image(NAME, &spec, &building).await;
        (farm.progress)(Event::Probed { toolchain: NAME });
        Ok(Self {
            farm,
            image: image?.id,
        })
    }

    /// Runs C-Vise on `paths` to its end. `judge` gets all of `start`, with each candidate's files in their places.
    pub async fn run(
        &self,
        start: &Files,
        paths: Vec<String>,
        judge: impl AsyncFn(Files) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let names = plain_names(paths.into_iter());
        let mut files = renamed(&names, start);
        files.insert(".ask.sh".into(), Blob::new(include_str!("ask.sh")));
        files.insert(".serve.sh".into(), Blob::new(include_str!("serve.sh")));
        let jobs = self.farm.options.jobs.clamp(1, MOST_JOBS);
        let argv = ["sh".into(), ".serve.sh".into(), jobs.to_string()];
        let argv = argv
            .into_iter()
            .chain(names.iter().map(|(_, name)| name.clone()))
            .collect();
        let mut dialogue = self
            .farm
            .engine
            .start_interactive(&self.image, files, argv)
            .await?;

        let questions = stream::try_unfold(&mut dialogue.output, async |output| {
            let number = String::from_utf8_lossy(&field(output).await?).into_owned();
            if number == "end" {
                let log = String::from_utf8_lossy(&field(output).await?).into_owned();
                return if log.contains("= done =") {
                    Ok(None)
                } else {
                    Err(Error::Failed(log.trim().into()))
                };
            }
            let mut candidate = start.clone();
            for (path, _) in &names {
                candidate.insert(path.clone(), Blob::new(field(output).await?));
            }
            Ok(Some(((number, candidate), output)))
        });
        let answers =
            questions.map_ok(async |(number, candidate)| Ok((number, judge(candidate).await?)));
        let mut answers = std::pin::pin!(answers.try_buffer_unordered(jobs * 2));
        while let Some((number, keep)) = answers.try_next().await? {
            let line = format!("{number} {}\n", if keep { "yes" } else { "no" });
            // C-Vise may have ended without this answer. If it was lost instead, the next read says so.
            dialogue.input.write_all(line.as_bytes()).await.ok();
            dialogue.input.flush().await.ok();
        }
        Ok(())
    }

    /// The sources laid out for a reader, which they are not while C-Vise is at work.
    pub async fn formatted(&self, files: &Files) -> Result<Files, Error> {
        let is_formatted = |path: &&String| {
            matches!(
                FileKind::in_case(path),
                Some(FileKind::Source(_) | FileKind::Header)
            )
        };
        let names = plain_names(files.keys().filter(is_formatted).cloned());
        let script =
            r#"exec "$(ls /usr/bin/clang-format-[0-9]* | tail -n 1)" -i --style="$0" "$@""#;
        let style = "{BasedOnStyle: LLVM, ColumnLimit: 100, SortIncludes: false}";
        let argv = ["sh", "-c", script, style]
            .into_iter()
            .chain(names.iter().map(|(_, name)| name.as_str()));
        let step = Step {
            argv: argv.map(String::from).collect(),
            inputs: renamed(&names, files),
            outputs: names
                .iter()
                .map(|(_, name)| Output::File(name.clone()))
                .collect(),
            timeout: Duration::from_secs(30),
            ..Step::default()
        };
        let site = ExecTarget::Image {
            id: self.image.clone(),
            mounts: Vec::new(),
        };
        let (result, mut files) = (self.farm.engine.run(&site, &step).await?, files.clone());
        for (path, name) in &names {
            if let (Some(file), Some(formatted)) = (files.get_mut(path), result.files.get(name)) {
                *file = formatted.clone();
            }
        }
        Ok(files)
    }
}
