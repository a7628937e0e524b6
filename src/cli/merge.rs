//! `sievert merge`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::open_session::OpenSession;
use super::{Context, diagnostic, mutate, report, session};
use sievert_cluster::{merge, shards};
use sievert_model::failure::Failure;
use sievert_model::session::Session;
use sievert_model::shard::Parts;
use sievert_project::scope;
use sievert_project::snapshot::{self, Snapshot};
use sievert_report::{Report, some_of};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The files that `mutate --shard K/N --export FILE` wrote
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Exit with status 1 if the score is under this percentage, or could be once all parts are in
    #[arg(long, value_name = "N", value_parser = report::percentage)]
    min_score: Option<f64>,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let mut open = OpenSession::or_new(context)?;
    let mut run: Option<(Session, Parts)> = None;
    for path in &args.files {
        let (part, parts) = shards::read(path)?;
        let refuse = |why: String| {
            let failure = Failure::usage(format!("{} is not a part of this run", path.display())).detail(why);
            failure.help("nothing was merged; to start on another run, add --session NAME")
        };
        let (session, held) = match &mut run {
            Some(run) => run,
            None => run.insert(start(&open, &part, &parts)?.map_err(refuse)?),
        };
        merge::difference((session, held), (&part, &parts)).map_or(Ok(()), |why| Err(refuse(why)))?;
        merge::adopt(session, &part);
        held.held.extend(parts.held);
    }
    let (mut merged, parts) = run.expect("clap requires a file");
    if open.exists && open.session.state.parts.is_none() {
        open.checkpoint(session::UNDO)?;
    }
    let missing: Vec<String> = parts.missing().iter().map(ToString::to_string).collect();
    merged.state.parts = Some(parts);
    let sources = |session: &Session| -> BTreeMap<_, _> {
        let code = session.basis.files.iter().filter(|(path, _)| snapshot::is_code(path.as_ref()));
        code.map(|(path, checksum)| (path.clone(), *checksum)).collect()
    };
    if sources(&merged) == sources(&open.session) && merged.basis.functions == open.session.basis.functions {
        merged.state.proofs.append(&mut open.session.state.proofs);
    }
    merged.state.marks.append(&mut open.session.state.marks);
    open.session =
        Session { name: open.session.name.clone(), shared_marks: open.session.shared_marks.clone(), ..merged };
    open.save(true)?;
    mutate::print_summary(&open.session, None)?;
    if !missing.is_empty() {
        let names = some_of(&missing.iter().map(String::as_str).collect::<Vec<_>>(), 50);
        diagnostic::warn(&format!("these parts are missing, so their mutants are pending: {names}"));
    }
    let least = args.min_score.or(context.settings.mutate(&[])?.execution.min_score);
    Ok(report::gate(&Report::new(&open.session).total(), least))
}

/// What the first part is merged into: the parts that are there already, or else itself. Or why it does not belong here.
fn start(open: &OpenSession, part: &Session, parts: &Parts) -> Result<Result<(Session, Parts), String>> {
    let ignored: Vec<String> =
        parts.settings.get("ignore").and_then(|it| serde_json::from_value(it.clone()).ok()).unwrap_or_default();
    let files = Snapshot::take(&open.context.root, &open.context.store_dir, &scope::globs(&ignored, "--ignore")?)?
        .checksums(&[])?;
    let ours = &open.session;
    let held = ours.state.parts.as_ref().filter(|held| merge::has_same_files(&held.files, &parts.files));
    Ok(match (merge::differing_file(&files, &parts.files), held) {
        (Some(path), _) => Err(format!("it was made from another {path} than this checkout's")),
        (None, Some(held)) => Ok((ours.clone(), held.clone())),
        _ if ours.cases.iter().any(|case| !case.from_file) && !merge::has_same_cases(ours, part) => {
            Err(format!("the test session `{}` has other cases", ours.name))
        }
        (None, None) => Ok((part.clone(), parts.clone())),
    })
}
