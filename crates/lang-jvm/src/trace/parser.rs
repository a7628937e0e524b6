//! Reads the events of a trace one by one. `Event.java` lists them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sievert_model::record::{Dependency, DependencyKind, EVERY};

use super::{CallerKind, JvmTrace, LoadedClass, TestTrace, Touch, TraceReading};
use crate::files::{FileAccess, Finding, Found, PathChange, Tests};
use crate::libraries::{self, Library};
use crate::{children, lines, spring};

/// The events that tell of tests. The Java API sends them too, with `api-` before their names.
const TEST_EVENTS: [&str; 6] = ["begin", "end", "work", "rest", "plan", "fail"];

/// The JDK looks for the providers of a service once, if its name starts so.
const JDK_SERVICES: &str = "META-INF/services/java";

/// But it looks for these anew for each caller, or they are no services of the JDK's at all.
const SERVICES_OF_EACH_CALLER: &[&str] = &[
    "javax.annotation.",
    "javax.cache.",
    "javax.el.",
    "javax.json.",
    "javax.money.",
    "javax.persistence.",
    "javax.script.",
    "javax.servlet.",
    "javax.validation.",
    "javax.ws.",
    "javax.xml.",
];

/// What a stretch of time is spent on, for a test class.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Interval {
    /// From `begin` to `end`: its tests run.
    Run,
    /// From `work` to `rest`: a framework prepares it.
    Preparation,
}

pub struct Parser<'a> {
    trace: JvmTrace,
    reading: TraceReading<'a>,
    /// The number of the present event, which serves as the time.
    now: u32,
    /// The class whose methods are numbered from each key on.
    methods: BTreeMap<usize, usize>,
    /// The tests that have an open interval.
    open: BTreeSet<String>,
    /// A framework has listed the system properties since a test last began.
    is_reporting: bool,
    /// Shutdown hooks have started. They come too late to change a test, and a container's touch all its parts.
    is_shutting_down: bool,
    /// Spring's support for tests has been loaded.
    has_spring: bool,
    /// The paths that have been changed since a test method last began or ended.
    changed_in_method: HashSet<PathBuf>,
    /// The library that made the call of the present event, if one did.
    library: Option<&'static Library>,
    /// For each thread, the classes that it is initialising, outermost first.
    initialising: BTreeMap<String, Vec<String>>,
}

impl<'a> Parser<'a> {
    pub fn new(reading: TraceReading<'a>) -> Self {
        Self {
            trace: JvmTrace::default(),
            reading,
            now: 0,
            methods: BTreeMap::new(),
            open: BTreeSet::new(),
            is_reporting: false,
            is_shutting_down: false,
            has_spring: false,
            changed_in_method: HashSet::new(),
            library: None,
            initialising: BTreeMap::new(),
        }
    }

    pub fn read_line(&mut self, line: &str) -> Result<()> {
        self.now += 1;
        let fields = lines::fields(line);
        let fields: Vec<&str> = fields.iter().map(AsRef::as_ref).collect();
        self.event(&fields)
    }

    pub fn finish(self) -> JvmTrace {
        self.trace
    }

    /// The name under which an event is read. `None` if it is about tests, and from the source that is not wanted.
    fn wanted_event<'e>(&self, name: &'e str) -> Option<&'e str> {
        match name.strip_prefix("api-") {
            Some(event) if self.reading.api => Some(event),
            Some(_) => None,
            None if self.reading.api && TEST_EVENTS.contains(&name) => None,
            None => Some(name),
        }
    }

    fn event(&mut self, fields: &[&str]) -> Result<()> {
        let Some(event) = self.wanted_event(fields[0]) else { return Ok(()) };
        self.library = fields.last().and_then(|caller| libraries::labelled(caller));
        match (event, &fields[1..]) {
            ("enter", numbers) => {
                for number in numbers {
                    self.enter_method(number.parse()?)?;
                }
            }
            ("class", [name, location, first, outline]) => {
                self.has_spring |= *name == spring::CONTEXT_LOADER;
                let class = loaded(name, location, outline);
                if !class.methods.is_empty() {
                    self.methods.insert(first.parse()?, self.trace.classes.len());
                }
                self.trace.classes.push(class);
            }
            ("unprobed", [name, location]) => self.trace.unprobed.push(loaded(name, location, "")),
            ("library", [name, location]) => self.load_library(name, location.as_ref()),
            ("init", [class, thread, _]) => self.start_initialiser(class, thread),
            ("ready", [class, thread, _]) => self.end_initialiser(class, thread),
            ("begin", [class, thread, millis]) => self.open(Interval::Run, class, thread, millis.parse()?),
            ("work", [class, thread, millis]) => self.open(Interval::Preparation, class, thread, millis.parse()?),
            ("end", [class, thread, millis]) => self.close(Interval::Run, class, thread, millis.parse()?)?,
            ("rest", [class, thread, millis]) => self.close(Interval::Preparation, class, thread, millis.parse()?)?,
            ("plan", [class]) => self.test(class).planned += 1,
            ("fail", [EVERY]) => self.trace.failed_outside = true,
            ("fail", [class]) => {
                let test = self.test(class);
                test.failed = true;
                // TestNG names its failed methods beforehand, while no test is open.
                if test.open > 0 {
                    test.methods.fail();
                }
            }
            ("method", [class, method, thread, millis]) => self.begin_method(class, method, thread, millis.parse()?),
            ("method-end", [class, _, thread, millis]) => {
                // An initialiser that is still open on this thread has ended with an exception.
                self.initialising.remove(*thread);
                self.test(class).methods.end(millis.parse()?);
                self.changed_in_method.clear();
            }
            ("method-skip", [class, method]) => self.test(class).methods.skip(method),
            ("method-fail", [class, method]) => self.test(class).methods.fail_late(method),
            ("inseparable", [class]) => self.test(class).methods.note_inseparable(),
            ("cost", [millis]) => self.trace.own_millis = millis.parse()?,
            ("left", []) => self.trace.failed_fast = true,
            ("stray", []) => self.trace.strays = true,
            ("fault", [cause]) => self.trace.fault = Some(cause.to_string()),
            ("shutdown", _) => self.is_shutting_down = true,
            ("exit", []) => self.trace.exited = true,
            ("file", [access, path, found, caller]) => {
                let access = FileAccess::named(access).context("unknown access to a file")?;
                self.find_file(access, path.as_ref(), Found::parse(found)?, CallerKind::named(caller)?);
            }
            ("changed", [change, path, before, caller]) => {
                let change = PathChange::named(change).context("unknown change to a file")?;
                self.change_file(change, path.as_ref(), Found::parse(before)?, CallerKind::named(caller)?);
            }
            ("temporary", [path, caller]) => {
                self.trace.changes.note_temporary(path.as_ref());
                self.change_file(PathChange::Made, path.as_ref(), Found::Absent, CallerKind::named(caller)?);
            }
            ("process", [link, name]) => {
                for fields in children::events(link.as_ref(), name, &self.trace.changes) {
                    self.event(&fields.iter().map(String::as_str).collect::<Vec<_>>())?;
                }
            }
            (_, [name, caller]) => self.input(event, name, CallerKind::named(caller)?)?,
            _ => bail!("unknown event"),
        }
        Ok(())
    }

    fn load_library(&mut self, class: &str, jar: &Path) {
        self.trace.libraries.push((class.to_owned(), jar.to_owned()));
        self.library = libraries::behind(class);
        self.give_to_setup(Touch::Library(class.to_owned(), jar.to_owned()));
        if let Some(library) = self.library.filter(|library| library.may_serve_framework || !self.open.is_empty()) {
            self.touch(Touch::Initialiser(library.name.to_owned()));
        }
    }

    fn begin_method(&mut self, class: &str, method: &str, thread: &str, millis: i64) {
        self.test(class).methods.begin(method, thread, millis);
        self.changed_in_method.clear();
        self.rely_on_running_initialisers();
    }

    fn enter_method(&mut self, number: usize) -> Result<()> {
        let (first, &class) = self.methods.range(..=number).next_back().context("no such method")?;
        let method = number - first;
        ensure!(method < self.trace.classes[class].methods.len(), "no such method");
        self.touch(Touch::Method(class, method));
        Ok(())
    }

    /// Reads an event that names one thing which was used.
    fn input(&mut self, event: &str, name: &str, by: CallerKind) -> Result<()> {
        let plain = |kind| Touch::Plain(Dependency::new(kind, name));
        let property = |name: &str, made| Touch::Handed { what: format!("the system property {name}"), made };
        let touch = match event {
            "lookup" if by == CallerKind::Loader => Touch::Search(name.into()),
            "lookup" => Touch::Lookup(name.into()),
            "reflect" => Touch::Reflection(name.into()),
            "field" => {
                let (class, field) = name.rsplit_once('#').context("no field")?;
                Touch::Field(class.into(), field.into())
            }
            "lines" if by == CallerKind::Framework => return Ok(()),
            // The names of variables are in the same debug information. A framework may check a message for a test.
            "lines" | "names" => plain(DependencyKind::Lines),
            "resource" => plain(DependencyKind::Resource),
            "scanned-resource" => {
                let class = name.trim_start_matches('/').trim_end_matches(".class").replace('/', ".");
                Touch::Plain(Dependency::new(DependencyKind::Declarations, class))
            }
            "scanned-file" => Touch::Scanned(name.into()),
            "context" => Touch::SpringContext(name.into()),
            "variable" => plain(DependencyKind::Variable),
            "untraced" => plain(DependencyKind::Untraced),
            "shared" => Touch::Shared(name.into()),
            "bundle" => Touch::Bundle(name.into()),
            "native" => Touch::NativeLibrary(name.into()),
            // It lists and then reads them all for a report. Those that configure it are part of every record.
            "property" if by == CallerKind::Framework && (name == EVERY || self.is_reporting) => {
                self.is_reporting = true;
                return Ok(());
            }
            "property" => {
                self.touch(property(name, false));
                plain(DependencyKind::Property)
            }
            // The JDK notes the zone there when it is first asked for it.
            "set-property" if name == "user.timezone" || by != CallerKind::Test => return Ok(()),
            "set-property" if spring::PROPERTIES_OF_START_UP.contains(&name) && self.has_spring => return Ok(()),
            "set-property" => {
                self.touch(property(EVERY, true));
                property(name, true)
            }
            _ => bail!("unknown event"),
        };
        if counts_for_all_tests(event, name, by, &touch) {
            self.give_to_setup(touch);
        } else {
            self.touch(touch);
        }
        Ok(())
    }

    fn find_file(&mut self, access: FileAccess, path: &Path, found: Found, by: CallerKind) {
        let origin = self.trace.changes.origin(access, path, found, self.tests_at_work());
        for (changed, by_another_test) in origin.changed {
            self.touch(Touch::Handed { what: file_state(&changed), made: false });
            if by_another_test {
                self.touch(Touch::Met(file_state(&changed)));
            }
        }
        if origin.changed_by_caller.iter().any(|changed| !self.changed_in_method.contains(changed)) {
            self.touch(Touch::OwnFiles { writes: false });
        }
        let Some((access, found)) = origin.input else { return };
        let touch = Touch::File(Finding { access, path: path.to_owned(), found, by });
        let is_class = path.extension().is_some_and(|extension| extension == "class");
        if by == CallerKind::Setup && !is_class {
            self.give_to_setup(touch);
        } else {
            self.touch(touch);
        }
    }

    fn change_file(&mut self, change: PathChange, path: &Path, before: Found, by: CallerKind) {
        let tests = self.tests_at_work().clone();
        self.trace.changes.note(change, path, before, by, &tests);
        self.touch(Touch::Handed { what: file_state(path), made: true });
        self.touch(Touch::OwnFiles { writes: true });
        self.changed_in_method.insert(path.to_owned());
    }

    /// What a static initialiser does is no one test's doing.
    fn tests_at_work(&self) -> &Tests {
        static NONE: Tests = Tests::new();
        if self.initialising.is_empty() { &self.open } else { &NONE }
    }

    /// The set-up of a library counts only for the tests that use it.
    fn give_to_setup(&mut self, touch: Touch) {
        let number = self.trace.touches.intern(touch);
        let touches = match self.library {
            Some(library) => self.trace.initialisers.entry(library.name.to_owned()).or_default(),
            None => &mut self.trace.setup,
        };
        touches.entry(number).or_insert(self.now);
    }

    /// Gives a touch to each thread's innermost initialiser if any is running, and otherwise to the tests.
    fn touch(&mut self, touch: Touch) {
        let number = self.trace.touches.intern(touch);
        if self.initialising.is_empty() {
            self.give_to_tests(number);
            return;
        }
        for class in self.initialising.values().filter_map(|stack| stack.last()) {
            if let Some(touches) = self.trace.initialisers.get_mut(class) {
                touches.entry(number).or_insert(self.now);
            }
        }
    }

    /// With no test open, the touch belongs to the set-up.
    fn give_to_tests(&mut self, touch: u32) {
        if self.open.is_empty() && !self.is_shutting_down {
            self.trace.setup.entry(touch).or_insert(self.now);
        }
        for name in &self.open {
            if let Some(test) = self.trace.tests.get_mut(name) {
                test.touches.entry(touch).or_insert(self.now);
                test.methods.touch(touch, self.now);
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

    fn end_initialiser(&mut self, class: &str, thread: &str) {
        // Those above it on the stack have ended with an exception.
        if let Some(stack) = self.initialising.get_mut(thread)
            && let Some(position) = stack.iter().rposition(|running| running == class)
        {
            stack.truncate(position);
        }
        self.initialising.retain(|_, stack| !stack.is_empty());
    }

    fn open(&mut self, interval: Interval, class: &str, thread: &str, millis: i64) {
        self.is_reporting = false;
        let test = self.test(class);
        test.methods.note_thread(thread, test.open > 0);
        if interval == Interval::Run {
            test.begun += 1;
            test.parts.insert(class.into());
        }
        if test.open == 0 {
            test.opened_at_millis = millis;
        }
        test.open += 1;
        self.open.insert((self.reading.owner)(class));
        self.rely_on_running_initialisers();
    }

    /// They will take the touches of the test or method that begins, so it must depend on them.
    fn rely_on_running_initialisers(&mut self) {
        let outermost: Vec<String> = self.initialising.values().filter_map(|stack| stack.first()).cloned().collect();
        for running in outermost {
            let number = self.trace.touches.intern(Touch::Initialiser(running));
            self.give_to_tests(number);
        }
    }

    fn close(&mut self, interval: Interval, class: &str, thread: &str, millis: i64) -> Result<()> {
        // An initialiser that is still open on this thread has ended with an exception.
        self.initialising.remove(thread);
        let now = self.now;
        let test = self.test(class);
        if test.open == 0 {
            ensure!(self.reading.api, "the end of a test that never began");
            return Ok(());
        }
        test.open -= 1;
        if interval == Interval::Run {
            test.ended += 1;
        }
        test.ended_at = now;
        if test.open == 0 {
            test.millis += millis.abs_diff(test.opened_at_millis);
            self.open.remove(&(self.reading.owner)(class));
        }
        Ok(())
    }

    /// The test that `class` is part of.
    fn test(&mut self, class: &str) -> &mut TestTrace {
        self.trace.tests.entry((self.reading.owner)(class)).or_default()
    }
}

/// Whether an input belongs to the set-up, whichever test is open.
fn counts_for_all_tests(event: &str, name: &str, by: CallerKind, touch: &Touch) -> bool {
    let is_jdk_service = event == "resource"
        && name.starts_with(JDK_SERVICES)
        && !SERVICES_OF_EACH_CALLER
            .iter()
            .any(|service| name.trim_start_matches("META-INF/services/").starts_with(service));
    // Mocking libraries read the class of each mock, and logging ones the line of each call, for one test.
    let is_for_one_test = event == "lines" || event == "names" || name.ends_with(".class");
    let is_state =
        matches!(touch, Touch::Handed { .. } | Touch::Shared(_) | Touch::Bundle(_) | Touch::SpringContext(_));
    is_jdk_service || (by == CallerKind::Setup && !is_for_one_test && !is_state)
}

fn file_state(path: &Path) -> String {
    format!("the file {}", path.display())
}

/// `outline` has the superclass and then the methods, separated by dots.
fn loaded(name: &str, location: &str, outline: &str) -> LoadedClass {
    let mut parts = outline.split('.');
    LoadedClass {
        name: name.into(),
        location: if location.is_empty() { None } else { Some(PathBuf::from(location)) },
        parent: parts.next().unwrap_or_default().replace('/', "."),
        methods: parts.map(Into::into).collect(),
    }
}
