//! The checksum of a class: all that the JVM executes and reflection sees, with constants by value.
//!
//! Left out are debug information, stack maps, annotations that are not kept at run time, attributes that the
//! JVM ignores, and the layout of the constant pool.
//!
//! Checksums are stored. A change to the bytes that are hashed here makes every stored record stale.

mod layout;

use anyhow::{Context, Result, ensure};
use sievert_model::record::Checksum;

use self::layout::{BodyItem, BodyLayout};
use super::code::Code;
use super::pool::{Constant, NO_CONSTANT, tag};
use super::reader::Reader;
use super::{Attribute, Bootstrap, ClassFile, DEPTH_LIMIT, Member, VISIBILITY, attribute, nestings};

/// Constants that refer to each other can stand for far more bytes than the file holds.
const SIZE_LIMIT: usize = 256 * 1024 * 1024;
/// Most methods fit, and the allocator has a quick path up to this size.
const USUAL_SIZE: usize = 1024;

/// Attributes are numbered from 1, so this cannot be taken for one.
const END_OF_ATTRIBUTES: u8 = 0;

pub fn checksum(bytes: &[u8]) -> Result<Checksum> {
    let class = ClassFile::read(bytes)?;
    Digest::new(&class, &class.bootstraps()?, DigestScope::Whole).of_class()
}

/// How much of a class a checksum covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DigestScope {
    Whole,
    /// All but the code.
    Declarations,
    /// Its header and its fields: what matters to code that uses the class without reflecting on it.
    Shape,
    /// One method. The lambdas in it are only numbered, since each has a checksum of its own.
    Method,
}

pub(super) struct MethodDigest {
    pub checksum: Checksum,
    /// The lambdas that are written directly in the method, as positions among the class's methods.
    pub lambdas: Vec<usize>,
}

/// Writes a class in a canonical form, and hashes that.
pub(super) struct Digest<'a> {
    class: &'a ClassFile<'a>,
    bootstraps: &'a [Bootstrap],
    scope: DigestScope,
    /// The lambdas that were met so far, as positions among the class's methods.
    lambdas: Vec<usize>,
    canonical: Vec<u8>,
}

impl<'a> Digest<'a> {
    pub fn new(class: &'a ClassFile<'a>, bootstraps: &'a [Bootstrap], scope: DigestScope) -> Self {
        Self { class, bootstraps, scope, lambdas: Vec::new(), canonical: Vec::with_capacity(USUAL_SIZE) }
    }

    pub fn of_class(mut self) -> Result<Checksum> {
        let class = self.class;
        self.write_number(class.version);
        self.write_number(class.access.into());
        let mut types = vec![class.this, class.parent];
        types.extend(&class.interfaces);
        self.write_constants(&types, 0)?;

        let mut fields = Vec::from_iter(&class.fields);
        let mut methods = Vec::from_iter(&class.methods);
        if self.scope == DigestScope::Shape {
            // Only reflection sees the order of fields. A name that cannot be read fails when it is written.
            fields.sort_by_key(|field| class.pool.utf8(field.name).ok());
            // A static initialiser runs though nothing calls it, so its presence is part of the shape.
            methods.retain(|method| class.pool.utf8(method.name).is_ok_and(|name| name == b"<clinit>"));
        }
        self.write_members(&fields)?;
        self.write_members(&methods)?;
        self.write_attributes(&class.attributes, 0)?;
        Ok(Checksum::of(self.canonical))
    }

    /// Covers all that matters to running the method, which its name and its visibility do not.
    pub fn of_method(mut self, method: &Member<'a>) -> Result<MethodDigest> {
        self.write_number((method.access & !VISIBILITY).into());
        self.write_constant(method.descriptor, 0)?;
        if let Some(code) = method.code()? {
            self.write_code(&code)?;
        }
        Ok(MethodDigest { checksum: Checksum::of(self.canonical), lambdas: self.lambdas })
    }

    fn write_number(&mut self, number: u32) {
        self.canonical.extend_from_slice(&number.to_le_bytes());
    }

    fn write_count(&mut self, count: usize) {
        self.write_number(count as u32);
    }

    fn write_members(&mut self, members: &[&Member<'a>]) -> Result<()> {
        self.write_count(members.len());
        for member in members {
            self.write_number(member.access.into());
            self.write_constants(&[member.name, member.descriptor], 0)?;
            self.write_attributes(&member.attributes, 0)?;
        }
        Ok(())
    }

    fn write_constants(&mut self, indices: &[u16], depth: usize) -> Result<()> {
        self.write_count(indices.len());
        for &index in indices {
            self.write_constant(index, depth)?;
        }
        Ok(())
    }

    /// Writes the constant's value in place of its index, and does the same for the constants that it refers to.
    fn write_constant(&mut self, index: u16, depth: usize) -> Result<()> {
        ensure!(depth < DEPTH_LIMIT && self.canonical.len() < SIZE_LIMIT, "constants nest too deeply");
        let Constant { tag, mut body } = self.class.pool.get(index)?;
        self.canonical.push(tag);
        match tag {
            tag::UNUSED | tag::UTF8 | tag::INTEGER | tag::FLOAT | tag::LONG | tag::DOUBLE => {
                self.write_count(body.rest().len());
                self.canonical.extend_from_slice(body.rest());
                Ok(())
            }
            tag::METHOD_HANDLE => self.write_handle(body, depth),
            tag::DYNAMIC | tag::INVOKE_DYNAMIC => {
                let bootstrap = self.bootstraps.get(usize::from(body.u16()?)).context("no such bootstrap method")?;
                self.write_constants(bootstrap, depth + 1)?;
                let name_and_type = body.u16()?;
                self.write_constant(name_and_type, depth + 1)
            }
            // Every other kind of constant holds nothing but indices.
            _ => {
                while !body.is_empty() {
                    self.write_constant(body.u16()?, depth + 1)?;
                }
                Ok(())
            }
        }
    }

    fn write_handle(&mut self, mut handle: Reader, depth: usize) -> Result<()> {
        let kind = handle.u8()?;
        let member = handle.u16()?;
        self.canonical.push(kind);
        if self.scope == DigestScope::Method
            && let Some(lambda) = self.class.lambda(member)?
        {
            self.write_lambda(lambda);
            return Ok(());
        }
        self.write_constant(member, depth + 1)
    }

    /// Numbers a lambda within its method. The number in its name would change when another method gains a lambda.
    fn write_lambda(&mut self, lambda: usize) {
        match self.lambdas.iter().position(|&earlier| earlier == lambda) {
            Some(number) => self.write_count(number),
            None => {
                self.write_count(self.lambdas.len());
                self.lambdas.push(lambda);
            }
        }
    }

    /// Writes them in the order of [`layout::ATTRIBUTES`], since their order in the file means nothing.
    fn write_attributes(&mut self, attributes: &[Attribute<'a>], depth: usize) -> Result<()> {
        for (number, &(name, layout)) in (1..).zip(layout::ATTRIBUTES) {
            let Some(mut body) = attribute(attributes, name) else { continue };
            // A class does not change its shape by gaining a nested class.
            if self.scope == DigestScope::Shape && name == b"NestMembers" {
                continue;
            }
            self.canonical.push(number);
            self.write_items(layout, &mut body, depth)?;
        }
        self.canonical.push(END_OF_ATTRIBUTES);
        self.write_nestings(attributes)?;
        if self.scope == DigestScope::Whole
            && let Some(body) = attribute(attributes, b"Code")
        {
            self.write_code(&Code::read(body)?)?;
        }
        Ok(())
    }

    /// Reads from `body` what the layout describes, and writes it with its constants by value.
    fn write_items(&mut self, layout: BodyLayout, body: &mut Reader<'a>, depth: usize) -> Result<()> {
        ensure!(depth < DEPTH_LIMIT, "annotations nest too deeply");
        for item in layout {
            match *item {
                BodyItem::Constant => self.write_constant(body.u16()?, 0)?,
                BodyItem::Bytes(count) => self.canonical.extend_from_slice(body.take(count)?),
                BodyItem::Attributes => {
                    let attributes = Attribute::read_list(body, &self.class.pool)?;
                    self.write_attributes(&attributes, depth + 1)?;
                }
                BodyItem::Tagged(layout_of) => {
                    let kind = body.u8()?;
                    self.canonical.push(kind);
                    self.write_items(layout_of(kind)?, body, depth + 1)?;
                }
                BodyItem::List(element) => self.write_list(body.u16()?, element, body, depth)?,
                BodyItem::ShortList(element) => self.write_list(body.u8()?.into(), element, body, depth)?,
            }
        }
        Ok(())
    }

    fn write_list(&mut self, count: u16, element: BodyLayout, body: &mut Reader<'a>, depth: usize) -> Result<()> {
        self.write_number(count.into());
        for _ in 0..count {
            self.write_items(element, body, depth)?;
        }
        Ok(())
    }

    /// Writes only the rows that are about this class: where it is nested, and what is nested in it.
    fn write_nestings(&mut self, attributes: &[Attribute<'a>]) -> Result<()> {
        for nesting in nestings(attributes)? {
            let is_this = nesting.inner == self.class.this;
            let is_member = nesting.outer == self.class.this;
            if is_this || (is_member && self.scope != DigestScope::Shape) {
                self.write_constants(&[nesting.inner, nesting.outer, nesting.simple_name], 0)?;
                self.write_number(nesting.access.into());
            }
        }
        Ok(())
    }

    fn write_code(&mut self, code: &Code) -> Result<()> {
        self.write_count(code.instructions.len());
        for instruction in &code.instructions {
            self.canonical.push(instruction.opcode);
            self.canonical.extend_from_slice(instruction.immediate);
            if instruction.constant != NO_CONSTANT {
                self.write_constant(instruction.constant, 0)?;
            } else if !instruction.targets.is_empty() {
                self.write_count(instruction.keys.len());
                for &number in instruction.keys.iter().chain(&instruction.targets) {
                    self.write_number(number);
                }
            }
        }
        self.write_count(code.handlers.len());
        for handler in &code.handlers {
            self.write_number(handler.start);
            self.write_number(handler.end);
            self.write_number(handler.target);
            self.write_constant(handler.caught, 0)?;
        }
        Ok(())
    }
}
