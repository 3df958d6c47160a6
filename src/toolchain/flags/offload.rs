//! What a list of flags says about device code.

use super::{Argument, keeping, last, nvcc, parse};
use crate::model::Side;

const DEVICE_ONLY: [&str; 3] = ["--offload-device-only", "--cuda-device-only", "--genco"];
const HOST_ONLY: [&str; 2] = ["--offload-host-only", "--cuda-host-only"];
const BOTH: [&str; 2] = ["--offload-host-device", "--cuda-compile-host-device"];

const NAMING_TARGETS: [&str; 3] = ["--offload-arch=", "--offload-targets=", "-fopenmp-targets="];

/// The sides that a HIP driver compiles.
pub fn hip_sides(flags: &[String]) -> &'static [Side] {
    let chooses_sides = |flag: &str| {
        DEVICE_ONLY.contains(&flag) || HOST_ONLY.contains(&flag) || BOTH.contains(&flag)
    };
    match last(flags, chooses_sides) {
        Some(flag) if DEVICE_ONLY.contains(&flag) => &[Side::Device],
        Some(flag) if HOST_ONLY.contains(&flag) => &[Side::Host],
        _ => &[Side::Host, Side::Device],
    }
}

pub fn sycl(flags: &[String]) -> bool {
    is_on(flags, "sycl") || is_on(flags, "sycl-device-only")
}

/// The sides of a SYCL unit that can be read. Without relocatable device code its object holds SPIR-V.
pub fn sycl_sides(flags: &[String]) -> &'static [Side] {
    let chooses_rdc = |flag: &str| ["-fsycl-rdc", "-fno-sycl-rdc"].contains(&flag);
    if is_on(flags, "sycl-device-only") {
        &[Side::Device]
    } else if last(flags, chooses_rdc) == Some("-fno-sycl-rdc") {
        &[Side::Host]
    } else {
        &[Side::Host, Side::Device]
    }
}

/// Whether a SYCL link leaves the device functions that it lacks to the runtime.
pub fn sycl_crosses_libraries(flags: &[String]) -> bool {
    is_on(flags, "sycl-allow-device-image-dependencies")
        || is_on(flags, "sycl-allow-device-dependencies")
}

/// The list of GPUs in one of clang's options that name them.
pub fn gpus_named_by(flag: &str) -> Option<&str> {
    const STARTS: [&str; 3] = ["--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch="];
    STARTS.iter().find_map(|start| flag.strip_prefix(start))
}

fn names_gpus(argument: &Argument) -> bool {
    nvcc::names_gpus(argument) || gpus_named_by(argument.name).is_some()
}

/// The options that say for which GPUs a unit is built.
pub fn naming_gpus(flags: &[String]) -> Vec<String> {
    keeping(flags, names_gpus)
}

pub fn without_gpus(flags: &[String]) -> Vec<String> {
    keeping(flags, |argument| !names_gpus(argument))
}

/// The programming model in which these flags give a C or C++ unit a device side.
pub fn offload_model(flags: &[String]) -> Option<&'static str> {
    if !hip_sides(flags).contains(&Side::Device) {
        return None;
    }
    if is_on(flags, "sycl") {
        return Some("SYCL");
    }
    let names_target = |flag: &str| NAMING_TARGETS.iter().any(|start| flag.starts_with(start));
    let has_target = parse(flags).any(|argument| names_target(argument.name));
    let has_openmp = is_on(flags, "openmp") || is_on(flags, "iopenmp");
    (has_target && has_openmp).then_some("OpenMP")
}

/// Whether `-fNAME` or `-fNAME=VALUE` comes after any `-fno-NAME`.
fn is_on(flags: &[String], name: &str) -> bool {
    let (on, off) = (format!("-f{name}"), format!("-fno-{name}"));
    let is_about = |flag: &str| flag == off || flag.split('=').next() == Some(&on);
    last(flags, is_about).is_some_and(|flag| flag != off)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn the_last_choice_of_sides_wins() {
        assert_eq!(
            hip_sides(&words("--cuda-host-only --genco")),
            [Side::Device]
        );
        assert_eq!(hip_sides(&words("--offload-host-only")), [Side::Host]);
        assert_eq!(hip_sides(&words("--genco --offload-host-device")).len(), 2);
    }

    #[test]
    fn openmp_has_a_device_side_only_with_a_target() {
        for (line, model) in [
            ("-fopenmp", None),
            ("--offload-arch=gfx90a", None),
            ("-fopenmp-simd --offload-arch=gfx90a", None),
            ("-fopenmp=libomp --offload-arch=gfx90a", Some("OpenMP")),
            ("-fiopenmp -fopenmp-targets=spir64", Some("OpenMP")),
            ("-fopenmp --offload-arch=sm_80 --offload-host-only", None),
            ("-fsycl", Some("SYCL")),
            ("-fsycl -fno-sycl", None),
        ] {
            assert_eq!(offload_model(&words(line)), model, "{line}");
        }
    }
}
