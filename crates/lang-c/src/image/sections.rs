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
    Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationKind, RelocationTarget, SectionIndex,
    SymbolIndex, SymbolKind, elf,
};

use super::Elf;
use super::bindings::{Bindings, Bound};
use sievert_model::record::Checksum;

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

/// What a relocation refers to.
struct Referent {
    label: String,
    offset: i64,
    /// What counts by content, if anything does.
    node: Option<Node>,
}

impl Referent {
    fn by_name(label: impl Into<String>, offset: i64) -> Self {
        Self { label: label.into(), offset, node: None }
    }
}

/// A record of `.eh_frame`, with its relocations. It leads to the table that says which exceptions a function catches.
type Unwinding<'a> = (&'a [u8], Vec<(u64, Relocation)>);

pub struct Graph<'a, 'f> {
    objects: &'f [Elf<'a>],
    bindings: &'f Bindings<'a>,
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
        bindings: &'f Bindings<'a>,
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
        Ok(Self { objects, bindings, probed: by_symbol, functions, unwinding, contents, closures })
    }

    pub fn of_definition(&mut self, (object, index): Definition) -> Result<Checksum> {
        let symbol = self.objects[object].symbol_by_index(index)?;
        let section = symbol.section_index().map(|section| self.of_node(Node::whole(object, section))).transpose()?;
        // The type tells a function from the resolver of an indirect one.
        let place = [symbol.address(), symbol.size(), symbol.elf_symbol().st_type().0.into()].map(u64::to_le_bytes);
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
            let is_code = has_flag(&section, elf::SHF_EXECINSTR);
            let is_writable = has_flag(&section, elf::SHF_WRITE);
            let is_per_thread = has_flag(&section, elf::SHF_TLS);
            let shape = [section.size(), section.align(), is_code.into(), is_writable.into(), is_per_thread.into()];
            hasher.update(&Checksum::of_parts([name.as_bytes(), shape.map(u64::to_le_bytes).as_flattened()]).0);
            let own = (section.data()?, section.relocations().collect());
            let unwinding = self.unwinding.get(&node).into_iter().flatten().map(|record| (record, false));
            for ((bytes, relocations), is_code) in [(&own, is_code)].into_iter().chain(unwinding) {
                hasher.update(bytes);
                for (place, relocation) in relocations {
                    let RelocationFlags::Elf { r_type } = relocation.flags() else { bail!("not ELF") };
                    for Referent { label, offset, node } in self.follow(node.object, relocation, is_code)? {
                        let has_node = node.is_some().into();
                        let numbers = [*place, r_type.0.into(), offset as u64, has_node, label.len() as u64];
                        hasher.update(numbers.map(u64::to_le_bytes).as_flattened()).update(label.as_bytes());
                        targets.extend(node);
                    }
                }
            }
        }
        let content = Rc::new(Content { checksum: hasher.finalize().into(), targets });
        self.contents.insert(node, content.clone());
        Ok(content)
    }

    /// All that a relocation may refer to. `is_in_code` says that it is a part of an instruction.
    fn follow(&self, object: usize, relocation: &Relocation, is_in_code: bool) -> Result<Vec<Referent>> {
        let addend = relocation.addend();
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return Ok(vec![Referent::by_name("", addend)]);
        };
        // An instruction counts from its own end, which is four bytes on.
        let is_relative = is_in_code && relocation.kind() != RelocationKind::Absolute;
        let is_to_start = addend == if is_relative { -4 } else { 0 };
        let named = self.objects[object].symbol_by_index(index)?;
        if !named.is_global() {
            return Ok(vec![self.referent("", (object, index), addend, is_to_start)?]);
        }
        let mut referents = Vec::new();
        for name in self.bindings.meanings(named.name()?) {
            referents.push(match self.bindings.bound(&name) {
                Bound::Defined(definition) => self.referent(&name, definition, addend, is_to_start)?,
                Bound::Imported => Referent::by_name(format!("imported {name} {}", named.is_weak()), addend),
                Bound::Placed(code) => Referent::by_name(format!("placed {name} {code}"), addend),
            });
        }
        Ok(referents)
    }

    /// `name` is empty for a local symbol.
    fn referent(&self, name: &str, (object, index): Definition, addend: i64, is_to_start: bool) -> Result<Referent> {
        // Whoever goes into the middle of a function passes its probe by, so then it counts by content.
        if is_to_start && let Some(function) = self.probed.get(&(object, index)) {
            return Ok(Referent::by_name(*function, addend));
        }
        let file = &self.objects[object];
        let symbol = file.symbol_by_index(index)?;
        let offset = addend.wrapping_add(symbol.address() as i64);
        let Some(section) = symbol.section_index() else {
            return Ok(Referent::by_name(format!("{name} {}", symbol.size()), offset));
        };
        let node = Node::whole(object, section);
        let is_section = symbol.kind() == SymbolKind::Section;
        if let Some(function) = self.functions.get(&node)
            && is_section
            && is_to_start
        {
            return Ok(Referent::by_name(*function, addend));
        }
        let section = file.section_by_index(section)?;
        if has_flag(&section, elf::SHF_MERGE) && section.relocations().next().is_none() {
            let (start, offset) = if is_section { (addend as u64, 0) } else { (symbol.address(), addend) };
            return Ok(Referent { label: name.into(), offset, node: Some(Node { literal: Some(start), ..node }) });
        }
        // Static variables of two files can be alike in all but who shares them.
        let is_static_variable = name.is_empty() && has_flag(&section, elf::SHF_WRITE);
        let label = if is_static_variable { source_of(file)? } else { name };
        Ok(Referent { label: label.into(), offset, node: Some(node) })
    }
}

/// The name of the file from which an object was compiled. Empty if it has none.
fn source_of<'a>(object: &Elf<'a>) -> Result<&'a str> {
    let source = object.symbols().find(|symbol| symbol.kind() == SymbolKind::File);
    Ok(source.map_or(Ok(""), |symbol| symbol.name())?)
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
