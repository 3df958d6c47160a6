//! What the user gave, read from files.

pub mod case;
pub mod config;
pub mod directives;
pub mod files;
pub mod forcing;
pub mod project;
mod response_files;
mod saved;
