//! Fat binaries: the cubins and PTX of one unit or one device link, for each GPU that it was built for.

use std::{borrow::Cow, collections::HashSet};

use crate::binary::{
    Error,
    compression::expand_zstd,
    offload::{Fields, MAX_DECOMPRESSED},
};

pub const MAGIC: &[u8] = b"\x50\xed\x55\xba";

const FORMAT: &str = "NVIDIA fat binary";

const PTX: usize = 1;
const CUBIN: usize = 2;
const LTO_IR: usize = 8;
/// A second form of a cubin, from which the driver can make code for a later GPU.
const PORTABLE_CUBIN: usize = 16;

const LZ4: usize = 0x2000;
const ZSTD: usize = 0x8000;
const ONLY_THIS_GPU: usize = 0x10_0000;
const ONLY_THIS_FAMILY: usize = 0x20_0000;

/// LZ4 cannot shrink anything to less than this part of its size.
const BEST_LZ4_RATIO: usize = 255;

/// The code for one GPU.
pub struct Entry<'a> {
    kind: usize,
    architecture: usize,
    flags: usize,
    stored: &'a [u8],
    expanded_size: usize,
    /// Whether its fat binary also holds code for the link-time optimiser, which a link may take instead.
    pub awaits_link: bool,
}

/// Adds the entries of every fat binary in `bytes`, up to the first that cannot be read. PTX is left out
/// where a cubin was made from it. A linker puts one fat binary for each unit into a section.
pub fn read<'a>(bytes: &'a [u8], entries: &mut Vec<Entry<'a>>) -> Result<(), Error> {
    let mut budget = MAX_DECOMPRESSED;
    let mut rest = bytes;
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        if !rest[start..].starts_with(MAGIC) {
            return Err(Error::Damaged("the NVIDIA fat binary"));
        }
        let mut fields = Fields(&rest[start..]);
        let found = read_one(&mut fields).ok_or(Error::Truncated(FORMAT))?;
        for entry in without_second_forms(found) {
            budget = budget
                .checked_sub(entry.expanded_size as u64)
                .ok_or(Error::TooLarge)?;
            entries.push(entry);
        }
        rest = fields.0;
    }
    if entries.is_empty() {
        return Err(Error::EmptyFatBinary);
    }
    Ok(())
}

fn read_one<'a>(fields: &mut Fields<'a>) -> Option<Vec<Entry<'a>>> {
    let _magic_and_version = fields.take(6)?;
    let header_size = fields.number(2)?;
    let size = fields.number(8)?;
    fields.take(header_size.checked_sub(16)?)?;
    let mut inside = Fields(fields.take(size)?);
    let mut entries = Vec::new();
    while !inside.0.is_empty() {
        entries.push(Entry::parse(&mut inside)?);
    }
    Some(entries)
}

fn without_second_forms(mut entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    let cubins = entries.iter().filter(|entry| entry.kind == CUBIN);
    let finished: HashSet<usize> = cubins.map(|entry| entry.architecture).collect();
    entries.retain(|entry| {
        !matches!(entry.kind, PTX | PORTABLE_CUBIN) || !finished.contains(&entry.architecture)
    });
    let awaits_link = entries.iter().any(|entry| entry.kind == LTO_IR);
    for entry in &mut entries {
        entry.awaits_link = awaits_link;
    }
    entries
}

impl<'a> Entry<'a> {
    fn parse(fields: &mut Fields<'a>) -> Option<Self> {
        let mut header = Fields(fields.0);
        let kind = header.number(2)?;
        let _version = header.take(2)?;
        let header_size = header.number(4)?;
        let padded_size = header.number(8)?;
        let compressed_size = header.number(4)?;
        let _options_and_code_version = header.take(8)?;
        let architecture = header.number(4)?;
        let _name = header.take(8)?;
        let flags = header.number(8)?;
        let _key = header.take(8)?;
        let expanded_size = header.number(8)?;
        if fields.take(header_size)?.len() < 64 {
            return None;
        }
        let mut entry = Self {
            kind,
            architecture,
            flags,
            stored: fields.take(padded_size)?,
            expanded_size: 0,
            awaits_link: false,
        };
        if flags & (LZ4 | ZSTD) != 0 {
            entry.stored = entry.stored.get(..compressed_size)?;
            entry.expanded_size = expanded_size;
        }
        Some(entry)
    }

    /// As nvcc's `-code` names it. PTX has the name of the first GPU that can run it.
    pub fn gpu(&self) -> String {
        let prefix = if self.kind == LTO_IR { "lto" } else { "sm" };
        let suffix = if self.flags & ONLY_THIS_GPU != 0 {
            "a"
        } else if self.flags & ONLY_THIS_FAMILY != 0 {
            "f"
        } else {
            ""
        };
        format!("{prefix}_{}{suffix}", self.architecture)
    }

    /// The cubin or the PTX.
    pub fn code(&self) -> Result<Cow<'a, [u8]>, Error> {
        match self.kind {
            PTX | CUBIN => {}
            LTO_IR => return Err(Error::Format("the intermediate code of nvcc's -dlto")),
            _ => return Err(Error::Format("an entry of a new kind")),
        }
        let expanded = if self.flags & ZSTD != 0 {
            expand_zstd(self.stored, self.expanded_size as u64)
        } else if self.flags & LZ4 != 0 {
            self.expand_lz4()
        } else {
            return Ok(self.stored.into());
        };
        match expanded {
            Some(bytes) if bytes.len() == self.expanded_size => Ok(bytes.into()),
            _ => Err(Error::Damaged("its compressed code")),
        }
    }

    fn expand_lz4(&self) -> Option<Vec<u8>> {
        if self.expanded_size / BEST_LZ4_RATIO > self.stored.len() {
            return None;
        }
        lz4_flex::block::decompress(self.stored, self.expanded_size).ok()
    }
}
