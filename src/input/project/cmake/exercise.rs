//! Feeds any text to the readers of CMake's files.

use std::path::Path;

use super::{
    configuration::ConfigurationReader,
    generated,
    reply::{DescribedTarget, Paths},
};

pub fn files(text: &str) {
    generated::dependencies_in_makefile(text);
    generated::labels_in(text, Path::new("/build"), None);

    let described: Vec<DescribedTarget> = serde_json::from_str(text).unwrap_or_default();
    let targets: Vec<_> = described
        .into_iter()
        .filter_map(|target| Some((target.kind()?, target)))
        .collect();
    let paths = Paths {
        source: "/source".into(),
        build: "/build".into(),
    };
    let reader = ConfigurationReader::new(&paths, None, &targets, 0, &[]);
    for (kind, target) in &targets {
        reader.target(*kind, target);
    }
}
