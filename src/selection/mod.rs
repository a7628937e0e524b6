//! Test selection: analyse, execute, collect.
//!
//! `analysis`, `collection` and `inheritance` are the core, and know nothing of Java. `step` applies them to one
//! launch of JVM tests, and `run` wraps a command that makes such launches.

pub mod analysis;
mod checksums;
mod collection;
pub mod ekstazi;
mod inheritance;
pub mod options;
pub mod run;
pub mod step;
pub mod summary;
mod verdicts;
