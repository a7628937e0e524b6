//! Decides whether a file that the build compiles is mutated, left out, or refused.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use super::analysis::Analysis;
use sievert_lang_c::lexer;
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::source::Source;
use sievert_project::scope::Scope;
use sievert_project::snapshot;
use sievert_project::workspace::Workspace;

/// Seven times the size of all of SQLite in one file.
const LARGEST_C_SOURCE: u64 = 64 << 20;
const LARGEST_PACK_SOURCE: u64 = 8 << 20;
/// As much of a file as shows whether it is generated or a test.
const HEAD: u64 = 64 << 10;

pub enum Admission {
    Mutated(Source),
    LeftOut(&'static str),
}

/// For the file `name` of the project, of which `copy` is the built copy.
pub fn of(workspace: &Workspace, scope: &Scope, name: &str, copy: &Path) -> Result<Admission> {
    let cannot_read = || format!("cannot read {}", copy.display());
    let size = fs::metadata(copy).with_context(cannot_read)?.len();
    let is_c = !sievert_project::profile::is_claimed(&workspace.packs, name.as_ref());
    let limit = if is_c { LARGEST_C_SOURCE } else { LARGEST_PACK_SOURCE };
    if !workspace.snapshot.has(name) {
        return Ok(Admission::LeftOut("generated"));
    }
    if size > limit {
        return check_size(scope, name.as_ref(), copy, size, limit).map(Admission::LeftOut);
    }
    let text = fs::read(copy).with_context(cannot_read)?;
    // What the build rewrote is not the user's text, so no patch could be applied to it.
    if !workspace.is_users_text(name, &text) {
        return Ok(Admission::LeftOut("generated"));
    }
    if let Some(reason) = scope.reason_to_skip(name.as_ref(), &text) {
        return Ok(Admission::LeftOut(reason));
    }
    let source = Source::new(name.to_owned(), text);
    if is_c {
        check_line_ends(&source)?;
    }
    Ok(Admission::Mutated(source))
}

/// Refuses an oversized C source before anything is built.
pub fn check_sizes(workspace: &Workspace, scope: &Scope) -> Result<()> {
    let is_c = |path: &Path| {
        snapshot::is_code(path) && (!snapshot::is_compiled(path) || path.extension() == Some("c".as_ref()))
    };
    for path in workspace.snapshot.entries.iter().filter(|path| is_c(path) && scope.covers(path)) {
        let file = workspace.root.join(path);
        // A link may lead nowhere.
        let size = fs::metadata(&file).map_or(0, |metadata| metadata.len());
        if size > LARGEST_C_SOURCE {
            check_size(scope, path, &file, size, LARGEST_C_SOURCE)?;
        }
    }
    Ok(())
}

/// The verdicts are about the sources as they were when the run began, which the user must know if they differ by now.
pub fn warn_of_saved_sources(analysis: &Analysis, workspace: &Workspace, events: Events) {
    let is_unchanged =
        |path: &str| fs::read(workspace.root.join(path)).is_ok_and(|text| workspace.is_users_text(path, &text));
    for path in analysis.files.keys().chain(analysis.pack_files.keys()).filter(|path| !is_unchanged(path)) {
        events(Event::Warning(format!(
            "{path} has changed since this run began, and is judged as it was then\nhelp: run again to judge it as it is"
        )));
    }
}

/// For a file that is over the `limit`: the reason to leave it out, without which it is refused.
fn check_size(scope: &Scope, name: &Path, file: &Path, size: u64, limit: u64) -> Result<&'static str> {
    let mut head = Vec::new();
    File::open(file)?.take(HEAD).read_to_end(&mut head)?;
    if let Some(reason) = scope.reason_to_skip(name, &head) {
        return Ok(reason);
    }
    let failure = Failure::usage(format!("{} is too large to mutate", name.display()))
        .detail(format!("it has {} MiB, and the limit is {} MiB", size.div_ceil(1 << 20), limit >> 20))
        .help(format!("split it, or leave it out with --exclude '{}'", name.display()));
    Err(failure.into())
}

/// A compiler takes a lone CR for a line end, and git, `patch` and code review do not. So no line number, patch or
/// `--since` could be right for both.
fn check_line_ends(source: &Source) -> Result<(), Failure> {
    let Some(offset) = lexer::first_line_ending_in_carriage_return(&source.text) else { return Ok(()) };
    let path = &source.path;
    let failure = Failure::usage(format!("{path} has lines that end in a lone CR"))
        .detail(format!(
            "the first is at {path}:{}; the compiler takes it for a line end, but git and patch do not",
            source.line(offset)
        ))
        .help(format!(
            "give it LF or CRLF line ends, as `sed -i 's/\\r$//; s/\\r/\\n/g'` does, or use --exclude '{path}'"
        ));
    Err(failure)
}
