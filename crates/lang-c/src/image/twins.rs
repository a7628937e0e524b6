//! Tells which functions, or which object files, have the very same code.

use std::collections::HashMap;

use anyhow::{Result, bail};
use object::{
    Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationTarget, SectionIndex, SymbolKind, elf,
};
use sievert_model::digest::digest;

use super::Elf;
use super::sections::{has_flag, literal};

/// By name, for the functions whose names begin with `prefix`: a hash that is the same only for the same code.
///
/// Each must have sections of its own, named after it. Whatever else it refers to counts by identity, and `salt` tells
/// this object's local things from another's.
pub fn fingerprints(object: &[u8], prefix: &str, salt: usize) -> Result<HashMap<String, blake3::Hash>> {
    let object = Elf::parse(object)?;
    let mut found = HashMap::new();
    for symbol in object.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.address() == 0) {
        if let Ok(name) = symbol.name()
            && name.starts_with(prefix)
            && let Some(code) = symbol.section_index()
            && let Some(hash) = (Walk { object: &object, name, salt, own: vec![code] }).fingerprint()
        {
            found.insert(name.to_owned(), hash);
        }
    }
    Ok(found)
}

/// A hash of all that a linker would take from an object. The names of local symbols do not count.
pub fn fingerprint_of_whole(object: &[u8]) -> Result<blake3::Hash> {
    let object = Elf::parse(object)?;
    let mut hasher = blake3::Hasher::new();
    for section in object.sections().filter(|section| has_flag(section, elf::SHF_ALLOC)) {
        hasher.update(&digest((section.name()?, section.size())).to_le_bytes()).update(section.data()?);
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(target), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                bail!("a relocation has no symbol");
            };
            let target = object.symbol_by_index(target)?;
            let name = if target.is_local() { "" } else { target.name()? };
            let place = (target.section_index().map(|index| index.0), target.address());
            hasher.update(&digest((offset, r_type.0, relocation.addend(), (name, place))).to_le_bytes());
        }
    }
    Ok(hasher.finalize())
}

/// A function of an object file that refers to a mark.
pub struct Marked {
    /// What follows the prefix in the mark's name.
    pub mark: String,
    pub symbol: String,
    /// Another unit that defines it has a copy of its own.
    pub is_local: bool,
}

/// The functions that refer to a symbol whose name begins with `prefix`. Each must have a section of its own.
pub fn marked(object: &[u8], prefix: &str) -> Result<Vec<Marked>> {
    let object = Elf::parse(object)?;
    let mut found = Vec::new();
    for function in object.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let Some(code) = function.section_index() else { continue };
        for (_, relocation) in object.section_by_index(code)?.relocations() {
            if let RelocationTarget::Symbol(target) = relocation.target()
                && let Some(mark) = object.symbol_by_index(target)?.name()?.strip_prefix(prefix)
            {
                found.push(Marked {
                    mark: mark.into(),
                    symbol: function.name()?.into(),
                    is_local: function.is_local(),
                });
            }
        }
    }
    Ok(found)
}

/// A walk through the sections of one function: its code, and such data as its jump tables.
struct Walk<'a> {
    object: &'a Elf<'a>,
    name: &'a str,
    salt: usize,
    /// The function's own sections, in the order in which they are met.
    own: Vec<SectionIndex>,
}

impl Walk<'_> {
    /// `None` if anything in the function is not understood.
    fn fingerprint(mut self) -> Option<blake3::Hash> {
        let mut hasher = blake3::Hasher::new();
        let mut next = 0;
        while let Some(index) = self.own.get(next) {
            let section = self.object.section_by_index(*index).ok()?;
            // The function's name is left out, since it is all that its twins differ in.
            let around_name = section.name().ok()?.split_once(self.name)?;
            hasher.update(&digest((around_name, section.size())).to_le_bytes());
            hasher.update(section.data().ok()?);
            for (offset, relocation) in section.relocations() {
                let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
                let target = self.target(&relocation)?;
                hasher.update(&digest((offset, r_type.0, relocation.addend(), target)).to_le_bytes());
            }
            next += 1;
        }
        Some(hasher.finalize())
    }

    /// A checksum of what a relocation refers to. A section of the function's own joins the walk.
    fn target(&mut self, relocation: &Relocation) -> Option<u64> {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
        let symbol = self.object.symbol_by_index(symbol).ok()?;
        let address = symbol.address();
        let home = symbol.section_index().and_then(|index| self.object.section_by_index(index).ok());
        Some(match home {
            Some(home) if has_flag(&home, elf::SHF_MERGE) && symbol.kind() != SymbolKind::Section => {
                digest(("literal", literal(&home, address)?))
            }
            Some(home) if home.name().is_ok_and(|home| home.contains(self.name)) => {
                digest(("own", self.position_of(home.index()), address))
            }
            Some(home) if !symbol.is_global() => digest(("local", self.salt, home.index().0, address)),
            _ => digest(("global", symbol.name().ok()?)),
        })
    }

    /// Where `section` stands among the function's own. It is added if it is new.
    fn position_of(&mut self, section: SectionIndex) -> usize {
        if let Some(position) = self.own.iter().position(|known| *known == section) {
            return position;
        }
        self.own.push(section);
        self.own.len() - 1
    }
}
