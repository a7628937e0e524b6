//! Test selection, for any kind of test: analyse, execute, collect.
//!
//! A [`Runner`] knows one kind of test. The [`driver`] takes every runner through the same steps, and it alone decides
//! what is skipped and what is recorded. The runner for tests that are processes is here, in [`commands`]. Those that
//! know a language are in that language's crate, which this one never depends on.
//!
//! The invariant: a test is skipped only if a whole record of its last pass still holds. Any error on the way to that
//! decision has the test run.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod checksums;
mod collection;
pub mod commands;
pub mod compare;
pub mod driver;
pub mod images;
mod inheritance;
pub mod json_file;
pub mod options;
mod order;
mod pollution;
pub mod runner;
pub mod summary;
pub mod traced;

pub use self::runner::Runner;
