//! What can be told of a project without building it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use regex::bytes::Regex;
use sievert_model::glob::{self, GlobSet};
use sievert_model::options::Subject;

use crate::profile::{self, LanguageProfile};
use crate::scope::Scope;
use crate::shims::Compilers;
use crate::snapshot::{Snapshot, is_c_source, is_compiled};
use crate::systems::Project;

pub struct ProjectSurvey {
    /// The top folders and files that hold code to mutate.
    pub sources: Vec<String>,
    /// The name of its build system.
    pub system: Option<String>,
    /// For a program with no build system: a command that should build it, and its path.
    pub guess: Option<[String; 2]>,
}

/// Whether a language would build the project in its own way, with these settings.
pub fn is_built_by_tool(root: &Path, store: &Path, subject: &Subject, packs: &[LanguageProfile]) -> Result<bool> {
    let snapshot = &Snapshot::take(root, store, &glob::in_any_folder(&subject.ignore, "--ignore")?)?;
    Ok(Project { root, tree: root, snapshot, subject, packs }.describing_tool().is_some())
}

/// Surveys the project at `root` as it would be mutated with no settings.
pub fn of(root: &Path, store: &Path, packs: &[LanguageProfile]) -> Result<ProjectSurvey> {
    let subject = Subject::default();
    let snapshot = Snapshot::take(root, store, &GlobSet::empty())?;
    let scope = Scope::new(root, &subject, &snapshot)?;
    let project = Project { root, tree: root, snapshot: &snapshot, subject: &subject, packs };
    if let Some(tool) = project.describing_tool() {
        // The build says which sources there are.
        return Ok(ProjectSurvey { sources: Vec::new(), system: Some(tool.name.into()), guess: None });
    }
    let system = project.plan(&mut Compilers::default()).ok().map(|plan| plan.system);

    let main = Regex::new(r"(?m)^(int\s+)?main\s*\(").expect("a fixed pattern");
    let mut sources = Vec::new();
    let mut files_with_main = 0;
    let packs = &Vec::from_iter(packs.iter().filter(|profile| profile.tool.is_none()).cloned());
    for path in snapshot.entries.iter().filter(|path| is_compiled(path) || profile::is_claimed(packs, path)) {
        let Ok(text) = fs::read(root.join(path)) else { continue };
        if scope.reason_to_skip(path, &text).is_none() {
            sources.push(path);
            files_with_main += usize::from(main.is_match(&text));
        }
    }

    let mut guess = None;
    if files_with_main == 1 && sources.iter().all(|path| is_compiled(path)) {
        let words = shlex::try_join(sources.iter().filter_map(|path| path.to_str()))?;
        let compiler = if sources.iter().all(|path| is_c_source(path)) { "cc" } else { "c++" };
        guess = Some([format!("{compiler} {words} -o prog"), "./prog".to_owned()]);
    }
    let tops: BTreeSet<&str> = sources.iter().filter_map(|path| path.iter().next()?.to_str()).collect();
    Ok(ProjectSurvey { sources: tops.into_iter().map(String::from).collect(), system, guess })
}
