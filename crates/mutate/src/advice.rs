//! Tells the user what a run has chosen, why it will be slow, and which tests seem unable to fail.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use sievert_model::event::Event;
use sievert_model::test::{Invocation, Test};
use sievert_model::wording::{counted, some_of};

use crate::crew::Job;
use crate::engine::{Bottleneck, Estimate};
use crate::original::Original;

const MOST_NAMED: usize = 3;
/// A longer wait is explained before it begins.
const LONG_WAIT: Duration = Duration::from_secs(120);
/// A test that has met this many mutants, and crashed on this many, would by then have failed a check if it had one.
const MANY_RUNS: usize = 30;
const SOME_CRASHES: usize = 3;

pub fn name_build_and_tests(job: &Job, original: &Original) {
    let names: Vec<String> = original.plain.tests.iter().map(|test| format!("`{}`", test.name)).collect();
    let mut judges = Vec::new();
    if !names.is_empty() {
        judges.push(format!("{} ({})", counted(names.len(), "test"), some_of(&names, MOST_NAMED)));
    }
    if let Ok(program) = original.program() {
        judges.push(format!("{} of {program}", counted(job.tests.len() - names.len(), "case")));
    }
    let build = job.workspace.build_name();
    (job.events)(Event::Note(format!("Mutants are built by {build}, and judged by {}", judges.join(" and "))));
}

pub fn warn_of_long_wait(job: &Job, estimate: &Estimate) {
    if estimate.time < LONG_WAIT || job.execution.budget.is_some() {
        return;
    }
    let minutes = counted(estimate.time.as_secs().div_ceil(60) as usize, "minute");
    let (cause, remedy) = match estimate.cause {
        Some(Bottleneck::Test { test, one_run }) => (
            format!(
                ", mostly in the test `{}`, which takes {:.1} s a run",
                job.tests[test].name,
                one_run.as_secs_f64()
            ),
            "give smaller tests with --test, leave that one out with --skip-test, or ",
        ),
        Some(Bottleneck::Builds { mutants }) => {
            (format!(", since each of {} is built alone", counted(mutants, "mutant")), "")
        }
        None => (String::new(), ""),
    };
    (job.events)(Event::Warning(format!(
        "running the mutants will take about {minutes}{cause}\n\
         help: {remedy}run fewer with --budget TIME, --since REV or --percent N; Ctrl-C keeps what is done"
    )));
}

/// `None` for a test that starts one of the machine's programs, such as a shell.
fn program_of(test: &Test) -> Option<PathBuf> {
    let Invocation { argv, folder, .. } = &test.step.invocation;
    let is_the_machines = !argv[0].contains('/') || ["/bin/", "/usr/"].iter().any(|start| argv[0].starts_with(start));
    if is_the_machines { None } else { Some(folder.join(&argv[0])) }
}

/// A runner that prints its failures and always exits with status 0 would make every test look weak.
pub fn warn_of_tests_that_only_crash(job: &Job) {
    // One program has one runner, however many tests start it.
    let has_objected = |(index, _): &(usize, &Test)| job.ledger().conduct(*index).has_objected;
    let sound: HashSet<PathBuf> =
        job.tests.iter().enumerate().filter(has_objected).filter_map(|(_, test)| program_of(test)).collect();
    let mut suspects = Vec::new();
    for (index, test) in job.tests.iter().enumerate().filter(|(_, test)| !test.is_case()) {
        let conduct = job.ledger().conduct(index);
        if conduct.runs >= MANY_RUNS
            && conduct.crashes >= SOME_CRASHES
            && !conduct.has_objected
            && program_of(test).is_none_or(|program| !sound.contains(&program))
        {
            suspects.push(format!("`{}`", test.name));
        }
    }
    if !suspects.is_empty() {
        (job.events)(Event::Warning(format!(
            "these tests met many mutants, and killed them only by crashing: {}\n\
             help: if a test prints its failures and still exits with status 0, give --fail-on-output REGEX",
            some_of(&suspects, MOST_NAMED)
        )));
    }
}
