//! Builds the project once more, with the mutants compiled in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::digest::{digest, key_of};
use sievert_model::event::{Event, Events};
use sievert_model::mutant::MutantId;
use sievert_model::options::Technique;
use sievert_model::wording::counted;
use sievert_mutate::edit::Refresh;
use sievert_mutate::engine::Extent;
use sievert_mutate::kept_calibrations;
use sievert_mutate::original::Original;
use sievert_project::workspace::{Plain, Workspace, shown};
use sievert_project::wrapper::Instructions;
use sievert_sys::control::{self, MOST_SITES};
use sievert_sys::files;
use sievert_sys::sandbox::scratch_of;

use super::gates::{self, GatedFile};
use super::layout::{Layout, PlacedMutant, Rooms, Schemata};
use super::reader::CSources;
use super::units::Unit;
use super::{blame, pruning};
use crate::runtime;
use crate::schema::Schema;

/// The name under which the workspace keeps the build.
pub const KEPT_BUILD: &str = "schema";
/// How often the build is tried again without the mutants that its errors blame.
const ATTEMPTS: usize = 8;
/// A unit with more mutants than this is optimised only lightly. Full optimisation would take longer than it saves.
const DENSE: usize = 10_000;

/// Kept beside the build, so that the same mutants are not compiled twice.
#[derive(Default, Serialize, Deserialize)]
struct BuildRecord {
    key: String,
    /// See [`runtime::revision`].
    runtime: String,
    rooms: Rooms,
    /// The mutants that do not compile in a schema.
    rejected: BTreeSet<MutantId>,
    /// The sites that ran during the build, in a generator.
    reached_by_build: BTreeSet<u32>,
    /// No unit leaves out the bodies that it seems not to use.
    is_whole: bool,
    /// The test code does not compile with gates.
    refuses_gates: bool,
    /// The paths of the files that have gates.
    gated: BTreeSet<String>,
}

/// `None`, after a warning, if the project cannot be built in this way.
pub fn build(
    original: &Original,
    sources: &CSources,
    mutants: &[PlacedMutant],
    extent: Extent,
) -> Result<Option<Schemata>> {
    let Original { workspace, plain, events, .. } = original;
    let record = last_record(workspace, extent);
    let wants_gates = original.options.execution.uses(Technique::Parts) && !plain.tests.is_empty();
    let gated = if wants_gates && !record.refuses_gates {
        gates::of_project(workspace, plain, sources)
    } else {
        BTreeMap::new()
    };
    let mut builder = SchemaBuilder { workspace, plain, sources, mutants, events: *events, record, gated };
    let Some(layout) = builder.reuse_or_build()? else { return Ok(None) };
    workspace.refresh_shims(KEPT_BUILD)?;
    workspace.set_stand_in(KEPT_BUILD)?;

    // What ran while the project was built may have shaped the build, so its mutants must be built alone.
    let has_run = |site: &u32| builder.record.reached_by_build.contains(site);
    let mut schemata = layout.schemata;
    schemata.gates =
        builder.gated.values().flat_map(|file| &file.gates).map(|gate| (gate.number, gate.clone())).collect();
    let run_by_build = schemata.wiring.iter_mut().filter_map(|wiring| wiring.take_if(|it| has_run(&it.reach))).count();
    if run_by_build > 0 {
        events(Event::Note(format!(
            "The build runs the code of {}, so each is built alone, which is much slower\n\
             help: if what it runs is a test, give a --build that only builds, and name the test with --test",
            counted(run_by_build, "mutant")
        )));
    }
    if plain.tests_compile {
        events(Event::Note(
            "A compile inside a test is answered from its first result while its inputs are the same".into(),
        ));
    }
    schemata.probes.retain(|_, sites| !sites.iter().any(has_run));
    Ok(Some(schemata))
}

fn record_path(workspace: &Workspace) -> PathBuf {
    workspace.kept("schema.json")
}

/// The record of the last build if that can be built upon, or else an empty one.
fn last_record(workspace: &Workspace, extent: Extent) -> BuildRecord {
    let must_be_whole = extent == Extent::Whole;
    // Without a record that can be read, everything is built afresh.
    let json = fs::read(record_path(workspace)).unwrap_or_default();
    let runtime = runtime::revision();
    let is_usable = |record: &BuildRecord| record.runtime == runtime && (record.is_whole || !must_be_whole);
    match serde_json::from_slice::<BuildRecord>(&json) {
        Ok(record) if workspace.kept(KEPT_BUILD).exists() && is_usable(&record) => record,
        _ => BuildRecord { runtime, is_whole: must_be_whole, ..BuildRecord::default() },
    }
}

struct SchemaBuilder<'a> {
    workspace: &'a Workspace,
    plain: &'a Plain,
    sources: &'a CSources,
    mutants: &'a [PlacedMutant<'a>],
    events: Events<'a>,
    record: BuildRecord,
    /// By path.
    gated: BTreeMap<String, GatedFile>,
}

/// What the schemata were written into.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    /// The last build of schemata, so that only the files that have changed are compiled.
    LastBuild,
    NewCopy,
}

enum Attempt {
    Built(Layout),
    /// It failed, and the record now says what to do otherwise.
    TryAgain,
    /// No mutant is left to compile.
    Pointless,
    /// For this reason.
    Hopeless(String),
}

impl SchemaBuilder<'_> {
    fn reuse_or_build(&mut self) -> Result<Option<Layout>> {
        let workspace = self.workspace;
        let places: Vec<u64> = self.mutants.iter().map(|it| digest((it.mutant.id.0, it.placement))).collect();
        let key = format!("{}-{}-{}", workspace.key, workspace.git_state, key_of(places));
        if self.record.key == key
            && self.record.gated.iter().eq(self.gated.keys())
            && let Some(layout) = self.lay_out(Some(&self.record.rooms))
        {
            tracing::info!("the last build of the schemata has the same mutants, so it is kept");
            return Ok(Some(layout));
        }
        files::remove(&record_path(workspace))?;
        workspace.forget_stand_in()?;
        kept_calibrations::forget(workspace)?;
        (self.events)(Event::Stage("Building all mutants at once".into()));
        let Some(layout) = self.compile()? else { return Ok(None) };
        fs::rename(workspace.home(), workspace.kept(KEPT_BUILD))?;
        self.record.key = key;
        self.record.gated = self.gated.keys().cloned().collect();
        self.record.rooms = layout.rooms.clone();
        fs::write(record_path(workspace), serde_json::to_vec(&self.record)?)?;
        Ok(Some(layout))
    }

    fn compile(&mut self) -> Result<Option<Layout>> {
        let mut why = self.see_log();
        for _ in 0..ATTEMPTS {
            match self.attempt()? {
                Attempt::Built(layout) => return Ok(Some(layout)),
                Attempt::TryAgain => {}
                Attempt::Pointless => return Ok(None),
                Attempt::Hopeless(reason) => {
                    why = reason;
                    break;
                }
            }
        }
        // The project itself may be what does not build.
        self.workspace.complete_plain(self.plain, self.events)?;
        (self.events)(Event::Warning(format!(
            "the mutants cannot be compiled together, so each is built alone, which is much slower\n  {why}"
        )));
        Ok(None)
    }

    fn attempt(&mut self) -> Result<Attempt> {
        let (layout, base) = match self.edit_last_build()? {
            Some(layout) => (layout, Base::LastBuild),
            None => (self.lay_out(None).expect("new rooms are made to fit"), Base::NewCopy),
        };
        let readers = self.readers(&layout.files);
        if readers.is_empty() {
            return Ok(Attempt::Pointless);
        }
        if base == Base::NewCopy
            && let Err(why) = self.edit_new_copy(&layout, &readers)?
        {
            return Ok(Attempt::Hopeless(why));
        }
        self.instruct_compilers(&layout)?;

        let mut builder = self.workspace.builder()?;
        // The builder's own control file is private to its sandbox, so reach during the build is asked of it.
        builder.record_reach(layout.schemata.sites)?;
        let failure = self.workspace.rebuild(self.plain, &mut builder, |builder| {
            self.record.reached_by_build = builder.reached()?;
            Ok(())
        })?;
        if failure.is_some() || builder.has_failed_compile {
            fs::create_dir_all(self.workspace.logs())?;
            fs::write(self.log_path(), failure.unwrap_or_default())?;
            return self.learn_from_failure(&layout, &readers, base);
        }
        if base == Base::NewCopy {
            for sources in readers.iter().map(|index| &self.plain.compiles[*index].sources) {
                if !builder.compiles.iter().any(|compile| compile.sources == *sources) {
                    let (first_source, _) = &sources[0];
                    return Ok(Attempt::Hopeless(format!("the build did not compile {} again", shown(first_source))));
                }
            }
        }
        Ok(Attempt::Built(layout))
    }

    /// Rejects the mutants that are to blame. Failing that, it tries a new copy, then one without gates, and then one
    /// with nothing pruned.
    fn learn_from_failure(&mut self, layout: &Layout, readers: &BTreeSet<usize>, base: Base) -> Result<Attempt> {
        let blamed = self.blame(layout, readers)?;
        tracing::info!("the schemata do not build, and the compiler's errors blame {} mutants", blamed.len());
        let is_explained = !blamed.is_subset(&self.record.rejected);
        self.record.rejected.extend(blamed);
        if is_explained || base == Base::LastBuild {
            return Ok(Attempt::TryAgain);
        }
        if !self.gated.is_empty() {
            self.gated.clear();
            self.record.refuses_gates = true;
            return Ok(Attempt::TryAgain);
        }
        let has_pruned_code = !layout.flags.is_empty();
        if !has_pruned_code {
            return Ok(Attempt::Hopeless(self.see_log()));
        }
        self.record.is_whole = true;
        Ok(Attempt::TryAgain)
    }

    fn log_path(&self) -> PathBuf {
        self.workspace.logs().join("schema-build.log")
    }

    fn see_log(&self) -> String {
        format!("the build's output is in {}", shown(&self.log_path()))
    }

    fn lay_out(&self, rooms: Option<&Rooms>) -> Option<Layout> {
        let mut accepted = self.mutants.to_vec();
        accepted.retain(|placed| !self.record.rejected.contains(&placed.mutant.id));
        let mut layout = Layout::new(self.sources, &accepted, rooms)?;
        if !self.record.is_whole {
            pruning::prune(&mut layout, self.sources, &self.plain.compiles);
        }
        Some(layout)
    }

    /// The compiles that read any of `files`.
    fn readers(&self, files: &[Schema]) -> BTreeSet<usize> {
        files.iter().flat_map(|schema| &self.sources.files[&schema.source.path].readers).copied().collect()
    }

    /// The path in the copy and the text of each schema. In a `labelled` text, a compiler's errors name their mutants.
    fn texts(&self, files: &[Schema], labelled: bool) -> Vec<(PathBuf, Vec<u8>)> {
        files.iter().map(|schema| (self.workspace.tree().join(&schema.source.path), schema.text(labelled))).collect()
    }

    /// The path in the copy and the text of each file that this build has otherwise than the project.
    fn edited_texts(&self, layout: &Layout) -> Vec<(PathBuf, Vec<u8>)> {
        let mut texts = self.texts(&layout.files, false);
        texts.extend(self.gated.iter().map(|(path, file)| (self.workspace.tree().join(path), file.text.clone())));
        texts
    }

    /// The same for a file as the project has it.
    fn plain_text(&self, path: &String) -> Result<(PathBuf, Vec<u8>)> {
        Ok((self.workspace.tree().join(path), fs::read(self.workspace.kept_tree("plain").join(path))?))
    }

    /// Tells the compilers' shims what to add to each compile and link.
    fn instruct_compilers(&self, layout: &Layout) -> Result<()> {
        let home = self.workspace.home();
        let objects = runtime::RuntimeObjects::in_copy(home);
        let instructions = Instructions {
            flags: self.extra_flags(layout),
            link_everywhere: vec![objects.everywhere],
            link_in_programs: vec![objects.in_programs],
            ..self.workspace.instructions(self.plain)
        };
        instructions.write(home)
    }

    /// By source: the flags that its compiles get besides their own.
    fn extra_flags(&self, layout: &Layout) -> BTreeMap<PathBuf, Vec<String>> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for placed in self.mutants {
            *counts.entry(&placed.mutant.source.path).or_default() += 1;
        }
        let dense_files = counts.into_iter().filter(|(_, count)| *count > DENSE);
        let readers: BTreeSet<&usize> = dense_files.flat_map(|(path, _)| &self.sources.files[path].readers).collect();
        let mut flags = layout.flags.clone();
        for compile in readers.into_iter().map(|index| &self.plain.compiles[*index]) {
            let level = compile.flags.iter().rfind(|flag| flag.starts_with("-O"));
            if level.is_none_or(|level| level == "-O0") {
                continue;
            }
            for (source, _) in &compile.sources {
                flags.entry(source.clone()).or_default().push("-Og".into());
            }
        }
        // A header of C++ may be included inside a namespace or a class, which is no place for the prelude.
        let prelude = runtime::prelude_in_copy(self.workspace.home()).to_string_lossy().into_owned();
        let files = layout.files.iter().map(|schema| &self.sources.files[&schema.source.path]);
        let readers: BTreeSet<&usize> = files.filter(|file| file.has_cpp()).flat_map(|file| &file.readers).collect();
        for source in readers.into_iter().flat_map(|index| self.plain.compiles[*index].source_paths()) {
            flags.entry(source.clone()).or_default().extend(["-include".into(), prelude.clone()]);
        }
        flags
    }

    /// Writes the schemata into the last build of them. `None` if that build cannot be trusted to update itself.
    fn edit_last_build(&self) -> Result<Option<Layout>> {
        let Self { workspace, plain, record, .. } = self;
        let last_build = workspace.kept(KEPT_BUILD);
        if !plain.is_exact || record.rooms.is_empty() || !record.reached_by_build.is_empty() || !last_build.exists() {
            return Ok(None);
        }
        let Some(layout) = self.lay_out(Some(&record.rooms)) else { return Ok(None) };
        workspace.refresh_shims(KEPT_BUILD)?;
        files::remove(workspace.home())?;
        fs::rename(last_build, workspace.home())?;
        workspace.refresh_repositories(self.events)?;

        // The files that have been edited, or had a schema or gates, and have neither now, get their plain text.
        let is_edited_now = |path: &String| {
            self.gated.contains_key(path) || layout.files.iter().any(|schema| schema.source.path == *path)
        };
        let touched_before = plain.edited.iter().chain(record.rooms.keys()).chain(&record.gated);
        let plain_texts = touched_before.filter(|path| !is_edited_now(path)).map(|path| self.plain_text(path));
        workspace.write_changed(plain_texts.chain(self.edited_texts(&layout).into_iter().map(Ok)))?;
        Ok(Some(layout))
    }

    /// Writes the schemata into a new copy of the unmutated build. The inner error says why they cannot be built.
    fn edit_new_copy(&self, layout: &Layout, readers: &BTreeSet<usize>) -> Result<Result<(), String>> {
        let workspace = self.workspace;
        let home = workspace.home();
        let sites = layout.schemata.sites;
        if sites > MOST_SITES {
            return Ok(Err(format!("they have more than {MOST_SITES} sites; name fewer sources")));
        }
        files::remove(&workspace.kept(KEPT_BUILD))?;
        files::copy_tree(&workspace.kept("plain"), home, None)?;
        let every_compile = (0..self.plain.compiles.len()).collect();
        let stale = if self.plain.is_sketch() { &every_compile } else { readers };
        Refresh::after(self.plain, stale).apply(&workspace.tree(), &self.edited_texts(layout))?;
        let first = &self.plain.compiles[readers.first().copied().unwrap_or(0)];
        let built = runtime::build(&first.compiler, &first.flags, sites, &control::path_in(&scratch_of(home)), home);
        Ok(built.map_err(|error| format!("{error:#}")))
    }

    /// Compiles a labelled schema in every unit, and returns the mutants that the errors name.
    fn blame(&self, layout: &Layout, readers: &BTreeSet<usize>) -> Result<BTreeSet<MutantId>> {
        // A gate that does not compile must not be taken for a mutant's fault.
        let mut texts = self.gated.keys().map(|path| self.plain_text(path)).collect::<Result<Vec<_>>>()?;
        texts.extend(self.texts(&layout.files, true));
        Refresh::default().apply(&self.workspace.tree(), &texts)?;
        let mut units = Unit::all_of(&self.plain.compiles);
        units.retain(|unit| readers.contains(&unit.index));
        let Self { workspace, sources, mutants, .. } = *self;
        blame::in_units(&units, workspace, sources, mutants)
    }
}
