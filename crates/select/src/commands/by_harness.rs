//! Has CTest or Meson run and judge the selected tests, in one launch, while a launcher traces each.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Group;
use super::evidence::{Evidence, untraced};
use super::execute::{Jobs, Position, Ran, Status};
use super::launcher::{self, Slot};
use super::ledger::Ledger;
use super::recorder::Seen;
use sievert_model::record::{Fact, Outcome};
use sievert_model::verdict::Cause;
use sievert_project::systems::harness::{Batch, Ending, Harness, Judged, Verdict};
use sievert_sys::run::End;
use sievert_sys::trace::Trace;
use sievert_sys::{files, interrupt};

/// `queue` is of one group. Returns the tool's objection, if it has failed though no test has.
pub fn run(
    evidence: &Evidence,
    groups: &[Group],
    queue: &[Position],
    jobs: Jobs,
    timeout: Option<Duration>,
    ledger: &mut Ledger,
) -> Result<Option<String>> {
    let number = queue[0].0;
    let group = &groups[number];
    let harness = group.harness.as_ref().expect("the caller has checked");
    let mut tests: Vec<usize> = queue.iter().map(|(_, test)| *test).collect();
    let wanted: Vec<usize> = tests.iter().copied().filter(|test| group.is_wanted(*test)).collect();
    let queued: HashSet<usize> = tests.iter().copied().collect();
    tests.extend(harness.companions(&wanted).into_keys().filter(|test| !queued.contains(test)));

    let folder = tempfile::Builder::new().prefix("sievert-").tempdir()?;
    let scratch = folder.path().canonicalize()?;
    let temporary = launcher::shared_temporary(&scratch);
    std::fs::create_dir(&temporary)?;
    let mut linked = HashSet::new();
    for &test in tests.iter().filter(|test| !harness.entries[**test].links.after.is_empty()) {
        linked.extend(harness.entries[test].links.after.iter().copied().chain([test]));
    }
    let sievert = std::env::current_exe()?;
    let launcher = |test: usize| {
        if !evidence.is_collected() || harness.obstacle_to_launcher(test).is_some() {
            return Vec::new();
        }
        let slot = Slot::new(&scratch, test);
        // A fixture may leave something there for its tests.
        slot.words(&sievert, &if linked.contains(&test) { temporary.clone() } else { slot.own_temporary() })
    };
    let batch = Batch {
        tests: &tests,
        jobs: if jobs.is_explicit || harness.is_parallel_by_default() { Some(jobs.count) } else { None },
        timeout,
        fail_fast: evidence.fails_fast(),
        launcher: &launcher,
        scratch: &scratch,
        temporary: Some(&temporary),
    };

    let mut launch =
        Launch { evidence, number, group, harness, scratch: &scratch, linked: &linked, ended: BTreeMap::new() };
    let ending = harness.run(&batch, &mut |judged| {
        if let Some(judged) = judged {
            launch.take(judged, ledger);
        }
        ledger.save_if_due();
    });
    launch.record_linked(ledger);
    let objection = match ending {
        _ if interrupt::requested() => None,
        Ok(ending) => launch.conclude(&tests, &ending, ledger),
        Err(error) => Some(format!("cannot follow {}: {error:#}", harness.name())),
    };
    // A test may have made folders read-only. What cannot be removed is only litter.
    let _ = files::remove(&scratch);
    Ok(objection)
}

struct Launch<'a> {
    evidence: &'a Evidence<'a>,
    /// The group's position.
    number: usize,
    group: &'a Group,
    harness: &'a Harness,
    scratch: &'a Path,
    /// The tests that run before or after others of the batch. Their traces mean something only together.
    linked: &'a HashSet<usize>,
    ended: BTreeMap<usize, Ended>,
}

struct Ended {
    outcome: Outcome,
    millis: u64,
    /// Until it has been made into facts.
    trace: Option<Trace>,
    /// What it wrote or removed.
    outputs: Vec<PathBuf>,
    /// What its trace lacks.
    gaps: Vec<Fact>,
}

impl Launch<'_> {
    fn take(&mut self, judged: Judged, ledger: &mut Ledger) {
        let test = judged.position;
        let slot = Slot::new(self.scratch, test);
        let mut gaps = Vec::new();
        let trace = if self.evidence.is_collected() { self.trace_of(test, &slot, &mut gaps) } else { None };
        let status = match slot.obstacle() {
            Ok(None) => self.status_of(test, judged.verdict, trace.as_ref().and_then(|trace| trace.end)),
            Ok(Some(obstacle)) => Status::Failed(obstacle),
            Err(error) => Status::Failed(format!("cannot tell whether it was started: {error:#}")),
        };
        // As above: only litter.
        let _ = files::remove(&slot.own_temporary());
        let outputs = trace.as_ref().map(|trace| trace.outputs.clone()).unwrap_or_default();
        let mut ended =
            Ended { outcome: status.outcome(), millis: judged.wall.as_millis() as u64, trace, outputs, gaps };
        ledger.report(Ran { position: (self.number, test), status, wall: judged.wall, output: judged.output });
        if !self.linked.contains(&test) {
            let facts = self.own_facts(&mut ended);
            self.record(test, &ended, facts, ledger);
        } else if ended.outcome == Outcome::Failed {
            // Its old record may say that it can be skipped, so this cannot wait.
            ledger.record((self.number, test), Seen { outcome: ended.outcome, millis: ended.millis, facts: None });
        }
        self.ended.insert(test, ended);
    }

    fn trace_of(&self, test: usize, slot: &Slot, gaps: &mut Vec<Fact>) -> Option<Trace> {
        gaps.extend(self.harness.unseen_work().map(untraced));
        let trace = match slot.take_trace() {
            Ok(None) => {
                gaps.push(untraced(self.harness.obstacle_to_launcher(test).unwrap_or("left no trace last time")));
                None
            }
            Ok(trace) => trace,
            Err(error) => {
                gaps.push(self.evidence.fault(&error));
                None
            }
        };
        if !gaps.is_empty() {
            self.evidence.note_unseen_run();
        }
        trace
    }

    /// CTest does not say how a test ended, but its tracer has seen that.
    fn status_of(&self, test: usize, verdict: Verdict, end: Option<End>) -> Status {
        match (verdict, end) {
            (Verdict::Passed, _) => Status::Passed,
            (Verdict::Skipped, _) => Status::Skipped,
            (Verdict::Failed { cause: Cause::Exit, .. }, Some(End::Exited(_)))
                if self.group.tests[test].test.step.oracle.is_inverted_by_ctest() =>
            {
                Status::Failed("it should have failed".into())
            }
            (Verdict::Failed { cause: Cause::Exit | Cause::Crash, .. }, Some(end)) if end != End::Exited(0) => {
                Status::Failed(end.to_string())
            }
            (Verdict::Failed { why, .. }, _) => Status::Failed(why),
        }
    }

    fn own_facts(&self, ended: &mut Ended) -> Vec<Fact> {
        let mut facts = std::mem::take(&mut ended.gaps);
        if let Some(trace) = ended.trace.take() {
            facts.extend(self.evidence.of_trace(&trace, self.scratch));
        }
        facts
    }

    fn record(&self, test: usize, ended: &Ended, facts: Vec<Fact>, ledger: &mut Ledger) {
        let is_collected = self.evidence.is_collected();
        let facts = is_collected.then(|| self.evidence.record(&self.group.tests[test].test, facts));
        ledger.record((self.number, test), Seen { outcome: ended.outcome, millis: ended.millis, facts });
    }

    /// A test depends on all that the tests which it needs depend on, and so not on the files that those made for it.
    fn record_linked(&mut self, ledger: &mut Ledger) {
        let linked: Vec<usize> = self.ended.keys().copied().filter(|test| self.linked.contains(test)).collect();
        let earlier: HashMap<usize, HashSet<usize>> = linked
            .iter()
            .map(|&test| (test, self.harness.chain(test, |links| &links.after).into_iter().collect()))
            .collect();
        let mut writers: HashMap<PathBuf, Vec<usize>> = HashMap::new();
        let mut makers: HashMap<PathBuf, Vec<usize>> = HashMap::new();
        for (&test, ended) in &self.ended {
            for path in &ended.outputs {
                writers.entry(path.clone()).or_default().push(test);
            }
            for path in ended.trace.iter().flat_map(|trace| &trace.made) {
                makers.entry(path.clone()).or_default().push(test);
            }
        }

        let mut own_facts = HashMap::new();
        for &test in &linked {
            let is_earlier = |other: &usize| earlier[&test].contains(other);
            let is_later = |other: &usize| earlier.get(other).is_some_and(|its| its.contains(&test));
            let is_provided = |path: &Path| {
                let is_made = path.ancestors().filter_map(|part| makers.get(part)).flatten().any(is_earlier);
                let mut writers = writers.get(path).into_iter().flatten();
                is_made && writers.all(|writer| *writer == test || is_earlier(writer) || is_later(writer))
            };
            let mut ended = self.ended.remove(&test).expect("it was listed above");
            if let Some(trace) = &mut ended.trace {
                trace.inputs.retain(|input| !is_provided(&input.path));
            }
            own_facts.insert(test, self.own_facts(&mut ended));
            self.ended.insert(test, ended);
        }
        let not_run = vec![untraced("needs a test that did not run last time")];
        for &test in &linked {
            let needed = self.harness.chain(test, |links| &links.needs);
            let facts = [test]
                .iter()
                .chain(&needed)
                .flat_map(|link| own_facts.get(link).unwrap_or(&not_run))
                .cloned()
                .collect();
            self.record(test, &self.ended[&test], facts, ledger);
        }
    }

    /// Accounts for the tests that got no verdict, and for a tool that fails by itself.
    fn conclude(&self, tests: &[usize], ending: &Ending, ledger: &mut Ledger) -> Option<String> {
        let has_failure = self.ended.values().any(|ended| ended.outcome == Outcome::Failed);
        let is_complete = tests.iter().all(|test| self.ended.contains_key(test));
        let is_explained =
            if has_failure { is_complete || self.evidence.fails_fast() } else { is_complete && ending.is_success() };
        if is_explained {
            return None;
        }
        // The fault is some test's, and no record may let the next run pass by skipping it.
        for &test in tests.iter().filter(|test| self.ended.get(test).is_none_or(|it| it.outcome == Outcome::Passed)) {
            ledger.record((self.number, test), Seen { outcome: Outcome::Unfinished, millis: 0, facts: None });
        }
        let what = if is_complete { "has failed, though no test has" } else { "has not judged every test" };
        let last_words = String::from_utf8_lossy(&ending.last_words);
        Some(format!("{} {what} ({})\n{}", self.harness.name(), ending.end, last_words.trim_matches('\n')))
    }
}
