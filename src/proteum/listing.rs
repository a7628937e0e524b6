//! What Proteum prints: the `.lst` report, and its lists of tests and mutants. Scripts search these for their exact
//! words, so the words are Proteum's, misspellings included.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::operators;
use crate::model::case::{Behaviour, Case};
use crate::model::score::Tally;
use crate::model::verdict::Status;
use crate::report::kills::{self, TestKills};
use crate::report::{Report, Row, printable, snippet};

/// The bits of `report -L`.
const ONLY_KILLERS: u32 = 1;
const NOT_RUN: u32 = 2;
const ALIVE: u32 = 4;
const CAUSES: u32 = 8;
const DEAD: u32 = 16;
const STATE: u32 = 32;
const RUN: u32 = 64;
const INPUT: u32 = 128;
const OUTPUT: u32 = 256;
pub const DEFAULT_BITS: u32 = ONLY_KILLERS | DEAD;

fn alive(total: &Tally) -> usize {
    total.survived + total.uncovered + total.pending
}

/// A mutant that has not been run counts as alive.
pub fn score(total: &Tally) -> String {
    format!("{:.6}", total.killed as f64 / (total.killed + alive(total)).max(1) as f64)
}

pub fn write_report(report: &Report, sources: &[String], bits: u32, out: &mut dyn Write) -> io::Result<()> {
    let (total, border) = (report.total(), "[]".repeat(30));
    writeln!(out, "\n{border}\n[]\n[]{:18}PROGRAM TESTE: {}\n[]{}", "", report.session.name, "-".repeat(58))?;
    let sources: Vec<&str> = sources.iter().map(|source| source.trim_end_matches(".c")).collect();
    for (name, value) in [
        ("SOURCE FILE", sources.join(" ")),
        ("TOTAL MUTANTS", total.mutants.to_string()),
        ("ANOMALOUS MUTANTS", total.anomalous.to_string()),
        ("ACTIVE MUTANTS", (total.mutants - total.inactive - total.anomalous).to_string()),
        ("ALIVE MUTANTS", alive(&total).to_string()),
        ("EQUIVALENT MUTANTS", total.equivalent.to_string()),
        ("MUTATION SCORE", score(&total)),
    ] {
        writeln!(out, "[]   {name}: {value}\n[]")?;
    }
    writeln!(out, "[]   OPERATORS:")?;
    let cell = |(operator, tally): (&str, Tally)| {
        (operator.to_lowercase(), format!("{:<16}{:>5}    ", operators::name(operator), tally.mutants))
    };
    let cells: BTreeMap<String, String> = report.tallies(operators::of).into_iter().map(cell).collect();
    for line in cells.into_values().collect::<Vec<_>>().chunks(3) {
        writeln!(out, "[]   {}", line.concat())?;
    }
    writeln!(out, "[]\n{border}")?;

    let rows: Vec<&Row> = report.rows.iter().filter(|row| kills::is_scored(row)).collect();
    let cases = report.session.tests.iter().filter_map(|test| Some((test, report.session.case(&test.name)?)));
    for (number, (test, case)) in (1..).zip(cases) {
        let kills = TestKills::of(test, &rows);
        if bits & ONLY_KILLERS == 0 || kills.killed() > 0 {
            write_test(number, case, Some(&kills), bits, out)?;
        }
    }
    Ok(())
}

pub fn write_tests(cases: &[(u32, &Case)], out: &mut dyn Write) -> io::Result<()> {
    cases.iter().try_for_each(|(number, case)| write_test(*number, case, None, STATE | RUN | INPUT | OUTPUT, out))
}

fn write_test(number: u32, case: &Case, kills: Option<&TestKills>, bits: u32, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\nTeste Case # {number}")?;
    if let Some(kills) = kills {
        let [output, exit, crash, timeout, trap, limit] = kills.by_cause;
        let counts = [
            (NOT_RUN, "Not Executed Mutants", kills.not_run),
            (ALIVE, "Alive Mutants", kills.survived + kills.avoided),
            (CAUSES, "Mutants Dead by Stdout", output),
            (CAUSES, "Mutants Dead by Retcode ", exit + crash + limit),
            (CAUSES, "Mutants Dead by Timeout", timeout),
            (CAUSES, "Mutants Dead by Trap", trap),
            // Proteum takes these out of the living only under -trace; scripts add the lines up.
            (CAUSES, "Mutants Avoided", 0),
            (DEAD, "Dead Mutants", kills.killed()),
        ];
        for (_, name, count) in counts.iter().filter(|(bit, ..)| bits & bit != 0) {
            writeln!(out, "\tNumber of {name}: {count}")?;
        }
    }
    let nothing = Behaviour::default();
    let original = case.original.as_ref().unwrap_or(&nothing);
    if bits & STATE != 0 {
        writeln!(out, "\t{}", if case.enabled { "Enabled" } else { "Disabled" })?;
    }
    if bits & RUN != 0 {
        let time = original.time.as_micros().div_ceil(10_000);
        writeln!(out, "\tCPU Execution Time (1/100 sec.): {time}\n\tTotal Execution Time (1/100 sec.): {time}")?;
        let parameters: String = case.input.args.iter().map(|arg| format!("{arg} ")).collect();
        writeln!(out, "\tRetorn Code: {}\n\tParameters: {parameters}", original.status)?;
    }
    let streams = [
        (INPUT, "Input", &case.input.stdin),
        (OUTPUT, "Output", &original.stdout),
        (OUTPUT, "Stderr", &original.stderr),
    ];
    for (_, name, bytes) in streams.iter().filter(|(bit, ..)| bits & bit != 0) {
        out.write_all(&[format!("\t{name}:\n").as_bytes(), bytes, b"\n"].concat())?;
    }
    writeln!(out, "{}\n", "_".repeat(49))
}

pub fn write_mutants(rows: &[(u32, Row)], out: &mut dyn Write) -> io::Result<()> {
    for (number, Row { entry, verdict, .. }) in rows {
        let status = match (verdict.status, verdict.cause) {
            (_, Some(cause)) => format!("Dead ({})", cause.name()),
            (Status::Equivalent, _) => "Equivalent".to_owned(),
            (Status::Anomalous, _) => "Anomalous".to_owned(),
            _ => "Alive".to_owned(),
        };
        let (mutant, activity) = (&entry.mutant, if entry.active { "Active" } else { "Inactive" });
        writeln!(
            out,
            "MUTANT # {number}\n\tStatus {status}, {activity}\n\tOperator: {}",
            operators::name(operators::of(mutant))
        )?;
        writeln!(out, "\tId: {}\n\t{} in {}", mutant.id, snippet::place(mutant), printable(&mutant.function))?;
        writeln!(out, "\t{}", snippet::change(mutant))?;
    }
    Ok(())
}
