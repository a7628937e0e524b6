//! Drives the real binary on a throwaway copy of a fixture.
#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod mutant;
mod project;
mod run;
mod shortcuts;

use std::time::Duration;
use std::{env, thread};

pub use self::mutant::{Mutant, disagreements, find};
pub use self::project::Project;
pub use self::run::Run;
pub use self::shortcuts::take_shortcuts;

pub const SIEVERT: &str = env!("CARGO_BIN_EXE_sievert");

/// Fails after two minutes, which is long enough for the busiest machine.
pub fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    for _ in 0..2400 {
        if is_done() {
            return;
        }
        thread::sleep(Duration::from_millis(50));
    }
    panic!("never {what}");
}

/// The number in an environment variable, with which a property test is asked for more rounds or other ones.
pub fn setting(variable: &str, usual: usize) -> usize {
    env::var(variable).map_or(usual, |value| value.parse().unwrap())
}
