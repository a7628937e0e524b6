//! Test selection on the JVM.
//!
//! [`run`] wraps the user's command, whose build tool calls Sievert back for each launch of tests. Such a launch is a
//! [`step`], which takes its `runner` through the steps of [`sievert_select::driver`].

pub mod compare;
pub mod ekstazi;
mod foreground;
pub mod run;
mod runner;
pub mod setup;
pub mod step;
mod verdicts;
