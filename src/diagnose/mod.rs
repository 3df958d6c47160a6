//! Facts into findings, verdicts and changes. Nothing here does any I/O.

pub mod axis;
pub mod change;
pub mod summarise;
pub mod verdict;
