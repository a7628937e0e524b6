//! Answers a compile inside a test from its first result, while its command and every input are unchanged.
//!
//! Some makefiles compile each time that they test, which would cost every mutant a build. When the tests are first run
//! on the schemata, each of their compiles is traced, and its result is kept with the state of every path that it looked
//! at. Any doubt about a compile means that it is not kept, and so is made afresh.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::digest::{digest, key_of, shortened};
use sievert_sys::trace::{Access, Trace};
use sievert_sys::{content, files};

use crate::compile::Compile;

/// While this variable is set, compiles are kept.
pub const REMEMBER: &str = "SIEVERT_REMEMBER_COMPILES";

/// These differ between two runs of one test, and mean nothing to a compiler's result.
const PASSING_VARIABLES: [&str; 9] =
    [REMEMBER, "_", "SHLVL", "OLDPWD", "TMPDIR", "MAKEFLAGS", "GNUMAKEFLAGS", "MFLAGS", "MAKELEVEL"];
/// No test can change what is under these, so the many headers there need no checking.
const SYSTEM_FOLDERS: [&str; 9] = ["/usr", "/lib", "/lib32", "/lib64", "/bin", "/etc", "/proc", "/sys", "/dev"];
const RECORD: &str = "record.json";

/// One kept compile. Its outputs lie beside it, named by their positions.
#[derive(Serialize, Deserialize)]
struct KeptCompile {
    premises: Vec<Premise>,
    outputs: Vec<PathBuf>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

/// What the compiler found at a path.
#[derive(Serialize, Deserialize)]
struct Premise {
    path: PathBuf,
    was_read: bool,
    /// `None` if nothing was there.
    state: Option<u64>,
}

pub fn is_of_the_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder) || Path::new(folder).starts_with(path))
}

pub fn forget(home: &Path) -> Result<()> {
    files::remove(&memory_of(home))
}

fn memory_of(home: &Path) -> PathBuf {
    home.join("compiled")
}

/// One call of a compiler in the copy at `home`, and the results that are kept for such calls.
pub struct RememberedCall<'a> {
    home: &'a Path,
    compile: &'a Compile,
    arguments: &'a [OsString],
    /// It holds a folder for each result, since one command may meet different inputs.
    folder: PathBuf,
}

impl<'a> RememberedCall<'a> {
    /// `arguments` are those that the compiler really gets.
    pub fn new(home: &'a Path, compile: &'a Compile, arguments: &'a [OsString]) -> Self {
        let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        variables.retain(|name, _| !PASSING_VARIABLES.iter().any(|passing| name == passing));
        let folder = memory_of(home).join(key_of((&compile.compiler, &compile.folder, arguments, variables)));
        Self { home, compile, arguments, folder }
    }

    /// Does what the compiler did, if a kept result still holds. Returns whether one did.
    pub fn answer(&self) -> Result<bool> {
        let Ok(results) = fs::read_dir(&self.folder) else { return Ok(false) };
        for result in results {
            let folder = result?.path();
            // A result has its record only once it is whole.
            let Ok(json) = fs::read(folder.join(RECORD)) else { continue };
            let kept: KeptCompile = serde_json::from_slice(&json)?;
            if kept.premises.iter().all(Premise::holds) && kept.put_outputs(&folder).is_ok() {
                show(&kept.stdout, &kept.stderr)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A compile that reads its standard input has an input that no path shows.
    pub fn is_to_be_kept(&self) -> bool {
        let reads_stream = |word: &OsString| word == "-" || word.to_string_lossy().contains("/dev/");
        std::env::var_os(REMEMBER).is_some() && !self.arguments.iter().any(reads_stream)
    }

    /// Runs the compiler under the tracer, with `path` as its `PATH`, and keeps its result if that is safe.
    pub fn run_and_keep(&self, path: OsString) -> Result<ExitStatus> {
        fs::create_dir_all(&self.folder)?;
        let result = tempfile::tempdir_in(&self.folder)?;
        let trace_file = result.path().join("trace.json");
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("__trace").arg(&trace_file).arg("--").arg(&self.compile.compiler).args(self.arguments);
        let output = command.env("PATH", path).stdin(Stdio::null()).output()?;
        show(&output.stdout, &output.stderr)?;

        let trace: Option<Trace> = fs::read(&trace_file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        if output.status.success()
            && let Some(trace) = trace
            && let Some(premises) = self.premises(&trace)
        {
            for (position, path) in trace.outputs.iter().enumerate() {
                fs::copy(path, result.path().join(position.to_string()))?;
            }
            let kept = KeptCompile { premises, outputs: trace.outputs, stdout: output.stdout, stderr: output.stderr };
            fs::remove_file(trace_file)?;
            fs::write(result.keep().join(RECORD), serde_json::to_vec(&kept)?)?;
        }
        Ok(output.status)
    }

    /// All that the compile depended on. `None` if that is not known, or if it did more than write whole files.
    fn premises(&self, trace: &Trace) -> Option<Vec<Premise>> {
        let is_plain_output = |path: &PathBuf| trace.made.contains(path) && path.is_file() && !path.is_symlink();
        if !trace.gaps.is_empty() || !trace.outputs.iter().all(is_plain_output) {
            return None;
        }
        let products: Vec<PathBuf> = self.compile.outputs().collect();
        let mut premises = Vec::new();
        for input in &trace.inputs {
            let is_fixed = is_of_the_system(&input.path) && !input.path.starts_with(self.home);
            // A compiler looks at its product's path only to replace what is there, and its temporary files are gone.
            let is_own = products.contains(&input.path) || (input.is_touched && input.stamp.is_none());
            if is_fixed || is_own {
                continue;
            }
            let was_read = match input.access {
                Access::Output => continue,
                Access::Pass if !input.path.is_symlink() => continue,
                Access::Pass | Access::Look | Access::Mode => false,
                Access::Read | Access::Load => true,
                Access::List(_) | Access::Empty(_) | Access::Attributes(_) | Access::Unknown(_) => return None,
            };
            if input.is_touched || !input.is_unchanged() {
                return None;
            }
            premises.push(Premise { path: input.path.clone(), was_read, state: state_of(&input.path, was_read).ok()? });
        }
        Some(premises)
    }
}

impl KeptCompile {
    /// If this fails, the compiler runs after all, and says why.
    fn put_outputs(&self, folder: &Path) -> io::Result<()> {
        for (position, path) in self.outputs.iter().enumerate() {
            // A program that is running cannot be written to, and so is replaced, as a linker does it.
            if path.is_file() {
                fs::remove_file(path)?;
            }
            fs::copy(folder.join(position.to_string()), path)?;
        }
        Ok(())
    }
}

impl Premise {
    fn holds(&self) -> bool {
        state_of(&self.path, self.was_read).is_ok_and(|state| state == self.state)
    }
}

/// The type of what is at `path`, a link's text and, if it `was_read`, a file's bytes.
fn state_of(path: &Path, was_read: bool) -> io::Result<Option<u64>> {
    let metadata = match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        metadata => metadata?,
    };
    if metadata.is_dir() {
        return Ok(Some(digest("folder")));
    }
    let text = if metadata.is_symlink() { Some(fs::read_link(path)?) } else { None };
    let bytes = if was_read && metadata.is_file() { Some(shortened(content::hash_file(path)?)) } else { None };
    Ok(Some(digest((metadata.mode(), text, bytes))))
}

fn show(stdout: &[u8], stderr: &[u8]) -> io::Result<()> {
    io::stdout().write_all(stdout)?;
    io::stderr().write_all(stderr)
}
