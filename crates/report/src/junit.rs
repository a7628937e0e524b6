//! JUnit XML: a suite for each file and a test case for each mutant, which fails if the mutant lives.

use std::io::{self, Write};

use sievert_model::junit::{self, JunitCase, JunitResult, JunitSuite};
use sievert_model::unjudged::Unjudged;
use sievert_model::verdict::Status;

use super::survivors::Survivor;
use super::{Report, Row, patch, snippet, unjudged};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut suites = Vec::new();
    for rows in report.files() {
        let name = rows[0].entry.mutant.source.path.clone();
        suites.push(JunitSuite { name, cases: rows.iter().map(|row| mutant_case(report, row)).collect() });
    }
    let cases: Vec<JunitCase> = unjudged::of(report).iter().map(unjudged_case).collect();
    if !cases.is_empty() {
        suites.push(JunitSuite { name: unjudged::HEADING.into(), cases });
    }
    junit::write(out, Some("Sievert"), &suites)
}

fn mutant_case(report: &Report, row: &Row) -> JunitCase {
    let mutant = &row.entry.mutant;
    JunitCase {
        // The name holds no line, so that a CI service can follow the mutant from one commit to the next.
        name: format!("{}: {} [{} {}]", mutant.function, snippet::change(mutant), mutant.operator, mutant.id),
        file: Some(mutant.source.path.clone()),
        line: Some(mutant.positions()[0].line),
        result: result_of(report, row),
        ..JunitCase::default()
    }
}

fn result_of(report: &Report, row: &Row) -> JunitResult {
    let status = row.verdict.status;
    if !row.entry.active {
        return JunitResult::Skipped("inactive".into());
    }
    if status == Status::Killed {
        return JunitResult::Passed;
    }
    match Survivor::of(report, row) {
        Some(survivor) if matches!(status, Status::Survived | Status::Uncovered) => {
            let details = patch::for_reading(&row.entry.mutant);
            JunitResult::Failed { kind: Some(status.name()), message: survivor.message(), details }
        }
        _ => JunitResult::Skipped(status.name().into()),
    }
}

fn unjudged_case(part: &Unjudged) -> JunitCase {
    JunitCase {
        name: part.place(),
        class: Some(part.file.clone()),
        file: Some(part.file.clone()),
        result: JunitResult::Skipped(part.reason.clone()),
        ..JunitCase::default()
    }
}
