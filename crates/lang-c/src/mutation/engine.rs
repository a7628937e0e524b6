//! C's default engine: runs mutants that are all compiled into one build.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::options::Technique;
use sievert_model::switch::{ORIGINAL, Switch};
use sievert_model::verdict::{Cause, Outcome};
use sievert_model::wording::counted;
use sievert_mutate::baseline::{Expectations, FailedTest};
use sievert_mutate::crew::{Crew, Job};
use sievert_mutate::engine::{Bottleneck, Engine, Estimate, SchemataBuild};
use sievert_mutate::fidelity;
use sievert_mutate::kept_calibrations::KeptCalibrations;
use sievert_mutate::ledger::Ledger;
use sievert_mutate::parts::{self, Part, Progress, Work};
use sievert_mutate::schedule::{Party, Ranking, Scheduler};
use sievert_mutate::worker::protocol::{Profile, ReachSurvey, SchemataFacts};
use sievert_sys::control::{GAVE_UP, MOST_FOLLOWERS, MOST_IN_WATCH, Watch};

use super::dispatch::{CalibratedTest, Dispatch};
use super::layout::Schemata;
use super::probes::Probes;
use super::schema_build::KEPT_BUILD;
use super::together::WholeTest;
use crate::schema::Wiring;

/// An estimate assumes that a mutant which is reached meets this many tests.
const USUAL_RUNS: usize = 2;

impl SchemataBuild for Schemata {
    fn holds(&self, mutant: usize) -> bool {
        self.wiring.get(mutant).is_some_and(Option::is_some)
    }

    fn start_engine<'a>(&'a self, job: &'a Job<'a>) -> Result<Box<dyn Engine + 'a>> {
        let held: Vec<usize> = (0..self.wiring.len()).filter(|mutant| self.holds(*mutant)).collect();
        // Even a killed mutant is surveyed: it is pending again if its killer turns out to be flaky.
        let mutants: Vec<usize> = held.iter().copied().filter(|mutant| job.ledger().is_in_play(*mutant)).collect();
        let pending: Vec<usize> = mutants.iter().copied().filter(|mutant| job.ledger().is_pending(*mutant)).collect();
        // A shard calibrates for the others too.
        let facts = if job.is_shard { self.facts(&held, &held) } else { self.facts(&mutants, &pending) };
        let followers = number_followers(&facts.survey);
        let kept = KeptCalibrations::open(job, &facts)?;
        let crew = Crew::on_schemata(job, KEPT_BUILD, mutants.len(), facts)?;
        let probes = Probes::new(&job.ledger().session.basis, self);
        probes.enter_unreached(&mut job.ledger(), &mutants);
        let roster = Roster { schemata: self, probes, mutants, followers };
        let progress = Progress::new(job.tests.len());
        Ok(Box::new(SchemataEngine {
            job,
            crew,
            roster,
            tests: HashMap::new(),
            tried: HashSet::new(),
            kept,
            progress,
            has_begun: false,
        }))
    }
}

impl Wiring {
    /// The mutant's outcome in a test that it passes.
    pub fn outcome_of_passing(self) -> Outcome {
        if self.keeps_value { Outcome::Uninfected } else { Outcome::Passed }
    }
}

impl Schemata {
    fn facts(&self, surveyed: &[usize], pending: &[usize]) -> SchemataFacts {
        let survey = plan_survey(surveyed.iter().map(|mutant| self.wiring_of(*mutant)));
        let pending_sites = pending.iter().map(|mutant| self.wiring_of(*mutant).reach).collect();
        SchemataFacts { sites: self.sites, survey, pending_sites }
    }

    pub fn wiring_of(&self, mutant: usize) -> Wiring {
        self.wiring[mutant].expect("the engine takes on only the mutants that its build holds")
    }
}

/// The watches under which an unmutated run computes the mutants' values beside the original's.
fn plan_survey(wirings: impl Iterator<Item = Wiring>) -> Vec<Watch> {
    let mut by_site: BTreeMap<u32, BTreeSet<u16>> = BTreeMap::new();
    for Wiring { switch, .. } in wirings.filter(|wiring| wiring.can_follow).take(MOST_FOLLOWERS) {
        by_site.entry(switch.site).or_default().insert(switch.alternative);
    }
    let mut survey = Vec::new();
    for (site, alternatives) in by_site {
        survey.push(Watch {
            site,
            leader: ORIGINAL,
            followers: alternatives.into_iter().take(MOST_IN_WATCH).collect(),
        });
    }
    survey
}

/// Where each follower is in [`ReachSurvey::infected`].
fn number_followers(survey: &[Watch]) -> HashMap<Switch, usize> {
    let mut numbers = HashMap::new();
    for watch in survey {
        for &alternative in &watch.followers {
            numbers.insert(Switch { site: watch.site, alternative }, numbers.len());
        }
    }
    numbers
}

struct SchemataEngine<'a> {
    job: &'a Job<'a>,
    crew: Crew,
    roster: Roster<'a>,
    /// Those that have passed unmutated, and their parts.
    tests: HashMap<usize, CalibratedTest>,
    /// The tests that have run unmutated, even if they failed.
    tried: HashSet<usize>,
    kept: KeptCalibrations,
    progress: Progress,
    /// Whether it has said that mutants are running, which a budget's later waves do not repeat.
    has_begun: bool,
}

/// The mutants that the engine has taken on, and how an unmutated run shows what they would do.
struct Roster<'a> {
    schemata: &'a Schemata,
    probes: Probes,
    mutants: Vec<usize>,
    /// Where each is in [`ReachSurvey::infected`].
    followers: HashMap<Switch, usize>,
}

/// What an unmutated run shows of a mutant.
#[derive(Clone, Copy)]
enum Prospect {
    /// No run is needed.
    Settled(Outcome),
    /// It changes nothing before this moment.
    MayChangeAt(u32),
}

impl Engine for SchemataEngine<'_> {
    fn calibrate(&mut self, expected: &Expectations, bypasses: &BTreeSet<PathBuf>) -> Result<Vec<FailedTest>> {
        let Self { job, crew, roster, tests, tried, kept, .. } = self;
        let mut needed = job.ledger().tests_needed(&roster.mutants);
        needed.retain(|test| tried.insert(*test));
        let tests = Mutex::new(tests);
        let slow = Mutex::new(BTreeMap::new());
        let take_on = |test: usize, profile: Profile, survey: ReachSurvey| {
            let calibrated = roster.learn(&mut job.ledger(), test, profile, &survey);
            tests.lock().expect("no thread panicked").insert(test, calibrated);
            if !survey.hits.is_empty() && !survey.is_cursory {
                slow.lock().expect("no thread panicked").insert(test, survey);
            }
        };
        let mut unknown = Vec::new();
        for test in needed {
            match kept.whole(test) {
                Some((profile, survey)) => take_on(test, profile, survey),
                None => unknown.push(test),
            }
        }
        let failed = fidelity::calibrate(job, crew, &unknown, expected, bypasses, |test, profile, survey| {
            kept.keep_whole(test, &profile, &survey);
            take_on(test, profile, survey);
        })?;
        if failed.is_empty() {
            for (test, survey) in slow.into_inner().expect("no thread panicked") {
                self.split(test, &survey)?;
            }
        }
        Ok(failed)
    }

    fn estimate(&self) -> Estimate {
        let ledger = self.job.ledger();
        let work = Work { ledger: &ledger, progress: &self.progress };
        let runs = if self.job.execution.research { usize::MAX } else { USUAL_RUNS };
        let mut cheapest_first: Vec<(Duration, usize)> =
            self.tests.iter().map(|(test, it)| (it.profile.cost, *test)).collect();
        cheapest_first.sort_unstable();
        let mut time_in_each = vec![Duration::ZERO; cheapest_first.len()];
        for mutant in self.roster.mutants.iter().filter(|mutant| ledger.is_pending(**mutant)) {
            let needed =
                cheapest_first.iter().zip(&mut time_in_each).filter(|((_, test), _)| work.needs(*test, *mutant));
            for ((cost, _), time) in needed.take(runs) {
                *time += *cost;
            }
        }
        let total: Duration = time_in_each.iter().sum();
        let dominant = time_in_each.iter().position(|time| *time > total / 2).map(|index| cheapest_first[index]);
        let cause = dominant.map(|(one_run, test)| Bottleneck::Test { test: self.progress.whole_of(test), one_run });
        Estimate { time: total / self.crew.size() as u32, cause }
    }

    fn run(&mut self) -> Result<()> {
        let total = self.job.ledger().work_left(&self.roster.mutants);
        if total == 0 {
            return Ok(());
        }
        if !self.has_begun {
            (self.job.events)(Event::Stage("Running mutants".into()));
            self.has_begun = true;
        }
        self.run_each(total)?;
        let has_parts = self.tests.keys().any(|number| self.progress.is_part(*number));
        if has_parts {
            let Self { job, crew, roster, tests, progress, .. } = self;
            let cleared = progress.take_cleared(&mut job.ledger());
            for (test, mutants) in cleared {
                let whole = WholeTest {
                    job,
                    schemata: roster.schemata,
                    probes: &roster.probes,
                    test,
                    calibrated: &tests[&test],
                };
                whole.run_together(crew, &mutants)?;
            }
            // Those that are left meet the whole by themselves.
            self.run_each(total)?;
        }
        Ok(())
    }
}

impl SchemataEngine<'_> {
    /// Takes on the parts of a calibrated test, if it has any that are worth it.
    fn split(&mut self, test: usize, survey: &ReachSurvey) -> Result<()> {
        let Self { job, crew, roster, tests, kept, progress, .. } = self;
        let whole = &tests[&test].profile;
        let mut split = kept.split(test);
        if split.is_none() {
            split = parts::split(job, crew, test, whole, survey, &roster.schemata.gates)?;
            if let Some(split) = &split {
                kept.keep_split(test, split);
            }
        }
        let Some(split) = split else { return Ok(()) };
        let count = counted(split.parts.len(), "part");
        (job.events)(Event::Note(format!("The test `{}` is split into {count}, by {}", whole.test.name, split.means)));

        let mut mutants = roster.mutants.clone();
        mutants.retain(|mutant| job.ledger().needs(test, *mutant));
        let mut infecting = Vec::new();
        let mut calibrated_parts = Vec::new();
        for Part { profile, survey, .. } in &split.parts {
            let mut may_change = HashSet::new();
            let calibrated = roster.foresee(&mutants, profile.clone(), survey, |mutant, prospect| {
                if !matches!(prospect, Prospect::Settled(Outcome::Unreached | Outcome::Uninfected)) {
                    may_change.insert(mutant);
                }
            });
            infecting.push(may_change);
            calibrated_parts.push(calibrated);
        }
        let first = progress.add(test, whole.cost, &split, infecting, &mutants);
        tests.extend((first..).zip(calibrated_parts));
        Ok(())
    }

    /// Runs each pending mutant on the tests and parts that it needs. `total` is how much work the run began with.
    fn run_each(&mut self, total: usize) -> Result<()> {
        let Self { job, crew, roster, tests, progress, .. } = self;
        let costs = tests.iter().map(|(test, calibrated)| (*test, calibrated.profile.cost)).collect();
        let ranking = Ranking::new(costs, job.execution.uses(Technique::TestOrder));
        let parties = roster.parties(&job.ledger());
        let scheduler = Scheduler::new(
            parties,
            ranking,
            &Work { ledger: &job.ledger(), progress },
            job.execution.research,
            crew.size(),
        );
        let dispatch = Dispatch::new(job, roster.schemata, &roster.probes, tests, scheduler, progress);
        let left = || job.ledger().work_left(&roster.mutants);
        crew.work(job, total, left, |worker, stop| dispatch.drive(worker, stop))
    }
}

impl Roster<'_> {
    /// Enters the outcomes that a test's unmutated runs settle.
    fn learn(&self, ledger: &mut Ledger, test: usize, mut profile: Profile, survey: &ReachSurvey) -> CalibratedTest {
        profile.unentered_sites = self.probes.unentered_sites(&survey.reached);
        ledger.enter_functions(test, &self.probes.entered(&survey.reached));
        self.foresee(&self.mutants, profile, survey, |mutant, prospect| {
            if let Prospect::Settled(outcome) = prospect {
                ledger.enter(test, mutant, outcome);
            }
        })
    }

    /// Tells `hear` what the unmutated runs of a test or a part show of each of `mutants`.
    fn foresee(
        &self,
        mutants: &[usize],
        profile: Profile,
        survey: &ReachSurvey,
        mut hear: impl FnMut(usize, Prospect),
    ) -> CalibratedTest {
        // The moments matter only if a run can start late, and thousands of tests would take much memory.
        let can_start_late = profile.pause_gap.is_some();
        let mut moments = vec![0; if can_start_late { self.schemata.wiring.len() } else { 0 }];
        for &mutant in mutants {
            let prospect = self.prospect(self.schemata.wiring_of(mutant), &profile, survey);
            match prospect {
                Prospect::MayChangeAt(moment) if can_start_late => moments[mutant] = moment,
                // A part runs such a mutant all the same, and must not start it late.
                Prospect::Settled(Outcome::Killed(_)) if can_start_late => moments[mutant] = 1,
                _ => {}
            }
            hear(mutant, prospect);
        }
        CalibratedTest { profile, moments }
    }

    fn prospect(&self, wiring: Wiring, profile: &Profile, survey: &ReachSurvey) -> Prospect {
        let reached_at = |site: u32| survey.reached[site as usize];
        let companion_at = wiring.companion.map_or(u32::MAX, |companion| reached_at(companion.site));
        if reached_at(wiring.reach) == 0 || companion_at == 0 {
            return Prospect::Settled(Outcome::Unreached);
        }
        let infected_at = self.infected_at(wiring, survey);
        if infected_at == Some(0) {
            return Prospect::Settled(Outcome::Uninfected);
        }

        // A trap ends the process, and that is the end of a test which is nothing but that process.
        let surely_infects = infected_at.is_some_and(|moment| moment & GAVE_UP == 0);
        let surely_traps = wiring.traps && (surely_infects || !wiring.can_follow);
        if surely_traps && profile.is_one_process && profile.test.step.oracle.fails_every_crash() {
            return Prospect::Settled(Outcome::Killed(Cause::Trap));
        }
        match infected_at {
            Some(moment) => Prospect::MayChangeAt(moment & !GAVE_UP),
            // The choice between copies is made at the host, which may be entered well before the mutant is reached.
            None => Prospect::MayChangeAt(reached_at(wiring.switch.site).min(companion_at)),
        }
    }

    /// The moment at which the mutant's value first differed, or 0 for never. `None` if the survey does not say. With
    /// the bit `GAVE_UP`, it is the moment from which the runtime no longer compared.
    fn infected_at(&self, wiring: Wiring, survey: &ReachSurvey) -> Option<u32> {
        if !wiring.can_follow {
            return None;
        }
        Some(survey.infected.as_ref()?[*self.followers.get(&wiring.switch)?])
    }

    /// The pending mutants. Those of one site that can follow each other form one party, and any other is alone.
    fn parties(&self, ledger: &Ledger) -> Vec<Party> {
        let mut parties: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for mutant in self.mutants.iter().copied().filter(|mutant| ledger.is_pending(*mutant)) {
            let Wiring { switch, companion, can_follow, .. } = self.schemata.wiring_of(mutant);
            let own_alternative = if can_follow { None } else { Some(switch.alternative) };
            parties.entry((switch.site, own_alternative, companion)).or_default().push(mutant);
        }
        parties.into_values().map(|mutants| Party::new(ledger.mutant(mutants[0]).function.clone(), mutants)).collect()
    }
}
