//! Projects with a `configure` script, whether or not Autoconf wrote it.

use std::fs;

use anyhow::Result;

use super::{Plan, Project, make};
use sievert_model::test::Invocation;

pub fn detect(project: &Project) -> Result<Option<Plan>> {
    let has = |name| project.snapshot.has(name);
    let configures_itself =
        |command: &String| ["configure", "autogen", "cmake", "meson"].iter().any(|word| command.contains(word));
    let needs_no_makefile = |command: &String| !command.contains("make");
    if !has("configure") && !has("configure.ac")
        || project
            .subject
            .build
            .as_ref()
            .is_some_and(|command| configures_itself(command) || needs_no_makefile(command))
    {
        return Ok(None);
    }
    let mut plan = Plan { system: "Autotools".into(), tools: vec![("make", "make")], ..Plan::default() };
    if !has("configure") {
        plan.configure.push(Invocation::new(["autoreconf", "--install"], project.tree));
        plan.tools.push(("autoreconf", "autoconf automake libtool"));
    }
    // The user's makefiles hold absolute paths, so the copy is configured afresh with the same options.
    let status =
        String::from_utf8_lossy(&fs::read(project.root.join("config.status")).unwrap_or_default()).into_owned();
    let recorded = status.lines().find_map(|line| shlex::split(line.strip_prefix("ac_cs_config=")?)?.pop());
    let options = recorded.and_then(|options| shlex::split(&options)).unwrap_or_default();
    plan.configure.push(Invocation::new(["./configure".to_owned()].into_iter().chain(options), project.tree));
    plan.build = make::build(project.tree);
    if has("Makefile.am") {
        // With no tests to run, this only builds their programs.
        plan.build.push(Invocation::new(["make", "check", "TESTS="], project.tree));
    }
    Ok(Some(plan))
}
