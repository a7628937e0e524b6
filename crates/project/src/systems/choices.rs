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
    pub fn of(root: &Path, users: Option<&Path>, commands: &[&str]) -> Result<Self> {
        let words: Vec<String> = commands.iter().flat_map(|command| words_of(command)).collect();
        let mut choices = Self { configuration: value_of(&words, "--config").map(String::from), ..Self::default() };
        let paths = words.iter().map(|word| Path::new(word).strip_prefix(root).unwrap_or(word.as_ref()));
        choices.folders = paths.filter(|path| path.is_relative()).map(Path::to_owned).collect();

        let presets = match Presets::read(root) {
            Ok(presets) => presets,
            Err(error) => return Ok(Self { note: Some(format!("Using no preset: {error:#}")), ..choices }),
        };
        let mut preset = None;
        if let Some((configure, configuration)) = value_of(&words, "--preset").and_then(|it| presets.of_command(it)) {
            preset = Some(configure);
            choices.configuration = choices.configuration.or(configuration.map(String::from));
            if let Some(Ok(folder)) = presets.folder(configure).as_ref().map(|folder| folder.strip_prefix(root)) {
                choices.folders.insert(0, folder.to_owned());
            }
        }
        let mut folders = users.into_iter().chain(choices.folders.iter().map(PathBuf::as_path)).map(|it| root.join(it));
        if let (None, Some(folder)) = (preset, folders.find(|folder| Cache::is_in(folder))) {
            let cache = Cache::read(&folder)?;
            preset = presets.of_folder(&folder, &|name| cache.value(name).map(String::from));
        }
        let Some(preset) = preset else { return Ok(choices) };
        choices.configuration = choices.configuration.or(presets.tested_configuration(preset).map(String::from));
        choices.note = presets.test_name(preset).map(|name| format!("Using the test preset `{name}`"));
        choices.preset = Some(preset.to_owned());
        Ok(choices)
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
