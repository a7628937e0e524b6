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

/// From an `if` of CMake that asks whether make or Ninja builds, to the next `endif`.
static BY_GENERATOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im-u)^[^#\n]*if\s*\([^)]*CMAKE_GENERATOR[^)]*(?:Make|Ninja)(?s:.*?)endif"));
/// What could change the tests or the code that they run, in such a block.
static MATTERS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)test|definitions|(?:add_subdirectory|include|return|option|set)\s*\("));
static TEST_THAT_RUNS_MAKE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im-u)^[^#\n]*add_test\s*\([^)]*\bg?make\b"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}

/// Whether the tests of this script of CMake may be others under Ninja.
fn depends_on_generator(script: &[u8]) -> bool {
    TEST_THAT_RUNS_MAKE.is_match(script)
        || BY_GENERATOR.find_iter(script).any(|block| MATTERS.is_match(block.as_bytes()))
}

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
        scripts.any(|path| fs::read(self.root.join(path)).map_or(true, |text| depends_on_generator(&text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_choice_of_tests_or_code_by_the_generator_counts() {
        let under_make = |line: &str| format!("if (CMAKE_GENERATOR STREQUAL \"Unix Makefiles\")\n{line}\nendif()");
        for script in
            ["add_test(NAME a COMMAND make a)".into(), under_make("add_subdirectory(t)"), under_make("set(A 1)")]
        {
            assert!(depends_on_generator(script.as_bytes()), "{script}");
        }
        for script in
            ["# add_test(a make)".into(), "add_test(a cmake)".into(), under_make("add_custom_target(uninstall)")]
        {
            assert!(!depends_on_generator(script.as_bytes()), "{script}");
        }
    }
}
