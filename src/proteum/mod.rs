//! Proteum's files and commands, for people and scripts that come from it.

pub mod commands;
pub mod files;
mod flags;
mod listing;
mod numbering;
mod operators;
