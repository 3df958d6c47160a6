//! Which definition each name of a link gets, or why it gets none. Nothing here does any I/O.
//!
//! A link's items become `inputs`. The linker's own `search` fills a `table` from them. An `outcome`
//! picks the winners and explains the rest, and a `resolution` says how much of that is certain.

mod answer;
mod archive;
mod certainty;
mod exports;
mod inputs;
mod library;
mod linker;
pub mod loader;
mod object;
mod observed;
#[cfg(test)]
mod oracle;
mod outcome;
mod provided;
mod refusal;
mod resolution;
mod resolver;
mod search;
mod table;
#[cfg(test)]
mod tests;
mod verdict;
pub mod version_script;
mod versions;

pub use self::{
    answer::{Binding, Definer, Membership, Why},
    observed::disagreements,
    provided::{device_image_name, is_of_the_cuda_runtime},
    resolution::Resolution,
    resolver::{Resolver, Symbols},
};
