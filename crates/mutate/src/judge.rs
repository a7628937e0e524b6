//! Decides whether one finished command passed.

mod ctest;
mod meson;
pub mod parts;
mod tap;

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

pub use self::ctest::Patterns;
use sievert_model::test::{Comparison, Convention, Rules};
use sievert_model::verdict::Cause;
use sievert_sys::run::{End, Finished, Output};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Judgement {
    Passed,
    Skipped,
    Failed(Cause),
}

/// What the original did in a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expected {
    pub status: i32,
    pub output: Output,
    /// By output file: its bytes, or `None` if it was not written.
    pub files: Vec<Option<Vec<u8>>>,
}

fn status(finished: &Finished) -> Result<i32, Judgement> {
    match finished.end {
        End::Exited(status) => Ok(status),
        End::Signalled(_) => Err(Judgement::Failed(Cause::Crash)),
        End::Stopped(cause) => Err(Judgement::Failed(cause)),
    }
}

/// With nothing expected yet, any run that ends by itself passes.
pub fn against_original(
    finished: &Finished,
    files: &[Option<Vec<u8>>],
    comparison: &Comparison,
    expected: Option<&Expected>,
) -> Judgement {
    // Output that went wrong comes first, so that the cause is the same whether or not the run was stopped at once.
    let went_wrong = |expected: &Expected| {
        expected.output.iter().zip(&finished.output).any(|(whole, part)| !whole.starts_with(part))
    };
    match (status(finished), expected) {
        (_, Some(expected)) if went_wrong(expected) => Judgement::Failed(Cause::Output),
        (Err(failure), _) => failure,
        (Ok(_), Some(expected)) if expected.output != finished.output || expected.files != files => {
            Judgement::Failed(Cause::Output)
        }
        (Ok(status), Some(expected)) if expected.status != status && !comparison.ignore_status => {
            Judgement::Failed(Cause::Exit)
        }
        (Ok(_), _) => Judgement::Passed,
    }
}

/// The exit status by which a command that relays a verdict says that the test skipped itself.
pub const RELAYED_SKIP: u8 = 77;

pub fn by_rules(finished: &Finished, rules: &Rules, patterns: &mut Patterns) -> Judgement {
    match (&rules.convention, status(finished)) {
        (Convention::Meson(rules), _) => meson::judge(finished, rules),
        (_, Err(failure)) => failure,
        (Convention::CTest(rules), Ok(status)) => ctest::judge(status, &finished.output[0], rules, patterns),
        (Convention::Relayed, Ok(status)) if status == i32::from(RELAYED_SKIP) => Judgement::Skipped,
        (Convention::ExitStatus | Convention::Relayed, Ok(0)) => Judgement::Passed,
        (Convention::ExitStatus | Convention::Relayed, Ok(_)) => Judgement::Failed(Cause::Exit),
    }
}

/// A test that has passed fails after all if its output matches `failing`.
pub fn by_output(judgement: Judgement, finished: &Finished, failing: Option<&Regex>) -> Judgement {
    let prints_failure = |pattern: &Regex| finished.output.iter().any(|stream| pattern.is_match(stream));
    if judgement == Judgement::Passed && failing.is_some_and(prints_failure) {
        return Judgement::Failed(Cause::Output);
    }
    judgement
}

/// Whether the command ended itself on purpose, as a failed assertion does. The C library does so too when it finds its
/// memory damaged, and says so. A shell or make in between passes on only an exit status.
pub fn is_failed_assertion(finished: &Finished) -> bool {
    const SIGABRT: i32 = 6;
    static DAMAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^(\w*(alloc|free|chunk)\w*\(\):|double free|corrupted |\*\*\* |Fatal glibc error)")
            .expect("a fixed pattern")
    });
    finished.end == End::Signalled(SIGABRT) && !finished.output.iter().any(|stream| DAMAGE.is_match(stream))
}

/// The verdict on a test that is meant to fail.
fn inverted(failure: Option<Cause>) -> Judgement {
    match failure {
        Some(_) => Judgement::Passed,
        None => Judgement::Failed(Cause::Exit),
    }
}
