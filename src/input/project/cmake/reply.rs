//! The files in which CMake's file API answers a query for its code model.

use std::{fs, path::Path};

use serde::Deserialize;

use crate::input::project::{Error, Kind, reading::read_json};

#[derive(Deserialize)]
struct Index {
    objects: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    #[serde(default)]
    kind: String,
    json_file: String,
}

#[derive(Deserialize)]
pub struct CodeModel {
    pub paths: Paths,
    pub configurations: Vec<Configuration>,
}

#[derive(Deserialize, Default)]
pub struct Paths {
    pub source: String,
    pub build: String,
}

#[derive(Deserialize)]
pub struct Configuration {
    pub name: String,
    targets: Vec<Reference>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct DescribedTarget {
    pub name: String,
    pub id: String,
    r#type: String,
    pub paths: Paths,
    artifacts: Vec<Artifact>,
    pub sources: Vec<Source>,
    pub dependencies: Vec<Dependency>,
    pub link: Link,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Artifact {
    path: String,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    pub path: String,
    /// Only a source that is compiled has one.
    pub compile_group_index: Option<usize>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Dependency {
    pub id: String,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Link {
    pub language: String,
    pub command_fragments: Vec<Fragment>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Fragment {
    /// Some words, as a shell would read them.
    pub fragment: String,
    pub role: String,
}

impl CodeModel {
    /// From the newest reply in a folder. `None` if CMake was not asked.
    pub fn read(reply: &Path) -> Result<Option<Self>, Error> {
        let Ok(entries) = fs::read_dir(reply) else {
            return Ok(None);
        };
        let names = entries.flatten().map(|entry| entry.file_name());
        let indexes = names.filter(|name| name.as_encoded_bytes().starts_with(b"index-"));
        let Some(newest) = indexes.max() else {
            return Ok(None);
        };
        let index: Index = read_json(&reply.join(newest))?;
        let mut objects = index.objects.iter();
        let Some(model) = objects.find(|object| object.kind == "codemodel") else {
            return Ok(None);
        };
        read_json(&reply.join(&model.json_file)).map(Some)
    }
}

impl Configuration {
    /// The targets that compile or link something.
    pub fn read_targets(&self, reply: &Path) -> Result<Vec<(Kind, DescribedTarget)>, Error> {
        let mut targets = Vec::new();
        for reference in &self.targets {
            let target: DescribedTarget = read_json(&reply.join(&reference.json_file))?;
            if let Some(kind) = target.kind() {
                targets.push((kind, target));
            }
        }
        Ok(targets)
    }
}

impl DescribedTarget {
    pub fn kind(&self) -> Option<Kind> {
        match &*self.r#type {
            "EXECUTABLE" => Some(Kind::Executable),
            "SHARED_LIBRARY" => Some(Kind::Shared),
            "MODULE_LIBRARY" => Some(Kind::Module),
            "STATIC_LIBRARY" | "OBJECT_LIBRARY" => Some(Kind::Loose),
            _ => None,
        }
    }

    /// The one file that it makes, from the top of the build.
    pub fn file(&self) -> Option<&str> {
        if self.r#type == "OBJECT_LIBRARY" {
            return None;
        }
        Some(&self.artifacts.first()?.path)
    }
}
