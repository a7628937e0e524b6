//! Makes a test session's tests those of the project and its own cases, keeping the outcomes that still hold.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use sievert_model::digest::key_of;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::glob::NameOrGlob;
use sievert_model::session::{Session, Standing, TestResults};
use sievert_model::test::Test;
use sievert_model::wording::some_of;

use crate::cases;
use crate::original::Original;

/// How many changed variables a note names.
const MOST_NAMED: usize = 10;

struct Candidate {
    test: Test,
    /// Names all that the test's outcomes depend on, apart from the project's files.
    key: String,
    standing: Standing,
}

#[derive(Clone, Copy)]
enum KeyKind {
    Local,
    /// The place of the checkout does not count. Only a share needs these.
    Portable,
}

/// Returns the tests, in the order in which the test session now has them.
pub fn enrol(session: &mut Session, original: &Original) -> Result<Vec<Test>> {
    if session.has_outcomes_of_earlier_rules() {
        let note = "These verdicts are from an earlier Sievert, which could get some wrong, so all are found again";
        (original.events)(Event::Note(note.into()));
    }
    session.adopt_present_rules();
    let candidates = candidates(session, original, KeyKind::Local)?;
    if original.options.subject.program.is_none() && session.cases.iter().any(|case| !case.from_file) {
        let warning = "this test session's cases are not run, since no --program is given";
        (original.events)(Event::Warning(warning.into()));
    }
    let skipped = skipped_names(&candidates, &original.options.subject.skip_test)?;

    // Two cases may be alike, and then so are their keys. Each list is in reverse, so that `pop` gives the first.
    let mut earlier: HashMap<String, Vec<TestResults>> = HashMap::new();
    for results in session.tests.drain(..).rev() {
        earlier.entry(results.key.clone()).or_default().push(results);
    }
    for candidate in &candidates {
        let mut results = carry_over(candidate, earlier.get_mut(&candidate.key).and_then(Vec::pop));
        if skipped.contains(results.name.as_str()) {
            results.standing = Standing::Disabled;
        }
        session.tests.push(results);
    }

    let has_outcomes = |test: &TestResults| !test.column.outcomes().is_empty();
    let variables = original.workspace.marks_of_variables()?;
    if earlier.values().flatten().any(has_outcomes) && !session.tests.iter().any(has_outcomes) {
        (original.events)(Event::Note(why_verdicts_are_lost(&session.state.variables, &variables)));
    }
    session.state.variables = variables;
    if session.usable_tests().next().is_none() {
        // The last run failed for want of a sound test, so they all get another chance.
        for test in session.tests.iter_mut().filter(|test| was_set_aside(test.standing)) {
            test.standing = Standing::Usable;
        }
    }
    Ok(candidates.into_iter().map(|candidate| candidate.test).collect())
}

/// For each test, its key here and its key in a share.
pub fn local_and_portable_keys(session: &Session, original: &Original) -> Result<Vec<(String, String)>> {
    let local = candidates(session, original, KeyKind::Local)?;
    let portable = candidates(session, original, KeyKind::Portable)?;
    Ok(local.into_iter().zip(portable).map(|(local, portable)| (local.key, portable.key)).collect())
}

/// `before` and `now` are the marks of the environment's variables.
fn why_verdicts_are_lost(before: &BTreeMap<String, u16>, now: &BTreeMap<String, u16>) -> String {
    let names: BTreeSet<&String> = before.keys().chain(now.keys()).collect();
    let changed: Vec<&str> =
        names.into_iter().filter(|name| before.get(*name) != now.get(*name)).map(String::as_str).collect();
    if changed.is_empty() || before.is_empty() {
        return "The tests, the settings or the tools have changed, so earlier verdicts no longer hold".into();
    }
    format!(
        "The environment has changed in {}, so earlier verdicts no longer hold\n\
         help: if no build or test depends on a variable, name it with --ignore-env GLOB",
        some_of(&changed, MOST_NAMED)
    )
}

/// The project's own tests, and then the test session's cases.
fn candidates(session: &Session, original: &Original, kind: KeyKind) -> Result<Vec<Candidate>> {
    let execution = &original.options.execution;
    let setup_key = &original.workspace.setup_key;
    // These settings can change an outcome.
    let judging = (execution.engine.unwrap_or_default(), execution.timeout_factor(), &execution.fail_on_output);
    let judging = serde_json::to_string(&judging)?;
    let mut candidates = Vec::new();
    for test in &original.plain.tests {
        let key = match kind {
            KeyKind::Local => blake3::hash(&serde_json::to_vec(&(setup_key, &judging, test))?).to_string(),
            KeyKind::Portable => original.workspace.portable_hash(&(&judging, test))?,
        };
        candidates.push(Candidate { test: test.clone(), key, standing: Standing::Usable });
    }
    if original.options.subject.program.is_none() {
        return Ok(candidates);
    }
    let shared_facts = (setup_key, &judging, execution.ignore_status, original.program()?);
    for case in &session.cases {
        let test = original.test(case.name(), &case.input)?;
        let of_case = cases::outcomes_key(case);
        let key = match kind {
            KeyKind::Local => key_of((shared_facts, of_case)),
            KeyKind::Portable => {
                original.workspace.portable_hash(&(&judging, execution.ignore_status, original.program()?, of_case))?
            }
        };
        candidates.push(Candidate { test, key, standing: Standing::of(case) });
    }
    Ok(candidates)
}

/// The candidate's results, with all that is known from the `earlier` ones under the same key.
fn carry_over(candidate: &Candidate, earlier: Option<TestResults>) -> TestResults {
    let mut results = TestResults::new(candidate.test.name.clone());
    results.key.clone_from(&candidate.key);
    results.standing = candidate.standing;
    if let Some(earlier) = earlier {
        results.column = earlier.column;
        results.entered = earlier.entered;
        if candidate.standing == Standing::Usable && was_set_aside(earlier.standing) {
            results.standing = earlier.standing;
        }
    }
    results
}

fn was_set_aside(standing: Standing) -> bool {
    matches!(standing, Standing::Flaky | Standing::Skipped)
}

/// The tests that `--skip-test` leaves out. Each of its `patterns` must match one.
fn skipped_names<'a>(candidates: &'a [Candidate], patterns: &[String]) -> Result<HashSet<&'a str>, Failure> {
    let names = || candidates.iter().map(|candidate| candidate.test.name.as_str());
    let mut skipped = HashSet::new();
    for pattern in patterns {
        let matcher = NameOrGlob::new(pattern);
        let found: Vec<&str> = names().filter(|name| matcher.is_match(name)).collect();
        if found.is_empty() {
            return Err(Failure::unknown("test", pattern, names()));
        }
        skipped.extend(found);
    }
    Ok(skipped)
}
