//! Which mutants a shard runs, and the file that it leaves.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::model::failure::Failure;
use crate::model::mutant::MutantId;
use crate::model::options::Options;
use crate::model::session::{Entry, Session};
use crate::model::shard::{MOST_SHARDS, Parts, Shard};
use crate::store::archive::Archive;

/// These may differ from machine to machine, since no verdict depends on them.
const LOCAL_SETTINGS: [&str; 9] =
    ["shard", "export", "slurm", "sbatch", "min-score", "isolation", "without", "writable", "build-dir"];

/// The mutants of one place share runs, so places are dealt out whole. Neighbours cost about the same, and each goes to
/// the shard that has had the fewest mutants.
pub fn members(session: &Session, shard: Shard) -> HashSet<MutantId> {
    let listed = session.listed().into_iter().map(|(_, entry)| entry);
    let active: Vec<&Entry> = listed.filter(|entry| entry.active).collect();
    let mut loads: BTreeSet<(usize, u32)> = (1..=shard.count).map(|number| (0, number)).collect();
    let mut members = HashSet::new();
    let place = |entry: &Entry| (entry.mutant.source.path.clone(), entry.mutant.edit.span.start);
    for site in active.chunk_by(|a, b| place(a) == place(b)) {
        let (load, number) = loads.pop_first().expect("there is at least one shard");
        loads.insert((load + site.len(), number));
        members.extend(site.iter().filter(|_| number == shard.number).map(|entry| entry.mutant.id));
    }
    members
}

/// Each checkout has a root of its own, so that is left out of them.
pub fn settings(options: &Options) -> Result<BTreeMap<String, Value>> {
    let root = Value::from(std::env::current_dir()?.to_string_lossy()).to_string();
    let text = serde_json::to_string(options)?.replace(&format!("{}/", root.trim_matches('"')), "");
    let mut settings: BTreeMap<String, Value> = serde_json::from_str(&text)?;
    settings.retain(|name, _| !LOCAL_SETTINGS.contains(&&**name));
    Ok(settings)
}

/// `files` are the project's checksums. The part lists every mutant, so that those of missing parts show as pending.
pub fn export(
    mut session: Session,
    shard: Shard,
    options: &Options,
    files: BTreeMap<String, u64>,
    path: &Path,
) -> Result<()> {
    let own = members(&session, shard);
    for (number, _) in session.entries.iter().enumerate().filter(|(_, entry)| !own.contains(&entry.mutant.id)) {
        session.tests.iter_mut().for_each(|test| test.column.forget(number));
    }
    session.state.parts =
        Some(Parts { held: [shard.number].into(), count: shard.count, files, settings: settings(options)? });
    Archive { session, attachments: BTreeMap::new() }.write(path)
}

pub fn read(path: &Path) -> Result<(Session, Parts)> {
    let help = "make a part with `sievert mutate --shard K/N --export FILE`";
    let mut session = Archive::read(path)
        .map_err(|error| match error.downcast::<Failure>() {
            Ok(failure) => failure.help(help).into(),
            Err(error) => error,
        })?
        .session;
    let is_sound = |parts: &Parts| {
        parts.count <= MOST_SHARDS && parts.held.iter().all(|number| (1..=parts.count).contains(number))
    };
    match session.state.parts.take().filter(is_sound) {
        Some(parts) => Ok((session, parts)),
        None => Err(Failure::usage(format!("{} is a whole test session, not a part of a run", path.display()))
            .help("read it with `sievert session import`")
            .into()),
    }
}
