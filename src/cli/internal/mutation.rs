//! The processes that Sievert starts to build and judge mutants.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use sievert_mutate::{referee, worker};
use sievert_project::{builder, wrapper};

/// `None` if the command is none of them.
pub fn run(name: &str, arguments: &[OsString]) -> Option<Result<ExitCode>> {
    Some(match (name, arguments) {
        ("__builder", []) => builder::serve().map(|()| ExitCode::SUCCESS),
        ("__worker", []) => worker::serve().map(|()| ExitCode::SUCCESS),
        ("__compiler", [home, compiler, rest @ ..]) => {
            wrapper::run(Path::new(home), Path::new(compiler), rest.to_vec()).map(ExitCode::from)
        }
        ("__muted", [program, argv @ ..]) => {
            let argv = argv.iter().map(|word| word.to_string_lossy().into_owned()).collect();
            wrapper::note_launch(Path::new(program), argv).map(ExitCode::from)
        }
        ("__verdicts", []) => referee::print_verdicts().map(|()| ExitCode::SUCCESS),
        ("__relay", [name, occurrence]) => {
            referee::relay(name.to_str()?, occurrence.to_str()?.parse().ok()?).map(ExitCode::from)
        }
        _ => return None,
    })
}
