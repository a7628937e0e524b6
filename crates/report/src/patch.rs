//! A mutant as a unified diff, byte for byte, for `patch -p1` in the project's root.

use sievert_model::mutant::{self, Edit, Mutant};
use sievert_model::source::Source;

use crate::printable;

const CONTEXT: u32 = 3;

/// One line of the source, before and after the mutation. An edit keeps the number of lines, so they pair up.
struct LinePair<'a> {
    old: &'a [u8],
    new: &'a [u8],
}

impl LinePair<'_> {
    fn is_changed(&self) -> bool {
        self.old != self.new
    }
}

/// The diff as text to show, rather than to apply.
pub fn for_reading(mutant: &Mutant) -> String {
    printable(&String::from_utf8_lossy(&of(mutant)).replace("\r\n", "\n"))
}

pub fn of(mutant: &Mutant) -> Vec<u8> {
    let source = &mutant.source;
    // The tab tells `patch` where a name with spaces ends.
    let end = if source.path.contains(' ') { "\t" } else { "" };
    let mut patch = format!("--- a/{0}{end}\n+++ b/{0}{end}\n", source.path).into_bytes();
    let mut edits: Vec<&Edit> = mutant.edits().collect();
    edits.sort_by_key(|edit| edit.span);
    let share_context = |a: &&Edit, b: &&Edit| source.line(b.span.start) <= source.line(a.span.end) + 2 * CONTEXT + 1;
    for neighbours in edits.chunk_by(share_context) {
        add_hunk(&mut patch, source, neighbours);
    }
    patch
}

fn add_hunk(patch: &mut Vec<u8>, source: &Source, edits: &[&Edit]) {
    let first_line = source.line(edits[0].span.start).saturating_sub(CONTEXT).max(1);
    let last_line = source.line(edits[edits.len() - 1].span.end) + CONTEXT;
    let span = source.lines(first_line, last_line);
    let mutated = mutant::apply(&source.text, span, edits.iter().copied());
    let pairs = lines(source.slice(span)).zip(lines(&mutated)).map(|(old, new)| LinePair { old, new });
    let pairs: Vec<LinePair> = pairs.collect();

    // An edit may begin or end with lines that stay as they are. They must not add to the context: `patch` takes more of
    // it on one side than on the other to mean the start or the end of the file.
    let leading = pairs.iter().take_while(|pair| !pair.is_changed()).count();
    let trailing = pairs[leading..].iter().rev().take_while(|pair| !pair.is_changed()).count();
    let start = leading.saturating_sub(CONTEXT as usize);
    let end = pairs.len() - trailing.saturating_sub(CONTEXT as usize);
    let shown = &pairs[start..end];

    patch.extend(format!("@@ -{0},{1} +{0},{1} @@\n", first_line as usize + start, shown.len()).bytes());
    for run in shown.chunk_by(|a, b| a.is_changed() == b.is_changed()) {
        let sign = if run[0].is_changed() { b'-' } else { b' ' };
        for pair in run {
            add_line(patch, sign, pair.old);
        }
        for pair in run.iter().filter(|pair| pair.is_changed()) {
            add_line(patch, b'+', pair.new);
        }
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

fn add_line(patch: &mut Vec<u8>, sign: u8, text: &[u8]) {
    patch.push(sign);
    patch.extend_from_slice(text);
    if !text.ends_with(b"\n") {
        patch.extend_from_slice(b"\n\\ No newline at end of file\n");
    }
}
