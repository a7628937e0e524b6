//! What a project needs to know of a language other than C. The caller supplies it.

use std::path::Path;

use serde::Deserialize;

use crate::systems::tool::DescribingTool;

/// How the files and the projects of a language are recognised.
#[derive(Clone, Debug)]
pub struct LanguageProfile {
    pub name: String,
    /// The extensions of the language's source files.
    pub endings: Vec<String>,
    pub project: Option<ProjectRule>,
    pub tool: Option<&'static DescribingTool>,
}

/// How a project in the language is recognised, built and tested.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectRule {
    /// A file that such a project has, such as `go.mod`.
    pub marker: String,
    pub build: String,
    pub test: String,
    /// Variables that name a folder which the tools write. Each is pointed into the private copy.
    #[serde(default)]
    pub caches: Vec<String>,
}

/// Whether the extension of `path` is one of `endings`, which may be in either case and may start with a dot.
pub fn has_ending(path: &Path, endings: &[String]) -> bool {
    let Some(extension) = path.extension() else { return false };
    endings.iter().any(|ending| extension.eq_ignore_ascii_case(ending.trim_start_matches('.')))
}

/// Whether the file is a source of one of the languages.
pub fn is_claimed(profiles: &[LanguageProfile], path: &Path) -> bool {
    profiles.iter().any(|profile| has_ending(path, &profile.endings))
}
