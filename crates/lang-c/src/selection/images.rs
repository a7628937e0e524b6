//! Dependencies on compiled code: how they are named, and their checksums. Each image is read once.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow, ensure};

use sievert_lang_c::image::symbols::{self, Symbols};
use sievert_lang_c::image::{self, Outline};
use sievert_model::record::{Checksum, Dependency, Kind};
use sievert_sys::trace::Stamp;

/// Parts a function from its image; and one image from the next.
const IN: &str = " in ";
const AND: &str = " + ";

#[derive(Default)]
struct Image {
    outline: OnceLock<Option<Arc<Outline>>>,
    symbols: OnceLock<Result<Symbols, String>>,
}

/// A build may replace an image while the tests run.
type Version = (PathBuf, Option<Stamp>);

pub struct Images<'a> {
    root: &'a Path,
    known: Mutex<HashMap<Version, Arc<Image>>>,
}

pub fn function(name: &str, image: &str) -> Dependency {
    Dependency::new(Kind::Function, format!("{name}{IN}{image}"))
}

/// The function and the image that a dependency of the kind `Function` names.
pub fn parts(name: &str) -> (&str, &str) {
    name.split_once(IN).unwrap_or((name, ""))
}

/// `None` if the name could not be read back.
pub fn symbols(images: &[&str]) -> Option<Dependency> {
    images.iter().all(|image| !image.contains(AND)).then(|| Dependency::new(Kind::Symbols, images.join(AND)))
}

impl<'a> Images<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, known: Mutex::default() }
    }

    fn image(&self, name: impl AsRef<Path>) -> (PathBuf, Arc<Image>) {
        let path = self.root.join(name);
        let key = (path.clone(), Stamp::at(&path));
        (path, self.known.lock().expect("no thread panicked").entry(key).or_default().clone())
    }

    pub fn outline(&self, name: impl AsRef<Path>) -> Option<Arc<Outline>> {
        let (path, image) = self.image(name);
        image.outline.get_or_init(|| Outline::read(&path).map(Arc::new)).clone()
    }

    /// An image that has no outline has no functions. No record says that of a function, so it counts as a change.
    pub fn function(&self, name: &str) -> Checksum {
        let (function, image) = parts(name);
        self.outline(image).and_then(|outline| outline.functions.get(function).copied()).unwrap_or(Checksum::ABSENT)
    }

    pub fn linkage(&self, name: &str) -> Checksum {
        self.outline(name).map_or(Checksum::ABSENT, |outline| outline.linkage)
    }

    /// `None` if it cannot be read as an image, and so must count as a file.
    pub fn code(&self, name: &str) -> Option<Checksum> {
        image::code(&read(&self.root.join(name)).ok()?)
    }

    pub fn symbols(&self, names: &str) -> Result<Checksum> {
        let images: Vec<_> = names.split(AND).map(|name| (self.image(name), self.outline(name))).collect();
        let mut tables = Vec::new();
        for ((path, image), outline) in &images {
            // No record has this checksum, since each of its images was loaded.
            if !path.try_exists()? {
                return Ok(Checksum::ABSENT);
            }
            let read = || read(path).and_then(|bytes| Symbols::of(&bytes)).map_err(|error| format!("{error:#}"));
            let symbols = image.symbols.get_or_init(read).as_ref();
            let symbols = symbols.map_err(|error| anyhow!("cannot read the symbols of {}: {error}", path.display()))?;
            tables.push((symbols, outline.as_deref()));
        }
        Ok(symbols::checksum(&tables))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    // Reading a pipe or a device could block.
    ensure!(fs::metadata(path)?.is_file(), "it is no file");
    Ok(fs::read(path)?)
}
