//! Tries a build or a test in the user's own tree, to learn whether the private copy is why it failed.
//!
//! An overlay on the tree takes all that is written, so this needs namespaces.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sievert_model::failure::{Failure, FailureKind};
use sievert_model::options::Isolation;
use sievert_model::test::Invocation;
use sievert_sys::interrupt;
use sievert_sys::run::Limits;
use sievert_sys::sandbox::Config;

use crate::builder::Builder;
use crate::surroundings;
use crate::workspace::Workspace;

/// What a user must know to find out why something works only in their own tree.
pub const DIFFERENCES: &str = "the copy has another path, and no file in it is read-only; it lacks the files beside the \
                               project, what --ignore leaves out, your CMake and Meson build folders, `.hg` and `.svn`";

impl Workspace {
    /// The sandbox of a worker in the user's own tree. `None` without namespaces.
    pub fn own_tree_config(&self) -> Option<Config> {
        if self.sandbox.isolation != Isolation::Namespaces {
            return None;
        }
        Some(Config { covered: Some(self.root.clone()), env: surroundings::withheld(), ..self.sandbox.clone() })
    }

    /// `value` with the user's tree wherever it names the copy.
    pub fn in_own_tree<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<T> {
        let copy = as_in_json(&self.tree())?;
        let own = as_in_json(&self.root)?;
        let json = serde_json::to_string(value)?.replace(&copy, &own);
        Ok(serde_json::from_str(&json)?)
    }

    /// The commands that configure the user's own tree, and then those of `build`.
    pub fn steps_in_own_tree(&self, build: &[Invocation]) -> Result<Vec<Invocation>> {
        self.in_own_tree(&[&self.plan.configure, build].concat())
    }

    /// Rewords the `error` of a build of the copy, if the same commands succeed in the user's own tree.
    pub(crate) fn explain_failed_build(&self, mut error: anyhow::Error) -> anyhow::Error {
        let Some(failure) = error.downcast_mut::<Failure>() else { return error };
        if failure.kind != FailureKind::Baseline {
            return error;
        }
        // If that cannot be learnt, the first error stands.
        if self.builds_in_own_tree().unwrap_or(false) {
            failure.message = "the project builds in your own tree, but not in Sievert's private copy".into();
            failure.details.push(DIFFERENCES.into());
            let remedy = "name the project's files by relative paths; for one such as `../include`, run Sievert in the \
                          folder above";
            failure.help = Some(remedy.into());
        }
        match interrupt::check() {
            Ok(()) => error,
            Err(interrupted) => interrupted.into(),
        }
    }

    fn builds_in_own_tree(&self) -> Result<bool> {
        // With only --configure given, the build command is not known until that has succeeded.
        if self.plan.build.is_empty() {
            return Ok(false);
        }
        let Some(config) = self.own_tree_config() else { return Ok(false) };
        tracing::info!("the private copy does not build, so its commands are tried on an overlay of the user's tree");
        let mut builder = Builder::start(&Config { share_network: true, ..config }, &self.logs())?;
        for step in self.steps_in_own_tree(&self.plan.build)? {
            if !builder.run(&step, Limits::NONE, false)?.succeeded() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// A path as it is spelt inside a string of JSON.
fn as_in_json(path: &Path) -> Result<String> {
    Ok(serde_json::to_string(path)?.trim_matches('"').to_owned())
}
