//! One entry of a class path: a folder or a jar.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use sievert_model::record::Checksum;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::lock;

const VERSIONS: &str = "META-INF/versions/";

/// No class comes near this size, but a damaged or hostile jar could claim any.
const FILE_SIZE_LIMIT: u64 = 256 * 1024 * 1024;
const USUAL_FILE_SIZE: usize = 8192;

pub struct ClassPathPlace {
    pub path: PathBuf,
    /// It is `None` for a folder.
    jar: Option<Jar>,
}

struct Jar {
    archive: Mutex<ZipArchive<BufReader<File>>>,
    /// The folders of a multi-release jar, such as `META-INF/versions/11/`.
    version_folders: BTreeSet<String>,
    checksum: OnceLock<Checksum>,
}

impl ClassPathPlace {
    /// Returns `None` if the path holds nothing from which classes could be loaded.
    pub(super) fn open(path: &Path) -> Result<Option<Self>> {
        if path.is_dir() {
            return Ok(Some(Self { path: path.to_owned(), jar: None }));
        }
        if !path.exists() {
            return Ok(None);
        }
        let is_named_as_jar = path.extension().is_some_and(|extension| extension == "jar");
        match Jar::open(path) {
            Ok(jar) => Ok(Some(Self { path: path.to_owned(), jar: Some(jar) })),
            Err(error) if is_named_as_jar => Err(error.context(format!("cannot read {}", path.display()))),
            // Build tools also put POMs and native libraries on a class path.
            Err(_) => Ok(None),
        }
    }

    pub fn is_jar(&self) -> bool {
        self.jar.is_some()
    }

    /// The file on disk that holds `name`.
    pub fn file_of(&self, name: &str) -> PathBuf {
        if self.is_jar() { self.path.clone() } else { self.path.join(name.trim_start_matches('/')) }
    }

    /// The names under which it has the file `name`. A multi-release jar may have one for each version of Java.
    pub fn variants(&self, name: &str) -> Vec<String> {
        match &self.jar {
            Some(jar) => jar.variants(name),
            None if self.file_of(name).is_file() => vec![name.to_owned()],
            None => Vec::new(),
        }
    }

    pub(super) fn has_file(&self, name: &str) -> bool {
        !self.variants(name).is_empty()
    }

    pub fn has_folder(&self, name: &str) -> bool {
        let Some(jar) = &self.jar else { return self.file_of(name).is_dir() };
        let folder = format!("{}/", name.trim_end_matches('/'));
        lock(&jar.archive).index_for_name(&folder).is_some()
    }

    /// The names of all the classes in it.
    pub fn classes(&self) -> Vec<String> {
        let files = match &self.jar {
            Some(jar) => lock(&jar.archive).file_names().flatten().map(Into::into).collect(),
            None => paths_under(&self.path),
        };
        files.iter().filter_map(|file| class_in_file(file)).collect()
    }

    /// The content of each of the file's [variants](Self::variants).
    pub fn read_variants(&self, name: &str) -> Result<Vec<Vec<u8>>> {
        self.variants(name).iter().map(|variant| self.with_content(variant, read_within_limit)).collect()
    }

    /// As [`Self::read_variants`], for a file that it is known to have. A folder is then not asked again.
    pub(super) fn read_known_file(&self, name: &str) -> Result<Vec<Vec<u8>>> {
        if self.is_jar() { self.read_variants(name) } else { Ok(vec![self.with_content(name, read_within_limit)?]) }
    }

    /// Opens the file that has exactly this name, and hands it to `read`.
    pub fn with_content<T>(&self, name: &str, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let open_and_read = || match &self.jar {
            Some(jar) => read(&mut lock(&jar.archive).by_name(name)?),
            None => read(&mut File::open(self.file_of(name))?),
        };
        open_and_read().with_context(|| format!("cannot read {name} in {}", self.path.display()))
    }

    /// Covers the names and contents of a whole jar, whatever its timestamps. A folder has [`Checksum::ABSENT`].
    pub fn jar_checksum(&self) -> Result<Checksum> {
        match &self.jar {
            Some(jar) => jar.checksum(),
            None => Ok(Checksum::ABSENT),
        }
    }
}

impl Jar {
    fn open(path: &Path) -> Result<Self> {
        let archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
        let version_folders = archive.file_names().flatten().filter_map(|name| version_folder(&name)).collect();
        Ok(Self { archive: Mutex::new(archive), version_folders, checksum: OnceLock::new() })
    }

    fn variants(&self, name: &str) -> Vec<String> {
        let archive = lock(&self.archive);
        let versioned = self.version_folders.iter().map(|folder| format!("{folder}{name}"));
        let is_file = |name: &String| !name.ends_with('/') && archive.index_for_name(name).is_some();
        std::iter::once(name.to_owned()).chain(versioned).filter(is_file).collect()
    }

    /// The jar's directory has a CRC of each entry, so nothing needs to be inflated.
    fn checksum(&self) -> Result<Checksum> {
        let archive = lock(&self.archive);
        if let Some(&checksum) = self.checksum.get() {
            return Ok(checksum);
        }
        let mut content = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index)?;
            content.extend_from_slice(entry.name_raw());
            content.extend(entry.crc32().to_le_bytes());
            content.extend(entry.size().to_le_bytes());
        }
        Ok(*self.checksum.get_or_init(|| Checksum::of(content)))
    }
}

/// The folder `META-INF/versions/N/` in which the entry lies, if it lies in one.
fn version_folder(entry: &str) -> Option<String> {
    let (version, _) = entry.strip_prefix(VERSIONS)?.split_once('/')?;
    Some(format!("{VERSIONS}{version}/"))
}

/// The relative paths of all that can be listed under a folder. A path that is not UTF-8 names no class.
fn paths_under(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder).follow_links(true).into_iter().flatten();
    let relative = |path: &Path| Some(path.strip_prefix(folder).ok()?.to_str()?.to_owned());
    entries.filter_map(|entry| relative(entry.path())).collect()
}

fn class_in_file(file: &str) -> Option<String> {
    let name = file.strip_suffix(".class")?;
    // A hyphen marks `module-info`, `package-info`, and all that is under `META-INF`.
    if name.contains('-') { None } else { Some(name.replace('/', ".")) }
}

fn read_within_limit(reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(USUAL_FILE_SIZE);
    let size = reader.take(FILE_SIZE_LIMIT).read_to_end(&mut bytes)?;
    ensure!((size as u64) < FILE_SIZE_LIMIT, "over 256 MiB");
    Ok(bytes)
}
