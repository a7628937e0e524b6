//! `sievert completions` and `sievert man`, both made from the command line's own definition.
//! So is the manual's reference, by the tests in `reference`.

#[cfg(test)]
mod reference;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use super::output::raw_stdout;

pub fn completions(shell: Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sievert", &mut script);
    std::io::Write::write_all(&mut raw_stdout(), &script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man(folder: &Path) -> Result<ExitCode> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.with_context(|| format!("cannot write into {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
