//! Asks the preprocessor for a unit's text, and finds the functions in it.

use super::{Session, Setback, session::require_success};
use crate::{
    model::{Files, Language},
    toolchain::{Compile, files},
    vary::{self, Declaration, Source},
};

/// Those of every side. It fails if the unit does not preprocess. `inputs` is `None` for a unit that is read
/// where it lies. `open` is as for [`vary::declarations`].
pub async fn of_unit(
    session: &mut Session<'_>,
    compile: &Compile,
    inputs: Option<&Files>,
    open: &(dyn Fn(&str) -> Option<Source> + Sync),
) -> Result<Vec<Declaration>, Setback> {
    let mut declarations = Vec::new();
    if compile.language == Language::Asm || !compile.preprocesses() {
        return Ok(declarations);
    }
    for &side in compile.sides() {
        let command = compile.expanding_with_macros(side);
        let result = match inputs {
            Some(inputs) => session.run_unlogged(&command, inputs).await?,
            None => session.run_uncached(&command).await?,
        };
        require_success(&command, &result)?;
        let Some(text) = result.files.get(files::EXPANDED) else {
            let why = "the preprocessor did not give its output";
            return Err(Setback::Failed(why.into()));
        };
        let is_c = matches!(compile.language, Language::C | Language::Cl);
        declarations.extend(vary::declarations(text.bytes(), is_c, open));
    }
    Ok(declarations)
}
