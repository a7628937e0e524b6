//! What the linker has bound each global name to.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use object::{Object, ObjectSymbol, RelocationFlags, SymbolKind, elf};
use sievert_model::record::Checksum;

use super::Elf;
use super::inputs::LinkedObjects;
use super::sections::{Definition, has_flag};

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
    strength: Strength,
    size: u64,
    /// It is one of the copies that each user of an inline function or a template has.
    is_copy: bool,
}

/// Of two definitions of a name, the linker takes the greater by this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Strength {
    is_not_weak: bool,
    is_not_common: bool,
    /// Of two common definitions, the larger wins.
    common_size: u64,
}

impl<'a> Bindings<'a> {
    /// `objects` are the parsed `inputs`. Fails where the image shows that the linker has chosen otherwise than its
    /// rules say, or those do not decide.
    pub fn new(
        image: &Elf<'a>,
        code: Checksum,
        objects: &[Elf<'a>],
        inputs: &LinkedObjects,
        wrapped: &'a [String],
    ) -> Result<Self> {
        let mut candidates = candidates(objects)?;
        let copied = copied_addresses(image);
        let mut placed = HashSet::new();
        let mut sizes_in_image: HashMap<&str, Vec<u64>> = HashMap::new();
        for symbol in image.symbols() {
            let name = without_version(symbol.name()?);
            if symbol.is_undefined() {
                // A member of an archive that defines it has been left out.
                candidates.remove(name);
            } else if candidates.contains_key(name) {
                sizes_in_image.entry(name).or_default().push(symbol.size());
            } else if !copied.contains(&symbol.address()) && symbol.kind() != SymbolKind::File && !is_harmless(name) {
                placed.insert(name);
            }
        }
        // A static function or variable has no bearing on a global name that is imported.
        for symbol in image.dynamic_symbols().filter(ObjectSymbol::is_undefined) {
            placed.remove(symbol.name()?);
        }

        let mut definitions = HashMap::new();
        for (name, rivals) in candidates {
            // Of equals, the first wins.
            let best = rivals.iter().rev().max_by_key(|rival| rival.strength).expect("a name has a candidate");
            if rivals.len() > 1
                && let Some(sizes) = sizes_in_image.get(name)
            {
                ensure!(sizes.contains(&best.size), "{name} is not the definition that should have won");
                ensure!(!inputs.may_be_unused || rivals.iter().all(|rival| rival.is_copy), "any {name} may have won");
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

/// Whether a name that the linker defines leads only to what counts anyway.
fn is_harmless(place: &str) -> bool {
    // The sections that these bound count in the linkage.
    place.starts_with("__start_") || place.starts_with("__stop_") || HARMLESS_PLACES.contains(&place)
}

fn without_version(name: &str) -> &str {
    name.split_once('@').map_or(name, |(name, _)| name)
}

/// The definitions of each global name, in the order of the objects.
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
            let strength = Strength { is_not_weak: !symbol.is_weak(), is_not_common: !symbol.is_common(), common_size };
            let definition = Definition { object: number, symbol: symbol.index() };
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
