//! Ctrl-C as a request to stop, so that finished work is saved and children are ended.

use std::sync::atomic::{AtomicBool, Ordering};

use sievert_model::failure::Failure;

static REQUESTED: AtomicBool = AtomicBool::new(false);

extern "C" fn note(_signal: libc::c_int) {
    REQUESTED.store(true, Ordering::SeqCst);
}

/// From now on SIGINT, SIGTERM and SIGHUP set a flag instead of ending Sievert.
pub fn install() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, note as *const () as libc::sighandler_t) };
    }
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

pub fn check() -> Result<(), Failure> {
    if requested() { Err(Failure::interrupted()) } else { Ok(()) }
}

/// Asks one child to end, for when Sievert alone was signalled.
pub fn pass_on(child_id: u32) {
    // SAFETY: `kill` takes no pointers. The caller has not yet waited for the child, so the id is still its own.
    unsafe { libc::kill(child_id as libc::pid_t, libc::SIGTERM) };
}
