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

use self::properties::Declared;
use self::stand_in::{Configuration, StandIn};
use super::harness::{Batch, DEFAULT_TIMEOUT, Entry, Environment, Harness, Links, Occurrences, Tool, Transcript};
use super::presets::{self, TestPreset};
use super::{Ask, Choices, cmake};
use sievert_model::test::{Invocation, Registration, Step, Test};

pub const MARKER: &str = "CTestTestfile.cmake";

/// What holds for all the tests of a build folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct Settings {
    flags: Vec<String>,
    env: Vec<(String, Option<String>)>,
    /// For the tests that have no limit of their own.
    pub timeout: Option<Duration>,
    /// Whether a test may run several times for one verdict.
    repeats: bool,
    /// Whether `CTestCustom.cmake` names commands to run before or after the tests.
    pub has_custom_commands: bool,
}

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Declared>,
}

/// `source` is the root of the sources from which `folder` was built.
pub fn list(source: &Path, folder: &Path, choices: &Choices, ask: Ask) -> Result<(Harness, Vec<Test>)> {
    let configuration = Configuration::read(folder)?;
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

    let settings = Settings {
        flags,
        env: preset.env,
        timeout: preset.timeout.or(configuration.timeout),
        repeats: preset.repeats,
        has_custom_commands: notes.has_custom_commands,
    };
    let shared_terms = [notes.version.clone(), settings.flags.join(" "), configuration.custom_checksum()?];
    let repeats = settings.repeats.then_some("may be repeated");

    let (entries, declared) = entries(listing);
    let step_of = |it: &Declared| it.step(folder, &notes.environment, &base, settings.timeout);
    let steps: Vec<(Step, Option<String>)> = declared.iter().map(step_of).collect();
    let harness = Harness { tool: Tool::CTest(settings), folder: folder.to_owned(), entries };
    let mut tests = Vec::new();
    for (position, entry) in harness.entries.iter().enumerate() {
        let mut terms = shared_terms.to_vec();
        let mut doubt = harness.unseen_work().or(repeats).map(String::from);
        let chain = harness.chain(position, |links| &links.after);
        for &link in chain.iter().chain([&position]) {
            terms.push(declared[link].terms(&notes.resources));
            doubt = doubt.or(steps[link].1.clone());
            if !harness.entries[link].links.after.is_empty() {
                doubt = doubt.or(declared[link].doubt_after_others());
            }
        }
        let step_at = |link: usize| {
            let fixtures = &harness.entries[link].links.fixtures;
            let requires = (0..chain.len()).filter(|index| fixtures.contains(&chain[*index])).collect();
            Step { requires, ..steps[link].0.clone() }
        };
        let cleanups = harness.companions(&[position]).into_keys().filter(|other| !chain.contains(other));
        let name = entry.name.clone();
        tests.push(Test {
            name: name.clone(),
            setup: chain.iter().copied().map(step_at).collect(),
            step: step_at(position),
            cleanup: cleanups.map(|other| steps[other].0.invocation.clone()).collect(),
            registration: Some(Registration {
                folder: folder.into(),
                name,
                occurrence: entry.occurrence,
                terms,
                doubt,
            }),
        });
    }
    Ok((harness, tests))
}

/// The project's scripts may print before the list does.
fn parse(printed: &[u8]) -> Result<Listing> {
    let start = printed.windows(3).rposition(|bytes| bytes == b"\n{\n").unwrap_or(0);
    serde_json::from_slice(&printed[start..]).context("cannot read CTest's list of tests; it needs CMake 3.14 or later")
}

/// The tests that are not disabled, in the order in which CTest would start them.
fn entries(listing: Listing) -> (Vec<Entry>, Vec<Declared>) {
    let mut occurrences = Occurrences::default();
    let mut tests = Vec::new();
    for (number, declared) in listing.tests.into_iter().enumerate() {
        let entry = Entry {
            name: declared.name.clone(),
            occurrence: occurrences.next(&declared.name),
            number,
            program: declared.command.first().cloned(),
            own_timeout: declared.own_timeout(),
            links: Links::default(),
        };
        if !declared.flag("DISABLED") {
            tests.push((entry, declared));
        }
    }
    tests.sort_by(|(_, a), (_, b)| b.cost().total_cmp(&a.cost()));
    let (mut entries, declared): (Vec<Entry>, Vec<Declared>) = tests.into_iter().unzip();
    for (entry, links) in entries.iter_mut().zip(links(&declared)) {
        entry.links = links;
    }
    (entries, declared)
}

/// In CTest's list, `DEPENDS` also holds the order that fixtures imply.
fn links(tests: &[Declared]) -> Vec<Links> {
    let named = Index::new(tests, |test| vec![&test.name]);
    let setups = Index::new(tests, |test| test.strings("FIXTURES_SETUP"));
    let users = Index::new(tests, |test| test.strings("FIXTURES_REQUIRED"));
    let cleanups = Index::new(tests, |test| test.strings("FIXTURES_CLEANUP"));
    let links_of = |test: &Declared| {
        let required = test.strings("FIXTURES_REQUIRED");
        let after = named.find(&test.strings("DEPENDS"));
        let fixtures = setups.find(&required);
        let cleans_up_after = users.find(&test.strings("FIXTURES_CLEANUP"));
        let is_needed = |other: &usize| fixtures.contains(other) || !cleans_up_after.contains(other);
        let needs = after.iter().copied().filter(is_needed).collect();
        // A full run cleans up after a setup even if no test uses it.
        let cleanups = cleanups.find(&[required, test.strings("FIXTURES_SETUP")].concat());
        Links { after, needs, fixtures, cleanups }
    };
    tests.iter().map(links_of).collect()
}

/// The positions of tests, by some names that each has.
struct Index<'a>(HashMap<&'a str, Vec<usize>>);

impl<'a> Index<'a> {
    fn new(tests: &'a [Declared], names: fn(&Declared) -> Vec<&str>) -> Self {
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

/// The command that runs a batch, and the reader of what it prints.
pub fn prepare(harness: &Harness, settings: &Settings, batch: &Batch) -> Result<(Invocation, Box<dyn Transcript>)> {
    let place = batch.scratch.join("ctest");
    fs::create_dir(&place)?;
    let mut invocation = Invocation::new(["ctest", "--verbose"], &place);
    invocation.argv.extend(settings.flags.iter().cloned());
    let timeout = batch.timeout.or(settings.timeout).unwrap_or(DEFAULT_TIMEOUT);
    invocation.argv.extend(["--timeout".to_owned(), timeout.as_secs_f64().to_string()]);
    if let Some(jobs) = batch.jobs {
        invocation.argv.extend(["--parallel".to_owned(), jobs.to_string()]);
    }
    if batch.fail_fast {
        invocation.argv.push("--stop-on-failure".into());
    }
    invocation.env.clone_from(&settings.env);
    let hidden = stand_in::hide_from_ctest(&mut invocation);
    StandIn::for_batch(&place, &Configuration::read(&harness.folder)?, harness, batch, hidden.as_deref())?;
    Ok((invocation, Box::new(transcript::Verbose::new(harness, batch.tests, settings.repeats))))
}
