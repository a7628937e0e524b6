//! Reads what the agent wrote in one JVM, and sorts it by whom it was done for.
//!
//! A trace is a sequence of boundaries, with what was touched between them. That goes to the static initialisers
//! which are running, or else to every test that is open, or else to the set-up that all tests share.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};

use super::files::{Change, FileAccess, FileChanges, Finding, Found, Tests};
use super::{children, lines};
use sievert_model::record::{Dependency, EVERY, Interner, Kind, Outcome};

const HEADER: &str = "sievert-trace\t2";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Touch {
    /// Indices into [`Trace::classes`] and the class's methods.
    Method(usize, usize),
    /// The static initialiser of this class ran meanwhile.
    Initialiser(String),
    Lookup(String),
    /// A look-up by a framework in search of tests, which matters only if it failed.
    Search(String),
    Reflection(String),
    /// A static field, by reflection.
    Field(String, String),
    File(Finding),
    /// Something that passes from one test to another if only the first makes it: a file, a property.
    Handed {
        what: String,
        made: bool,
    },
    /// The test met such a thing as another test had left it, so it takes that even if it goes on to change it.
    Met(String),
    /// The JDK caches resource bundles, by this name.
    Bundle(String),
    /// Something in the JDK that the test both uses and may change.
    Shared(String),
    NativeLibrary(String),
    Plain(Dependency),
}

/// See `Caller.java`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    Test,
    Framework,
    Loader,
    Setup,
    Tool,
}

impl Caller {
    fn named(label: &str) -> Result<Self> {
        Ok(match label {
            "test" => Self::Test,
            "framework" => Self::Framework,
            "loader" => Self::Loader,
            "setup" => Self::Setup,
            "tool" => Self::Tool,
            _ => bail!("unknown caller"),
        })
    }
}

/// The number of each touch, with the line at which it first came.
pub type Touches = HashMap<u32, u32>;

#[derive(Debug)]
pub struct LoadedClass {
    pub name: String,
    /// The jar or folder, if it came from one.
    pub location: Option<PathBuf>,
    pub parent: String,
    /// Names and descriptors.
    pub methods: Vec<String>,
}

#[derive(Debug, Default)]
pub struct TestTrace {
    pub touches: Touches,
    pub millis: u64,
    pub ended_at: u32,
    /// The classes that ran as part of it: itself, and those nested in it.
    pub parts: BTreeSet<String>,
    planned: u32,
    begun: u32,
    ended: u32,
    failed: bool,
    open: u32,
    opened_at_millis: i64,
}

impl TestTrace {
    /// None if it was only prepared.
    pub fn outcome(&self) -> Option<Outcome> {
        match self {
            Self { failed: true, .. } => Some(Outcome::Failed),
            Self { begun: 0, open: 0, .. } => None,
            _ if self.open > 0 || self.ended < self.begun.max(self.planned) => Some(Outcome::Unfinished),
            _ => Some(Outcome::Passed),
        }
    }
}

#[derive(Debug, Default)]
pub struct Trace {
    pub classes: Vec<LoadedClass>,
    /// Classes that ran without probes.
    pub unprobed: Vec<LoadedClass>,
    /// One class of each jar that counts as a whole, and the jar.
    pub libraries: Vec<(String, PathBuf)>,
    pub touches: Interner<Touch>,
    pub tests: BTreeMap<String, TestTrace>,
    pub initialisers: HashMap<String, Touches>,
    pub setup: Touches,
    pub changes: FileChanges,
    /// When the JVM started, if the file system can tell. Build tools fetch their runners just before that.
    pub started: Option<SystemTime>,
    /// The JVM shut down in order.
    pub exited: bool,
    /// A test ran outside every known class.
    pub strays: bool,
    /// Something failed outside every known class.
    pub failed_outside: bool,
    /// Classes were left out after a failure.
    pub failed_fast: bool,
    /// The agent missed something.
    pub fault: Option<String>,
}

/// How to read a trace.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// Take the intervals of the Java API as the tests, rather than what frameworks ran.
    pub api: bool,
    /// The test that a class is part of.
    pub owner: &'a dyn Fn(&str) -> String,
}

impl Trace {
    pub fn parse(text: &str, reading: Reading) -> Result<Self> {
        // A JVM that was killed may have written half a line, or nothing.
        let mut lines = text[..text.rfind('\n').map_or(0, |end| end + 1)].split_terminator('\n');
        ensure!(lines.next().is_none_or(|header| header == HEADER), "the agent is of another version");
        let mut parser = Parser {
            trace: Self::default(),
            reading,
            now: 0,
            methods: BTreeMap::new(),
            open: BTreeSet::new(),
            is_reporting: false,
            is_shutting_down: false,
            initialising: BTreeMap::new(),
        };
        for line in lines {
            parser.now += 1;
            let fields = lines::fields(line);
            let fields: Vec<&str> = fields.iter().map(AsRef::as_ref).collect();
            parser.event(&fields).with_context(|| format!("line {} of a trace is damaged", parser.now + 1))?;
        }
        Ok(parser.trace)
    }
}

struct Parser<'a> {
    trace: Trace,
    reading: Reading<'a>,
    now: u32,
    /// The class whose methods are numbered from each key on.
    methods: BTreeMap<usize, usize>,
    open: BTreeSet<String>,
    /// A framework has listed the system properties since a test last began.
    is_reporting: bool,
    /// Shutdown hooks have started. They come too late to change a test, and a container's touch all its parts.
    is_shutting_down: bool,
    /// For each thread, the classes that it is initialising, outermost first.
    initialising: BTreeMap<String, Vec<String>>,
}

impl Parser<'_> {
    fn event(&mut self, fields: &[&str]) -> Result<()> {
        let event = match (fields[0].strip_prefix("api-"), self.reading.api) {
            (Some(event), true) => event,
            (Some(_), false) => return Ok(()),
            (None, true) if ["begin", "end", "work", "rest", "plan", "fail"].contains(&fields[0]) => return Ok(()),
            (None, _) => fields[0],
        };
        match (event, &fields[1..]) {
            ("enter", numbers) => {
                for number in numbers {
                    let number: usize = number.parse()?;
                    let (first, &class) = self.methods.range(..=number).next_back().context("no such method")?;
                    ensure!(number - first < self.trace.classes[class].methods.len(), "no such method");
                    self.touch(Touch::Method(class, number - first));
                }
            }
            ("class", [name, location, first, outline]) => {
                let class = loaded(name, location, outline);
                if !class.methods.is_empty() {
                    self.methods.insert(first.parse()?, self.trace.classes.len());
                }
                self.trace.classes.push(class);
            }
            ("unprobed", [name, location]) => self.trace.unprobed.push(loaded(name, location, "")),
            ("library", [name, location]) => self.trace.libraries.push((name.to_string(), location.into())),
            ("init", [class, thread, _]) => self.start_initialiser(class, thread),
            ("ready", [class, thread, _]) => {
                let stack = self.initialising.entry(thread.to_string()).or_default();
                // Those above it ended with an exception.
                stack.truncate(stack.iter().rposition(|open| open == class).unwrap_or(stack.len()));
                self.initialising.retain(|_, stack| !stack.is_empty());
            }
            ("begin" | "work", [class, _, millis]) => self.open(class, event == "begin", millis.parse()?),
            ("end" | "rest", [class, thread, millis]) => {
                self.initialising.remove(*thread);
                self.close(class, event == "end", millis.parse()?)?;
            }
            ("plan", [class]) => self.test(class).planned += 1,
            ("fail", [EVERY]) => self.trace.failed_outside = true,
            ("fail", [class]) => self.test(class).failed = true,
            ("left", []) => self.trace.failed_fast = true,
            ("stray", []) => self.trace.strays = true,
            ("fault", [cause]) => self.trace.fault = Some(cause.to_string()),
            ("shutdown", _) => self.is_shutting_down = true,
            ("exit", []) => self.trace.exited = true,
            ("file", [access, path, found, caller]) => {
                let access = FileAccess::named(access).context("unknown access to a file")?;
                self.find_file(access, path.as_ref(), Found::parse(found)?, Caller::named(caller)?);
            }
            ("changed", [change, path, before, caller]) => {
                let change = Change::named(change).context("unknown change to a file")?;
                self.change_file(change, path.as_ref(), Found::parse(before)?, Caller::named(caller)?);
            }
            ("temporary", [path, caller]) => {
                self.trace.changes.note_temporary(path.as_ref());
                self.change_file(Change::Made, path.as_ref(), Found::Absent, Caller::named(caller)?);
            }
            ("process", [link, name]) => {
                for fields in children::events(link.as_ref(), name, &self.trace.changes) {
                    self.event(&fields.iter().map(String::as_str).collect::<Vec<_>>())?;
                }
            }
            (_, [name, caller]) => self.input(event, name, caller)?,
            _ => bail!("unknown event"),
        }
        Ok(())
    }

    fn input(&mut self, event: &str, name: &str, caller: &str) -> Result<()> {
        let by = Caller::named(caller)?;
        let plain = |kind| Touch::Plain(Dependency::new(kind, name));
        let property = |name: &str, made| Touch::Handed { what: format!("the system property {name}"), made };
        let touch = match event {
            "lookup" if by == Caller::Loader => Touch::Search(name.into()),
            "lookup" => Touch::Lookup(name.into()),
            "reflect" => Touch::Reflection(name.into()),
            "field" => name
                .rsplit_once('#')
                .map(|(class, field)| Touch::Field(class.into(), field.into()))
                .context("no field")?,
            "lines" if by == Caller::Framework => return Ok(()),
            // The names of variables are in the same debug information. A framework may check a message for a test.
            "lines" | "names" => plain(Kind::Lines),
            "resource" => plain(Kind::Resource),
            "variable" => plain(Kind::Variable),
            "untraced" => plain(Kind::Untraced),
            "shared" => Touch::Shared(name.into()),
            "bundle" => Touch::Bundle(name.into()),
            "native" => Touch::NativeLibrary(name.into()),
            // It lists and then reads them all for a report. Those that configure it are part of every record.
            "property" if by == Caller::Framework && (name == EVERY || self.is_reporting) => {
                self.is_reporting = true;
                return Ok(());
            }
            "property" => {
                self.touch(property(name, false));
                plain(Kind::Property)
            }
            // The JDK notes the zone there when it is first asked for it.
            "set-property" if name == "user.timezone" || by != Caller::Test => return Ok(()),
            "set-property" => {
                self.touch(property(EVERY, true));
                property(name, true)
            }
            _ => bail!("unknown event"),
        };
        // Mocking libraries read the class of each mock, and logging ones the line of each call, for one test.
        let is_for_one_test = event == "lines" || event == "names" || name.ends_with(".class");
        let is_state = matches!(touch, Touch::Handed { .. } | Touch::Shared(_) | Touch::Bundle(_));
        let is_jdk_service = event == "resource" && name.starts_with("META-INF/services/java");
        if is_jdk_service || by == Caller::Setup && !is_for_one_test && !is_state {
            self.give_to_setup(touch);
        } else {
            self.touch(touch);
        }
        Ok(())
    }

    fn find_file(&mut self, access: FileAccess, path: &Path, found: Found, by: Caller) {
        let origin = self.trace.changes.origin(access, path, found, self.tests_at_work());
        for (changed, by_another_test) in origin.changed {
            self.touch(Touch::Handed { what: file_state(&changed), made: false });
            if by_another_test {
                self.touch(Touch::Met(file_state(&changed)));
            }
        }
        let Some((access, found)) = origin.input else { return };
        let touch = Touch::File(Finding { access, path: path.to_owned(), found, by });
        let is_class = path.extension().is_some_and(|extension| extension == "class");
        if by == Caller::Setup && !is_class {
            self.give_to_setup(touch);
        } else {
            self.touch(touch);
        }
    }

    fn change_file(&mut self, change: Change, path: &Path, before: Found, by: Caller) {
        let tests = self.tests_at_work().clone();
        self.trace.changes.note(change, path, before, by, &tests);
        self.touch(Touch::Handed { what: file_state(path), made: true });
    }

    /// What a static initialiser does is no one test's doing.
    fn tests_at_work(&self) -> &Tests {
        static NONE: Tests = Tests::new();
        if self.initialising.is_empty() { &self.open } else { &NONE }
    }

    fn give_to_setup(&mut self, touch: Touch) {
        let number = self.trace.touches.intern(touch);
        self.trace.setup.entry(number).or_insert(self.now);
    }

    fn touch(&mut self, touch: Touch) {
        let (trace, now) = (&mut self.trace, self.now);
        let number = trace.touches.intern(touch);
        if self.initialising.is_empty() {
            return self.give_to_tests(number);
        }
        for class in self.initialising.values().filter_map(|stack| stack.last()) {
            if let Some(touches) = trace.initialisers.get_mut(class) {
                touches.entry(number).or_insert(now);
            }
        }
    }

    fn give_to_tests(&mut self, touch: u32) {
        if self.open.is_empty() && !self.is_shutting_down {
            self.trace.setup.entry(touch).or_insert(self.now);
        }
        for name in &self.open {
            if let Some(test) = self.trace.tests.get_mut(name) {
                test.touches.entry(touch).or_insert(self.now);
            }
        }
    }

    /// While an initialiser runs it takes all that is touched, so whoever else is at work must depend on it.
    fn start_initialiser(&mut self, class: &str, thread: &str) {
        let touch = Touch::Initialiser(class.into());
        self.trace.initialisers.entry(class.into()).or_default();
        if !self.initialising.is_empty() {
            self.touch(touch.clone());
        }
        if !self.initialising.contains_key(thread) {
            let number = self.trace.touches.intern(touch);
            self.give_to_tests(number);
        }
        self.initialising.entry(thread.into()).or_default().push(class.into());
    }

    fn open(&mut self, class: &str, runs: bool, millis: i64) {
        self.is_reporting = false;
        let test = self.test(class);
        if runs {
            test.begun += 1;
            test.parts.insert(class.into());
        }
        if test.open == 0 {
            test.opened_at_millis = millis;
        }
        test.open += 1;
        self.open.insert((self.reading.owner)(class));
        for running in self.initialising.values().filter_map(|stack| stack.first()).cloned().collect::<Vec<_>>() {
            let number = self.trace.touches.intern(Touch::Initialiser(running));
            self.give_to_tests(number);
        }
    }

    fn close(&mut self, class: &str, ran: bool, millis: i64) -> Result<()> {
        let (now, api) = (self.now, self.reading.api);
        let test = self.test(class);
        if test.open == 0 {
            ensure!(api, "the end of a test that never began");
            return Ok(());
        }
        test.open -= 1;
        test.ended += u32::from(ran);
        test.ended_at = now;
        if test.open == 0 {
            test.millis += millis.abs_diff(test.opened_at_millis);
            self.open.remove(&(self.reading.owner)(class));
        }
        Ok(())
    }

    fn test(&mut self, class: &str) -> &mut TestTrace {
        self.trace.tests.entry((self.reading.owner)(class)).or_default()
    }
}

fn file_state(path: &Path) -> String {
    format!("the file {}", path.display())
}

fn loaded(name: &str, location: &str, outline: &str) -> LoadedClass {
    let mut parts = outline.split('.');
    LoadedClass {
        name: name.into(),
        location: (!location.is_empty()).then(|| location.into()),
        parent: parts.next().unwrap_or_default().replace('/', "."),
        methods: parts.map(Into::into).collect(),
    }
}
