//! The constant pool (JVMS 4.4), which holds every name, literal and reference of a class file.

use anyhow::{Context, Result, bail, ensure};

use super::reader::Reader;

/// The index that stands where there is no constant to refer to.
pub const NO_CONSTANT: u16 = 0;

/// The kinds of constants.
pub mod tag {
    /// No file has this tag. It marks index 0, and the index after a long or a double.
    pub const UNUSED: u8 = 0;
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

#[derive(Clone, Copy)]
pub struct Constant<'a> {
    pub tag: u8,
    pub body: Reader<'a>,
}

pub struct Pool<'a> {
    constants: Vec<Constant<'a>>,
}

/// A field or a method, as code refers to it. The owner may have inherited it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemberName {
    pub owner: String,
    pub name: String,
    pub descriptor: String,
}

pub struct NameAndType {
    pub name: String,
    pub descriptor: String,
}

impl MemberName {
    /// A method's key is its name followed by its descriptor, as in `size()I`. It is unique within a class.
    pub fn key(&self) -> String {
        [self.name.as_str(), &self.descriptor].concat()
    }
}

impl<'a> Pool<'a> {
    pub fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let count = usize::from(reader.u16()?);
        let unused = Constant { tag: tag::UNUSED, body: Reader::new(&[]) };
        let mut constants = Vec::with_capacity(count + 1);
        constants.push(unused);
        while constants.len() < count {
            let tag = reader.u8()?;
            let length = match tag {
                tag::UTF8 => reader.u16()?.into(),
                tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 2,
                tag::METHOD_HANDLE => 3,
                tag::INTEGER | tag::FLOAT | tag::DYNAMIC | tag::INVOKE_DYNAMIC => 4,
                tag::FIELD | tag::METHOD | tag::INTERFACE_METHOD | tag::NAME_AND_TYPE => 4,
                tag::LONG | tag::DOUBLE => 8,
                _ => bail!("unknown constant tag {tag}"),
            };
            constants.push(Constant { tag, body: Reader::new(reader.take(length)?) });
            if matches!(tag, tag::LONG | tag::DOUBLE) {
                constants.push(unused);
            }
        }
        Ok(Self { constants })
    }

    /// Each constant with its index.
    pub fn iter(&self) -> impl Iterator<Item = (u16, Constant<'a>)> {
        (0..=u16::MAX).zip(self.constants.iter().copied())
    }

    pub fn get(&self, index: u16) -> Result<Constant<'a>> {
        self.constants.get(usize::from(index)).copied().context("a constant's index is out of range")
    }

    pub fn body(&self, index: u16) -> Result<Reader<'a>> {
        Ok(self.get(index)?.body)
    }

    pub fn utf8(&self, index: u16) -> Result<&'a [u8]> {
        let constant = self.get(index)?;
        ensure!(constant.tag == tag::UTF8, "constant {index} is not text");
        Ok(constant.body.rest())
    }

    pub fn text(&self, index: u16) -> Result<String> {
        Ok(String::from_utf8_lossy(self.utf8(index)?).into_owned())
    }

    /// The bytes of the name in a class constant or in a name-and-type constant. Both start with it.
    pub fn raw_name(&self, index: u16) -> Result<&'a [u8]> {
        self.utf8(self.body(index)?.u16()?)
    }

    /// The binary name in a class constant, as in `java.util.Map$Entry`. An array's name is its descriptor.
    pub fn class_name(&self, index: u16) -> Result<String> {
        Ok(String::from_utf8_lossy(self.raw_name(index)?).replace('/', "."))
    }

    /// Reads a reference to a member, or a dynamic call site.
    pub fn name_and_type(&self, index: u16) -> Result<NameAndType> {
        let mut reference = self.body(index)?;
        let _owner_or_bootstrap = reference.u16()?;
        let mut pair = self.body(reference.u16()?)?;
        let name = self.text(pair.u16()?)?;
        let descriptor = self.text(pair.u16()?)?;
        Ok(NameAndType { name, descriptor })
    }

    pub fn member_name(&self, index: u16) -> Result<MemberName> {
        let NameAndType { name, descriptor } = self.name_and_type(index)?;
        let owner = self.class_name(self.body(index)?.u16()?)?;
        Ok(MemberName { owner, name, descriptor })
    }

    pub fn member_behind_handle(&self, index: u16) -> Result<MemberName> {
        let mut handle = self.body(index)?;
        let _kind = handle.u8()?;
        self.member_name(handle.u16()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_takes_two_indices() {
        let long = [tag::LONG, 0, 0, 0, 0, 0, 0, 0, 7];
        let name = [tag::UTF8, 0, 3, b'a', b'/', b'B'];
        let class = [tag::CLASS, 0, 3];
        let bytes = [&[0, 5][..], &long, &name, &class].concat();
        let pool = Pool::read(&mut Reader::new(&bytes)).unwrap();
        assert_eq!(pool.class_name(4).unwrap(), "a.B");
        assert!(pool.utf8(2).is_err());
        assert!(pool.get(5).is_err());
    }
}
