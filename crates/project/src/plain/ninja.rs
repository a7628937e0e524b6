//! Has CMake generate for Ninja where the project cannot tell it from make. Configuring and building then cost about a
//! quarter less. If the build or a test fails that way, all is done again with make.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;
use sievert_model::test::Invocation;

use crate::shims::find_program;
use crate::systems::CMAKE;
use crate::workspace::Workspace;

/// The option with which a build folder records CMake's default.
const FOR_MAKE: &str = "-GUnix Makefiles";

/// Finds a line of CMake that may run make, or ask which tool builds. Comments and help texts do not count.
static NAMES_THE_TOOL: LazyLock<Regex> = LazyLock::new(|| {
    let names = r#"(?:COMMAND\s+"?|\$\()(?i:g?make)\b|CMAKE_MAKE_PROGRAM|CMAKE_BUILD_TOOL|Makefiles"#;
    Regex::new(&format!(r"(?m-u)^[^#\n]*(?:{names})")).expect("a fixed pattern")
});

impl Workspace {
    /// The commands that configure the copy for Ninja. `None` if it is to keep its own generator.
    pub(super) fn configure_for_ninja(&self) -> Option<Vec<Invocation>> {
        let has_users_commands =
            self.subject.configure.is_some() || self.subject.build.is_some() || !self.named_tests.is_empty();
        if self.plan.system != CMAKE || has_users_commands || std::env::var_os("CMAKE_GENERATOR").is_some() {
            return None;
        }
        let [step] = self.plan.configure.as_slice() else { return None };
        let has_other_generator = step.argv.iter().any(|word| word.starts_with("-G") && word != FOR_MAKE);
        if has_other_generator || find_program("ninja").is_none() || self.may_depend_on_make() {
            return None;
        }
        let mut step = step.clone();
        step.argv.retain(|word| word != FOR_MAKE && !word.starts_with("-DCMAKE_MAKE_PROGRAM"));
        step.argv.push("-GNinja".into());
        Some(vec![step])
    }

    fn may_depend_on_make(&self) -> bool {
        let is_script = |path: &Path| path.ends_with("CMakeLists.txt") || path.extension() == Some("cmake".as_ref());
        let mut scripts = self.snapshot.entries.iter().filter(|path| is_script(path));
        scripts.any(|path| fs::read(self.root.join(path)).map_or(true, |text| NAMES_THE_TOOL.is_match(&text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_runs_make_or_asks_for_it_counts() {
        for line in ["add_test(NAME a COMMAND make a)", "COMMAND $(MAKE) -C x", "if(X MATCHES \"Makefiles\")"] {
            assert!(NAMES_THE_TOOL.is_match(line.as_bytes()), "{line}");
        }
        for line in ["# COMMAND make a", "option(A \"make it so\")", "COMMAND cmake -E true", "COMMAND makeinfo"] {
            assert!(!NAMES_THE_TOOL.is_match(line.as_bytes()), "{line}");
        }
    }
}
