//! One unit's copies of what it may share with others, in a form that can be compared.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Location;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Copies {
    /// `None` for a file that someone else built, whose code depends on flags that are not known.
    pub translation: Option<Translation>,
    /// By raw name.
    pub bodies: BTreeMap<String, Body>,
    /// By raw name.
    pub declarations: BTreeMap<String, Declaration>,
    /// By qualified name.
    pub layouts: BTreeMap<String, TypeLayout>,
    /// The read-only variables that it defines. Its own code may hold their values and not their names.
    pub constants: BTreeSet<String>,
    /// Of the real object. `None` where that was not read.
    pub instructions: Option<Instructions>,
}

impl Copies {
    /// The functions and variables whose types hold any of the given ones, at any depth.
    pub fn symbols_that_pass<'n>(&self, types: impl IntoIterator<Item = &'n str>) -> Vec<&str> {
        let mut passing: BTreeSet<String> = types.into_iter().map(String::from).collect();
        loop {
            let known = passing.len();
            for (name, layout) in &self.layouts {
                if !passing.contains(name) && !layout.types.is_disjoint(&passing) {
                    passing.insert(name.clone());
                }
            }
            if passing.len() == known {
                break;
            }
        }
        let all = self.declarations.iter();
        all.filter(|(_, declaration)| !declaration.types.is_disjoint(&passing))
            .map(|(raw, _)| raw.as_str())
            .collect()
    }
}

/// What decides whether one source gives the same code in two units.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Translation {
    pub compiler: String,
    /// The flags that change code and not its meaning, such as `-std`.
    pub dialect: Vec<String>,
    /// The flags that choose instructions.
    pub target: Vec<String>,
    /// The flags that change the layout of types that do not ask for it.
    pub abi: Vec<String>,
    /// Whether the real compile hides inline functions from other modules.
    pub hides_inlines: bool,
}

/// The code of a function, or the first value of a variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    pub is_mergeable: bool,
    pub size: u64,
    /// Of the bytes and of all that they refer to.
    pub digest: u64,
    /// Of what it refers to, apart from what cleans up after an exception.
    pub references: u64,
    /// Of the file names in its strings, which depend on how a header was reached.
    pub file_names: u64,
    pub cleans_up: bool,
    pub asserts: bool,
    /// Whether it uses a thread-local variable, whose own unit reaches it by other code.
    pub uses_thread_local: bool,
    /// The names that it needs from other units.
    pub imports: BTreeSet<String>,
    /// The extensions of the instruction set that it needs.
    pub extensions: BTreeSet<String>,
}

/// A function or a variable, as one unit declares or defines it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub is_definition: bool,
    pub is_function: bool,
    pub location: Location,
    /// That of a variable, or of a function's result. `None` if it is not described in full.
    pub own_type: Option<Described>,
    /// Of a function with a prototype whose raw name does not spell them.
    pub parameters: Option<Vec<Described>>,
    /// The qualified names of the classes and enumerations in its type.
    pub types: BTreeSet<String>,
}

/// A type, or a part of a layout.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Described {
    /// Equal for two that can stand in for each other, on any compiler.
    pub key: String,
    pub shown: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TypeLayout {
    pub size: u64,
    pub location: Location,
    /// Bases, members, virtual functions and enumerators.
    pub parts: Vec<Described>,
    /// The qualified names of the types that it holds, and in C++ of those that it points to.
    pub types: BTreeSet<String>,
}

impl TypeLayout {
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.size == other.size && self.keys().eq(other.keys())
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| part.key.as_str())
    }
}

/// The extensions of the instruction set that an object's code needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Instructions {
    pub anywhere: BTreeSet<String>,
    /// By the raw name of each mergeable function.
    pub of_copies: BTreeMap<String, BTreeSet<String>>,
}
