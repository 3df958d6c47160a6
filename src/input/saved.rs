//! Files as people save them. This is the one place where their bytes become text.

use std::borrow::Cow;

use encoding_rs::{UTF_8, WINDOWS_1252};

use crate::model::Blob;

/// It is UTF-8, unless a byte order mark says otherwise.
pub fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// A file's text, with plain line ends.
pub fn text(file: &Blob) -> String {
    with_plain_line_ends(&decoded(file.bytes()))
}

/// A source for a compiler, with plain line ends and no byte order mark.
///
/// Its other bytes must stay, since in a string they are the program's data. Windows-1252 gives every byte
/// back as it was, and a file with a mark comes out as UTF-8.
pub fn for_compiler(source: &Blob) -> Blob {
    let (text, encoding, _) = WINDOWS_1252.decode(source.bytes());
    Blob::new(encoding.encode(&with_plain_line_ends(&text)).0)
}

fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_loses_only_its_mark_and_its_carriage_returns() {
        let every_byte: Vec<u8> = (0..=u8::MAX).filter(|byte| *byte != b'\r').collect();
        for (saved, expected) in [
            (&every_byte[..], &every_byte[..]),
            (b"\xc3\xa9\r\n\xe9\r", b"\xc3\xa9\n\xe9\n"),
            (b"\xef\xbb\xbf\xc3\xa9\r\n", b"\xc3\xa9\n"),
            (b"\xff\xfe\xe9\0\r\0\n\0", b"\xc3\xa9\n"),
        ] {
            assert_eq!(for_compiler(&Blob::new(saved)).bytes(), expected);
        }
    }
}
