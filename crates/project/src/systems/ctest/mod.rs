//! Lists CTest's tests, and has it run them.

mod pattern;
mod properties;
mod stand_in;
mod transcript;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sievert_model::failure::Failure;
use sievert_model::test::{Invocation, Registration, Step, Test};

use self::properties::DeclaredTest;
use self::stand_in::{CTestConfiguration, StandIn};
use super::environment::Environment;
use super::frameworks::{FrameworkRunner, KnownFramework, RegisteredTests, TestFramework};
use super::harness::{DEFAULT_TIMEOUT, Harness, HarnessBatch, HarnessEntry, Occurrences, TestLinks, Transcript};
use super::presets::{self, TestPreset};
use super::{Ask, Choices, cmake};

pub const FRAMEWORK: TestFramework = TestFramework { marker: MARKER, list };

const MARKER: &str = "CTestTestfile.cmake";

/// What holds for all the tests of a build folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct CTestSettings {
    flags: Vec<String>,
    env: Vec<(String, Option<String>)>,
    /// For the tests that have no limit of their own.
    timeout: Option<Duration>,
    /// Whether a test may run several times for one verdict.
    repeats: bool,
    /// Whether `CTestCustom.cmake` names commands to run before or after the tests.
    has_custom_commands: bool,
}

#[derive(Deserialize)]
struct CTestList {
    tests: Vec<DeclaredTest>,
}

/// `source` is the root of the sources from which `folder` was built.
fn list(source: &Path, folder: &Path, choices: &Choices, ask: Ask) -> Result<RegisteredTests> {
    let configuration = CTestConfiguration::read(folder)?;
    let folder = configuration.folder.as_path();
    let base = Environment::of_commands(folder, ask)?;
    let preset = match &choices.preset {
        Some(name) => presets::for_tests(source, name, folder, &base)?,
        None => TestPreset::default(),
    };
    let mut flags = preset.flags;
    if let Some(name) = choices.configuration.clone().or(cmake::default_configuration(folder)?) {
        flags.extend(["-C".to_owned(), name]);
    }

    // CTest always makes this folder, and some projects' tests count on it.
    let temporary = folder.join("Testing/Temporary");
    fs::create_dir_all(&temporary).with_context(|| format!("cannot make {}", temporary.display()))?;
    let place = tempfile::Builder::new().prefix("sievert-").tempdir_in(temporary)?;
    let stand_in = StandIn::for_listing(place.path(), &configuration)?;
    let mut question = Invocation::new(["ctest", "--show-only=json-v1"], place.path());
    question.argv.extend(flags.iter().chain(&preset.filters).cloned());
    question.env.clone_from(&preset.env);
    let listing = parse(&ask(&question)?)?;
    let notes = stand_in.notes()?;

    let settings = CTestSettings {
        flags,
        env: preset.env,
        timeout: preset.timeout.or(configuration.timeout),
        repeats: preset.repeats,
        has_custom_commands: notes.has_custom_commands,
    };
    let (entries, declared) = entries(listing);
    let describer = Describer {
        shared_terms: vec![notes.version.clone(), settings.flags.join(" "), configuration.custom_checksum()?],
        shared_doubt: settings.unseen_work().or(settings.repeats.then_some("may be repeated")),
        steps: declared.iter().map(|test| test.step(folder, &notes.environment, &base, settings.timeout)).collect(),
        resources: notes.resources,
        declared,
    };
    let harness = Harness { tool: KnownFramework::CTest(settings), folder: folder.to_owned(), entries };
    let tests = (0..harness.entries.len()).map(|position| describer.test(&harness, position)).collect();
    Ok((harness, tests))
}

/// Describes each of CTest's tests as one that stands alone, with those that must run before and after it.
struct Describer {
    /// What may decide the verdict of every test.
    shared_terms: Vec<String>,
    /// Why no test can be left to Sievert's own judge.
    shared_doubt: Option<&'static str>,
    /// The text of the project's resource specification.
    resources: String,
    /// By position.
    declared: Vec<DeclaredTest>,
    /// By position: a test's own command, and what was not understood of it.
    steps: Vec<(Step, Option<String>)>,
}

impl Describer {
    fn test(&self, harness: &Harness, position: usize) -> Test {
        let before = harness.chain(position, |links| &links.after);
        let step_at = |position: usize| {
            let (step, _) = &self.steps[position];
            let fixtures = &harness.entries[position].links.fixtures;
            let requires = (0..before.len()).filter(|index| fixtures.contains(&before[*index])).collect();
            Step { requires, ..step.clone() }
        };
        let cleanups = harness.companions(&[position]).into_keys().filter(|other| !before.contains(other));
        Test {
            name: harness.entries[position].name.clone(),
            setup: before.iter().copied().map(step_at).collect(),
            step: step_at(position),
            cleanup: cleanups.map(|other| step_at(other).invocation).collect(),
            registration: Some(self.registration(harness, position, &before)),
        }
    }

    /// A test shares the terms and the doubts of those that run `before` it.
    fn registration(&self, harness: &Harness, position: usize, before: &[usize]) -> Registration {
        let mut terms = self.shared_terms.clone();
        let mut doubt = self.shared_doubt.map(String::from);
        for &member in before.iter().chain([&position]) {
            let declared = &self.declared[member];
            let (_, own_doubt) = &self.steps[member];
            terms.push(declared.terms(&self.resources));
            doubt = doubt.or(own_doubt.clone());
            if !harness.entries[member].links.after.is_empty() {
                doubt = doubt.or(declared.doubt_after_others(&harness.folder));
            }
        }
        let entry = &harness.entries[position];
        Registration {
            folder: harness.folder.clone(),
            name: entry.name.clone(),
            occurrence: entry.occurrence,
            terms,
            doubt,
        }
    }
}

/// The project's scripts may print before the list does.
fn parse(printed: &[u8]) -> Result<CTestList, Failure> {
    let start = printed.windows(3).rposition(|bytes| bytes == b"\n{\n").unwrap_or(0);
    serde_json::from_slice(&printed[start..]).map_err(|error| {
        Failure::usage(format!("cannot read CTest's list of tests; it needs CMake 3.14 or later: {error}"))
            .help("upgrade CMake, or name the tests yourself with --test CMD")
    })
}

/// The tests that are not disabled, in the order in which CTest would start them.
fn entries(listing: CTestList) -> (Vec<HarnessEntry>, Vec<DeclaredTest>) {
    let mut occurrences = Occurrences::default();
    let mut tests = Vec::new();
    for (number, declared) in listing.tests.into_iter().enumerate() {
        let entry = HarnessEntry {
            name: declared.name.clone(),
            occurrence: occurrences.next(&declared.name),
            number,
            program: declared.command.first().cloned(),
            own_timeout: declared.own_timeout(),
            relative_folder: declared.relative_folder(),
            links: TestLinks::default(),
        };
        if !declared.flag("DISABLED") {
            tests.push((entry, declared));
        }
    }
    tests.sort_by(|(_, a), (_, b)| b.cost().total_cmp(&a.cost()));
    let (mut entries, declared): (Vec<HarnessEntry>, Vec<DeclaredTest>) = tests.into_iter().unzip();
    for (entry, links) in entries.iter_mut().zip(links(&declared)) {
        entry.links = links;
    }
    (entries, declared)
}

/// In CTest's list, `DEPENDS` also holds the order that fixtures imply.
fn links(tests: &[DeclaredTest]) -> Vec<TestLinks> {
    let named = Index::new(tests, |test| vec![&test.name]);
    let setups = Index::new(tests, |test| test.strings("FIXTURES_SETUP"));
    let users = Index::new(tests, |test| test.strings("FIXTURES_REQUIRED"));
    let cleanups = Index::new(tests, |test| test.strings("FIXTURES_CLEANUP"));
    let links_of = |test: &DeclaredTest| {
        let required = test.strings("FIXTURES_REQUIRED");
        let after = named.find(&test.strings("DEPENDS"));
        let fixtures = setups.find(&required);
        let cleans_up_after = users.find(&test.strings("FIXTURES_CLEANUP"));
        let is_needed = |other: &usize| fixtures.contains(other) || !cleans_up_after.contains(other);
        let needs = after.iter().copied().filter(is_needed).collect();
        // A full run cleans up after a setup even if no test uses it.
        let cleanups = cleanups.find(&[required, test.strings("FIXTURES_SETUP")].concat());
        TestLinks { after, needs, fixtures, cleanups }
    };
    tests.iter().map(links_of).collect()
}

/// The positions of tests, by some names that each has.
struct Index<'a>(HashMap<&'a str, Vec<usize>>);

impl<'a> Index<'a> {
    fn new(tests: &'a [DeclaredTest], names: fn(&DeclaredTest) -> Vec<&str>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for (position, test) in tests.iter().enumerate() {
            for name in names(test) {
                index.entry(name).or_default().push(position);
            }
        }
        Self(index)
    }

    fn find(&self, names: &[&str]) -> Vec<usize> {
        let mut found: Vec<usize> = names.iter().filter_map(|name| self.0.get(name)).flatten().copied().collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

impl FrameworkRunner for CTestSettings {
    fn name(&self) -> &'static str {
        "CTest"
    }

    fn is_parallel_by_default(&self) -> bool {
        false
    }

    fn default_timeout(&self) -> Option<Duration> {
        self.timeout
    }

    fn unseen_work(&self) -> Option<&'static str> {
        self.has_custom_commands.then_some("runs between commands of CTestCustom.cmake")
    }

    fn prepare(&self, harness: &Harness, batch: &HarnessBatch) -> Result<(Invocation, Box<dyn Transcript>)> {
        let place = batch.scratch.join("ctest");
        fs::create_dir(&place)?;
        let mut invocation = Invocation::new(["ctest", "--verbose"], &place);
        invocation.argv.extend(self.flags.iter().cloned());
        let timeout = batch.timeout.or(self.timeout).unwrap_or(DEFAULT_TIMEOUT);
        invocation.argv.extend(["--timeout".to_owned(), timeout.as_secs_f64().to_string()]);
        if let Some(jobs) = batch.jobs {
            invocation.argv.extend(["--parallel".to_owned(), jobs.to_string()]);
        }
        if batch.fail_fast {
            invocation.argv.push("--stop-on-failure".into());
        }
        invocation.env.clone_from(&self.env);
        let hidden = stand_in::hide_from_ctest(&mut invocation);
        StandIn::for_batch(&place, &CTestConfiguration::read(&harness.folder)?, harness, batch, hidden.as_deref())?;
        Ok((invocation, Box::new(transcript::Verbose::new(harness, batch.tests, self.repeats))))
    }
}
