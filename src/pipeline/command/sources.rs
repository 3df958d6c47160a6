//! The source files on a link command, as units.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::future::try_join_all;

use super::{
    Error,
    inputs::Inputs,
    rehearsal::{Ending, Rehearsal},
};
use crate::{
    binary::names,
    facts::ObservedUnit,
    input::{files::FileKind, project::pasted::PastedLink},
    model::{Gap, Outcome},
    pipeline::{Farm, OwnInput, paths::normalised, scan},
};

pub fn check(pasted: &PastedLink) -> Result<(), Error> {
    let mut sources = pasted.sources.iter();
    match sources.find(|source| !pasted.folder.join(&source.name).is_file()) {
        Some(source) => Err(Error::Missing(super::missing::no_file(
            &source.name,
            pasted,
        ))),
        None => Ok(()),
    }
}

/// Each is compiled as the command would, and read as a built file. One in a language that a scan reads
/// also gets what its compiler tells of the source.
pub async fn add(
    farm: &Arc<Farm>,
    pasted: &PastedLink,
    rehearsal: &Rehearsal<'_>,
    link: &Ending,
    inputs: &mut Inputs<'_>,
) -> Result<(), Error> {
    if pasted.sources.is_empty() {
        return Ok(());
    }
    let places = pasted.sources.iter().enumerate();
    let compiles = try_join_all(places.map(|(place, source)| rehearsal.compile(place, source)));
    let readings = Box::pin(scan::read_in_full(farm, pasted.build(), asked(link)));
    let (compiles, mut readings) = tokio::join!(compiles, readings);

    for (source, (ending, object)) in pasted.sources.iter().zip(compiles?) {
        let name = &source.name;
        let reading = readings.iter().position(|unit| unit.name == *name);
        let reading = reading.map(|place| readings.remove(place));
        let input = match ending.failure {
            None => inputs
                .read(&object, name.clone())
                .await
                .map_err(Error::Damaged)?,
            Some(failure) => {
                let mut unit = ObservedUnit::unread(name);
                if link.failure.is_some() {
                    unit.failure = Some(failure);
                } else {
                    let why = format!("it does not compile by itself: {}", failure.reason);
                    unit.gaps.push(Gap::failed(Gap::COMPILE, name, why));
                }
                inputs.built.add_unit(unit, FileKind::Object, None);
                OwnInput::Object(inputs.built.units.len() - 1)
            }
        };
        if let (OwnInput::Object(unit), Some(reading)) = (&input, reading) {
            take_in(&mut inputs.built.units[*unit], reading);
        }
        let path = pasted.folder.join(pasted.word_for(source));
        inputs
            .own
            .insert(normalised(&path.to_string_lossy()), input);
    }
    Ok(())
}

/// The last parts of the names that the linker missed.
fn asked(link: &Ending) -> BTreeSet<String> {
    let mut asked = BTreeSet::new();
    for printed in link.failure.iter().flat_map(|failure| &failure.undefined) {
        let name = names::name_in_signature(&names::display(printed));
        asked.insert(names::last_part(&name).into());
    }
    asked
}

fn take_in(unit: &mut ObservedUnit, reading: ObservedUnit) {
    let trouble = reading.failure.as_ref();
    let trouble =
        trouble.filter(|it| unit.failure.is_none() || it.outcome == Outcome::Indeterminate);
    if let Some(trouble) = trouble {
        let gap = Gap::failed(Gap::DEFINITIONS, &unit.name, &trouble.reason);
        return unit.gaps.push(gap);
    }
    if !reading.facts.is_empty() {
        unit.facts = reading.facts;
        unit.links_device_alone = reading.links_device_alone;
    }
    unit.gaps.extend(reading.gaps);
}
