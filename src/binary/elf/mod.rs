//! ELF objects, programs and shared libraries.

mod calls;
mod gcc_lto;

use std::collections::HashSet;

use object::{
    Object, ObjectComdat, ObjectKind, ObjectSection, ObjectSymbol as _, SectionIndex, SymbolFlags,
    SymbolSection, elf,
};

use super::{Error, MissingInfo, Module, ObjectSymbol, names};
use crate::model::{Linkage, SymbolKind};

pub struct Elf<'a> {
    file: object::File<'a>,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Ok(Self {
            file: object::File::parse(bytes)?,
        })
    }

    /// Whether this is a program or a shared library, not an object.
    pub fn is_linked(&self) -> bool {
        self.file.kind() != ObjectKind::Relocatable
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
    ) -> Result<Vec<(&'a str, &'a [u8])>, Error> {
        let named = self
            .file
            .sections()
            .filter_map(|section| Some((section.name().ok()?, section)));
        named
            .filter(|(name, _)| wanted(name))
            .map(|(name, section)| Ok((name, section.data()?)))
            .collect()
    }

    pub fn exports(&self) -> Vec<String> {
        self.file
            .dynamic_symbols()
            .filter(|symbol| !symbol.is_undefined())
            .filter_map(|symbol| symbol_name(&symbol))
            .collect()
    }

    pub fn module(&self) -> Result<Module, Error> {
        if self.file.symbol_by_name("__gnu_lto_slim").is_some() {
            return gcc_lto::module(&self.sections(|name| name.starts_with(".gnu.lto_"))?);
        }
        let mut module = Module::default();
        let grouped: HashSet<SectionIndex> = self
            .file
            .comdats()
            .flat_map(|group| group.sections())
            .collect();
        let exported: HashSet<&str> = self
            .file
            .dynamic_symbols()
            .filter_map(|s| s.name().ok())
            .collect();
        let versioned = self.versioned_imports()?;
        if self.file.symbols().next().is_none() && self.is_linked() {
            module.missing = MissingInfo::Locals;
        }
        // What a linked file needs is in its dynamic table. The other table may keep stale names.
        let kept = self
            .file
            .symbols()
            .filter(|symbol| !(self.is_linked() && symbol.is_undefined()));
        for symbol in kept.chain(self.file.dynamic_symbols()) {
            let Some(name) = symbol_name(&symbol) else {
                continue;
            };
            let Some(mut entry) = entry(&symbol, &grouped) else {
                continue;
            };
            entry.versioned = versioned.contains(name.as_bytes());
            entry.hidden |=
                self.is_linked() && entry.linkage.is_global() && !exported.contains(&*name);
            // gcc names a C function's static variable `n.0`, which has nothing to do with a global `n`.
            let numbered = name
                .rsplit_once('.')
                .is_some_and(|(base, _)| !base.contains('.'));
            if entry.kind == SymbolKind::Variable && numbered && !names::is_mangled(&name) {
                module.insert(&name, entry);
            } else {
                module.add(&name, entry);
            }
        }
        if self.is_gpu_code() {
            mark_kernels(&mut module);
        }
        module.calls = calls::find(&self.file)?;
        Ok(module)
    }

    fn versioned_imports(&self) -> Result<HashSet<&'a [u8]>, Error> {
        let mut names = HashSet::new();
        let object::File::Elf64(file) = &self.file else {
            return Ok(names);
        };
        if let Some(versions) = file
            .elf_section_table()
            .versions(file.endian(), file.data())?
        {
            for symbol in file
                .dynamic_symbols()
                .filter(|symbol| symbol.is_undefined())
            {
                let index = versions
                    .version_index(file.endian(), symbol.index())
                    .index();
                if versions
                    .version(index)?
                    .is_some_and(|version| version.file().is_some())
                {
                    names.insert(symbol.name_bytes()?);
                }
            }
        }
        Ok(names)
    }
}

/// The name without a symbol version. Labels that an assembler or linker made up have none.
fn symbol_name<'a>(symbol: &impl object::ObjectSymbol<'a>) -> Option<String> {
    let name = String::from_utf8_lossy(symbol.name_bytes().ok()?);
    let name = name.split('@').next()?;
    let name = name.strip_suffix("$local").unwrap_or(name);
    let made_up = ["$plt", "$got", "$pltgot"]
        .iter()
        .any(|suffix| name.ends_with(suffix));
    (!name.is_empty() && !made_up).then(|| name.strip_prefix(".L").unwrap_or(name).into())
}

fn entry(symbol: &object::Symbol<'_, '_>, grouped: &HashSet<SectionIndex>) -> Option<ObjectSymbol> {
    let SymbolFlags::Elf { st_info, st_other } = symbol.flags() else {
        return None;
    };
    let kind = match st_info.st_type() {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
        elf::STT_OBJECT | elf::STT_TLS | elf::STT_COMMON => SymbolKind::Variable,
        elf::STT_NOTYPE => SymbolKind::Unknown,
        _ => return None,
    };
    let linkage = match symbol.section() {
        SymbolSection::Undefined => Linkage::Undefined,
        SymbolSection::Common => Linkage::Weak,
        // A group's signature, a register count or a local label is no function or variable.
        _ if symbol.is_local() && kind == SymbolKind::Unknown => return None,
        _ if symbol.is_local() => Linkage::Internal,
        _ if st_info.st_bind() == elf::STB_GNU_UNIQUE => Linkage::Comdat,
        SymbolSection::Section(index) if grouped.contains(&index) => Linkage::Comdat,
        _ if symbol.is_weak() => Linkage::Weak,
        _ => Linkage::External,
    };
    Some(ObjectSymbol {
        hidden: matches!(st_other.visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL),
        optional: linkage == Linkage::Undefined && symbol.is_weak(),
        ..ObjectSymbol::new(linkage, kind)
    })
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
