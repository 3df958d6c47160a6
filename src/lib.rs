//! A linkage regression farm. The product is the `linkfarm` command; this crate has no other interface.

mod cli;
mod config;
mod diagnose;
mod engine;
mod evidence;
mod model;
mod project;
mod report;
mod store;

pub use cli::main;
