//! The generated blocks of `docs/reference/settings.md`.
//!
//! The keys and their types come from the types that read `sievert.toml`. Their meanings come from the flags.

use clap::{Arg, Command};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sievert_project::settings::{Settings, TOP_LEVEL_KEYS};

use super::flags::meaning;

type MutateTable = sievert_model::options::Options;
type TestTable = sievert_select::options::TestOptions;
type NamedTestTable = sievert_select::options::NamedTest;

const TABLE_HEAD: &str = "| Key | Type | Meaning |\n|---|---|---|\n";

/// The global flags that can also stand above the first table.
pub fn top_level_table(sievert: &Command) -> String {
    let mut table = String::from(TABLE_HEAD);
    for flag in sievert.get_arguments() {
        let key = key_of(flag);
        if TOP_LEVEL_KEYS.contains(&key) {
            table += &row(flag, type_of::<Settings>(key).unwrap());
        }
    }
    table
}

pub fn test_table(sievert: &Command) -> String {
    table_of::<TestTable>(sievert.find_subcommand("test").unwrap())
}

pub fn mutate_table(sievert: &Command) -> String {
    table_of::<MutateTable>(sievert.find_subcommand("mutate").unwrap())
}

/// The keys that no generated table describes.
pub fn keys_without_flag(sievert: &Command) -> Vec<String> {
    let mut keys = keys_of(&NamedTestTable::default());
    keys.extend(undescribed_keys::<TestTable>(sievert.find_subcommand("test").unwrap()));
    keys.extend(undescribed_keys::<MutateTable>(sievert.find_subcommand("mutate").unwrap()));
    keys
}

/// A row for each key of `Table` that is also a flag of `command`, in the order of the flags.
fn table_of<Table: Default + Serialize + DeserializeOwned>(command: &Command) -> String {
    let keys = keys_of(&Table::default());
    let mut table = String::from(TABLE_HEAD);
    for flag in command.get_arguments() {
        let key = key_of(flag);
        if keys.iter().any(|known| known == key) {
            table += &row(flag, type_of::<Table>(key).unwrap_or("string"));
        }
    }
    table
}

fn undescribed_keys<Table: Default + Serialize>(command: &Command) -> Vec<String> {
    let mut keys = keys_of(&Table::default());
    keys.retain(|key| !command.get_arguments().any(|flag| key_of(flag) == key));
    keys
}

fn row(flag: &Arg, type_name: &str) -> String {
    format!("| `{}` | {type_name} | {} |\n", key_of(flag), meaning(flag))
}

/// A setting is named as its flag, or as the field that holds a positional argument.
fn key_of(flag: &Arg) -> &str {
    flag.get_long().unwrap_or(flag.get_id().as_str())
}

fn keys_of(table: &impl Serialize) -> Vec<String> {
    let Ok(Value::Object(fields)) = serde_json::to_value(table) else { panic!("a table of settings is a structure") };
    fields.keys().cloned().collect()
}

/// Finds the type of `key` by offering `Table` a value of each. It is `None` for a key that takes only certain
/// strings.
fn type_of<Table: DeserializeOwned>(key: &str) -> Option<&'static str> {
    let samples = [
        ("list", json!([])),
        ("boolean", json!(true)),
        ("number", json!(1.5)),
        ("integer", json!(1)),
        ("string", json!("text")),
    ];
    for (type_name, sample) in samples {
        if serde_json::from_value::<Table>(json!({ key: sample })).is_ok() {
            return Some(type_name);
        }
    }
    None
}
