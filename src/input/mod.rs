//! What the user gave, read from files.

pub mod case;
pub mod config;
mod forcing;
pub mod project;
