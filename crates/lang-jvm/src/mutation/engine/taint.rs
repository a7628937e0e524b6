//! Follows a mutant's effect through static state, to the tests that may notice it without reaching it.

use std::collections::BTreeSet;

use sievert_model::wording::some_of;

use super::report::Scope;
use super::survey::{Survey, Unit};
use crate::mutation::classes::{DEFAULTS, ProjectClasses};

/// The state that a mutant may leave otherwise than the original does.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Taint {
    /// The classes whose initialisers it has a part in.
    pub classes: BTreeSet<usize>,
    pub fields: BTreeSet<u32>,
    /// It is in lazy code, whose result a library may hold, as Spring holds a context. Any later test may meet that.
    pub is_hidden: bool,
}

/// What the survey says of one mutant.
#[derive(Default)]
pub struct Effect {
    /// The units that it infects, in order.
    pub infected: Vec<usize>,
    pub taint: Taint,
    /// It is in lazy code that fills no static field of the project.
    pub has_no_known_holder: bool,
}

impl Taint {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether tests hand it to each other, so that their order matters.
    pub fn depends_on_order(&self) -> bool {
        self.is_hidden || !self.fields.is_empty()
    }

    pub fn reaches_every_test(&self) -> bool {
        self.is_hidden || self.fields.contains(&DEFAULTS)
    }

    /// For the debug log.
    pub fn describe(&self, classes: &ProjectClasses) -> String {
        let mut parts = Vec::from_iter(self.is_hidden.then(|| "lazy code".to_owned()));
        parts.extend(self.classes.iter().map(|class| format!("{}.<clinit>", classes.all[*class].name)));
        parts.extend(self.fields.iter().map(|field| classes.name_of_field(*field)));
        some_of(&parts, 4)
    }

    fn is_met_by(&self, scope: &Scope, classes: &BTreeSet<usize>) -> bool {
        !self.fields.is_disjoint(&scope.touched) || !self.classes.is_disjoint(classes)
    }
}

impl Survey {
    /// `infected` are the units that the mutant infects.
    pub fn effect_of(&self, switch: u32, infected: Vec<usize>) -> Effect {
        let mut taint = Taint::default();
        let initialisers = self.initialisers.iter().filter(|(_, scope)| scope.infected.contains(&switch));
        taint.classes.extend(initialisers.map(|(class, _)| class));
        let mut has_no_known_holder = false;
        for unit in infected.iter().map(|position| &self.units[*position]) {
            taint.fields.extend(&unit.written);
            if unit.lazy.infected.contains(&switch) {
                taint.is_hidden = true;
                has_no_known_holder |= unit.written.iter().all(|field| *field == DEFAULTS);
            }
        }
        Effect { infected, taint, has_no_known_holder }
    }

    /// The units that meet the taint of a mutant which infects the `infected` ones. The taint grows by all that they and
    /// their initialisers may pass on.
    pub fn observers(&self, infected: &[usize], taint: &mut Taint, classes: &ProjectClasses) -> BTreeSet<usize> {
        let mut observers = BTreeSet::new();
        let Some(&first) = infected.first().filter(|_| !taint.is_empty()) else { return observers };
        let groups: BTreeSet<usize> = infected.iter().map(|unit| self.units[*unit].group).collect();
        let initialisers: Vec<_> =
            self.initialisers.iter().map(|(class, scope)| (class, scope, scope.classes(classes))).collect();
        loop {
            let before = taint.clone();
            for (class, scope, used) in &initialisers {
                if taint.is_met_by(scope, used) {
                    taint.classes.insert(**class);
                }
            }
            taint.fields.extend(taint.classes.iter().filter_map(|class| self.prepared.get(class)).flatten());
            for (position, unit) in self.units.iter().enumerate().skip(first) {
                if groups.contains(&unit.group)
                    && (taint.reaches_every_test() || taint.is_met_by(&unit.scope, &unit.classes))
                {
                    observers.insert(position);
                    taint.fields.extend(&unit.written);
                }
            }
            if *taint == before {
                return observers;
            }
        }
    }

    /// These units, and the earlier ones that shape the state which they meet.
    pub fn with_prerequisites(&self, mut units: BTreeSet<usize>) -> BTreeSet<usize> {
        let Some(&last) = units.last() else { return units };
        let mut read = BTreeSet::new();
        let mut group = None;
        for (position, unit) in self.units[..=last].iter().enumerate().rev() {
            if group.replace(unit.group) != Some(unit.group) {
                read.clear();
            }
            if units.contains(&position) || unit.writes_any_of(&read) {
                units.insert(position);
                read.extend(&unit.scope.touched);
                // No probe sees who reads a system property.
                read.insert(DEFAULTS);
            }
        }
        units
    }

    /// These units, and all that run before them in their JVMs.
    pub fn with_all_before(&self, units: &BTreeSet<usize>) -> BTreeSet<usize> {
        let comes_before = |position: &usize| {
            units.range(position..).next().is_some_and(|later| self.units[*later].group == self.units[*position].group)
        };
        (0..self.units.len()).filter(comes_before).collect()
    }

    /// The probes of `scope`, and those of the initialisers that have made the static state which it uses.
    pub fn with_initialisers(&self, scope: &Scope, classes: &ProjectClasses) -> BTreeSet<u32> {
        let mut probes = scope.entered.clone();
        let mut seen = BTreeSet::new();
        let mut pending = Vec::from_iter(scope.classes(classes));
        while let Some(class) = pending.pop() {
            if let Some(initialiser) = self.initialisers.get(&class).filter(|_| seen.insert(class)) {
                probes.extend(&initialiser.entered);
                pending.extend(initialiser.classes(classes));
            }
        }
        probes
    }
}

impl Unit {
    pub fn leaves_state(&self) -> bool {
        !self.written.is_empty() || !self.prepared.is_empty()
    }

    fn writes_any_of(&self, fields: &BTreeSet<u32>) -> bool {
        !self.written.is_disjoint(fields) || !self.prepared.is_disjoint(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each unit is given by the fields that it touches, and those of them that it writes.
    fn survey(units: &[(&[u32], &[u32])]) -> Survey {
        let unit = |(touched, written): &(&[u32], &[u32])| Unit {
            scope: Scope { touched: touched.iter().copied().collect(), ..Scope::default() },
            written: written.iter().copied().collect(),
            ..Unit::default()
        };
        Survey { units: units.iter().map(unit).collect(), ..Survey::default() }
    }

    #[test]
    fn taint_passes_from_writer_to_reader_but_only_forwards() {
        let survey = survey(&[(&[1], &[]), (&[1], &[1]), (&[3], &[]), (&[1, 2], &[2]), (&[2], &[])]);
        let Effect { infected, mut taint, .. } = survey.effect_of(7, vec![1]);
        assert_eq!(survey.observers(&infected, &mut taint, &ProjectClasses::default()), [1, 3, 4].into());
    }

    #[test]
    fn the_writers_of_what_a_prerequisite_reads_are_prerequisites_too() {
        let survey = survey(&[(&[1], &[1]), (&[3], &[3]), (&[1, 2], &[2]), (&[2], &[]), (&[2], &[2])]);
        assert_eq!(survey.with_prerequisites([3].into()), [0, 2, 3].into());
    }
}
