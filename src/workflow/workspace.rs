//! What every workflow starts from: a project, its stored runs, and somebody to tell.

use std::{fmt::Display, sync::Arc};

use super::{Stop, cluster::Standing, with_farm};
use crate::{
    input::config::Project,
    model::Matrix,
    pipeline::{Farm, Options, Progress, scan},
    report::command::reduce::Shrinking,
    store::Store,
};

const NOTHING_CACHED: &str = "nothing that ran on this machine was cached, because linkfarm may not \
    use ptrace and seccomp here to see what a compiler reads. A debugger, `strace -f`, a container's \
    profile or kernel.yama.ptrace_scope can forbid that";

/// Whoever watches a workflow at work. Each `progress` method starts a display, which ends when it is dropped.
pub trait Observer {
    /// One message, apart from the result.
    fn say(&self, message: &str);
    fn farm_progress(&self) -> Progress;
    fn scan_progress(&self) -> scan::Progress;

    fn cluster_progress(&self, cells: usize) -> Box<dyn Fn(Standing) + Sync>;
    fn reduction_progress(&self) -> Box<dyn FnMut(Shrinking)>;
    /// For work that tells how it goes in one line.
    fn line_progress(&self) -> Box<dyn FnMut(&str)>;
}

pub struct Workspace {
    pub project: Project,
    pub store: Store,
    pub observer: Box<dyn Observer>,
}

impl Workspace {
    pub(super) fn say(&self, message: impl Display) {
        self.observer.say(&message.to_string());
    }

    pub(super) fn note(&self, message: impl Display) {
        self.say(format_args!("note: {message}"));
    }

    pub(super) fn note_each(&self, messages: &[String]) {
        for message in messages {
            self.note(message);
        }
    }

    pub(super) fn warn(&self, message: impl Display) {
        self.say(format_args!("warning: {message}"));
    }

    /// [`with_farm`], for the project's own matrix.
    pub async fn with_farm<T>(
        &self,
        options: Options,
        work: impl AsyncFnOnce(&Arc<Farm>, &Stop) -> T,
    ) -> T {
        let matrix = self.project.matrix.clone();
        self.with_farm_of(matrix, options, work).await
    }

    /// [`with_farm`], for another matrix, such as that of a stored run.
    pub(super) async fn with_farm_of<T>(
        &self,
        matrix: Matrix,
        options: Options,
        work: impl AsyncFnOnce(&Arc<Farm>, &Stop) -> T,
    ) -> T {
        let mut was_unwatched = false;
        let work = async |farm: &Arc<Farm>, stop: &Stop| {
            let result = work(farm, stop).await;
            was_unwatched = farm.engine.could_not_watch_the_host();
            result
        };
        let result = with_farm(matrix, options, self.observer.farm_progress(), work).await;
        if was_unwatched {
            self.note(NOTHING_CACHED);
        }
        result
    }
}
