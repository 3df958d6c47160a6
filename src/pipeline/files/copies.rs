//! The copies that built files hold. Nothing is compiled, so layouts and types take debug information.

use std::{
    collections::{HashMap, VecDeque},
    path::Path,
    sync::Arc,
};

use rayon::prelude::*;

use crate::{
    binary::{self, Error},
    facts::ObservedUnit,
    input::project::lies_in_the_system,
    model::{Copies, Gap, Side},
    pipeline::paths::normalised,
};

/// `units` are those of one file. It is not read if nothing could differ from it.
pub fn attach_all(units: &mut [ObservedUnit], file: &str, bytes: &[u8], has_company: bool) {
    if !has_company && units.len() < 2 {
        return;
    }
    let mut by_name: HashMap<String, VecDeque<&[u8]>> = HashMap::new();
    for (member, bytes) in binary::copies::elf_files(bytes) {
        let name = member.map_or(file.into(), |member| format!("{file}({member})"));
        by_name.entry(name).or_default().push_back(bytes);
    }
    let mut work = Vec::new();
    for unit in units.iter_mut().filter(|it| it.on(Side::Host).is_some()) {
        let bytes = by_name.get_mut(&unit.name).and_then(VecDeque::pop_front);
        work.extend(bytes.map(|bytes| (unit, bytes)));
    }
    work.into_par_iter()
        .for_each(|(unit, bytes)| attach(unit, bytes));
}

fn attach(unit: &mut ObservedUnit, bytes: &[u8]) {
    let mut copies = match binary::copies::read(bytes, &name_file) {
        Ok(copies) => copies,
        Err(error) => {
            unit.gaps.push(match error {
                Error::CompressedDebugInformation => {
                    Gap::not_tried(Gap::COPIES, &unit.name, error.to_string())
                }
                _ => Gap::failed(Gap::COPIES, &unit.name, error.to_string()),
            });
            Copies::default()
        }
    };
    copies.instructions = binary::copies::instructions(bytes);
    unit.copies = Some(Arc::new(copies));
}

/// A built file does not tell where its project ends, so all but the system's headers count.
fn name_file(folder: &str, path: &str) -> Option<String> {
    let whole = normalised(&Path::new(folder).join(path).to_string_lossy());
    let is_in_folder = folder.len() > 1 && Path::new(&whole).starts_with(folder);
    (is_in_folder || !lies_in_the_system(Path::new(&whole))).then_some(whole)
}
