//! Follows one object through a method, and from there into callees and private fields, to find its [`Fate`].
//!
//! Whatever cannot be worked out, because of an error, a cycle or the depth, counts as a change.

mod sealing;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::fate::Fate;
use super::readers::{self, HarmlessCall};
use super::{Program, RanMethod};
use crate::classfile::flow::{Argument, Flow, Value, ValueSource, ValueUse};
use crate::classfile::outline::{ClassOutline, MemberName};
use crate::classfile::{INTERFACE, NATIVE, PRIVATE, STATIC};
use crate::statics::{ObjectReach, is_container};

/// How many calls and fields deep an object is followed.
const DEPTH_LIMIT: usize = 24;

const RECEIVER_SLOT: usize = 0;

#[derive(Clone, PartialEq, Eq, Hash)]
struct MethodId {
    class: String,
    key: String,
}

/// A question whose answer is kept.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    /// What becomes of an object that a method finds in this slot?
    Parameter { method: MethodId, slot: usize, reach: ObjectReach },
    /// What becomes of an object that is stored in this private field?
    Field { class: String, name: String, reach: ObjectReach },
    /// What becomes of a collection of unknown class that is read?
    ReadContainer,
    /// What can become of an instance of this class, in any hands?
    Sealed { class: String },
}

/// The declaration of a method that a call names.
struct Declaration<'a> {
    class: &'a str,
    access: u16,
}

pub struct Tracker<'a> {
    program: &'a Program<'a>,
    /// The outlines of the loaded classes.
    outlines: &'a [Arc<ClassOutline>],
    ran: &'a [RanMethod<'a>],
    /// A method has one flow for each version of its class.
    flows: HashMap<MethodId, Rc<[Flow]>>,
    answers: HashMap<Question, Fate>,
    /// How many questions are being worked out, each for the sake of the one before.
    depth: usize,
}

impl<'a> Tracker<'a> {
    pub(super) fn new(program: &'a Program<'a>, outlines: &'a [Arc<ClassOutline>], ran: &'a [RanMethod<'a>]) -> Self {
        Self { program, outlines, ran, flows: HashMap::new(), answers: HashMap::new(), depth: 0 }
    }

    /// What becomes of the object that a method gets from `source`.
    pub(super) fn fate_of_source(&mut self, holder: RanMethod, source: &ValueSource, reach: ObjectReach) -> Fate {
        let is_source = |candidate: &ValueSource| candidate == source;
        self.follow_sources(&holder.class.name, &holder.method.key, is_source, reach).unwrap_or(Fate::CHANGED)
    }

    pub(super) fn may_change_its_receiver(&mut self, ran: RanMethod) -> bool {
        self.fate_of_parameter(&ran.class.name, &ran.method.key, RECEIVER_SLOT, ObjectReach::Deep).changed
    }

    /// Works each question out once.
    fn ask(&mut self, question: Question, work_out: impl FnOnce(&mut Self) -> Result<Fate>) -> Fate {
        if let Some(&answer) = self.answers.get(&question) {
            return answer;
        }
        if self.depth >= DEPTH_LIMIT {
            return Fate::CHANGED;
        }
        // A question that leads back to itself finds this answer, which is always safe.
        self.answers.insert(question.clone(), Fate::CHANGED);
        self.depth += 1;
        let answer = work_out(self).unwrap_or(Fate::CHANGED);
        self.depth -= 1;
        self.answers.insert(question, answer);
        answer
    }

    fn flows_of(&mut self, class: &str, key: &str) -> Result<Rc<[Flow]>> {
        let method = MethodId { class: class.into(), key: key.into() };
        if !self.flows.contains_key(&method) {
            let mut flows = Vec::new();
            for version in self.program.statics.class_path.class_files(class)? {
                flows.extend(Flow::read(&version, key)?);
            }
            self.flows.insert(method.clone(), flows.into());
        }
        let flows = &self.flows[&method];
        ensure!(!flows.is_empty(), "a method without code");
        Ok(Rc::clone(flows))
    }

    fn fate_of_parameter(&mut self, class: &str, key: &str, slot: usize, reach: ObjectReach) -> Fate {
        let method = MethodId { class: class.into(), key: key.into() };
        self.ask(Question::Parameter { method, slot, reach }, |tracker| {
            tracker.follow_parameter(class, key, slot, reach)
        })
    }

    fn follow_parameter(&mut self, class: &str, key: &str, slot: usize, reach: ObjectReach) -> Result<Fate> {
        let mut fate = Fate::UNTOUCHED;
        for flow in self.flows_of(class, key)?.iter() {
            fate = fate.or(self.follow(flow, Value::Local(slot), reach)?);
        }
        Ok(fate)
    }

    /// Follows each value that the method gets from a source which `is_wanted` accepts.
    fn follow_sources(
        &mut self,
        class: &str,
        key: &str,
        is_wanted: impl Fn(&ValueSource) -> bool,
        reach: ObjectReach,
    ) -> Result<Fate> {
        let mut fate = Fate::UNTOUCHED;
        for flow in self.flows_of(class, key)?.iter() {
            for (source, value) in &flow.sources {
                if is_wanted(source) {
                    fate = fate.or(self.follow(flow, *value, reach)?);
                }
            }
        }
        Ok(fate)
    }

    /// Follows a value through one method, and with it each value in which the object or a part of it lives on.
    fn follow(&mut self, flow: &Flow, start: Value, reach: ObjectReach) -> Result<Fate> {
        let mut fate = Fate::UNTOUCHED;
        let mut pending = vec![(start, reach)];
        let mut seen = HashSet::new();
        while let Some((value, reach)) = pending.pop() {
            if !seen.insert((value, reach)) {
                continue;
            }
            for value_use in flow.uses(value) {
                let step = self.fate_of_use(value_use, reach)?;
                if step.changed {
                    return Ok(Fate::CHANGED);
                }
                let Some((result, descriptor)) = value_use.result() else {
                    fate = fate.or(step);
                    continue;
                };
                // What the step hands back stays inside this method, so it is followed, and does not count as returned.
                fate = fate.or(Fate { returned: None, ..step });
                if let Some(reach) = step.returned
                    && let Some(narrowed) = self.program.statics.narrow(reach, descriptor)?
                    && !self.is_sealed(descriptor)
                {
                    pending.push((result, narrowed));
                }
            }
        }
        Ok(fate)
    }

    fn fate_of_use(&mut self, value_use: &ValueUse, reach: ObjectReach) -> Result<Fate> {
        Ok(match value_use {
            ValueUse::Yields { is_part: true, .. } => Fate::returning(reach.of_part()),
            ValueUse::Yields { is_part: false, .. } | ValueUse::Returned => Fate::returning(Some(reach)),
            ValueUse::Passed(argument) => self.fate_of_argument(argument, reach)?,
            ValueUse::StoredIn(field) => self.fate_in_field(field, reach)?,
            ValueUse::Printed => self.fate_in_harmless_call(HarmlessCall::Prints, reach),
            ValueUse::Lost => Fate::CHANGED,
        })
    }

    /// An object can be followed only into a private field, since all the code that may read one is at hand.
    fn fate_in_field(&mut self, field: &MemberName, reach: ObjectReach) -> Result<Fate> {
        let class = self.program.statics.class_path.outline(&field.owner)?.context("an unknown class")?;
        let is_private = class.fields.iter().any(|own| own.name == field.name && own.access & PRIVATE != 0);
        if !is_private || self.program.reflected.contains(&class.name) {
            return Ok(Fate::CHANGED);
        }
        Ok(self.fate_in_private_field(&class.name, &field.name, reach))
    }

    fn fate_in_private_field(&mut self, class: &str, name: &str, reach: ObjectReach) -> Fate {
        let question = Question::Field { class: class.into(), name: name.into(), reach };
        self.ask(question, |tracker| tracker.follow_private_field(class, name, reach))
    }

    fn follow_private_field(&mut self, class: &str, name: &str, reach: ObjectReach) -> Result<Fate> {
        let is_the_field = |source: &ValueSource| matches!(source, ValueSource::Field(field) if field.name == name);
        let mut fate = Fate::UNTOUCHED;
        for nestmate in self.outlines.iter().filter(|outline| outermost(&outline.name) == outermost(class)) {
            for method in nestmate.methods.iter().filter(|method| method.has_code) {
                fate = fate.or(self.follow_sources(&nestmate.name, &method.key, is_the_field, reach)?);
            }
        }
        // The field outlives the test that fills it, so another test may be the one that gets or prints the object.
        if fate.returned.is_some() || fate.printed {
            return Ok(Fate::CHANGED);
        }
        Ok(fate)
    }

    /// Follows an argument into each implementation of the callee that ran.
    fn fate_of_argument(&mut self, argument: &Argument, reach: ObjectReach) -> Result<Fate> {
        if let Some(call) = readers::harmless_call(argument, reach) {
            return Ok(self.fate_in_harmless_call(call, reach));
        }
        let key = argument.callee.key();
        let hierarchy = self.program.statics.class_path.hierarchy(&argument.callee.owner)?;
        // A lambda or a proxy may stand behind an interface.
        if argument.is_virtual && hierarchy.first().is_some_and(|owner| owner.access & INTERFACE != 0) {
            return Ok(Fate::CHANGED);
        }
        // The JDK's code may stand behind a method that no class on the class path declares.
        let Some(declaration) = nearest_declaration(&hierarchy, &key) else { return Ok(Fate::CHANGED) };
        if declaration.access & NATIVE != 0 || !self.program.ran.contains_key(declaration.class) {
            return Ok(Fate::CHANGED);
        }
        let mut candidates = vec![declaration.class];
        if argument.is_virtual && declaration.access & PRIVATE == 0 {
            self.program.statics.add_loaded_subclasses(&argument.callee.owner, &mut candidates);
        }
        let mut fate = Fate::UNTOUCHED;
        for class in candidates {
            if self.program.has_run(class, &key) {
                fate = fate.or(self.fate_of_parameter(class, &key, argument.slot, reach));
            }
        }
        Ok(fate)
    }

    fn fate_in_harmless_call(&mut self, call: HarmlessCall, reach: ObjectReach) -> Fate {
        let may_be_any_container = matches!(reach, ObjectReach::Deep | ObjectReach::Collection { is_plain: false });
        match call {
            HarmlessCall::Passes => Fate::returning(Some(reach)),
            _ if may_be_any_container && self.reading_may_change_a_container() => Fate::CHANGED,
            HarmlessCall::Prints => Fate { printed: reach == ObjectReach::Deep, ..Fate::UNTOUCHED },
            HarmlessCall::Reads { result } => Fate::returning(result),
        }
    }

    /// Whether this JVM may have a collection that changes when it is read, such as a map that fills itself.
    fn reading_may_change_a_container(&mut self) -> bool {
        self.ask(Question::ReadContainer, Self::fate_of_read_container).changed
    }

    fn fate_of_read_container(&mut self) -> Result<Fate> {
        for &ran in self.ran {
            if ran.method.references.iter().any(readers::makes_access_ordered_map) {
                return Ok(Fate::CHANGED);
            }
            if self.implements_container_reader(ran)? && self.may_change_its_receiver(ran) {
                return Ok(Fate::CHANGED);
            }
        }
        Ok(Fate::UNTOUCHED)
    }

    /// Whether it is a method such as `get` or `size`, in a subtype of one of the JDK's collections.
    fn implements_container_reader(&self, ran: RanMethod) -> Result<bool> {
        if ran.method.access & STATIC != 0 || !readers::is_reader_of_container(&ran.method.key) {
            return Ok(false);
        }
        let hierarchy = self.program.statics.class_path.hierarchy(&ran.class.name)?;
        Ok(hierarchy.iter().flat_map(|class| class.supertypes()).any(|supertype| is_container(supertype)))
    }
}

/// Passes over the instance methods of interfaces, which do not tell what code runs.
fn nearest_declaration<'a>(hierarchy: &'a [Arc<ClassOutline>], key: &str) -> Option<Declaration<'a>> {
    for class in hierarchy {
        let Some(method) = class.methods.iter().find(|method| method.key == key) else { continue };
        if class.access & INTERFACE == 0 || method.access & STATIC != 0 {
            return Some(Declaration { class: &class.name, access: method.access });
        }
    }
    None
}

/// Classes that have the same outermost class may use each other's private fields.
fn outermost(class: &str) -> &str {
    class.split_once('$').map_or(class, |(outermost, _)| outermost)
}
