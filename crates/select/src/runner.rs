//! The seam between the [driver](crate::driver) and one kind of test.
//!
//! A runner answers three questions: which tests are there, what is the checksum of this dependency now, and what did
//! this run touch? It decides nothing, and never writes to the store.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use sievert_model::record::{Checksum, Dependency, Fact, Observations, Records, TestOutcome};

use crate::analysis::Decision;
use crate::options::SelectionSetup;

/// All that the driver needs to know of one suite of tests.
pub trait Runner {
    /// What a run of some of the tests leaves behind, such as its traces.
    type Run;

    fn setup(&self) -> &SelectionSetup;

    fn manner(&self) -> Manner;

    /// The names of the tests. `None` if only a run finds them, so that those with a record must stand for them.
    fn tests(&self) -> Option<Vec<String>>;

    /// A function that gives the present checksum of anything on which one of the tests can depend.
    /// What cannot be read must be an error, never a checksum.
    fn checksums(&self) -> Result<impl Fn(&Dependency) -> Result<Checksum> + Sync>;

    /// The dependencies that set one configuration apart from another, such as the JDK. Each has its own histories.
    fn configuration(&self) -> Vec<Dependency>;

    /// Adds what only the runner knows of single tests. It may select more of them, but never fewer.
    fn refine(&self, records: &Records, decisions: &mut [Decision]) -> Result<()>;

    /// Selects the tests without which the selected ones cannot run, such as their fixtures.
    fn select_prerequisites(&self, decisions: &mut [Decision]) -> Result<()>;

    /// How the tests of a run ended.
    fn outcomes(&self, run: &Self::Run) -> RunOutcomes;

    /// What the tests of a run touched. `None` if the run cannot show that any test passes.
    fn touched<'a>(&'a self, run: &'a Self::Run) -> Result<Option<Touched<'a>>>;

    /// Whether what one test does to the named state can reach a later test.
    fn carries_over(&self, _state: &str) -> bool {
        true
    }
}

/// The way in which a suite is run, as far as it bears on selection.
#[derive(Clone, Debug, Default)]
pub struct Manner {
    pub sharing: Sharing,
    /// The user asked for some tests by name. They all run, and no other can be added.
    pub is_filtered: bool,
    /// Only a part of each test runs.
    pub is_partial: bool,
    /// The order of the tests is not Sievert's to choose.
    pub has_own_order: bool,
    /// The tool that runs the tests passes over some after a failure.
    pub stops_at_failure: bool,
    /// Why no test may be skipped, if there is a reason.
    pub needs_every_test: Option<String>,
}

/// What the tests of a suite can leave for each other, as their runner reports it in [`Observations`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharing {
    /// They run one after another in a process, and share its memory as well as files.
    #[default]
    Process,
    /// Each has a process of its own, so they share only files.
    Files,
    /// The runner reports no shared state. A file that one test writes is an ordinary input of another.
    Nothing,
}

pub struct RunOutcomes {
    /// The worst outcome of each test that ran.
    pub by_test: BTreeMap<String, TestOutcome>,
    /// Why no pass of the run may be believed, if there is a reason.
    pub doubt: Option<String>,
}

/// What the tests of a run depended on.
pub struct Touched<'a> {
    pub observations: Observations,
    /// The fact for each dependency that the observations number, or `None` to leave it out of the records.
    pub facts: Vec<Option<Fact>>,
    /// The facts of earlier runs that a test keeps although it did not touch them again. Each leads to the position in
    /// `facts` of its present form.
    pub renewed: HashMap<Fact, u32>,
    /// Nothing was cut short, so a selected test that did not run would not run in a full run either.
    pub is_complete: bool,
    /// Whether a test that has a record still exists. The records of the others are dropped.
    pub exists: Box<dyn Fn(&str) -> bool + 'a>,
}
