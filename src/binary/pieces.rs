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

fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// Each block at the top of a module gives its length, so a cut shows without an LLVM.
fn bitcode(bytes: &[u8]) -> Result<Content, Error> {
    let mut rest = bytes.strip_prefix(b"BC\xc0\xde").unwrap_or_default();
    let mut blocks = 0;
    while let Some((&[kind, _, _, _, a, b, c, d], body)) = rest.split_first_chunk()
        && kind & 3 == 1
    {
        let length = (u32::from_le_bytes([a, b, c, d]) as usize).checked_mul(4);
        rest = length
            .and_then(|length| body.get(length..))
            .ok_or(Error::Truncated("LLVM bitcode"))?;
        blocks += 1;
    }
    // The first block only names the writer.
    if blocks < 2 && bytes.starts_with(b"BC") {
        return Err(Error::Truncated("LLVM bitcode"));
    }
    Ok(Content::Bitcode(Blob::new(bytes)))
}

/// All the finished device code in a host file, if it has any that can be read.
pub fn device_code(bytes: &[u8]) -> Option<Module> {
    let images = embedded(&Elf::parse(bytes).ok()?).ok()?;
    let modules: Vec<_> = images
        .iter()
        .map(|image| Elf::parse(&image.bytes)?.module())
        .collect::<Result<_, _>>()
        .ok()?;
    (!modules.is_empty()).then(|| Module::merged(&modules))
}

/// The names that a shared library defines for others.
pub fn exports(bytes: &[u8]) -> Result<Vec<String>, Error> {
    Ok(Elf::parse(bytes)?.exports())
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
    let piece = |gpu, content| Piece {
        member: member.map(String::from),
        gpu,
        content,
    };
    let mut pieces = Vec::new();
    let mut images = Vec::new();
    if offload::is_container(bytes) {
        images = offload::images(bytes)?;
    } else if bytes.starts_with(b"\x7fELF") {
        let elf = Elf::parse(bytes)?;
        pieces.push(piece(None, machine(&elf)?));
        images = embedded(&elf)?;
    } else if is_bitcode(bytes) {
        pieces.push(piece(None, bitcode(bytes)?));
    } else {
        match Ir::parse(bytes) {
            Ok(ir) => pieces.push(piece(None, Content::Ir(Box::new(ir)))),
            Err(error)
                if bytes.starts_with(b"; ModuleID") || bytes.starts_with(b"source_filename") =>
            {
                return Err(error);
            }
            Err(_) => return Err(Error::Foreign),
        }
    }
    for image in images {
        let content = match is_bitcode(&image.bytes) {
            true => bitcode(&image.bytes)?,
            false => machine(&Elf::parse(&image.bytes)?)?,
        };
        pieces.push(piece(Some(image.gpu), content));
    }
    Ok(pieces)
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
    let is_bundled = |name: &str| name.as_bytes().starts_with(offload::BUNDLE);
    for (name, bytes) in elf
        .sections(|name| name == ".hip_fatbin" || name == ".llvm.offloading" || is_bundled(name))?
    {
        if is_bundled(name) {
            let gpu = name.get(offload::BUNDLE.len()..).and_then(offload::gpu_of);
            images.extend(gpu.map(|gpu| offload::Image {
                gpu,
                bytes: bytes.into(),
            }));
        } else {
            images.extend(offload::images(bytes)?);
        }
    }
    Ok(images)
}
