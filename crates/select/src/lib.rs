//! Test selection, for any kind of test: analyse, execute, collect.
//!
//! A [`Runner`] knows one kind of test. The [`driver`] takes every runner through the same steps, and it alone decides
//! what is skipped and what is recorded. The runner for tests that are processes is here, in [`commands`]. Those that
//! know a language are in that language's crate, which this one never depends on.
//!
//! The invariant: a test is skipped only if a whole record of a pass still holds. Any error on the way to that
//! decision has the test run.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod checksums;
pub mod closing;
mod collection;
pub mod commands;
mod company;
pub mod compare;
pub mod driver;
mod history;
pub mod images;
mod inheritance;
pub mod json_file;
mod methods;
pub mod noise;
pub mod options;
mod order;
mod pollution;
mod present;
mod recall;
pub mod runner;
pub mod shards;
pub mod stats;
pub mod summary;
mod tables;
pub mod traced;

pub use self::runner::Runner;
