//! Finding classes and resources by name, as a class loader would.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use zip::ZipArchive;

use super::classfile::outline::Outline;
use super::classfile::parts::Parts;
use crate::model::record::Checksum;

pub const MANIFEST: &str = "META-INF/MANIFEST.MF";
const VERSIONS: &str = "META-INF/versions/";

/// No class comes near this size; a damaged or hostile jar could claim any.
const CLASS_SIZE_LIMIT: u64 = 1 << 28;

#[derive(Default)]
pub struct ClassPath {
    places: Vec<Place>,
    /// Indices into `places`.
    homes: Mutex<HashMap<String, Option<usize>>>,
    outlines: Mutex<HashMap<String, Option<Arc<Outline>>>>,
    parts: Mutex<HashMap<String, Arc<[Parts]>>>,
    classes: OnceLock<BTreeSet<String>>,
}

/// A folder or a jar.
pub struct Place {
    pub path: PathBuf,
    jar: Option<Jar>,
}

struct Jar {
    archive: Mutex<ZipArchive<BufReader<File>>>,
    /// The folders of a multi-release jar, such as `META-INF/versions/11/`.
    versions: BTreeSet<String>,
    checksum: OnceLock<Checksum>,
}

impl ClassPath {
    /// Follows the `Class-Path` of manifests. A path that does not exist is passed over, as the JVM does.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut class_path = Self::default();
        class_path.extend(paths, &mut HashSet::new())?;
        Ok(class_path)
    }

    fn extend(&mut self, paths: &[PathBuf], seen: &mut HashSet<PathBuf>) -> Result<()> {
        let opened: Vec<_> = paths.par_iter().map(|path| Place::open(path)).collect::<Result<_>>()?;
        for place in opened.into_iter().flatten() {
            if seen.insert(fs::canonicalize(&place.path)?) {
                let linked = place.linked_paths()?;
                self.places.push(place);
                self.extend(&linked, seen)?;
            }
        }
        Ok(())
    }

    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// The names of all its classes.
    pub fn classes(&self) -> &BTreeSet<String> {
        self.classes.get_or_init(|| self.places.iter().flat_map(Place::classes).collect())
    }

    /// The first place that has the class.
    pub fn place_of(&self, class: &str) -> Option<&Place> {
        let known = lock(&self.homes).get(class).copied();
        let home = known.unwrap_or_else(|| {
            let file = class_file(class);
            let home = self.places.iter().position(|place| !place.variants(&file).is_empty());
            lock(&self.homes).insert(class.to_owned(), home);
            home
        });
        home.map(|index| &self.places[index])
    }

    pub fn has_resource(&self, name: &str) -> bool {
        self.places.iter().any(|place| !place.variants(name).is_empty())
    }

    /// The class file; from a multi-release jar, each version of it. Empty if there is no such class.
    pub fn class_files(&self, class: &str) -> Result<Vec<Vec<u8>>> {
        self.place_of(class).map_or(Ok(Vec::new()), |place| place.read_variants(&class_file(class)))
    }

    /// The versions of a class in a multi-release jar are joined into one outline.
    pub fn outline(&self, class: &str) -> Result<Option<Arc<Outline>>> {
        if let Some(known) = lock(&self.outlines).get(class) {
            return Ok(known.clone());
        }
        let versions = self.class_files(class)?.into_iter().map(|bytes| Outline::read(&bytes));
        let versions = versions.collect::<Result<Vec<_>>>().with_context(|| format!("cannot read class {class}"))?;
        let outline = versions.into_iter().reduce(|mut joined, version| {
            joined.interfaces.extend(version.interfaces.into_iter().chain(version.parent));
            joined.fields.extend(version.fields);
            joined.methods.extend(version.methods);
            joined.described.extend(version.described);
            joined.handles.extend(version.handles);
            joined.foreign_methods.extend(version.foreign_methods);
            joined
        });
        Ok(lock(&self.outlines).entry(class.to_owned()).or_insert(outline.map(Arc::new)).clone())
    }

    /// Those of each version of the class. Empty if there is no such class.
    pub fn parts(&self, class: &str) -> Result<Arc<[Parts]>> {
        if let Some(known) = lock(&self.parts).get(class) {
            return Ok(known.clone());
        }
        let versions = self.class_files(class)?.into_iter().map(|bytes| Parts::read(&bytes));
        let versions = versions.collect::<Result<_>>().with_context(|| format!("cannot read class {class}"))?;
        Ok(lock(&self.parts).entry(class.to_owned()).or_insert(versions).clone())
    }

    /// The class and all its supertypes that are on the class path.
    pub fn hierarchy(&self, class: &str) -> Result<Vec<Arc<Outline>>> {
        let mut found: Vec<Arc<Outline>> = Vec::new();
        let mut pending = vec![class.to_owned()];
        while let Some(name) = pending.pop() {
            if !name.starts_with("java.")
                && found.iter().all(|known| known.name != name)
                && let Some(outline) = self.outline(&name)?
                && outline.name == name
            {
                pending.extend(outline.supertypes().cloned());
                found.push(outline);
            }
        }
        Ok(found)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The class of a dependency's name, which for a method is `class#method`.
pub fn class_of(name: &str) -> &str {
    name.split_once('#').map_or(name, |(class, _)| class)
}

pub fn class_file(class: &str) -> String {
    class.replace('.', "/") + ".class"
}

impl Place {
    fn open(path: &Path) -> Result<Option<Self>> {
        if path.is_dir() {
            return Ok(Some(Self { path: path.to_owned(), jar: None }));
        }
        if !path.exists() {
            return Ok(None);
        }
        let archive = File::open(path).map_err(Into::into).and_then(|file| ZipArchive::new(BufReader::new(file)));
        // Build tools also put POMs and native libraries on a class path.
        if archive.is_err() && path.extension().is_none_or(|extension| extension != "jar") {
            return Ok(None);
        }
        let archive = archive.with_context(|| format!("cannot read {}", path.display()))?;
        let version = |name: &str| Some(format!("{VERSIONS}{}/", name.strip_prefix(VERSIONS)?.split_once('/')?.0));
        let versions = archive.file_names().filter_map(|name| version(&name.ok()?)).collect();
        let jar = Jar { archive: Mutex::new(archive), versions, checksum: OnceLock::new() };
        Ok(Some(Self { path: path.to_owned(), jar: Some(jar) }))
    }

    pub fn is_jar(&self) -> bool {
        self.jar.is_some()
    }

    /// The file on disk that holds `name`.
    pub fn file_of(&self, name: &str) -> PathBuf {
        if self.is_jar() { self.path.clone() } else { self.path.join(name.trim_start_matches('/')) }
    }

    /// The names under which it has the file `name`.
    pub fn variants(&self, name: &str) -> Vec<String> {
        let Some(jar) = &self.jar else {
            return if self.file_of(name).is_file() { vec![name.to_owned()] } else { Vec::new() };
        };
        let archive = lock(&jar.archive);
        let versioned = jar.versions.iter().map(|folder| format!("{folder}{name}"));
        let is_file = |name: &String| !name.ends_with('/') && archive.index_for_name(name).is_some();
        std::iter::once(name.to_owned()).chain(versioned).filter(is_file).collect()
    }

    pub fn has_folder(&self, name: &str) -> bool {
        let Some(jar) = &self.jar else { return self.file_of(name).is_dir() };
        let folder = format!("{}/", name.trim_end_matches('/'));
        lock(&jar.archive).index_for_name(&folder).is_some()
    }

    /// The names of all the classes in it.
    pub fn classes(&self) -> Vec<String> {
        let files: Vec<String> = match &self.jar {
            Some(jar) => {
                let archive = lock(&jar.archive);
                archive.file_names().flatten().map(Into::into).collect()
            }
            None => (walkdir::WalkDir::new(&self.path).follow_links(true).into_iter().flatten())
                .filter_map(|entry| Some(entry.path().strip_prefix(&self.path).ok()?.to_str()?.to_owned()))
                .collect(),
        };
        let names = files.iter().filter_map(|file| file.strip_suffix(".class")).filter(|name| !name.contains('-'));
        names.map(|name| name.replace('/', ".")).collect()
    }

    pub fn read_variants(&self, name: &str) -> Result<Vec<Vec<u8>>> {
        let read = |reader: &mut dyn Read| {
            let mut bytes = Vec::with_capacity(1 << 13);
            ensure!((reader.take(CLASS_SIZE_LIMIT).read_to_end(&mut bytes)? as u64) < CLASS_SIZE_LIMIT, "over 256 MiB");
            Ok(bytes)
        };
        self.variants(name).iter().map(|name| self.with_content(name, read)).collect()
    }

    pub fn with_content<T>(&self, name: &str, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let result = match &self.jar {
            Some(jar) => {
                let mut archive = lock(&jar.archive);
                archive.by_name(name).map_err(Into::into).and_then(|mut entry| read(&mut entry))
            }
            None => File::open(self.file_of(name)).map_err(Into::into).and_then(|mut file| read(&mut file)),
        };
        result.with_context(|| format!("cannot read {name} in {}", self.path.display()))
    }

    /// Of the names and contents of a whole jar, whatever its timestamps. Absent for a folder.
    pub fn jar_checksum(&self) -> Result<Checksum> {
        let Some(jar) = &self.jar else { return Ok(Checksum::ABSENT) };
        let archive = lock(&jar.archive);
        if let Some(known) = jar.checksum.get() {
            return Ok(*known);
        }
        let mut content = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index)?;
            content.extend_from_slice(entry.name_raw());
            content.extend(entry.crc32().to_le_bytes().into_iter().chain(entry.size().to_le_bytes()));
        }
        Ok(*jar.checksum.get_or_init(|| Checksum::of(content)))
    }

    /// A main attribute of a jar's manifest.
    pub fn manifest_attribute(&self, name: &str) -> Result<Option<String>> {
        let Some(manifest) = self.read_variants(MANIFEST)?.into_iter().next() else { return Ok(None) };
        let unfolded = String::from_utf8_lossy(&manifest).replace('\r', "").replace("\n ", "");
        let mut attributes =
            unfolded.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(": "));
        Ok(attributes.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned()))
    }

    fn linked_paths(&self) -> Result<Vec<PathBuf>> {
        let links =
            if self.is_jar() { self.manifest_attribute("Class-Path")?.unwrap_or_default() } else { String::new() };
        let folder = self.path.parent().unwrap_or(&self.path);
        Ok(links
            .split_whitespace()
            .map(|url| folder.join(url.trim_start_matches("file:").replace("%20", " ")))
            .collect())
    }
}
