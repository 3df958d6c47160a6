//! Where a link's inputs go among flags that were given apart from them.

use std::mem::discriminant;

use super::{Argument, DriverWords, Switch, parse};
use crate::toolchain::flags;

/// The flags that go before the inputs, and those that go after. No flag passes another.
///
/// A linker takes from a library only what the inputs before it need, so the inputs go before the first
/// library. They also stay outside a pair of switches around that library, which speaks of it alone.
pub fn split_at_inputs(flags: &[String]) -> (&[String], &[String]) {
    let options: Vec<&[String]> = flags::parse(flags).map(|option| option.words).collect();
    let library = first_library(&options);
    let (before, after) = options.split_at(library);
    let start = start_of_pair(before, &switches(&after.concat())).unwrap_or(library);
    flags.split_at(options[..start].concat().len())
}

/// What the linker makes of a driver's flags.
pub fn arguments_of(flags: &[String]) -> Vec<Argument> {
    parse(&DriverWords::sort(flags).for_linker)
}

/// The place of the first option that names a library or a file to link, or else the end.
fn first_library(options: &[&[String]]) -> usize {
    // A word may be the value of the one before it, so each is read with all that it follows.
    let places: Vec<usize> = (0..options.len()).collect();
    places.partition_point(|last| {
        !arguments_of(&options[..=*last].concat())
            .iter()
            .any(is_input)
    })
}

fn is_input(argument: &Argument) -> bool {
    matches!(argument, Argument::File(_) | Argument::Library(_))
}

fn switches(flags: &[String]) -> Vec<Switch> {
    let mut switches = Vec::new();
    for argument in arguments_of(flags) {
        if let Argument::Switch(switch) = argument {
            switches.push(switch);
        }
    }
    switches
}

/// The first of the options whose switch is still in force at their end, and is undone `later`.
fn start_of_pair(options: &[&[String]], later: &[Switch]) -> Option<usize> {
    let mut in_force: Vec<(usize, Switch)> = Vec::new();
    for (place, option) in options.iter().enumerate() {
        for switch in switches(option) {
            in_force.retain(|(_, earlier)| !replaces(switch, *earlier));
            in_force.push((place, switch));
        }
    }
    let (place, _) = in_force
        .into_iter()
        .find(|(_, switch)| later.iter().any(|other| undoes(*other, *switch)))?;
    Some(place)
}

fn replaces(later: Switch, earlier: Switch) -> bool {
    later == earlier || undoes(later, earlier)
}

fn undoes(later: Switch, earlier: Switch) -> bool {
    match earlier {
        Switch::PushState => later == Switch::PopState,
        Switch::StartGroup => later == Switch::EndGroup,
        _ => later != earlier && discriminant(&later) == discriminant(&earlier),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inputs_go_before_the_first_library_and_the_switches_around_it() {
        for line in [
            "-O2 -Wl,--as-needed -Wl,-soname,libx.so -Xlinker --version-script -Xlinker a.map |",
            "-O2 -L. | -lm -fuse-ld=lld",
            "-O2 | -l m",
            "-O2 | libx.a -s",
            "-O2 | -Wl,-lm",
            "-Wl,--no-as-needed | -ldl",
            "-L. | -Wl,--whole-archive -lt -Wl,--no-whole-archive",
            "-Wl,--as-needed | -Xlinker -Bstatic -lt -Xlinker -Bdynamic -lm",
            "-Wl,--as-needed | -Wl,--no-as-needed -lm -Wl,--as-needed",
            "-s | -Wl,--push-state -Wl,--whole-archive -lt -Wl,--pop-state",
            "-s | -Wl,--start-group -la -lb -Wl,--end-group",
        ] {
            let words = line.split(' ').filter(|word| *word != "|");
            let flags: Vec<String> = words.map(String::from).collect();
            let (before, after) = split_at_inputs(&flags);
            assert_eq!([before, &["|".into()], after].concat().join(" "), line);
        }
    }
}
