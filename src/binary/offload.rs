//! Device code inside host files: offload bundles, compressed or not, and LLVM's offload binaries.

use std::borrow::Cow;

use super::{
    Error,
    compression::{expand_zlib, expand_zstd},
};

pub const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
const BINARY: &[u8] = b"\x10\xff\x10\xad";

/// In a bundle of textual IR, a line of this and an id starts each entry.
const TEXT: &[u8] = b"\n; __CLANG_OFFLOAD_BUNDLE____START__ ";

/// The most that the compressed bundles of one section may expand to.
pub const MAX_DECOMPRESSED: u64 = 2 << 30;

/// How many keys of an offload binary's entry are searched for its GPU. A real one has a few.
const MOST_PAIRS: usize = 64;

/// A code object or a bitcode module for one GPU.
#[derive(Debug, PartialEq, Eq)]
pub struct Image<'a> {
    /// `None` for the host's entry of a bundle.
    pub gpu: Option<String>,
    pub bytes: Cow<'a, [u8]>,
}

pub fn is_container(bytes: &[u8]) -> bool {
    [BUNDLE, COMPRESSED, BINARY, TEXT]
        .iter()
        .any(|magic| bytes.starts_with(magic))
}

/// The words for an image that is neither ELF nor LLVM's.
pub(super) fn format_of(image: &[u8]) -> &'static str {
    match image.first_chunk() {
        Some(b"\x03\x02\x23\x07" | b"\x07\x23\x02\x03") => "SPIR-V",
        Some(b"\x50\xed\x55\xba") => "an NVIDIA fat binary inside a bundle",
        Some(b"!<ar") => "an archive inside a bundle",
        _ => "in an unknown format",
    }
}

/// The GPU in a bundle id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`. The host's entry has none.
pub fn gpu_of(id: &str) -> Option<String> {
    if id.starts_with("host-") {
        return None;
    }
    let start = ["gfx", "sm_", "amdgcnspirv"]
        .iter()
        .find_map(|name| id.find(name))
        .unwrap_or(0);
    Some(id[start..].into())
}

/// Adds every image of every container in `bytes`, up to the first container that cannot be read.
/// A linker puts one container for each unit into a section, with padding between them.
pub fn read<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Result<(), Error> {
    if bytes.starts_with(TEXT) {
        read_text_bundle(bytes, images);
        return Ok(());
    }
    let mut budget = MAX_DECOMPRESSED;
    let mut rest = bytes;
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        let length = if rest.starts_with(BUNDLE) {
            read_bundle(rest, images).ok_or(Error::Truncated("offload bundle"))?
        } else if rest.starts_with(BINARY) {
            read_binary(rest, images).ok_or(Error::Truncated("offload binary"))?
        } else if rest.starts_with(COMPRESSED) {
            read_compressed_bundle(rest, images, &mut budget)?
        } else {
            return Err(Error::Damaged("the embedded device code"));
        };
        rest = rest
            .get(length.max(1)..)
            .ok_or(Error::Truncated("offload bundle"))?;
    }
    Ok(())
}

fn read_text_bundle<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) {
    let starts: Vec<usize> = memchr::memmem::find_iter(bytes, TEXT).collect();
    let ends = starts.iter().copied().skip(1).chain([bytes.len()]);
    for (start, end) in starts.iter().zip(ends) {
        let mut lines = bytes[start + TEXT.len()..end].splitn(2, |&byte| byte == b'\n');
        let id = String::from_utf8_lossy(lines.next().unwrap_or_default());
        images.push(Image {
            gpu: gpu_of(&id),
            bytes: lines.next().unwrap_or_default().into(),
        });
    }
}

/// Reads little-endian fields one after another.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }

    pub fn number(&mut self, width: usize) -> Option<usize> {
        let mut bytes = [0; 8];
        bytes.get_mut(..width)?.copy_from_slice(self.take(width)?);
        u64::from_le_bytes(bytes).try_into().ok()
    }
}

/// Returns the bundle's length.
fn read_bundle<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Option<usize> {
    let mut fields = Fields(bytes.strip_prefix(BUNDLE)?);
    let mut end_of_images = 0;
    for _ in 0..fields.number(8)? {
        let offset = fields.number(8)?;
        let size = fields.number(8)?;
        let id_length = fields.number(8)?;
        let id = String::from_utf8_lossy(fields.take(id_length)?);
        let image = bytes.get(offset..)?.get(..size)?;
        end_of_images = end_of_images.max(offset + size);
        if size > 0 {
            images.push(Image {
                gpu: gpu_of(&id),
                bytes: image.into(),
            });
        }
    }
    let end_of_header = bytes.len() - fields.0.len();
    Some(end_of_images.max(end_of_header))
}

/// Returns the binary's length.
fn read_binary<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Option<usize> {
    let mut header = Fields(bytes.strip_prefix(BINARY)?);
    let version = header.number(4)?;
    let length = header.number(8)?;
    let entries_offset = header.number(8)?;
    let size_or_count = header.number(8)?;
    // Version 1 has one entry and gives its size. Later ones give the number of entries, and of each string its length.
    let (count, pair_width) = if version == 1 {
        (1, 16)
    } else {
        (size_or_count, 24)
    };
    let bytes = bytes.get(..length)?;
    let mut entries = Fields(bytes.get(entries_offset..)?);
    for _ in 0..count {
        let _kinds_and_flags = entries.take(8)?;
        let pairs_offset = entries.number(8)?;
        let pair_count = entries.number(8)?;
        let offset = entries.number(8)?;
        let size = entries.number(8)?;
        let pairs = bytes
            .get(pairs_offset..)?
            .get(..pair_count.checked_mul(pair_width)?)?;
        let value_of = |key: &str| {
            let mut pairs = pairs.chunks(pair_width).take(MOST_PAIRS);
            pairs.find_map(|pair| value_in_pair(bytes, pair, key))
        };
        let gpu = value_of("arch").or_else(|| value_of("triple"));
        images.push(Image {
            gpu: Some(String::from_utf8_lossy(gpu.unwrap_or(b"a GPU")).into_owned()),
            bytes: bytes.get(offset..)?.get(..size)?.into(),
        });
    }
    Some(length)
}

/// The value of a pair of strings, if it has this key and is not empty. The pair holds their offsets in `binary`.
fn value_in_pair<'a>(binary: &'a [u8], pair: &[u8], key: &str) -> Option<&'a [u8]> {
    let mut offsets = Fields(pair);
    if string_at(binary, offsets.number(8)?)? != key.as_bytes() {
        return None;
    }
    string_at(binary, offsets.number(8)?).filter(|value| !value.is_empty())
}

fn string_at(bytes: &[u8], offset: usize) -> Option<&[u8]> {
    bytes.get(offset..)?.split(|&byte| byte == 0).next()
}

/// Returns the length of the compressed bundle, and takes what it expands to from `budget`.
fn read_compressed_bundle(
    bytes: &[u8],
    images: &mut Vec<Image<'_>>,
    budget: &mut u64,
) -> Result<usize, Error> {
    const DAMAGED: &str = "a compressed offload bundle";
    let compressed =
        Compressed::parse(bytes).ok_or(Error::Truncated("compressed offload bundle"))?;
    *budget = budget
        .checked_sub(compressed.expanded_size)
        .ok_or(Error::TooLarge)?;
    let bundle = compressed.expand().ok_or(Error::Damaged(DAMAGED))?;
    let mut inner = Vec::new();
    read_bundle(&bundle, &mut inner).ok_or(Error::Damaged(DAMAGED))?;
    for image in inner {
        images.push(Image {
            gpu: image.gpu,
            bytes: image.bytes.into_owned().into(),
        });
    }
    Ok(compressed.length)
}

struct Compressed<'a> {
    method: usize,
    /// With the header.
    length: usize,
    expanded_size: u64,
    data: &'a [u8],
}

impl<'a> Compressed<'a> {
    const ZLIB: usize = 0;
    const ZSTD: usize = 1;

    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut fields = Fields(bytes.strip_prefix(COMPRESSED)?);
        let version = fields.number(2)?;
        let method = fields.number(2)?;
        let width = if version >= 3 { 8 } else { 4 };
        let length = if version >= 2 {
            fields.number(width)?
        } else {
            bytes.len()
        };
        let expanded_size = fields.number(width)? as u64;
        let _hash = fields.take(8)?;
        let end_of_header = bytes.len() - fields.0.len();
        Some(Self {
            method,
            length,
            expanded_size,
            data: bytes.get(end_of_header..length)?,
        })
    }

    fn expand(&self) -> Option<Vec<u8>> {
        let expanded = match self.method {
            Self::ZLIB => expand_zlib(self.data, self.expanded_size)?,
            Self::ZSTD => expand_zstd(self.data, self.expanded_size)?,
            _ => return None,
        };
        (expanded.len() as u64 == self.expanded_size).then_some(expanded)
    }
}
