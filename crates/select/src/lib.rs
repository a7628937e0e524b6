//! Test selection: analyse, execute, collect.
//!
//! `analysis`, `collection`, `inheritance` and `pollution` are the core, and know nothing of Java. `step` applies them
//! to one launch of JVM tests, and `run` wraps a command that makes such launches. `commands` applies them to tests
//! that are processes, those of C projects among them.

pub mod analysis;
pub mod audit;
pub mod checksums;
mod collection;
pub mod commands;
pub mod compare;
pub mod ekstazi;
pub mod images;
mod inheritance;
pub mod options;
mod order;
mod pollution;
pub mod run;
pub mod step;
pub mod summary;
pub mod traced;
mod verdicts;
