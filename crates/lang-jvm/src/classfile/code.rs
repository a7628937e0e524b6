//! A method's instructions, with nothing left of how they happen to be laid out.
//!
//! The file gives a place in the code as an *offset* in bytes. Here it is a *position*, which counts instructions and
//! so does not shift when a compiler picks a wider form of one.

use anyhow::{Context, Result, bail};

use super::opcode as op;
use super::pool::NO_CONSTANT;
use super::reader::Reader;

pub struct Code<'a> {
    pub instructions: Vec<Instruction<'a>>,
    pub handlers: Vec<Handler>,
}

pub struct Instruction<'a> {
    /// `ldc_w` is given as `ldc`: which one a compiler picks depends on the size of the pool.
    pub opcode: u8,
    /// An index into the pool, or [`NO_CONSTANT`].
    pub constant: u16,
    /// The operands that are neither constants nor jumps.
    pub immediate: &'a [u8],
    /// The keys of a switch.
    pub keys: Vec<u32>,
    /// The positions to which it may jump. The default of a switch comes first.
    pub targets: Vec<u32>,
}

/// An exception that is thrown at a position in `start..end` leads to the position `target`.
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    /// The class of the exception, or [`NO_CONSTANT`] for any.
    pub caught: u16,
}

impl<'a> Code<'a> {
    /// Reads a `Code` attribute, but not the attributes inside it, which are debug information and stack maps.
    pub fn read(mut body: Reader<'a>) -> Result<Self> {
        let _max_stack = body.u16()?;
        let _max_locals = body.u16()?;
        let length = body.u32()?;
        let mut bytecode = Reader::new(body.take(length as usize)?);
        // An instruction takes about two bytes.
        let expected = bytecode.rest().len() / 2 + 2;
        let mut offsets = Vec::with_capacity(expected);
        let mut instructions = Vec::with_capacity(expected);
        while !bytecode.is_empty() {
            let offset = length - bytecode.rest().len() as u32;
            offsets.push(offset);
            instructions.push(Instruction::read(&mut bytecode, offset)?);
        }
        // The range of a handler may end after the last instruction.
        offsets.push(length);

        for target in instructions.iter_mut().flat_map(|instruction| &mut instruction.targets) {
            *target = position_of(*target, &offsets)?;
        }
        let handlers = body.list(|body| Handler::read(body, &offsets))?;
        Ok(Self { instructions, handlers })
    }

    /// The positions at which paths may meet. One may come more than once.
    pub fn jump_targets(&self) -> impl Iterator<Item = usize> {
        self.instructions.iter().flat_map(|instruction| &instruction.targets).map(|&target| target as usize)
    }
}

fn position_of(offset: u32, offsets: &[u32]) -> Result<u32> {
    let position = offsets.binary_search(&offset).ok().context("a bad jump")?;
    Ok(position as u32)
}

impl Handler {
    fn read(body: &mut Reader, offsets: &[u32]) -> Result<Self> {
        let start = position_of(body.u16()?.into(), offsets)?;
        let end = position_of(body.u16()?.into(), offsets)?;
        let target = position_of(body.u16()?.into(), offsets)?;
        Ok(Self { start, end, target, caught: body.u16()? })
    }
}

impl<'a> Instruction<'a> {
    /// Whether the next instruction may run after this one.
    pub fn falls_through(&self) -> bool {
        let jumps = matches!(self.opcode, op::GOTO | op::GOTO_W | op::TABLESWITCH | op::LOOKUPSWITCH);
        let leaves = matches!(self.opcode, op::IRETURN..=op::RETURN | op::ATHROW);
        !jumps && !leaves
    }

    /// Leaves `targets` as offsets, since the positions of later instructions are not known yet.
    fn read(bytecode: &mut Reader<'a>, offset: u32) -> Result<Self> {
        let opcode = bytecode.u8()?;
        let mut instruction =
            Self { opcode, constant: NO_CONSTANT, immediate: &[], keys: Vec::new(), targets: Vec::new() };
        match opcode {
            op::LDC => instruction.constant = bytecode.u8()?.into(),
            op::LDC_W => {
                instruction.opcode = op::LDC;
                instruction.constant = bytecode.u16()?;
            }
            op::LDC2_W
            | op::GETSTATIC..=op::INVOKESTATIC
            | op::NEW
            | op::ANEWARRAY
            | op::CHECKCAST
            | op::INSTANCEOF => {
                instruction.constant = bytecode.u16()?;
            }
            op::INVOKEINTERFACE | op::INVOKEDYNAMIC => {
                instruction.constant = bytecode.u16()?;
                instruction.immediate = bytecode.take(2)?;
            }
            op::MULTIANEWARRAY => {
                instruction.constant = bytecode.u16()?;
                instruction.immediate = bytecode.take(1)?;
            }
            op::BIPUSH | op::ILOAD..=op::ALOAD | op::ISTORE..=op::ASTORE | op::RET | op::NEWARRAY => {
                instruction.immediate = bytecode.take(1)?;
            }
            op::SIPUSH | op::IINC => instruction.immediate = bytecode.take(2)?,
            op::WIDE => {
                // It is followed by an opcode and a 16-bit slot, and for `iinc` by a 16-bit increment too.
                let has_increment = bytecode.rest().first() == Some(&op::IINC);
                instruction.immediate = bytecode.take(if has_increment { 5 } else { 3 })?;
            }
            op::IFEQ..=op::JSR | op::IFNULL | op::IFNONNULL => instruction.targets.push(short_jump(bytecode, offset)?),
            op::GOTO_W | op::JSR_W => instruction.targets.push(long_jump(bytecode, offset)?),
            op::TABLESWITCH => instruction.read_table_switch(bytecode, offset)?,
            op::LOOKUPSWITCH => instruction.read_lookup_switch(bytecode, offset)?,
            op::BREAKPOINT.. => bail!("unknown opcode {opcode}"),
            _ => {}
        }
        Ok(instruction)
    }

    fn read_table_switch(&mut self, bytecode: &mut Reader, offset: u32) -> Result<()> {
        self.read_default_case(bytecode, offset)?;
        // The keys are signed, for which wrapping arithmetic gives the same bits.
        let lowest = bytecode.u32()?;
        let highest = bytecode.u32()?;
        let cases = highest.wrapping_sub(lowest).wrapping_add(1);
        for case in 0..cases {
            self.keys.push(lowest.wrapping_add(case));
            self.targets.push(long_jump(bytecode, offset)?);
        }
        Ok(())
    }

    fn read_lookup_switch(&mut self, bytecode: &mut Reader, offset: u32) -> Result<()> {
        self.read_default_case(bytecode, offset)?;
        let cases = bytecode.u32()?;
        for _ in 0..cases {
            self.keys.push(bytecode.u32()?);
            self.targets.push(long_jump(bytecode, offset)?);
        }
        Ok(())
    }

    fn read_default_case(&mut self, bytecode: &mut Reader, offset: u32) -> Result<()> {
        // The operands of a switch start at a multiple of four bytes.
        let padding = 3 - offset as usize % 4;
        bytecode.take(padding)?;
        self.targets.push(long_jump(bytecode, offset)?);
        Ok(())
    }
}

/// Reads a signed 16-bit distance, and returns the offset to which it leads.
fn short_jump(bytecode: &mut Reader, from: u32) -> Result<u32> {
    let distance = bytecode.u16()? as i16;
    Ok(from.wrapping_add_signed(distance.into()))
}

/// Reads a signed 32-bit distance, and returns the offset to which it leads.
fn long_jump(bytecode: &mut Reader, from: u32) -> Result<u32> {
    let distance = bytecode.u32()? as i32;
    Ok(from.wrapping_add_signed(distance))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attribute_with(bytecode: &[u8]) -> Vec<u8> {
        let length = (bytecode.len() as u32).to_be_bytes();
        [&[0; 4][..], &length, bytecode, &[0, 0]].concat()
    }

    #[test]
    fn a_wider_instruction_moves_no_jump() {
        let narrow = attribute_with(&[op::GOTO, 0, 5, op::LDC, 9, op::RETURN]);
        let wide = attribute_with(&[op::GOTO, 0, 6, op::LDC_W, 0, 9, op::RETURN]);
        for bytes in [narrow, wide] {
            let code = Code::read(Reader::new(&bytes)).unwrap();
            assert_eq!(code.instructions[0].targets, [2]);
            assert_eq!(code.instructions[1].opcode, op::LDC);
            assert_eq!(code.instructions[1].constant, 9);
        }
    }

    #[test]
    fn a_jump_into_an_instruction_is_an_error() {
        let bytes = attribute_with(&[op::GOTO, 0, 1, op::RETURN]);
        assert!(Code::read(Reader::new(&bytes)).is_err());
    }
}
