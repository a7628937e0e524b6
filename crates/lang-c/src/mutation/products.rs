//! Checksums of the objects, archives, libraries and programs that a build makes, without their mutated functions.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sievert_model::digest::digest;
use sievert_mutate::basis;
use sievert_project::compile::Compile;
use sievert_project::workspace::Workspace;
use sievert_sys::files;

/// By absolute path.
type Checksums = BTreeMap<PathBuf, u64>;

/// `rests` has, by compile, the checksum of its code apart from the mutated functions. `contents` has that of each file.
pub fn checksums(workspace: &Workspace, compiles: &[Compile], rests: &[u64], contents: &Checksums) -> Checksums {
    let build = Build { compiles, rests, contents, tree: workspace.tree().to_string_lossy().into_owned() };
    let mut products = build.objects();

    let is_made = |path: &PathBuf| {
        let name = path.strip_prefix(workspace.tree()).unwrap_or(path);
        !workspace.snapshot.has(name) || basis::content(&workspace.root.join(name)) != contents[path]
    };
    let archives: Vec<&PathBuf> = contents.keys().filter(|path| has_ending(path, "a") && is_made(path)).collect();
    let floating = build.floating_code(&products, &archives);
    for archive in archives {
        products.insert(archive.clone(), floating);
    }

    let linked = build.linked(&products, floating);
    products.extend(linked);
    products
}

struct Build<'a> {
    compiles: &'a [Compile],
    rests: &'a [u64],
    contents: &'a Checksums,
    tree: String,
}

impl Build<'_> {
    /// A path or a flag, as it is in a checkout at any place. Verdicts can then travel through a share.
    fn portable(&self, text: impl AsRef<OsStr>) -> String {
        text.as_ref().to_string_lossy().replace(&self.tree, "\0")
    }

    fn objects(&self) -> Checksums {
        let mut objects: BTreeMap<PathBuf, BTreeSet<u64>> = BTreeMap::new();
        for (compile, rest) in self.compiles.iter().zip(self.rests) {
            if compile.links() || !compile.objects.is_empty() {
                continue;
            }
            for path in compile.outputs() {
                objects.entry(path).or_default().insert(*rest);
            }
        }
        joined(objects)
    }

    /// The programs and shared libraries. `products` has the objects and archives.
    fn linked(&self, products: &Checksums, floating: u64) -> Checksums {
        let links = || self.compiles.iter().zip(self.rests).filter(|(compile, _)| compile.links());
        let all_linked: HashSet<PathBuf> = links().flat_map(|(link, _)| link.outputs()).collect();
        let checksum_of_input = |path: &PathBuf| match products.get(path) {
            Some(checksum) => Some(*checksum),
            // A library is a file of its own when a test runs, so it is no part of the programs that link with it.
            None if all_linked.contains(path) => None,
            None => self.contents.get(path).copied(),
        };
        let mut linked: BTreeMap<PathBuf, BTreeSet<u64>> = BTreeMap::new();
        for (link, rest) in links() {
            let paths = named_files(link).into_iter().chain(link.objects.clone());
            let inputs: Vec<_> = paths.map(|path| (checksum_of_input(&path), self.portable(path))).collect();
            let flags: Vec<_> = link.plain_flags().iter().map(|flag| self.portable(flag)).collect();
            let checksum = digest((rest, floating, flags, inputs));
            for path in link.outputs() {
                linked.entry(path).or_default().insert(checksum);
            }
        }
        joined(linked)
    }

    /// Covers the code that could be in any program, because it gets there by a way that no compiler's flags show: the
    /// objects that no link names or that an archive may hold, and those that the build did not compile.
    fn floating_code(&self, objects: &Checksums, made_archives: &[&PathBuf]) -> u64 {
        let links = self.compiles.iter().filter(|compile| compile.links());
        let named_by_a_link: HashSet<&PathBuf> = links.flat_map(|compile| &compile.objects).collect();
        let listings: Vec<Option<String>> = made_archives.iter().map(|path| members(path)).collect();
        let may_be_member = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            listings.iter().any(|listing| listing.as_ref().is_none_or(|listing| listing.contains(&*name)))
        };
        let own = objects.iter().filter(|(path, _)| !named_by_a_link.contains(path) || may_be_member(path));

        let is_foreign_object = |path: &PathBuf| has_ending(path, "o") && !objects.contains_key(path);
        let is_foreign_archive = |path: &PathBuf| has_ending(path, "a") && !made_archives.contains(&path);
        let foreign = self.contents.iter().filter(|(path, _)| is_foreign_object(path) || is_foreign_archive(path));
        let code: Vec<_> = own.chain(foreign).map(|(path, checksum)| (self.portable(path), checksum)).collect();
        let archives: Vec<_> = made_archives.iter().map(|path| self.portable(path)).collect();
        digest((code, archives, &listings))
    }
}

/// Several compiles may write one file, and then it has the checksum of them all.
fn joined(by_path: BTreeMap<PathBuf, BTreeSet<u64>>) -> Checksums {
    by_path.into_iter().map(|(path, checksums)| (path, digest(checksums))).collect()
}

/// The files that the flags of a link name, and those that its response files and linker scripts name in turn.
fn named_files(compile: &Compile) -> Vec<PathBuf> {
    let is_separator = |character: char| character.is_whitespace() || ",=()\"';".contains(character);
    let mut texts = compile.flags.clone();
    texts.extend(compile.objects.iter().filter_map(|path| script(path)));
    let mut named = Vec::new();
    while let Some(text) = texts.pop() {
        // A name can hold blanks, and can be joined to an option, as in `-Tlink.ld`.
        let words = text.split([',', '=']).chain(text.split(is_separator));
        let names = words.flat_map(|word| [word, word.trim_start_matches('@'), word.trim_start_matches("-T")]);
        // A word that leads to no file is no name of one.
        for path in names.filter_map(|name| compile.folder.join(name).canonicalize().ok()) {
            if !named.contains(&path) {
                texts.extend(script(&path));
                named.push(path);
            }
        }
    }
    named
}

/// The text of a file that a linker may read as a script or as more options.
fn script(path: &Path) -> Option<String> {
    let is_built = files::starts_with(path, &[files::ELF, b"!<arch>\n", b"!<thin>\n"]);
    if is_built || !path.is_file() {
        return None;
    }
    // If it cannot be read, its own checksum changes.
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// The names of the archive's members, as `ar` lists them. `None` if it cannot.
fn members(archive: &Path) -> Option<String> {
    let output = Command::new("ar").arg("t").arg(archive).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|end| end == ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_names_files_through_response_files_and_scripts() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        let files =
            [("options", "--version-script=map\n-Tmain.ld"), ("map", ""), ("main.ld", "INCLUDE more"), ("more", "")];
        for (name, text) in files.iter().chain(&[("unused", "")]) {
            fs::write(folder.join(name), text).unwrap();
        }
        let compile = Compile::parse(Path::new("cc"), &folder, ["a.o", "-Wl,@options"].map(String::from));
        let named: BTreeSet<PathBuf> = named_files(&compile).into_iter().filter(|path| path.is_file()).collect();
        assert_eq!(named, files.map(|(name, _)| folder.join(name)).into());
    }
}
