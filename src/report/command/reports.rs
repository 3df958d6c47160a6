//! Where `report` wrote a run's reports.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::model::text::printable;

pub struct ReportFiles {
    pub run: String,
    pub html: PathBuf,
    pub markdown: PathBuf,
    pub junit: PathBuf,
}

impl ReportFiles {
    pub fn json(&self) -> Value {
        json!({
            "run": self.run,
            "html": self.html.to_string_lossy(),
            "markdown": self.markdown.to_string_lossy(),
            "junit": self.junit.to_string_lossy(),
        })
    }

    pub fn render(&self) -> String {
        let text = format!(
            "HTML      {}\nMarkdown  {}\nJUnit     {}\n",
            self.html.display(),
            self.markdown.display(),
            self.junit.display()
        );
        printable(&text).into()
    }
}
