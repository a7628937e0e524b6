//! Analyses a group of commands.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;

use anyhow::{Context, Result};

use super::Group;
use crate::analysis::{self, Decision, Reason};
use crate::checksums::Disk;
use crate::options::{self, Patterns, Setup};
use crate::step::with_store;
use sievert_model::record::{Checksum, Dependency, Fact, Kind, Records};
use sievert_model::test::Test;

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

/// The project and the environment as they are now.
pub struct Present<'a> {
    pub(super) disk: Disk<'a>,
}

impl<'a> Present<'a> {
    pub fn new(setup: &'a Setup, patterns: &'a Patterns) -> Self {
        Self { disk: Disk::for_processes(setup, patterns) }
    }

    pub fn records(&self, group: &Group) -> Result<Records> {
        with_store(&self.disk.setup.store_dir, |store| store.records(&group.suite))
    }

    /// Fills in the decisions. Returns a warning if a fault has every test run.
    pub fn decide(&self, group: &mut Group) -> Option<String> {
        let decided = self.records(group).and_then(|records| self.decisions(group, &records));
        let cause = decided.as_ref().err().map(|error| format!("{error:#}"));
        group.decisions = decided.unwrap_or_else(|error| {
            group.tests.iter().map(|listed| Decision::forced(&listed.test.name, &format!("{error:#}"))).collect()
        });
        cause.map(|cause| format!("running every test: {cause}"))
    }

    pub fn decisions(&self, group: &Group, records: &Records) -> Result<Vec<Decision>> {
        let mut decisions = group.analyse(records, self.checksums(group))?;
        for decision in decisions.iter_mut().filter(|decision| !decision.is_selected()) {
            if self.disk.setup.options.all {
                decision.reason = Reason::Forced("every test was asked for".into());
            } else if self.disk.patterns.always_run.is_match(&decision.test) {
                decision.reason = Reason::Forced("the settings say that it always runs".into());
            }
        }
        Ok(decisions)
    }

    /// The present checksum of anything on which a test of the group can depend.
    pub fn checksums(&self, group: &Group) -> impl Fn(&Dependency) -> Result<Checksum> + Sync {
        let tests: HashMap<_, _> = group.tests.iter().map(|listed| (listed.test.name.as_str(), &listed.test)).collect();
        move |dependency| match dependency.kind {
            Kind::Command => tests.get(&*dependency.name).map_or(Ok(Checksum::ABSENT), |test| self.command(test)),
            _ => self.checksum(dependency),
        }
    }

    fn checksum(&self, dependency: &Dependency) -> Result<Checksum> {
        if dependency.kind != Kind::Variable {
            if dependency.kind == Kind::Untraced {
                return Ok(Checksum::ABSENT);
            }
            return self.disk.of(dependency)?.with_context(|| format!("a command cannot depend on {dependency}"));
        }
        let wanted = options::compile("env", std::slice::from_ref(&dependency.name), &[])?;
        let counts = |name: &_| wanted.is_match(name) && !self.disk.patterns.ignore_env.is_match(name);
        let found: BTreeMap<_, _> = std::env::vars_os().filter(|(name, _)| counts(name)).collect();
        if found.is_empty() {
            return Ok(Checksum::ABSENT);
        }
        let of_text = |text: &OsString| match text.to_str() {
            Some(text) => self.portable(text),
            None => Checksum::of(text.as_encoded_bytes()),
        };
        Ok(Checksum::of_parts(found.iter().flat_map(|(name, value)| [of_text(name), of_text(value)])))
    }

    /// The same wherever the project lies.
    fn portable(&self, text: &str) -> Checksum {
        Checksum::of_parts(text.split(&*self.disk.setup.root.to_string_lossy()))
    }

    pub(super) fn command(&self, test: &Test) -> Result<Checksum> {
        Ok(self.portable(&serde_json::to_string(test)?))
    }

    /// What every test depends on.
    pub(super) fn launch(&self) -> Result<Vec<Fact>> {
        let variables = USUAL_VARIABLES.iter().copied().chain(self.disk.setup.options.env.iter().map(String::as_str));
        let dependencies = variables.map(|name| Dependency::new(Kind::Variable, name)).chain(Disk::of_settings());
        dependencies.map(|dependency| Ok(Fact { checksum: self.checksum(&dependency)?, dependency })).collect()
    }
}

impl Group {
    /// The decisions by the records alone, whatever the settings force.
    pub fn analyse(
        &self,
        records: &Records,
        checksum: impl Fn(&Dependency) -> Result<Checksum> + Sync,
    ) -> Result<Vec<Decision>> {
        analysis::analyse(records, &self.tests.iter().map(|listed| &*listed.test.name).collect::<Vec<_>>(), checksum)
    }
}
