//! Device code inside host files: offload bundles, compressed or not, and LLVM's offload binaries.

use std::{borrow::Cow, io::Read};

use super::Error;

pub const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
const BINARY: &[u8] = b"\x10\xff\x10\xad";

/// The most that the compressed bundles of one section may expand to.
pub const MAX_DECOMPRESSED: u64 = 2 << 30;

/// A code object or a bitcode module for one GPU.
#[derive(Debug, PartialEq, Eq)]
pub struct Image<'a> {
    pub gpu: String,
    pub bytes: Cow<'a, [u8]>,
}

pub fn is_container(bytes: &[u8]) -> bool {
    [BUNDLE, COMPRESSED, BINARY]
        .iter()
        .any(|magic| bytes.starts_with(magic))
}

/// The GPU in a bundle id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`. The host's entry has none.
pub fn gpu_of(id: &str) -> Option<String> {
    let gpu = id
        .find("gfx")
        .or_else(|| id.find("sm_"))
        .map_or(id, |at| &id[at..]);
    (!id.starts_with("host-")).then(|| gpu.into())
}

/// Every image of every container in `bytes`. A linker puts one container for each unit into a
/// section, with padding between them.
pub fn images(bytes: &[u8]) -> Result<Vec<Image<'_>>, Error> {
    let mut images = Vec::new();
    let mut budget = MAX_DECOMPRESSED;
    let mut rest = bytes;
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        let length = if rest.starts_with(BUNDLE) {
            bundle(rest, &mut images).ok_or(Error::Truncated("offload bundle"))?
        } else if rest.starts_with(BINARY) {
            binary(rest, &mut images).ok_or(Error::Truncated("offload binary"))?
        } else if rest.starts_with(COMPRESSED) {
            let (length, plain) = decompress(rest, &mut budget)?;
            let mut inner = Vec::new();
            bundle(&plain, &mut inner).ok_or(Error::Damaged("a compressed offload bundle"))?;
            images.extend(inner.into_iter().map(|image| Image {
                gpu: image.gpu,
                bytes: image.bytes.into_owned().into(),
            }));
            length
        } else {
            return Err(Error::Damaged("the embedded device code"));
        };
        rest = rest
            .get(length.max(1)..)
            .ok_or(Error::Truncated("offload bundle"))?;
    }
    Ok(images)
}

/// Reads little-endian fields one after another.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        let value = self
            .take(width)?
            .iter()
            .rev()
            .fold(0_u64, |value, &byte| value << 8 | u64::from(byte));
        value.try_into().ok()
    }
}

/// Returns the bundle's length.
fn bundle<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Option<usize> {
    let mut fields = Fields(bytes.strip_prefix(BUNDLE)?);
    let mut end = 0;
    for _ in 0..fields.number(8)? {
        let (offset, size, id_length) = (fields.number(8)?, fields.number(8)?, fields.number(8)?);
        let id = String::from_utf8_lossy(fields.take(id_length)?);
        let image = bytes.get(offset..)?.get(..size)?;
        end = end.max(offset + size);
        images.extend(gpu_of(&id).filter(|_| size > 0).map(|gpu| Image {
            gpu,
            bytes: image.into(),
        }));
    }
    Some(end.max(bytes.len() - fields.0.len()))
}

/// Returns the binary's length.
fn binary<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Option<usize> {
    let mut header = Fields(bytes.strip_prefix(BINARY)?);
    let (version, length, entries, last) = (
        header.number(4)?,
        header.number(8)?,
        header.number(8)?,
        header.number(8)?,
    );
    // Version 1 has one entry and gives its size. Later ones give the number of entries, and of each string its length.
    let (count, string_width) = if version == 1 { (1, 16) } else { (last, 24) };
    let bytes = bytes.get(..length)?;
    let text = |offset: usize| bytes.get(offset..)?.split(|&byte| byte == 0).next();
    let mut entry = Fields(bytes.get(entries..)?);
    for _ in 0..count {
        entry.take(8)?;
        let (strings, string_count, offset, size) = (
            entry.number(8)?,
            entry.number(8)?,
            entry.number(8)?,
            entry.number(8)?,
        );
        let table = bytes
            .get(strings..)?
            .get(..string_count.checked_mul(string_width)?)?;
        let gpu = table.chunks(string_width).take(64).find_map(|pair| {
            let mut pair = Fields(pair);
            (text(pair.number(8)?)? == b"arch").then(|| text(pair.number(8)?))?
        });
        let gpu = String::from_utf8_lossy(gpu.unwrap_or_default()).into_owned();
        images.push(Image {
            gpu,
            bytes: bytes.get(offset..)?.get(..size)?.into(),
        });
    }
    Some(length)
}

/// Returns the length of the compressed bundle, and the bundle in it.
fn decompress(bytes: &[u8], budget: &mut u64) -> Result<(usize, Vec<u8>), Error> {
    let header = || {
        let mut fields = Fields(bytes.strip_prefix(COMPRESSED)?);
        let (version, method) = (fields.number(2)?, fields.number(2)?);
        let width = if version >= 3 { 8 } else { 4 };
        let length = if version >= 2 {
            fields.number(width)?
        } else {
            bytes.len()
        };
        let size = fields.number(width)? as u64;
        fields.take(8)?;
        Some((
            method,
            length,
            size,
            bytes.get(bytes.len() - fields.0.len()..length)?,
        ))
    };
    let (method, length, size, data) =
        header().ok_or(Error::Truncated("compressed offload bundle"))?;
    *budget = budget.checked_sub(size).ok_or(Error::TooLarge)?;
    let damaged = || Error::Damaged("a compressed offload bundle");
    let decoder: Box<dyn Read> = match method {
        0 => Box::new(flate2::read::ZlibDecoder::new(data)),
        1 => Box::new(ruzstd::decoding::StreamingDecoder::new(data).map_err(|_| damaged())?),
        _ => return Err(damaged()),
    };
    let mut plain = Vec::new();
    decoder
        .take(size)
        .read_to_end(&mut plain)
        .map_err(|_| damaged())?;
    if plain.len() as u64 == size {
        Ok((length, plain))
    } else {
        Err(damaged())
    }
}
