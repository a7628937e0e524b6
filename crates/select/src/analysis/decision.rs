//! Whether one test runs, and the words for why.

use std::fmt;

use serde::{Deserialize, Serialize};
use sievert_model::methods::{MethodSet, Methods};
use sievert_model::record::{Dependency, Route, TestOutcome};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub test: String,
    pub reason: Reason,
    /// False for a candidate that a build tool offers but that holds no test, and so is not worth a mention.
    pub is_test: bool,
    /// How long the test took when it last ran.
    pub millis: u64,
    /// What the test may do that static selection cannot follow.
    pub blind_spot: Option<String>,
    /// The methods that its record has.
    #[serde(default)]
    pub methods: Methods,
    /// Those of them that need not run, although the test is selected.
    #[serde(default)]
    pub skipped_methods: Option<MethodSet>,
    /// How its record says that it ends, if nothing in that has changed.
    #[serde(default)]
    pub expected: Option<TestOutcome>,
}

/// Why a test runs or, for the first two, why it does not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Unaffected,
    /// It belongs to another shard.
    Elsewhere,
    New,
    Failed,
    /// It failed in some other run than the last, on the same inputs as it has now.
    FailedBefore,
    Unfinished,
    Changed {
        /// The first few, starting with those that explain most.
        changes: Vec<ChangedDependency>,
        /// How many dependencies have changed in all.
        count: usize,
        /// How many of them the test used itself.
        direct: usize,
    },
    /// The named test is selected, and needs this one to run too.
    NeededBy(String),
    /// This test has come to share state with the named one, and the two have not run together since.
    Untried(String),
    /// The test runs whatever its record says, for the given cause.
    Forced(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedDependency {
    pub dependency: Dependency,
    pub difference: Difference,
    pub route: Route,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Difference {
    Changed,
    Appeared,
    Vanished,
    /// The dependency has no checksum, so it always counts as changed.
    Unknowable,
}

impl Decision {
    pub(crate) fn skipped(test: &str) -> Self {
        Self {
            test: test.into(),
            reason: Reason::Unaffected,
            is_test: true,
            millis: 0,
            blind_spot: None,
            methods: Methods::default(),
            skipped_methods: None,
            expected: None,
        }
    }

    pub(crate) fn forced(test: &str, cause: &str) -> Self {
        Self { reason: Reason::Forced(cause.into()), ..Self::skipped(test) }
    }

    pub fn is_selected(&self) -> bool {
        self.reason.selects()
    }

    pub fn is_elsewhere(&self) -> bool {
        self.reason == Reason::Elsewhere
    }

    /// Selects the whole test, unless it is another shard's. One that is selected already keeps its reason.
    pub fn select(&mut self, reason: Reason) {
        if reason.selects() && !self.is_elsewhere() {
            self.require(reason);
        }
    }

    /// As `select`, for a test without which another cannot run, in whatever shard.
    pub fn require(&mut self, reason: Reason) {
        if !self.is_selected() {
            self.reason = reason;
        }
        self.skipped_methods = None;
    }

    pub fn names_of_skipped_methods(&self) -> impl Iterator<Item = &String> {
        self.skipped_methods.iter().flat_map(|skipped| self.methods.names_in(skipped))
    }

    /// `None` unless just some of its methods are selected.
    pub fn selected_methods(&self) -> Option<Vec<String>> {
        let selected = self.methods.each().without(self.skipped_methods.as_ref()?);
        Some(self.methods.names_in(&selected).cloned().collect())
    }

    pub fn millis_of_skipped_methods(&self) -> u64 {
        self.skipped_methods.as_ref().map_or(0, |skipped| self.methods.millis_of(skipped))
    }
}

impl Reason {
    pub fn selects(&self) -> bool {
        !matches!(self, Self::Unaffected | Self::Elsewhere)
    }

    pub(crate) fn is_earlier_failure(&self) -> bool {
        matches!(self, Self::Failed | Self::FailedBefore | Self::Unfinished)
    }
}

impl fmt::Display for ChangedDependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.difference {
            Difference::Changed => write!(f, "{} changed", self.dependency),
            Difference::Appeared => write!(f, "{} appeared", self.dependency),
            Difference::Vanished => write!(f, "{} is gone", self.dependency),
            Difference::Unknowable => write!(f, "{}, so it always runs", self.dependency),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unaffected => write!(f, "nothing that it depends on has changed"),
            Self::Elsewhere => write!(f, "it belongs to another shard"),
            Self::FailedBefore => write!(f, "it has failed with the same inputs before"),
            Self::New => write!(f, "it has no record yet"),
            Self::Failed => write!(f, "it failed last time"),
            Self::Unfinished => write!(f, "it did not finish last time"),
            Self::Changed { changes, count, .. } => {
                if let Some(first) = changes.first() {
                    write!(f, "{first}")?;
                }
                if *count > 1 {
                    write!(f, " (and {} more)", count - 1)?;
                }
                Ok(())
            }
            Self::NeededBy(test) => write!(f, "{test} runs, and may rely on it"),
            Self::Untried(test) => write!(f, "it shares state with {test} in a new way, and must run with it"),
            Self::Forced(cause) => write!(f, "{cause}"),
        }
    }
}
