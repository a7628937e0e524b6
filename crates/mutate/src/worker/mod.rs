//! The process that runs tests in a sandbox, one of them for each core.

mod alone;
mod calibrate;
pub mod direct;
pub mod leftovers;
mod pauses;
pub mod protocol;
mod replays;
mod splitting;
mod stack;
mod trial;
mod uses;
mod verdicts;

use std::collections::HashMap;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, to_value};
use sievert_sys::control::Control;
use sievert_sys::sandbox::Config;
use sievert_sys::worker::{self, Worker};

pub(crate) use self::calibrate::SLOW;
use self::direct::{DirectRequest, DirectService};
use self::protocol::{Profile, WorkerRequest};
use self::trial::Bench;
use self::verdicts::Experience;
use crate::engine::PrunedCodeRan;
use crate::referee;

/// The engine's end of a worker.
pub struct TestWorker {
    process: Worker,
    /// Its place in its crew, from 0.
    pub number: usize,
}

impl TestWorker {
    pub fn start(config: &Config) -> Result<Self> {
        Ok(Self { process: Worker::start("__worker", config)?, number: config.worker })
    }

    pub fn direct<A: DeserializeOwned>(&mut self, request: DirectRequest) -> Result<A> {
        self.ask(&WorkerRequest::Direct(request))
    }

    /// Each request says of which type its answer is.
    pub fn ask<A: DeserializeOwned>(&mut self, request: &WorkerRequest) -> Result<A> {
        let answer: Result<A, PrunedCodeRan> = self.process.ask(request)?;
        Ok(answer?)
    }

    /// Whether a run has ended in a failed assertion since this was last asked.
    pub fn has_seen_assertion(&mut self) -> Result<bool> {
        self.ask(&WorkerRequest::TakeAssertions)
    }
}

/// What the worker keeps from one request to the next.
struct WorkerState {
    bench: Bench,
    /// That of the test on which mutants are being run.
    profile: Option<Profile>,
    /// By test.
    experience: HashMap<String, Experience>,
    direct: DirectService,
}

/// The command `__worker`.
pub fn serve() -> Result<()> {
    worker::serve(|runner, config| {
        let outward = config.relocations().map(|relocations| relocations.outward);
        let shares_state = !config.writable.is_empty();
        let bench = Bench::new(runner, outward, shares_state);
        let mut state =
            WorkerState { bench, profile: None, experience: HashMap::new(), direct: DirectService::default() };
        move |request| {
            let answer = state.answer(request)?;
            let has_run_pruned_code = state.bench.control.as_mut().is_some_and(Control::has_missed_body);
            Ok(if has_run_pruned_code { Err(PrunedCodeRan) } else { Ok(answer) })
        }
    })
}

impl WorkerState {
    fn answer(&mut self, request: WorkerRequest) -> Result<Value> {
        let bench = &mut self.bench;
        let answer = match request {
            WorkerRequest::Prepare { execution, schemata } => {
                bench.failing_output = execution.failing_output()?;
                bench.execution = execution;
                if let Some(schemata) = schemata {
                    let mut control = Control::create(&bench.runner.sandbox.scratch, schemata.sites)?;
                    control.set_survey(&schemata.survey);
                    bench.control = Some(control);
                    bench.pending_sites = schemata.pending_sites;
                }
                Value::Null
            }
            WorkerRequest::Direct(request) => self.direct.answer(&mut bench.runner, request)?,
            WorkerRequest::TakeAssertions => Value::Bool(std::mem::take(&mut bench.has_seen_assertion)),
            WorkerRequest::Baseline { test, expected, runs } => {
                self.profile = None;
                to_value(calibrate::baseline(bench, test, expected, runs)?)?
            }
            WorkerRequest::BaselineOfPart { profile } => {
                self.profile = None;
                to_value(calibrate::baseline_of_part(bench, *profile)?)?
            }
            WorkerRequest::ListCases { profile } => {
                self.profile = None;
                to_value(splitting::list_cases(bench, &profile)?)?
            }
            WorkerRequest::RunTogether { profile, switches, moment } => {
                self.profile = None;
                bench.turn_to(&profile)?;
                to_value(splitting::run_together(bench, &profile, &switches, moment)?)?
            }
            WorkerRequest::Command { invocation } => to_value(bench.run_command(&invocation)?)?,
            WorkerRequest::Trace { test } => to_value(uses::of(bench, referee::as_run(test)?)?)?,
            WorkerRequest::Run { profile, groups } => {
                if let Some(profile) = profile {
                    bench.turn_to(&profile)?;
                    self.profile = Some(*profile);
                }
                let profile = self.profile.as_ref().expect("the first run of a test brings its profile");
                let experience = self.experience.entry(profile.test.name.clone()).or_default();
                to_value(verdicts::of(bench, profile, &groups, experience)?)?
            }
            WorkerRequest::Build { tree, sources, refresh, steps, limits } => {
                bench.runner.sandbox.discard()?;
                refresh.apply(&tree, &sources)?;
                to_value(alone::build(bench, &steps, &limits)?)?
            }
            WorkerRequest::RunAlone { profile, build_limits } => {
                to_value(alone::judge(bench, *profile, &build_limits)?)?
            }
        };
        Ok(answer)
    }
}
