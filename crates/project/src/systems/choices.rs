//! Which of a project's builds the user means: its folder, its CMake preset and its configuration.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cmake::Cache;
use super::presets::Presets;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choices {
    /// Paths from the root that the user's commands name, and of which one may be the build folder.
    pub folders: Vec<PathBuf>,
    /// The name of a configure preset.
    pub preset: Option<String>,
    /// Such as `Release`.
    pub configuration: Option<String>,
    /// What the user should know about these.
    pub note: Option<String>,
}

impl Choices {
    /// By the user's `commands`, and else by the build folder that they name or whose options are used.
    pub(crate) fn of(root: &Path, users_folder: Option<&Path>, commands: &[&str]) -> Result<Self> {
        let words: Vec<String> = commands.iter().flat_map(|command| words_of(command)).collect();
        let paths = words.iter().map(|word| Path::new(word).strip_prefix(root).unwrap_or(word.as_ref()));
        let mut choices = Self {
            folders: paths.filter(|path| path.is_relative()).map(Path::to_owned).collect(),
            configuration: value_of(&words, "--config").map(String::from),
            ..Self::default()
        };
        let presets = match Presets::read(root) {
            Ok(presets) => presets,
            Err(error) => return Ok(Self { note: Some(format!("Using no preset: {error:#}")), ..choices }),
        };

        let named = value_of(&words, "--preset").and_then(|name| presets.of_command(name));
        if let Some((preset, configuration)) = named {
            if let Some(folder) = presets.folder(preset)
                && let Ok(relative) = folder.strip_prefix(root)
            {
                choices.folders.insert(0, relative.to_owned());
            }
            choices.default_to_configuration(configuration);
            choices.use_preset(preset, &presets);
        } else if let Some(folder) = choices.first_cmake_folder(root, users_folder) {
            let cache = Cache::read(&folder)?;
            if let Some(preset) = presets.of_folder(&folder, &|name| cache.value(name).map(String::from)) {
                choices.use_preset(preset, &presets);
            }
        }
        Ok(choices)
    }

    fn first_cmake_folder(&self, root: &Path, users_folder: Option<&Path>) -> Option<PathBuf> {
        let candidates = users_folder.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        candidates.map(|folder| root.join(folder)).find(|folder| Cache::is_in(folder))
    }

    fn default_to_configuration(&mut self, configuration: Option<&str>) {
        if self.configuration.is_none() {
            self.configuration = configuration.map(String::from);
        }
    }

    fn use_preset(&mut self, preset: &str, presets: &Presets) {
        tracing::info!("using the CMake preset `{preset}`");
        self.default_to_configuration(presets.tested_configuration(preset));
        self.note = presets.test_name(preset).map(|name| format!("Using the test preset `{name}`"));
        self.preset = Some(preset.to_owned());
    }
}

/// Near enough to what a shell makes of it. `--name=value` gives two words.
fn words_of(command: &str) -> Vec<String> {
    let words = shlex::split(command).unwrap_or_default();
    let parts = words.iter().flat_map(|word| word.split(['=', ';', '&']));
    parts.filter(|part| !part.is_empty()).map(String::from).collect()
}

/// The word after the last `flag`.
fn value_of<'a>(words: &'a [String], flag: &str) -> Option<&'a str> {
    words.windows(2).rfind(|pair| pair[0] == flag).map(|pair| pair[1].as_str())
}
