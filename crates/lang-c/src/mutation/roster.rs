//! The mutants that C's default engine has taken on, and what an unmutated run shows of each.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use sievert_model::switch::{ORIGINAL, Switch};
use sievert_model::verdict::{Cause, Outcome};
use sievert_mutate::crew::Job;
use sievert_mutate::ledger::Ledger;
use sievert_mutate::parts::Part;
use sievert_mutate::schedule::Party;
use sievert_mutate::worker::protocol::{Profile, ReachSurvey, SchemataFacts};
use sievert_sys::control::{GAVE_UP, MOST_FOLLOWERS, MOST_IN_WATCH, Watch};

use super::dispatch::CalibratedTest;
use super::layout::Schemata;
use super::probes::Probes;
use crate::schema::Wiring;

pub struct Roster<'a> {
    pub schemata: &'a Schemata,
    pub probes: Probes,
    pub mutants: Vec<usize>,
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

impl<'a> Roster<'a> {
    /// Takes on the mutants that the build holds. Returns also what its workers must know.
    pub fn take_on(schemata: &'a Schemata, job: &Job) -> (Self, SchemataFacts) {
        let mut ledger = job.ledger();
        let held: Vec<usize> = (0..schemata.wiring.len()).filter(|mutant| schemata.wiring[*mutant].is_some()).collect();
        // Even a killed mutant is surveyed: it is pending again if its killer turns out to be flaky.
        let mutants: Vec<usize> = held.iter().copied().filter(|mutant| ledger.is_in_play(*mutant)).collect();
        let pending: Vec<usize> = mutants.iter().copied().filter(|mutant| ledger.is_pending(*mutant)).collect();
        // A shard calibrates for the others too.
        let (surveyed, waiting) = if job.is_shard { (&held, &held) } else { (&mutants, &pending) };
        let survey = plan_survey(surveyed.iter().map(|mutant| schemata.wiring_of(*mutant)));
        let pending_sites = waiting.iter().map(|mutant| schemata.wiring_of(*mutant).reach).collect();

        let probes = Probes::new(&ledger.session.basis, schemata);
        probes.enter_unreached(&mut ledger, &mutants);
        let roster = Self { schemata, probes, mutants, followers: number_followers(&survey) };
        (roster, SchemataFacts { sites: schemata.sites, survey, pending_sites })
    }

    /// Enters the outcomes that a test's unmutated runs settle.
    pub fn learn(
        &self,
        ledger: &mut Ledger,
        test: usize,
        mut profile: Profile,
        survey: &ReachSurvey,
    ) -> CalibratedTest {
        profile.unentered_sites = self.probes.unentered_sites(&survey.reached);
        ledger.enter_functions(test, &self.probes.entered(&survey.reached));
        self.foresee(&self.mutants, profile, survey, |mutant, prospect| {
            if let Prospect::Settled(outcome) = prospect {
                ledger.enter(test, mutant, outcome);
            }
        })
    }

    /// Returns also those of `mutants` that may change the part.
    pub fn learn_part(&self, part: &Part, mutants: &[usize]) -> (CalibratedTest, HashSet<usize>) {
        let mut may_change = HashSet::new();
        let calibrated = self.foresee(mutants, part.profile.clone(), &part.survey, |mutant, prospect| {
            if !matches!(prospect, Prospect::Settled(Outcome::Unreached | Outcome::Uninfected)) {
                may_change.insert(mutant);
            }
        });
        (calibrated, may_change)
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
        let can_start_late = profile.pause_price.is_some();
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
    pub fn parties(&self, ledger: &Ledger) -> Vec<Party> {
        let mut parties: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for mutant in self.mutants.iter().copied().filter(|mutant| ledger.is_pending(*mutant)) {
            let Wiring { switch, companion, can_follow, .. } = self.schemata.wiring_of(mutant);
            let own_alternative = if can_follow { None } else { Some(switch.alternative) };
            parties.entry((switch.site, own_alternative, companion)).or_default().push(mutant);
        }
        parties.into_values().map(|mutants| Party::new(ledger.mutant(mutants[0]).function.clone(), mutants)).collect()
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
