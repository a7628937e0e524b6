//! The bearer token of an HTTP share. It lives in this process's memory alone.

use std::sync::OnceLock;

pub const VARIABLE: &str = "SIEVERT_SHARE_TOKEN";

static TOKEN: OnceLock<String> = OnceLock::new();

/// Moves the token out of the environment, so that no build or test inherits it and no checksum covers it.
///
/// Call it before the process starts a thread.
pub fn withhold() -> std::io::Result<()> {
    let Some(value) = sievert_sys::environment::take(VARIABLE)? else { return Ok(()) };
    // A secret that was pasted into a CI service often ends in a line break, and one that is not set arrives empty.
    let token = value.to_string_lossy().trim().to_owned();
    if !token.is_empty() {
        TOKEN.get_or_init(|| token);
    }
    Ok(())
}

pub fn get() -> Option<&'static str> {
    TOKEN.get().map(String::as_str)
}
