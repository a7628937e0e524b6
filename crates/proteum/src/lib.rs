//! Proteum's files and commands, for people and scripts that come from it.
#![forbid(unsafe_code)]

mod action;
mod case_commands;
pub mod commands;
pub mod files;
mod flags;
mod layout;
mod listing;
mod mutant_commands;
mod numbering;
mod operators;
