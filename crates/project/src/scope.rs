//! Which of the compiled files are mutated.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;
use sievert_model::failure::Failure;
use sievert_model::glob::{self, GlobSet};
use sievert_model::options::Subject;

use crate::naming::is_about_tests;
use crate::snapshot::Snapshot;

const TEST_FOLDERS: [&str; 19] = [
    "test",
    "tests",
    "testing",
    "testsuite",
    "t",
    "check",
    "checks",
    "spec",
    "unittest",
    "unittests",
    "fuzz",
    "fuzzing",
    "bench",
    "benchmark",
    "benchmarks",
    "example",
    "examples",
    "demo",
    "samples",
];
const VENDORED_FOLDERS: [&str; 14] = [
    "googletest",
    "_deps",
    "vendor",
    "vendored",
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "external",
    "extern",
    "deps",
    "subprojects",
    "contrib",
    "node_modules",
];
/// The headers of test frameworks for C, as alternatives of a regular expression.
const FRAMEWORKS: &str =
    "unity|cmocka|check|criterion|CUnit|greatest|munit|acutest|minunit|utest|ctest|cgreen|tap|clar";
/// The same for C++, from the start of what is included.
const FRAMEWORKS_OF_CPP: &str =
    r"gtest/|gmock/|catch2/|boost/test/|cppunit/|CppUTest/|([\w./]*/)?(catch|catch_amalgamated|doctest)\.h";
/// A generator announces itself within this many lines.
const BANNER_LINES: usize = 5;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}

static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^(?i:tests?[^a-z]|test\w*\.c|.*[-_.](unit)?tests?\.)|Tests?\.|^({FRAMEWORKS})\.h|^(catch|catch_amalgamated|doctest)\.(h|cpp)"
    ))
});
static USES_FRAMEWORK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"(?m-u)^\s*#\s*include\s*(<({FRAMEWORKS})[./]|"([\w./]*/)?(unity|greatest|munit|acutest|minunit|utest)\.h|[<"]({FRAMEWORKS_OF_CPP}))"#
    ))
});
static GENERATOR_BANNER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)@generated|do not (edit|modify)|auto-?generated|(automatically|machine)[ -]generated|generated (automatically|by)|made by GNU Bison",
    )
});

/// Whether a file's name, folder or includes say that it holds tests. Examples and benchmarks do not count.
pub fn is_source_of_tests(path: &Path, text: &[u8]) -> bool {
    let has_name_of_test = path.file_name().is_some_and(|name| TEST_NAME.is_match(name.as_encoded_bytes()));
    let is_folder_of_tests = |name: &str| matches!(name, "t" | "check" | "checks" | "spec") || is_about_tests(name);
    let is_among_tests = path.iter().filter_map(|name| name.to_str()).any(is_folder_of_tests);
    has_name_of_test || is_among_tests || USES_FRAMEWORK.is_match(text)
}

/// The part of the project that the user wants mutated.
#[derive(Clone)]
pub struct Scope {
    /// Relative files and folders. With none named, this is the root.
    pub named: Vec<PathBuf>,
    excluded: GlobSet,
    submodules: Vec<PathBuf>,
}

impl Scope {
    pub fn new(root: &Path, subject: &Subject, snapshot: &Snapshot) -> Result<Self> {
        let mut named = Vec::new();
        for name in &subject.sources {
            named.push(path_from_root(name, root, snapshot)?);
        }
        if named.is_empty() {
            named.push(PathBuf::new());
        }
        let excluded = glob::in_any_folder(&subject.exclude, "--exclude")?;
        Ok(Self { named, excluded, submodules: submodules_of(root) })
    }

    /// As if the user had also named the file at `path`.
    pub fn with_named(&self, path: &Path) -> Self {
        let mut scope = self.clone();
        scope.named.push(path.to_owned());
        scope
    }

    /// Whether `path` is one of the named files, or lies in one of the named folders.
    pub fn covers(&self, path: &Path) -> bool {
        self.named.iter().any(|named| path.starts_with(named))
    }

    /// Why a file that is covered is left alone. A file that is named itself is mutated, whatever it looks like.
    pub fn reason_to_skip(&self, path: &Path, text: &[u8]) -> Option<&'static str> {
        if !self.covers(path) {
            return None;
        }
        let is_test = TEST_NAME.is_match(path.file_name()?.as_encoded_bytes()) || USES_FRAMEWORK.is_match(text);
        if is_test && !self.excluded.is_match(path) && !self.names(path) {
            return Some("test code");
        }
        self.reason_to_skip_in(path.parent()?, path, text)
    }

    /// The same, by the way to `folder` alone. In a module of Java, the folders below name packages, such as
    /// `com/example`, and so say nothing.
    pub fn reason_to_skip_in(&self, folder: &Path, path: &Path, text: &[u8]) -> Option<&'static str> {
        if self.excluded.is_match(path) {
            return Some("excluded");
        }
        if self.names(path) {
            return None;
        }
        self.reason_to_skip_folder(folder).or(has_generators_banner(text).then_some("generated"))
    }

    /// Whether the user has named this very file.
    pub fn names(&self, path: &Path) -> bool {
        self.named.iter().any(|named| named == path)
    }

    fn reason_to_skip_folder(&self, folder: &Path) -> Option<&'static str> {
        let nearest_named = self.named.iter().filter(|named| folder.starts_with(named)).max()?;
        // Someone who names `tests/` wants it mutated, so only the folders below the named one count.
        let below = folder.strip_prefix(nearest_named).ok()?;
        if passes_one_of(below, &TEST_FOLDERS) {
            return Some("test code");
        }
        let is_in_other_submodule =
            self.submodules.iter().any(|module| folder.starts_with(module) && !nearest_named.starts_with(module));
        (passes_one_of(below, &VENDORED_FOLDERS) || is_in_other_submodule).then_some("vendored")
    }
}

fn has_generators_banner(text: &[u8]) -> bool {
    text.split(|byte| *byte == b'\n').take(BANNER_LINES).any(|line| GENERATOR_BANNER.is_match(line))
}

/// Resolves a source that the user has named.
fn path_from_root(name: &str, root: &Path, snapshot: &Snapshot) -> Result<PathBuf, Failure> {
    let Ok(path) = root.join(name).canonicalize() else {
        let names = snapshot.entries.iter().filter_map(|path| path.to_str());
        let sources = names
            .filter(|name| [".c", ".h", ".cc", ".cpp", ".hpp", ".java"].iter().any(|ending| name.ends_with(ending)));
        let failure = Failure::unknown("source", name, sources);
        return Err(failure.detail(format!("there is no such file in {}", root.display())));
    };
    let Ok(inside) = path.strip_prefix(root) else {
        let failure = Failure::usage(format!("`{name}` is outside the project"));
        return Err(failure.help("run Sievert in a folder that holds it, with -C DIR"));
    };
    Ok(inside.to_owned())
}

fn submodules_of(root: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
    text.lines().filter_map(|line| line.trim().strip_prefix("path = ")).map(PathBuf::from).collect()
}

/// Whether a folder of this name holds something other than the project itself, such as its tests or its examples.
pub(crate) fn is_side_folder(name: &Path) -> bool {
    passes_one_of(name, &TEST_FOLDERS) || passes_one_of(name, &VENDORED_FOLDERS)
}

/// Whether any of the folders on this path has one of `names`, in either case.
fn passes_one_of(folders: &Path, names: &[&str]) -> bool {
    folders.iter().any(|folder| names.iter().any(|name| folder.eq_ignore_ascii_case(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reason(named: &str, path: &str, text: &str) -> Option<&'static str> {
        let excluded = glob::in_any_folder(&["old".into()], "").unwrap();
        let scope = Scope { named: vec![named.into()], excluded, submodules: vec!["lib/zlib".into()] };
        scope.reason_to_skip(path.as_ref(), text.as_bytes())
    }

    #[test]
    fn code_that_is_not_the_projects_own_is_skipped() {
        assert_eq!(reason("", "src/contest.c", ""), None);
        assert_eq!(reason("", "src/old/a.c", ""), Some("excluded"));
        assert_eq!(reason("", "Tests/a.c", ""), Some("test code"));
        assert_eq!(reason("", "a_test.c", ""), Some("test code"));
        assert_eq!(reason("", "a.c", "#include <cmocka.h>"), Some("test code"));
        assert_eq!(reason("", "vendor/a.c", ""), Some("vendored"));
        assert_eq!(reason("", "lib/zlib/a.c", ""), Some("vendored"));
        assert_eq!(reason("", "a.c", "\n/* Do not edit. */"), Some("generated"));
        assert_eq!(reason("", "a.c", "\n\n\n\n\n/* Do not edit. */"), None);
    }

    #[test]
    fn what_is_named_is_mutated_unless_it_is_excluded() {
        assert_eq!(reason("tests", "tests/a.c", ""), None);
        assert_eq!(reason("lib/zlib", "lib/zlib/a.c", ""), None);
        assert_eq!(reason("a_test.c", "a_test.c", "@generated"), None);
        assert_eq!(reason("old/a.c", "old/a.c", ""), Some("excluded"));
    }
}
