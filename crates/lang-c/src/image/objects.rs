//! Matches the functions of an image with their definitions in the objects from which it was linked.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};

use super::bindings::Bindings;
use super::inputs::Objects;
use super::options::Options;
use super::sections::{Definition, Graph};
use super::{Elf, Outline, linkage};
use sievert_model::record::Checksum;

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

/// Fails if any function that the image may run cannot be accounted for.
pub fn outline(image: &[u8], inputs: &Objects, options: &Options) -> Result<Outline> {
    let code = super::code(image).context("no image")?;
    let image = Elf::parse(image)?;
    let objects = inputs.contents.iter().map(|bytes| Elf::parse(&bytes[..])).collect::<Result<Vec<_>, _>>()?;
    for object in &objects {
        let is_optimised_later = object.sections().any(|it| it.name().is_ok_and(|name| name.starts_with(".gnu.lto_")));
        ensure!(object.kind() == ObjectKind::Relocatable && !is_optimised_later, "an input is no plain object");
    }
    let bindings = Bindings::new(&image, code, &objects, inputs.may_be_unused, &options.wrapped)?;
    let mut statics: HashMap<_, Vec<Definition>> = HashMap::new();
    for (number, object) in objects.iter().enumerate() {
        for (symbol, name, source) in functions(object).filter(|(.., source)| source.is_some()) {
            statics.entry((source, name)).or_default().push((number, symbol.index()));
        }
    }

    let mut entries = Vec::new();
    let mut definitions = BTreeMap::new();
    let mut addresses = HashSet::new();
    let mut labels: HashMap<u64, BTreeSet<String>> = HashMap::new();
    let static_names: HashSet<&str> = statics.keys().map(|(_, name)| *name).collect();
    for (symbol, name, source) in functions(&image) {
        labels.entry(symbol.address()).or_default().insert(format!("{}:{name}", source.unwrap_or_default()));
        let (label, found) = match (statics.get(&(source, name)), bindings.definition(name)) {
            (Some(found), _) => (format!("{}:{name}", source.unwrap_or_default().replace(' ', "_")), found.clone()),
            (None, Some(found)) => (name.to_owned(), vec![found]),
            // Not every linker says whose it is. With no probe, it counts as data of whatever refers to it.
            (None, None) if static_names.contains(name) => continue,
            // Some linkers name their stubs, as in `puts$plt`.
            (None, None) if name.contains('$') => continue,
            (None, None) => bail!("{name} comes from no known object"),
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

    let mut graph = Graph::new(&objects, &bindings, &definitions)?;
    let mut exported = BTreeMap::new();
    for symbol in image.dynamic_symbols().filter(|symbol| symbol.section_index().is_some()) {
        if symbol.kind() == SymbolKind::Text {
            ensure!(addresses.contains(&symbol.address()), "an exported function is unknown");
        } else if let Some(definition) = bindings.definition(symbol.name()?) {
            exported.insert(symbol.name()?.to_owned(), graph.of_definition(definition)?);
        }
    }
    let mut functions = BTreeMap::new();
    for (label, found) in &definitions {
        let checksums = found.iter().map(|definition| graph.of_definition(*definition));
        functions.insert(label.clone(), Checksum::of_parts(checksums.collect::<Result<Vec<_>>>()?));
    }
    let linkage = Checksum::of_parts([
        options.checksum,
        linkage::of_loading(&image)?,
        linkage::of_start_and_end(&image, &labels, code)?,
        linkage::of_tables(&objects, &mut graph)?,
    ]);
    Ok(Outline { code, linkage, functions, entries, exported })
}
