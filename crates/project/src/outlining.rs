//! The environment in which a build leaves an outline in each program and library: scripts named as the compilers,
//! which give each function and variable a section of its own, and as the linkers, which lead to `c::image::linker`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

use super::shims::{Compilers, find_program};

const LINKERS: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"];
const SECTIONS: &str = "-ffunction-sections -fdata-sections";

/// More flags for every compile. They come last, and so override the project's.
pub const FLAGS_VARIABLE: &str = "SIEVERT_FLAGS";

/// Writes the scripts under `home`, and returns the variables that lead a build to them.
pub fn install(home: &Path, compilers: &Compilers) -> Result<Vec<(String, Option<String>)>> {
    let (compiler_folder, linker_folder) = (home.join("compilers"), home.join("linkers"));
    let quoted = |path: &Path| anyhow::Ok(shlex::try_quote(&path.to_string_lossy())?.into_owned());
    for compiler in compilers.paths() {
        let is_clang =
            [compiler.to_owned(), compiler.canonicalize()?].iter().any(|it| it.to_string_lossy().contains("clang"));
        // Without optimisation, gcc would put all the strings of a file into one lump.
        let own = if is_clang { "-Qunused-arguments" } else { "-fmerge-constants" };
        // A compiler that is itself a wrapper looks for the next one on the path, and must not find this again.
        let script = format!(
            "PATH=${{PATH#{}:}} exec {} {SECTIONS} {own} \"$@\" ${FLAGS_VARIABLE}",
            quoted(&compiler_folder)?,
            quoted(compiler)?
        );
        write(&compiler_folder.join(compiler.file_name().unwrap_or_default()), &script)?;
    }
    let (sievert, folder) = (quoted(&std::env::current_exe()?)?, quoted(&linker_folder)?);
    for name in LINKERS.into_iter().filter(|name| find_program(name).is_some()) {
        write(&linker_folder.join(name), &format!("exec {sievert} __linker {folder} {name} \"$@\""))?;
    }
    let first = |name: &str, folder: &Path| {
        let rest = std::env::var(name).map(|rest| format!(":{rest}")).unwrap_or_default();
        (name.to_owned(), Some(format!("{}{rest}", folder.display())))
    };
    Ok(vec![first("PATH", &compiler_folder), first("COMPILER_PATH", &linker_folder)])
}

/// A compiler that looks newer would have everything built again.
fn write(path: &Path, command: &str) -> Result<()> {
    let script = format!("#!/bin/sh\n{command}\n");
    if fs::read_to_string(path).ok().as_ref() != Some(&script) {
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, script)?;
    }
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}
