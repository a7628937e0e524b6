//! How a build tool is about to start its test JVMs: all that is known of a run before it happens.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::failure::Failure;
use sievert_model::record::{Checksum, Suite};

use super::option_files::{self, expand_argument_files, expand_vm_options_files, split_vm_options};
use super::{jdk, lines};

/// A hook's description, as sent. It may hold secrets, so it is never saved.
#[derive(Debug, Default)]
pub struct LaunchRequest {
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
    /// A folder of JUnit XML files that are no evidence.
    #[serde(default)]
    pub reports: Option<PathBuf>,
    /// For the Java API, when its JVM started, in milliseconds since 1970.
    pub api_since: Option<u64>,
}

impl Offer {
    /// The folder in which the skipped tests are to be reported as JUnit XML.
    pub fn report_folder(&self) -> Option<&PathBuf> {
        match &self.evidence {
            Evidence::Reports(folder) => Some(folder),
            Evidence::None | Evidence::ExitStatus => self.reports.as_ref(),
        }
    }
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
pub struct JvmLaunch {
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

impl LaunchRequest {
    /// Reads what a hook has sent, which is one fact a line.
    pub fn parse(text: &str) -> Result<Self> {
        let mut request = Self::default();
        for line in text.split_terminator('\n') {
            let fields = lines::fields(line);
            let fields: Vec<&str> = fields.iter().map(AsRef::as_ref).collect();
            request.read_fact(&fields)?;
        }
        Ok(request)
    }

    fn read_fact(&mut self, fields: &[&str]) -> Result<()> {
        let offer = &mut self.offer;
        match *fields {
            ["module", path] => self.module = path.into(),
            ["suite", name] => self.suite = name.into(),
            ["java", path] => self.java = path.into(),
            ["dir", path] => self.dir = Some(path.into()),
            ["path", paths] => self.paths.push(paths.into()),
            ["option", option] => self.options.push(option.into()),
            ["arg-line", line] => self.options.extend(split_arguments(line)),
            ["property", name, value] => _ = self.properties.insert(name.into(), value.into()),
            ["variable", name, value] => _ = self.variables.insert(name.into(), value.into()),
            ["setting", name, value] => self.settings.push(format!("{name}={value}")),
            ["tool-dir", path] => self.tool_dirs.push(path.into()),
            ["listed"] => _ = offer.classes.get_or_insert_default(),
            ["test", class] => offer.classes.get_or_insert_default().push(class.into()),
            ["exhaustive"] => {
                offer.exhaustive = true;
                offer.classes = Some(Vec::new());
            }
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
            ["skip-reports", folder] => offer.reports = Some(folder.into()),
            ["api", since] => offer.api_since = Some(since.parse()?),
            ["unsupported", reason] => self.unsupported = Some(reason.into()),
            ["off"] => self.off = true,
            ["all"] => self.all = true,
            ["predict"] => self.predict = true,
            ["ekstazi", keys] => self.ekstazi = keys.into(),
            _ => {
                // A hook may show only the message, so the remedy is part of it.
                let name = fields[0];
                let message =
                    format!("the hook sent `{name}`, which this Sievert does not know; use jars of its own version");
                return Err(Failure::usage(message).into());
            }
        }
        Ok(())
    }

    pub fn suite(&self, root: &Path) -> Suite {
        Suite { module: module_name(root, &self.module), name: self.suite.clone() }
    }

    /// Reduces it to what may be saved, for the project in `root`.
    pub fn resolve(mut self, root: &Path) -> Result<JvmLaunch> {
        // A build that calls Sievert itself has the token. Not even its checksum is to be kept.
        self.variables.remove(sievert_share::token::VARIABLE);
        let dir = self.dir.unwrap_or(self.module);
        let mut jvm = JvmOptions::new(root, &dir, self.properties)?;
        for option in all_options(self.options, &self.variables, &dir)? {
            jvm.add(&option)?;
        }
        let JvmOptions { checksums, mut properties, modules, preloaded, .. } = jvm;

        let modular = !modules.is_empty();
        let class_path = self.paths.iter().flat_map(|paths| split_path(paths, &dir));
        let paths: Vec<_> = modules.into_iter().chain(class_path).map(|path| relative(root, &path)).collect();
        properties.retain(|name, _| !name.starts_with("sievert.") && !name.starts_with("ekstazi."));
        properties.insert("java.class.path".into(), listed(&paths));

        let search_path = self.variables.get("PATH").map_or("", String::as_str);
        let by_checksum = |values: &BTreeMap<String, String>| {
            values.iter().map(|(name, value)| (name.clone(), portable_checksum(root, value))).collect()
        };
        Ok(JvmLaunch {
            offer: self.offer,
            jdk: jdk::home(&self.java, search_path.as_ref())?,
            dir: relative(root, &dir),
            paths,
            modular,
            preloaded: preloaded.iter().map(|path| relative(root, path)).collect(),
            tool_dirs: self.tool_dirs,
            options: Checksum::of_parts(checksums),
            settings: Checksum::of_parts(self.settings.iter().map(|setting| portable_checksum(root, setting))),
            properties: by_checksum(&properties),
            variables: by_checksum(&self.variables),
        })
    }
}

/// The options of the command line, the environment and the files that they name, in the order in which the JVM takes
/// them. One whose value is the next argument is joined to it by `=`.
fn all_options(command_line: Vec<String>, variables: &BTreeMap<String, String>, dir: &Path) -> Result<Vec<String>> {
    let from_variable = |name: &str| variables.get(name).map(|value| split_vm_options(value)).unwrap_or_default();
    // Only the JVM's launcher knows argument files.
    let for_launcher = expand_argument_files([from_variable("JDK_JAVA_OPTIONS"), command_line].concat(), dir)?;
    let given = [from_variable("JAVA_TOOL_OPTIONS"), for_launcher, from_variable("_JAVA_OPTIONS")].concat();

    let mut options = Vec::new();
    let mut arguments = expand_vm_options_files(given, dir)?.into_iter();
    while let Some(argument) = arguments.next() {
        if OPTIONS_WITH_VALUE.contains(&argument.as_str()) {
            options.push(format!("{argument}={}", arguments.next().unwrap_or_default()));
        } else {
            options.push(argument);
        }
    }
    Ok(options)
}

/// A JVM's options, sorted by how they count.
struct JvmOptions<'a> {
    root: &'a Path,
    /// The JVM's working folder.
    dir: &'a Path,
    /// The checksums of the options that count for every test, and of the files that they name.
    checksums: Vec<Checksum>,
    /// A property counts only for the tests that read it.
    properties: BTreeMap<String, String>,
    modules: Vec<PathBuf>,
    preloaded: Vec<PathBuf>,
}

impl<'a> JvmOptions<'a> {
    /// `properties` are those that the test runner sets.
    fn new(root: &'a Path, dir: &'a Path, properties: BTreeMap<String, String>) -> Result<Self> {
        let mut checksums = option_files::implicit(dir)?;
        for (name, value) in &properties {
            checksums.extend(option_files::named_by_property(name, value, dir)?);
        }
        Ok(Self { root, dir, checksums, properties, modules: Vec::new(), preloaded: Vec::new() })
    }

    fn add(&mut self, option: &str) -> Result<()> {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        if let Some(property) = name.strip_prefix("-D") {
            return self.add_property(property, value);
        }
        if matches!(name, "-p" | "--module-path" | "--upgrade-module-path") {
            self.modules.extend(split_path(value, self.dir).into_iter().flat_map(modules_in));
            return Ok(());
        }
        let is_agent = name.starts_with("-javaagent:");
        if is_agent && name.contains("sievert-agent") {
            return Ok(());
        }

        if name == "--patch-module" {
            // A patch hides the classes of the module itself, so it comes first.
            let (_module, patches) = value.split_once('=').unwrap_or_default();
            self.modules.splice(..0, split_path(patches, self.dir));
        } else if is_agent || name.starts_with("-Xbootclasspath") {
            let (_flag, paths) = name.split_once(':').unwrap_or_default();
            self.preloaded.extend(split_path(paths, self.dir));
        }
        self.checksums.push(portable_checksum(self.root, option));
        self.checksums.extend(option_files::named_by_option(name, value, self.dir)?);
        Ok(())
    }

    fn add_property(&mut self, name: &str, value: &str) -> Result<()> {
        // A runner sets its own properties once the JVM is up, so they win; the first value may be read too.
        let all_values = match self.properties.get(name) {
            Some(others) => format!("{value}\0{others}"),
            None => value.to_owned(),
        };
        self.properties.insert(name.to_owned(), all_values);
        self.checksums.extend(option_files::named_by_property(name, value, self.dir)?);
        Ok(())
    }
}

/// A checksum that stays the same when the project is moved from `root`.
fn portable_checksum(root: &Path, value: &str) -> Checksum {
    Checksum::of(value.replace(root.to_string_lossy().as_ref(), "${root}"))
}

/// Writes paths as `["a", "b"]`. The checksum of this text is stored, so its form must stay as it is.
fn listed(paths: &[PathBuf]) -> String {
    let quoted: Vec<String> = paths.iter().map(|path| quoted(path)).collect();
    format!("[{}]", quoted.join(", "))
}

fn quoted(path: &Path) -> String {
    let mut escaped = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        escaped += &chunk.valid().replace('\\', r"\\").replace('"', r#"\""#);
        for byte in chunk.invalid() {
            escaped += &format!(r"\x{byte:02X}");
        }
    }
    format!("\"{escaped}\"")
}

/// The name of the module in `folder`, which is its path from the project's root.
pub fn module_name(root: &Path, folder: &Path) -> String {
    relative(root, folder).to_string_lossy().into_owned()
}

/// `path` as seen from `root` if it lies under it, even through a link; otherwise as it is.
pub fn relative(root: &Path, path: &Path) -> PathBuf {
    let inside = match path.strip_prefix(root) {
        Ok(inside) => Some(inside.components().collect()),
        Err(_) => after_link_to(root, path),
    };
    match inside {
        Some(inside) if inside.as_os_str().is_empty() => ".".into(),
        Some(inside) => inside,
        None => path.components().collect(),
    }
}

/// The rest of `path` after the outermost folder that leads to `root`. Links further down are the project's own.
fn after_link_to(root: &Path, path: &Path) -> Option<PathBuf> {
    let folders: Vec<&Path> = path.ancestors().filter(|folder| !folder.as_os_str().is_empty()).collect();
    for folder in folders.into_iter().rev() {
        if fs::canonicalize(folder).ok()? == root {
            return Some(path.strip_prefix(folder).ok()?.to_owned());
        }
    }
    None
}

/// Text that cannot be split still counts, as one argument.
fn split_arguments(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| vec![line.to_owned()])
}

/// A class path's entries, with `lib/*` standing for the jars in `lib`.
pub fn split_path(paths: &str, dir: &Path) -> Vec<PathBuf> {
    if paths.is_empty() {
        return Vec::new();
    }
    let is_jar = |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar"));
    let mut entries = Vec::new();
    for entry in paths.split(':') {
        match entry.strip_suffix('*') {
            Some(folder) => entries.extend(children(&dir.join(folder)).into_iter().filter(is_jar)),
            None => entries.push(dir.join(entry)),
        }
    }
    entries
}

/// An entry of a module path is one module, or a folder of them.
fn modules_in(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() && !path.join("module-info.class").exists() { children(&path) } else { vec![path] }
}

/// In the order of the file system, which is the one that the JVM takes.
fn children(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;

    use super::*;

    #[test]
    fn the_stored_form_of_a_class_path_stays_as_it_is() {
        let paths = ["target/classes".into(), r#"é "a"\b.jar"#.into(), OsStr::from_bytes(b"\xff").into()];
        assert_eq!(listed(&paths), r#"["target/classes", "é \"a\"\\b.jar", "\xFF"]"#);
    }

    #[test]
    fn a_path_is_relative_through_a_link_to_the_root() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("root");
        let link = folder.path().join("link");
        fs::create_dir(&root).unwrap();
        std::os::unix::fs::symlink(&root, &link).unwrap();
        assert_eq!(relative(&root, &link.join("a/b")), Path::new("a/b"));
        assert_eq!(relative(&root, &link), Path::new("."));
        assert_eq!(relative(&root, folder.path()), folder.path());
    }
}
