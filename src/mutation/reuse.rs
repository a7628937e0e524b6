//! What a case's outcomes depend on.
//!
//! A suite's test may read anything, so any change to the project makes its outcomes stale. That would be too blunt
//! for cases, where writing the next input file is the normal way to work. Their outcomes outlive two kinds of change:
//! a new file, and a change to a file that a case took its input from. Even those count if the file is C code, if the
//! program or the case mentions its name, if the program can list folders or start programs, or if the original's output changes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::hash::{Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::equivalents;
use crate::model::case::{Behaviour, Case, CaseInput};
use crate::model::session::Session;
use crate::project::settings;
use crate::project::workspace::{Plain, Workspace};

const CODE: [&str; 11] = ["c", "h", "inc", "def", "cc", "cpp", "cxx", "hh", "hpp", "s", "S"];
/// A program that calls one of these can find a file without naming it, or start another program that reads any.
const FINDERS: &str = "opendir fdopendir scandir scandir64 glob glob64 ftw ftw64 nftw nftw64 fts_open wordexp \
                       system popen execl execle execlp execv execve execvp execvpe posix_spawn posix_spawnp";

#[derive(Default)]
pub struct Basis {
    /// Names the whole project and the program.
    project_key: String,
    /// Names the program, and the files that were there when its outcomes were first found.
    program_key: String,
    /// By name of a file or folder: the hash of all that is so named.
    by_name: HashMap<Vec<u8>, u64>,
}

/// Feeds `Hash` values to BLAKE3.
struct Digest(blake3::Hasher);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.finalize().as_bytes()[..8].iter().fold(0, |hash, byte| hash << 8 | u64::from(*byte))
    }
}

fn digest(value: impl Hash) -> Digest {
    let mut digest = Digest(blake3::Hasher::new());
    value.hash(&mut digest);
    digest
}

fn key(value: impl Hash) -> String {
    digest(value).0.finalize().to_string()
}

fn file_hash(path: &Path) -> Option<u64> {
    let file = path.is_file().then(|| fs::File::open(path).ok())??;
    Some(Digest(blake3::Hasher::new().update_reader(file).ok()?.clone()).finish())
}

fn bytes_hash(bytes: &[u8]) -> u64 {
    Digest(blake3::Hasher::new().update(bytes).clone()).finish()
}

pub fn input_key(input: &CaseInput) -> String {
    key(input)
}

/// The pieces of `text` that could be the name of a file.
fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let whole = text.split(|byte| b"\0\n\r/=".contains(byte));
    whole.chain(text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"._-+".contains(byte)))
}

impl Basis {
    /// Notes in `session` the files that its outcomes rest on.
    pub fn new(workspace: &Workspace, plain: &Plain, program: &Path, session: &mut Session) -> Self {
        let (root, tree, built) = (&workspace.root, workspace.tree(), workspace.kept("plain").join("tree"));
        let linked =
            plain.compiles.iter().filter(|compile| compile.links()).filter_map(|compile| compile.output.as_ref());
        let mut products: Vec<&Path> = linked.map(PathBuf::as_path).chain([program]).collect();
        products.iter_mut().for_each(|path| *path = path.strip_prefix(&tree).unwrap_or(path));
        products.sort();
        let binaries: Vec<Vec<u8>> =
            products.iter().map(|path| fs::read(built.join(path)).unwrap_or_default()).collect();

        let own = [Path::new(settings::FILE_NAME), Path::new(equivalents::FILE_NAME)];
        let unread = products.iter().copied().chain(own).chain(workspace.subject.cases.as_deref());
        let unread: HashSet<PathBuf> = unread.map(|path| root.join(path)).collect();
        let paths: Vec<&PathBuf> =
            workspace.snapshot.entries.iter().filter(|path| !unread.contains(&root.join(path))).collect();
        let files: BTreeMap<String, u64> = paths
            .into_par_iter()
            .filter_map(|path| Some((path.to_string_lossy().into_owned(), file_hash(&root.join(path))?)))
            .collect();
        let mut basis = Self { project_key: key((&workspace.key, program)), ..Self::default() };
        for (path, hash) in &files {
            for name in path.split('/') {
                let all = basis.by_name.entry(name.into()).or_default();
                *all = digest((*all, path, hash)).finish();
            }
        }

        let finders: HashSet<&[u8]> = FINDERS.split(' ').map(str::as_bytes).collect();
        let calls_finder = |name: &[u8]| finders.contains(name);
        let finds_files = binaries.iter().any(|bytes| !bytes.starts_with(b"\x7fELF") || names(bytes).any(calls_finder));
        let is_code = |path: &str| path.rsplit_once('.').is_some_and(|(_, end)| CODE.contains(&end));
        let counted: Vec<_> = files.iter().filter(|(path, _)| finds_files || is_code(path)).collect();
        let mut flags: Vec<_> = plain.compiles.iter().map(|compile| &compile.flags).collect();
        flags.sort();
        let mentioned: Vec<_> = binaries.iter().map(|bytes| basis.mentioned_in(bytes)).collect();
        let program_key = key((&workspace.setup_key, program, flags, &binaries, counted, mentioned));

        // A file that Sievert's own output goes to is empty at first.
        let inputs = session.cases.iter().map(|case| &case.input);
        let copied = inputs.flat_map(|input| input.files.iter().map(|(_, bytes)| bytes).chain([&input.stdin]));
        let replaceable: HashSet<u64> = copied.map(|bytes| bytes_hash(bytes)).chain([bytes_hash(b"")]).collect();
        let is_intact = |(path, hash): (&String, &u64)| files.get(path) == Some(hash) || replaceable.contains(hash);
        let is_unused = session.tests.iter().all(|test| test.column.outcomes().is_empty());
        if is_unused || session.state.program_key != program_key || !session.files.iter().all(is_intact) {
            session.files = files;
        }
        basis.program_key = key((&program_key, &session.files));
        session.state.program_key = program_key;
        basis
    }

    fn mentioned_in<'a>(&self, text: &'a [u8]) -> BTreeMap<&'a [u8], u64> {
        names(text).filter_map(|name| Some((name, *self.by_name.get(name)?))).collect()
    }

    /// The project's files that the case mentions but does not bring along, and those outside that it names in full.
    fn named_files(&self, input: &CaseInput) -> u64 {
        let texts = input.args.iter().map(String::as_bytes).chain([&input.stdin[..]]);
        let texts = texts.chain(input.files.iter().map(|(_, bytes)| &bytes[..]));
        let mut inside: BTreeMap<&[u8], u64> = texts.flat_map(|text| self.mentioned_in(text)).collect();
        for path in input.files.iter().map(|(path, _)| path) {
            inside.remove(path.file_name().map_or(&[][..], OsStr::as_bytes));
        }
        let outside = input.args.iter().flat_map(|arg| arg.split('=')).filter(|part| part.starts_with('/'));
        digest((inside, outside.map(|path| file_hash(Path::new(path))).collect::<Vec<_>>())).finish()
    }

    /// While this is the same, the original need not be run on `input` again.
    pub fn behaviour_key(&self, input: &CaseInput) -> String {
        key((&self.project_key, self.named_files(input)))
    }

    /// While this is the same, the case's outcomes hold.
    pub fn outcomes_key(&self, case: &Case, judging: &str) -> String {
        let expected = case.original.as_ref().map(Behaviour::observable);
        key((&self.program_key, judging, &case.input, self.named_files(&case.input), expected))
    }
}
