//! CTest or Meson as the one who runs and judges tests.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Ask, ctest, meson};
use sievert_model::test::Invocation;
use sievert_model::verdict::Cause;
use sievert_sys::keeper::{Heard, Kept, Line};
use sievert_sys::run::End;
use sievert_sys::{files, interrupt};

/// The limit of a test for which neither its project nor the user has set one.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1500);
const PATIENCE: Duration = Duration::from_millis(100);

/// All that is needed to have the tool run some of a build folder's tests.
#[derive(Debug, Serialize, Deserialize)]
pub struct Harness {
    pub tool: Tool,
    pub folder: PathBuf,
    /// A test's *position* is its index here.
    pub entries: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Tool {
    CTest(ctest::Settings),
    Meson,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// How many tests before it have the same name.
    pub occurrence: usize,
    /// Its index in the tool's own list.
    pub number: usize,
    /// `None` if the tool has found nothing to start.
    pub program: Option<String>,
    pub own_timeout: Option<Duration>,
    pub links: Links,
}

/// The positions of the tests to which one is tied directly.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Links {
    /// Those that end before it starts, if they run at all.
    pub after: Vec<usize>,
    /// Those of them without which it cannot run.
    pub needs: Vec<usize>,
    /// Those of them that must also pass.
    pub fixtures: Vec<usize>,
    pub cleanups: Vec<usize>,
}

/// What one launch of the tool is to do.
pub struct Batch<'a> {
    /// The positions to run, most urgent first, with all that they need.
    pub tests: &'a [usize],
    /// `None` leaves it to the tool.
    pub jobs: Option<usize>,
    /// For the tests that have no limit of their own.
    pub timeout: Option<Duration>,
    pub fail_fast: bool,
    /// The words to put before the command of the test at a position, if any.
    pub launcher: &'a dyn Fn(usize) -> Vec<String>,
    /// A folder for the launch's own files.
    pub scratch: &'a Path,
    /// What the tests get as `TMPDIR`.
    pub temporary: Option<&'a Path>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    Skipped,
    Failed { cause: Cause, why: String },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Judged {
    pub position: usize,
    pub verdict: Verdict,
    pub wall: Duration,
    pub output: Vec<u8>,
}

/// Makes verdicts of what a tool prints.
pub trait Transcript {
    fn take(&mut self, line: Line) -> Result<Option<Judged>>;
    /// Returns the verdicts that were held back, and the tool's last words about itself.
    fn finish(self: Box<Self>) -> (Vec<Judged>, Vec<u8>);
}

/// How the tool itself ended.
pub struct Ending {
    pub end: End,
    pub last_words: Vec<u8>,
}

impl Ending {
    pub fn is_success(&self) -> bool {
        self.end == End::Exited(0)
    }
}

impl Harness {
    pub fn name(&self) -> &'static str {
        match self.tool {
            Tool::CTest(_) => "CTest",
            Tool::Meson => "Meson",
        }
    }

    pub fn is_parallel_by_default(&self) -> bool {
        matches!(self.tool, Tool::Meson)
    }

    /// What the tool does for every test that no launcher sees. It ends a sentence that starts with "it".
    pub fn unseen_work(&self) -> Option<&'static str> {
        matches!(&self.tool, Tool::CTest(settings) if settings.has_custom_commands)
            .then_some("runs between commands of CTestCustom.cmake")
    }

    /// Why a launcher before a test's command could change how it ends. It ends a sentence that starts with "it".
    pub fn obstacle_to_launcher(&self, position: usize) -> Option<&'static str> {
        let Some(program) = self.entries[position].program.as_ref().map(Path::new) else {
            return Some("names no program that could be started when the tests were listed");
        };
        // Meson would fail to start such a file, and a launcher would give it to the shell.
        let is_bare_script =
            program.is_absolute() && program.is_file() && !files::starts_with(program, &[files::ELF, b"#!"]);
        (is_bare_script && matches!(self.tool, Tool::Meson))
            .then_some("names a file that is neither a program nor a script")
    }

    /// The time that a test gets, given the user's limit for those that have none of their own.
    pub fn timeout(&self, position: usize, users: Option<Duration>) -> Duration {
        let projects = match &self.tool {
            Tool::CTest(settings) => settings.timeout,
            Tool::Meson => None,
        };
        self.entries[position].own_timeout.or(users).or(projects).unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The tests that `links` leads to from `position`, each after those that it leads to itself.
    pub fn chain(&self, position: usize, links: fn(&Links) -> &[usize]) -> Vec<usize> {
        let mut chain = Vec::new();
        let mut seen = HashSet::from([position]);
        let mut path = vec![(position, links(&self.entries[position].links).iter())];
        while let Some((current, rest)) = path.last_mut() {
            match rest.next() {
                Some(&next) if seen.insert(next) => path.push((next, links(&self.entries[next].links).iter())),
                Some(_) => {}
                None => {
                    chain.push(*current);
                    path.pop();
                }
            }
        }
        chain.pop();
        chain
    }

    /// The other tests that must run with `wanted`, each with the position of one that needs it.
    ///
    /// A cleanup that is itself wanted gets all the tests that it cleans up after, as it does in a full run.
    pub fn companions(&self, wanted: &[usize]) -> BTreeMap<usize, usize> {
        let own: HashSet<usize> = wanted.iter().copied().collect();
        let mut companions = BTreeMap::new();
        let mut pending = wanted.to_vec();
        while let Some(position) = pending.pop() {
            let links = &self.entries[position].links;
            let before = if own.contains(&position) { &links.after } else { &links.needs };
            for &other in before.iter().chain(&links.cleanups) {
                if !own.contains(&other) && !companions.contains_key(&other) {
                    companions.insert(other, position);
                    pending.push(other);
                }
            }
        }
        companions
    }

    /// Calls `report` with each verdict, and with `None` now and then while there is none.
    pub fn run(&self, batch: &Batch, report: &mut dyn FnMut(Option<Judged>)) -> Result<Ending> {
        let (mut invocation, mut transcript) = match &self.tool {
            Tool::CTest(settings) => ctest::prepare(self, settings, batch)?,
            Tool::Meson => meson::prepare(self, batch)?,
        };
        let setting = |name: &str, path: &Path| (name.to_owned(), Some(path.display().to_string()));
        invocation.env.push(setting("PWD", &self.folder));
        if let Some(temporary) = batch.temporary {
            invocation.env.insert(0, setting("TMPDIR", temporary));
        }
        let mut tool = Kept::start(&invocation)?;
        loop {
            interrupt::check()?;
            match tool.listen(PATIENCE)? {
                Heard::Line(line) => {
                    if let Some(judged) = transcript.take(line)? {
                        report(Some(judged));
                    }
                }
                Heard::Nothing => report(None),
                Heard::End(end) => {
                    let (held, last_words) = transcript.finish();
                    for judged in held {
                        report(Some(judged));
                    }
                    return Ok(Ending { end, last_words });
                }
            }
        }
    }
}

/// Numbers the tests that share a name.
#[derive(Default)]
pub struct Occurrences(BTreeMap<String, usize>);

impl Occurrences {
    pub fn next(&mut self, name: &str) -> usize {
        let count = self.0.entry(name.to_owned()).or_default();
        *count += 1;
        *count - 1
    }
}

/// Variables by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    /// Shells set these as they go, whatever a project says.
    const OF_SHELLS: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];

    pub fn of_sievert() -> Self {
        let text = |text: OsString| text.to_string_lossy().into_owned();
        Self(std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect())
    }

    /// What a command in `folder` gets, which in a private copy is not what Sievert has.
    pub fn of_commands(folder: &Path, ask: Ask) -> Result<Self> {
        Ok(Self::parse(&ask(&Invocation::new(["env", "-0"], folder))?))
    }

    /// Reads what `env -0` prints.
    pub fn parse(printed: &[u8]) -> Self {
        let text = String::from_utf8_lossy(printed);
        let settings = text.split('\0').filter_map(|setting| setting.split_once('='));
        let kept = settings.filter(|(name, _)| !Self::OF_SHELLS.contains(name));
        Self(kept.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// What turns `base` into this, in the form that an [`Invocation`] takes.
    pub fn changes_from(&self, base: &Self) -> Vec<(String, Option<String>)> {
        let names: BTreeSet<&String> = self.0.keys().chain(base.0.keys()).collect();
        let counts = |name: &&String| !Self::OF_SHELLS.contains(&name.as_str());
        let changed = names.into_iter().filter(counts).filter(|name| self.0.get(*name) != base.0.get(*name));
        changed.map(|name| (name.clone(), self.0.get(name).cloned())).collect()
    }

    pub fn change(&mut self, name: &str, value: Option<String>) {
        match value {
            Some(value) => self.0.insert(name.to_owned(), value),
            None => self.0.remove(name),
        };
    }
}
