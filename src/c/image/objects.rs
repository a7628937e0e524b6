//! Matches the functions of an image with their definitions in the objects from which it was linked.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};

use super::sections::{Definition, Graph, Node, is_loaded};
use super::{Elf, Outline};
use crate::model::record::Checksum;

/// Sections that are used only by what refers to them. Any other may be walked as a table, as `.init_array` is.
const ORDINARY: [&str; 10] =
    [".text", ".rodata", ".data", ".bss", ".tdata", ".tbss", ".gcc_except_table", ".eh_frame", ".sframe", ".note"];

type Symbol<'a, 'f> = <Elf<'a> as Object<'a>>::Symbol<'f>;

/// The defined functions among `symbols`, each with its source file if it is static.
fn functions<'a, 'f>(file: &'f Elf<'a>) -> impl Iterator<Item = (Symbol<'a, 'f>, &'a str, Option<&'a str>)> {
    let mut source = "";
    file.symbols().filter_map(move |symbol| {
        let name = symbol.name().ok()?;
        if symbol.kind() == SymbolKind::File {
            source = name;
        }
        // gcc jumps into the middle of a function's cold part, so that counts as data of the function.
        let is_function =
            symbol.kind() == SymbolKind::Text && symbol.section_index().is_some() && !name.contains(".cold");
        is_function.then(|| (symbol, name, symbol.is_local().then_some(source)))
    })
}

/// What the linker binds each global name to: the strong definition, or else the first weak one.
fn globals<'a>(objects: &[Elf<'a>]) -> HashMap<&'a str, Definition> {
    let mut best: HashMap<&str, (_, Definition)> = HashMap::new();
    for (number, object) in objects.iter().enumerate() {
        for symbol in object.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined()) {
            let strength = (!symbol.is_weak(), !symbol.is_common(), if symbol.is_common() { symbol.size() } else { 0 });
            let name = symbol.name().unwrap_or_default();
            if best.get(name).is_none_or(|(known, _)| *known < strength) {
                best.insert(name, (strength, (number, symbol.index())));
            }
        }
    }
    best.into_iter().map(|(name, (_, definition))| (name, definition)).collect()
}

/// Fails if any function that the image may run cannot be accounted for.
pub fn outline(image: &[u8], objects: &[Vec<u8>], options: Checksum) -> Result<Outline> {
    let (code, image) = (super::code(image).context("no image")?, Elf::parse(image)?);
    let objects = objects.iter().map(|bytes| Elf::parse(&bytes[..])).collect::<Result<Vec<_>, _>>()?;
    for object in &objects {
        let is_optimised_later = object.sections().any(|it| it.name().is_ok_and(|name| name.starts_with(".gnu.lto_")));
        ensure!(object.kind() == ObjectKind::Relocatable && !is_optimised_later, "an input is no plain object");
    }
    let globals = globals(&objects);
    let mut statics: HashMap<_, Vec<Definition>> = HashMap::new();
    for (number, object) in objects.iter().enumerate() {
        for (symbol, name, source) in functions(object).filter(|(.., source)| source.is_some()) {
            statics.entry((source, name)).or_default().push((number, symbol.index()));
        }
    }

    let (mut entries, mut definitions, mut addresses) = (Vec::new(), BTreeMap::new(), HashSet::new());
    for (symbol, name, source) in functions(&image) {
        let (label, found) = match (statics.get(&(source, name)), globals.get(name)) {
            (Some(found), _) => (format!("{}:{name}", source.unwrap_or_default().replace(' ', "_")), found.clone()),
            (None, Some(found)) => (name.to_owned(), vec![*found]),
            // Unless it is exported, it then counts as data of whatever refers to it.
            (None, None) => continue,
        };
        let section = image.section_by_index(symbol.section_index().context("checked")?)?;
        let (start, _) = section.file_range().context("a function has no code")?;
        entries.push((start + symbol.address() - section.address(), label.clone()));
        addresses.insert(symbol.address());
        definitions.insert(label, found);
    }
    entries.sort();
    ensure!(!entries.is_empty(), "the image is stripped");
    ensure!(image.entry() == 0 || addresses.contains(&image.entry()), "the entry point is no known function");

    let mut graph = Graph::new(&objects, &globals, &definitions)?;
    let mut exported = BTreeMap::new();
    for symbol in image.dynamic_symbols().filter(|symbol| symbol.section_index().is_some()) {
        if symbol.kind() == SymbolKind::Text {
            ensure!(addresses.contains(&symbol.address()), "an exported function is unknown");
        } else if let Some(definition) = globals.get(symbol.name()?) {
            exported.insert(symbol.name()?.to_owned(), graph.of_definition(*definition)?);
        }
    }
    let mut functions = BTreeMap::new();
    for (label, found) in &definitions {
        let checksums = found.iter().map(|definition| graph.of_definition(*definition));
        functions.insert(label.clone(), Checksum::of_parts(checksums.collect::<Result<Vec<_>>>()?));
    }
    let mut linkage = vec![options, Checksum::of_parts(super::symbols::needed(&image)?)];
    for (number, object) in objects.iter().enumerate() {
        for section in object.sections().filter(|section| is_loaded(section) && section.size() > 0) {
            let name = section.name()?;
            if !ORDINARY.iter().any(|known| name.starts_with(known)) {
                linkage.push(graph.of_node(Node::whole(number, section.index()))?);
            }
        }
    }
    Ok(Outline { code, linkage: Checksum::of_parts(linkage), functions, entries, exported })
}
