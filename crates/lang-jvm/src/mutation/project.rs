//! A built Maven or Gradle project, and the checksums by which its verdicts outlast an edit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::digest::digest;
use sievert_model::event::Events;
use sievert_mutate::basis;
use sievert_project::workspace::Workspace;

use super::build::{self, Description, TestLaunch};
use super::classes::{ClassFolder, ProjectClass, ProjectClasses};
use crate::jars::{self, Jars};
use crate::jdk;

/// The key of what every test depends on. The other keys that are no functions of sources also start with a colon.
pub const EVERYTHING: &str = ":inputs";

pub struct JavaProject {
    pub description: Description,
    pub classes: ProjectClasses,
    pub jars: Jars,
    /// A folder of the store for trees and compiled schemata. It outlasts the private copies.
    pub cache: PathBuf,
    /// A checksum of the libraries, the JDKs, the launches, and each file of the project that javac does not compile.
    inputs: u64,
}

/// Where a path of the copy at its home is while the unmutated build is put aside.
pub fn kept(workspace: &Workspace, path: &Path) -> PathBuf {
    match path.strip_prefix(workspace.home()) {
        Ok(inside) => workspace.kept("plain").join(inside),
        Err(_) => path.to_owned(),
    }
}

/// Whether the build has made it, as it does a module's classes and jar.
pub fn is_built(workspace: &Workspace, path: &Path) -> bool {
    path.strip_prefix(workspace.tree()).is_ok_and(|inside| !workspace.snapshot.has(inside))
}

pub fn key_of_declarations(class: &ProjectClass) -> String {
    format!(":{}", class.name)
}

pub fn key_of_method(class: &ProjectClass, method: &str) -> String {
    format!(":{}#{method}", class.name)
}

impl JavaProject {
    pub fn read(workspace: &Workspace, events: Events) -> Result<Self> {
        let description = Description::of(workspace)?;
        let mut folders: BTreeMap<PathBuf, bool> = BTreeMap::new();
        for path in description.launches.iter().flat_map(TestLaunch::all_paths) {
            if is_built(workspace, &path) && kept(workspace, &path).is_dir() {
                folders.insert(path, false);
            }
        }
        for compile in &description.compiles {
            *folders.entry(compile.output.clone()).or_default() |= !compile.is_of_tests;
        }
        let folder = |(path, is_of_main): (PathBuf, bool)| ClassFolder { path: kept(workspace, &path), is_of_main };
        let folders: Vec<ClassFolder> = folders.into_iter().map(folder).collect();
        let (classes, inputs) = rayon::join(|| ProjectClasses::read(&folders), || inputs(workspace, &description));
        let jars = build::obtain_jars(events)?;
        Ok(Self { classes: classes?, inputs: inputs?, description, jars, cache: workspace.store.join("java") })
    }

    /// Covers all that the meaning of a main source depends on, apart from its text and its compile's options.
    pub fn api_checksum(&self) -> u64 {
        let main = self.classes.all.iter().filter(|class| class.is_of_main && !class.is_local());
        digest((jars::VERSION, self.inputs, main.map(|class| class.declarations).collect::<Vec<_>>()))
    }

    /// By key: the code of each method, the declarations of each class, and [`EVERYTHING`].
    pub fn checksums(&self) -> BTreeMap<String, u64> {
        let mut checksums = BTreeMap::new();
        for class in &self.classes.all {
            checksums.insert(key_of_declarations(class), class.declarations);
            checksums.extend(class.methods.iter().map(|(name, code)| (key_of_method(class, name), *code)));
        }
        // A scanner finds a class that no test names. A new test changes nothing for the others.
        let tests: BTreeSet<&str> = self.description.test_classes().into_iter().collect();
        let findable =
            self.classes.all.iter().filter(|class| !class.is_local() && !tests.contains(class.top_level_name()));
        let marks: Vec<_> = findable.map(|class| (&class.name, Vec::from_iter(&class.marks))).collect();
        checksums.insert(EVERYTHING.into(), digest((self.inputs, marks)));
        checksums
    }
}

fn inputs(workspace: &Workspace, description: &Description) -> Result<u64> {
    let tree = workspace.tree();
    let compiled: BTreeSet<&PathBuf> = description.compiles.iter().flat_map(|compile| &compile.sources).collect();
    let is_input = |path: &&String| !compiled.contains(&tree.join(path)) && !workspace.root.join(path).is_dir();
    let files: Vec<_> = workspace.all_checksums.iter().filter(|(path, _)| is_input(path)).collect();

    let mut libraries: BTreeSet<PathBuf> = description.launches.iter().flat_map(TestLaunch::all_paths).collect();
    libraries.extend(description.compiles.iter().flat_map(|compile| compile.class_path.clone()));
    libraries.retain(|path| !path.starts_with(&tree));
    let libraries: Vec<u64> =
        libraries.par_iter().map(|path| if path.is_file() { basis::content(path) } else { 0 }).collect();

    let mut launches = Vec::new();
    for launch in &description.launches {
        let jdk = jdk::home(&launch.java, &std::env::var_os("PATH").unwrap_or_default())?;
        let TestLaunch { options, class_path, properties, variables, filters, parameters, is_isolated, .. } = launch;
        let settings =
            workspace.portable_hash(&(options, class_path, properties, variables, filters, parameters, is_isolated))?;
        launches.push((jdk::checksum(&jdk)?.0.to_vec(), settings));
    }
    Ok(digest((files, libraries, launches)))
}
