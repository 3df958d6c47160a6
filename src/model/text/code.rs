//! Tells the code of a C or C++ source from its comments and literals.

/// C or C++ source with its comments and literals blanked. Every line stays where it was.
pub fn code_only(source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(at) = rest.find(['/', '"', '\'']) {
        code.push_str(&rest[..at]);
        rest = &rest[at..];
        let Some(length) = comment_or_literal_length(rest, last_word(&code)) else {
            code.push_str(&rest[..1]);
            rest = &rest[1..];
            continue;
        };
        for c in rest[..length].chars() {
            code.push(if c == '\n' { c } else { ' ' });
        }
        rest = &rest[length..];
    }
    code + rest
}

/// The letters and digits that `code` ends in.
fn last_word(code: &str) -> &str {
    let before = code.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    &code[before.len()..]
}

/// `None` if neither starts `text`, which follows `prefix` with no space between them.
fn comment_or_literal_length(text: &str, prefix: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'*', ..] => Some(length_through(text, 2, "*/")),
        [b'/', b'/', ..] => Some(literal_length(text, b'\n')),
        [b'"', ..] if matches!(prefix, "R" | "LR" | "uR" | "UR" | "u8R") => {
            Some(raw_string_length(text))
        }
        // Inside a number, a quote only groups digits.
        [b'\'', ..] if prefix.starts_with(|c: char| c.is_ascii_digit()) => None,
        [quote @ (b'"' | b'\''), ..] => Some(literal_length(text, *quote)),
        _ => None,
    }
}

fn raw_string_length(text: &str) -> usize {
    const LONGEST_DELIMITER: usize = 16;
    let after_quote = text[1..].chars().take(LONGEST_DELIMITER);
    let delimiter: String = after_quote.take_while(|c| *c != '(').collect();
    length_through(text, 1, &format!("){delimiter}\""))
}

/// Up to and with the first `end` after the `skipped` bytes, or all of `text`.
fn length_through(text: &str, skipped: usize, end: &str) -> usize {
    match text[skipped..].find(end) {
        Some(at) => skipped + at + end.len(),
        None => text.len(),
    }
}

/// Up to and with `end`, or the end of the line. A backslash carries on past either.
fn literal_length(text: &str, end: u8) -> usize {
    let mut is_escaped = false;
    for (at, byte) in text.bytes().enumerate().skip(1) {
        if is_escaped {
            // A line may end in two bytes.
            is_escaped = byte == b'\r';
        } else if byte == end || byte == b'\n' {
            return at + 1;
        } else {
            is_escaped = byte == b'\\';
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_literals_are_not_code() {
        let source = "a /* x\n */ b // x \\\n x\nc \"x\\\"x\" '\"' 1'000 R\"(x\")\" d/e";
        let code = code_only(source);
        assert_eq!(
            code.split_whitespace().collect::<Vec<_>>(),
            ["a", "b", "c", "1'000", "R", "d/e"]
        );
        assert_eq!(code.lines().count(), source.lines().count());
    }
}
