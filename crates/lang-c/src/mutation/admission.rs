//! What is particular to C in deciding whether a file is mutated, left out, or refused.

use std::fs;
use std::path::Path;

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::source::Source;
use sievert_mutate::admission::{self, Admission};
use sievert_mutate::bypass;
use sievert_project::scope::Scope;
use sievert_project::snapshot;
use sievert_project::workspace::Workspace;

use crate::lexer::{self, Token};

/// Seven times the size of all of SQLite in one file.
const LARGEST_SOURCE: u64 = 64 << 20;

/// For the file `name` of the project, of which `copy` is the built copy.
pub fn of(workspace: &Workspace, scope: &Scope, name: &str, copy: &Path) -> Result<Admission> {
    let admission =
        admission::of(workspace, name, copy, LARGEST_SOURCE, |text| scope.reason_to_skip(name.as_ref(), text))?;
    if let Admission::Mutated(source) = &admission {
        check_line_ends(source)?;
    }
    Ok(admission)
}

/// Refuses an oversized source before anything is built.
pub fn check_sizes(workspace: &Workspace, scope: &Scope) -> Result<()> {
    for path in workspace.snapshot.entries.iter().filter(|path| snapshot::is_code(path) && scope.covers(path)) {
        let file = workspace.root.join(path);
        // A link may lead nowhere.
        let size = fs::metadata(&file).map_or(0, |metadata| metadata.len());
        if size > LARGEST_SOURCE {
            admission::leave_out_oversized(path, &file, LARGEST_SOURCE, |head| scope.reason_to_skip(path, head))?;
        }
    }
    Ok(())
}

/// Refuses a build that includes `path`, if that is the user's own copy of a file with functions to mutate.
pub fn check_include(workspace: &Workspace, scope: &Scope, path: &Path) -> Result<()> {
    let Ok(name) = path.strip_prefix(&workspace.root) else { return Ok(()) };
    if !workspace.snapshot.has(name) || !scope.covers(name) {
        return Ok(());
    }
    let text = fs::read(path)?;
    let mut tokens = lexer::tokens(&text);
    tokens.retain(|token| token.is_code());
    let opens_body = |pair: &[Token]| text[pair[0].span.range()] == *b")" && text[pair[1].span.range()] == *b"{";
    if tokens.windows(2).any(opens_body) && scope.reason_to_skip(name, &text).is_none() {
        return Err(bypass::refusal("includes", path).into());
    }
    Ok(())
}

/// A compiler takes a lone CR for a line end, and git, `patch` and code review do not. So no line number, patch or
/// `--since` could be right for both.
fn check_line_ends(source: &Source) -> Result<(), Failure> {
    let Some(offset) = lexer::first_line_ending_in_carriage_return(&source.text) else { return Ok(()) };
    let path = &source.path;
    let line = source.line(offset);
    Err(Failure::usage(format!("{path} has lines that end in a lone CR"))
        .detail(format!(
            "the first is at {path}:{line}; the compiler takes it for a line end, but git and patch do not"
        ))
        .help(format!(
            "give it LF or CRLF line ends, as `sed -i 's/\\r$//; s/\\r/\\n/g'` does, or use --exclude '{path}'"
        )))
}
