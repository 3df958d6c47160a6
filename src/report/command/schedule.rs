//! The files that `schedule` made.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::model::FORMAT;

#[derive(Serialize)]
pub struct File {
    pub path: &'static str,
    pub contents: String,
}

pub struct Schedule {
    pub files: Vec<File>,
    /// Files that were written to a folder are not printed as well.
    pub written: bool,
}

impl Schedule {
    pub fn json(&self) -> Value {
        json!({ "format": FORMAT, "files": self.files })
    }

    pub fn render(&self) -> String {
        if self.written {
            return String::new();
        }
        if let [only] = &self.files[..] {
            return only.contents.clone();
        }
        self.files
            .iter()
            .map(|file| format!("# {}\n{}", file.path, file.contents))
            .join("\n")
    }
}
