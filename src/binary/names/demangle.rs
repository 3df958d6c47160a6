//! From a raw name to the text that people read.

use std::{borrow::Cow, sync::LazyLock};

use cpp_demangle::{DemangleOptions, Symbol};
use regex::Regex;

use super::{
    is_mangled, is_special,
    mangled::leading_names,
    written::{bare_name, before_operator},
};

/// Substitutions let a short name expand without bound. No real name comes near these lengths.
const LONGEST_MANGLED: usize = 4096;
const LONGEST_DEMANGLED: usize = 1 << 16;

/// Stands for the space between qualifiers that were joined into one.
const JOINT: &str = "$$";

/// The full demangled name, where the demangler knows the grammar that it uses.
pub fn demangled(raw: &str) -> Option<String> {
    demangle(raw, &DemangleOptions::new())
}

/// The name to show.
pub fn display(raw: &str) -> String {
    if let Some(text) = demangled(raw) {
        return text;
    }
    match leading_names(raw) {
        Some(name) => format!("{name}(...)"),
        None => raw.into(),
    }
}

/// As [`display`], for what is known to be code. A SYCL kernel has the symbol of its type's name.
pub fn display_function(raw: &str) -> String {
    let shown = display(raw);
    match shown.strip_prefix("typeinfo name for ") {
        Some(kernel) => format!("kernel {kernel}"),
        None => shown,
    }
}

/// The qualified name without parameters, template arguments, ABI tags or unnamed namespaces.
/// It is the same for every variant and compiler.
pub fn source_name(raw: &str) -> String {
    match demangle_without_types(raw) {
        Some(text) if is_special(raw) => text,
        Some(text) => bare_name(&text),
        None => leading_names(raw).unwrap_or_else(|| raw.into()),
    }
}

/// Whether a name is that of a template's instantiation, or of a member of one.
pub fn is_template(raw: &str) -> bool {
    demangle_without_types(raw).is_some_and(|name| before_operator(&name).contains('<'))
}

/// One name for the several symbols of a constructor or destructor. Any other name is its own.
pub fn constructor_family(raw: &str) -> Cow<'_, str> {
    if is_constructor_or_destructor(raw) {
        return display(raw).into();
    }
    raw.into()
}

fn is_constructor_or_destructor(raw: &str) -> bool {
    if !raw.starts_with("_ZN") {
        return false;
    }
    // Demangling is slow, and most names lack the code that every constructor and destructor has.
    let has_code = raw
        .as_bytes()
        .windows(3)
        .any(|code| matches!(code, [b'C' | b'D', b'0'..=b'5', b'E' | b'I' | b'B']));
    if !has_code {
        return false;
    }
    let name = source_name(raw);
    let mut parts = name.rsplit("::");
    let member = parts.next().unwrap_or_default();
    parts.next() == Some(member.trim_start_matches('~'))
}

fn demangle_without_types(raw: &str) -> Option<String> {
    demangle(raw, &DemangleOptions::new().no_params().no_return_type())
}

fn demangle(raw: &str, options: &DemangleOptions) -> Option<String> {
    if !is_mangled(raw) || raw.len() > LONGEST_MANGLED {
        return None;
    }
    let joined = with_joined_qualifiers(raw);
    let symbol = Symbol::new(joined.as_bytes()).ok()?;
    let mut output = Bounded(String::new());
    symbol.structured_demangle(&mut output, options).ok()?;
    let mut text = output.0;
    if joined != raw {
        text = text.replace(JOINT, " ");
    }
    // The demangler has a spelling of its own for these. Use that of linkers and c++filt.
    if let Some(rest) = text.strip_prefix("{vtable(")
        && let Some(class) = rest.strip_suffix(")}")
    {
        return Some(format!("vtable for {class}"));
    }
    Some(text)
}

/// clang counts `U3AS1K` as one substitution and the demangler as two, which would shift every later
/// one. Written as a single vendor qualifier, it is one for both.
fn with_joined_qualifiers(raw: &str) -> Cow<'_, str> {
    static QUALIFIERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("U[3-5](AS[0-9]+)(VK|V|K)").expect("a valid pattern"));
    if !raw.contains("AS") {
        return raw.into();
    }
    QUALIFIERS.replace_all(raw, |found: &regex::Captures| {
        let address_space = &found[1];
        let name = match &found[2] {
            "K" => ["const", address_space].join(JOINT),
            "V" => ["volatile", address_space].join(JOINT),
            _ => ["const", "volatile", address_space].join(JOINT),
        };
        format!("U{}{name}", name.len())
    })
}

/// A text that refuses to grow far past [`LONGEST_DEMANGLED`].
struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, part: &str) -> std::fmt::Result {
        if self.0.len() > LONGEST_DEMANGLED {
            return Err(std::fmt::Error);
        }
        self.0.push_str(part);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_names_line_up_across_spellings() {
        for (raw, name) in [
            ("mix", "mix"),
            ("_Z6ensureP3Bufi", "ensure"),
            ("_ZL6ensureP3Bufi", "ensure"),
            ("_ZN12_GLOBAL__N_16ensureEv", "ensure"),
            ("_ZN3OutC2Ei", "Out::Out"),
            ("_ZN3OutD1Ev", "Out::~Out"),
            ("_ZNK1n1SIiE3getEv", "n::S::get"),
            ("_Z4nameB5cxx11v", "name"),
            ("_Z5widthIcE", "width"),
            ("_ZZ4slotvE1n", "slot::n"),
            ("_ZNK1VltERKS_", "V::operator<"),
            ("_ZN1VclEv", "V::operator()"),
            ("_ZN1VixEi", "V::operator[]"),
            ("_Z5splitDv2_fPU3AS5S_", "split"),
            ("_Z5splitDF16_PDF16_", "split"),
            ("_Z4emitIiTnN3TagIT_E4typeELi0EEiS1_", "emit"),
        ] {
            assert_eq!(source_name(raw), name, "{raw}");
        }
    }

    #[test]
    fn an_address_space_does_not_shift_substitutions() {
        assert_eq!(
            display("_Z1fPU3AS1KfS0_"),
            "f(float const AS1*, float const AS1*)"
        );
    }
}
