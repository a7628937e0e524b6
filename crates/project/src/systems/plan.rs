//! The commands that configure and build a project.

use std::path::PathBuf;

use serde::Serialize;
use sievert_model::failure::Failure;
use sievert_model::test::Invocation;

use super::{Choices, cmake};
use crate::shims::find_program;

/// What a build system makes of a project.
#[derive(Default, Serialize)]
pub struct BuildPlan {
    /// The system's name, as it is shown to the user.
    pub system: String,
    /// Where the system's files are, from the project's root. It is empty unless they are one folder down.
    pub folder: PathBuf,
    /// The user's build folder whose options are used.
    pub options_from: Option<PathBuf>,
    pub configure: Vec<Invocation>,
    /// Configures again in a folder that has been configured, for a system that does not notice every need to.
    pub reconfigure: Option<Invocation>,
    pub build: Vec<Invocation>,
    pub choices: Choices,
    /// The command that runs all tests, for a system that lists none.
    pub test: Option<String>,
    /// The programs that must be installed. The system's own comes first.
    pub tools: Vec<NeededProgram>,
}

#[derive(Clone, Copy, Serialize)]
pub struct NeededProgram {
    pub name: &'static str,
    /// The Debian packages to install for it.
    pub packages: &'static str,
}

impl BuildPlan {
    /// Says what to install, before a build fails for want of it.
    pub fn check_tools(&self) -> Result<(), Failure> {
        let Some(absent) = self.tools.iter().find(|tool| find_program(tool.name).is_none()) else { return Ok(()) };
        Err(Failure::usage(format!("cannot find `{}`, which a {} project needs", absent.name, self.system))
            .help(format!("install it with `sudo apt-get install {}`", absent.packages)))
    }

    /// Has CMake generate for Ninja, unless the user has chosen a generator. With nothing to do, Ninja is done in a
    /// fiftieth of make's time.
    pub fn prefer_ninja(&mut self) {
        let has_chosen = self.options_from.is_some() || std::env::var_os("CMAKE_GENERATOR").is_some();
        if self.system == cmake::NAME && !has_chosen && find_program("ninja").is_some() {
            for step in &mut self.configure {
                step.argv.push("-GNinja".into());
            }
        }
    }

    pub(super) fn log(&self) {
        match &self.options_from {
            Some(folder) => tracing::info!("build system: {}, with the options of {}", self.system, folder.display()),
            None => tracing::info!("build system: {}", self.system),
        }
    }
}
