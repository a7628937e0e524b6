//! Asks selection which tests it would pick for each of some mutants, by applying them to a recorded copy.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use serde::Deserialize;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::test::Invocation;
use sievert_mutate::original::Original;
use sievert_mutate::worker::TestWorker;
use sievert_mutate::worker::direct::DirectRequest;
use sievert_project::builder::{self, Built};
use sievert_project::workspace::FIRST_RUN;
use sievert_sys::files;

use super::build::command;
use crate::jars;
use crate::tools::Tool;

/// By selected class: its selected methods, or `None` for all.
pub type Selection = BTreeMap<String, Option<Vec<String>>>;

/// A line of `sievert affected --json`.
#[derive(Deserialize)]
struct Affected {
    test: String,
    selected: bool,
    methods: Option<Vec<String>>,
}

/// For each mutant: what `sievert affected` selects, or `None` if the project does not build with it. Selection runs in
/// the sandbox, since the project's command may install what it builds.
pub fn selections(original: &Original, mutants: &[&Mutant]) -> Result<Vec<Option<Selection>>> {
    let Original { workspace, events, .. } = original;
    let store = workspace.store.join("selection");
    files::remove(&store)?;
    fs::create_dir_all(&store)?;
    let mut config = workspace.worker_config("plain", 0);
    config.writable.extend([store.clone(), jars::probes_dir()?]);
    let mut worker = TestWorker::start(&config)?;

    let words = offline_words(workspace.tool_command())?;
    let sievert = |arguments: &[&str]| -> Result<DirectRequest> {
        let mut argv =
            vec![std::env::current_exe()?.display().to_string(), "--store".into(), store.display().to_string()];
        argv.extend(arguments.iter().map(|word| word.to_string()).chain(words.clone()));
        let invocation = Invocation { env: command::environment(workspace), ..Invocation::new(argv, workspace.tree()) };
        Ok(DirectRequest::Run { invocation, limits: FIRST_RUN })
    };

    events(Event::Stage("Recording the tests in a copy".into()));
    let recorded: Built = worker.direct(sievert(&["test", "--"])?)?;
    if !recorded.succeeded() {
        let failure = Failure::baseline("`sievert test` fails in a copy of the project, before any mutation");
        return Err(failure
            .detail(builder::excerpt(&recorded.text()))
            .help("make the project's own command pass")
            .into());
    }

    events(Event::Stage("Building each mutant, and selecting".into()));
    let mut selections = Vec::new();
    for mutant in mutants {
        events(Event::Progress { done: selections.len(), total: mutants.len() });
        let files = vec![(workspace.tree().join(&mutant.source.path), mutant.mutated_text())];
        worker.direct::<()>(DirectRequest::Write { files })?;
        let answer: Built = worker.direct(sievert(&["affected", "--json", "--"])?)?;
        selections.push(answer.succeeded().then(|| read_selection(&answer.text())));
    }
    Ok(selections)
}

/// Whether a selection has a test of mutation testing, with the `failed_parts` of it. Both may have a `#` after the class.
pub fn selects(selection: &Selection, test: &str, failed_parts: &[String]) -> bool {
    let Some(methods) = selection.get(test.split('#').next().unwrap_or_default()) else { return false };
    let Some(methods) = methods else { return true };
    // The method of a nested class is listed with that class before it, and any may have its parameters.
    let bare_name = |name: &str| name.split('(').next().and_then(|name| name.rsplit('#').next()).map(String::from);
    failed_parts.iter().all(|part| methods.iter().any(|method| bare_name(method) == bare_name(part)))
}

fn offline_words(command: &str) -> Result<Vec<String>, Failure> {
    let mut words = shlex::split(command).unwrap_or_default();
    let tool = words.first().and_then(|program| Tool::of(program));
    if tool.is_none() || words.iter().any(|word| word == "&&") {
        return Err(
            Failure::usage("an audit needs one call of Maven or Gradle").help("give it as in --test 'mvn verify'")
        );
    }
    words.push("--offline".into());
    if tool == Some(Tool::Gradle) {
        words.push("--no-daemon".into());
    }
    Ok(words)
}

fn read_selection(output: &str) -> Selection {
    let lines = output.lines().filter_map(|line| serde_json::from_str::<Affected>(line).ok());
    lines.filter(|line| line.selected).map(|line| (line.test, line.methods)).collect()
}
