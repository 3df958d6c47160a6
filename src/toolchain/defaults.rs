//! What a driver does with a source when no flag tells it. A wrapper's name does not show that.

use super::{
    Command, Installation, cuda, flags,
    flags::words::{Quoting, split},
};
use crate::model::{DEFAULT_GPU, Role, text::file_name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Defaults {
    /// As a flag.
    pub level: String,
    /// As `-x` names it.
    pub language: String,
    /// Only nvcc has a GPU that it builds for unasked.
    pub gpu: Option<String>,
}

impl Defaults {
    /// Prints what `program` would run for these arguments. Their source must be among the step's files.
    pub fn question(installation: &Installation, program: &str, arguments: &[String]) -> Command {
        let mut command = Command::new(Role::Evidence, [program]);
        command.launch.clone_from(&installation.launch);
        let hip = installation.hip.as_ref();
        // Without a GPU's name, hipcc asks the hardware for one.
        if hip.is_some_and(|hip| hip.version.is_some()) {
            command = command.arg(format!("--offload-arch={DEFAULT_GPU}"));
        }
        let only_print = if cuda::is_nvcc(program) {
            "-dryrun"
        } else {
            "-###"
        };
        command
            .args([only_print, "-c"])
            .args(arguments)
            .writing("empty.o")
    }

    /// `None` if the driver names no compiler proper.
    pub fn parse(printed: &str) -> Option<Self> {
        if let Some((_, after)) = printed.split_once("cicc")
            && let Some((_, after)) = after.split_once(" -arch compute_")
        {
            return Some(Self {
                level: "-O0".into(),
                language: "cuda".into(),
                gpu: after.split(' ').next().map(|number| format!("sm_{number}")),
            });
        }
        // The host's pass comes last.
        let lines = printed.lines().rev();
        let mut commands = lines.filter_map(|line| split(line, Quoting::Shell));
        commands.find_map(|words| Self::of_command(&words))
    }

    fn of_command(words: &[String]) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let language = match file_name(program) {
            "cc1" => "c",
            "cc1plus" => "c++",
            _ if arguments.first()? == "-cc1" => {
                let named = arguments.windows(2).rfind(|pair| pair[0] == "-x")?;
                &named[1]
            }
            _ => return None,
        };
        Some(Self {
            level: format!("-O{}", flags::level(arguments)),
            language: language.into(),
            gpu: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compiler_proper_tells_the_level_and_the_language() {
        let gcc = "Target: x\n /usr/lib/gcc/cc1plus -quiet e.c -o /tmp/a.s\n as -o e.o /tmp/a.s\n";
        let hipcc = r#" "clang" "-cc1" "-O3" "-o" "/tmp/a.o" "-x" "hip" "e.cpp""#;
        for (printed, level, language) in [(gcc, "-O0", "c++"), (hipcc, "-O3", "hip")] {
            let defaults = Defaults::parse(printed).unwrap();
            assert_eq!((&*defaults.level, &*defaults.language), (level, language));
        }
        let nvcc = r#"#$ "$CICC_PATH/cicc" --c++17 -arch compute_52 -m64"#;
        assert_eq!(Defaults::parse(nvcc).unwrap().gpu.unwrap(), "sm_52");
        assert_eq!(Defaults::parse("cc: unknown option -###"), None);
    }
}
