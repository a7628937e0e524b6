//! The original and a mutant in two columns.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::printable;
use super::snippet::BOLD;
use sievert_model::mutant::Mutant;
use sievert_model::source::Source;

const CONTEXT: u32 = 4;
/// Longer lines are folded, so that no change is cut off.
const WIDTH: usize = 54;

pub fn write(mutant: &Mutant, out: &mut dyn Write) -> io::Result<()> {
    let mutated = Source::new(String::new(), mutant.mutated_text());
    writeln!(out, "{BOLD}{:7}{:WIDTH$}   mutant{BOLD:#}", "", "original")?;
    for number in lines_to_show(mutant) {
        write_line(number, &characters(&mutant.source, number), &characters(&mutated, number), out)?;
    }
    Ok(())
}

/// The numbers of the edited lines, and of those around them.
fn lines_to_show(mutant: &Mutant) -> BTreeSet<u32> {
    let source = &mutant.source;
    let mut numbers = BTreeSet::new();
    for edit in mutant.edits() {
        let first = source.line(edit.span.start).saturating_sub(CONTEXT).max(1);
        numbers.extend(first..=source.line(edit.span.end) + CONTEXT);
    }
    numbers.retain(|number| !source.lines(*number, *number).range().is_empty());
    numbers
}

fn characters(source: &Source, number: u32) -> Vec<char> {
    let line = String::from_utf8_lossy(source.slice(source.lines(number, number)));
    printable(line.trim_end()).replace('\t', "    ").chars().collect()
}

fn write_line(number: u32, left: &[char], right: &[char], out: &mut dyn Write) -> io::Result<()> {
    let is_changed = left != right;
    let colour = |colour: AnsiColor| if is_changed { colour.on_default() } else { Style::new() };
    let red = colour(AnsiColor::Red);
    let green = colour(AnsiColor::Green);
    let sign = if is_changed { '|' } else { ' ' };
    let length = left.len().max(right.len()).max(1);
    for from in (0..length).step_by(WIDTH) {
        let fold = |line: &[char]| line.iter().skip(from).take(WIDTH).collect::<String>();
        let margin = if from == 0 { number.to_string() } else { String::new() };
        let row = format!("{margin:>5}  {red}{:WIDTH$}{red:#} {sign} {green}{}{green:#}", fold(left), fold(right));
        writeln!(out, "{}", row.trim_end())?;
    }
    Ok(())
}
