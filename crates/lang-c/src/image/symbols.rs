//! How the images of one process bind each other's names.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use object::read::elf::Sym;
use object::{Object, ObjectSymbol};
use sievert_model::record::Checksum;

use super::{Elf, ImageOutline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Defined,
    Required,
    Optional,
}

#[derive(Clone, Copy, Debug)]
struct Symbol {
    role: Role,
    /// Its binding, type and visibility, as ELF numbers them.
    traits: [u8; 2],
}

/// The dynamic symbols of an image.
#[derive(Debug)]
pub struct Symbols(BTreeMap<Vec<u8>, Symbol>);

impl Symbols {
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let mut symbols = BTreeMap::new();
        for symbol in elf.dynamic_symbols() {
            let role = if !symbol.is_undefined() {
                Role::Defined
            } else if symbol.is_weak() {
                Role::Optional
            } else {
                Role::Required
            };
            let traits = [symbol.elf_symbol().st_info().0, symbol.elf_symbol().st_other().0];
            symbols.insert(symbol.name_bytes()?.to_owned(), Symbol { role, traits });
        }
        Ok(Self(symbols))
    }

    fn role(&self, name: impl AsRef<[u8]>) -> Option<Role> {
        self.0.get(name.as_ref()).map(|symbol| symbol.role)
    }

    /// Whether the image can look up any name as it runs.
    fn imports_dlsym(&self) -> bool {
        ["dlsym", "dlvsym"].iter().any(|name| matches!(self.role(name), Some(Role::Required | Role::Optional)))
    }
}

/// The checksum of all that the functions' own checksums leave open: which names are defined twice, so that one
/// interposes, which are wanted and missing, and the data that one image takes from another. A new function that
/// nothing names changes nothing, unless some image calls `dlsym`.
pub fn checksum(images: &[(&Symbols, Option<&ImageOutline>)]) -> Checksum {
    let any_name_may_be_used = images.iter().any(|(symbols, _)| symbols.imports_dlsym());
    let mut facts = BTreeSet::new();
    for (position, (symbols, outline)) in images.iter().enumerate() {
        let Some(outline) = outline else { continue };
        for (name, Symbol { role, traits }) in &symbols.0 {
            let others = images.iter().enumerate().filter(|(other, _)| *other != position);
            let roles_elsewhere: Vec<Role> = others.filter_map(|(_, (symbols, _))| symbols.role(name)).collect();
            let data = outline.exported.get(&*String::from_utf8_lossy(name));
            let counts = match role {
                Role::Defined if any_name_may_be_used => true,
                Role::Defined if data.is_some() => !roles_elsewhere.is_empty(),
                // A function that others simply call counts by its own checksum, for the tests that enter it.
                Role::Defined => roles_elsewhere.iter().any(|role| *role != Role::Required),
                Role::Required => !roles_elsewhere.contains(&Role::Defined),
                Role::Optional => false,
            };
            if counts {
                let data = data.unwrap_or(&Checksum::ABSENT);
                facts.insert([&position.to_le_bytes()[..], &[*role as u8], traits, &data.0, name].concat());
            }
        }
    }
    Checksum::of_parts(facts)
}
