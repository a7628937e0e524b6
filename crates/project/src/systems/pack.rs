//! Projects that a language pack recognises, such as Go modules.

use anyhow::Result;
use sievert_model::test::Invocation;

use super::{BuildPlan, BuildSystem, Project, make};
use crate::snapshot::is_c_source;

pub const SYSTEM: BuildSystem = BuildSystem { detect, generator: None };

fn detect(project: &Project) -> Result<Option<BuildPlan>> {
    // A pack goes before a makefile, whose targets may do anything, unless the project has C too.
    if make::is_used_by(project) && project.snapshot.entries.iter().any(|path| is_c_source(path)) {
        return Ok(None);
    }
    // The user's packs come last, and win over the built-in ones.
    for pack in project.packs.iter().rev() {
        if let Some(rule) = &pack.project
            && project.snapshot.has(&rule.marker)
        {
            return Ok(Some(BuildPlan {
                system: pack.name.clone(),
                build: vec![Invocation::shell(&rule.build, project.tree)],
                test: Some(rule.test.clone()),
                ..BuildPlan::default()
            }));
        }
    }
    Ok(None)
}
