//! Which CPU a program is for.

use object::elf;

/// As much of an ELF file as it takes to tell.
pub const HEADER_BYTES: usize = 20;

/// An ELF machine number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu(u16);

impl Cpu {
    /// `None` if the file is not ELF.
    pub fn of(file: &[u8]) -> Option<Self> {
        let header = file.get(..HEADER_BYTES)?;
        if !header.starts_with(&elf::ELFMAG) {
            return None;
        }
        let machine = [header[18], header[19]];
        let is_big_endian = header[5] == 2;
        Some(Self(if is_big_endian {
            u16::from_be_bytes(machine)
        } else {
            u16::from_le_bytes(machine)
        }))
    }

    /// A 64-bit machine may run the programs of its 32-bit forerunner.
    pub fn runs(self, program: Self) -> bool {
        const X86_64: u16 = 62;
        const I386: u16 = 3;
        const AARCH64: u16 = 183;
        const ARM: u16 = 40;
        self == program || [(X86_64, I386), (AARCH64, ARM)].contains(&(self.0, program.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(order: u8, machine: [u8; 2]) -> Vec<u8> {
        [&b"\x7fELF\x02"[..], &[order], &[0; 12], &machine].concat()
    }

    #[test]
    fn a_machine_runs_its_own_programs_and_its_forerunners() {
        let [x86_64, i386, aarch64] = [62, 3, 183].map(|n| Cpu::of(&header(1, [n, 0])).unwrap());
        assert!(x86_64.runs(x86_64) && x86_64.runs(i386));
        assert!(!x86_64.runs(aarch64) && !i386.runs(x86_64));
        assert_eq!(Cpu::of(&header(2, [0, 183])), Some(aarch64));
        assert_eq!(Cpu::of(b"#!/bin/sh\nexec true \"$@\"\n"), None);
        assert_eq!(Cpu::of(b"\x7fELF"), None);
    }
}
