//! Checksums of the compiled code in a program or a shared library.
//!
//! Only the object files say exactly what each function refers to. So they are read when the image is linked, and
//! the result is appended to the image's file, where it follows every copy and no loader looks.

mod bindings;
pub mod effects;
mod graph;
mod inputs;
mod linkage;
pub mod linker;
mod objects;
mod options;
mod sections;
pub mod symbols;
pub mod twins;
mod unwinding;

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};
use sievert_model::record::Checksum;

/// Ends the file, after the outline and its length. Its number rises when outlines come to cover more.
const MARK: &[u8; 16] = b"sievert-outline2";

type Elf<'a> = ElfFile64<'a, object::Endianness>;

/// The checksums of the parts of an image. "Of" below means "the checksum of".
#[derive(Debug, Serialize, Deserialize)]
pub struct ImageOutline {
    /// What `code` gave when it was linked.
    code: Checksum,
    /// Of what counts for any run: the linker's options, the libraries needed, constructors, and special sections.
    pub linkage: Checksum,
    /// Of each function's code, with all the data that it refers to. A static one is named as in `list.c:grow`.
    pub functions: BTreeMap<String, Checksum>,
    /// Where the functions start in the file, in order. Several may share a place.
    pub entries: Vec<(u64, String)>,
    /// The data that other images can name.
    pub exported: BTreeMap<String, Checksum>,
    /// For the functions that have any. `None` if the Sievert that linked the image did not note them.
    #[serde(default)]
    pub effects: Option<BTreeMap<String, effects::Effects>>,
}

impl ImageOutline {
    /// `None` unless the file has one, and has not been edited since it was linked.
    pub fn read(path: &Path) -> Option<Self> {
        // Opening a pipe or a device could block.
        if !path.is_file() {
            return None;
        }
        // Most files have none, and are not read any further than it takes to see that.
        let place = place_of_outline(&File::open(path).ok()?)?;
        let bytes = fs::read(path).ok()?;
        let outline: Self = serde_json::from_slice(bytes.get(place)?).ok()?;
        (code(&bytes) == Some(outline.code)).then_some(outline)
    }

    fn append_to(&self, path: &Path) -> io::Result<()> {
        let json = serde_json::to_vec(self)?;
        let tail = [&json[..], &(json.len() as u64).to_le_bytes(), MARK].concat();
        OpenOptions::new().append(true).open(path)?.write_all(&tail)
    }

    /// The names of the functions that start at `offset` in the file.
    pub fn functions_at(&self, offset: u64) -> impl Iterator<Item = &str> {
        let from = self.entries.partition_point(|(entry, _)| *entry < offset);
        self.entries[from..].iter().take_while(move |(entry, _)| *entry == offset).map(|(_, name)| name.as_str())
    }
}

/// Where the outline lies in a file that ends with its length and the mark.
fn place_of_outline(file: &File) -> Option<Range<usize>> {
    let mut tail = [0; size_of::<u64>() + MARK.len()];
    let end = file.metadata().ok()?.len().checked_sub(tail.len() as u64)?;
    file.read_exact_at(&mut tail, end).ok()?;
    let length = u64::from_le_bytes(tail.strip_suffix(MARK)?.try_into().ok()?);
    let start = end.checked_sub(length)?;
    Some(start as usize..end as usize)
}

/// The bytes that stand for `numbers` in a checksum.
fn bytes_of(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

/// The checksum of all that is loaded from an image, which leaves out debug information. `None` if it is no ELF file
/// with sections.
pub fn code(bytes: &[u8]) -> Option<Checksum> {
    let elf = Elf::parse(bytes).ok()?;
    let mut parts = Vec::new();
    // The build id is a hash of the whole file.
    for section in elf.sections().filter(|it| sections::is_loaded(it) && it.name() != Ok(".note.gnu.build-id")) {
        let place = bytes_of(&[section.address(), section.size(), elf.entry()]);
        parts.push(Checksum::of_parts([place.as_slice(), section.data().ok()?]));
    }
    if parts.is_empty() {
        return None;
    }
    // The segments say what may be written and run, the stack included.
    let endian = elf.endian();
    parts.push(Checksum::of(elf.elf_header().e_type(endian).0.to_le_bytes()));
    for segment in elf.elf_program_headers() {
        let kind = u64::from(segment.p_type(endian).0);
        let rights = u64::from(segment.p_flags(endian).0);
        let numbers = [kind, rights, segment.p_vaddr(endian), segment.p_memsz(endian), segment.p_align(endian)];
        parts.push(Checksum::of(bytes_of(&numbers)));
    }
    Some(Checksum::of_parts(parts))
}
