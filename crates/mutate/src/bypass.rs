//! The files of the user's own tree by which a build or a test would bypass the private copy, and so every mutant.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_project::compile::Compile;
use sievert_project::workspace::Workspace;
use sievert_sys::files;

use crate::analysis::Inventory;

/// The mutated sources, and the programs and libraries that the user has built from them. Any other file is the same
/// whichever mutant is in the copy. Paths are free of links.
pub(crate) fn files(workspace: &Workspace, inventory: &Inventory) -> Result<BTreeSet<PathBuf>> {
    let root = &workspace.root;
    let mut found: Vec<PathBuf> = inventory.mutated.keys().map(|path| root.join(path)).collect();

    let built = workspace.kept_tree("plain");
    let mut product_names: HashSet<OsString> = HashSet::new();
    for path in files::list(&built)?.into_keys() {
        // The copy keeps the time of each file that its build leaves alone.
        if modified(&built.join(&path)) != modified(&root.join(&path)) && is_linked_code(&built.join(&path)) {
            product_names.extend(path.file_name().map(OsString::from));
            found.push(root.join(path));
        }
    }
    // A product may also have been installed elsewhere in the tree.
    let has_products_name = |path: &&PathBuf| path.file_name().is_some_and(|name| product_names.contains(name));
    let namesakes = workspace.snapshot.entries.iter().filter(has_products_name).map(|path| root.join(path));
    found.extend(namesakes.filter(|path| is_linked_code(path)));

    for folder in workspace.snapshot.build_folders.iter().chain(&workspace.subject.build_dir) {
        // What Sievert cannot read, no test can.
        let entries = walkdir::WalkDir::new(root.join(folder)).into_iter().flatten();
        found.extend(entries.map(walkdir::DirEntry::into_path).filter(|path| is_linked_code(path)));
    }
    // What the user has not built does not exist.
    Ok(found.into_iter().filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_file()).collect())
}

fn modified(path: &Path) -> Option<std::time::SystemTime> {
    fs::symlink_metadata(path).and_then(|metadata| metadata.modified()).ok()
}

/// Whether it is a program or a library.
fn is_linked_code(path: &Path) -> bool {
    let is_object = path.extension().is_some_and(|end| end == "o");
    let is_file = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file());
    is_file && !is_object && files::starts_with(path, &[files::ELF, b"!<arch>", b"!<thin>"])
}

/// Refuses a build that links one of the `bypasses`, or an object of the user's own build.
pub(crate) fn check_links(
    workspace: &Workspace,
    compiles: &[Compile],
    bypasses: &BTreeSet<PathBuf>,
) -> Result<(), Failure> {
    let built = workspace.kept_tree("plain");
    let is_remade_object = |path: &Path| match path.strip_prefix(&workspace.root) {
        Ok(inside) if !path.starts_with(&workspace.store) => {
            let time = modified(&built.join(inside));
            time.is_some() && time != modified(path)
        }
        _ => false,
    };
    for compile in compiles.iter().filter(|compile| compile.links()) {
        let libraries = libraries(workspace, compile);
        let mut inputs = compile.objects.iter().chain(&libraries);
        if let Some(path) = inputs.find(|path| bypasses.contains(*path) || is_remade_object(path)) {
            return Err(refusal("links", path));
        }
    }
    Ok(())
}

/// The error for a build that `verb`, such as "links", a file of the user's own tree.
pub fn refusal(verb: &str, path: &Path) -> Failure {
    Failure::baseline(format!("the build {verb} {} in the project itself, not in Sievert's copy", path.display()))
        .detail("no mutant would get into what is built from it")
        .help("make the build use relative paths")
}

/// What the `-l` flags of a link find in the folders of its `-L` flags.
fn libraries(workspace: &Workspace, compile: &Compile) -> Vec<PathBuf> {
    let folders = compile.values_of("-L");
    let exists = |path: &PathBuf| match path.strip_prefix(workspace.tree()) {
        Ok(inside) => workspace.kept_tree("plain").join(inside).exists(),
        Err(_) => path.exists(),
    };
    let mut found = Vec::new();
    for name in compile.values_of("-l") {
        let files = match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        let mut candidates =
            folders.iter().flat_map(|folder| files.iter().map(move |file| compile.folder.join(folder).join(file)));
        found.extend(candidates.find(exists).and_then(|path| path.canonicalize().ok()));
    }
    found
}
