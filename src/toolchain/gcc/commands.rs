//! The flags that make gcc explain itself, and the commands that only ask it something.

use crate::{
    model::Side,
    toolchain::{Command, Compile, compile::OPTIMISING_UNSEEN, files, flags},
};

pub const SYMBOL_TABLE: &str = ".linkfarm.cgraph";
pub const GIMPLE: &str = ".linkfarm.gimple";
pub const OPT_INFO: &str = ".linkfarm.opt-info";

const FIRST_WITH_CALL_GRAPH: u64 = 10;
const FIRST_WITH_DUMP_FOLDER: u64 = 11;

pub fn call_graph_file(compile: &Compile) -> String {
    compile.beside_object("ci")
}

fn with_dump(command: Command, option: &str, file: &str) -> Command {
    command
        .explaining([format!("{option}={file}")])
        .bringing(file)
}

/// The remarks name functions by their numbers in the symbol table, so the two go together.
pub fn with_inliner_dumps(command: Command) -> Command {
    let command = with_dump(command, "-fdump-ipa-cgraph", SYMBOL_TABLE);
    with_dump(command, "-fopt-info-inline-ipa-all", OPT_INFO)
}

fn with_all_dumps(command: Command) -> Command {
    with_dump(
        with_inliner_dumps(command),
        "-fdump-tree-cfg-lineno",
        GIMPLE,
    )
}

pub fn explain_compile(compile: &Compile, plain: Command) -> Command {
    let mut command = with_all_dumps(plain);
    if flags::lto(&compile.flags) {
        // Without a seed, gcc gives the sections of an LTO object new names every time.
        command = command.explaining([format!("-frandom-seed={}", compile.object)]);
    }
    // The graph would be written into that folder, which is none of the step's.
    let has_dump_folder = flags::parse(&compile.flags).any(|option| option.name == "-dumpdir");
    if compile.installation.major() >= FIRST_WITH_CALL_GRAPH && !has_dump_folder {
        command = command.explaining(["-fcallgraph-info"]);
    }
    command.bringing(call_graph_file(compile))
}

/// gcc finds a profile, and the static functions in it, by the name that it gives an object's side files.
pub fn naming_side_files_after(compile: &Compile, object: &str) -> Vec<String> {
    if compile.installation.major() < FIRST_WITH_DUMP_FOLDER {
        return Vec::new();
    }
    let (folder, name) = object.split_at(object.rfind('/').map_or(0, |at| at + 1));
    let base = format!("{}.x", files::without_extension(name));
    let words = [
        "-dumpdir",
        folder,
        "-dumpbase",
        &base,
        "-dumpbase-ext",
        ".x",
    ];
    words.map(String::from).into()
}

/// The dumps with the functions that nothing uses kept, so that they get names and show attributes.
pub fn keeping_unused(compile: &Compile) -> Command {
    let command = compile
        .question(Side::Host)
        .args(["-O0", "-fkeep-inline-functions", "-fkeep-static-functions"])
        .args(["-S", "-o", "/dev/null"]);
    with_all_dumps(compile.of_source(command))
}

/// At `-O0` gcc does not look into a body that only serves inlining. This raises the level, hides that
/// from the source, and stops before the code generator.
pub fn with_inline_bodies(compile: &Compile) -> Command {
    let command = compile.question(Side::Host).args(OPTIMISING_UNSEEN).args([
        "-flto",
        "-fno-fat-lto-objects",
        "-S",
        "-o",
        "/dev/null",
    ]);
    with_all_dumps(compile.of_source(command))
}

/// The symbol table, the places of the functions that are used, and an unoptimised object.
pub fn quick_compile(compile: &Compile, may_force: bool) -> Command {
    let mut command = compile
        .question(Side::Host)
        .args(["-O0", "-c"])
        .args(hiding_the_lower_level(&compile.flags));
    if may_force {
        // Only this dump shows which functions are always_inline.
        command = command
            .arg(format!("-fdump-tree-cfg-lineno={GIMPLE}"))
            .bringing(GIMPLE);
    } else {
        // This spares gcc its code generator, but only there does it refuse a call that it must inline.
        command = command.args(["-flto", "-fno-fat-lto-objects", "-flto-compression-level=0"]);
    }
    let command = command
        .arg(format!("-fdump-ipa-cgraph={SYMBOL_TABLE}"))
        .bringing(SYMBOL_TABLE)
        .arg(format!("-fdump-tree-cfg-lineno={GIMPLE}"))
        .bringing(GIMPLE);
    compile.of_source(command).writing(&compile.object)
}

/// The flags that show the source, at `-O0`, the macros of the level that `own_flags` ask for.
fn hiding_the_lower_level(own_flags: &[String]) -> Vec<&'static str> {
    let mut hiding = Vec::new();
    if flags::optimises(own_flags) {
        hiding.push("-D__OPTIMIZE__");
        if !own_flags.iter().any(|flag| flag == "-fno-inline") {
            hiding.push("-U__NO_INLINE__");
        }
    }
    match flags::level(own_flags) {
        "s" | "z" => hiding.push("-D__OPTIMIZE_SIZE__"),
        "fast" => hiding.push("-ffast-math"),
        _ => {}
    }
    // The C library's checks of sizes need an optimiser.
    hiding.push("-U_FORTIFY_SOURCE");
    hiding
}
