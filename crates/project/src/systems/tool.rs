//! Build tools that describe their own compiles and tests to a language, as Maven and Gradle do.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::event::Events;
use sievert_model::test::Test;

use super::Project;
use crate::profile::{self, LanguageProfile};
use crate::scope::is_source_of_tests;
use crate::shims::Compilers;
use crate::snapshot::is_compiled;
use crate::workspace::Workspace;

/// A language's own way to build its projects.
#[derive(Debug)]
pub struct DescribingTool {
    /// `None` if the project, or the user's command, is not one of the tool's.
    pub detect: fn(&Project) -> Option<ToolPlan>,
    /// Builds the copy at its home, and lists its tests.
    pub build: fn(&Workspace, Events) -> Result<Vec<Test>>,
}

#[derive(Clone)]
pub struct ToolPlan {
    pub tool: &'static DescribingTool,
    /// As it is shown to the user.
    pub name: &'static str,
    /// The line for the shell that builds the project and runs all its tests.
    pub command: String,
    /// The folders into which it downloads. Only the unmutated build changes them.
    pub caches: Vec<PathBuf>,
    /// From the project's root: the folders into which it builds. They are not copied.
    pub outputs: Vec<PathBuf>,
}

impl Project<'_> {
    /// The plan of the tool that builds the project. Where it could also be built for code in another language, that
    /// comes first, unless the user has named sources that hold none.
    pub(crate) fn describing_tool(&self) -> Option<ToolPlan> {
        let plan = self.packs.iter().filter_map(|profile| profile.tool).find_map(|tool| (tool.detect)(self))?;
        let is_built_otherwise = self.has_other_sources() && self.plan(&mut Compilers::default()).is_ok();
        if is_built_otherwise { None } else { Some(plan) }
    }

    fn has_other_sources(&self) -> bool {
        let others: Vec<LanguageProfile> =
            self.packs.iter().filter(|profile| profile.tool.is_none()).cloned().collect();
        let named: Vec<PathBuf> = self.subject.sources.iter().map(|name| self.root.join(name)).collect();
        let is_wanted = |path: &Path| match named.as_slice() {
            [] => !is_source_of_tests(path, &[]) && !path.iter().any(|folder| folder == "resources"),
            named => named.iter().any(|named| self.root.join(path).starts_with(named)),
        };
        let is_source = |path: &Path| is_compiled(path) || profile::is_claimed(&others, path);
        self.snapshot.entries.iter().any(|path| is_source(path) && is_wanted(path))
    }
}
