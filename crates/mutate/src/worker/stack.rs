//! A function in a schema has a larger frame than the original, and may have lost its tail calls. So a mutant that
//! overflows the stack there may not do so when it is built alone.

use anyhow::Result;

use super::protocol::Profile;
use super::trial::{Bench, Setup, Trial};
use crate::judge::Judgement;
use sievert_model::verdict::Cause;
use sievert_sys::control::DEEP;

/// Enough for most endless recursions to reach the step limit first.
const LARGE_STACK: u64 = 512 << 20;

/// Whether `trial`, a run of `setup`, may have failed only for want of stack. `original_depth` remembers how deep the
/// unmutated test goes. Depths are compared with that, and not with a limit, since a test or a thread may set its own.
pub fn may_be_to_blame(
    bench: &mut Bench,
    profile: &Profile,
    trial: &Trial,
    setup: Setup,
    original_depth: &mut Option<u32>,
) -> Result<bool> {
    let has_failed = matches!(trial.judgement, Judgement::Failed(cause) if cause != Cause::Timeout);
    if !has_failed || trial.notes.depth < DEEP {
        return Ok(false);
    }
    let usual = match *original_depth {
        Some(depth) => depth,
        None => *original_depth.insert(bench.run(profile, Setup::UNMUTATED)?.notes.depth),
    };
    if trial.notes.depth < usual + DEEP {
        return Ok(false);
    }
    // Most such mutants recurse for ever. That is cheaper to show here than by building each.
    let mut roomy = profile.clone();
    roomy.can_serve = false;
    roomy.limits.stack = Some(LARGE_STACK);
    roomy.limits.memory = roomy.limits.memory.saturating_add(LARGE_STACK);
    let is_endless = bench.run(&roomy, Setup { moment: 0, ..setup })?.notes.overrun != 0;
    Ok(!is_endless)
}
