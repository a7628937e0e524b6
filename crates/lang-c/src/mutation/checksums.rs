//! Checksums of C code as the compiler sees it: one for each mutated function, and one for all else in each compile.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use sievert_model::digest::digest;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_mutate::basis::key;
use sievert_project::compile::Compile;

use super::reader::{CSources, Preprocessed};
use crate::preprocessed::{self, Function, Meaning};

pub struct FunctionsAndRests {
    /// By [`key`].
    pub functions: BTreeMap<String, u64>,
    /// By compile: the checksum of its code apart from the mutated functions.
    pub rests: Vec<u64>,
}

/// A unit's source and its output, which name it in a way that outlasts a new build.
type UnitName<'a> = (&'a PathBuf, &'a Option<PathBuf>);

/// How the mutated functions are defined across all units.
struct Definitions<'a> {
    /// By compile: the checksum of its flags.
    flags: Vec<u64>,
    /// By function: the checksum of each way in which it is compiled, with the first unit that does so.
    variants: BTreeMap<String, BTreeMap<u64, UnitName<'a>>>,
    /// By name: the files that define it for the linker. `None` stands for any that are not mutated.
    definers: HashMap<&'a str, BTreeSet<Option<&'a str>>>,
    /// The names that any unit declares weak.
    weak: HashSet<&'a String>,
}

/// `project_key` changes with any file of the project. It stands in for a unit of which too little is known.
pub fn of_code(sources: &CSources, compiles: &[Compile], project_key: &str) -> FunctionsAndRests {
    let definitions = Definitions::new(sources, compiles);
    let mut rests = vec![0; compiles.len()];
    for unit in &sources.units {
        let rest = match &unit.meaning {
            Some(meaning) if !meaning.includes_binary => Ok(definitions.rest_of(unit, meaning)),
            _ => Err(project_key),
        };
        rests[unit.compile] = digest((rests[unit.compile], definitions.flags[unit.compile], rest));
    }

    // A mutant's id counts the words of its function as they are written, so those matter too.
    let mut written: HashMap<String, BTreeSet<u64>> = HashMap::new();
    for (function, words) in written_words(sources) {
        written.entry(function).or_default().insert(digest(words.join(&b' ')));
    }
    let mut functions = BTreeMap::new();
    for (function, variants) in definitions.variants {
        let checksum = digest((Vec::from_iter(variants.into_keys()), written.get(&function)));
        functions.insert(function, checksum);
    }
    FunctionsAndRests { functions, rests }
}

/// A function's checksum covers only what the function names, which a mutant's replacement can go beyond.
pub fn covered(sources: &CSources, mutants: &[&Mutant]) -> HashSet<MutantId> {
    let mut named: HashMap<String, HashSet<&[u8]>> = HashMap::new();
    for (function, words) in written_words(sources) {
        named.entry(function).or_default().extend(words);
    }
    let is_covered = |mutant: &Mutant| {
        let Some(words) = named.get(&key(&mutant.source.path, &mutant.function)) else { return false };
        // In C++, every declaration counts for the whole unit.
        let is_cpp = sources.files[&mutant.source.path].views_of_c().is_empty();
        is_cpp || preprocessed::names(&mutant.edit.text).all(|name| words.contains(name))
    };
    mutants.iter().filter(|mutant| is_covered(mutant)).map(|mutant| mutant.id).collect()
}

/// For each function in each view: its [`key`], and its words as they are written.
fn written_words(sources: &CSources) -> impl Iterator<Item = (String, Vec<&[u8]>)> {
    sources.files.iter().flat_map(|(path, file)| {
        let functions = file.views.iter().flat_map(|view| view.functions());
        functions.map(|(name, _, words)| (key(path, name), words.collect()))
    })
}

fn flags_checksum(compile: &Compile) -> u64 {
    let shows_in_preprocessed_text =
        |flag: &String| flag.len() > 2 && (flag.starts_with("-D") || flag.starts_with("-I"));
    let mut flags = compile.plain_flags();
    flags.retain(|flag| !shows_in_preprocessed_text(flag));
    digest(flags)
}

impl<'a> Definitions<'a> {
    fn new(sources: &'a CSources, compiles: &'a [Compile]) -> Self {
        let mut all = Self {
            flags: compiles.iter().map(flags_checksum).collect(),
            variants: BTreeMap::new(),
            definers: HashMap::new(),
            weak: HashSet::new(),
        };
        for (unit, meaning) in sources.meanings() {
            let unit_name = (&unit.source, &compiles[unit.compile].output);
            for function in &meaning.functions {
                let variant = all.variant_of(function, unit);
                let variants = all.variants.entry(key(&function.path, &function.name)).or_default();
                let first_unit = variants.entry(variant).or_insert(unit_name);
                *first_unit = unit_name.min(*first_unit);
                if function.is_external {
                    all.definers.entry(&function.name).or_default().insert(Some(&function.path));
                }
            }
            for name in &meaning.foreign {
                all.definers.entry(name).or_default().insert(None);
            }
            all.weak.extend(&meaning.weak);
        }
        all
    }

    fn variant_of(&self, function: &Function, unit: &Preprocessed) -> u64 {
        digest((function.checksum, self.flags[unit.compile]))
    }

    /// The unit's code apart from its mutated functions, and what their own checksums do not tell of them.
    fn rest_of(&self, unit: &Preprocessed, meaning: &Meaning) -> (u64, BTreeSet<u64>) {
        let particulars = meaning.functions.iter().filter_map(|function| self.particulars(function, unit, meaning));
        (meaning.rest, particulars.collect())
    }

    /// Which of several variants of the function the unit has, and whether the linker chooses between it and another.
    /// `None` if there is nothing to choose, so that adding or removing such a function changes no program's checksum.
    fn particulars(&self, function: &Function, unit: &Preprocessed, meaning: &Meaning) -> Option<u64> {
        let variants = &self.variants[&key(&function.path, &function.name)];
        let variant = if variants.len() > 1 { Some(variants[&self.variant_of(function, unit)]) } else { None };
        // A weak reference may have found nothing before, and a weak definition gives way to a strong one.
        let has_rival = function.is_external
            && (self.definers[function.name.as_str()].len() > 1 || self.weak.contains(&function.name));
        if variant.is_none() && !has_rival {
            return None;
        }
        Some(digest((&function.name, variant, meaning.weak.contains(&function.name))))
    }
}
