//! Dependencies on compiled code: how they are named, and their checksums. Each image is read once.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};
use sievert_model::record::{Checksum, Dependency, DependencyKind};
use sievert_select::checksums::paths;
use sievert_select::images::{Footprint, Images};
use sievert_sys::trace::PathStamp;

use super::footprint;
use crate::image::symbols::{self, Symbols};
use crate::image::{self, ImageOutline};

/// What parts a function from its image, in the name of a dependency.
const IN: &str = " in ";

/// What parts one image from the next, in the name of a dependency.
const AND: &str = " + ";

/// The ELF programs and libraries of a project, with the outlines that Sievert's linker shim has appended to them.
pub struct ElfImages {
    root: PathBuf,
    known: Mutex<HashMap<Version, Arc<Image>>>,
}

/// A build may replace an image while the tests run, so its path alone is no key.
type Version = (PathBuf, Option<PathStamp>);

/// One version of a file, and what has been read of it so far.
struct Image {
    path: PathBuf,
    outline: OnceLock<Option<ImageOutline>>,
    symbols: OnceLock<Result<Symbols, String>>,
}

/// The function and the image that a dependency of the kind `Function` names.
pub(super) fn function_and_image(name: &str) -> (&str, &str) {
    name.split_once(IN).unwrap_or((name, ""))
}

impl ElfImages {
    /// Relative names are taken from `root`.
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), known: Mutex::default() }
    }

    fn image(&self, name: impl AsRef<Path>) -> Arc<Image> {
        let path = self.root.join(name);
        let version = (path.clone(), PathStamp::at(&path));
        let mut known = self.known.lock().expect("no thread panicked");
        let unread = || Arc::new(Image { path, outline: OnceLock::new(), symbols: OnceLock::new() });
        known.entry(version).or_insert_with(unread).clone()
    }

    /// An image that has no outline has no functions. No record says that of a function, so it counts as a change.
    fn function(&self, name: &str) -> Checksum {
        let (function, image) = function_and_image(name);
        let image = self.image(image);
        image.outline().and_then(|outline| outline.functions.get(function).copied()).unwrap_or(Checksum::ABSENT)
    }

    fn linkage(&self, name: &str) -> Checksum {
        self.image(name).outline().map_or(Checksum::ABSENT, |outline| outline.linkage)
    }

    /// What cannot be read as an image counts as a plain file.
    fn code(&self, name: &str) -> Result<Checksum> {
        let path = self.root.join(name);
        match read(&path).ok().and_then(|bytes| image::code(&bytes)) {
            Some(checksum) => Ok(checksum),
            None => paths::content(&path).with_context(|| format!("cannot read {name}")),
        }
    }

    fn symbols(&self, names: &str) -> Result<Checksum> {
        let images: Vec<_> = names.split(AND).map(|name| self.image(name)).collect();
        let mut tables = Vec::new();
        for image in &images {
            // No record has this checksum, since each of its images was loaded.
            if !image.path.try_exists()? {
                return Ok(Checksum::ABSENT);
            }
            tables.push((image.symbols()?, image.outline()));
        }
        Ok(symbols::checksum(&tables))
    }
}

impl Images for ElfImages {
    fn function_starts(&self, image: &Path) -> Option<Vec<u64>> {
        let image = self.image(image);
        let mut starts: Vec<u64> = image.outline()?.entries.iter().map(|(start, _)| *start).collect();
        // Several names may share one function.
        starts.dedup();
        Some(starts)
    }

    fn code_entered(&self, name: &str, offsets: &BTreeSet<u64>) -> Option<Vec<Dependency>> {
        let image = self.image(name);
        let outline = image.outline()?;
        let functions = offsets.iter().flat_map(|offset| outline.functions_at(*offset));
        let mut code: Vec<_> = functions
            .map(|function| Dependency::new(DependencyKind::Function, format!("{function}{IN}{name}")))
            .collect();
        code.push(Dependency::new(DependencyKind::Linkage, name));
        Some(code)
    }

    fn bindings(&self, images: &[&str]) -> Result<Dependency, String> {
        // The name could not be split again.
        if images.iter().any(|image| image.contains(AND)) {
            return Err(format!("runs a program with `{AND}` in its path"));
        }
        Ok(Dependency::new(DependencyKind::Symbols, images.join(AND)))
    }

    fn footprint(&self, run: &[&Dependency], bare: &[&Dependency], framework: &[&str]) -> Footprint {
        if let Some(whole) = run.iter().find(|dependency| dependency.kind == DependencyKind::Code) {
            return Footprint::Anything(whole.to_string());
        }
        let linked = run.iter().filter(|dependency| dependency.kind == DependencyKind::Linkage);
        let images: Vec<(&str, Arc<Image>)> = linked.map(|it| (it.name.as_str(), self.image(&it.name))).collect();
        let outlines = images.iter().filter_map(|(name, image)| Some((*name, image.outline()?))).collect();
        footprint::of(run, bare, framework, &outlines)
    }

    fn checksum(&self, dependency: &Dependency) -> Result<Option<Checksum>> {
        let name = &dependency.name;
        let checksum = match dependency.kind {
            DependencyKind::Function => self.function(name),
            DependencyKind::Linkage => self.linkage(name),
            DependencyKind::Symbols => self.symbols(name)?,
            DependencyKind::Code => self.code(name)?,
            _ => return Ok(None),
        };
        Ok(Some(checksum))
    }
}

impl Image {
    fn outline(&self) -> Option<&ImageOutline> {
        self.outline.get_or_init(|| ImageOutline::read(&self.path)).as_ref()
    }

    fn symbols(&self) -> Result<&Symbols> {
        let read_symbols =
            || read(&self.path).and_then(|bytes| Symbols::of(&bytes)).map_err(|error| format!("{error:#}"));
        let symbols = self.symbols.get_or_init(read_symbols).as_ref();
        symbols.map_err(|error| anyhow!("cannot read the symbols of {}: {error}", self.path.display()))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    // Reading a pipe or a device could block.
    ensure!(fs::metadata(path)?.is_file(), "it is no file");
    Ok(fs::read(path)?)
}
