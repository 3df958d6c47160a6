//! A generated CMake project: libraries of C and C++ units that call each other, and one latent bug.

use std::{fmt::Write, fs, io, path::Path};

const UNITS_IN_A_LIBRARY: usize = 50;

const HEADER: &str = "#include <stddef.h>
#include <string.h>
#ifdef __cplusplus
template <class T, int N> struct Ring {
    T items[N];
    size_t next = 0;
    void push(T item) { items[next++ % N] = item; }
    T sum() const { T all = 0; for (T item : items) all += item; return all; }
};
extern \"C\" {
#endif
static inline unsigned mix(unsigned hash, unsigned word) { return (hash ^ word) * 16777619u; }
";

fn source(unit: usize) -> String {
    let earlier = unit.saturating_sub(1 + unit % 7);
    let linkage = if unit % 2 == 1 { "extern \"C\" " } else { "" };
    let mut text = format!(
        "#include \"common.h\"\n{linkage}unsigned step{earlier}_0(const char *, size_t);\n"
    );
    for function in 0..6 {
        let ring = match unit % 2 {
            1 => format!("Ring<unsigned, {}> ring{{}}; while (size--) ring.push(hash++); hash += ring.sum();", function + 3),
            _ => "while (size > 3) { unsigned word; memcpy(&word, text + (size -= 4), 4); hash = mix(hash, word); }".into(),
        };
        let _ = writeln!(
            text,
            "{linkage}unsigned step{unit}_{function}(const char *text, size_t size) {{
    unsigned hash = {unit};
    for (size_t at = 0; at < size; at++)
        hash = text[at] == '{function}' ? step{earlier}_0(text, at) : mix(hash, text[at]);
    {ring}
    return hash;
}}"
        );
    }
    match unit {
        1 => {
            text + "inline __attribute__((noinline)) int helper(int x) { return x + 1; }\nint own(int x) { return helper(x); }\n"
        }
        3 => text + "int helper(int);\nint use(int x) { return helper(x); }\n",
        _ => text,
    }
}

pub fn write(folder: &Path, units: usize) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(
        folder.join("common.h"),
        format!("{HEADER}#ifdef __cplusplus\n}}\n#endif\n"),
    )?;
    let mut lists =
        String::from("cmake_minimum_required(VERSION 3.16)\nproject(generated C CXX)\n");
    for (library, members) in Vec::from_iter(0..units)
        .chunks(UNITS_IN_A_LIBRARY)
        .enumerate()
    {
        let _ = write!(
            lists,
            "add_library(part{library} {}",
            if library % 2 == 0 { "SHARED" } else { "STATIC" }
        );
        for &unit in members {
            let name = format!("unit{unit}.{}", if unit % 2 == 1 { "cpp" } else { "c" });
            fs::write(folder.join(&name), source(unit))?;
            let _ = write!(lists, " {name}");
        }
        lists += ")\n";
        if let Some(earlier) = library.checked_sub(1) {
            let _ = writeln!(
                lists,
                "target_link_libraries(part{library} PRIVATE part{earlier})"
            );
        }
    }
    fs::write(folder.join("CMakeLists.txt"), lists)
}
