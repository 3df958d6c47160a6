//! A linkage regression farm. The product is the `linkfarm` command; this crate has no other interface.

mod cli;
mod cluster;
mod compiler;
mod config;
mod diagnose;
mod engine;
mod evidence;
mod farm;
mod model;
mod plan;
mod project;
mod report;
mod store;
mod sync;

pub use cli::main;
