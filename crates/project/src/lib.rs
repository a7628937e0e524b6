//! The user's project: its settings, its build system, its tests and the private copy.
//!
//! | To learn | Read |
//! |---|---|
//! | What is in the project, and what is to be mutated | [`snapshot`], [`scope`], [`changed_lines`] |
//! | How it is built and its tests are listed, and how to add a build system or a test framework | [`systems`] |
//! | How mutation gets its copies and builds them | [`workspace`], then `plain` and [`replica`] |
//! | How a framework or a makefile is made to run only some of its cases | [`case_filters`] |
//! | How Sievert hears of each compile | [`shims`], [`wrapper`], [`compile`] |
//! | How selection keeps its build up to date | [`incremental`] |
//!
//! Invariant: the builds that Sievert plans write only under the store, never in the user's sources or build folder.

#![forbid(unsafe_code)]

pub mod attachments;
pub mod builder;
pub mod case_filters;
pub mod cases_file;
pub mod changed_lines;
pub mod compile;
mod compile_memory;
pub mod incremental;
mod keys;
pub mod naming;
mod outlining;
pub mod own_tree;
mod plain;
pub mod profile;
pub mod replica;
pub mod scope;
pub mod settings;
pub mod shims;
pub mod snapshot;
mod surroundings;
pub mod survey;
pub mod systems;
pub mod workspace;
pub mod wrapper;
