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

/// Variables that only say which run of a CI service this is, or where it can be found. They too count only by name.
/// Those that say what kind of run it is, such as `CI` and the branch, are not among them.
const VARIABLES_OF_ONE_RUN: &[&str] = &[
    "HOSTNAME",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID",
    // GitHub Actions
    "ACTIONS_*_TOKEN",
    "ACTIONS_*_URL",
    "ACTIONS_ORCHESTRATION_ID",
    "GITHUB_{ENV,OUTPUT,PATH,STATE,STEP_SUMMARY,EVENT_PATH,ACTION,ACTION_PATH}",
    "GITHUB_{SHA,WORKFLOW_SHA,ACTOR,ACTOR_ID,TRIGGERING_ACTOR,TOKEN}",
    "GITHUB_RUN_*",
    "RUNNER_{NAME,TRACKING_ID,TEMP,WORKSPACE}",
    // GitLab
    "CI_BUILD_{ID,TOKEN}",
    "CI_COMMIT_{SHA,SHORT_SHA,BEFORE_SHA,AUTHOR,MESSAGE,TITLE,DESCRIPTION,TIMESTAMP}",
    "CI_CONCURRENT_*",
    "CI_JOB_{ID,URL,TOKEN,STARTED_AT,JWT*}",
    "CI_MERGE_REQUEST_{ID,IID,DIFF_*,*_SHA}",
    "CI_NODE_INDEX",
    "CI_PIPELINE_{ID,IID,URL,CREATED_AT}",
    "CI_RUNNER_{ID,DESCRIPTION,SHORT_TOKEN}",
    "CI_{REGISTRY_PASSWORD,DEPENDENCY_PROXY_PASSWORD,REPOSITORY_URL}",
    "GITLAB_USER_*",
    // Jenkins, TeamCity and Azure Pipelines
    "BUILD_{NUMBER,ID,TAG,URL,DISPLAY_NAME,BUILDID,BUILDNUMBER,BUILDURI,CONTAINERID,SOURCEVERSION*,VCS_NUMBER*}",
    "{EXECUTOR_NUMBER,NODE_NAME,JENKINS_NODE_COOKIE,RUN_*DISPLAY_URL}",
    "GIT_{COMMIT,PREVIOUS_COMMIT,PREVIOUS_SUCCESSFUL_COMMIT}",
    "SYSTEM_{JOBID,JOBATTEMPT,PLANID,TIMELINEID,TASKINSTANCEID,PIPELINESTARTTIME}",
    "AGENT_{ID,NAME,MACHINENAME}",
    // Others
    "CIRCLE_{BUILD_NUM,BUILD_URL,PREVIOUS_BUILD_NUM,SHA1,PIPELINE_ID,OIDC_TOKEN*,WORKFLOW_*ID}",
    "BUILDKITE_{BUILD_ID,BUILD_NUMBER,BUILD_URL,JOB_ID,STEP_ID,COMMIT,MESSAGE,AGENT_ID,AGENT_NAME,AGENT_PID,AGENT_*TOKEN}",
    "TRAVIS_{BUILD_ID,BUILD_NUMBER,BUILD_WEB_URL,JOB_ID,JOB_NUMBER,JOB_WEB_URL,COMMIT*}",
    "BITBUCKET_{BUILD_NUMBER,COMMIT,PIPELINE_UUID,STEP_UUID}",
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
        let volatile = [VOLATILE_VARIABLES, VARIABLES_OF_ONE_RUN].concat();
        Ok(Self {
            volatile_variables: options::compile("ignore-env", &options.ignore_env, &volatile)?,
            stateless_classes: options::compile("ignore-state", &options.ignore_state, STATELESS_CLASSES)?,
        })
    }
}
