//! A linkage regression farm. The product is the `linkfarm` command; this crate has no other interface.

// The fuzzers reach only the parsers, and the rest is then left out of their build.
#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

mod binary;
mod cli;
mod engine;
mod facts;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod hunt;
mod input;
mod link;
#[cfg(test)]
mod manual;
mod model;
mod pipeline;
#[cfg(test)]
mod replay;
mod report;
mod rules;
mod store;
mod sync;
mod toolchain;
mod vary;
mod workflow;

#[cfg(not(fuzzing))]
pub use cli::main;
