//! Test sessions: their cases, runs, analysis and reports, and what comes from Proteum.

mod analysis;
mod cases;
mod execution;
mod imports;
mod lifecycle;
mod proteum_commands;
mod proteum_files;
mod record;
mod reports;
#[path = "../support/mod.rs"]
mod support;
mod transfer;
mod tutorial;

use serde_json::Value;

use crate::support::{Mutant, Project, Run, find};

/// Prints twice the distance between its two arguments.
const GAP: &str = include_str!("fixtures/gap.c");
const ECHO: &str = include_str!("fixtures/echo.c");
const PROG: &str = "prog.c --build 'cc prog.c -o prog' --program ./prog";

/// A project whose current test session, `lab`, is about `source`.
fn lab(source: &str, flags: &str) -> Project {
    let project = Project::with(&[("prog.c", source)]);
    project.ok(&format!("session new lab {PROG} {flags}"));
    project
}

/// `GAP` with the five mutants of `a > b`, run on the lines of `cases`.
fn judged(flags: &str, cases: &str) -> Project {
    let project = lab(GAP, flags);
    project.import(cases);
    project.ok("mutant generate --operators ORRN");
    project.ok("mutant run");
    project
}

impl Project {
    #[track_caller]
    fn ok(&self, arguments: &str) -> Run {
        self.sievert(arguments).exits(0)
    }

    #[track_caller]
    fn refused(&self, arguments: &str) -> Run {
        self.sievert(arguments).exits(2)
    }

    #[track_caller]
    fn import(&self, lines: &str) -> Run {
        self.write("../lines", lines);
        self.ok("case import --format lines ../lines")
    }

    fn cases(&self) -> Vec<Value> {
        self.ok("case list --json").json_lines()
    }

    /// One field of each case.
    fn each_case(&self, field: &str) -> Value {
        self.cases().iter().map(|case| case[field].clone()).collect()
    }

    /// What `case show --raw` prints.
    fn raw(&self, number: usize, stream: &str) -> Vec<u8> {
        let output = self.command(&format!("case show {number} --raw {stream}")).output().unwrap();
        assert!(output.status.success());
        output.stdout
    }

    /// The mutant of `GAP` that compares with `symbol`.
    fn comparing(&self, symbol: &str) -> Mutant {
        find(&self.mutants(""), "a > b", &format!("a {symbol} b")).clone()
    }

    /// The replacements of the mutants that `filter` lists, sorted.
    fn replacements(&self, filter: &str) -> Vec<String> {
        let mut found: Vec<String> = self.mutants(filter).into_iter().map(|mutant| mutant.replacement).collect();
        found.sort();
        found
    }

    /// Runs the mutants, and returns how many pairs of mutant and case that took.
    #[track_caller]
    fn run_mutants(&self, flags: &str) -> u64 {
        self.ok(&format!("mutant run {flags}"));
        self.report()["runs"]["executed"].as_u64().unwrap()
    }
}
