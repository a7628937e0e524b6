//! What the harness says of one run.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;
use sievert_model::verdict::Cause;
use sievert_sys::run::End;

use crate::mutation::classes::{DEFAULTS, ProjectClasses};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Report {
    /// These two answer a discovery. A class that `is_whole` has tests that cannot run by themselves.
    pub methods: Vec<TestMethod>,
    pub is_whole: bool,

    pub failure: Option<TestFailure>,
    stop: Option<Stop>,
    /// How the JVM ended, if it did so without an answer.
    #[serde(skip)]
    pub end: Option<End>,
    /// The run could not be stopped, so the JVM has ended after this answer.
    pub is_last: bool,

    micros: u64,
    micros_in_tests: u64,
    /// Without those of static initialisers.
    pub steps: u64,
    pub steps_in_initialisers: u64,
    pub has_threads: bool,
    /// A thread that the run started is still in the project's code.
    pub has_leak: bool,

    pub whole: Scope,
    /// In a survey: how often each probe of `whole` was entered.
    pub entries: Vec<u32>,
    pub initialisers: Vec<Initialiser>,
    /// The static fields that it has left in another state, each with a fingerprint of that.
    pub changed: Vec<(u32, i64)>,
}

#[derive(Deserialize)]
pub struct TestMethod {
    pub selector: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TestFailure {
    pub method: Option<String>,
    #[serde(rename = "type")]
    exception: String,
    /// It is empty under a mutant.
    pub trace: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stop {
    Steps,
    Exit,
}

/// What happened during a run, or during one static initialiser.
#[derive(Clone, Default, Deserialize)]
pub struct Scope {
    /// These two hold switches.
    pub reached: BTreeSet<u32>,
    pub infected: BTreeSet<u32>,
    /// Static fields.
    pub touched: BTreeSet<u32>,
    /// Probes.
    pub entered: BTreeSet<u32>,
}

#[derive(Deserialize)]
pub struct Initialiser {
    pub class: usize,
    pub scope: Scope,
    /// The static fields of other classes that it has changed.
    #[serde(default)]
    pub prepared: BTreeSet<u32>,
    /// It has thrown, which leaves its class unusable.
    #[serde(default)]
    pub is_unfinished: bool,
}

impl Report {
    pub fn of_ended(end: End, output: &[u8]) -> Self {
        let failure = TestFailure { trace: String::from_utf8_lossy(output).into_owned(), ..TestFailure::default() };
        Self { end: Some(end), failure: Some(failure), ..Self::default() }
    }

    /// Why the run has failed, if it has.
    pub fn cause(&self) -> Option<Cause> {
        match (self.end, self.stop) {
            (Some(End::Stopped(cause)), _) => return Some(cause),
            (Some(End::Exited(_)), _) | (_, Some(Stop::Exit)) => return Some(Cause::Exit),
            (Some(End::Signalled(_)), _) => return Some(Cause::Crash),
            (_, Some(Stop::Steps)) => return Some(Cause::Timeout),
            (None, None) => {}
        }
        Some(match self.failure.as_ref()?.exception.as_str() {
            "java.lang.OutOfMemoryError" => Cause::Limit,
            "java.lang.StackOverflowError" => Cause::Crash,
            _ => Cause::Exit,
        })
    }

    pub fn has_ended_jvm(&self) -> bool {
        self.end.is_some() || self.is_last
    }

    /// Whether no new class loader could undo what the run has left.
    pub fn has_spoilt_jvm(&self, is_usual: impl Fn(&(u32, i64)) -> bool) -> bool {
        let has_set_defaults = self.changed.iter().any(|change| change.0 == DEFAULTS && !is_usual(change));
        self.has_leak || has_set_defaults || self.cause() == Some(Cause::Limit)
    }

    pub fn time(&self) -> Duration {
        Duration::from_micros(self.micros)
    }

    /// What setting the class up and tearing it down has cost.
    pub fn time_around_tests(&self) -> Duration {
        Duration::from_micros(self.micros.saturating_sub(self.micros_in_tests))
    }

    pub fn changed_fields(&self) -> impl Iterator<Item = u32> {
        self.changed.iter().map(|(field, _)| *field)
    }
}

impl Scope {
    pub fn add(&mut self, other: &Self) {
        self.reached.extend(&other.reached);
        self.infected.extend(&other.infected);
        self.touched.extend(&other.touched);
        self.entered.extend(&other.entered);
    }

    /// The classes whose code, literal or static fields it has used.
    pub fn classes(&self, classes: &ProjectClasses) -> BTreeSet<usize> {
        let by_code = self.entered.iter().map(|probe| classes.owner_of_probe(*probe));
        by_code.chain(self.touched.iter().filter_map(|field| classes.owner_of_field(*field))).collect()
    }
}
