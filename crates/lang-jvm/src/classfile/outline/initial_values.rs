//! What the static initialiser puts into each field, where that is plain from the instructions just before the store.

use std::collections::BTreeSet;

use anyhow::Result;

use super::ClassOutline;
use crate::classfile::ClassFile;
use crate::classfile::code::{Code, Instruction};
use crate::classfile::opcode as op;
use crate::classfile::pool::{MemberName, tag};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InitialValue {
    Unknown,
    /// An instance of exactly this class.
    New(String),
    /// An empty array, or a lambda that captures nothing.
    Stateless,
    /// A `ThreadLocal` whose first value owes nothing to the project's code.
    PerThread,
    /// The result of this static method.
    Call(MemberName),
}

impl ClassOutline {
    pub(super) fn add_initial_values(&mut self, class: &ClassFile, initialiser: &Code) -> Result<()> {
        let jump_targets: BTreeSet<usize> = initialiser.jump_targets().collect();
        let mut assigned = BTreeSet::new();
        for (position, instruction) in initialiser.instructions.iter().enumerate() {
            if instruction.opcode != op::PUTSTATIC {
                continue;
            }
            let target = class.pool.member_name(instruction.constant)?;
            if target.owner != self.name {
                continue;
            }
            let Some(field) = self.fields.iter_mut().find(|field| field.name == target.name) else { continue };
            let is_first_store = assigned.insert(target.name);
            // A jump to the store, or to the instruction before it, may bring a value from elsewhere.
            let paths_meet = jump_targets.range(position.saturating_sub(1)..=position).next().is_some();
            field.initial_value = if is_first_store && !paths_meet {
                value_left_by(&initialiser.instructions[..position], class)?
            } else {
                InitialValue::Unknown
            };
        }
        Ok(())
    }
}

/// What is on top of the stack after these instructions.
fn value_left_by(instructions: &[Instruction], class: &ClassFile) -> Result<InitialValue> {
    if let [.., previous, last] = instructions {
        if previous.opcode == op::ICONST_0 && matches!(last.opcode, op::NEWARRAY | op::ANEWARRAY) {
            return Ok(InitialValue::Stateless);
        }
        if makes_plain_thread_local(previous, last, class)? {
            return Ok(InitialValue::PerThread);
        }
    }
    let Some(last) = instructions.last() else { return Ok(InitialValue::Unknown) };
    let pool = &class.pool;
    Ok(match last.opcode {
        // The parameters of a lambda's call site are the values that it captures.
        op::INVOKEDYNAMIC if pool.name_and_type(last.constant)?.descriptor.starts_with("()") => InitialValue::Stateless,
        op::INVOKESTATIC => InitialValue::Call(pool.member_name(last.constant)?),
        op::INVOKESPECIAL => InitialValue::New(pool.member_name(last.constant)?.owner),
        _ => InitialValue::Unknown,
    })
}

/// Recognises `new ThreadLocal<>()`, and the like of `ThreadLocal.withInitial(HashMap::new)`.
fn makes_plain_thread_local(previous: &Instruction, call: &Instruction, class: &ClassFile) -> Result<bool> {
    if !matches!(call.opcode, op::INVOKESPECIAL | op::INVOKESTATIC) {
        return Ok(false);
    }
    if class.pool.member_name(call.constant)?.owner != "java.lang.ThreadLocal" {
        return Ok(false);
    }
    if previous.opcode == op::INVOKEDYNAMIC {
        return refers_to_jdk_constructor(previous.constant, class);
    }
    Ok(call.opcode == op::INVOKESPECIAL)
}

/// Whether a dynamic call site makes a reference to one of the JDK's constructors without parameters.
fn refers_to_jdk_constructor(call_site: u16, class: &ClassFile) -> Result<bool> {
    let pool = &class.pool;
    let number = usize::from(pool.body(call_site)?.u16()?);
    let bootstraps = class.bootstraps()?;
    let Some(bootstrap) = bootstraps.get(number) else { return Ok(false) };
    let &[_metafactory, _erased_type, implementation, _dynamic_type] = bootstrap.as_slice() else { return Ok(false) };
    if pool.get(implementation)?.tag != tag::METHOD_HANDLE {
        return Ok(false);
    }
    let supplier = pool.member_behind_handle(implementation)?;
    Ok(supplier.owner.starts_with("java.") && supplier.key() == "<init>()V")
}
