//! What can be told of a project without building it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use regex::bytes::Regex;

use super::profile::{self, LanguageProfile};
use super::scope::Scope;
use super::shims::Compilers;
use super::snapshot::Snapshot;
use super::systems::Project;
use sievert_model::options::Subject;

pub struct Survey {
    /// The top folders and files that hold code to mutate.
    pub sources: Vec<String>,
    pub system: Option<String>,
    /// For a program with no build system: a command that should build it, and its path.
    pub guess: Option<[String; 2]>,
}

pub fn of(root: &Path, store: &Path, packs: &[LanguageProfile]) -> Result<Survey> {
    let subject = Subject::default();
    let snapshot = Snapshot::take(root, store, &Default::default())?;
    let scope = Scope::new(root, &subject, &snapshot)?;
    let project = Project { root, tree: root, snapshot: &snapshot, subject: &subject, packs };
    let is_c = |path: &Path| path.extension().is_some_and(|end| end == "c");
    let code = snapshot.entries.iter().filter(|path| is_c(path) || profile::is_claimed(packs, path));
    let texts = code.filter_map(|path| Some((path, fs::read(root.join(path)).ok()?)));
    let (paths, texts): (Vec<_>, Vec<_>) =
        texts.filter(|(path, text)| scope.reason_to_skip(path, text).is_none()).unzip();

    let main = Regex::new(r"(?m)^(int\s+)?main\s*\(").expect("a fixed pattern");
    let is_program =
        paths.iter().all(|path| is_c(path)) && texts.iter().filter(|text| main.is_match(text)).count() == 1;
    let words = shlex::try_join(paths.iter().filter_map(|path| path.to_str()))?;
    let tops: BTreeSet<_> = paths.iter().filter_map(|path| Some(path.iter().next()?.to_str()?.to_owned())).collect();
    Ok(Survey {
        sources: tops.into_iter().collect(),
        system: project.plan(&mut Compilers::default()).ok().map(|plan| plan.system),
        guess: is_program.then(|| [format!("cc {words} -o prog"), "./prog".to_owned()]),
    })
}
