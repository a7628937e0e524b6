//! The variables that a test framework, or one of its tests, runs with.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::test::Invocation;

use super::Ask;

/// Variables by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    /// Shells set these as they go, whatever a project says.
    const OF_SHELLS: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];

    pub fn of_sievert() -> Self {
        let text = |text: OsString| text.to_string_lossy().into_owned();
        Self(std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect())
    }

    /// What a command in `folder` gets, which in a private copy is not what Sievert has.
    pub fn of_commands(folder: &Path, ask: Ask) -> Result<Self> {
        Ok(Self::parse(&ask(&Invocation::new(["env", "-0"], folder))?))
    }

    /// Reads what `env -0` prints.
    pub fn parse(printed: &[u8]) -> Self {
        let text = String::from_utf8_lossy(printed);
        let settings = text.split('\0').filter_map(|setting| setting.split_once('='));
        let kept = settings.filter(|(name, _)| !Self::OF_SHELLS.contains(name));
        Self(kept.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// What turns `base` into this, in the form that an [`Invocation`] takes.
    pub fn changes_from(&self, base: &Self) -> Vec<(String, Option<String>)> {
        let names: BTreeSet<&String> = self.0.keys().chain(base.0.keys()).collect();
        let counts = |name: &&String| !Self::OF_SHELLS.contains(&name.as_str());
        let changed = names.into_iter().filter(counts).filter(|name| self.0.get(*name) != base.0.get(*name));
        changed.map(|name| (name.clone(), self.0.get(name).cloned())).collect()
    }

    /// Sets a variable, or unsets it for `None`.
    pub fn change(&mut self, name: &str, value: Option<String>) {
        match value {
            Some(value) => self.0.insert(name.to_owned(), value),
            None => self.0.remove(name),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_leave_out_what_shells_set() {
        let base = Environment::parse(b"SAME=1\0GONE=1\0PWD=/a\0");
        let changed = Environment::parse(b"SAME=1\0NEW=a=b\0PWD=/b\0");
        assert_eq!(changed.changes_from(&base), [("GONE".into(), None), ("NEW".into(), Some("a=b".into()))]);
    }
}
