//! The commands of LLVM's own tools, which link, optimise and disassemble bitcode.

use super::{Command, Installation, LinkCommand, clang::remarks::RECORD_SUFFIX, files, flags};
use crate::model::{Role, text::shell_line};

/// What [`link`] needs.
pub(super) const FOR_LINKING: [&str; 2] = ["llvm-link", "opt"];

/// Debian's programs that load all of LLVM, as patterns for a shell. They leave out the releases before 20,
/// on which a resident copy has never been compared with a fresh start.
pub const SLOW_TO_START: [&str; 8] = [
    "/usr/lib/llvm-[2-9][0-9]/bin/clang",
    "/usr/lib/llvm-[2-9][0-9]/bin/clang-linker-wrapper",
    "/usr/lib/llvm-[2-9][0-9]/bin/clang-offload-bundler",
    "/usr/lib/llvm-[2-9][0-9]/bin/lld",
    "/usr/lib/llvm-[2-9][0-9]/bin/llvm-dis",
    "/usr/lib/llvm-[2-9][0-9]/bin/llvm-link",
    "/usr/lib/llvm-[2-9][0-9]/bin/llvm-offload-binary",
    "/usr/lib/llvm-[2-9][0-9]/bin/opt",
];

/// From this LLVM on, optimising for size is a matter of each function's attributes alone.
const FIRST_WITHOUT_SIZE_LEVELS: u64 = 23;

fn tool(installation: &Installation, role: Role, name: &str) -> Command {
    Command::new(role, [installation.tool(name).unwrap_or(name)])
}

/// The commands that make a bitcode target. Each takes what those before it wrote.
pub(super) fn link(link: &LinkCommand) -> Vec<Command> {
    let llvm_link = tool(&link.installation, Role::Link, "llvm-link");
    let [inputs, libraries, linked] =
        ["inputs", "libraries", "linked"].map(|stage| format!("{}.{stage}.bc", link.output));
    let join_inputs = llvm_link.clone().paths(&link.inputs).writing(&inputs);
    if link.libraries.is_empty() {
        return vec![join_inputs, optimise(link, &inputs)];
    }
    // The libraries are joined first, so that they may need each other in any order.
    let join_libraries = llvm_link.clone().paths(&link.libraries).writing(&libraries);
    let take_what_is_needed = llvm_link
        .args(["--only-needed", "--internalize"])
        .paths([inputs, libraries])
        .writing(&linked);
    vec![
        join_inputs,
        join_libraries,
        take_what_is_needed,
        optimise(link, &linked),
    ]
}

fn optimise(link: &LinkCommand, input: &str) -> Command {
    let level = match flags::level(&link.flags) {
        "" | "g" => "1",
        "s" | "z" if link.installation.major() >= FIRST_WITHOUT_SIZE_LEVELS => "2",
        level @ ("0" | "1" | "2" | "s" | "z") => level,
        _ => "3",
    };
    let for_llvm = flags::parse(&link.flags).filter(|option| option.name == "-mllvm");
    let record = format!(".linkfarm{RECORD_SUFFIX}");
    tool(&link.installation, Role::Link, "opt")
        .arg(format!("-O{level}"))
        .args(for_llvm.map(|option| option.value))
        .paths([input])
        .writing(&link.output)
        .explaining([format!("-pass-remarks-output={record}")])
        .explaining(["-pass-remarks-filter=inline"])
        .bringing(record)
}

pub(super) fn fail_if_undefined(
    installation: &Installation,
    bitcode: &str,
    names: &[String],
) -> Command {
    let list = tool(installation, Role::Check, "llvm-nm")
        .arg("--undefined-only")
        .paths([bitcode]);
    let patterns = shell_line(names.iter().flat_map(|name| ["-e", name]));
    let script = format!("! {} | grep -Fw {patterns}", shell_line(list.argv));
    Command::new(Role::Check, ["sh", "-c", &script])
}

/// Turns [`files::BITCODE`] into [`files::IR`], less the instructions that name no global: most of the text.
pub fn disassemble_with(tool: impl IntoIterator<Item = impl Into<String>>) -> Command {
    let (bitcode, ir) = (files::BITCODE, files::IR);
    let script = format!(
        r#"{{ "$@" {bitcode} -o - || : >failed; }} | grep -aE '@|^[^ ]|^ +to label ' >{ir} && [ ! -e failed ]"#
    );
    Command::new(Role::Evidence, ["sh", "-c", &script, "sh"])
        .args(tool)
        .bringing(ir)
}

const FIND_NEWEST_DISASSEMBLER: &str = r#"IFS=:
        for folder in $PATH; do for tool in "$folder"/llvm-dis "$folder"/llvm-dis-[0-9]*; do
            [ -x "$tool" ] || continue
            version=${tool##*/llvm-dis}
            [ -n "$version" ] || version=$("$tool" --version | sed -n 's/.*LLVM version \([0-9.]*\).*/\1/p')
            echo "${version#-} $tool"
        done; done | sort -V | tail -n 1 | cut -d' ' -f2-"#;

/// Prints the path of the newest llvm-dis on this machine, if there is one.
pub fn newest_disassembler() -> Command {
    Command::new(Role::Evidence, ["sh", "-c", FIND_NEWEST_DISASSEMBLER])
}

/// The words that start the toolchain's llvm-dis, or else the newest one on the `PATH`.
pub(super) fn any_disassembler(installation: &Installation) -> Vec<String> {
    if let Some(own) = installation.tool("llvm-dis") {
        return vec![own.into()];
    }
    let script = format!(
        r#"tool=$({FIND_NEWEST_DISASSEMBLER})
        [ -n "$tool" ] && "$tool" "$@" && exit
        echo "this bitcode takes llvm-dis {} or newer on the PATH" >&2; exit 1"#,
        installation.major()
    );
    ["sh", "-c", &script, "sh"].map(String::from).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::TargetKind,
        toolchain::samples::{self, line},
    };

    #[test]
    fn libraries_give_only_what_the_inputs_need() {
        let mut target = samples::link(samples::clang(), TargetKind::Bitcode, "-Os");
        target.libraries = vec!["lib.bc".into()];
        assert_eq!(
            link(&target).iter().map(line).collect::<Vec<_>>(),
            [
                "llvm-link a.o b.o -o out.inputs.bc",
                "llvm-link lib.bc -o out.libraries.bc",
                "llvm-link --only-needed --internalize out.inputs.bc out.libraries.bc -o out.linked.bc",
                "opt -O2 out.linked.bc -o out \
                 | -pass-remarks-output=.linkfarm.yaml -pass-remarks-filter=inline",
            ]
        );
    }
}
