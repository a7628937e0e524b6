//! `sievert session export` and `import`: a test session as one file, Sievert's or Proteum's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::options::{Options, Spread};
use sievert_model::session::Session;
use sievert_project::attachments::{self, Attachments};
use sievert_proteum::files as proteum_files;
use sievert_report::{counted, some_of};
use sievert_store::archive::Archive;

use crate::cli::open_session::OpenSession;
use crate::cli::{Context, case, diagnostic, say};

const MOST_LISTED_FILES: usize = 20;

pub fn export(context: &Context, file: &Path, with: &[PathBuf]) -> Result<String> {
    // The file must stand alone, without this project's settings, cases file and marks.
    let mut session = context.results()?;
    let mut options = context.options_of(&session)?;
    options.subject.cases = None;
    for case in &mut session.cases {
        case.from_file = false;
    }
    session.state.marks = session.marks();

    let mut paths = paths_named_by(&session);
    for path in with {
        paths.extend(files_under(path, &context.root)?);
    }
    let attachments = attachments::pack(&context.root, &options.subject, paths)?;
    session.state.defaults = options;
    session.state.latest = Options::default();

    let names: Vec<&str> = attachments.keys().map(String::as_str).collect();
    let done = format!("Exported {}, to {}\nFiles: {}", describe(&session), file.display(), listed(&names));
    Archive { session, attachments }.write(file)?;
    Ok(done)
}

/// The mutated sources, and each argument of a case, since it may name a file that the case does not bring itself.
fn paths_named_by(session: &Session) -> Vec<PathBuf> {
    let sources: BTreeSet<&String> = session.entries.iter().map(|entry| &entry.mutant.source.path).collect();
    let mut paths: Vec<PathBuf> = sources.into_iter().map(PathBuf::from).collect();
    for case in &session.cases {
        for argument in case.input.args.iter().map(Path::new) {
            let is_brought = case.input.files.iter().any(|(path, _)| path == argument);
            if !is_brought {
                paths.push(argument.to_owned());
            }
        }
    }
    paths
}

/// What one `--with` stands for.
fn files_under(path: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let may_travel = |real: &PathBuf| real.strip_prefix(root).is_ok_and(attachments::may_travel);
    let Some(real) = path.canonicalize().ok().filter(may_travel) else {
        return Err(Failure::usage(format!("cannot export {}", path.display()))
            .help("give --with a file or folder in the project, not hidden and not its settings")
            .into());
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(real) {
        files.push(entry?.into_path());
    }
    Ok(files)
}

pub fn import(context: &Context, file: &Path, name: Option<String>) -> Result<String> {
    let name = name.or(context.session.clone());
    if proteum_files::is_proteums(file) {
        return import_proteum(context, file, name);
    }
    let Archive { mut session, attachments } = Archive::read(file)?;
    if let Some(name) = name {
        session.name = name;
    }
    drop_unsafe_settings(&mut session);

    let context = context.about(&session.name);
    let mut open = OpenSession::vacant(&context)?;
    unpack(&attachments, &context.root)?;
    open.session = session;
    open.save_with_mutants()?;
    open.make_current()?;

    let mut done = format!("Imported {}", describe(&open.session));
    if let Some(command) = open.options()?.subject.build {
        done += &format!("; it builds with `{command}`");
    }
    Ok(done)
}

/// Someone else's file does not get to open the sandbox, load code or submit jobs.
fn drop_unsafe_settings(session: &mut Session) {
    let state = &mut session.state;
    state.latest = Options::default();
    state.defaults.spread = Spread::default();
    state.defaults.execution.isolation = None;
    if let Some(execution) = &mut state.judged_by {
        execution.isolation = None;
    }

    let subject = &mut state.defaults.subject;
    if !subject.writable.is_empty() || subject.share_network {
        subject.writable.clear();
        subject.share_network = false;
        diagnostic::warn("--writable and --share-network are not imported; give them again if they are needed");
    }
    if !subject.pack.is_empty() {
        subject.pack.clear();
        diagnostic::warn("--pack is not imported, since a pack can load code; give it again if you trust it");
    }
}

fn import_proteum(context: &Context, file: &Path, name: Option<String>) -> Result<String> {
    let options = proteum_files::read_settings(file)?;
    let drafts = proteum_files::read_cases(&proteum_files::sibling(file, "TCS"))?;
    let name = name.unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into_owned());

    let context = context.about(&name);
    let mut open = OpenSession::vacant(&context)?;
    // Proteum keeps the source beside its own files, which may lie outside the project.
    let folder = context.root.join(file).with_file_name("");
    let sources = attachments::pack(&folder, &options.subject, [])?;
    unpack(&sources, &context.root)?;
    open.session.state.defaults = options;
    case::admit(&mut open, &drafts)?;
    open.make_current()?;
    Ok(format!("Imported {}", describe(&open.session)))
}

fn unpack(attachments: &Attachments, root: &Path) -> Result<()> {
    let unpacked = attachments::unpack(attachments, root)?;
    for name in unpacked.differing {
        diagnostic::warn(&format!("this project's {name} differs from the test session's, and is the one used"));
    }
    if !unpacked.written.is_empty() {
        say(&format!("Wrote {}", listed(&unpacked.written)))?;
    }
    Ok(())
}

fn listed(names: &[&str]) -> String {
    if names.is_empty() { "none".to_owned() } else { some_of(names, MOST_LISTED_FILES) }
}

fn describe(session: &Session) -> String {
    let mutants = session.entries.iter().filter(|entry| entry.listed).count();
    format!("`{}`, with {} and {}", session.name, counted(session.cases.len(), "case"), counted(mutants, "mutant"))
}
