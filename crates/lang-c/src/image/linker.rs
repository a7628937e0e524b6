//! Stands between the compiler and the linker, to read the objects of a link while even the temporary ones exist.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sievert_model::failure::Failure;

use super::inputs::{self, LinkInput};
use super::objects;
use super::options::LinkOptions;

/// Runs the real linker called `name`, which is not the one in `shims`. Returns its exit status.
pub fn run(shims: &Path, name: &OsStr, arguments: &[OsString]) -> Result<u8> {
    let linker = find_linker(shims, name)?;
    // An image with no outline counts as a whole, so a failure to make one costs only precision.
    let options =
        LinkOptions::parse(arguments).inspect_err(|error| tracing::debug!("no outline is made: {error:#}")).ok();

    let mut command = Command::new(&linker);
    if options.is_some() {
        // Asked twice, a linker names the members that it takes from archives.
        command.args(["--trace", "--trace"]);
    }
    command.args(arguments).stdin(Stdio::inherit()).stderr(Stdio::inherit());
    tracing::info!("running the linker {}", linker.display());
    let linked = command.output().with_context(|| format!("cannot run {}", linker.display()))?;
    let status = linked.status.code().unwrap_or(1) as u8;
    let Some(options) = options else {
        io::stdout().write_all(&linked.stdout)?;
        return Ok(status);
    };
    if let Some(inputs) = read_trace(&String::from_utf8_lossy(&linked.stdout))?
        && linked.status.success()
        && let Err(error) = append_outline(&options, &inputs)
    {
        tracing::debug!("{} gets no outline: {error:#}", options.output.display());
    }
    Ok(status)
}

fn find_linker(shims: &Path, name: &OsStr) -> Result<PathBuf, Failure> {
    // gcc lists in COMPILER_PATH all the folders in which it looked.
    let search_paths: Vec<OsString> = ["COMPILER_PATH", "PATH"].iter().flat_map(env::var_os).collect();
    let folders = search_paths.iter().flat_map(env::split_paths).filter(|folder| folder != shims);
    folders.map(|folder| folder.join(name)).find(|path| path.is_file()).ok_or_else(|| {
        Failure::usage(format!("cannot find {}", name.display())).help("install that linker, or put it on the PATH")
    })
}

/// The inputs that the linker has named, or `None` if it has printed anything else. That is passed on.
fn read_trace(output: &str) -> io::Result<Option<Vec<LinkInput>>> {
    let mut inputs = Vec::new();
    let mut is_understood = true;
    for line in output.lines() {
        match LinkInput::named(line) {
            Some(input) => inputs.push(input),
            // Older versions of GNU ld start with the name of their emulation.
            None if line.contains(": mode elf") => {}
            None => {
                is_understood = false;
                writeln!(io::stdout(), "{line}")?;
            }
        }
    }
    Ok(is_understood.then_some(inputs))
}

fn append_outline(options: &LinkOptions, inputs: &[LinkInput]) -> Result<()> {
    // This fails on a linker script, which not every linker names among its inputs.
    for file in &options.inputs {
        inputs::is_object(file)?;
    }
    ensure!(options.output.is_file(), "the output is a device");
    let outline = objects::outline(&fs::read(&options.output)?, &inputs::read(inputs)?, options)?;
    Ok(outline.append_to(&options.output)?)
}
