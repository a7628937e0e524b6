//! A method's instructions, with nothing left of how they happen to be laid out.

use anyhow::{Context, Result, bail};

use super::Reader;

pub mod op {
    pub const ICONST_0: u8 = 3;
    pub const LDC: u8 = 18;
    pub const LDC_W: u8 = 19;
    pub const ALOAD: u8 = 25;
    pub const AALOAD: u8 = 50;
    pub const ASTORE: u8 = 58;
    pub const IASTORE: u8 = 79;
    pub const SASTORE: u8 = 86;
    pub const DUP: u8 = 89;
    pub const DUP2_X2: u8 = 94;
    pub const SWAP: u8 = 95;
    pub const IINC: u8 = 132;
    pub const GOTO: u8 = 167;
    pub const TABLESWITCH: u8 = 170;
    pub const LOOKUPSWITCH: u8 = 171;
    pub const ARETURN: u8 = 176;
    pub const RETURN: u8 = 177;
    pub const GETSTATIC: u8 = 178;
    pub const PUTSTATIC: u8 = 179;
    pub const GETFIELD: u8 = 180;
    pub const PUTFIELD: u8 = 181;
    pub const INVOKEVIRTUAL: u8 = 182;
    pub const INVOKESPECIAL: u8 = 183;
    pub const INVOKESTATIC: u8 = 184;
    pub const INVOKEINTERFACE: u8 = 185;
    pub const INVOKEDYNAMIC: u8 = 186;
    pub const NEW: u8 = 187;
    pub const NEWARRAY: u8 = 188;
    pub const ANEWARRAY: u8 = 189;
    pub const ARRAYLENGTH: u8 = 190;
    pub const ATHROW: u8 = 191;
    pub const CHECKCAST: u8 = 192;
    pub const INSTANCEOF: u8 = 193;
    pub const WIDE: u8 = 196;
    pub const MULTIANEWARRAY: u8 = 197;
    pub const GOTO_W: u8 = 200;
}

pub struct Instruction<'a> {
    /// `ldc_w` is given as `ldc`: which one a compiler picks depends on the size of the pool.
    pub opcode: u8,
    /// An index into the pool, or 0.
    pub constant: u16,
    /// Operands that are neither constants nor jumps.
    pub immediate: &'a [u8],
    /// A switch's keys.
    pub keys: Vec<u32>,
    /// Where it jumps, counted in instructions.
    pub targets: Vec<u32>,
}

pub struct Handler {
    /// Start, end and target, counted in instructions.
    pub places: [u32; 3],
    pub caught: u16,
}

pub struct Code<'a> {
    pub instructions: Vec<Instruction<'a>>,
    pub handlers: Vec<Handler>,
}

impl<'a> Code<'a> {
    /// Reads a `Code` attribute. Its own attributes are debug information and stack maps.
    pub(super) fn read(mut body: Reader<'a>) -> Result<Self> {
        body.take(4)?;
        let length = body.u32()?;
        let mut code = Reader(body.take(length as usize)?);
        let (mut offsets, mut instructions) = (Vec::new(), Vec::new());
        while !code.0.is_empty() {
            let offset = length - code.0.len() as u32;
            offsets.push(offset);
            instructions.push(instruction(&mut code, offset)?);
        }
        offsets.push(length);
        let place = |offset: u32| offsets.binary_search(&offset).ok().map(|index| index as u32).context("a bad jump");
        for target in instructions.iter_mut().flat_map(|instruction| &mut instruction.targets) {
            *target = place(*target)?;
        }
        let handlers = body.list(|body| {
            let places = [place(body.u16()?.into())?, place(body.u16()?.into())?, place(body.u16()?.into())?];
            Ok(Handler { places, caught: body.u16()? })
        })?;
        Ok(Self { instructions, handlers })
    }
}

fn instruction<'a>(code: &mut Reader<'a>, offset: u32) -> Result<Instruction<'a>> {
    let opcode = code.u8()?;
    let mut it = Instruction { opcode, constant: 0, immediate: &[], keys: Vec::new(), targets: Vec::new() };
    match opcode {
        op::LDC => it.constant = code.u8()?.into(),
        op::LDC_W => (it.opcode, it.constant) = (op::LDC, code.u16()?),
        20 | op::GETSTATIC..=op::INVOKESTATIC | op::NEW | op::ANEWARRAY | op::CHECKCAST | op::INSTANCEOF => {
            it.constant = code.u16()?;
        }
        op::INVOKEINTERFACE | op::INVOKEDYNAMIC => (it.constant, it.immediate) = (code.u16()?, code.take(2)?),
        op::MULTIANEWARRAY => (it.constant, it.immediate) = (code.u16()?, code.take(1)?),
        16 | 21..=25 | 54..=58 | 169 | op::NEWARRAY => it.immediate = code.take(1)?,
        17 | op::IINC => it.immediate = code.take(2)?,
        op::WIDE => it.immediate = code.take(if code.0.first() == Some(&op::IINC) { 5 } else { 3 })?,
        153..=168 | 198 | 199 => it.targets.push(offset.wrapping_add_signed((code.u16()? as i16).into())),
        200 | 201 => it.targets.push(offset.wrapping_add(code.u32()?)),
        op::TABLESWITCH | op::LOOKUPSWITCH => {
            code.take(3 - offset as usize % 4)?;
            it.targets.push(offset.wrapping_add(code.u32()?));
            let first = code.u32()?;
            let count = if opcode == op::TABLESWITCH { code.u32()?.wrapping_sub(first).wrapping_add(1) } else { first };
            for index in 0..count {
                it.keys.push(if opcode == op::TABLESWITCH { first.wrapping_add(index) } else { code.u32()? });
                it.targets.push(offset.wrapping_add(code.u32()?));
            }
        }
        202.. => bail!("unknown opcode {opcode}"),
        _ => {}
    }
    Ok(it)
}
