//! The results of a run as JUnit XML. Tests that did not run are there too, as skipped.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use sievert_model::xml::{attribute, text};

use super::CommandSuite;
use super::execute::{CommandResult, CommandStatus};
use crate::analysis::Decision;
use crate::driver::TestPosition;

/// One test, with its result if it ran.
struct Case<'a> {
    decision: &'a Decision,
    result: Option<&'a CommandResult>,
}

/// What a report says of a test that did not pass.
enum Remark {
    Failure(String),
    Skipped(String),
}

impl Case<'_> {
    fn time(&self) -> Duration {
        self.result.map_or(Duration::ZERO, |result| result.wall)
    }

    fn remark(&self) -> Option<Remark> {
        match self.result.map(|result| &result.status) {
            Some(CommandStatus::Passed) => None,
            Some(CommandStatus::Failed(cause)) => Some(Remark::Failure(cause.clone())),
            Some(CommandStatus::Skipped) => Some(Remark::Skipped("it skipped itself".into())),
            None if self.decision.is_selected() => Some(Remark::Skipped("the run stopped before its turn".into())),
            None => Some(Remark::Skipped(self.decision.reason.to_string())),
        }
    }
}

/// Of several results of one test, the last counts.
pub fn write(out: &mut impl Write, suites: &[CommandSuite], results: &[CommandResult]) -> io::Result<()> {
    let results: HashMap<_, _> = results.iter().map(|result| (result.position, result)).collect();
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>")?;
    for (position, suite) in suites.iter().enumerate() {
        let mut cases = Vec::new();
        for (test, decision) in suite.plan.decisions.iter().enumerate() {
            cases.push(Case { decision, result: results.get(&TestPosition { suite: position, test }).copied() });
        }
        write_suite(out, &suite.id().name, &cases)?;
    }
    writeln!(out, "</testsuites>")?;
    out.flush()
}

fn write_suite(out: &mut impl Write, name: &str, cases: &[Case]) -> io::Result<()> {
    let failures = cases.iter().filter(|case| matches!(case.remark(), Some(Remark::Failure(_)))).count();
    let skipped = cases.iter().filter(|case| matches!(case.remark(), Some(Remark::Skipped(_)))).count();
    let time = cases.iter().map(Case::time).sum::<Duration>().as_secs_f64();
    let suite = attribute(name);
    let tests = cases.len();
    writeln!(
        out,
        r#"  <testsuite name="{suite}" tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}" time="{time:.3}">"#
    )?;
    for case in cases {
        let name = attribute(&case.decision.test);
        writeln!(out, r#"    <testcase name="{name}" classname="{suite}" time="{:.3}">"#, case.time().as_secs_f64())?;
        match case.remark() {
            Some(Remark::Failure(message)) => writeln!(out, r#"      <failure message="{}"/>"#, attribute(&message))?,
            Some(Remark::Skipped(message)) => writeln!(out, r#"      <skipped message="{}"/>"#, attribute(&message))?,
            None => {}
        }
        if let Some(result) = case.result.filter(|result| !result.output.is_empty()) {
            writeln!(out, "      <system-out>{}</system-out>", text(&String::from_utf8_lossy(&result.output)))?;
        }
        writeln!(out, "    </testcase>")?;
    }
    writeln!(out, "  </testsuite>")
}
