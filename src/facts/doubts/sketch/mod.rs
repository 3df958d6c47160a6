//! What a source file seems to declare, and which words each declaration depends on.
//!
//! It is only a guess from the text, with both sides of every `#if`. Its one use is to choose units
//! for the compiler to look at.

mod declarator;
mod reader;
mod tokens;

pub use crate::model::quick_hash as hash;

/// The hash of an identifier.
pub type Word = u64;

/// A name with the class or namespace right around it.
pub fn scoped(scope: &str, name: &str) -> Word {
    scoped_by_word(scope, hash(name))
}

fn scoped_by_word(scope: &str, name: Word) -> Word {
    hash((scope, name))
}

#[derive(Default)]
pub struct Sketch {
    pub items: Vec<Item>,
    /// The line of the last `#include`. A header cannot see what comes after it.
    pub last_include: u32,
    /// The line and the file of each `#include` that no condition but the file's guard holds.
    pub includes: Vec<(u32, String)>,
    /// The lines of each `#pragma pack`.
    pub packing: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Macro,
    /// A class or an enumeration with its body.
    Type,
    /// A function with its body.
    Function,
    /// The same as a member of a class.
    Method,
    /// A variable, a typedef or a prototype.
    Other,
}

pub struct Item {
    pub kind: Kind,
    pub line: u32,
    pub name: Word,
    pub scoped: Word,
    /// Equal for two declarations of one function or variable that give it the same type. For a macro, it
    /// is of the whole definition.
    pub head: u64,
    /// The words in that type.
    pub head_words: Vec<Word>,
    /// All that it mentions, with the conditions around it and inside it.
    pub words: Vec<Word>,
    /// Those of its words that only decide whether it is there at all.
    pub gates: Vec<Word>,
    pub enumerators: Vec<Word>,
    /// Static, or in an unnamed namespace.
    pub is_private: bool,
    pub is_specialisation: bool,
    /// A macro that only sets a visibility or asks for a warning, and so changes no copy.
    pub is_decoration: bool,
}

impl Item {
    fn new(kind: Kind, line: u32, scope: &str, name: &str) -> Self {
        Self {
            kind,
            line,
            name: hash(name),
            scoped: scoped(scope, name),
            head: 0,
            head_words: Vec::new(),
            words: Vec::new(),
            gates: Vec::new(),
            enumerators: Vec::new(),
            is_private: false,
            is_specialisation: false,
            is_decoration: false,
        }
    }
}

impl Sketch {
    pub fn of(source: &str) -> Self {
        reader::read(source)
    }
}

#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    name: &'a str,
    is_class: bool,
    is_private: bool,
    depth: usize,
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn item(source: &str, scope: &str, name: &str) -> Item {
        let mut items = Sketch::of(source).items.into_iter();
        items
            .find(|item| item.scoped == scoped(scope, name))
            .expect(name)
    }

    #[test]
    fn a_class_depends_on_its_members_and_not_on_their_bodies() {
        let source = "namespace n { template <class T> class LIB_API Box final : Base<T> {\n\
            Box() : a{1}, b{2} { in_constructor(); }\n\
            #ifdef TRACE\n long id;\n#endif\n\
            int get() const { return IN_BODY; }\n}; }";
        let class = item(source, "n", "Box");
        assert_eq!(class.kind, Kind::Type);
        assert!(class.words.contains(&hash("TRACE")));
        assert!(!class.words.contains(&hash("IN_BODY")));
        assert!(item(source, "Box", "get").words.contains(&hash("IN_BODY")));
        assert!(
            item(source, "Box", "Box")
                .words
                .contains(&hash("in_constructor"))
        );
    }

    #[test]
    fn heads_differ_by_type_and_not_by_spelling() {
        let head = |source| item(source, "", "f").head;
        let plain = head("int f(Buf *, int);");
        assert_eq!(
            plain,
            head("LF_INLINE int f(Buf *buf, int n = 1) { return n; }")
        );
        assert_eq!(
            plain,
            head("extern \"C\" { __attribute__((cold)) int f(const Buf *b, int); }")
        );
        assert_ne!(plain, head("long f(Buf *, int);"));
        assert_ne!(plain, head("int f(Buf *, double x);"));
        assert_eq!(head("int f = 1;"), head("void g() { extern int f; }"));
        assert_ne!(head("int f[4];"), head("extern int *f;"));
    }

    #[test]
    fn private_and_unnamed_things_are_told_apart() {
        assert!(item("namespace { struct A {}; }", "namespace", "A").is_private);
        assert!(item("static int f() { return 1; }", "", "f").is_private);
        assert_eq!(
            item("typedef struct { int x; } A;", "", "A").kind,
            Kind::Type
        );
        assert_eq!(item("struct A f(void) { }", "", "f").kind, Kind::Function);
        assert!(Sketch::of("void ZERO_ALL(int *p) {}").items.is_empty());
        assert!(item("template <> struct Of<int> {};", "", "Of").is_specialisation);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_text_panics(source in "((struct|template|operator|namespace|extern|#if|#endif|#define|A_B|a|::|[{}()<>\\[\\];:,=*#\\\\\n\r\"]) ?){0,40}") {
            Sketch::of(&source);
        }
    }
}
