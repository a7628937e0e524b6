//! Which of the compiled files are mutated.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use globset::{Glob, GlobSet, GlobSetBuilder};
use regex::bytes::Regex;

use super::snapshot::Snapshot;
use sievert_model::failure::Failure;
use sievert_model::options::Subject;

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
const VENDORED_FOLDERS: [&str; 12] = [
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
const FRAMEWORKS: &str =
    "unity|cmocka|check|criterion|CUnit|greatest|munit|acutest|minunit|utest|ctest|cgreen|tap|clar";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}

static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"^(?i:tests?[^a-z]|test\w*\.c|.*[-_.](unit)?tests?\.)|Tests?\.|^({FRAMEWORKS})\.h"))
});
static USES_FRAMEWORK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"(?m-u)^\s*#\s*include\s*(<({FRAMEWORKS})[./]|"([\w./]*/)?(unity|greatest|munit|acutest|minunit|utest)\.h)"#
    ))
});
static BANNER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)@generated|do not (edit|modify)|auto-?generated|(automatically|machine)[ -]generated|generated (automatically|by)|made by GNU Bison",
    )
});

/// As in `.gitignore`, a pattern also matches in any folder and covers what is under it.
pub fn globs(patterns: &[String], flag: &str) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let bare = pattern.trim_start_matches("./").trim_end_matches('/');
        for form in [bare.to_owned(), format!("{bare}/**"), format!("**/{bare}"), format!("**/{bare}/**")] {
            let wrong = |error: globset::Error| {
                Failure::usage(format!("`{pattern}` is no valid glob for {flag}")).detail(error.kind().to_string())
            };
            set.add(Glob::new(&form).map_err(|error| wrong(error).help("write it as in 'src/legacy/*.c'"))?);
        }
    }
    Ok(set.build()?)
}

pub struct Scope {
    /// Relative files and folders. With none named, this is the root.
    pub named: Vec<PathBuf>,
    excluded: GlobSet,
    submodules: Vec<PathBuf>,
}

impl Scope {
    pub fn new(root: &Path, subject: &Subject, snapshot: &Snapshot) -> Result<Self> {
        let resolve = |name: &String| {
            let path = root.join(name).canonicalize().map_err(|_| {
                let sources = snapshot
                    .entries
                    .iter()
                    .filter_map(|path| path.to_str())
                    .filter(|path| path.ends_with(".c") || path.ends_with(".h"));
                Failure::unknown("source", name, sources).detail(format!("there is no such file in {}", root.display()))
            })?;
            let outside = |_| {
                Failure::usage(format!("`{name}` is outside the project"))
                    .help("run Sievert in a folder that holds it, with -C DIR")
            };
            path.strip_prefix(root).map(Path::to_owned).map_err(outside)
        };
        let mut named: Vec<PathBuf> = subject.sources.iter().map(resolve).collect::<Result<_, _>>()?;
        named.extend(named.is_empty().then(PathBuf::new));
        let modules = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
        let submodules =
            modules.lines().filter_map(|line| line.trim().strip_prefix("path = ")).map(PathBuf::from).collect();
        Ok(Self { named, excluded: globs(&subject.exclude, "--exclude")?, submodules })
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.named.iter().any(|named| path.starts_with(named))
    }

    /// Why a file that `covers` is left alone. A file that is named itself is mutated, whatever it looks like.
    pub fn reason_to_skip(&self, path: &Path, text: &[u8]) -> Option<&'static str> {
        let named = self.named.iter().filter(|named| path.starts_with(named)).max()?;
        let below = path.strip_prefix(named).ok()?;
        let folders = || below.parent().into_iter().flat_map(Path::components);
        let is_one_of =
            |names: &[&str], folder: Component| names.iter().any(|name| folder.as_os_str().eq_ignore_ascii_case(name));
        let name = path.file_name()?.as_encoded_bytes();
        match () {
            _ if self.excluded.is_match(path) => Some("excluded"),
            _ if below.as_os_str().is_empty() => None,
            _ if folders().any(|folder| is_one_of(&TEST_FOLDERS, folder))
                || TEST_NAME.is_match(name)
                || USES_FRAMEWORK.is_match(text) =>
            {
                Some("test code")
            }
            _ if folders().any(|folder| is_one_of(&VENDORED_FOLDERS, folder)) => Some("vendored"),
            _ if self.submodules.iter().any(|module| path.starts_with(module) && !named.starts_with(module)) => {
                Some("vendored")
            }
            _ if text.split(|byte| *byte == b'\n').take(5).any(|line| BANNER.is_match(line)) => Some("generated"),
            _ => None,
        }
    }
}
