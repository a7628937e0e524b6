//! A warm JVM in a worker's sandbox, with the harness as its main class.

use std::collections::HashSet;
use std::env;
use std::fmt;

use anyhow::Result;
use sievert_model::test::Invocation;
use sievert_mutate::worker::TestWorker;
use sievert_mutate::worker::direct::DirectRequest;
use sievert_project::workspace::{FIRST_RUN, Workspace};
use sievert_sys::interrupt;
use sievert_sys::resident::Reply;
use sievert_sys::run::{End, Limits};

use super::report::Report;
use crate::lines::line;
use crate::mutation::build::{TestLaunch, command};
use crate::mutation::project::is_built;
use crate::mutation::schemata::Schemata;

/// The launch's own options come after these, and so override them.
const OPTIONS: [&str; 11] = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-UsePerfData",
    // Javac has made these classes, and each generation loads them again.
    "-XX:-BytecodeVerificationRemote",
    // A schema's method may be larger than HotSpot would compile.
    "-XX:-DontCompileHugeMethods",
    // Hot code would throw exceptions without their messages, which a test may check.
    "-XX:-OmitStackTraceInFastThrow",
    // Before Java 18, the 16th reflective call of a method makes a class. A security manager may forbid that, and so
    // fail whichever run happens to make that call.
    "-Dsun.reflect.inflationThreshold=2147483647",
    // The optimising compiler pays only for tests that compute for long. At its usual thresholds, it would spend more
    // on the test framework than the tests take.
    "-XX:Tier4InvocationThreshold=200000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=300000",
];
/// Workers have a core each, so a collector's threads would only take turns. The heap starts small.
const COLLECTOR: [&str; 2] = ["-XX:+UseSerialGC", "-XX:InitialRAMPercentage=0.5"];

/// Hosts and probes make frames larger.
const STACK_FACTOR: u64 = 2;
const USUAL_STACK: u64 = 1 << 20;

/// How the JVMs of one launch are started.
pub struct Recipe {
    /// The position of the launch.
    launch: usize,
    invocation: Invocation,
    /// The first request.
    setup: String,
    /// Whether a class loader can stand in for a new JVM. That of a named module cannot.
    pub can_renew: bool,
}

/// What a worker's JVM is like between two pieces of work.
#[derive(Default)]
pub struct JvmState {
    /// The launch whose JVM runs, and is fit for use.
    launch: Option<usize>,
    /// The units that have run in the warm generation.
    pub warm_units: HashSet<usize>,
    /// The bytes that it held at its last answer.
    pub memory: u64,
}

pub struct Jvm<'a> {
    pub worker: &'a mut TestWorker,
    pub state: &'a mut JvmState,
    pub recipe: &'a Recipe,
}

/// One of the two copies of the project's classes that a JVM holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    /// It serves one mutant after another.
    Warm,
    /// It is renewed for each use.
    Spare,
}

#[derive(Clone, Copy)]
pub enum Switching {
    Off,
    On(u32),
    /// No mutant is on, and all are watched.
    Survey,
}

/// One run of some test methods of one class.
pub struct Run<'a> {
    pub generation: Generation,
    pub class: &'a str,
    /// With none, the whole class runs.
    pub selectors: &'a [String],
    pub switching: Switching,
    pub allowance: Allowance,
}

/// What a run may use.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub steps: u64,
    pub steps_in_initialisers: u64,
    pub limits: Limits,
}

impl Allowance {
    /// While nothing is known of a test.
    pub const FIRST: Self = Self { steps: u64::MAX, steps_in_initialisers: u64::MAX, limits: FIRST_RUN };
}

/// The JVM has ended before it could run anything.
#[derive(Debug)]
pub struct CannotStart {
    pub end: End,
    pub output: Vec<u8>,
}

impl fmt::Display for CannotStart {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the tests' JVM does not start ({}): {}", self.end, String::from_utf8_lossy(&self.output))
    }
}

impl std::error::Error for CannotStart {}

impl Recipe {
    pub fn new(workspace: &Workspace, schemata: &Schemata, position: usize) -> Result<Self> {
        let project = &schemata.project;
        let launch = &project.description.launches[position];
        let mut argv = vec![launch.java.display().to_string()];
        argv.extend(OPTIONS.map(String::from));
        let given = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"].into_iter().flat_map(env::var);
        if !given.chain(launch.options.clone()).any(|options| options.split(' ').any(chooses_collector)) {
            argv.extend(COLLECTOR.map(String::from));
        }
        argv.extend(launch.options.iter().filter(|option| !is_agent_of_coverage(option)).cloned());
        argv.push(format!("-Xss{}", STACK_FACTOR * stack_size(&launch.options)));
        argv.push(format!("-Dsievert.mutants={}", schemata.switch_count));
        argv.push(format!("-Dsievert.methods={}", project.classes.probe_count()));
        argv.push(format!("-Dsievert.references={}", project.classes.references));
        argv.push(format!("-javaagent:{}", project.jars.jar("harness").display()));
        argv.extend(["-cp".into(), env::join_paths(&launch.class_path)?.display().to_string()]);
        argv.push("dev.sievert.harness.Harness".into());

        let mut invocation = Invocation::new(argv, &launch.folder);
        invocation.env = launch.variables.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).collect();
        invocation.env.extend(command::environment(workspace));
        let setup = setup(workspace, schemata, launch);
        Ok(Self { launch: position, invocation, setup, can_renew: launch.module_path().is_empty() })
    }
}

/// In bytes, as the last `-Xss` has it.
fn stack_size(options: &[String]) -> u64 {
    let size = |option: &String| {
        let text = option.strip_prefix("-Xss")?.to_lowercase();
        let unit = "kmg".find(text.chars().last()?).map_or(1, |power| 1024 << (10 * power));
        Some(text.trim_end_matches(['k', 'm', 'g']).parse::<u64>().ok()? * unit)
    };
    options.iter().filter_map(size).next_back().unwrap_or(USUAL_STACK)
}

fn chooses_collector(option: &str) -> bool {
    option.starts_with("-XX:+Use") && option.ends_with("GC")
}

fn is_agent_of_coverage(option: &str) -> bool {
    option.starts_with("-javaagent:") && option.split('=').next().is_some_and(|jar| jar.contains("jacoco"))
}

fn setup(workspace: &Workspace, schemata: &Schemata, launch: &TestLaunch) -> String {
    let mut text = line(["framework", launch.framework.name()]);
    let own_paths = launch.class_path.iter().filter(|path| is_built(workspace, path));
    text.extend(own_paths.map(|path| line(["path", &path.to_string_lossy()])));
    text.extend(launch.properties.iter().map(|(name, value)| line(["property", name, value])));
    text.extend(launch.parameters.iter().map(|(name, value)| line(["parameter", name, value])));
    for (name, values) in &launch.filters {
        text += &line(["filter".to_owned(), name.clone()].iter().chain(values));
    }
    for (position, class) in schemata.project.classes.all.iter().enumerate() {
        text += &line(["class", &class.name, &position.to_string(), &class.first_probe.to_string()]);
        text += &line(["methods".to_owned(), (class.first_probe + 1).to_string()].iter().chain(class.methods.keys()));
        text += &line(["fields".to_owned(), class.first_field.to_string()].iter().chain(&class.static_fields));
    }
    for (site, codes) in &schemata.replacements {
        text += &line(["site".to_owned(), site.to_string()].into_iter().chain(codes.iter().map(usize::to_string)));
    }
    text
}

impl Jvm<'_> {
    /// The next request gets a new JVM.
    pub fn retire(&mut self) {
        *self.state = JvmState::default();
    }

    /// Gives a generation fresh static state.
    pub fn renew(&mut self, generation: Generation) -> Result<()> {
        if generation == Generation::Warm {
            if !self.recipe.can_renew || !self.is_running() {
                self.retire();
                return Ok(());
            }
            self.state.warm_units.clear();
        }
        self.ask(line(["renew", generation.name()]), FIRST_RUN).map(drop)
    }

    /// Undoes what the tests have written.
    pub fn clean_files(&mut self) -> Result<()> {
        if self.worker.direct(DirectRequest::Clean)? {
            self.retire();
        }
        Ok(())
    }

    pub fn discover(&mut self, class: &str) -> Result<Report> {
        self.ask(line(["discover", Generation::Warm.name(), class]), FIRST_RUN)
    }

    pub fn run(&mut self, run: &Run) -> Result<Report> {
        let switching = match run.switching {
            Switching::Off => "-1".to_owned(),
            Switching::On(switch) => switch.to_string(),
            Switching::Survey => "survey".to_owned(),
        };
        let Allowance { steps, steps_in_initialisers, limits } = run.allowance;
        let [steps, steps_in_initialisers] =
            [steps, steps_in_initialisers].map(|most| most.min(i64::MAX as u64).to_string());
        let head = ["run", run.generation.name(), run.class, &switching, &steps, &steps_in_initialisers];
        self.ask(line(head.into_iter().chain(run.selectors.iter().map(String::as_str))), limits)
    }

    fn is_running(&self) -> bool {
        self.state.launch == Some(self.recipe.launch)
    }

    fn ask(&mut self, request: String, limits: Limits) -> Result<Report> {
        interrupt::check()?;
        if !self.is_running() {
            self.start()?;
        }
        let report = match self.worker.direct(DirectRequest::Ask { request: request + "\n", limits })? {
            Reply::Answer { line, memory } => {
                self.state.memory = memory;
                serde_json::from_str(&line)?
            }
            Reply::Gone(finished) => Report::of_ended(finished.end, &finished.output[0]),
        };
        if report.has_ended_jvm() {
            self.retire();
        }
        Ok(report)
    }

    fn start(&mut self) -> Result<()> {
        tracing::debug!("worker {} starts a JVM", self.worker.number);
        self.retire();
        self.worker.direct::<()>(DirectRequest::Start { invocation: self.recipe.invocation.clone() })?;
        let setup = DirectRequest::Ask { request: self.recipe.setup.clone() + "\n", limits: FIRST_RUN };
        if let Reply::Gone(finished) = self.worker.direct(setup)? {
            return Err(CannotStart { end: finished.end, output: finished.output.concat() }.into());
        }
        self.state.launch = Some(self.recipe.launch);
        Ok(())
    }
}

impl Generation {
    fn name(self) -> &'static str {
        if self == Self::Warm { "warm" } else { "spare" }
    }
}
