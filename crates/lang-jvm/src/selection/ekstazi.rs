//! Ekstazi's settings and its text format, for those who come from it.

mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};
use sievert_model::record::{Dependency, DependencyKind, Fact};

pub use self::settings::configure;
pub(super) use self::settings::configure_from_list;
use crate::classpath::{ClassPath, class_file, class_of};

/// The keys that no setting of Sievert's own covers. Their JSON is part of a checksum in every record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EkstaziRules {
    /// A regular expression for the URLs of dependencies to leave out.
    ignored_urls: Option<String>,
    /// A regular expression for the paths of files to leave out.
    excluded_paths: Option<String>,
    /// A regular expression for the paths of the only files to keep.
    included_paths: Option<String>,
    /// If there are any, only tests whose names have one of these prefixes may be skipped.
    selected: Vec<String>,
    /// The prefixes of the names of tests that may not be skipped.
    exempt: Vec<String>,
    /// Keep what a test depended on in earlier runs.
    pub(super) append: bool,
}

impl EkstaziRules {
    pub(super) fn always_runs(&self, test: &str) -> bool {
        let starts_with_any = |prefixes: &[String]| prefixes.iter().any(|prefix| test.starts_with(prefix));
        starts_with_any(&self.exempt) || !self.selected.is_empty() && !starts_with_any(&self.selected)
    }

    pub(super) fn filter<'a>(&self, root: &'a Path, class_path: &'a ClassPath) -> Result<DependencyFilter<'a>> {
        let compile = |pattern: &Option<String>| pattern.as_deref().map(Regex::new).transpose();
        Ok(DependencyFilter {
            root,
            class_path,
            ignored_urls: compile(&self.ignored_urls)?,
            excluded_paths: compile(&self.excluded_paths)?,
            included_paths: compile(&self.included_paths)?,
        })
    }
}

/// Tells the dependencies that the rules leave out of records.
pub(super) struct DependencyFilter<'a> {
    root: &'a Path,
    class_path: &'a ClassPath,
    ignored_urls: Option<Regex>,
    excluded_paths: Option<Regex>,
    included_paths: Option<Regex>,
}

impl DependencyFilter<'_> {
    pub(super) fn leaves_out(&self, dependency: &Dependency) -> bool {
        if dependency.kind.is_about_path() {
            let matches_path = |regex: &Regex| regex.is_match(&self.root.join(&dependency.name).to_string_lossy());
            let is_excluded = self.excluded_paths.as_ref().is_some_and(matches_path);
            let is_included = self.included_paths.as_ref().is_none_or(matches_path);
            if is_excluded || !is_included {
                return true;
            }
        }
        let Some(ignored_urls) = &self.ignored_urls else { return false };
        url(dependency, self.root, self.class_path).is_some_and(|url| ignored_urls.is_match(&url))
    }
}

/// The name that Ekstazi has for a dependency. `None` for what is not a file or inside one.
fn url(dependency: &Dependency, root: &Path, class_path: &ClassPath) -> Option<String> {
    let Dependency { kind, name } = dependency;
    let (place, entry) = match kind {
        kind if kind.is_about_path() => return Some(file_url(&root.join(name))),
        kind if kind.is_about_class() => {
            let class = class_of(name);
            (class_path.place_of(class)?, class_file(class))
        }
        DependencyKind::Resource => {
            (class_path.places().iter().find(|place| !place.variants(name).is_empty())?, name.clone())
        }
        _ => return None,
    };
    let file = file_url(&place.file_of(&entry));
    Some(if place.is_jar() && *kind != DependencyKind::Library { format!("jar:{file}!/{entry}") } else { file })
}

fn file_url(path: &Path) -> String {
    let path: PathBuf = path.components().collect();
    format!("file:{}", path.to_string_lossy().replace('%', "%25").replace(' ', "%20").replace('\n', "%0A"))
}

/// The name of the file in which Ekstazi keeps the dependencies of a test, or of an interval of the Java API.
pub fn file_name(test: &str) -> String {
    match test.strip_prefix("interval:") {
        Some(interval) => format!("{}.cov", interval.replace('/', "%2F")),
        None => format!("{}.clz", test.replace('/', "%2F")),
    }
}

/// The text of such a file. Its checksums are the first 32 bits of Sievert's, summed where several facts have one URL.
pub fn text<'a>(facts: impl Iterator<Item = &'a Fact>, root: &Path, class_path: &ClassPath) -> String {
    let mut sums: BTreeMap<String, u32> = BTreeMap::new();
    for fact in facts {
        let Some(url) = url(&fact.dependency, root, class_path) else { continue };
        let [a, b, c, d, ..] = fact.checksum.0;
        let sum = sums.entry(url).or_default();
        *sum = sum.wrapping_add(u32::from_be_bytes([a, b, c, d]));
    }
    let mut text = "# 1\n".to_owned();
    for (url, sum) in sums {
        // The checksum of what is absent is 0, for which Ekstazi writes -1.
        let checksum = if sum == 0 { -1 } else { i64::from(sum) };
        text += &format!("{url} _ {checksum}\n");
    }
    text
}
