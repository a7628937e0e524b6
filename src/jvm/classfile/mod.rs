//! Class files (JVMS chapter 4). Nothing is validated beyond what reading needs, and a constant is resolved only
//! when asked for: an analysis reads every class that any test used.

mod code;
mod digest;
pub mod flow;
pub mod mentions;
pub mod outline;
pub mod parts;

use anyhow::{Context, Result, bail, ensure};

pub use digest::checksum;

pub const PRIVATE: u16 = 0x0002;
const VISIBILITY: u16 = 0x0007;
pub const STATIC: u16 = 0x0008;
pub const FINAL: u16 = 0x0010;
pub const NATIVE: u16 = 0x0100;
pub const INTERFACE: u16 = 0x0200;
pub const ABSTRACT: u16 = 0x0400;
pub const SYNTHETIC: u16 = 0x1000;
pub const ANNOTATION: u16 = 0x2000;

/// How deeply constants and annotation values may nest.
const DEPTH_LIMIT: usize = 64;

#[derive(Clone, Copy)]
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).context("the class file is cut short")
    }

    fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    fn u16(&mut self) -> Result<u16> {
        Ok(u16::from_be_bytes(self.take(2)?.try_into()?))
    }

    fn u32(&mut self) -> Result<u32> {
        Ok(u32::from_be_bytes(self.take(4)?.try_into()?))
    }

    /// A 16-bit count, and that many items.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.u16()?).map(|_| item(self)).collect()
    }
}

mod tag {
    pub const UTF8: u8 = 1;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const METHOD_HANDLE: u8 = 15;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
}

/// The tag and the body of each constant. Index 0, and the slot after a long or a double, have tag 0.
struct Pool<'a>(Vec<(u8, &'a [u8])>);

impl<'a> Pool<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let count = usize::from(reader.u16()?);
        let mut constants = Vec::with_capacity(count + 1);
        constants.push((0, &[][..]));
        while constants.len() < count {
            let tag = reader.u8()?;
            let length = match tag {
                tag::UTF8 => reader.u16()?.into(),
                7 | 8 | 16 | 19 | 20 => 2,
                tag::METHOD_HANDLE => 3,
                3 | 4 | 9..=12 | tag::DYNAMIC | tag::INVOKE_DYNAMIC => 4,
                tag::LONG | tag::DOUBLE => 8,
                _ => bail!("unknown constant tag {tag}"),
            };
            constants.push((tag, reader.take(length)?));
            if matches!(tag, tag::LONG | tag::DOUBLE) {
                constants.push((0, &[]));
            }
        }
        Ok(Self(constants))
    }

    fn get(&self, index: u16) -> Result<(u8, Reader<'a>)> {
        let &(tag, body) = self.0.get(usize::from(index)).context("a constant's index is out of range")?;
        Ok((tag, Reader(body)))
    }

    fn utf8(&self, index: u16) -> Result<&'a [u8]> {
        let (tag, body) = self.get(index)?;
        ensure!(tag == tag::UTF8, "constant {index} is not text");
        Ok(body.0)
    }

    fn attributes(&self, reader: &mut Reader<'a>) -> Result<Vec<Attribute<'a>>> {
        reader.list(|reader| {
            let (name, length) = (self.utf8(reader.u16()?)?, reader.u32()?);
            Ok(Attribute { name, body: Reader(reader.take(length as usize)?) })
        })
    }

    fn members(&self, reader: &mut Reader<'a>) -> Result<Vec<Member<'a>>> {
        reader.list(|reader| {
            let (access, name, descriptor) = (reader.u16()?, reader.u16()?, reader.u16()?);
            Ok(Member { access, name, descriptor, attributes: self.attributes(reader)? })
        })
    }
}

struct Attribute<'a> {
    name: &'a [u8],
    body: Reader<'a>,
}

struct Member<'a> {
    access: u16,
    name: u16,
    descriptor: u16,
    attributes: Vec<Attribute<'a>>,
}

struct ClassFile<'a> {
    version: u32,
    pool: Pool<'a>,
    access: u16,
    this: u16,
    parent: u16,
    interfaces: Vec<u16>,
    fields: Vec<Member<'a>>,
    methods: Vec<Member<'a>>,
    attributes: Vec<Attribute<'a>>,
}

impl<'a> ClassFile<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self> {
        let reader = &mut Reader(bytes);
        ensure!(reader.u32()? == 0xCAFE_BABE, "it is not a class file");
        let (version, pool) = (reader.u32()?, Pool::read(reader)?);
        let (access, this, parent) = (reader.u16()?, reader.u16()?, reader.u16()?);
        let interfaces = reader.list(Reader::u16)?;
        let (fields, methods, attributes) = (pool.members(reader)?, pool.members(reader)?, pool.attributes(reader)?);
        ensure!(reader.0.is_empty(), "there are bytes after the end of the class");
        Ok(Self { version, pool, access, this, parent, interfaces, fields, methods, attributes })
    }

    /// For each dynamic call site or constant, its bootstrap method and that method's arguments.
    fn bootstraps(&self) -> Result<Vec<Vec<u16>>> {
        let Some(mut body) = attribute(&self.attributes, b"BootstrapMethods") else { return Ok(Vec::new()) };
        body.list(|body| Ok([vec![body.u16()?], body.list(Reader::u16)?].concat()))
    }

    /// The index among this class's methods of the lambda that a member reference names, if it names one.
    fn lambda(&self, reference: u16) -> Result<Option<usize>> {
        let mut reference = self.pool.get(reference)?.1;
        let is_own = reference.u16()? == self.this;
        let mut pair = self.pool.get(reference.u16()?)?.1;
        let (name, descriptor) = (pair.u16()?, pair.u16()?);
        let is_lambda = is_own && String::from_utf8_lossy(self.pool.utf8(name)?).contains("lambda$");
        let is_named = |it: &Member| (it.name, it.descriptor) == (name, descriptor) && it.access & PRIVATE != 0;
        Ok(self.methods.iter().position(is_named).filter(|_| is_lambda))
    }
}

fn attribute<'a>(attributes: &[Attribute<'a>], name: &[u8]) -> Option<Reader<'a>> {
    attributes.iter().find(|attribute| attribute.name == name).map(|attribute| attribute.body)
}
