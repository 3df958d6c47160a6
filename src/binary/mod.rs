//! Bytes into symbols. Nothing here does any I/O, and no input makes it panic.

mod arch;
pub mod bitcode;
mod body;
mod compression;
pub mod copies;
pub mod cpu;
mod elf;
mod embedded;
mod external;
pub mod llvm;
mod loadable;
mod module;
pub mod names;
pub mod nvidia;
mod offers;
pub mod offload;
mod pieces;
mod signatures;
pub mod start_up;
mod summary;
mod sycl;
pub mod thin;

pub use self::{
    body::{Body, bodies, code_of},
    external::{external, run_path},
    loadable::{Constructors, LinkedScope, LinkedSymbol, Loadable},
    module::{Call, MissingInfo, Module, ObjectSymbol, Relocated, Spelling, SymbolVersion},
    offers::offered_among,
    pieces::{Content, Piece, Role, device_code, device_targets, pieces},
    signatures::Signatures,
    start_up::{Effects, StartUp},
    summary::{CudaCompiler, FixedReferences, Intermediate, Summary, VersionDirective},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "it is not an ELF file, an archive, an offload bundle, a fat binary, PTX, or LLVM bitcode or IR"
    )]
    Foreign,
    #[error("it is truncated or damaged: {0}")]
    Object(#[from] object::Error),
    #[error("the {0} is cut short")]
    Truncated(&'static str),
    #[error("{0} is damaged")]
    Damaged(&'static str),
    #[error("line {line} is not {format}")]
    Syntax { format: &'static str, line: usize },
    #[error("the IR uses @{0} and never declares it, so it is cut short or damaged")]
    Undeclared(String),
    #[error("its device code expands to more than the limit of {} GiB", offload::MAX_DECOMPRESSED >> 30)]
    TooLarge,
    #[error("it is a thin archive, and its members are out of reach here")]
    ThinArchive,
    #[error("it holds only intermediate code for gcc's link-time optimiser")]
    IntermediateCode,
    #[error("it is {0}, which linkfarm cannot read")]
    Format(&'static str),
    #[error("the host code hands it to {0}, and it is in no section that linkfarm knows")]
    NotFound(&'static str),
    #[error("its NVIDIA fat binary holds no code")]
    EmptyFatBinary,
    #[error("it has neither section headers nor a dynamic segment")]
    NoTables,
    #[error("it holds only the debug information of a linked file")]
    OnlyDebugInformation,
    #[error("its debug information is damaged: {0}")]
    Dwarf(#[from] gimli::Error),
    #[error("its debug information is compressed")]
    CompressedDebugInformation,
    #[error("member {0}: {1}")]
    Member(String, Box<Error>),
}
