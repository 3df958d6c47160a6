//! Finds functions in source that was not written for linkfarm, and gives them another specifier.
//! Nothing here runs a compiler or touches a file.
//!
//! 1. [`declarations`] reads one unit's preprocessed text, and follows each declaration back to its file.
//! 2. A [`Catalogue`] gathers those of all units, and gives the [`Function`]s that a selector names.
//! 3. [`Variation::of`] gives the edits for one specifier. `model::edited` makes files of them.
//! 4. [`check`] holds the compiler's evidence against what the edits were meant to do.
//!
//! [`mend`] builds on these to propose the changes that may fix a finding.

mod catalogue;
mod declaration;
mod edit;
mod evidence;
mod find;
mod function;
pub mod mend;
mod overloads;
mod specifiers;
#[cfg(test)]
mod tests;

pub use self::{
    catalogue::{Catalogue, Unmatched, is_under},
    declaration::Declaration,
    edit::Variation,
    evidence::{check, symbols_of, totals},
    find::{Source, declarations},
    function::Function,
};
