//! Decides which Java sources are mutated, and has javac read them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::digest::key_of;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::source::Source;
use sievert_model::unjudged::UNPARSED;
use sievert_mutate::admission::{self, Admission};
use sievert_mutate::analysis::{Inventory, MutatedFile};
use sievert_mutate::original::Original;

use super::analysis::{JavaAnalysis, JavaFile};
use super::build::JavaCompile;
use super::cache::Shelf;
use super::generate;
use super::javac::{CompileError, Javac};
use super::project::{JavaProject, kept};
use super::syntax::Tree;

const LARGEST_SOURCE: u64 = 8 << 20;
/// The endings of sources in the JVM's other languages.
const OTHER_LANGUAGES: [&str; 4] = ["kt", "groovy", "scala", "clj"];

/// A source that is to be mutated.
struct Admitted {
    source: Arc<Source>,
    /// The position of its compile.
    compile: usize,
    tree_file: PathBuf,
}

pub fn read(original: &Original) -> Result<JavaAnalysis> {
    let project = JavaProject::read(&original.workspace, original.events)?;
    let mut inventory = Inventory::default();
    let mut shelf = Shelf::open(&project.cache, "trees")?;
    let mut admitted = admit(original, &project, &mut shelf, &mut inventory)?;

    let mut javac = None;
    for (position, compile) in project.description.compiles.iter().enumerate() {
        let unread: Vec<&Admitted> =
            admitted.iter().filter(|file| file.compile == position && !file.tree_file.exists()).collect();
        if !unread.is_empty() {
            write_trees(original, Javac::started(&mut javac, &original.workspace, &project)?, compile, unread)?;
        }
    }
    shelf.drop_unused()?;
    for file in admitted.extract_if(.., |file| !file.tree_file.exists()) {
        inventory.skip(UNPARSED, &file.source.path);
    }

    let read = |file: Admitted| {
        let tree = Tree::read(file.source.clone(), &fs::read(&file.tree_file)?)?;
        anyhow::Ok((
            file.source.path.clone(),
            JavaFile { members: generate::members(&tree), tree, compile: file.compile },
        ))
    };
    let files: BTreeMap<String, JavaFile> = admitted.into_par_iter().map(read).collect::<Result<_>>()?;
    for (path, file) in &files {
        inventory.functions.extend(file.members.iter().map(|member| member.function.to_string()));
        inventory
            .mutated
            .insert(path.clone(), MutatedFile { source: file.tree.source.clone(), readers: BTreeSet::new() });
    }
    check_found_any(original, &inventory)?;
    Ok(JavaAnalysis {
        project: Some(Arc::new(project)),
        inventory,
        files,
        javac: Mutex::new(javac),
        ..JavaAnalysis::default()
    })
}

/// Enters the sources that are left out in `inventory`.
fn admit(
    original: &Original,
    project: &JavaProject,
    shelf: &mut Shelf,
    inventory: &mut Inventory,
) -> Result<Vec<Admitted>> {
    let Original { workspace, scope, .. } = original;
    let tree = workspace.tree();
    let mut compiles_of: BTreeMap<&Path, Vec<usize>> = BTreeMap::new();
    for (position, compile) in project.description.compiles.iter().enumerate() {
        for path in compile.sources.iter().filter_map(|source| source.strip_prefix(&tree).ok()) {
            compiles_of.entry(path).or_default().push(position);
        }
    }
    for path in
        workspace.snapshot.entries.iter().filter(|path| scope.covers(path) && !compiles_of.contains_key(path.as_path()))
    {
        let ending = path.extension().unwrap_or_default();
        if OTHER_LANGUAGES.iter().any(|other| ending == *other) && path.iter().any(|folder| folder == "src") {
            inventory.skip("not Java", &path.to_string_lossy());
        } else if ending == "java" && !path.ends_with("module-info.java") {
            inventory.skip("not compiled", &path.to_string_lossy());
        }
    }

    let api = project.api_checksum();
    let mut admitted = Vec::new();
    for (path, positions) in compiles_of.into_iter().filter(|(path, _)| scope.covers(path)) {
        let Some(name) = path.to_str().filter(|name| !name.ends_with("-info.java")) else { continue };
        let compile = &project.description.compiles[positions[0]];
        let module = compile.module.strip_prefix(&tree).unwrap_or(Path::new(""));
        let reason_to_skip = |text: &[u8]| {
            let of_tests = (compile.is_of_tests && !scope.names(path)).then_some("test code");
            of_tests.or(scope.reason_to_skip_in(module, path, text))
        };
        match admission::of(workspace, name, &kept(workspace, &tree.join(path)), LARGEST_SOURCE, reason_to_skip)? {
            Admission::LeftOut(reason) => inventory.skip(reason, name),
            // Sievert's edits are in ASCII.
            Admission::Mutated(source) if compile.encoding.as_ref().is_some_and(|name| is_wide(name)) => {
                inventory.skip(UNPARSED, &source.path)
            }
            Admission::Mutated(source) => {
                let key = key_of((api, &compile.options, &compile.encoding, name, &source.text));
                admitted.push(Admitted {
                    source: Arc::new(source),
                    compile: positions[0],
                    tree_file: shelf.place_of(&key),
                });
            }
        }
    }
    Ok(admitted)
}

fn is_wide(encoding: &str) -> bool {
    ["UTF16", "UTF32"].iter().any(|wide| encoding.replace(['-', '_'], "").to_uppercase().starts_with(wide))
}

/// A file in which javac finds an error gets no tree, and the others are read again without it.
fn write_trees(original: &Original, javac: &mut Javac, compile: &JavaCompile, mut files: Vec<&Admitted>) -> Result<()> {
    let path_of = |file: &Admitted| original.workspace.tree().join(&file.source.path);
    let draft_of = |file: &Admitted| file.tree_file.with_extension("draft");
    while !files.is_empty() {
        let wanted: Vec<_> = files.iter().map(|file| (path_of(file), draft_of(file))).collect();
        let errors = javac.write_trees(compile, &wanted)?;
        let Some(first) = errors.first() else {
            for file in files {
                fs::rename(draft_of(file), &file.tree_file)?;
            }
            break;
        };
        let error_in = |file: &Admitted| errors.iter().find(|error| error.file == Some(path_of(file)));
        let is_of_all = files.iter().all(|file| error_in(file).is_none());
        for file in files.extract_if(.., |file| is_of_all || error_in(file).is_some()) {
            let CompileError { message, .. } = error_in(file).unwrap_or(first);
            let (path, message) = (&file.source.path, message.lines().next().unwrap_or_default());
            (original.events)(Event::Warning(format!(
                "javac cannot read {path} by itself, so it is not mutated: {message}"
            )));
        }
    }
    Ok(())
}

fn check_found_any(original: &Original, inventory: &Inventory) -> Result<(), Failure> {
    let holds = |named: &PathBuf, path: &String| Path::new(path).starts_with(named);
    let met = || inventory.mutated.keys().chain(inventory.skipped.values().flatten());
    let Some(named) = original.scope.named.iter().find(|named| !met().any(|path| holds(named, path))) else {
        return Ok(());
    };
    Err(Failure::usage(format!("the build compiles no Java source in {}", Path::new(".").join(named).display()))
        .help("name a source file, or a folder that holds one"))
}
