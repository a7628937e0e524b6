//! Sums up the built project as checksums: one for each mutated function, and one for each file that a run could use.
//!
//! The checksum of a program, library or object leaves out the mutated functions in it, so an edit to one of them
//! changes only what the runs that entered it depend on.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::analysis::Analysis;
use sievert_lang_c::preprocessed::{Function, Meaning};
use sievert_model::digest::{digest, shortened};
use sievert_project::compile::Compile;
use sievert_project::workspace::Workspace;
use sievert_sys::files;

pub struct Present {
    /// By `key`.
    pub functions: BTreeMap<String, u64>,
    /// By path in the copy.
    pub files: BTreeMap<String, u64>,
}

/// Names a function within the project.
pub fn key(path: &str, function: &str) -> String {
    format!("{path}:{function}")
}

/// The copy must be at its home.
pub fn present(workspace: &Workspace, compiles: &[Compile], analysis: &Analysis) -> Result<Present> {
    let tree = workspace.tree();
    let paths: Vec<PathBuf> = files::list(&tree)?.into_keys().map(|path| tree.join(path)).collect();
    let checksums: BTreeMap<PathBuf, u64> = paths.into_par_iter().map(|path| (path.clone(), content(&path))).collect();
    let (functions, rests) = code_checksums(workspace, compiles, analysis);
    let products = Products { workspace, compiles, rests, contents: &checksums }.checksums();
    let mut files = BTreeMap::new();
    for (path, content) in &checksums {
        let name = path.strip_prefix(&tree)?.to_string_lossy().into_owned();
        let mode = fs::symlink_metadata(path).with_context(|| format!("cannot read {}", path.display()))?.mode();
        let checksum = with_mode(*products.get(path).unwrap_or(content), mode);
        // Names that are not UTF-8 can read alike.
        files.entry(name).and_modify(|known| *known = digest((*known, checksum))).or_insert(checksum);
    }
    Ok(Present { functions, files })
}

/// The bits of a file's checksum that hold its type, as they do in a mode.
const TYPE: u64 = libc::S_IFMT as u64;

/// `stat` shows every bit of a mode, and a listing shows the type.
fn with_mode(content: u64, mode: u32) -> u64 {
    digest((content, mode)) & !TYPE | u64::from(mode) & TYPE
}

/// What the listing of its folder shows of a file with this checksum in [`Present::files`].
pub fn file_type(checksum: u64) -> u64 {
    checksum & TYPE
}

/// Of a file's bytes and the right to run it, or of a link's text.
pub fn content(path: &Path) -> u64 {
    // What cannot be read may have changed in any way, so it is never the same twice.
    read_content(path).unwrap_or_else(|_| fastrand::u64(..))
}

fn read_content(path: &Path) -> io::Result<u64> {
    let metadata = fs::symlink_metadata(path)?;
    let mut bytes = None;
    if metadata.is_file() {
        let hash = blake3::Hasher::new().update_reader(File::open(path)?)?.finalize();
        bytes = Some((metadata.mode() & 0o100, Some(shortened(hash))));
    }
    let text = if metadata.is_symlink() { Some(fs::read_link(path)?) } else { None };
    Ok(digest((bytes, text)))
}

/// The checksums of the mutated functions and, by compile, of all its other code.
fn code_checksums(
    workspace: &Workspace,
    compiles: &[Compile],
    analysis: &Analysis,
) -> (BTreeMap<String, u64>, Vec<u64>) {
    // What these flags do shows in the preprocessed text.
    let is_visible = |flag: &String| flag.len() > 2 && (flag.starts_with("-D") || flag.starts_with("-I"));
    let flags =
        |compile: &Compile| digest(compile.plain_flags().iter().filter(|flag| !is_visible(flag)).collect::<Vec<_>>());
    let flags: Vec<u64> = compiles.iter().map(flags).collect();
    let meanings = || analysis.units.iter().filter_map(|unit| Some((unit, unit.meaning.as_ref()?)));

    // By function: each way in which it is compiled, with the first unit that does so.
    let mut variants: BTreeMap<String, BTreeMap<u64, _>> = BTreeMap::new();
    let mut definers: HashMap<&str, BTreeSet<Option<&str>>> = HashMap::new();
    for (unit, Meaning { functions, foreign, .. }) in meanings() {
        for Function { path, name, checksum, is_external, .. } in functions {
            let identity = (&unit.source, &compiles[unit.compile].output);
            let first = variants.entry(key(path, name)).or_default().entry(digest((checksum, flags[unit.compile])));
            first.and_modify(|first| *first = identity.min(*first)).or_insert(identity);
            definers.entry(name).or_default().extend(is_external.then_some(Some(path.as_str())));
        }
        foreign.iter().for_each(|name| _ = definers.entry(name).or_default().insert(None));
    }

    let weak: HashSet<&String> = meanings().flat_map(|(_, meaning)| &meaning.weak).collect();

    let mut rests = vec![0; compiles.len()];
    for unit in &analysis.units {
        let rest = unit.meaning.as_ref().filter(|meaning| !meaning.includes_binary).map(|meaning| {
            // The functions' checksums tell neither which variant a unit has, nor that it takes another's place.
            let particular = |function: &Function| {
                let variants = &variants[&key(&function.path, &function.name)];
                let variant = (variants.len() > 1).then(|| variants[&digest((function.checksum, flags[unit.compile]))]);
                // A weak reference may have found nothing before, and a weak definition gives way to a strong one.
                let has_rival = definers[function.name.as_str()].len() > 1 || weak.contains(&function.name);
                let competes = function.is_external && has_rival;
                let is_weak = meaning.weak.contains(&function.name);
                (variant.is_some() || competes).then(|| digest((&function.name, variant, is_weak)))
            };
            (meaning.rest, meaning.functions.iter().filter_map(particular).collect::<BTreeSet<_>>())
        });
        rests[unit.compile] = digest((rests[unit.compile], flags[unit.compile], rest.ok_or(&workspace.key)));
    }

    // A mutant's id counts the words of its function as they are written, so those matter too.
    let mut written: HashMap<String, BTreeSet<u64>> = HashMap::new();
    for (path, subject) in &analysis.files {
        for (name, _, words) in subject.views.iter().flat_map(|view| view.functions()) {
            written.entry(key(path, name)).or_default().insert(digest(words.collect::<Vec<_>>().join(&b' ')));
        }
    }
    let checksum = |(key, variants): (String, BTreeMap<u64, _>)| {
        let checksum = digest((variants.into_keys().collect::<Vec<_>>(), written.get(&key)));
        (key, checksum)
    };
    (variants.into_iter().map(checksum).collect(), rests)
}

struct Products<'a> {
    workspace: &'a Workspace,
    compiles: &'a [Compile],
    /// By compile.
    rests: Vec<u64>,
    contents: &'a BTreeMap<PathBuf, u64>,
}

impl Products<'_> {
    /// For each object, archive, library and program that the build makes.
    fn checksums(&self) -> BTreeMap<PathBuf, u64> {
        let compiles = || self.compiles.iter().zip(&self.rests);
        let mut objects: BTreeMap<PathBuf, BTreeSet<u64>> = BTreeMap::new();
        for (compile, rest) in compiles().filter(|(compile, _)| !compile.links() && compile.objects.is_empty()) {
            outputs(compile).for_each(|path| _ = objects.entry(path).or_default().insert(*rest));
        }
        let mut products: BTreeMap<PathBuf, u64> =
            objects.into_iter().map(|(path, rests)| (path, digest(rests))).collect();
        let archives = self.contents.keys().filter(|path| has_ending(path, "a") && !self.is_users(path));
        let archives: Vec<&PathBuf> = archives.collect();
        let floating = self.floating(&products, &archives);
        products.extend(archives.into_iter().map(|path| (path.clone(), floating)));

        // A library is a file of its own when a test runs, so it is no part of the programs that link with it.
        let links = || compiles().filter(|(compile, _)| compile.links());
        let mut linked: BTreeMap<PathBuf, BTreeSet<u64>> =
            links().flat_map(|(compile, _)| outputs(compile)).map(|path| (path, BTreeSet::new())).collect();
        for (compile, rest) in links() {
            let inputs = named_files(compile).into_iter().chain(compile.objects.clone());
            let input = |path: PathBuf| {
                let checksum = products.get(&path).or(self.contents.get(&path).filter(|_| !linked.contains_key(&path)));
                (checksum.copied(), path)
            };
            let checksum = digest((rest, floating, compile.plain_flags(), inputs.map(input).collect::<Vec<_>>()));
            outputs(compile).for_each(|path| _ = linked.entry(path).or_default().insert(checksum));
        }
        products.extend(linked.into_iter().map(|(path, checksums)| (path, digest(checksums))));
        products
    }

    fn is_users(&self, path: &Path) -> bool {
        let relative = path.strip_prefix(self.workspace.tree()).unwrap_or(path);
        self.workspace.snapshot.has(relative) && content(&self.workspace.root.join(relative)) == self.contents[path]
    }

    /// Covers the code that could be in any program, because it gets there by a way that no compiler's flags show.
    fn floating(&self, objects: &BTreeMap<PathBuf, u64>, archives: &[&PathBuf]) -> u64 {
        let links = self.compiles.iter().filter(|compile| compile.links());
        let direct: HashSet<&PathBuf> = links.flat_map(|compile| &compile.objects).collect();
        let listings: Vec<Option<String>> = archives.iter().map(|path| members(path)).collect();
        let is_member = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            listings.iter().any(|listing| listing.as_ref().is_none_or(|listing| listing.contains(&*name)))
        };
        let known = objects.iter().filter(|(path, _)| !direct.contains(path) || is_member(path));
        let is_foreign = |path: &PathBuf| {
            has_ending(path, "o") && !objects.contains_key(path) || has_ending(path, "a") && !archives.contains(&path)
        };
        let foreign = self.contents.iter().filter(|(path, _)| is_foreign(path));
        digest((known.chain(foreign).collect::<Vec<_>>(), archives, &listings))
    }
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

fn members(archive: &Path) -> Option<String> {
    let output = Command::new("ar").arg("t").arg(archive).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|end| end == ending)
}

fn outputs(compile: &Compile) -> impl Iterator<Item = PathBuf> {
    let unnamed = |(source, _): &(PathBuf, _)| Some(compile.folder.join(source.file_name()?).with_extension("o"));
    let paths: Vec<PathBuf> = match &compile.output {
        Some(output) => vec![output.clone()],
        None if compile.links() => vec![compile.folder.join("a.out")],
        None => compile.sources.iter().filter_map(unnamed).collect(),
    };
    paths.into_iter().map(|path| path.canonicalize().unwrap_or(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_read_is_never_the_same_twice() {
        let unreadable = Path::new("/proc/self/mem");
        assert_ne!(content(unreadable), content(unreadable));
    }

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
