//! The parts of a name as a source, a compiler or a demangler writes it.

pub(super) const OPERATOR: &str = "operator";

/// The source name in a declaration as a compiler or linker prints it: `f` in `int f(int) const`.
pub fn name_in_signature(signature: &str) -> String {
    let signature = signature.split(" [with ").next().unwrap_or(signature);
    let bare = bare_name(&signature.replace("<lambda(", "{lambda}<("));
    let start = before_operator(&bare)
        .rfind([' ', '*', '&'])
        .map_or(0, |at| at + 1);
    bare[start..].into()
}

/// The last part of a source name.
pub fn last_part(source_name: &str) -> &str {
    match before_operator(source_name).rfind("::") {
        Some(at) => &source_name[at + "::".len()..],
        None => source_name,
    }
}

/// The identifiers in a source name.
pub fn identifiers(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !is_identifier(c))
        .filter(|word| !word.is_empty())
}

pub fn is_identifier(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The text before the keyword `operator`, after which brackets and colons are part of a name.
pub(super) fn before_operator(text: &str) -> &str {
    for (at, _) in text.match_indices(OPERATOR) {
        let (before, rest) = text.split_at(at);
        if is_operator_keyword(before, rest) {
            return before;
        }
    }
    text
}

/// Whether `rest` starts with `operator` as a word of its own.
fn is_operator_keyword(before: &str, rest: &str) -> bool {
    let Some(after) = rest.strip_prefix(OPERATOR) else {
        return false;
    };
    !before.ends_with(is_identifier) && !after.starts_with(is_identifier)
}

/// Drops everything in brackets, and the qualifiers that follow parameters.
pub(super) fn bare_name(text: &str) -> String {
    let text = text
        .replace("(anonymous namespace)::", "")
        .replace("{anonymous}::", "");
    let mut bare = String::new();
    let mut depth = 0_usize;
    let mut rest = text.as_str();
    while let Some(c) = rest.chars().next() {
        let mut taken = c.len_utf8();
        if is_operator_keyword(&bare, rest) {
            taken = OPERATOR.len() + operator_length(&rest[OPERATOR.len()..]);
            if depth == 0 {
                bare.push_str(&rest[..taken]);
            }
        } else if matches!(c, '<' | '(' | '[') {
            depth += 1;
        } else if matches!(c, '>' | ')' | ']') {
            depth = depth.saturating_sub(1);
            if depth == 0 && c == ')' {
                taken = rest.len() - without_qualifiers(&rest[1..]).len();
            }
        } else if depth == 0 {
            bare.push(c);
        }
        rest = &rest[taken..];
    }
    bare.trim_end().into()
}

fn without_qualifiers(mut rest: &str) -> &str {
    const QUALIFIERS: [&str; 4] = [" const", " volatile", " &&", " &"];
    if rest.starts_with(" requires ") {
        return "";
    }
    while let Some(after) = QUALIFIERS.iter().find_map(|word| rest.strip_prefix(word)) {
        rest = after;
    }
    rest
}

/// The length of the punctuation that names an operator.
fn operator_length(rest: &str) -> usize {
    const BRACKETED: [&str; 15] = [
        " new[]",
        " delete[]",
        "<=>",
        "<<=",
        ">>=",
        "->*",
        "()",
        "[]",
        "<<",
        ">>",
        "<=",
        ">=",
        "->",
        "<",
        ">",
    ];
    BRACKETED
        .iter()
        .find(|op| rest.starts_with(**op))
        .map_or(0, |op| op.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_give_the_same_names() {
        for (signature, name) in [
            ("int ensure(Buf*, int)", "ensure"),
            (
                "const char* n::S<T>::get() const [with T = int]",
                "n::S::get",
            ),
            ("bool V::operator<(const V&) const", "V::operator<"),
            ("V::operator int() const", "V::operator int"),
            ("int {anonymous}::f()", "f"),
            ("const int table [3]", "table"),
            ("Out::~Out()", "Out::~Out"),
        ] {
            assert_eq!(name_in_signature(signature), name);
        }
    }
}
