//! A Dockerfile that installs a cell's compilers and runs its script, with no linkfarm and no build arguments.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::{Captures, Regex};

use super::{Subject, script};
use crate::{
    model::{
        Blob, Files, Matrix, Recipe, Source,
        dockerfile::{self, instruction},
        text::shell_line,
    },
    toolchain::family::{self, DebianCompiler},
};

pub const FILE: &str = "Dockerfile";

/// The Dockerfile, and the files of the recipes that it copies.
pub fn files(subject: Subject, matrix: &Matrix) -> Files {
    let (toolchains, mut files) = (subject.toolchains(), Files::new());
    let (mut bases, mut stages) = (String::new(), String::new());
    let mut earlier: Option<String> = None;
    for name in &toolchains {
        let Some(spec) = matrix.toolchains.get(*name) else {
            continue;
        };
        let is_own = *name == subject.cell.id.toolchain;
        let base = if is_own {
            "BASE".into()
        } else {
            format!("BASE_{}", script::suffix(name))
        };
        let (image, mut stage) = match &spec.source {
            Source::Container(recipe) => {
                files.extend(recipe.files.clone());
                resolved(recipe, &matrix.images.repository, &base)
            }
            Source::Image(image) => (Some(image.clone()), format!("FROM ${{{base}}}\n")),
            Source::Host => (
                Some(format!("{}:stable", matrix.images.repository)),
                on_host(subject, name, &base),
            ),
        };
        bases.extend(image.map(|image| format!("ARG {base}={}\n", quoted(&image))));
        if !spec.packages.is_empty() {
            stage += &format!("USER root\n{}", install(&spec.packages));
        }
        stage += &match &earlier {
            Some(earlier) => format!("\nCOPY --from={earlier} /repro /repro\n"),
            None => "\nCOPY . /repro\n".into(),
        };
        stage += "WORKDIR /repro\n";
        if spec.source != Source::Host {
            let settings = script::environment(subject, name);
            stage.extend(
                settings
                    .iter()
                    .map(|(name, value)| format!("ENV {name}={}\n", quoted(value))),
            );
        }
        let part = (toolchains.len() > 1).then_some(*name);
        let command = serde_json::json!(
            ["sh", script::FILE]
                .into_iter()
                .chain(part)
                .collect::<Vec<_>>()
        );
        if is_own {
            stage += &format!("ENTRYPOINT []\nCMD {command}\n");
        } else {
            stage += &format!("RUN {command}\n");
            earlier = Some(name_last_stage(
                &mut stage,
                &format!("with-{}", name.to_ascii_lowercase()),
            ));
        }
        stages += &format!("\n{stage}");
    }
    let head = [
        &format!(
            "Repeats {}, as seen with {}.",
            subject.cell.id,
            subject.compiler()
        ),
        "It installs the packages of today, which may be newer than those in the report.",
        "  docker build -t repro . && docker run --rm repro",
    ];
    files.insert(
        FILE.into(),
        Blob::new(format!(
            "{}\n{bases}{stages}",
            head.map(script::comment).concat()
        )),
    );
    files
}

fn quoted(value: &str) -> String {
    let escaped = value
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('$', r"\$")
        .replace('\n', " ");
    if escaped.is_empty() || escaped.contains([' ', '\t', '\\', '\'']) {
        format!("\"{escaped}\"")
    } else {
        escaped
    }
}

fn install(packages: &[impl AsRef<str>]) -> String {
    format!(
        "RUN apt-get update \\\n && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {}\n",
        shell_line(packages)
    )
}

fn on_host(subject: Subject, toolchain: &str, base: &str) -> String {
    let record = subject.run.toolchains.get(toolchain);
    let family = record.and_then(|record| record.family);
    let DebianCompiler { packages, cc, cxx } =
        family::about(family.unwrap_or(family::USUAL)).debian;
    let banner = record.map_or("", |record| &record.banner);
    let variables = script::environment(subject, toolchain).into_keys();
    let settings = variables.map(|name| {
        format!(
            "ENV {name}={}\n",
            if name.starts_with("CC") { cc } else { cxx }
        )
    });
    format!(
        "FROM ${{{base}}}\n{}{}{}",
        script::comment(&format!(
            "The cell used a compiler outside any image: {banner}. Debian's stands in."
        )),
        install(packages),
        settings.collect::<String>()
    )
}

fn expand(text: &str, values: &BTreeMap<String, String>) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$(?:\{(\w+)(?::-([^}]*))?\}|(\w+))").expect("a valid pattern")
    });
    let value = |found: &Captures| {
        let name = found
            .get(1)
            .or(found.get(3))
            .map_or("", |name| name.as_str());
        let set = values.get(name).filter(|value| !value.is_empty()).cloned();
        set.or_else(|| found.get(2).map(|default| default.as_str().into()))
            .unwrap_or_default()
    };
    VARIABLE.replace_all(text, value).into()
}

/// The image that a recipe starts from, and its Dockerfile with every argument's value written in.
/// That image becomes the argument `base`, because recipes that share a file cannot share arguments.
fn resolved(recipe: &Recipe, repository: &str, base: &str) -> (Option<String>, String) {
    let source = recipe.files.get(FILE).map(Blob::text).unwrap_or_default();
    let (mut values, mut image, mut text) =
        (BTreeMap::<String, String>::new(), None, String::new());
    for line in dockerfile::lines(&source) {
        if let Some(arguments) = dockerfile::arguments(line) {
            for argument in &arguments {
                let (name, default) = (argument.name.as_str(), argument.default.as_deref());
                let suite = values
                    .get("SUITE")
                    .or(recipe.args.get("SUITE"))
                    .filter(|_| name == "BASE");
                let value = recipe
                    .args
                    .get(name)
                    .cloned()
                    .or(suite.map(|suite| format!("{repository}:{suite}")));
                match (image.is_some(), value, default) {
                    (false, value, default) => {
                        values.insert(
                            name.into(),
                            value.unwrap_or(expand(default.unwrap_or(""), &values)),
                        );
                    }
                    (true, Some(value), _) => text += &format!("ARG {name}={}\n", quoted(&value)),
                    (true, None, Some(default)) => {
                        text += &format!("ARG {name}=\"{}\"\n", default.replace('"', "\\\""))
                    }
                    (true, None, None) => {
                        let value = values.get(name).map(|value| format!("={}", quoted(value)));
                        text += &format!("ARG {name}{}\n", value.unwrap_or_default());
                    }
                }
            }
        } else if let Some(rest) = instruction(line, "FROM") {
            let mut words: Vec<String> = expand(rest, &values)
                .split_whitespace()
                .map(String::from)
                .collect();
            if let (None, Some(word)) = (
                &image,
                words.iter_mut().find(|word| !word.starts_with("--")),
            ) {
                image = Some(std::mem::replace(word, format!("${{{base}}}")));
            }
            text += &format!("FROM {}\n", words.join(" "));
        } else if image.is_some() {
            text += &format!("{line}\n");
        }
    }
    (image, text)
}

/// The name of the last stage, which is given `name` if it has none.
fn name_last_stage(stage: &mut String, name: &str) -> String {
    let mut lines: Vec<String> = stage.lines().map(String::from).collect();
    let Some(from) = lines
        .iter_mut()
        .rfind(|line| instruction(line, "FROM").is_some())
    else {
        return name.into();
    };
    if let [.., word, own] = from.split_whitespace().collect::<Vec<_>>()[..]
        && word.eq_ignore_ascii_case("AS")
    {
        return own.into();
    }
    *from += &format!(" AS {name}");
    *stage = lines.join("\n") + "\n";
    name.into()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn resolve(dockerfile: &str, args: &[(&str, &str)]) -> (Option<String>, String) {
        let args = args
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        let files = [(FILE.into(), Blob::new(dockerfile))].into();
        resolved(
            &Recipe {
                folder: "c".into(),
                files,
                args,
            },
            "mirror/debian",
            "BASE_X",
        )
    }

    #[test]
    fn arguments_are_written_in() {
        let recipe = "# about\nARG SUITE=sid\nARG BASE=debian:${SUITE}\nFROM ${BASE}\nARG SUITE\narg V=1 W=2\nRUN x $V\n";
        let (image, text) = resolve(recipe, &[("SUITE", "trixie"), ("V", "a $b")]);
        assert_eq!(image.as_deref(), Some("mirror/debian:trixie"));
        assert_eq!(
            text,
            "FROM ${BASE_X}\nARG SUITE=trixie\nARG V=\"a \\$b\"\nARG W=\"2\"\nRUN x $V\n"
        );
    }

    #[test]
    fn only_the_first_stage_takes_the_base() {
        let (image, mut text) = resolve(
            "ARG T\nFROM --platform=p a:${T:-1} AS one\nFROM b:2$T\n",
            &[],
        );
        assert_eq!(image.as_deref(), Some("a:1"));
        assert_eq!(name_last_stage(&mut text, "two"), "two");
        assert_eq!(name_last_stage(&mut text, "three"), "two");
        assert_eq!(
            text,
            "FROM --platform=p ${BASE_X} AS one\nFROM b:2 AS two\n"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_recipe_gives_a_base_exactly_when_it_uses_one(recipe in r#"((ARG|FROM|RUN) [A-C$é{}:="' -]{0,12}\n){0,6}"#) {
            let (image, text) = resolve(&recipe, &[("A", "1")]);
            prop_assert_eq!(image.is_some(), text.contains("${BASE_X}"));
        }
    }
}
