//! What clang and LLVM's tools print.

pub mod ast;
pub mod coverage;
mod debug_info;
pub mod ir;
pub mod remarks;
mod tokens;
