//! Records an engine's answers, or gives them again with no Docker and no compiler. Only tests use it.

mod recording;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

pub use self::recording::Recording;
use super::{Answer, Engine, Error, ExecTarget};
use crate::{
    model::{Step, StepResult, text::shell_line},
    sync::locked,
};

pub enum Tape {
    /// The engine works as usual, and its answers are noted.
    Record(Mutex<Recording>),
    /// The engine runs nothing.
    Replay {
        recording: Recording,
        /// What was asked for in vain. A caller may pass over the error, so it is also kept here.
        missing: Mutex<BTreeSet<String>>,
    },
    /// The engine runs nothing, and a test has the last word on each answer.
    Edit {
        recording: Arc<Recording>,
        edit: Box<Edit>,
    },
}

/// From a step and its recorded result, if there is one, to the answer.
pub type Edit = dyn Fn(&Step, Option<Arc<StepResult>>) -> Option<Arc<StepResult>> + Send + Sync;

impl Engine {
    /// From now on every step and every toolchain's image comes through `tape`.
    pub fn use_tape(&self, tape: Arc<Tape>) {
        assert!(self.tape.set(tape).is_ok(), "the engine already has a tape");
    }
}

impl Tape {
    pub fn blank() -> Self {
        Self::Record(Mutex::default())
    }

    pub fn replaying(recording: Recording) -> Self {
        Self::Replay {
            recording,
            missing: Mutex::default(),
        }
    }

    pub fn recording(&self) -> Recording {
        match self {
            Self::Record(recording) => locked(recording).clone(),
            Self::Replay { recording, .. } => recording.clone(),
            Self::Edit { recording, .. } => Recording::clone(recording),
        }
    }

    /// The commands and images that a replay asked for and the recording lacks.
    pub fn missing(&self) -> BTreeSet<String> {
        match self {
            Self::Record(_) | Self::Edit { .. } => BTreeSet::new(),
            Self::Replay { missing, .. } => locked(missing).clone(),
        }
    }

    pub(super) async fn step(
        &self,
        target: &ExecTarget,
        step: &Step,
        live: impl Future<Output = Answer>,
    ) -> Answer {
        match self {
            Self::Record(recording) => {
                let result = live.await?;
                locked(recording).add_step(target, step, &result);
                Ok(result)
            }
            Self::Replay { recording, missing } => recording
                .step(target, step)
                .ok_or_else(|| note_missing(missing, shell_line(&step.argv))),
            Self::Edit { recording, edit } => edit(step, recording.step(target, step))
                .ok_or_else(|| not_recorded(&shell_line(&step.argv))),
        }
    }

    pub(super) async fn image_id(
        &self,
        toolchain: &str,
        live: impl Future<Output = Result<String, Error>>,
    ) -> Result<String, Error> {
        match self {
            Self::Record(recording) => {
                let id = live.await?;
                locked(recording).add_image(toolchain, &id);
                Ok(id)
            }
            Self::Replay { recording, missing } => recording
                .image(toolchain)
                .ok_or_else(|| note_missing(missing, format!("the image of {toolchain}"))),
            Self::Edit { recording, .. } => recording
                .image(toolchain)
                .ok_or_else(|| not_recorded(toolchain)),
        }
    }
}

fn not_recorded(what: &str) -> Error {
    Error::BadStep(format!("the recording lacks {what}: run `make record`"))
}

fn note_missing(missing: &Mutex<BTreeSet<String>>, what: String) -> Error {
    let error = not_recorded(&what);
    locked(missing).insert(what);
    error
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{
        engine::Settings,
        model::{Blob, ImageSettings, Limits, Output},
    };

    fn engine(cache: &tempfile::TempDir, tape: &Arc<Tape>) -> Engine {
        let engine = Engine::new(Settings {
            jobs: 1,
            limits: Limits::default(),
            images: ImageSettings::default(),
            cache_dir: cache.path().into(),
            residents: &[],
        });
        engine.use_tape(tape.clone());
        engine
    }

    fn script(text: &str) -> Step {
        Step {
            argv: ["sh", "-c", text].map(String::from).into(),
            outputs: vec![Output::File("header".into())],
            timeout: Duration::from_secs(60),
            ..Step::default()
        }
    }

    #[tokio::test]
    async fn a_replay_has_every_result_but_the_kept_files_and_names_what_it_lacks() {
        let cache = tempfile::tempdir().unwrap();
        let host = ExecTarget::Host;
        let make = script("printf large >header");
        let read = |header: &Blob| Step {
            kept: [("kept".into(), header.clone())].into(),
            ..script("cat kept kept")
        };

        let tape = Arc::new(Tape::blank());
        let recorder = engine(&cache, &tape);
        let made = recorder.run(&host, &make).await.unwrap();
        let step = read(&made.files["header"]);
        let live = recorder.run(&host, &step).await.unwrap();
        assert_eq!(live.stdout.text(), "largelarge");
        recorder.run(&host, &script("true")).await.unwrap();

        let recording = Recording::decode(&tape.recording().encode());
        let tape = Arc::new(Tape::replaying(recording));
        let player = engine(&cache, &tape);
        let made = player.run(&host, &make).await.unwrap();
        assert_eq!(made.files["header"], Blob::default());
        let step = read(&made.files["header"]);
        let replayed = player.run(&host, &step).await.unwrap();
        assert_eq!(
            (replayed.status, &replayed.stdout),
            (live.status, &live.stdout)
        );

        let error = player.run(&host, &script("false")).await.unwrap_err();
        assert!(
            error
                .to_string()
                .ends_with("sh -c false: run `make record`")
        );
        assert_eq!(tape.missing(), ["sh -c false".to_owned()].into());
    }
}
