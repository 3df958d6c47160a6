//! The names that belong to the compiler and its libraries, and not to the user.

use super::{is_mangled, is_special};

/// The function through which C++ registers the destructor of a variable.
pub const AT_EXIT: &str = "__cxa_atexit";

/// What gcc's start-up files add to the constructors of every linked file.
pub const RUNTIME_CONSTRUCTOR: &str = "frame_dummy";

/// Whether a name is the compiler's or its libraries', or one that it makes up beside the user's.
pub fn is_of_the_implementation(raw: &str) -> bool {
    const MADE_UP: [&str; 4] = ["DW.ref.", "CSWTCH.", "completed.", "data_start"];
    if !is_mangled(raw) {
        return raw.starts_with(['_', '.']) || MADE_UP.iter().any(|start| raw.starts_with(start));
    }
    // Rust links its own library into every module.
    is_special(raw) || is_standard(raw) || ends_in_rusts_hash(raw)
}

/// A C++ name may also end in a part of 17 letters that starts with `h`.
fn ends_in_rusts_hash(raw: &str) -> bool {
    let last_part = raw
        .strip_suffix('E')
        .and_then(|name| name.rsplit_once("17h"));
    last_part.is_some_and(|(_, hash)| {
        hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// Whether a name is in a namespace of the C++ library or its runtime. A program's own
/// specialisations are there too.
pub fn is_standard(raw: &str) -> bool {
    /// `std::`, the abbreviations for its best-known classes, the runtime's namespaces, and DPC++'s `sycl::`.
    const SCOPES: [&str; 10] = [
        "St",
        "Sa",
        "Sb",
        "Ss",
        "Si",
        "So",
        "Sd",
        "9__gnu_cxx",
        "10__cxxabiv1",
        "4sycl3_V1",
    ];
    let Some(rest) = raw.strip_prefix("_Z") else {
        // gcc lists an unused function under its source name.
        return raw.starts_with("std::") || raw.starts_with("__gnu_cxx::");
    };
    let rest = rest.trim_start_matches(['N', 'K', 'V', 'R', 'O', 'Z']);
    SCOPES.iter().any(|scope| rest.starts_with(scope))
}

/// Whether C or C++ invites a program to replace this function.
pub fn is_allocator(raw: &str) -> bool {
    const OF_C: &str = "malloc calloc realloc reallocarray free cfree aligned_alloc memalign \
        posix_memalign valloc pvalloc malloc_usable_size";
    let is_operator = ["_Znw", "_Zna", "_Zdl", "_Zda"]
        .iter()
        .any(|start| raw.starts_with(start));
    is_operator || OF_C.split(' ').any(|name| name == raw)
}

/// Whether the compiler made this function up to construct or destroy a unit's variables.
pub fn is_initialiser(raw: &str) -> bool {
    const STARTS: [&str; 7] = [
        "_GLOBAL__",
        "_Z41__static_initialization_and_destruction_",
        "__cxx_global_",
        "__dtor_",
        "__static_initialization_and_destruction_",
        "__tcf_",
        "__tls_init",
    ];
    STARTS.iter().any(|start| raw.starts_with(start))
}

/// Whether the loader calls the functions whose addresses this section lists.
pub fn is_constructor_section(name: &str) -> bool {
    let starts = [".init_array", ".preinit_array", ".ctors"];
    starts.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hash_makes_a_name_rusts() {
        assert!(is_of_the_implementation(
            "_ZN4core3fmt5write17h0123456789abcdefE"
        ));
        for raw in ["_Z17handle_connectionv", "_ZN3net17handlers_registryE"] {
            assert!(!is_of_the_implementation(raw), "{raw}");
        }
    }
}
