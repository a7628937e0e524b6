//! Meson projects.

mod driver;
mod options;

use std::path::Path;

use anyhow::Result;

pub use self::driver::{list, prepare};
use super::{Plan, Project};
use sievert_model::test::Invocation;

pub const MARKER: &str = "meson-private";

pub fn detect(project: &Project) -> Result<Option<Plan>> {
    plan(project, None)
}

/// `folder` is where to build, if not in the copy.
pub fn plan(project: &Project, folder: Option<&Path>) -> Result<Option<Plan>> {
    let users = project.build_folder(MARKER);
    if !project.snapshot.has("meson.build") || users.is_none() && project.subject.build.is_some() {
        return Ok(None);
    }
    let folder = folder.map_or_else(|| project.private_build_folder(users.as_deref()), Path::to_owned);
    let relative = folder.strip_prefix(project.tree).unwrap_or(&folder).display().to_string();
    let given = match &users {
        Some(users) => options::read(&project.root.join(users))?,
        None => options::Given::default(),
    };

    let mut configure = Vec::new();
    let mut argv = if given.compilers.is_empty() { Vec::new() } else { [vec!["env".into()], given.compilers].concat() };
    argv.extend(["meson".into(), "setup".into(), relative.clone()]);
    argv.extend(given.options);
    for (number, file) in given.machine_files.into_iter().enumerate() {
        // As an argument, the text is treated like any option: its compilers get shims, its paths lead to the copy,
        // and a change to it has the folder configured afresh.
        let copy = format!("{relative}/sievert-machine-{number}.ini");
        let script = r#"mkdir -p "$1" && printf %s "$2" > "$3""#;
        configure.push(Invocation::new(["/bin/sh", "-c", script, "sh", &relative, &file.text, &copy], project.tree));
        argv.push(format!("{}={copy}", file.flag));
    }
    configure.push(Invocation::new(argv, project.tree));
    Ok(Some(Plan {
        system: "Meson".into(),
        options_from: users,
        configure,
        build: build(&folder),
        tools: vec![("meson", "meson"), ("ninja", "ninja-build")],
        ..Plan::default()
    }))
}

pub fn build(folder: &Path) -> Vec<Invocation> {
    vec![Invocation::new(["ninja", "all", "meson-test-prereq"], folder)]
}
