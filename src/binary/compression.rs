//! Expands what compilers compress, and never past a limit.

use std::io::Read;

use flate2::read::ZlibDecoder;
use ruzstd::decoding::StreamingDecoder;

/// The first `most` bytes of what it expands to. `None` if it is damaged.
pub fn expand_zlib(stored: &[u8], most: u64) -> Option<Vec<u8>> {
    read_at_most(ZlibDecoder::new(stored), most)
}

/// As [`expand_zlib`].
pub fn expand_zstd(stored: &[u8], most: u64) -> Option<Vec<u8>> {
    read_at_most(StreamingDecoder::new(stored).ok()?, most)
}

fn read_at_most(decoder: impl Read, most: u64) -> Option<Vec<u8>> {
    let mut expanded = Vec::new();
    decoder.take(most).read_to_end(&mut expanded).ok()?;
    Some(expanded)
}
