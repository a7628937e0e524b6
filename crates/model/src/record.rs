//! What a test depended on when it ran.

use std::fmt;

use serde::{Deserialize, Serialize};

pub use crate::interner::Interner;
use crate::methods::{Division, MethodSet, Methods};

/// The tests that one step of a build launches together, such as a module's Surefire execution.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Suite {
    /// The module's folder, relative to the root; `.` for the root itself.
    pub module: String,
    pub name: String,
}

impl Suite {
    /// The module of a suite that belongs to the project as a whole.
    pub const ROOT_MODULE: &str = ".";

    pub fn is_of_root(&self) -> bool {
        self.module == Self::ROOT_MODULE
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_of_root() {
            write!(f, "suite {}", self.name)
        } else {
            write!(f, "suite {} of {}", self.name, self.module)
        }
    }
}

/// A store keeps the names of these, and seals records with their positions. So a new kind goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DependencyKind {
    /// What a class does and what reflection sees of it, wherever on the class path it lies.
    Class,
    /// A class with its line numbers.
    Lines,
    /// Everything of that name on the class path.
    Resource,
    /// The content of a file, and what the user may do with it.
    File,
    /// Whether a path leads to anything, its type and size, and what the user may do with it.
    Presence,
    /// The names in a folder, and the type of each entry.
    Listing,
    Property,
    Variable,
    /// The whole jar that holds the named class: a test framework, a logging or a mocking library.
    Library,
    /// A part of how the tests were launched, such as the JDK.
    Toolchain,
    /// Whether a path exists, its type, what the user may do with it, and its text if it is a link.
    Existence,
    /// A test's command line, folder and environment, and the rules by which it passes.
    Command,
    /// The compiled code of a function in a program or library, with all the data that it refers to.
    Function,
    /// How a program or library was linked, with its constructors.
    Linkage,
    /// How the programs and libraries of one process bind each other's names.
    Symbols,
    /// All the code and data of a program or library whose functions were not followed.
    Code,
    /// The code of one method, as `class#name(descriptor)`, or with a suffix a part of it, such as a lambda.
    Method,
    /// What code can observe of a class without reflection: its header, its fields, and what it overrides.
    Shape,
    /// All of a class but its code: what reflection sees.
    Declarations,
    /// Something that has no checksum, so the test always runs. The name says what the test does.
    Untraced,
    /// The type, the owners and every permission bit of what a path leads to, as `stat` shows them.
    Mode,
    /// Whether a path leads to a folder with no entries, which can be removed or replaced.
    Emptiness,
    /// That nothing was at a path when the test came to it, although something was by the time it was recorded.
    Absence,
    /// What writing a file afresh assumes. That goes the same way whether nothing or a plain file is there.
    Output,
    /// The extended attributes of a path, with its access control lists.
    Attributes,
}

impl DependencyKind {
    /// Whether its name is that of a class of the JVM, or of one of its methods.
    pub fn is_about_class(self) -> bool {
        matches!(self, Self::Class | Self::Lines | Self::Library | Self::Shape | Self::Declarations | Self::Method)
    }

    /// Whether a dependency of this kind is named by a path, and says something of what is there.
    pub fn is_about_path(self) -> bool {
        matches!(
            self,
            Self::File
                | Self::Presence
                | Self::Listing
                | Self::Existence
                | Self::Mode
                | Self::Emptiness
                | Self::Absence
                | Self::Output
                | Self::Attributes
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Dependency {
    pub kind: DependencyKind,
    /// Paths are relative to the root where they lie under it.
    pub name: String,
}

/// The name of a property or variable that stands for all of them.
pub const EVERY: &str = "*";

impl Dependency {
    pub fn new(kind: DependencyKind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into() }
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match self.kind {
            DependencyKind::Class => write!(f, "class {name}"),
            DependencyKind::Method => {
                let is_lambda = name.rsplit_once('/').is_some_and(|(_, last)| last.parse::<u32>().is_ok());
                let method = name.split('(').next().unwrap_or(name).replace('#', ".");
                write!(f, "{}method {method}", if is_lambda { "a lambda in " } else { "" })
            }
            DependencyKind::Shape => write!(f, "the shape of class {name}"),
            DependencyKind::Declarations => write!(f, "what class {name} declares"),
            DependencyKind::Lines => write!(f, "the line numbering of class {name}"),
            DependencyKind::Resource => write!(f, "resource {name}"),
            DependencyKind::File | DependencyKind::Presence | DependencyKind::Existence | DependencyKind::Absence => {
                write!(f, "file {name}")
            }
            DependencyKind::Output => write!(f, "an obstacle to writing {name}"),
            DependencyKind::Attributes => write!(f, "the set of extended attributes of {name}"),
            DependencyKind::Mode => write!(f, "the mode of {name}"),
            DependencyKind::Emptiness => write!(f, "the emptiness of folder {name}"),
            DependencyKind::Command => write!(f, "its command"),
            DependencyKind::Function => write!(f, "function {name}"),
            DependencyKind::Linkage => write!(f, "the linking of {name}"),
            DependencyKind::Symbols => write!(f, "what is shared between {name}"),
            DependencyKind::Code => write!(f, "the code of {name}"),
            DependencyKind::Listing => write!(f, "the listing of folder {name}"),
            DependencyKind::Property if name == EVERY => write!(f, "the set of system properties"),
            DependencyKind::Property => write!(f, "system property {name}"),
            DependencyKind::Variable if name == EVERY => write!(f, "the set of environment variables"),
            DependencyKind::Variable => write!(f, "environment variable {name}"),
            DependencyKind::Library => write!(f, "the library of {name}"),
            DependencyKind::Toolchain => write!(f, "the {name}"),
            DependencyKind::Untraced => write!(f, "it {name}"),
        }
    }
}

/// The first half of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Checksum(pub [u8; 16]);

impl Checksum {
    pub const ABSENT: Self = Self([0; 16]);

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        blake3::hash(bytes.as_ref()).into()
    }

    /// Of a sequence, in which it matters where each part ends.
    pub fn of_parts<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
        }
        hasher.finalize().into()
    }
}

impl From<blake3::Hash> for Checksum {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl AsRef<[u8]> for Checksum {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ABSENT { f.pad("absent") } else { f.pad(&hex::encode(self.0)) }
    }
}

/// A dependency as it was at some time. Records share their facts, so each is checked once.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fact {
    pub dependency: Dependency,
    pub checksum: Checksum,
}

impl Fact {
    /// A fact that never holds, so that its test always runs. `what` ends a sentence that starts with "it".
    pub fn untraced(what: impl Into<String>) -> Self {
        Self { dependency: Dependency::new(DependencyKind::Untraced, what), checksum: Checksum::ABSENT }
    }
}

/// How a test came to depend on something.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    Direct,
    /// Used outside any test, in the process that ran this one.
    Setup,
    Launch,
    /// Used by the static initialiser of this class.
    Initialiser(String),
    /// This class, which the test can reach, refers to it.
    Reference(String),
    /// Used by an earlier test that may have changed some state which this one reads.
    Inherited {
        test: String,
        state: String,
    },
    /// It may have gone into a cache of Spring or of one of its libraries, which the test uses.
    Cache,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Direct => write!(f, "used by the test"),
            Self::Setup => write!(f, "used in setting up all the tests"),
            Self::Launch => write!(f, "part of how the tests are launched"),
            Self::Initialiser(class) => write!(f, "used by the static initialiser of {class}"),
            Self::Reference(class) => write!(f, "referred to by {class}"),
            Self::Inherited { test, state } => write!(f, "used by {test}, with which it shares {state}"),
            Self::Cache => write!(f, "used in filling the caches of Spring and its libraries"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestOutcome {
    /// The build tool offered it, but it holds no test that runs.
    Empty,
    Passed,
    /// It started and never ended.
    Unfinished,
    Failed,
}

impl TestOutcome {
    /// Whether the test must run until it passes, whatever has changed.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Unfinished | Self::Failed)
    }
}

/// Indices into [`Records::facts`], [`Records::routes`] and [`Records::method_sets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RecordEntry {
    pub fact: u32,
    pub route: u32,
    /// The methods that must run again if the fact no longer holds.
    pub users: u32,
}

/// A test's use of something that outlives it in its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StateUse {
    /// An index into [`Records::states`].
    pub state: u32,
    /// These two are about other tests. Both are false for a state that passes only between the test's own methods.
    pub reads: bool,
    pub writes: bool,
    /// These three mean what [`StateUsers`](crate::methods::StateUsers) says. The numbers are indices into
    /// [`Records::method_sets`].
    pub readers: u32,
    pub writers: u32,
    pub is_read_first: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub test: String,
    pub outcome: TestOutcome,
    pub millis: u64,
    /// What it inherited is included.
    pub entries: Vec<RecordEntry>,
    pub state: Vec<StateUse>,
    /// The tests that it inherits from, as indices into [`Records::tests`].
    pub providers: Vec<u32>,
    pub methods: Methods,
    /// It failed, and the entries are those of the run that did. Otherwise those of a failed test are older.
    pub is_observed_failure: bool,
}

impl Record {
    /// The record of a test of which nothing is known yet.
    pub fn new(test: &str) -> Self {
        Self {
            test: test.to_owned(),
            outcome: TestOutcome::Empty,
            millis: 0,
            entries: Vec::new(),
            state: Vec::new(),
            providers: Vec::new(),
            methods: Methods::default(),
            is_observed_failure: false,
        }
    }

    /// The states that the test reads, as indices into [`Records::states`].
    pub fn states_read(&self) -> impl Iterator<Item = u32> {
        self.state.iter().filter(|used| used.reads).map(|used| used.state)
    }

    /// The states that the test may change, as indices into [`Records::states`].
    pub fn states_written(&self) -> impl Iterator<Item = u32> {
        self.state.iter().filter(|used| used.writes).map(|used| used.state)
    }
}

/// The records of one suite.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records {
    pub facts: Vec<Fact>,
    pub routes: Vec<Route>,
    pub states: Vec<String>,
    pub method_sets: Vec<MethodSet>,
    pub tests: Vec<Record>,
}

/// What one run of one test touched, before checksums and inheritance.
#[derive(Clone, Debug)]
pub struct Observation {
    pub test: String,
    pub outcome: TestOutcome,
    pub millis: u64,
    /// Tests with the same number ran in one process, and their times can be compared.
    pub process: usize,
    pub ended_at: u32,
    /// Indices into [`Observations::dependencies`] and [`Observations::routes`].
    pub dependencies: Vec<(u32, u32)>,
    pub state: Vec<ObservedState>,
    /// `None` if its methods cannot be told apart, or must not be parted, and none of them was left out.
    pub division: Option<Division>,
}

impl Observation {
    /// The methods that Sievert left out, if there are any.
    pub fn skipped_methods(&self) -> Option<&MethodSet> {
        self.division.as_ref().map(|division| &division.skipped).filter(|skipped| !skipped.is_empty())
    }
}

#[derive(Clone, Debug)]
pub struct ObservedState {
    pub name: String,
    pub reads: bool,
    /// The earliest time at which the test may have changed it.
    pub written_at: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Observations {
    pub dependencies: Interner<Dependency>,
    pub routes: Interner<Route>,
    pub tests: Vec<Observation>,
}
