//! Builds one mutant by itself and runs tests on it. A build that runs out of time or memory gives no verdict.

use anyhow::Result;

use super::protocol::{Alone, BuildEnd, Profile};
use super::trial::{Bench, Setup, Trial};
use crate::judge::Judgement;
use sievert_model::test::Invocation;
use sievert_model::verdict::Cause;
use sievert_project::builder::{Built, may_have_run_short};
use sievert_project::wrapper::{self, Log};
use sievert_sys::run::Limits;

pub fn build(bench: &mut Bench, steps: &[Invocation], limits: &Limits) -> Result<BuildEnd> {
    // What earlier tests compiled is not this build's doing.
    wrapper::take_log(&bench.runner.sandbox.scratch)?;
    for step in steps {
        let built = Built::run(&bench.runner, step, limits, false)?;
        if !built.succeeded() {
            let ran_short = may_have_run_short(&built.finished, &built.log);
            return Ok(if ran_short { BuildEnd::RanShort } else { BuildEnd::Rejected });
        }
    }
    bench.runner.sandbox.keep()?;
    Ok(BuildEnd::Built)
}

pub fn judge(bench: &mut Bench, mut profile: Profile, build_limits: &Limits) -> Result<Alone> {
    let (mut trial, mut log) = run(bench, &profile)?;
    // A command such as `make check` compiles the mutant, which the unmutated runs that gave its limits did not.
    if let Some(limits) = limits_for_compiling(&trial, &log, &profile.limits, build_limits) {
        profile.limits = limits;
        (trial, log) = run(bench, &profile)?;
    }
    let has_failed = matches!(trial.judgement, Judgement::Failed(_));
    let has_failed_in_mid_compile = has_failed && log.cut_short > 0;
    if has_failed_in_mid_compile || (log.has_broken_source() && may_have_run_short(&trial.finished, &log)) {
        return Ok(Alone::RanShort);
    }
    if log.has_broken_source() {
        return Ok(Alone::Anomalous);
    }
    let Judgement::Failed(cause) = trial.judgement else { return Ok(Alone::Passed) };
    // A timeout is slow to repeat, and has no likeness to a flaky failure. Of any other, the best of three runs decides.
    let is_killed = cause == Cause::Timeout || fails(bench, &profile)? || fails(bench, &profile)?;
    Ok(if is_killed { Alone::Killed(cause, trial.parts_to_blame(&profile)) } else { Alone::Passed })
}

/// The limits under which to run again a test that was stopped, if compiling may be why.
fn limits_for_compiling(trial: &Trial, log: &Log, usual: &Limits, build: &Limits) -> Option<Limits> {
    let was_stopped = matches!(trial.judgement, Judgement::Failed(Cause::Timeout | Cause::Limit));
    if !was_stopped || log.is_empty() {
        return None;
    }
    let more_time = if log.cut_short > 0 { build.cpu } else { 2 * log.duration() };
    Some(Limits {
        cpu: usual.cpu.saturating_add(more_time),
        idle: usual.idle.saturating_add(more_time),
        memory: usual.memory.max(build.memory),
        output: usual.output.max(build.output),
        file_size: usual.file_size.max(build.file_size),
        ..*usual
    })
}

/// One run, and what it compiled.
fn run(bench: &mut Bench, profile: &Profile) -> Result<(Trial, Log)> {
    let trial = bench.run(profile, Setup::UNMUTATED)?;
    Ok((trial, wrapper::take_log(&bench.runner.sandbox.scratch)?))
}

fn fails(bench: &mut Bench, profile: &Profile) -> Result<bool> {
    Ok(matches!(run(bench, profile)?.0.judgement, Judgement::Failed(_)))
}
