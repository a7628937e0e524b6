//! Meson's rules. It tells a failure, which `should_fail` turns into a pass, from an error, which nothing does.

use super::tap::{self, TapReading};
use super::{Judgement, inverted};
use sievert_model::test::{MesonRules, Protocol, Version};
use sievert_model::verdict::Cause;
use sievert_sys::run::{End, Finished};

const SKIP_STATUS: i32 = 77;
const ERROR_STATUS: i32 = 99;
/// Before this version, a TAP test that does not exit with 0 is an error even if it has reported a failure.
const FAILURE_OUTRANKS_STATUS: Version = Version(1, 12, 0);

pub fn judge(finished: &Finished, rules: &MesonRules) -> Judgement {
    let ending = match finished.end {
        End::Stopped(cause) => return Judgement::Failed(cause),
        End::Signalled(_) => Cause::Crash,
        End::Exited(_) => Cause::Exit,
    };
    let failure = match rules.protocol {
        Protocol::ExitStatus { expected } => match finished.end {
            End::Exited(status) if status == expected => None,
            End::Exited(SKIP_STATUS) => return Judgement::Skipped,
            End::Exited(ERROR_STATUS) => return Judgement::Failed(Cause::Exit),
            _ => Some(ending),
        },
        Protocol::Tap(version) => {
            let is_clean = finished.end == End::Exited(0);
            match tap::read(&finished.output[0], version) {
                TapReading::Failed if is_clean => Some(Cause::Output),
                TapReading::Failed if version >= FAILURE_OUTRANKS_STATUS => Some(ending),
                _ if !is_clean => return Judgement::Failed(ending),
                TapReading::Passed => None,
                TapReading::Skipped => return Judgement::Skipped,
                TapReading::Failed | TapReading::Broken => return Judgement::Failed(Cause::Output),
            }
        }
    };
    if rules.should_fail { inverted(failure) } else { failure.map_or(Judgement::Passed, Judgement::Failed) }
}
