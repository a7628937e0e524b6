//! CMake projects.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use sievert_model::test::Invocation;

use super::presets::Presets;
use super::{BuildPlan, BuildSystem, Choices, Generator, NeededProgram, Project, meson};

pub const NAME: &str = "CMake";
const PROJECT_FILE: &str = "CMakeLists.txt";
const CACHE_FILE: &str = "CMakeCache.txt";

pub(super) const SYSTEM: BuildSystem = BuildSystem {
    detect: |project| plan(project, None),
    generator: Some(Generator {
        project_file: PROJECT_FILE,
        marker: CACHE_FILE,
        plan_in: |project, folder| plan(project, Some(folder)),
        build,
    }),
};

/// `folder` is where to build, if not in the copy.
fn plan(project: &Project, folder: Option<&Path>) -> Result<Option<BuildPlan>> {
    if !project.snapshot.has(PROJECT_FILE) {
        return Ok(None);
    }
    let users_folder = project.users_build_folder(CACHE_FILE);
    // Someone who gives the build command, or has a Meson build folder, has chosen another of the project's systems.
    let has_other_choice = project.subject.build.is_some() || project.users_build_folder(meson::MARKER).is_some();
    if users_folder.is_none() && has_other_choice {
        return Ok(None);
    }
    let folder = folder.map_or_else(|| project.private_build_folder(users_folder.as_deref()), Path::to_owned);
    let relative = folder.strip_prefix(project.tree).unwrap_or(&folder);
    // Options are worded as if for the user's tree, and pointed at the copy later.
    let folder_in_users_tree = project.root.join(relative);

    let mut configure = Invocation::new(["cmake", "-S", ".", "--no-warn-unused-cli", "-B"], project.tree);
    configure.argv.push(relative.join(".").display().to_string());
    if let Some(users_folder) = &users_folder {
        let cache = Cache::read(&project.root.join(users_folder))?;
        configure.argv.extend(cache.options(project.root, &folder_in_users_tree));
    }

    let choices = Choices::of(project.root, users_folder.as_deref(), &[])?;
    let mut launcher = Vec::new();
    if let Some(preset) = &choices.preset {
        let variables = Presets::read(project.root)?.variables(preset, &folder_in_users_tree);
        launcher = with_variables(variables.into_iter().map(|(name, value)| (name, project.redirect(&value))));
    }
    let launched = |step: Invocation| Invocation { argv: [launcher.clone(), step.argv].concat(), ..step };
    Ok(Some(BuildPlan {
        system: NAME.into(),
        options_from: users_folder,
        configure: vec![launched(configure)],
        reconfigure: Some(launched(Invocation::new(["cmake", "."], &folder))),
        build: vec![launched(build(&folder, &choices))],
        choices,
        tools: vec![NeededProgram { name: "cmake", packages: "cmake" }],
        ..BuildPlan::default()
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

fn build(folder: &Path, choices: &Choices) -> Invocation {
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
    if let Ok(chosen) = std::env::var("CMAKE_CONFIG_TYPE")
        && !chosen.is_empty()
    {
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

impl Cached {
    /// Reads a line of the form `NAME:KIND=VALUE`.
    fn parse(line: &str) -> Option<Self> {
        let (key, value) = line.split_once('=')?;
        let (name, kind) = key.rsplit_once(':')?;
        Some(Self { name: name.trim_matches('"').into(), kind: kind.into(), value: value.into() })
    }

    /// Whether a user could have set it. A search that failed is left to be made again.
    fn is_option(&self) -> bool {
        !matches!(self.kind.as_str(), "INTERNAL" | "STATIC") && !self.value.ends_with("-NOTFOUND")
    }
}

impl Cache {
    pub fn is_in(folder: &Path) -> bool {
        folder.join(CACHE_FILE).is_file()
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(CACHE_FILE);
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self::parse(&String::from_utf8_lossy(&bytes)))
    }

    fn parse(text: &str) -> Self {
        let is_comment = |line: &str| line.starts_with(['#', '/']);
        Self(text.lines().filter(|line| !is_comment(line)).filter_map(Cached::parse).collect())
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|entry| entry.name == name).map(|entry| entry.value.as_str())
    }

    /// The names of its switches that are off.
    pub fn switched_off(&self) -> impl Iterator<Item = &str> {
        let is_off = |value: &str| ["OFF", "FALSE", "NO", "0"].iter().any(|word| value.eq_ignore_ascii_case(word));
        self.0.iter().filter(move |entry| entry.kind == "BOOL" && is_off(&entry.value)).map(|entry| entry.name.as_str())
    }

    /// Its options, with the folders that it was made for replaced by `root` and `build`.
    fn options(&self, root: &Path, build: &Path) -> Vec<String> {
        let mut options = Vec::new();
        for Cached { name, kind, value } in self.0.iter().filter(|entry| entry.is_option()) {
            // The build folder often lies in the root, so it is tried first.
            let moved = self.with_folder_replaced(value, "CMAKE_CACHEFILE_DIR", build);
            let moved = moved.or_else(|| self.with_folder_replaced(value, "CMAKE_HOME_DIRECTORY", root));
            options.push(format!("-D{name}:{kind}={}", moved.as_ref().unwrap_or(value)));
        }
        if let Some(generator) = self.value("CMAKE_GENERATOR") {
            options.push(format!("-G{generator}"));
        }
        options
    }

    /// `text` with `new` in place of the folder that the entry `variable` holds. `None` if it does not name that folder.
    fn with_folder_replaced(&self, text: &str, variable: &str, new: &Path) -> Option<String> {
        let old = self.value(variable)?;
        text.contains(old).then(|| text.replace(old, &new.to_string_lossy()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_gives_its_options_with_its_folders_moved() {
        let cache = Cache::parse(
            "// A:B=a comment\nOUT:PATH=/old/build/lib\n\"DATA\":PATH=/old/data\nLIB:FILEPATH=LIB-NOTFOUND\n\
             CMAKE_CACHEFILE_DIR:INTERNAL=/old/build\nCMAKE_HOME_DIRECTORY:INTERNAL=/old\nCMAKE_GENERATOR:INTERNAL=Ninja",
        );
        let options = cache.options("/new".as_ref(), "/elsewhere".as_ref());
        assert_eq!(options, ["-DOUT:PATH=/elsewhere/lib", "-DDATA:PATH=/new/data", "-GNinja"]);
    }
}
