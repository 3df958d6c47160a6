//! ELF objects, programs and shared libraries.

mod calls;
pub mod dynamic;
mod fixed;
mod gcc_lto;
mod loadable;
pub mod properties;
mod start_up;
mod symbols;
pub mod versions;

use std::{collections::HashSet, sync::Arc};

use object::{Object, ObjectKind, ObjectSection, elf};

use super::{Body, Error, Loadable, Module, names};

pub struct Elf<'a> {
    bytes: &'a [u8],
    file: object::File<'a>,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Ok(Self {
            bytes,
            file: object::File::parse(bytes)?,
        })
    }

    pub fn kind(&self) -> ObjectKind {
        self.file.kind()
    }

    pub fn has_sections(&self) -> bool {
        self.file.sections().next().is_some()
    }

    /// Whether this is a program or a shared library, not an object.
    fn is_linked(&self) -> bool {
        self.file.kind() != ObjectKind::Relocatable
    }

    pub fn is_native(&self) -> bool {
        use object::Architecture::{Aarch64, I386, PowerPc64, Riscv64, S390x, X86_64};
        matches!(
            (self.file.architecture(), std::env::consts::ARCH),
            (X86_64, "x86_64")
                | (I386, "x86")
                | (Aarch64, "aarch64")
                | (Riscv64, "riscv64")
                | (PowerPc64, "powerpc64")
                | (S390x, "s390x")
        )
    }

    pub fn is_gpu_code(&self) -> bool {
        match &self.file {
            object::File::Elf64(file) => [elf::EM_AMDGPU, elf::EM_CUDA]
                .contains(&file.elf_header().e_machine.get(file.endian())),
            _ => false,
        }
    }

    /// Whether this object holds code for a link-time optimiser, which may inline more.
    pub fn awaits_link(&self) -> bool {
        let for_lto = |name: &str| name.starts_with(".gnu.lto_") || name == ".llvm.lto";
        self.file
            .sections()
            .any(|section| section.name().is_ok_and(for_lto))
    }

    /// The name and contents of each section whose name passes `wanted`.
    pub fn sections(
        &self,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<(&'a str, Result<&'a [u8], Error>)> {
        let named = self
            .file
            .sections()
            .filter_map(|section| Some((section.name().ok()?, section)));
        named
            .filter(|(name, _)| wanted(name))
            .map(|(name, section)| (name, section.data().map_err(Error::from)))
            .collect()
    }

    pub fn module(&self) -> Result<Module, Error> {
        if self.file.symbol_by_name("__gnu_lto_slim").is_some() {
            let mut sections = Vec::new();
            for (name, bytes) in self.sections(|name| name.starts_with(".gnu.lto_")) {
                sections.push((name, bytes?));
            }
            return gcc_lto::module(&sections);
        }
        if self.is_debug_companion() {
            return Err(Error::OnlyDebugInformation);
        }
        let mut module = Module::default();
        if self.is_linked() {
            self.add_symbols_of_linked_file(&mut module)?;
        } else {
            self.add_symbols_of_object(&mut module);
        }
        if self.is_gpu_code() {
            mark_kernels(&mut module);
        }
        let code = self
            .file
            .sections()
            .filter(|it| it.kind() == object::SectionKind::Text);
        module.code_bytes = Some(code.map(|it| it.size()).fold(0, u64::saturating_add));
        let mut destroyed = HashSet::new();
        if let Some(found) = calls::find(&self.file)? {
            for raw in &found.uncounted {
                if let Some(entry) = module.symbols.get_mut(raw) {
                    entry.has_uncounted_calls = true;
                }
            }
            (module.calls, destroyed) = (Some(found.calls), found.destroyed);
        }
        if !self.is_gpu_code() {
            let named = start_up::note(&self.file, &mut module);
            if self.is_linked() {
                let listed = dynamic::constructor_count(self.bytes);
                module.loadable = Some(Arc::new(Loadable {
                    constructors: start_up::constructors(&self.file, &module, listed, named),
                    ..loadable::read(&self.file, &destroyed)?
                }));
            }
        }
        if !self.is_linked() && !self.awaits_link() {
            module.summary.fixed = fixed::references(&self.file);
        }
        Ok(module)
    }

    /// As [`super::bodies`].
    pub fn bodies(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Option<Vec<Body>>, Error> {
        calls::listing::bodies(&self.file, wanted)
    }

    /// `objcopy --only-keep-debug` leaves the headers of the code and of the dynamic tables, and no bytes.
    fn is_debug_companion(&self) -> bool {
        let is_hollow = |name| {
            let section = self.file.section_by_name(name);
            section.is_some_and(|section| section.size() > 0 && section.file_range().is_none())
        };
        is_hollow(".dynsym") || is_hollow(".text")
    }
}

/// A kernel is a function with a descriptor, `name.kd`, beside it.
fn mark_kernels(module: &mut Module) {
    let descriptors: Vec<String> = module
        .symbols
        .keys()
        .filter(|name| name.ends_with(".kd"))
        .cloned()
        .collect();
    for descriptor in descriptors {
        module.symbols.remove(&descriptor);
        let (kernel, _) = names::split_suffix(descriptor.trim_end_matches(".kd"));
        if let Some(entry) = module.symbols.get_mut(kernel) {
            entry.kernel = true;
        }
    }
}
