//! Stands between the compiler and the linker, to read the objects of a link while even the temporary ones exist.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use object::read::archive::ArchiveFile;

use super::objects;
use crate::model::record::Checksum;

/// With these, the linker binds names otherwise than the objects say, or makes no image.
const UNFOLLOWED: [&str; 6] = ["-T", "--script", "--defsym", "-defsym", "--relocatable", "--just-symbols"];

/// Runs the real linker called `name`, which is not the one in `shims`. Returns its exit status.
pub fn run(shims: &Path, name: &OsStr, arguments: &[OsString]) -> Result<u8> {
    // gcc lists there all the folders in which it looked.
    let folders = ["COMPILER_PATH", "PATH"].iter().flat_map(env::var_os).collect::<Vec<_>>();
    let mut candidates = folders.iter().flat_map(env::split_paths).filter(|it| it != shims).map(|it| it.join(name));
    let linker = candidates.find(|path| path.is_file()).with_context(|| format!("cannot find {}", name.display()))?;
    let words = expanded(arguments);
    let is_followed = |word: &String| word != "-r" && !UNFOLLOWED.iter().any(|option| word.starts_with(option));
    let output =
        words.iter().rposition(|word| word == "-o").map_or(Some("a.out"), |at| words.get(at + 1).map(|it| &**it));
    let is_link = words.iter().any(|word| word.ends_with(".o")) && words.iter().all(is_followed);

    let mut command = Command::new(&linker);
    // Asked twice, a linker names the members that it takes from archives.
    command.args(is_link.then_some(["--trace", "--trace"]).iter().flatten()).args(arguments).stderr(Stdio::inherit());
    let linked =
        command.stdin(Stdio::inherit()).output().with_context(|| format!("cannot run {}", linker.display()))?;
    let mut inputs = Vec::new();
    for line in String::from_utf8_lossy(&linked.stdout).lines() {
        match Input::named(line).filter(|_| is_link) {
            Some(input) => inputs.push(input),
            None => writeln!(io::stdout(), "{line}")?,
        }
    }
    if let Some(output) = output.filter(|_| is_link && linked.status.success()) {
        // An image with no outline counts as a whole, so a failure here costs only precision.
        let _ = describe(Path::new(output), &inputs, options(&words, &inputs, output));
    }
    Ok(linked.status.code().unwrap_or(1) as u8)
}

fn expanded(arguments: &[OsString]) -> Vec<String> {
    let from_file = |word: &str| shlex::split(&fs::read_to_string(word.strip_prefix('@')?).ok()?);
    let words = arguments.iter().map(|argument| argument.to_string_lossy().into_owned());
    words.flat_map(|word| from_file(&word).unwrap_or(vec![word])).collect()
}

struct Input {
    file: PathBuf,
    member: Option<String>,
}

impl Input {
    /// GNU ld writes `(libx.a)y.o`, and the others `libx.a(y.o)`.
    fn named(line: &str) -> Option<Self> {
        let line = line.strip_prefix("trace: ").unwrap_or(line);
        let gnu = line.strip_prefix('(').and_then(|rest| rest.rsplit_once(')'));
        let other = line.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
        let members = gnu.into_iter().chain(other).map(|(file, member)| (file, Some(member.to_owned())));
        let mut readings = [(line, None)].into_iter().chain(members);
        readings.find(|(file, _)| Path::new(file).is_file()).map(|(file, member)| Self { file: file.into(), member })
    }
}

/// The options of the link. What they say of inputs and outputs shows in the objects.
fn options(words: &[String], inputs: &[Input], output: &str) -> Checksum {
    let is_input = |word: &str| inputs.iter().any(|input| input.file == Path::new(word)) || word.ends_with(".a");
    let is_incidental =
        |word: &str| ["-plugin", "-L", "-l", "--dependency-file", "-Map"].iter().any(|it| word.starts_with(it));
    let kept = words.iter().filter(|word| *word != output && !is_input(word) && !is_incidental(word));
    Checksum::of_parts(kept.map(|word| {
        // Such as a version script.
        let named = word.rsplit('=').next().map(Path::new).filter(|path| path.is_file() && !word.contains(".so"));
        named.and_then(|path| fs::read(path).ok()).unwrap_or(word.clone().into_bytes())
    }))
}

fn describe(output: &Path, inputs: &[Input], options: Checksum) -> Result<()> {
    let mut objects = Vec::new();
    let mut archive = (Path::new(""), Vec::new());
    for Input { file, member } in inputs {
        let Some(wanted) = member else {
            let is_archive = crate::process::files::starts_with(file, &[b"!<arch>\n", b"!<thin>\n"]);
            let is_library = file.file_name().is_some_and(|name| is_shared(&name.to_string_lossy()));
            objects.extend((!is_archive && !is_library).then(|| fs::read(file)).transpose()?);
            continue;
        };
        if archive.0 != file {
            archive = (file, fs::read(file)?);
        }
        let (bytes, before) = (&archive.1[..], objects.len());
        for member in ArchiveFile::parse(bytes)?.members() {
            let member = member?;
            let name = String::from_utf8_lossy(member.name());
            if member.is_thin() && Path::new(&*name).file_name() == Path::new(wanted).file_name() {
                objects.push(fs::read(file.with_file_name(&*name))?);
            } else if name == *wanted {
                objects.push(member.data(bytes)?.to_vec());
            }
        }
        anyhow::ensure!(objects.len() > before, "{} has no {wanted}", file.display());
    }
    anyhow::ensure!(output.is_file(), "the output is a device");
    Ok(objects::outline(&fs::read(output)?, &objects, options)?.append_to(output)?)
}

/// A shared library, or the script that stands for one.
fn is_shared(name: &str) -> bool {
    name.ends_with(".so") || name.rsplit_once(".so.").is_some_and(|(_, version)| !version.ends_with(".o"))
}
