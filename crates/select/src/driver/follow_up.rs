//! A further round of a suite, for when the last one leaves open what a full run would show.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::analyse::decide_on_each;
use super::findings::Gap;
use super::{Findings, RoundEnding, SuitePlan};
use crate::analysis::{self, Decision, Reason};
use crate::runner::Runner;

/// What a further round must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Relaunch {
    /// Only the tests that have yet to meet
    Part,
    /// The tests that have run too, since its reports replace theirs
    Whole,
}

pub struct FollowUp {
    pub plan: SuitePlan,
    /// Why the round is needed, in words that can follow "since".
    pub cause: String,
}

/// Plans the round that closes the gap which `findings` show. `None` if there is to be no further round.
pub fn follow_up(
    runner: &impl Runner,
    last: &SuitePlan,
    findings: &mut Findings,
    ending: RoundEnding,
    relaunch: Relaunch,
) -> Result<Option<FollowUp>> {
    if is_stopping(runner, findings, ending) {
        return Ok(None);
    }
    let Some(mut next) = close_gap(runner, last, findings, ending) else { return Ok(None) };
    let decisions = &mut next.plan.decisions;

    // Each further round holds the one before it and some other test, so there is a last one.
    let mut repeated = HashSet::new();
    if last.is_follow_up {
        let whole = last.decisions.iter().filter(|it| it.is_selected() && it.skipped_methods.is_none());
        repeated.extend(whole.map(|decision| &decision.test));
        let adds_a_test = decisions.iter().any(|decision| decision.is_selected() && !repeated.contains(&decision.test));
        if !adds_a_test {
            return Ok(None);
        }
    }
    let again = || Reason::Forced("it is launched again with the others".into());
    let earlier: HashMap<_, _> = last.decisions.iter().map(|decision| (&decision.test, decision)).collect();
    for decision in decisions.iter_mut() {
        if repeated.contains(&decision.test) {
            decision.select(again());
        } else if relaunch == Relaunch::Whole && findings.has_run(&decision.test) && !decision.is_selected() {
            decision.select(again());
            // Its report is to hold what it held, and no more.
            if let Some(earlier) = earlier.get(&decision.test).filter(|_| !findings.has_failed(&decision.test)) {
                decision.methods = earlier.methods.clone();
                decision.skipped_methods = earlier.skipped_methods.clone();
            }
        }
    }
    runner.select_prerequisites(decisions)?;
    findings.note_first_plan(last);

    tracing::info!("{}: a further round follows, since {}", last.suite, next.cause);
    next.plan.log();
    Ok(Some(next))
}

/// Whether the user or the settings want no more tests to start.
fn is_stopping(runner: &impl Runner, findings: &Findings, ending: RoundEnding) -> bool {
    // A build tool's hook cannot tell a crash from the user's Ctrl-C.
    let may_be_interrupted =
        ending == RoundEnding::Interrupted || ending == RoundEnding::Failed && findings.was_cut_short;
    let stops_at_failure = runner.setup().options.fail_fast || runner.manner().stops_at_failure;
    may_be_interrupted || stops_at_failure && findings.has_failure()
}

/// A round with just the tests that the gap calls for.
fn close_gap(runner: &impl Runner, last: &SuitePlan, findings: &mut Findings, ending: RoundEnding) -> Option<FollowUp> {
    let round = |decisions: Vec<Decision>, cause: &str| FollowUp {
        plan: SuitePlan {
            warnings: last.warnings.clone(),
            shadow: last.shadow.clone(),
            is_follow_up: true,
            ..SuitePlan::new(last.suite.clone(), decisions)
        },
        cause: cause.to_owned(),
    };
    match findings.gap.as_ref()? {
        Gap::Untried { example, decisions } => {
            let mut next = round(decisions.clone(), &example.to_string());
            next.plan.needs_one_process = true;
            Some(next)
        }
        Gap::Unobserved => {
            let options = &runner.setup().options;
            let never_observes_state = options.is_static || options.no_collect;
            if never_observes_state || ending == RoundEnding::Failed || !last.skips_anything() {
                return None;
            }
            let cause = "it is not known what the tests that ran leave for the others";
            let mut decisions = last.decisions.clone();
            analysis::select_all(&mut decisions, cause);
            Some(round(decisions, cause))
        }
        Gap::Rewritten => {
            if !last.skips_anything() {
                return None;
            }
            let decisions = reconsider_skipped(runner, last, &mut findings.warnings);
            let selects_more =
                decisions.iter().zip(&last.decisions).any(|(now, then)| now.is_selected() && !then.is_selected());
            selects_more.then(|| round(decisions, "the tests that ran may have changed what others use"))
        }
    }
}

/// The last round's decisions, with those to skip a test made afresh. An error selects them all, with a warning.
///
/// The tests that have run stay selected, and [`queue`](super::queue) leaves them out.
fn reconsider_skipped(runner: &impl Runner, last: &SuitePlan, warnings: &mut Vec<String>) -> Vec<Decision> {
    let mut decisions = last.decisions.clone();
    let afresh = decide_on_each(runner, &last.suite);
    match afresh {
        Ok(afresh) => {
            let reasons: HashMap<_, _> = afresh.iter().map(|decision| (&decision.test, &decision.reason)).collect();
            for decision in &mut decisions {
                let reason = reasons.get(&decision.test).map_or(Reason::New, |&reason| reason.clone());
                decision.select(reason);
            }
        }
        Err(error) => {
            let cause = format!("cannot tell whether the tests that ran have changed what the others use: {error:#}");
            analysis::select_all(&mut decisions, &cause);
            warnings.push(format!("running the skipped tests too: {cause}"));
        }
    }
    decisions
}
