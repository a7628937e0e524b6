//! Reads what the agent wrote in one JVM, and sorts it by whom it was done for.
//!
//! A trace is a sequence of boundaries, with what was touched between them. That goes to the static initialisers
//! which are running, or else to every test that is open, or else to the set-up that all tests share.

mod methods;
mod parser;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use sievert_model::record::{Dependency, Interner, TestOutcome};

pub use self::methods::{MethodTrace, MethodTraces};
use self::parser::Parser;
use crate::files::{FileChanges, Finding};

const HEADER: &str = "sievert-trace\t2";

/// Something that the agent saw being used.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Touch {
    /// Indices into [`JvmTrace::classes`] and the class's methods.
    Method(usize, usize),
    /// The static initialiser of this class ran meanwhile.
    Initialiser(String),
    /// A class was looked up by its name.
    Lookup(String),
    /// A look-up by a framework in search of tests, which matters only if it failed.
    Search(String),
    Reflection(String),
    /// A static field, by reflection.
    Field(String, String),
    File(Finding),
    /// Something that passes from one test to another if only the first makes it: a file, a property.
    Handed {
        what: String,
        made: bool,
    },
    /// The test met such a thing as another test had left it, so it takes that even if it goes on to change it.
    Met(String),
    /// The test changed some file, or met one that it had changed outside its present method.
    OwnFiles {
        writes: bool,
    },
    /// The JDK caches resource bundles, by this name.
    Bundle(String),
    /// Something in the JDK that the test both uses and may change.
    Shared(String),
    /// Spring handed the test the application context of this name.
    SpringContext(String),
    /// A scanner read the declarations of the class in this file.
    Scanned(PathBuf),
    NativeLibrary(String),
    /// One class of a jar that counts as a whole, and the jar.
    Library(String, PathBuf),
    /// A dependency that needs no interpreting.
    Plain(Dependency),
}

/// Whose code made a call. See `Caller.java`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallerKind {
    Test,
    Framework,
    Loader,
    Setup,
    Tool,
}

impl CallerKind {
    fn named(label: &str) -> Result<Self> {
        Ok(match label {
            "test" => Self::Test,
            "framework" => Self::Framework,
            "loader" => Self::Loader,
            "setup" | "logging" | "mocking" => Self::Setup,
            "tool" => Self::Tool,
            _ => bail!("unknown caller"),
        })
    }
}

/// The number of each touch, with the line at which it first came.
pub type Touches = HashMap<u32, u32>;

#[derive(Debug)]
pub struct LoadedClass {
    pub name: String,
    /// The jar or folder, if it came from one.
    pub location: Option<PathBuf>,
    pub parent: String,
    /// Names and descriptors.
    pub methods: Vec<String>,
}

#[derive(Debug, Default)]
pub struct TestTrace {
    pub touches: Touches,
    /// The same touches, by the method that made them.
    pub methods: MethodTraces,
    pub millis: u64,
    pub ended_at: u32,
    /// The classes that ran as part of it: itself, and those nested in it.
    pub parts: BTreeSet<String>,
    /// How many of its parts the framework announced, began and ended.
    planned: u32,
    begun: u32,
    ended: u32,
    failed: bool,
    /// How many of its intervals are open.
    open: u32,
    opened_at_millis: i64,
}

impl TestTrace {
    /// None if it was only prepared.
    pub fn outcome(&self) -> Option<TestOutcome> {
        if self.failed {
            return Some(TestOutcome::Failed);
        }
        if self.begun == 0 && self.open == 0 {
            return None;
        }
        let is_finished = self.open == 0 && self.ended >= self.begun.max(self.planned);
        Some(if is_finished { TestOutcome::Passed } else { TestOutcome::Unfinished })
    }
}

#[derive(Debug, Default)]
pub struct JvmTrace {
    pub classes: Vec<LoadedClass>,
    /// Classes that ran without probes.
    pub unprobed: Vec<LoadedClass>,
    /// One class of each jar that counts as a whole, and the jar.
    pub libraries: Vec<(String, PathBuf)>,
    pub touches: Interner<Touch>,
    pub tests: BTreeMap<String, TestTrace>,
    pub initialisers: HashMap<String, Touches>,
    pub setup: Touches,
    pub changes: FileChanges,
    /// When the JVM started, if the file system can tell. Build tools fetch their runners just before that.
    pub started: Option<SystemTime>,
    /// The JVM shut down in order.
    pub exited: bool,
    /// A test ran outside every known class.
    pub strays: bool,
    /// Something failed outside every known class.
    pub failed_outside: bool,
    /// Classes were left out after a failure.
    pub failed_fast: bool,
    /// What starting the agent and instrumenting classes took.
    pub own_millis: u64,
    /// The agent missed something.
    pub fault: Option<String>,
}

/// How to read a trace.
#[derive(Clone, Copy)]
pub struct TraceReading<'a> {
    /// Take the intervals of the Java API as the tests, rather than what frameworks ran.
    pub api: bool,
    /// The test that a class is part of.
    pub owner: &'a dyn Fn(&str) -> String,
}

impl JvmTrace {
    pub fn parse(text: &str, reading: TraceReading) -> Result<Self> {
        // A JVM that was killed may have written half a line, or nothing.
        let whole_lines = text.rfind('\n').map_or("", |end| &text[..=end]);
        let mut lines = whole_lines.split_terminator('\n');
        ensure!(lines.next().is_none_or(|header| header == HEADER), "the agent is of another version");
        let mut parser = Parser::new(reading);
        for (line, number) in lines.zip(2_usize..) {
            parser.read_line(line).with_context(|| format!("line {number} of a trace is damaged"))?;
        }
        Ok(parser.finish())
    }
}

#[cfg(test)]
mod tests {
    use sievert_model::record::DependencyKind;

    use super::*;

    /// Fields are separated by spaces in `events`.
    fn parse(events: &[&str]) -> Result<JvmTrace> {
        let text = format!("{HEADER}\n{}\nhalf a li", events.join("\n").replace(' ', "\t"));
        JvmTrace::parse(&text, TraceReading { api: false, owner: &|class| class.to_owned() })
    }

    #[test]
    fn a_touch_goes_to_the_initialiser_or_else_the_test_or_else_the_set_up() {
        let trace = parse(&[
            "variable BEFORE test",
            "begin A 1 10",
            "init C 1 11",
            "variable INSIDE test",
            "ready C 1 12",
            "variable DURING test",
            "end A 1 25",
        ])
        .unwrap();
        let has = |touches: &Touches, name: &str| {
            let touch = Touch::Plain(Dependency::new(DependencyKind::Variable, name));
            touches.contains_key(&trace.touches.number_of(&touch).unwrap())
        };
        let test = &trace.tests["A"];
        assert!(has(&trace.setup, "BEFORE") && !has(&test.touches, "BEFORE"));
        assert!(has(&trace.initialisers["C"], "INSIDE") && !has(&test.touches, "INSIDE"));
        assert!(has(&test.touches, "DURING") && !has(&trace.setup, "DURING"));
        assert_eq!(test.outcome(), Some(TestOutcome::Passed));
        assert_eq!(test.millis, 15);
    }

    #[test]
    fn only_a_test_that_ran_to_its_end_has_passed() {
        let outcome = |events: &[&str]| parse(events).unwrap().tests["A"].outcome();
        assert_eq!(outcome(&["work A 1 0", "rest A 1 0"]), None);
        assert_eq!(outcome(&["begin A 1 0"]), Some(TestOutcome::Unfinished));
        assert_eq!(outcome(&["plan A", "plan A", "begin A 1 0", "end A 1 0"]), Some(TestOutcome::Unfinished));
        assert_eq!(outcome(&["begin A 1 0", "fail A", "end A 1 0"]), Some(TestOutcome::Failed));
    }

    #[test]
    fn a_line_that_is_not_understood_spoils_the_trace() {
        for event in ["new-event a test", "enter 3", "end A 1 0", "lookup A nobody"] {
            assert!(parse(&[event]).is_err(), "{event}");
        }
    }
}
