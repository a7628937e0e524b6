//! From the traces of one round of tests to the facts of their records.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Present;
use crate::traced::Interpreter;
use sievert_model::record::{Checksum, Dependency, Fact, Kind, Route};
use sievert_model::test::Test;
use sievert_sys::trace::Trace;

/// A fact that never holds, so that its test always runs. `why` ends a sentence that starts with "it".
pub fn untraced(why: impl Into<String>) -> Fact {
    Fact { dependency: Dependency::new(Kind::Untraced, why), checksum: Checksum::ABSENT }
}

/// It may be used on any thread. A fault makes a test always run; it never fails one.
pub struct Evidence<'a> {
    present: &'a Present<'a>,
    interpreter: Interpreter<'a>,
    /// What every test depends on.
    launch: Vec<Fact>,
    has_written: AtomicBool,
    first_fault: Mutex<Option<String>>,
}

impl<'a> Evidence<'a> {
    pub fn new(present: &'a Present) -> Self {
        let mut evidence = Self {
            present,
            interpreter: Interpreter::new(&present.disk),
            launch: Vec::new(),
            has_written: AtomicBool::new(false),
            first_fault: Mutex::default(),
        };
        evidence.launch = present.launch().unwrap_or_else(|error| vec![evidence.fault(&error)]);
        evidence
    }

    pub fn is_collected(&self) -> bool {
        !self.present.disk.setup.options.no_collect
    }

    pub fn fails_fast(&self) -> bool {
        self.present.disk.setup.options.fail_fast
    }

    /// Only complete traces of all the tests can show that none has changed a file that others use.
    pub fn may_have_written(&self) -> bool {
        !self.is_collected() || self.has_written.load(Ordering::SeqCst)
    }

    pub fn note_unseen_run(&self) {
        self.has_written.store(true, Ordering::SeqCst);
    }

    /// What a test took from the disk. Nothing under `scratch` counts.
    pub fn of_trace(&self, trace: &Trace, scratch: &Path) -> Vec<Fact> {
        if !trace.gaps.is_empty() || trace.outputs.iter().any(|path| self.interpreter.counts(path, scratch)) {
            self.has_written.store(true, Ordering::SeqCst);
        }
        self.interpreter.facts(trace, scratch).unwrap_or_else(|error| vec![self.fault(&error)])
    }

    /// The fact that stands for whatever a fault has hidden.
    pub fn fault(&self, error: &anyhow::Error) -> Fact {
        self.note_unseen_run();
        self.first_fault.lock().expect("no thread panicked").get_or_insert_with(|| format!("{error:#}"));
        untraced(format!("could not be followed last time ({error:#})"))
    }

    /// A whole record: `own` and what starts the test.
    pub fn record(&self, test: &Test, own: Vec<Fact>) -> Vec<(Fact, Route)> {
        let command = match self.present.command(test) {
            Ok(checksum) => Fact { dependency: Dependency::new(Kind::Command, &test.name), checksum },
            Err(error) => self.fault(&error),
        };
        let launch = self.launch.iter().cloned().chain([command]).map(|fact| (fact, Route::Launch));
        own.into_iter().map(|fact| (fact, Route::Direct)).chain(launch).collect()
    }

    pub fn warning(&self) -> Option<String> {
        let fault = self.first_fault.lock().expect("no thread panicked").take()?;
        Some(format!("some tests could not be followed, and will run again: {fault}"))
    }
}
