//! Ekstazi's settings and its text format, for those who come from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use encoding_rs::{UTF_8, WINDOWS_1252};
use java_properties::PropertiesIter;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::options::Setup;
use sievert_lang_jvm::classpath::{ClassPath, class_file, class_of};
use sievert_model::failure::Failure;
use sievert_model::record::{Checksum, Dependency, Fact, Kind};
use sievert_store::place;

const FILE_NAME: &str = ".ekstazirc";

/// The keys that no setting of Sievert's own covers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// Regular expressions: for URLs to leave out, paths to leave out, and the only paths to keep.
    ignored_urls: Option<String>,
    excluded_paths: Option<String>,
    included_paths: Option<String>,
    /// Prefixes of test names: the only ones that may be skipped, and those that may not.
    selected: Vec<String>,
    exempt: Vec<String>,
    /// Keep what a test depended on in earlier runs.
    pub append: bool,
}

/// Applies `.ekstazirc` of the home folder, then that of the root. `root.dir` counts only if `store_is_default`.
pub fn configure(setup: &mut Setup, store_is_default: bool) -> Result<()> {
    let mut keys: BTreeMap<String, String> = BTreeMap::new();
    for folder in env::home_dir().iter().chain([&setup.root]) {
        let path = folder.join(FILE_NAME);
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let failure = |cause: String| Failure::usage(format!("cannot read {}", path.display())).detail(cause);
        if text.contains(&0) {
            return Err(failure("it is not plain text; it may be UTF-16".into()).help("save it as UTF-8").into());
        }
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        // Editors save UTF-8, and Java's own format is Latin-1. The JDK's resource bundles take both in this way.
        let encoding = if str::from_utf8(text).is_ok() { UTF_8 } else { WINDOWS_1252 };
        let read = PropertiesIter::new_with_encoding(text, encoding).read_into(|key, value| {
            keys.insert(key, value);
        });
        read.map_err(|error| failure(error.to_string()).help("correct that line"))?;
    }
    keys.retain(|key, _| key != "root.dir" || store_is_default);
    keys.iter().try_for_each(|(key, value)| apply(setup, key, value.trim()))
}

/// Applies the Maven plugin's `xargs`.
pub fn configure_from_list(setup: &mut Setup, list: &str) -> Result<()> {
    list.split(',')
        .filter_map(|pair| pair.split_once('='))
        .try_for_each(|(key, value)| apply(setup, key.trim(), value.trim()))
}

fn apply(setup: &mut Setup, key: &str, value: &str) -> Result<()> {
    let wrong = |what: &str| Failure::usage(format!("`{key}` of {FILE_NAME} must be {what}, not `{value}`"));
    let switch = || value.to_lowercase().parse::<bool>().map_err(|_| wrong("true or false"));
    let pattern = || match Regex::new(value) {
        Ok(_) => Ok((!value.is_empty()).then(|| value.to_owned())),
        Err(error) => Err(wrong("a regular expression without look-around").detail(error.to_string())),
    };
    let prefixes = || value.split(':').map(str::trim).filter(|prefix| !prefix.is_empty()).map(Into::into).collect();
    let (options, rules) = (&mut setup.options, &mut setup.ekstazi);
    match key {
        "root.dir" => {
            let folder = value.strip_prefix("file:").unwrap_or(value);
            if !folder.is_empty() {
                setup.store_dir = place::own_folder(&setup.root.join(folder));
            }
        }
        "force.all" => options.all |= switch()?,
        "hash.without.debuginfo" => options.line_numbers |= !switch()?,
        "x.dependencies.save" | "x.instrument.code" => options.no_collect |= !switch()?,
        "x.enabled" if !switch()? => (options.all, options.no_collect) = (true, true),
        "dependencies.append" => rules.append = switch()?,
        "dependencies.ignored.paths" => rules.ignored_urls = pattern()?,
        "dependencies.nio.excludes" => rules.excluded_paths = pattern()?,
        "dependencies.nio.includes" => rules.included_paths = pattern()?,
        "selection.includes" => rules.selected = prefixes(),
        "selection.excludes" => rules.exempt = prefixes(),
        _ => {}
    }
    Ok(())
}

impl Rules {
    pub fn always_runs(&self, test: &str) -> bool {
        let has = |prefixes: &[String]| prefixes.iter().any(|prefix| test.starts_with(prefix));
        has(&self.exempt) || !self.selected.is_empty() && !has(&self.selected)
    }

    /// Tells the dependencies to leave out.
    pub fn filter<'a>(&self, root: &'a Path, class_path: &'a ClassPath) -> Result<impl Fn(&Dependency) -> bool + 'a> {
        let compile = |pattern: &Option<String>| pattern.as_deref().map(Regex::new).transpose();
        let (urls, excluded, included) =
            (compile(&self.ignored_urls)?, compile(&self.excluded_paths)?, compile(&self.included_paths)?);
        Ok(move |dependency: &Dependency| {
            let is_file = dependency.kind.is_about_path();
            let matches = |regex: &Regex| regex.is_match(&root.join(&dependency.name).to_string_lossy());
            is_file && (excluded.as_ref().is_some_and(matches) || !included.as_ref().is_none_or(matches))
                || urls
                    .as_ref()
                    .is_some_and(|urls| url(dependency, root, class_path).is_some_and(|url| urls.is_match(&url)))
        })
    }
}

/// None for what is not a file or inside one.
fn url(Dependency { kind, name }: &Dependency, root: &Path, class_path: &ClassPath) -> Option<String> {
    let (place, entry) = match kind {
        kind if kind.is_about_path() => return Some(file_url(&root.join(name))),
        Kind::Class | Kind::Lines | Kind::Library | Kind::Shape | Kind::Declarations | Kind::Method => {
            (class_path.place_of(class_of(name))?, class_file(class_of(name)))
        }
        Kind::Resource => (class_path.places().iter().find(|place| !place.variants(name).is_empty())?, name.clone()),
        _ => return None,
    };
    let file = file_url(&place.file_of(&entry));
    Some(if place.is_jar() && *kind != Kind::Library { format!("jar:{file}!/{entry}") } else { file })
}

fn file_url(path: &Path) -> String {
    let path: PathBuf = path.components().collect();
    format!("file:{}", path.to_string_lossy().replace('%', "%25").replace(' ', "%20").replace('\n', "%0A"))
}

/// A `.clz` file. Its checksums are the first 32 bits of Sievert's, summed where several facts have one URL.
pub fn text<'a>(facts: impl Iterator<Item = &'a Fact>, root: &Path, class_path: &ClassPath) -> String {
    let mut lines: BTreeMap<String, u32> = BTreeMap::new();
    for Fact { dependency, checksum: Checksum([a, b, c, d, ..]) } in facts {
        if let Some(sum) = url(dependency, root, class_path).map(|url| lines.entry(url).or_default()) {
            *sum = sum.wrapping_add(u32::from_be_bytes([*a, *b, *c, *d]));
        }
    }
    // The checksum of what is absent is 0, for which Ekstazi writes -1.
    let line = |(url, sum)| format!("{url} _ {}\n", if sum == 0 { -1 } else { i64::from(sum) });
    lines.into_iter().map(line).fold("# 1\n".to_owned(), |text, line| text + &line)
}
