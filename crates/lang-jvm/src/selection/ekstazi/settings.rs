//! Reads `.ekstazirc`, and turns its keys into Sievert's settings.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs, io};

use anyhow::{Context, Result};
use encoding_rs::{UTF_8, WINDOWS_1252};
use java_properties::PropertiesIter;
use regex::Regex;
use sievert_model::failure::Failure;
use sievert_store::place;

use crate::selection::setup::JvmSetup;

const FILE_NAME: &str = ".ekstazirc";
const STORE_KEY: &str = "root.dir";

/// Applies `.ekstazirc` of the home folder, then that of the root. It moves the store only if the user has not.
pub fn configure(setup: &mut JvmSetup) -> Result<()> {
    let root = &setup.common.root;
    let mut keys = BTreeMap::new();
    if let Some(home) = env::home_dir() {
        keys.extend(read(&home.join(FILE_NAME))?);
    }
    keys.extend(read(&root.join(FILE_NAME))?);
    if place::chosen_folder(&setup.common.store_dir) != root.join(place::DEFAULT_FOLDER) {
        keys.remove(STORE_KEY);
    }
    for (key, value) in &keys {
        Setting { key, value: value.trim() }.apply(setup)?;
    }
    Ok(())
}

/// Applies the Maven plugin's `xargs`, which reads `key=value,key=value`.
pub(in crate::selection) fn configure_from_list(setup: &mut JvmSetup, list: &str) -> Result<()> {
    for (key, value) in list.split(',').filter_map(|pair| pair.split_once('=')) {
        Setting { key: key.trim(), value: value.trim() }.apply(setup)?;
    }
    Ok(())
}

/// The keys and values of a properties file. A file that does not exist has none.
fn read(path: &Path) -> Result<BTreeMap<String, String>> {
    let mut keys = BTreeMap::new();
    let text = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(keys),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let unreadable = Failure::usage(format!("cannot read {}", path.display()));
    if text.contains(&0) {
        return Err(unreadable.detail("it is not plain text; it may be UTF-16").help("save it as UTF-8").into());
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    // Editors save UTF-8, and Java's own format is Latin-1. The JDK's resource bundles take both in this way.
    let encoding = if str::from_utf8(text).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let parsed = PropertiesIter::new_with_encoding(text, encoding).read_into(|key, value| {
        keys.insert(key, value);
    });
    parsed.map_err(|error| unreadable.detail(error.to_string()).help("correct that line"))?;
    Ok(keys)
}

struct Setting<'a> {
    key: &'a str,
    value: &'a str,
}

impl Setting<'_> {
    /// A key that means nothing to Sievert is passed over.
    fn apply(&self, setup: &mut JvmSetup) -> Result<(), Failure> {
        let options = &mut setup.common.options;
        let rules = &mut setup.ekstazi;
        match self.key {
            STORE_KEY => {
                let folder = self.value.strip_prefix("file:").unwrap_or(self.value);
                if !folder.is_empty() {
                    setup.common.store_dir = place::own_folder(&setup.common.root.join(folder));
                }
            }
            "force.all" => options.all |= self.switch()?,
            "hash.without.debuginfo" => options.line_numbers |= !self.switch()?,
            "x.dependencies.save" | "x.instrument.code" => options.no_collect |= !self.switch()?,
            "x.enabled" if !self.switch()? => {
                options.all = true;
                options.no_collect = true;
            }
            "dependencies.append" => rules.append = self.switch()?,
            "dependencies.ignored.paths" => rules.ignored_urls = self.pattern()?,
            "dependencies.nio.excludes" => rules.excluded_paths = self.pattern()?,
            "dependencies.nio.includes" => rules.included_paths = self.pattern()?,
            "selection.includes" => rules.selected = self.prefixes(),
            "selection.excludes" => rules.exempt = self.prefixes(),
            _ => {}
        }
        Ok(())
    }

    fn switch(&self) -> Result<bool, Failure> {
        self.value.to_lowercase().parse().map_err(|_| self.must_be("true or false"))
    }

    /// `None` for an empty value.
    fn pattern(&self) -> Result<Option<String>, Failure> {
        if let Err(error) = Regex::new(self.value) {
            return Err(self.must_be("a regular expression without look-around").detail(error.to_string()));
        }
        Ok((!self.value.is_empty()).then(|| self.value.to_owned()))
    }

    fn prefixes(&self) -> Vec<String> {
        self.value.split(':').map(str::trim).filter(|prefix| !prefix.is_empty()).map(Into::into).collect()
    }

    fn must_be(&self, what: &str) -> Failure {
        Failure::usage(format!("`{}` of {FILE_NAME} must be {what}, not `{}`", self.key, self.value))
    }
}
