//! The classes that the build has made, of tests too, with numbers for their methods and static fields.
//!
//! The harness reports by these numbers. A method's number is called its *probe*, and overloads share it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use sievert_model::digest::digest;
use walkdir::WalkDir;

use crate::classfile::STATIC;
use crate::classfile::mentions::Mentions;
use crate::classfile::outline::{ClassOutline, Reference};
use crate::classfile::parts::ClassParts;

/// The number of the field that stands for the JVM's own defaults: its system properties, locale and time zone.
pub const DEFAULTS: u32 = 0;

#[derive(Default)]
pub struct ProjectClasses {
    /// In the order of their names.
    pub all: Vec<ProjectClass>,
    /// How many different references to static fields they hold.
    pub references: usize,
    by_name: HashMap<String, usize>,
    /// By probe: the position of its class.
    owners_of_probes: Vec<usize>,
    /// By field, from 1.
    owners_of_fields: Vec<usize>,
}

/// Classes of one name in several modules count as one.
#[derive(Default)]
pub struct ProjectClass {
    pub name: String,
    pub is_of_main: bool,
    /// It says that the class's literal was used. Those of `methods` follow it.
    pub first_probe: u32,
    /// By name: a checksum of the code.
    pub methods: BTreeMap<String, u64>,
    pub first_field: u32,
    pub static_fields: BTreeSet<String>,
    /// A checksum of all but the code.
    pub declarations: u64,
    /// Its supertypes and annotations, by which a scanner may find it.
    pub marks: BTreeSet<String>,
    mentions: BTreeSet<String>,
}

/// A folder of class files, and whether the main code is compiled into it.
pub struct ClassFolder {
    pub path: PathBuf,
    pub is_of_main: bool,
}

impl ProjectClasses {
    pub fn read(folders: &[ClassFolder]) -> Result<Self> {
        let mut files = Vec::new();
        for folder in folders {
            let entries = WalkDir::new(&folder.path).sort_by_file_name().into_iter().flatten();
            files.extend(
                entries.filter(|entry| is_class_file(entry.path())).map(|entry| (entry.into_path(), folder.is_of_main)),
            );
        }
        // A file among the tests' resources may only look like a class.
        let read: Vec<_> =
            files.par_iter().filter_map(|(file, is_of_main)| Some((read_class(file).ok()?, *is_of_main))).collect();

        let mut by_name: BTreeMap<String, ProjectClass> = BTreeMap::new();
        let mut references = BTreeSet::new();
        for ((outline, parts, mentions), is_of_main) in &read {
            let class = by_name.entry(outline.name.clone()).or_default();
            class.is_of_main |= is_of_main;
            class.add(outline, parts, mentions);
            for reference in outline.methods.iter().flat_map(|method| &method.references) {
                if let Reference::Static { field, .. } = reference {
                    references.insert(field);
                }
            }
        }
        let mut classes = Self { references: references.len(), ..Self::default() };
        for class in by_name.into_values() {
            classes.push(class);
        }
        Ok(classes)
    }

    fn push(&mut self, mut class: ProjectClass) {
        let position = self.all.len();
        class.first_probe = self.owners_of_probes.len() as u32;
        class.first_field = self.owners_of_fields.len() as u32 + 1;
        self.owners_of_probes.extend(std::iter::repeat_n(position, class.methods.len() + 1));
        self.owners_of_fields.extend(std::iter::repeat_n(position, class.static_fields.len()));
        self.by_name.insert(class.name.clone(), position);
        self.all.push(class);
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn probe_count(&self) -> usize {
        self.owners_of_probes.len()
    }

    pub fn owner_of_probe(&self, probe: u32) -> usize {
        self.owners_of_probes[probe as usize]
    }

    /// `None` for [`DEFAULTS`].
    pub fn owner_of_field(&self, field: u32) -> Option<usize> {
        Some(self.owners_of_fields[field.checked_sub(1)? as usize])
    }

    pub fn name_of_field(&self, field: u32) -> String {
        let Some(class) = self.owner_of_field(field).map(|owner| &self.all[owner]) else {
            return "the JVM's defaults".into();
        };
        let name = class.static_fields.iter().nth((field - class.first_field) as usize);
        format!("{}.{}", class.name, name.map_or("", String::as_str))
    }

    /// `None` for the probe of a class literal.
    pub fn method_of_probe(&self, probe: u32) -> Option<&str> {
        let class = &self.all[self.owner_of_probe(probe)];
        class.methods.keys().nth((probe - class.first_probe).checked_sub(1)? as usize).map(String::as_str)
    }

    /// These classes, and all that they name, however indirectly.
    pub fn closure(&self, start: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let mut pending = Vec::from_iter(start);
        while let Some(position) = pending.pop() {
            if found.insert(position) {
                pending.extend(self.all[position].mentions.iter().filter_map(|name| self.position_of(name)));
            }
        }
        found
    }
}

impl ProjectClass {
    fn add(&mut self, outline: &ClassOutline, parts: &ClassParts, mentions: &Mentions) {
        self.name.clone_from(&outline.name);
        self.declarations = digest((self.declarations, &parts.declarations.0[..]));
        for key in parts.methods.keys() {
            let name = key.split_once('(').map_or(key.as_str(), |(name, _)| name);
            let checksum = self.methods.entry(name.to_owned()).or_default();
            *checksum = digest((*checksum, key, &parts.code[key].0[..]));
        }
        let static_fields = outline.fields.iter().filter(|field| field.access & STATIC != 0);
        self.static_fields.extend(static_fields.map(|field| field.name.clone()));
        self.marks.extend(outline.supertypes().chain(&outline.annotations).cloned());
        self.mentions.extend(mentions.classes.iter().chain(&mentions.spelt).cloned());
    }

    /// The name of the class around it that is in no other, or else its own.
    pub fn top_level_name(&self) -> &str {
        self.name.split('$').next().unwrap_or_default()
    }

    /// Whether it is anonymous, or declared in a method.
    pub fn is_local(&self) -> bool {
        self.name.split('$').skip(1).any(|part| part.starts_with(|letter: char| letter.is_ascii_digit()))
    }
}

pub fn is_class_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "class") && !path.ends_with("module-info.class")
}

fn read_class(file: &Path) -> Result<(ClassOutline, ClassParts, Mentions)> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut mentions = Mentions::default();
    mentions.add(&bytes)?;
    Ok((ClassOutline::read(&bytes)?, ClassParts::read(&bytes)?, mentions))
}
