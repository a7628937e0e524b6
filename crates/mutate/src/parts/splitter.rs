//! Finds a test's cases, tries each alone, and joins those that do not stand alone.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use sievert_model::options::Technique;
use sievert_model::wording::some_of;
use sievert_sys::run::Limits;

use super::cases::Cases;
use super::{Gate, Part, Split, sums};
use crate::crew::{Crew, Job};
use crate::worker::SLOW;
use crate::worker::protocol::{Baseline, ListedCases, Profile, ReachSurvey, WorkerRequest};

/// Splitting costs about four runs of the whole, which fewer mutants than this would not repay.
const FEWEST_MUTANTS: usize = 12;
/// Where there are more cases, neighbours share a part.
const MOST_PARTS: usize = 256;
/// How many cases a line of the log names.
const MOST_NAMED: usize = 20;
/// How often cases are joined before the attempt is given up. Each time costs up to two runs of the whole.
const MOST_JOININGS: usize = 3;

/// The parts of `test`, if it is worth splitting and can be split. `whole` and `survey` are what its runs have shown.
pub fn split(
    job: &Job,
    crew: &mut Crew,
    test: usize,
    whole: &Profile,
    survey: &ReachSurvey,
    gates: &HashMap<u32, Gate>,
) -> Result<Option<Split>> {
    if survey.hits.is_empty() || !is_worth_splitting(job, test, whole) {
        return Ok(None);
    }
    let request = WorkerRequest::ListCases { profile: Box::new(whole.clone()) };
    let listed: Vec<ListedCases> = crew.map(job, &[request], |worker, request| worker.ask(request))?.remove(0);
    let mut ways: Vec<Cases> = listed.into_iter().map(Cases::of_filter).collect();
    ways.extend(Cases::behind_gates(&survey.gates, whole.cost, gates));

    for cases in ways.iter().filter(|cases| cases.names.len() > 1) {
        job.ledger().look_at_the_clock();
        if !job.ledger().has_pending() {
            break;
        }
        match (Splitter { job, crew, whole, hits: &survey.hits, cases, by_chance: HashSet::new() }).split()? {
            Ok(split) => return Ok(Some(split)),
            Err(why) => tracing::info!("`{}` is not split by {}: {why}", whole.test.name, cases.means()),
        }
    }
    Ok(None)
}

fn is_worth_splitting(job: &Job, test: usize, whole: &Profile) -> bool {
    // In research mode, every case that fails is to be named. A path outside the copy is not put back between parts.
    let is_allowed = job.execution.uses(Technique::Parts) && !job.execution.research;
    let is_isolated = job.workspace.subject.writable.is_empty() && whole.test.setup.is_empty();
    let is_simple = whole.test.step.oracle.goes_by_status() && is_isolated;
    let ledger = job.ledger();
    let waiting = ledger.pending().filter(|mutant| ledger.needs(test, *mutant));
    is_allowed && is_simple && whole.cost > SLOW && waiting.count() >= FEWEST_MUTANTS
}

struct Splitter<'a> {
    job: &'a Job<'a>,
    crew: &'a mut Crew,
    whole: &'a Profile,
    /// Those of the whole.
    hits: &'a [u8],
    cases: &'a Cases,
    /// The sites whose hits differ between two runs of one part, and so say nothing.
    by_chance: HashSet<usize>,
}

/// Some cases, run without the others.
struct Attempt {
    cases: BTreeSet<usize>,
    /// `None` if they do not pass that way.
    shown: Option<(Profile, ReachSurvey)>,
}

impl Attempt {
    fn hits(&self) -> Option<&[u8]> {
        self.shown.as_ref().map(|(_, survey)| survey.hits.as_slice())
    }
}

/// The cases that do not stand alone.
struct Culprits {
    cases: BTreeSet<usize>,
    /// If not, they pass, and reach other code than in the whole.
    have_failed: bool,
}

impl Culprits {
    /// They, and the cases that they may need besides those that are `joined` already. `None` if there are none.
    fn with_company(&self, joined: &BTreeSet<usize>) -> Option<BTreeSet<usize>> {
        let mut cases = self.cases.clone();
        let last = *cases.last()?;
        if cases.is_subset(joined) {
            // Joining them has not been enough, so they get all that comes before them.
            cases.extend(0..last);
        } else if self.have_failed || cases.len() == 1 {
            // What a case needs has most often been done by the one before it.
            cases.extend(self.cases.iter().map(|case| case.saturating_sub(1)));
        }
        Some(cases).filter(|cases| cases != joined)
    }
}

impl Splitter<'_> {
    /// The inner error says why the test is not split in this way.
    fn split(&mut self) -> Result<Result<Split, &'static str>> {
        let count = self.cases.names.len();
        let (bare, start_up) = match self.try_each(vec![BTreeSet::new()])?.remove(0).shown {
            Some((profile, survey)) => (survey.hits, profile.cost),
            None if !self.cases.must_pass_with_none() => (vec![0; self.hits.len()], Duration::ZERO),
            None => return Ok(Err("it fails when no case runs")),
        };
        if start_up > self.whole.cost / 3 {
            return Ok(Err("much of its time goes to what is no case"));
        }
        // Starting all the parts may cost as much as the whole does.
        let affordable = self.whole.cost.div_duration_f64(start_up).min(MOST_PARTS as f64) as usize;
        let all: Vec<usize> = (0..count).collect();
        let groups = all.chunks(count.div_ceil(affordable)).map(|cases| cases.iter().copied().collect());
        let mut attempts = self.try_each(groups.collect())?;

        self.look_for_chance(&attempts, &bare)?;
        let mut joined = BTreeSet::new();
        let mut culprits = self.culprits(&attempts, &bare);
        for _ in 0..MOST_JOININGS {
            let Some(more) = culprits.with_company(&joined) else { break };
            joined.extend(more);
            if attempts.iter().all(|attempt| !attempt.cases.is_disjoint(&joined)) {
                break;
            }
            let absorbed: Vec<Attempt> =
                attempts.extract_if(.., |attempt| !attempt.cases.is_disjoint(&joined)).collect();
            joined.extend(absorbed.into_iter().flat_map(|attempt| attempt.cases));
            attempts.extend(self.try_each(vec![joined.clone()])?);
            culprits = self.culprits(&attempts, &bare);
        }
        let adds_up = culprits.cases.is_empty() && self.unequal_sites(&attempts, &bare).is_empty();
        // While some fail, the sums cannot vouch for any of the others.
        attempts.retain(|attempt| !culprits.have_failed && attempt.cases.is_disjoint(&culprits.cases));
        if attempts.is_empty() {
            return Ok(Err("no case stands alone"));
        }
        let parts = attempts.into_iter().filter_map(|attempt| self.part_of(attempt)).collect();
        Ok(Ok(Split { parts, means: self.cases.means(), shares_memory: self.cases.share_memory(), adds_up }))
    }

    fn try_each(&mut self, groups: Vec<BTreeSet<usize>>) -> Result<Vec<Attempt>> {
        let Self { job, whole, cases, .. } = *self;
        self.crew.map(job, &groups, |worker, chosen| {
            let mut shown = None;
            if let Some(profile) = cases.narrow(whole, chosen)
                && let Baseline::Passes { profile, survey } =
                    worker.ask(&WorkerRequest::BaselineOfPart { profile: Box::new(profile) })?
            {
                shown = Some((*profile, survey));
            }
            Ok(Attempt { cases: chosen.clone(), shown })
        })
    }

    /// Counts again in the parts that are not steady and do not add up, as those with random input seldom do.
    fn look_for_chance(&mut self, attempts: &[Attempt], bare: &[u8]) -> Result<()> {
        let sites = self.unequal_sites(attempts, bare);
        let is_suspect = |attempt: &&Attempt| {
            let shown = attempt.shown.as_ref();
            shown.is_some_and(|(profile, survey)| !profile.is_steady && sums::has_share_in(&sites, &survey.hits, bare))
        };
        let suspects: Vec<&Attempt> = attempts.iter().filter(is_suspect).collect();
        let repeats = self.try_each(suspects.iter().map(|attempt| attempt.cases.clone()).collect())?;
        for (first, second) in suspects.iter().zip(&repeats) {
            if let (Some(first), Some(second)) = (first.hits(), second.hits()) {
                self.by_chance.extend((0..first.len()).filter(|site| first[*site] != second[*site]));
            }
        }
        Ok(())
    }

    fn unequal_sites(&self, attempts: &[Attempt], bare: &[u8]) -> Vec<usize> {
        let hits: Vec<&[u8]> = attempts.iter().filter_map(Attempt::hits).collect();
        let mut sites = sums::unequal_sites(self.hits, bare, &hits);
        sites.retain(|site| !self.by_chance.contains(site));
        sites
    }

    fn culprits(&self, attempts: &[Attempt], bare: &[u8]) -> Culprits {
        let mut found: Vec<&Attempt> = attempts.iter().filter(|attempt| attempt.shown.is_none()).collect();
        let have_failed = !found.is_empty();
        if !have_failed {
            let sites = self.unequal_sites(attempts, bare);
            let has_share =
                |attempt: &&Attempt| attempt.hits().is_some_and(|hits| sums::has_share_in(&sites, hits, bare));
            found = attempts.iter().filter(has_share).collect();
        }
        let cases: BTreeSet<usize> = found.iter().flat_map(|attempt| &attempt.cases).copied().collect();
        if !cases.is_empty() {
            let names: Vec<&String> = cases.iter().map(|case| &self.cases.names[*case]).collect();
            let fault = if have_failed { "fail" } else { "reach other code" };
            tracing::info!("without the others, these cases {fault}: {}", some_of(&names, MOST_NAMED));
        }
        Culprits { cases, have_failed }
    }

    fn part_of(&self, attempt: Attempt) -> Option<Part> {
        let (mut profile, survey) = attempt.shown?;
        // A mutant that is only slow must not die here, and live in the whole. Half the whole's own cost is added.
        let share = 2.0 * self.job.execution.timeout_factor().max(1.0);
        let Profile { limits, step_limit, .. } = self.whole;
        profile.step_limit = profile.step_limit.saturating_add((*step_limit as f64 / share) as u64).min(*step_limit);
        let cpu = profile.limits.cpu.saturating_add(limits.cpu.div_f64(share)).min(limits.cpu);
        let idle = profile.limits.idle.saturating_add(limits.idle.div_f64(share)).min(limits.idle);
        profile.limits = Limits { cpu, idle, ..*limits };
        profile.unentered_sites.clone_from(&self.whole.unentered_sites);
        let only_case = attempt.cases.first().filter(|_| attempt.cases.len() == 1);
        Some(Part { name: only_case.map(|case| self.cases.names[*case].clone()), profile, survey })
    }
}
