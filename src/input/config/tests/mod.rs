//! Farms written to a scratch folder and read back.

mod cases;
mod properties;
mod refusals;
mod selection;
mod snapshots;

use std::fs;

use super::*;

struct Farm(tempfile::TempDir);

impl Farm {
    fn new(files: &[(&str, &str)]) -> Self {
        let farm = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| farm.write(path, text));
        farm
    }

    fn path(&self, path: &str) -> std::path::PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    fn project(&self) -> Project {
        Project::find(self.0.path(), None).unwrap_or_else(|error| panic!("{error}"))
    }

    /// `line` is what follows `linkfarm run`.
    fn select(&self, line: &str) -> Result<Selected, String> {
        let mut request = Request::default();
        for word in line.split_whitespace() {
            let (list, items) = match word.split_once('=') {
                Some(("--toolchain", items)) => (&mut request.toolchains, items),
                Some(("--variant", items)) => (&mut request.variants, items),
                Some(("--profile", items)) => (&mut request.profiles, items),
                _ => (&mut request.arguments, word),
            };
            list.extend(items.split(',').map(String::from));
        }
        Project::find(self.0.path(), None)
            .and_then(|project| project.select(&request))
            .map_err(|e| e.to_string())
    }
}
