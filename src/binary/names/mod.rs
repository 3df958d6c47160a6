//! Symbol names. A raw name is the one in a symbol table, and a source name is the one that was declared.

mod demangle;
mod implementation;
mod mangled;
mod matching;
mod suffix;
mod written;

pub use self::{demangle::*, implementation::*, mangled::*, matching::*, suffix::*, written::*};
