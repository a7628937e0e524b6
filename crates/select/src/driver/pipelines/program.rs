//! A program of test classes and functions, small enough to be run in memory.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use sievert_model::methods::MethodSet;

use super::runner::{ClassRun, Launch, MethodRun};

const CLASSES: usize = 4;
pub const METHODS: usize = 4;
const FUNCTIONS: usize = 4;

/// Who can see a variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Variables {
    OfEachClass,
    OfAllClasses,
}

#[derive(Clone, Copy, Debug)]
enum Statement {
    Set {
        variable: u8,
        value: u8,
    },
    FailIf {
        variable: u8,
        value: u8,
    },
    /// Passes over the next statement.
    SkipIf {
        variable: u8,
        value: u8,
    },
    Call(usize),
}

#[derive(Clone)]
pub struct Program {
    /// By name: the test methods, as `class#method`, and the functions.
    code: BTreeMap<String, Vec<Statement>>,
    variables: Variables,
}

pub fn method_name(class: &str, method: usize) -> String {
    format!("{class}#{method}")
}

impl Program {
    pub fn random(random: &mut Rng, variables: Variables) -> Self {
        let mut program = Self { code: BTreeMap::new(), variables };
        let methods =
            program.class_names().into_iter().flat_map(|class| (0..METHODS).map(move |it| method_name(&class, it)));
        for name in methods.chain((0..FUNCTIONS).map(|function| function.to_string())) {
            let body = program.random_body(&name, random);
            program.code.insert(name, body);
        }
        program
    }

    pub fn class_names(&self) -> Vec<String> {
        (0..CLASSES).map(|class| format!("class{class}")).collect()
    }

    pub fn text_of(&self, name: &str) -> String {
        format!("{:?}", self.code.get(name))
    }

    pub fn edit(&mut self, random: &mut Rng) {
        let name = random.choice(self.code.keys().cloned().collect::<Vec<_>>()).unwrap();
        let body = self.random_body(&name, random);
        self.code.insert(name, body);
    }

    /// As a merge does.
    pub fn take_some_of(&mut self, other: &Self, random: &mut Rng) {
        self.code.extend(other.code.clone().into_iter().filter(|_| random.u8(..4) > 0));
    }

    fn random_body(&self, name: &str, random: &mut Rng) -> Vec<Statement> {
        let variables = if self.variables == Variables::OfEachClass { 3 } else { 10 };
        let kinds = if name.contains('#') { 4 } else { 3 };
        let length = random.usize(..3);
        let statement = |_| {
            let variable = random.u8(..variables);
            match random.u8(..kinds) {
                0 => Statement::Set { variable, value: random.u8(..3) },
                1 => Statement::FailIf { variable, value: random.u8(1..3) },
                2 => Statement::SkipIf { variable, value: random.u8(..2) },
                _ => Statement::Call(random.usize(..FUNCTIONS)),
            }
        };
        (0..length).map(statement).collect()
    }

    /// Runs the classes in one process, each without the methods that go with it.
    pub fn run<'a>(&self, classes: impl Iterator<Item = (&'a String, Option<&'a MethodSet>)>) -> Launch {
        let mut values = BTreeMap::new();
        let mut runs = Vec::new();
        for (class, skipped) in classes {
            let owner = if self.variables == Variables::OfEachClass { class.as_str() } else { "all" };
            let mut run_method = |method: usize| {
                let mut run = MethodRun::default();
                self.execute(&method_name(class, method), owner, &mut values, &mut run);
                run
            };
            let is_run = |method: usize| !skipped.is_some_and(|skipped| skipped.contains(method));
            let methods = (0..METHODS).map(|method| is_run(method).then(|| run_method(method))).collect();
            runs.push(ClassRun { class: class.clone(), methods });
        }
        Launch(runs)
    }

    fn execute(&self, name: &str, owner: &str, values: &mut BTreeMap<String, u8>, run: &mut MethodRun) {
        run.code.insert(name.to_owned());
        let read = |variable: u8, values: &BTreeMap<String, u8>, reads: &mut BTreeSet<String>| {
            let name = format!("variable {variable} of {owner}");
            reads.insert(name.clone());
            values.get(&name).copied().unwrap_or(0)
        };
        let mut statements = self.code[name].iter();
        while let Some(&statement) = statements.next() {
            match statement {
                Statement::Set { variable, value } => {
                    let name = format!("variable {variable} of {owner}");
                    values.insert(name.clone(), value);
                    run.writes.insert(name);
                }
                Statement::FailIf { variable, value } => {
                    run.has_failed |= read(variable, values, &mut run.reads) == value
                }
                Statement::SkipIf { variable, value } if read(variable, values, &mut run.reads) == value => {
                    statements.next();
                }
                Statement::SkipIf { .. } => {}
                Statement::Call(function) => self.execute(&function.to_string(), owner, values, run),
            }
        }
    }
}
