//! What a link command means: the driver's words, the linker's arguments and its scripts.
//!
//! A command is split into the words that only the driver reads and those that it hands on. The
//! driver is asked what it would put around the latter. The whole is then read as the linker reads
//! it. Whatever is not understood becomes opaque, and is never passed over.

mod arguments;
mod driver;
mod harmless;
pub mod input_script;
pub mod layout_script;
pub mod listing;
mod order;
pub mod outputs;
mod state;
#[cfg(test)]
mod tests;
mod tokens;
pub mod version_script;

pub use self::{
    arguments::{Argument, Setting, Switch, library_file_names, parse, run_paths},
    driver::{DriverPlan, DriverWords, LinkerFacts, PARTIAL, SHARED, asks_for, is_linker},
    order::{arguments_of, split_at_inputs},
    state::{LinkState, OwnInput},
    tokens::ScriptError,
};
