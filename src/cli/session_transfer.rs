//! `sievert session export` and `import`: a test session as one file, Sievert's or Proteum's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::session::{make_current, vacant};
use super::{Context, case_import, diagnostic};
use sievert_model::failure::Failure;
use sievert_model::options::Options;
use sievert_model::session::Session;
use sievert_project::attachments::{self, Attachments};
use sievert_proteum as proteum;
use sievert_report::counted;
use sievert_store::archive::Archive;

pub fn export(context: &Context, file: &Path, with: &[PathBuf]) -> Result<String> {
    let mut session = context.results()?;
    // It must stand alone, without this project's settings, cases file and marks.
    let mut options = context.settings.mutate(&[&session.state.defaults, &session.state.latest])?;
    options.subject.cases = None;
    session.cases.iter_mut().for_each(|case| case.from_file = false);
    session.state.marks = session.marks();

    let mutated: BTreeSet<&String> = session.entries.iter().map(|entry| &entry.mutant.source.path).collect();
    let arguments = session.cases.iter().flat_map(|case| {
        let is_brought = |arg: &&String| case.input.files.iter().any(|(path, _)| path == Path::new(arg));
        case.input.args.iter().filter(move |arg| !is_brought(arg))
    });
    let paths = mutated.into_iter().chain(arguments).map(PathBuf::from).chain(extras(with, &context.root)?);
    let attachments = attachments::pack(&context.root, &options.subject, paths)?;
    (session.state.defaults, session.state.latest) = (options, Options::default());

    let files = listed(&attachments.keys().map(String::as_str).collect::<Vec<_>>());
    let done = format!("Exported {}, to {}\nFiles: {files}", describe(&session), file.display());
    Archive { session, attachments }.write(file)?;
    Ok(done)
}

fn extras(with: &[PathBuf], root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in with {
        let real = path.canonicalize().ok();
        let Some(inside) = real.filter(|real| real.strip_prefix(root).is_ok_and(attachments::may_travel)) else {
            let failure = Failure::usage(format!("cannot export {}", path.display()));
            return Err(failure
                .help("give --with a file or folder in the project, not hidden and not its settings")
                .into());
        };
        for entry in walkdir::WalkDir::new(inside) {
            files.push(entry?.into_path());
        }
    }
    Ok(files)
}

pub fn import(context: &Context, file: &Path, name: Option<String>) -> Result<String> {
    let name = name.or(context.session.clone());
    if proteum::files::is_proteums(file) {
        return import_proteum(context, file, name);
    }
    let Archive { mut session, attachments } = Archive::read(file)?;
    session.name = name.unwrap_or(session.name);
    // Someone else's file does not get to open the sandbox.
    let state = &mut session.state;
    state.latest = Options::default();
    state.judged_by.iter_mut().chain([&mut state.defaults.execution]).for_each(|execution| execution.isolation = None);
    let subject = &mut state.defaults.subject;
    if !std::mem::take(&mut subject.writable).is_empty() | std::mem::take(&mut subject.share_network) {
        diagnostic::warn("--writable and --share-network are not imported; give them again if they are needed");
    }
    if !std::mem::take(&mut subject.pack).is_empty() {
        diagnostic::warn("--pack is not imported, since a pack can load code; give it again if you trust it");
    }
    state.defaults.spread = Default::default();
    let context = context.about(&session.name);
    let mut open = vacant(&context, false)?;
    unpack(&attachments, &context.root)?;
    open.session = session;
    open.save(true)?;
    make_current(&mut open)?;
    let build = open.options()?.subject.build.map(|command| format!("; it builds with `{command}`"));
    Ok(format!("Imported {}{}", describe(&open.session), build.unwrap_or_default()))
}

fn import_proteum(context: &Context, file: &Path, name: Option<String>) -> Result<String> {
    let options = proteum::files::read_settings(file)?;
    let drafts = proteum::files::read_cases(&proteum::files::sibling(file, "TCS"))?;
    let context = context.about(&name.unwrap_or(file.file_stem().unwrap_or_default().to_string_lossy().into()));
    let mut open = vacant(&context, false)?;
    let beside = context.root.join(file).with_file_name("");
    unpack(&attachments::pack(&beside, &options.subject, [])?, &context.root)?;
    open.session.state.defaults = options;
    case_import::admit(&mut open, &drafts)?;
    make_current(&mut open)?;
    Ok(format!("Imported {}", describe(&open.session)))
}

fn unpack(attachments: &Attachments, root: &Path) -> Result<()> {
    let unpacked = attachments::unpack(attachments, root)?;
    for name in unpacked.differing {
        diagnostic::warn(&format!("this project's {name} differs from the test session's, and is the one used"));
    }
    if !unpacked.written.is_empty() {
        super::say(&format!("Wrote {}", listed(&unpacked.written)))?;
    }
    Ok(())
}

fn listed(names: &[&str]) -> String {
    if names.is_empty() { "none".to_owned() } else { sievert_report::some_of(names, 20) }
}

fn describe(session: &Session) -> String {
    let mutants = session.entries.iter().filter(|entry| entry.listed).count();
    format!("`{}`, with {} and {}", session.name, counted(session.cases.len(), "case"), counted(mutants, "mutant"))
}
