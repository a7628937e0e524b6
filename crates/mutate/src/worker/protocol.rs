//! What the engines ask of a worker, and what it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::direct::DirectRequest;
use super::leftovers::Leftovers;
use crate::edit::Refresh;
use crate::judge::Expected;
use sievert_model::options::Execution;
use sievert_model::switch::Switch;
use sievert_model::test::{Invocation, Test};
use sievert_model::verdict::{Cause, Outcome};
use sievert_sys::control::{GateVisit, Watch};
use sievert_sys::run::{End, Limits};

#[derive(Serialize, Deserialize)]
pub enum WorkerRequest {
    /// Comes first.
    Prepare {
        execution: Execution,
        schemata: Option<SchemataFacts>,
    },
    /// Answered by whether a run has ended in a failed assertion since this was last asked.
    TakeAssertions,
    /// Answered by a `Baseline`. A case must print what is `expected`, if that is known.
    Baseline {
        test: Test,
        expected: Option<Expected>,
        runs: usize,
    },
    /// Answered by the `Baseline` of a part of a test. It starts from the whole's profile, with the part's command.
    BaselineOfPart {
        profile: Box<Profile>,
    },
    /// Answered by a `ListedCases` for each filter that the test turns out to have.
    ListCases {
        profile: Box<Profile>,
    },
    /// Runs the test once with all of `switches` on, each at a site of its own. Answered by a `SharedRun`.
    RunTogether {
        profile: Box<Profile>,
        switches: Vec<Switch>,
        moment: u32,
    },
    /// Runs a command that is no test. Answered by `Finished`.
    Command {
        invocation: Invocation,
    },
    /// Answered by all that it uses, if that can be told.
    Trace {
        test: Test,
    },
    /// Answered by `Verdicts`. With no profile, the last one holds.
    Run {
        profile: Option<Box<Profile>>,
        groups: Vec<SharingGroup>,
    },
    /// Builds one mutant on the pristine tree, for the runs that follow. Answered by a `BuildEnd`.
    Build {
        tree: PathBuf,
        sources: Vec<(PathBuf, Vec<u8>)>,
        refresh: Refresh,
        steps: Vec<Invocation>,
        limits: Limits,
    },
    /// Runs the test on the mutant that was built last. Answered by an `Alone`. The test's command may compile too, and
    /// then gets `build_limits` for that.
    RunAlone {
        profile: Box<Profile>,
        build_limits: Limits,
    },
    Direct(DirectRequest),
}

/// What a worker must know of a build with schemata.
#[derive(Serialize, Deserialize)]
pub struct SchemataFacts {
    pub sites: u32,
    /// The mutants whose values the unmutated runs compare with the original's.
    pub survey: Vec<Watch>,
    /// For each pending mutant, the site at which it is reached. A test that reaches none is run only once.
    pub pending_sites: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BuildEnd {
    Built,
    /// The mutant does not compile.
    Rejected,
    /// It ran out of time or memory, which says nothing about the mutant.
    RanShort,
}

/// What one test says of a mutant that was built alone.
#[derive(Serialize, Deserialize)]
pub enum Alone {
    Passed,
    /// With the parts of the test that failed.
    Killed(Cause, Vec<String>),
    /// The test's own command compiles the mutant, and could not.
    Anomalous,
    /// The test's own command compiles the mutant, and ran out of time or memory for that.
    RanShort,
}

/// A test, and what its unmutated runs showed that a mutant's run is measured against.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub test: Test,
    pub limits: Limits,
    pub step_limit: u64,
    pub expected: Option<Expected>,
    /// The time of one run, started in the fastest way.
    pub cost: Duration,
    /// Whether a fork server can stand in for starting the command.
    pub can_serve: bool,
    /// Whether every run takes the same path, step for step.
    pub is_steady: bool,
    /// Whether it is steady, and all its steps are taken by the program that it starts.
    pub is_one_process: bool,
    /// Whether the fork is a small part of a run, so that sharing runs or starting late saves more than replaying does.
    pub is_long: bool,
    /// If a server can pause at any of its steps, and that pays: how many steps a pause must save.
    pub pause_price: Option<u64>,
    /// The sites that open the functions which the unmutated test does not enter.
    pub unentered_sites: Vec<u32>,
    /// The parts that its runner reports as failed even when the test passes.
    pub parts_failing_anyway: BTreeSet<String>,
    /// For a part of a test: the gates of the test functions that it leaves out, in order.
    pub closed_gates: Vec<u32>,
    /// For a part of a test: what it leaves, if that is always the same.
    pub leftovers: Option<Leftovers>,
    /// Whether the original must pass again before a kill counts: it has run only once, or in another run of Sievert.
    pub is_unconfirmed: bool,
}

/// The cases that one of the [filters](sievert_project::case_filters::FILTERS) can choose among.
#[derive(Serialize, Deserialize)]
pub struct ListedCases {
    pub filter: usize,
    pub names: Vec<String>,
}

/// How a run with several mutants went.
#[derive(Serialize, Deserialize)]
pub enum SharedRun {
    /// `reached` is by switch. For `strays`, see [`GroupOutcomes::strays`].
    Passed {
        reached: Vec<bool>,
        strays: Option<BTreeSet<u32>>,
    },
    Failed,
}

/// How a test does without any mutant.
#[derive(Serialize, Deserialize)]
pub enum Baseline {
    Passes { profile: Box<Profile>, survey: ReachSurvey },
    Fails(FailedRun),
    Flaky(FailedRun),
    Skips,
}

/// A moment is the number of steps that a run has taken, plus one; 0 means never.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReachSurvey {
    /// By site: when it was first reached.
    pub reached: Vec<u32>,
    /// By follower: when its value first differed from the original's. `None` if that could not be learnt.
    pub infected: Option<Vec<u32>>,
    /// Whether the test has run only once, since too few pending mutants wait for it.
    pub is_cursory: bool,
    /// By site: how often it was reached. It is empty for a whole test that is too quick to be worth splitting.
    pub hits: Vec<u8>,
    /// The test's calls of functions with gates, in order. It is empty whenever `hits` is.
    pub gates: Vec<GateVisit>,
}

/// A path that a test looks at.
#[derive(Serialize, Deserialize)]
pub struct PathUse {
    pub path: PathBuf,
    pub is_listing: bool,
}

/// A run that failed.
#[derive(Clone, Serialize, Deserialize)]
pub struct FailedRun {
    pub command: String,
    pub end: End,
    pub output: Vec<u8>,
}

/// Mutants of one site, which may share runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct SharingGroup {
    pub switches: Vec<Switch>,
    /// On in every run of the group.
    pub companion: Option<Switch>,
    /// None of them changes anything before this moment.
    pub moment: u32,
}

/// What the runs of one group showed.
#[derive(Serialize, Deserialize)]
pub struct GroupOutcomes {
    /// By switch.
    pub outcomes: Vec<Outcome>,
    /// By the index of a switch that is killed: the parts of the test that failed.
    pub killed_in: BTreeMap<usize, Vec<String>>,
    /// Those of the test's `unentered_sites` that any of these mutants reached. `None` if that is not known.
    pub strays: Option<BTreeSet<u32>>,
    /// The indices of the switches that may have failed only because a schema needs more stack. They stay unknown.
    pub too_deep: Vec<usize>,
    /// The indices of the switches that passed, and are known to have left what the original does.
    pub left_the_same: Vec<usize>,
}

impl GroupOutcomes {
    pub fn enter_kill(&mut self, index: usize, cause: Cause, parts: Vec<String>) {
        self.outcomes[index] = Outcome::Killed(cause);
        if !parts.is_empty() {
            self.killed_in.insert(index, parts);
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Verdicts {
    /// By group. A worker answers within about a second, leaving the rest unknown.
    Outcomes(Vec<GroupOutcomes>),
    /// The test failed without a mutant, so nothing that it says counts.
    Flaky(FailedRun),
}
