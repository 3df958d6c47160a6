//! One declaration of a function, as one unit sees it.

use super::specifiers::Specifiers;
use crate::model::Location;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declaration {
    /// Of its name.
    pub at: Location,
    /// Its first line and its last, with the body.
    pub lines: (u32, u32),
    /// As `names::source_name` gives it.
    pub name: String,
    /// Without inline namespaces.
    pub short_name: String,
    /// As the source has it, where a macro renames the function.
    pub spelt_name: Option<String>,
    pub signature: Signature,
    pub is_definition: bool,
    pub specifiers: Specifiers,
    pub kind: Kind,
    pub site: Result<Site, Refusal>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// Such as `const`.
    pub qualifiers: String,
    /// Those of the specialisations that it is, or is a member of.
    pub arguments: String,
    pub result: String,
}

/// All of a signature but its result.
pub type Spelling<'a> = (&'a [Parameter], &'a str, &'a str);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parameter {
    pub spelling: String,
    /// Whether it holds no name that could be another name for some type.
    pub is_built_in: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub is_member: bool,
    pub is_friend: bool,
    /// Whether its name is written with a scope.
    pub is_qualified: bool,
    /// Also for a member of a class template.
    pub is_template: bool,
    pub is_specialisation: bool,
    pub is_in_unnamed_namespace: bool,
    pub is_c: bool,
    pub has_c_linkage: bool,
    /// Whether it starts with its own `extern "C"`.
    pub names_its_language: bool,
    pub inline_anyway: Option<InlineAnyway>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum InlineAnyway {
    #[strum(to_string = "it is defined in its class")]
    InClass,
    #[strum(to_string = "it is constexpr")]
    Constexpr,
}

/// Where a declaration stands in the bytes of its file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// Of its name.
    pub offset: usize,
    pub line: u32,
    /// The macro that stands in the place of the name.
    pub name_macro: Option<String>,
    /// Its macros and specifiers, and the token before which a new specifier may stand.
    pub pieces: Vec<Piece>,
}

/// One token of the source, or one call of a macro.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece {
    pub offset: usize,
    pub length: usize,
    /// How many spaces and tabs follow it.
    pub blanks: usize,
    pub line_breaks: usize,
    pub follows_blank: bool,
    pub is_macro: bool,
    /// What the compiler sees of it.
    pub words: Vec<Word>,
    /// The word before which a new specifier goes.
    pub insert: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word {
    pub text: String,
    pub is_spaced: bool,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Kept,
    Static,
    Extern,
    /// A keyword about inlining, or a part of such an attribute.
    Inlining,
}

/// Why a function is left as it is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Refusal {
    #[error("the macro `{0}` makes it, so it has no text of its own to edit")]
    MadeByMacro(String),
    #[error("its declaration also declares something else, which a specifier would change too")]
    Shared,
    #[error("its preprocessed text could not be followed back to the source")]
    NotFollowed,
    #[error("the macros before its name mean different things in different units")]
    DiffersByUnit,
    #[error("no unit has its definition")]
    NoDefinition,
    #[error("`main` may have none of these specifiers")]
    Main,
    #[error("it is a member, and `{0}` cannot give a member another linkage")]
    Member(&'static str),
    #[error("it is the friend of a class, and a friend cannot be `{0}`")]
    Friend(&'static str),
    #[error("it is an explicit specialisation, which cannot be `{0}`")]
    Specialisation(&'static str),
    #[error("it starts with a linkage such as `extern \"C\"`, which rules out `{0}`")]
    Language(&'static str),
}

impl Declaration {
    pub(super) fn is_internal(&self) -> bool {
        self.specifiers.is_static || self.kind.is_in_unnamed_namespace
    }

    /// Equal for the declarations that different units read from the same text.
    pub(super) fn place(&self) -> (&Location, Result<usize, (&str, &Signature)>) {
        let offset = self.site.as_ref().map(|site| site.offset);
        (&self.at, offset.map_err(|_| (&*self.name, &self.signature)))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        [&self.short_name, &self.name]
            .into_iter()
            .chain(&self.spelt_name)
    }
}

impl Signature {
    pub(super) fn spelling(&self) -> Spelling<'_> {
        (&self.parameters, &self.qualifiers, &self.arguments)
    }

    /// Whether the two could be one function's, if their types only have different names.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        let mut pairs = self.parameters.iter().zip(&other.parameters);
        self.parameters.len() == other.parameters.len()
            && (&self.qualifiers, &self.arguments) == (&other.qualifiers, &other.arguments)
            && pairs.all(|(a, b)| a == b || !a.is_built_in || !b.is_built_in)
    }
}
