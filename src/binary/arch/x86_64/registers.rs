//! Follows a function's address through registers, for `mov f@GOTPCREL(%rip), %rbx; call *%rbx`.
//! clang calls that way under `-fno-plt` when it calls one function several times.

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};

use crate::binary::arch::Target;

const GENERAL_REGISTERS: usize = 16;

/// For each general register, the place in the list of targets of the only function that it can hold.
type Held = [Option<usize>; GENERAL_REGISTERS];

const NOTHING_HELD: Held = [None; GENERAL_REGISTERS];

const LOST_IN_A_CALL: [Register; 9] = {
    use Register::{R8, R9, R10, R11, RAX, RCX, RDI, RDX, RSI};
    [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11]
};

/// The target of each call through a register that holds the same function on every path to it.
pub fn called(
    body: &[Instruction],
    loaded_by: impl Fn(&Instruction) -> Option<Target>,
) -> Vec<Target> {
    if body
        .iter()
        .all(|instruction| called_register(instruction).is_none())
    {
        return Vec::new();
    }
    let (targets, loads) = loads_of(body, loaded_by);
    if targets.is_empty() {
        return Vec::new();
    }
    let mut called = Vec::new();
    for (instruction, held) in body.iter().zip(Flow::follow(body, &loads)) {
        if let Some(register) = called_register(instruction)
            && let Some(target) = held.and_then(|held| held[register])
        {
            called.push(targets[target].clone());
        }
    }
    called
}

/// For each instruction, the address that a register holds on every path to it.
pub fn held_in(
    register: Register,
    body: &[Instruction],
    loaded_by: impl Fn(&Instruction) -> Option<Target>,
) -> Vec<Option<Target>> {
    let (targets, loads) = loads_of(body, loaded_by);
    let target_in = |held: Option<Held>| Some(targets[held?[general(register)?]?].clone());
    Flow::follow(body, &loads)
        .into_iter()
        .map(target_in)
        .collect()
}

/// The addresses that a function loads, and for each instruction the place among them of its own.
fn loads_of(
    body: &[Instruction],
    loaded_by: impl Fn(&Instruction) -> Option<Target>,
) -> (Vec<Target>, Vec<Option<usize>>) {
    let mut targets = Vec::new();
    let mut loads = Vec::with_capacity(body.len());
    for instruction in body {
        loads.push(loaded_by(instruction).map(|target| place_in(&mut targets, target)));
    }
    (targets, loads)
}

/// The place of `target`, which is added if it is new.
fn place_in(targets: &mut Vec<Target>, target: Target) -> usize {
    if let Some(place) = targets.iter().position(|known| *known == target) {
        return place;
    }
    targets.push(target);
    targets.len() - 1
}

/// The number of the general register that this is, or is a part of.
fn general(register: Register) -> Option<usize> {
    if !register.is_gpr() {
        return None;
    }
    let number = register.full_register().number();
    (number < GENERAL_REGISTERS).then_some(number)
}

fn first_operand_register(instruction: &Instruction) -> Option<usize> {
    if instruction.op0_kind() != OpKind::Register {
        return None;
    }
    general(instruction.op0_register())
}

fn called_register(instruction: &Instruction) -> Option<usize> {
    match instruction.flow_control() {
        FlowControl::IndirectCall | FlowControl::IndirectBranch => {
            first_operand_register(instruction)
        }
        _ => None,
    }
}

/// Carries what the registers hold along every path through a function, until nothing changes.
struct Flow<'a> {
    body: &'a [Instruction],
    /// The function that each instruction loads.
    loads: &'a [Option<usize>],
    /// What holds before each instruction that has been reached.
    before: Vec<Option<Held>>,
    /// What holds at every jump through a table, whose targets only the table knows.
    at_switch: Option<Held>,
    pending: Vec<(usize, Held)>,
    factory: InstructionInfoFactory,
}

impl<'a> Flow<'a> {
    /// What the registers hold before each instruction.
    fn follow(body: &'a [Instruction], loads: &'a [Option<usize>]) -> Vec<Option<Held>> {
        let mut flow = Self {
            body,
            loads,
            before: vec![None; body.len()],
            at_switch: None,
            pending: Vec::new(),
            factory: InstructionInfoFactory::new(),
        };
        flow.enter_at(0, NOTHING_HELD);
        // Code that no branch leads to is padding, or a case of a switch.
        for (index, instruction) in body.iter().enumerate() {
            if flow.before[index].is_none() && instruction.mnemonic() != Mnemonic::Nop {
                flow.enter_at(index, flow.at_switch.unwrap_or(NOTHING_HELD));
            }
        }
        flow.before
    }

    fn enter_at(&mut self, index: usize, held: Held) {
        self.pending.push((index, held));
        while let Some((index, incoming)) = self.pending.pop() {
            self.visit(index, incoming);
        }
    }

    fn visit(&mut self, index: usize, incoming: Held) {
        let Some(instruction) = self.body.get(index) else {
            return;
        };
        let held = agreed(self.before[index], incoming);
        if self.before[index] == Some(held) {
            return;
        }
        self.before[index] = Some(held);
        let after = self.held_after(index, held);
        match instruction.flow_control() {
            FlowControl::UnconditionalBranch => self.take_branch(instruction, after),
            FlowControl::ConditionalBranch => {
                self.pending.push((index + 1, after));
                self.take_branch(instruction, after);
            }
            FlowControl::IndirectBranch => {
                if called_register(instruction).is_some_and(|register| held[register].is_none()) {
                    self.at_switch = Some(agreed(self.at_switch, after));
                }
            }
            FlowControl::Return | FlowControl::Exception | FlowControl::Interrupt => {}
            _ => self.pending.push((index + 1, after)),
        }
    }

    fn take_branch(&mut self, branch: &Instruction, held: Held) {
        let address = branch.near_branch_target();
        if let Ok(index) = self.body.binary_search_by_key(&address, Instruction::ip) {
            self.pending.push((index, held));
        }
    }

    fn held_after(&mut self, index: usize, held: Held) -> Held {
        let instruction = &self.body[index];
        let mut after = held;
        for used in self.factory.info(instruction).used_registers() {
            if !matches!(used.access(), OpAccess::Read | OpAccess::CondRead) {
                forget(&mut after, used.register());
            }
        }
        if matches!(
            instruction.flow_control(),
            FlowControl::Call | FlowControl::IndirectCall
        ) {
            for register in LOST_IN_A_CALL {
                forget(&mut after, register);
            }
        }
        let Some(destination) = first_operand_register(instruction) else {
            return after;
        };
        let source = instruction.op1_register();
        if instruction.mnemonic() == Mnemonic::Mov && source.is_gpr64() {
            after[destination] = general(source).and_then(|source| held[source]);
        } else if let Some(target) = self.loads[index] {
            after[destination] = Some(target);
        }
        after
    }
}

fn forget(held: &mut Held, register: Register) {
    if let Some(number) = general(register) {
        held[number] = None;
    }
}

/// What still holds where a further path joins those that are known.
fn agreed(known: Option<Held>, incoming: Held) -> Held {
    let Some(mut held) = known else {
        return incoming;
    };
    for (register, incoming) in held.iter_mut().zip(incoming) {
        if *register != incoming {
            *register = None;
        }
    }
    held
}
