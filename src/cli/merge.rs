//! `sievert merge`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use sievert_cluster::{merge, shards};
use sievert_model::failure::Failure;
use sievert_model::glob;
use sievert_model::merging;
use sievert_model::session::Session;
use sievert_model::shard::Parts;
use sievert_project::snapshot::{self, Snapshot};
use sievert_report::{Report, some_of};

use super::gate::Gate;
use super::open_session::{OpenSession, UNDO};
use super::{Context, diagnostic, mutate};

const MOST_NAMED_PARTS: usize = 50;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The files that `mutate --shard K/N --export FILE` wrote
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    gate: Gate,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let mut open = OpenSession::or_new(context)?;
    let (mut merged, parts) = merge_files(&open, &args.files)?;
    let missing: Vec<String> = parts.missing().iter().map(ToString::to_string).collect();
    merged.state.parts = Some(parts);
    replace_session(&mut open, merged)?;

    mutate::print_summary(&open.session, Gate::default())?;
    if !missing.is_empty() {
        let names: Vec<&str> = missing.iter().map(String::as_str).collect();
        let names = some_of(&names, MOST_NAMED_PARTS);
        diagnostic::warn(&format!("these parts are missing, so their mutants are pending: {names}"));
    }
    let gate = args.gate.or(Gate::of(&context.settings.mutate(&[])?.execution));
    Ok(gate.judge(&Report::new(&open.session)))
}

/// The test session that the files add up to, with the parts of their run that it holds.
fn merge_files(open: &OpenSession, files: &[PathBuf]) -> Result<(Session, Parts)> {
    let mut so_far = None;
    for path in files {
        let (part, parts) = shards::read(path)?;
        let (merged, held) = match &mut so_far {
            Some(so_far) => so_far,
            None => so_far.insert(starting_point(open, path, &part, &parts)?),
        };
        if let Some(difference) = merge::difference((merged, held), (&part, &parts)) {
            return Err(foreign_part(path, difference).into());
        }
        merging::adopt(merged, &part);
        held.held.extend(parts.held);
    }
    Ok(so_far.expect("clap requires a file"))
}

/// What the first part is merged into: the parts that were merged here before, or else that part itself.
fn starting_point(open: &OpenSession, path: &Path, part: &Session, parts: &Parts) -> Result<(Session, Parts)> {
    let ignored: Vec<String> = match parts.settings.get("ignore") {
        Some(globs) => serde_json::from_value(globs.clone()).unwrap_or_default(),
        None => Vec::new(),
    };
    let snapshot =
        Snapshot::take(&open.context.root, &open.context.store_dir, &glob::in_any_folder(&ignored, "--ignore")?)?;
    if let Some(file) = merge::differing_file(&snapshot.checksums(&[])?, &parts.files) {
        return Err(foreign_part(path, format!("it was made from another {file} than this checkout's")).into());
    }

    let ours = &open.session;
    if let Some(held) = &ours.state.parts
        && merge::has_same_files(&held.files, &parts.files)
    {
        return Ok((ours.clone(), held.clone()));
    }
    let has_own_cases = ours.cases.iter().any(|case| !case.from_file);
    if has_own_cases && !merge::has_same_cases(ours, part) {
        return Err(foreign_part(path, format!("the test session `{}` has other cases", ours.name)).into());
    }
    Ok((part.clone(), parts.clone()))
}

fn foreign_part(path: &Path, difference: String) -> Failure {
    Failure::usage(format!("{} is not a part of this run", path.display()))
        .detail(difference)
        .help("nothing was merged; to start on another run, add --session NAME")
}

/// Saves `merged` in place of the open test session. It takes over that one's marks, and its proofs if they still hold.
fn replace_session(open: &mut OpenSession, mut merged: Session) -> Result<()> {
    if open.exists && open.session.state.parts.is_none() {
        open.checkpoint(UNDO)?;
    }
    let earlier = std::mem::take(&mut open.session);
    if code_checksums(&merged) == code_checksums(&earlier) && merged.basis.functions == earlier.basis.functions {
        merged.state.proofs.extend(earlier.state.proofs);
    }
    merged.state.marks.extend(earlier.state.marks);
    open.session = Session { name: earlier.name, shared_marks: earlier.shared_marks, ..merged };
    open.save_with_mutants()
}

fn code_checksums(session: &Session) -> BTreeMap<&String, &u64> {
    session.basis.files.iter().filter(|(path, _)| snapshot::is_code(path.as_ref())).collect()
}
