//! What the launches of a step have found, and its summary.

use std::collections::HashSet;
use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{SUMMARY_FILE, Step};
use crate::analysis::Decision;
use crate::pollution::Pair;
use crate::summary::{Summary, TestResult};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Each test once, without its module.
    pub results: Vec<TestResult>,
    /// Selected tests that did not get their turn.
    pub left: usize,
    pub is_unfollowed: bool,
    pub warnings: Vec<String>,
    /// A test of the latest launch began and never ended.
    #[serde(skip)]
    pub was_cut_short: bool,
    /// Of the latest launch.
    #[serde(skip)]
    pub gap: Gap,
}

/// Why a full run might show a failure that a launch did not.
#[derive(Clone, Debug, Default)]
pub enum Gap {
    #[default]
    None,
    /// Tests share state in a new way.
    Untried {
        /// One of the pairs.
        example: Pair,
        /// The decisions for a launch that tries them all.
        decisions: Vec<Decision>,
    },
    /// It is not known what the tests left for those that were skipped.
    Unobserved,
}

impl Findings {
    pub fn add(&mut self, result: TestResult) {
        match self.results.iter_mut().find(|earlier| earlier.test == result.test) {
            Some(earlier) => {
                earlier.failed |= result.failed;
                earlier.millis += result.millis;
            }
            None => self.results.push(result),
        }
    }
}

impl Step {
    /// Writes the summary, once no other launch is to follow.
    pub(super) fn conclude(&self, findings: Findings) -> Result<Summary> {
        let mut warnings = findings.warnings;
        if let Gap::Untried { example: Pair { reader, writer }, .. } = &findings.gap {
            warnings.push(format!(
                "{writer} may now disturb {reader}{}, and this run could not try them together; \
                 they stay selected, so run the tests again",
                self.place()
            ));
        }
        let ran: HashSet<_> = findings.results.iter().map(|result| &result.test).collect();
        // TestNG may need a class after all.
        let is_skipped = |it: &&Decision| it.is_test && !it.is_selected() && !ran.contains(&it.test);
        let skipped: Vec<_> = self.decisions.iter().filter(is_skipped).collect();
        let qualified = |result: &TestResult| TestResult { test: self.qualified(&result.test), ..*result };
        let summary = Summary {
            ran: findings.results.len(),
            failed: findings.results.iter().filter(|result| result.failed).count(),
            skipped: skipped.len(),
            saved_millis: skipped.iter().map(|decision| decision.millis).sum(),
            unfollowed: findings.is_unfollowed.into(),
            warnings,
            left: findings.left,
            results: findings.results.iter().map(qualified).collect(),
            ..Summary::default()
        };
        fs::write(self.dir.join(SUMMARY_FILE), serde_json::to_vec(&summary)?)?;
        Ok(summary)
    }
}
