//! From the traces of one round of commands to the facts of their records.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use sievert_model::record::{Dependency, DependencyKind, Fact, Route};
use sievert_model::test::Test;
use sievert_sys::trace::Trace;

use super::CommandWorld;
use crate::traced::TraceInterpreter;

/// It may be used on any thread. A fault here makes a test always run; it never fails one.
pub(super) struct RoundEvidence<'a> {
    world: &'a CommandWorld,
    interpreter: TraceInterpreter<'a>,
    /// What every test depends on.
    launch_facts: Vec<Fact>,
    may_have_written: AtomicBool,
    first_fault: OnceLock<String>,
}

impl<'a> RoundEvidence<'a> {
    pub(super) fn new(world: &'a CommandWorld) -> Self {
        let mut evidence = Self {
            world,
            interpreter: TraceInterpreter::new(world),
            launch_facts: Vec::new(),
            may_have_written: AtomicBool::new(false),
            first_fault: OnceLock::new(),
        };
        evidence.launch_facts = world.launch_facts().unwrap_or_else(|error| vec![evidence.fault(&error)]);
        evidence
    }

    /// Whether a traced test has written a file that counts, or has done anything unseen.
    pub(super) fn may_have_written(&self) -> bool {
        self.may_have_written.load(Ordering::SeqCst)
    }

    /// Notes that a test ran without a whole trace, and so may have written anything.
    pub(super) fn note_unseen_run(&self) {
        self.may_have_written.store(true, Ordering::SeqCst);
    }

    /// What a test took from the disk. Nothing under `scratch` counts.
    pub(super) fn of_trace(&self, trace: &Trace, scratch: &Path) -> Vec<Fact> {
        let has_output = trace.outputs.iter().any(|path| self.interpreter.counts(path, scratch));
        if has_output || !trace.gaps.is_empty() {
            self.may_have_written.store(true, Ordering::SeqCst);
        }
        self.interpreter.facts(trace, scratch)
    }

    /// Notes a fault, and returns the fact that stands for whatever it has hidden.
    pub(super) fn fault(&self, error: &anyhow::Error) -> Fact {
        self.note_unseen_run();
        self.first_fault.get_or_init(|| format!("{error:#}"));
        Fact::untraced(format!("could not be followed last time ({error:#})"))
    }

    /// The whole of a test's record: its `own` facts, and those about how it was started.
    pub(super) fn with_launch(&self, test: &Test, own: Vec<Fact>) -> Vec<(Fact, Route)> {
        let command = match self.world.of_command(test) {
            Ok(checksum) => Fact { dependency: Dependency::new(DependencyKind::Command, &test.name), checksum },
            Err(error) => self.fault(&error),
        };
        let mut facts: Vec<_> = own.into_iter().map(|fact| (fact, Route::Direct)).collect();
        facts.extend(self.launch_facts.iter().map(|fact| (fact.clone(), Route::Launch)));
        facts.push((command, Route::Launch));
        facts
    }

    pub(super) fn warning(&self) -> Option<String> {
        let fault = self.first_fault.get()?;
        Some(format!("some tests could not be followed, and will run again: {fault}"))
    }
}
