//! What each test of a launch depends on: what it touched, or for static selection all that it can reach.

use anyhow::Result;

use super::Step;
use crate::checksums::Checksums;
use crate::options::Patterns;
use crate::verdicts::Verdicts;
use sievert_lang_jvm::candidates;
use sievert_lang_jvm::checksums::{Jvm, NESTED_CHOICE};
use sievert_lang_jvm::classpath::ClassPath;
use sievert_lang_jvm::graph::Graph;
use sievert_lang_jvm::leftovers;
use sievert_lang_jvm::observe::{Exemptions, observe};
use sievert_lang_jvm::trace::Trace;
use sievert_model::record::{Dependency, Kind, Observation, Observations, Outcome, Route};

impl Step {
    /// `empty` are the classes that were offered and hold no test.
    pub(super) fn observe(
        &self,
        traces: &[Trace],
        verdicts: &Verdicts,
        empty: &[String],
        jvm: &Jvm,
        patterns: &Patterns,
    ) -> Result<Observations> {
        let mut observations = if self.setup.options.is_static {
            reachable(&jvm.class_path, verdicts, empty)?
        } else {
            self.touched(traces, empty, jvm, patterns)?
        };
        let route = observations.routes.intern(Route::Launch);
        let toolchain: Vec<_> =
            Checksums::of_launch().map(|it| (observations.dependencies.intern(it), route)).collect();
        for observation in &mut observations.tests {
            observation.dependencies.extend(&toolchain);
            if candidates::may_nest_tests(&jvm.class_path, &observation.test) {
                let choice = Dependency::new(Kind::Toolchain, format!("{NESTED_CHOICE}{}", observation.test));
                observation.dependencies.push((observations.dependencies.intern(choice), route));
            }
            let untraced = match candidates::makes_other_tests(&jvm.class_path, &observation.test) {
                Ok(false) => continue,
                Ok(true) => "makes tests that run under other names".to_owned(),
                Err(error) => format!("is a class that Sievert cannot follow ({error:#})"),
            };
            let untraced = observations.dependencies.intern(Dependency::new(Kind::Untraced, untraced));
            observation.dependencies.push((untraced, route));
        }
        add_prerequisites(&mut observations, &jvm.class_path)?;
        Ok(observations)
    }

    fn touched(&self, traces: &[Trace], empty: &[String], jvm: &Jvm, patterns: &Patterns) -> Result<Observations> {
        let mut folders = vec![self.setup.store_dir.clone(), self.dir.clone()];
        folders.extend(self.setup.jars.iter().map(|jars| jars.dir().to_owned()));
        let exemptions = Exemptions {
            started: self.started,
            folders: &folders,
            files: &patterns.ignore_files,
            state: &patterns.ignore_state,
        };
        let mut observations = Observations::default();
        for (process, trace) in traces.iter().enumerate() {
            observe(trace, process, if process == 0 { empty } else { &[] }, jvm, exemptions, &mut observations)?;
        }
        if traces.is_empty() {
            observe(&Trace::default(), 0, empty, jvm, exemptions, &mut observations)?;
        }
        leftovers::complete(&mut observations, &self.setup.root, |path| patterns.ignores_file(path));
        Ok(observations)
    }
}

/// A TestNG class fails if a group or method that it depends on is gone, although it never touches their class.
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
            let dependency = Dependency::new(Kind::Declarations, &class.name);
            declarations.push((observations.dependencies.intern(dependency), direct));
        }
    }
    for position in dependents {
        observations.tests[position].dependencies.extend(&declarations);
    }
    Ok(())
}

fn reachable(class_path: &ClassPath, verdicts: &Verdicts, empty: &[String]) -> Result<Observations> {
    let ran = verdicts.times.iter().map(|(test, millis)| (test, verdicts.outcomes[test], *millis));
    let tests: Vec<_> = ran.chain(empty.iter().map(|test| (test, Outcome::Empty, 0))).collect();
    let graph = Graph::build(class_path, tests.iter().map(|(test, ..)| test.as_str()))?;
    let mut observations = Observations { dependencies: graph.nodes().to_vec().into(), ..Observations::default() };
    let direct = observations.routes.intern(Route::Direct);
    let routes: Vec<_> =
        graph.nodes().iter().map(|node| observations.routes.intern(Route::Reference(node.name.clone()))).collect();
    for (test, outcome, millis) in tests {
        let reached = graph.reach(test);
        let route = |from: u32| if from == reached[0].0 { direct } else { routes[from as usize] };
        observations.tests.push(Observation {
            test: test.clone(),
            outcome,
            millis,
            process: 0,
            ended_at: 0,
            dependencies: reached.iter().map(|&(node, from)| (node, route(from))).collect(),
            state: Vec::new(),
        });
    }
    Ok(observations)
}
