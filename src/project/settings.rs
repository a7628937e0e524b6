//! `sievert.toml`: global flags at the top, and one table per command, with keys named as its flags.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::failure::Failure;

pub const FILE_NAME: &str = "sievert.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub store: Option<PathBuf>,
    pub session: Option<String>,
    pub jobs: Option<std::num::NonZeroUsize>,
    #[serde(default)]
    mutate: toml::Table,
    #[serde(default)]
    test: toml::Table,
}

impl Settings {
    /// A project without the file has the defaults.
    pub fn load(root: &Path) -> Result<Self> {
        match fs::read_to_string(root.join(FILE_NAME)) {
            Ok(text) => Ok(toml::from_str(&text).map_err(|error| explain(&error, None))?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error).context(format!("cannot read {FILE_NAME}")),
        }
    }

    /// The `[mutate]` table. `T` should deny unknown fields.
    pub fn mutate<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(self.mutate.clone().try_into().map_err(|error| explain(&error, Some("mutate")))?)
    }

    /// The `[test]` table. `T` should deny unknown fields.
    pub fn test<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(self.test.clone().try_into().map_err(|error| explain(&error, Some("test")))?)
    }
}

fn explain(error: &toml::de::Error, table: Option<&str>) -> Failure {
    let place = table.map_or(FILE_NAME.to_owned(), |table| format!("[{table}] of {FILE_NAME}"));
    // Serde words this error as: unknown field `a`, expected one of `b`, `c`
    let mut quoted = error.message().split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if error.message().starts_with("unknown field") => {
            let failure = Failure::unknown("setting", key, quoted).detail(format!("in {place}"));
            match table {
                Some(_) => failure,
                None => failure.detail("a command's settings go under its table, [mutate] or [test]"),
            }
        }
        _ => Failure::usage(format!("cannot read {place}"))
            .detail(error.to_string().trim_end())
            .help(format!("correct {FILE_NAME}")),
    }
}
