//! `sievert ui`.

mod state;

use std::process::ExitCode;

use anyhow::Result;
use sievert_sys::interrupt;

use super::{Context, say};
use crate::web::{ServedProject, WebServer};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Listen on this port of 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print all that the page shows, as JSON, instead of serving it
    #[arg(long, hide = true)]
    state: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    if args.state {
        return state::print(context);
    }
    let jobs = context.has_explicit_jobs.then_some(context.jobs);
    let project = ServedProject::new(&context.root, &context.store_dir, jobs, context.session.clone())?;
    let server = WebServer::bind(args.port.unwrap_or(0), project)?;
    interrupt::install();
    say(&server.address())?;
    anstream::eprintln!("Open that address in a browser on this machine. Ctrl-C stops the server.");
    server.serve()?;
    Ok(ExitCode::SUCCESS)
}
