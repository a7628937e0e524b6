//! The present checksums of all that a command can depend on.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::time::Duration;

use anyhow::{Context, Result};
use sievert_model::record::{Checksum, Dependency, DependencyKind, Fact};
use sievert_model::test::Test;

use crate::checksums::{self, Disk, FileMode};
use crate::images::Images;
use crate::options::{self, SelectionSetup};

/// No system call shows that a variable is read. These are read by what every program contains or is started by.
const USUAL_VARIABLES: &[&str] = &[
    // They decide which programs and libraries a command gets, and a trace shows only where it looked last time.
    "PATH",
    "LD_*",
    "GLIBC_TUNABLES",
    // Sanitizers and other checkers.
    "*SAN_OPTIONS",
    "*SAN_SYMBOLIZER_PATH",
    "VALGRIND_*",
    "G_DEBUG",
    // Allocators.
    "MALLOC_*",
    "JE_MALLOC_CONF",
    "MIMALLOC_*",
    "TCMALLOC_*",
    "SCUDO_OPTIONS",
    "GLIBCXX_*",
    "G_SLICE",
    // The locale and the time zone.
    "LANG",
    "LANGUAGE",
    "LC_*",
    "LOCPATH",
    "NLSPATH",
    "GCONV_PATH",
    "TZ",
    "TZDIR",
];

/// The files, the compiled code and the environment, as commands find them now.
pub struct CommandWorld {
    pub(crate) disk: Disk,
    pub(crate) images: Box<dyn Images>,
    /// The user's limit for the tests that have none of their own.
    pub(super) timeout: Option<Duration>,
}

impl CommandWorld {
    /// `rules` comes from [`checksums::rules_checksum`].
    pub fn new(setup: &SelectionSetup, rules: Checksum, images: Box<dyn Images>) -> Result<Self> {
        let timeout = options::timeout(setup.options.timeout)?;
        Ok(Self { disk: Disk::new(setup, rules, FileMode::Whole)?, images, timeout })
    }

    pub fn setup(&self) -> &SelectionSetup {
        &self.disk.setup
    }

    /// The checksum of any dependency but a test's own command.
    pub(crate) fn checksum(&self, dependency: &Dependency) -> Result<Checksum> {
        match dependency.kind {
            DependencyKind::Untraced => return Ok(Checksum::ABSENT),
            DependencyKind::Variable => return self.of_variables(&dependency.name),
            _ => {}
        }
        if let Some(checksum) = self.disk.checksum(dependency)? {
            return Ok(checksum);
        }
        self.images.checksum(dependency)?.with_context(|| format!("a command cannot depend on {dependency}"))
    }

    pub(super) fn of_command(&self, test: &Test) -> Result<Checksum> {
        Ok(self.of_text(serde_json::to_string(test)?.as_ref()))
    }

    /// The facts on which every test depends.
    pub(super) fn launch_facts(&self) -> Result<Vec<Fact>> {
        let dependencies = self.variables().chain(checksums::of_settings());
        dependencies.map(|dependency| Ok(Fact { checksum: self.checksum(&dependency)?, dependency })).collect()
    }

    pub(super) fn configuration(&self) -> Vec<Dependency> {
        self.variables().chain([checksums::rules()]).collect()
    }

    /// The variables on which every test depends.
    fn variables(&self) -> impl Iterator<Item = Dependency> {
        let users_variables = self.setup().options.env.iter().map(String::as_str);
        USUAL_VARIABLES
            .iter()
            .copied()
            .chain(users_variables)
            .map(|glob| Dependency::new(DependencyKind::Variable, glob))
    }

    /// The checksum of all the environment variables whose names match.
    fn of_variables(&self, glob: &str) -> Result<Checksum> {
        let wanted = options::compile("env", &[glob.to_owned()], &[])?;
        let ignored = &self.disk.patterns.ignore_env;
        let found: BTreeMap<_, _> =
            std::env::vars_os().filter(|(name, _)| wanted.is_match(name) && !ignored.is_match(name)).collect();
        if found.is_empty() {
            return Ok(Checksum::ABSENT);
        }
        Ok(Checksum::of_parts(found.iter().flat_map(|(name, value)| [self.of_text(name), self.of_text(value)])))
    }

    /// A checksum that leaves out the project's root, so that it is the same wherever the project lies.
    fn of_text(&self, text: &OsStr) -> Checksum {
        match text.to_str() {
            Some(text) => Checksum::of_parts(text.split(&*self.setup().root.to_string_lossy())),
            None => Checksum::of(text.as_encoded_bytes()),
        }
    }
}
