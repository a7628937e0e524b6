//! The JSON files by which the steps of selection, which may be separate processes, pass on their work.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sievert_model::failure::Failure;

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&bytes).map_err(|error| {
        let failure = Failure::usage(format!("cannot read {}: {error}", path.display()));
        failure.help("something has changed this file of Sievert's; run the tests again").into()
    })
}

/// Writes the file in a folder that exists.
pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    fs::write(path, serde_json::to_vec(value)?).with_context(|| format!("cannot write {}", path.display()))
}
