//! What clang and LLVM's tools print.

pub mod ast;
pub mod coverage;
pub mod remarks;
