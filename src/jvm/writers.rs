//! Which of the methods that ran may change an object in a static field.
//!
//! Probes see no writes, so the object is followed through the bytecode: into callees, private fields and the callers
//! of a getter. A method that loses sight of it counts as changing it. The others only read, and two tests that only
//! read hand nothing on to each other.

mod readers;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use self::readers::Reading;
use super::classfile::flow::{Argument, Flow, Source, Use, Value, result_of};
use super::classfile::outline::{Access, MemberName, Method, Outline, Reference};
use super::classfile::{INTERFACE, NATIVE, PRIVATE, STATIC};
use super::statics::{Reach, Statics, is_container};

/// How many calls and fields deep an object is followed.
const DEPTH_LIMIT: usize = 24;

const TO_STRING: &str = "toString()Ljava/lang/String;";

/// A class, and the key of one of its methods.
type Place = (String, String);

/// What a method does to objects in static fields, by the classes that declare those.
#[derive(Debug, Default)]
pub struct Conduct {
    pub changes: BTreeSet<String>,
    /// That changes an object only if some `toString` does.
    pub prints: BTreeSet<String>,
    /// Its callers answer for these.
    pub returns: BTreeSet<String>,
    /// It is a `toString` that may change its object, as one does that keeps its text.
    pub prints_and_changes: bool,
}

#[derive(Clone, Copy, Default)]
struct Fate {
    changed: bool,
    printed: bool,
    returned: Option<Reach>,
}

const CHANGED: Fate = Fate { changed: true, printed: false, returned: None };

/// What a JVM loaded and ran.
pub struct Program<'a> {
    pub statics: &'a Statics<'a>,
    /// For each loaded class, the keys of its methods that may have run.
    pub ran: BTreeMap<&'a str, BTreeSet<&'a str>>,
    pub reflected: &'a HashSet<String>,
    /// The keys of methods that are called through a handle, or by classes that are not on the class path.
    pub called_unseen: HashSet<&'a str>,
}

/// By class and key. A method that is not listed does nothing of the kind.
pub fn find(program: &Program) -> HashMap<String, HashMap<String, Conduct>> {
    let outlines = program.ran.keys().filter_map(|&class| program.statics.class_path.outline(class).ok().flatten());
    let outlines = Vec::from_iter(outlines);
    let ran = |class: &Outline, method: &Method| program.has_run(&class.name, &method.key);
    let methods = outlines.iter().flat_map(|class| class.methods.iter().map(move |method| (&**class, method)));
    let mut search = Search {
        program,
        outlines: &outlines,
        methods: methods.filter(|(class, method)| ran(class, method)).collect(),
        flows: HashMap::new(),
        fates: HashMap::new(),
        depth: 0,
        found: HashMap::new(),
    };
    search.run();
    search.found
}

impl Program<'_> {
    fn has_run(&self, class: &str, key: &str) -> bool {
        self.ran.get(class).is_some_and(|keys| keys.contains(key))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    Parameter(Place, usize, Reach),
    /// By class and name.
    Field(Place, Reach),
    Containers,
}

struct Search<'a> {
    program: &'a Program<'a>,
    outlines: &'a [Arc<Outline>],
    /// Those that ran.
    methods: Vec<(&'a Outline, &'a Method)>,
    /// One for each version of the class.
    flows: HashMap<Place, Rc<[Flow]>>,
    fates: HashMap<Question, Fate>,
    depth: usize,
    found: HashMap<String, HashMap<String, Conduct>>,
}

/// A method that gets hold of an object in a static field of the class `owner`.
struct Hold<'a> {
    class: &'a Outline,
    method: &'a Method,
    source: Source,
    owner: String,
    reach: Reach,
}

impl<'a> Search<'a> {
    fn run(&mut self) {
        let mut pending = Vec::new();
        let mut calls: HashMap<&str, Vec<_>> = HashMap::new();
        for (class, method) in self.methods.clone() {
            for reference in &method.references {
                match reference {
                    Reference::Static { field, access: Access::Get } => {
                        // A field that cannot be read makes its users always run.
                        for (owner, reach) in self.program.statics.mutable_fields(field).unwrap_or_default() {
                            if owner != class.name || !method.key.starts_with("<clinit>") {
                                pending.push(Hold {
                                    class,
                                    method,
                                    source: Source::Static(field.clone()),
                                    owner,
                                    reach,
                                });
                            }
                        }
                    }
                    Reference::Call { method: callee, .. } if !callee.owner.starts_with("java.") => {
                        calls.entry(&callee.name).or_default().push((class, method, callee));
                    }
                    _ => {}
                }
            }
            if method.key == TO_STRING && self.parameter(&class.name, TO_STRING, 0, Reach::Deep).changed {
                self.conduct(class, method).prints_and_changes = true;
            }
        }

        let mut returned = HashSet::new();
        while let Some(Hold { class, method, source, owner, reach }) = pending.pop() {
            let fate = self.follow_all(&class.name, &method.key, |it| *it == source, reach).unwrap_or(CHANGED);
            let has_known_callers =
                method.access & (STATIC | PRIVATE) != 0 && !self.program.called_unseen.contains(method.key.as_str());
            let conduct = self.conduct(class, method);
            conduct.prints.extend(fate.printed.then(|| owner.clone()));
            if fate.changed || fate.returned.is_some() && !has_known_callers {
                conduct.changes.insert(owner);
            } else if let Some(reach) = fate.returned
                && returned.insert((&class.name, &method.key, owner.clone(), reach))
            {
                conduct.returns.insert(owner.clone());
                let name = method.key.split('(').next().unwrap_or_default();
                for &(caller, within, callee) in calls.get(name).into_iter().flatten() {
                    let hierarchy = self.program.statics.class_path.hierarchy(&callee.owner).unwrap_or_default();
                    if callee.key() == method.key && hierarchy.iter().any(|it| it.name == class.name) {
                        let (source, owner) = (Source::Call(callee.clone()), owner.clone());
                        pending.push(Hold { class: caller, method: within, source, owner, reach });
                    }
                }
            }
        }
    }

    fn conduct(&mut self, class: &Outline, method: &Method) -> &mut Conduct {
        self.found.entry(class.name.clone()).or_default().entry(method.key.clone()).or_default()
    }

    fn flows(&mut self, class: &str, key: &str) -> Result<Rc<[Flow]>> {
        let place = (class.to_owned(), key.to_owned());
        if !self.flows.contains_key(&place) {
            let versions = self.program.statics.class_path.class_files(class)?;
            let flows = versions.iter().filter_map(|bytes| Flow::read(bytes, key).transpose());
            self.flows.insert(place.clone(), flows.collect::<Result<_>>()?);
        }
        ensure!(!self.flows[&place].is_empty(), "a method without code");
        Ok(self.flows[&place].clone())
    }

    /// Each question is worked out once. One that leads back to itself, or has no answer, has the worst one.
    fn ask(&mut self, question: Question, answer: impl FnOnce(&mut Self) -> Result<Fate>) -> Fate {
        if self.depth >= DEPTH_LIMIT || self.fates.contains_key(&question) {
            return self.fates.get(&question).copied().unwrap_or(CHANGED);
        }
        self.fates.insert(question.clone(), CHANGED);
        self.depth += 1;
        let fate = answer(self).unwrap_or(CHANGED);
        self.depth -= 1;
        self.fates.insert(question, fate);
        fate
    }

    fn parameter(&mut self, class: &str, key: &str, slot: usize, reach: Reach) -> Fate {
        self.ask(Question::Parameter((class.into(), key.into()), slot, reach), |search| {
            let flows = search.flows(class, key)?;
            flows
                .iter()
                .try_fold(Fate::default(), |fate, flow| Ok(fate.or(search.follow(flow, Value::Local(slot), reach)?)))
        })
    }

    fn follow_all(&mut self, class: &str, key: &str, is_it: impl Fn(&Source) -> bool, reach: Reach) -> Result<Fate> {
        let mut fate = Fate::default();
        for flow in self.flows(class, key)?.iter() {
            for (_, value) in flow.sources.iter().filter(|(source, _)| is_it(source)) {
                fate = fate.or(self.follow(flow, *value, reach)?);
            }
        }
        Ok(fate)
    }

    fn follow(&mut self, flow: &Flow, start: Value, reach: Reach) -> Result<Fate> {
        let (mut fate, mut pending, mut seen) = (Fate::default(), vec![(start, reach)], HashSet::new());
        while let Some((value, reach)) = pending.pop() {
            if !seen.insert((value, reach)) {
                continue;
            }
            for used in flow.uses(value) {
                let (step, next) = match used {
                    Use::Yields { result, is_part, descriptor } => {
                        let returned = if *is_part { reach.of_part() } else { Some(reach) };
                        (Fate { returned, ..Fate::default() }, Some((*result, descriptor.as_str())))
                    }
                    Use::Passed(argument) => {
                        (self.call(argument, reach)?, Some((argument.result, result_of(&argument.callee.descriptor))))
                    }
                    Use::StoredIn(field) => (self.field(field, reach)?, None),
                    Use::Printed => (self.read(Reading::Prints, reach), None),
                    Use::Returned => (Fate { returned: Some(reach), ..Fate::default() }, None),
                    Use::Lost => (CHANGED, None),
                };
                if step.changed {
                    return Ok(CHANGED);
                }
                fate = fate.or(Fate { returned: step.returned.filter(|_| next.is_none()), ..step });
                if let Some(((result, descriptor), reach)) = next.zip(step.returned) {
                    pending.extend(self.program.statics.narrow(reach, descriptor)?.map(|reach| (result, reach)));
                }
            }
        }
        Ok(fate)
    }

    /// What becomes of an object that is stored in this instance field.
    fn field(&mut self, field: &MemberName, reach: Reach) -> Result<Fate> {
        let class = self.program.statics.class_path.outline(&field.owner)?.context("an unknown class")?;
        let is_private = class.fields.iter().any(|it| it.name == field.name && it.access & PRIVATE != 0);
        if !is_private || self.program.reflected.contains(&class.name) {
            return Ok(CHANGED);
        }
        Ok(self.ask(Question::Field((class.name.clone(), field.name.clone()), reach), |search| {
            let mut fate = Fate::default();
            let is_it = |source: &Source| matches!(source, Source::Field(it) if it.name == field.name);
            for outline in search.outlines.iter().filter(|it| outermost(&it.name) == outermost(&class.name)) {
                for method in outline.methods.iter().filter(|method| method.has_code) {
                    fate = fate.or(search.follow_all(&outline.name, &method.key, is_it, reach)?);
                }
            }
            // Another test may be the one that prints it.
            Ok(if fate.returned.is_some() || fate.printed { CHANGED } else { fate })
        }))
    }

    fn call(&mut self, argument: &Argument, reach: Reach) -> Result<Fate> {
        let Argument { callee, is_virtual, slot, .. } = argument;
        if let Some(reading) = readers::reading(argument, reach) {
            return Ok(self.read(reading, reach));
        }
        let (statics, key) = (self.program.statics, callee.key());
        let hierarchy = statics.class_path.hierarchy(&callee.owner)?;
        let declared = |class: &Outline| class.methods.iter().find(|method| method.key == key).map(|it| it.access);
        let declarers = Vec::from_iter(hierarchy.iter().filter_map(|class| Some((class, declared(class)?))));
        // A lambda or a proxy may stand behind an interface, and the JDK's code behind a method that no class declares.
        let is_open = |(class, access): &(&Arc<Outline>, u16)| class.access & INTERFACE != 0 && access & STATIC == 0;
        let is_interface = hierarchy.first().is_some_and(|class| class.access & INTERFACE != 0);
        if *is_virtual && is_interface || declarers.iter().all(is_open) {
            return Ok(CHANGED);
        }
        let (first, access) = declarers.iter().find(|it| !is_open(it)).context("no declaration")?;
        if access & NATIVE != 0 || !self.program.ran.contains_key(first.name.as_str()) {
            return Ok(CHANGED);
        }
        let mut targets = vec![first.name.as_str()];
        if *is_virtual && access & PRIVATE == 0 {
            let mut pending = vec![callee.owner.as_str()];
            while let Some(class) = pending.pop() {
                let new = statics.subclasses.get(class).into_iter().flatten().filter(|it| !targets.contains(it));
                let new = Vec::from_iter(new.copied());
                pending.extend(&new);
                targets.extend(new);
            }
        }
        targets.retain(|class| self.program.has_run(class, &key));
        Ok(targets.into_iter().fold(Fate::default(), |fate, class| fate.or(self.parameter(class, &key, *slot, reach))))
    }

    fn read(&mut self, reading: Reading, reach: Reach) -> Fate {
        let is_plain = !matches!(reach, Reach::Deep | Reach::Collection { is_plain: false });
        match reading {
            Reading::Passes => Fate { returned: Some(reach), ..Fate::default() },
            _ if !is_plain && self.containers().changed => CHANGED,
            Reading::Prints => Fate { printed: reach == Reach::Deep, ..Fate::default() },
            Reading::Gives(returned) => Fate { returned, ..Fate::default() },
        }
    }

    /// Whether reading may change some collection in this JVM, such as a map that fills itself.
    fn containers(&mut self) -> Fate {
        self.ask(Question::Containers, |search| {
            for (class, method) in search.methods.clone() {
                let hierarchy = || search.program.statics.class_path.hierarchy(&class.name);
                if method.references.iter().any(readers::orders_by_access)
                    || method.access & STATIC == 0
                        && readers::is_reader_of_container(&method.key)
                        && hierarchy()?.iter().flat_map(|it| it.supertypes()).any(|it| is_container(it))
                        && search.parameter(&class.name, &method.key, 0, Reach::Deep).changed
                {
                    return Ok(CHANGED);
                }
            }
            Ok(Fate::default())
        })
    }
}

impl Fate {
    fn or(self, other: Self) -> Self {
        let returned = match (self.returned, other.returned) {
            (Some(one), Some(other)) if one != other => return CHANGED,
            (one, other) => one.or(other),
        };
        Self { changed: self.changed || other.changed, printed: self.printed || other.printed, returned }
    }
}

/// Classes that share it may use each other's private fields.
fn outermost(class: &str) -> &str {
    class.split('$').next().unwrap_or(class)
}
