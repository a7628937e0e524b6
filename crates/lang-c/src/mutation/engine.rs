//! The default engine: runs mutants that are all compiled into one build.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::baseline::{self, Expectations};
use super::crew::{Crew, Job, Stop};
use super::fidelity;
use super::layout::Schemata;
use super::ledger::Ledger;
use super::probes::Probes;
use super::schedule::{Batch, Party, Ranking, Scheduler};
use super::worker::protocol::{Finding, Group, Profile, Request, Survey, Verdicts};
use sievert_lang_c::schema::Wiring;
use sievert_model::event::Event;
use sievert_model::options::Technique;
use sievert_model::switch::{ORIGINAL, Switch};
use sievert_model::verdict::{Cause, Outcome};
use sievert_sys::control::{GAVE_UP, MOST_FOLLOWERS, MOST_IN_WATCH, Watch};
use sievert_sys::worker::Worker;

struct Calibrated {
    profile: Profile,
    /// By mutant: the moment at which it first changes anything.
    moments: Option<Vec<u32>>,
}

pub struct Engine<'a> {
    job: &'a Job<'a>,
    wiring: &'a [Option<Wiring>],
    probes: Probes,
    crew: Crew,
    /// The pending mutants that are in the schema.
    mutants: Vec<usize>,
    /// Where each is among the survey's followers.
    followers: HashMap<Switch, usize>,
    tests: HashMap<usize, Calibrated>,
}

impl<'a> Engine<'a> {
    pub fn start(job: &'a Job, schemata: &'a Schemata) -> Result<Self> {
        let wiring = &schemata.wiring[..];
        // Even a killed mutant is surveyed: it is pending again if its killer turns out to be flaky.
        let in_play = |mutant: &usize| wiring[*mutant].is_some() && job.ledger().session.entries[*mutant].is_in_play();
        let mutants: Vec<usize> = (0..wiring.len()).filter(in_play).collect();
        let mut by_site: BTreeMap<u32, Vec<u16>> = BTreeMap::new();
        for wiring in
            mutants.iter().filter_map(|mutant| wiring[*mutant]).filter(|wiring| wiring.can_follow).take(MOST_FOLLOWERS)
        {
            by_site.entry(wiring.switch.site).or_default().push(wiring.switch.alternative);
        }
        let watch = |(site, mut followers): (u32, Vec<u16>)| {
            followers.sort_unstable();
            followers.dedup();
            followers.truncate(MOST_IN_WATCH);
            Watch { site, leader: ORIGINAL, followers }
        };
        let survey: Vec<Watch> = by_site.into_iter().map(watch).collect();
        let switches = survey.iter().flat_map(|watch| {
            watch.followers.iter().map(|alternative| Switch { site: watch.site, alternative: *alternative })
        });
        let followers = switches.zip(0..).collect();
        let crew = Crew::start(job, "schema", mutants.len(), Some(schemata.sites), survey)?;
        let probes = Probes::new(&job.ledger().session.basis, schemata);
        probes.enter_unreached(&mut job.ledger(), &mutants);
        Ok(Self { job, wiring, probes, crew, mutants, followers, tests: HashMap::new() })
    }

    /// Runs the needed tests unmutated, and enters the pairs that need no run. Returns the tests that fail.
    pub fn calibrate(&mut self, expected: &Expectations, bypasses: &BTreeSet<PathBuf>) -> Result<Vec<usize>> {
        let mut needed = self.job.ledger().tests_needed(&self.mutants);
        needed.retain(|test| !self.tests.contains_key(test));
        let Self { job, wiring, probes, mutants, followers, .. } = self;
        let calibrated = Mutex::new(&mut self.tests);
        let failed =
            fidelity::calibrate(job, &mut self.crew, &needed, expected, bypasses, |test, mut profile, survey| {
                let mut moments = profile.pause_gap.map(|_| vec![0; wiring.len()]);
                profile.strange = probes.unreached(&survey.reached);
                let mut ledger = job.ledger();
                ledger.enter_functions(test, &probes.entered(&survey.reached));
                for (mutant, wiring) in mutants.iter().filter_map(|mutant| Some((*mutant, wiring[*mutant]?))) {
                    match first_change(&survey, wiring, followers) {
                        // A trap ends the process, and that is the end of a test which is nothing but that process.
                        Ok(_)
                            if wiring.traps
                                && profile.is_one_process
                                && profile.test.step.oracle.fails_every_crash()
                                && (!wiring.can_follow
                                    || infection(&survey, wiring, followers)
                                        .is_some_and(|moment| moment & GAVE_UP == 0)) =>
                        {
                            ledger.enter(test, mutant, Outcome::Killed(Cause::Trap));
                        }
                        Ok(moment) => moments.iter_mut().for_each(|moments| moments[mutant] = moment),
                        Err(outcome) => ledger.enter(test, mutant, outcome),
                    }
                }
                calibrated.lock().expect("no thread panicked").insert(test, Calibrated { profile, moments });
            })?;
        Ok(failed.into_iter().map(|(test, _)| test).collect())
    }

    fn parties(&self, ledger: &Ledger) -> Vec<Party> {
        let mut parties: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for mutant in self.mutants.iter().copied().filter(|mutant| ledger.is_pending(*mutant)) {
            let Some(Wiring { switch, companion, can_follow, .. }) = self.wiring[mutant] else { continue };
            parties
                .entry((switch.site, (!can_follow).then_some(switch.alternative), companion))
                .or_default()
                .push(mutant);
        }
        parties
            .into_values()
            .map(|mutants| Party::new(ledger.session.entries[mutants[0]].mutant.function.clone(), mutants))
            .collect()
    }

    /// About how long `run` would take: a mutant that is reached meets two of its tests, or in research mode all.
    pub fn estimate(&self) -> Duration {
        let ledger = self.job.ledger();
        let cost = |mutant: &usize| {
            let mut costs: Vec<Duration> = self
                .tests
                .iter()
                .filter(|(test, _)| ledger.needs(**test, *mutant))
                .map(|(_, test)| test.profile.cost)
                .collect();
            costs.sort_unstable();
            costs.iter().take(if self.job.execution.research { usize::MAX } else { 2 }).sum::<Duration>()
        };
        self.mutants.iter().map(cost).sum::<Duration>() / self.crew.size() as u32
    }

    /// Returns whether a test turned out to be flaky, which may leave more to do.
    pub fn run(&mut self) -> Result<bool> {
        let (job, ledger) = (self.job, self.job.ledger());
        let costs = self.tests.iter().map(|(test, calibrated)| (*test, calibrated.profile.cost)).collect();
        let ranking = Ranking::new(costs, job.execution.uses(Technique::TestOrder));
        let scheduler =
            Scheduler::new(self.parties(&ledger), ranking, &ledger, job.execution.research, self.crew.size());
        let (total, usable) = (ledger.work_left(&self.mutants), ledger.session.usable_tests().count());
        drop(ledger);
        if total > 0 {
            (job.events)(Event::Stage("Running mutants".into()));
            let dispatch = Dispatch {
                job,
                wiring: self.wiring,
                probes: &self.probes,
                tests: &self.tests,
                scheduler: Mutex::new(scheduler),
                more: Condvar::new(),
            };
            self.crew.work(
                job,
                total,
                || job.ledger().work_left(&self.mutants),
                |worker, stop| dispatch.drive(worker, stop),
            )?;
        }
        Ok(job.ledger().session.usable_tests().count() < usable)
    }
}

/// The moment at which a mutant first changes anything in the surveyed test, or else why it never does.
fn first_change(survey: &Survey, wiring: Wiring, followers: &HashMap<Switch, usize>) -> Result<u32, Outcome> {
    let companion = wiring.companion.map_or(u32::MAX, |companion| survey.reached[companion.site as usize]);
    match (survey.reached[wiring.reach as usize].min(companion), infection(survey, wiring, followers)) {
        (0, _) => Err(Outcome::Unreached),
        (_, Some(0)) => Err(Outcome::Uninfected),
        (_, Some(moment)) => Ok(moment & !GAVE_UP),
        // The choice between copies is made at the host, which may be entered well before the mutant is reached.
        (_, None) => Ok(survey.reached[wiring.switch.site as usize].min(companion)),
    }
}

fn infection(survey: &Survey, wiring: Wiring, followers: &HashMap<Switch, usize>) -> Option<u32> {
    Some(survey.infected.as_ref().filter(|_| wiring.can_follow)?[*followers.get(&wiring.switch)?])
}

struct Dispatch<'a> {
    job: &'a Job<'a>,
    wiring: &'a [Option<Wiring>],
    probes: &'a Probes,
    tests: &'a HashMap<usize, Calibrated>,
    /// Locked before the ledger.
    scheduler: Mutex<Scheduler>,
    more: Condvar,
}

impl Dispatch<'_> {
    fn moment(&self, test: usize, mutants: &[usize]) -> u32 {
        let moments = self.tests[&test].moments.as_ref();
        moments
            .and_then(|moments| mutants.iter().map(|mutant| moments[*mutant]).filter(|moment| *moment > 0).min())
            .unwrap_or(0)
    }

    fn drive(&self, worker: &mut Worker, stop: &Stop) -> Result<()> {
        let mut current = None;
        while let Some((batch, members)) = self.next(current, stop) {
            let group = |mutants: &Vec<usize>| {
                let switches = mutants.iter().filter_map(|mutant| Some(self.wiring[*mutant]?.switch)).collect();
                Group {
                    switches,
                    companion: self.wiring[mutants[0]].and_then(|wiring| wiring.companion),
                    moment: self.moment(batch.test, mutants),
                }
            };
            let profile = (current != Some(batch.test)).then(|| Box::new(self.tests[&batch.test].profile.clone()));
            current = Some(batch.test);
            let findings = match worker.ask(&Request::Run { profile, groups: members.iter().map(group).collect() })? {
                Verdicts::Outcomes(findings) => findings,
                Verdicts::Flaky(evidence) => {
                    baseline::set_flaky(self.job, batch.test, &evidence).map(|()| Vec::new())?
                }
            };
            let (mut scheduler, mut ledger) = (self.scheduler.lock().expect("no thread panicked"), self.job.ledger());
            for (mutants, Finding { outcomes, strays, too_deep }) in members.iter().zip(findings) {
                for member in too_deep {
                    // It stays pending, so the rebuild engine takes it.
                    scheduler.dismiss(&batch, mutants[member]);
                }
                if outcomes.iter().all(|outcome| *outcome == Outcome::Unknown) {
                    continue;
                }
                let strays = strays.map(|sites| self.probes.functions_at(&sites));
                mutants.iter().for_each(|mutant| ledger.enter_strays(*mutant, strays.as_ref()));
                let function = ledger.session.entries[mutants[0]].mutant.function.clone();
                scheduler.ranking.learn(
                    &function,
                    batch.test,
                    outcomes.iter().any(|outcome| outcome.cause().is_some()),
                );
                for (mutant, outcome) in mutants.iter().zip(outcomes) {
                    let keeps_value = self.wiring[*mutant].is_some_and(|wiring| wiring.keeps_value);
                    let had_no_effect = keeps_value && outcome == Outcome::Passed;
                    ledger.enter(batch.test, *mutant, if had_no_effect { Outcome::Uninfected } else { outcome });
                }
            }
            scheduler.finish(batch, &ledger);
            self.more.notify_all();
        }
        Ok(())
    }

    /// The next batch, with those mutants of each party that its test must run.
    fn next(&self, current: Option<usize>, stop: &Stop) -> Option<(Batch, Vec<Vec<usize>>)> {
        let mut scheduler = self.scheduler.lock().expect("no thread panicked");
        while !stop.is_set() {
            let ledger = self.job.ledger();
            if let Some(batch) = scheduler.next(current, &ledger, |test, party| self.moment(test, &party.mutants)) {
                let members = |party: &usize| {
                    scheduler.parties[*party]
                        .mutants
                        .iter()
                        .copied()
                        .filter(|mutant| ledger.needs(batch.test, *mutant))
                        .collect()
                };
                let members =
                    batch.parties.iter().map(members).filter(|mutants: &Vec<usize>| !mutants.is_empty()).collect();
                return Some((batch, members));
            }
            drop(ledger);
            if scheduler.is_idle() {
                break;
            }
            scheduler = self.more.wait_timeout(scheduler, Duration::from_millis(50)).expect("no thread panicked").0;
        }
        None
    }
}
