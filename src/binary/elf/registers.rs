//! Follows a function's address through registers, for `mov f@GOTPCREL(%rip), %rbx; call *%rbx`.
//! clang calls that way under `-fno-plt` when it calls one function several times.

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};

/// For each general register, the load that is the only source of its value.
type Held = [Option<usize>; 16];

const LOST_IN_A_CALL: [Register; 9] = {
    use Register::{R8, R9, R10, R11, RAX, RCX, RDI, RDX, RSI};
    [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11]
};

/// The target of each call through a register that holds the same function on every path to it.
pub fn called<T: Clone + PartialEq>(
    body: &[Instruction],
    loaded: impl Fn(&Instruction) -> Option<T>,
) -> Vec<T> {
    if !body
        .iter()
        .any(|instruction| called_register(instruction).is_some())
    {
        return Vec::new();
    }
    let mut targets: Vec<T> = Vec::new();
    let mut number = |target: T| {
        targets
            .iter()
            .position(|known| *known == target)
            .unwrap_or_else(|| {
                targets.push(target);
                targets.len() - 1
            })
    };
    let loads: Vec<Option<usize>> = body
        .iter()
        .map(|instruction| loaded(instruction).map(&mut number))
        .collect();
    if targets.is_empty() {
        return Vec::new();
    }
    let before = flow(body, &loads);
    let held =
        |(instruction, held): (&Instruction, Option<Held>)| held?[called_register(instruction)?];
    body.iter()
        .zip(before)
        .filter_map(held)
        .map(|index| targets[index].clone())
        .collect()
}

fn general(register: Register) -> Option<usize> {
    register
        .is_gpr()
        .then(|| register.full_register().number())
        .filter(|number| *number < 16)
}

fn called_register(instruction: &Instruction) -> Option<usize> {
    let indirect = matches!(
        instruction.flow_control(),
        FlowControl::IndirectCall | FlowControl::IndirectBranch
    );
    (indirect && instruction.op0_kind() == OpKind::Register)
        .then(|| general(instruction.op0_register()))?
}

/// What the registers hold before each instruction.
fn flow(body: &[Instruction], loads: &[Option<usize>]) -> Vec<Option<Held>> {
    let mut before: Vec<Option<Held>> = vec![None; body.len()];
    let mut factory = InstructionInfoFactory::new();
    // What holds at every jump through a table, whose targets only the table knows.
    let mut at_switch: Option<Held> = None;
    let mut pending = vec![(0, [None; 16])];
    let mut unreached = 0;
    loop {
        while let Some((index, incoming)) = pending.pop() {
            let Some(instruction) = body.get(index) else {
                continue;
            };
            let held = meet(before[index], incoming);
            if before[index].replace(held) == Some(held) {
                continue;
            }
            let after = apply(&mut factory, instruction, loads[index], held);
            let branch = body
                .binary_search_by_key(&instruction.near_branch_target(), Instruction::ip)
                .ok();
            let (next, jump) = match instruction.flow_control() {
                FlowControl::UnconditionalBranch => (None, branch),
                FlowControl::ConditionalBranch => (Some(index + 1), branch),
                FlowControl::IndirectBranch => {
                    if called_register(instruction).is_some_and(|register| held[register].is_none())
                    {
                        at_switch = Some(meet(at_switch, after));
                    }
                    (None, None)
                }
                FlowControl::Return | FlowControl::Exception | FlowControl::Interrupt => {
                    (None, None)
                }
                _ => (Some(index + 1), None),
            };
            pending.extend(
                next.into_iter()
                    .chain(jump)
                    .map(|successor| (successor, after)),
            );
        }
        let is_entry =
            |index: &usize| before[*index].is_none() && body[*index].mnemonic() != Mnemonic::Nop;
        let Some(entry) = (unreached..body.len()).find(is_entry) else {
            return before;
        };
        unreached = entry;
        pending.push((entry, at_switch.unwrap_or([None; 16])));
    }
}

fn meet(known: Option<Held>, incoming: Held) -> Held {
    known.map_or(incoming, |known| {
        std::array::from_fn(|n| known[n].filter(|_| known[n] == incoming[n]))
    })
}

fn apply(
    factory: &mut InstructionInfoFactory,
    instruction: &Instruction,
    load: Option<usize>,
    held: Held,
) -> Held {
    let mut after = held;
    let written = factory.info(instruction).used_registers().iter();
    let written =
        written.filter(|used| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead));
    let is_call = matches!(
        instruction.flow_control(),
        FlowControl::Call | FlowControl::IndirectCall
    );
    let lost = LOST_IN_A_CALL.into_iter().filter(|_| is_call);
    for register in written
        .map(|used| used.register())
        .chain(lost)
        .filter_map(general)
    {
        after[register] = None;
    }
    if let Some(destination) =
        general(instruction.op0_register()).filter(|_| instruction.op0_kind() == OpKind::Register)
    {
        let copied =
            instruction.mnemonic() == Mnemonic::Mov && instruction.op1_register().is_gpr64();
        if copied {
            after[destination] =
                general(instruction.op1_register()).and_then(|source| held[source]);
        } else if load.is_some() {
            after[destination] = load;
        }
    }
    after
}
