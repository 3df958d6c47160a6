//! Which instructions need more than the first x86-64 CPUs had.

use std::collections::BTreeSet;

use iced_x86::{CpuidFeature, Instruction, Mnemonic};

pub fn needed_by(code: impl Iterator<Item = Instruction>) -> BTreeSet<String> {
    // Compilers write `tzcnt` for any CPU, as older ones run it as `bsf`.
    let code = code.filter(|instruction| instruction.mnemonic() != Mnemonic::Tzcnt);
    let features = code.flat_map(|instruction| instruction.cpuid_features());
    let names: BTreeSet<&str> = features.filter_map(|feature| name(*feature)).collect();
    names.into_iter().map(String::from).collect()
}

/// Only those that a compiler uses unasked, once a flag allows them.
fn name(feature: CpuidFeature) -> Option<&'static str> {
    Some(match feature {
        CpuidFeature::SSE3 => "SSE3",
        CpuidFeature::SSSE3 => "SSSE3",
        CpuidFeature::SSE4_1 => "SSE4.1",
        CpuidFeature::SSE4_2 => "SSE4.2",
        CpuidFeature::POPCNT => "POPCNT",
        CpuidFeature::LZCNT => "LZCNT",
        CpuidFeature::MOVBE => "MOVBE",
        CpuidFeature::BMI1 => "BMI",
        CpuidFeature::BMI2 => "BMI2",
        CpuidFeature::AVX => "AVX",
        CpuidFeature::AVX2 => "AVX2",
        CpuidFeature::FMA => "FMA",
        CpuidFeature::F16C => "F16C",
        CpuidFeature::AVX512F
        | CpuidFeature::AVX512VL
        | CpuidFeature::AVX512BW
        | CpuidFeature::AVX512DQ
        | CpuidFeature::AVX512CD => "AVX-512",
        _ => return None,
    })
}
