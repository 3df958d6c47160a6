//! The options of LLVM's inliner, and the ways by which they reach it.

use std::sync::LazyLock;

use regex::Regex;

use super::{cuda, device_link::FINAL_BITCODE_SUFFIX, hip};
use crate::{
    binary::Body,
    model::{Blob, CallSite, Form, Language, Role, Side, TargetKind},
    toolchain::{
        Command, Compile, Installation, LinkCommand, files, flags,
        listing::{self, Shown},
        tuning::{FlagChange, Maker, OptimiserOptions, Threshold, Tuner},
    },
};

/// For every function, for those that are declared inline, and for calls that are thought to be rare.
const USUAL: &str = "inline-threshold";
const HINTED: &str = "inlinehint-threshold";
const COLD: &str = "inline-cold-callsite-threshold";

pub struct ClangTuner;

impl Tuner for ClangTuner {
    fn counting_in_full(&self, maker: Maker<'_>, side: Side) -> Option<FlagChange> {
        Some(for_optimiser(maker, side, &["-inline-cost-full"]))
    }

    fn thresholds(
        &self,
        maker: Maker<'_>,
        side: Side,
        _: &OptimiserOptions,
        site: &CallSite,
    ) -> Vec<Threshold> {
        let (Some(cost), Some(printed @ 1..)) = (site.cost, site.threshold) else {
            return Vec::new();
        };
        // A function that is declared inline gets the higher of two, so lowering one may not do.
        let choices: [&[&str]; 4] = [&[USUAL], &[HINTED], &[HINTED, USUAL], &[COLD]];
        let mut thresholds = Vec::new();
        for names in choices {
            let value = maker.value_given(names[0]);
            let value = value.unwrap_or_else(|| usual_value(names[0], maker.flags()));
            let options: Vec<String> = names.iter().map(|name| format!("-{name}=")).collect();
            thresholds.push(Threshold {
                name: names[0].into(),
                value,
                foreseen: Some((cost.saturating_mul(value) / printed).saturating_add(1)),
                setting: for_optimiser(maker, side, &options),
            });
        }
        thresholds.sort_by_key(|threshold| !may_come_from(printed, threshold.value));
        thresholds
    }

    fn show(&self, maker: Maker<'_>, side: Side, form: Form) -> Option<Shown> {
        let commands = match maker {
            Maker::Compile(compile)
                if compile.language == Language::Cuda
                    && (side, form) == (Side::Device, Form::Asm) =>
            {
                return cuda::machine_code(compile);
            }
            Maker::Compile(compile) => print_unit(compile, side, form)?,
            Maker::Link(link) if form == Form::Asm && is_native(link, side) => {
                return Some(Shown::linked(link));
            }
            Maker::Link(link) => print_target(link, side, form)?,
        };
        let read = match form {
            Form::Asm => listing::assembly,
            Form::Ir => ir,
        };
        Some(Shown::printed(commands, read))
    }
}

/// Whether bonuses can have made the printed threshold of an option's value. They come in halves of it.
fn may_come_from(printed: i64, value: i64) -> bool {
    let rest = printed
        .saturating_add(1)
        .saturating_mul(2)
        .checked_rem(value);
    rest.is_some_and(|rest| rest <= 2)
}

fn usual_value(name: &str, flags: &[String]) -> i64 {
    match (name, flags::level(flags)) {
        (HINTED, _) => 325,
        (COLD, _) => 45,
        (_, "3" | "fast") => 250,
        (_, "s") => 50,
        (_, "z") => 5,
        _ => 225,
    }
}

/// At a link, the options are for the link alone.
fn for_optimiser(maker: Maker<'_>, side: Side, options: &[impl AsRef<str>]) -> FlagChange {
    let mut change = FlagChange::default();
    if let Maker::Link(link) = maker {
        change.steps.push(link.output.clone());
    }
    for option in options.iter().map(AsRef::as_ref) {
        change.to.extend(match maker {
            Maker::Link(link) if is_native(link, side) => {
                vec![format!("-Wl,--plugin-opt={option}")]
            }
            Maker::Link(link) if link.kind != TargetKind::Bitcode => {
                vec!["-Xoffload-linker".into(), format!("--plugin-opt={option}")]
            }
            _ => vec!["-mllvm".into(), option.into()],
        });
    }
    change
}

fn is_native(link: &LinkCommand, side: Side) -> bool {
    link.kind != TargetKind::Bitcode && side == Side::Host
}

fn print_unit(compile: &Compile, side: Side, form: Form) -> Option<Vec<Command>> {
    if side == Side::Device && hip::has_own_device_link(compile) {
        let saving = compile.compiler().explained(compile, &[]);
        return Some(vec![saving, print_saved(&compile.installation, form)?]);
    }
    let more: &[&str] = match form {
        Form::Asm if compile.defers(side) => return None,
        Form::Asm => &[],
        Form::Ir => &["-emit-llvm"],
    };
    let command = listing::stopping_at_text(compile, side, more);
    Some(vec![command.writing(files::LISTING)])
}

fn print_target(link: &LinkCommand, side: Side, form: Form) -> Option<Vec<Command>> {
    let mut commands = link.commands();
    if link.kind != TargetKind::Bitcode {
        if side == Side::Device {
            commands.push(print_saved(&link.installation, form)?);
            return link.rdc.then_some(commands);
        }
        if !link.lto {
            return None;
        }
        commands = vec![link.plain().arg("-Wl,--plugin-opt=emit-llvm")];
    }
    let print = Command::new(Role::Evidence, [printer(&link.installation, form)?]);
    commands.push(print.paths([&link.output]).writing(files::LISTING));
    Some(commands)
}

/// The tool that turns bitcode into text. `llc` is installed beside `llvm-dis`.
fn printer(installation: &Installation, form: Form) -> Option<String> {
    let disassembler = installation.tool("llvm-dis")?;
    if form == Form::Ir {
        return Some(disassembler.into());
    }
    let (folder, version) = disassembler.rsplit_once("llvm-dis")?;
    Some(format!("{folder}llc{version}"))
}

/// Prints the device code that a link's optimiser saved.
fn print_saved(installation: &Installation, form: Form) -> Option<Command> {
    let script = format!(
        r#"for part in ./*{FINAL_BITCODE_SUFFIX}; do case $part in *amdgcn*|*gfx*) "$1" "$part" -o - || exit; esac; done >{}"#,
        files::LISTING
    );
    let words = ["sh", "-c", &script, "sh", &printer(installation, form)?];
    Some(Command::new(Role::Evidence, words).bringing(files::LISTING))
}

/// The instructions of each function, without the numbers of their metadata and attributes.
pub(in crate::toolchain) fn ir(file: &Blob) -> Vec<Body> {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^define [^@]*@"?([^"(]+)"#).expect("a valid pattern"));
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r", ![a-zA-Z_.]+ ![0-9]+| #[0-9]+| noundef| +; preds = .*")
            .expect("a valid pattern")
    });
    let mut bodies: Vec<Body> = Vec::new();
    let mut is_in_function = false;
    for line in file.text().lines() {
        if let Some(head) = HEAD.captures(line) {
            bodies.push(Body::named(&head[1]));
            is_in_function = true;
            continue;
        }
        is_in_function &= line != "}";
        let instruction = line.trim();
        let is_for_debuggers = instruction.starts_with("#dbg_") || line.contains("@llvm.dbg.");
        if let Some(body) = bodies.last_mut()
            && is_in_function
            && !instruction.is_empty()
            && !is_for_debuggers
        {
            body.lines.push(NOISE.replace_all(instruction, "").into());
        }
    }
    bodies
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::Reason, toolchain::samples};

    fn likeliest(maker: Maker<'_>, cost: i64, threshold: i64) -> String {
        let site = CallSite {
            file: None,
            line: None,
            column: None,
            caller: "g".into(),
            inlined: Some(false),
            reason: Reason::TooCostly,
            remark: None,
            cost: Some(cost),
            threshold: Some(threshold),
        };
        let options = OptimiserOptions::new();
        let first = &ClangTuner.thresholds(maker, Side::Host, &options, &site)[0];
        first.at(first.foreseen.unwrap()).to_string()
    }

    #[test]
    fn the_printed_figures_tell_which_option_decided_and_where_it_turns() {
        let compile = samples::compile(samples::clang(), "a.cpp", "-O2");
        assert_eq!(
            likeliest(Maker::Compile(&compile), 760, 487),
            "-mllvm -inlinehint-threshold=508"
        );
        let bitcode = samples::link(samples::clang(), TargetKind::Bitcode, "-O2");
        assert_eq!(
            likeliest(Maker::Link(&bitcode), 4765, 3712),
            "-mllvm -inline-threshold=289 for out"
        );
        let program = samples::link(samples::clang(), TargetKind::Executable, "-O3 -flto");
        assert_eq!(
            likeliest(Maker::Link(&program), 750, 375),
            "-Wl,--plugin-opt=-inline-threshold=501 for out"
        );
    }

    #[test]
    fn ir_gives_the_instructions_of_each_function() {
        let text = "declare i32 @g()\n\ndefine dso_local noundef i32 @f(ptr %0) #0 {\n\
            \x20 %2 = tail call noundef i32 @g() #2, !dbg !7\n    #dbg_value(i32 %2, !8)\n\n\
            3:      ; preds = %1\n  ret i32 %2\n}\n\nattributes #0 = { }\n";
        let [body] = &ir(&Blob::new(text))[..] else {
            panic!("one function")
        };
        assert_eq!(body.name, "f");
        assert_eq!(body.lines, ["%2 = tail call i32 @g()", "3:", "ret i32 %2"]);
    }
}
