//! A case as text: what goes in, and what the original gives back.

use std::io::{self, Write};

use super::snippet::BOLD;
use super::{counted, printable};
use sievert_model::case::{Behaviour, Case, CaseInput};

const BRIEF: usize = 30;
const MOST_SHOWN: usize = 16 << 10;

/// Bytes as they would stand in a C string, so that nothing is hidden and a terminal obeys none of them.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\\' | '\n' | '\r' | '\t' => text.extend(character.escape_default()),
                _ if character.is_control() => text += &format!("\\x{:02x}", u32::from(character)),
                _ => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

fn brief(text: String, most: usize) -> String {
    if text.chars().count() > most { text.chars().take(most - 3).chain("...".chars()).collect() } else { text }
}

/// Its arguments, input and output, each short enough for a table in a terminal.
pub fn summary(case: &Case) -> [String; 3] {
    summary_within(case, BRIEF)
}

/// Its arguments, input and output. One that has over `most` characters is cut, and ends in three dots.
pub fn summary_within(case: &Case, most: usize) -> [String; 3] {
    // No character has over four bytes, so this is enough to tell whether the text is too long.
    let start = |bytes: &[u8]| brief(escaped(&bytes[..bytes.len().min(4 * most + 1)]), most);
    let output = case.original.as_ref().map(|original| start(&original.stdout));
    [brief(case.input.command_line().replace('\n', "\\n"), most), start(&case.input.stdin), output.unwrap_or_default()]
}

fn write_bytes(name: &str, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    if bytes.is_empty() {
        return writeln!(out, "  {}: empty", printable(name));
    }
    let end = if bytes.ends_with(b"\n") { "" } else { ", no final newline" };
    writeln!(out, "  {} ({}{end}):", printable(name), counted(bytes.len(), "byte"))?;
    for line in bytes[..bytes.len().min(MOST_SHOWN)].split_inclusive(|byte| *byte == b'\n') {
        writeln!(out, "  | {}", escaped(line.strip_suffix(b"\n").unwrap_or(line)))?;
    }
    if bytes.len() > MOST_SHOWN { writeln!(out, "  ... `sievert case show --raw` prints it all") } else { Ok(()) }
}

pub fn write(case: &Case, out: &mut dyn Write) -> io::Result<()> {
    let notes =
        [(!case.enabled, "disabled"), (case.input.terminal, "on a terminal"), (!case.label.is_empty(), &case.label)];
    let notes: String = notes.iter().filter(|(holds, _)| *holds).map(|(_, note)| format!(", {note}")).collect();
    writeln!(out, "{BOLD}Case {}{BOLD:#}{}", case.number, printable(&notes))?;
    writeln!(out, "  arguments: {}", printable(&case.input.command_line()))?;
    write_bytes("standard input", &case.input.stdin, out)?;
    for (path, bytes) in &case.input.files {
        write_bytes(&format!("input file {}", path.display()), bytes, out)?;
    }
    match &case.original {
        Ok(original) => {
            write_behaviour(&case.input, original, out)?;
            writeln!(out, "  time: {:.1} ms", original.time.as_secs_f64() * 1000.0)
        }
        Err(reason) => writeln!(out, "  refused: {}", printable(reason)),
    }
}

pub fn write_behaviour(input: &CaseInput, behaviour: &Behaviour, out: &mut dyn Write) -> io::Result<()> {
    write_bytes("standard output", &behaviour.stdout, out)?;
    if !behaviour.stderr.is_empty() {
        write_bytes("standard error", &behaviour.stderr, out)?;
    }
    for (path, bytes) in input.outputs.iter().zip(&behaviour.files) {
        let name = format!("output file {}", path.display());
        match bytes {
            Some(bytes) => write_bytes(&name, bytes, out)?,
            None => writeln!(out, "  {}: not written", printable(&name))?,
        }
    }
    writeln!(out, "  exit status: {}", behaviour.status)
}
