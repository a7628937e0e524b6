//! Reads what `ctest --verbose` prints. Each line of a test's output starts with its number, so none can pass for a verdict.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::Result;
use regex::bytes::Regex;
use sievert_model::verdict::Cause;
use sievert_sys::keeper::Line;

use crate::systems::harness::{Harness, HarnessVerdict, Judged, Transcript};

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?s-u)^{text}")).expect("a fixed pattern")
}

static OF_TEST: LazyLock<Regex> = LazyLock::new(|| pattern("([0-9]{1,9}): (.*)"));
static START: LazyLock<Regex> = LazyLock::new(|| pattern(" +Start +([0-9]{1,9}): (.*)\n"));
static RESULT: LazyLock<Regex> = LazyLock::new(|| pattern("[ 0-9/]*Test +#([0-9]{1,9}): (.*)"));

/// The last thing that CTest says of a test before it starts it.
const BEFORE_OUTPUT: &[u8] = b"Test timeout ";

struct Running {
    position: usize,
    name: String,
    /// `None` until its command has started.
    started: Option<Instant>,
    output: Vec<u8>,
}

/// The state of reading one run of CTest.
pub struct Verbose {
    /// The names and positions of the batch's tests, in the order in which CTest numbers them.
    expected: Vec<(String, usize)>,
    /// By CTest's number.
    running: HashMap<usize, Running>,
    /// If tests are repeated: the latest verdict on each, by position.
    held: Option<BTreeMap<usize, Judged>>,
    /// What CTest has said itself since a test last started or ended.
    remarks: Vec<u8>,
}

impl Verbose {
    pub fn new(harness: &Harness, positions: &[usize], repeats: bool) -> Self {
        let mut expected: Vec<_> = positions.iter().map(|&at| (harness.entries[at].name.clone(), at)).collect();
        expected.sort_by_key(|(_, position)| harness.entries[*position].number);
        Self { expected, running: HashMap::new(), held: repeats.then(BTreeMap::new), remarks: Vec::new() }
    }

    fn start(&mut self, number: usize, name: &[u8]) {
        let has_name = |(expected, _): &&(String, usize)| expected.as_bytes() == name;
        // Tests that do not come from `add_test` shift the numbers.
        let numbered = number.checked_sub(1).and_then(|index| self.expected.get(index)).filter(has_name);
        if let Some((name, position)) = numbered.or_else(|| self.expected.iter().find(has_name)).cloned() {
            self.running.insert(number, Running { position, name, started: None, output: Vec::new() });
        }
        self.remarks.clear();
    }

    fn end(&mut self, number: usize, text: &[u8], now: Instant) -> Option<Judged> {
        let result = text.strip_prefix(self.running.get(&number)?.name.as_bytes())?;
        let Running { position, started, mut output, .. } = self.running.remove(&number)?;
        let verdict = verdict(String::from_utf8_lossy(result).trim_start_matches([' ', '.']));
        let remarks = std::mem::take(&mut self.remarks);
        if matches!(&verdict, HarnessVerdict::Failed { .. }) && output.is_empty() && is_not_run(result) {
            output = remarks;
        }
        Some(Judged { position, verdict, wall: now - started.unwrap_or(now), output })
    }
}

fn is_not_run(result: &[u8]) -> bool {
    String::from_utf8_lossy(result).contains("***Not Run")
}

/// `result` is what follows the test's name. Anything that is not known to be good is a failure.
fn verdict(result: &str) -> HarnessVerdict {
    let failed = |cause, why: &str| HarnessVerdict::Failed { cause, why: why.to_owned() };
    let (before, rest) = result.split_once("***").unwrap_or(("", result));
    let words = rest.trim_end().strip_suffix(" sec").and_then(|timed| timed.rsplit_once(' '));
    let words = words.map_or(rest, |(words, _seconds)| words).trim();
    match words {
        "Passed" => HarnessVerdict::Passed,
        "Skipped" => HarnessVerdict::Skipped,
        "Failed" => failed(Cause::Exit, "wrong exit status"),
        "Not Run" => failed(Cause::Exit, "CTest could not start it"),
        _ if words.starts_with("Timeout") => failed(Cause::Timeout, "stopped for running too long"),
        _ if words.starts_with("Failed") => failed(Cause::Output, "wrong output"),
        _ => match words.strip_prefix("Exception:") {
            Some(kind) => failed(Cause::Crash, &format!("it crashed ({before}{})", kind.trim())),
            None => failed(Cause::Exit, words),
        },
    }
}

/// The number and the text after it.
fn parts<'a>(pattern: &Regex, line: &'a [u8]) -> Option<(usize, &'a [u8])> {
    let (_, [digits, text]) = pattern.captures(line)?.extract();
    Some((digits.iter().fold(0, |number, digit| 10 * number + usize::from(digit - b'0')), text))
}

impl Transcript for Verbose {
    fn take(&mut self, Line { bytes, came_at }: Line) -> Result<Option<Judged>> {
        if let Some((number, text)) = parts(&OF_TEST, &bytes) {
            match self.running.get_mut(&number) {
                Some(test) if test.started.is_some() => test.output.extend_from_slice(text),
                Some(test) if text.starts_with(BEFORE_OUTPUT) => test.started = Some(came_at),
                _ => {}
            }
        } else if let Some((number, name)) = parts(&START, &bytes) {
            self.start(number, name);
        } else if let Some((number, text)) = parts(&RESULT, &bytes)
            && let Some(judged) = self.end(number, text, came_at)
        {
            let Some(held) = &mut self.held else { return Ok(Some(judged)) };
            held.insert(judged.position, judged);
        } else if bytes != b"\n" {
            self.remarks.extend(bytes);
        }
        Ok(None)
    }

    fn finish(self: Box<Self>) -> (Vec<Judged>, Vec<u8>) {
        let is_unfinished = |position| self.running.values().any(|test| test.position == position);
        let held = self.held.into_iter().flat_map(BTreeMap::into_values);
        (held.filter(|judged| !is_unfinished(judged.position)).collect(), self.remarks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_good_result_passes() {
        let cause = |result| match verdict(result) {
            HarnessVerdict::Failed { cause, .. } => cause,
            other => panic!("`{result}` gives {other:?}"),
        };
        assert_eq!(verdict("Passed    0.01 sec\n"), HarnessVerdict::Passed);
        assert_eq!(verdict("***Skipped   0.01 sec\n"), HarnessVerdict::Skipped);
        assert_eq!(cause("***Failed    0.01 sec\n"), Cause::Exit);
        assert_eq!(cause("***Failed  Required regular expression not found. Regex=[x\n"), Cause::Output);
        assert_eq!(cause("***Timeout   9.00 sec\n"), Cause::Timeout);
        assert_eq!(cause("***Exception: SegFault  0.01 sec\n"), Cause::Crash);
        assert_eq!(cause("Something new  0.01 sec\n"), Cause::Exit);
    }
}
