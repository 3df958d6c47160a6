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
        let hex = after
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(hex.unwrap_or(b'\\'));
        rest = if hex.is_some() {
            &after[2..]
        } else {
            after.strip_prefix('\\').unwrap_or(after)
        };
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
    let mut text = instruction.trim_start();
    if let Some(result) = text.strip_prefix('%') {
        text = name(result).1.trim_start_matches([' ', '=']);
    }
    for marker in ["tail ", "musttail ", "notail "] {
        text = text.strip_prefix(marker).unwrap_or(text);
    }
    let Some(mut rest) = text
        .strip_prefix("call ")
        .or_else(|| text.strip_prefix("invoke "))
    else {
        return false;
    };
    // Attributes and the function's type come first, and may hold parentheses of their own.
    let mut depth = 0_usize;
    while let Some(at) = rest.bytes().position(|b| b"@%\"()".contains(&b)) {
        let (before, after) = (&rest[..at], &rest[at + 1..]);
        rest = after;
        match text.as_bytes()[text.len() - after.len() - 1] {
            b'@' => return depth == 0,
            b'"' => return false,
            b'%' => {
                rest = name(after).1;
                if depth == 0 && rest.starts_with('(') {
                    return false;
                }
            }
            // Before opaque pointers, a call with another type went through a cast of the callee.
            b'(' if depth == 0
                && (before.ends_with("bitcast ") || before.ends_with("addrspacecast ")) =>
            {
                return true;
            }
            b'(' => depth += 1,
            _ => depth = depth.saturating_sub(1),
        }
    }
    false
}

/// The number after the last `marker` in a line.
pub fn number_after(line: &str, marker: &str) -> Option<u32> {
    let rest = line.rsplit_once(marker)?.1;
    rest[..rest
        .find(|c: char| !c.is_ascii_digit())
        .unwrap_or(rest.len())]
        .parse()
        .ok()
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
