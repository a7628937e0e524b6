//! Switches on the tests of a CMake project that leaves them off, as libraries do for those who only use them.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use sievert_model::event::{Event, Events};
use sievert_sys::files;

use crate::builder::Builder;
use crate::systems::cmake::{self, Cache};
use crate::workspace::Workspace;

/// An option may be offered only once another is on, as `BUILD_TESTING` often must be.
const ROUNDS: usize = 2;

static SWITCH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(^|_)(build|enable|with)_?(unit_?)?test(s|ing)?$").expect("a fixed pattern"));

impl Workspace {
    /// Configures the copy again, if it has no test and the user has not said how to build or test it.
    pub(super) fn switch_tests_on(&self, builder: &mut Builder, events: Events) -> Result<()> {
        let subject = &self.subject;
        let is_left_to_sievert = subject.configure.is_none()
            && subject.build.is_none()
            && subject.test.is_empty()
            && subject.program.is_none();
        let Some(reconfigure) =
            self.plan.reconfigure.as_ref().filter(|_| self.plan.system == cmake::NAME && is_left_to_sievert)
        else {
            return Ok(());
        };
        for _ in 0..ROUNDS {
            let cache = Cache::read(&reconfigure.folder)?;
            let switches = cache.switched_off().filter(|name| SWITCH.is_match(name));
            let flags: Vec<String> = switches.map(|name| format!("-D{name}=ON")).collect();
            if flags.is_empty() || has_tests(&reconfigure.folder)? {
                break;
            }
            events(Event::Note(format!(
                "The project's tests are off, so its copy is configured with {}",
                flags.join(" ")
            )));
            let mut step = reconfigure.clone();
            step.argv.extend(flags);
            builder.require(&step, "configure", "does not configure")?;
        }
        Ok(())
    }
}

/// Some frameworks list their cases only once they are built, into a file that CTest's own includes.
fn has_tests(build_folder: &Path) -> Result<bool> {
    for path in files::list(build_folder)?.into_keys().filter(|path| path.ends_with("CTestTestfile.cmake")) {
        let text = fs::read(build_folder.join(path))?;
        if String::from_utf8_lossy(&text)
            .lines()
            .any(|line| line.trim_start().starts_with("add_test(") || line.starts_with("include("))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
