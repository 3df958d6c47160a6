//! CMake's accounts of its targets: the files that it generates, and the reply to a query of its file API.

mod configuration;
#[cfg(any(test, fuzzing))]
pub mod exercise;
mod generated;
mod reply;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, path::Path};

pub use self::generated::{
    cached_value, configured, labels_for_ninja, link_scripts, ninja_configurations,
};
use self::{configuration::ConfigurationReader, reply::CodeModel};
use super::{Error, Target, Unit};
use crate::model::UnitId;

const API: &str = ".cmake/api/v1";

/// `None` if CMake was not asked.
pub fn targets(build: &Path, units: &[Unit]) -> Result<Option<Vec<Target>>, Error> {
    let reply = build.join(API).join("reply");
    let Some(model) = CodeModel::read(&reply)? else {
        return Ok(None);
    };
    let mut targets = Vec::new();
    for configuration in &model.configurations {
        let described = configuration.read_targets(&reply)?;
        let one_of_several = (model.configurations.len() > 1).then_some(&*configuration.name);
        let first_id = targets.len();
        let reader =
            ConfigurationReader::new(&model.paths, one_of_several, &described, first_id, units);
        for (kind, target) in &described {
            targets.push(reader.target(*kind, target));
        }
    }
    // A reply that is older than the database would leave units unjudged.
    if let Some(unit) = first_without_target(units, &targets) {
        return Err(Error::File {
            path: reply,
            cause: format!("no target builds {}", unit.source),
        });
    }
    Ok(Some(targets))
}

fn first_without_target<'a>(units: &'a [Unit], targets: &[Target]) -> Option<&'a Unit> {
    let placed: HashSet<&UnitId> = targets.iter().flat_map(|target| &target.units).collect();
    let id = (0..units.len()).find(|id| !placed.contains(id))?;
    units.get(id)
}
