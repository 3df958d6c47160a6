//! A script that stands where a library would: `GROUP ( libc.so.6 AS_NEEDED ( ld.so ) )`.

use super::{
    Argument, ScriptError, Switch,
    tokens::{Token, Tokens},
};

/// A larger file that is no object or library is not taken for a script.
pub const LARGEST: usize = 64 << 10;

/// The arguments that have the script's effect. A script that does more than name inputs is an error.
pub fn parse(text: &str) -> Result<Vec<Argument>, ScriptError> {
    let mut tokens = Tokens::new(text, "(),;")?;
    let mut arguments = Vec::new();
    while !tokens.is_empty() {
        match tokens.take()? {
            Token::Word("INPUT") => read_inputs(&mut tokens, &mut arguments)?,
            Token::Word("GROUP") => read_group(&mut tokens, &mut arguments)?,
            Token::Word("OUTPUT_FORMAT" | "OUTPUT_ARCH") => {
                tokens.expect('(')?;
                while tokens.take()? != Token::Mark(')') {}
            }
            Token::Mark(';') => {}
            other => return Err(other.unexpected()),
        }
    }
    Ok(arguments)
}

pub(super) fn read_group(
    tokens: &mut Tokens,
    arguments: &mut Vec<Argument>,
) -> Result<(), ScriptError> {
    arguments.push(Argument::Switch(Switch::StartGroup));
    read_inputs(tokens, arguments)?;
    arguments.push(Argument::Switch(Switch::EndGroup));
    Ok(())
}

pub(super) fn read_inputs(
    tokens: &mut Tokens,
    arguments: &mut Vec<Argument>,
) -> Result<(), ScriptError> {
    tokens.expect('(')?;
    let mut open_lists = 0_usize;
    loop {
        match tokens.take()? {
            Token::Mark(')') if open_lists == 0 => return Ok(()),
            Token::Mark(')') => {
                open_lists -= 1;
                arguments.push(Argument::Switch(Switch::PopState));
            }
            Token::Mark(',') => {}
            Token::Word("AS_NEEDED") => {
                tokens.expect('(')?;
                open_lists += 1;
                arguments.extend([Switch::PushState, Switch::AsNeeded(true)].map(Argument::Switch));
            }
            Token::Word(word) => arguments.push(match word.strip_prefix("-l") {
                Some(name) => Argument::Library(name.into()),
                None => Argument::File(word.into()),
            }),
            Token::Quoted(path) => arguments.push(Argument::File(path.into())),
            other => return Err(other.unexpected()),
        }
    }
}
