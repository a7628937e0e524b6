//! Picks mutants by operator and place, to look at them or to make them the active ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::Path;

use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::session::Session;
use sievert_model::source::{Source, Span};

use crate::engine::NumberedMutant;
use crate::language::{Languages, check_percent};
use crate::operators::{OperatorEntry, OperatorList, Share};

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
    pub fn pick(
        &self,
        session: &Session,
        languages: &Languages,
        eligible: impl Fn(usize) -> bool,
    ) -> Result<BTreeSet<usize>, Failure> {
        let listed = session.listed().into_iter();
        let mutants: Vec<_> = listed.map(|(number, entry)| NumberedMutant { number, mutant: &entry.mutant }).collect();
        let sources: BTreeMap<&str, &Source> =
            mutants.iter().map(|it| (it.mutant.source.path.as_str(), &*it.mutant.source)).collect();
        self.check(&mutants, &sources)?;
        let shares = self.shares(&mutants, languages)?;
        let blocks: HashMap<&str, Vec<Span>> =
            sources.iter().map(|(path, source)| (*path, self.blocks_in(source, languages))).collect();

        // A share is taken of each half of each operator by itself.
        let mut by_half: BTreeMap<(&str, bool), Vec<NumberedMutant>> = BTreeMap::new();
        for numbered @ NumberedMutant { number, mutant } in mutants {
            if eligible(number) && self.is_in_place(mutant, &blocks[mutant.source.path.as_str()]) {
                by_half.entry((&mutant.operator, mutant.in_second_half)).or_default().push(numbered);
            }
        }
        let mut picked = BTreeSet::new();
        for ((operator, _), half) in by_half {
            let percent = match &shares {
                Some(shares) => shares.get(operator).map_or(0.0, |share| share.percent_for(half[0].mutant)),
                None => 100.0,
            };
            picked.extend(self.draw(half, percent));
        }
        Ok(picked)
    }

    /// A function or file without mutants is most likely misspelt.
    fn check(&self, mutants: &[NumberedMutant], sources: &BTreeMap<&str, &Source>) -> Result<(), Failure> {
        let functions: BTreeSet<&str> = mutants.iter().map(|numbered| &*numbered.mutant.function).collect();
        if let Some(name) = self.function.iter().find(|name| !functions.contains(name.as_str())) {
            return Err(Failure::unknown("function", name, functions).detail("no mutant lies in it"));
        }
        if let Some(name) = self.file.iter().find(|name| !sources.keys().any(|path| is_under(path, name))) {
            return Err(Failure::unknown("file", name, sources.keys().copied()).detail("no mutant lies in it"));
        }
        self.percent.map_or(Ok(()), check_percent)
    }

    /// By the name of each chosen operator. `None` if the filter is about every operator.
    fn shares(
        &self,
        mutants: &[NumberedMutant],
        languages: &Languages,
    ) -> Result<Option<HashMap<String, Share>>, Failure> {
        if self.operators.is_empty() {
            return Ok(None);
        }
        // Of two operators with one name, the first language's speaks for both, and is in the groups of both.
        let mut known: BTreeMap<String, OperatorEntry> = BTreeMap::new();
        for operator in languages.operators() {
            let groups = operator.groups.clone();
            known.entry(operator.name.clone()).or_insert(operator).groups.extend(groups);
        }
        // The others come from packs that the test session was generated with.
        for name in mutants.iter().map(|numbered| &*numbered.mutant.operator) {
            if !known.contains_key(name) {
                let groups = vec!["default".to_owned()];
                known.insert(name.into(), OperatorEntry { name: name.into(), groups, halves: None, is_unit: true });
            }
        }
        let known: Vec<OperatorEntry> = known.into_values().collect();
        let list = OperatorList::parse(&self.operators, &known)?;
        Ok(Some(known.iter().filter_map(|operator| Some((operator.name.clone(), list.share_of(operator)?))).collect()))
    }

    /// For each line of `--block`: the last pair of braces that opens on or before it, and has not closed before it.
    fn blocks_in(&self, source: &Source, languages: &Languages) -> Vec<Span> {
        if self.block.is_empty() {
            return Vec::new();
        }
        let blocks = languages.of_file(&source.path).blocks(source);
        let lines_of = |block: &Span| source.line(block.start)..=source.line(block.end - 1);
        let innermost = |line: &u32| blocks.iter().copied().filter(|block| lines_of(block).contains(line)).max();
        self.block.iter().filter_map(innermost).collect()
    }

    fn is_in_place(&self, mutant: &Mutant, blocks: &[Span]) -> bool {
        let span = mutant.edit.span;
        any(&self.function, |name| **name == *mutant.function)
            && any(&self.file, |named| is_under(&mutant.source.path, named))
            && any(&self.line, |lines| lines.contains(&mutant.source.line(span.start)))
            && (self.block.is_empty() || blocks.iter().any(|block| block.contains(span)))
    }

    /// The numbers of `percent` of the mutants, or of less if `--percent` is given too.
    fn draw(&self, mut mutants: Vec<NumberedMutant>, percent: f64) -> Vec<usize> {
        let count = (mutants.len() as f64 * percent * self.percent.unwrap_or(100.0) / 1e4).round() as usize;
        if count < mutants.len() {
            // The order depends only on the ids and the seed, so a larger share contains a smaller one.
            let lot = |mutant: &Mutant| *blake3::hash(format!("{}{}", mutant.id, self.seed).as_bytes()).as_bytes();
            mutants.sort_by_cached_key(|numbered| lot(numbered.mutant));
        }
        mutants.iter().take(count).map(|numbered| numbered.number).collect()
    }
}

/// With no values, all will do.
fn any<T>(values: &[T], holds: impl Fn(&T) -> bool) -> bool {
    values.is_empty() || values.iter().any(holds)
}

fn is_under(path: &str, file_or_folder: &str) -> bool {
    Path::new(path).starts_with(file_or_folder.trim_start_matches("./"))
}
