//! The parts of a test that have failed, as its runner prints them: a framework's cases, or a makefile's tests.
//!
//! To add a runner, give it a row in [`RUNNERS`], and a sample of its output in the tests below.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};
use sievert_sys::run::{End, Finished, Output};

/// Names that are far longer, or far more, come from a mutant that has gone wild.
const LONGEST_NAME: usize = 300;
const MOST_NAMES: usize = 100;

/// Make names these when the recipe that runs all the tests fails, which tells nothing.
const WHOLE_SUITES: [&str; 5] = ["check", "test", "tests", "check-TESTS", "test-suite.log"];

/// How one kind of runner reports a failure.
struct Runner {
    /// Every such report holds this text. Looking for it first spares most runs the pattern.
    hint: &'static str,
    /// Its group `part` is the name of what failed.
    pattern: &'static str,
    regex: OnceLock<Regex>,
}

const fn runner(hint: &'static str, pattern: &'static str) -> Runner {
    Runner { hint, pattern, regex: OnceLock::new() }
}

/// A program that has this runner has one result for all its cases, and none of them may be expected to fail.
static GOOGLE_TEST: Runner = runner("[  FAILED  ]", r"^\[  FAILED  \] (?<part>[\w/]+\.[\w/]+)(?:[ ,].*)?$");

/// The first that finds a failure names the parts, so a framework comes before what may have started it.
static RUNNERS: [Runner; 9] = [
    // CMocka
    runner("[  FAILED  ]", r"^\[  FAILED  \] (?<part>\w+)$"),
    // Catch2 heads each case that has something to say with lines of dashes.
    runner(": FAILED:", r"^-{79}\n(?<part>\S.*)\n(?: .*\n)*-{79}\n(?:(?:[^-\n].*)?\n)*?.*: FAILED:$"),
    // doctest ends each with a line of equals signs.
    runner("TEST CASE:", r"^TEST CASE:  (?<part>.+)\n(?:(?:[^=\n].*)?\n)*?\S.*: (?:FATAL )?ERROR: "),
    // Boost.Test
    runner("error: in \"", r#"error: in "(?<part>[^"\n]+)": "#),
    // Criterion
    runner("[FAIL] ", r"^\[FAIL\] (?<part>\w+::\w+)"),
    // Check
    runner("%: Checks: ", r"^[^\s:]+:\d+:[FE]:[^:\n]*:(?<part>\w+):\d+: "),
    // Unity
    runner(":FAIL", r"^\.*[^\s:]+:\d+:(?<part>[^:\n]+):FAIL"),
    // GLib, and all else that speaks TAP. After a `#`, the failure is expected.
    runner("not ok", r"^not ok(?: \d+)?(?: -)? (?<part>[^#\d\n][^#\n]*?)(?: - (?:ERROR|FATAL).*)?$"),
    // Automake
    runner("FAIL: ", r"^(?:FAIL|ERROR|XPASS): (?<part>\S+)$"),
];

/// GoogleTest and CMocka say which case they start, so a crash can be laid at its door.
static CASE_STARTS: Runner = runner("[ RUN      ]", r"^\[ RUN      \] (?<part>\S+)$");
static CASE_ENDS: Runner = runner("[ RUN      ]", r"^\[ +(?:OK|FAILED|SKIPPED) +\] (?<part>[^\s,]+)");
static MAKE: Runner = runner(": *** [", r"^g?make(?:\[\d+\])?: \*\*\* \[(?:[^\]\n]*: )?(?<part>[^\]\n]+)\] ");

impl Runner {
    /// In the order of the output. A line that has not ended yet does not count.
    fn names_in(&self, output: &Output) -> Vec<String> {
        let mut names = Vec::new();
        for stream in output.iter().filter(|stream| memmem::find(stream, self.hint.as_bytes()).is_some()) {
            let whole_lines = &stream[..memchr::memrchr(b'\n', stream).unwrap_or(0)];
            let found = self.regex().captures_iter(whole_lines).filter(|found| found["part"].len() <= LONGEST_NAME);
            names.extend(found.map(|found| String::from_utf8_lossy(&found["part"]).into_owned()));
        }
        names
    }

    fn regex(&self) -> &Regex {
        let compile = || RegexBuilder::new(self.pattern).multi_line(true).unicode(false).build();
        self.regex.get_or_init(|| compile().expect("the patterns are fixed"))
    }
}

/// The parts that a runner has so far reported as failed.
#[derive(Debug, Default, PartialEq)]
pub struct ReportedFailures {
    pub names: BTreeSet<String>,
    is_of_google_test: bool,
}

impl ReportedFailures {
    pub fn in_output(output: &Output) -> Self {
        let of_google_test = GOOGLE_TEST.names_in(output);
        if !of_google_test.is_empty() {
            return Self { names: of_google_test.into_iter().collect(), is_of_google_test: true };
        }
        let names = RUNNERS.iter().map(|runner| runner.names_in(output)).find(|names| !names.is_empty());
        Self { names: names.into_iter().flatten().collect(), is_of_google_test: false }
    }
}

/// The parts in which a run failed, but for those that are reported even when the test passes. It is empty if the
/// output does not say.
pub fn to_blame(finished: &Finished, failing_anyway: &BTreeSet<String>) -> Vec<String> {
    let mut names = &ReportedFailures::in_output(&finished.output).names - failing_anyway;
    // Where Sievert has stopped a doomed run, the case under way is innocent.
    if finished.end != End::STOPPED_AS_DOOMED {
        names.extend(unfinished_case(&finished.output));
    }
    if names.is_empty() {
        // The first is the innermost, and the others have only passed its failure on.
        let target = MAKE.names_in(&finished.output).into_iter().next();
        names.extend(target.filter(|target| !WHOLE_SUITES.contains(&target.as_str())));
    }
    names.into_iter().take(MOST_NAMES).collect()
}

fn unfinished_case(output: &Output) -> Option<String> {
    let last_started = CASE_STARTS.names_in(output).pop()?;
    if CASE_ENDS.names_in(output).contains(&last_started) { None } else { Some(last_started) }
}

/// The failures that have been seen to make one test fail, so that a run which reports them need not go on.
///
/// A reported failure is not enough by itself: a case may be allowed to fail, and a driver may drop a group's result.
#[derive(Clone, Default)]
pub struct FatalFailures {
    /// For each of some runs that went on to their end and failed: all the parts that it reported.
    sets: Vec<BTreeSet<String>>,
    /// The test is one program of GoogleTest that heeds its result.
    is_any_fatal: bool,
}

impl FatalFailures {
    /// `reported` comes from a run that ended by itself, with a failing status.
    pub fn learn(&mut self, reported: ReportedFailures, is_one_program: bool) {
        if reported.names.is_empty() || self.cover(&reported) {
            return;
        }
        self.is_any_fatal |= reported.is_of_google_test && is_one_program;
        self.sets.retain(|set| !set.is_superset(&reported.names));
        self.sets.push(reported.names);
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    /// Whether a run that has reported these failures is sure to fail.
    pub fn cover(&self, reported: &ReportedFailures) -> bool {
        (self.is_any_fatal && reported.is_of_google_test) || self.sets.iter().any(|set| set.is_subset(&reported.names))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn output(text: &str) -> Output {
        [text.into(), Vec::new()]
    }

    fn blamed(text: &str, end: End) -> Vec<String> {
        let finished = Finished { end, output: output(text), cpu: Duration::ZERO, wall: Duration::ZERO, memory: 0 };
        to_blame(&finished, &BTreeSet::from(["known".to_owned()]))
    }

    #[test]
    fn each_runner_names_what_failed_and_nothing_else() {
        let dashes = "-".repeat(79);
        let catch = |name: &str, said: &str| {
            format!("{dashes}\n{name}\n  section\n{dashes}\nt.cc:3\n....\n\nt.cc:3: {said}\n\n")
        };
        let doctest =
            |name: &str, said: &str| format!("=====\nt.cc:3:\nTEST CASE:  {name}\n  sub\n\nt.cc:3: {said}\n\n");
        let samples: [(&str, &[&str]); 12] = [
            (
                "[  FAILED  ] A.b (0 ms)\n[  FAILED  ] I/P.c/0, where x\n[  FAILED  ] 2 tests, listed below:\n",
                &["A.b", "I/P.c/0"],
            ),
            ("[  FAILED  ] large\n[  FAILED  ] known\n[  FAILED  ] 2 test(s), listed below:\n", &["large"]),
            (&(catch("small sums", "warning:") + &catch("large sums", "FAILED:")), &["large sums"]),
            (&(doctest("small", "MESSAGE: hi") + &doctest("large sums", "ERROR: CHECK( 0 )")), &["large sums"]),
            ("t.cc(4): \x1b[1;31merror: in \"sum/large\": check 0 has failed\n", &["sum/large"]),
            ("[----] t.c:2: Assertion Failed\n[FAIL] sum::large: (0.00s)\n", &["sum::large"]),
            ("50%: Checks: 2\nt.c:2:P:Core:small:0: Passed\nt.c:2:F:Core:large:0: Assertion failed\n", &["large"]),
            ("t.c:5:small:PASS\nt.c:9:large:FAIL: Expected 1\n..t.c:9:TEST(a, b):FAIL\n", &["TEST(a, b)", "large"]),
            ("ok 1 /a\nnot ok 2 /b\nnot ok 3 /c # TODO\nnot ok 4\nnot ok /d - ERROR:t.c:3\n", &["/b", "/d"]),
            ("PASS: a\nXFAIL: b\nFAIL: c.sh\n# FAIL:  1\nmake: *** [Makefile:9: test-suite.log] Error 1\n", &["c.sh"]),
            ("make[1]: *** [Makefile:3: test-io] Error 1\nmake: *** [Makefile:9: all-tests] Error 2\n", &["test-io"]),
            ("make: *** [Makefile:9: check] Error 1\n[  FAILED  ] Cut.sho", &[]),
        ];
        for (text, names) in samples {
            assert_eq!(blamed(text, End::Exited(1)), names, "{text}");
        }
    }

    #[test]
    fn a_crash_is_that_of_the_case_under_way() {
        let finished = "[ RUN      ] A.a\n[       OK ] A.a (0 ms)\n";
        let under_way = format!("{finished}[ RUN      ] A.b\n");
        assert_eq!(blamed(&under_way, End::Signalled(11)), ["A.b"]);
        assert_eq!(blamed(finished, End::Signalled(11)), [""; 0]);
        assert_eq!(blamed(&under_way, End::STOPPED_AS_DOOMED), [""; 0]);
    }

    #[test]
    fn only_failures_that_have_failed_the_test_before_are_fatal() {
        let reported = |names: &[&str]| {
            let lines: String = names.iter().map(|name| format!("[  FAILED  ] {name}\n")).collect();
            ReportedFailures::in_output(&output(&lines))
        };
        let mut fatal = FatalFailures::default();
        fatal.learn(reported(&[]), true);
        fatal.learn(reported(&["a", "b"]), true);
        assert!(fatal.cover(&reported(&["a", "b", "c"])));
        assert!(!fatal.cover(&reported(&["a"])) && !fatal.cover(&reported(&[])));

        fatal.learn(reported(&["Google.a"]), false);
        assert!(!fatal.cover(&reported(&["Google.b"])));
        fatal.learn(reported(&["Google.c"]), true);
        assert!(fatal.cover(&reported(&["Google.b"])));
    }
}
