//! One launch whose tests have been surveyed: what each mutant affects there, and what its runs may cost.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use sievert_sys::run::Limits;

use super::experience::Experience;
use super::jvm::Allowance;
use super::survey::{Survey, Unit};
use super::taint::Effect;

/// What every run may use beyond the timeout factor times the original's.
const SPARE_STEPS: u64 = 1_000_000;
/// Where one thread may spin until another has run, the number of steps depends on the machine's load.
const SPARE_RACING_STEPS: u64 = 300_000_000;
const SPARE_TIME: Duration = Duration::from_secs(2);
/// The JVM's compiler works beside a cold run, and its time counts too.
const COLD_FACTOR: u32 = 4;
/// A JVM may grow to this, or to twice what the survey needed.
const LEAST_MEMORY_LIMIT: u64 = 900 << 20;

pub struct Suite {
    pub survey: Survey,
    /// The launch's usable tests that the survey does not cover.
    pub unsurveyed: BTreeSet<usize>,
    /// By switch: the units that it infects.
    infections: HashMap<u32, Vec<usize>>,
    experience: Mutex<Experience>,
}

/// Whether the units have run in that generation before, so that all they need is loaded and filled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Warmth {
    Warm,
    Cold,
}

impl Suite {
    pub fn new(survey: Survey, unsurveyed: BTreeSet<usize>) -> Self {
        let mut infections: HashMap<u32, Vec<usize>> = HashMap::new();
        for (position, unit) in survey.units.iter().enumerate() {
            for switch in &unit.scope.infected {
                infections.entry(*switch).or_default().push(position);
            }
        }
        Self { survey, unsurveyed, infections, experience: Mutex::default() }
    }

    pub fn experience(&self) -> MutexGuard<'_, Experience> {
        self.experience.lock().expect("no thread panicked")
    }

    pub fn effect_of(&self, switch: u32) -> Effect {
        self.survey.effect_of(switch, self.infections.get(&switch).cloned().unwrap_or_default())
    }

    /// Whether some unmutated run has left a field in this state.
    pub fn is_usual(&self, state: &(u32, i64)) -> bool {
        self.survey.usual_states.contains(state) || self.experience().usual_states.contains(state)
    }

    pub fn memory_limit(&self) -> u64 {
        LEAST_MEMORY_LIMIT.max(2 * self.survey.peak_memory)
    }

    /// For a run of these units together. Clocks end only what takes no steps.
    pub fn allowance_for(&self, units: &[&Unit], warmth: Warmth, factor: f64) -> Allowance {
        let steps: u64 = units.iter().map(|unit| unit.steps).sum();
        let cost: Duration = units.iter().map(|unit| unit.cost).sum();
        let spare_steps = if units.iter().any(|unit| unit.has_threads) { SPARE_RACING_STEPS } else { SPARE_STEPS };
        let mut step_limit = spare_steps.saturating_add((factor * steps as f64) as u64);
        let mut time = SPARE_TIME.saturating_add(cost.mul_f64(factor));
        if warmth == Warmth::Cold {
            step_limit = step_limit.saturating_add(2 * self.survey.cold_steps);
            time = time.saturating_add(self.survey.cold_time * COLD_FACTOR);
        }
        Allowance {
            steps: step_limit,
            steps_in_initialisers: spare_steps
                .saturating_add((factor * self.survey.steps_in_initialisers as f64) as u64),
            limits: Limits { cpu: time, idle: time, memory: self.memory_limit(), output: 64 << 20, ..Limits::NONE },
        }
    }
}
