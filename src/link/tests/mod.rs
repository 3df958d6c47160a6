//! The resolver on links small enough to read. `oracle` holds it against the real linkers.

mod bindings;
mod links;
mod notation;
mod observed;
mod version_scripts;

use self::notation::Sketch;
use crate::{
    link::{Resolution, Resolver},
    model::{Linker, Side},
};

const LINKERS: [Linker; 4] = [Linker::Bfd, Linker::Gold, Linker::Lld, Linker::Mold];

impl Sketch {
    fn ask<T>(&self, question: impl FnOnce(&Resolution) -> T) -> T {
        question(&Resolver::new(&self.program, self).resolve(self.last(), Side::Host))
    }

    fn binding(&self, name: &str) -> String {
        self.tell(&self.ask(|resolution| resolution.binding(name)))
    }
}
