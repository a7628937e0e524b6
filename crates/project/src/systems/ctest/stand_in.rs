//! A folder in which CTest is started instead of the build folder. Its scripts include the real ones, so CTest reads all
//! that the project says, while Sievert chooses the tests and can put a launcher before their commands.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use sievert_model::failure::Failure;
use sievert_model::record::Checksum;
use sievert_model::test::Invocation;

use super::MARKER;
use crate::systems::environment::Environment;
use crate::systems::harness::{Harness, HarnessBatch};

/// CTest reads the first of each pair that it finds.
const CONFIGURATION_FILES: [&str; 2] = ["CTestConfiguration.ini", "DartConfiguration.tcl"];
const CUSTOM_FILES: [&str; 2] = ["CTestCustom.cmake", "CTestCustom.ctest"];
/// It has CTest print a failed test's output once more, with nothing to tell it from CTest's own words.
const NOISY_VARIABLE: &str = "CTEST_OUTPUT_ON_FAILURE";

/// What CTest reads in a build folder before its tests.
pub struct CTestConfiguration {
    /// The build folder.
    pub folder: PathBuf,
    pub timeout: Option<Duration>,
    /// The configuration file, without the line that would send CTest back to the build folder.
    text: Vec<u8>,
    custom: Option<PathBuf>,
}

impl CTestConfiguration {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut configuration = Self { folder: folder.to_owned(), timeout: None, text: Vec::new(), custom: None };
        let whole = read_if_any(first_of(folder, CONFIGURATION_FILES)?.as_deref())?;
        for line in whole.split_inclusive(|byte| *byte == b'\n') {
            let text = String::from_utf8_lossy(line);
            match text.trim().split_once(':').map(|(key, value)| (key, value.trim())) {
                Some(("BuildDirectory", _)) => continue,
                Some(("TimeOut", value)) => configuration.timeout = whole_seconds(value),
                _ => {}
            }
            configuration.text.extend_from_slice(line);
        }
        configuration.custom = first_of(folder, CUSTOM_FILES)?;
        Ok(configuration)
    }

    pub fn custom_checksum(&self) -> Result<String> {
        let text = read_if_any(self.custom.as_deref())?;
        Ok(Checksum::of(text).to_string())
    }
}

/// The bytes of a file, or none if there is no file.
fn read_if_any(path: Option<&Path>) -> Result<Vec<u8>> {
    let Some(path) = path else { return Ok(Vec::new()) };
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// CTest reads only the digits at the start, and takes 0 for no limit.
fn whole_seconds(value: &str) -> Option<Duration> {
    let digits = value.split(|it: char| !it.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|seconds| *seconds > 0).map(Duration::from_secs)
}

fn first_of(folder: &Path, names: [&str; 2]) -> Result<Option<PathBuf>> {
    for path in names.map(|name| folder.join(name)) {
        if path.try_exists().with_context(|| format!("cannot look for {}", path.display()))? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// What the scripts learn from inside CTest while it lists the tests.
pub struct CTestNotes {
    pub version: String,
    pub environment: Environment,
    pub has_custom_commands: bool,
    /// The text of the project's resource specification.
    pub resources: String,
}

pub struct StandIn<'a> {
    place: &'a Path,
}

impl<'a> StandIn<'a> {
    pub fn for_listing(place: &'a Path, configuration: &CTestConfiguration) -> Result<Self> {
        Self::write(place, configuration, "set(sievert_is_listing TRUE)\n", include_str!("list.cmake"))
    }

    /// `hidden` is what [`hide_from_ctest`] has returned.
    pub fn for_batch(
        place: &'a Path,
        configuration: &CTestConfiguration,
        harness: &Harness,
        batch: &HarnessBatch,
        hidden: Option<&str>,
    ) -> Result<Self> {
        let mut script = include_str!("choose.cmake").to_owned();
        let mut properties = String::new();
        for (rank, &position) in batch.tests.iter().enumerate() {
            let entry = &harness.entries[position];
            let mut words = (batch.launcher)(position);
            // The launcher cannot search as CTest does, so it is given what CTest has found.
            if !words.is_empty() {
                words.extend(entry.program.clone());
            }
            let words: Vec<String> = words.iter().map(|word| quoted(word)).collect();
            let variable = quoted(&format!("sievert_chosen {} {}", entry.occurrence, entry.name));
            script += &format!("set({variable} {})\n", quoted(&words.join(" ")));

            let mut set = |property: &str, value: &str| {
                let name = quoted(&entry.name);
                properties += &format!("set_tests_properties({name} PROPERTIES {property} {})\n", quoted(value));
            };
            // CTest starts the test with the highest cost first.
            set("COST", &(batch.tests.len() - rank).to_string());
            // CTest would follow the path from the stand-in, where it is started.
            if let Some(folder) = &entry.relative_folder {
                set("WORKING_DIRECTORY", &harness.folder.join(folder).to_string_lossy());
            }
        }
        script += "subdirs(\"${sievert_folder}\")\n";
        script += &properties;
        let restore = hidden.map(|value| format!("set(ENV{{{NOISY_VARIABLE}}} {})\n", quoted(value)));
        Self::write(place, configuration, &restore.unwrap_or_default(), &script)
    }

    /// `start` comes before both scripts that CTest reads.
    fn write(place: &'a Path, configuration: &CTestConfiguration, start: &str, tests_script: &str) -> Result<Self> {
        let path = |path: &Path| quoted(&path.to_string_lossy());
        let start = format!(
            "set(sievert_folder {})\nset(sievert_place {})\nset(sievert_custom {})\n{start}{}",
            path(&configuration.folder),
            path(place),
            path(configuration.custom.as_deref().unwrap_or(Path::new(""))),
            include_str!("start.cmake")
        );
        fs::write(place.join(CONFIGURATION_FILES[0]), &configuration.text)?;
        fs::write(place.join(CUSTOM_FILES[0]), [&start, include_str!("custom.cmake")].concat())?;
        fs::write(place.join(MARKER), [&start, tests_script].concat())?;
        // A script's relative paths lead from here.
        for entry in fs::read_dir(&configuration.folder)? {
            let entry = entry?;
            let link = place.join(entry.file_name());
            if entry.file_name() != "Testing" && !link.exists() {
                symlink(entry.path(), link)?;
            }
        }
        Ok(Self { place })
    }

    pub fn notes(&self) -> Result<CTestNotes> {
        let read = |name: &str| fs::read(self.place.join(name));
        let noted = |name: &str| {
            read(name).map_err(|error| {
                Failure::usage(format!("CTest has not read the project's tests to the end: {error}"))
                    .help("`ctest -N` in the build folder shows what stops it")
            })
        };
        let has_custom_commands = match read("sievert-custom-commands") {
            Ok(_) => true,
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(error.into()),
        };
        Ok(CTestNotes {
            version: String::from_utf8(noted("sievert-version")?)?,
            environment: Environment::parse(&noted("sievert-environment")?),
            resources: String::from_utf8_lossy(&noted("sievert-resources")?).into_owned(),
            has_custom_commands,
        })
    }
}

/// Keeps a variable from CTest that would confuse what it prints. Returns its value, which the tests still get.
pub fn hide_from_ctest(invocation: &mut Invocation) -> Option<String> {
    let given = invocation.env.iter().rfind(|(name, _)| name == NOISY_VARIABLE).map(|(_, value)| value.clone());
    invocation.env.push((NOISY_VARIABLE.into(), None));
    given.unwrap_or_else(|| std::env::var(NOISY_VARIABLE).ok())
}

/// Any text as one argument in CMake's language.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        if matches!(character, '"' | '\\' | '$' | '@') {
            quoted.push('\\');
        }
        quoted.push(character);
    }
    quoted + "\""
}
