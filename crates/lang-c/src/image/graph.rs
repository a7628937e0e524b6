//! The sections of a link's objects, as a graph of what refers to what.
//!
//! A section stands or falls as a whole, as when the linker collects garbage, so no pointer arithmetic can lead out of
//! what is hashed. Only a literal in a section that the linker merges counts alone. A function that has a probe counts
//! by its name: whoever enters it depends on it anyway.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use object::{
    Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationKind, RelocationTarget, SectionIndex,
    SymbolKind, elf,
};
use sievert_model::record::Checksum;

use super::bindings::{Bindings, Bound};
use super::effects::{self, Effects};
use super::sections::{Definition, Section, has_flag, literal};
use super::unwinding::{self, Unwinding};
use super::{Elf, bytes_of};

/// A section of one object, or one literal in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SectionNode {
    object: usize,
    section: SectionIndex,
    /// The offset of one literal.
    literal: Option<u64>,
}

impl SectionNode {
    pub fn whole(object: usize, section: SectionIndex) -> Self {
        Self { object, section, literal: None }
    }
}

/// A node by itself.
struct Content {
    checksum: Checksum,
    targets: Vec<SectionNode>,
    effects: Effects,
}

/// What a relocation refers to.
struct Referent {
    label: String,
    offset: i64,
    /// What counts by content, if anything does.
    node: Option<SectionNode>,
    /// What using it may do, apart from what its node does.
    effects: Effects,
}

impl Referent {
    fn by_name(label: impl Into<String>, offset: i64) -> Self {
        Self { label: label.into(), offset, node: None, effects: Effects::default() }
    }
}

/// The `Content` of a section in the making.
#[derive(Default)]
struct Draft {
    hasher: blake3::Hasher,
    targets: Vec<SectionNode>,
    effects: Effects,
}

/// What the bytes are that a relocation fills in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Filled {
    Instruction,
    Data,
}

pub struct SectionGraph<'a, 'f> {
    objects: &'f [Elf<'a>],
    bindings: &'f Bindings<'a>,
    /// The names of the functions that have probes.
    probed: HashMap<Definition, &'f str>,
    /// The sections that are one probed function from end to end.
    functions: HashMap<SectionNode, &'f str>,
    /// By the section of code that they describe.
    unwinding: HashMap<SectionNode, Vec<Unwinding<'a>>>,
    /// The results of `content` so far.
    contents: HashMap<SectionNode, Rc<Content>>,
    /// The results of `of_node` so far.
    closures: HashMap<SectionNode, Checksum>,
}

impl<'a, 'f> SectionGraph<'a, 'f> {
    /// `probed` has the definitions of the functions that get probes, by name.
    pub fn new(
        objects: &'f [Elf<'a>],
        bindings: &'f Bindings<'a>,
        probed: &'f BTreeMap<String, Vec<Definition>>,
    ) -> Result<Self> {
        let mut graph = Self {
            objects,
            bindings,
            probed: HashMap::new(),
            functions: HashMap::new(),
            unwinding: HashMap::new(),
            contents: HashMap::new(),
            closures: HashMap::new(),
        };
        for (name, definitions) in probed {
            for definition in definitions {
                graph.add_probed(name, *definition)?;
            }
        }
        for (number, object) in objects.iter().enumerate() {
            for record in unwinding::read(object)? {
                graph.unwinding.entry(SectionNode::whole(number, record.code)).or_default().push(record);
            }
        }
        Ok(graph)
    }

    fn add_probed(&mut self, name: &'f str, definition: Definition) -> Result<()> {
        self.probed.insert(definition, name);
        let object = &self.objects[definition.object];
        let symbol = object.symbol_by_index(definition.symbol)?;
        let section = object.section_by_index(symbol.section_index().context("a function has no code")?)?;
        if symbol.address() == 0 && symbol.size() == section.size() {
            self.functions.insert(SectionNode::whole(definition.object, section.index()), name);
        }
        Ok(())
    }

    /// The checksum of a function or a variable, with all that it leads to.
    pub fn of_definition(&mut self, definition: Definition) -> Result<Checksum> {
        let symbol = self.objects[definition.object].symbol_by_index(definition.symbol)?;
        let section = match symbol.section_index() {
            Some(section) => self.of_node(SectionNode::whole(definition.object, section))?,
            None => Checksum::ABSENT,
        };
        // The type tells a function from the resolver of an indirect one.
        let place = bytes_of(&[symbol.address(), symbol.size(), symbol.elf_symbol().st_type().0.into()]);
        Ok(Checksum::of_parts([place.as_slice(), &section.0]))
    }

    /// The checksum of a node and all that it leads to. Nodes are numbered as they are met, so cycles and sharing
    /// count too.
    pub fn of_node(&mut self, start: SectionNode) -> Result<Checksum> {
        if let Some(known) = self.closures.get(&start) {
            return Ok(*known);
        }
        let mut met = vec![start];
        let mut numbers = HashMap::from([(start, 0)]);
        let mut bytes = Vec::new();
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
        let checksum = Checksum::of(bytes);
        self.closures.insert(start, checksum);
        Ok(checksum)
    }

    /// What a function may do beyond its own call, by all that it leads to.
    pub fn effects_of(&mut self, definition: Definition) -> Result<Effects> {
        let symbol = self.objects[definition.object].symbol_by_index(definition.symbol)?;
        let start = SectionNode::whole(definition.object, symbol.section_index().context("a function has no code")?);
        let mut effects = Effects::default();
        let mut met = HashSet::from([start]);
        let mut waiting = vec![start];
        while let Some(node) = waiting.pop() {
            let section = self.objects[node.object].section_by_index(node.section)?;
            if matches!(section.name()?, ".text" | ".text.startup" | ".text.unlikely") {
                return Ok(Effects { is_prebuilt: true, ..Effects::default() });
            }
            let content = self.content(node)?;
            effects.add(&content.effects);
            waiting.extend(content.targets.iter().filter(|target| met.insert(**target)));
        }
        Ok(effects)
    }

    fn content(&mut self, node: SectionNode) -> Result<Rc<Content>> {
        if let Some(known) = self.contents.get(&node) {
            return Ok(known.clone());
        }
        let section = self.objects[node.object].section_by_index(node.section)?;
        let mut draft = Draft::default();
        if let Some(offset) = node.literal {
            draft.hasher.update(literal(&section, offset).context("a literal lies outside its section")?);
        } else {
            self.add_section(&mut draft, node, &section)?;
        }
        let content = Rc::new(Content {
            checksum: draft.hasher.finalize().into(),
            targets: draft.targets,
            effects: draft.effects,
        });
        self.contents.insert(node, content.clone());
        Ok(content)
    }

    fn add_section(&self, draft: &mut Draft, node: SectionNode, section: &Section) -> Result<()> {
        draft.hasher.update(&shape(section)?.0);
        draft.hasher.update(section.data()?);
        if has_flag(section, elf::SHF_WRITE) {
            draft.effects.add(&effects::of_writable_section(section.name()?));
        }
        let filled = if has_flag(section, elf::SHF_EXECINSTR) { Filled::Instruction } else { Filled::Data };
        for (place, relocation) in section.relocations() {
            self.add_relocation(draft, node.object, place, &relocation, filled)?;
        }
        for record in self.unwinding.get(&node).into_iter().flatten() {
            draft.hasher.update(record.bytes);
            for (place, relocation) in &record.relocations {
                self.add_relocation(draft, node.object, *place, relocation, Filled::Data)?;
            }
        }
        Ok(())
    }

    fn add_relocation(
        &self,
        draft: &mut Draft,
        object: usize,
        place: u64,
        relocation: &Relocation,
        filled: Filled,
    ) -> Result<()> {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { bail!("not ELF") };
        for Referent { label, offset, node, effects } in self.follow(object, relocation, filled)? {
            for number in [place, r_type.0.into(), offset as u64, node.is_some().into(), label.len() as u64] {
                draft.hasher.update(&number.to_le_bytes());
            }
            draft.hasher.update(label.as_bytes());
            draft.targets.extend(node);
            draft.effects.add(&effects);
        }
        Ok(())
    }

    /// All that a relocation may refer to.
    fn follow(&self, object: usize, relocation: &Relocation, filled: Filled) -> Result<Vec<Referent>> {
        let addend = relocation.addend();
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return Ok(vec![Referent::by_name("", addend)]);
        };
        // An instruction counts from its own end, which is four bytes on.
        let is_relative = filled == Filled::Instruction && relocation.kind() != RelocationKind::Absolute;
        let is_to_start = addend == if is_relative { -4 } else { 0 };
        let named = self.objects[object].symbol_by_index(index)?;
        if !named.is_global() {
            return Ok(vec![self.referent("", Definition { object, symbol: index }, addend, is_to_start)?]);
        }
        let mut referents = Vec::new();
        for name in self.bindings.meanings(named.name()?) {
            referents.push(match self.bindings.bound(&name) {
                Bound::Defined(definition) => self.referent(&name, definition, addend, is_to_start)?,
                Bound::Imported => Referent {
                    effects: effects::of_import(&name),
                    ..Referent::by_name(format!("imported {name} {}", named.is_weak()), addend)
                },
                Bound::Placed(code) => Referent {
                    effects: Effects::on_variable(&name),
                    ..Referent::by_name(format!("placed {name} {code}"), addend)
                },
            });
        }
        Ok(referents)
    }

    /// `name` is empty for a local symbol. `is_to_start` says that the reference leads to the symbol's first byte.
    fn referent(&self, name: &str, definition: Definition, addend: i64, is_to_start: bool) -> Result<Referent> {
        // Whoever goes into the middle of a function passes its probe by, so then it counts by content.
        if is_to_start && let Some(function) = self.probed.get(&definition) {
            return Ok(Referent::by_name(*function, addend));
        }
        let file = &self.objects[definition.object];
        let symbol = file.symbol_by_index(definition.symbol)?;
        let offset = addend.wrapping_add(symbol.address() as i64);
        let Some(section) = symbol.section_index() else {
            let common = Referent::by_name(format!("{name} {}", symbol.size()), offset);
            return Ok(Referent { effects: Effects::on_variable(name), ..common });
        };
        let node = SectionNode::whole(definition.object, section);
        let is_section = symbol.kind() == SymbolKind::Section;
        if let Some(function) = self.functions.get(&node)
            && is_section
            && is_to_start
        {
            return Ok(Referent::by_name(*function, addend));
        }
        let section = file.section_by_index(section)?;
        if has_flag(&section, elf::SHF_MERGE) && section.relocations().next().is_none() {
            // A section's symbol is at its start, so only the addend tells which literal is meant.
            let (start, offset) = if is_section { (addend as u64, 0) } else { (symbol.address(), addend) };
            let literal = SectionNode { literal: Some(start), ..node };
            return Ok(Referent { node: Some(literal), ..Referent::by_name(name, offset) });
        }
        // Static variables of two files can be alike in all but who shares them.
        let is_static_variable = name.is_empty() && has_flag(&section, elf::SHF_WRITE);
        let label = if is_static_variable { source_of(file)? } else { name };
        Ok(Referent { node: Some(node), ..Referent::by_name(label, offset) })
    }
}

/// The name of the file from which an object was compiled. Empty if it has none.
fn source_of<'a>(object: &Elf<'a>) -> Result<&'a str> {
    let source = object.symbols().find(|symbol| symbol.kind() == SymbolKind::File);
    Ok(source.map_or(Ok(""), |symbol| symbol.name())?)
}

/// The checksum of a section's name, size, alignment and rights.
fn shape(section: &Section) -> Result<Checksum> {
    // The name tells apart variables that start alike. Compilers number the static ones of functions, as in `count.2`.
    let name = section.name()?;
    let without_number = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let name = if without_number.ends_with('.') { without_number } else { name };
    let is_code = has_flag(section, elf::SHF_EXECINSTR);
    let is_writable = has_flag(section, elf::SHF_WRITE);
    let is_per_thread = has_flag(section, elf::SHF_TLS);
    let traits = bytes_of(&[section.size(), section.align(), is_code.into(), is_writable.into(), is_per_thread.into()]);
    Ok(Checksum::of_parts([name.as_bytes(), &traits]))
}
