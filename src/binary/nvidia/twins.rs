//! nvcc gives each `__device__` function that is not inline a twin on the host, under the same name.
//! A linker takes it for a definition. All that it does is `volatile int code = 1; exit(code);`.

use std::collections::HashMap;

use object::{Architecture, File, Object, ObjectSymbol};

use crate::binary::{Module, elf::properties::bytes_of};

/// Unoptimised, a twin also stores its parameters. None comes near this size.
const LARGEST: u64 = 256;

/// Marks the twins in `host`, which is the host's code in the file `bytes`.
pub fn mark(bytes: &[u8], host: &mut Module, device: &[&Module]) {
    let (Ok(file), Some(calls)) = (File::parse(bytes), &host.calls) else {
        return;
    };
    let mut only_exits: HashMap<&str, bool> = HashMap::new();
    for call in calls {
        let exits = only_exits.entry(&call.caller).or_insert(true);
        *exits &= call.callees.iter().any(|callee| callee == "exit");
    }
    // A call has one caller's name, also where the compiler made one function of several equal twins.
    let mut twins: HashMap<_, bool> = HashMap::new();
    let functions = || file.symbols().chain(file.dynamic_symbols());
    for symbol in functions() {
        let name = symbol.name().unwrap_or_default();
        if only_exits.get(name) == Some(&true) {
            let is_twin = match file.architecture() {
                Architecture::X86_64 => {
                    symbol.size() <= LARGEST
                        && bytes_of(&file, &symbol).is_some_and(stores_one_on_stack)
                }
                _ => device.iter().any(|code| code.symbols.contains_key(name)),
            };
            twins.insert((symbol.section_index(), symbol.address()), is_twin);
        }
    }
    for symbol in functions() {
        if twins.get(&(symbol.section_index(), symbol.address())) == Some(&true)
            && let Some(entry) = host.symbols.get_mut(symbol.name().unwrap_or_default())
        {
            entry.host_twin = true;
        }
    }
}

/// Whether x86-64 code has `movl $1` to the stack, and at once loads that again.
fn stores_one_on_stack(code: &[u8]) -> bool {
    (0..code.len()).any(|start| match code[start..] {
        [
            0xc7,
            0x44,
            0x24,
            stored,
            1,
            0,
            0,
            0,
            0x8b,
            _,
            0x24,
            loaded,
            ..,
        ]
        | [0xc7, 0x45, stored, 1, 0, 0, 0, 0x8b, _, loaded, ..] => stored == loaded,
        _ => false,
    })
}
