//! What differs between compilers: their commands, and how to read what they write. Nothing here runs them.
//!
//! [`Compiler`] and its [`FrontEnd`] are all that the rest of linkfarm knows of a family, and each family
//! has a folder. To add one, add its folder, its value of `Family` with a line in [`family::about`], and a
//! clause in the probe.

mod assembler;
mod clang;
mod command;
pub mod comparable;
mod compile;
mod compiler;
pub mod cuda;
mod defaults;
mod dpcpp;
#[cfg(any(test, fuzzing))]
pub mod exercise;
pub mod family;
pub mod files;
pub mod flags;
mod follow_up;
mod front_end;
mod gcc;
pub mod hip_runtime;
mod installation;
mod launch;
mod link;
pub mod linker;
mod listing;
pub mod llvm_tools;
pub mod messages;
mod nvcc;
mod output;
pub mod probe;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod samples;
mod smoke_test;
mod symbols;
pub mod tuning;
pub mod unlisted;

pub use self::{
    clang::coverage::is_instrument,
    command::Command,
    compile::Compile,
    compiler::{Compiled, Compiler, Headers, Linked, Precompiler, Prelude},
    defaults::Defaults,
    dpcpp::messages::why_sycl_cannot_run,
    follow_up::FollowUp,
    front_end::{FrontEnd, QuickCompiled, Wanted},
    installation::Installation,
    link::LinkCommand,
    nvcc::HostLink,
    output::written_ir,
    smoke_test::SmokeTest,
};
