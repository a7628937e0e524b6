//! CMake projects.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

use super::presets::Presets;
use super::{Choices, Plan, Project};
use sievert_model::test::Invocation;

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
        argv.extend(Cache::read(&project.root.join(users))?.options(project.root, &project.root.join(relative)));
    }
    let choices = Choices::of(project.root, users.as_deref(), &[])?;
    let mut launcher = Vec::new();
    if let Some(preset) = &choices.preset {
        let variables = Presets::read(project.root)?.variables(preset, &project.root.join(relative));
        launcher = with_variables(variables.into_iter().map(|(name, value)| (name, project.redirect(&value))));
    }
    let launched = |step: Invocation| Invocation { argv: [launcher.clone(), step.argv].concat(), ..step };
    Ok(Some(Plan {
        system: "CMake".into(),
        options_from: users,
        configure: vec![launched(Invocation::new(argv, project.tree))],
        reconfigure: Some(launched(Invocation::new(["cmake", "."], &folder))),
        build: vec![launched(build(&folder, &choices))],
        choices,
        tools: vec![("cmake", "cmake")],
        test: None,
    }))
}

/// The words that give a command these variables. Sievert's shims stay first on the `PATH`.
fn with_variables(variables: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut words = Vec::new();
    for (name, value) in variables {
        if name == "PATH" {
            let script = r#"PATH=${PATH%%:*}:$1; shift; exec "$@""#;
            words.extend(["/bin/sh", "-c", script, "sh", &value].map(String::from));
        } else {
            words.extend(["/usr/bin/env".to_owned(), format!("{name}={value}")]);
        }
    }
    words
}

pub fn build(folder: &Path, choices: &Choices) -> Invocation {
    let mut step = Invocation::new(["cmake", "--build", "."], folder);
    if let Some(configuration) = &choices.configuration {
        step.argv.extend(["--config".to_owned(), configuration.clone()]);
    }
    step
}

/// What `cmake --build` builds in a folder of a multi-config generator. `None` in any other.
pub fn default_configuration(folder: &Path) -> Result<Option<String>> {
    if !folder.join("CMakeFiles/common.ninja").try_exists()? {
        return Ok(None);
    }
    if let Some(chosen) = std::env::var("CMAKE_CONFIG_TYPE").ok().filter(|name| !name.is_empty()) {
        return Ok(Some(chosen));
    }
    // The list of configurations need not be in the cache, but this file always includes the default one's.
    let text = match fs::read(folder.join("build.ninja")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => String::from_utf8_lossy(&read?).into_owned(),
    };
    let name = text.lines().find_map(|line| line.strip_prefix("include CMakeFiles/impl-")?.strip_suffix(".ninja"));
    Ok(name.map(String::from))
}

/// The entries of a build folder's `CMakeCache.txt`.
pub struct Cache(Vec<Cached>);

struct Cached {
    name: String,
    kind: String,
    value: String,
}

impl Cache {
    const FILE: &str = "CMakeCache.txt";

    pub fn is_in(folder: &Path) -> bool {
        folder.join(Self::FILE).is_file()
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let entry = |line: &str| {
            let (key, value) = line.split_once('=')?;
            let (name, kind) = key.rsplit_once(':')?;
            Some(Cached { name: name.trim_matches('"').into(), kind: kind.into(), value: value.into() })
        };
        let text = String::from_utf8_lossy(&bytes);
        Ok(Self(text.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(entry).collect()))
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|entry| entry.name == name).map(|entry| entry.value.as_str())
    }

    /// Its options, with the folders that it was made for replaced by `root` and `build`.
    fn options(&self, root: &Path, build: &Path) -> Vec<String> {
        let folders = [(self.value("CMAKE_CACHEFILE_DIR"), build), (self.value("CMAKE_HOME_DIRECTORY"), root)];
        let moved = |text: &str| {
            let known = folders.into_iter().find_map(|(old, new)| Some((old.filter(|old| text.contains(old))?, new)));
            known.map_or(text.to_owned(), |(old, new)| text.replace(old, &new.to_string_lossy()))
        };
        let mut options = Vec::new();
        for Cached { name, kind, value } in &self.0 {
            if !matches!(kind.as_str(), "INTERNAL" | "STATIC") && !value.ends_with("-NOTFOUND") {
                options.push(format!("-D{name}:{kind}={}", moved(value)));
            }
        }
        options.extend(self.value("CMAKE_GENERATOR").map(|generator| format!("-G{generator}")));
        options
    }
}
