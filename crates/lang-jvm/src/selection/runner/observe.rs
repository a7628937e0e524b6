//! What each test of a launch depends on: what it touched, or for static selection all that it can reach.

use anyhow::Result;
use sievert_model::record::{Dependency, DependencyKind, Observation, Observations, Route, TestOutcome};
use sievert_select::checksums;

use super::{EndedLaunch, LaunchRunner};
use crate::checksums::{Jvm, NESTED_CHOICE, TOOLCHAIN};
use crate::classpath::ClassPath;
use crate::graph::{ClassGraph, ReachedNode};
use crate::observe::{Exemptions, observe};
use crate::selection::verdicts::LaunchVerdicts;
use crate::trace::JvmTrace;
use crate::{candidates, leftovers};

impl LaunchRunner<'_> {
    /// `empty` are the classes that were offered and hold no test.
    pub(super) fn observe(&self, run: &EndedLaunch, empty: &[String], jvm: &Jvm) -> Result<Observations> {
        let mut observations = if self.step.options().is_static {
            reachable(&jvm.class_path, &run.verdicts, empty)?
        } else {
            self.traced(&run.traces, empty, jvm)?
        };
        add_launch(&mut observations, &jvm.class_path);
        add_prerequisites(&mut observations, &jvm.class_path)?;
        Ok(observations)
    }

    fn traced(&self, traces: &[JvmTrace], empty: &[String], jvm: &Jvm) -> Result<Observations> {
        let setup = &self.step.setup;
        let mut own_folders = vec![setup.common.store_dir.clone(), self.step.dir.clone()];
        if let Some(jars) = &setup.jars {
            own_folders.push(jars.dir().to_owned());
        }
        let exemptions = Exemptions {
            started: self.step.started,
            folders: &own_folders,
            files: &self.disk.patterns.ignore_files,
            state: &self.patterns.stateless_classes,
        };
        let mut observations = Observations::default();
        // The empty classes are observed once, with the first JVM or with none.
        observe(traces.first().unwrap_or(&JvmTrace::default()), 0, empty, jvm, exemptions, &mut observations)?;
        for (process, trace) in traces.iter().enumerate().skip(1) {
            observe(trace, process, &[], jvm, exemptions, &mut observations)?;
        }
        leftovers::complete(&mut observations, &setup.common.root, |path| self.disk.patterns.ignores_file(path));
        Ok(observations)
    }
}

/// Makes each test depend on how it was launched.
fn add_launch(observations: &mut Observations, class_path: &ClassPath) {
    let route = observations.routes.intern(Route::Launch);
    let toolchain = TOOLCHAIN.into_iter().map(|part| Dependency::new(DependencyKind::Toolchain, part));
    let of_all: Vec<_> =
        toolchain.chain(checksums::of_settings()).map(|part| (observations.dependencies.intern(part), route)).collect();
    for observation in &mut observations.tests {
        observation.dependencies.extend(&of_all);
        for dependency in launch_of_class(class_path, &observation.test) {
            observation.dependencies.push((observations.dependencies.intern(dependency), route));
        }
    }
}

/// The parts of a launch that count only for this class.
fn launch_of_class(class_path: &ClassPath, class: &str) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    if candidates::may_nest_tests(class_path, class) {
        dependencies.push(Dependency::new(DependencyKind::Toolchain, format!("{NESTED_CHOICE}{class}")));
    }
    match candidates::makes_other_tests(class_path, class) {
        Ok(false) => {}
        Ok(true) => {
            dependencies.push(Dependency::new(DependencyKind::Untraced, "makes tests that run under other names"))
        }
        Err(error) => {
            let what = format!("is a class that Sievert cannot follow ({error:#})");
            dependencies.push(Dependency::new(DependencyKind::Untraced, what));
        }
    }
    dependencies
}

/// A TestNG class fails if a group or method that it depends on is gone, although it never touches their class.
/// So one that depends on other tests depends on what every test class declares.
fn add_prerequisites(observations: &mut Observations, class_path: &ClassPath) -> Result<()> {
    let mut dependents = Vec::new();
    for (position, observation) in observations.tests.iter().enumerate() {
        if candidates::depends_on_other_tests(class_path, &observation.test)? {
            dependents.push(position);
        }
    }
    if dependents.is_empty() {
        return Ok(());
    }
    let direct = observations.routes.intern(Route::Direct);
    let mut declarations = Vec::new();
    for observation in &observations.tests {
        for class in class_path.hierarchy(&observation.test)? {
            let dependency = Dependency::new(DependencyKind::Declarations, &class.name);
            declarations.push((observations.dependencies.intern(dependency), direct));
        }
    }
    for position in dependents {
        observations.tests[position].dependencies.extend(&declarations);
    }
    Ok(())
}

/// For static selection: each test depends on every class that a chain of references leads to.
fn reachable(class_path: &ClassPath, verdicts: &LaunchVerdicts, empty: &[String]) -> Result<Observations> {
    let bare = |test: &String, outcome, millis| Observation {
        test: test.clone(),
        outcome,
        millis,
        process: 0,
        ended_at: 0,
        dependencies: Vec::new(),
        state: Vec::new(),
        division: None,
    };
    let mut tests: Vec<_> =
        verdicts.times.iter().map(|(test, millis)| bare(test, verdicts.outcomes[test], *millis)).collect();
    tests.extend(empty.iter().map(|class| bare(class, TestOutcome::Empty, 0)));

    let graph = ClassGraph::build(class_path, tests.iter().map(|observation| observation.test.as_str()))?;
    // The dependencies are numbered as the graph's nodes are.
    let mut observations =
        Observations { dependencies: graph.nodes().to_vec().into(), tests, ..Observations::default() };
    let direct = observations.routes.intern(Route::Direct);
    let by_reference_from: Vec<_> =
        graph.nodes().iter().map(|node| observations.routes.intern(Route::Reference(node.name.clone()))).collect();
    for observation in &mut observations.tests {
        let reached = graph.reach(&observation.test);
        for &ReachedNode { node, referrer } in &reached {
            let own_class = reached[0].node;
            let route = if referrer == own_class { direct } else { by_reference_from[referrer as usize] };
            observation.dependencies.push((node, route));
        }
    }
    Ok(observations)
}
