//! The settings of selection on the JVM: those of any runner, and those that only a JVM has.

use anyhow::Result;
use globset::GlobSet;
use serde::{Deserialize, Serialize};
use sievert_model::record::Checksum;
use sievert_select::checksums;
use sievert_select::options::{self, SelectionSetup, TestOptions};

use super::ekstazi::EkstaziRules;
use crate::jars::{self, Jars};

/// Variables that differ from one shell or run to the next. They still count for a test that asks for them by name.
const VOLATILE_VARIABLES: &[&str] = &[
    "_",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "SIEVERT_*",
    "MAVEN_CMD_LINE_ARGS",
    "JAVA_MAIN_CLASS_*",
    "SSH_*",
    "TERM_SESSION_ID",
    "TMUX*",
    "WINDOWID",
    "COLUMNS",
    "LINES",
    "XDG_SESSION_ID",
];

/// Assertion libraries keep their defaults in static fields, which would link every test to all before it.
const STATELESS_CLASSES: &[&str] = &["org.assertj.*", "org.hamcrest.*", "com.google.common.truth.*", "kotlin.test.*"];

/// All that an analysis needs besides its launch. A wrapped command's hooks get it from the wrapping Sievert.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JvmSetup {
    #[serde(flatten)]
    pub common: SelectionSetup,
    pub ekstazi: EkstaziRules,
    /// `None` until they are needed, and where the JVM has its agent already.
    pub jars: Option<Jars>,
}

impl JvmSetup {
    pub fn new(common: SelectionSetup) -> Self {
        Self { common, ekstazi: EkstaziRules::default(), jars: None }
    }

    /// The checksum of the rules by which tests are recorded.
    pub fn rules_checksum(&self) -> Result<Checksum> {
        checksums::rules_checksum(&self.common.options, jars::VERSION, &self.ekstazi)
    }
}

/// The user's globs, joined with those that every JVM needs.
pub(super) struct JvmPatterns {
    /// The variables that do not count for a test that lists them all.
    pub(super) volatile_variables: GlobSet,
    /// The classes whose static fields link no tests.
    pub(super) stateless_classes: GlobSet,
}

impl JvmPatterns {
    pub(super) fn new(options: &TestOptions) -> Result<Self> {
        Ok(Self {
            volatile_variables: options::compile("ignore-env", &options.ignore_env, VOLATILE_VARIABLES)?,
            stateless_classes: options::compile("ignore-state", &options.ignore_state, STATELESS_CLASSES)?,
        })
    }
}
