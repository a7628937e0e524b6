//! Tells which functions of one object file have the very same code.

use std::collections::HashMap;

use anyhow::Result;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex, SymbolKind, elf};

use super::Elf;
use super::sections::{has_flag, literal};

/// By name, for the functions whose names begin with `prefix`: a hash that is the same only for the same code.
///
/// Each must have sections of its own, named after it. Whatever else it refers to counts by identity, and `salt` tells
/// this object's local things from another's.
pub fn fingerprints(object: &[u8], prefix: &str, salt: usize) -> Result<HashMap<String, blake3::Hash>> {
    let object = Elf::parse(object)?;
    let functions = object.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.address() == 0);
    let found = functions.filter_map(|symbol| {
        let name = symbol.name().ok().filter(|name| name.starts_with(prefix))?;
        Some((name.to_owned(), fingerprint(&object, name, symbol.section_index()?, salt)?))
    });
    Ok(found.collect())
}

fn fingerprint(object: &Elf, name: &str, start: SectionIndex, salt: usize) -> Option<blake3::Hash> {
    let (mut hasher, mut own, mut next) = (blake3::Hasher::new(), vec![start], 0);
    while let Some(index) = own.get(next) {
        let section = object.section_by_index(*index).ok()?;
        let (before, after) = section.name().ok()?.split_once(name)?;
        hasher.update(format!("{before} {after} {};", section.size()).as_bytes()).update(section.data().ok()?);
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
            let symbol = object.symbol_by_index(symbol).ok()?;
            let (address, addend) = (symbol.address(), relocation.addend());
            let target = match symbol.section_index().and_then(|index| object.section_by_index(index).ok()) {
                Some(home) if has_flag(&home, elf::SHF_MERGE) && symbol.kind() != SymbolKind::Section => {
                    format!("literal {:?}", literal(&home, address)?)
                }
                Some(home) if home.name().is_ok_and(|home| home.contains(name)) => {
                    own.extend((!own.contains(&home.index())).then_some(home.index()));
                    format!("own {:?} {address}", own.iter().position(|index| *index == home.index()))
                }
                Some(home) if !symbol.is_global() => format!("local {salt} {:?} {address}", home.index()),
                _ => format!("global {}", symbol.name().ok()?),
            };
            hasher.update(format!("{offset} {:?} {addend} {target};", relocation.flags()).as_bytes());
        }
        next += 1;
    }
    Some(hasher.finalize())
}
