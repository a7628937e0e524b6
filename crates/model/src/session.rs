//! What a test session knows: its mutants, its tests, and the kill matrix between them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::case::Case;
use super::footprint::{Basis, Functions};
use super::matrix::Column;
use super::mutant::{Mutant, MutantId};
use super::options::{Execution, Options, Recipe};
use super::shard::Parts;
use super::unjudged::Unjudged;
use super::verdict::{Cause, Outcome, Status};

#[derive(Clone, Debug, Default)]
pub struct Session {
    pub name: String,
    pub state: SessionState,
    /// A mutant's number is its index here, and its row in every column.
    pub entries: Vec<Entry>,
    pub tests: Vec<TestResults>,
    /// In the order of their numbers.
    pub cases: Vec<Case>,
    pub basis: Basis,
    /// The marks of the project's equivalents file, which is where they are kept.
    pub shared_marks: Marks,
}

/// The mutants that are said to be equivalent, each with the reason given.
pub type Marks = BTreeMap<MutantId, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionState {
    /// The settings that it was created with.
    pub defaults: Options,
    /// The flags of the latest `mutate`.
    pub latest: Options,
    /// How the latest run judged, which holds until the next one.
    pub judged_by: Option<Execution>,
    /// What was generated step by step. With none, the settings' own recipe holds.
    pub recipes: Vec<Recipe>,
    /// The highest number that a case has had. Numbers are not used twice.
    pub last_case: u32,
    /// Names the cases that the `--cases` file held when it was last read.
    pub cases_key: String,
    /// Marks that came with an import or a checkpoint, and hold for this test session only.
    pub marks: Marks,
    /// Marks of the equivalents file that do not hold here, since a checkpoint from before them was restored.
    pub ignored_marks: BTreeSet<MutantId>,
    /// The mutants that were marked or unmarked in this test session.
    pub edited_marks: BTreeSet<MutantId>,
    /// What the compiler has shown. The proofs go when any code changes.
    pub proofs: BTreeMap<MutantId, Proof>,
    /// Names the project's state when its mutants were last generated.
    pub project_key: String,
    /// Names the state of the project's git repositories at that time.
    pub git_state: String,
    /// Names the settings by which they were generated.
    pub recipe_key: String,
    /// Set while its outcomes are those of merged parts.
    pub parts: Option<Parts>,
    pub skipped: Skipped,
    /// In review mode: the changed lines that have no mutant.
    pub unjudged: Option<Vec<Unjudged>>,
    pub runs: Runs,
    /// The mutants that the latest run left pending only because its `--budget` was spent.
    pub left_by_budget: BTreeSet<MutantId>,
    /// By name: a mark of each environment variable that its outcomes depend on. It serves only to name those that
    /// change, and is too short to give a value away.
    pub variables: BTreeMap<String, u16>,
    /// The [`RULES`] by which its outcomes were found.
    pub rules: u32,
    /// The [`EDITION`] by which its mutants are made.
    pub edition: u32,
}

/// Rises when Sievert comes to mutate files that it used to pass over. A test session keeps its own edition, and so its
/// mutants, until it is generated again.
pub const EDITION: u32 = 1;

impl SessionState {
    pub fn adopt_present_edition(&mut self) {
        if self.edition < EDITION {
            self.edition = EDITION;
            self.recipe_key.clear();
        }
    }
}

/// Counts the corrections of how mutants are built and judged. Outcomes that were found by earlier rules may be wrong:
/// they can be read, and the next run finds them again.
pub const RULES: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Proof {
    Equivalent,
    /// It has the code of this earlier mutant.
    Duplicate(MutantId),
}

/// What was not mutated, by reason.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    pub mutants: BTreeMap<String, usize>,
    pub functions: BTreeMap<String, usize>,
    pub files: BTreeMap<String, Vec<String>>,
    /// The other code that the front end passes over, such as a function that it cannot parse or a dead `#if` side.
    pub parts: Vec<Unjudged>,
}

/// Pairs of mutant and test in the latest run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Runs {
    pub executed: usize,
    pub reused: usize,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub mutant: Mutant,
    /// Whether the present settings generate it. Others are kept unseen, so that their verdicts can be used again.
    pub listed: bool,
    pub active: bool,
    /// It does not compile.
    pub anomalous: bool,
    /// The functions that its runs entered and their tests do not. `None` if they may have entered any.
    pub strays: Option<Functions>,
}

impl Entry {
    /// Whether tests are run on it.
    pub fn is_in_play(&self) -> bool {
        self.listed && self.active && !self.anomalous
    }
}

#[derive(Clone, Debug)]
pub struct TestResults {
    pub name: String,
    /// Names all that the outcomes depend on, apart from the project's files.
    pub key: String,
    /// The functions that it may enter unmutated. `None` until that is known.
    pub entered: Option<Functions>,
    pub standing: Standing,
    pub column: Column,
}

impl TestResults {
    pub fn new(name: String) -> Self {
        Self { name, key: String::new(), entered: None, standing: Standing::Usable, column: Column::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Usable,
    /// Left out by the user. Its outcomes are kept.
    Disabled,
    /// It skips itself, even unmutated.
    Skipped,
    /// It both passes and fails unmutated, so it kills nothing.
    Flaky,
    /// A case on which the original crashes, hangs or varies.
    Refused,
}

impl Standing {
    pub fn of(case: &Case) -> Self {
        match (case.enabled, &case.original) {
            (false, _) => Self::Disabled,
            (true, Err(_)) => Self::Refused,
            (true, Ok(_)) => Self::Usable,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Usable => "usable",
            Self::Disabled => "disabled",
            Self::Skipped => "skipped",
            Self::Flaky => "flaky",
            Self::Refused => "refused",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub status: Status,
    /// That of the first test that kills it.
    pub cause: Option<Cause>,
}

impl Verdict {
    /// Takes in one more test's outcome. A kill settles it; short of that, an unknown outcome leaves it open.
    fn add(&mut self, outcome: Outcome) {
        if self.status == Status::Killed {
            return;
        }
        match outcome {
            Outcome::Killed(cause) => *self = Self { status: Status::Killed, cause: Some(cause) },
            Outcome::Unknown => self.status = Status::Pending,
            Outcome::Passed | Outcome::Uninfected if self.status == Status::Uncovered => self.status = Status::Survived,
            Outcome::Passed | Outcome::Uninfected | Outcome::Unreached => {}
        }
    }
}

impl Session {
    pub fn usable_tests(&self) -> impl Iterator<Item = &TestResults> {
        self.tests.iter().filter(|test| test.standing == Standing::Usable)
    }

    /// The names of the tests that have turned out to be flaky, or to skip themselves.
    pub fn set_aside(&self) -> impl Iterator<Item = &str> {
        let tests = self.tests.iter().filter(|test| matches!(test.standing, Standing::Flaky | Standing::Skipped));
        tests.map(|test| test.name.as_str())
    }

    pub fn has_outcomes(&self) -> bool {
        self.tests.iter().any(|test| !test.column.outcomes().is_empty())
    }

    pub fn has_outcomes_of_earlier_rules(&self) -> bool {
        self.state.rules < RULES && self.has_outcomes()
    }

    /// Forgets all that was found by earlier rules. Cases, marks and the choice of mutants stay.
    pub fn adopt_present_rules(&mut self) {
        if self.state.rules >= RULES {
            return;
        }
        self.tests.clear();
        self.state.proofs.clear();
        self.state.project_key.clear();
        for entry in &mut self.entries {
            entry.anomalous = false;
        }
        self.state.rules = RULES;
    }

    /// What the tests and the marks together say of each mutant, by its number.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let start = if self.usable_tests().next().is_some() { Status::Uncovered } else { Status::Pending };
        let mut verdicts = vec![Verdict { status: start, cause: None }; self.entries.len()];
        for test in self.usable_tests() {
            for (number, verdict) in verdicts.iter_mut().enumerate() {
                verdict.add(test.column.get(number));
            }
        }
        for (entry, verdict) in self.entries.iter().zip(&mut verdicts) {
            // A mark is someone's opinion and a kill is a fact, so the kill wins.
            if entry.anomalous {
                *verdict = Verdict { status: Status::Anomalous, cause: None };
            } else if verdict.status != Status::Killed && self.mark(entry.mutant.id).is_some() {
                verdict.status = Status::Equivalent;
            }
        }
        verdicts
    }

    /// The reason for which the mutant counts as equivalent, if it does.
    pub fn mark(&self, id: MutantId) -> Option<&str> {
        if let Some(reason) = self.written_mark(id) {
            return Some(reason);
        }
        let is_proven = self.state.proofs.get(&id) == Some(&Proof::Equivalent);
        is_proven.then_some("it compiles to the same optimised code as the original")
    }

    fn written_mark(&self, id: MutantId) -> Option<&str> {
        let shared = if self.state.ignored_marks.contains(&id) { None } else { self.shared_marks.get(&id) };
        shared.or(self.state.marks.get(&id)).map(String::as_str)
    }

    /// The mutant that this one is proven to duplicate.
    pub fn twin(&self, id: MutantId) -> Option<MutantId> {
        match self.state.proofs.get(&id)? {
            Proof::Duplicate(twin) => Some(*twin),
            Proof::Equivalent => None,
        }
    }

    /// All marks that people have made on its mutants.
    pub fn marks(&self) -> Marks {
        let ids = self.entries.iter().map(|entry| entry.mutant.id);
        ids.filter_map(|id| Some((id, self.written_mark(id)?.to_owned()))).collect()
    }

    pub fn case(&self, name: &str) -> Option<&Case> {
        let number: u32 = name.parse().ok()?;
        let index = self.cases.binary_search_by_key(&number, |case| case.number).ok()?;
        Some(&self.cases[index])
    }

    /// What a disabled case has found is kept, but does not count.
    pub fn enable_cases(&mut self, numbers: &BTreeSet<u32>, enabled: bool) {
        let mut standings = BTreeMap::new();
        for case in self.cases.iter_mut().filter(|case| numbers.contains(&case.number) && case.enabled != enabled) {
            case.enabled = enabled;
            standings.insert(case.name(), Standing::of(case));
        }
        for test in &mut self.tests {
            if let Some(standing) = standings.get(&test.name) {
                test.standing = *standing;
            }
        }
    }

    pub fn delete_cases(&mut self, numbers: &BTreeSet<u32>) {
        self.cases.retain(|case| !numbers.contains(&case.number));
        self.tests.retain(|test| !test.name.parse().is_ok_and(|number| numbers.contains(&number)));
    }

    pub fn killers(&self, number: usize) -> impl Iterator<Item = &str> {
        self.usable_tests().filter(move |test| test.column.get(number).cause().is_some()).map(|test| test.name.as_str())
    }

    /// The listed mutants with their numbers, by file and place.
    pub fn listed(&self) -> Vec<(usize, &Entry)> {
        let mut listed: Vec<_> = self.entries.iter().enumerate().filter(|(_, entry)| entry.listed).collect();
        listed.sort_by(|(_, a), (_, b)| a.mutant.order().cmp(&b.mutant.order()));
        listed
    }
}
