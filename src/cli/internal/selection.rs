//! The processes that Sievert starts to learn what tests touch.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;
use sievert_lang_c::image::linker;
use sievert_select::commands::launcher::LauncherFiles;
use sievert_select::traced;
use sievert_sys::trace;

use crate::cli::selection::runners;

/// `None` if the command is none of them.
pub fn run(name: &str, arguments: &[OsString]) -> Option<Result<ExitCode>> {
    // A tracer names each image by its whole path.
    let images = || runners::images(Path::new("/"));
    Some(match (name, arguments) {
        ("__tracer", []) => traced::serve_tracer(&*images()).map(|()| ExitCode::SUCCESS),
        ("__trace", [file, dashes, program, rest @ ..]) if dashes == "--" => {
            trace::exec_traced(Path::new(file), Command::new(program).args(rest)).map(|never| match never {})
        }
        ("__probe", [file, dashes, program, rest @ ..]) if dashes == "--" => {
            traced::exec_probed(&*images(), Path::new(file), Command::new(program).args(rest))
                .map(|never| match never {})
        }
        ("__launch", [scratch, name, temporary, program, rest @ ..]) => {
            let files = LauncherFiles::new(Path::new(scratch), name.display());
            files.launch(&*images(), Path::new(temporary), Command::new(program).args(rest))
        }
        ("__linker", [shims, name, rest @ ..]) => linker::run(Path::new(shims), name, rest).map(ExitCode::from),
        _ => return None,
    })
}
