//! Takes a built file apart into the pieces that hold symbols.
//!
//! An error is about the file as a whole. A part of it that cannot be read is a piece too, so that no
//! caller can pass over it.

use itertools::Itertools;
use object::{ObjectKind, archive, read::archive::ArchiveFile};

use super::{
    CudaCompiler, Error, Module, bitcode,
    elf::{Elf, dynamic, properties::is_elf},
    embedded::Embedded,
    llvm::ir::Ir,
    nvidia::{cubin, fatbin, ptx, ptx::Ptx, twins},
    offload::{self, Image},
};
use crate::model::{Blob, Side};

/// One object, code object or IR module.
pub struct Piece {
    /// The archive member that it comes from.
    pub member: Option<String>,
    /// The GPU, for device code that was embedded or bundled. Where that is not known, the runtime.
    pub gpu: Option<String>,
    pub content: Content,
}

pub enum Content {
    Machine {
        module: Module,
        side: Side,
        role: Role,
        awaits_link: bool,
        /// Whether it is for the kind of CPU that linkfarm runs on.
        is_native: bool,
    },
    /// It takes an LLVM at least as new as its writer to read this.
    Bitcode(Blob),
    Ir(Box<Ir>),
    Unread(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Object,
    Library,
    Program,
}

/// ar keeps the names of the libraries that an archive needs in this member.
const LIST_OF_LIBRARIES: &str = "__.LIBDEP";

impl Piece {
    fn new(gpu: Option<String>, content: Content) -> Self {
        Self {
            member: None,
            gpu,
            content,
        }
    }

    fn of_image(image: Image<'_>) -> Self {
        let content = image_content(&image.bytes).unwrap_or_else(Content::Unread);
        Self::new(image.gpu, content)
    }

    /// `role` is that of PTX, which does not say itself whether it waits for a device link.
    fn of_fat_binary(entry: &fatbin::Entry<'_>, role: Role) -> Self {
        let content = entry
            .code()
            .and_then(|code| nvidia_code(&code, role, entry.awaits_link));
        Self::new(Some(entry.gpu()), content.unwrap_or_else(Content::Unread))
    }

    /// CUDA's device code does not say who compiled it, so it counts as nvcc's until its host code tells.
    fn credit_to_clang(&mut self) {
        if let Content::Machine { module, .. } = &mut self.content
            && let Some(compiler) = &mut module.summary.cuda_compiler
        {
            *compiler = CudaCompiler::Clang;
        }
    }

    fn module(&self) -> Option<&Module> {
        match &self.content {
            Content::Machine { module, .. } => Some(module),
            _ => None,
        }
    }
}

/// All the finished device code in a file, unless it has none or some cannot be read.
pub fn device_code(bytes: &[u8]) -> Option<Module> {
    let mut modules = Vec::new();
    for piece in file_pieces(bytes).ok()? {
        match piece.content {
            Content::Machine {
                module,
                side: Side::Device,
                ..
            } => modules.push(module),
            _ if piece.gpu.is_some() => return None,
            _ => {}
        }
    }
    if modules.is_empty() {
        return None;
    }
    Some(Module::merged(&modules))
}

/// What the device code in an object is for, each GPU or runtime once. No code is read.
pub fn device_targets(bytes: &[u8]) -> Vec<String> {
    let mut embedded = Embedded::default();
    if let Ok(elf) = Elf::parse(bytes) {
        embedded = Embedded::in_sections_of(&elf);
    } else if offload::is_container(bytes) {
        // What comes after damage has no name to give, and reading the code reports it.
        let _ = offload::read(bytes, &mut embedded.images);
    }
    let gpus = embedded.images.into_iter().filter_map(|image| image.gpu);
    let runtimes = embedded.unread.into_iter().map(|(name, _)| name.into());
    let entries = embedded.finished.iter().chain(&embedded.relocatable);
    let gpus = gpus.chain(entries.map(fatbin::Entry::gpu));
    gpus.chain(runtimes).unique().collect()
}

pub fn pieces(bytes: &[u8]) -> Result<Vec<Piece>, Error> {
    if bytes.starts_with(&archive::THIN_MAGIC) {
        return Err(Error::ThinArchive);
    }
    if !bytes.starts_with(&archive::MAGIC) {
        return file_pieces(bytes);
    }
    let mut pieces = Vec::new();
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let data = member.data(bytes);
        let data = data.map_err(|error| Error::Member(name.clone(), Box::new(error.into())))?;
        if data.is_empty() || name == LIST_OF_LIBRARIES {
            continue;
        }
        for mut piece in file_pieces(data).unwrap_or_else(all_unread) {
            piece.member = Some(name.clone());
            pieces.push(piece);
        }
    }
    // Such as an archive of WebAssembly or COFF objects.
    let is_foreign = |piece: &Piece| matches!(piece.content, Content::Unread(Error::Foreign));
    if pieces.iter().all(is_foreign)
        && let Some(name) = pieces.first().and_then(|piece| piece.member.clone())
    {
        return Err(Error::Member(name, Box::new(Error::Foreign)));
    }
    Ok(pieces)
}

fn all_unread(error: Error) -> Vec<Piece> {
    vec![Piece::new(None, Content::Unread(error))]
}

/// The host's code comes first.
fn file_pieces(bytes: &[u8]) -> Result<Vec<Piece>, Error> {
    if offload::is_container(bytes) {
        return container_pieces(bytes);
    }
    if bytes.starts_with(fatbin::MAGIC) {
        let mut entries = Vec::new();
        fatbin::read(bytes, &mut entries)?;
        return Ok(fat_binary_pieces(&[], &entries));
    }
    if is_nvidia_code(bytes) {
        let content = nvidia_code(bytes, Role::Object, false)?;
        return Ok(vec![Piece::new(None, content)]);
    }
    if is_elf(bytes) {
        return elf_pieces(bytes);
    }
    Ok(vec![Piece::new(None, bitcode_or_text(bytes)?)])
}

fn container_pieces(bytes: &[u8]) -> Result<Vec<Piece>, Error> {
    let mut images = Vec::new();
    let ended = offload::read(bytes, &mut images);
    images.sort_by_key(|image| image.gpu.is_some());
    let mut pieces: Vec<_> = images.into_iter().map(Piece::of_image).collect();
    match ended {
        Ok(()) => {}
        Err(error @ Error::Truncated(_)) => return Err(error),
        Err(error) if pieces.is_empty() => return Err(error),
        Err(error) => pieces.push(Piece::new(Some("a GPU".into()), Content::Unread(error))),
    }
    Ok(pieces)
}

fn elf_pieces(bytes: &[u8]) -> Result<Vec<Piece>, Error> {
    let elf = Elf::parse(bytes)?;
    let mut own = match machine(&elf, bytes) {
        Err(error @ (Error::NoTables | Error::OnlyDebugInformation)) => {
            return Ok(all_unread(error));
        }
        own => own?,
    };
    let mut embedded = Embedded::in_sections_of(&elf);
    let mut of_nvidia = Vec::new();
    if let Content::Machine { module, .. } = &mut own {
        embedded.add_what_is_registered_by(module);
        embedded.drop_what_was_linked(module);
        of_nvidia = fat_binary_pieces(&embedded.finished, &embedded.relocatable);
        if !of_nvidia.is_empty() {
            let device: Vec<_> = of_nvidia.iter().filter_map(Piece::module).collect();
            twins::mark(bytes, module, &device);
        }
    }
    let mut pieces = vec![Piece::new(None, own)];
    pieces.extend(of_nvidia);
    let is_clangs =
        !embedded.images.is_empty() || pieces[0].module().is_some_and(registers_as_clang);
    pieces.extend(embedded.images.into_iter().map(Piece::of_image));
    if is_clangs {
        pieces.iter_mut().for_each(Piece::credit_to_clang);
    }
    for (target, error) in embedded.unread {
        pieces.push(Piece::new(Some(target.into()), Content::Unread(error)));
    }
    Ok(pieces)
}

fn registers_as_clang(host: &Module) -> bool {
    let names = ["__cuda_module_ctor", ".cuda.fatbin_reg"];
    names.iter().any(|name| host.symbols.contains_key(*name))
}

fn fat_binary_pieces(
    finished: &[fatbin::Entry<'_>],
    relocatable: &[fatbin::Entry<'_>],
) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (entries, role) in [(finished, Role::Program), (relocatable, Role::Object)] {
        pieces.extend(
            entries
                .iter()
                .map(|entry| Piece::of_fat_binary(entry, role)),
        );
    }
    // nvcc adds an empty device link to every program, for its default GPU unless the link names one.
    let is_empty = |piece: &Piece| piece.module().is_some_and(|code| code.symbols.is_empty());
    if !pieces.iter().all(is_empty) {
        pieces.retain(|piece| !is_empty(piece));
    }
    pieces
}

fn is_nvidia_code(bytes: &[u8]) -> bool {
    cubin::is_cubin(bytes) || ptx::starts_as_ptx(bytes)
}

fn nvidia_code(bytes: &[u8], role_of_ptx: Role, awaits_link: bool) -> Result<Content, Error> {
    let (mut module, role) = if cubin::is_cubin(bytes) {
        let cubin = cubin::read(bytes)?;
        if cubin.is_relocatable {
            (cubin.module, Role::Object)
        } else {
            (cubin.module, Role::Program)
        }
    } else {
        (Ptx::parse(bytes)?.module(), role_of_ptx)
    };
    module.summary.cuda_compiler = Some(CudaCompiler::Nvcc);
    Ok(Content::Machine {
        module,
        side: Side::Device,
        role,
        awaits_link,
        is_native: false,
    })
}

fn image_content(bytes: &[u8]) -> Result<Content, Error> {
    if is_nvidia_code(bytes) {
        return nvidia_code(bytes, Role::Object, false);
    }
    if is_elf(bytes) {
        return machine(&Elf::parse(bytes)?, bytes);
    }
    match bitcode_or_text(bytes) {
        Err(Error::Foreign) => Err(Error::Format(offload::format_of(bytes))),
        content => content,
    }
}

fn bitcode_or_text(bytes: &[u8]) -> Result<Content, Error> {
    if !bitcode::is_bitcode(bytes) {
        return textual_ir(bytes);
    }
    if bitcode::is_cut_short(bytes) {
        return Err(Error::Truncated("LLVM bitcode"));
    }
    Ok(Content::Bitcode(Blob::new(bytes)))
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

fn machine(elf: &Elf<'_>, bytes: &[u8]) -> Result<Content, Error> {
    let module = if elf.has_sections() {
        elf.module()?
    } else {
        Elf::parse(&dynamic::with_section_headers(bytes)?)?.module()?
    };
    let side = if elf.is_gpu_code() {
        Side::Device
    } else {
        Side::Host
    };
    let role = match elf.kind() {
        ObjectKind::Relocatable => Role::Object,
        ObjectKind::Dynamic if !dynamic::is_pie(bytes) => Role::Library,
        _ => Role::Program,
    };
    Ok(Content::Machine {
        module,
        side,
        role,
        awaits_link: elf.awaits_link(),
        is_native: elf.is_native(),
    })
}
