//! Says what each test's outcomes depend on, as places in the test session's basis.

use std::collections::{BTreeSet, HashMap};

use sievert_model::footprint::{Basis, Functions};

use super::report::Scope;
use super::survey::Survey;
use crate::mutation::classes::ProjectClasses;
use crate::mutation::project::{EVERYTHING, key_of_declarations, key_of_method};

pub struct Places<'a> {
    classes: &'a ProjectClasses,
    /// By probe. That of a class literal has the place of the class's declarations.
    of_probes: Vec<Option<usize>>,
    of_everything: Option<usize>,
}

impl<'a> Places<'a> {
    pub fn new(basis: &Basis, classes: &'a ProjectClasses) -> Self {
        let places: HashMap<&str, usize> = basis.places();
        let place = |key: String| places.get(key.as_str()).copied();
        let mut of_probes = Vec::new();
        for class in &classes.all {
            of_probes.push(place(key_of_declarations(class)));
            of_probes.extend(class.methods.keys().map(|method| place(key_of_method(class, method))));
        }
        Self { classes, of_probes, of_everything: place(EVERYTHING.into()) }
    }

    /// The code that a test runs, the code that has shaped the state which it meets, and the declarations of every class
    /// that it can name, which reflection may read.
    pub fn of_test(&self, survey: &Survey, test: usize, class: &str) -> Functions {
        let own: BTreeSet<usize> = (0..survey.units.len()).filter(|unit| survey.units[*unit].test == test).collect();
        let mut scope = Scope::default();
        for earlier in survey.with_all_before(&own).into_iter().map(|unit| &survey.units[unit]) {
            scope.entered.extend(&earlier.lazy.entered);
        }
        for unit in survey.with_prerequisites(own) {
            scope.add(&survey.units[unit].scope);
        }
        let probes = survey.with_initialisers(&scope, self.classes);
        let used =
            probes.iter().map(|probe| self.classes.owner_of_probe(*probe)).chain(self.classes.position_of(class));
        let mut functions = self.of_code(&probes, self.classes.closure(used));
        functions.extend(self.of_everything);
        functions
    }

    /// For what a mutant's runs have used beyond its tests.
    pub fn of_strays(&self, survey: &Survey, strays: &Scope) -> Functions {
        let mut probes = survey.with_initialisers(strays, self.classes);
        let used = strays.classes(self.classes);
        // An initialiser that the survey has not seen may have run under an earlier mutant.
        for class in
            used.iter().filter(|class| !survey.initialisers.contains_key(class)).map(|class| &self.classes.all[*class])
        {
            if class.methods.contains_key("<clinit>") {
                probes.extend((0..=class.methods.len() as u32).map(|method| class.first_probe + method));
            }
        }
        self.of_code(&probes, used)
    }

    fn of_code(&self, probes: &BTreeSet<u32>, classes: BTreeSet<usize>) -> Functions {
        let declarations = classes.into_iter().map(|class| self.classes.all[class].first_probe);
        probes.iter().copied().chain(declarations).filter_map(|probe| self.of_probes[probe as usize]).collect()
    }
}
