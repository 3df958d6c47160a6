//! The script of `-T`. Most of it places sections, which chooses no definition, and is passed over.

use super::{
    Argument, ScriptError, Setting, input_script,
    tokens::{Token, Tokens},
};
use crate::model::Defsym;

/// These bring in files or hide names in ways that are not followed.
const NOT_FOLLOWED: [&str; 4] = ["INCLUDE", "SEARCH_DIR", "STARTUP", "VERSION"];

/// The arguments that have the script's effect on names: the inputs that it adds, the names that it asks
/// for, and those that it assigns, with `PROVIDE` or without.
pub fn parse(text: &str) -> Result<Vec<Argument>, ScriptError> {
    let mut tokens = Tokens::new(text, "(){},;=")?;
    let mut arguments = Vec::new();
    while !tokens.is_empty() {
        let token = tokens.take()?;
        match token {
            Token::Word(word) if NOT_FOLLOWED.contains(&word) => return Err(token.unexpected()),
            Token::Word("INPUT") => input_script::read_inputs(&mut tokens, &mut arguments)?,
            Token::Word("GROUP") => input_script::read_group(&mut tokens, &mut arguments)?,
            Token::Word("ENTRY" | "EXTERN") => read_requests(&mut tokens, &mut arguments)?,
            // Its assignments are to a region's origin and length.
            Token::Word("MEMORY") => while tokens.take()? != Token::Mark('}') {},
            Token::Word(name) | Token::Quoted(name) => {
                let is_assigned = tokens.skip('=') && !tokens.skip('=');
                if is_assigned && is_symbol(name) {
                    read_assignment(name, &mut tokens, &mut arguments)?;
                }
            }
            Token::Mark(_) => {}
        }
    }
    Ok(arguments)
}

fn is_symbol(word: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_.$".contains(letter);
    word != "."
        && word.chars().all(is_in_name)
        && !word.starts_with(|first: char| first.is_ascii_digit())
}

fn read_requests(tokens: &mut Tokens, arguments: &mut Vec<Argument>) -> Result<(), ScriptError> {
    tokens.expect('(')?;
    while !tokens.skip(')') {
        if let Token::Word(name) | Token::Quoted(name) = tokens.take()? {
            arguments.push(Argument::Setting(Setting::Request(name.into())));
        }
    }
    Ok(())
}

/// Another name for a symbol draws that symbol out of an archive.
fn read_assignment(
    name: &str,
    tokens: &mut Tokens,
    arguments: &mut Vec<Argument>,
) -> Result<(), ScriptError> {
    arguments.push(Argument::Setting(Setting::Defsym(Defsym {
        name: name.into(),
        needs: Vec::new(),
    })));
    if let Token::Word(first) = tokens.take()?
        && is_symbol(first)
        && tokens.peek() != Some(Token::Mark('('))
    {
        arguments.push(Argument::Setting(Setting::Request(first.into())));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::linker;

    #[test]
    fn a_firmware_script_is_the_names_that_it_assigns_and_asks_for() {
        let script = "ENTRY(reset) /* x = 1; */
            MEMORY { ROM (rx) : ORIGIN = 0x8000000, LENGTH = 64K }
            top = ORIGIN(ROM) + LENGTH(ROM);
            SECTIONS { .text : { . = ALIGN(4); KEEP(*(.vectors)) *(.text*) stop=.; } >ROM =0xff }
            PROVIDE(on_fault = spin); size += 4; ASSERT(top == stop, \"full\") GROUP(-lc)";
        let same = "-u reset --defsym top=0 --defsym stop=0 --defsym on_fault=0 -u spin -( -lc -)";
        let same: Vec<_> = same.split(' ').map(String::from).collect();
        assert_eq!(parse(script), Ok(linker::parse(&same)));
        assert_eq!(
            parse("INCLUDE more.ld"),
            Err(ScriptError::Unexpected("INCLUDE".into()))
        );
        assert_eq!(parse("MEMORY {"), Err(ScriptError::CutShort));
    }
}
