//! `sievert session export` and `import`: a test session as one file, Sievert's or Proteum's.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::session::{make_current, vacant};
use super::{Context, case_import, diagnostic};
use crate::model::case::stays_inside;
use crate::model::options::Options;
use crate::model::session::Session;
use crate::proteum;
use crate::report::counted;
use crate::store::archive::Archive;

pub fn export(context: &Context, file: &Path) -> Result<String> {
    let mut session = context.results()?;
    // It must stand alone, without this project's settings, cases file and marks.
    let mut options = context.settings.mutate(&[&session.state.defaults, &session.state.latest])?;
    options.subject.cases = None;
    session.cases.iter_mut().for_each(|case| case.from_file = false);
    session.state.marks = session.marks();
    (session.state.defaults, session.state.latest) = (options.clone(), Options::default());
    let done = format!("Exported {} to {}", describe(&session), file.display());
    Archive::pack(session, &options.subject.sources, &context.root).write(file)?;
    Ok(done)
}

pub fn import(context: &Context, file: &Path, name: Option<String>) -> Result<String> {
    let name = name.or(context.session.clone());
    if proteum::files::is_proteums(file) {
        return import_proteum(context, file, name);
    }
    let Archive { mut session, attachments } = Archive::read(file)?;
    session.name = name.unwrap_or(session.name);
    // Someone else's file does not get to open the sandbox.
    for subject in [&mut session.state.defaults.subject, &mut session.state.latest.subject] {
        if !std::mem::take(&mut subject.writable).is_empty() | std::mem::take(&mut subject.share_network) {
            diagnostic::warn("--writable and --share-network are not imported; give them again if they are needed");
        }
    }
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
    let beside = |source: &String| Some((source.clone(), fs::read(file.with_file_name(source)).ok()?));
    unpack(&options.subject.sources.iter().filter_map(beside).collect(), &context.root)?;
    open.session.state.defaults = options;
    case_import::admit(&mut open, &drafts)?;
    make_current(&mut open)?;
    Ok(format!("Imported {}", describe(&open.session)))
}

/// Writes the C files that the project lacks. Nothing is overwritten, and no link is followed.
fn unpack(files: &BTreeMap<String, Vec<u8>>, root: &Path) -> Result<()> {
    let is_c = |path: &Path| stays_inside(path) && path.extension().is_some_and(|end| end == "c" || end == "h");
    for (name, bytes) in files.iter().filter(|(name, _)| is_c(Path::new(name))) {
        let path = root.join(name);
        if path.exists() || path.ancestors().any(Path::is_symlink) {
            if !fs::read(&path).is_ok_and(|present| present == *bytes) {
                diagnostic::warn(&format!(
                    "this project's {name} differs from the test session's, and is the one used"
                ));
            }
            continue;
        }
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, bytes).with_context(|| format!("cannot write {name}"))?;
        super::say(&format!("Wrote {name}"))?;
    }
    Ok(())
}

fn describe(session: &Session) -> String {
    let mutants = session.entries.iter().filter(|entry| entry.listed).count();
    format!("`{}`, with {} and {}", session.name, counted(session.cases.len(), "case"), counted(mutants, "mutant"))
}
