//! Lays a project's mutants out as schemata: which build each goes in, and which sites each file gets.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use sievert_model::mutant::Mutant;
use sievert_mutate::basis;
use sievert_mutate::engine::NumberedMutant;
use sievert_mutate::parts::Gate;

use super::reader::CSources;
use crate::schema::host::Placement;
use crate::schema::{Schema, Wiring};

/// The bytes of repeated text that one build may hold. A compiler's time grows faster than a function, its memory with
/// the file, and the runtime's sites with the whole.
const FUNCTION_BUDGET: usize = 512 << 10;
const FILE_BUDGET: usize = 6 << 20;
const BUILD_BUDGET: usize = 48 << 20;
/// About what the choice of a copy adds to it.
const BYTES_PER_SWITCH: usize = 40;

/// By file: the site numbers that are set aside for it. With some to spare, an edit renumbers no other file.
pub type Rooms = BTreeMap<String, Range<u32>>;

/// What the engine must know of a build with schemata.
pub struct Schemata {
    /// By mutant number. `None`, or beyond the end, for a mutant that is not in this build.
    pub wiring: Vec<Option<Wiring>>,
    pub sites: u32,
    /// By function: the sites that a run reaches as it enters it. A function that a run can enter unseen is absent.
    pub probes: HashMap<String, Vec<u32>>,
    /// By number: the gates in the test code.
    pub gates: HashMap<u32, Gate>,
}

pub struct Layout {
    pub schemata: Schemata,
    pub files: Vec<Schema>,
    pub rooms: Rooms,
    /// By the source of a unit: flags that leave out the bodies that it does not use.
    pub flags: BTreeMap<PathBuf, Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct PlacedMutant<'a> {
    /// In the test session.
    pub number: usize,
    pub mutant: &'a Mutant,
    pub placement: &'a Placement,
}

impl Layout {
    /// With the `rooms` of an earlier layout, each file must fit the one that it had. `None` if one does not.
    pub fn new(sources: &CSources, mutants: &[PlacedMutant], rooms: Option<&Rooms>) -> Option<Self> {
        let mut by_file: BTreeMap<&str, Vec<&PlacedMutant>> = BTreeMap::new();
        for placed in mutants {
            by_file.entry(&placed.mutant.source.path).or_default().push(placed);
        }
        let mut wiring = vec![None; mutants.iter().map(|placed| placed.number + 1).max().unwrap_or(0)];
        let mut files = Vec::new();
        let mut taken = rooms.cloned().unwrap_or_default();
        for (path, mutants) in by_file {
            let start = if rooms.is_some() { taken.get(path)?.start } else { end_of(&taken) };
            let mut next_site = start;
            let mutants = mutants.iter().map(|placed| (placed.number, placed.mutant, placed.placement));
            files.push(Schema::new(&sources.files[path].views, mutants, &mut next_site, &mut wiring));
            let spare = (next_site - start) / 8 + 64;
            let room = taken.entry(path.to_owned()).or_insert(start..next_site + spare);
            if next_site > room.end {
                return None;
            }
        }
        let schemata =
            Schemata { wiring, sites: end_of(&taken), probes: probes(sources, &files), gates: HashMap::new() };
        Some(Self { schemata, files, rooms: taken, flags: BTreeMap::new() })
    }
}

fn end_of(rooms: &Rooms) -> u32 {
    rooms.values().map(|room| room.end).max().unwrap_or(0)
}

/// See [`Schemata::probes`].
fn probes(sources: &CSources, files: &[Schema]) -> HashMap<String, Vec<u32>> {
    let mut probes: HashMap<String, Vec<u32>> = HashMap::new();
    let mut unseen = HashSet::new();
    for schema in files {
        let path = &schema.source.path;
        let mut sites_by_body: HashMap<_, Vec<u32>> = HashMap::new();
        for (body, site) in schema.bodies() {
            sites_by_body.entry(body).or_default().push(site);
        }
        for (name, body, _) in sources.files[path].views.iter().flat_map(|view| view.functions()) {
            let function = basis::key(path, name);
            match sites_by_body.get(&body) {
                Some(sites) => probes.entry(function).or_default().extend(sites),
                None => _ = unseen.insert(function),
            }
        }
    }
    probes.retain(|function, _| !unseen.contains(function));
    probes
}

/// The mutants of one build, and the bytes that they add to each function and file.
#[derive(Default)]
struct Round<'a> {
    mutants: Vec<NumberedMutant<'a>>,
    spent: HashMap<Budgeted<'a>, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Budgeted<'a> {
    Function { path: &'a str, name: &'a str },
    File(&'a str),
    Build,
}

/// Splits mutants into builds that each stay quick to compile. Most projects need only one. Each mutant comes with the
/// size of the text that the schema repeats for it.
pub fn rounds<'a>(mutants: impl Iterator<Item = (NumberedMutant<'a>, usize)>) -> Vec<Vec<NumberedMutant<'a>>> {
    let mut rounds: Vec<Round> = Vec::new();
    for (numbered, host_size) in mutants {
        let path = &numbered.mutant.source.path;
        let budgets = [
            (Budgeted::Function { path, name: &numbered.mutant.function }, FUNCTION_BUDGET),
            (Budgeted::File(path), FILE_BUDGET),
            (Budgeted::Build, BUILD_BUDGET),
        ];
        let size = host_size + BYTES_PER_SWITCH;
        // The first mutant of a function or file always fits, however large it is.
        let has_room = |round: &Round| {
            budgets.iter().all(|(part, budget)| round.spent.get(part).is_none_or(|spent| spent + size <= *budget))
        };
        let index = rounds.iter().position(has_room).unwrap_or(rounds.len());
        if index == rounds.len() {
            rounds.push(Round::default());
        }
        rounds[index].mutants.push(numbered);
        for (part, _) in budgets {
            *rounds[index].spent.entry(part).or_default() += size;
        }
    }
    rounds.into_iter().map(|round| round.mutants).collect()
}
