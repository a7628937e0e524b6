//! The commands of test selection.

use std::process::ExitCode;

use anyhow::Result;

use super::Context;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _context: &Context) -> Result<ExitCode> {
    match command {}
}
