//! How a build tool is about to start its test JVMs: all that is known of a run before it happens.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::option_files::{self, expand_argument_files, expand_vm_options_files, split_vm_options};
use super::{jdk, lines};
use sievert_model::record::{Checksum, Suite};

/// A hook's description, as sent. It may hold secrets, so it is never saved.
#[derive(Debug, Default)]
pub struct Request {
    pub module: PathBuf,
    pub suite: String,
    pub java: PathBuf,
    pub dir: Option<PathBuf>,
    pub paths: Vec<String>,
    pub options: Vec<String>,
    pub properties: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    /// Whatever else decides which methods of a class run, or how.
    pub settings: Vec<String>,
    pub tool_dirs: Vec<PathBuf>,
    pub offer: Offer,
    /// Why no agent can follow this launch.
    pub unsupported: Option<String>,
    /// The build has turned selection off.
    pub off: bool,
    pub all: bool,
    /// The hook only wants the answer; nothing will run.
    pub predict: bool,
    /// Keys of `.ekstazirc`, as `key=value,key=value`.
    pub ekstazi: String,
}

/// The tests that a launch would run, and the manner of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Offer {
    /// None where only the JVM finds out, as with TestNG's suite files.
    pub classes: Option<Vec<String>>,
    /// They are all the tests of the suite, unless there are filters.
    pub exhaustive: bool,
    /// They were found by their names, so some may hold no test.
    pub scanned: bool,
    /// The user asked for tests by these patterns.
    pub filters: Vec<String>,
    /// A filter may name a method as well as a class, as in Gradle.
    pub ambiguous_filters: bool,
    /// Only some methods of a class run.
    pub partial: bool,
    pub isolated: bool,
    /// A failure makes the runner pass over other tests.
    pub stops_early: bool,
    /// The build has chosen the order of the classes.
    pub ordered: bool,
    /// The step of the build that judges coverage, to which a skipped test would add nothing.
    pub coverage_gate: Option<String>,
    pub evidence: Evidence,
    /// For the Java API, when its JVM started, in milliseconds since 1970.
    pub api_since: Option<u64>,
}

/// What tells the outcomes of a launch that no agent watches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Evidence {
    #[default]
    None,
    /// It is 0 only if every test passed.
    ExitStatus,
    /// A folder of JUnit XML files.
    Reports(PathBuf),
}

/// A request with values reduced to checksums, and paths relative to the root where they lie under it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub offer: Offer,
    pub jdk: PathBuf,
    pub dir: PathBuf,
    pub paths: Vec<PathBuf>,
    pub modular: bool,
    /// Agents and boot classes, which get no probes.
    pub preloaded: Vec<PathBuf>,
    pub tool_dirs: Vec<PathBuf>,
    pub options: Checksum,
    pub settings: Checksum,
    pub properties: BTreeMap<String, Checksum>,
    pub variables: BTreeMap<String, Checksum>,
}

/// JVM options whose value is the next argument.
pub const OPTIONS_WITH_VALUE: &[&str] = &[
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--patch-module",
    "--add-modules",
    "--limit-modules",
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--enable-native-access",
];

impl Request {
    pub fn parse(text: &str) -> Result<Self> {
        let mut request = Self::default();
        for line in text.split_terminator('\n') {
            let fields = lines::fields(line);
            let fields: Vec<&str> = fields.iter().map(AsRef::as_ref).collect();
            let offer = &mut request.offer;
            match fields[..] {
                ["module", path] => request.module = path.into(),
                ["suite", name] => request.suite = name.into(),
                ["java", path] => request.java = path.into(),
                ["dir", path] => request.dir = Some(path.into()),
                ["path", paths] => request.paths.push(paths.into()),
                ["option", option] => request.options.push(option.into()),
                ["arg-line", line] => request.options.extend(split(line)),
                ["property", name, value] => drop(request.properties.insert(name.into(), value.into())),
                ["variable", name, value] => drop(request.variables.insert(name.into(), value.into())),
                ["setting", name, value] => request.settings.push(format!("{name}={value}")),
                ["tool-dir", path] => request.tool_dirs.push(path.into()),
                ["listed"] => drop(offer.classes.get_or_insert_default()),
                ["test", class] => offer.classes.get_or_insert_default().push(class.into()),
                ["exhaustive"] => (offer.exhaustive, offer.classes) = (true, Some(Vec::new())),
                ["ambiguous-filters"] => offer.ambiguous_filters = true,
                ["scanned"] => offer.scanned = true,
                ["filter", ""] => {}
                ["filter", pattern] => offer.filters.push(pattern.into()),
                ["partial"] => offer.partial = true,
                ["isolated"] => offer.isolated = true,
                ["stops-early"] => offer.stops_early = true,
                ["ordered"] => offer.ordered = true,
                ["coverage-gate", step] => offer.coverage_gate = Some(step.into()),
                ["reports", folder] => offer.evidence = Evidence::Reports(folder.into()),
                ["api", since] => offer.api_since = Some(since.parse()?),
                ["unsupported", reason] => request.unsupported = Some(reason.into()),
                ["off"] => request.off = true,
                ["all"] => request.all = true,
                ["predict"] => request.predict = true,
                ["ekstazi", keys] => request.ekstazi = keys.into(),
                _ => bail!(
                    "the hook sent `{}`, which this Sievert does not know; use jars of its own version",
                    fields[0]
                ),
            }
        }
        Ok(request)
    }

    pub fn suite(&self, root: &Path) -> Suite {
        Suite { module: module_name(root, &self.module), name: self.suite.clone() }
    }

    pub fn resolve(self, root: &Path) -> Result<Launch> {
        let Self { mut properties, variables, .. } = self;
        let dir = self.dir.unwrap_or(self.module);
        let root_text = root.to_string_lossy();
        let portable = |value: &str| Checksum::of(value.replace(root_text.as_ref(), "${root}"));
        let from_variable = |name: &str| variables.get(name).map(|value| split_vm_options(value)).unwrap_or_default();
        // In the order in which the JVM takes them. Only its launcher knows argument files.
        let given = [
            from_variable("JAVA_TOOL_OPTIONS"),
            expand_argument_files([from_variable("JDK_JAVA_OPTIONS"), self.options].concat(), &dir)?,
            from_variable("_JAVA_OPTIONS"),
        ];
        let mut given = expand_vm_options_files(given.concat(), &dir)?.into_iter();

        let mut options = option_files::implicit(&dir)?;
        for (name, value) in &properties {
            options.extend(option_files::named_by_property(name, value, &dir)?);
        }
        let mut modules = Vec::new();
        let mut preloaded = Vec::new();
        while let Some(mut option) = given.next() {
            if OPTIONS_WITH_VALUE.contains(&option.as_str()) {
                option = format!("{option}={}", given.next().unwrap_or_default());
            }
            let (name, value) = option.split_once('=').unwrap_or((&option, ""));
            if let Some(property) = name.strip_prefix("-D") {
                // A runner sets its own properties once the JVM is up, so they win; the first value may be read too.
                let values = properties.entry(property.to_owned());
                values.and_modify(|others| *others = format!("{value}\0{others}")).or_insert_with(|| value.to_owned());
                options.extend(option_files::named_by_property(property, value, &dir)?);
                continue;
            }
            match name {
                "-p" | "--module-path" | "--upgrade-module-path" => {
                    modules.extend(split_path(value, &dir).into_iter().flat_map(modules_in));
                    continue;
                }
                "--patch-module" => {
                    drop(modules.splice(..0, split_path(value.split_once('=').unwrap_or_default().1, &dir)))
                }
                _ if name.starts_with("-javaagent:") && name.contains("sievert-agent") => continue,
                _ if name.starts_with("-javaagent:") || name.starts_with("-Xbootclasspath") => {
                    preloaded.extend(split_path(name.split_once(':').unwrap_or_default().1, &dir));
                }
                _ => {}
            }
            options.push(portable(&option));
            options.extend(option_files::named_by_option(name, value, &dir)?);
        }

        let modular = !modules.is_empty();
        let paths = modules.into_iter().chain(self.paths.iter().flat_map(|paths| split_path(paths, &dir)));
        let paths: Vec<_> = paths.map(|path| relative(root, &path)).collect();
        properties.retain(|name, _| !name.starts_with("sievert.") && !name.starts_with("ekstazi."));
        properties.insert("java.class.path".into(), format!("{paths:?}"));
        let search_path = variables.get("PATH").cloned().unwrap_or_default();
        let checksums = |values: &BTreeMap<String, String>| {
            values.iter().map(|(name, value)| (name.clone(), portable(value))).collect()
        };
        Ok(Launch {
            offer: self.offer,
            jdk: jdk::home(&self.java, search_path.as_ref())?,
            dir: relative(root, &dir),
            paths,
            modular,
            preloaded: preloaded.iter().map(|path| relative(root, path)).collect(),
            tool_dirs: self.tool_dirs,
            options: Checksum::of_parts(options),
            settings: Checksum::of_parts(self.settings.iter().map(|setting| portable(setting))),
            properties: checksums(&properties),
            variables: checksums(&variables),
        })
    }
}

pub fn module_name(root: &Path, folder: &Path) -> String {
    relative(root, folder).to_string_lossy().into_owned()
}

/// `path` as seen from `root` if it lies under it, even through a link; otherwise as it is.
pub fn relative(root: &Path, path: &Path) -> PathBuf {
    let under_root = |path: &Path| Some(path.strip_prefix(root).ok()?.components().collect::<PathBuf>());
    // The outermost folder that leads into the root: links further down are the project's own.
    let through_link = || {
        let mut folders: Vec<_> = path.ancestors().collect();
        folders.reverse();
        let named = folders.into_iter().filter(|folder| !folder.as_os_str().is_empty());
        let (link, _) =
            named.map_while(|it| Some((it, fs::canonicalize(it).ok()?))).find(|(_, target)| target == root)?;
        Some(path.strip_prefix(link).ok()?.to_owned())
    };
    match under_root(path).or_else(through_link) {
        Some(inside) if inside.as_os_str().is_empty() => ".".into(),
        Some(inside) => inside,
        None => path.components().collect(),
    }
}

/// Text that cannot be split still counts, as one argument.
fn split(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| vec![line.to_owned()])
}

/// A class path's entries, with `lib/*` standing for the jars in `lib`.
pub fn split_path(paths: &str, dir: &Path) -> Vec<PathBuf> {
    let expand = |entry: &str| match entry.strip_suffix('*') {
        Some(folder) => {
            let is_jar =
                |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar"));
            children(&dir.join(folder)).into_iter().filter(is_jar).collect()
        }
        None => vec![dir.join(entry)],
    };
    if paths.is_empty() { Vec::new() } else { paths.split(':').flat_map(expand).collect() }
}

fn modules_in(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() && !path.join("module-info.class").exists() { children(&path) } else { vec![path] }
}

/// In the order of the file system, which is the one that the JVM takes.
fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
