//! Gathers loose files with the headers that they include and the files that their flags name, under
//! one root.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    path::{Path, PathBuf},
};

use super::{
    Error,
    error::Problem,
    folder::{Budget, is_aside, is_built, plain_source},
    path_flags::{NewPath, Role, with_paths},
    symlinks::{self, forwarder, in_real_folder, tidy},
};
use crate::{
    input::{
        directives::{Directive, Purpose, directives, is_read_once},
        saved::decoded,
    },
    model::{Blob, Files},
    toolchain::linker::{self, Argument},
};

/// Keeps a folder in the copy that a path only passes through.
const PLACEHOLDER: &str = "empty";

pub struct Gathered {
    pub files: Files,
    /// The new path of each file that was named.
    pub named: Vec<String>,
    /// The words of each option, with its paths rewritten to match.
    pub options: Vec<Vec<String>>,
    /// The folder that the top of the copy stands for.
    pub root: PathBuf,
}

pub fn gather(paths: &[PathBuf], flags: &[String]) -> Result<Gathered, Error> {
    let cwd = std::env::current_dir().map_err(Error::read(Path::new(".")))?;
    let Some(first) = paths.first() else {
        return Err(Error::request("no file is named"));
    };
    let mut closure = Closure::new(&cwd, Shape::AsSpelt);
    closure.read_all(paths, flags, Budget::new(first))?;
    if closure.clash.is_some() {
        closure = Closure::new(&cwd, Shape::Real);
        closure.read_all(paths, flags, Budget::new(first))?;
    }
    if let Some(clash) = closure.clash {
        return Err(clash);
    }
    closure.into_copy(paths, flags)
}

/// Where the copy puts what the command line names behind a linked folder.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Under the link's name, so that findings name files as the user does.
    AsSpelt,
    /// Where it really is. Then `..` cannot lead to one path for two files.
    Real,
}

/// A file or folder on this machine, and its place in the copy.
#[derive(Clone)]
struct Place {
    /// As the compiler would spell it. The system follows its links and its `..`.
    real: PathBuf,
    /// Absolute and tidy.
    copy: PathBuf,
}

impl Place {
    fn join(&self, path: &str) -> Self {
        Self {
            real: self.real.join(path),
            copy: tidy(&self.copy.join(path)),
        }
    }

    fn folder(&self) -> Self {
        Self {
            real: self.real.with_file_name(""),
            copy: tidy(&self.copy.join("..")),
        }
    }
}

/// The named files with all that they may read, while it is worked out.
struct Closure<'a> {
    cwd: &'a Path,
    shape: Shape,
    searched: Vec<(Role, Place)>,
    files: BTreeMap<PathBuf, Blob>,
    /// The folders that the copy must hold for every path to lead where it did.
    folders: BTreeSet<PathBuf>,
    /// For each place in the copy that a tool will look at, the file that it must find there, if any.
    meanings: BTreeMap<PathBuf, Option<PathBuf>>,
    /// By real file, its first place in the copy.
    copies: BTreeMap<PathBuf, PathBuf>,
    pending: VecDeque<(Place, Purpose)>,
    /// Set if a place in the copy has two meanings.
    clash: Option<Error>,
}

impl<'a> Closure<'a> {
    fn new(cwd: &'a Path, shape: Shape) -> Self {
        Self {
            cwd,
            shape,
            searched: Vec::new(),
            files: BTreeMap::new(),
            folders: BTreeSet::new(),
            meanings: BTreeMap::new(),
            copies: BTreeMap::new(),
            pending: VecDeque::new(),
            clash: None,
        }
    }

    /// Of a path on the command line.
    fn place(&self, path: impl AsRef<Path>) -> Place {
        let real = self.cwd.join(path);
        let copy = match self.shape {
            Shape::AsSpelt => Ok(tidy(&real)),
            Shape::Real if real.is_dir() => real.canonicalize(),
            Shape::Real => in_real_folder(&real),
        };
        Place {
            copy: copy.unwrap_or_else(|_| tidy(&real)),
            real,
        }
    }

    /// `None` for a path that is left to each toolchain.
    fn place_of_flag(&self, role: Role, path: &str) -> Option<Place> {
        let place = self.place(path);
        let is_gathered = match role {
            // This machine's C library must not replace each toolchain's own.
            Role::QuoteFolder | Role::Folder => place.copy != Path::new("/usr/include"),
            Role::ForcedHeader | Role::SymbolList => place.real.is_file(),
            Role::LibraryFolder => !path.starts_with(['/', '=']),
            Role::File => !path.starts_with('/') && place.real.is_file(),
        };
        is_gathered.then_some(place)
    }

    fn read_all(
        &mut self,
        paths: &[PathBuf],
        flags: &[String],
        mut budget: Budget,
    ) -> Result<(), Error> {
        for path in paths {
            let place = self.place(path);
            self.note_meaning(&place);
            self.pending.push_back((place, Purpose::Data));
        }
        self.follow_flags(flags);
        while let Some((place, purpose)) = self.pending.pop_front() {
            if !self.files.contains_key(&place.copy) {
                self.read(place, purpose, &mut budget)?;
            }
        }
        Ok(())
    }

    fn follow_flags(&mut self, flags: &[String]) {
        let mut paths = Vec::new();
        with_paths(flags, &mut |role, path| {
            paths.push((role, path.to_owned()));
            NewPath::Same
        });
        let mut to_search_for = Vec::new();
        for (role, path) in paths {
            match (role, self.place_of_flag(role, &path)) {
                (Role::QuoteFolder | Role::Folder | Role::LibraryFolder, Some(folder)) => {
                    self.searched.push((role, folder));
                }
                (Role::ForcedHeader, Some(file)) => self.take(file, Purpose::Code),
                (Role::ForcedHeader, None) => to_search_for.push(path),
                (_, Some(file)) => self.take(file, Purpose::Data),
                (_, None) => {}
            }
        }
        for header in to_search_for {
            let folders = self.searched_as(&[Role::QuoteFolder, Role::Folder]);
            self.search(&folders, &header, Purpose::Code);
        }
        let folders = self.searched_as(&[Role::LibraryFolder]);
        for argument in linker::arguments_of(flags) {
            if let Argument::Library(name) = argument {
                for file in linker::library_file_names(&name, false) {
                    self.search(&folders, &file, Purpose::Data);
                }
            }
        }
    }

    fn searched_as(&self, roles: &[Role]) -> Vec<Place> {
        let folders = self
            .searched
            .iter()
            .filter(|(role, _)| roles.contains(role));
        folders.map(|(_, folder)| folder.clone()).collect()
    }

    fn read(&mut self, place: Place, purpose: Purpose, budget: &mut Budget) -> Result<(), Error> {
        let blob = plain_source(&place.copy.to_string_lossy(), budget.read(&place.real)?);
        self.folders.insert(place.folder().copy);
        if is_built(&blob) {
            self.files.insert(place.copy, blob);
            return Ok(());
        }
        let text = decoded(blob.bytes());
        let identity = if is_read_once(&text) {
            place.real.canonicalize()
        } else {
            in_real_folder(&place.real)
        };
        let identity = identity.map_err(Error::read(&place.real))?;
        let first = self.copies.entry(identity).or_insert(place.copy.clone());
        // `#include_next` goes on from the folder in which the file itself was found.
        if *first != place.copy && purpose == Purpose::Code && !text.contains("include_next") {
            let forwarder = forwarder(&place.copy, first);
            self.files.insert(place.copy, forwarder);
            return Ok(());
        }
        for directive in directives(&text) {
            self.follow(&place, directive)?;
        }
        self.files.insert(place.copy, blob);
        Ok(())
    }

    fn follow(&mut self, includer: &Place, directive: Directive) -> Result<(), Error> {
        let Some(name) = directive.name else {
            return Ok(());
        };
        if name.starts_with('/') {
            if directive.purpose == Purpose::Assembler
                || !directive.is_quoted
                || !Path::new(&name).is_file()
            {
                return Ok(());
            }
            let cause = format!("`{name}` is included by its full path, which no container has");
            let problem = Problem::new(cause, "include it by name, and pass -I");
            return Err(Error::file(&includer.copy, problem));
        }
        let mut folders = self.searched_as(&[Role::Folder]);
        if directive.purpose == Purpose::Assembler {
            folders.push(self.place(""));
        }
        if directive.is_quoted {
            folders.push(includer.folder());
            folders.extend(self.searched_as(&[Role::QuoteFolder]));
        }
        self.search(&folders, &name, directive.purpose);
        Ok(())
    }

    /// Every match is taken, which leaves the order of the search to the tool.
    fn search(&mut self, folders: &[Place], name: &str, purpose: Purpose) {
        for folder in folders {
            let place = folder.join(name);
            if !place.real.is_file() {
                self.note_meaning(&place);
                continue;
            }
            for step in Path::new(name).ancestors().skip(1) {
                self.folders.insert(tidy(&folder.copy.join(step)));
            }
            self.take(place, purpose);
        }
    }

    fn take(&mut self, place: Place, purpose: Purpose) {
        self.note_meaning(&place);
        self.pending.push_back((place, purpose));
    }

    fn note_meaning(&mut self, place: &Place) {
        let meaning = in_real_folder(&place.real)
            .ok()
            .filter(|real| real.is_file());
        let known = self
            .meanings
            .entry(place.copy.clone())
            .or_insert(meaning.clone());
        if *known != meaning {
            self.clash = Some(symlinks::misleading(
                &place.copy,
                &place.real.to_string_lossy(),
            ));
        }
    }

    fn into_copy(self, paths: &[PathBuf], flags: &[String]) -> Result<Gathered, Error> {
        let holds_all = |root: &&Path| self.folders.iter().all(|folder| folder.starts_with(root));
        let any_folder = self.folders.first().map_or(self.cwd, PathBuf::as_path);
        let root = any_folder.ancestors().find(holds_all).unwrap_or(self.cwd);

        let mut files = Files::new();
        for (path, blob) in &self.files {
            files.insert(from_root(root, path)?, blob.clone());
        }
        for folder in &self.folders {
            // What lies in a folder sorts right after it.
            let next = self.files.range(folder.clone()..).next();
            if !next.is_some_and(|(path, _)| path.starts_with(folder)) {
                files.insert(from_root(root, &folder.join(PLACEHOLDER))?, Blob::default());
            }
        }
        let mut named = Vec::new();
        for path in paths {
            named.push(from_root(root, &self.place(path).copy)?);
        }
        let options = with_paths(flags, &mut |role, path| self.new_path(root, role, path));
        Ok(Gathered {
            files,
            named,
            options,
            root: root.into(),
        })
    }

    fn new_path(&self, root: &Path, role: Role, path: &str) -> NewPath {
        let Some(Place { copy, .. }) = self.place_of_flag(role, path) else {
            return NewPath::Same;
        };
        let is_copied = self.files.contains_key(&copy) || self.folders.contains(&copy);
        match from_root(root, &copy) {
            // `-I-` is an option of its own, and `=` stands for the sysroot.
            Ok(path) if is_copied && path.starts_with(['-', '=']) => {
                NewPath::Other(format!("./{path}"))
            }
            Ok(path) if is_copied => NewPath::Other(path),
            // A folder from which nothing is read is not copied.
            _ => NewPath::Gone,
        }
    }
}

/// The path that a file or folder has in the copy.
fn from_root(root: &Path, path: &Path) -> Result<String, Error> {
    let Some(inside) = path.strip_prefix(root).ok().and_then(Path::to_str) else {
        return Err(Error::file(path, "this name is not UTF-8: rename it"));
    };
    if inside.is_empty() {
        return Ok(".".into());
    }
    if inside.split('/').any(is_aside) {
        let cause = "a case leaves out hidden files and backups: copy it to another name";
        return Err(Error::file(path, cause));
    }
    Ok(inside.into())
}
