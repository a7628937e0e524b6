//! Reads `.eh_frame`, which tells how to unwind each function, and leads to the table of the exceptions that it catches.

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionIndex};

use super::Elf;
use super::sections::Section;

/// A record begins with its length, which does not count these bytes.
const LENGTH_SIZE: usize = 4;
/// Then comes the distance to the part that it shares with others, and at this offset the address of its function.
const FUNCTION_OFFSET: usize = 8;

/// The record of one function.
pub struct Unwinding<'a> {
    /// The section that holds the function.
    pub code: SectionIndex,
    /// From the function's address on.
    pub bytes: &'a [u8],
    /// The relocations after that of the function's address, each with its offset in the record.
    pub relocations: Vec<(u64, Relocation)>,
}

pub fn read<'a>(object: &Elf<'a>) -> Result<Vec<Unwinding<'a>>> {
    let mut records = Vec::new();
    for section in object.sections().filter(|section| section.name() == Ok(".eh_frame")) {
        records.extend(read_section(object, &section)?);
    }
    Ok(records)
}

fn read_section<'a>(object: &Elf<'a>, section: &Section<'a, '_>) -> Result<Vec<Unwinding<'a>>> {
    let bytes = section.data()?;
    let mut all_relocations: Vec<_> = section.relocations().collect();
    all_relocations.sort_by_key(|(offset, _)| *offset);
    let mut remaining = all_relocations.into_iter().peekable();

    let mut records = Vec::new();
    let mut start = 0;
    while let Some(length) = bytes.get(start..).and_then(<[u8]>::first_chunk::<LENGTH_SIZE>) {
        let end = start + LENGTH_SIZE + u32::from_le_bytes(*length) as usize;
        let mut relocations = Vec::new();
        while let Some((offset, relocation)) = remaining.next_if(|(offset, _)| (*offset as usize) < end) {
            relocations.push((offset - start as u64, relocation));
        }
        // A shared part has no function.
        if let Some((offset, function)) = relocations.first()
            && *offset == FUNCTION_OFFSET as u64
            && let RelocationTarget::Symbol(symbol) = function.target()
            && let Some(code) = object.symbol_by_index(symbol)?.section_index()
        {
            let record = bytes.get(start + FUNCTION_OFFSET..end).context("`.eh_frame` is cut short")?;
            relocations.remove(0);
            records.push(Unwinding { code, bytes: without_padding(record), relocations });
        }
        start = end;
    }
    Ok(records)
}

/// The last record of a section is padded with zeros.
fn without_padding(record: &[u8]) -> &[u8] {
    let length = record.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    &record[..length]
}
