//! Stands between the compiler and the linker, to read the objects of a link while even the temporary ones exist.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::inputs::{self, Input};
use super::objects;
use super::options::Options;

/// Runs the real linker called `name`, which is not the one in `shims`. Returns its exit status.
pub fn run(shims: &Path, name: &OsStr, arguments: &[OsString]) -> Result<u8> {
    // gcc lists there all the folders in which it looked.
    let folders = ["COMPILER_PATH", "PATH"].iter().flat_map(env::var_os).collect::<Vec<_>>();
    let mut candidates = folders.iter().flat_map(env::split_paths).filter(|it| it != shims).map(|it| it.join(name));
    let linker = candidates.find(|path| path.is_file()).with_context(|| format!("cannot find {}", name.display()))?;
    // An image with no outline counts as a whole, so a failure to make one costs only precision.
    let options = Options::parse(arguments).ok();

    let mut command = Command::new(&linker);
    if options.is_some() {
        // Asked twice, a linker names the members that it takes from archives.
        command.args(["--trace", "--trace"]);
    }
    command.args(arguments).stdin(Stdio::inherit()).stderr(Stdio::inherit());
    let linked = command.output().with_context(|| format!("cannot run {}", linker.display()))?;
    let status = linked.status.code().unwrap_or(1) as u8;
    let Some(options) = options else {
        io::stdout().write_all(&linked.stdout)?;
        return Ok(status);
    };
    let mut inputs = Vec::new();
    let mut is_understood = true;
    for line in String::from_utf8_lossy(&linked.stdout).lines() {
        match Input::named(line) {
            Some(input) => inputs.push(input),
            // Older versions of GNU ld start with the name of their emulation.
            None if line.contains(": mode elf") => {}
            None => {
                is_understood = false;
                writeln!(io::stdout(), "{line}")?;
            }
        }
    }
    if linked.status.success() && is_understood {
        let _ = describe(&options, &inputs);
    }
    Ok(status)
}

fn describe(options: &Options, inputs: &[Input]) -> Result<()> {
    // Not every linker names the scripts among its inputs.
    for file in &options.inputs {
        inputs::is_object(file)?;
    }
    ensure!(options.output.is_file(), "the output is a device");
    let outline = objects::outline(&fs::read(&options.output)?, &inputs::read(inputs)?, options)?;
    Ok(outline.append_to(&options.output)?)
}
