//! The environment in which a build leaves an *outline* in each program and library: a checksum of each function.
//!
//! Scripts named as the compilers give each function and variable a section of its own. Scripts named as the linkers
//! lead to `sievert __linker`, which hashes those sections.

use std::path::Path;

use anyhow::Result;

use crate::shims::{Compilers, find_program, quoted, write_script};

const LINKERS: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"];
const SECTIONS: &str = "-ffunction-sections -fdata-sections";

/// More flags for every compile. They come last, and so override the project's.
pub const FLAGS_VARIABLE: &str = "SIEVERT_FLAGS";

/// Writes the scripts under `home`, and returns the variables that lead a build to them.
pub fn install(home: &Path, compilers: &Compilers) -> Result<Vec<(String, Option<String>)>> {
    let compiler_scripts = home.join("compilers");
    for compiler in compilers.paths() {
        write_compiler_script(&compiler_scripts, compiler)?;
    }
    let linker_scripts = home.join("linkers");
    for name in LINKERS {
        if find_program(name).is_some() {
            write_linker_script(&linker_scripts, name)?;
        }
    }
    Ok(vec![put_first("PATH", &compiler_scripts), put_first("COMPILER_PATH", &linker_scripts)])
}

fn write_compiler_script(folder: &Path, compiler: &Path) -> Result<()> {
    let names_clang = |path: &Path| path.to_string_lossy().contains("clang");
    let is_clang = names_clang(&compiler.canonicalize()?) || names_clang(compiler);
    // Without optimisation, gcc would put all the strings of a file into one lump.
    let own_flag = if is_clang { "-Qunused-arguments" } else { "-fmerge-constants" };
    // A compiler that is itself a wrapper looks for the next one on the path, and must not find this again.
    let leave_path = format!("PATH=${{PATH#{}:}}", quoted(folder)?);
    let command = format!("{leave_path} exec {} {SECTIONS} {own_flag} \"$@\" ${FLAGS_VARIABLE}", quoted(compiler)?);
    write_script(&folder.join(compiler.file_name().unwrap_or_default()), &command)
}

fn write_linker_script(folder: &Path, name: &str) -> Result<()> {
    let sievert = quoted(&std::env::current_exe()?)?;
    write_script(&folder.join(name), &format!("exec {sievert} __linker {} {name} \"$@\"", quoted(folder)?))
}

/// The change that puts `folder` first in a variable that lists folders.
fn put_first(variable: &str, folder: &Path) -> (String, Option<String>) {
    let value = match std::env::var(variable) {
        Ok(rest) => format!("{}:{rest}", folder.display()),
        Err(_) => folder.display().to_string(),
    };
    (variable.to_owned(), Some(value))
}
