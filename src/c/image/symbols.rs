//! How the images of one process bind each other's names.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use object::{Object, ObjectSymbol};

use super::{Elf, Outline};
use crate::model::record::Checksum;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Defined,
    Required,
    Optional,
}

/// The dynamic symbols of an image.
#[derive(Debug, Default)]
pub struct Symbols(BTreeMap<String, Role>);

impl Symbols {
    pub fn of(bytes: &[u8]) -> Self {
        let Ok(elf) = Elf::parse(bytes) else { return Self::default() };
        let role = |symbol: <Elf as Object>::Symbol<'_>| {
            let wanted = if symbol.is_weak() { Role::Optional } else { Role::Required };
            Some((symbol.name().ok()?.to_owned(), if symbol.is_undefined() { wanted } else { Role::Defined }))
        };
        Self(elf.dynamic_symbols().filter_map(role).collect())
    }

    fn role(&self, name: &str) -> Option<Role> {
        self.0.get(name).copied()
    }
}

pub(super) fn needed<'a>(image: &Elf<'a>) -> Result<Vec<&'a [u8]>> {
    let table = image.elf_section_table().dynamic_table(image.endian(), image.data())?;
    Ok(table
        .iter()
        .filter(|entry| entry.tag == object::elf::DT_NEEDED)
        .map(|it| table.string(it))
        .collect::<Result<_, _>>()?)
}

/// Of all that the functions' own checksums leave open: which names are defined twice, so that one interposes, which
/// are wanted and missing, and the data that one image takes from another. A new function that nothing names changes
/// nothing, unless some image calls `dlsym`.
pub fn checksum(images: &[(&Symbols, Option<&Outline>)]) -> Checksum {
    let looks_up =
        |symbols: &Symbols| ["dlsym", "dlvsym"].iter().any(|it| symbols.role(it).is_some_and(|it| it != Role::Defined));
    let is_open = images.iter().any(|(symbols, _)| looks_up(symbols));
    let mut facts = BTreeSet::new();
    for (position, (symbols, outline)) in images.iter().enumerate() {
        let Some(outline) = outline else { continue };
        for (name, role) in &symbols.0 {
            let others = images.iter().enumerate().filter(|(other, _)| *other != position);
            let roles: Vec<Role> = others.filter_map(|(_, (symbols, _))| symbols.role(name)).collect();
            let data = outline.exported.get(name);
            let counts = match role {
                Role::Defined => is_open || roles.iter().any(|role| data.is_some() || *role != Role::Required),
                Role::Required => !roles.contains(&Role::Defined),
                Role::Optional => false,
            };
            facts.extend(counts.then(|| format!("{position} {name} {role:?} {data:?}")));
        }
    }
    Checksum::of_parts(facts)
}
