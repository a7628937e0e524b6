//! Reads every translation unit of the build, to learn which files are mutated and how each is seen.

mod cpp;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use sievert_model::source::Source;
use sievert_mutate::admission::Admission;
use sievert_project::compile::{Compile, UnitLanguage};
use sievert_project::scope::Scope;
use sievert_project::workspace::{Plain, Workspace};
use sievert_sys::interrupt;

use super::admission;
use super::test_code::{self, TestPrograms};
use super::units::{Dialects, Unit};
use crate::parse::{self, Disputes, ParseRequest, Parsed, View};
use crate::preprocessed::Meaning;
use crate::preprocessed::lines::UnitLines;
use crate::preprocessed::markers::{self, Printed};
use crate::sides::{Conditionals, Testimony};
use crate::tree::Tree;

/// Each parse holds a whole syntax tree, so more of them at once would cost memory for little time.
const MOST_PARSERS: usize = 4;
/// Deeply nested expressions take deep recursion.
const PARSER_STACK: usize = 64 << 20;

/// A file that is mutated.
pub struct CFile {
    pub source: Arc<Source>,
    pub views: Vec<View>,
    /// The compiles that read it, as indices into the build's list.
    pub readers: BTreeSet<usize>,
    /// Its C is also compiled in a way that no view of C shows, as C++ for instance.
    pub has_unseen_views: bool,
    /// The names of its functions that are test code.
    pub test_functions: BTreeSet<String>,
}

impl CFile {
    pub fn has_cpp(&self) -> bool {
        self.views.iter().any(|view| view.language == UnitLanguage::Cpp)
    }

    /// Those of its views that are of C. They come before the others.
    pub fn views_of_c(&self) -> &[View] {
        &self.views[..self.views.partition_point(|view| view.language == UnitLanguage::C)]
    }
}

/// All that has been read of a project's C and C++.
#[derive(Default)]
pub struct CSources {
    /// By path.
    pub files: BTreeMap<String, CFile>,
    /// The paths that are not mutated, by reason.
    pub skipped: BTreeMap<&'static str, BTreeSet<String>>,
    /// The files that libclang cannot read at all, each with its error.
    pub unreadable: BTreeMap<String, String>,
    /// The headers that are C, and that only C++ includes.
    pub read_alone: BTreeSet<String>,
    /// The sources that libclang reads, and for which the compiler does not show what it reads.
    pub unchecked: BTreeSet<String>,
    pub units: Vec<Preprocessed>,
    /// As in [`parse::Findings`].
    has_templates_that_start_themselves: bool,
}

impl CSources {
    /// Every definition, once for each view of its file.
    pub fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.files.values().flat_map(|file| &file.views).flat_map(|view| &view.trees)
    }

    /// Whether the compiler's preprocessor or libclang has failed on anything.
    pub fn has_errors(&self) -> bool {
        let mut views = self.files.values().flat_map(|file| &file.views);
        self.units.iter().any(|unit| unit.meaning.is_none())
            || !self.unreadable.is_empty()
            || views.any(|view| !view.unreadable.is_empty())
    }

    /// The units that the compiler would preprocess.
    pub fn meanings(&self) -> impl Iterator<Item = (&Preprocessed, &Meaning)> {
        self.units.iter().filter_map(|unit| Some((unit, unit.meaning.as_ref()?)))
    }
}

/// A unit as the real compiler sees it.
pub struct Preprocessed {
    /// An index into the build's list.
    pub compile: usize,
    pub source: PathBuf,
    /// `None` if the compiler would not preprocess it.
    pub meaning: Option<Meaning>,
}

struct Reader<'a> {
    workspace: &'a Workspace,
    scope: &'a Scope,
    tree: PathBuf,
    dialects: Dialects,
    /// By file of the copy.
    conditionals: Mutex<HashMap<PathBuf, Option<Arc<Conditionals>>>>,
    sources: Mutex<CSources>,
    mutates_cpp: bool,
    /// The disputes that units of C++ have had so far.
    disputes: Mutex<Disputes>,
}

/// What a first, quick reading of a unit shows.
struct Survey<'a> {
    unit: &'a Unit<'a>,
    /// The mutated files that it reads, each with the fingerprint of its view if libclang could read it.
    files: Vec<(PathBuf, Option<blake3::Hash>)>,
    testimonies: BTreeMap<PathBuf, Testimony>,
    meaning: Option<Meaning>,
    /// For a unit of C++ that is mutated as such.
    lines: Option<UnitLines>,
}

/// The copy must be at its home, with its sources unchanged.
pub fn read(workspace: &Workspace, plain: &Plain, scope: &Scope, mutates_cpp: bool) -> Result<CSources> {
    let units = Unit::all_of(&plain.compiles);
    let reader = Reader {
        workspace,
        scope,
        tree: workspace.tree(),
        dialects: Dialects::default(),
        conditionals: Mutex::default(),
        sources: Mutex::default(),
        mutates_cpp,
        disputes: Mutex::default(),
    };
    let pool =
        ThreadPoolBuilder::new().num_threads(workspace.jobs.min(MOST_PARSERS)).stack_size(PARSER_STACK).build()?;
    let surveys: Vec<Survey> =
        pool.install(|| units.par_iter().map(|unit| reader.survey(unit)).collect::<Result<_>>())?;
    pool.install(|| reader.view_c_units(&surveys))?;
    pool.install(|| reader.view_headers_of_cpp(&surveys))?;
    if mutates_cpp {
        pool.install(|| reader.view_cpp_units(&surveys))?;
    } else {
        reader.count_cpp_sources(&units);
    }

    let mut left_out = reader.leave_out_unviewed();
    left_out.extend(reader.leave_out_test_code(&TestPrograms::of(plain)));
    let conclude = |survey: Survey| {
        let unit = survey.unit;
        // Its meaning depends on which files are mutated.
        let is_outdated =
            unit.language == UnitLanguage::C && survey.files.iter().any(|(path, _)| left_out.contains(path));
        let meaning = if is_outdated {
            unit.preprocess().map(|text| reader.meaning(unit, &text))
        } else {
            survey.meaning.map(|meaning| reader.with_cpp_functions(meaning, survey.lines.as_ref()))
        };
        Preprocessed { compile: unit.index, source: unit.file.to_owned(), meaning }
    };
    let units = surveys.into_par_iter().map(conclude).collect();
    Ok(CSources { units, ..reader.sources.into_inner().expect("no reader panicked") })
}

impl Reader<'_> {
    fn sources(&self) -> MutexGuard<'_, CSources> {
        self.sources.lock().expect("no reader panicked")
    }

    fn relative(&self, path: &Path) -> Option<String> {
        Some(path.strip_prefix(&self.tree).ok()?.to_str()?.to_owned())
    }

    /// Parses `file` with the unit's flags. The inner error says why libclang cannot.
    fn parse(
        &self,
        unit: &Unit,
        (file, language): (&Path, UnitLanguage),
        testimonies: &BTreeMap<PathBuf, Testimony>,
        outline: bool,
    ) -> Result<Result<Parsed, String>> {
        interrupt::check()?;
        let dialect = match self.dialects.of(unit.compile, language) {
            Ok(dialect) => dialect,
            Err(why) => return Ok(Err(why)),
        };
        let Compile { folder, flags, .. } = unit.compile;
        let expected = &if language == UnitLanguage::Cpp { self.disputes().clone() } else { Disputes::new() };
        let request = ParseRequest { file, folder, flags, dialect: &dialect, testimonies, expected };
        let Some(parsed) = Parsed::new(&request, outline)? else {
            return Ok(Err("libclang gave up".to_owned()));
        };
        Ok(match parsed.fatal_error() {
            Some(error) => Err(error.replace(&format!("{}/", self.tree.display()), "")),
            None => Ok(parsed),
        })
    }

    fn survey<'u>(&self, unit: &'u Unit) -> Result<Survey<'u>> {
        let output = unit.preprocess();
        let printed = output.as_ref().map(|output| markers::printed(output, |name| unit.resolve(name)));
        let testimonies = match &printed {
            Some(printed) => self.testimonies(printed)?,
            None => BTreeMap::new(),
        };
        let is_c = unit.language == UnitLanguage::C;
        let parsed =
            if is_c { Some(self.parse(unit, (unit.file, UnitLanguage::C), &testimonies, true)?) } else { None };
        let readable = parsed.as_ref().and_then(|parsed| parsed.as_ref().ok());

        let mut read = BTreeSet::from([unit.file.to_owned()]);
        match (printed, readable) {
            (Some(printed), _) => read.extend(printed.into_keys()),
            (None, Some(parsed)) => {
                read.extend(parsed.files());
                self.sources().unchecked.extend(self.relative(unit.file));
            }
            (None, None) => {}
        }
        read.retain(|path| is_c || self.mutates_cpp || may_be_c(path));
        let mut admitted = Vec::new();
        for path in read {
            admission::check_include(self.workspace, self.scope, &path)?;
            if let Some(name) = self.relative(&path)
                && self.admit(&name, &path)?
            {
                admitted.push(path);
            }
        }
        let fingerprints = readable.map_or(vec![None; admitted.len()], |parsed| parsed.fingerprints(&admitted));
        let mut files = Vec::new();
        for (path, fingerprint) in admitted.into_iter().zip(fingerprints) {
            let name = self.relative(&path).expect("only a file of the copy is admitted");
            let mut sources = self.sources();
            if path == unit.file
                && let Some(Err(error)) = &parsed
            {
                sources.unreadable.insert(name.clone(), error.clone());
            }
            let c_file = sources.files.get_mut(&name).expect("admitted above");
            c_file.readers.insert(unit.index);
            c_file.has_unseen_views |= fingerprint.is_none() || readable.is_some_and(Parsed::has_disputes);
            files.push((path, fingerprint));
        }
        let is_mutated =
            |name: &str| unit.resolve(name).filter(|path| files.iter().any(|(mutated, _)| mutated == path));
        let lines =
            output.as_ref().filter(|_| self.mutates_cpp && !is_c).map(|output| UnitLines::of(output, is_mutated));
        Ok(Survey { unit, files, testimonies, lines, meaning: output.map(|output| self.meaning(unit, &output)) })
    }

    /// For each file of the copy that has an `#if`.
    fn testimonies(&self, printed: &HashMap<PathBuf, Printed>) -> Result<BTreeMap<PathBuf, Testimony>> {
        let mut testimonies = BTreeMap::new();
        for (path, printed) in printed.iter().filter(|(path, _)| path.starts_with(&self.tree) && path.is_file()) {
            let mut known = self.conditionals.lock().expect("no reader panicked");
            if !known.contains_key(path) {
                let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
                known.insert(path.clone(), Conditionals::of(text).map(Arc::new));
            }
            if let Some(conditionals) = &known[path] {
                testimonies.insert(path.clone(), Testimony::new(conditionals.clone(), printed));
            }
        }
        Ok(testimonies)
    }

    /// The unit's files must have been admitted.
    fn meaning(&self, unit: &Unit, output: &[u8]) -> Meaning {
        let mutated = |name: &str| {
            let name = self.relative(&unit.resolve(name)?)?;
            self.sources().files.contains_key(&name).then_some(name)
        };
        match unit.language {
            UnitLanguage::C => Meaning::of(&markers::without_definitions(output), mutated),
            // A line of a raw string may look like a definition.
            UnitLanguage::Cpp => Meaning::whole(output),
        }
    }

    /// Whether the file is mutated. The first call decides, and notes why if it is not.
    fn admit(&self, name: &str, path: &Path) -> Result<bool> {
        let mut sources = self.sources();
        if sources.files.contains_key(name) {
            return Ok(true);
        }
        if !self.scope.covers(name.as_ref()) || sources.skipped.values().any(|paths| paths.contains(name)) {
            return Ok(false);
        }
        match admission::of(self.workspace, self.scope, name, path)? {
            Admission::LeftOut(reason) => {
                sources.skipped.entry(reason).or_default().insert(name.to_owned());
                Ok(false)
            }
            Admission::Mutated(source) => {
                let source = Arc::new(source);
                let c_file = CFile {
                    source,
                    views: Vec::new(),
                    readers: BTreeSet::new(),
                    has_unseen_views: false,
                    test_functions: BTreeSet::new(),
                };
                sources.files.insert(name.to_owned(), c_file);
                Ok(true)
            }
        }
    }

    /// Views each file once for each way in which it is seen.
    fn view_c_units(&self, surveys: &[Survey]) -> Result<()> {
        let mut seen = HashSet::new();
        let mut wanted: Vec<(&Survey, Vec<&PathBuf>)> = Vec::new();
        for survey in surveys.iter().filter(|survey| survey.unit.language == UnitLanguage::C) {
            // Without a dialect, the survey has found the unit unreadable.
            let Ok(dialect) = self.dialects.of(survey.unit.compile, UnitLanguage::C) else { continue };
            let setting = (dialect.fingerprint(), parse::language(&survey.unit.compile.flags, &dialect));
            let mut paths = Vec::new();
            for (path, fingerprint) in &survey.files {
                if fingerprint.is_some_and(|fingerprint| seen.insert((path, fingerprint, setting.clone()))) {
                    paths.push(path);
                }
            }
            if !paths.is_empty() {
                wanted.push((survey, paths));
            }
        }
        let views: Vec<Vec<View>> = wanted
            .par_iter()
            .map(|(survey, paths)| self.views(survey, survey.unit.file, paths))
            .collect::<Result<_>>()?;
        for view in views.into_iter().flatten() {
            self.add(view);
        }
        Ok(())
    }

    /// A header that only C++ includes is read as C on its own, if it is C.
    fn view_headers_of_cpp(&self, surveys: &[Survey]) -> Result<()> {
        let mut tried = HashSet::new();
        for survey in surveys.iter().filter(|survey| survey.unit.language == UnitLanguage::Cpp) {
            for (path, _) in survey.files.iter().filter(|(path, _)| may_be_c(path)) {
                let is_worth_trying =
                    |c_file: &CFile| c_file.views.is_empty() && !cpp::is_plainly_cpp(&c_file.source.text);
                if self.with_file(path, is_worth_trying) != Some(true)
                    || !tried.insert((path, &survey.unit.compile.flags))
                {
                    continue;
                }
                for view in self.views(survey, path, &[path])?.into_iter().filter(|view| view.unreadable.is_empty()) {
                    self.sources().read_alone.insert(view.text.source.path.clone());
                    self.add(view);
                }
            }
        }
        Ok(())
    }

    fn with_file<T>(&self, path: &Path, look: impl FnOnce(&CFile) -> T) -> Option<T> {
        self.sources().files.get(&self.relative(path)?).map(look)
    }

    /// The views of `paths` when `file` is compiled with the flags of the surveyed unit.
    fn views(&self, survey: &Survey, file: &Path, paths: &[&PathBuf]) -> Result<Vec<View>> {
        let parsed = self.parse(survey.unit, (file, UnitLanguage::C), &survey.testimonies, false)?;
        let mut views = Vec::new();
        for path in paths {
            let name = self.relative(path).expect("only admitted files are viewed");
            let source = self.sources().files[&name].source.clone();
            let view = parsed.as_ref().ok().and_then(|parsed| parsed.view(path, &source));
            let mut sources = self.sources();
            if let (Err(error), UnitLanguage::C) = (&parsed, survey.unit.language) {
                sources.unreadable.insert(name.clone(), error.clone());
            }
            // What spoils a body does not show in the survey, which skips bodies.
            let is_in_doubt = view.is_none() || parsed.as_ref().is_ok_and(Parsed::has_disputes);
            sources.files.get_mut(&name).expect("looked up above").has_unseen_views |= is_in_doubt;
            views.extend(view);
        }
        Ok(views)
    }

    fn add(&self, view: View) {
        let mut sources = self.sources();
        sources.files.get_mut(&view.text.source.path).expect("only admitted files are viewed").views.push(view);
    }

    /// Lists the C++ that would be mutated if it were C, so that it is not passed over in silence.
    fn count_cpp_sources(&self, units: &[Unit]) {
        let is_cpp = |unit: &&Unit| unit.language == UnitLanguage::Cpp && unit.file.extension() != Some("c".as_ref());
        for name in units.iter().filter(is_cpp).filter_map(|unit| self.relative(unit.file)) {
            if self.workspace.snapshot.has(&name) && self.scope.covers(name.as_ref()) {
                let reason = self
                    .scope
                    .reason_to_skip(name.as_ref(), &[])
                    .unwrap_or("C++, which this test session gets once it is generated again");
                self.sources().skipped.entry(reason).or_default().insert(name);
            }
        }
    }

    /// Notes each file's test functions, and returns the files that turn out to be the drivers of test programs. A file
    /// that the user has named stays, and so do drivers if there is no other function to mutate.
    fn leave_out_test_code(&self, programs: &TestPrograms) -> Vec<PathBuf> {
        let sources = &mut *self.sources();
        let mut drivers = Vec::new();
        let mut has_other_function = false;
        for (path, file) in &mut sources.files {
            file.test_functions = programs.test_functions(file);
            if programs.own(file) && !self.scope.named.contains(&path.into()) {
                drivers.push(path.clone());
            } else {
                has_other_function |= file.views.iter().any(|view| view.functions().next().is_some());
            }
        }
        if !has_other_function {
            return Vec::new();
        }
        for path in &drivers {
            sources.files.remove(path);
            sources.skipped.entry(test_code::REASON).or_default().insert(path.clone());
        }
        drivers.iter().map(|path| self.tree.join(path)).collect()
    }

    /// Returns the files that turn out not to be mutated, since there is no view of them.
    fn leave_out_unviewed(&self) -> HashSet<PathBuf> {
        let sources = &mut *self.sources();
        let mut unviewed = HashSet::new();
        for (path, _) in sources.files.extract_if(.., |_, c_file| c_file.views.is_empty()) {
            let reason = if sources.unreadable.contains_key(&path) { "unreadable" } else { "not read as C" };
            unviewed.insert(self.tree.join(&path));
            sources.skipped.entry(reason).or_default().insert(path);
        }
        unviewed
    }
}

fn may_be_c(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "h" || end == "c")
}
