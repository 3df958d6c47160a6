//! The files of a case that nothing names. It errs towards taking a file for read.

use std::{
    collections::{BTreeSet, HashMap},
    sync::LazyLock,
};

use itertools::Itertools;
use regex::Regex;

use super::folder::is_built;
use crate::{
    input::{directives::directives, saved::decoded},
    model::{Case, FileKind, Flags, Matrix, text::file_name},
    toolchain::flags::words::split_response_file,
};

/// No file's name is longer.
const LONGEST_NAME: usize = 255;

/// In name order. An empty file is left out, as it may only be there to keep its folder.
pub fn unread_files<'a>(case: &'a Case, matrix: &Matrix) -> Vec<&'a str> {
    let paths = case.files.keys().map(String::as_str);
    let mut search = Search {
        unread: paths.into_group_map_by(|path| file_name(path)),
        pending: Vec::new(),
    };
    for target in case.all_targets() {
        for input in target.inputs.iter().chain(&target.libraries) {
            search.take_path(input);
        }
    }
    for flag in flags_of(case, matrix) {
        search.take_names_in(flag);
    }
    // A response file among a target's inputs has left its words, and not its name.
    let toml = case
        .case_toml
        .as_ref()
        .map(|file| decoded(file.bytes()))
        .unwrap_or_default();
    for name in quoted_names(&toml).filter_map(|name| name.strip_prefix('@')) {
        search.take_name(name);
    }
    while let Some(path) = search.pending.pop() {
        search.follow(case, path);
    }
    let unread: BTreeSet<&str> = search.unread.into_values().flatten().collect();
    unread
        .into_iter()
        .filter(|path| !only_keeps_its_folder(case, path))
        .collect()
}

fn only_keeps_its_folder(case: &Case, path: &str) -> bool {
    case.files[path].bytes().is_empty() && FileKind::in_case(path).is_none()
}

/// The last part of every string in a text, as an include, a macro or a program may use it for a file.
pub fn quoted_names(text: &str) -> impl Iterator<Item = &str> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""[^"\n]*"|<[^<>"\s]*>|'@[^'\n]*'"#).expect("a valid pattern")
    });
    let quoted = QUOTED.find_iter(text).map(|found| found.as_str());
    quoted.map(|quoted| file_name(&quoted[1..quoted.len() - 1]))
}

/// Every flag that some cell of the case may get.
pub fn flags_of<'a>(case: &'a Case, matrix: &'a Matrix) -> Vec<&'a String> {
    let mut layers: Vec<&Flags> = matrix.toolchains.values().map(|it| &it.flags).collect();
    layers.extend(matrix.profiles.values().map(|it| &it.flags));
    layers.extend(matrix.variants.values().map(|it| &it.flags));
    layers.push(&case.flags);
    layers.extend(case.own_variants.values().map(|it| &it.flags));
    layers.extend(
        case.all_units()
            .flat_map(|it| [&it.flags, &it.variant_flags]),
    );
    layers.extend(
        case.all_targets()
            .flat_map(|it| [&it.flags, &it.variant_flags]),
    );
    let mut flags = Vec::new();
    for lists in layers.into_iter().flat_map(|layer| layer.0.values()) {
        flags.extend(
            lists
                .flags
                .iter()
                .chain(&lists.compile_flags)
                .chain(&lists.link_flags),
        );
    }
    let placed = case.all_targets().flat_map(|target| &target.placed_flags);
    flags.extend(placed.flat_map(|placed| &placed.words));
    flags
}

struct Search<'a> {
    /// By the last part of their path.
    unread: HashMap<&'a str, Vec<&'a str>>,
    /// Read, and not yet searched for the names of others.
    pending: Vec<&'a str>,
}

impl Search<'_> {
    fn take_path(&mut self, path: &str) {
        if let Some(paths) = self.unread.get_mut(file_name(path))
            && let Some(place) = paths.iter().position(|other| *other == path)
        {
            self.pending.push(paths.swap_remove(place));
        }
    }

    fn take_name(&mut self, name: &str) {
        self.pending
            .extend(self.unread.remove(name).unwrap_or_default());
    }

    /// A name may end a word of a flag, as in `-Ta.lds`, or be a library's, as in `-lNAME`.
    fn take_names_in(&mut self, flag: &str) {
        for word in flag.split([',', '"', '(', ')', '>', ';']) {
            for (start, _) in word.char_indices().rev().take(LONGEST_NAME) {
                self.take_name(&word[start..]);
            }
            let library = word.strip_prefix("-l").unwrap_or(word);
            self.take_name(&format!("lib{library}.a"));
            self.take_name(&format!("lib{library}.so"));
        }
    }

    fn follow(&mut self, case: &Case, path: &str) {
        let blob = &case.files[path];
        if is_built(blob) {
            return;
        }
        let text = decoded(blob.bytes());
        for name in quoted_names(&text) {
            self.take_name(name);
        }
        if !FileKind::in_case(path).is_some_and(FileKind::is_code) {
            let unquoted = split_response_file(path, &text).unwrap_or_default();
            for word in text
                .split_whitespace()
                .chain(unquoted.iter().map(String::as_str))
            {
                self.take_names_in(word);
            }
            return;
        }
        for directive in directives(&text) {
            match directive.name {
                Some(name) => self.take_name(file_name(&name)),
                None => self.take_every_header(),
            }
        }
    }

    fn take_every_header(&mut self) {
        let names: Vec<&str> = self.unread.keys().copied().collect();
        for name in names {
            if matches!(
                FileKind::in_case(name),
                Some(FileKind::Header | FileKind::Included)
            ) {
                self.take_name(name);
            }
        }
    }
}
