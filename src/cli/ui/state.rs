//! `sievert ui --state`: all that the UI shows, read at one time. `web/page/project.js` describes the same fields.

use std::collections::HashSet;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use sievert_lang_c::operators::choice::{self, DEFAULT};
use sievert_model::case::{Case, CaseInput};
use sievert_model::options::Options;
use sievert_model::session::{Session, Standing};
use sievert_mutate::cases;
use sievert_report::html::{CaseSummary, PageData};
use sievert_report::{Report, json, text};
use sievert_select::options::TestOptions;
use sievert_select::stats::Overview;
use sievert_store::runs::MOST_RUNS;

use crate::cli::open_session::DEFAULT_NAME;
use crate::cli::{Context, stdout};

#[derive(Serialize)]
struct State<'a> {
    /// The test session that is shown. It need not exist yet.
    session: &'a str,
    sessions: Vec<SessionRow>,
    /// Those of the test session, and those of `sievert.toml` alone.
    settings: &'a Options,
    project_settings: Options,
    tests: usize,
    cases: Vec<CaseRow>,
    /// The lines of the cases file that the test session has not read yet, or why they cannot be read.
    unread_cases: Result<Vec<CaseSummary>, String>,
    operators: Vec<OperatorRow>,
    stats: Overview,
    has_share: bool,
    results: PageData<'a>,
}

#[derive(Serialize)]
struct SessionRow {
    name: String,
    research: bool,
    sources: Vec<String>,
    cases: usize,
    mutants: usize,
    score: String,
    checkpoints: Vec<String>,
}

#[derive(Serialize)]
struct CaseRow {
    number: u32,
    standing: Standing,
    from_file: bool,
    #[serde(flatten)]
    summary: CaseSummary,
}

#[derive(Serialize)]
struct OperatorRow {
    name: &'static str,
    class: &'static str,
    default: bool,
    summary: String,
}

pub fn print(context: &Context) -> Result<ExitCode> {
    let mut shown = Session { name: context.session.clone().unwrap_or(DEFAULT_NAME.to_owned()), ..Session::default() };
    let mut sessions = Vec::new();
    let mut runs = Vec::new();
    if let Some(store) = context.store()? {
        runs = store.runs(MOST_RUNS)?;
        shown.name = context.session_name(&store)?;
        for name in store.session_names()? {
            let session = context.about(&name).saved_session()?;
            sessions.push(session_row(context, &session, store.checkpoint_names(&name)?)?);
            if name == shown.name {
                shown = session;
            }
        }
    }
    let settings = context.options_of(&shown)?;
    let state = State {
        session: &shown.name,
        sessions,
        settings: &settings,
        project_settings: context.settings.mutate(&[])?,
        tests: shown.tests.len(),
        cases: shown.cases.iter().map(case_row).collect(),
        unread_cases: unread_cases(&shown, &settings),
        operators: operators()?,
        stats: Overview::of(&runs),
        // A mistake in those settings is for the commands of selection to report.
        has_share: context.settings.test::<TestOptions>().is_ok_and(|options| options.sharing.share.is_some()),
        results: PageData::of(&Report::new(&shown)),
    };
    let mut out = json::Escaping(stdout());
    serde_json::to_writer(&mut out, &state)?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn session_row(context: &Context, session: &Session, checkpoints: Vec<String>) -> Result<SessionRow> {
    let settings = context.options_of(session)?;
    let total = Report::new(session).total();
    Ok(SessionRow {
        name: session.name.clone(),
        research: settings.execution.research,
        sources: settings.subject.sources,
        cases: session.cases.len(),
        mutants: total.mutants,
        score: text::percentage(&total),
        checkpoints,
    })
}

fn case_row(case: &Case) -> CaseRow {
    CaseRow {
        number: case.number,
        standing: Standing::of(case),
        from_file: case.from_file,
        summary: CaseSummary::of(case),
    }
}

fn unread_cases(session: &Session, settings: &Options) -> Result<Vec<CaseSummary>, String> {
    let mut fresh = Session::default();
    if let Err(failure) = cases::follow_file(&mut fresh, settings.subject.cases.as_deref()) {
        return Err([vec![failure.message], failure.details].concat().join("\n"));
    }
    let known: HashSet<&CaseInput> =
        session.cases.iter().filter(|case| case.from_file).map(|case| &case.input).collect();
    Ok(fresh.cases.iter().filter(|case| !known.contains(&case.input)).map(CaseSummary::of).collect())
}

/// Those of the default set come first.
fn operators() -> Result<Vec<OperatorRow>> {
    let mut rows = Vec::new();
    for choice in choice::parse(&["all".to_owned()])? {
        let operator = choice.operator;
        rows.push(OperatorRow {
            name: operator.name,
            class: operator.class.name(),
            default: DEFAULT.contains(&operator.name),
            summary: operator.summary().to_string(),
        });
    }
    rows.sort_by_key(|row| !row.default);
    Ok(rows)
}
