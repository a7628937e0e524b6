//! The program that the kernel starts in order to run another. It opens that with no system call to see.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache};

/// How much of a script's first line the kernel reads.
const FIRST_LINE: u64 = 256;

/// What a script's first line names, or a program's dynamic loader. `program` is a regular file.
pub fn of(program: &Path) -> io::Result<Option<PathBuf>> {
    let mut file = File::open(program)?;
    let mut start = Vec::with_capacity(FIRST_LINE as usize);
    file.by_ref().take(FIRST_LINE).read_to_end(&mut start)?;
    if let Some(line) = start.strip_prefix(b"#!") {
        let line = line.split(|byte| matches!(byte, b'\n' | 0)).next().unwrap_or(line);
        let name = line.split(|byte| matches!(byte, b' ' | b'\t')).find(|word| !word.is_empty());
        return Ok(name.map(|name| OsStr::from_bytes(name).into()));
    }
    file.rewind()?;
    Ok(loader(&ReadCache::new(file)))
}

/// `None` for a static program, and for what is no program of 64 bits. The kernel refuses that, or else the filter
/// reports its calls as foreign.
fn loader(file: &ReadCache<File>) -> Option<PathBuf> {
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, file).ok()?;
    let name = segments.iter().find_map(|segment| segment.interpreter(endian, file).ok()?)?;
    Some(OsStr::from_bytes(name).into())
}
