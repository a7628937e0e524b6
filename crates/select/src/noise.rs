//! Finds the dependencies that keep selecting many tests, and the setting that would cut each.

use std::collections::BTreeMap;
use std::fmt;

use sievert_model::record::{Dependency, DependencyKind, EVERY, Route};
use sievert_model::stats::{Cause, Culprit, RunStats};

use crate::analysis::{ChangedDependency, Decision, Reason};

/// In how many runs in a row a dependency must select many tests to be named.
pub const RUNS_IN_A_ROW: usize = 3;

/// It selects many if it selects one test in this many, and more than one.
const MANY_IS_ONE_IN: usize = 5;

/// How many causes are kept of each run.
const MOST_CAUSES: usize = 10;

/// How the states begin that `--ignore-state` cuts. They end in the name of a class.
const STATES_OF_CLASSES: [&str; 4] =
    ["the static fields of ", "the thread-local field ", "the fields of an instance of ", "an instance of "];

pub struct Noise {
    pub culprit: Culprit,
    /// How many tests it selected in the latest run.
    tests: usize,
    setting: String,
}

/// What selected the tests of one suite.
pub(crate) fn causes(decisions: &[Decision]) -> Vec<Cause> {
    let tests = decisions.iter().filter(|decision| decision.is_test);
    let single = tests.flat_map(|decision| culprits(&decision.reason)).map(|culprit| Cause { culprit, tests: 1 });
    greatest(single)
}

/// What may be blamed for one test's reason.
pub fn culprits(reason: &Reason) -> Vec<Culprit> {
    let Reason::Changed { changes, .. } = reason else { return Vec::new() };
    let mut culprits: Vec<_> = changes.iter().map(|change| Culprit::Changed(change.dependency.clone())).collect();
    // What a test used itself comes first, so this one has only inherited its changes.
    if let Some(ChangedDependency { route: Route::Inherited { state, .. }, .. }) = changes.first() {
        culprits.push(Culprit::Shared(state.clone()));
    }
    culprits
}

/// Sums up the tests of each culprit, and keeps those with the most. Among equals, one that a setting can cut wins.
pub(crate) fn greatest(causes: impl IntoIterator<Item = Cause>) -> Vec<Cause> {
    let mut totals: BTreeMap<Culprit, usize> = BTreeMap::new();
    for Cause { culprit, tests } in causes {
        *totals.entry(culprit).or_default() += tests;
    }
    let mut causes: Vec<_> = totals.into_iter().map(|(culprit, tests)| Cause { culprit, tests }).collect();
    causes.sort_by_cached_key(|cause| std::cmp::Reverse((cause.tests, setting_for(&cause.culprit).is_some())));
    causes.truncate(MOST_CAUSES);
    causes
}

/// The noise in the latest of these runs, which are in the order of time.
pub fn in_runs(runs: &[RunStats]) -> Vec<Noise> {
    let Some([earlier @ .., latest]) = runs.last_chunk::<RUNS_IN_A_ROW>() else { return Vec::new() };
    let is_many =
        |run: &RunStats, cause: &Cause| cause.tests > 1 && cause.tests * MANY_IS_ONE_IN >= run.ran + run.skipped;
    let mut noise = Vec::new();
    for cause in latest.causes.iter().filter(|cause| is_many(latest, cause)) {
        let had_it_too = |run: &RunStats| run.causes.iter().any(|it| it.culprit == cause.culprit && is_many(run, it));
        if let Some(setting) = setting_for(&cause.culprit)
            && earlier.iter().all(had_it_too)
        {
            noise.push(Noise { culprit: cause.culprit.clone(), tests: cause.tests, setting });
        }
    }
    noise
}

/// The flag by which the culprit would select no test. Code has none.
pub fn setting_for(culprit: &Culprit) -> Option<String> {
    let (flag, name) = match culprit {
        Culprit::Shared(state) => {
            ("--ignore-state", STATES_OF_CLASSES.iter().find_map(|it| state.strip_prefix(it))?.rsplit(' ').next()?)
        }
        Culprit::Changed(Dependency { kind, name }) => match kind {
            DependencyKind::Variable => ("--ignore-env", name.as_str()),
            DependencyKind::Property => ("--ignore-properties", name.as_str()),
            DependencyKind::Resource => ("--ignore-resources", name.as_str()),
            DependencyKind::Untraced => ("--ignore-files", name.strip_prefix("uses ")?.split_once(", which ")?.0),
            // It is not known which of a folder's entries comes and goes.
            DependencyKind::Listing => ("--ignore-files", EVERY),
            kind if kind.is_about_path() => ("--ignore-files", name.as_str()),
            _ => return None,
        },
    };
    if name == EVERY {
        return Some(format!("{flag} with the name of what changes"));
    }
    // A command's variables are named by a glob already.
    let glob = if flag == "--ignore-env" { name.to_owned() } else { globset::escape(name) };
    Some(format!("{flag} {}", shlex::try_quote(&glob).ok()?))
}

pub fn describe(culprit: &Culprit) -> String {
    match culprit {
        Culprit::Changed(Dependency { kind: DependencyKind::Untraced, name }) => format!("what {name}"),
        Culprit::Changed(dependency) => dependency.to_string(),
        Culprit::Shared(state) => format!("sharing {state}"),
    }
}

impl fmt::Display for Noise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} has selected many tests in each of the last {RUNS_IN_A_ROW} runs, {} in the latest; \
             if it cannot change their outcome, cut it by {}",
            describe(&self.culprit),
            self.tests,
            self.setting
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_with(kind: DependencyKind, name: &str, tests: usize) -> RunStats {
        let causes = vec![Cause { culprit: Culprit::Changed(Dependency::new(kind, name)), tests }];
        RunStats { ran: tests, skipped: 100 - tests, causes, ..RunStats::default() }
    }

    #[test]
    fn only_what_selects_many_each_time_is_named() {
        let many = run_with(DependencyKind::File, "build [1].txt", 40);
        let few = run_with(DependencyKind::File, "build [1].txt", 3);
        assert!(in_runs(&[many.clone(), many.clone()]).is_empty());
        assert!(in_runs(&[many.clone(), few.clone(), many.clone()]).is_empty());
        assert_eq!(in_runs(&[few, many.clone(), many.clone(), many])[0].setting, "--ignore-files 'build [[]1[]].txt'");
    }

    #[test]
    fn code_that_is_being_worked_on_is_no_noise() {
        assert!(in_runs(&vec![run_with(DependencyKind::Method, "a.B#c()V", 90); 3]).is_empty());
    }
}
