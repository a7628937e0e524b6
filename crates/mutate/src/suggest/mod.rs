//! Searches for cases that kill live mutants, by varying the inputs that have come closest to each.

mod leads;
mod vary;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use sievert_model::case::CaseInput;
use sievert_model::event::Event;
use sievert_model::kill_sets::{self, KillSet};
use sievert_model::matrix::Column;
use sievert_model::mutant::MutantId;
use sievert_model::options::Execution;
use sievert_model::session::{Session, Standing, TestResults};
use sievert_model::test::{Oracle, Test};
use sievert_model::verdict::Status;
use sievert_store::Store;

use self::leads::Leads;
use self::vary::Variator;
use crate::analysis::Analyses;
use crate::baseline;
use crate::crew::Job;
use crate::engine::{Extent, NumberedMutant, SchemataBuild};
use crate::ledger::Ledger;
use crate::original::Original;

/// Inputs are tried in rounds of about this long: each round starts workers, and learns from the one before.
const ROUND: Duration = Duration::from_millis(700);
/// With fewer quick inputs for each worker, a round would be mostly the starting of its workers.
const FEWEST_QUICK_INPUTS: usize = 24;
const MOST_INPUTS_IN_ROUND: usize = 4096;
/// An input is given up if it takes the original this long, and so many times as long as the slowest case.
const LEAST_PATIENCE: Duration = Duration::from_millis(200);
const PATIENCE_FACTOR: u32 = 20;

pub struct Suggestion {
    pub input: CaseInput,
    pub kills: usize,
}

/// The search among the mutants of one build.
struct Search<'a> {
    original: &'a Original<'a>,
    session: &'a Session,
    build: Box<dyn SchemataBuild>,
    /// An input that takes the original longer than this is given up.
    patience: Duration,
}

/// Which pairs of mutant and input are run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pairs {
    UntilKilled,
    All,
}

/// The mutants that a new case could kill.
pub fn live(session: &Session) -> Vec<usize> {
    let verdicts = session.verdicts();
    let is_live = |number: &usize| matches!(verdicts[*number].status, Status::Survived | Status::Uncovered);
    (0..verdicts.len()).filter(is_live).filter(|number| session.entries[*number].is_in_play()).collect()
}

/// A few inputs that together kill all that the search could, the one that kills most first.
pub fn search(
    original: &Original,
    session: &Session,
    analyses: &Analyses,
    budget: Duration,
    seed: u64,
) -> Result<Vec<Suggestion>> {
    let mut starts = Vec::new();
    let mut slowest = Duration::ZERO;
    for case in session.cases.iter().filter(|case| case.enabled) {
        if let Ok(behaviour) = &case.original {
            starts.push(case.input.clone());
            slowest = slowest.max(behaviour.time);
        }
    }
    let patience = LEAST_PATIENCE + slowest * PATIENCE_FACTOR;
    let mut variator = Variator::new(analyses.inventory.mutated.values().map(|file| &file.source.text[..]), seed);

    // Building each mutant for each input would be far too slow, so only those in schemata are searched for.
    let numbered = |number: usize| NumberedMutant { number, mutant: &session.entries[number].mutant };
    let live: Vec<NumberedMutant> = live(session).into_iter().map(numbered).collect();
    let mut rounds = Vec::new();
    for builder in analyses.iter().filter_map(|analysis| analysis.schemata()) {
        rounds.extend(builder.rounds(&live).into_iter().map(|round| (builder, round)));
    }

    let mut suggestions = Vec::new();
    for (builder, round) in &rounds {
        let Some(build) = builder.build(original, round, Extent::Whole)? else { continue };
        let targets: Vec<usize> = round.iter().map(|it| it.number).filter(|number| build.holds(*number)).collect();
        let search = Search { original, session, build, patience };
        let killers =
            search.find_killers(Leads::new(&targets, &starts), &mut variator, budget / rounds.len() as u32)?;
        suggestions.extend(search.thin_out(&targets, &killers)?);
    }
    suggestions.sort_by_key(|suggestion| Reverse(suggestion.kills));
    Ok(suggestions)
}

impl Search<'_> {
    fn find_killers(&self, mut leads: Leads, variator: &mut Variator, budget: Duration) -> Result<Vec<CaseInput>> {
        let events = self.original.events;
        events(Event::Stage("Searching for input that kills".into()));
        let fewest_each = if self.patience < ROUND { FEWEST_QUICK_INPUTS } else { 1 };
        let fewest = fewest_each * self.original.workspace.jobs;
        let mut size = fewest;
        let mut tried = 0;
        let started = Instant::now();
        while started.elapsed() < budget && leads.has_live_mutants() {
            let round_started = Instant::now();
            let inputs = leads.new_inputs(size, variator);
            let columns = self.try_inputs(&inputs, &leads.live_mutants(), Pairs::UntilKilled)?;
            for (input, column) in inputs.iter().zip(&columns) {
                leads.learn(input, column, &mut variator.random);
            }
            tried += inputs.len();

            // The next round gets as many inputs as should fill its time, but grows only by steps.
            let time = ROUND.min(budget.saturating_sub(started.elapsed()));
            let fitting = (size as f64 * time.div_duration_f64(round_started.elapsed())) as usize;
            size = fitting.min(2 * size).max(fewest).min(MOST_INPUTS_IN_ROUND);
            let done = started.elapsed().min(budget).as_secs() as usize;
            events(Event::Progress { done, total: budget.as_secs() as usize });
        }
        events(Event::Note(format!("Tried {tried} inputs")));
        Ok(leads.into_killers())
    }

    /// Later inputs often kill what earlier ones did, so few of them are needed.
    fn thin_out(&self, targets: &[usize], killers: &[CaseInput]) -> Result<Vec<Suggestion>> {
        let columns = self.try_inputs(killers, targets, Pairs::All)?;
        let kill_set = |number: &usize| columns.iter().map(|column| column.get(*number).cause().is_some()).collect();
        let sets: Vec<KillSet> = targets.iter().map(kill_set).collect();
        let suggestion = |index: usize| Suggestion {
            input: killers[index].clone(),
            kills: sets.iter().filter(|set| set.has(index)).count(),
        };
        Ok(kill_sets::cover(&sets.iter().collect::<Vec<_>>()).into_iter().map(suggestion).collect())
    }

    /// Runs `targets` on each input, in a test session of its own. An input that makes no sound case gets no outcomes.
    fn try_inputs(&self, inputs: &[CaseInput], targets: &[usize], pairs: Pairs) -> Result<Vec<Column>> {
        let tests = self.tests_of(inputs)?;
        let execution = Execution { research: pairs == Pairs::All, ..self.original.options.execution.clone() };
        let scratch = Session {
            entries: self.session.entries.clone(),
            tests: tests.iter().map(|test| TestResults::new(test.name.clone())).collect(),
            ..Session::default()
        };
        let ids: HashSet<MutantId> = targets.iter().map(|number| scratch.entries[*number].mutant.id).collect();
        let mut ledger = Ledger::new(scratch, execution.research);
        ledger.restrict_to(&ids);
        let job = Job {
            workspace: &self.original.workspace,
            plain: &self.original.plain,
            languages: self.original.languages,
            execution: &execution,
            is_shard: false,
            tests: &tests,
            ledger: Mutex::new(ledger),
            store: Mutex::new(Store::in_memory()?),
            events: &|_| {},
        };

        let all: Vec<usize> = (0..tests.len()).collect();
        let (expected, unsound) = baseline::run_once_on_plain(&job, &all)?;
        for failed in unsound {
            job.ledger().set_aside(failed.test, Standing::Refused);
        }
        let mut engine = self.build.start_engine(&job)?;
        // The run of the cases has already shown that the program does not bypass the copy.
        let no_bypasses = BTreeSet::new();
        // An input on which the two builds differ makes the original's behaviour undefined.
        for failed in engine.calibrate(&expected, &no_bypasses)? {
            job.ledger().set_aside(failed.test, Standing::Refused);
        }
        engine.run()?;
        Ok(job.ledger().session.tests.iter().map(|test| test.column.clone()).collect())
    }

    fn tests_of(&self, inputs: &[CaseInput]) -> Result<Vec<Test>> {
        let mut tests = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let mut test = self.original.test(format!("search {index}"), input)?;
            if let Oracle::Original(comparison) = &mut test.step.oracle {
                comparison.timeout = Some(self.patience);
            }
            tests.push(test);
        }
        Ok(tests)
    }
}
