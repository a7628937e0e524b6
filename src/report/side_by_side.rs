//! The original and a mutant in two columns.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::printable;
use super::snippet::BOLD;
use crate::model::mutant::Mutant;
use crate::model::source::Source;

const CONTEXT: u32 = 4;
/// Longer lines are folded, so that no change is cut off.
const WIDTH: usize = 54;

pub fn write(mutant: &Mutant, out: &mut dyn Write) -> io::Result<()> {
    let (old, new) = (&*mutant.source, Source::new(String::new(), mutant.mutated_text()));
    let mut numbers: Vec<u32> = mutant
        .edits()
        .flat_map(|edit| old.line(edit.span.start).saturating_sub(CONTEXT).max(1)..=old.line(edit.span.end) + CONTEXT)
        .filter(|number| !old.lines(*number, *number).range().is_empty())
        .collect();
    numbers.sort();
    numbers.dedup();
    writeln!(out, "{BOLD}{:7}{:WIDTH$}   mutant{BOLD:#}", "", "original")?;
    for number in numbers {
        let characters = |source: &Source| -> Vec<char> {
            let line = String::from_utf8_lossy(source.slice(source.lines(number, number)));
            printable(line.trim_end()).replace('\t', "    ").chars().collect()
        };
        let (left, right) = (characters(old), characters(&new));
        let (sign, red, green) = match left == right {
            true => (' ', Style::new(), Style::new()),
            false => ('|', AnsiColor::Red.on_default(), AnsiColor::Green.on_default()),
        };
        for from in (0..left.len().max(right.len()).max(1)).step_by(WIDTH) {
            let [left, right] = [&left, &right].map(|line| line.iter().skip(from).take(WIDTH).collect::<String>());
            let margin = if from == 0 { number.to_string() } else { String::new() };
            let line = format!("{margin:>5}  {red}{left:WIDTH$}{red:#} {sign} {green}{right}{green:#}");
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    Ok(())
}
