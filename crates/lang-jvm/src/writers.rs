//! Which of the methods that ran may change an object in a static field.
//!
//! Probes see no writes, so the object is followed through the bytecode: into callees, private fields and the callers
//! of a getter. A method that loses sight of it counts as changing it. The others only read, and two tests that only
//! read hand nothing on to each other.
//!
//! This file finds the methods that get hold of such an object, and [`tracker`] finds what becomes of it in each.

mod fate;
mod readers;
mod tracker;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use self::tracker::Tracker;
use super::classfile::descriptor::name_in_key;
use super::classfile::flow::ValueSource;
use super::classfile::outline::{ClassOutline, FieldAccess, MemberName, Method, Reference};
use super::classfile::{PRIVATE, STATIC};
use super::statics::{Holder, ObjectReach, Statics};

const TO_STRING: &str = "toString()Ljava/lang/String;";

/// What a method does to objects in static fields. Each set names those fields.
#[derive(Debug, Default)]
pub struct Conduct {
    /// The method may change their objects.
    pub changes: BTreeSet<Holder>,
    /// It may change their objects if a getter that it calls returns one, which only a test that runs the getter sees.
    pub changes_if_given: BTreeSet<Holder>,
    /// It turns their objects into text, which changes one only if some `toString` does.
    pub prints: BTreeSet<Holder>,
    /// It returns their objects, for which its callers then answer.
    pub returns: BTreeSet<Holder>,
    /// It is a `toString` that may change its object, as one does that keeps its text.
    pub prints_and_changes: bool,
}

/// What a JVM loaded and ran.
pub struct Program<'a> {
    pub statics: &'a Statics<'a>,
    /// For each loaded class, the keys of its methods that may have run.
    pub ran: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// The classes that were reflected on, so that any code may have read their private fields.
    pub reflected: &'a HashSet<String>,
    /// The keys of methods that are called through a handle, or by classes that are not on the class path.
    pub called_unseen: HashSet<&'a str>,
}

/// The conduct of methods, by class and then by key. A method that is not listed does none of those things.
pub fn find(program: &Program) -> HashMap<String, HashMap<String, Conduct>> {
    let outlines = program.readable_outlines();
    let mut ran = Vec::new();
    for class in &outlines {
        let methods = class.methods.iter().filter(|method| program.has_run(&class.name, &method.key));
        ran.extend(methods.map(|method| RanMethod { class, method }));
    }
    let mut search = Search {
        program,
        tracker: Tracker::new(program, &outlines, &ran),
        pending: Vec::new(),
        calls: HashMap::new(),
        followed_returns: HashSet::new(),
        conducts: HashMap::new(),
    };
    for &method in &ran {
        search.scan(method);
    }
    while let Some(hold) = search.pending.pop() {
        search.judge(hold);
    }
    search.conducts
}

impl Program<'_> {
    fn has_run(&self, class: &str, key: &str) -> bool {
        self.ran.get(class).is_some_and(|keys| keys.contains(key))
    }

    /// A class that cannot be read makes its users always run, so nothing depends on the conduct of its methods.
    fn readable_outlines(&self) -> Vec<Arc<ClassOutline>> {
        self.ran.keys().filter_map(|class| self.statics.class_path.outline(class).ok().flatten()).collect()
    }

    /// Whether every call of the method is an instruction that names it, with no dispatch or handle in between.
    fn knows_all_callers(&self, method: &Method) -> bool {
        method.access & (STATIC | PRIVATE) != 0 && !self.called_unseen.contains(method.key.as_str())
    }
}

/// A method that may have run.
#[derive(Clone, Copy)]
struct RanMethod<'a> {
    class: &'a ClassOutline,
    method: &'a Method,
}

/// A method gets hold of an object in a static field.
struct Hold<'a> {
    holder: RanMethod<'a>,
    /// The field itself, or a getter that returns its object.
    source: ValueSource,
    owner: Holder,
    reach: ObjectReach,
}

struct CallSite<'a> {
    caller: RanMethod<'a>,
    callee: &'a MemberName,
}

/// A getter returns an object from a static field.
#[derive(PartialEq, Eq, Hash)]
struct Return<'a> {
    class: &'a str,
    key: &'a str,
    owner: Holder,
    reach: ObjectReach,
}

struct Search<'a> {
    program: &'a Program<'a>,
    tracker: Tracker<'a>,
    /// The holds that are yet to be judged.
    pending: Vec<Hold<'a>>,
    /// The calls of methods outside the JDK, by the callee's name.
    calls: HashMap<&'a str, Vec<CallSite<'a>>>,
    /// Each is followed once, so that the search ends though getters call each other.
    followed_returns: HashSet<Return<'a>>,
    conducts: HashMap<String, HashMap<String, Conduct>>,
}

impl<'a> Search<'a> {
    /// Notes the static fields that the method reads, and the calls that it makes.
    fn scan(&mut self, ran: RanMethod<'a>) {
        for reference in &ran.method.references {
            match reference {
                Reference::Static { field, access: FieldAccess::Get } => self.add_field_holds(ran, field),
                Reference::Call { method: callee, .. } if !callee.owner.starts_with("java.") => {
                    self.calls.entry(&callee.name).or_default().push(CallSite { caller: ran, callee });
                }
                _ => {}
            }
        }
        if ran.method.key == TO_STRING && self.tracker.may_change_its_receiver(ran) {
            self.conduct_of(ran).prints_and_changes = true;
        }
    }

    fn add_field_holds(&mut self, holder: RanMethod<'a>, field: &MemberName) {
        // A field whose class cannot be read makes its users always run.
        let Ok(fields) = self.program.statics.mutable_fields(field) else { return };
        if fields.is_empty() || self.tracker.is_sealed(&field.descriptor) {
            return;
        }
        for mutable in fields {
            // A class that fills its own fields while it is initialised does so for every test alike.
            let is_own_initialiser =
                mutable.holder.class == holder.class.name && holder.method.key.starts_with("<clinit>");
            if !is_own_initialiser {
                let source = ValueSource::Static(field.clone());
                self.pending.push(Hold { holder, source, owner: mutable.holder, reach: mutable.reach });
            }
        }
    }

    /// Adds what becomes of the object to the conduct of its holder.
    fn judge(&mut self, hold: Hold<'a>) {
        let Hold { holder, source, owner, reach } = hold;
        let fate = self.tracker.fate_of_source(holder, &source, reach);
        let escapes = fate.returned.is_some() && !self.program.knows_all_callers(holder.method);
        let conduct = self.conduct_of(holder);
        // What a thread-local field holds was made by a test, and is followed as an instance that is handed on.
        if fate.printed && owner.thread_local.is_none() {
            conduct.prints.insert(owner.clone());
        }
        if fate.changed || escapes {
            let is_given = matches!(source, ValueSource::Call(_));
            let changes = if is_given { &mut conduct.changes_if_given } else { &mut conduct.changes };
            changes.insert(owner);
        } else if let Some(reach) = fate.returned {
            conduct.returns.insert(owner.clone());
            self.add_caller_holds(holder, &owner, reach);
        }
    }

    /// Each caller of a getter gets hold of the object that it returns.
    fn add_caller_holds(&mut self, getter: RanMethod<'a>, owner: &Holder, reach: ObjectReach) {
        let key = getter.method.key.as_str();
        if !self.followed_returns.insert(Return { class: &getter.class.name, key, owner: owner.clone(), reach }) {
            return;
        }
        let Some(calls) = self.calls.get(name_in_key(key)) else { return };
        for &CallSite { caller, callee } in calls {
            if callee.key() != key {
                continue;
            }
            // A call into a class that cannot be read makes the caller's tests always run.
            let Ok(hierarchy) = self.program.statics.class_path.hierarchy(&callee.owner) else { continue };
            if hierarchy.iter().any(|class| class.name == getter.class.name) {
                let source = ValueSource::Call(callee.clone());
                self.pending.push(Hold { holder: caller, source, owner: owner.clone(), reach });
            }
        }
    }

    fn conduct_of(&mut self, ran: RanMethod) -> &mut Conduct {
        let of_class = self.conducts.entry(ran.class.name.clone()).or_default();
        of_class.entry(ran.method.key.clone()).or_default()
    }
}
