//! Picks mutants by operator and place, to look at them or to make them the active ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::Path;

use sievert_lang_c::lexer;
use sievert_lang_c::operators::OPERATORS;
use sievert_lang_c::operators::choice::{self, Choice};
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::session::Session;
use sievert_model::source::{Source, Span};

/// Each part that is given must hold; within a part, any value will do.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Which mutants")]
pub struct Filter {
    /// Names, patterns, classes or sets, each with an optional percentage (ORRN=30)
    #[arg(long, visible_alias = "operator", value_name = "LIST")]
    pub operators: Vec<String>,
    /// In this function; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub function: Vec<String>,
    /// In this file or folder; may repeat
    #[arg(long, value_name = "PATH")]
    pub file: Vec<String>,
    /// On these lines, such as 12 or 12-30
    #[arg(long, visible_alias = "lines", value_name = "LINES", value_delimiter = ',', value_parser = range)]
    pub line: Vec<RangeInclusive<u32>>,
    /// In the innermost braces that open on this line or hold it
    #[arg(long, value_name = "LINE", value_delimiter = ',')]
    pub block: Vec<u32>,
    /// This share of each operator's mutants
    #[arg(long, value_name = "N")]
    pub percent: Option<f64>,
    /// Draw another share
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

/// Reads `4` or `4-7`.
pub fn range(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write a number, or a rising range such as 4-7".to_owned()),
    }
}

impl Filter {
    /// The numbers of the listed mutants that pass, among those that are `eligible`.
    pub fn pick(&self, session: &Session, eligible: impl Fn(usize) -> bool) -> Result<BTreeSet<usize>, Failure> {
        let listed: Vec<(usize, &Mutant)> =
            session.listed().into_iter().map(|(number, entry)| (number, &entry.mutant)).collect();
        let sources: BTreeMap<&str, &Source> =
            listed.iter().map(|(_, mutant)| (mutant.source.path.as_str(), &*mutant.source)).collect();
        let functions: BTreeSet<&str> = listed.iter().map(|(_, mutant)| &*mutant.function).collect();
        let is_under = |path: &str, named: &String| Path::new(path).starts_with(named.trim_start_matches("./"));
        if let Some(name) = self.function.iter().find(|name| !functions.contains(name.as_str())) {
            return Err(Failure::unknown("function", name, functions).detail("no mutant lies in it"));
        } else if let Some(name) = self.file.iter().find(|name| !sources.keys().any(|path| is_under(path, name))) {
            return Err(Failure::unknown("file", name, sources.into_keys()).detail("no mutant lies in it"));
        } else if self.percent.is_some_and(|percent| !(0.0..=100.0).contains(&percent)) {
            return Err(Failure::usage("--percent must be from 0 to 100").help("write it as in --percent 10"));
        }
        let others = listed.iter().map(|(_, mutant)| (&*mutant.operator, "")).collect();
        let choices = (!self.operators.is_empty()).then(|| choice::parse_with(&self.operators, &others)).transpose()?;
        let halves = |choice: &Choice| (choice.operator.name, [choice.percent, choice.local_percent]);
        let shares: Option<HashMap<&str, [f64; 2]>> = choices.map(|(choices, shares)| {
            let others = shares.into_iter().filter(|(name, _)| OPERATORS.iter().all(|operator| operator.name != *name));
            others.map(|(name, percent)| (name, [percent; 2])).chain(choices.iter().map(halves)).collect()
        });
        let blocks: BTreeMap<&str, Vec<Span>> = sources
            .iter()
            .map(|(path, source)| (*path, self.block.iter().filter_map(|line| block(source, *line)).collect()))
            .collect();

        let mut by_operator: BTreeMap<(&str, bool), Vec<(usize, &Mutant)>> = BTreeMap::new();
        for (number, mutant) in listed.into_iter().filter(|(number, _)| eligible(*number)) {
            let (path, span) = (mutant.source.path.as_str(), mutant.edit.span);
            if any(&self.function, |name| **name == *mutant.function)
                && any(&self.file, |named| is_under(path, named))
                && any(&self.line, |lines| lines.contains(&mutant.source.line(span.start)))
                && (self.block.is_empty() || blocks[path].iter().any(|block| block.contains(span)))
            {
                by_operator.entry((&mutant.operator, mutant.is_local)).or_default().push((number, mutant));
            }
        }
        let mut picked = BTreeSet::new();
        for ((operator, is_local), mut mutants) in by_operator {
            let halves = shares.as_ref().map_or([100.0; 2], |shares| shares.get(operator).copied().unwrap_or_default());
            let percent = halves[usize::from(is_local)];
            let count = (mutants.len() as f64 * percent * self.percent.unwrap_or(100.0) / 1e4).round() as usize;
            // The order depends only on the ids and the seed, so a larger share contains a smaller one.
            let lot = |mutant: &Mutant| *blake3::hash(format!("{}{}", mutant.id, self.seed).as_bytes()).as_bytes();
            if count < mutants.len() {
                mutants.sort_by_cached_key(|(_, mutant)| lot(mutant));
            }
            picked.extend(mutants.iter().take(count).map(|(number, _)| *number));
        }
        Ok(picked)
    }
}

/// With no values, all will do.
fn any<T>(values: &[T], holds: impl Fn(&T) -> bool) -> bool {
    values.is_empty() || values.iter().any(holds)
}

/// The last pair of braces that opens on or before `line` and has not closed before it.
fn block(source: &Source, line: u32) -> Option<Span> {
    let (mut open, mut blocks) = (Vec::new(), Vec::new());
    for token in lexer::tokens(&source.text) {
        match source.slice(token.span) {
            b"{" => open.push(token.span.start),
            b"}" => blocks.extend(open.pop().map(|start| Span::new(start, token.span.end))),
            _ => {}
        }
    }
    blocks.into_iter().filter(|block| (source.line(block.start)..=source.line(block.end - 1)).contains(&line)).max()
}
