//! Step results by step, and their form as one stream of bytes that compresses well.
//!
//! A step's kept files are far too large to store, and only other steps read them. So their contents
//! are no part of a step's key, and the step that made them replays with empty files in their place.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    engine::ExecTarget,
    model::{Blob, Digest, Fingerprint, Footprint, Status, Step, StepResult, short},
};

#[derive(Clone, Default)]
pub struct Recording {
    /// The image id of each toolchain.
    images: BTreeMap<String, String>,
    steps: BTreeMap<String, Arc<StepResult>>,
    kept: HashSet<Digest>,
}

/// What comes first in the stream. The contents follow it, each once.
#[derive(Serialize, Deserialize)]
struct Head {
    images: BTreeMap<String, String>,
    steps: BTreeMap<String, StoredResult>,
    lengths: Vec<usize>,
}

/// A result that gives each of its contents by its place in the stream.
#[derive(Serialize, Deserialize)]
struct StoredResult {
    status: Status,
    truncated: bool,
    stdout: usize,
    stderr: usize,
    files: Vec<(String, usize)>,
}

impl Recording {
    pub fn image(&self, toolchain: &str) -> Option<String> {
        self.images.get(toolchain).cloned()
    }

    pub fn add_image(&mut self, toolchain: &str, id: &str) {
        self.images.insert(toolchain.into(), id.into());
    }

    pub fn step(&self, target: &ExecTarget, step: &Step) -> Option<Arc<StepResult>> {
        self.steps.get(&key(target, step)).cloned()
    }

    pub fn add_step(&mut self, target: &ExecTarget, step: &Step, result: &Arc<StepResult>) {
        self.kept.extend(step.kept.values().map(Blob::digest));
        self.steps.insert(key(target, step), result.clone());
    }

    /// Equal recordings give equal bytes, in whatever order their steps ran.
    pub fn encode(&self) -> Vec<u8> {
        let contents = self.contents_by_likeness();
        let places: HashMap<Digest, usize> = contents
            .iter()
            .enumerate()
            .map(|(place, blob)| (blob.digest(), place))
            .collect();
        let mut head = Head {
            images: self.images.clone(),
            steps: BTreeMap::new(),
            lengths: Vec::new(),
        };
        for (key, result) in &self.steps {
            let stored = StoredResult::new(result, &places);
            head.steps.insert(key.clone(), stored);
        }
        let mut body = Vec::new();
        for blob in contents {
            let is_kept = self.kept.contains(&blob.digest());
            let bytes = if is_kept { &[] } else { blob.bytes() };
            head.lengths.push(bytes.len());
            body.extend_from_slice(bytes);
        }
        [postcard::to_stdvec(&head).unwrap(), body].concat()
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let (head, mut rest): (Head, _) =
            postcard::take_from_bytes(bytes).expect("the recording is damaged: run `make record`");
        let mut contents = Vec::new();
        for length in head.lengths {
            contents.push(Blob::new(rest.split_off(..length).unwrap()));
        }
        let mut steps = BTreeMap::new();
        for (key, stored) in head.steps {
            steps.insert(key, Arc::new(stored.into_result(&contents)));
        }
        Self {
            images: head.images,
            steps,
            kept: HashSet::new(),
        }
    }

    /// Each distinct content once. Those of one kind, name and size differ little, so they go together.
    fn contents_by_likeness(&self) -> Vec<&Blob> {
        let mut named: Vec<(&str, &Blob)> = Vec::new();
        for result in self.steps.values() {
            named.extend([("stdout", &result.stdout), ("stderr", &result.stderr)]);
            named.extend(result.files.iter().map(|(name, blob)| (&**name, blob)));
        }
        named.sort_by_key(|&(name, blob)| {
            let extension = name.rsplit('.').next();
            (extension, name, blob.bytes().len())
        });
        let contents = named.into_iter().map(|(_, blob)| blob);
        contents.unique_by(|blob| blob.digest()).collect()
    }
}

impl StoredResult {
    fn new(result: &StepResult, places: &HashMap<Digest, usize>) -> Self {
        let files = result.files.iter();
        Self {
            status: result.status,
            truncated: result.truncated,
            stdout: places[&result.stdout.digest()],
            stderr: places[&result.stderr.digest()],
            files: files
                .map(|(name, blob)| (name.clone(), places[&blob.digest()]))
                .collect(),
        }
    }

    fn into_result(self, contents: &[Blob]) -> StepResult {
        let files = self.files.into_iter();
        StepResult {
            status: self.status,
            truncated: self.truncated,
            stdout: contents[self.stdout].clone(),
            stderr: contents[self.stderr].clone(),
            files: files
                .map(|(name, place)| (name, contents[place].clone()))
                .collect(),
            footprint: Footprint::default(),
        }
    }
}

/// Unlike the cache's key it leaves out the limits and the worker's script, so that a change to
/// those needs no new recording.
fn key(target: &ExecTarget, step: &Step) -> String {
    let place = match target {
        ExecTarget::Image { id, .. } => id,
        ExecTarget::Host => "",
    };
    let mut step = step.clone();
    for contents in step.kept.values_mut() {
        *contents = Blob::default();
    }
    let mut key = Fingerprint::default();
    short(key.add(place).add(step.digest().as_bytes()).finish())
}
