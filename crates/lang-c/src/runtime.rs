//! Compiles the runtime of `runtime/` with the project's own compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

const FILES: [(&str, &str); 4] = [
    ("control.h", include_str!("../runtime/control.h")),
    ("prelude.h", include_str!("../runtime/prelude.h")),
    ("runtime.c", include_str!("../runtime/runtime.c")),
    ("replay.c", include_str!("../runtime/replay.c")),
];

/// What the links of a schema build must add.
pub struct Objects {
    pub everywhere: PathBuf,
    pub in_programs: PathBuf,
}

const FOLDER: &str = "runtime";

impl Objects {
    pub fn in_copy(home: &Path) -> Self {
        Self { everywhere: home.join(FOLDER).join("runtime.o"), in_programs: home.join(FOLDER).join("replay.o") }
    }
}

/// Makes the `Objects` of the copy at `home`. `flags` are those of one of the project's compiles; only the
/// choice of target is taken from them.
pub fn build(compiler: &Path, flags: &[String], sites: u32, control_file: &Path, home: &Path) -> Result<()> {
    let folder = &home.join(FOLDER);
    fs::create_dir_all(folder)?;
    for (name, text) in FILES {
        fs::write(folder.join(name), text)?;
    }
    let is_target = |flag: &&String| {
        ["-m32", "-m64", "-mx32", "--target=", "--sysroot="].iter().any(|start| flag.starts_with(start))
    };
    let octal: String =
        control_file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    let compile = |source: &&str| {
        let output = Command::new(compiler)
            .args(flags.iter().filter(is_target))
            .args(["-std=gnu99", "-O1", "-fPIC", "-fno-stack-protector", "-pipe", "-w", "-c", "-x", "c", source])
            .args([format!("-DSIEVERT_CONTROL=\"{octal}\""), format!("-DSIEVERT_SITES={}", sites.max(1))])
            .current_dir(folder)
            .output()
            .with_context(|| format!("cannot run {}", compiler.display()))?;
        ensure!(
            output.status.success(),
            "Sievert's runtime does not compile: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    };
    ["runtime.c", "replay.c"].par_iter().try_for_each(compile)
}
