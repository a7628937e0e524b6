//! Where the references inside one method come from, and what it does with each.
//!
//! The operand stack is followed exactly. A local variable holds whatever is stored into it anywhere in the method.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

use super::code::{Code, Instruction, op};
use super::outline::{MemberName, class_name, member_name, name_and_type};
use super::{ClassFile, Pool, attribute};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// By its slot. The receiver and the parameters come first.
    Local(usize),
    /// The result of this instruction.
    Made(usize),
    /// At this instruction, where paths meet, this slot of the stack.
    Joined(usize, usize),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Source {
    Static(MemberName),
    Field(MemberName),
    Call(MemberName),
}

/// Anything but a look at an array's length or numbers, a comparison, or a lock.
#[derive(Debug)]
pub enum Use {
    /// It, or if `is_part` an element or a field of it, becomes another value, whose type has this descriptor.
    Yields {
        result: Value,
        is_part: bool,
        descriptor: String,
    },
    StoredIn(MemberName),
    Passed(Argument),
    /// Joined into a string.
    Printed,
    Returned,
    /// Written to, or put where it cannot be followed.
    Lost,
}

#[derive(Debug)]
pub struct Argument {
    pub callee: MemberName,
    /// The callee depends on the class of the receiver.
    pub is_virtual: bool,
    pub is_receiver: bool,
    /// The local variable in which the callee finds it.
    pub slot: usize,
    pub result: Value,
}

#[derive(Debug, Default)]
pub struct Flow {
    pub sources: Vec<(Source, Value)>,
    uses: HashMap<Value, Vec<Use>>,
}

const OBJECT: &str = "Ljava/lang/Object;";

/// One entry a slot; a `long` or a `double` takes two. None is a number, or an object that the method made.
type Stack = Vec<Option<Value>>;

impl Flow {
    /// None if the class has no code under that key.
    pub fn read(bytes: &[u8], key: &str) -> Result<Option<Self>> {
        let class = ClassFile::read(bytes)?;
        let pool = &class.pool;
        for method in &class.methods {
            let is_it = key.as_bytes().strip_prefix(pool.utf8(method.name)?) == Some(pool.utf8(method.descriptor)?);
            if let Some(body) = attribute(&method.attributes, b"Code").filter(|_| is_it) {
                return Self::of(pool, &Code::read(body)?).map(Some);
            }
        }
        Ok(None)
    }

    pub fn uses(&self, value: Value) -> &[Use] {
        self.uses.get(&value).map_or(&[], Vec::as_slice)
    }

    fn of(pool: &Pool, code: &Code) -> Result<Self> {
        let mut flow = Self::default();
        let handlers = code.handlers.iter().map(|handler| (handler.places[2] as usize, vec![None]));
        let mut pending: Vec<(usize, Stack)> = handlers.chain([(0, Vec::new())]).collect();
        let mut is_join = vec![false; code.instructions.len() + 1];
        code.instructions.iter().flat_map(|it| &it.targets).for_each(|&target| is_join[target as usize] = true);
        let mut seen = vec![false; code.instructions.len()];
        while let Some((at, mut stack)) = pending.pop() {
            let instruction = code.instructions.get(at).context("the code runs past its end")?;
            for (slot, value) in stack.iter_mut().enumerate().filter(|_| is_join[at]) {
                flow.copy(value.replace(Value::Joined(at, slot)), Value::Joined(at, slot));
            }
            if !std::mem::replace(&mut seen[at], true) {
                flow.step(pool, instruction, Value::Made(at), &mut stack)?;
                pending.extend(instruction.targets.iter().map(|&target| (target as usize, stack.clone())));
                if !matches!(instruction.opcode, op::GOTO | op::TABLESWITCH..=op::RETURN | op::ATHROW | op::GOTO_W) {
                    pending.push((at + 1, stack));
                }
            }
        }
        Ok(flow)
    }

    fn step(&mut self, pool: &Pool, instruction: &Instruction, made: Value, stack: &mut Stack) -> Result<()> {
        let (opcode, local) = match (instruction.opcode, instruction.immediate) {
            (op::WIDE, &[opcode, high, low, ..]) => (opcode, u16::from_be_bytes([high, low]).into()),
            (opcode @ 42..=45, _) => (op::ALOAD, usize::from(opcode - 42)),
            (opcode @ 75..=78, _) => (op::ASTORE, usize::from(opcode - 75)),
            (opcode, immediate) => (opcode, immediate.first().copied().unwrap_or_default().into()),
        };
        let part = |descriptor: &str| Use::Yields { result: made, is_part: true, descriptor: descriptor.into() };
        match opcode {
            op::ALOAD => stack.push(Some(Value::Local(local))),
            op::ASTORE => self.copy(pop(stack, 1)?[0], Value::Local(local)),
            op::AALOAD => {
                self.add(pop(stack, 2)?[0], part(OBJECT));
                stack.push(Some(made));
            }
            op::IASTORE..=op::SASTORE => {
                let operands = pop(stack, if matches!(opcode, 80 | 82) { 4 } else { 3 })?;
                operands.into_iter().for_each(|value| self.add(value, Use::Lost));
            }
            op::DUP..=op::DUP2_X2 => {
                let (count, over) = (usize::from(opcode - op::DUP) / 3 + 1, usize::from(opcode - op::DUP) % 3);
                let top = pop(stack, count + over)?;
                stack.extend(top[over..].iter().chain(&top));
            }
            op::SWAP => {
                let top = pop(stack, 2)?;
                stack.extend(top.into_iter().rev());
            }
            op::ARETURN => self.add(pop(stack, 1)?[0], Use::Returned),
            op::ATHROW => self.add(pop(stack, 1)?[0], Use::Lost),
            op::CHECKCAST => {
                let class = class_name(pool, instruction.constant)?;
                let descriptor = if class.starts_with('[') { class } else { format!("L{class};") };
                self.add(pop(stack, 1)?[0], Use::Yields { result: made, is_part: false, descriptor });
                stack.push(Some(made));
            }
            op::GETSTATIC..=op::PUTFIELD => {
                let field = member_name(pool, instruction.constant)?;
                let size = slots(&field.descriptor);
                match opcode {
                    op::GETSTATIC => self.produce(Source::Static(field), made, stack),
                    op::PUTSTATIC => self.add(pop(stack, size)?[0], Use::Lost),
                    op::GETFIELD => {
                        self.add(pop(stack, 1)?[0], part(&field.descriptor));
                        self.produce(Source::Field(field), made, stack);
                    }
                    _ => {
                        self.add(pop(stack, size)?[0], Use::StoredIn(field));
                        self.add(pop(stack, 1)?[0], Use::Lost);
                    }
                }
            }
            op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                let callee = member_name(pool, instruction.constant)?;
                let has_receiver = opcode != op::INVOKESTATIC;
                let is_virtual = has_receiver && opcode != op::INVOKESPECIAL;
                let arguments = pop(stack, parameter_slots(&callee.descriptor) + usize::from(has_receiver))?;
                for (slot, value) in arguments.into_iter().enumerate().filter(|(_, value)| value.is_some()) {
                    let (callee, is_receiver) = (callee.clone(), has_receiver && slot == 0);
                    self.add(value, Use::Passed(Argument { callee, is_virtual, is_receiver, slot, result: made }));
                }
                self.produce(Source::Call(callee), made, stack);
            }
            op::INVOKEDYNAMIC => {
                let (name, descriptor) = name_and_type(pool, instruction.constant)?;
                for value in pop(stack, parameter_slots(&descriptor))? {
                    self.add(value, if name == "makeConcatWithConstants" { Use::Printed } else { Use::Lost });
                }
                stack.resize(stack.len() + slots(result_of(&descriptor)), None);
            }
            op::MULTIANEWARRAY => replace(stack, local, 1)?,
            _ => {
                let (taken, given) = plain_effect(opcode)?;
                replace(stack, taken, given)?;
            }
        }
        Ok(())
    }

    fn produce(&mut self, source: Source, made: Value, stack: &mut Stack) {
        let (Source::Static(member) | Source::Field(member) | Source::Call(member)) = &source;
        match result_of(&member.descriptor) {
            reference if reference.starts_with(['L', '[']) => {
                stack.push(Some(made));
                self.sources.push((source, made));
            }
            other => stack.resize(stack.len() + slots(other), None),
        }
    }

    fn copy(&mut self, value: Option<Value>, result: Value) {
        self.add(value, Use::Yields { result, is_part: false, descriptor: OBJECT.into() });
    }

    fn add(&mut self, value: Option<Value>, used: Use) {
        if let Some(value) = value {
            self.uses.entry(value).or_default().push(used);
        }
    }
}

fn pop(stack: &mut Stack, count: usize) -> Result<Stack> {
    Ok(stack.split_off(stack.len().checked_sub(count).context("the stack runs empty")?))
}

fn replace(stack: &mut Stack, taken: usize, given: usize) -> Result<()> {
    pop(stack, taken)?;
    stack.resize(stack.len() + given, None);
    Ok(())
}

/// The slots taken and given by an instruction that neither changes nor passes on an object (JVMS chapter 6).
fn plain_effect(opcode: u8) -> Result<(usize, usize)> {
    // Families list their members in the order int, long, float, double.
    let size = |first: u8, each: u8| usize::from((opcode - first) / each % 2) + 1;
    Ok(match opcode {
        0 | op::IINC | op::GOTO | op::RETURN | op::GOTO_W => (0, 0),
        9 | 10 | 14 | 15 | 20 => (0, 2),
        1..=19 | op::NEW => (0, 1),
        21..=24 => (0, size(21, 1)),
        26..=41 => (0, size(26, 4)),
        46..=49 => (2, size(46, 1)),
        51..=53 | 149 | 150 => (2, 1),
        54..=57 => (size(54, 1), 0),
        59..=74 => (size(59, 4), 0),
        96..=115 => (2 * size(96, 1), size(96, 1)),
        116..=119 => (size(116, 1), size(116, 1)),
        120..=125 => (size(120, 1) + 1, size(120, 1)),
        126..=131 => (2 * size(126, 1), size(126, 1)),
        133 | 135 | 140 | 141 => (1, 2),
        136 | 137 | 142 | 144 => (2, 1),
        138 | 143 => (2, 2),
        134 | 139 | 145..=147 | op::NEWARRAY..=op::ARRAYLENGTH | op::INSTANCEOF => (1, 1),
        148 | 151 | 152 => (4, 1),
        172..=175 => (size(172, 1), 0),
        87 | 153..=158 | op::TABLESWITCH | op::LOOKUPSWITCH | 194 | 195 | 198 | 199 => (1, 0),
        88 | 159..=166 => (2, 0),
        _ => bail!("subroutines are not followed"),
    })
}

/// The type of a field, or of what a method returns.
pub fn result_of(descriptor: &str) -> &str {
    descriptor.rsplit(')').next().unwrap_or(descriptor)
}

fn slots(descriptor: &str) -> usize {
    match descriptor {
        "V" => 0,
        "J" | "D" => 2,
        _ => 1,
    }
}

fn parameter_slots(descriptor: &str) -> usize {
    let mut rest = descriptor.trim_start_matches('(').split(')').next().unwrap_or_default();
    let mut count = 0;
    while let Some((start, letter)) = rest.char_indices().find(|&(_, letter)| letter != '[') {
        let end =
            if letter == 'L' { rest.find(';').map_or(rest.len(), |at| at + 1) } else { start + letter.len_utf8() };
        count += slots(&rest[..end]);
        rest = &rest[end..];
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_the_slots_of_parameters() {
        assert_eq!(parameter_slots("([[JLa/List;D[La/L;Z)La/B;"), 6);
        assert_eq!(parameter_slots("()J"), 0);
    }
}
