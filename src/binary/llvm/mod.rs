//! Textual LLVM IR.

mod debug_info;
pub mod ir;
mod tokens;
