//! Asks a toolchain what it is. Nothing is guessed from its name.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use regex::Regex;

use super::{Command, files};
use crate::model::{Driver, Family, Language, Role, ToolchainSpec, version_numbers};

#[derive(Clone, Debug)]
pub struct Compiler {
    pub family: Family,
    pub version: String,
    pub banner: String,
    pub triple: String,
    pub cc: String,
    pub cxx: String,
    pub hip: Option<Hip>,
    /// LLVM's tools and gcc's archiver, by their usual names.
    tools: BTreeMap<String, String>,
    pub packages: BTreeMap<String, String>,
}

/// A driver that knows HIP. Whether it has the headers and libraries shows only when it is used.
#[derive(Clone, Debug)]
pub struct Hip {
    pub driver: String,
    /// Only hipcc tells one.
    pub version: Option<String>,
    pub clang_major: u64,
    /// Whether even a unit without rdc sends its device code through the link-time optimiser.
    pub links_device_code: bool,
}

fn script(mode: &str, spec: &ToolchainSpec) -> Command {
    let drivers = [&spec.cc, &spec.cxx, &spec.hip].map(|driver| driver.clone().unwrap_or_default());
    Command::new(
        Role::Evidence,
        ["sh", "-c", include_str!("probe.sh"), "probe", mode],
    )
    .args(drivers)
}

/// Its output is for [`Compiler::parse`].
pub fn facts(spec: &ToolchainSpec) -> Command {
    script("facts", spec)
}

/// Its output changes whenever a toolchain on the host does.
pub fn identity(spec: &ToolchainSpec) -> Command {
    script("identity", spec)
}

static PART_OF_A_TOOLCHAIN: LazyLock<Regex> = LazyLock::new(|| {
    let versioned =
        r"(gcc|g\+\+|clang|lld|llvm|rocm-device-libs)(-[0-9]+|-snapshot)?|libstdc\+\+-[0-9]+-dev";
    let plain = "binutils|binutils-gold|mold|libc6-dev|hipcc|libamdhip64-dev|hip-dev|rocm-llvm";
    Regex::new(&format!("^({versioned}|{plain})$")).expect("a valid pattern")
});

impl Compiler {
    pub fn parse(output: &str, extra_packages: &[String]) -> Result<Self, String> {
        let facts: HashMap<&str, &str> = output
            .lines()
            .filter_map(|line| line.split_once('='))
            .collect();
        let fact = |key: &str| {
            facts
                .get(key)
                .filter(|value| !value.is_empty())
                .map(|value| value.to_string())
        };
        if let Some(error) = fact("error") {
            return Err(error);
        }
        let (cc, cxx) = fact("cc")
            .zip(fact("cxx"))
            .ok_or("the probe found no compiler")?;
        let (family, parts) = match fact("clang_major") {
            Some(_) => (
                Family::Clang,
                ["clang_major", "clang_minor", "clang_patchlevel"],
            ),
            None => (Family::Gcc, ["GNUC", "GNUC_MINOR", "GNUC_PATCHLEVEL"]),
        };
        let version = parts.into_iter().map(fact).collect::<Option<Vec<_>>>();
        let version = version
            .ok_or(format!("{cxx} does not work as gcc or clang"))?
            .join(".");
        if fact("cc_GNUC").is_none()
            || fact("cc_clang_major").is_some() != (family == Family::Clang)
        {
            return Err(format!(
                "{cc} is not a C compiler of the same family as {cxx}"
            ));
        }
        let hip = fact("hip").map(|driver| Hip {
            driver,
            version: fact("hip_version")
                .map(|version| version.split('-').next().unwrap_or_default().into()),
            clang_major: fact("hip_clang")
                .and_then(|major| major.parse().ok())
                .unwrap_or(0),
            links_device_code: fact("links_device_code").is_some(),
        });
        let tools = [
            "llvm-dis",
            "llvm-link",
            "llvm-nm",
            "llvm-ar",
            "opt",
            "archiver",
        ];
        let packages = facts
            .iter()
            .filter_map(|(key, version)| Some((key.strip_prefix("package:")?, version)));
        Ok(Self {
            family,
            version,
            banner: fact("banner").unwrap_or_default(),
            triple: fact("triple").unwrap_or_default(),
            cc,
            cxx,
            hip,
            tools: tools
                .into_iter()
                .filter_map(|tool| Some((tool.into(), fact(tool)?)))
                .collect(),
            packages: packages
                .filter(|(name, _)| {
                    PART_OF_A_TOOLCHAIN.is_match(name) || extra_packages.iter().any(|p| p == name)
                })
                .map(|(name, version)| (name.into(), version.to_string()))
                .collect(),
        })
    }

    pub fn major(&self) -> u64 {
        version_numbers(&self.version).first().copied().unwrap_or(0)
    }

    pub fn tool(&self, name: &str) -> Option<&str> {
        self.tools.get(name).map(String::as_str)
    }

    /// The family that runs a driver's steps.
    pub fn family_of(&self, driver: Driver) -> Family {
        if driver == Driver::Hip {
            Family::Clang
        } else {
            self.family
        }
    }

    /// Why this cannot compile a language at all.
    pub fn lacks(&self, language: Language) -> Option<&'static str> {
        match language {
            Language::Hip if self.hip.is_none() => Some("gcc cannot compile HIP"),
            Language::Cl if self.family == Family::Gcc => Some("gcc cannot compile OpenCL C"),
            _ => None,
        }
    }

    pub(super) fn command(&self, role: Role, driver: Driver) -> Command {
        let program = match (driver, &self.hip) {
            (Driver::C, _) => &self.cc,
            (Driver::Hip, Some(hip)) => &hip.driver,
            _ => &self.cxx,
        };
        Command {
            driver: Some(driver),
            ..Command::new(role, [program])
        }
    }

    /// A clang without its tools can still do this.
    pub fn disassemble(&self) -> Option<Command> {
        match self.tool("llvm-dis") {
            Some(tool) => Some(disassemble_with([tool])),
            None if self.family == Family::Clang => Some(disassemble_with([
                &*self.cc,
                "-w",
                "-S",
                "-emit-llvm",
                "-Xclang",
                "-disable-llvm-passes",
            ])),
            None => None,
        }
    }
}

/// Turns [`files::BITCODE`] into [`files::IR`], less the instructions that name no global: most of the text.
pub fn disassemble_with(tool: impl IntoIterator<Item = impl Into<String>>) -> Command {
    let (bitcode, ir) = (files::BITCODE, files::IR);
    let script = format!(
        r#"{{ "$@" {bitcode} -o - || : >failed; }} | grep -aE '@|^[^ ]|^ +to label ' >{ir} && [ ! -e failed ]"#
    );
    Command::new(Role::Evidence, ["sh", "-c", &script, "sh"])
        .args(tool)
        .bringing([ir])
}

/// Prints the path of the newest llvm-dis on this machine, if there is one, and then what identifies it.
pub fn newest_disassembler() -> Command {
    let script = r#"IFS=:
        for folder in $PATH; do for tool in "$folder"/llvm-dis "$folder"/llvm-dis-[0-9]*; do
            [ -x "$tool" ] || continue
            version=${tool##*/llvm-dis}
            [ -n "$version" ] || version=$("$tool" --version | sed -n 's/.*LLVM version \([0-9.]*\).*/\1/p')
            echo "${version#-} $tool"
        done; done | sort -V | tail -n 1 | cut -d' ' -f2- | { read -r tool && echo "$tool" && ls -lL "$tool"; }"#;
    Command::new(Role::Evidence, ["sh", "-c", script])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clang_is_not_taken_for_the_gcc_that_it_imitates() {
        let both = "cc=cc\ncxx=c++\nGNUC=4\nGNUC_MINOR=2\nGNUC_PATCHLEVEL=1\ncc_GNUC=4\n";
        let clang = format!("{both}clang_major=19\nclang_minor=1\nclang_patchlevel=7\n");
        let compiler = Compiler::parse(&format!("{clang}cc_clang_major=19\n"), &[]).unwrap();
        assert_eq!(
            (compiler.family, &*compiler.version),
            (Family::Clang, "19.1.7")
        );
        assert!(
            Compiler::parse(&clang, &[])
                .unwrap_err()
                .contains("same family")
        );
        assert!(
            Compiler::parse("cc=cc\ncxx=false\n", &[])
                .unwrap_err()
                .contains("false does not work")
        );
    }
}
