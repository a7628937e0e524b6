//! The user's project: its settings, its build system, its tests and the private copy.

pub mod attachments;
pub mod builder;
pub mod cases_file;
pub mod changed_lines;
pub mod compile;
pub mod incremental;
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
