//! The files that a scan's reports go to.

use std::path::PathBuf;

use super::{Scan, markdown, sarif};
use crate::report::{Result, files};

pub struct Destinations {
    pub sarif: Option<PathBuf>,
    pub markdown: Option<PathBuf>,
    pub html: PathBuf,
}

impl Destinations {
    /// One file that cannot be written does not cost the others.
    pub fn write(&self, scan: &Scan) -> Result<()> {
        let mut results = Vec::new();
        if let Some(path) = &self.sarif {
            results.push(files::write(path, sarif::render(scan).as_bytes()));
        }
        if let Some(path) = &self.markdown {
            results.push(files::write(path, markdown::render(scan).as_bytes()));
        }
        results.push(
            scan.html()
                .and_then(|html| files::write(&self.html, html.as_bytes())),
        );
        results.into_iter().collect()
    }
}
