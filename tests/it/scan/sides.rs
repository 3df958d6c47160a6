//! Each side that a command compiles is read, or is a gap.

use serde_json::Value;

use super::found;
use crate::support::{Scratch, list, need_docker, need_program, text};

fn device_gaps(holder: &Value) -> Vec<String> {
    let gaps = list(&holder["gaps"]).iter();
    gaps.filter(|gap| gap["check"] == "device code")
        .map(|gap| format!("{} {}", text(&gap["where"]), gap["failed"]))
        .collect()
}

#[test]
fn offloaded_openmp_code_is_a_gap_and_plain_openmp_is_none() {
    if !need_program("gcc") || !need_program("clang") {
        return;
    }
    let scratch = Scratch::new();
    let source = "int main(int n, char **v) {\n#pragma omp REGION\nn--;\nreturn n;\n}\n";
    scratch.write("plain.c", source.replace("REGION", "single"));
    scratch.write("target.c", source.replace("REGION", "target map(n)"));
    scratch.database(&[
        "gcc -fopenmp -c plain.c",
        "clang -fopenmp --offload-arch=gfx90a -c target.c",
    ]);
    assert_eq!(device_gaps(&scratch.scan(&["."], 3)), ["target.c true"]);

    // Only a gcc that was built for offloading keeps the region for a device.
    let sections = scratch.sh("gcc -fopenmp -c target.c; readelf -SW target.o");
    if !sections.stdout.contains(".gnu.offload_lto_") {
        return;
    }
    scratch.database(&["gcc -fopenmp -c target.c"]);
    for args in [&["."][..], &[".", "--thorough"]] {
        assert_eq!(device_gaps(&scratch.scan(args, 3)), ["target.c true"]);
    }
}

#[test]
fn a_hip_unit_with_one_side_is_judged_on_that_side() {
    if !need_docker() {
        return;
    }
    let scratch = Scratch::new();
    scratch.write(
        "k.hip",
        "#ifdef __HIP_DEVICE_COMPILE__\n\
         __attribute__((device, always_inline)) inline int walk(int n) { return n < 2 ? n : walk(n - 1) * walk(n - 2); }\n\
         __attribute__((device, used)) int start(int n) { return walk(n); }\n\
         #endif\n",
    );
    let scan = |flags: &str, exit| {
        let command =
            format!("hipcc -O2 -nogpuinc -nogpulib --offload-arch=gfx90a {flags} -c k.hip");
        scratch
            .database(&[&command])
            .scan(&[".", "--thorough", "--toolchain", "rocm"], exit)
    };
    for flags in ["--offload-device-only", "--genco"] {
        let scan = scan(flags, 1);
        assert_eq!(found(&scan), ["failed-inlining walk"], "{flags}");
        assert_eq!(scan["complete"], true, "{flags}");
    }
    assert_eq!(scan("--offload-device-only -fgpu-rdc", 0)["complete"], true);
    assert_eq!(scan("--offload-host-only", 0)["complete"], true);
    let two_gpus = scan("--offload-arch=gfx906", 1);
    assert_eq!(device_gaps(&two_gpus), ["k.hip false"]);
}
