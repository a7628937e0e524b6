//! The steps through which every [`Runner`](crate::Runner) goes.
//!
//! 1. [`analyse()`] holds the records against the present, and makes a [`SuitePlan`]: which tests run, and in what order.
//! 2. The plan is executed, by Sievert or by the user's build tool. That is one *round*.
//! 3. [`collect()`] turns what the round touched into records, and adds to the [`Findings`].
//! 4. [`follow_up()`] plans a further round if a full run might still show a failure that this one did not.
//! 5. [`Findings::summary`] closes the run.
//!
//! The steps are separate functions because a build tool calls each from a process of its own. Plans and findings can
//! be serialised for the same reason.

mod analyse;
mod collect;
mod findings;
mod follow_up;
#[cfg(test)]
mod pipelines;
mod plan;
mod shadow;
mod shelves;
mod store;
#[cfg(test)]
mod tests;

pub use self::analyse::{ALWAYS_RUNS, analyse, try_analyse};
pub use self::collect::collect;
pub use self::findings::{Findings, RoundEnding};
pub use self::follow_up::{FollowUp, Relaunch, follow_up};
pub use self::plan::{SuitePlan, TestPosition, queue};
pub(crate) use self::shelves::send_outbox;
pub(crate) use self::store::with_store;
pub use self::store::{forget_all_records, records};
