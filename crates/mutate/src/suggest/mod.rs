//! Searches for cases that kill live mutants, by varying the inputs that have come closest to each.

mod vary;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::vary::Variator;
use super::analysis::Analysis;
use super::baseline::{self, Expectations};
use super::crew::{Crew, Job};
use super::layout::{self, Schemata};
use super::ledger::Ledger;
use super::original::Original;
use super::schema_build::{self, Inputs};
use super::schemata::Engine;
use sievert_lang_c::schema::host::Placement;
use sievert_model::case::CaseInput;
use sievert_model::digest::digest;
use sievert_model::event::Event;
use sievert_model::kill_sets::{self, KillSet};
use sievert_model::matrix::Column;
use sievert_model::options::Execution;
use sievert_model::session::{Session, Standing, TestResults};
use sievert_model::test::Oracle;
use sievert_model::verdict::{Outcome, Status};
use sievert_store::Store;

/// Inputs are tried in rounds of about this long: each round starts workers, and learns from the one before.
const ROUND: Duration = Duration::from_millis(700);
/// How many inputs are remembered for each mutant.
const LEADS: usize = 4;

pub struct Suggestion {
    pub input: CaseInput,
    pub kills: usize,
}

/// The inputs that have come closest to killing one mutant.
#[derive(Default)]
struct Leads {
    /// 0 if they do not reach it, 1 if they do, and 2 if its value differs.
    closeness: u8,
    inputs: Vec<CaseInput>,
    seen: usize,
}

struct Search<'a> {
    original: &'a Original<'a>,
    session: &'a Session,
    schemata: Schemata,
    /// An input that takes the original longer than this is given up.
    patience: Duration,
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
    (analysis, placements): &(Analysis, Vec<Option<Placement>>),
    budget: Duration,
    seed: u64,
) -> Result<Vec<Suggestion>> {
    let sound = || {
        session.cases.iter().filter(|case| case.enabled).filter_map(|case| Some((case, case.original.as_ref().ok()?)))
    };
    let patience = Duration::from_millis(200) + sound().map(|(_, seen)| seen.time * 20).max().unwrap_or_default();
    let starts: Vec<CaseInput> = sound().map(|(case, _)| case.input.clone()).collect();
    let mut variator = Variator::new(analysis.files.values().map(|subject| &subject.source.text[..]), seed);
    let placed = live(session)
        .into_iter()
        .filter_map(|number| Some((number, &session.entries[number].mutant, placements[number].as_ref()?)));
    let (builds, mut suggestions) = (layout::rounds(placed), Vec::new());
    for mutants in &builds {
        let (workspace, plain, count) = (&original.workspace, &original.plain, session.entries.len());
        let inputs = Inputs { workspace, plain, analysis, mutants, count, is_whole: true };
        let Some(schemata) = schema_build::build(&inputs, original.events)? else { continue };
        let targets: Vec<usize> =
            mutants.iter().map(|(number, ..)| *number).filter(|number| schemata.wiring[*number].is_some()).collect();
        let search = Search { original, session, schemata, patience };
        let killers = search.find_killers(&targets, &starts, &mut variator, budget / builds.len() as u32)?;
        suggestions.extend(search.thin_out(&targets, killers)?);
    }
    suggestions.sort_by_key(|suggestion| std::cmp::Reverse(suggestion.kills));
    Ok(suggestions)
}

impl Search<'_> {
    fn find_killers(
        &self,
        targets: &[usize],
        starts: &[CaseInput],
        variator: &mut Variator,
        budget: Duration,
    ) -> Result<Vec<CaseInput>> {
        (self.original.events)(Event::Stage("Searching for input that kills".into()));
        let mut leads: BTreeMap<usize, Leads> = targets.iter().map(|number| (*number, Leads::default())).collect();
        let (mut pool, mut tried) = (starts.to_vec(), starts.iter().map(digest).collect::<HashSet<u64>>());
        // With fewer quick inputs, a round would be mostly the starting of its workers.
        let fewest = self.original.workspace.jobs * if self.patience < ROUND { 24 } else { 1 };
        let (started, mut size) = (Instant::now(), fewest);
        while started.elapsed() < budget && !leads.is_empty() {
            let (round_started, hopeful): (_, Vec<&Leads>) =
                (Instant::now(), leads.values().filter(|it| it.closeness > 0).collect());
            let fresh = |_| {
                let random = &mut variator.random;
                let near = random.choice(&hopeful).filter(|_| random.bool()).map_or(&pool, |leads| &leads.inputs);
                let (parent, donor) = (random.choice(near)?, random.choice(&pool)?);
                Some(variator.vary(parent, donor)).filter(|input| input.check().is_ok() && tried.insert(digest(input)))
            };
            let inputs: Vec<CaseInput> = (0..20 * size).filter_map(fresh).take(size).collect();
            let columns = self.try_inputs(&inputs, &leads.keys().copied().collect::<Vec<_>>(), false)?;
            for (input, column) in inputs.iter().zip(&columns) {
                let before = leads.len();
                leads.retain(|number, _| column.get(*number).cause().is_none());
                pool.extend((leads.len() < before).then(|| input.clone()));
                leads
                    .iter_mut()
                    .for_each(|(number, leads)| leads.offer(input, column.get(*number), &mut variator.random));
            }
            let time = ROUND.min(budget.saturating_sub(started.elapsed()));
            size = ((size as f64 * time.div_duration_f64(round_started.elapsed())) as usize)
                .clamp(fewest, 2 * size)
                .min(4096);
            let (done, total) = (started.elapsed().min(budget).as_secs() as usize, budget.as_secs() as usize);
            (self.original.events)(Event::Progress { done, total });
        }
        (self.original.events)(Event::Note(format!("Tried {} inputs", tried.len() - starts.len().min(tried.len()))));
        Ok(pool.split_off(starts.len()))
    }

    /// Later inputs often kill what earlier ones did, so few of them are needed.
    fn thin_out(&self, targets: &[usize], killers: Vec<CaseInput>) -> Result<Vec<Suggestion>> {
        let columns = self.try_inputs(&killers, targets, true)?;
        let set = |number: &usize| columns.iter().map(|column| column.get(*number).cause().is_some()).collect();
        let sets: Vec<KillSet> = targets.iter().map(set).collect();
        let suggestion = |index: usize| Suggestion {
            input: killers[index].clone(),
            kills: sets.iter().filter(|set| set.has(index)).count(),
        };
        Ok(kill_sets::cover(&sets.iter().collect::<Vec<_>>()).into_iter().map(suggestion).collect())
    }

    /// Runs `targets` on each input, in a test session of its own. An input that makes no sound case gets no outcomes.
    fn try_inputs(&self, inputs: &[CaseInput], targets: &[usize], research: bool) -> Result<Vec<Column>> {
        let mut tests = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let mut test = self.original.test(format!("search {index}"), input)?;
            if let Oracle::Original(comparison) = &mut test.step.oracle {
                comparison.timeout = Some(self.patience);
            }
            tests.push(test);
        }
        let mut scratch = Session { entries: self.session.entries.clone(), ..Session::default() };
        scratch.entries.iter_mut().for_each(|entry| entry.active = false);
        targets.iter().for_each(|number| scratch.entries[*number].active = true);
        scratch.tests = tests.iter().map(|test| TestResults::new(test.name.clone())).collect();
        let execution = &Execution { research, ..self.original.options.execution.clone() };
        let (ledger, store) = (Mutex::new(Ledger::new(scratch, research)), Mutex::new(Store::in_memory()?));
        let job = Job { workspace: &self.original.workspace, execution, tests: &tests, ledger, store, events: &|_| {} };

        let (all, expected): (Vec<usize>, _) = ((0..tests.len()).collect(), Mutex::new(Expectations::new()));
        let mut crew = Crew::start(&job, "plain", tests.len(), None, Vec::new())?;
        let unsound = baseline::run(&job, &mut crew, &all, &Expectations::new(), 1, |test, profile, _| {
            expected.lock().expect("no thread panicked").extend(profile.expected.map(|expected| (test, expected)));
        })?;
        drop(crew);
        unsound.iter().for_each(|(test, _)| job.ledger().set_aside(*test, Standing::Refused));
        // An input on which the two builds differ makes the original's behaviour undefined.
        let mut engine = Engine::start(&job, &self.schemata)?;
        // The run of the cases has already shown that the program does not bypass the copy.
        let undefined = engine.calibrate(&expected.into_inner().expect("no thread panicked"), &BTreeSet::new())?;
        undefined.iter().for_each(|test| job.ledger().set_aside(*test, Standing::Refused));
        engine.run()?;
        Ok(job.ledger().session.tests.iter().map(|test| test.column.clone()).collect())
    }
}

impl Leads {
    /// Keeps an even sample of the closest inputs.
    fn offer(&mut self, input: &CaseInput, outcome: Outcome, random: &mut fastrand::Rng) {
        let closeness = match outcome {
            Outcome::Uninfected => 1,
            Outcome::Passed => 2,
            _ => return,
        };
        if closeness > self.closeness {
            *self = Self { closeness, ..Self::default() };
        }
        if closeness == self.closeness {
            self.seen += 1;
            match random.usize(..self.seen) {
                _ if self.inputs.len() < LEADS => self.inputs.push(input.clone()),
                place if place < LEADS => self.inputs[place] = input.clone(),
                _ => {}
            }
        }
    }
}
