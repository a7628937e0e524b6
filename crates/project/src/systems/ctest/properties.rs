//! A test as CTest lists it, and what its properties mean to Sievert's own judge.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use sievert_model::test::{CTestRules, Convention, Invocation, Oracle, Rules, Step};

use super::pattern;
use crate::systems::environment::Environment;

/// These only describe a test, or say when it may start.
const NO_PART_IN_VERDICT: [&str; 9] = [
    "ATTACHED_FILES",
    "ATTACHED_FILES_ON_FAIL",
    "COST",
    "DEF_SOURCE_LINE",
    "LABELS",
    "MEASUREMENT",
    "PROCESSORS",
    "RESOURCE_LOCK",
    "RUN_SERIAL",
];

/// Sievert's own judge follows these. A test with any other is left to CTest.
const UNDERSTOOD: [&str; 14] = [
    "DEPENDS",
    "ENVIRONMENT",
    "ENVIRONMENT_MODIFICATION",
    "FAIL_REGULAR_EXPRESSION",
    "FIXTURES_CLEANUP",
    "FIXTURES_REQUIRED",
    "FIXTURES_SETUP",
    "PASS_REGULAR_EXPRESSION",
    "REQUIRED_FILES",
    "SKIP_REGULAR_EXPRESSION",
    "SKIP_RETURN_CODE",
    "TIMEOUT",
    "WILL_FAIL",
    "WORKING_DIRECTORY",
];

#[derive(Deserialize)]
pub struct DeclaredTest {
    pub name: String,
    /// Empty if CTest has not found the program.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl DeclaredTest {
    fn value(&self, name: &str) -> &Value {
        self.properties.iter().find(|property| property.name == name).map_or(&Value::Null, |property| &property.value)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.value(name).as_bool() == Some(true)
    }

    pub fn strings(&self, name: &str) -> Vec<&str> {
        self.value(name).as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    pub fn cost(&self) -> f64 {
        self.value("COST").as_f64().unwrap_or(0.0)
    }

    pub fn own_timeout(&self) -> Option<Duration> {
        let seconds = self.value("TIMEOUT").as_f64().filter(|seconds| *seconds > 0.0)?;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    pub fn relative_folder(&self) -> Option<PathBuf> {
        self.value("WORKING_DIRECTORY").as_str().map(PathBuf::from).filter(|folder| folder.is_relative())
    }

    fn decisive(&self) -> impl Iterator<Item = &Property> {
        self.properties.iter().filter(|property| !NO_PART_IN_VERDICT.contains(&property.name.as_str()))
    }

    /// All that may decide its verdict, understood or not. `resources` is the file that describes what tests can reserve.
    pub fn terms(&self, resources: &str) -> String {
        let properties: Vec<_> = self.decisive().map(|property| (&property.name, &property.value)).collect();
        let resources = if self.value("RESOURCE_GROUPS").is_null() { "" } else { resources };
        json!([properties, resources]).to_string()
    }

    /// CTest fails a test that it cannot start, whatever the rules for its status are. That is settled once and for all
    /// unless other tests run first, since they may make or remove what it needs.
    pub fn doubt_after_others(&self, build_folder: &Path) -> Option<String> {
        let lenient = ["WILL_FAIL", "FAIL_REGULAR_EXPRESSION", "PASS_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION"];
        let is_lenient = lenient.iter().any(|name| !self.value(name).is_null());
        let lacks_folder = !build_folder.join(self.value("WORKING_DIRECTORY").as_str().unwrap_or(".")).is_dir();
        let may_not_start = !self.strings("REQUIRED_FILES").is_empty() || is_lenient && lacks_folder;
        may_not_start.then(|| "needs files that another test may make".to_owned())
    }

    /// The test's command with its rules, and what was not understood of them. CTest's own environment is `of_ctest`
    /// where a command's is `base`.
    pub fn step(
        &self,
        build_folder: &Path,
        of_ctest: &Environment,
        base: &Environment,
        default_timeout: Option<Duration>,
    ) -> (Step, Option<String>) {
        let mut doubts = Vec::new();
        for property in self.decisive().filter(|property| !UNDERSTOOD.contains(&property.name.as_str())) {
            doubts.push(format!("has the property {}", property.name));
        }
        // CTest's list has this character in place of each byte that is not UTF-8.
        if self.command.iter().chain([&self.terms("")]).any(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
            doubts.push("is described by text that is not UTF-8".into());
        }
        let mut argv = self.command.clone();
        if argv.is_empty() {
            doubts.push("names a program that the build has not made".into());
            argv.push(format!("./{}", self.name));
        }

        let mut patterns = |name| {
            let mut translations = Vec::new();
            for text in self.strings(name) {
                match pattern::translated(text) {
                    Some(translation) => translations.push(translation),
                    None => doubts.push(format!("has the pattern `{text}`")),
                }
            }
            translations
        };
        let rules = CTestRules {
            will_fail: self.flag("WILL_FAIL"),
            pass: patterns("PASS_REGULAR_EXPRESSION"),
            fail: patterns("FAIL_REGULAR_EXPRESSION"),
            skip: patterns("SKIP_REGULAR_EXPRESSION"),
            skip_status: self.value("SKIP_RETURN_CODE").as_i64().map(|status| status as i32),
        };
        let is_unlimited = self.value("TIMEOUT").as_f64() == Some(0.0);
        let timeout = if is_unlimited { None } else { self.own_timeout().or(default_timeout) };

        let folder = build_folder.join(self.value("WORKING_DIRECTORY").as_str().unwrap_or("."));
        let mut invocation = Invocation::new(argv, folder.components().as_path());
        match self.environment(of_ctest) {
            Ok(environment) => invocation.env = environment.changes_from(base),
            Err(change) => doubts.push(format!("has the ENVIRONMENT_MODIFICATION `{change}`")),
        }
        let oracle = Oracle::Suite(Rules { convention: Convention::CTest(rules), timeout });
        (Step { invocation, oracle, requires: Vec::new() }, doubts.into_iter().next())
    }

    /// The error is a modification that is not understood.
    fn environment(&self, of_ctest: &Environment) -> Result<Environment, &str> {
        let mut given = of_ctest.clone();
        for setting in self.strings("ENVIRONMENT") {
            match setting.split_once('=') {
                Some((name, value)) => given.change(name, Some(value.to_owned())),
                None => given.change(setting, None),
            }
        }
        let mut modified = given.clone();
        for change in self.strings("ENVIRONMENT_MODIFICATION") {
            let (name, rest) = change.split_once('=').ok_or(change)?;
            let (operation, value) = rest.split_once(':').ok_or(change)?;
            let old = modified.0.get(name).map_or("", String::as_str);
            let between = |separator| if old.is_empty() { "" } else { separator };
            let is_joining = operation.ends_with("pend");
            // Whether that brings the old value back depends on CTest's version.
            if is_joining && !modified.0.contains_key(name) && given.0.contains_key(name) {
                return Err(change);
            }
            let new = match operation {
                "reset" => given.0.get(name).cloned(),
                "unset" => None,
                "set" => Some(value.to_owned()),
                "string_append" => Some([old, value].concat()),
                "string_prepend" => Some([value, old].concat()),
                "path_list_append" => Some([old, between(":"), value].concat()),
                "path_list_prepend" => Some([value, between(":"), old].concat()),
                "cmake_list_append" => Some([old, between(";"), value].concat()),
                "cmake_list_prepend" => Some([value, between(";"), old].concat()),
                _ => return Err(change),
            };
            modified.change(name, new);
        }
        modified.change("CTEST_RESOURCE_GROUP_COUNT", None);
        Ok(modified)
    }
}
