//! Decides whether a file of the build is mutated, left out, or refused.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::source::Source;
use sievert_project::workspace::Workspace;

use crate::analysis::Inventory;

/// As many bytes of a file as show whether it is generated or a test.
const HEAD: u64 = 64 << 10;

pub enum Admission {
    Mutated(Source),
    LeftOut(&'static str),
}

/// For the project's file `name`, of which `copy` is the built copy. A file of over `most_bytes` is never read whole.
/// `reason_to_skip` gives the reason to leave out a file which starts with some text.
pub fn of(
    workspace: &Workspace,
    name: &str,
    copy: &Path,
    most_bytes: u64,
    reason_to_skip: impl Fn(&[u8]) -> Option<&'static str>,
) -> Result<Admission> {
    let cannot_read = || format!("cannot read {}", copy.display());
    let size = fs::metadata(copy).with_context(cannot_read)?.len();
    if !workspace.snapshot.has(name) {
        return Ok(Admission::LeftOut("generated"));
    }
    if size > most_bytes {
        let reason = leave_out_oversized(name.as_ref(), copy, most_bytes, reason_to_skip)?;
        return Ok(Admission::LeftOut(reason));
    }
    let text = fs::read(copy).with_context(cannot_read)?;
    // What the build rewrote is not the user's text, so no patch could be applied to it.
    if !workspace.is_users_text(name, &text) {
        return Ok(Admission::LeftOut("generated"));
    }
    if let Some(reason) = reason_to_skip(&text) {
        return Ok(Admission::LeftOut(reason));
    }
    Ok(Admission::Mutated(Source::new(name.to_owned(), text)))
}

/// Returns the reason to leave out a file of over `most_bytes`. If there is none, the file is refused.
pub fn leave_out_oversized(
    name: &Path,
    file: &Path,
    most_bytes: u64,
    reason_to_skip: impl Fn(&[u8]) -> Option<&'static str>,
) -> Result<&'static str> {
    let mut head = Vec::new();
    File::open(file)?.take(HEAD).read_to_end(&mut head)?;
    if let Some(reason) = reason_to_skip(&head) {
        return Ok(reason);
    }
    let size = fs::metadata(file)?.len();
    let failure = Failure::usage(format!("{} is too large to mutate", name.display()))
        .detail(format!("it has {} MiB, and the limit is {} MiB", size.div_ceil(1 << 20), most_bytes >> 20))
        .help(format!("split it, or leave it out with --exclude '{}'", name.display()));
    Err(failure.into())
}

/// The verdicts are about the sources as they were when the run began, which the user must know if they differ by now.
pub(crate) fn warn_of_saved_sources(inventory: &Inventory, workspace: &Workspace, events: Events) {
    for path in inventory.mutated.keys() {
        let is_unchanged = fs::read(workspace.root.join(path)).is_ok_and(|text| workspace.is_users_text(path, &text));
        if !is_unchanged {
            events(Event::Warning(format!(
                "{path} has changed since this run began, and is judged as it was then\n\
                 help: run again to judge it as it is"
            )));
        }
    }
}
