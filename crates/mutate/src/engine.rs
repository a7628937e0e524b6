//! The seam between the plan of a run and the ways to run mutants.
//!
//! The rebuild engine works for every language, and defines the verdict. Any other engine must give the same verdicts,
//! and leaves pending whatever it cannot judge, for the rebuild engine to take.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::mutant::Mutant;

use crate::baseline::{Expectations, FailedTest};
use crate::crew::Job;
use crate::original::Original;

/// Runs the pending mutants of a [`Job`], and enters their outcomes in its ledger.
pub trait Engine {
    /// Runs the tests that its mutants need, unmutated, to learn what each costs and reaches. Returns those that fail.
    ///
    /// It is called again after a run in which a test turned out to be flaky. A case must print what is `expected`, if
    /// that is known, and no test may use one of the `bypasses`.
    fn calibrate(&mut self, expected: &Expectations, bypasses: &BTreeSet<PathBuf>) -> Result<Vec<FailedTest>>;

    fn estimate(&self) -> Estimate;

    /// Runs those of its mutants that are pending now. Under a budget, it is called for each wave of them.
    fn run(&mut self) -> Result<()>;
}

/// About how long an engine's pending mutants would take to run.
pub struct Estimate {
    pub time: Duration,
    /// What takes most of that time.
    pub cause: Option<Bottleneck>,
}

pub enum Bottleneck {
    Test {
        test: usize,
        one_run: Duration,
    },
    /// So many mutants are each built alone.
    Builds {
        mutants: usize,
    },
}

/// A mutant, with its number in the test session.
#[derive(Clone, Copy)]
pub struct NumberedMutant<'a> {
    pub number: usize,
    pub mutant: &'a Mutant,
}

/// Builds many mutants at once, so that a run can switch any of them on.
pub trait SchemataBuilder {
    /// Splits those of `mutants` that it can take into rounds, each of which is one build.
    fn rounds<'a>(&self, mutants: &[NumberedMutant<'a>]) -> Vec<Vec<NumberedMutant<'a>>>;

    /// `None`, after a warning, if the project cannot be built in this way.
    fn build(
        &self,
        original: &Original,
        round: &[NumberedMutant],
        extent: Extent,
    ) -> Result<Option<Box<dyn SchemataBuild>>>;
}

/// The build of one round.
pub trait SchemataBuild {
    /// Whether the mutant with this number made it into the build.
    fn holds(&self, mutant: usize) -> bool;

    fn start_engine<'a>(&'a self, job: &'a Job<'a>) -> Result<Box<dyn Engine + 'a>>;
}

/// How much of the project's code a build of schemata has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// It may leave out code that seems unused. If that code runs after all, the engine fails with [`PrunedCodeRan`].
    Pruned,
    Whole,
}

/// A run has entered code that a build with [`Extent::Pruned`] left out.
#[derive(Debug, Serialize, Deserialize)]
pub struct PrunedCodeRan;

impl fmt::Display for PrunedCodeRan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a function that seemed unused has run")
    }
}

impl std::error::Error for PrunedCodeRan {}
