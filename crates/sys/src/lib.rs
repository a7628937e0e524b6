//! Processes, their containment, and tracing: all of Sievert that speaks to the kernel directly.
//!
//! | To | Use |
//! |---|---|
//! | run a tool and log it | [`command`] |
//! | run builds and mutants, which may do anything | a [`worker`], which [`run`]s them in a [`sandbox`] |
//! | switch mutants on in a built program | [`control`], and a fork [`server`] |
//! | keep a program warm between runs | a [`resident`] |
//! | learn what a test uses | [`trace`], or a [`tripwire`] |
//! | run a command that must leave no process behind | a [`keeper`] |
//!
//! Invariant: every function here is safe to call, and nothing that a worker, keeper or tracer starts outlives Sievert,
//! even after `kill -9`. `unsafe` is left for `fork`, `pre_exec`, shared memory, and the few calls that neither
//! `rustix` nor `nix` offers.
//!
//! Turn an `Errno` of those crates into an `io::Error` before it reaches `anyhow`, or it is reported as a fault in
//! Sievert.

pub mod command;
pub mod content;
pub mod control;
mod copy_view;
pub mod environment;
pub mod family;
pub mod files;
mod files_at_pause;
pub mod interrupt;
pub mod keeper;
mod landlock;
mod namespaces;
mod overlay_view;
mod paused;
mod procfs;
mod readiness;
mod replay;
mod requests;
pub mod resident;
pub mod run;
pub mod sandbox;
pub mod server;
mod streams;
pub mod terminal;
pub mod trace;
pub mod tripwire;
mod watcher;
pub mod worker;
