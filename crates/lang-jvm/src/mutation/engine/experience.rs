//! What the workers learn of a launch's units while they run mutants, and how that orders the units.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sievert_model::mutant::Mutant;

use super::survey::Unit;

/// The chance that is assumed for a unit that has met no mutant of a function yet.
const FIRST_CHANCE: f64 = 0.3;
/// A test class is likelier to kill the mutants of the class that it is named for.
const NAMESAKE_BONUS: f64 = 3.0;
/// In seconds: what a request costs beyond the unit's own time.
const OVERHEAD: f64 = 0.001;

/// How fresh the state is in which a sequence of units runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Freshness {
    #[default]
    Loader,
    Jvm,
    /// A new JVM, in which every earlier unit of the build runs too.
    WholeSuite,
}

#[derive(Default)]
pub struct Experience {
    /// By function and unit.
    records: HashMap<Arc<str>, HashMap<usize, Record>>,
    /// By unit.
    pub habits: HashMap<usize, Habits>,
    /// The sequences of units that have passed unmutated.
    pub sound_sequences: HashSet<(Freshness, Vec<usize>)>,
    /// The states in which unmutated runs since the survey have left static fields.
    pub usual_states: HashSet<(u32, i64)>,
}

#[derive(Clone, Copy, Default)]
struct Record {
    kills: u32,
    runs: u32,
}

/// How a unit has done without a mutant since the survey.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    pub warm_passes: u32,
    pub warm_failures: u32,
    /// What it has needed to pass in fresh state.
    pub freshness: Freshness,
}

impl Experience {
    pub fn learn(&mut self, function: &Arc<str>, unit: usize, has_killed: bool) {
        let record = self.records.entry(function.clone()).or_default().entry(unit).or_default();
        record.runs += 1;
        record.kills += u32::from(has_killed);
    }

    pub fn habits_of(&self, unit: usize) -> Habits {
        self.habits.get(&unit).copied().unwrap_or_default()
    }

    /// Puts first the positions of the likeliest killers for their cost.
    pub fn rank(&self, mutant: &Mutant, positions: &mut [usize], units: &[Unit]) {
        let records = self.records.get(&mutant.function);
        let class = mutant.source.path.rsplit('/').next().unwrap_or_default().trim_end_matches(".java");
        let promise = |position: usize| {
            let unit = &units[position];
            let Record { kills, runs } = records.and_then(|known| known.get(&position)).copied().unwrap_or_default();
            let bonus = if unit.class.contains(class) { NAMESAKE_BONUS } else { 1.0 };
            let chance = (f64::from(kills) + FIRST_CHANCE * bonus) / (f64::from(runs) + bonus.max(2.0));
            chance / (unit.cost.as_secs_f64() + OVERHEAD)
        };
        // Positive floats are in the order of their bits.
        positions.sort_by_cached_key(|position| std::cmp::Reverse(promise(*position).to_bits()));
    }
}
