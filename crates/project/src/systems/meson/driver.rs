//! Lists Meson's tests as its own harness would run them, and has it run them. `driver.py` is the other side.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sievert_model::failure::{Failure, FailureKind};
use sievert_model::record::Checksum;
use sievert_model::test::{Convention, Invocation, MesonRules, Oracle, Protocol, Registration, Rules, Test, Version};
use sievert_model::verdict::Cause;
use sievert_sys::files;
use sievert_sys::keeper::Line;
use sievert_sys::run::End;

use super::MARKER;
use crate::shims::find_program;
use crate::systems::Ask;
use crate::systems::environment::Environment;
use crate::systems::frameworks::{FrameworkRunner, KnownFramework, RegisteredTests, TestFramework};
use crate::systems::harness::{
    DEFAULT_TIMEOUT, Harness, HarnessBatch, HarnessEntry, HarnessVerdict, Judged, Occurrences, TestLinks, Transcript,
};

pub const FRAMEWORK: TestFramework = TestFramework { marker: MARKER, list: |_, folder, _, ask| list(folder, ask) };

const DRIVER: &str = include_str!("driver.py");
/// How a line starts that the driver prints for Sievert.
const ANSWER: &[u8] = b"sievert: ";
/// Stands for the value of `MALLOC_PERTURB_` that Meson draws for each run.
const PERTURBATION: u8 = 165;
/// The versions whose way of reading TAP Sievert's own judge knows.
const KNOWN_TAP: std::ops::Range<Version> = Version(1, 0, 0)..Version(1, 14, 0);
/// The driver relies on Meson's insides, which a later version may change.
const WITHOUT_THE_DRIVER: &str =
    "if `meson test` works for you, name it: --build 'meson compile -C DIR' --test 'meson test -C DIR'";

/// The fields of a test that Sievert's own judge follows, that show in its command and environment, or that play no
/// part in its verdict. A test that sets any other is left to Meson.
const KNOWN_FIELDS: [&str; 23] = [
    "cmd_args",
    "cmd_is_built",
    "cmd_is_exe",
    "depends",
    "env",
    "exe_fname",
    "exe_wrapper",
    "expected_exitcode",
    "expected_fail",
    "extra_paths",
    "fname",
    "is_cross_built",
    "is_parallel",
    "name",
    "needs_exe_wrapper",
    "priority",
    "project_name",
    "protocol",
    "should_fail",
    "suite",
    "timeout",
    "verbose",
    "workdir",
];

#[derive(Deserialize)]
struct MesonList {
    version: String,
    /// The file that holds Meson's harness.
    source: PathBuf,
    environment: Environment,
    tests: Vec<Declared>,
}

/// A test as the driver lists it.
#[derive(Deserialize)]
struct Declared {
    /// `None` for a program of another machine, which Meson skips.
    command: Option<Vec<String>>,
    env: BTreeMap<String, Option<String>>,
    timeout: Option<f64>,
    protocol: String,
    is_interactive: bool,
    fields: Fields,
}

#[derive(Deserialize)]
struct Fields {
    name: String,
    workdir: Option<PathBuf>,
    #[serde(alias = "expected_fail")]
    should_fail: bool,
    expected_exitcode: Option<i32>,
    version: Option<String>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

/// A listing that is kept, because starting Meson takes longer than all else in a run that selects nothing.
#[derive(Serialize, Deserialize)]
struct Remembered {
    key: String,
    source: PathBuf,
    harness: Harness,
    tests: Vec<Test>,
}

fn list(folder: &Path, ask: Ask) -> Result<RegisteredTests> {
    let base = Environment::of_commands(folder, ask)?;
    let place = folder.join(MARKER).join("sievert");
    let memory = place.join("tests.json");
    // Whatever is wrong with the memory, Meson is asked again.
    if let Ok(bytes) = fs::read(&memory)
        && let Ok(known) = serde_json::from_slice::<Remembered>(&bytes)
        && key(folder, &known.source, &base).is_ok_and(|key| key == known.key)
    {
        tracing::info!("Meson's list of tests is still valid");
        return Ok((known.harness, known.tests));
    }
    let list = MesonList::ask_for(folder, &place, ask)?;
    let (harness, tests) = list.tests(folder, &base);
    // A Meson that is packed into one file has no source to watch, and is asked every time.
    let Ok(key) = key(folder, &list.source, &base) else { return Ok((harness, tests)) };
    let known = Remembered { key, source: list.source, harness, tests };
    fs::write(memory, serde_json::to_vec(&known)?)?;
    Ok((known.harness, known.tests))
}

impl MesonList {
    /// Runs the driver in the build `folder`, with its own files in `place`.
    fn ask_for(folder: &Path, place: &Path, ask: Ask) -> Result<Self> {
        fs::create_dir_all(place)?;
        let question = driver(folder, place, &json!({ "flags": [], "perturbation": PERTURBATION }))?;
        let printed = ask(&question).map_err(not_listed)?;
        let Some(answer) = printed.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(ANSWER)) else {
            return Err(Failure::usage("Meson has not listed its tests").help(WITHOUT_THE_DRIVER).into());
        };
        Ok(parse_answer(answer, "list of tests")?)
    }

    /// `base` is the environment that commands get.
    fn tests(&self, folder: &Path, base: &Environment) -> RegisteredTests {
        let mut harness = Harness { tool: KnownFramework::Meson, folder: folder.to_owned(), entries: Vec::new() };
        let mut tests = Vec::new();
        let mut occurrences = Occurrences::default();
        for (number, declared) in self.tests.iter().enumerate() {
            let name = &declared.fields.name;
            let occurrence = occurrences.next(name);
            tests.push(declared.test(folder, occurrence, self, base));
            harness.entries.push(HarnessEntry {
                name: name.clone(),
                occurrence,
                number,
                program: declared.command.as_ref().and_then(|command| command.first().cloned()),
                own_timeout: declared.timeout(),
                relative_folder: None,
                links: TestLinks::default(),
            });
        }
        (harness, tests)
    }
}

fn parse_answer<T: DeserializeOwned>(json: &[u8], what: &str) -> Result<T, Failure> {
    serde_json::from_str(&String::from_utf8_lossy(json))
        .map_err(|error| Failure::usage(format!("cannot read Meson's {what}: {error}")).help(WITHOUT_THE_DRIVER))
}

/// Rewords the error of a driver that has failed, which says nothing about the project's build.
fn not_listed(mut error: anyhow::Error) -> anyhow::Error {
    if let Some(failure) = error.downcast_mut::<Failure>()
        && failure.kind == FailureKind::Baseline
    {
        failure.message = "Meson cannot list the project's tests".into();
        failure.help = Some(WITHOUT_THE_DRIVER.into());
    }
    error
}

/// Changes with all that a listing depends on.
fn key(folder: &Path, source: &Path, base: &Environment) -> Result<String> {
    let data = ["meson_test_setup.dat", "build.dat"].map(|name| folder.join(MARKER).join(name));
    let programs = [find_program("meson").context("no Meson")?, source.to_owned(), std::env::current_exe()?];
    let mut stamps = Vec::new();
    for path in data.into_iter().chain(programs) {
        let metadata = fs::metadata(&path)?;
        stamps.push((path, metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()));
    }
    Ok(Checksum::of(serde_json::to_vec(&(stamps, base))?).to_string())
}

impl Declared {
    fn timeout(&self) -> Option<Duration> {
        let seconds = self.timeout.filter(|seconds| *seconds > 0.0)?;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    /// The test as Sievert's own judge would run it, with a doubt if only Meson can judge it.
    fn test(&self, folder: &Path, occurrence: usize, listing: &MesonList, base: &Environment) -> Test {
        let Fields { name, workdir, should_fail, expected_exitcode, version, others } = &self.fields;
        let mut doubts = Vec::new();
        // The terms are all that may decide its verdict, understood or not.
        let mut terms = vec![version.clone().unwrap_or(listing.version.clone()), self.protocol.clone()];
        for (field, value) in others.iter().filter(|(field, _)| !KNOWN_FIELDS.contains(&field.as_str())) {
            terms.push(format!("{field}={value}"));
            if ![Value::Null, json!(false), json!([])].contains(value) {
                doubts.push(format!("sets `{field}`"));
            }
        }
        if self.is_interactive {
            doubts.push("runs under a debugger".into());
        }
        let mut argv = self.command.clone().unwrap_or_else(|| {
            doubts.push("is built for another machine".into());
            vec![format!("./{name}")]
        });

        let mut protocol = Protocol::ExitStatus { expected: expected_exitcode.unwrap_or(0) };
        match (self.protocol.as_str(), Version::parse(&listing.version)) {
            ("exitcode", _) => {}
            ("gtest", _) => {
                let report = workdir.as_deref().unwrap_or(Path::new("")).join(name);
                argv.push(format!("--gtest_output=xml:{}.xml", report.display()));
            }
            ("tap", Some(version)) if KNOWN_TAP.contains(&version) => protocol = Protocol::Tap(version),
            (other, _) => doubts.push(format!("uses the protocol `{other}` of Meson {}", listing.version)),
        }

        let mut environment = listing.environment.clone();
        for (name, value) in &self.env {
            environment.change(name, value.clone());
        }
        let env = environment.changes_from(base);
        let values = env.iter().filter_map(|(_, value)| value.as_ref());
        if argv.iter().chain(values).any(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
            doubts.push("is described by text that is not UTF-8".into());
        }
        let invocation = Invocation { env, ..Invocation::new(argv, workdir.as_deref().unwrap_or(folder)) };
        let convention = Convention::Meson(MesonRules { should_fail: *should_fail, protocol });
        let doubt = doubts.into_iter().next();
        Test {
            registration: Some(Registration { folder: folder.into(), name: name.clone(), occurrence, terms, doubt }),
            ..Test::new(name, invocation, Oracle::Suite(Rules { convention, timeout: self.timeout() }))
        }
    }
}

/// The command that has the driver carry out `request`. Its files go into `place`.
fn driver(folder: &Path, place: &Path, request: &Value) -> Result<Invocation> {
    let script = place.join("driver.py");
    let request_file = place.join("request.json");
    fs::write(&script, DRIVER)?;
    fs::write(&request_file, request.to_string())?;
    Ok(Invocation::new(["meson", "runpython", &script.to_string_lossy(), &request_file.to_string_lossy()], folder))
}

/// Has Meson's own harness run tests, through the driver.
pub struct MesonHarness;

impl FrameworkRunner for MesonHarness {
    fn name(&self) -> &'static str {
        "Meson"
    }

    fn is_parallel_by_default(&self) -> bool {
        true
    }

    fn obstacle_to_launcher(&self, program: &Path) -> Option<&'static str> {
        // Meson would fail to start such a file, and a launcher would give it to the shell.
        let is_bare_script =
            program.is_absolute() && program.is_file() && !files::starts_with(program, &[files::ELF, b"#!"]);
        is_bare_script.then_some("names a file that is neither a program nor a script")
    }

    fn prepare(&self, harness: &Harness, batch: &HarnessBatch) -> Result<(Invocation, Box<dyn Transcript>)> {
        let chosen = |&position: &usize| {
            let HarnessEntry { name, number, .. } = &harness.entries[position];
            json!({ "position": position, "number": number, "name": name, "launcher": (batch.launcher)(position) })
        };
        let request = json!({
            "tests": batch.tests.iter().map(chosen).collect::<Vec<_>>(),
            "flags": batch.jobs.map(|jobs| format!("--num-processes={jobs}")).as_slice(),
            "timeout": batch.timeout.unwrap_or(DEFAULT_TIMEOUT).as_secs_f64(),
            "fail_fast": batch.fail_fast,
        });
        Ok((driver(&harness.folder, batch.scratch, &request)?, Box::new(Answers::default())))
    }
}

/// What the driver says of a test that has ended.
#[derive(Deserialize)]
struct Answer {
    position: usize,
    result: String,
    is_bad: bool,
    /// A signal's number is negative.
    status: i32,
    seconds: f64,
    output: String,
}

impl Answer {
    fn verdict(&self) -> HarnessVerdict {
        let failed = |cause, why: &str| HarnessVerdict::Failed { cause, why: why.to_owned() };
        match (self.result.as_str(), self.status) {
            ("OK" | "EXPECTEDFAIL", _) if !self.is_bad => HarnessVerdict::Passed,
            _ if !self.is_bad => HarnessVerdict::Skipped,
            ("TIMEOUT", _) => failed(Cause::Timeout, "stopped for running too long"),
            ("UNEXPECTEDPASS", _) => failed(Cause::Exit, "it should have failed"),
            (_, ..0) => failed(Cause::Crash, &End::Signalled(-self.status).to_string()),
            (_, 0) => failed(Cause::Output, "wrong output or exit status"),
            (_, status) => failed(Cause::Exit, &End::Exited(status).to_string()),
        }
    }
}

#[derive(Default)]
struct Answers {
    /// What Meson has said itself since the last answer.
    remarks: Vec<u8>,
}

impl Transcript for Answers {
    fn take(&mut self, line: Line) -> Result<Option<Judged>> {
        let Some(text) = line.bytes.strip_prefix(ANSWER) else {
            self.remarks.extend(line.bytes);
            return Ok(None);
        };
        self.remarks.clear();
        let answer: Answer = parse_answer(text, "verdict")?;
        // The clock may have been set back.
        let wall = Duration::from_secs_f64(answer.seconds.max(0.0));
        Ok(Some(Judged { position: answer.position, verdict: answer.verdict(), wall, output: answer.output.into() }))
    }

    fn finish(self: Box<Self>) -> (Vec<Judged>, Vec<u8>) {
        (Vec::new(), self.remarks)
    }
}
