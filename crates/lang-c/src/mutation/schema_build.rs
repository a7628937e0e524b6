//! Builds the project once more, with the mutants compiled in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::analysis::Analysis;
use super::edit::Refresh;
use super::layout::{Layout, Placed, Rooms, Schemata};
use sievert_lang_c::runtime;
use sievert_lang_c::schema::{self, Schema};
use sievert_model::digest::digest;
use sievert_model::event::{Event, Events};
use sievert_model::mutant::MutantId;
use sievert_project::workspace::{Plain, Workspace, shown};
use sievert_project::wrapper::Instructions;
use sievert_sys::control::{self, MOST_SITES};
use sievert_sys::sandbox::scratch_of;
use sievert_sys::{files, interrupt};

/// How often the build is tried again without the mutants that its errors blame.
const ATTEMPTS: usize = 7;
/// A unit with more mutants than this is optimised only lightly. Full optimisation would take longer than it saves.
const DENSE: usize = 10_000;

/// Kept beside the build, so that the same mutants are not compiled twice.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    key: String,
    rooms: Rooms,
    rejected: BTreeSet<MutantId>,
    /// The sites that ran during the build, in a generator.
    reached_by_build: BTreeSet<u32>,
    /// No unit leaves out the bodies that it seems not to use.
    is_whole: bool,
}

pub struct Inputs<'a> {
    pub workspace: &'a Workspace,
    pub plain: &'a Plain,
    pub analysis: &'a Analysis,
    pub mutants: &'a [Placed<'a>],
    /// How many mutants the test session has.
    pub count: usize,
    /// Keep every function's body in every unit.
    pub is_whole: bool,
}

/// The build is kept as "schema". `None`, after a warning, if the project cannot be built in this way.
pub fn build(inputs: &Inputs, events: Events) -> Result<Option<Schemata>> {
    let (workspace, record_path) = (inputs.workspace, inputs.workspace.kept("schema.json"));
    let places: Vec<u64> =
        inputs.mutants.iter().map(|(_, mutant, placement)| digest((mutant.id.0, placement))).collect();
    let key = format!("{}-{}-{:x}", workspace.key, workspace.git_state, digest(places));
    let known = fs::read(&record_path).ok().and_then(|json| serde_json::from_slice::<Record>(&json).ok());
    let known = known.filter(|record| workspace.kept("schema").exists() && (record.is_whole || !inputs.is_whole));
    let mut record = known.unwrap_or(Record { is_whole: inputs.is_whole, ..Record::default() });
    let layout = match inputs.lay_out(&record, Some(&record.rooms)).filter(|_| record.key == key) {
        Some(layout) => layout,
        None => {
            files::remove(&record_path)?;
            events(Event::Stage("Building all mutants at once".into()));
            let Some(layout) = inputs.compile(&mut record, events)? else { return Ok(None) };
            fs::rename(workspace.home(), workspace.kept("schema"))?;
            (record.key, record.rooms) = (key, layout.rooms.clone());
            fs::write(&record_path, serde_json::to_vec(&record)?)?;
            layout
        }
    };
    workspace.refresh_shims("schema")?;
    let (mut schemata, ran) = (layout.schemata, |site: &u32| record.reached_by_build.contains(site));
    for wiring in &mut schemata.wiring {
        wiring.take_if(|wiring| ran(&wiring.reach));
    }
    schemata.probes.retain(|_, sites| !sites.iter().any(ran));
    Ok(Some(schemata))
}

impl Inputs<'_> {
    fn lay_out(&self, record: &Record, rooms: Option<&Rooms>) -> Option<Layout> {
        let accepted = self.mutants.iter().filter(|(_, mutant, _)| !record.rejected.contains(&mutant.id));
        let mut layout = Layout::new(self.analysis, &accepted.copied().collect::<Vec<_>>(), self.count, rooms)?;
        if !record.is_whole {
            layout.leave_out_unused(self.analysis, &self.plain.compiles);
        }
        Some(layout)
    }

    fn readers(&self, files: &[Schema]) -> BTreeSet<usize> {
        files.iter().flat_map(|schema| &self.analysis.files[&schema.source.path].readers).copied().collect()
    }

    fn texts(&self, files: &[Schema], labelled: bool) -> Vec<(PathBuf, Vec<u8>)> {
        files.iter().map(|schema| (self.workspace.tree().join(&schema.source.path), schema.text(labelled))).collect()
    }

    /// By source: the flags that its compiles get besides their own.
    fn flags(&self, layout: &Layout) -> BTreeMap<PathBuf, Vec<String>> {
        let mut by_file: HashMap<&str, usize> = HashMap::new();
        self.mutants.iter().for_each(|(_, mutant, _)| *by_file.entry(&mutant.source.path).or_default() += 1);
        let dense = by_file.into_iter().filter(|(_, count)| *count > DENSE);
        let readers: BTreeSet<&usize> = dense.flat_map(|(path, _)| &self.analysis.files[path].readers).collect();
        let mut flags = layout.flags.clone();
        for compile in readers.into_iter().map(|index| &self.plain.compiles[*index]) {
            let is_optimised =
                compile.flags.iter().rfind(|flag| flag.starts_with("-O")).is_some_and(|level| level != "-O0");
            for (source, _) in compile.sources.iter().filter(|_| is_optimised) {
                flags.entry(source.clone()).or_default().push("-Og".into());
            }
        }
        flags
    }

    /// Writes the schemata into the last build of them, so that only the files that have changed are compiled.
    fn edit_last_build(&self, record: &Record, events: Events) -> Result<Option<Layout>> {
        let (workspace, last) = (self.workspace, self.workspace.kept("schema"));
        let can_edit =
            self.plain.is_exact && !record.rooms.is_empty() && record.reached_by_build.is_empty() && last.exists();
        let Some(layout) = can_edit.then(|| self.lay_out(record, Some(&record.rooms))).flatten() else {
            return Ok(None);
        };
        workspace.refresh_shims("schema")?;
        files::remove(workspace.home())?;
        fs::rename(last, workspace.home())?;
        workspace.refresh_repositories(events)?;
        let has_schema = |path: &&String| layout.files.iter().any(|schema| schema.source.path == **path);
        let others = self.plain.edited.iter().chain(record.rooms.keys()).filter(|path| !has_schema(path));
        let unmutated =
            |path: &String| Ok((workspace.tree().join(path), fs::read(workspace.kept_tree("plain").join(path))?));
        workspace.write_changed(others.map(unmutated).chain(self.texts(&layout.files, false).into_iter().map(Ok)))?;
        Ok(Some(layout))
    }

    /// Writes the schemata into a new copy of the unmutated build. Returns why, if they cannot be built.
    fn edit_new_copy(&self, layout: &Layout, readers: &BTreeSet<usize>) -> Result<Result<(), String>> {
        let (workspace, home, sites) = (self.workspace, self.workspace.home(), layout.schemata.sites);
        if sites > MOST_SITES {
            return Ok(Err(format!("they have more than {MOST_SITES} sites; name fewer sources")));
        }
        files::remove(&workspace.kept("schema"))?;
        files::copy_tree(&workspace.kept("plain"), home, None)?;
        Refresh::after(self.plain, readers).apply(&workspace.tree(), &self.texts(&layout.files, false))?;
        let first = &self.plain.compiles[readers.first().copied().unwrap_or(0)];
        let built = runtime::build(&first.compiler, &first.flags, sites, &control::path_in(&scratch_of(home)), home);
        Ok(built.map_err(|error| format!("{error:#}")))
    }

    fn compile(&self, record: &mut Record, events: Events) -> Result<Option<Layout>> {
        let (workspace, plain, home) = (self.workspace, self.plain, self.workspace.home());
        let give_up = |why: String| {
            events(Event::Warning(format!(
                "the mutants cannot be compiled together, so each is built alone, which is much slower\n  {why}"
            )));
            Ok(None)
        };
        let log = workspace.logs().join("schema-build.log");
        for _ in 0..ATTEMPTS {
            let edited = self.edit_last_build(record, events)?;
            let is_new = edited.is_none();
            let layout = edited.or_else(|| self.lay_out(record, None)).expect("new rooms are made to fit");
            let readers = self.readers(&layout.files);
            if readers.is_empty() {
                return Ok(None);
            } else if is_new && let Err(why) = self.edit_new_copy(&layout, &readers)? {
                return give_up(why);
            }
            let objects = runtime::Objects::in_copy(home);
            Instructions {
                flags: self.flags(&layout),
                link_everywhere: vec![objects.everywhere],
                link_in_programs: vec![objects.in_programs],
                ..workspace.instructions(plain)
            }
            .write(home)?;

            let mut builder = workspace.builder()?;
            // The builder's own control file is private to its sandbox, so reach during the build is asked of it.
            builder.record_reach(layout.schemata.sites)?;
            let failure = workspace.rebuild(plain, &mut builder, |builder| {
                builder.reached().map(|sites| record.reached_by_build = sites)
            })?;
            if failure.is_none() && !builder.has_failed_compile {
                let mut sources = readers.iter().map(|index| &plain.compiles[*index].sources);
                return match sources
                    .find(|sources| is_new && !builder.compiles.iter().any(|compile| compile.sources == **sources))
                {
                    Some(sources) => give_up(format!("the build did not compile {} again", shown(&sources[0].0))),
                    None => Ok(Some(layout)),
                };
            }
            fs::create_dir_all(workspace.logs())?;
            fs::write(&log, failure.unwrap_or_default())?;
            let blamed = self.blame(&layout, &readers)?;
            let is_explained = !blamed.is_subset(&record.rejected);
            if !is_explained && is_new && layout.flags.is_empty() {
                break;
            }
            record.is_whole |= !is_explained && is_new;
            record.rejected.extend(blamed);
        }
        give_up(format!("the build's output is in {}", shown(&log)))
    }

    /// Compiles a labelled schema in every unit, and returns the mutants that the errors name. Where they name none,
    /// all the mutants that the unit reads are blamed.
    fn blame(&self, layout: &Layout, readers: &BTreeSet<usize>) -> Result<BTreeSet<MutantId>> {
        Refresh::default().apply(&self.workspace.tree(), &self.texts(&layout.files, true))?;
        let mut blamed = BTreeSet::new();
        for (index, compile) in readers.iter().map(|index| (index, &self.plain.compiles[*index])) {
            for (source, _) in &compile.sources {
                interrupt::check()?;
                let mut command = compile.command();
                command
                    .args(compile.plain_flags().iter().filter(|flag| !flag.starts_with("-Werror")))
                    .args(["-w", "-S", "-o", "-"]);
                let output = command.arg(source).stdout(std::process::Stdio::null()).output()?;
                let named = schema::suspects(&String::from_utf8_lossy(&output.stderr));
                if !output.status.success() && named.is_empty() {
                    let is_read = |path: &String| {
                        self.analysis.files.get(path).is_some_and(|subject| subject.readers.contains(index))
                    };
                    blamed.extend(
                        self.mutants
                            .iter()
                            .filter(|(_, mutant, _)| is_read(&mutant.source.path))
                            .map(|(number, ..)| *number),
                    );
                }
                blamed.extend(named);
            }
        }
        Ok(self.mutants.iter().filter(|(number, ..)| blamed.contains(number)).map(|(_, mutant, _)| mutant.id).collect())
    }
}
