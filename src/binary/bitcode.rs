//! The outermost layer of LLVM bitcode, which can be read without an LLVM: each block gives its length.

use crate::model::Blob;

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER: &[u8] = b"\xde\xc0\x17\x0b";

const MODULE: u8 = 8;
/// Names the writer of the module after it.
const IDENTIFICATION: u8 = 13;
/// Holds the names of all the modules since the last such block.
const STRING_TABLE: u8 = 23;

struct Block<'a> {
    id: u8,
    /// With its header.
    bytes: &'a [u8],
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER)
}

pub(super) fn is_cut_short(bytes: &[u8]) -> bool {
    blocks(bytes).is_none_or(|blocks| !blocks.iter().any(|block| block.id == MODULE))
}

/// Each module as a file of its own, which is all that a disassembler takes. A ThinLTO object
/// holds two if its vtables were split off.
pub fn modules(file: Blob) -> Vec<Blob> {
    let blocks = blocks(file.bytes()).unwrap_or_default();
    if blocks.iter().filter(|block| block.id == MODULE).count() < 2 {
        return vec![file];
    }
    let mut modules = Vec::new();
    for group in blocks.split_inclusive(|block| block.id == STRING_TABLE) {
        let strings = group.last().filter(|block| block.id == STRING_TABLE);
        let strings = strings.map_or(&[][..], |block| block.bytes);
        let mut writer: &[u8] = &[];
        for block in group {
            if block.id == IDENTIFICATION {
                writer = block.bytes;
            } else if block.id == MODULE {
                modules.push(Blob::new([MAGIC, writer, block.bytes, strings].concat()));
            }
        }
    }
    modules
}

/// `None` if one is cut short.
fn blocks(bytes: &[u8]) -> Option<Vec<Block<'_>>> {
    const ENTER_BLOCK: u8 = 1;
    const HEADER: usize = 8;
    let mut rest = unwrapped(bytes)?.strip_prefix(MAGIC)?;
    let mut blocks = Vec::new();
    while let Some(&[first, _, _, _, a, b, c, d]) = rest.first_chunk::<HEADER>()
        && first & 3 == ENTER_BLOCK
    {
        let words = u32::from_le_bytes([a, b, c, d]) as usize;
        let (bytes, after) = rest.split_at_checked(words.checked_mul(4)?.checked_add(HEADER)?)?;
        blocks.push(Block {
            id: first >> 2,
            bytes,
        });
        rest = after;
    }
    Some(blocks)
}

/// A wrapper has a version, and then the offset and the size of the bitcode.
fn unwrapped(bytes: &[u8]) -> Option<&[u8]> {
    if !bytes.starts_with(WRAPPER) {
        return Some(bytes);
    }
    let number = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    bytes.get(number(8)?..)?.get(..number(12)?)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn block(id: u8, word: u8) -> Vec<u8> {
        vec![id << 2 | 1, 0, 0, 0, 1, 0, 0, 0, word, word, word, word]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_module_keeps_its_writer_and_its_strings(groups in prop::collection::vec(prop::collection::vec(any::<u8>(), 1..4), 1..4)) {
            let (mut file, mut expected) = (MAGIC.to_vec(), Vec::new());
            for (number, group) in (0..).zip(&groups) {
                let strings = block(STRING_TABLE, number);
                for &word in group {
                    let module = [block(IDENTIFICATION, word), block(MODULE, word)].concat();
                    file.extend(&module);
                    expected.push([MAGIC, &module, &strings].concat());
                }
                file.extend(strings);
            }
            prop_assert!(!is_cut_short(&file) && is_cut_short(&file[..file.len() - 1]));
            let found: Vec<_> = modules(Blob::new(file)).iter().map(|module| module.bytes().to_vec()).collect();
            prop_assert_eq!(found, expected);
        }
    }
}
