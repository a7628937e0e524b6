//! Ctrl-C as a request to stop, so that finished work is saved and children are ended.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{Signal, kill};
use sievert_model::failure::Failure;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::family::Pid;

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// From now on SIGINT, SIGTERM and SIGHUP set a flag instead of ending Sievert.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, &REQUESTED).expect("these signals can be caught");
        }
    });
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// Fails once the user has asked Sievert to stop.
pub fn check() -> Result<(), Failure> {
    if requested() { Err(Failure::interrupted()) } else { Ok(()) }
}

/// Asks one child to end, for when Sievert alone was signalled. The caller must not have waited for the child yet, or
/// the id could be another process's by now.
pub fn pass_on(child_id: u32) {
    let _ = kill(Pid::from_raw(child_id as i32), Signal::SIGTERM);
}
