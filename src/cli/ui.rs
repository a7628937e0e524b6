//! `sievert ui`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use super::{Context, say};
use crate::process::interrupt;
use crate::web::Server;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Listen on this port of 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let mut flags: Vec<OsString> = vec!["--store".into(), context.store_dir.clone().into()];
    flags.extend(context.has_explicit_jobs.then(|| format!("-j{}", context.jobs).into()));
    let server = Server::bind(args.port.unwrap_or(0), flags, context.session.clone())?;
    interrupt::install();
    say(&server.address())?;
    anstream::eprintln!("Open that address in a browser on this machine. Ctrl-C stops the server.");
    server.serve().map(|()| ExitCode::SUCCESS)
}
