//! Joins a build's archiving and linking commands with its units, and with each other.

use std::{collections::HashMap, fs, path::Path};

use itertools::Itertools;

use super::{
    Label,
    files::{BuiltFiles, Made},
    recipe::{Product, Recipe},
    relations,
};
use crate::{
    input::project::{
        Flag, Kind, Layout, LinkCommand, Target, Unit,
        compiles::Foreign,
        device_links::DeviceInputs,
        paths::{absolute, is_library, is_object, is_source, text},
    },
    model::{Language, UnitId, text::file_name},
    toolchain::{cuda, flags},
};

/// `-r` may take its own output.
const DEEPEST_PARTIAL_LINK: usize = 16;

/// What a build compiles.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    pub units: &'a [Unit],
    pub foreign: &'a [Foreign],
    pub layout: &'a Layout,
}

/// `labels` go by the file that a target makes. Empty if no command takes a unit.
pub fn targets(recipes: Vec<Recipe>, labels: &[Label], compiled: Compiled) -> Vec<Target> {
    let mut assembly = Assembly::new(compiled);
    let recipes = assembly.register(recipes);
    let mut targets = Vec::new();
    for recipe in &recipes {
        let target = assembly.target(recipe, &targets);
        // A configure script's trials and the tools of another build take nothing of the project.
        let is_a_stranger = target.units.is_empty()
            && target.libraries.is_empty()
            && target.unknown_objects.is_empty();
        if recipe.product != Product::Program || !is_a_stranger {
            targets.push(target);
        }
    }
    if targets.iter().all(|target| target.units.is_empty()) {
        return Vec::new();
    }
    relations::complete(&mut targets, labels, compiled, &mut assembly.files);
    targets
}

struct Assembly<'a> {
    compiled: Compiled<'a>,
    files: BuiltFiles,
    /// By the real path of the source.
    units_by_source: HashMap<String, Vec<UnitId>>,
    /// By the real path of the object that each makes.
    device_links: HashMap<String, DeviceInputs>,
}

impl<'a> Assembly<'a> {
    fn new(compiled: Compiled<'a>) -> Self {
        let mut files = BuiltFiles::default();
        let mut units_by_source: HashMap<_, Vec<_>> = HashMap::new();
        for Foreign { source, object } in compiled.foreign {
            files.insert(object, Made::Foreign(source.clone()));
        }
        for (id, unit) in compiled.units.iter().enumerate() {
            files.insert(&unit.object, Made::Unit(id));
            let source = files.real(&unit.source);
            units_by_source.entry(source).or_default().push(id);
        }
        Self {
            compiled,
            files,
            units_by_source,
            device_links: HashMap::new(),
        }
    }

    /// Gives one recipe for each target, in the order of their ids. The programs come last.
    fn register(&mut self, recipes: Vec<Recipe>) -> Vec<Recipe> {
        let (partial, recipes): (Vec<_>, Vec<_>) = latest_for_each_file(recipes)
            .into_iter()
            .partition(|recipe| recipe.product == Product::Object);
        let (device_links, mut recipes): (Vec<_>, Vec<_>) = recipes
            .into_iter()
            .partition(|recipe| recipe.product == Product::DeviceImage);
        for recipe in partial {
            let made = Made::Joined(inputs(&recipe).collect());
            self.files.insert(&recipe.file, made);
        }
        recipes.sort_by_key(|recipe| recipe.product == Product::Program);
        for (id, recipe) in recipes.iter().enumerate() {
            match recipe.product {
                Product::Archive => self.files.insert(&recipe.file, Made::Library(id)),
                Product::Shared => self.files.insert_shared(&recipe.file, id),
                Product::Object | Product::DeviceImage | Product::Program => {}
            }
        }
        for recipe in device_links {
            let Target {
                units, libraries, ..
            } = self.target(&recipe, &[]);
            let file = self.files.real(&recipe.file);
            self.device_links
                .insert(file, DeviceInputs { units, libraries });
        }
        recipes
    }

    fn target(&mut self, recipe: &Recipe, earlier: &[Target]) -> Target {
        let mut target = Target::new(file_name(&recipe.file), Kind::Loose);
        target.file = Some(recipe.file.clone());
        if recipe.product == Product::Archive {
            for member in inputs(recipe) {
                self.add_member(&mut target, &member, earlier);
            }
        } else {
            let is_shared = recipe.product == Product::Shared;
            target.kind = if is_shared {
                Kind::Shared
            } else {
                Kind::Executable
            };
            self.add_command(&mut target, recipe);
        }
        target.units = target.units.into_iter().unique().collect();
        target.libraries = target.libraries.into_iter().unique().collect();
        target
    }

    fn add_member(&mut self, archive: &mut Target, path: &str, earlier: &[Target]) {
        for object in self.parts_of(path, DEEPEST_PARTIAL_LINK) {
            if self.add_device_link(archive, &object) {
                continue;
            }
            match self.files.get(&object) {
                Some(Made::Unit(id)) => archive.units.push(id),
                Some(Made::Foreign(source)) => archive.foreign_sources.push(source),
                // A thin archive takes in the members of another.
                Some(Made::Library(id)) if id < earlier.len() => {
                    archive.units.extend(&earlier[id].units);
                    let foreign = &earlier[id].foreign_sources;
                    archive.foreign_sources.extend_from_slice(foreign);
                }
                _ => match self.extracted_member(&object, earlier) {
                    Some(id) => archive.units.push(id),
                    None => archive.foreign_sources.push(object),
                },
            }
        }
    }

    /// False unless the file is the object of a device link.
    fn add_device_link(&mut self, target: &mut Target, path: &str) -> bool {
        if self.device_links.is_empty() {
            return false;
        }
        let inputs = self.device_links.get(&self.files.real(path));
        target.device_links.extend(inputs.cloned());
        inputs.is_some()
    }

    /// Libtool unpacks an archive into a folder of the archive's name, to put its members into another.
    fn extracted_member(&self, path: &str, earlier: &[Target]) -> Option<UnitId> {
        let (folder, member) = path.rsplit_once('/')?;
        let archives = earlier.iter().filter(|one| one.name == file_name(folder));
        let mut members = archives.flat_map(|archive| archive.units.iter().copied());
        members.find(|id| file_name(&self.compiled.units[*id].object) == member)
    }

    /// The objects that `-r` joined into a file, or else the file itself.
    fn parts_of(&mut self, path: &str, depth: usize) -> Vec<String> {
        let Some(Made::Joined(parts)) = self.files.get(path) else {
            return vec![path.into()];
        };
        if depth == 0 {
            return vec![path.into()];
        }
        let others = parts.iter().filter(|part| *part != path);
        let found = others.flat_map(|part| self.parts_of(part, depth - 1));
        found.collect()
    }

    fn add_command(&mut self, target: &mut Target, recipe: &Recipe) {
        target.command = LinkCommand {
            language: Some(self.language_of_driver(recipe)),
            tool: Some(recipe.tool.clone()),
            folders: vec![recipe.folder.clone()],
            ..LinkCommand::default()
        };
        for argument in flags::parse(&recipe.words) {
            if !argument.is_operand() {
                let options = Flag::parse(argument.words, &recipe.folder).into_iter();
                target.command.words.extend(options.flat_map(|flag| flag.0));
                continue;
            }
            let path = text(&absolute(&recipe.folder, argument.name));
            for input in self.parts_of(&path, DEEPEST_PARTIAL_LINK) {
                self.add_operand(target, input, argument.name);
            }
        }
        for path in target.command.possible_inputs().into_iter().flatten() {
            match self.files.get(&path) {
                Some(Made::Library(id)) => {
                    target.libraries.push(id);
                    target.command.libraries_by_path.push((path, id));
                }
                Some(Made::Unit(id)) => target.units.push(id),
                _ => {}
            }
        }
    }

    fn add_operand(&mut self, target: &mut Target, path: String, written: &str) {
        if self.add_device_link(target, &path) {
            return;
        }
        let made = match self.files.get(&path) {
            None if is_source(&path) => Some(self.compiled_by_link(target, &path)),
            made => made,
        };
        match made {
            Some(Made::Unit(id)) => {
                target.units.push(id);
                let name = self.compiled.units[id].name_on_a_link(id);
                target.command.words.push(name);
            }
            Some(Made::Foreign(source)) if !is_up_to_date(&path, &source) => {
                target.foreign_sources.push(source);
            }
            None if self.is_yet_to_be_built(&path) => target.foreign_sources.push(path),
            // It may be the value of an option that the parser does not know.
            None if !Path::new(&path).exists() => target.command.words.push(written.into()),
            None if is_object(&path) && self.compiled.layout.is_own(&path) => {
                target.unknown_objects.push(path.clone());
                target.command.words.push(path);
            }
            _ => target.command.words.push(path),
        }
    }

    /// A source that stands on a link.
    fn compiled_by_link(&mut self, target: &Target, source: &str) -> Made {
        let real = self.files.real(source);
        let ids = self.units_by_source.get(&real).map_or(&[][..], |ids| ids);
        let is_for_this_link =
            |id: &&UnitId| target.file.as_ref() == Some(&self.compiled.units[**id].object);
        match ids.iter().find(is_for_this_link).or(ids.last()) {
            Some(id) => Made::Unit(*id),
            None => Made::Foreign(source.into()),
        }
    }

    fn is_yet_to_be_built(&mut self, path: &str) -> bool {
        let is_in_build =
            Path::new(&self.files.real(path)).starts_with(&self.compiled.layout.build);
        is_in_build && (is_object(path) || is_library(path)) && !Path::new(path).exists()
    }

    /// Which driver of another toolchain would stand in for the build's.
    fn language_of_driver(&self, recipe: &Recipe) -> Language {
        let name = file_name(&recipe.tool.program);
        if name.contains("hipcc") || recipe.words.iter().any(|word| word == "--hip-link") {
            return Language::Hip;
        }
        if cuda::is_nvcc(name) {
            return Language::Cuda;
        }
        if ["++", "cxx", "icp"].iter().any(|part| name.contains(part)) {
            return Language::Cxx;
        }
        let mut units = self.compiled.units.iter();
        let compiled = units.find(|unit| unit.tool.program == recipe.tool.program);
        compiled.map_or(Language::C, |unit| unit.language)
    }
}

/// An archive may be filled by several commands. Any other file is what its last command makes it.
fn latest_for_each_file(recipes: Vec<Recipe>) -> Vec<Recipe> {
    let mut latest: Vec<Recipe> = Vec::new();
    let mut places = HashMap::new();
    for recipe in recipes {
        let place = *places.entry(recipe.file.clone()).or_insert(latest.len());
        match latest.get_mut(place) {
            Some(first) if recipe.product == Product::Archive => {
                first.words.extend(inputs(&recipe))
            }
            Some(older) => *older = recipe,
            None => latest.push(recipe),
        }
    }
    latest
}

fn inputs(recipe: &Recipe) -> impl Iterator<Item = String> {
    let operands = flags::parse(&recipe.words).filter(|argument| argument.is_operand());
    operands.map(|operand| text(&absolute(&recipe.folder, operand.name)))
}

/// Whether the build has made an object since its source last changed.
fn is_up_to_date(object: &str, source: &str) -> bool {
    let changed = |path| fs::metadata(path).and_then(|file| file.modified()).ok();
    object != source && changed(object).is_some() && changed(object) >= changed(source)
}
