//! The checksum of a class: all that the JVM executes and reflection sees, with constants by value.
//!
//! Left out are debug information, stack maps, annotations that are not kept at run time, attributes that the
//! JVM ignores, and the layout of the constant pool.

use anyhow::{Context, Result, bail, ensure};

use super::code::Code;
use super::{Attribute, ClassFile, DEPTH_LIMIT, Member, Reader, VISIBILITY, attribute, tag};
use crate::model::record::Checksum;

pub fn checksum(bytes: &[u8]) -> Result<Checksum> {
    let class = ClassFile::read(bytes)?;
    Digest::new(&class, &class.bootstraps()?, Scope::Whole).class()
}

/// How much of a class a checksum covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Whole,
    /// All but the code.
    Declarations,
    /// Its header and its fields: what matters to code that uses the class without reflecting on it.
    Shape,
    /// One method. The lambdas in it are only numbered.
    Method,
}

/// The bodies of attributes. `c` is a constant, `1` and `2` are that many plain bytes, `v` is an annotation's
/// value, `t` a type annotation's target and `a` further attributes; `[…]` repeats after a 16-bit count and
/// `(…)` after an 8-bit one.
const LAYOUTS: &[(&[u8], &str)] = &[
    (b"ConstantValue", "c"),
    (b"Signature", "c"),
    (b"Synthetic", ""),
    (b"Exceptions", "[c]"),
    (b"EnclosingMethod", "cc"),
    (b"NestHost", "c"),
    (b"NestMembers", "[c]"),
    (b"PermittedSubclasses", "[c]"),
    (b"MethodParameters", "(c2)"),
    (b"AnnotationDefault", "v"),
    (b"RuntimeVisibleAnnotations", "[c[cv]]"),
    (b"RuntimeVisibleParameterAnnotations", "([c[cv]])"),
    (b"RuntimeVisibleTypeAnnotations", "[t(2)c[cv]]"),
    (b"Record", "[cca]"),
    (b"Module", "c2c[c2c][c2[c]][c2[c]][c][c[c]]"),
    (b"ModuleMainClass", "c"),
];

pub(super) struct Digest<'a> {
    class: &'a ClassFile<'a>,
    bootstraps: &'a [Vec<u16>],
    scope: Scope,
    /// The lambdas that stand in the digest by their position here, as indices into the class's methods.
    lambdas: Vec<usize>,
    out: Vec<u8>,
}

impl<'a> Digest<'a> {
    /// Constants that refer to each other can stand for far more than the file holds.
    const SIZE_LIMIT: usize = 1 << 28;

    pub fn new(class: &'a ClassFile<'a>, bootstraps: &'a [Vec<u16>], scope: Scope) -> Self {
        Self { class, bootstraps, scope, lambdas: Vec::new(), out: Vec::with_capacity(1 << 12) }
    }

    pub fn class(mut self) -> Result<Checksum> {
        let class = self.class;
        self.number(class.version);
        self.number(class.access.into());
        self.constants(&[&[class.this, class.parent], &class.interfaces[..]].concat(), 0)?;
        let (mut fields, mut methods) = (Vec::from_iter(&class.fields), Vec::from_iter(&class.methods));
        if self.scope == Scope::Shape {
            fields.sort_by_key(|field| class.pool.utf8(field.name).ok());
            methods.retain(|method| class.pool.utf8(method.name).is_ok_and(|name| name == b"<clinit>"));
        }
        for members in [fields, methods] {
            self.number(members.len() as u32);
            for member in members {
                self.number(member.access.into());
                self.constants(&[member.name, member.descriptor], 0)?;
                self.attributes(&member.attributes)?;
            }
        }
        self.attributes(&class.attributes)?;
        Ok(Checksum::of(self.out))
    }

    /// The checksum of all that matters to running a method, which its name and visibility do not, and its lambdas.
    pub fn method(mut self, method: &Member<'a>) -> Result<(Checksum, Vec<usize>)> {
        self.number((method.access & !VISIBILITY).into());
        self.constant(method.descriptor, 0)?;
        attribute(&method.attributes, b"Code").map_or(Ok(()), |body| self.code(&Code::read(body)?))?;
        Ok((Checksum::of(self.out), self.lambdas))
    }

    /// Numbers a lambda within the method. The number in its name changes when another method gains one.
    fn lambda(&mut self, lambda: usize) {
        let earlier = self.lambdas.iter().position(|&known| known == lambda);
        self.number(earlier.unwrap_or(self.lambdas.len()) as u32);
        if earlier.is_none() {
            self.lambdas.push(lambda);
        }
    }

    fn number(&mut self, number: u32) {
        self.out.extend_from_slice(&number.to_le_bytes());
    }

    fn constants(&mut self, indices: &[u16], depth: usize) -> Result<()> {
        self.number(indices.len() as u32);
        indices.iter().try_for_each(|&index| self.constant(index, depth))
    }

    fn constant(&mut self, index: u16, depth: usize) -> Result<()> {
        ensure!(depth < DEPTH_LIMIT && self.out.len() < Self::SIZE_LIMIT, "constants nest too deeply");
        let (tag, mut body) = self.class.pool.get(index)?;
        self.out.push(tag);
        match tag {
            ..=tag::DOUBLE => {
                self.number(body.0.len() as u32);
                self.out.extend_from_slice(body.take(body.0.len())?);
            }
            tag::METHOD_HANDLE => {
                self.out.push(body.u8()?);
                if self.scope == Scope::Method
                    && let Some(lambda) = self.class.lambda({ body }.u16()?)?
                {
                    self.lambda(lambda);
                    return Ok(());
                }
            }
            tag::DYNAMIC | tag::INVOKE_DYNAMIC => {
                let bootstrap = self.bootstraps.get(usize::from(body.u16()?)).context("no such bootstrap method")?;
                self.constants(bootstrap, depth + 1)?;
            }
            _ => {}
        }
        while !body.0.is_empty() {
            self.constant(body.u16()?, depth + 1)?;
        }
        Ok(())
    }

    fn attributes(&mut self, attributes: &[Attribute<'a>]) -> Result<()> {
        self.attributes_at(attributes, 0)
    }

    /// In the order of the table, since that of the file means nothing.
    fn attributes_at(&mut self, attributes: &[Attribute<'a>], depth: usize) -> Result<()> {
        for (row, (name, layout)) in (1..).zip(LAYOUTS) {
            let counts = self.scope != Scope::Shape || *name != b"NestMembers";
            if let Some(mut body) = attribute(attributes, name).filter(|_| counts) {
                self.out.push(row);
                self.copy(layout, &mut body, depth)?;
            }
        }
        self.out.push(0);
        attribute(attributes, b"InnerClasses").map_or(Ok(()), |body| self.inner_classes(body))?;
        let code = attribute(attributes, b"Code").filter(|_| self.scope == Scope::Whole);
        code.map_or(Ok(()), |body| self.code(&Code::read(body)?))
    }

    fn copy(&mut self, layout: &str, body: &mut Reader<'a>, depth: usize) -> Result<()> {
        ensure!(depth < DEPTH_LIMIT, "annotations nest too deeply");
        let mut rest = layout;
        while let Some((item, after)) = rest.split_at_checked(1) {
            rest = after;
            match item {
                "c" => self.constant(body.u16()?, 0)?,
                "1" | "2" => self.out.extend_from_slice(body.take(item.parse()?)?),
                "a" => self.attributes_at(&self.class.pool.attributes(body)?, depth + 1)?,
                "v" | "t" => {
                    let kind = body.u8()?;
                    self.out.push(kind);
                    self.copy(if item == "v" { value_layout(kind)? } else { target_layout(kind)? }, body, depth + 1)?;
                }
                _ => {
                    let count = if item == "[" { body.u16()? } else { body.u8()?.into() };
                    self.number(count.into());
                    let (inside, after) = split_group(rest);
                    (0..count).try_for_each(|_| self.copy(inside, body, depth))?;
                    rest = after;
                }
            }
        }
        Ok(())
    }

    /// Only this class's own nesting: the list also has each nested class that any attribute mentions.
    fn inner_classes(&mut self, mut body: Reader<'a>) -> Result<()> {
        for [inner, outer, name, access] in
            body.list(|body| Ok([body.u16()?, body.u16()?, body.u16()?, body.u16()?]))?
        {
            if inner == self.class.this || outer == self.class.this && self.scope != Scope::Shape {
                self.constants(&[inner, outer, name], 0)?;
                self.number(access.into());
            }
        }
        Ok(())
    }

    fn code(&mut self, code: &Code) -> Result<()> {
        self.number(code.instructions.len() as u32);
        for instruction in &code.instructions {
            self.out.push(instruction.opcode);
            self.out.extend_from_slice(instruction.immediate);
            if instruction.constant != 0 {
                self.constant(instruction.constant, 0)?;
            } else if !instruction.targets.is_empty() {
                self.number(instruction.keys.len() as u32);
                instruction.keys.iter().chain(&instruction.targets).for_each(|&number| self.number(number));
            }
        }
        self.number(code.handlers.len() as u32);
        for handler in &code.handlers {
            handler.places.into_iter().for_each(|place| self.number(place));
            self.constant(handler.caught, 0)?;
        }
        Ok(())
    }
}

/// Splits what follows an opening bracket at its closing one.
fn split_group(layout: &str) -> (&str, &str) {
    let mut open = 1;
    let end = layout.find(|item| {
        open += i32::from("[(".contains(item)) - i32::from("])".contains(item));
        open == 0
    });
    let end = end.expect("the layouts' brackets are balanced");
    (&layout[..end], &layout[end + 1..])
}

fn value_layout(kind: u8) -> Result<&'static str> {
    Ok(match kind {
        b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => "c",
        b'e' => "cc",
        b'@' => "c[cv]",
        b'[' => "[v]",
        _ => bail!("unknown kind of annotation value {kind}"),
    })
}

/// Targets inside code are in the `Code` attribute, where reflection does not look. Some compilers misplace them.
fn target_layout(kind: u8) -> Result<&'static str> {
    Ok(match kind {
        0x13..=0x15 => "",
        0x00 | 0x01 | 0x16 => "1",
        0x10..=0x12 | 0x17 | 0x42..=0x46 => "2",
        0x40 | 0x41 => "[222]",
        0x47..=0x4B => "21",
        _ => bail!("unknown target of a type annotation {kind}"),
    })
}
