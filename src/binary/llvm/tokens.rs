//! The little of LLVM's text syntax that is needed to find global names in a line.

use std::borrow::Cow;

/// Reads the name that follows `@` or `%`, and returns it with the rest of the line.
pub fn name(text: &str) -> (Cow<'_, str>, &str) {
    if let Some(quoted) = text.strip_prefix('"') {
        let (name, rest) = quoted.split_once('"').unwrap_or((quoted, ""));
        // \01 only tells the back end to add no prefix.
        return (unescape(name.strip_prefix("\\01").unwrap_or(name)), rest);
    }
    let end = text
        .bytes()
        .position(|b| !b.is_ascii_alphanumeric() && !b"-$._".contains(&b));
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    (name.into(), rest)
}

/// Undoes `\5C` escapes.
pub fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        if let Some((digits, after_digits)) = after.split_at_checked(2)
            && let Ok(byte) = u8::from_str_radix(digits, 16)
        {
            bytes.push(byte);
            rest = after_digits;
        } else {
            bytes.push(b'\\');
            rest = after.strip_prefix('\\').unwrap_or(after);
        }
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Each `@name` outside strings and comments.
pub fn globals(line: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let mut rest = line;
    std::iter::from_fn(move || {
        loop {
            let at = memchr::memchr3(b'@', b'"', b';', rest.as_bytes())?;
            let after = &rest[at + 1..];
            match rest.as_bytes()[at] {
                b'"' => rest = after.split_once('"')?.1,
                b'@' => {
                    let (global, next) = name(after);
                    rest = next;
                    return Some(global);
                }
                _ => return None,
            }
        }
    })
}

/// Whether an instruction calls the first global that it names.
pub fn calls_first_global(instruction: &str) -> bool {
    let Some(mut rest) = operands_of_call(instruction) else {
        return false;
    };
    // Attributes and the function's type come first, and may hold parentheses of their own.
    let mut depth = 0_usize;
    while let Some(at) = rest.bytes().position(|b| b"@%\"()".contains(&b)) {
        let (before, mark) = (&rest[..at], rest.as_bytes()[at]);
        rest = &rest[at + 1..];
        match mark {
            b'@' => return depth == 0,
            // This is inline assembly.
            b'"' => return false,
            b'%' => {
                rest = name(rest).1;
                let is_indirect_callee = depth == 0 && rest.starts_with('(');
                if is_indirect_callee {
                    return false;
                }
            }
            // Before opaque pointers, a call with another type went through a cast of the callee.
            b'(' if depth == 0 && ends_in_cast(before) => return true,
            b'(' => depth += 1,
            _ => depth = depth.saturating_sub(1),
        }
    }
    false
}

/// What follows the word `call` or `invoke`. `None` for any other instruction.
fn operands_of_call(instruction: &str) -> Option<&str> {
    let mut text = instruction.trim_start();
    if let Some(result) = text.strip_prefix('%') {
        text = name(result).1.trim_start_matches([' ', '=']);
    }
    for marker in ["tail ", "musttail ", "notail "] {
        text = text.strip_prefix(marker).unwrap_or(text);
    }
    text.strip_prefix("call ")
        .or_else(|| text.strip_prefix("invoke "))
}

fn ends_in_cast(text: &str) -> bool {
    text.ends_with("bitcast ") || text.ends_with("addrspacecast ")
}

pub fn has_word(text: &str, word: &str) -> bool {
    text.split(' ').any(|candidate| candidate == word)
}

/// The number after the last `marker` in a line.
pub fn number_after(line: &str, marker: &str) -> Option<u32> {
    let (_, rest) = line.rsplit_once(marker)?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_direct_callee_is_called() {
        for (line, direct) in [
            (
                "  %2 = tail call noundef range(i32 0, 9) i32 @f(ptr @g)",
                true,
            ),
            ("  %2 = call i32 (ptr, ...) @printf(ptr @s)", true),
            (
                "  %r = invoke %\"struct.a(b)\" @f() to label %1 unwind label %2",
                true,
            ),
            (
                "  call void bitcast (void (...)* @f to void (i32)*)(i32 1)",
                true,
            ),
            ("  call void %3(ptr @g)", false),
            (
                "  call void asm sideeffect \"call @f\", \"i\"(ptr @g)",
                false,
            ),
            ("  store ptr @f, ptr %call", false),
        ] {
            assert_eq!(calls_first_global(line), direct, "{line}");
        }
    }

    #[test]
    fn strings_and_comments_hold_no_globals() {
        let found: Vec<_> = globals(r#"@a = constant { c"x@y", ptr @"\01b c" } ; @z"#).collect();
        assert_eq!(found, ["a", "b c"]);
    }
}
