//! What the user gave, read from files.

pub mod case;
pub mod config;
pub mod files;
mod forcing;
pub mod project;
