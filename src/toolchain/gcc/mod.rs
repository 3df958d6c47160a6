//! The dumps that gcc writes beside an object.

pub mod call_graph;
mod gimple;
pub mod remarks;
pub mod symbol_table;
