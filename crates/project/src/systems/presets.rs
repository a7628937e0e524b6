//! CMake presets: which one set up a build folder, and what it and its test preset add to the folder's cache.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Map, Value};
use sievert_model::failure::Failure;

use super::environment::Environment;

static MACRO: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(env|penv|)\{([^}]*)\}").expect("a fixed pattern"));
/// Presets that inherit from each other in a circle, or variables that do, are CMake's to complain of.
const DEEPEST: usize = 16;

/// The fields of a test preset that choose tests, with CTest's flag for each.
const FILTERS: [(&str, &str); 8] = [
    ("/filter/include/name", "-R"),
    ("/filter/include/label", "-L"),
    ("/filter/include/index", "-I"),
    ("/filter/exclude/name", "-E"),
    ("/filter/exclude/label", "-LE"),
    ("/filter/exclude/fixtures/any", "-FA"),
    ("/filter/exclude/fixtures/setup", "-FS"),
    ("/filter/exclude/fixtures/cleanup", "-FC"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    include: Vec<String>,
    configure_presets: Vec<Value>,
    build_presets: Vec<Value>,
    test_presets: Vec<Value>,
}

impl File {
    /// Each preset is given the field `fileDir`, which holds `home`, for the macro of that name.
    fn read(path: &Path, home: &Path) -> Result<Self, Failure> {
        let text = fs::read_to_string(path).map_err(|error| unreadable(path, error))?;
        let json = text.trim_start_matches('\u{feff}');
        let mut file: Self = serde_json::from_str(json).map_err(|error| unreadable(path, error))?;
        let lists = [&mut file.configure_presets, &mut file.build_presets, &mut file.test_presets];
        for preset in lists.into_iter().flatten().filter_map(Value::as_object_mut) {
            preset.insert("fileDir".into(), home.to_string_lossy().into());
        }
        Ok(file)
    }
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("cannot read the presets in {}: {error}", path.display()))
        .help("`cmake --list-presets` checks them")
}

/// The presets of a project that are not hidden, with what they inherit filled in.
pub struct Presets {
    source: PathBuf,
    configure: Vec<Value>,
    build: Vec<Value>,
    test: Vec<Value>,
}

/// What a test preset adds to CTest's command.
#[derive(Default)]
pub struct TestPreset {
    pub env: Vec<(String, Option<String>)>,
    /// CTest's flags for choosing tests.
    pub filters: Vec<String>,
    /// Its other flags.
    pub flags: Vec<String>,
    pub timeout: Option<Duration>,
    pub repeats: bool,
}

impl Presets {
    pub fn read(source: &Path) -> Result<Self> {
        let mut all = File::default();
        let mut seen = HashSet::new();
        let mut pending = ["CMakePresets.json", "CMakeUserPresets.json"].map(|name| source.join(name)).to_vec();
        pending.retain(|path| path.is_symlink() || path.exists());
        while let Some(path) = pending.pop() {
            if !seen.insert(path.canonicalize().map_err(|error| unreadable(&path, error))?) {
                continue;
            }
            let home = path.parent().unwrap_or(source);
            let file = File::read(&path, home)?;
            let preset = serde_json::json!({ "fileDir": home.to_string_lossy() });
            let macros = Macros { source, preset: &preset, base: &Environment::of_sievert() };
            pending.extend(file.include.iter().map(|name| home.join(macros.expand(name))));
            all.configure_presets.extend(file.configure_presets);
            all.build_presets.extend(file.build_presets);
            all.test_presets.extend(file.test_presets);
        }
        Ok(Self {
            source: source.to_owned(),
            configure: completed(&all.configure_presets),
            build: completed(&all.build_presets),
            test: completed(&all.test_presets),
        })
    }

    /// The build folder of a configure preset.
    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        let preset = named(&self.configure, name)?;
        let macros = Macros { source: &self.source, preset, base: &Environment::of_sievert() };
        Some(tidied(&self.source.join(macros.expand(preset["binaryDir"].as_str()?))))
    }

    /// The configure preset that has set up `folder`, whose cache has the values that `cached` gives.
    pub fn of_folder(&self, folder: &Path, cached: &dyn Fn(&str) -> Option<String>) -> Option<&str> {
        let is_there = |preset: &&Value| self.folder(name_of(preset)).is_some_and(|its| its == tidied(folder));
        // Several presets may share a folder, and the user may have set it up without any.
        let candidates = self.configure.iter().filter(is_there);
        let agreeing = candidates.filter_map(|preset| Some((agreement(preset, cached)?, preset)));
        // Of equals, `max_by_key` gives the last, and the first is wanted.
        let (_, best) = agreeing.rev().max_by_key(|(count, _)| *count)?;
        Some(name_of(best))
    }

    /// For the name of a build preset or a configure preset: the configure preset, and the configuration that is built.
    pub fn of_command(&self, name: &str) -> Option<(&str, Option<&str>)> {
        match named(&self.build, name) {
            Some(build) => Some((build["configurePreset"].as_str()?, build["configuration"].as_str())),
            None => Some((name_of(named(&self.configure, name)?), None)),
        }
    }

    /// The test preset of a configure preset: the one of the same name, or else the only one.
    fn test_of(&self, configure: &str) -> Option<&Value> {
        let own: Vec<&Value> = self.test.iter().filter(|preset| preset["configurePreset"] == configure).collect();
        match own.as_slice() {
            [only] => Some(only),
            _ => own.into_iter().find(|preset| name_of(preset) == configure),
        }
    }

    pub fn test_name(&self, configure: &str) -> Option<&str> {
        self.test_of(configure).map(name_of)
    }

    /// The configuration that the tests of a configure preset are meant for.
    pub fn tested_configuration(&self, configure: &str) -> Option<&str> {
        self.test_of(configure)?["configuration"].as_str()
    }

    /// The variables that a configure preset sets, for a build in `folder`.
    pub fn variables(&self, configure: &str, folder: &Path) -> Vec<(String, String)> {
        let Some(preset) = named(&self.configure, configure) else { return Vec::new() };
        let variables = Macros { source: &self.source, preset, base: &Environment::of_sievert() }.variables();
        variables.into_iter().map(|(name, value)| (name, self.moved(&value, configure, folder))).collect()
    }

    /// Sievert may build elsewhere than the preset does.
    fn moved(&self, text: &str, configure: &str, folder: &Path) -> String {
        let Some(presets) = self.folder(configure).filter(|its| *its != self.source) else { return text.to_owned() };
        let pattern = format!("{}($|[/:; ])", regex::escape(&presets.to_string_lossy()));
        let pattern = Regex::new(&pattern).expect("an escaped pattern");
        pattern.replace_all(text, |found: &Captures| format!("{}{}", folder.display(), &found[1])).into_owned()
    }
}

/// How many more of a preset's variables agree with a cache than differ from it. `None` if most differ, or if the
/// cache lacks one: the preset has then not set it up.
fn agreement(preset: &Value, cached: &dyn Fn(&str) -> Option<String>) -> Option<u32> {
    let mut balance = 0;
    for (name, value) in preset["cacheVariables"].as_object().into_iter().flatten() {
        let wanted = match value.get("value").unwrap_or(value) {
            Value::Bool(flag) => flag.to_string().to_uppercase(),
            Value::String(text) if !text.contains('$') => text.clone(),
            _ => continue,
        };
        // CMake completes a relative path, such as a compiler's name.
        balance += if cached(name)?.ends_with(&wanted) { 1 } else { -1 };
    }
    u32::try_from(balance).ok()
}

/// How the tests of a configure preset are run, when it has been built in `folder` and commands get `base`.
pub fn for_tests(source: &Path, configure: &str, folder: &Path, base: &Environment) -> Result<TestPreset> {
    let presets = Presets::read(source)?;
    let (Some(parent), Some(test)) = (named(&presets.configure, configure), presets.test_of(configure)) else {
        return Ok(TestPreset::default());
    };
    let mut test = test.clone();
    test["generator"] = parent["generator"].clone();
    if test["inheritConfigureEnvironment"] != false {
        let mut inherited = Map::new();
        inherited.insert("environment".into(), parent.get("environment").cloned().unwrap_or(Map::new().into()));
        fill(&mut test, &inherited.into());
    }
    let macros = Macros { source, preset: &test, base };
    let moved = |text: String| presets.moved(&text, configure, folder);
    let text = |pointer: &str| Some(moved(macros.expand(test.pointer(pointer)?.as_str()?)));

    let env = macros.variables().into_iter().map(|(name, value)| (name, Some(moved(value)))).collect();
    let mut preset = TestPreset { env, ..TestPreset::default() };
    for (pointer, flag) in FILTERS {
        let range = test.pointer(pointer).filter(|value| value.is_object()).map(index_range);
        if let Some(value) = range.or(text(pointer)).filter(|value| !value.is_empty()) {
            preset.filters.extend([flag.to_owned(), value]);
        }
    }
    if test["filter"]["include"]["useUnion"] == true {
        preset.filters.extend(["--union".into(), "ON".into()]);
    }
    if let Some(file) = text("/execution/resourceSpecFile") {
        preset.flags.extend(["--resource-spec-file".into(), source.join(file).display().to_string()]);
    }
    for setting in test["overwriteConfigurationFile"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        preset.flags.extend(["--overwrite".into(), macros.expand(setting)]);
    }
    let execution = &test["execution"];
    if let Some(mode) = execution["repeat"]["mode"].as_str() {
        preset.flags.extend(["--repeat".into(), format!("{mode}:{}", execution["repeat"]["count"])]);
        preset.repeats = true;
    }
    preset.timeout = execution["timeout"].as_u64().filter(|seconds| *seconds > 0).map(Duration::from_secs);
    Ok(preset)
}

/// The argument of CTest's `-I`.
fn index_range(index: &Value) -> String {
    let range = ["start", "end", "stride"].map(|name| &index[name]);
    let numbers = range.into_iter().chain(index["specificTests"].as_array().into_iter().flatten());
    numbers.map(|number| number.as_i64().map_or(String::new(), |it| it.to_string())).collect::<Vec<_>>().join(",")
}

fn name_of(preset: &Value) -> &str {
    preset["name"].as_str().unwrap_or_default()
}

fn named<'a>(presets: &'a [Value], name: &str) -> Option<&'a Value> {
    presets.iter().find(|preset| name_of(preset) == name)
}

/// The presets that are not hidden, with what they inherit filled in.
fn completed(presets: &[Value]) -> Vec<Value> {
    let visible = presets.iter().filter(|preset| preset.is_object() && preset["hidden"] != true);
    visible.map(|preset| with_inheritance(preset, presets, 0)).collect()
}

fn with_inheritance(preset: &Value, all: &[Value], depth: usize) -> Value {
    let mut whole = preset.clone();
    let inherits = &preset["inherits"];
    let parents = inherits.as_array().map_or(std::slice::from_ref(inherits), Vec::as_slice);
    if depth < DEEPEST {
        for parent in parents.iter().filter_map(|name| named(all, name.as_str()?)) {
            fill(&mut whole, &with_inheritance(parent, all, depth + 1));
        }
    }
    whole
}

/// Gives `own` the fields of `inherited` that it lacks, at any depth.
fn fill(own: &mut Value, inherited: &Value) {
    let (Some(own), Some(inherited)) = (own.as_object_mut(), inherited.as_object()) else { return };
    for (name, value) in inherited {
        fill(own.entry(name).or_insert_with(|| value.clone()), value);
    }
}

/// Without `.` and `..`, as CMake has it.
fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// Expands macros such as `${sourceDir}` and `$env{HOME}` in the fields of one preset.
struct Macros<'a> {
    source: &'a Path,
    preset: &'a Value,
    /// The variables that the preset does not set itself.
    base: &'a Environment,
}

impl Macros<'_> {
    fn variables(&self) -> BTreeMap<String, String> {
        let settings = self.preset["environment"].as_object().into_iter().flatten();
        settings.filter_map(|(name, value)| Some((name.clone(), self.expand(value.as_str()?)))).collect()
    }

    fn expand(&self, text: &str) -> String {
        self.expand_within(text, 0)
    }

    fn expand_within(&self, text: &str, depth: usize) -> String {
        let field = |name: &str| self.preset[name].as_str().unwrap_or_default().to_owned();
        let value = |found: &Captures| match (&found[1], &found[2]) {
            ("", "sourceDir") => self.source.display().to_string(),
            ("", "sourceParentDir") => self.source.parent().unwrap_or(self.source).display().to_string(),
            ("", "sourceDirName") => self.source.file_name().unwrap_or_default().display().to_string(),
            ("", "presetName") => field("name"),
            ("", name @ ("generator" | "fileDir")) => field(name),
            ("", "hostSystemName") => "Linux".into(),
            ("", "dollar") => "$".into(),
            ("", "pathListSep") => ":".into(),
            ("", _) => found[0].to_owned(),
            (kind, name) => match self.preset["environment"][name].as_str() {
                Some(own) if kind == "env" && depth < DEEPEST => self.expand_within(own, depth + 1),
                _ => self.base.0.get(name).cloned().unwrap_or_default(),
            },
        };
        MACRO.replace_all(text, value).into_owned()
    }
}
