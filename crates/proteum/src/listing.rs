//! What Proteum prints: the `.lst` report, and its lists of tests and mutants. Scripts search these for their exact
//! words, so the words are Proteum's, misspellings included.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{numbering, operators};
use sievert_model::case::{Behaviour, Case};
use sievert_model::score::Tally;
use sievert_model::verdict::Status;
use sievert_report::kills::{self, TestKills};
use sievert_report::{Report, Row, printable, snippet};

/// What is shown of each test. It is the number that `report -L` takes: a sum of the bits below.
#[derive(Clone, Copy)]
pub struct Sections(pub u32);

/// Leaves out the tests that kill nothing.
const ONLY_KILLERS: u32 = 1;
const NOT_RUN: u32 = 2;
const ALIVE: u32 = 4;
const CAUSES: u32 = 8;
const DEAD: u32 = 16;
const STATE: u32 = 32;
const RUN: u32 = 64;
const INPUT: u32 = 128;
const OUTPUT: u32 = 256;

const OPERATORS_PER_LINE: usize = 3;
/// Proteum gives times in hundredths of a second.
const MICROSECONDS_PER_TICK: u128 = 10_000;

impl Sections {
    pub const DEFAULT: Self = Self(ONLY_KILLERS | DEAD);

    fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }
}

/// A mutant that has not been run counts as alive.
fn alive(total: &Tally) -> usize {
    total.survived + total.uncovered + total.pending
}

/// The mutation score as a fraction, which is 0 if there are no mutants.
pub fn score(total: &Tally) -> String {
    let scored = total.killed + alive(total);
    format!("{:.6}", total.killed as f64 / scored.max(1) as f64)
}

/// The `.lst` file: a summary, and then what each test killed.
pub fn write_report(report: &Report, sources: &[String], sections: Sections, out: &mut dyn Write) -> io::Result<()> {
    write_summary(report, sources, out)?;
    let rows: Vec<&Row> = report.rows.iter().filter(|row| kills::is_scored(row)).collect();
    let cases = report.session.tests.iter().filter_map(|test| Some((test, report.session.case(&test.name)?)));
    for (number, (test, case)) in (numbering::FIRST_TEST..).zip(cases) {
        let kills = TestKills::of(test, &rows);
        if kills.killed() > 0 || !sections.has(ONLY_KILLERS) {
            write_test(number, case, Some(&kills), sections, out)?;
        }
    }
    Ok(())
}

fn write_summary(report: &Report, sources: &[String], out: &mut dyn Write) -> io::Result<()> {
    let border = "[]".repeat(30);
    writeln!(out, "\n{border}\n[]")?;
    writeln!(out, "[]{:18}PROGRAM TESTE: {}", "", report.session.name)?;
    writeln!(out, "[]{}", "-".repeat(58))?;
    let total = report.total();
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
    write_operators(report, out)?;
    writeln!(out, "[]\n{border}")
}

/// The number of mutants of each operator, in alphabetical order whatever the case.
fn write_operators(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut cells_by_name = BTreeMap::new();
    for (operator, tally) in report.tallies(operators::of) {
        let cell = format!("{:<16}{:>5}    ", operators::name(operator), tally.mutants);
        cells_by_name.insert(operator.to_lowercase(), cell);
    }
    let cells: Vec<String> = cells_by_name.into_values().collect();
    writeln!(out, "[]   OPERATORS:")?;
    for line in cells.chunks(OPERATORS_PER_LINE) {
        writeln!(out, "[]   {}", line.concat())?;
    }
    Ok(())
}

/// What `tcase -l` prints.
pub fn write_tests(cases: &[(u32, &Case)], out: &mut dyn Write) -> io::Result<()> {
    for (number, case) in cases {
        write_test(*number, case, None, Sections(STATE | RUN | INPUT | OUTPUT), out)?;
    }
    Ok(())
}

fn write_test(
    number: u32,
    case: &Case,
    kills: Option<&TestKills>,
    sections: Sections,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "\nTeste Case # {number}")?;
    if let Some(kills) = kills {
        write_kills(kills, sections, out)?;
    }
    let never_run = Behaviour::default();
    let original = case.original.as_ref().unwrap_or(&never_run);
    if sections.has(STATE) {
        writeln!(out, "\t{}", if case.enabled { "Enabled" } else { "Disabled" })?;
    }
    if sections.has(RUN) {
        let time = original.time.as_micros().div_ceil(MICROSECONDS_PER_TICK);
        let parameters: String = case.input.args.iter().map(|arg| format!("{arg} ")).collect();
        writeln!(out, "\tCPU Execution Time (1/100 sec.): {time}")?;
        writeln!(out, "\tTotal Execution Time (1/100 sec.): {time}")?;
        writeln!(out, "\tRetorn Code: {}", original.status)?;
        writeln!(out, "\tParameters: {parameters}")?;
    }
    if sections.has(INPUT) {
        write_stream("Input", &case.input.stdin, out)?;
    }
    if sections.has(OUTPUT) {
        write_stream("Output", &original.stdout, out)?;
        write_stream("Stderr", &original.stderr, out)?;
    }
    writeln!(out, "{}\n", "_".repeat(49))
}

fn write_kills(kills: &TestKills, sections: Sections, out: &mut dyn Write) -> io::Result<()> {
    let [output, exit, crash, timeout, trap, limit] = kills.by_cause;
    let lines = [
        (NOT_RUN, "Not Executed Mutants", kills.not_run),
        (ALIVE, "Alive Mutants", kills.survived + kills.avoided),
        (CAUSES, "Mutants Dead by Stdout", output),
        (CAUSES, "Mutants Dead by Retcode ", exit + crash + limit),
        (CAUSES, "Mutants Dead by Timeout", timeout),
        (CAUSES, "Mutants Dead by Trap", trap),
        // Scripts add these lines up, and the avoided mutants are counted as alive, as in Proteum without `-trace`.
        (CAUSES, "Mutants Avoided", 0),
        (DEAD, "Dead Mutants", kills.killed()),
    ];
    for (bit, name, count) in lines {
        if sections.has(bit) {
            writeln!(out, "\tNumber of {name}: {count}")?;
        }
    }
    Ok(())
}

fn write_stream(name: &str, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\t{name}:")?;
    out.write_all(bytes)?;
    writeln!(out)
}

/// What `muta -l` prints.
pub fn write_mutants(rows: &[(u32, Row)], out: &mut dyn Write) -> io::Result<()> {
    for (number, row) in rows {
        let mutant = &row.entry.mutant;
        let activity = if row.entry.active { "Active" } else { "Inactive" };
        writeln!(out, "MUTANT # {number}")?;
        writeln!(out, "\tStatus {}, {activity}", status(row))?;
        writeln!(out, "\tOperator: {}", operators::name(operators::of(mutant)))?;
        writeln!(out, "\tId: {}", mutant.id)?;
        writeln!(out, "\t{} in {}", snippet::place(mutant), printable(&mutant.function))?;
        writeln!(out, "\t{}", snippet::change(mutant))?;
    }
    Ok(())
}

fn status(row: &Row) -> String {
    if let Some(cause) = row.verdict.cause {
        return format!("Dead ({})", cause.name());
    }
    match row.verdict.status {
        Status::Equivalent => "Equivalent".to_owned(),
        Status::Anomalous => "Anomalous".to_owned(),
        _ => "Alive".to_owned(),
    }
}
