//! The user's project: its settings, its build system, its tests and the private copy.

pub mod settings;
