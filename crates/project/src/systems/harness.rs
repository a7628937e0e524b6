//! CTest or Meson as the one who runs and judges tests.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::verdict::Cause;
use sievert_sys::interrupt;
use sievert_sys::keeper::{Heard, Kept, Line};
use sievert_sys::run::End;

use super::frameworks::KnownFramework;

/// The limit of a test for which neither its project nor the user has set one.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1500);
/// How long to wait for the tool's next line before looking for an interrupt.
const PATIENCE: Duration = Duration::from_millis(100);

/// All that is needed to have the tool run some of a build folder's tests.
#[derive(Debug, Serialize, Deserialize)]
pub struct Harness {
    pub(super) tool: KnownFramework,
    pub folder: PathBuf,
    /// A test's *position* is its index here.
    pub entries: Vec<HarnessEntry>,
}

/// A test as the tool knows it.
#[derive(Debug, Serialize, Deserialize)]
pub struct HarnessEntry {
    pub name: String,
    /// How many tests before it have the same name.
    pub occurrence: usize,
    /// Its index in the tool's own list.
    pub number: usize,
    /// `None` if the tool has found nothing to start.
    pub program: Option<String>,
    pub own_timeout: Option<Duration>,
    /// The folder in which it runs, if the project names that by a path from the build folder.
    pub relative_folder: Option<PathBuf>,
    pub links: TestLinks,
}

/// The positions of the tests to which one is tied directly.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TestLinks {
    /// Those that end before it starts, if they run at all.
    pub after: Vec<usize>,
    /// Those of them without which it cannot run.
    pub needs: Vec<usize>,
    /// Those of them that must also pass.
    pub fixtures: Vec<usize>,
    /// Those that must run after it, to clean up.
    pub cleanups: Vec<usize>,
}

/// What one launch of the tool is to do.
pub struct HarnessBatch<'a> {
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
pub enum HarnessVerdict {
    Passed,
    Skipped,
    Failed { cause: Cause, why: String },
}

/// What the tool has found of one test.
#[derive(Debug, Serialize, Deserialize)]
pub struct Judged {
    pub position: usize,
    pub verdict: HarnessVerdict,
    pub wall: Duration,
    pub output: Vec<u8>,
}

/// Makes verdicts of what a tool prints.
pub(super) trait Transcript {
    /// Reads one line, and returns a verdict if that line completes one.
    fn take(&mut self, line: Line) -> Result<Option<Judged>>;
    /// Returns the verdicts that were held back, and the tool's last words about itself.
    fn finish(self: Box<Self>) -> (Vec<Judged>, Vec<u8>);
}

/// How the tool itself ended.
pub struct HarnessEnding {
    pub end: End,
    pub last_words: Vec<u8>,
}

impl HarnessEnding {
    pub fn is_success(&self) -> bool {
        self.end == End::Exited(0)
    }
}

impl Harness {
    pub fn name(&self) -> &'static str {
        self.tool.runner().name()
    }

    pub fn is_parallel_by_default(&self) -> bool {
        self.tool.runner().is_parallel_by_default()
    }

    /// What the tool does for every test that no launcher sees. It ends a sentence that starts with "it".
    pub fn unseen_work(&self) -> Option<&'static str> {
        self.tool.runner().unseen_work()
    }

    /// Why a launcher before a test's command could change how it ends. It ends a sentence that starts with "it".
    pub fn obstacle_to_launcher(&self, position: usize) -> Option<&'static str> {
        match &self.entries[position].program {
            Some(program) => self.tool.runner().obstacle_to_launcher(Path::new(program)),
            None => Some("names no program that could be started when the tests were listed"),
        }
    }

    /// The time that a test gets, given the user's limit for those that have none of their own.
    pub fn timeout(&self, position: usize, users: Option<Duration>) -> Duration {
        let projects = self.tool.runner().default_timeout();
        self.entries[position].own_timeout.or(users).or(projects).unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The tests that `links` leads to from `position`, each after those that it leads to itself.
    pub fn chain(&self, position: usize, links: fn(&TestLinks) -> &[usize]) -> Vec<usize> {
        let mut chain = Vec::new();
        let mut seen = HashSet::from([position]);
        // A depth-first search. Each test on the path comes with the links that are still to be followed.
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
        // The last is the test at `position` itself.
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
    pub fn run(&self, batch: &HarnessBatch, report: &mut dyn FnMut(Option<Judged>)) -> Result<HarnessEnding> {
        let (mut invocation, mut transcript) = self.tool.runner().prepare(self, batch)?;
        let setting = |name: &str, path: &Path| (name.to_owned(), Some(path.display().to_string()));
        invocation.env.push(setting("PWD", &self.folder));
        if let Some(temporary) = batch.temporary {
            invocation.env.insert(0, setting("TMPDIR", temporary));
        }
        tracing::debug!("handing {} tests to {}", batch.tests.len(), self.name());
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
                    return Ok(HarnessEnding { end, last_words });
                }
            }
        }
    }
}

/// Numbers the tests that share a name.
#[derive(Default)]
pub(super) struct Occurrences(BTreeMap<String, usize>);

impl Occurrences {
    /// How many tests have had this name before.
    pub fn next(&mut self, name: &str) -> usize {
        let count = self.0.entry(name.to_owned()).or_default();
        *count += 1;
        *count - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Test 0 sets up a fixture, 1 and 2 use it, and 3 cleans up.
    fn with_a_fixture() -> Harness {
        let user = || TestLinks { after: vec![0], needs: vec![0], fixtures: vec![0], cleanups: vec![3] };
        let setup = TestLinks { cleanups: vec![3], ..TestLinks::default() };
        let cleanup = TestLinks { after: vec![1, 2], ..TestLinks::default() };
        let entry = |links| HarnessEntry {
            name: "t".into(),
            occurrence: 0,
            number: 0,
            program: None,
            own_timeout: None,
            relative_folder: None,
            links,
        };
        Harness {
            tool: KnownFramework::Meson,
            folder: PathBuf::new(),
            entries: [setup, user(), user(), cleanup].map(entry).into(),
        }
    }

    #[test]
    fn a_chain_has_each_test_once_and_after_those_that_it_follows() {
        assert_eq!(with_a_fixture().chain(3, |links| &links.after), [0, 1, 2]);
    }

    #[test]
    fn a_cleanup_brings_in_other_users_only_if_it_is_wanted_itself() {
        let companions = |wanted| Vec::from_iter(with_a_fixture().companions(&[wanted]).into_keys());
        assert_eq!(companions(1), [0, 3]);
        assert_eq!(companions(3), [0, 1, 2]);
    }
}
