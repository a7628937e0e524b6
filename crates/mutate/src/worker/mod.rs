//! The process that runs tests in a sandbox, one of them for each core.

mod alone;
mod calibrate;
pub mod protocol;
mod replays;
mod stack;
mod trial;
mod uses;
mod verdicts;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::{Value, to_value};

use self::protocol::{MISSED_BODY, Profile, Request};
use self::trial::Bench;
use sievert_sys::control::Control;
use sievert_sys::worker;

struct State {
    bench: Bench,
    profile: Option<Profile>,
    /// By test.
    experience: HashMap<String, verdicts::Experience>,
}

pub fn serve() -> Result<()> {
    worker::serve(|runner, config| {
        let back = config.relocations().map(|(_, back)| back);
        let bench = Bench::new(runner, back, !config.writable.is_empty());
        let mut state = State { bench, profile: None, experience: HashMap::new() };
        move |request| state.answer(request)
    })
}

impl State {
    fn answer(&mut self, request: Request) -> Result<Value> {
        let answer = match request {
            Request::Prepare { execution, sites, survey } => {
                self.bench.execution = execution;
                if let Some(sites) = sites {
                    self.bench
                        .control
                        .insert(Control::create(&self.bench.runner.sandbox.scratch, sites)?)
                        .set_survey(&survey);
                }
                Value::Null
            }
            Request::Baseline { test, expected, runs } => {
                self.profile = None;
                to_value(calibrate::baseline(&mut self.bench, test, expected, runs)?)?
            }
            Request::Command { invocation } => to_value(self.bench.run_command(&invocation)?)?,
            Request::Trace { test } => to_value(uses::of(&mut self.bench, super::referee::as_run(test)?)?)?,
            Request::Run { profile, groups } => {
                if let Some(profile) = profile {
                    self.bench.stop_server();
                    self.bench.control.iter_mut().for_each(|control| control.set_strange(&profile.strange));
                    self.profile = Some(*profile);
                }
                let profile = self.profile.as_ref().expect("the first run of a test brings its profile");
                let experience = self.experience.entry(profile.test.name.clone()).or_default();
                to_value(verdicts::of(&mut self.bench, profile, &groups, experience)?)?
            }
            Request::Build { tree, sources, refresh, steps, limits } => {
                self.bench.runner.sandbox.discard()?;
                refresh.apply(&tree, &sources)?;
                to_value(alone::build(&mut self.bench, &steps, &limits)?)?
            }
            Request::RunAlone { profile, build_limits } => {
                to_value(alone::judge(&mut self.bench, *profile, &build_limits)?)?
            }
        };
        ensure!(!self.bench.control.as_mut().is_some_and(Control::has_missed_body), MISSED_BODY);
        Ok(answer)
    }
}
