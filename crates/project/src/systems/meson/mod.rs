//! Meson projects.

mod driver;
mod options;

use std::path::Path;

use anyhow::Result;
use sievert_model::test::Invocation;

pub use self::driver::{FRAMEWORK, MesonHarness};
use super::{BuildPlan, BuildSystem, Generator, NeededProgram, Project};

/// What each of Meson's build folders holds.
pub const MARKER: &str = "meson-private";
const PROJECT_FILE: &str = "meson.build";
const PROGRAMS: [NeededProgram; 2] =
    [NeededProgram { name: "meson", packages: "meson" }, NeededProgram { name: "ninja", packages: "ninja-build" }];

pub const SYSTEM: BuildSystem = BuildSystem {
    detect: |project| plan(project, None),
    generator: Some(Generator {
        project_file: PROJECT_FILE,
        marker: MARKER,
        plan_in: |project, folder| plan(project, Some(folder)),
        build: |folder, _| build(folder),
    }),
};

/// `folder` is where to build, if not in the copy.
fn plan(project: &Project, folder: Option<&Path>) -> Result<Option<BuildPlan>> {
    if !project.snapshot.has(PROJECT_FILE) {
        return Ok(None);
    }
    let users_folder = project.users_build_folder(MARKER);
    // Someone who gives the build command has chosen another of the project's systems.
    if users_folder.is_none() && project.subject.build.is_some() {
        return Ok(None);
    }
    let folder = folder.map_or_else(|| project.private_build_folder(users_folder.as_deref()), Path::to_owned);
    let relative = folder.strip_prefix(project.tree).unwrap_or(&folder).display().to_string();
    let given = match &users_folder {
        Some(users_folder) => options::read(&project.root.join(users_folder))?,
        None => options::Given::default(),
    };

    let mut argv = Vec::new();
    if !given.compilers.is_empty() {
        argv.push("env".into());
        argv.extend(given.compilers);
    }
    argv.extend(["meson".into(), "setup".into(), relative.clone()]);
    argv.extend(given.options);
    let mut configure = Vec::new();
    for (number, file) in given.machine_files.into_iter().enumerate() {
        // As an argument, the text is treated like any option: its compilers get shims, its paths lead to the copy,
        // and a change to it has the folder configured afresh.
        let copy = format!("{relative}/sievert-machine-{number}.ini");
        let script = r#"mkdir -p "$1" && printf %s "$2" > "$3""#;
        configure.push(Invocation::new(["/bin/sh", "-c", script, "sh", &relative, &file.text, &copy], project.tree));
        argv.push(format!("{}={copy}", file.flag));
    }
    configure.push(Invocation::new(argv, project.tree));
    Ok(Some(BuildPlan {
        system: "Meson".into(),
        options_from: users_folder,
        configure,
        build: vec![build(&folder)],
        tools: PROGRAMS.to_vec(),
        ..BuildPlan::default()
    }))
}

fn build(folder: &Path) -> Invocation {
    Invocation::new(["ninja", "all", "meson-test-prereq"], folder)
}
