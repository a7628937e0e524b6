//! From what the tests of a launch were seen to use, to the facts for their records.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::record::{Checksum, Dependency, DependencyKind, EVERY, Fact, Observations};
use sievert_select::driver;
use sievert_select::runner::{Runner, Touched};

use super::{EndedLaunch, LaunchRunner};
use crate::checksums::Jvm;
use crate::classpath::ClassPath;
use crate::files::changed_since;

impl LaunchRunner<'_> {
    /// Whether no test ran, and no class was offered just to learn whether it holds one.
    pub(super) fn shows_nothing_new(&self, run: &EndedLaunch) -> bool {
        let mut decisions = self.step.plan.decisions.iter();
        let examines_a_class = decisions.any(|decision| decision.is_selected() && !decision.is_test);
        run.traces.is_empty() && run.verdicts.outcomes.is_empty() && !examines_a_class
    }

    pub(super) fn touched_by<'a>(&'a self, run: &'a EndedLaunch) -> Result<Touched<'a>> {
        let jvm = self.jvm()?;
        let class_path = &jvm.class_path;
        let mut observations = self.observe(run, &self.empty_classes(run, class_path), jvm)?;
        let renewed = self.renew_earlier_facts(&mut observations)?;

        let checksum = self.checksums()?;
        let ekstazi_filter = self.step.setup.ekstazi.filter(jvm.root, class_path)?;
        let fact_of = |dependency: &Dependency| {
            let is_left_out = ekstazi_filter.leaves_out(dependency) || self.is_ignored(dependency);
            (!is_left_out).then(|| self.fact(dependency, &checksum, jvm))
        };
        let facts = observations.dependencies.values().par_iter().map(fact_of).collect();

        let absent = self.absent_tests(run);
        Ok(Touched {
            observations,
            facts,
            renewed,
            is_complete: run.verdicts.is_complete,
            exists: Box::new(move |test| self.exists(test, class_path, &absent)),
        })
    }

    /// The selected classes that turned out to hold no test. Their records keep a JVM from starting for them again.
    fn empty_classes(&self, run: &EndedLaunch, class_path: &ClassPath) -> Vec<String> {
        let offer = &self.launch.offer;
        if !offer.scanned || !offer.filters.is_empty() {
            return Vec::new();
        }
        let selected = self.step.plan.decisions.iter().filter(|decision| decision.is_selected());
        let classes = selected.map(|decision| &decision.test);
        classes.filter(|class| run.verdicts.holds_no_test(class, &run.traces, class_path)).cloned().collect()
    }

    /// For Ekstazi's `dependencies.append`: adds the dependencies of the earlier records, and gives their numbers.
    fn renew_earlier_facts(&self, observations: &mut Observations) -> Result<HashMap<Fact, u32>> {
        let mut renewed = HashMap::new();
        if !self.step.setup.ekstazi.append {
            return Ok(renewed);
        }
        for fact in driver::records(self.setup(), &self.step.plan.suite)?.facts {
            if fact.dependency.kind != DependencyKind::Untraced {
                let number = observations.dependencies.intern(fact.dependency.clone());
                renewed.insert(fact, number);
            }
        }
        Ok(renewed)
    }

    fn is_ignored(&self, dependency: &Dependency) -> bool {
        let patterns = &self.disk.patterns;
        match dependency.kind {
            kind if kind.is_about_path() => {
                patterns.ignore_files.is_match(&dependency.name) || self.is_about_reports(dependency)
            }
            DependencyKind::Variable => patterns.ignore_env.is_match(&dependency.name),
            DependencyKind::Resource => patterns.ignore_resources.is_match(&dependency.name),
            DependencyKind::Property => {
                dependency.name != EVERY && patterns.ignore_properties.is_match(&dependency.name)
            }
            _ => false,
        }
    }

    /// The launcher makes the folder of its reports if need be, and writes over those that are there.
    fn is_about_reports(&self, dependency: &Dependency) -> bool {
        let Some(folder) = self.launch.offer.report_folder() else { return false };
        let path = self.setup().root.join(&dependency.name);
        let is_report = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"TEST-"));
        // TestNG's forks race to make the folder of the suite that Surefire names for them.
        let is_made_by_launcher = path == *folder || path == folder.join("Surefire suite");
        let is_folder = is_made_by_launcher && dependency.kind != DependencyKind::Listing;
        is_folder || is_report && path.parent() == Some(folder) && dependency.kind != DependencyKind::File
    }

    /// A dependency as the tests found it. If that can no longer be known, the fact is one that never holds.
    fn fact(&self, dependency: &Dependency, checksum: impl Fn(&Dependency) -> Result<Checksum>, jvm: &Jvm) -> Fact {
        if dependency.kind == DependencyKind::Absence {
            return Fact { dependency: dependency.clone(), checksum: Checksum::ABSENT };
        }
        // The checksum comes first, so that a change between the two steps is seen.
        let checksum = match checksum(dependency) {
            Ok(checksum) => checksum,
            Err(error) => return Fact::untraced(format!("uses what cannot be read ({error:#})")),
        };
        if jvm.files_of(dependency).iter().any(|file| changed_since(file, self.step.started)) {
            return Fact::untraced(format!("uses {dependency}, which changed during the run"));
        }
        Fact { dependency: dependency.clone(), checksum }
    }

    /// Where the build lists no classes: those with a record that were selected, and that it turned out not to have.
    fn absent_tests(&self, run: &EndedLaunch) -> HashSet<&str> {
        let offer = &self.launch.offer;
        if offer.classes.is_some() || !run.verdicts.is_complete || !offer.filters.is_empty() {
            return HashSet::new();
        }
        self.step
            .plan
            .selected()
            .filter(|test| !run.verdicts.outcomes.contains_key(*test))
            .map(String::as_str)
            .collect()
    }

    /// A class that the build no longer runs must lose its record, or its heirs would stay selected for ever.
    fn exists(&self, test: &str, class_path: &ClassPath, absent: &HashSet<&str>) -> bool {
        let offer = &self.launch.offer;
        // The Java API lets its user name the tests, so nothing tells whether a name is still in use.
        if offer.api_since.is_some() {
            return true;
        }
        if offer.exhaustive && offer.filters.is_empty() {
            return self.candidates.contains(test);
        }
        class_path.place_of(test).is_some() && !absent.contains(test)
    }
}
