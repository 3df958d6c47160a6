//! Reads the files in which a build describes itself.

use std::{fs, path::Path};

use serde::de::DeserializeOwned;

use super::Error;
use crate::input::saved::decoded;

pub fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = fs::read(path).map_err(Error::reading(path))?;
    Ok(decoded(&bytes).into())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(Error::reading(path))?;
    serde_json::from_str(&decoded(&bytes)).map_err(|error| Error::in_json(path, &error))
}
