//! Where the references inside one method come from, and what it does with each.
//!
//! The operand stack is followed exactly. A local variable holds whatever is stored into it anywhere in the method.

mod stack;
mod step;

use std::collections::HashMap;

use anyhow::{Context, Result};

use self::stack::Stack;
use self::step::FlowStep;
use super::ClassFile;
use super::code::Code;
use super::descriptor::result_of;
use super::pool::{MemberName, Pool};

/// The descriptor of a value whose type is not known.
const OBJECT: &str = "Ljava/lang/Object;";

/// A reference that the method handles. An instruction is given by its position in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The local variable in this slot. The receiver and the parameters come first.
    Local(usize),
    /// The result of this instruction.
    Made(usize),
    /// What any path brings in one slot of the stack, at an instruction where paths meet.
    Joined { instruction: usize, slot: usize },
}

/// Where a method gets a reference from, other than its parameters.
#[derive(Debug, PartialEq, Eq)]
pub enum ValueSource {
    Static(MemberName),
    Field(MemberName),
    Call(MemberName),
}

/// What a method does with a value.
///
/// It is no use to compare it, to lock it, or to look at an array's length or numbers: none of those changes an object
/// or passes it on.
#[derive(Debug)]
pub enum ValueUse {
    /// It becomes another value, whose type has this descriptor. If `is_part`, an element or a field of it does.
    Yields { result: Value, is_part: bool, descriptor: String },
    /// It is stored in this instance field.
    StoredIn(MemberName),
    /// It is passed to a method.
    Passed(Argument),
    /// It is joined into a string.
    Printed,
    /// The method returns it.
    Returned,
    /// It is written to, or put where it cannot be followed.
    Lost,
}

#[derive(Debug)]
pub struct Argument {
    pub callee: MemberName,
    /// Whether the method that runs depends on the class of the receiver.
    pub is_virtual: bool,
    pub is_receiver: bool,
    /// The local variable in which the callee finds it.
    pub slot: usize,
    /// What the call returns.
    pub result: Value,
}

#[derive(Debug, Default)]
pub struct Flow {
    pub sources: Vec<(ValueSource, Value)>,
    uses: HashMap<Value, Vec<ValueUse>>,
}

impl ValueUse {
    /// The value in which the object, or a part of it, may live on, and the descriptor of its type.
    pub fn result(&self) -> Option<(Value, &str)> {
        match self {
            Self::Yields { result, descriptor, .. } => Some((*result, descriptor)),
            Self::Passed(argument) => Some((argument.result, result_of(&argument.callee.descriptor))),
            Self::StoredIn(_) | Self::Printed | Self::Returned | Self::Lost => None,
        }
    }
}

impl Flow {
    /// Returns `None` if the class has no code under that key.
    pub fn read(bytes: &[u8], key: &str) -> Result<Option<Self>> {
        let class = ClassFile::read(bytes)?;
        for method in &class.methods {
            let name = class.pool.utf8(method.name)?;
            let descriptor = class.pool.utf8(method.descriptor)?;
            if key.as_bytes().strip_prefix(name) == Some(descriptor)
                && let Some(code) = method.code()?
            {
                return Ok(Some(Self::of(&class.pool, &code)?));
            }
        }
        Ok(None)
    }

    pub fn uses(&self, value: Value) -> &[ValueUse] {
        self.uses.get(&value).map_or(&[], Vec::as_slice)
    }

    /// Walks every path. One visit to an instruction is enough, since all paths arrive with the same joined values.
    fn of(pool: &Pool, code: &Code) -> Result<Self> {
        let mut is_join = vec![false; code.instructions.len() + 1];
        for target in code.jump_targets() {
            is_join[target] = true;
        }
        let mut pending = Vec::new();
        for handler in &code.handlers {
            pending.push((handler.target as usize, Stack::of_handler()));
        }
        pending.push((0, Stack::default()));

        let mut flow = Self::default();
        let mut is_visited = vec![false; code.instructions.len()];
        while let Some((position, mut stack)) = pending.pop() {
            let instruction = code.instructions.get(position).context("the code runs past its end")?;
            if is_join[position] {
                flow.join(position, &mut stack);
            }
            if is_visited[position] {
                continue;
            }
            is_visited[position] = true;
            FlowStep { flow: &mut flow, stack: &mut stack, pool, result: Value::Made(position) }
                .execute(instruction)?;
            for &target in &instruction.targets {
                pending.push((target as usize, stack.clone()));
            }
            if instruction.falls_through() {
                pending.push((position + 1, stack));
            }
        }
        Ok(flow)
    }

    /// Replaces each value on the stack with the joined value into which it flows.
    fn join(&mut self, instruction: usize, stack: &mut Stack) {
        for (slot, value) in stack.slots_mut().iter_mut().enumerate() {
            let joined = Value::Joined { instruction, slot };
            self.add_copy(*value, joined);
            *value = Some(joined);
        }
    }

    fn add_copy(&mut self, from: Option<Value>, to: Value) {
        self.add_use(from, ValueUse::Yields { result: to, is_part: false, descriptor: OBJECT.into() });
    }

    fn add_use(&mut self, value: Option<Value>, value_use: ValueUse) {
        if let Some(value) = value {
            self.uses.entry(value).or_default().push(value_use);
        }
    }
}
