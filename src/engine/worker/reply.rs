//! Reads a worker's reply. Pure functions of the bytes, however they were cut up on the way.
//!
//! With `|` for the step's mark and `0` for a zero byte, a reply is:
//!
//! ```text
//! standard output:  | output | status0 kills0 refusals0 ./name0 ./name0 | contents | contents | surroundings |
//! standard error:   | errors |
//! ```
//!
//! A dead engine looks like a clean end of stream, so nothing short of the last mark is a reply.

use memchr::memmem;

use crate::model::{Blob, Files};

/// More marks than this are no reply to any step.
const MOST_PARTS: usize = 1 << 16;
/// The part that holds a command's own output, on either stream.
const OUTPUT: usize = 1;
const HEAD: usize = 2;

/// One stream, cut at each mark.
pub struct Parts {
    mark: Vec<u8>,
    output_limit: usize,
    /// What the other parts may still take.
    room: usize,
    done: Vec<Vec<u8>>,
    open: Vec<u8>,
    /// How much of `open` is known to start no mark.
    searched: usize,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("it sent back more than a step may write")]
    TooLarge,
    #[error("its reply made no sense")]
    Garbled,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Reply {
    pub status: i32,
    /// Since the container started: processes killed for memory, and forks refused.
    pub counters: Counters,
    pub files: Files,
    /// What a program could have changed for the next one. Empty after other commands.
    pub surroundings: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub memory_kills: u64,
    pub refused_forks: u64,
}

impl Parts {
    /// Keeps one byte more than `output_limit` of the command's output, to show that there was more.
    pub fn new(mark: &str, output_limit: u64, room: u64) -> Self {
        let output_limit = usize::try_from(output_limit.saturating_add(1)).unwrap_or(usize::MAX);
        let room = usize::try_from(room).unwrap_or(usize::MAX);
        Self {
            mark: mark.into(),
            output_limit,
            room,
            done: Vec::new(),
            open: Vec::new(),
            searched: 0,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        self.open.extend_from_slice(bytes);
        while let Some(at) = memmem::find(&self.open[self.searched..], &self.mark) {
            let rest = self.open.split_off(self.searched + at + self.mark.len());
            let mut part = std::mem::replace(&mut self.open, rest);
            part.truncate(self.searched + at);
            self.finish_part(part)?;
            self.searched = 0;
        }
        self.searched = self.open.len().saturating_sub(self.mark.len());
        if self.done.len() == OUTPUT {
            self.drop_excess_output();
        } else if self.searched > self.room {
            return Err(Malformed::TooLarge);
        }
        Ok(())
    }

    fn finish_part(&mut self, mut part: Vec<u8>) -> Result<(), Malformed> {
        if self.done.len() == OUTPUT {
            part.truncate(self.output_limit);
        } else if self.done.len() == MOST_PARTS || part.len() > self.room {
            return Err(Malformed::TooLarge);
        } else {
            self.room -= part.len();
        }
        self.done.push(part);
        Ok(())
    }

    fn drop_excess_output(&mut self) {
        if self.searched > self.output_limit {
            // No mark starts in what goes, and the search never looks before `searched` again.
            self.open.drain(self.output_limit..self.searched);
            self.searched = self.output_limit;
        }
    }

    pub fn marks(&self) -> usize {
        self.done.len()
    }

    /// What the command has printed so far.
    pub fn output(&self) -> &[u8] {
        match self.done.len() {
            OUTPUT => &self.open,
            _ => self.done.get(OUTPUT).map_or(&[], Vec::as_slice),
        }
    }

    /// What came after the last mark: the shell's own complaint, if it gave up.
    pub fn remainder(&self) -> &[u8] {
        if self.done.len() == OUTPUT {
            &[]
        } else {
            &self.open
        }
    }
}

/// The reply in a worker's two streams, or `None` while more must come. It takes the files out of `stdout`.
pub fn read(stdout: &mut Parts, stderr: &Parts) -> Result<Option<Reply>, Malformed> {
    if stdout.marks() <= HEAD || stderr.marks() <= OUTPUT {
        return Ok(None);
    }
    let head = Head::parse(&stdout.done[HEAD]).ok_or(Malformed::Garbled)?;
    let Some(surroundings) = stdout.done.get(HEAD + head.names.len() + 1).cloned() else {
        return Ok(None);
    };
    let mut files = Files::new();
    for (name, bytes) in head.names.into_iter().zip(stdout.done.drain(HEAD + 1..)) {
        if let Some(name) = name {
            files.insert(name, Blob::new(bytes));
        }
    }
    Ok(Some(Reply {
        status: head.status.into(),
        counters: head.counters,
        files,
        surroundings,
    }))
}

/// The part of a reply that says how the command ended and which files follow.
struct Head {
    status: u8,
    counters: Counters,
    /// `None` for a name that no step can have asked for. Its contents follow all the same.
    names: Vec<Option<String>>,
}

impl Head {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = bytes.strip_suffix(b"\0")?.split(|byte| *byte == 0);
        let status = number(fields.next()?)?.try_into().ok()?;
        let counters = Counters {
            memory_kills: number(fields.next()?)?,
            refused_forks: number(fields.next()?)?,
        };
        Some(Self {
            status,
            counters,
            names: fields.map(file_name).collect(),
        })
    }
}

fn number(field: &[u8]) -> Option<u64> {
    str::from_utf8(field).ok()?.parse().ok()
}

fn file_name(field: &[u8]) -> Option<String> {
    Some(str::from_utf8(field).ok()?.strip_prefix("./")?.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::{collection, prelude::*, test_runner::RngSeed};

    use super::*;

    const MARK: &str = "<the mark>";
    const LIMIT: usize = 40;

    fn parts(bytes: &[u8], chunk: usize) -> Result<Parts, Malformed> {
        let mut parts = Parts::new(MARK, LIMIT as u64, 4096);
        bytes
            .chunks(chunk)
            .try_for_each(|bytes| parts.feed(bytes))?;
        Ok(parts)
    }

    fn reply(stdout: &[u8], chunk: usize) -> Result<Option<Reply>, Malformed> {
        read(
            &mut parts(stdout, chunk)?,
            &parts(MARK.repeat(2).as_bytes(), chunk)?,
        )
    }

    fn stream(output: &[u8], status: u8, files: &Files) -> Vec<u8> {
        let head = format!("{status}\x001\x002\0")
            + &files
                .keys()
                .map(|name| format!("./{name}\0"))
                .collect::<String>();
        let parts = [b"late", output, head.as_bytes()]
            .into_iter()
            .chain(files.values().map(Blob::bytes));
        parts
            .chain([&b"limits"[..]])
            .flat_map(|part| [part, MARK.as_bytes()].concat())
            .collect()
    }

    /// Bytes that often hold a piece of the mark.
    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        let piece = prop_oneof![
            any::<u8>().prop_map(|byte| vec![byte]),
            Just(b"<the ".to_vec()),
            Just(b"ark>".to_vec())
        ];
        collection::vec(piece, 0..40)
            .prop_map(|pieces| pieces.concat())
            .prop_filter("no mark", |bytes| {
                memmem::find(bytes, MARK.as_bytes()).is_none()
            })
    }

    fn files() -> impl Strategy<Value = Files> {
        collection::btree_map("[a-z \n.é]{1,6}", bytes().prop_map(Blob::new), 0..4)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_reply_is_read_however_it_is_cut(output in bytes(), status: u8, files in files(), chunk in 1..99usize) {
            let stream = stream(&output, status, &files);
            let counters = Counters { memory_kills: 1, refused_forks: 2 };
            prop_assert_eq!(reply(&stream, chunk), Ok(Some(Reply { status: status.into(), counters, files, surroundings: b"limits".into() })));
            let parts = parts(&stream, chunk).unwrap();
            prop_assert_eq!(parts.output(), &output[..output.len().min(LIMIT + 1)]);
        }

        #[test]
        fn part_of_a_reply_is_none(output in bytes(), files in files(), end: prop::sample::Index) {
            let stream = stream(&output, 0, &files);
            prop_assert_eq!(reply(&stream[..end.index(stream.len())], 7), Ok(None));
        }

        #[test]
        fn noise_is_never_a_reply(noise in collection::vec(bytes(), 0..8), chunk in 1..99usize) {
            prop_assert!(!matches!(reply(&noise.join(MARK.as_bytes()), chunk), Ok(Some(_))));
        }
    }

    #[test]
    fn endless_output_takes_no_memory_and_endless_files_are_refused() {
        let flood = [MARK.as_bytes(), &[b'y'; 100_000]].concat();
        assert!(parts(&flood, 1000).unwrap().open.len() < 100);
        assert_eq!(
            parts(&[MARK.as_bytes(), &flood].concat(), 1000).err(),
            Some(Malformed::TooLarge)
        );
    }
}
