//! The commands that only Sievert itself runs. They read no settings and open no store.

mod mutation;
mod selection;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use sievert_lang_jvm::children;
use sievert_sys::keeper;

/// `None` if the command line is a user's.
pub fn run(arguments: &[OsString]) -> Option<Result<ExitCode>> {
    let own_name = std::env::args_os().next()?;
    if children::is_link(&own_name) {
        return Some(children::exec(own_name.as_ref(), arguments).map(|never| match never {}));
    }
    let (name, arguments) = arguments.split_first()?;
    let name = name.to_str()?;
    if let ("__keeper", [program, rest @ ..]) = (name, arguments) {
        return Some(keeper::keep(Command::new(program).args(rest)).map(ExitCode::from));
    }
    mutation::run(name, arguments).or_else(|| selection::run(name, arguments))
}
