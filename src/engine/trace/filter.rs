//! The seccomp filter that stops a step at the calls of the table, and at no other.
//!
//! `seccompiler`'s own filters kill a program of another architecture, such as one built with `-m32`.

use nix::libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_DATA, SECCOMP_RET_TRACE,
};
use seccompiler::sock_filter;

use super::calls::{self, Stops};

/// Offsets in the kernel's `seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;

/// The calls of x32 programs are numbered from here.
const X32: u32 = 0x4000_0000;

/// A stop tells the tracer the call's place in the table. A call of another convention has none.
pub fn program(architecture: u32) -> Vec<sock_filter> {
    let foreign = SECCOMP_RET_TRACE | SECCOMP_RET_DATA;
    let mut program = vec![
        load(ARCHITECTURE),
        jump(BPF_JEQ, architecture, 1, 0),
        give(foreign),
        load(NUMBER),
        jump(BPF_JGE, X32, 0, 1),
        give(foreign),
    ];
    for (place, call) in (0..).zip(calls::all()) {
        let verdict = verdict(call.stops, SECCOMP_RET_TRACE | place);
        program.push(jump(BPF_JEQ, call.number as u32, 0, verdict.len() as u8));
        program.extend(verdict);
    }
    program.push(give(SECCOMP_RET_ALLOW));
    program
}

fn verdict(stops: Stops, stop: u32) -> Vec<sock_filter> {
    match stops {
        Stops::Always => vec![give(stop)],
        Stops::IfAnySet { argument, bits } => by_bits(argument, bits, stop, SECCOMP_RET_ALLOW),
        Stops::IfNoneSet { argument, bits } => by_bits(argument, bits, SECCOMP_RET_ALLOW, stop),
    }
}

fn by_bits(argument: u32, bits: i32, if_any: u32, if_none: u32) -> Vec<sock_filter> {
    vec![
        load(ARGUMENTS + 8 * argument),
        jump(BPF_JSET, bits as u32, 0, 1),
        give(if_any),
        give(if_none),
    ]
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn give(action: u32) -> sock_filter {
    instruction(BPF_RET, action)
}

/// Skips so many instructions.
fn jump(test: u32, operand: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter {
        jt: if_true,
        jf: if_false,
        ..instruction(BPF_JMP | test, operand)
    }
}

fn instruction(code: u32, operand: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: operand,
    }
}
