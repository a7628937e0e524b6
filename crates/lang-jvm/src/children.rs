//! The processes that JVM tests start. The agent starts each through a link to this binary, which becomes the program
//! under the tracer. The program's name and its trace are in files beside the link.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use sievert_model::record::EVERY;
use sievert_sys::trace::{self, Access, Trace};

use super::files::FileChanges;

/// Whether this binary was started, under `name`, through such a link.
pub fn is_link(name: &OsStr) -> bool {
    name.as_encoded_bytes().ends_with(b".sievert-child")
}

/// Becomes the program that `link` stands for, under the tracer.
pub fn exec(link: &Path, arguments: &[OsString]) -> Result<Infallible> {
    let command = fs::read_to_string(link.with_extension("command")).context("cannot read the command of a child")?;
    let (program, name) = command.split_once('\0').context("the command of a child is damaged")?;
    trace::exec_traced(&link.with_extension("json"), Command::new(program).arg0(name).args(arguments))
}

/// What the process did, as the agent would have written it had the test done so itself.
pub fn events(link: &Path, name: &str, changes: &FileChanges) -> Vec<Vec<String>> {
    let by_test = |event: &str, subject: &str| vec![event.to_owned(), subject.to_owned(), "test".to_owned()];
    let untraced = |what: &str| by_test("untraced", &format!("starts the process {name}, which {what}"));
    let read = || serde_json::from_slice::<Trace>(&fs::read(link.with_extension("json")).ok()?).ok();
    let Some(trace) = read() else { return vec![untraced("was not followed to its end")] };

    // No system call shows which variables it reads.
    let mut events = vec![by_test("variable", EVERY)];
    events.extend(trace.gaps.iter().map(|gap| untraced(gap)));
    for input in &trace.inputs {
        let accesses: &[&str] = match &input.access {
            Access::Pass => &["pass"],
            // A write that succeeded is among the outputs too.
            Access::Look | Access::Output => &["look"],
            Access::Mode => &["mode"],
            Access::Read => &["read", "mode"],
            Access::Load => &["read"],
            Access::List(_) => &["list"],
            Access::Empty(_) => &["empty"],
            Access::Attributes(_) => &["extended"],
            Access::Unknown(reason) => {
                events.push(untraced(&format!("uses {}, which {reason}", input.path.display())));
                continue;
            }
        };
        let found = if input.stamp.is_some() { "present" } else { "absent" };
        events.extend(accesses.iter().map(|access| on_file("file", access, &input.path, found)));
    }
    for path in &trace.outputs {
        // When it wrote is not known, so only a place that the tests made is sure to hold no input.
        events.push(if changes.owns_content(path) {
            on_file("changed", "made", path, "present")
        } else {
            untraced(&format!("writes {}", path.display()))
        });
    }
    events
}

/// The fields of an event about a file.
fn on_file(event: &str, how: &str, path: &Path, found: &str) -> Vec<String> {
    [event, how, &path.to_string_lossy(), found, "test"].map(String::from).into()
}
