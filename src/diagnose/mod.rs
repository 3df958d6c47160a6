//! Facts into findings, verdicts and changes. Nothing here does any I/O.

pub mod axis;
pub mod change;
mod rules;
pub mod scene;
mod scope;
pub mod summarise;
pub mod verdict;

pub use rules::findings;
