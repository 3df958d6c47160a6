//! How much input is accepted. docs/limits.md states each figure.

pub const MIB: u64 = 1 << 20;

pub const TOML_BYTES: u64 = 2 * MIB;
pub const FILE_BYTES: u64 = 16 * MIB;
/// For one case or one recipe.
pub const FOLDER_BYTES: u64 = 64 * MIB;
/// Files and subfolders together.
pub const FOLDER_ENTRIES: usize = 10_000;
pub const CASE_UNITS: usize = 1_000;
/// The files of all the cases of a run.
pub const RUN_BYTES: u64 = 256 * MIB;
pub const RUN_CELLS: usize = 100_000;
pub const SHARDS: usize = 1_000;
