//! What linkfarm adds to a command changes neither the code nor the evidence.

use serde_json::Value;

use crate::support::{Scratch, list, need_docker};

fn line(words: &Value) -> String {
    let words = words
        .as_array()
        .into_iter()
        .flatten()
        .map(|word| word.as_str().unwrap());
    shlex::try_join(words).unwrap()
}

/// Runs each logged compile and link with and without the evidence flags, and compares code and symbols.
fn assert_same_code(case: &str, glob: &str) {
    let scratch = Scratch::new();
    scratch.case(case);
    let run = scratch.run(&["run", "--json", "--no-pch", glob]).json();
    let logs: Value = serde_json::from_str(&scratch.read(&format!(
        "reports/runs/{}/logs/{case}.json",
        run["id"].as_str().unwrap()
    )))
    .unwrap();
    for cell in list(&run["cells"]) {
        let id = cell["id"].as_str().unwrap();
        let mut script = format!("cd cases/{case}\n");
        let mut compared = 0;
        for step in list(&logs[id])
            .iter()
            .filter(|step| step["role"] == "compile" || step["role"] == "link")
        {
            // HIP hashes the command line into some names.
            let same_names = if step["driver"] == "hip" && step["role"] == "compile" {
                " -fuse-cuid=none"
            } else {
                ""
            };
            let (plain, extra) = (
                line(&step["argv"]) + same_names,
                line(&step["evidence_flags"]),
            );
            let output = list(&step["argv"]).last().unwrap().as_str().unwrap();
            // An object for the link-time optimiser is compared through the program that it becomes.
            let is_final = !plain.contains("-flto") || step["role"] == "link";
            // Remarks make clang track lines, which leaves debug sections that nothing loads.
            let mut show = format!("objdump -drt {output} | grep -v ' d[f ] '");
            if step["driver"] == "hip" {
                let unwrap = format!(
                    "objcopy -O binary -j .hip_fatbin {output} fat; tail -c +4097 fat >gpu"
                );
                show += &format!(
                    "; {unwrap}; $($CC -print-prog-name=llvm-objdump) -dt gpu | tee gpu.txt; grep -q s_endpgm gpu.txt"
                );
            }
            script += &match is_final && !extra.is_empty() {
                true => format!(
                    "{plain}\n{{ {show}; }} >plain.txt\n{plain} {extra}\n{{ {show}; }} >explained.txt\ndiff plain.txt explained.txt\n"
                ),
                false => format!("{plain} {extra}\n"),
            };
            compared += usize::from(is_final && !extra.is_empty());
        }
        assert!(compared > 0, "{id}");
        scratch
            .in_image(&run["toolchains"][id.split('/').nth(2).unwrap()], &script)
            .exits(0);
    }
}

#[test]
fn evidence_flags_leave_host_code_as_it_is() {
    if need_docker() {
        assert_same_code(
            "call-traps",
            "call-traps/as-written/{gcc-12,clang-upstream}/O2",
        );
        assert_same_code(
            "lto-drops-asm-only-symbol",
            "lto-drops-asm-only-symbol/fix/{gcc-12,clang-upstream}/O2+lto",
        );
    }
}

#[test]
fn evidence_flags_leave_device_code_as_it_is() {
    if need_docker() {
        assert_same_code(
            "noinline-macro-clash",
            "noinline-macro-clash/noinline/rocm/O3",
        );
    }
}

#[test]
fn a_precompiled_header_gives_the_same_cells() {
    if !need_docker() {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .case("noinline-macro-clash")
        .case("kernel-template-missing")
        .case("host-device-pair");
    // The last has only the headers that clang includes unasked.
    let cells = [
        "noinline-macro-clash/noinline/rocm/O3",
        "kernel-template-missing/fix/clang-upstream/O3+rdc",
        "host-device-pair/fix/rocm",
    ];
    let run = |more: &[&str]| {
        let run = scratch
            .run(&[&["run", "--json"], &cells[..], more].concat())
            .exits(0)
            .json();
        let logs = format!("reports/runs/{}/logs", run["id"].as_str().unwrap());
        let precompiled = ["kernel-template-missing", "host-device-pair"].map(|case| {
            scratch
                .read(&format!("{logs}/{case}.json"))
                .contains("-include-pch")
        });
        (run["cells"].clone(), precompiled)
    };
    let ((quick, precompiled), (plain, still_precompiled)) = (run(&[]), run(&["--no-pch"]));
    assert_eq!((precompiled, still_precompiled), ([true; 2], [false; 2]));
    assert_eq!(quick, plain);
}
