//! The text of `sievert compare`.

use std::io::{self, Write};

use crate::report::{counted, printable, some_of};
use crate::selection::compare::trial::{Measured, Selection, Technique, Trial};

pub fn head(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{:40}{:>8}{:>8}{:>8}{:>8}{:>8}", "change", "failing", "full", "class", "method", "static")
}

pub fn row(out: &mut impl Write, Trial { change, full, selections, .. }: &Trial) -> io::Result<()> {
    write!(out, "{:40}{:8}{:8}", printable(change), full.failed.len(), full.tests.len())?;
    selections.iter().try_for_each(|selection| write!(out, "{:8}", selection.measured.tests.len()))?;
    writeln!(out)?;
    for Selection { technique, missed, .. } in selections.iter().filter(|selection| !selection.missed.is_empty()) {
        writeln!(out, "  {} misses {}", technique.name(), printable(&missed.join(", ")))?;
    }
    Ok(())
}

pub fn totals(out: &mut impl Write, trials: &[Trial]) -> io::Result<()> {
    for (noun, is_fault) in [("change", false), ("fault", true)] {
        let trials = Vec::from_iter(trials.iter().filter(|trial| trial.is_fault == is_fault));
        if !trials.is_empty() {
            write!(out, "\n{:40}{:>10}", counted(trials.len(), noun), "full")?;
            Technique::ALL.iter().try_for_each(|technique| write!(out, "{:>10}", technique.name()))?;
            writeln!(out)?;
            figures(out, &trials)?;
            differences(out, &trials)?;
        }
    }
    Ok(())
}

fn figures(out: &mut impl Write, trials: &[&Trial]) -> io::Result<()> {
    let of_selections = |figure: &dyn Fn(&Selection) -> Option<u64>| {
        Technique::ALL.map(|technique| trials.iter().map(|trial| figure(&trial.selections[technique as usize])).sum())
    };
    let of_all = |figure: &dyn Fn(&Measured) -> Option<u64>| -> (Option<u64>, [Option<u64>; 3]) {
        (trials.iter().map(|trial| figure(&trial.full)).sum(), of_selections(&|it| figure(&it.measured)))
    };
    let mut line = |title: &str, (full, selections): (_, [_; 3]), show: &dyn Fn(u64) -> String| {
        let cell = |sum: Option<u64>| format!("{:>10}", sum.map_or("-".into(), show));
        writeln!(out, "{title:40}{}{}", cell(full), selections.map(cell).concat())
    };
    let (number, seconds) = (|sum: u64| sum.to_string(), |millis: u64| format!("{:.1} s", millis as f64 / 1000.0));
    let mean_seconds = |millis: u64| format!("{:.2} s", millis as f64 / 1000.0 / trials.len() as f64);
    let tests = of_all(&|it| Some(it.tests.len() as u64));
    line("test classes run", tests, &number)?;
    line("share", tests, &|sum| format!("{:.1}%", 100.0 * sum as f64 / tests.0.unwrap_or(1) as f64))?;
    line("time in tests", of_all(&|it| Some(it.test_millis)), &seconds)?;
    line("CPU time of the command", of_all(&|it| Some(it.cost?.cpu_millis)), &seconds)?;
    line("wall time of the command", of_all(&|it| Some(it.cost?.wall_millis)), &seconds)?;
    line("failing classes", of_all(&|it| Some(it.failed.len() as u64)), &number)?;
    line("failures missed", (None, of_selections(&|it| Some(it.missed.len() as u64))), &number)?;
    if trials.iter().all(|trial| !trial.full.failed.is_empty()) {
        line("mean time to the first failure", of_all(&|it| it.first_failure_millis), &mean_seconds)?;
        let unordered = (None, of_selections(&|it| it.unordered_first_failure_millis));
        line("  in the build tool's order", unordered, &mean_seconds)?;
    }
    Ok(())
}

fn differences(out: &mut impl Write, trials: &[&Trial]) -> io::Result<()> {
    for (one, other) in Technique::ALL.into_iter().flat_map(|one| Technique::ALL.map(|other| (one, other))) {
        let beyond = trials.iter().flat_map(|it| it.selections[one as usize].beyond(&it.selections[other as usize]));
        let mut tests = Vec::from_iter(beyond);
        let count = tests.len();
        tests.sort_unstable();
        tests.dedup();
        if count > 0 {
            writeln!(out, "{} runs {count} that {} skips: {}", one.name(), other.name(), some_of(&tests, 2))?;
        }
    }
    Ok(())
}
