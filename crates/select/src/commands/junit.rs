//! The results of a run as JUnit XML. Tests that did not run are there too, as skipped.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use sievert_model::junit::{self, JunitCase, JunitResult, JunitSuite};

use super::CommandSuite;
use super::execute::{CommandResult, CommandStatus};
use crate::analysis::Decision;
use crate::driver::TestPosition;

/// Of several results of one test, the last counts.
pub fn write(out: &mut impl Write, suites: &[CommandSuite], results: &[CommandResult]) -> io::Result<()> {
    let results: HashMap<_, _> = results.iter().map(|result| (result.position, result)).collect();
    let mut junit_suites = Vec::new();
    for (position, suite) in suites.iter().enumerate() {
        let mut cases = Vec::new();
        for (test, decision) in suite.plan.decisions.iter().enumerate().filter(|(_, it)| !it.is_elsewhere()) {
            cases.push(match results.get(&TestPosition { suite: position, test }) {
                Some(result) => case_that_ran(decision, result),
                None => case_that_did_not_run(decision),
            });
        }
        junit_suites.push(JunitSuite { name: suite.id().name.clone(), cases });
    }
    junit::write(&mut *out, None, &junit_suites)?;
    out.flush()
}

fn case_that_ran(decision: &Decision, ran: &CommandResult) -> JunitCase {
    let result = match &ran.status {
        CommandStatus::Passed => JunitResult::Passed,
        CommandStatus::Failed(cause) => {
            JunitResult::Failed { kind: None, message: cause.clone(), details: String::new() }
        }
        CommandStatus::Skipped => JunitResult::Skipped("it skipped itself".into()),
    };
    let output = String::from_utf8_lossy(&ran.output).into_owned();
    JunitCase { name: decision.test.clone(), time: Some(ran.wall), result, output, ..JunitCase::default() }
}

fn case_that_did_not_run(decision: &Decision) -> JunitCase {
    let reason =
        if decision.is_selected() { "the run stopped before its turn".into() } else { decision.reason.to_string() };
    let result = JunitResult::Skipped(reason);
    JunitCase { name: decision.test.clone(), time: Some(Duration::ZERO), result, ..JunitCase::default() }
}
