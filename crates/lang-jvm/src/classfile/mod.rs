//! Reads class files, as chapter 4 of the JVM Specification (JVMS) defines them.
//!
//! An analysis reads every class that any test used. So nothing is validated beyond what reading needs, and a
//! constant is resolved only when it is asked for. Each public module answers one question about a class:
//!
//! - [`checksum`]: has it changed?
//! - [`parts`]: which of its methods have changed?
//! - [`outline`]: what does it declare, and what does each method refer to?
//! - [`mentions`]: which other classes does it name?
//! - [`flow`]: what does one method do with the objects that it handles?

mod code;
pub mod descriptor;
mod digest;
pub mod flow;
pub mod mentions;
mod opcode;
pub mod outline;
pub mod parts;
mod pool;
mod reader;

use anyhow::{Result, ensure};

use self::code::Code;
pub use self::digest::checksum;
use self::pool::Pool;
use self::reader::Reader;

// The access flags of classes, fields and methods.
const PUBLIC: u16 = 0x0001;
pub const PRIVATE: u16 = 0x0002;
const PROTECTED: u16 = 0x0004;
pub const STATIC: u16 = 0x0008;
pub const FINAL: u16 = 0x0010;
pub const NATIVE: u16 = 0x0100;
pub const INTERFACE: u16 = 0x0200;
pub const ABSTRACT: u16 = 0x0400;
pub const SYNTHETIC: u16 = 0x1000;
pub const ANNOTATION: u16 = 0x2000;
const VISIBILITY: u16 = PUBLIC | PRIVATE | PROTECTED;

const MAGIC: u32 = 0xCAFE_BABE;

/// How deeply constants, annotation values and lambdas may nest. A damaged file must not overflow the stack.
const DEPTH_LIMIT: usize = 64;

/// A class file, cut into its tables. A `u16` that stands for a name or a class is an index into `pool`.
struct ClassFile<'a> {
    /// The minor version, followed by the major one.
    version: u32,
    pool: Pool<'a>,
    access: u16,
    this: u16,
    /// It is [`pool::NO_CONSTANT`] in `java.lang.Object` and in a module descriptor.
    parent: u16,
    interfaces: Vec<u16>,
    fields: Vec<Member<'a>>,
    methods: Vec<Member<'a>>,
    attributes: Vec<Attribute<'a>>,
}

/// A field or a method.
struct Member<'a> {
    access: u16,
    name: u16,
    descriptor: u16,
    attributes: Vec<Attribute<'a>>,
}

struct Attribute<'a> {
    name: &'a [u8],
    body: Reader<'a>,
}

/// A row of the `InnerClasses` attribute, which says that one class is nested in another.
struct Nesting {
    inner: u16,
    /// It is [`pool::NO_CONSTANT`] for a local or an anonymous class.
    outer: u16,
    simple_name: u16,
    access: u16,
}

/// The constants that link a dynamic call site or constant: the bootstrap method, followed by its arguments.
type Bootstrap = Vec<u16>;

impl<'a> ClassFile<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self> {
        let reader = &mut Reader::new(bytes);
        ensure!(reader.u32()? == MAGIC, "it is not a class file");
        let version = reader.u32()?;
        let pool = Pool::read(reader)?;
        let access = reader.u16()?;
        let this = reader.u16()?;
        let parent = reader.u16()?;
        let interfaces = reader.list(Reader::u16)?;
        let fields = reader.list(|reader| Member::read(reader, &pool))?;
        let methods = reader.list(|reader| Member::read(reader, &pool))?;
        let attributes = Attribute::read_list(reader, &pool)?;
        ensure!(reader.is_empty(), "there are bytes after the end of the class");
        Ok(Self { version, pool, access, this, parent, interfaces, fields, methods, attributes })
    }

    /// The table that dynamic call sites and constants refer to by position.
    fn bootstraps(&self) -> Result<Vec<Bootstrap>> {
        let Some(mut body) = attribute(&self.attributes, b"BootstrapMethods") else { return Ok(Vec::new()) };
        body.list(|body| {
            let mut bootstrap = vec![body.u16()?];
            bootstrap.extend(body.list(Reader::u16)?);
            Ok(bootstrap)
        })
    }

    /// If a reference to a method names a lambda of this class, the position of that lambda in `methods`.
    fn lambda(&self, reference: u16) -> Result<Option<usize>> {
        let mut reference = self.pool.body(reference)?;
        let owner = reference.u16()?;
        let mut name_and_type = self.pool.body(reference.u16()?)?;
        let name = name_and_type.u16()?;
        let descriptor = name_and_type.u16()?;
        if owner != self.this || !String::from_utf8_lossy(self.pool.utf8(name)?).contains("lambda$") {
            return Ok(None);
        }
        let is_named = |method: &Member| method.name == name && method.descriptor == descriptor;
        Ok(self.methods.iter().position(|method| is_named(method) && method.access & PRIVATE != 0))
    }
}

impl<'a> Member<'a> {
    fn read(reader: &mut Reader<'a>, pool: &Pool<'a>) -> Result<Self> {
        let access = reader.u16()?;
        let name = reader.u16()?;
        let descriptor = reader.u16()?;
        let attributes = Attribute::read_list(reader, pool)?;
        Ok(Self { access, name, descriptor, attributes })
    }

    /// An abstract or a native method has none.
    fn code(&self) -> Result<Option<Code<'a>>> {
        attribute(&self.attributes, b"Code").map(Code::read).transpose()
    }
}

impl<'a> Attribute<'a> {
    fn read_list(reader: &mut Reader<'a>, pool: &Pool<'a>) -> Result<Vec<Self>> {
        reader.list(|reader| {
            let name = pool.utf8(reader.u16()?)?;
            let length = reader.u32()?;
            Ok(Self { name, body: Reader::new(reader.take(length as usize)?) })
        })
    }
}

/// The body of the attribute that has this name.
fn attribute<'a>(attributes: &[Attribute<'a>], name: &[u8]) -> Option<Reader<'a>> {
    attributes.iter().find(|attribute| attribute.name == name).map(|attribute| attribute.body)
}

/// Beside a class's own nesting, the rows describe each nested class that it merely mentions.
fn nestings(attributes: &[Attribute]) -> Result<Vec<Nesting>> {
    let Some(mut body) = attribute(attributes, b"InnerClasses") else { return Ok(Vec::new()) };
    body.list(|row| Ok(Nesting { inner: row.u16()?, outer: row.u16()?, simple_name: row.u16()?, access: row.u16()? }))
}
