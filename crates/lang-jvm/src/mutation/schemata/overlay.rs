//! Finds every place from which the tests load a mutated class, and makes the files that are to lie there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_project::workspace::Workspace;
use sievert_sys::files;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::mutation::analysis::JavaFile;
use crate::mutation::build::TestLaunch;
use crate::mutation::classes::is_class_file;
use crate::mutation::project::{JavaProject, is_built, kept};

const REWRITTEN: &str = "the build changes their classes after javac";

pub struct CompiledSchema<'a> {
    pub file: &'a JavaFile,
    /// The folder that holds its class files.
    pub classes: PathBuf,
}

#[derive(Default)]
pub struct Overlay {
    /// Pairs of a file, and the path in the copy at which it is to lie.
    pub files: Vec<(PathBuf, PathBuf)>,
    /// By the path of a source: why the tests would not meet its schema.
    pub refused: BTreeMap<String, &'static str>,
}

/// One class of a schema.
struct Replacement<'a> {
    source: &'a str,
    file: PathBuf,
    /// What javac has made of it in the build.
    plain: Vec<u8>,
}

/// By the path of a class file within a folder or a jar. Modules may have classes of one name.
type Replacements<'a> = BTreeMap<PathBuf, Vec<Replacement<'a>>>;

impl CompiledSchema<'_> {
    /// Moves its own classes out of javac's `output`.
    pub fn take_classes_from(&self, output: &Path) -> Result<()> {
        let draft = self.classes.with_extension("draft");
        let package = self.file.tree.package.replace('.', "/");
        fs::create_dir_all(draft.join(&package))?;
        let own = self.file.tree.top_level_classes();
        for entry in fs::read_dir(output.join(&package))? {
            let path = entry?.path();
            let name = self.file.tree.qualify(&path.file_stem().unwrap_or_default().to_string_lossy());
            let is_own = own
                .iter()
                .any(|top| name.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('$')));
            if is_own && is_class_file(&path) {
                fs::rename(&path, draft.join(path.strip_prefix(output)?))?;
            }
        }
        Ok(fs::rename(draft, &self.classes)?)
    }
}

pub fn lay_out(workspace: &Workspace, project: &JavaProject, schemata: &[CompiledSchema]) -> Result<Overlay> {
    let mut overlay = Overlay::default();
    let mut replacements = Replacements::new();
    for schema in schemata {
        let compile = &project.description.compiles[schema.file.compile];
        let source = schema.file.tree.source.path.as_str();
        for name in files::list(&schema.classes)?.into_keys().filter(|name| is_class_file(name)) {
            let built = compile.output.join(&name);
            match fs::read(kept(workspace, &built)) {
                Ok(plain) if !compile.rewritten.contains(&built) => {
                    let file = schema.classes.join(&name);
                    replacements.entry(name).or_default().push(Replacement { source, file, plain });
                }
                _ => drop(overlay.refused.insert(source.to_owned(), REWRITTEN)),
            }
        }
    }

    let jars = project.cache.join("jars");
    files::remove(&jars)?;
    let places: BTreeSet<PathBuf> = project.description.launches.iter().flat_map(TestLaunch::all_paths).collect();
    let places: Vec<&PathBuf> = places.iter().filter(|place| is_built(workspace, place)).collect();
    // A refusal holds everywhere, so all are found before anything is laid out.
    let mut found = Vec::new();
    for place in places {
        found.push((place, overlay.find_in(&kept(workspace, place), project, &replacements)?));
    }
    for (place, mut classes) in found {
        classes.retain(|_, replacement| !overlay.refused.contains_key(replacement.source));
        if kept(workspace, place).is_dir() {
            overlay
                .files
                .extend(classes.iter().map(|(name, replacement)| (replacement.file.clone(), place.join(name))));
        } else if !classes.is_empty() {
            let jar = jars.join(format!("{}.jar", overlay.files.len()));
            fs::create_dir_all(&jars)?;
            write_jar(&kept(workspace, place), &classes, &jar)?;
            overlay.files.push((jar, place.clone()));
        }
    }
    Ok(overlay)
}

impl Overlay {
    /// The replacements for the classes in a folder or a jar. A class that is there in another form is refused.
    fn find_in<'r, 'a>(
        &mut self,
        place: &Path,
        project: &JavaProject,
        replacements: &'r Replacements<'a>,
    ) -> Result<BTreeMap<&'r Path, &'r Replacement<'a>>> {
        let mut jar = if place.is_file() { ZipArchive::new(File::open(place)?).ok() } else { None };
        let mut found = BTreeMap::new();
        for (name, candidates) in replacements {
            let bytes = match &mut jar {
                Some(jar) => read_entry(jar, name)?,
                None => fs::read(place.join(name)).ok(),
            };
            let Some(bytes) = bytes else { continue };
            match candidates.iter().find(|candidate| candidate.plain == bytes) {
                Some(replacement) => drop(found.insert(name.as_path(), replacement)),
                None => {
                    self.refused.extend(candidates.iter().map(|candidate| (candidate.source.to_owned(), REWRITTEN)))
                }
            }
        }
        if jar.is_some_and(|jar| has_foreign_classes(&jar, project)) {
            let reason = "the build makes a jar with classes that it has not compiled, and may have renamed theirs";
            self.refused
                .extend(replacements.values().flatten().map(|replacement| (replacement.source.to_owned(), reason)));
        }
        Ok(found)
    }
}

fn read_entry(jar: &mut ZipArchive<File>, name: &Path) -> Result<Option<Vec<u8>>> {
    let Some(index) = jar.index_for_name(&name.to_string_lossy()) else { return Ok(None) };
    let mut bytes = Vec::new();
    jar.by_index(index)?.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

fn has_foreign_classes(jar: &ZipArchive<File>, project: &JavaProject) -> bool {
    let names =
        jar.file_names().flatten().filter(|name| !name.starts_with("META-INF/") && is_class_file(Path::new(&**name)));
    names
        .map(|name| name.trim_end_matches(".class").replace('/', "."))
        .any(|class| project.classes.position_of(&class).is_none())
}

fn write_jar(plain: &Path, classes: &BTreeMap<&Path, &Replacement>, path: &Path) -> Result<()> {
    let mut plain = ZipArchive::new(File::open(plain)?)?;
    let mut jar = ZipWriter::new(File::create(path)?);
    for index in 0..plain.len() {
        let entry = plain.by_index_raw(index)?;
        let name = entry.name()?.into_owned();
        match classes.get(Path::new(&name)) {
            None => jar.raw_copy_file(entry)?,
            Some(replacement) => {
                jar.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
                jar.write_all(&fs::read(&replacement.file)?)?;
            }
        }
    }
    jar.finish()?;
    Ok(())
}
