//! Small questions about the sections and symbols of an object.

use object::read::elf::{ElfSection64, SectionHeader};
use object::{Endianness, ObjectSection, SymbolIndex, elf};

pub type Section<'a, 'f> = ElfSection64<'a, 'f, Endianness>;

/// A symbol that one of a link's objects defines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Definition {
    /// The position of the object among the link's.
    pub object: usize,
    pub symbol: SymbolIndex,
}

pub fn has_flag(section: &Section, flag: elf::SectionFlags) -> bool {
    section.elf_section_header().sh_flags(section.elf_file().endian()).contains(flag)
}

/// Whether the section is in memory when the image runs, as debug information is not.
pub fn is_loaded(section: &Section) -> bool {
    has_flag(section, elf::SHF_ALLOC)
}

/// The constant at `offset` in a section that the linker merges, or the string from there to its end.
pub fn literal<'a>(section: &Section<'a, '_>, offset: u64) -> Option<&'a [u8]> {
    // A unit is one constant, or one character of a string.
    let unit_size = section.elf_section_header().sh_entsize(section.elf_file().endian()).max(1) as usize;
    let rest = section.data().ok()?.get(offset as usize..)?;
    let mut units = 1;
    if has_flag(section, elf::SHF_STRINGS) {
        units += rest.chunks(unit_size).position(|unit| unit.iter().all(|byte| *byte == 0))?;
    }
    Some(&rest[..rest.len().min(units * unit_size)])
}
