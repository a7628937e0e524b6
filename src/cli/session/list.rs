//! `sievert session list`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sievert_model::options::Options;
use sievert_model::score::Tally;
use sievert_report::{Report, tables, text};

use crate::cli::{Context, stdout};

/// What a list says of one test session.
struct Overview {
    name: String,
    is_current: bool,
    options: Options,
    tests: usize,
    cases: usize,
    total: Tally,
    checkpoints: Vec<String>,
}

pub fn as_json(context: &Context) -> Result<ExitCode> {
    let mut out = stdout();
    for session in overviews(context)? {
        let object = json!({
            "name": session.name,
            "current": session.is_current,
            "cases": session.cases,
            "mutants": session.total.mutants,
            "score": session.total.score(),
            "partial": session.total.is_partial(),
            "checkpoints": session.checkpoints,
            "settings": session.options,
        });
        writeln!(out, "{object}")?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

pub fn as_table(context: &Context) -> Result<ExitCode> {
    let rows: Vec<_> = overviews(context)?.iter().map(row).collect();
    if !rows.is_empty() {
        let headings = ["  Name", "Mode", "Tests", "Mutants", "Score", "Sources", "Checkpoints"];
        let holds_numbers = |column: usize| matches!(headings[column], "Tests" | "Mutants" | "Score");
        let mut out = stdout();
        tables::write_rows(&headings, rows, holds_numbers, &mut out)?;
        out.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(session: &Overview) -> Vec<String> {
    let marker = if session.is_current { '*' } else { ' ' };
    let mode = if session.options.execution.research { "research" } else { "normal" };
    vec![
        format!("{marker} {}", session.name),
        mode.to_owned(),
        session.tests.to_string(),
        session.total.mutants.to_string(),
        text::percentage(&session.total),
        session.options.subject.sources.join(" "),
        session.checkpoints.join(" "),
    ]
}

fn overviews(context: &Context) -> Result<Vec<Overview>> {
    let Some(store) = context.store()? else { return Ok(Vec::new()) };
    let current = context.session_name(&store)?;
    let mut overviews = Vec::new();
    for name in store.session_names()? {
        let session = context.about(&name).saved_session()?;
        overviews.push(Overview {
            is_current: name == current,
            options: context.options_of(&session)?,
            tests: session.tests.len(),
            cases: session.cases.len(),
            total: Report::new(&session).total(),
            checkpoints: store.checkpoint_names(&name)?,
            name,
        });
    }
    Ok(overviews)
}
