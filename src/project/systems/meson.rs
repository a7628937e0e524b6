//! Meson projects and their tests.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Plan, Project, find_folder};
use crate::model::test::{Invocation, Oracle, Rules, Test};
use crate::process::run::Limits;
use crate::project::builder::Builder;

const SKIP_STATUS: i32 = 77;

pub fn detect(project: &Project) -> Result<Option<Plan>> {
    let users = project.build_folder("meson-private");
    if !project.snapshot.has("meson.build") || users.is_none() && project.subject.build.is_some() {
        return Ok(None);
    }
    let folder = project.private_build_folder(users.as_deref());
    let mut argv =
        vec!["meson".to_owned(), "setup".to_owned(), folder.strip_prefix(project.tree)?.display().to_string()];
    if let Some(users) = &users {
        let recorded =
            fs::read_to_string(project.root.join(users).join("meson-private/cmd_line.txt")).unwrap_or_default();
        let options =
            recorded.lines().skip_while(|line| *line != "[options]").skip(1).take_while(|line| !line.starts_with('['));
        argv.extend(options.filter_map(|line| line.split_once(" = ")).map(|(name, value)| format!("-D{name}={value}")));
    }
    let (configure, tools) =
        (vec![Invocation::new(argv, project.tree)], vec![("meson", "meson"), ("ninja", "ninja-build")]);
    Ok(Some(Plan { system: "Meson".into(), options_from: users, configure, build: build(&folder), tools }))
}

pub fn build(folder: &Path) -> Vec<Invocation> {
    vec![Invocation::new(["ninja", "all", "meson-test-prereq"], folder)]
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    cmd: Vec<String>,
    env: BTreeMap<String, String>,
    workdir: Option<PathBuf>,
    timeout: Option<f64>,
    protocol: Option<String>,
}

#[derive(Deserialize)]
struct Logged {
    command: Vec<String>,
    name: String,
    result: String,
}

pub fn list(tree: &Path, builder: &mut Builder) -> Result<Option<Vec<Test>>> {
    let Some(folder) = find_folder(tree, "meson-private") else { return Ok(None) };
    let json = builder.ask(&Invocation::new(["meson", "introspect", "--tests", "."], &folder))?;
    let entries: Vec<Entry> = serde_json::from_slice(&json).context("cannot read Meson's list of tests")?;

    // Introspection does not say which tests should fail; the log of a run does.
    let log = builder.trial(tree, |builder| {
        builder.run(&Invocation::new(["meson", "test", "--no-rebuild"], &folder), Limits::NONE, false)?;
        Ok(fs::read_to_string(folder.join("meson-logs/testlog.json")).unwrap_or_default())
    })?;
    let logged = log.lines().filter_map(|line| serde_json::from_str::<Logged>(line).ok());
    let inverted: Vec<Logged> =
        logged.filter(|logged| matches!(logged.result.as_str(), "EXPECTEDFAIL" | "UNEXPECTEDPASS")).collect();

    let test = |entry: Entry| {
        let tap = entry.protocol.as_deref() == Some("tap");
        let should_fail = !tap
            && inverted
                .iter()
                .any(|logged| logged.name.ends_with(&entry.name) && logged.command.starts_with(&entry.cmd));
        let timeout = entry
            .timeout
            .filter(|seconds| *seconds > 0.0)
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let rules = Rules { should_fail, skip_status: Some(SKIP_STATUS), tap, timeout, ..Rules::default() };
        let env = entry.env.into_iter().map(|(name, value)| (name, Some(value))).collect();
        Test::new(
            entry.name,
            Invocation { env, ..Invocation::new(entry.cmd, entry.workdir.unwrap_or(folder.clone())) },
            Oracle::Suite(rules),
        )
    };
    Ok(Some(entries.into_iter().map(test).collect()))
}
