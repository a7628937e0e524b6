//! What the parts of split tests have shown of each mutant, and what that proves of the whole.
//!
//! A part that fails has killed the mutant. If every part that it infects passes, it may still have spoilt something
//! that only a later case checks. So what each run leaves is compared with the original's, and a mutant that leaves
//! anything else meets the whole by itself. For parts that are processes, files are all there is to leave. Cases of one
//! program also share the heap, which is not compared. So there the mutant is only *cleared*: it must pass the whole
//! too, but may share that run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use sievert_model::verdict::Outcome;

use super::Split;
use crate::ledger::Ledger;
use crate::schedule::Demand;
use crate::worker::protocol::Profile;

/// Parts are numbered on from the test session's tests, so that a scheduler can take them for tests.
pub struct Progress {
    tests: usize,
    parts: Vec<PartProgress>,
    /// By test, for those that are split, and then by mutant.
    courses: HashMap<usize, HashMap<usize, Course>>,
    /// The tests whose parts are processes of their own.
    of_processes: HashSet<usize>,
}

struct PartProgress {
    test: usize,
    name: Option<String>,
    cost: Duration,
    /// The mutants that may change it, and have not run in it.
    waiting: HashSet<usize>,
    /// Those whose outcome in the whole rests on it.
    judged: Vec<usize>,
}

/// How a mutant goes through a split test.
#[derive(Clone, Copy)]
enum Course {
    /// It meets every part that it infects, before anything is decided about the whole.
    ThroughAll { parts_left: usize, has_left_state: bool },
    /// That would cost too much, so it meets its likeliest killers for this long, and then the whole.
    ThroughSome { allowance: Duration },
}

/// What a run has shown of one mutant.
pub struct Finding<'a> {
    pub outcome: Outcome,
    /// The cases that the test's output names as failed.
    pub killed_in: &'a [String],
    pub has_left_the_same: bool,
}

/// The runs that are left, of whole tests and of parts.
pub struct Work<'a> {
    pub ledger: &'a Ledger,
    pub progress: &'a Progress,
}

impl Progress {
    pub fn new(tests: usize) -> Self {
        Self { tests, parts: Vec::new(), courses: HashMap::new(), of_processes: HashSet::new() }
    }

    /// Takes on the parts of `test`, and returns the number of the first. `infecting` has for each part the mutants that
    /// may change it. `mutants` are all those that the whole, which costs `cost`, has yet to judge.
    pub fn add(
        &mut self,
        test: usize,
        cost: Duration,
        split: &Split,
        infecting: Vec<HashSet<usize>>,
        mutants: &[usize],
    ) -> usize {
        if !split.shares_memory {
            self.of_processes.insert(test);
        }
        // Where the parts take the place of the whole, they may cost a little more than it. Otherwise they come on top.
        let affordable = if split.shares_memory { cost / 2 } else { cost.mul_f64(1.25) };
        let courses = self.courses.entry(test).or_default();
        for mutant in mutants {
            let parts = split.parts.iter().zip(&infecting).filter(|(_, infecting)| infecting.contains(mutant));
            let profiles: Vec<&Profile> = parts.map(|(part, _)| &part.profile).collect();
            let can_clear = split.adds_up && profiles.iter().all(|profile| profile.leftovers.is_some());
            let course = if can_clear && profiles.iter().map(|profile| profile.cost).sum::<Duration>() <= affordable {
                Course::ThroughAll { parts_left: profiles.len(), has_left_state: false }
            } else {
                Course::ThroughSome { allowance: cost / 4 }
            };
            courses.insert(*mutant, course);
        }
        let first = self.tests + self.parts.len();
        for (part, waiting) in split.parts.iter().zip(infecting) {
            let name = part.name.clone();
            self.parts.push(PartProgress { test, name, cost: part.profile.cost, waiting, judged: Vec::new() });
        }
        first
    }

    fn part(&self, number: usize) -> Option<&PartProgress> {
        self.parts.get(number.checked_sub(self.tests)?)
    }

    pub fn is_split(&self, test: usize) -> bool {
        self.courses.contains_key(&test)
    }

    pub fn is_part(&self, number: usize) -> bool {
        number >= self.tests
    }

    /// The test with this number, or the one that the part with this number belongs to.
    pub fn whole_of(&self, number: usize) -> usize {
        self.part(number).map_or(number, |part| part.test)
    }

    fn course(&self, test: usize, mutant: usize) -> Option<Course> {
        self.courses.get(&test)?.get(&mutant).copied()
    }

    /// Enters what a run of the test or part with this `number` has shown of the mutant.
    pub fn enter(&mut self, ledger: &mut Ledger, number: usize, mutant: usize, finding: Finding) {
        let Some(part) = number.checked_sub(self.tests).map(|index| &mut self.parts[index]) else {
            return ledger.enter_with_parts(number, mutant, finding.outcome, finding.killed_in);
        };
        let Some(course) = self.courses.get_mut(&part.test).and_then(|courses| courses.get_mut(&mutant)) else {
            return;
        };
        if finding.outcome == Outcome::Unknown || !part.waiting.remove(&mutant) {
            return;
        }
        part.judged.push(mutant);
        if finding.outcome.cause().is_some() {
            let names = if finding.killed_in.is_empty() { part.name.as_slice() } else { finding.killed_in };
            return ledger.enter_with_parts(part.test, mutant, finding.outcome, names);
        }
        match course {
            Course::ThroughSome { allowance } => *allowance = allowance.saturating_sub(part.cost),
            Course::ThroughAll { parts_left, has_left_state } => {
                *parts_left -= 1;
                *has_left_state |= !finding.has_left_the_same;
                if *parts_left == 0 && !*has_left_state && self.of_processes.contains(&part.test) {
                    ledger.enter(part.test, mutant, finding.outcome);
                }
            }
        }
    }

    /// A part has failed without a mutant. So its test is split no longer, and what that part has said is taken back.
    pub fn distrust(&mut self, ledger: &mut Ledger, number: usize) {
        let part = self.part(number).expect("only a part is distrusted");
        let test = part.test;
        ledger.forget(test, &part.judged);
        self.courses.remove(&test);
    }

    /// From now on, the whole needs the pending mutants that have passed every part that they infect. Returns, by test,
    /// those of them that are cleared.
    pub fn take_cleared(&mut self, ledger: &mut Ledger) -> BTreeMap<usize, Vec<usize>> {
        let mut cleared: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (test, courses) in &mut self.courses {
            let is_through = |mutant: &usize, course: &mut Course| {
                matches!(course, Course::ThroughAll { parts_left: 0, .. }) && ledger.needs(*test, *mutant)
            };
            let mut through: BTreeMap<usize, Course> = courses.extract_if(is_through).collect();
            through.retain(|_, course| matches!(course, Course::ThroughAll { has_left_state: false, .. }));
            for mutant in through.into_keys() {
                if self.of_processes.contains(test) {
                    // It has infected no part at all.
                    ledger.enter(*test, mutant, Outcome::Uninfected);
                } else {
                    cleared.entry(*test).or_default().push(mutant);
                }
            }
        }
        cleared
    }
}

impl Work<'_> {
    /// Whether the test or part with this `number` must still be run on the mutant.
    pub fn needs(&self, number: usize, mutant: usize) -> bool {
        let test = self.progress.whole_of(number);
        if !self.ledger.needs(test, mutant) {
            return false;
        }
        match (self.progress.part(number), self.progress.course(test, mutant)) {
            (None, course) => !matches!(course, Some(Course::ThroughAll { .. })),
            (Some(_), None) => false,
            (Some(part), Some(Course::ThroughAll { .. })) => part.waiting.contains(&mutant),
            (Some(part), Some(Course::ThroughSome { allowance })) => {
                part.cost <= allowance && part.waiting.contains(&mutant)
            }
        }
    }
}

impl Demand for Work<'_> {
    fn needs_any(&self, number: usize, mutants: &[usize]) -> bool {
        mutants.iter().any(|mutant| self.needs(number, *mutant))
    }
}
