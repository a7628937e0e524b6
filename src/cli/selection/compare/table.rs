//! The text of `sievert compare`: a row for each change, and then totals with a column for each technique.

use std::io::{self, Write};

use sievert_report::{counted, printable, some_of};
use sievert_select::compare::trial::{ChangeTrial, Measured, Selection, SelectionTechnique};

/// How many tests are named as examples of a difference between two techniques.
const NAMED_TESTS: usize = 2;

pub fn head(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{:40}{:>8}{:>8}{:>8}{:>8}{:>8}", "change", "failing", "full", "class", "method", "static")
}

pub fn row(out: &mut impl Write, trial: &ChangeTrial) -> io::Result<()> {
    write!(out, "{:40}{:8}{:8}", printable(&trial.change), trial.full.failed.len(), trial.full.tests.len())?;
    for selection in &trial.selections {
        write!(out, "{:8}", selection.measured.tests.len())?;
    }
    writeln!(out)?;
    for selection in trial.selections.iter().filter(|selection| !selection.missed.is_empty()) {
        writeln!(out, "  {} misses {}", selection.technique.name(), printable(&selection.missed.join(", ")))?;
    }
    Ok(())
}

/// Real changes and seeded faults have a table each.
pub fn totals(out: &mut impl Write, trials: &[ChangeTrial]) -> io::Result<()> {
    let (faults, changes): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| trial.is_fault);
    totals_of(out, &changes, "change")?;
    totals_of(out, &faults, "fault")
}

fn totals_of(out: &mut impl Write, trials: &[&ChangeTrial], noun: &str) -> io::Result<()> {
    if trials.is_empty() {
        return Ok(());
    }
    write!(out, "\n{:40}{:>10}", counted(trials.len(), noun), "full")?;
    for technique in SelectionTechnique::ALL {
        write!(out, "{:>10}", technique.name())?;
    }
    writeln!(out)?;
    figures(out, trials)?;
    differences(out, trials)
}

/// One figure, summed over the trials. A column has no sum if any trial lacks the figure, as an estimate lacks a cost.
struct Sums {
    full: Option<u64>,
    techniques: Vec<Option<u64>>,
}

impl Sums {
    /// Sums a figure that every run has.
    fn of_runs(trials: &[&ChangeTrial], figure: impl Fn(&Measured) -> Option<u64>) -> Self {
        let full = trials.iter().map(|trial| figure(&trial.full)).sum();
        Self { full, ..Self::of_selections(trials, |selection| figure(&selection.measured)) }
    }

    /// Sums a figure that the full run does not have.
    fn of_selections(trials: &[&ChangeTrial], figure: impl Fn(&Selection) -> Option<u64>) -> Self {
        let sum_of = |technique| trials.iter().map(|trial| figure(trial.selection(technique))).sum();
        Self { full: None, techniques: SelectionTechnique::ALL.into_iter().map(sum_of).collect() }
    }

    fn write(&self, out: &mut impl Write, title: &str, show: impl Fn(u64) -> String) -> io::Result<()> {
        write!(out, "{title:40}")?;
        for sum in [&self.full].into_iter().chain(&self.techniques) {
            write!(out, "{:>10}", sum.map_or("-".into(), &show))?;
        }
        writeln!(out)
    }
}

fn figures(out: &mut impl Write, trials: &[&ChangeTrial]) -> io::Result<()> {
    let number = |sum: u64| sum.to_string();
    let seconds = |millis: u64| format!("{:.1} s", millis as f64 / 1000.0);

    let tests = Sums::of_runs(trials, |run| Some(run.tests.len() as u64));
    let all_tests = tests.full.unwrap_or(1) as f64;
    tests.write(out, "test classes run", number)?;
    tests.write(out, "share", |sum| format!("{:.1}%", 100.0 * sum as f64 / all_tests))?;

    Sums::of_runs(trials, |run| Some(run.test_millis)).write(out, "time in tests", seconds)?;
    Sums::of_runs(trials, |run| Some(run.cost?.cpu_millis)).write(out, "CPU time of the command", seconds)?;
    Sums::of_runs(trials, |run| Some(run.cost?.wall_millis)).write(out, "wall time of the command", seconds)?;

    let failing = Sums::of_runs(trials, |run| Some(run.failed.len() as u64));
    failing.write(out, "failing classes", number)?;
    let missed = Sums::of_selections(trials, |selection| Some(selection.missed.len() as u64));
    missed.write(out, "failures missed", number)?;

    if trials.iter().all(|trial| !trial.full.failed.is_empty()) {
        times_to_first_failure(out, trials)?;
    }
    Ok(())
}

fn times_to_first_failure(out: &mut impl Write, trials: &[&ChangeTrial]) -> io::Result<()> {
    let mean_seconds = |millis: u64| format!("{:.2} s", millis as f64 / 1000.0 / trials.len() as f64);
    let ordered = Sums::of_runs(trials, |run| run.first_failure_millis);
    ordered.write(out, "mean time to the first failure", mean_seconds)?;
    let unordered = Sums::of_selections(trials, |selection| selection.unordered_first_failure_millis);
    unordered.write(out, "  in the build tool's order", mean_seconds)
}

/// For each pair of techniques, says how often one ran a test that the other skipped.
fn differences(out: &mut impl Write, trials: &[&ChangeTrial]) -> io::Result<()> {
    for running in SelectionTechnique::ALL {
        for skipping in SelectionTechnique::ALL {
            let mut tests = Vec::new();
            for trial in trials {
                tests.extend(trial.selection(running).beyond(trial.selection(skipping)));
            }
            let count = tests.len();
            if count == 0 {
                continue;
            }
            tests.sort_unstable();
            tests.dedup();
            let examples = some_of(&tests, NAMED_TESTS);
            writeln!(out, "{} runs {count} that {} skips: {examples}", running.name(), skipping.name())?;
        }
    }
    Ok(())
}
