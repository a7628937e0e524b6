//! Sievert's own environment.

use std::ffi::OsString;
use std::{env, fs, io};

/// Removes a variable, so that no child inherits it, and returns its value. It is an error if other threads run.
pub fn take(name: &str) -> io::Result<Option<OsString>> {
    let Some(value) = env::var_os(name) else { return Ok(None) };
    if fs::read_dir("/proc/self/task")?.count() > 1 {
        return Err(io::Error::other(format!("cannot withhold {name} while several threads run")));
    }
    // SAFETY: This is the only thread, so nothing else reads the environment meanwhile.
    unsafe { env::remove_var(name) };
    Ok(Some(value))
}

/// The home folder that the user's account has. A JVM goes by it, whatever `HOME` says.
pub fn account_home() -> Option<std::path::PathBuf> {
    let account = nix::unistd::User::from_uid(nix::unistd::getuid()).ok()??;
    Some(account.dir)
}
