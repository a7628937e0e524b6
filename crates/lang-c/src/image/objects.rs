//! Matches the functions of an image with their definitions in the objects from which it was linked.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::ElfSymbol64;
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};
use sievert_model::record::Checksum;

use super::bindings::Bindings;
use super::effects::Effects;
use super::graph::SectionGraph;
use super::inputs::LinkedObjects;
use super::options::LinkOptions;
use super::sections::Definition;
use super::{Elf, ImageOutline, linkage};

type Symbol<'a, 'f> = ElfSymbol64<'a, 'f, Endianness>;

/// A function that an image or an object defines.
struct Function<'a, 'f> {
    symbol: Symbol<'a, 'f>,
    name: &'a str,
    /// The name of its source file, if it is static.
    source: Option<&'a str>,
}

fn functions_in<'a, 'f>(file: &'f Elf<'a>) -> Vec<Function<'a, 'f>> {
    let mut functions = Vec::new();
    // The static symbols of a source file follow the symbol that names it.
    let mut latest_source = "";
    for symbol in file.symbols() {
        let Ok(name) = symbol.name() else { continue };
        if symbol.kind() == SymbolKind::File {
            latest_source = name;
        }
        // gcc jumps into the middle of a function's cold part, so that counts as data of the function.
        if symbol.kind() == SymbolKind::Text && symbol.section_index().is_some() && !name.contains(".cold") {
            let source = symbol.is_local().then_some(latest_source);
            functions.push(Function { symbol, name, source });
        }
    }
    functions
}

/// Fails if any function that the image may run cannot be accounted for.
pub fn outline(image: &[u8], inputs: &LinkedObjects, options: &LinkOptions) -> Result<ImageOutline> {
    let code = super::code(image).context("no image")?;
    let image = Elf::parse(image)?;
    let objects: Vec<Elf> = inputs.contents.iter().map(|bytes| plain_object(bytes)).collect::<Result<_>>()?;
    let bindings = Bindings::new(&image, code, &objects, inputs, &options.wrapped)?;
    let Matched { entries, definitions, addresses, labels } = match_functions(&image, &objects, &bindings)?;
    ensure!(!entries.is_empty(), "the image is stripped");
    ensure!(image.entry() == 0 || addresses.contains(&image.entry()), "the entry point is no known function");

    let mut graph = SectionGraph::new(&objects, &bindings, &definitions)?;
    let mut exported = BTreeMap::new();
    for symbol in image.dynamic_symbols().filter(|symbol| symbol.section_index().is_some()) {
        if symbol.kind() == SymbolKind::Text {
            ensure!(addresses.contains(&symbol.address()), "an exported function is unknown");
        } else if let Some(definition) = bindings.definition(symbol.name()?) {
            exported.insert(symbol.name()?.to_owned(), graph.of_definition(definition)?);
        }
    }
    let mut functions = BTreeMap::new();
    let mut effects = BTreeMap::new();
    for (label, found) in &definitions {
        let mut own_effects = Effects::default();
        for definition in found {
            own_effects.add(&graph.effects_of(*definition)?);
        }
        if own_effects != Effects::default() {
            effects.insert(label.clone(), own_effects);
        }
        let checksums = found.iter().map(|definition| graph.of_definition(*definition));
        functions.insert(label.clone(), Checksum::of_parts(checksums.collect::<Result<Vec<_>>>()?));
    }
    let linkage = Checksum::of_parts([
        options.checksum,
        linkage::of_loading(&image)?,
        linkage::of_start_and_end(&image, &labels, code)?,
        linkage::of_tables(&objects, &mut graph)?,
    ]);
    Ok(ImageOutline { code, linkage, functions, entries, exported, effects: Some(effects) })
}

/// Fails unless the object holds the very code that is linked, which it does not with link-time optimisation.
fn plain_object(bytes: &[u8]) -> Result<Elf<'_>> {
    let object = Elf::parse(bytes)?;
    let is_optimised_later = object.sections().any(|it| it.name().is_ok_and(|name| name.starts_with(".gnu.lto_")));
    ensure!(object.kind() == ObjectKind::Relocatable && !is_optimised_later, "an input is no plain object");
    Ok(object)
}

/// The functions of an image.
#[derive(Default)]
struct Matched {
    /// As in the `Outline`.
    entries: Vec<(u64, String)>,
    /// By the name that a function has in the outline. Static functions of files with one name can share it.
    definitions: BTreeMap<String, Vec<Definition>>,
    /// The addresses of the functions that have definitions.
    addresses: HashSet<u64>,
    /// The names of all functions, by address.
    labels: HashMap<u64, BTreeSet<String>>,
}

fn match_functions(image: &Elf, objects: &[Elf], bindings: &Bindings) -> Result<Matched> {
    let mut statics: HashMap<_, Vec<Definition>> = HashMap::new();
    for (number, object) in objects.iter().enumerate() {
        for Function { symbol, name, source } in functions_in(object) {
            if source.is_some() {
                statics.entry((source, name)).or_default().push(Definition { object: number, symbol: symbol.index() });
            }
        }
    }
    let static_names: HashSet<&str> = statics.keys().map(|(_, name)| *name).collect();

    let mut matched = Matched::default();
    for Function { symbol, name, source } in functions_in(image) {
        let file = source.unwrap_or_default();
        matched.labels.entry(symbol.address()).or_default().insert(format!("{file}:{name}"));
        let (label, found) = match (statics.get(&(source, name)), bindings.definition(name)) {
            (Some(found), _) => (format!("{}:{name}", file.replace(' ', "_")), found.clone()),
            (None, Some(found)) => (name.to_owned(), vec![found]),
            // Not every linker says whose it is. With no probe, it counts as data of whatever refers to it.
            (None, None) if static_names.contains(name) => continue,
            // Some linkers name their stubs, as in `puts$plt`.
            (None, None) if name.contains('$') => continue,
            (None, None) => bail!("{name} comes from no known object"),
        };
        matched.entries.push((offset_in_file(image, &symbol)?, label.clone()));
        matched.addresses.insert(symbol.address());
        matched.definitions.insert(label, found);
    }
    matched.entries.sort();
    Ok(matched)
}

fn offset_in_file(image: &Elf, function: &Symbol) -> Result<u64> {
    let section = image.section_by_index(function.section_index().context("a function has no section")?)?;
    let (section_offset, _) = section.file_range().context("a function has no code")?;
    Ok(section_offset + function.address() - section.address())
}
