//! The driver's questions, answered for a [`Program`].

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use sievert_model::methods::{Division, MethodSet, Methods};
use sievert_model::record::{
    Checksum, Dependency, DependencyKind, Fact, Observation, Observations, ObservedState, Records, Route, TestOutcome,
};

use super::program::{METHODS, Program, method_name};
use crate::analysis::Decision;
use crate::driver::{Findings, SuitePlan};
use crate::options::SelectionSetup;
use crate::runner::{Manner, RunOutcomes, Runner, Touched};
use crate::summary::TestResult;

pub struct ProgramRunner<'a> {
    pub program: &'a Program,
    pub setup: SelectionSetup,
}

/// The classes that ran in one process, in order.
pub struct Launch(pub Vec<ClassRun>);

pub struct ClassRun {
    pub class: String,
    /// It is `None` for a method that was left out.
    pub methods: Vec<Option<MethodRun>>,
}

#[derive(Default)]
pub struct MethodRun {
    pub code: BTreeSet<String>,
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
    pub has_failed: bool,
}

impl ClassRun {
    fn that_ran(&self) -> impl Iterator<Item = (usize, &MethodRun)> {
        self.methods.iter().enumerate().filter_map(|(method, run)| Some((method, run.as_ref()?)))
    }

    fn outcome(&self) -> TestOutcome {
        if self.that_ran().any(|(_, run)| run.has_failed) { TestOutcome::Failed } else { TestOutcome::Passed }
    }

    fn observe(&self, turn: u32, observations: &mut Observations) -> Observation {
        let failed = MethodSet::of(self.that_ran().filter(|(_, run)| run.has_failed).map(|(method, _)| method));
        let mut division = Division {
            methods: Methods {
                names: (0..METHODS).map(|method| method_name(&self.class, method)).collect(),
                millis: vec![1; METHODS],
                failed: if failed.is_empty() { MethodSet::Whole } else { failed },
            },
            skipped: MethodSet::of((0..METHODS).filter(|&method| self.methods[method].is_none())),
            users: HashMap::new(),
            state: BTreeMap::new(),
        };
        for (method, run) in self.that_ran() {
            for code in &run.code {
                let dependency = observations.dependencies.intern(Dependency::new(DependencyKind::Method, code));
                division.users.entry(dependency).or_insert(MethodSet::NONE).insert(method);
            }
            for variable in &run.reads {
                division.state.entry(variable.clone()).or_default().readers.insert(method);
            }
            for variable in &run.writes {
                division.state.entry(variable.clone()).or_default().writers.insert(method);
            }
        }
        let route = observations.routes.intern(Route::Direct);
        let state = division.state.iter().map(|(name, users)| ObservedState {
            name: name.clone(),
            reads: !users.readers.is_empty(),
            written_at: (!users.writers.is_empty()).then_some(2 * turn),
        });
        Observation {
            test: self.class.clone(),
            outcome: self.outcome(),
            millis: METHODS as u64,
            process: 0,
            ended_at: 2 * turn + 1,
            dependencies: division.users.keys().map(|&dependency| (dependency, route)).collect(),
            state: state.collect(),
            division: Some(division),
        }
    }
}

impl Launch {
    pub fn methods(&self) -> impl Iterator<Item = (String, &MethodRun)> {
        self.0.iter().flat_map(|class| class.that_ran().map(|(method, run)| (method_name(&class.class, method), run)))
    }

    pub fn failures(&self) -> BTreeSet<String> {
        self.methods().filter(|(_, run)| run.has_failed).map(|(name, _)| name).collect()
    }

    pub fn has(&self, class: &str) -> bool {
        self.0.iter().any(|run| run.class == class)
    }

    pub fn has_whole(&self, class: &str) -> bool {
        self.0.iter().any(|run| run.class == class && run.methods.iter().all(Option::is_some))
    }

    pub fn count_in(&self, findings: &mut Findings) {
        for run in &self.0 {
            findings.add(TestResult { test: run.class.clone(), failed: run.outcome().is_failure(), millis: 1 });
        }
    }
}

impl ProgramRunner<'_> {
    pub fn launch(&self, plan: &SuitePlan) -> Launch {
        let mut selected: Vec<&Decision> = plan.decisions.iter().filter(|decision| decision.is_selected()).collect();
        selected.sort_by_key(|decision| plan.order.iter().position(|group| group.contains(&decision.test)));
        self.program.run(selected.into_iter().map(|decision| (&decision.test, decision.skipped_methods.as_ref())))
    }
}

impl Runner for ProgramRunner<'_> {
    type Run = Launch;

    fn setup(&self) -> &SelectionSetup {
        &self.setup
    }

    fn manner(&self) -> Manner {
        Manner::default()
    }

    fn tests(&self) -> Option<Vec<String>> {
        Some(self.program.class_names())
    }

    fn checksums(&self) -> Result<impl Fn(&Dependency) -> Result<Checksum> + Sync> {
        Ok(|code: &Dependency| Ok(Checksum::of(self.program.text_of(&code.name))))
    }

    fn configuration(&self) -> Vec<Dependency> {
        Vec::new()
    }

    fn refine(&self, _: &Records, _: &mut [Decision]) -> Result<()> {
        Ok(())
    }

    fn select_prerequisites(&self, _: &mut [Decision]) -> Result<()> {
        Ok(())
    }

    fn outcomes(&self, launch: &Launch) -> RunOutcomes {
        RunOutcomes { by_test: launch.0.iter().map(|run| (run.class.clone(), run.outcome())).collect(), doubt: None }
    }

    fn touched<'a>(&'a self, launch: &'a Launch) -> Result<Option<Touched<'a>>> {
        let mut observations = Observations::default();
        for (turn, run) in (0..).zip(&launch.0) {
            let observation = run.observe(turn, &mut observations);
            observations.tests.push(observation);
        }
        let checksum = self.checksums()?;
        let fact = |it: &Dependency| Ok(Some(Fact { dependency: it.clone(), checksum: checksum(it)? }));
        let facts = observations.dependencies.values().iter().map(fact).collect::<Result<_>>()?;
        Ok(Some(Touched {
            observations,
            facts,
            renewed: HashMap::new(),
            is_complete: true,
            exists: Box::new(|_| true),
        }))
    }
}
