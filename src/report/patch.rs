//! A mutant as a unified diff, byte for byte, for `patch -p1` in the project's root.

use crate::model::mutant::{self, Edit, Mutant};

const CONTEXT: u32 = 3;

pub fn of(mutant: &Mutant) -> Vec<u8> {
    let source = &mutant.source;
    // The tab tells `patch` where a name with spaces ends.
    let end = if source.path.contains(' ') { "\t" } else { "" };
    let mut patch = format!("--- a/{0}{end}\n+++ b/{0}{end}\n", source.path).into_bytes();
    let mut edits: Vec<&Edit> = mutant.edits().collect();
    edits.sort_by_key(|edit| edit.span);
    for hunk in edits.chunk_by(|a, b| source.line(b.span.start) <= source.line(a.span.end) + 2 * CONTEXT + 1) {
        let first = source.line(hunk[0].span.start).saturating_sub(CONTEXT).max(1);
        let span = source.lines(first, source.line(hunk[hunk.len() - 1].span.end) + CONTEXT);
        let mutated = mutant::apply(&source.text, span, hunk.iter().copied());
        let lines = |text| <[u8]>::split_inclusive(text, |byte| *byte == b'\n');
        // An edit keeps the number of lines, so they pair up.
        let pairs: Vec<(&[u8], &[u8])> = lines(source.slice(span)).zip(lines(&mutated)).collect();
        let runs: Vec<&[(&[u8], &[u8])]> = pairs.chunk_by(|a, b| (a.0 == a.1) == (b.0 == b.1)).collect();
        let spare = |run: Option<&&[(&[u8], &[u8])]>| {
            run.filter(|run| run[0].0 == run[0].1).map_or(0, |run| run.len().saturating_sub(CONTEXT as usize))
        };
        // `patch` takes more context on one side than the other to mean the start or end of the file.
        let (before, after) = (spare(runs.first()), if runs.len() > 1 { spare(runs.last()) } else { 0 });
        let shown = &pairs[before..pairs.len() - after];
        patch.extend(format!("@@ -{0},{1} +{0},{1} @@\n", first as usize + before, shown.len()).bytes());
        for run in shown.chunk_by(|a, b| (a.0 == a.1) == (b.0 == b.1)) {
            let is_same = run[0].0 == run[0].1;
            run.iter().for_each(|(old, _)| line(&mut patch, if is_same { b' ' } else { b'-' }, old));
            run.iter().filter(|_| !is_same).for_each(|(_, new)| line(&mut patch, b'+', new));
        }
    }
    patch
}

fn line(patch: &mut Vec<u8>, sign: u8, text: &[u8]) {
    patch.push(sign);
    patch.extend_from_slice(text);
    if !text.ends_with(b"\n") {
        patch.extend_from_slice(b"\n\\ No newline at end of file\n");
    }
}
