//! What a file is, going by its extension.

use super::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Source(Language),
    /// gcc knows it for a header, and precompiles it when it is named as an input.
    Header,
    /// By custom it is included. No driver knows its extension.
    Included,
    /// A linker script or a version script.
    LinkerText,
}

/// gcc's table, with the two languages that clang adds and with what is only custom.
const EXTENSIONS: [(FileKind, &[&str]); 7] = [
    (FileKind::Source(Language::C), &["c"]),
    (
        FileKind::Source(Language::Cxx),
        &["cc", "cp", "cxx", "cpp", "CPP", "c++", "C"],
    ),
    (FileKind::Source(Language::Hip), &["hip"]),
    (FileKind::Source(Language::Cl), &["cl"]),
    (
        FileKind::Header,
        &["h", "hh", "H", "hp", "hxx", "hpp", "HPP", "h++", "tcc"],
    ),
    (
        FileKind::Included,
        &["cuh", "clh", "inc", "inl", "ipp", "tpp", "def"],
    ),
    (FileKind::LinkerText, &["map", "ver", "lds"]),
];

/// In a case, a file with one of these is data.
const UNKNOWN_IN_CASES: [&str; 3] = ["cp", "c++", "hp"];

impl FileKind {
    /// What a compiler takes the file for. The letter case counts, so `.C` is C++.
    pub fn of(path: &str) -> Option<Self> {
        Self::of_extension(path.rsplit_once('.')?.1)
    }

    /// What the file is in a case. There the letter case does not count, so `.C` is C.
    pub fn in_case(path: &str) -> Option<Self> {
        let extension = path.rsplit_once('.')?.1.to_ascii_lowercase();
        if UNKNOWN_IN_CASES.contains(&extension.as_str()) {
            return None;
        }
        Self::of_extension(&extension)
    }

    fn of_extension(extension: &str) -> Option<Self> {
        let mut rows = EXTENSIONS.into_iter();
        let (kind, _) = rows.find(|(_, extensions)| extensions.contains(&extension))?;
        Some(kind)
    }

    pub fn language(self) -> Option<Language> {
        match self {
            Self::Source(language) => Some(language),
            Self::Header | Self::Included | Self::LinkerText => None,
        }
    }

    /// Whether a compiler reads it, by itself or through `#include`.
    pub fn is_code(self) -> bool {
        self != Self::LinkerText
    }
}

impl Language {
    /// The language of a case's source file.
    pub fn of(path: &str) -> Option<Self> {
        FileKind::in_case(path)?.language()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_and_a_compiler_differ_on_letter_case_and_rare_extensions() {
        let [c, cxx] = [Language::C, Language::Cxx].map(|one| Some(FileKind::Source(one)));
        for (path, for_compiler, in_case) in [
            ("a.c", c, c),
            ("a.C", cxx, c),
            ("a.Cpp", None, cxx),
            ("a.c++", cxx, None),
            ("a.H", Some(FileKind::Header), Some(FileKind::Header)),
            ("a.c/b", None, None),
            ("c", None, None),
        ] {
            assert_eq!(FileKind::of(path), for_compiler, "{path}");
            assert_eq!(FileKind::in_case(path), in_case, "{path}");
        }
    }
}
