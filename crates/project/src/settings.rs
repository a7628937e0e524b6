//! `sievert.toml`: global flags at the top, and one table per command, with keys named as its flags.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use sievert_model::failure::Failure;
use sievert_model::options::Options;

pub const FILE_NAME: &str = "sievert.toml";

#[derive(Clone, Debug, Default, Deserialize)]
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

    /// The `[mutate]` table, overridden by each of `layers` in turn.
    pub fn mutate(&self, layers: &[&Options]) -> Result<Options> {
        let Value::Object(defaults) = serde_json::to_value(Options::default())? else {
            unreachable!("options are a structure")
        };
        let mut merged = Map::new();
        for (key, value) in &self.mutate {
            let Some(default) = defaults.get(key) else {
                let failure = Failure::unknown("setting", key, defaults.keys().map(String::as_str));
                return Err(failure.detail(format!("in [mutate] of {FILE_NAME}")).into());
            };
            // One value may stand for a list of one.
            let value = serde_json::to_value(value)?;
            let value = if default.is_array() && !value.is_array() { Value::Array(vec![value]) } else { value };
            if let Err(error) =
                serde_json::from_value::<Options>(Value::Object(Map::from_iter([(key.clone(), value.clone())])))
            {
                let failure = Failure::usage(format!("the setting `{key}` in [mutate] of {FILE_NAME} is wrong"));
                return Err(failure
                    .detail(error.to_string())
                    .help("`sievert mutate --help` describes each setting")
                    .into());
            }
            merged.insert(key.clone(), value);
        }
        for layer in layers {
            let Value::Object(layer) = serde_json::to_value(layer)? else { unreachable!("options are a structure") };
            merged.extend(layer.into_iter().filter(|(key, value)| defaults.get(key) != Some(value)));
        }
        Ok(serde_json::from_value(Value::Object(merged))?)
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
