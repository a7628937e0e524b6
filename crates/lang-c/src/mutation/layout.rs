//! Lays a project's mutants out as schemata: which sites each file gets, and what each unit can do without.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use super::analysis::Analysis;
use super::basis;
use sievert_lang_c::preprocessed::Function;
use sievert_lang_c::schema::host::Placement;
use sievert_lang_c::schema::{Schema, Wiring};
use sievert_model::mutant::Mutant;
use sievert_project::compile::{Compile, Product};

/// By file: the site numbers that are set aside for it. With some to spare, an edit renumbers no other file.
pub type Rooms = BTreeMap<String, Range<u32>>;

pub struct Schemata {
    /// By mutant number. `None` for a mutant that must be built alone.
    pub wiring: Vec<Option<Wiring>>,
    pub sites: u32,
    /// By function: the sites that a run reaches as it enters it. A function that a run can enter unseen is absent.
    pub probes: HashMap<String, Vec<u32>>,
}

pub struct Layout {
    pub schemata: Schemata,
    pub files: Vec<Schema>,
    pub rooms: Rooms,
    /// By the source of a unit: flags that leave out the bodies that it does not use.
    pub flags: BTreeMap<PathBuf, Vec<String>>,
}

/// A mutant's number, itself, and its place.
pub type Placed<'a> = (usize, &'a Mutant, &'a Placement);

impl Layout {
    /// `count` is the number of all the test session's mutants. `None` if they do not fit `rooms`.
    pub fn new(analysis: &Analysis, mutants: &[Placed], count: usize, rooms: Option<&Rooms>) -> Option<Self> {
        let mut by_file: BTreeMap<&str, Vec<Placed>> = BTreeMap::new();
        mutants.iter().for_each(|placed| by_file.entry(&placed.1.source.path).or_default().push(*placed));
        let (mut wiring, mut files, mut taken) = (vec![None; count], Vec::new(), rooms.cloned().unwrap_or_default());
        for (path, mutants) in by_file {
            let start = if rooms.is_some() { taken.get(path)?.start } else { end(&taken) };
            let mut next = start;
            files.push(Schema::new(&analysis.files[path].views, mutants.iter().copied(), &mut next, &mut wiring));
            if next > taken.entry(path.to_owned()).or_insert(start..next + (next - start) / 8 + 64).end {
                return None;
            }
        }
        let schemata = Schemata { wiring, sites: end(&taken), probes: probes(analysis, &files) };
        Some(Self { schemata, files, rooms: taken, flags: BTreeMap::new() })
    }

    /// A program that includes a `.c` file to test a few of its functions would compile the mutants of them all. So the
    /// bodies that no chain of names leads to are left out of it. That is a guess, which the runtime checks.
    pub fn leave_out_unused(&mut self, analysis: &Analysis, compiles: &[Compile]) {
        // By object: the programs that it is linked into. Any other unit is a library's, and may be in them all.
        let mut programs: HashMap<&PathBuf, Vec<Option<usize>>> = HashMap::new();
        for (index, link) in compiles.iter().enumerate().filter(|(_, link)| link.product == Product::Program) {
            link.objects
                .iter()
                .chain(&link.output)
                .for_each(|path| programs.entry(path).or_default().push(Some(index)));
        }
        let meanings = || {
            analysis.units.iter().filter_map(|unit| {
                let known = compiles[unit.compile].output.as_ref().and_then(|output| programs.get(output));
                Some((&unit.source, unit.meaning.as_ref()?, known.map_or(&[None][..], Vec::as_slice)))
            })
        };
        let mut wanted: HashSet<(Option<usize>, &str)> = HashSet::new();
        for (_, meaning, programs) in meanings().filter(|(_, meaning, _)| !meaning.has_main) {
            wanted.extend(
                programs.iter().flat_map(|program| meaning.imports.iter().map(|name| (*program, name.as_str()))),
            );
        }
        let mut unused: BTreeMap<&PathBuf, BTreeSet<&str>> = BTreeMap::new();
        for (source, meaning, programs) in meanings() {
            let is_wanted =
                |name: &str| programs.iter().chain([&None]).any(|program| wanted.contains(&(*program, name)));
            let is_included = |function: &&Function| function.path.ends_with(".c") && !source.ends_with(&function.path);
            let functions = meaning.unused(is_wanted).filter(is_included);
            let names: BTreeSet<&str> =
                functions.filter(|_| meaning.has_main).map(|function| &*function.name).collect();
            unused.entry(source).and_modify(|known| known.retain(|name| names.contains(name))).or_insert(names);
        }
        let switch = |name: &str| format!("__SV_UNUSED_{name}");
        let all: HashSet<&str> = unused.values().flatten().copied().collect();
        for schema in &mut self.files {
            let functions = analysis.files[&schema.source.path].views.iter().flat_map(|view| view.functions());
            let optional = functions.filter(|(name, ..)| all.contains(name) && schema.source.path.ends_with(".c"));
            schema.optional = optional.map(|(name, body, _)| (body, switch(name))).collect();
        }
        let flags = |names: BTreeSet<&str>| names.into_iter().map(|name| format!("-D{}", switch(name))).collect();
        let unused = unused.into_iter().filter(|(_, names)| !names.is_empty());
        self.flags = unused.map(|(source, names)| (source.clone(), flags(names))).collect();
    }
}

fn end(rooms: &Rooms) -> u32 {
    rooms.values().map(|room| room.end).max().unwrap_or(0)
}

fn probes(analysis: &Analysis, files: &[Schema]) -> HashMap<String, Vec<u32>> {
    let mut probes: HashMap<String, Option<Vec<u32>>> = HashMap::new();
    for schema in files {
        let (path, bodies) = (&schema.source.path, schema.bodies().collect::<Vec<_>>());
        for (name, body, _) in analysis.files[path].views.iter().flat_map(|view| view.functions()) {
            let first = bodies.partition_point(|(span, _)| span.start < body.start);
            let sites: Vec<u32> =
                bodies[first..].iter().take_while(|(span, _)| *span == body).map(|(_, site)| *site).collect();
            let known = probes.entry(basis::key(path, name)).or_insert(Some(Vec::new()));
            *known = known.take().filter(|_| !sites.is_empty()).map(|known| [known, sites].concat());
        }
    }
    probes.into_iter().filter_map(|(key, sites)| Some((key, sites?))).collect()
}

/// Splits the mutants into builds that each stay quick to compile. Most projects need only one.
pub fn rounds<'a>(mutants: impl Iterator<Item = Placed<'a>>) -> Vec<Vec<Placed<'a>>> {
    /// The bytes of repeated text that one build may hold in a function, in a file, and in all. A compiler's time grows
    /// faster than a function, its memory with the file, and the runtime's sites with the whole.
    const BUDGETS: [usize; 3] = [512 << 10, 6 << 20, 48 << 20];
    /// About what the choice of a copy adds to it.
    const OVERHEAD: usize = 40;
    type Spent<'a> = HashMap<[&'a str; 2], usize>;
    let mut rounds: Vec<(Vec<Placed>, Spent)> = Vec::new();
    for placed @ (_, mutant, placement) in mutants {
        let scopes = [[&mutant.source.path, &*mutant.function], [&mutant.source.path, ""], ["", ""]];
        let size = placement.host.span().range().len() + OVERHEAD;
        let fits = |spent: &HashMap<_, usize>| {
            scopes
                .iter()
                .zip(BUDGETS)
                .all(|(scope, budget)| spent.get(scope).is_none_or(|spent| spent + size <= budget))
        };
        let index = rounds.iter().position(|(_, spent)| fits(spent)).unwrap_or_else(|| {
            rounds.push(Default::default());
            rounds.len() - 1
        });
        rounds[index].0.push(placed);
        scopes.into_iter().for_each(|scope| *rounds[index].1.entry(scope).or_default() += size);
    }
    rounds.into_iter().map(|(mutants, _)| mutants).collect()
}
