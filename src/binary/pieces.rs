//! Takes a built file apart into the pieces that hold symbols.

use object::read::archive::ArchiveFile;

use super::{Error, Module, elf::Elf, llvm::ir::Ir, offload};
use crate::model::{Blob, Side};

/// One object, code object or IR module.
pub struct Piece {
    /// The archive member that it comes from.
    pub member: Option<String>,
    /// The GPU, for device code that was embedded or bundled.
    pub gpu: Option<String>,
    pub content: Content,
}

pub enum Content {
    Machine {
        module: Module,
        side: Side,
        linked: bool,
        awaits_link: bool,
    },
    /// It takes an LLVM at least as new as its writer to read this.
    Bitcode(Blob),
    Ir(Box<Ir>),
}

const BITCODE: &[u8] = b"BC\xc0\xde";
const WRAPPED_BITCODE: &[u8] = b"\xde\xc0\x17\x0b";

fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(BITCODE) || bytes.starts_with(WRAPPED_BITCODE)
}

/// Bitcode that is not plainly cut short.
fn bitcode(bytes: &[u8]) -> Result<Content, Error> {
    if let Some(blocks) = bytes.strip_prefix(BITCODE) {
        // The first block only names the writer.
        if count_whole_blocks(blocks).is_none_or(|count| count < 2) {
            return Err(Error::Truncated("LLVM bitcode"));
        }
    }
    Ok(Content::Bitcode(Blob::new(bytes)))
}

/// Each block at the top of a module gives its length, so a cut shows without an LLVM, as `None`.
fn count_whole_blocks(mut rest: &[u8]) -> Option<usize> {
    const ENTER_BLOCK: u8 = 1;
    let mut count = 0;
    while let Some((&[abbreviation, _, _, _, a, b, c, d], body)) = rest.split_first_chunk()
        && abbreviation & 3 == ENTER_BLOCK
    {
        let words = u32::from_le_bytes([a, b, c, d]) as usize;
        rest = body.get(words.checked_mul(4)?..)?;
        count += 1;
    }
    Some(count)
}

/// All the finished device code in a host file, if it has any that can be read.
pub fn device_code(bytes: &[u8]) -> Option<Module> {
    let mut modules = Vec::new();
    for image in embedded(&Elf::parse(bytes).ok()?).ok()? {
        modules.push(Elf::parse(&image.bytes).ok()?.module().ok()?);
    }
    if modules.is_empty() {
        return None;
    }
    Some(Module::merged(&modules))
}

pub fn pieces(bytes: &[u8]) -> Result<Vec<Piece>, Error> {
    if bytes.starts_with(b"!<thin>\n") {
        return Err(Error::ThinArchive);
    }
    if !bytes.starts_with(b"!<arch>\n") {
        return file_pieces(bytes, None);
    }
    let mut pieces = Vec::new();
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let found = member
            .data(bytes)
            .map_err(Error::from)
            .and_then(|data| file_pieces(data, Some(&name)));
        pieces.extend(found.map_err(|error| Error::Member(name, Box::new(error)))?);
    }
    Ok(pieces)
}

fn file_pieces(bytes: &[u8], member: Option<&str>) -> Result<Vec<Piece>, Error> {
    let (own, images) = own_content_and_images(bytes)?;
    let member = member.map(String::from);
    let mut pieces = Vec::new();
    if let Some(content) = own {
        pieces.push(Piece {
            member: member.clone(),
            gpu: None,
            content,
        });
    }
    for image in images {
        let content = if is_bitcode(&image.bytes) {
            bitcode(&image.bytes)?
        } else {
            machine(&Elf::parse(&image.bytes)?)?
        };
        pieces.push(Piece {
            member: member.clone(),
            gpu: Some(image.gpu),
            content,
        });
    }
    Ok(pieces)
}

/// What a file is itself, unless it is a mere container, and the device code inside it.
fn own_content_and_images(
    bytes: &[u8],
) -> Result<(Option<Content>, Vec<offload::Image<'_>>), Error> {
    if offload::is_container(bytes) {
        return Ok((None, offload::images(bytes)?));
    }
    if bytes.starts_with(b"\x7fELF") {
        let elf = Elf::parse(bytes)?;
        return Ok((Some(machine(&elf)?), embedded(&elf)?));
    }
    if is_bitcode(bytes) {
        return Ok((Some(bitcode(bytes)?), Vec::new()));
    }
    Ok((Some(textual_ir(bytes)?), Vec::new()))
}

/// Text has no magic number, so a syntax error is only reported for what starts as IR does.
fn textual_ir(bytes: &[u8]) -> Result<Content, Error> {
    let starts_as_ir = bytes.starts_with(b"; ModuleID") || bytes.starts_with(b"source_filename");
    match Ir::parse(bytes) {
        Ok(ir) => Ok(Content::Ir(Box::new(ir))),
        Err(error) if starts_as_ir => Err(error),
        Err(_) => Err(Error::Foreign),
    }
}

fn machine(elf: &Elf<'_>) -> Result<Content, Error> {
    let side = if elf.is_gpu_code() {
        Side::Device
    } else {
        Side::Host
    };
    Ok(Content::Machine {
        module: elf.module()?,
        side,
        linked: elf.is_linked(),
        awaits_link: elf.awaits_link(),
    })
}

fn embedded<'a>(elf: &Elf<'a>) -> Result<Vec<offload::Image<'a>>, Error> {
    let mut images = Vec::new();
    for (name, bytes) in elf.sections(holds_device_code)? {
        let Some(id) = bundle_id(name) else {
            images.extend(offload::images(bytes)?);
            continue;
        };
        if let Some(gpu) = offload::gpu_of(id) {
            images.push(offload::Image {
                gpu,
                bytes: bytes.into(),
            });
        }
    }
    Ok(images)
}

fn holds_device_code(section: &str) -> bool {
    section == ".hip_fatbin" || section == ".llvm.offloading" || bundle_id(section).is_some()
}

/// An object that is itself a bundle has a section for each entry, named after it.
fn bundle_id(section: &str) -> Option<&str> {
    if !section.as_bytes().starts_with(offload::BUNDLE) {
        return None;
    }
    section.get(offload::BUNDLE.len()..)
}
