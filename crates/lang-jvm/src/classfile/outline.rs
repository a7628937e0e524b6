//! What a class declares, and what each of its methods refers to. Names are binary names, with dots.

mod initial_values;
mod metadata;
mod references;

use std::collections::BTreeSet;

use anyhow::Result;

pub use self::initial_values::InitialValue;
pub use self::references::{FieldAccess, Reference};
use super::descriptor::classes_in;
pub use super::pool::MemberName;
use super::pool::{NO_CONSTANT, Pool, tag};
use super::{ClassFile, Member, attribute, nestings};

#[derive(Debug, Default)]
pub struct ClassOutline {
    pub name: String,
    pub access: u16,
    pub parent: Option<String>,
    pub interfaces: Vec<String>,
    pub fields: Vec<FieldOutline>,
    pub methods: Vec<Method>,
    /// The named classes that are declared directly inside it.
    pub members: Vec<String>,
    /// The classes that reflection on it hands out: those in its signatures and annotations, and the one around it.
    pub described: BTreeSet<String>,
    /// The run-time annotations that may mark a test: those on the class and on its methods, constructors aside.
    pub annotations: BTreeSet<String>,
    /// The name and the value of each `dependsOn…` element of an annotation, by which TestNG orders tests.
    pub prerequisites: Vec<(String, String)>,
    /// An annotation has the element `priority`, by which TestNG orders tests too.
    pub has_priorities: bool,
    /// The keys of the methods that it calls or makes handles of, but for its own and the JDK's.
    pub foreign_methods: BTreeSet<String>,
    /// The keys of the methods that it makes handles of, lambdas among them.
    pub handles: BTreeSet<String>,
}

#[derive(Debug)]
pub struct FieldOutline {
    pub name: String,
    pub access: u16,
    pub descriptor: String,
    /// Its generic type, if it has one.
    pub signature: Option<String>,
    pub initial_value: InitialValue,
}

#[derive(Debug)]
pub struct Method {
    /// Its name followed by its descriptor.
    pub key: String,
    pub access: u16,
    pub has_code: bool,
    pub references: BTreeSet<Reference>,
}

impl ClassOutline {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let class = ClassFile::read(bytes)?;
        let pool = &class.pool;
        let mut outline = Self { name: pool.class_name(class.this)?, access: class.access, ..Self::default() };
        if class.parent != NO_CONSTANT {
            outline.parent = Some(pool.class_name(class.parent)?);
        }
        for &interface in &class.interfaces {
            outline.interfaces.push(pool.class_name(interface)?);
        }
        let annotations = outline.add_metadata(pool, &class.attributes)?;
        outline.annotations.extend(annotations);
        outline.add_nestings(&class)?;
        // Fields come before methods, since the static initialiser gives them their initial values.
        for field in &class.fields {
            outline.add_field(pool, field)?;
        }
        for method in &class.methods {
            outline.add_method(&class, method)?;
        }
        outline.add_linked_methods(pool)?;
        Ok(outline)
    }

    pub fn supertypes(&self) -> impl Iterator<Item = &String> {
        self.interfaces.iter().chain(&self.parent)
    }

    /// Joins in another version of the class from a multi-release jar, since the JVM may load either.
    pub fn joined_with(mut self, version: Self) -> Self {
        // An outline has room for one parent, so the other version's counts as a further supertype.
        self.interfaces.extend(version.interfaces);
        self.interfaces.extend(version.parent);
        self.fields.extend(version.fields);
        self.methods.extend(version.methods);
        self.described.extend(version.described);
        self.handles.extend(version.handles);
        self.foreign_methods.extend(version.foreign_methods);
        self
    }

    fn add_nestings(&mut self, class: &ClassFile) -> Result<()> {
        for nesting in nestings(&class.attributes)? {
            if nesting.outer == class.this {
                self.members.push(class.pool.class_name(nesting.inner)?);
            } else if nesting.inner == class.this && nesting.outer != NO_CONSTANT {
                self.described.insert(class.pool.class_name(nesting.outer)?);
            }
        }
        Ok(())
    }

    fn add_field(&mut self, pool: &Pool, field: &Member) -> Result<()> {
        let descriptor = pool.text(field.descriptor)?;
        self.described.extend(classes_in(&descriptor));
        self.add_metadata(pool, &field.attributes)?;
        let name = pool.text(field.name)?;
        let signature = match attribute(&field.attributes, b"Signature") {
            Some(mut body) => Some(pool.text(body.u16()?)?),
            None => None,
        };
        let initial_value = InitialValue::Unknown;
        self.fields.push(FieldOutline { name, access: field.access, descriptor, signature, initial_value });
        Ok(())
    }

    fn add_method(&mut self, class: &ClassFile, method: &Member) -> Result<()> {
        let pool = &class.pool;
        let name = pool.text(method.name)?;
        let descriptor = pool.text(method.descriptor)?;
        self.described.extend(classes_in(&descriptor));
        let annotations = self.add_metadata(pool, &method.attributes)?;
        if name != "<init>" {
            self.annotations.extend(annotations);
        }
        let code = method.code()?;
        let mut references = BTreeSet::new();
        if let Some(code) = &code {
            references = references::in_code(pool, code)?;
            if name == "<clinit>" {
                self.add_initial_values(class, code)?;
            }
        }
        let key = name + &descriptor;
        self.methods.push(Method { key, access: method.access, has_code: code.is_some(), references });
        Ok(())
    }

    /// Fills `handles` and `foreign_methods`. The class's own methods must have been added.
    fn add_linked_methods(&mut self, pool: &Pool) -> Result<()> {
        for (index, constant) in pool.iter() {
            match constant.tag {
                tag::METHOD_HANDLE => {
                    self.handles.insert(pool.member_behind_handle(index)?.key());
                }
                tag::METHOD | tag::INTERFACE_METHOD => self.add_if_foreign(&pool.member_name(index)?),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_if_foreign(&mut self, callee: &MemberName) {
        if callee.owner.starts_with("java.") {
            return;
        }
        let key = callee.key();
        let is_own = callee.owner == self.name && self.methods.iter().any(|method| method.key == key);
        if !is_own {
            self.foreign_methods.insert(key);
        }
    }
}
