//! Meson projects and their tests.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Ask, Listed, Plan, Project, find_folder};
use crate::model::test::{Invocation, Oracle, Rules, Test};
use crate::project::builder::Builder;

const SKIP_STATUS: i32 = 77;

pub fn detect(project: &Project) -> Result<Option<Plan>> {
    plan(project, None)
}

/// `folder` is where to build, if not in the copy.
pub fn plan(project: &Project, folder: Option<&Path>) -> Result<Option<Plan>> {
    let users = project.build_folder("meson-private");
    if !project.snapshot.has("meson.build") || users.is_none() && project.subject.build.is_some() {
        return Ok(None);
    }
    let folder = folder.map_or_else(|| project.private_build_folder(users.as_deref()), Path::to_owned);
    let mut argv = vec![
        "meson".to_owned(),
        "setup".to_owned(),
        folder.strip_prefix(project.tree).unwrap_or(&folder).display().to_string(),
    ];
    if let Some(users) = &users {
        let recorded =
            fs::read_to_string(project.root.join(users).join("meson-private/cmd_line.txt")).unwrap_or_default();
        let options =
            recorded.lines().skip_while(|line| *line != "[options]").skip(1).take_while(|line| !line.starts_with('['));
        argv.extend(options.filter_map(|line| line.split_once(" = ")).map(|(name, value)| format!("-D{name}={value}")));
    }
    let (configure, tools) =
        (vec![Invocation::new(argv, project.tree)], vec![("meson", "meson"), ("ninja", "ninja-build")]);
    Ok(Some(Plan { system: "Meson".into(), options_from: users, configure, build: build(&folder), tools, test: None }))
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
    is_parallel: bool,
}

#[derive(Deserialize)]
struct Logged {
    command: Vec<String>,
    name: String,
    result: String,
}

pub fn list(tree: &Path, builder: &mut Builder) -> Result<Option<Vec<Test>>> {
    let Some(folder) = find_folder(tree, "meson-private") else { return Ok(None) };
    Ok(Some(tests(&folder, &mut |question| builder.ask(question))?.into_iter().map(|listed| listed.test).collect()))
}

pub fn tests(folder: &Path, ask: Ask) -> Result<Vec<Listed>> {
    let json = fs::read(folder.join("meson-info/intro-tests.json"))?;
    let entries: Vec<Entry> = serde_json::from_slice(&json).context("cannot read Meson's list of tests")?;

    // That list does not say which tests should fail. The log of a run does, even one in which `true` stands for each.
    let (log, setup) = (folder.join("meson-logs/sievert-true.json"), folder.join("meson-private/meson_test_setup.dat"));
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    if !entries.is_empty() && modified(&log) <= modified(&setup) {
        ask(&Invocation::shell("meson test --no-rebuild --wrapper true --logbase sievert; true", folder))?;
    }
    let log = fs::read_to_string(log).unwrap_or_default();
    let logged = log.lines().filter_map(|line| serde_json::from_str::<Logged>(line).ok());
    let inverted: Vec<Logged> =
        logged.filter(|logged| matches!(logged.result.as_str(), "EXPECTEDFAIL" | "UNEXPECTEDPASS")).collect();

    let test = |entry: Entry| {
        let tap = entry.protocol.as_deref() == Some("tap");
        let should_fail = !tap
            && inverted.iter().any(|logged| {
                logged.name.ends_with(&entry.name)
                    && logged.command.get(1..).is_some_and(|it| it.starts_with(&entry.cmd))
            });
        let timeout = entry
            .timeout
            .filter(|seconds| *seconds > 0.0)
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let rules = Rules { should_fail, skip_status: Some(SKIP_STATUS), tap, timeout, ..Rules::default() };
        let env = entry.env.into_iter().map(|(name, value)| (name, Some(value))).collect();
        let invocation = Invocation { env, ..Invocation::new(entry.cmd, entry.workdir.unwrap_or(folder.into())) };
        Listed { test: Test::new(entry.name, invocation, Oracle::Suite(rules)), is_serial: !entry.is_parallel }
    };
    Ok(entries.into_iter().map(test).collect())
}
