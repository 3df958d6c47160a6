//! C-Vise in its container. It proposes smaller files, and whoever calls this decides about each.

use std::{collections::BTreeMap, time::Duration};

use futures_util::{TryStreamExt, stream};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWriteExt};

use super::Error;
use crate::{
    engine::ExecTarget,
    model::{Blob, FileKind, Files, Language, Output, Recipe, Source, Step, ToolchainSpec},
    pipeline::Farm,
};

const NAME: &str = "cvise";

/// Each takes several processes, of which a sandbox has only so many.
const MOST_JOBS: usize = 16;

const FORMAT_SCRIPT: &str =
    r#"exec "$(ls /usr/bin/clang-format-[0-9]* | tail -n 1)" -i --style="$0" "$@""#;
const FORMAT_STYLE: &str = "{BasedOnStyle: LLVM, ColumnLimit: 100, SortIncludes: false}";

pub struct Cvise<'a> {
    farm: &'a Farm,
    image: String,
}

impl<'a> Cvise<'a> {
    /// Builds the image if need be.
    pub async fn new(farm: &'a Farm) -> Result<Self, Error> {
        let image = farm.image(NAME, &image_spec()).await?.id;
        Ok(Self { farm, image })
    }

    /// Runs C-Vise on `paths` to its end. `judge` gets all of `start`, with each candidate's files in their places.
    pub async fn run(
        &self,
        start: &Files,
        paths: Vec<String>,
        judge: impl AsyncFn(Files) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let aliases = aliases(paths);
        let mut files = renamed(&aliases, start);
        files.insert(".ask.sh".into(), Blob::new(include_str!("ask.sh")));
        files.insert(".serve.sh".into(), Blob::new(include_str!("serve.sh")));
        let jobs = self.farm.options.jobs.clamp(1, MOST_JOBS);
        let mut argv = vec!["sh".into(), ".serve.sh".into(), jobs.to_string()];
        argv.extend(aliases.iter().map(|alias| alias.name.clone()));
        let engine = &self.farm.engine;
        let mut server = engine.start_interactive(&self.image, files, argv).await?;

        let questions = stream::try_unfold(&mut server.output, async |output| {
            let question = read_question(output, &aliases, start).await?;
            Ok::<_, Error>(question.map(|question| (question, output)))
        });
        let answers = questions.map_ok(async |Question { number, candidate }| {
            let word = if judge(candidate).await? { "yes" } else { "no" };
            Ok(format!("{number} {word}\n"))
        });
        let mut answers = std::pin::pin!(answers.try_buffer_unordered(jobs * 2));
        while let Some(answer) = answers.try_next().await? {
            // C-Vise may have ended without this answer. If it was lost instead, the next read says so.
            server.input.write_all(answer.as_bytes()).await.ok();
            server.input.flush().await.ok();
        }
        Ok(())
    }

    /// The sources laid out for a reader, which they are not while C-Vise is at work.
    pub async fn formatted(&self, files: &Files) -> Result<Files, Error> {
        let aliases = aliases(files.keys().filter(|path| is_code(path)).cloned().collect());
        let mut step = Step {
            argv: Vec::from(["sh", "-c", FORMAT_SCRIPT, FORMAT_STYLE].map(String::from)),
            inputs: renamed(&aliases, files),
            timeout: Duration::from_secs(30),
            ..Step::default()
        };
        for alias in &aliases {
            step.argv.push(alias.name.clone());
            step.outputs.push(Output::File(alias.name.clone()));
        }
        let site = ExecTarget::Image {
            id: self.image.clone(),
            mounts: Vec::new(),
        };
        let result = self.farm.engine.run(&site, &step).await?;
        let mut files = files.clone();
        for alias in aliases {
            if let Some(formatted) = result.files.get(&alias.name) {
                files.insert(alias.path, formatted.clone());
            }
        }
        Ok(files)
    }
}

fn image_spec() -> ToolchainSpec {
    let dockerfile = Blob::new(include_str!("../../../containers/cvise/Dockerfile"));
    ToolchainSpec {
        source: Source::Container(Recipe {
            folder: format!("containers/{NAME}"),
            files: Files::from([("Dockerfile".into(), dockerfile)]),
            args: BTreeMap::new(),
        }),
        ..ToolchainSpec::on_host()
    }
}

fn is_code(path: &str) -> bool {
    let kind = FileKind::in_case(path);
    // A formatter for C would break assembly.
    matches!(kind, Some(FileKind::Source(_) | FileKind::Header))
        && Language::of(path) != Some(Language::Asm)
}

/// A file of the case, and its name for C-Vise.
struct Alias {
    path: String,
    name: String,
}

/// C-Vise takes no folders, hands names to a shell, and chooses its parser by the extension. Where a name can
/// stay it does, so that the parser finds the case's headers.
fn aliases(paths: Vec<String>) -> Vec<Alias> {
    let mut aliases = Vec::new();
    for (index, path) in paths.into_iter().enumerate() {
        let name = match Language::of(&path) {
            Some(Language::Hip | Language::Cuda) => format!("_{index}.cpp"),
            _ if is_plain_name(&path) => path.clone(),
            Some(Language::C) => format!("_{index}.c"),
            Some(Language::Cl) => format!("_{index}.cl"),
            _ => format!("_{index}.cpp"),
        };
        aliases.push(Alias { path, name });
    }
    aliases
}

fn is_plain_name(path: &str) -> bool {
    let mut characters = path.chars();
    characters.next().is_some_and(|c| c.is_ascii_alphanumeric())
        && characters.all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn renamed(aliases: &[Alias], files: &Files) -> Files {
    let mut renamed = Files::new();
    for alias in aliases {
        if let Some(blob) = files.get(&alias.path) {
            renamed.insert(alias.name.clone(), blob.clone());
        }
    }
    renamed
}

struct Question {
    number: String,
    candidate: Files,
}

/// Reads one message of `serve.sh`. It gives `None` when C-Vise has come to its end.
async fn read_question(
    output: &mut (impl AsyncBufRead + Unpin),
    aliases: &[Alias],
    start: &Files,
) -> Result<Option<Question>, Error> {
    let number = String::from_utf8_lossy(&read_field(output).await?).into_owned();
    if number == "end" {
        let log = String::from_utf8_lossy(&read_field(output).await?).into_owned();
        if !log.contains("= done =") {
            return Err(Error::Failed(log.trim().into()));
        }
        return Ok(None);
    }
    let mut candidate = start.clone();
    for alias in aliases {
        candidate.insert(alias.path.clone(), Blob::new(read_field(output).await?));
    }
    Ok(Some(Question { number, candidate }))
}

/// Up to the next NUL.
async fn read_field(output: &mut (impl AsyncBufRead + Unpin)) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if let Err(error) = output.read_until(0, &mut bytes).await {
        return Err(Error::Lost(error.to_string()));
    }
    if bytes.pop() != Some(0) {
        return Err(Error::Lost("its container went away".into()));
    }
    Ok(bytes)
}
