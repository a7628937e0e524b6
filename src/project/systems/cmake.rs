//! CMake projects.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{Plan, Project};
use crate::model::test::Invocation;

pub fn detect(project: &Project) -> Result<Option<Plan>> {
    plan(project, None)
}

/// `folder` is where to build, if not in the copy.
pub fn plan(project: &Project, folder: Option<&Path>) -> Result<Option<Plan>> {
    let users = project.build_folder("CMakeCache.txt");
    // Someone who gives the build command, or has a Meson build folder, has chosen another of the project's systems.
    let has_other_choice = project.subject.build.is_some() || project.build_folder("meson-private").is_some();
    if !project.snapshot.has("CMakeLists.txt") || users.is_none() && has_other_choice {
        return Ok(None);
    }
    let folder = folder.map_or_else(|| project.private_build_folder(users.as_deref()), Path::to_owned);
    let relative = folder.strip_prefix(project.tree).unwrap_or(&folder);
    let mut argv: Vec<String> = ["cmake", "-S", ".", "--no-warn-unused-cli", "-B"].map(String::from).into();
    argv.push(relative.join(".").display().to_string());
    if let Some(users) = &users {
        argv.extend(cached_options(
            &fs::read(project.root.join(users).join("CMakeCache.txt"))?,
            project.root,
            &project.root.join(relative),
        ));
    }
    let (configure, tools) = (vec![Invocation::new(argv, project.tree)], vec![("cmake", "cmake")]);
    Ok(Some(Plan { system: "CMake".into(), options_from: users, configure, build: build(&folder), tools, test: None }))
}

pub fn build(folder: &Path) -> Vec<Invocation> {
    vec![Invocation::new(["cmake", "--build", "."], folder)]
}

/// The options in a cache, with the folders that it was made for replaced by `root` and `build`.
fn cached_options(cache: &[u8], root: &Path, build: &Path) -> Vec<String> {
    let cache = String::from_utf8_lossy(cache);
    let lines = cache.lines().filter(|line| !line.starts_with(['#', '/']));
    let entries: Vec<(&str, &str, &str)> = lines
        .filter_map(|line| {
            line.split_once('=').and_then(|(key, value)| key.rsplit_once(':').map(|(name, kind)| (name, kind, value)))
        })
        .collect();
    let value = |wanted| entries.iter().find(|(name, ..)| *name == wanted).map(|(.., value)| *value);
    let moved = |text: &str| {
        let folders = [(value("CMAKE_CACHEFILE_DIR"), build), (value("CMAKE_HOME_DIRECTORY"), root)];
        let known = folders.into_iter().find_map(|(old, new)| Some((old.filter(|old| text.contains(old))?, new)));
        known.map_or(text.to_owned(), |(old, new)| text.replace(old, &new.to_string_lossy()))
    };
    let options = entries
        .iter()
        .filter(|(_, kind, value)| !matches!(*kind, "INTERNAL" | "STATIC") && !value.ends_with("-NOTFOUND"));
    let options = options.map(|(name, kind, value)| format!("-D{}:{kind}={}", name.trim_matches('"'), moved(value)));
    options.chain(value("CMAKE_GENERATOR").map(|generator| format!("-G{generator}"))).collect()
}
