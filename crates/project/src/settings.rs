//! `sievert.toml`: global flags at the top, and one table per command, with keys named as its flags.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sievert_model::failure::Failure;
use sievert_model::layers::{Lists, Merge};
use sievert_model::options::Options;

pub const FILE_NAME: &str = "sievert.toml";

/// The fields of [`Settings`].
pub const TOP_LEVEL_KEYS: [&str; 5] = ["store", "session", "jobs", "mutate", "test"];

/// The content of `sievert.toml`. A command's table is only checked when that command asks for it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Settings {
    pub store: Option<PathBuf>,
    pub session: Option<String>,
    pub jobs: Option<NonZeroUsize>,
    #[serde(default)]
    mutate: toml::Table,
    #[serde(default)]
    test: toml::Table,
}

impl Settings {
    /// Reads the settings of the project at `root`. A project without the file has the defaults.
    pub fn load(root: &Path) -> Result<Self> {
        match fs::read_to_string(root.join(FILE_NAME)) {
            Ok(text) => Ok(Self::parse(&text)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => {
                let failure = Failure::usage(format!("cannot read {FILE_NAME}: {error}"));
                Err(failure.help("make it a readable file, saved as UTF-8").into())
            }
        }
    }

    fn parse(text: &str) -> Result<Self, Failure> {
        let table: toml::Table = toml::from_str(text).map_err(|error| unreadable(FILE_NAME, &error))?;
        check_keys(&table, &TOP_LEVEL_KEYS, FILE_NAME)
            .map_err(|failure| failure.detail("a command's settings go under its table, [mutate] or [test]"))?;
        // Unlike the table, the text gives errors with a line number.
        toml::from_str(text).map_err(|error| unreadable(FILE_NAME, &error))
    }

    /// The `[mutate]` table, overridden by each of `layers` in turn.
    pub fn mutate(&self, layers: &[&Options]) -> Result<Options> {
        let place = format!("[mutate] of {FILE_NAME}");
        let defaults = defaults_by_key::<Options>()?;
        check_keys(&self.mutate, &names_of(&defaults), &place)?;

        let mut options = Options::default();
        // Each setting is read alone, since serde does not name the key of a wrong value in a flattened struct.
        for (key, value) in &self.mutate {
            let stands_for_a_list = defaults[key].is_array() && !value.is_array();
            let value = if stands_for_a_list { toml::Value::Array(vec![value.clone()]) } else { value.clone() };
            let setting: Options = toml::Table::from_iter([(key.clone(), value)]).try_into().map_err(|error| {
                Failure::usage(format!("the setting `{key}` in {place} is wrong"))
                    .detail(error.message())
                    .help("`sievert mutate --help` describes each setting")
            })?;
            options.merge(&setting, Lists::Replace);
        }
        for layer in layers {
            options.merge(layer, Lists::Replace);
        }
        Ok(options)
    }

    /// The `[test]` table. Its type belongs to selection, which lies above this crate.
    pub fn test<T: Default + Serialize + DeserializeOwned>(&self) -> Result<T> {
        let place = format!("[test] of {FILE_NAME}");
        check_keys(&self.test, &names_of(&defaults_by_key::<T>()?), &place)?;
        Ok(self.test.clone().try_into().map_err(|error| unreadable(&place, &error))?)
    }

    /// Refuses a misspelt key in any table `[test.GROUP.NAME]`, each of which is read as a `T`.
    pub fn check_test_group<T: Default + Serialize>(&self, group: &str) -> Result<()> {
        let defaults = defaults_by_key::<T>()?;
        for (name, value) in self.test.get(group).and_then(toml::Value::as_table).into_iter().flatten() {
            if let Some(table) = value.as_table() {
                check_keys(table, &names_of(&defaults), &format!("[test.{group}.{name}] of {FILE_NAME}"))?;
            }
        }
        Ok(())
    }
}

/// Unlike TOML, JSON has a value for a setting that is absent, so every setting is a key of this map.
type Defaults = serde_json::Map<String, serde_json::Value>;

fn defaults_by_key<T: Default + Serialize>() -> serde_json::Result<Defaults> {
    serde_json::from_value(serde_json::to_value(T::default())?)
}

fn names_of(defaults: &Defaults) -> Vec<&str> {
    defaults.keys().map(String::as_str).collect()
}

/// Refuses a key that is not `known`, and suggests the nearest one that is.
fn check_keys(table: &toml::Table, known: &[&str], place: &str) -> Result<(), Failure> {
    match table.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(Failure::unknown("setting", key, known.iter().copied()).detail(format!("in {place}"))),
        None => Ok(()),
    }
}

fn unreadable(place: &str, error: &toml::de::Error) -> Failure {
    Failure::usage(format!("cannot read {place}"))
        .detail(error.to_string().trim_end())
        .help(format!("correct {FILE_NAME}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mutate(text: &str, layers: &[&Options]) -> Result<Options, Failure> {
        Settings::parse(text)?.mutate(layers).map_err(|error| error.downcast().unwrap())
    }

    #[test]
    fn flags_replace_only_the_settings_that_they_give() {
        let mut flags = Options::default();
        flags.subject.test = vec!["./b".into()];
        let options = mutate("[mutate]\ntest = ['./a']\nmin-score = 80\nresearch = true", &[&flags]).unwrap();
        assert_eq!(options.subject.test, ["./b"]);
        assert_eq!(options.execution.min_score, Some(80.0));
        assert!(options.execution.research);
    }

    #[test]
    fn one_value_stands_for_a_list_of_one() {
        assert_eq!(mutate("[mutate]\nexclude = 'old'", &[]).unwrap().subject.exclude, ["old"]);
    }

    #[test]
    fn a_wrong_key_or_value_is_named() {
        let failure = mutate("job = 2", &[]).unwrap_err();
        assert_eq!(failure.help.unwrap(), "did you mean `jobs`?");
        let failure = mutate("[mutate]\nmin_score = 2", &[]).unwrap_err();
        assert_eq!(failure.help.unwrap(), "did you mean `min-score`?");
        let failure = mutate("[mutate]\nmin-score = 'high'", &[]).unwrap_err();
        assert_eq!(failure.message, "the setting `min-score` in [mutate] of sievert.toml is wrong");
        assert!(failure.details[0].contains("high"));
    }
}
