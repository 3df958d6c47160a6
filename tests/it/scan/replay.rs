//! A project's units in the containers of other toolchains.

use serde_json::json;

use super::{found, place};
use crate::support::{Scratch, list, need_docker};

#[test]
fn a_replay_shows_the_symbol_that_one_compiler_drops() {
    if !need_docker() {
        return;
    }
    let (scratch, elsewhere) = (Scratch::new(), Scratch::new());
    let header = elsewhere
        .write("spelling.h", "#define LF_INLINE SPELLING\n")
        .path("spelling.h");
    scratch
        .copy("cases/inline-helper", "")
        .write("config.h", format!("#include {header:?}\n"));
    let flags = "clang++-99 -O2 -include config.h -Wthread-safety -Werror -fcolor-diagnostics -fno-limit-debug-info -c";
    scratch.database(&[&format!("{flags} owner.cpp"), &format!("{flags} user.cpp")]);
    scratch
        .run(&["scan", ".", "--toolchain", "gcc12"])
        .exits(2)
        .says("did you mean `gcc-12`?");
    scratch
        .run(&["scan", ".", "--toolchain", "gcc-12"])
        .exits(3)
        .says("spelling.h: No such file");

    let mount = elsewhere.path("").display().to_string();
    let args = [
        ".",
        "--toolchain",
        "gcc-11,gcc-12",
        "--mount",
        &mount,
        "--",
        "-DSPELLING=inline",
    ];
    let scan = scratch.scan(&args, 1);
    assert_eq!(found(&scan), ["discardable-definition ensure"]);
    assert_eq!(
        scan["findings"][0]["toolchains"],
        json!({ "gcc-11": "latent", "gcc-12": "happened" })
    );
    let [difference] = list(&scan["differences"]) else {
        panic!("{}", scan["differences"])
    };
    assert_eq!(
        difference["fates"],
        json!({ "gcc-11": "comdat", "gcc-12": "discarded" })
    );
    let shown = scratch
        .run(&[&["scan"], &args[..]].concat())
        .exits(1)
        .says("comdat discarded ensure(Buf*, int) at owner.cpp:10");
    shown
        .says("gcc-11 refuses it: -fno-limit-debug-info")
        .says("-Werror")
        .says("0 compiled");

    elsewhere.write("spelling.h", "#define LF_INLINE\n");
    assert_eq!(scratch.scan(&args, 0)["differences"], json!([]));
}

#[test]
fn a_replay_notices_what_its_compiler_does_not_list() {
    if !need_docker() {
        return;
    }
    let scratch = Scratch::new();
    let source = "#include <pick.h>\n#if __has_include(\"sub/asked.h\") || SPECS\n#undef SPELLING\n\
        #define SPELLING inline\n#endif\nSPELLING int f(void) { return 0; }\nint g(void) { return f(); }\n";
    scratch
        .write("unit.c", source)
        .write("late/pick.h", "#define SPELLING\n")
        .write("specs", "*cpp:\n+ -DSPECS=0\n\n")
        .database(&["gcc -Iearly -Ilate -specs=specs -c unit.c"]);
    let arguments = ["scan", ".", "--toolchain", "gcc-12"];
    scratch.run(&arguments).exits(0);
    scratch.write("late/unrelated.h", "");
    scratch.run(&arguments).exits(0).says("0 compiled");
    for (path, text) in [
        ("early/pick.h", "#define SPELLING inline\n"),
        ("sub/asked.h", ""),
        ("specs", "*cpp:\n+ -DSPECS=1\n\n"),
    ] {
        scratch.write(path, text).run(&arguments).exits(1);
        if path.ends_with(".h") {
            std::fs::remove_file(scratch.path(path)).unwrap();
            scratch.run(&arguments).exits(0);
        }
    }
}

#[test]
fn the_device_side_of_hip_is_scanned() {
    if !need_docker() {
        return;
    }
    let scratch = Scratch::new();
    let words =
        "#define __device__ __attribute__((device))\n#define __global__ __attribute__((global))\n";
    scratch.write(
        "lib.cpp",
        format!("{words}__device__ inline int triple(int v) {{ return 3 * v; }}\n"),
    );
    scratch.write(
        "use.cpp",
        format!("{words}__device__ int triple(int);\n__global__ void apply(int *p) {{ *p = triple(*p); }}\n"),
    );
    // HIP's own headers would take most of the time.
    scratch.write("hip.h", "struct dim3 { unsigned x, y, z; };\nextern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct Stream *);\n");
    let scan = |flags: &str| {
        let commands = ["lib.cpp", "use.cpp"].map(|file| {
            format!(
                "hipcc --offload-arch=gfx90a -nogpuinc -nogpulib -include hip.h {flags} -c {file}"
            )
        });
        scratch
            .database(&commands.each_ref().map(String::as_str))
            .scan(&[".", "--toolchain", "clang-upstream"], 1)
    };
    let relocatable = scan("-fgpu-rdc");
    assert_eq!(found(&relocatable), ["discardable-definition triple"]);
    assert_eq!(
        (
            &relocatable["findings"][0]["side"],
            &relocatable["complete"]
        ),
        (&json!("device"), &json!(true))
    );
    assert_eq!(place(&relocatable, "triple", "defined_by"), "lib.cpp:3");

    scratch.write(
        "lib.cpp",
        format!("{words}__device__ int triple(int v) {{ return 3 * v; }}\n"),
    );
    assert_eq!(found(&scan("")), ["needs-rdc triple"]);
}
