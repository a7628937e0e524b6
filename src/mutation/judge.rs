//! Decides whether one finished command passed.

use std::collections::HashMap;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::model::test::{Comparison, Rules};
use crate::model::verdict::Cause;
use crate::process::run::{End, Finished, Output};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Judgement {
    Passed,
    Skipped,
    Failed(Cause),
}

/// What the original did in a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expected {
    pub status: i32,
    pub output: Output,
    /// By output file: its bytes, or `None` if it was not written.
    pub files: Vec<Option<Vec<u8>>>,
}

fn status(finished: &Finished) -> Result<i32, Judgement> {
    match finished.end {
        End::Exited(status) => Ok(status),
        End::Signalled(_) => Err(Judgement::Failed(Cause::Crash)),
        End::Stopped(cause) => Err(Judgement::Failed(cause)),
    }
}

/// With nothing expected yet, any run that ends by itself passes.
pub fn against_original(
    finished: &Finished,
    files: &[Option<Vec<u8>>],
    comparison: &Comparison,
    expected: Option<&Expected>,
) -> Judgement {
    // Output that went wrong comes first, so that the cause is the same whether or not the run was stopped at once.
    let went_wrong = |expected: &Expected| {
        expected.output.iter().zip(&finished.output).any(|(whole, part)| !whole.starts_with(part))
    };
    match (status(finished), expected) {
        (_, Some(expected)) if went_wrong(expected) => Judgement::Failed(Cause::Output),
        (Err(failure), _) => failure,
        (Ok(_), Some(expected)) if expected.output != finished.output || expected.files != files => {
            Judgement::Failed(Cause::Output)
        }
        (Ok(status), Some(expected)) if expected.status != status && !comparison.ignore_status => {
            Judgement::Failed(Cause::Exit)
        }
        (Ok(_), _) => Judgement::Passed,
    }
}

/// Compiles each pattern once.
#[derive(Default)]
pub struct Patterns(HashMap<String, Option<Regex>>);

impl Patterns {
    /// As in CTest, a pattern that is not valid matches nothing.
    fn any(&mut self, patterns: &[String], output: &[u8]) -> bool {
        patterns.iter().any(|pattern| {
            self.0
                .entry(pattern.clone())
                .or_insert_with(|| Regex::new(pattern).ok())
                .as_ref()
                .is_some_and(|regex| regex.is_match(output))
        })
    }
}

/// A crash or a timeout fails even a test that should fail.
pub fn by_rules(finished: &Finished, rules: &Rules, patterns: &mut Patterns) -> Judgement {
    let status = match status(finished) {
        Ok(status) => status,
        Err(failure) => return failure,
    };
    let output = &finished.output[0];
    if rules.skip_status == Some(status) || patterns.any(&rules.skip, output) {
        return Judgement::Skipped;
    }
    let is_wrong = patterns.any(&rules.fail, output)
        || !rules.pass.is_empty() && !patterns.any(&rules.pass, output)
        || rules.tap && !tap_passes(output);
    let failure =
        if is_wrong { Some(Cause::Output) } else { (status != 0 && rules.pass.is_empty()).then_some(Cause::Exit) };
    match (failure, rules.should_fail) {
        (None, false) | (Some(_), true) => Judgement::Passed,
        (Some(cause), false) => Judgement::Failed(cause),
        (None, true) => Judgement::Failed(Cause::Exit),
    }
}

fn tap_passes(output: &[u8]) -> bool {
    let text = String::from_utf8_lossy(output);
    let is_todo = |line: &str| {
        line.split_once('#').is_some_and(|(_, directive)| directive.trim_start().to_uppercase().starts_with("TODO"))
    };
    let results: Vec<&str> = text.lines().filter(|line| line.starts_with("ok") || line.starts_with("not ok")).collect();
    let planned =
        text.lines().find_map(|line| line.strip_prefix("1..")?.split_whitespace().next()?.parse::<usize>().ok());
    results.iter().all(|line| line.starts_with("ok") != is_todo(line))
        && planned.is_none_or(|planned| planned == results.len())
        && !text.lines().any(|line| line.starts_with("Bail out!"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tap_fails_on_a_bad_line_a_short_plan_or_a_bail_out() {
        assert!(tap_passes(b"1..2\nok 1\nnot ok 2 # TODO later\n"));
        for output in ["1..2\nok 1\nnot ok 2\n", "1..2\nok 1\n", "ok 1\nBail out!\n", "ok 1 # TODO\n"] {
            assert!(!tap_passes(output.as_bytes()), "{output}");
        }
    }
}
