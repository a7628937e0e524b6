//! What one instruction does to the stack, and which uses of references it adds to the flow.

use anyhow::Result;

use super::stack::Stack;
use super::{Argument, Flow, OBJECT, Value, ValueSource, ValueUse};
use crate::classfile::code::Instruction;
use crate::classfile::descriptor::{is_reference, parameter_slots, result_of, slots};
use crate::classfile::opcode as op;
use crate::classfile::pool::{MemberName, Pool};

pub struct FlowStep<'a> {
    pub flow: &'a mut Flow,
    pub stack: &'a mut Stack,
    pub pool: &'a Pool<'a>,
    /// The value that the instruction pushes, if it pushes a reference that is followed.
    pub result: Value,
}

impl FlowStep<'_> {
    pub fn execute(&mut self, instruction: &Instruction) -> Result<()> {
        let (opcode, operand) = long_form(instruction);
        let constant = instruction.constant;
        match opcode {
            op::ALOAD => self.stack.push(Value::Local(operand)),
            op::ASTORE => self.flow.add_copy(self.stack.pop()?, Value::Local(operand)),
            op::AALOAD => self.load_element()?,
            op::IASTORE..=op::SASTORE => self.store_element(opcode)?,
            op::ARETURN => self.pop_as(ValueUse::Returned)?,
            op::ATHROW => self.pop_as(ValueUse::Lost)?,
            op::CHECKCAST => self.cast(self.pool.class_name(constant)?)?,
            op::GETSTATIC => self.push_from(ValueSource::Static(self.pool.member_name(constant)?)),
            op::PUTSTATIC => self.put_static(&self.pool.member_name(constant)?)?,
            op::GETFIELD => self.get_field(self.pool.member_name(constant)?)?,
            op::PUTFIELD => self.put_field(self.pool.member_name(constant)?)?,
            op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => self.call(opcode, self.pool.member_name(constant)?)?,
            op::INVOKEDYNAMIC => self.call_dynamic(constant)?,
            op::MULTIANEWARRAY => {
                let dimensions = operand;
                self.stack.pop_slots(dimensions)?;
                self.stack.push_unfollowed(1);
            }
            _ => self.stack.execute_plain(opcode)?,
        }
        Ok(())
    }

    fn pop_as(&mut self, value_use: ValueUse) -> Result<()> {
        self.flow.add_use(self.stack.pop()?, value_use);
        Ok(())
    }

    /// Pushes the content of a field, or what a method returns.
    fn push_from(&mut self, source: ValueSource) {
        let (ValueSource::Static(member) | ValueSource::Field(member) | ValueSource::Call(member)) = &source;
        let descriptor = result_of(&member.descriptor);
        if is_reference(descriptor) {
            self.stack.push(self.result);
            self.flow.sources.push((source, self.result));
        } else {
            self.stack.push_unfollowed(slots(descriptor));
        }
    }

    fn load_element(&mut self) -> Result<()> {
        let _index = self.stack.pop()?;
        self.pop_as(ValueUse::Yields { result: self.result, is_part: true, descriptor: OBJECT.into() })?;
        self.stack.push(self.result);
        Ok(())
    }

    /// The array is written to, and the element goes where it is not followed.
    fn store_element(&mut self, opcode: u8) -> Result<()> {
        let array_and_index = 2;
        let element = if matches!(opcode, op::LASTORE | op::DASTORE) { 2 } else { 1 };
        for operand in self.stack.pop_slots(array_and_index + element)? {
            self.flow.add_use(operand, ValueUse::Lost);
        }
        Ok(())
    }

    fn cast(&mut self, class: String) -> Result<()> {
        // The name of an array's class is already a descriptor.
        let descriptor = if class.starts_with('[') { class } else { format!("L{class};") };
        self.pop_as(ValueUse::Yields { result: self.result, is_part: false, descriptor })?;
        self.stack.push(self.result);
        Ok(())
    }

    fn put_static(&mut self, field: &MemberName) -> Result<()> {
        let stored = self.stack.pop_operand(slots(&field.descriptor))?;
        self.flow.add_use(stored, ValueUse::Lost);
        Ok(())
    }

    fn get_field(&mut self, field: MemberName) -> Result<()> {
        self.pop_as(ValueUse::Yields { result: self.result, is_part: true, descriptor: field.descriptor.clone() })?;
        self.push_from(ValueSource::Field(field));
        Ok(())
    }

    fn put_field(&mut self, field: MemberName) -> Result<()> {
        let stored = self.stack.pop_operand(slots(&field.descriptor))?;
        self.flow.add_use(stored, ValueUse::StoredIn(field));
        let written_to = self.stack.pop()?;
        self.flow.add_use(written_to, ValueUse::Lost);
        Ok(())
    }

    fn call(&mut self, opcode: u8, callee: MemberName) -> Result<()> {
        let has_receiver = opcode != op::INVOKESTATIC;
        let is_virtual = matches!(opcode, op::INVOKEVIRTUAL | op::INVOKEINTERFACE);
        let arguments = self.stack.pop_slots(usize::from(has_receiver) + parameter_slots(&callee.descriptor))?;
        for (slot, value) in arguments.into_iter().enumerate() {
            if value.is_some() {
                let is_receiver = has_receiver && slot == 0;
                let argument = Argument { callee: callee.clone(), is_virtual, is_receiver, slot, result: self.result };
                self.flow.add_use(value, ValueUse::Passed(argument));
            }
        }
        self.push_from(ValueSource::Call(callee));
        Ok(())
    }

    /// Only the joining of strings is understood. Any other call site, such as a lambda's, may keep its arguments.
    fn call_dynamic(&mut self, constant: u16) -> Result<()> {
        let call_site = self.pool.name_and_type(constant)?;
        let joins_strings = call_site.name == "makeConcatWithConstants";
        for argument in self.stack.pop_slots(parameter_slots(&call_site.descriptor))? {
            self.flow.add_use(argument, if joins_strings { ValueUse::Printed } else { ValueUse::Lost });
        }
        self.stack.push_unfollowed(slots(result_of(&call_site.descriptor)));
        Ok(())
    }
}

/// The opcode and its first operand, with forms such as `aload_2` and `wide aload 2` both given as `aload 2`.
fn long_form(instruction: &Instruction) -> (u8, usize) {
    let opcode = instruction.opcode;
    match (opcode, instruction.immediate) {
        (op::WIDE, &[widened, high, low, ..]) => (widened, u16::from_be_bytes([high, low]).into()),
        (op::ALOAD_0..=op::ALOAD_3, _) => (op::ALOAD, usize::from(opcode - op::ALOAD_0)),
        (op::ASTORE_0..=op::ASTORE_3, _) => (op::ASTORE, usize::from(opcode - op::ASTORE_0)),
        (_, &[operand, ..]) => (opcode, operand.into()),
        (_, []) => (opcode, 0),
    }
}
