//! Compiles a unit once more, so that its copies can be compared with those of other units.

use std::{path::Path, sync::Arc};

use super::{Halt, Session, paths::normalised, session::failure};
use crate::{
    binary::{self, copies::FileNamer},
    facts::{
        ObservedUnit,
        doubts::{Choice, Doubts, Setting},
    },
    input::case::UnitPlan,
    model::{Copies, Files, Gap, Language, Program, Side, UnitId},
    toolchain::{Compile, comparable},
};

/// `None` for a unit that has nothing to compare. `compiler` names its toolchain.
pub(super) fn setting(compile: &Compile, compiler: &str) -> Option<Setting> {
    compile.front_end().comparable(compile)?;
    Some(Setting {
        translation: comparable::translation(compile, compiler),
        macros: comparable::macros(compile),
        is_cheap: false,
        has_inline_copies: compile.language != Language::C,
    })
}

/// The copies, or why they could not be read.
pub(super) async fn read(
    session: &mut Session<'_>,
    compile: &Compile,
    inputs: &Files,
    name_file: FileNamer<'_>,
) -> Result<Result<Copies, String>, Halt> {
    let Some(command) = compile.front_end().comparable(compile) else {
        return Ok(Ok(Copies::default()));
    };
    let result = session.run_unlogged(&command, inputs).await?;
    if let Some(failure) = failure(&command, &result)? {
        return Ok(Err(format!(
            "it does not compile at -O0: {}",
            failure.reason
        )));
    }
    let Some(object) = result.files.get(comparable::OBJECT) else {
        return Ok(Err("the compiler wrote no object".into()));
    };
    Ok(match binary::copies::read(object.bytes(), name_file) {
        Ok(copies) => Ok(Copies {
            translation: Some(comparable::translation(compile, &session.toolchain.name)),
            ..copies
        }),
        Err(error) => Err(error.to_string()),
    })
}

/// Gives a unit its copies, and a gap for each thing about them that is not known.
pub(super) fn attach(
    unit: &mut ObservedUnit,
    id: UnitId,
    choice: &Choice,
    read: Result<Arc<Copies>, String>,
) {
    let copies = match read {
        Ok(copies) => copies,
        Err(why) => return unit.gaps.push(Gap::failed(Gap::COPIES, &unit.name, why)),
    };
    let doubted = choice.declarations.iter().filter(|(unit, _)| *unit == id);
    let mut unseen = doubted.filter(|(_, raw)| !copies.declarations.contains_key(raw));
    if let Some((_, raw)) = unseen.next() {
        let why = format!(
            "it seems to declare `{}` differently from its definition, and its compiler does not describe declarations",
            binary::names::display(raw)
        );
        unit.gaps.push(Gap::not_tried(Gap::COPIES, &unit.name, why));
    }
    if choice.is_cut_short && choice.units.first() == Some(&id) {
        let why = "more units are in doubt than were compared. `scan --thorough` compares them all";
        unit.gaps
            .push(Gap::not_tried(Gap::COPIES, "the program", why));
    }
    unit.copies = Some(copies);
}

/// The units of a case to compare. A C or C++ unit is small, and is compared if it shares an inline function.
pub(super) fn choose_in_case(
    plans: &[UnitPlan],
    sources: &Files,
    units: &[ObservedUnit],
    program: &Program,
) -> Choice {
    let mut doubts = Doubts::new(units.len(), comparable::is_abi_macro);
    let text = |path: &str| {
        sources
            .get(path)
            .map(|it| it.text().into())
            .unwrap_or_default()
    };
    for (id, (plan, unit)) in plans.iter().zip(units).enumerate() {
        let setting = setting(&plan.compile, &plan.toolchain);
        let (Some(facts), Some(mut setting)) = (unit.on(Side::Host), setting) else {
            continue;
        };
        setting.is_cheap = !plan.compile.sides().contains(&Side::Device);
        let seen = sources.keys().filter(|path| plan.sight.has(path));
        let paths = [&plan.name].into_iter().chain(seen).map(String::as_str);
        doubts.add(id, facts, setting, paths, &text);
    }
    doubts.choose(program)
}

/// A case's files have relative paths.
pub(super) fn name_in_case(_folder: &str, path: &str) -> Option<String> {
    Path::new(path).is_relative().then(|| normalised(path))
}
