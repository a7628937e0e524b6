//! What counts for any run of an image, whichever functions it enters.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use object::read::elf::ProgramHeader;
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationTarget, elf};
use sievert_model::record::Checksum;

use super::Elf;
use super::graph::{SectionGraph, SectionNode};
use super::sections::is_loaded;

/// Sections that are used only by what refers to them. Any other may be walked as a table, as `.init_array` is.
const ORDINARY: [&str; 10] =
    [".text", ".rodata", ".data", ".bss", ".tdata", ".tbss", ".gcc_except_table", ".eh_frame", ".sframe", ".note"];

/// The lists of functions that run before and after `main`.
const START_AND_END: [&str; 5] = [".preinit_array", ".init_array", ".fini_array", ".ctors", ".dtors"];

/// The checksum of what the image asks of the kernel and the dynamic loader.
pub fn of_loading(image: &Elf) -> Result<Checksum> {
    let mut parts = dynamic_entries(image)?;
    parts.extend(stack_settings(image));
    parts.extend(special_sections(image)?);
    parts.extend(indirect_functions(image)?);
    Ok(Checksum::of_parts(parts))
}

/// The libraries that it needs, where to look for them, and how to bind them.
fn dynamic_entries(image: &Elf) -> Result<Vec<Vec<u8>>> {
    let mut parts = Vec::new();
    let table = image.elf_section_table().dynamic_table(image.endian(), image.data())?;
    for entry in table.iter() {
        let tag = entry.tag.0.to_le_bytes();
        if entry.is_string() {
            parts.push([&tag[..], table.string(entry)?].concat());
        } else if [elf::DT_FLAGS, elf::DT_FLAGS_1, elf::DT_TEXTREL].contains(&entry.tag) {
            parts.push([&tag[..], &entry.val.to_le_bytes()].concat());
        }
    }
    Ok(parts)
}

/// Whether the stack may be run, and its size.
fn stack_settings(image: &Elf) -> Vec<Vec<u8>> {
    let endian = image.endian();
    let mut parts = Vec::new();
    for segment in image.elf_program_headers().iter().filter(|it| it.p_type(endian) == elf::PT_GNU_STACK) {
        parts.push([&segment.p_flags(endian).0.to_le_bytes()[..], &segment.p_memsz(endian).to_le_bytes()].concat());
    }
    parts
}

fn special_sections(image: &Elf) -> Result<Vec<Vec<u8>>> {
    let mut parts = Vec::new();
    for section in image.sections().filter(is_loaded) {
        let name = section.name()?;
        // The build id is a hash of the whole file.
        let is_note = name.starts_with(".note") && name != ".note.gnu.build-id";
        if name == ".interp" || is_note {
            parts.push(section.data()?.to_vec());
        } else if !name.starts_with('.') {
            // Code can walk it from `__start_` to `__stop_`, and the linker may have dropped parts of it.
            parts.push([name.as_bytes(), &section.size().to_le_bytes()].concat());
        }
    }
    Ok(parts)
}

/// The loader calls the resolver of an indirect function, even if nothing calls the function.
fn indirect_functions(image: &Elf) -> Result<BTreeSet<Vec<u8>>> {
    let mut names = BTreeSet::new();
    for symbol in image.symbols() {
        if symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC && !symbol.is_undefined() {
            names.insert(symbol.name_bytes()?.to_vec());
        }
    }
    Ok(names)
}

/// The constructors and destructors, in the order that the linker has given them. `labels` names the functions by
/// address, and `code` is the checksum of the whole image.
pub fn of_start_and_end(image: &Elf, labels: &HashMap<u64, BTreeSet<String>>, code: Checksum) -> Result<Checksum> {
    let relocations: HashMap<u64, Relocation> = image.dynamic_relocations().into_iter().flatten().collect();
    let function_at = |address: u64| match labels.get(&address) {
        Some(labels) => Checksum::of_parts(labels),
        // These mark the ends of the older lists.
        None if address == 0 || address == u64::MAX => Checksum::ABSENT,
        None => code,
    };
    let mut parts = Vec::new();
    for section in image.sections() {
        let name = section.name()?;
        if !START_AND_END.contains(&name) {
            continue;
        }
        parts.push(Checksum::of(name));
        let (pointers, _) = section.data()?.as_chunks::<8>();
        for (place, pointer) in (section.address()..).step_by(8).zip(pointers) {
            // The loader may fill the pointer in, from a name or from an address in the relocation.
            let Some(relocation) = relocations.get(&place).filter(|it| !it.has_implicit_addend()) else {
                parts.push(function_at(u64::from_le_bytes(*pointer)));
                continue;
            };
            if let RelocationTarget::Symbol(index) = relocation.target() {
                let symbols = image.dynamic_symbol_table().context("a relocation has no symbol")?;
                parts.push(Checksum::of(symbols.symbol_by_index(index)?.name_bytes()?));
            } else {
                parts.push(function_at(relocation.addend() as u64));
            }
        }
    }
    Ok(Checksum::of_parts(parts))
}

/// The sections that are not ordinary, in the order of the objects. The whole name counts, as it may hold a priority.
pub fn of_tables(objects: &[Elf], graph: &mut SectionGraph) -> Result<Checksum> {
    let mut parts = Vec::new();
    for (number, object) in objects.iter().enumerate() {
        for section in object.sections().filter(|section| is_loaded(section) && section.size() > 0) {
            let name = section.name()?;
            let is_part_of =
                |known: &&str| name.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            if !ORDINARY.iter().any(is_part_of) {
                parts.push(Checksum::of(name));
                parts.push(graph.of_node(SectionNode::whole(number, section.index()))?);
            }
        }
    }
    Ok(Checksum::of_parts(parts))
}
