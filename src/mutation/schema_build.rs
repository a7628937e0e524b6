//! Builds the project once more, with every mutant compiled in.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::analysis::Analysis;
use super::edit::Refresh;
use crate::c::runtime;
use crate::c::schema::host::Placement;
use crate::c::schema::{self, Schema, Wiring};
use crate::model::event::{Event, Events};
use crate::model::session::Session;
use crate::process::control::{self, MOST_SITES};
use crate::process::sandbox::scratch_of;
use crate::process::{files, interrupt};
use crate::project::workspace::{Plain, Workspace, shown};
use crate::project::wrapper::Instructions;

/// How often the build is tried again without the mutants that its errors blame.
const ATTEMPTS: usize = 6;

pub struct Schemata {
    /// By mutant number. `None` for a mutant that must be built alone.
    pub wiring: Vec<Option<Wiring>>,
    pub sites: u32,
}

/// Kept beside the build, so that the same mutants are not compiled twice.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    key: String,
    rejected: BTreeSet<usize>,
    /// The sites that ran during the build, in a generator.
    reached_by_build: BTreeSet<u32>,
}

struct Layout {
    schemata: Schemata,
    files: Vec<Schema>,
}

pub struct Inputs<'a> {
    pub workspace: &'a Workspace,
    pub plain: &'a Plain,
    pub analysis: &'a Analysis,
    pub session: &'a Session,
    pub placements: &'a [Option<Placement>],
}

/// The build is kept as "schema". `None`, after a warning, if the project cannot be built in this way.
pub fn build(inputs: &Inputs, events: Events) -> Result<Option<Schemata>> {
    let (workspace, record_path) = (inputs.workspace, inputs.workspace.kept("schema.json"));
    let mut hasher = DefaultHasher::new();
    inputs
        .session
        .entries
        .iter()
        .map(|entry| entry.mutant.id)
        .zip(inputs.placements)
        .for_each(|mutant| mutant.hash(&mut hasher));
    let key = format!("{}-{:x}", workspace.key, hasher.finish());
    let known = fs::read(&record_path).ok().and_then(|json| serde_json::from_slice::<Record>(&json).ok());
    let record = match known.filter(|record| record.key == key && workspace.kept("schema").exists()) {
        Some(record) => record,
        None => {
            files::remove(&record_path)?;
            files::remove(&workspace.kept("schema"))?;
            events(Event::Stage("Building all mutants at once".into()));
            let Some(record) = inputs.compile(key, events)? else { return Ok(None) };
            fs::rename(workspace.home(), workspace.kept("schema"))?;
            fs::write(&record_path, serde_json::to_vec(&record)?)?;
            record
        }
    };
    workspace.refresh_shims("schema")?;
    let mut schemata = inputs.lay_out(&record.rejected).schemata;
    for wiring in &mut schemata.wiring {
        wiring.take_if(|wiring| record.reached_by_build.contains(&wiring.reach));
    }
    Ok(Some(schemata))
}

impl Inputs<'_> {
    fn lay_out(&self, rejected: &BTreeSet<usize>) -> Layout {
        let mut by_file: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for (number, (entry, placement)) in self.session.entries.iter().zip(self.placements).enumerate() {
            if let Some(placement) = placement.as_ref().filter(|_| !rejected.contains(&number)) {
                by_file.entry(&entry.mutant.source.path).or_default().push((number, &entry.mutant, placement));
            }
        }
        let (mut wiring, mut sites) = (vec![None; self.placements.len()], 0);
        let files = by_file
            .values()
            .map(|mutants| Schema::new(mutants[0].1.source.clone(), mutants.iter().copied(), &mut sites, &mut wiring))
            .collect();
        Layout { schemata: Schemata { wiring, sites }, files }
    }

    fn readers(&self, files: &[Schema]) -> BTreeSet<usize> {
        files.iter().flat_map(|schema| &self.analysis.files[&schema.source.path].readers).copied().collect()
    }

    fn texts(&self, files: &[Schema], labelled: bool) -> Vec<(PathBuf, Vec<u8>)> {
        files.iter().map(|schema| (self.workspace.tree().join(&schema.source.path), schema.text(labelled))).collect()
    }

    fn compile(&self, key: String, events: Events) -> Result<Option<Record>> {
        let (workspace, plain, home) = (self.workspace, self.plain, self.workspace.home());
        let give_up = |why: String| {
            events(Event::Warning(format!(
                "the mutants cannot be compiled together, so each is built alone, which is much slower\n  {why}"
            )));
            Ok(None)
        };
        let mut record = Record { key, ..Record::default() };
        for _ in 0..ATTEMPTS {
            let layout = self.lay_out(&record.rejected);
            let readers = self.readers(&layout.files);
            let Some(first) = readers.first().map(|index| &plain.compiles[*index]) else { return Ok(None) };
            if layout.schemata.sites > MOST_SITES {
                return give_up(format!("they have more than {MOST_SITES} sites; name fewer sources"));
            }
            files::copy_tree(&workspace.kept("plain"), home, None)?;
            let objects = match runtime::build(
                &first.compiler,
                &first.flags,
                layout.schemata.sites,
                &control::path_in(&scratch_of(home)),
                &home.join("runtime"),
            ) {
                Ok(objects) => objects,
                Err(error) => return give_up(format!("{error:#}")),
            };
            Instructions {
                link_everywhere: vec![objects.everywhere],
                link_in_programs: vec![objects.in_programs],
                ..workspace.instructions(plain)
            }
            .write(home)?;
            Refresh::after(plain, &readers).apply(&workspace.tree(), &self.texts(&layout.files, false))?;

            let mut builder = workspace.builder()?;
            // The builder's own control file is private to its sandbox, so reach during the build is asked of it.
            builder.record_reach(layout.schemata.sites)?;
            let mut reached = BTreeSet::new();
            let failure =
                workspace.rebuild(plain, &mut builder, |builder| builder.reached().map(|sites| reached = sites))?;
            if failure.is_none() && !builder.has_failed_compile {
                let recompiled = |index: &usize| {
                    builder.compiles.iter().any(|compile| compile.sources == plain.compiles[*index].sources)
                };
                return match readers.iter().find(|index| !recompiled(index)) {
                    Some(index) => give_up(format!(
                        "the build did not compile {} again",
                        shown(&plain.compiles[*index].sources[0].0)
                    )),
                    None => Ok(Some(Record { reached_by_build: reached, ..record })),
                };
            }
            let log = workspace.logs().join("schema-build.log");
            fs::create_dir_all(workspace.logs())?;
            fs::write(&log, failure.unwrap_or_default())?;
            let blamed = self.blame(&layout, &readers)?;
            if blamed.is_subset(&record.rejected) {
                break;
            }
            record.rejected.extend(blamed);
        }
        give_up(format!("the build's output is in {}", shown(&workspace.logs().join("schema-build.log"))))
    }

    /// Compiles a labelled schema in every unit, and returns the mutants that the errors name. Where they name none,
    /// all the mutants that the unit reads are blamed.
    fn blame(&self, layout: &Layout, readers: &BTreeSet<usize>) -> Result<BTreeSet<usize>> {
        Refresh::default().apply(&self.workspace.tree(), &self.texts(&layout.files, true))?;
        let mut blamed = BTreeSet::new();
        for (index, compile) in readers.iter().map(|index| (index, &self.plain.compiles[*index])) {
            for (source, _) in &compile.sources {
                interrupt::check()?;
                let mut command = Command::new(&compile.compiler);
                command
                    .args(compile.plain_flags().iter().filter(|flag| !flag.starts_with("-Werror")))
                    .args(["-w", "-S", "-o", "-"]);
                let output =
                    command.arg(source).current_dir(&compile.folder).stdout(std::process::Stdio::null()).output()?;
                let named = schema::suspects(&String::from_utf8_lossy(&output.stderr));
                if !output.status.success() && named.is_empty() {
                    let is_read = |path: &String| {
                        self.analysis.files.get(path).is_some_and(|subject| subject.readers.contains(index))
                    };
                    blamed.extend(
                        self.session
                            .entries
                            .iter()
                            .enumerate()
                            .filter(|(_, entry)| is_read(&entry.mutant.source.path))
                            .map(|(number, _)| number),
                    );
                }
                blamed.extend(named);
            }
        }
        Ok(blamed)
    }
}
