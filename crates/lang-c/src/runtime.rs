//! Compiles the runtime of `runtime/` with the project's own compiler.

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sievert_model::digest::key_of;

const FILES: [(&str, &str); 6] = [
    ("control.h", include_str!("../runtime/control.h")),
    ("parts.h", include_str!("../runtime/parts.h")),
    ("prelude.h", include_str!("../runtime/prelude.h")),
    ("runtime.c", include_str!("../runtime/runtime.c")),
    ("replay.c", include_str!("../runtime/replay.c")),
    ("settings.c", include_str!("../runtime/settings.c")),
];

const OPTIONS: [&str; 6] = ["-std=gnu99", "-O1", "-fPIC", "-fno-stack-protector", "-pipe", "-w"];
/// How the flags that choose a target start.
const TARGET_FLAGS: [&str; 5] = ["-m32", "-m64", "-mx32", "--target=", "--sysroot="];

/// Names a folder in which compiled runtimes are kept. It is for Sievert's own tests, which make hundreds of builds.
const CACHE_VARIABLE: &str = "SIEVERT_RUNTIME_CACHE";

/// What the links of a schema build must add.
pub struct RuntimeObjects {
    pub everywhere: PathBuf,
    pub in_programs: PathBuf,
}

const FOLDER: &str = "runtime";

impl RuntimeObjects {
    pub fn in_copy(home: &Path) -> Self {
        Self { everywhere: home.join(FOLDER).join("runtime.o"), in_programs: home.join(FOLDER).join("replay.o") }
    }
}

/// A checksum of the runtime's sources. A build that another runtime is linked into cannot take new schemata.
pub fn revision() -> String {
    key_of(FILES.map(|(_, text)| text))
}

/// The header that every schema starts with, in the copy at `home`.
pub fn prelude_in_copy(home: &Path) -> PathBuf {
    home.join(FOLDER).join("prelude.h")
}

/// Makes the `Objects` of the copy at `home`. `flags` are those of one of the project's compiles; only the
/// choice of target is taken from them.
pub fn build(compiler: &Path, flags: &[String], sites: u32, control_file: &Path, home: &Path) -> Result<()> {
    let folder = &home.join(FOLDER);
    fs::create_dir_all(folder)?;
    for (name, text) in FILES {
        fs::write(folder.join(name), text)?;
    }
    let is_target = |flag: &&String| TARGET_FLAGS.iter().any(|start| flag.starts_with(start));
    let compiler = Compiler { program: compiler, target: flags.iter().filter(is_target).collect(), folder };

    let octal: String =
        control_file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    let control = &format!("-DSIEVERT_CONTROL=\"{octal}\"");
    let sites = &format!("-DSIEVERT_SITES={}", sites.max(1));

    if let Some(cache) = env::var_os(CACHE_VARIABLE) {
        fs::copy(compiler.cached("replay.c", cache.as_ref())?, folder.join("replay.o"))?;
        fs::copy(compiler.cached("runtime.c", cache.as_ref())?, folder.join("unset.o"))?;
        let join = ["-r", "-nostdlib", "-o", "runtime.o", "unset.o", control, sites, "-x", "c", "settings.c"];
        return compiler.run(&join);
    }
    let (runtime, replay) = rayon::join(
        || compiler.run(&["-c", "-x", "c", "-include", "settings.c", control, sites, "runtime.c"]),
        || compiler.run(&["-c", "-x", "c", "replay.c"]),
    );
    runtime.and(replay)
}

/// The project's compiler, at work in the folder with the runtime's sources.
struct Compiler<'a> {
    program: &'a Path,
    target: Vec<&'a String>,
    folder: &'a Path,
}

impl Compiler<'_> {
    fn run(&self, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new(self.program);
        command.args(&self.target).args(OPTIONS).args(arguments).current_dir(self.folder);
        let output = command.output().with_context(|| format!("cannot run {}", self.program.display()))?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "Sievert's runtime does not compile: {said}");
        Ok(())
    }

    /// Returns the object of `source` in the folder `cache`, and compiles it first if it is not there.
    fn cached(&self, source: &str, cache: &Path) -> Result<PathBuf> {
        let texts = FILES.map(|(_, text)| text);
        let compiler_size = fs::metadata(self.program)?.len();
        let object = cache.join(key_of(((source, texts, OPTIONS), (self.program, compiler_size, &self.target))));
        if !object.exists() {
            self.run(&["-c", "-x", "c", source, "-o", "new.o"])?;
            // Other runs may look at any moment, so the object is moved into place whole.
            let partial = object.with_extension(process::id().to_string());
            fs::create_dir_all(cache)?;
            fs::copy(self.folder.join("new.o"), &partial)?;
            fs::rename(&partial, &object)?;
        }
        Ok(object)
    }
}
