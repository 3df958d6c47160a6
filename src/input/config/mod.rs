//! TOML files and case folders into the model.

mod bounds;
mod builtin;
mod case;
mod cells;
mod document;
mod error;
mod folder;
mod from_project;
mod includes;
mod layouts;
mod loose;
mod matrix;
mod names;
mod near_misses;
mod own_compiler;
mod path_flags;
mod project;
mod project_table;
mod rules;
pub mod schema;
mod select;
mod shard;
mod snapshot;
pub mod starter;
mod symlinks;
mod syntax;
mod targets;
#[cfg(test)]
mod tests;
mod unread;
mod warnings;
mod wish;

pub use self::{
    bounds::{SHARDS as MOST_SHARDS, TOML_BYTES},
    case::{case_files, load_case, mentions_specifier, specifiers},
    cells::variants_named,
    document::check_toml_size,
    error::{Error, shown},
    folder::{plain_source, read_folder, write_folder},
    from_project::case_of_excerpt,
    loose::{loose_case, with_must_inline},
    names::{check_toolchain, package},
    project::Project,
    rules::parse_rules,
    select::{Request, Selected},
    shard::Shard,
    snapshot::case_digest,
    targets::default_names,
};
pub use super::saved::text;

pub const MATRIX_FILE: &str = "matrix.toml";
pub const CASE_FILE: &str = "case.toml";
pub const EXPECT_FILE: &str = "expect.toml";
pub const CASES_FOLDER: &str = "cases";
