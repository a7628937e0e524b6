//! What a class declares, and what each of its methods refers to. Names are binary names, with dots.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::code::{Code, Instruction, op};
use super::{Attribute, ClassFile, DEPTH_LIMIT, Member, Pool, Reader, attribute, tag};

#[derive(Debug, Default)]
pub struct Outline {
    pub name: String,
    pub access: u16,
    pub parent: Option<String>,
    pub interfaces: Vec<String>,
    pub fields: Vec<Field>,
    pub methods: Vec<Method>,
    /// The named classes declared directly inside it.
    pub members: Vec<String>,
    /// The classes that reflection on it hands out: those in its signatures and annotations, and around it.
    pub described: BTreeSet<String>,
    /// The run-time annotations on the class and on its methods, constructors aside.
    pub annotations: BTreeSet<String>,
    /// The values of their `dependsOn…` elements, each with the name of its element.
    pub prerequisites: Vec<(String, String)>,
    /// The keys of the methods that it calls or makes handles of, but for its own and the JDK's.
    pub foreign_methods: BTreeSet<String>,
    /// The keys of the methods that it makes handles of, lambdas among them.
    pub handles: BTreeSet<String>,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub access: u16,
    pub descriptor: String,
    pub signature: Option<String>,
    pub origin: Origin,
}

/// What the static initialiser puts into a field, where that is plain from the instruction before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Unknown,
    /// An instance of exactly this class.
    New(String),
    /// An empty array, or a lambda that captures nothing.
    Stateless,
    /// A `ThreadLocal` whose first value owes nothing to the project's code.
    PerThread,
    /// The result of this static method.
    Call(MemberName),
}

#[derive(Debug)]
pub struct Method {
    /// Its name and descriptor.
    pub key: String,
    pub access: u16,
    pub has_code: bool,
    pub references: BTreeSet<Reference>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemberName {
    pub owner: String,
    pub name: String,
    pub descriptor: String,
}

impl MemberName {
    pub fn key(&self) -> String {
        [self.name.as_str(), &self.descriptor].concat()
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    /// A class that matters without any of its code running: a literal, a cast, a handler.
    Class(String),
    Call {
        method: MemberName,
        is_static: bool,
    },
    Static {
        field: MemberName,
        access: Access,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Get,
    Put,
}

impl Outline {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let class = ClassFile::read(bytes)?;
        let pool = &class.pool;
        let mut outline = Self {
            name: class_name(pool, class.this)?,
            access: class.access,
            parent: (class.parent != 0).then(|| class_name(pool, class.parent)).transpose()?,
            interfaces: class.interfaces.iter().map(|&index| class_name(pool, index)).collect::<Result<_>>()?,
            ..Self::default()
        };
        outline.describe(pool, &class.attributes, true)?;
        outline.nest(&class)?;
        for field in &class.fields {
            let (name, descriptor) = outline.member(pool, field, false)?;
            let signature = attribute(&field.attributes, b"Signature").map(|mut body| text(pool, body.u16()?));
            let (access, signature) = (field.access, signature.transpose()?);
            outline.fields.push(Field { name, access, descriptor, signature, origin: Origin::Unknown });
        }
        for method in &class.methods {
            let (name, descriptor) = outline.member(pool, method, pool.utf8(method.name)? != b"<init>")?;
            let code = attribute(&method.attributes, b"Code").map(Code::read).transpose()?;
            let references = code.as_ref().map(|code| references(pool, code)).transpose()?.unwrap_or_default();
            let has_code = code.is_some();
            if let Some(code) = code.filter(|_| name == "<clinit>") {
                outline.find_origins(&class, &code)?;
            }
            outline.methods.push(Method { key: name + &descriptor, access: method.access, has_code, references });
        }
        outline.find_links(pool)?;
        Ok(outline)
    }

    pub fn supertypes(&self) -> impl Iterator<Item = &String> {
        self.interfaces.iter().chain(&self.parent)
    }

    fn member(&mut self, pool: &Pool, member: &Member, marks_tests: bool) -> Result<(String, String)> {
        let descriptor = text(pool, member.descriptor)?;
        self.described.extend(classes_in(&descriptor));
        self.describe(pool, &member.attributes, marks_tests)?;
        Ok((text(pool, member.name)?, descriptor))
    }

    fn find_links(&mut self, pool: &Pool) -> Result<()> {
        for (index, constant) in (0..=u16::MAX).zip(&pool.0) {
            match constant.0 {
                tag::METHOD_HANDLE => drop(self.handles.insert(handled(pool, index)?.key())),
                tag::METHOD | tag::INTERFACE_METHOD => {
                    let method = member_name(pool, index)?;
                    if !method.owner.starts_with("java.") {
                        let key = method.key();
                        let is_own = method.owner == self.name && self.methods.iter().any(|it| it.key == key);
                        self.foreign_methods.extend((!is_own).then_some(key));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn nest(&mut self, class: &ClassFile) -> Result<()> {
        let Some(mut body) = attribute(&class.attributes, b"InnerClasses") else { return Ok(()) };
        for (inner, outer, _) in body.list(|body| Ok((body.u16()?, body.u16()?, body.u32()?)))? {
            if outer == class.this {
                self.members.push(class_name(&class.pool, inner)?);
            } else if inner == class.this && outer != 0 {
                self.described.insert(class_name(&class.pool, outer)?);
            }
        }
        Ok(())
    }

    fn describe(&mut self, pool: &Pool, attributes: &[Attribute], marks_tests: bool) -> Result<()> {
        for Attribute { name, body } in attributes {
            let body = &mut { *body };
            match *name {
                b"Signature" => self.described.extend(classes_in(&text(pool, body.u16()?)?)),
                b"Exceptions" | b"PermittedSubclasses" => {
                    self.described.extend(body.list(|body| class_name(pool, body.u16()?))?);
                }
                b"AnnotationDefault" => self.value(pool, body, "", 0)?,
                b"RuntimeVisibleAnnotations" => {
                    let types = body.list(|body| self.annotation(pool, body, 0))?;
                    self.annotations.extend(types.into_iter().flatten().filter(|_| marks_tests));
                }
                b"RuntimeVisibleParameterAnnotations" => {
                    for _ in 0..body.u8()? {
                        body.list(|body| self.annotation(pool, body, 0))?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn annotation(&mut self, pool: &Pool, body: &mut Reader, depth: usize) -> Result<Option<String>> {
        let name = classes_in(&text(pool, body.u16()?)?).pop();
        self.described.extend(name.clone());
        body.list(|body| {
            let element = text(pool, body.u16()?)?;
            self.value(pool, body, &element, depth + 1)
        })?;
        Ok(name)
    }

    fn value(&mut self, pool: &Pool, body: &mut Reader, element: &str, depth: usize) -> Result<()> {
        ensure!(depth < DEPTH_LIMIT, "annotations nest too deeply");
        match body.u8()? {
            b'@' => drop(self.annotation(pool, body, depth)?),
            b'[' => drop(body.list(|body| self.value(pool, body, element, depth + 1))?),
            b's' if element.starts_with("dependsOn") => {
                self.prerequisites.push((element.to_owned(), text(pool, body.u16()?)?));
            }
            kind @ (b'c' | b'e') => {
                self.described.extend(classes_in(&text(pool, body.u16()?)?));
                body.take(if kind == b'e' { 2 } else { 0 })?;
            }
            _ => drop(body.u16()?),
        }
        Ok(())
    }

    fn find_origins(&mut self, class: &ClassFile, code: &Code) -> Result<()> {
        let pool = &class.pool;
        let joins: BTreeSet<_> = code.instructions.iter().flat_map(|it| &it.targets).map(|&at| at as usize).collect();
        let mut assigned = BTreeSet::new();
        for (at, put) in code.instructions.iter().enumerate().filter(|(_, it)| it.opcode == op::PUTSTATIC) {
            let target = member_name(pool, put.constant)?;
            let Some(field) = self.fields.iter_mut().find(|it| target.owner == self.name && it.name == target.name)
            else {
                continue;
            };
            let is_plain = assigned.insert(target.name) && joins.range(at.saturating_sub(1)..=at).next().is_none();
            field.origin = match &code.instructions[..at] {
                _ if !is_plain => Origin::Unknown,
                [.., size, new]
                    if size.opcode == op::ICONST_0 && matches!(new.opcode, op::NEWARRAY | op::ANEWARRAY) =>
                {
                    Origin::Stateless
                }
                [.., supplier, call] if is_plain_thread_local(class, supplier, call)? => Origin::PerThread,
                [.., call] => match call.opcode {
                    op::INVOKEDYNAMIC if name_and_type(pool, call.constant)?.1.starts_with("()") => Origin::Stateless,
                    op::INVOKESTATIC => Origin::Call(member_name(pool, call.constant)?),
                    op::INVOKESPECIAL => Origin::New(member_name(pool, call.constant)?.owner),
                    _ => Origin::Unknown,
                },
                [] => Origin::Unknown,
            };
        }
        Ok(())
    }
}

/// `new ThreadLocal<>()` or the like of `ThreadLocal.withInitial(HashMap::new)`.
fn is_plain_thread_local(class: &ClassFile, before: &Instruction, call: &Instruction) -> Result<bool> {
    let pool = &class.pool;
    if !matches!(call.opcode, op::INVOKESPECIAL | op::INVOKESTATIC)
        || member_name(pool, call.constant)?.owner != "java.lang.ThreadLocal"
    {
        return Ok(false);
    }
    if before.opcode != op::INVOKEDYNAMIC {
        return Ok(call.opcode == op::INVOKESPECIAL);
    }
    let bootstrap = usize::from(pool.get(before.constant)?.1.u16()?);
    Ok(match class.bootstraps()?.get(bootstrap).map(Vec::as_slice) {
        Some(&[_, _, handle, _]) if pool.get(handle)?.0 == tag::METHOD_HANDLE => {
            let supplier = handled(pool, handle)?;
            supplier.owner.starts_with("java.") && supplier.key() == "<init>()V"
        }
        _ => false,
    })
}

/// The member behind a method handle.
fn handled(pool: &Pool, handle: u16) -> Result<MemberName> {
    let mut body = pool.get(handle)?.1;
    body.u8()?;
    member_name(pool, body.u16()?)
}

fn references(pool: &Pool, code: &Code) -> Result<BTreeSet<Reference>> {
    let mut found = BTreeSet::new();
    let mut classes: Vec<u16> = code.handlers.iter().map(|handler| handler.caught).collect();
    for &Instruction { opcode, constant, .. } in &code.instructions {
        match opcode {
            op::GETSTATIC | op::PUTSTATIC => {
                let access = if opcode == op::PUTSTATIC { Access::Put } else { Access::Get };
                found.insert(Reference::Static { field: member_name(pool, constant)?, access });
            }
            op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                let (method, is_static) = (member_name(pool, constant)?, opcode == op::INVOKESTATIC);
                found.insert(Reference::Call { method, is_static });
            }
            op::INVOKEDYNAMIC => {
                found.extend(classes_in(&name_and_type(pool, constant)?.1).into_iter().map(Reference::Class));
            }
            // The constructor's call stands for `new`; an instance field belongs to an object that something made.
            op::NEW | op::GETFIELD | op::PUTFIELD => {}
            _ => classes.push(constant),
        }
    }
    for constant in classes {
        if pool.get(constant)?.0 == tag::CLASS {
            let name = class_name(pool, constant)?;
            let names = if name.starts_with('[') { classes_in(&name) } else { vec![name] };
            found.extend(names.into_iter().map(Reference::Class));
        }
    }
    Ok(found)
}

/// The classes named in a descriptor or a generic signature. A type variable may add a name that is no class.
pub fn classes_in(signature: &str) -> Vec<String> {
    let piece_class = |piece: &str| {
        let name = piece.trim_start_matches(|letter| "()[+-*^BCDFIJSZV".contains(letter)).strip_prefix('L')?;
        Some(name.replace('/', "."))
    };
    signature.split([';', '<', '>', ':']).filter_map(piece_class).collect()
}

pub(super) fn text(pool: &Pool, index: u16) -> Result<String> {
    Ok(String::from_utf8_lossy(pool.utf8(index)?).into_owned())
}

pub(super) fn class_name(pool: &Pool, index: u16) -> Result<String> {
    Ok(text(pool, pool.get(index)?.1.u16()?)?.replace('/', "."))
}

/// Of a reference to a member or of a dynamic call, which both have it second.
pub(super) fn name_and_type(pool: &Pool, index: u16) -> Result<(String, String)> {
    let mut pair = pool.get(pool.get(index)?.1.u32()? as u16)?.1;
    Ok((text(pool, pair.u16()?)?, text(pool, pair.u16()?)?))
}

pub(super) fn member_name(pool: &Pool, index: u16) -> Result<MemberName> {
    let (name, descriptor) = name_and_type(pool, index)?;
    Ok(MemberName { owner: class_name(pool, pool.get(index)?.1.u16()?)?, name, descriptor })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_classes_of_a_generic_signature() {
        let signature = "<T:La/Bound;>(I[La/List<+La/Item;>;TT;)La/Map<TT;[[La/Long;>;^La/Thrown;";
        assert_eq!(classes_in(signature), ["a.Bound", "a.List", "a.Item", "a.Map", "a.Long", "a.Thrown"]);
    }
}
