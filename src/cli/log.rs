//! What happened in a run. All of it goes to the run's debug log, and `-v` or `-vv` also shows it on standard error.

mod file;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{self, time::Uptime};
use tracing_subscriber::prelude::*;

use self::file::DebugLog;

/// The target of lines that repeat what the user has been told, so that `-v` does not show them twice.
pub const ALREADY_SHOWN: &str = "shown";

static DEBUG_LOG: LazyLock<Mutex<DebugLog>> = LazyLock::new(Mutex::default);
static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

/// `verbosity` is the number of `-v` flags.
pub fn start(verbosity: u8) {
    IS_VERBOSE.store(verbosity > 0, Ordering::Relaxed);
    let shown_level = match verbosity {
        0 => LevelFilter::OFF,
        1 => LevelFilter::INFO,
        _ => LevelFilter::DEBUG,
    };
    let shown = Targets::new().with_default(shown_level).with_target(ALREADY_SHOWN, LevelFilter::OFF);
    let on_screen = fmt::layer()
        .with_writer(io::stderr)
        .with_timer(Uptime::default())
        .with_target(false)
        .log_internal_errors(false)
        .with_filter(shown);
    let in_file = fmt::layer().with_writer(|| ToDebugLog).with_filter(LevelFilter::DEBUG);
    tracing_subscriber::registry().with(on_screen).with(in_file).init();

    let arguments: Vec<_> = std::env::args_os().collect();
    tracing::info!(?arguments, "Sievert {} starts", env!("CARGO_PKG_VERSION"));
}

pub fn is_verbose() -> bool {
    IS_VERBOSE.load(Ordering::Relaxed)
}

/// Names the store that gets the debug log, once its folder exists.
pub fn keep_in(store_dir: &Path) {
    debug_log().keep_in(store_dir);
}

/// Adds a fault of Sievert's own to the debug log, and returns that log's path. It also serves Sievert's workers, which
/// keep no log otherwise. Without a store, the log is saved among the temporary files.
pub fn record_fault(description: &str) -> io::Result<PathBuf> {
    let mut log = debug_log();
    log.append(format!("ERROR {description}\n").as_bytes());
    log.path_for_a_report()
}

fn debug_log() -> MutexGuard<'static, DebugLog> {
    // The log is wanted most after a panic.
    DEBUG_LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

struct ToDebugLog;

impl Write for ToDebugLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        debug_log().append(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
