//! What a mangled name shows without being demangled.

pub fn is_mangled(raw: &str) -> bool {
    raw.starts_with("_Z")
}

/// Whether the compiler made this up for a class or a static local: a vtable, a thunk, a guard.
pub fn is_special(raw: &str) -> bool {
    raw.starts_with("_ZT") || raw.starts_with("_ZG")
}

/// No length in a name has more. A longer run of digits must not be read again from each of them.
const MOST_DIGITS: usize = 9;

/// Reads `3foo` from the front of `text`.
pub fn length_prefixed(text: &str) -> Option<(&str, &str)> {
    let digits = text
        .bytes()
        .take(MOST_DIGITS + 1)
        .position(|byte| !byte.is_ascii_digit())?;
    text[digits..].split_at_checked(text[..digits].parse().ok()?)
}

/// Whether a mangled name shows `static` or an unnamed namespace, in itself or in a template's argument.
pub fn has_internal_linkage(raw: &str) -> bool {
    let Some(mut rest) = raw.strip_prefix("_Z") else {
        return false;
    };
    // A name that starts with the mark is no value, whatever follows.
    if starts_with_static_mark(rest.trim_start_matches('Z')) {
        return true;
    }
    while let Some(first) = rest.chars().next() {
        if let Some(after) = after_value(rest).or_else(|| after_numbered_part(rest)) {
            rest = after;
        } else if starts_with_static_mark(rest) {
            return true;
        } else if first != '0'
            && let Some((identifier, after)) = length_prefixed(rest)
        {
            if identifier.starts_with("_GLOBAL__N") {
                return true;
            }
            // It is skipped whole, as it may hold any letter.
            rest = after;
        } else {
            rest = &rest[first.len_utf8()..];
        }
    }
    false
}

fn starts_with_static_mark(text: &str) -> bool {
    text.strip_prefix('L')
        .is_some_and(|name| name.starts_with(|c: char| c.is_ascii_digit()))
}

/// What follows a template's argument that is a number or an enumerator, such as `Li3E` or `L6Colour1E`.
fn after_value(text: &str) -> Option<&str> {
    let typed = text.strip_prefix('L')?;
    let value = match length_prefixed(typed) {
        Some((_enumeration, value)) => value,
        None => typed.strip_prefix(|c: char| c.is_ascii_lowercase())?,
    };
    after_digits(value.strip_prefix('n').unwrap_or(value))?.strip_prefix('E')
}

/// What follows a substitution, a template's parameter or an array's bound, whose digits are no length.
fn after_numbered_part(text: &str) -> Option<&str> {
    after_digits(text.strip_prefix(['S', 'T', 'A'])?)?.strip_prefix('_')
}

/// `None` unless `text` starts with a digit.
fn after_digits(text: &str) -> Option<&str> {
    let is_digit = |c: char| c.is_ascii_digit();
    Some(text.strip_prefix(is_digit)?.trim_start_matches(is_digit))
}

/// What the raw name of the function may be in which a static local stands.
pub fn functions_around(raw: &str) -> impl Iterator<Item = String> {
    let inner = raw.strip_prefix("_ZZ").unwrap_or_default();
    let in_c = length_prefixed(inner).filter(|(_, rest)| rest.starts_with('E'));
    let in_cxx = inner.match_indices('E');
    let in_cxx = in_cxx.map(move |(end, _)| format!("_Z{}", &inner[..end]));
    in_cxx.chain(in_c.map(|(name, _)| name.into()))
}

/// The kernel that a HIP host stub launches.
pub fn kernel_of_stub(raw: &str) -> Option<String> {
    const STUB: &str = "__device_stub__";
    if !is_mangled(raw) {
        return raw.strip_prefix(STUB).map(String::from);
    }
    let (before, after) = raw.split_once(STUB)?;
    // nvcc spells a kernel's whole raw name there, and makes a stub only of what the device holds.
    let starts_as_raw_name =
        |rest: &str| rest.starts_with(|c: char| c == 'N' || c.is_ascii_digit());
    if after.strip_prefix('Z').is_some_and(starts_as_raw_name) {
        return None;
    }
    // The digits before the stub's name may begin with the end of its namespace's name.
    let first_digit = before.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    for start in (first_digit..before.len()).rev().take(MOST_DIGITS) {
        let (scope, digits) = before.split_at(start);
        let Ok(stub_length) = digits.parse::<usize>() else {
            continue;
        };
        let length = stub_length.saturating_sub(STUB.len());
        if (1..=after.len()).contains(&length) {
            return Some(format!("{scope}{length}{after}"));
        }
    }
    None
}

/// The scopes and name that a mangled name starts with, for grammar that the demangler lacks.
pub(super) fn leading_names(raw: &str) -> Option<String> {
    let rest = raw.strip_prefix("_Z")?;
    let nested = rest.starts_with('N');
    let mut rest = rest.trim_start_matches(['N', 'K', 'V', 'R', 'O', 'L']);
    let mut names = Vec::new();
    if let Some(after) = rest.strip_prefix("St") {
        names.push("std");
        rest = after;
    }
    while let Some((name, after)) = length_prefixed(rest) {
        if !name.starts_with("_GLOBAL__N") {
            names.push(name);
        }
        rest = after.trim_start_matches('L');
        if !nested {
            break;
        }
    }
    (!names.is_empty()).then(|| names.join("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn internal_linkage_shows_outside_identifiers() {
        for raw in [
            "_ZL1n",
            "_ZN1nL1mIiEE",
            "_ZZL1fvE1n",
            "_ZN12_GLOBAL__N_11nE",
        ] {
            assert!(has_internal_linkage(raw), "{raw}");
        }
        for raw in ["L1", "_ZN3GL21nE", "_ZN1SILi3EE1nE", "_ZZ1fvE1n"] {
            assert!(!has_internal_linkage(raw), "{raw}");
        }
    }

    /// The names are gcc's.
    #[test]
    fn the_value_of_an_argument_says_nothing_of_linkage() {
        for raw in [
            "_ZN3BoxIL6Colour1EE1nE",
            "_ZN3BoxIL6Colourn1EE1nE",
            "_ZN3BoxILN2ns4SideE1EE1nE",
        ] {
            assert!(!has_internal_linkage(raw), "{raw}");
        }
        for raw in [
            "_ZL1f1E",
            "_ZZL1f1EE1n",
            "_ZN3TwoILi9EN12_GLOBAL__N_11AEE1nE",
        ] {
            assert!(has_internal_linkage(raw), "{raw}");
        }
    }

    #[test]
    fn a_static_local_names_its_function() {
        assert!(functions_around("_ZZN1S3getEvE1n").any(|raw| raw == "_ZN1S3getEv"));
        assert!(functions_around("_ZZ6createE1n").any(|raw| raw == "create"));
        assert_eq!(functions_around("_ZN1S1nE").count(), 0);
    }

    #[test]
    fn a_stub_names_its_kernel() {
        assert_eq!(
            kernel_of_stub("_Z19__device_stub__fillIlEvPT_").unwrap(),
            "_Z4fillIlEvPT_"
        );
        assert_eq!(
            kernel_of_stub("_ZN2v118__device_stub__runEv").unwrap(),
            "_ZN2v13runEv"
        );
        assert_eq!(kernel_of_stub("__device_stub__run").unwrap(), "run");
        assert_eq!(kernel_of_stub("_Z4fillv"), None);
        assert_eq!(kernel_of_stub("_Z20__device_stub__Z1kPiPi"), None);
    }

    #[test]
    fn a_long_run_of_digits_is_read_once() {
        for digit in ["0", "9"] {
            let raw = format!("_Z{}__device_stub__a", digit.repeat(100_000));
            assert!(!has_internal_linkage(&raw));
            assert_eq!(kernel_of_stub(&raw), None);
        }
    }
}
