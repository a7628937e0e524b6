//! The sections of a link's objects, as a graph of what refers to what.
//!
//! A section stands or falls as a whole, as when the linker collects garbage, so no pointer arithmetic can lead out of
//! what is hashed. Only a literal in a section that the linker merges counts alone. A function that has a probe counts
//! by its name: whoever enters it depends on it anyway.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use object::read::elf::SectionHeader;
use object::{
    Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationTarget, SectionIndex, SymbolIndex,
    SymbolKind, elf,
};

use super::Elf;
use crate::model::record::Checksum;

type Section<'a, 'f> = <Elf<'a> as Object<'a>>::Section<'f>;

/// The number of an object, and a symbol of it.
pub type Definition = (usize, SymbolIndex);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    object: usize,
    section: SectionIndex,
    /// The offset of one literal.
    literal: Option<u64>,
}

impl Node {
    pub fn whole(object: usize, section: SectionIndex) -> Self {
        Self { object, section, literal: None }
    }
}

struct Content {
    checksum: Checksum,
    targets: Vec<Node>,
}

/// A record of `.eh_frame`, with its relocations. It leads to the table that says which exceptions a function catches.
type Unwinding<'a> = (&'a [u8], Vec<(u64, Relocation)>);

pub struct Graph<'a, 'f> {
    objects: &'f [Elf<'a>],
    globals: &'f HashMap<&'a str, Definition>,
    probed: HashMap<Definition, &'f str>,
    /// The sections that are one probed function from end to end.
    functions: HashMap<Node, &'f str>,
    unwinding: HashMap<Node, Vec<Unwinding<'a>>>,
    contents: HashMap<Node, Rc<Content>>,
    closures: HashMap<Node, Checksum>,
}

pub fn has_flag(section: &Section, flag: elf::SectionFlags) -> bool {
    section.elf_section_header().sh_flags(section.elf_file().endian()).contains(flag)
}

pub fn is_loaded(section: &Section) -> bool {
    has_flag(section, elf::SHF_ALLOC)
}

impl<'a, 'f> Graph<'a, 'f> {
    pub fn new(
        objects: &'f [Elf<'a>],
        globals: &'f HashMap<&'a str, Definition>,
        probed: &'f BTreeMap<String, Vec<Definition>>,
    ) -> Result<Self> {
        let (mut by_symbol, mut functions, mut unwinding) = (HashMap::new(), HashMap::new(), HashMap::new());
        for (name, &(object, index)) in probed.iter().flat_map(|(name, all)| all.iter().map(move |it| (&**name, it))) {
            by_symbol.insert((object, index), name);
            let symbol = objects[object].symbol_by_index(index)?;
            let section =
                objects[object].section_by_index(symbol.section_index().context("a function has no code")?)?;
            if symbol.address() == 0 && symbol.size() == section.size() {
                functions.insert(Node::whole(object, section.index()), name);
            }
        }
        for (number, object) in objects.iter().enumerate() {
            for section in object.sections().filter(|section| section.name() == Ok(".eh_frame")) {
                read_unwinding(number, object, &section, &mut unwinding)?;
            }
        }
        let (contents, closures) = Default::default();
        Ok(Self { objects, globals, probed: by_symbol, functions, unwinding, contents, closures })
    }

    pub fn of_definition(&mut self, (object, index): Definition) -> Result<Checksum> {
        let symbol = self.objects[object].symbol_by_index(index)?;
        let section = symbol.section_index().map(|section| self.of_node(Node::whole(object, section))).transpose()?;
        let place = [symbol.address(), symbol.size()].map(u64::to_le_bytes);
        Ok(Checksum::of_parts([place.as_flattened(), &section.unwrap_or(Checksum::ABSENT).0]))
    }

    /// Of a node and all that it leads to. Nodes are numbered as they are met, so cycles and sharing count too.
    pub fn of_node(&mut self, start: Node) -> Result<Checksum> {
        if let Some(known) = self.closures.get(&start) {
            return Ok(*known);
        }
        let (mut met, mut numbers, mut bytes) = (vec![start], HashMap::from([(start, 0)]), Vec::new());
        let mut next = 0;
        while let Some(&node) = met.get(next) {
            let content = self.content(node)?;
            bytes.extend(content.checksum.0);
            for &target in &content.targets {
                let number = numbers.entry(target).or_insert_with(|| {
                    met.push(target);
                    met.len() as u32 - 1
                });
                bytes.extend(number.to_le_bytes());
            }
            next += 1;
        }
        Ok(*self.closures.entry(start).or_insert(Checksum::of(bytes)))
    }

    fn content(&mut self, node: Node) -> Result<Rc<Content>> {
        if let Some(known) = self.contents.get(&node) {
            return Ok(known.clone());
        }
        let section = self.objects[node.object].section_by_index(node.section)?;
        let (mut hasher, mut targets) = (blake3::Hasher::new(), Vec::new());
        if let Some(offset) = node.literal {
            hasher.update(literal(&section, offset).context("a literal lies outside its section")?);
        } else {
            // The name tells apart variables that start alike. Compilers number the static ones of functions.
            let name = section.name()?.trim_end_matches(|it: char| it.is_ascii_digit());
            let name = if name.ends_with('.') { name } else { section.name()? };
            let shape = [section.size(), section.align(), has_flag(&section, elf::SHF_WRITE).into()];
            hasher.update(&Checksum::of_parts([name.as_bytes(), shape.map(u64::to_le_bytes).as_flattened()]).0);
            let own = (section.data()?, section.relocations().collect());
            for (bytes, relocations) in [&own].into_iter().chain(self.unwinding.get(&node).into_iter().flatten()) {
                hasher.update(bytes);
                for (offset, relocation) in relocations {
                    let (label, addend, target) = self.follow(node.object, relocation)?;
                    let RelocationFlags::Elf { r_type } = relocation.flags() else { bail!("not ELF") };
                    let numbers =
                        [*offset, r_type.0.into(), addend as u64, target.is_some().into(), label.len() as u64];
                    hasher.update(numbers.map(u64::to_le_bytes).as_flattened()).update(label.as_bytes());
                    targets.extend(target);
                }
            }
        }
        let content = Rc::new(Content { checksum: hasher.finalize().into(), targets });
        self.contents.insert(node, content.clone());
        Ok(content)
    }

    /// What a relocation refers to: a name, an offset, and the node that counts by content, if one does.
    fn follow(&self, object: usize, relocation: &Relocation) -> Result<(String, i64, Option<Node>)> {
        let addend = relocation.addend();
        let RelocationTarget::Symbol(index) = relocation.target() else { return Ok((String::new(), addend, None)) };
        let named = self.objects[object].symbol_by_index(index)?;
        let name = if named.is_global() { named.name()? } else { "" };
        let (object, index) = match self.globals.get(name) {
            _ if !named.is_global() => (object, index),
            Some(definition) => *definition,
            None => return Ok((format!("imported {name} {}", named.is_weak()), addend, None)),
        };
        if let Some(function) = self.probed.get(&(object, index)) {
            return Ok((function.to_string(), addend, None));
        }
        let symbol = self.objects[object].symbol_by_index(index)?;
        let offset = addend.wrapping_add(symbol.address() as i64);
        let Some(section) = symbol.section_index() else {
            return Ok((format!("{name} {}", symbol.size()), offset, None));
        };
        let (node, is_section) = (Node::whole(object, section), symbol.kind() == SymbolKind::Section);
        let section = self.objects[object].section_by_index(section)?;
        Ok(match self.functions.get(&node) {
            Some(function) if is_section => (function.to_string(), addend, None),
            _ if has_flag(&section, elf::SHF_MERGE) && section.relocations().next().is_none() => {
                let (start, addend) = if is_section { (addend as u64, 0) } else { (symbol.address(), addend) };
                (name.into(), addend, Some(Node { literal: Some(start), ..node }))
            }
            _ => (name.into(), offset, Some(node)),
        })
    }
}

/// The whole string or constant in which `offset` lies, from there on if it is a string.
pub fn literal<'a>(section: &Section<'a, '_>, offset: u64) -> Option<&'a [u8]> {
    let size = section.elf_section_header().sh_entsize(section.elf_file().endian()).max(1) as usize;
    let rest = section.data().ok()?.get(offset as usize..)?;
    let units = match has_flag(section, elf::SHF_STRINGS) {
        true => rest.chunks(size).position(|unit| unit.iter().all(|byte| *byte == 0))? + 1,
        false => 1,
    };
    Some(&rest[..rest.len().min(units * size)])
}

fn read_unwinding<'a>(
    number: usize,
    object: &Elf<'a>,
    section: &Section<'a, '_>,
    unwinding: &mut HashMap<Node, Vec<Unwinding<'a>>>,
) -> Result<()> {
    let mut relocations: Vec<_> = section.relocations().collect();
    relocations.sort_by_key(|(offset, _)| *offset);
    let (bytes, mut relocations, mut start) = (section.data()?, relocations.into_iter().peekable(), 0);
    // A record is its length, the distance to the part that it shares with others, and then its function's address.
    while let Some(length) = bytes.get(start..).and_then(<[u8]>::first_chunk).map(|it| u32::from_le_bytes(*it)) {
        let end = start + 4 + length as usize;
        let own = std::iter::from_fn(|| relocations.next_if(|(offset, _)| (*offset as usize) < end));
        let mut own =
            own.map(|(offset, relocation)| (offset - start as u64, relocation)).collect::<Vec<_>>().into_iter();
        if let Some((8, function)) = own.next()
            && let RelocationTarget::Symbol(symbol) = function.target()
            && let Some(code) = object.symbol_by_index(symbol)?.section_index()
        {
            let record = bytes.get(start + 8..end).context("`.eh_frame` is cut short")?;
            // The last record of a section is padded.
            let record = &record[..record.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
            unwinding.entry(Node::whole(number, code)).or_default().push((record, own.collect()));
        }
        start = end;
    }
    Ok(())
}
