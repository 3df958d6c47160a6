//! Follows the tasks of a job array to their end, and tries a lost one once more.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    pin::Pin,
    time::{Duration, Instant},
};

use tokio::time::{sleep, timeout};

use super::{
    Array, Error, Standing, Task,
    join::Part,
    slurm,
    slurm::{COMPLETED, PENDING, State},
};
use crate::{
    input::config::Shard,
    model::{Outcome, text::shell_line},
};

const TRIES: u8 = 2;
/// How long the controller may be out of reach.
const SILENCE: Duration = Duration::from_secs(600);
/// How long a network file system may take to show a file that another machine wrote.
const LAG: Duration = Duration::from_secs(90);
/// How long cancelled tasks get to hand in the cells that they have.
const LAST_WORDS: Duration = Duration::from_secs(10);

/// A task whose end has not been seen.
struct Live {
    task: Task,
    job: String,
    /// `None` once Slurm has forgotten it.
    state: Option<State>,
    /// When it last changed state.
    since: Instant,
}

impl Live {
    /// Slurm's last word on it, once no result can still come.
    fn end(&self) -> Option<&str> {
        match &self.state {
            None => Some("gone from the queue"),
            Some(state) if state.name == COMPLETED && self.since.elapsed() < LAG => None,
            Some(state) => state.has_ended().then_some(&state.name),
        }
    }
}

pub struct Watch<'a> {
    array: &'a Array<'a>,
    folder: &'a Path,
    live: Vec<Live>,
    /// The most cells that a try at each shard has finished.
    done: BTreeMap<usize, usize>,
    pub parts: Vec<Part>,
    /// What became of each shard that is given up.
    pub lost: BTreeMap<usize, String>,
}

impl<'a> Watch<'a> {
    pub fn new(array: &'a Array<'a>, folder: &'a Path) -> Self {
        Self {
            array,
            folder,
            live: Vec::new(),
            done: BTreeMap::new(),
            parts: Vec::new(),
            lost: BTreeMap::new(),
        }
    }

    pub async fn submit(&mut self, attempt: u8, shards: Vec<usize>) -> Result<(), Error> {
        let (script, folder) = (
            self.folder.join(format!("{attempt}.sh")),
            self.folder.display().to_string(),
        );
        let command = shell_line(
            self.array
                .command
                .iter()
                .chain([&folder, &attempt.to_string()]),
        );
        fs::write(
            &script,
            format!("#!/bin/sh\nexec {command} \"$SLURM_ARRAY_TASK_ID\"\n"),
        )
        .map_err(Error::io(&script))?;
        // A requeued task would be a try that nobody counts.
        let own = [
            "--no-requeue".into(),
            format!("--chdir={folder}"),
            format!("--output={attempt}-%a.log"),
        ];
        let options = [
            &["--job-name=linkfarm".into()],
            &self.array.sbatch[..],
            &own,
        ]
        .concat();
        let job = slurm::submit(&script, &shards, &options).await?;
        self.note(format!(
            "submitted {} as Slurm job {job}",
            crate::model::text::count(shards.len(), "shard")
        ));
        self.live.extend(shards.into_iter().map(|shard| Live {
            task: Task {
                folder: self.folder.into(),
                attempt,
                shard,
            },
            job: job.clone(),
            state: Some(State {
                name: PENDING.into(),
                reason: String::new(),
            }),
            since: Instant::now(),
        }));
        Ok(())
    }

    /// Gives the reason, if it had to cancel the tasks that were left.
    pub async fn until_done(
        &mut self,
        mut stop: Pin<&mut impl Future<Output = String>>,
    ) -> Option<String> {
        let start = Instant::now();
        let (mut asked, mut answered) = (start, start);
        let reason = loop {
            // A whole cluster shares the controller and the disk, so the longer the run, the rarer the looks.
            let pause =
                (start.elapsed() / 20).clamp(Duration::from_secs(1), Duration::from_secs(30));
            let look = async {
                sleep(pause / 4).await;
                if asked.elapsed() < pause {
                    None
                } else {
                    Some(self.ask().await)
                }
            };
            let answer = tokio::select! {
                biased;
                reason = &mut stop => break reason,
                answer = look => answer,
            };
            match answer {
                None => {}
                Some(Ok(())) => (asked, answered) = (Instant::now(), Instant::now()),
                Some(Err(error)) if answered.elapsed() > SILENCE => break error.to_string(),
                Some(Err(_)) => asked = Instant::now(),
            }
            let ended = self.collect();
            self.retry(ended).await;
            if self.live.is_empty() {
                return None;
            }
            self.show();
        };
        self.cancel().await;
        Some(reason)
    }

    fn jobs(&self) -> BTreeSet<String> {
        self.live.iter().map(|live| live.job.clone()).collect()
    }

    async fn ask(&mut self) -> Result<(), Error> {
        for job in self.jobs() {
            let mut states = slurm::states(&job).await?;
            for live in self.live.iter_mut().filter(|live| live.job == job) {
                let state = states.remove(&live.task.shard);
                if state != live.state {
                    (live.state, live.since) = (state, Instant::now());
                }
            }
        }
        Ok(())
    }

    /// Takes in the results that have come. Gives the tasks that ended without a whole one, and why.
    fn collect(&mut self) -> Vec<(Task, String)> {
        let mut ended = Vec::new();
        for live in std::mem::take(&mut self.live) {
            let done = self.done.entry(live.task.shard).or_default();
            *done = live.task.cells_done().max(*done);
            let cause = match (live.task.result(), live.end()) {
                (Some(finished), _) => {
                    let cells = &finished.run.cells;
                    let cause = match finished.run.complete {
                        false => Some("it was cancelled, preempted or out of time".into()),
                        // Such as on a node whose engine is down. Another node may do better.
                        true if cells
                            .iter()
                            .all(|cell| cell.outcome == Outcome::Indeterminate) =>
                        {
                            cells.first().and_then(|cell| cell.reason.clone())
                        }
                        true => None,
                    };
                    self.parts.push(Part {
                        name: format!("shard {}", self.shard(&live.task)),
                        finished,
                    });
                    cause
                }
                (None, Some(end)) => Some(match live.task.complaint() {
                    Some(complaint) => format!("{end}, {complaint}"),
                    None if live.task.file("log").exists() || end == "CANCELLED" => end.into(),
                    None => {
                        format!(
                            "{end}, with no log: do the nodes share {}?",
                            self.array.shared.display()
                        )
                    }
                }),
                (None, None) => {
                    self.live.push(live);
                    continue;
                }
            };
            ended.extend(cause.map(|cause| (live.task, cause)));
        }
        ended
    }

    async fn retry(&mut self, ended: Vec<(Task, String)>) {
        let mut again = Vec::new();
        for (task, cause) in ended {
            let shard = self.shard(&task);
            if task.attempt < TRIES {
                self.note(format!(
                    "shard {shard} was lost ({cause}); trying it once more"
                ));
                again.push(task.shard);
            } else {
                self.lost
                    .insert(task.shard, format!("was lost twice ({cause})"));
            }
        }
        if !again.is_empty()
            && let Err(error) = self.submit(TRIES, again.clone()).await
        {
            self.lost.extend(
                again
                    .into_iter()
                    .map(|shard| (shard, format!("was lost, and then {error}"))),
            );
        }
    }

    async fn cancel(&mut self) {
        for job in self.jobs() {
            self.note(match slurm::cancel(&job).await {
                Ok(()) => format!("cancelled Slurm job {job}"),
                Err(error) => format!("{error}; run `scancel {job}` yourself"),
            });
        }
        let last_words = async {
            while self.ask().await.is_ok() {
                self.collect();
                if self.live.is_empty() {
                    break;
                }
                sleep(LAST_WORDS / 20).await;
            }
        };
        // The cells of a task that is slower than this are indeterminate.
        let _ = timeout(LAST_WORDS, last_words).await;
    }

    fn show(&self) {
        let mut tally: BTreeMap<String, usize> = BTreeMap::new();
        for State { name, reason } in self.live.iter().filter_map(|live| live.state.as_ref()) {
            let waits = name == PENDING && !matches!(reason.as_str(), "" | "None");
            let reason = if waits {
                format!(" ({reason})")
            } else {
                String::new()
            };
            *tally.entry(name.to_lowercase() + &reason).or_default() += 1;
        }
        let tasks: Vec<String> = tally
            .iter()
            .map(|(state, n)| format!("{n} {state}"))
            .collect();
        (self.array.tell)(Standing::Progress {
            cells_done: self.done.values().sum(),
            tasks: tasks.join(", "),
        });
    }

    fn shard(&self, task: &Task) -> Shard {
        Shard {
            index: task.shard,
            count: self.array.shards,
        }
    }

    fn note(&self, note: String) {
        (self.array.tell)(Standing::Note(note));
    }
}
