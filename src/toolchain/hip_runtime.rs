//! What code needs in order to call the HIP runtime, which any compiler can build.

use crate::binary::names;

/// Where the runtime's headers are, as an `#include` names them.
pub const FOLDER: &str = "hip/";
/// For HIP units.
pub(super) const HEADER: &str = "hip/hip_runtime.h";
/// For C and C++ units.
pub(super) const API_HEADER: &str = "hip/hip_runtime_api.h";
/// The headers need it, and only a HIP compile defines it unasked.
pub const PLATFORM_FLAG: &str = "-D__HIP_PLATFORM_AMD__";
/// Only a HIP driver links it unasked.
pub const LIBRARY_FLAG: &str = "-lamdhip64";
/// Part of every name by which a link may take it.
pub(super) const LIBRARY: &str = "amdhip64";

/// Whether the runtime's library may be what defines a name.
pub fn may_define(raw: &str) -> bool {
    let name = names::source_name(raw);
    name.trim_start_matches('_').starts_with("hip")
}
