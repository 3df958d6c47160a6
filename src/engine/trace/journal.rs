//! Which of a step's lookups its result rests on. Each is noted before the kernel answers it.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufRead, BufReader, Read},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use nix::libc;
use object::{
    Endianness, ReadCache,
    elf::FileHeader64,
    read::elf::{FileHeader, ProgramHeader},
};
use rustix::fs::FileType;

use super::Lookups;
use crate::engine::sighting::{Access, Lookup, Sighting, as_path, split};

/// These tell about the process and the moment, as the clock does, and hold nobody's files.
const NOT_FILES: [&str; 12] = [
    "/proc",
    "/sys",
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/fd",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
];

/// The kernel reads no more of a script's first line.
const LONGEST_FIRST_LINE: u64 = 256;

#[derive(Default)]
pub struct Journal {
    area: Vec<u8>,
    lookups: Lookups,
    seen: HashSet<Lookup>,
    executed: HashSet<Vec<u8>>,
    /// The files whose whole contents come from the step.
    created: HashSet<Vec<u8>>,
    /// The files that it wrote into. One that it also reads is different each time.
    edited: HashSet<Vec<u8>>,
    has_lost_track: bool,
    is_disturbed: bool,
}

impl Journal {
    pub fn new(area: &Path) -> Self {
        Self {
            area: area.as_os_str().as_bytes().into(),
            ..Self::default()
        }
    }

    pub fn lose_track(&mut self) {
        self.has_lost_track = true;
    }

    pub fn disturb(&mut self) {
        self.is_disturbed = true;
    }

    pub fn is_disturbed(&self) -> bool {
        self.is_disturbed
    }

    pub fn finish(self) -> Option<Lookups> {
        let mut edited = self.edited.into_iter();
        let reads_its_edits = edited.any(|path| self.seen.contains(&(path, Access::Read)));
        (!self.has_lost_track && !reads_its_edits).then_some(self.lookups)
    }

    pub fn look(&mut self, path: Vec<u8>) {
        self.note(path, Access::Look);
    }

    pub fn read(&mut self, path: Vec<u8>) {
        self.note(path, Access::Read);
    }

    pub fn open(&mut self, path: Vec<u8>, flags: i32) {
        let has = |bits: i32| flags & bits == bits;
        if has(libc::O_PATH) || has(libc::O_TMPFILE) {
            return self.look(path);
        }
        let mode = flags & libc::O_ACCMODE;
        if mode == libc::O_RDONLY {
            return self.read(path);
        }
        let Some(path) = self.outside(path) else {
            return;
        };
        // Whether a file can be made depends on its folder.
        self.look(split(&path).0.into());
        let must_be_new = has(libc::O_CREAT | libc::O_EXCL);
        if must_be_new || !has(libc::O_CREAT) {
            self.look(path.clone());
        }
        if has(libc::O_TRUNC) || (must_be_new && Sighting::of(as_path(&path)).is_missing()) {
            self.created.insert(path);
            return;
        }
        if mode == libc::O_RDWR {
            self.read(path.clone());
        }
        self.edited.insert(path);
    }

    pub fn rename(&mut self, from: Vec<u8>, to: Vec<u8>) {
        self.read(from);
        self.created.extend(self.outside(to));
    }

    /// The kernel opens a program's interpreter itself, with no call that could be seen.
    pub fn execute(&mut self, path: Vec<u8>) {
        if !self.executed.insert(path.clone()) {
            return;
        }
        self.read(path.clone());
        let path = as_path(&path);
        let Some(inode) = Sighting::of(path).inode() else {
            return;
        };
        // The filter denies it that.
        if inode.raises_privileges() {
            self.disturb();
        }
        if inode.kind() == FileType::RegularFile
            && let Some(interpreter) = script_interpreter(path).or_else(|| loader(path))
            && interpreter.starts_with(b"/")
        {
            self.execute(interpreter);
        }
    }

    /// The C library tries the socket of a name service that most machines do not run.
    pub fn connect(&mut self, socket: Option<Vec<u8>>) {
        match socket {
            Some(path) if Sighting::of(as_path(&path)).is_missing() => self.look(path),
            _ => self.lose_track(),
        }
    }

    fn note(&mut self, path: Vec<u8>, access: Access) {
        let key = (path, access);
        if self.seen.contains(&key) {
            return;
        }
        let Some(path) = self.outside(key.0) else {
            return;
        };
        self.seen.insert((path.clone(), access));
        let sighting = match access {
            Access::Look => Some(Sighting::of(as_path(&path))),
            Access::Read => Sighting::settled(as_path(&path)),
        };
        let Some(sighting) = sighting else {
            return self.lose_track();
        };
        let key = if sighting.is_missing() {
            (first_missing_part(&path).into(), Access::Look)
        } else {
            (path, access)
        };
        self.lookups.entry(key).or_insert(sighting);
    }

    /// `None` for a path that leads to nothing but what the step was given or has made.
    fn outside(&self, path: Vec<u8>) -> Option<Vec<u8>> {
        let path = match path.strip_prefix(self.area.as_slice()) {
            Some(rest) if rest.is_empty() || rest.starts_with(b"/") => {
                [split(&self.area).0, &past_the_area(rest)?].concat()
            }
            _ => path,
        };
        let is_no_file = NOT_FILES.iter().any(|top| is_within(&path, top.as_bytes()));
        // These are there for every step, whatever the temporary folder is.
        let leads_to_area = is_within(&self.area, &path);
        (!is_no_file && !leads_to_area && !self.created.contains(&path)).then_some(path)
    }
}

fn is_within(path: &[u8], folder: &[u8]) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
}

/// What follows the `..` by which a path climbs out of the area, if it does. The area holds no links.
fn past_the_area(path: &[u8]) -> Option<Vec<u8>> {
    let mut parts = path.split(|byte| *byte == b'/');
    let mut depth = 0;
    while depth >= 0 {
        match parts.next()? {
            b"" | b"." => {}
            b".." => depth -= 1,
            _ => depth += 1,
        }
    }
    Some(parts.collect::<Vec<_>>().join(&b'/'))
}

/// One absent folder stands for all that was sought below it, which on a long search path is thousands.
fn first_missing_part(mut path: &[u8]) -> &[u8] {
    while let Some(folder) = split(path).0.strip_suffix(b"/")
        && !folder.is_empty()
        && Sighting::of(as_path(folder)).is_missing()
    {
        path = folder;
    }
    path
}

fn script_interpreter(script: &Path) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    let start = File::open(script).ok()?.take(LONGEST_FIRST_LINE);
    BufReader::new(start).read_until(b'\n', &mut line).ok()?;
    let command = line.strip_prefix(b"#!")?.trim_ascii();
    Some(command.split(u8::is_ascii_whitespace).next()?.into())
}

fn loader(program: &Path) -> Option<Vec<u8>> {
    let file = &ReadCache::new(File::open(program).ok()?);
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let mut segments = header.program_headers(endian, file).ok()?.iter();
    let path = segments.find_map(|segment| segment.interpreter(endian, file).ok()?)?;
    Some(path.into())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// What a journal keeps of `work`, as paths from a scratch folder that holds the area and `file`.
    fn kept(work: impl Fn(&mut Journal, &dyn Fn(&str) -> Vec<u8>)) -> Option<Vec<String>> {
        let scratch = tempfile::tempdir().unwrap();
        let root = format!("{}/", scratch.path().display());
        fs::write(scratch.path().join("file"), "#! /bin/none -e\n").unwrap();
        let mut journal = Journal::new(&scratch.path().join("area"));
        work(&mut journal, &|path| format!("{root}{path}").into());
        let lines = journal.finish()?.into_keys().map(|(path, access)| {
            let path = String::from_utf8(path).unwrap().replace(&root, "./");
            format!("{access:?} {path}")
        });
        Some(lines.collect())
    }

    #[test]
    fn only_paths_that_leave_the_area_count() {
        let lookups = kept(|journal, at| {
            journal.read(at("area/work/sub/../../tmp/a.s"));
            journal.read(at("area/work/.././../file"));
            journal.read(at("area-2/x"));
            journal.look(at("area"));
            journal.read(b"/proc/self/maps".into());
        });
        assert_eq!(lookups.unwrap(), ["Look ./area-2", "Read ./file"]);
    }

    #[test]
    fn a_script_rests_on_its_interpreter() {
        let lookups = kept(|journal, at| journal.execute(at("file")));
        assert_eq!(lookups.unwrap(), ["Look /bin/none", "Read ./file"]);
    }

    #[test]
    fn what_a_step_writes_is_no_input_unless_it_builds_on_it() {
        let append = libc::O_WRONLY | libc::O_CREAT | libc::O_APPEND;
        let replaced = kept(|journal, at| {
            journal.open(at("file"), libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC);
            journal.read(at("file"));
            journal.open(at("log"), append);
        });
        assert_eq!(replaced.unwrap(), ["Look ./"]);
        let counted = kept(|journal, at| {
            journal.open(at("file"), append);
            journal.read(at("file"));
        });
        assert_eq!(counted, None);
    }

    #[test]
    fn a_server_cannot_be_tracked_but_its_absence_can() {
        let absent = kept(|journal, at| journal.connect(Some(at("run/socket"))));
        assert_eq!(absent.unwrap(), ["Look ./run"]);
        assert_eq!(kept(|journal, at| journal.connect(Some(at("file")))), None);
        assert_eq!(kept(|journal, _| journal.connect(None)), None);
    }
}
