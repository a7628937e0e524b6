//! Which mutants a shard runs, and the file that it leaves.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use sievert_model::failure::Failure;
use sievert_model::mutant::MutantId;
use sievert_model::options::Options;
use sievert_model::session::{Entry, Session};
use sievert_model::shard::{MOST_SHARDS, Parts, Shard};
use sievert_store::archive::Archive;

/// These may differ from machine to machine, since no verdict depends on them.
const LOCAL_SETTINGS: [&str; 15] = [
    "share",
    "share-write",
    "share-timeout",
    "shard",
    "export",
    "slurm",
    "sbatch",
    "min-score",
    "max-survivors",
    "budget",
    "isolation",
    "without",
    "writable",
    "build-dir",
    "ignore-env",
];

/// The mutants that `shard` runs.
///
/// The mutants of one site share runs, so sites are dealt out whole. Neighbouring sites cost about the same, and each
/// goes to the shard that has had the fewest mutants so far.
pub fn members(session: &Session, shard: Shard) -> HashSet<MutantId> {
    let listed = session.listed().into_iter().map(|(_, entry)| entry);
    let active: Vec<&Entry> = listed.filter(|entry| entry.active).collect();
    let mut loads: BTreeSet<ShardLoad> = (1..=shard.count).map(|number| ShardLoad { mutants: 0, number }).collect();
    let mut members = HashSet::new();
    for site in active.chunk_by(|a, b| have_same_site(a, b)) {
        let mut lightest = loads.pop_first().expect("there is at least one shard");
        if lightest.number == shard.number {
            members.extend(site.iter().map(|entry| entry.mutant.id));
        }
        lightest.mutants += site.len();
        loads.insert(lightest);
    }
    members
}

/// How many mutants a shard has been dealt. The lightest sorts first, and of two alike the one with the lower number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ShardLoad {
    mutants: usize,
    number: u32,
}

fn have_same_site(a: &Entry, b: &Entry) -> bool {
    a.mutant.source.path == b.mutant.source.path && a.mutant.edit.span.start == b.mutant.edit.span.start
}

/// The settings on which all the parts of a run must agree. Each checkout has its own root, so paths lose that prefix.
pub fn settings(options: &Options) -> Result<BTreeMap<String, Value>> {
    // The root is removed from JSON text, so it must be escaped as it is there.
    let quoted_root = Value::from(std::env::current_dir()?.to_string_lossy()).to_string();
    let prefix = format!("{}/", quoted_root.trim_matches('"'));
    let json = serde_json::to_string(options)?.replace(&prefix, "");
    let mut settings: BTreeMap<String, Value> = serde_json::from_str(&json)?;
    settings.retain(|name, _| !LOCAL_SETTINGS.contains(&name.as_str()));
    Ok(settings)
}

/// Writes the shard's part to `path`. `files` are the checksums of the project's files.
///
/// The part has outcomes only for its own mutants. It still lists all, so that those of missing parts show as pending.
pub fn export(
    mut session: Session,
    shard: Shard,
    options: &Options,
    files: BTreeMap<String, u64>,
    path: &Path,
) -> Result<()> {
    let own_mutants = members(&session, shard);
    for (number, entry) in session.entries.iter().enumerate() {
        if own_mutants.contains(&entry.mutant.id) {
            continue;
        }
        for test in &mut session.tests {
            test.column.forget(number);
        }
    }
    let parts = Parts { held: [shard.number].into(), count: shard.count, files, settings: settings(options)? };
    session.state.parts = Some(parts);
    Archive { session, attachments: BTreeMap::new() }.write(path)
}

/// Reads what [`export`] wrote: the results, and which parts of which run they are.
pub fn read(path: &Path) -> Result<(Session, Parts)> {
    let mut session = Archive::read(path).map_err(with_help_on_parts)?.session;
    match session.state.parts.take() {
        Some(parts) if has_valid_numbers(&parts) => Ok((session, parts)),
        _ => Err(Failure::usage(format!("{} is a whole test session, not a part of a run", path.display()))
            .help("read it with `sievert session import`")
            .into()),
    }
}

fn with_help_on_parts(error: anyhow::Error) -> anyhow::Error {
    match error.downcast::<Failure>() {
        Ok(failure) => failure.help("make a part with `sievert mutate --shard K/N --export FILE`").into(),
        Err(error) => error,
    }
}

fn has_valid_numbers(parts: &Parts) -> bool {
    parts.count <= MOST_SHARDS && parts.held.iter().all(|number| (1..=parts.count).contains(number))
}
