//! Repeats the console launcher's search for test classes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::RegexSet;
use sievert_model::failure::Failure;

use super::unreadable;
use crate::classpath::ClassPath;
use crate::launch::{LaunchRequest, split_path};

/// The console launcher's own default.
const TEST_NAMES: &str = r"^(Test.*|.+[.$]Test.*|.*Tests?)$";

#[derive(Default)]
pub struct Scan {
    /// What `--scan-classpath` names, if it is given. No names stand for every folder on the class path.
    pub roots: Option<Vec<PathBuf>>,
    pub covers_modules: bool,
    /// Each ends in a dot.
    pub packages: Vec<String>,
    /// Patterns of the names of classes.
    pub included: Vec<String>,
    pub excluded: Vec<String>,
}

impl Scan {
    pub fn classes(&self, request: &LaunchRequest, dir: &Path) -> Result<BTreeSet<String>, Failure> {
        if self.roots.is_none() && self.packages.is_empty() && !self.covers_modules {
            return Ok(BTreeSet::new());
        }
        let is_modular = request.options.iter().any(|option| option == "-p" || option.starts_with("--module-path"));
        if self.covers_modules || is_modular {
            return Err(Failure::usage("the tests on a module path must be named, with --select-class"));
        }
        let included = if self.included.is_empty() { patterns(&[TEST_NAMES])? } else { patterns(&self.included)? };
        let excluded = patterns(&self.excluded)?;

        let class_path = ClassPath::open(&self.searched_paths(request, dir)).map_err(unreadable)?;
        let classes = class_path.places().iter().flat_map(|place| place.classes());
        let is_wanted =
            |class: &String| self.is_in_packages(class) && included.is_match(class) && !excluded.is_match(class);
        Ok(classes.filter(is_wanted).collect())
    }

    fn searched_paths(&self, request: &LaunchRequest, dir: &Path) -> Vec<PathBuf> {
        let class_path = request.paths.iter().flat_map(|paths| split_path(paths, dir));
        match &self.roots {
            Some(roots) if roots.is_empty() => class_path.filter(|path| path.is_dir()).collect(),
            Some(roots) => roots.clone(),
            None => class_path.collect(),
        }
    }

    fn is_in_packages(&self, class: &str) -> bool {
        self.packages.is_empty() || self.packages.iter().any(|package| class.starts_with(package))
    }
}

fn patterns(texts: &[impl AsRef<str>]) -> Result<RegexSet, Failure> {
    RegexSet::new(texts).map_err(|error| {
        Failure::usage(format!("cannot use a pattern of class names: {error}"))
            .help("write it without look-around and back-references, or name the tests with --select-class")
    })
}
