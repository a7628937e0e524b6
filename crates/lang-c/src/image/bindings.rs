//! What the linker has bound each global name to.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use object::{Object, ObjectSymbol, RelocationFlags, elf};

use super::Elf;
use super::sections::{Definition, has_flag};
use sievert_model::record::Checksum;

/// The linker defines these, and what they lead to counts in the linkage or is made from the functions.
#[rustfmt::skip]
const HARMLESS_PLACES: &[&str] = &[
    "_GLOBAL_OFFSET_TABLE_", "_DYNAMIC", "_TLS_MODULE_BASE_", "__GNU_EH_FRAME_HDR", "__dso_handle",
    "__preinit_array_start", "__preinit_array_end", "__init_array_start", "__init_array_end", "__fini_array_start",
    "__fini_array_end", "__rela_iplt_start", "__rela_iplt_end",
];

pub enum Bound {
    Defined(Definition),
    /// To another image, to nothing, or to one of the harmless places.
    Imported,
    /// To a place that the linker has chosen, such as `_end`. That depends on the whole image, which has this checksum.
    Placed(Checksum),
}

pub struct Bindings<'a> {
    definitions: HashMap<&'a str, Definition>,
    placed: HashSet<&'a str>,
    wrapped: HashSet<&'a str>,
    code: Checksum,
}

/// A definition of a global name.
struct Candidate {
    definition: Definition,
    /// A strong one beats a common one, which beats a smaller common one and a weak one.
    strength: (bool, bool, u64),
    size: u64,
    /// It is one of the copies that each user of an inline function or a template has.
    is_copy: bool,
}

impl<'a> Bindings<'a> {
    /// Fails where the image shows that the linker has chosen otherwise than its rules say, or those do not decide.
    pub fn new(
        image: &Elf<'a>,
        code: Checksum,
        objects: &[Elf<'a>],
        may_be_unused: bool,
        wrapped: &'a [String],
    ) -> Result<Self> {
        let mut candidates = candidates(objects)?;
        let copied = copied_addresses(image);
        let mut placed = HashSet::new();
        let mut sizes: HashMap<&str, Vec<u64>> = HashMap::new();
        for symbol in image.symbols() {
            let name = without_version(symbol.name()?);
            if symbol.is_undefined() {
                // A member of an archive that defines it has been left out.
                candidates.remove(name);
            } else if candidates.contains_key(name) {
                sizes.entry(name).or_default().push(symbol.size());
            } else if !copied.contains(&symbol.address()) && symbol.kind() != object::SymbolKind::File {
                placed.insert(name);
            }
        }
        // The sections that these bound count in the linkage.
        let is_bound = |name: &str| name.starts_with("__start_") || name.starts_with("__stop_");
        placed.retain(|name| !is_bound(name) && !HARMLESS_PLACES.contains(name));
        // A static function or variable has no bearing on a global name that is imported.
        for symbol in image.dynamic_symbols().filter(ObjectSymbol::is_undefined) {
            placed.remove(symbol.name()?);
        }

        let mut definitions = HashMap::new();
        for (name, rivals) in candidates {
            // Of equals, the first wins.
            let best = rivals.iter().rev().max_by_key(|rival| rival.strength).expect("a name has a candidate");
            if let Some(sizes) = sizes.get(name).filter(|_| rivals.len() > 1) {
                ensure!(sizes.contains(&best.size), "{name} is not the definition that should have won");
                ensure!(!may_be_unused || rivals.iter().all(|rival| rival.is_copy), "any {name} may have won");
            }
            definitions.insert(name, best.definition);
        }
        Ok(Self { definitions, placed, wrapped: wrapped.iter().map(String::as_str).collect(), code })
    }

    pub fn definition(&self, name: &str) -> Option<Definition> {
        self.definitions.get(name).copied()
    }

    /// The names that a reference to `name` may stand for. Linkers differ in which references they wrap.
    pub fn meanings<'n>(&self, name: &'n str) -> Vec<Cow<'n, str>> {
        let mut names = vec![Cow::from(name)];
        if self.wrapped.contains(name) {
            names.push(format!("__wrap_{name}").into());
        }
        if let Some(real) = name.strip_prefix("__real_").filter(|real| self.wrapped.contains(real)) {
            names.push(real.into());
        }
        names
    }

    pub fn bound(&self, name: &str) -> Bound {
        match self.definition(name) {
            Some(definition) => Bound::Defined(definition),
            None if self.placed.contains(name) => Bound::Placed(self.code),
            None => Bound::Imported,
        }
    }
}

fn without_version(name: &str) -> &str {
    name.split_once('@').map_or(name, |(name, _)| name)
}

/// By name, in the order of the objects.
fn candidates<'a>(objects: &[Elf<'a>]) -> Result<HashMap<&'a str, Vec<Candidate>>> {
    let mut candidates: HashMap<&str, Vec<Candidate>> = HashMap::new();
    for (number, object) in objects.iter().enumerate() {
        for symbol in object.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined()) {
            let name = symbol.name()?;
            ensure!(!name.contains('@'), "{name} is one of several versions");
            let is_copy = match symbol.section_index() {
                Some(section) => has_flag(&object.section_by_index(section)?, elf::SHF_GROUP),
                None => false,
            };
            let common_size = if symbol.is_common() { symbol.size() } else { 0 };
            let strength = (!symbol.is_weak(), !symbol.is_common(), common_size);
            let definition = (number, symbol.index());
            candidates.entry(name).or_default().push(Candidate { definition, strength, size: symbol.size(), is_copy });
        }
    }
    Ok(candidates)
}

/// Where a program keeps its copies of the libraries' variables.
fn copied_addresses(image: &Elf) -> HashSet<u64> {
    let relocations = image.dynamic_relocations().into_iter().flatten();
    let copies = relocations.filter(|(_, it)| it.flags() == RelocationFlags::Elf { r_type: elf::R_X86_64_COPY });
    copies.map(|(address, _)| address).collect()
}
