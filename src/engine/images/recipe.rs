//! What goes into one image, and the tag that stands for it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io,
};

use super::{Image, PARENT_LABEL, RECIPE_LABEL, TOOLCHAINS};
use crate::{
    engine::folder,
    model::{
        Blob, Files, Fingerprint, ImageSettings, Recipe, RecipeRecord, short, text::shell_line,
    },
};

/// Without this, apt only warns when it cannot reach a mirror, and carries on with its old lists.
pub const APT_UPDATE: &str = "apt-get -o APT::Update::Error-Mode=any update";

pub struct Build {
    pub files: Files,
    pub args: BTreeMap<String, String>,
    /// The Debian suite whose base image goes in as the argument `BASE`.
    pub suite: Option<String>,
    pub labels: HashMap<String, String>,
    digest: String,
}

impl Build {
    pub fn of(recipe: &Recipe, settings: &ImageSettings) -> Self {
        let declared = declared_args(&recipe.files);
        let takes_base = declared.contains_key("BASE") && !recipe.args.contains_key("BASE");
        let suite = recipe
            .args
            .get("SUITE")
            .or(declared.get("SUITE"))
            .filter(|suite| takes_base && !suite.is_empty());
        let record = record(recipe, settings, &[]);
        Self {
            files: recipe.files.clone(),
            args: recipe.args.clone(),
            suite: suite.cloned(),
            labels: [(
                RECIPE_LABEL.into(),
                serde_json::to_string(&record).unwrap_or_default(),
            )]
            .into(),
            digest: record.digest,
        }
    }

    /// A layer of its own, so that the image below is shared and its Dockerfile needs no say in it.
    pub fn packages(parent: &Image, packages: &[String]) -> Self {
        let packages: BTreeSet<_> = packages.iter().collect();
        let layer = Self::apt_layer(
            parent,
            &format!(
                "install --no-install-recommends -- {}",
                shell_line(packages)
            ),
        );
        Self {
            labels: [(PARENT_LABEL.into(), parent.id.clone())].into(),
            ..layer
        }
    }

    /// Brings the packages of the base image up to date too.
    pub fn upgrade(parent: &Image) -> Self {
        Self::apt_layer(parent, "dist-upgrade --no-install-recommends")
    }

    fn apt_layer(parent: &Image, action: &str) -> Self {
        let script = format!(
            "{APT_UPDATE} && DEBIAN_FRONTEND=noninteractive apt-get -y {action} && apt-get clean"
        );
        let dockerfile = Blob::new(format!(
            "FROM {}\nUSER root\nRUN {}\n",
            parent.id,
            serde_json::json!(["sh", "-c", script])
        ));
        let digest = short(dockerfile.digest());
        Self {
            files: [("Dockerfile".into(), dockerfile)].into(),
            args: BTreeMap::new(),
            suite: None,
            labels: HashMap::new(),
            digest,
        }
    }

    pub fn tag(&self) -> String {
        format!("{TOOLCHAINS}:{}", self.digest)
    }

    /// Whether apt is all that the Dockerfile fetches with, so that its packages say all about the image.
    pub fn is_only_packages(&self) -> bool {
        const FETCHERS: [&str; 10] = [
            "curl", "wget", "git", "svn", "pip", "pip3", "conda", "spack", "ADD", "--from",
        ];
        self.files.values().all(|file| {
            let text = file.text();
            let code = text
                .lines()
                .filter(|line| !line.trim_start().starts_with('#'));
            !code
                .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '-'))
                .any(|word| FETCHERS.contains(&word))
        })
    }

    /// The build context. It carries no time or owner, so that the engine's layer cache knows it again.
    pub fn context(&self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, blob) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(blob.bytes().len() as u64);
            header.set_mode(if folder::is_program(blob) {
                0o755
            } else {
                0o644
            });
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(folder::KEPT_TIME);
            archive.append_data(&mut header, path, blob.bytes())?;
        }
        archive.into_inner()
    }
}

pub fn record(recipe: &Recipe, settings: &ImageSettings, packages: &[String]) -> RecipeRecord {
    let digest = Fingerprint::default()
        .add_files(&recipe.files)
        .add_all(recipe.args.iter().flat_map(|(name, value)| [name, value]))
        .add(&settings.repository)
        .add_all(packages.iter().collect::<BTreeSet<_>>())
        .finish();
    RecipeRecord {
        folder: recipe.folder.clone(),
        args: recipe.args.clone(),
        digest: short(digest),
    }
}

pub fn in_labels(labels: &HashMap<String, String>) -> Option<RecipeRecord> {
    serde_json::from_str(labels.get(RECIPE_LABEL)?).ok()
}

/// The arguments that come before the Dockerfile's first `FROM`, with their defaults.
fn declared_args(files: &Files) -> BTreeMap<String, String> {
    let text = files.get("Dockerfile").map(Blob::text).unwrap_or_default();
    let instructions = text
        .trim_start_matches('\u{feff}')
        .lines()
        .filter_map(|line| line.trim().split_once(char::is_whitespace));
    instructions
        .take_while(|(word, _)| !word.eq_ignore_ascii_case("FROM"))
        .filter(|(word, _)| word.eq_ignore_ascii_case("ARG"))
        .flat_map(|(_, rest)| shlex::split(rest).unwrap_or_default())
        .map(|arg| {
            arg.split_once('=')
                .map_or((arg.clone(), String::new()), |(name, value)| {
                    (name.into(), value.into())
                })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(dockerfile: &str, args: &[(&str, &str)]) -> Build {
        let args = args
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        let files = [("Dockerfile".into(), Blob::new(dockerfile))].into();
        Build::of(
            &Recipe {
                folder: "c".into(),
                files,
                args,
            },
            &ImageSettings::default(),
        )
    }

    #[test]
    fn a_base_is_supplied_only_to_a_recipe_that_takes_one() {
        let takes = "arg SUITE=\"sid\"\r\nARG BASE=debian:${SUITE}\r\nFROM ${BASE}\r\n";
        assert_eq!(build(takes, &[]).suite.as_deref(), Some("sid"));
        assert_eq!(
            build(takes, &[("SUITE", "trixie")]).suite.as_deref(),
            Some("trixie")
        );
        assert_eq!(build(takes, &[("BASE", "mine")]).suite, None);
        assert_eq!(
            build("FROM mine\nARG BASE\n", &[("SUITE", "sid")]).suite,
            None
        );
    }

    #[test]
    fn a_recipe_that_fetches_sources_is_more_than_its_packages() {
        assert!(
            build("# not from git\nFROM x\nRUN apt-get install -y g++", &[]).is_only_packages()
        );
        assert!(!build("FROM x\nRUN cd /src&&git pull", &[]).is_only_packages());
    }
}
