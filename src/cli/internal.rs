//! The commands that only Sievert itself runs. They read no settings and open no store.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;

use sievert_lang_c::image::linker;
use sievert_lang_jvm::children;
use sievert_mutate::{referee, worker};
use sievert_project::{builder, wrapper};
use sievert_select::commands::launcher::Slot;
use sievert_select::traced;
use sievert_sys::{keeper, trace};

/// `None` if the command line is a user's.
pub fn run(arguments: &[OsString]) -> Option<Result<ExitCode>> {
    if let Some(link) = std::env::args_os().next().filter(|name| children::is_link(name)) {
        return Some(children::exec(link.as_ref(), arguments).map(|never| match never {}));
    }
    Some(match (arguments.first()?.to_str()?, &arguments[1..]) {
        ("__builder", []) => builder::serve().map(|()| ExitCode::SUCCESS),
        ("__worker", []) => worker::serve().map(|()| ExitCode::SUCCESS),
        ("__compiler", [home, compiler, rest @ ..]) => {
            wrapper::run(Path::new(home), Path::new(compiler), rest.to_vec()).map(ExitCode::from)
        }
        ("__tracer", []) => traced::serve_tracer().map(|()| ExitCode::SUCCESS),
        ("__trace", [file, dashes, program, rest @ ..]) if dashes == "--" => {
            trace::exec_traced(Path::new(file), Command::new(program).args(rest)).map(|never| match never {})
        }
        ("__probe", [file, dashes, program, rest @ ..]) if dashes == "--" => {
            traced::exec_probed(Path::new(file), Command::new(program).args(rest)).map(|never| match never {})
        }
        ("__keeper", [program, rest @ ..]) => keeper::keep(Command::new(program).args(rest)).map(ExitCode::from),
        ("__launch", [scratch, name, temporary, program, rest @ ..]) => {
            Slot::new(Path::new(scratch), name.display()).launch(Path::new(temporary), Command::new(program).args(rest))
        }
        ("__verdicts", []) => referee::print_verdicts().map(|()| ExitCode::SUCCESS),
        ("__relay", [name, occurrence]) => {
            referee::relay(name.to_str()?, occurrence.to_str()?.parse().ok()?).map(ExitCode::from)
        }
        ("__linker", [shims, name, rest @ ..]) => linker::run(Path::new(shims), name, rest).map(ExitCode::from),
        _ => return None,
    })
}
