//! Projects that a language pack recognises, such as Go modules.

use anyhow::Result;

use super::{Plan, Project};
use sievert_model::test::Invocation;

/// It goes before a makefile, whose targets may do anything, unless the project has C too.
pub fn detect(project: &Project) -> Result<Option<Plan>> {
    let mut rules = project.packs.iter().rev().filter_map(|pack| Some((&pack.name, pack.project.as_ref()?)));
    let has_c = project.snapshot.entries.iter().any(|path| path.extension().is_some_and(|end| end == "c"));
    let is_made = has_c && super::make::detect(project)?.is_some();
    let plan = rules.find(|(_, rule)| !is_made && project.snapshot.has(&rule.marker)).map(|(name, rule)| Plan {
        system: name.clone(),
        build: vec![Invocation::shell(&rule.build, project.tree)],
        test: Some(rule.test.clone()),
        ..Plan::default()
    });
    Ok(plan)
}
