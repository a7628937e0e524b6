//! Reads every translation unit of the build, to learn which files are mutated and how each is seen.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rayon::prelude::*;

use crate::c::parse::{self, Dialect, Parsed, Request, View};
use crate::c::preprocessed::Meaning;
use crate::model::source::Source;
use crate::packs::generate::Harvest;
use crate::process::interrupt;
use crate::project::compile::{Compile, Language};
use crate::project::scope::Scope;
use crate::project::workspace::Workspace;

/// Each parse holds a whole syntax tree, so more of them at once would cost memory for little time.
const MOST_PARSERS: usize = 4;
const LARGEST_SOURCE: u64 = 64 << 20;

pub struct Subject {
    pub source: Arc<Source>,
    pub views: Vec<View>,
    /// The compiles that read it, as indices into the build's list.
    pub readers: BTreeSet<usize>,
    pub has_unseen_views: bool,
}

#[derive(Default)]
pub struct Analysis {
    /// By path.
    pub files: BTreeMap<String, Subject>,
    /// The paths that are not mutated, by reason.
    pub skipped: BTreeMap<&'static str, BTreeSet<String>>,
    /// The files that libclang cannot read at all, each with its error.
    pub unreadable: BTreeMap<String, String>,
    pub units: Vec<Preprocessed>,
    /// By path: the files in other languages.
    pub pack_files: BTreeMap<String, Harvest>,
}

/// A unit as the real compiler sees it.
pub struct Preprocessed {
    /// An index into the build's list.
    pub compile: usize,
    pub source: PathBuf,
    /// `None` if the compiler would not preprocess it.
    pub meaning: Option<Meaning>,
}

struct Unit<'a> {
    index: usize,
    compile: &'a Compile,
    file: &'a Path,
    language: Language,
}

impl Unit<'_> {
    /// What the real compiler prints when given `flag`.
    fn ask(&self, flag: &str) -> Option<Vec<u8>> {
        let language = if self.language == Language::C { "c" } else { "c++" };
        let mut command = Command::new(&self.compile.compiler);
        command.args(self.compile.plain_flags()).args([flag, "-w", "-g0", "-x", language]).arg(self.file);
        let output = command.current_dir(&self.compile.folder).output().ok()?;
        output.status.success().then_some(output.stdout)
    }
}

struct Reader<'a> {
    workspace: &'a Workspace,
    scope: &'a Scope,
    tree: PathBuf,
    dialects: HashMap<&'a Path, Dialect>,
    analysis: Mutex<Analysis>,
}

/// The copy must be at its home, with its sources unchanged.
pub fn analyse(workspace: &Workspace, compiles: &[Compile], scope: &Scope) -> Result<Analysis> {
    let units = compiles.iter().enumerate().flat_map(|(index, compile)| {
        compile.sources.iter().map(move |(file, language)| Unit { index, compile, file, language: *language })
    });
    let mut units: Vec<Unit> = units.collect();
    // The order of a parallel build is chance. A file's own unit goes first, so that its view is the one that is counted.
    units.sort_by_key(|unit| (unit.file, &unit.compile.flags));
    let compilers: HashSet<&Path> = units.iter().map(|unit| unit.compile.compiler.as_path()).collect();
    let dialects = compilers.into_iter().map(|compiler| (compiler, Dialect::of(compiler))).collect();
    let reader = Reader { workspace, scope, tree: workspace.tree(), dialects, analysis: Mutex::default() };
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(workspace.jobs.min(MOST_PARSERS)).stack_size(64 << 20).build()?;

    let surveys: Vec<Survey> =
        pool.install(|| units.par_iter().map(|unit| reader.survey(unit)).collect::<Result<_>>())?;
    let mut seen = HashSet::new();
    let mut wanted: Vec<(&Unit, Vec<&PathBuf>)> = Vec::new();
    for (unit, survey) in units.iter().zip(&surveys).filter(|(unit, _)| unit.language == Language::C) {
        let flags = parse::meaningful(&unit.compile.flags)
            .into_iter()
            .filter(|flag| !flag.starts_with("-I"))
            .collect::<Vec<_>>();
        let new = survey.iter().filter(|(path, fingerprint)| {
            fingerprint.is_some_and(|fingerprint| seen.insert((path, fingerprint, flags.clone())))
        });
        wanted.push((unit, new.map(|(path, _)| path).collect()));
    }
    let views: Vec<_> = pool.install(|| {
        wanted.par_iter().map(|(unit, paths)| reader.views(unit, unit.file, paths)).collect::<Result<_>>()
    })?;
    views.into_iter().flatten().for_each(|view| reader.add(view));

    // A header that only C++ includes is read as C on its own, if it is C.
    for (unit, survey) in units.iter().zip(&surveys).filter(|(unit, _)| unit.language == Language::Cpp) {
        for (path, _) in survey.iter().filter(|(path, _)| reader.lacks_view(path)) {
            let views = pool.install(|| reader.views(unit, path, &[path]))?;
            views.into_iter().filter(|view| view.unreadable.is_empty()).for_each(|view| reader.add(view));
        }
    }
    let mut analysis = reader.analysis.into_inner().expect("no reader panicked");
    for (path, _) in analysis.files.extract_if(.., |_, subject| subject.views.is_empty()).collect::<Vec<_>>() {
        let reason = if analysis.unreadable.contains_key(&path) { "unreadable" } else { "not read as C" };
        analysis.skipped.entry(reason).or_default().insert(path);
    }
    analysis.units = units.par_iter().map(|unit| preprocess(unit, &workspace.tree(), &analysis.files)).collect();
    Ok(analysis)
}

fn preprocess(unit: &Unit, tree: &Path, files: &BTreeMap<String, Subject>) -> Preprocessed {
    let mutated = |name: &str| {
        let path = unit.compile.folder.join(name).canonicalize().ok()?;
        Some(files.get_key_value(path.strip_prefix(tree).ok()?.to_str()?)?.0.clone())
    };
    let meaning = unit.ask("-E").map(|text| match unit.language {
        Language::C => Meaning::of(&text, mutated),
        Language::Cpp => Meaning::whole(&text),
    });
    Preprocessed { compile: unit.index, source: unit.file.to_owned(), meaning }
}

/// The mutated files that a unit reads, each with the fingerprint of its view if libclang could read the unit.
type Survey = Vec<(PathBuf, Option<blake3::Hash>)>;

impl Reader<'_> {
    fn parse(&self, unit: &Unit, file: &Path, outline: bool) -> Result<Option<Parsed>> {
        interrupt::check()?;
        let Compile { compiler, folder, flags, .. } = unit.compile;
        Ok(Parsed::new(&Request { file, folder, flags, dialect: &self.dialects[compiler.as_path()] }, outline)?)
    }

    fn relative(&self, path: &Path) -> Option<String> {
        Some(path.strip_prefix(&self.tree).ok()?.to_str()?.to_owned())
    }

    fn survey(&self, unit: &Unit) -> Result<Survey> {
        let parsed = if unit.language == Language::C { self.parse(unit, unit.file, true)? } else { None };
        let error = parsed.as_ref().map_or(Some("libclang gave up".to_owned()), Parsed::fatal_error);
        let parsed = parsed.filter(|_| error.is_none());
        let files: BTreeSet<PathBuf> =
            parsed.as_ref().map_or_else(|| included_files(unit), Parsed::files).into_iter().collect();
        let mut survey = Vec::new();
        for path in files
            .into_iter()
            .filter(|path| unit.language == Language::C || path.extension().is_some_and(|end| end == "h" || end == "c"))
        {
            let Some(name) = self.relative(&path).filter(|name| self.admit(name, &path)) else { continue };
            let fingerprint = parsed.as_ref().and_then(|parsed| parsed.fingerprint(&path));
            let mut analysis = self.analysis.lock().expect("no reader panicked");
            if let Some(error) = error.as_ref().filter(|_| path == unit.file && unit.language == Language::C) {
                analysis.unreadable.insert(name.clone(), error.replace(&format!("{}/", self.tree.display()), ""));
            }
            let subject = analysis.files.get_mut(&name).expect("admitted above");
            subject.readers.insert(unit.index);
            subject.has_unseen_views |= fingerprint.is_none();
            survey.push((path, fingerprint));
        }
        Ok(survey)
    }

    /// Whether the file is mutated. The first call decides, and notes why if it is not.
    fn admit(&self, name: &str, path: &Path) -> bool {
        let mut analysis = self.analysis.lock().expect("no reader panicked");
        if analysis.files.contains_key(name) {
            return true;
        }
        if !self.scope.covers(name.as_ref()) || analysis.skipped.values().any(|paths| paths.contains(name)) {
            return false;
        }
        let is_huge = fs::metadata(path).is_ok_and(|metadata| metadata.len() > LARGEST_SOURCE);
        let text = if is_huge { Vec::new() } else { fs::read(path).unwrap_or_default() };
        // What the build wrote or rewrote is not the user's text, so no patch could be applied to it.
        let is_users = self.workspace.snapshot.has(name)
            && fs::read(self.workspace.root.join(name)).is_ok_and(|original| original == text);
        let reason = match () {
            _ if is_huge => Some("over 64 MiB"),
            _ if !is_users => Some("generated"),
            _ => self.scope.reason_to_skip(name.as_ref(), &text),
        };
        if let Some(reason) = reason {
            analysis.skipped.entry(reason).or_default().insert(name.to_owned());
            return false;
        }
        let source = Arc::new(Source::new(name.to_owned(), text));
        analysis.files.insert(
            name.to_owned(),
            Subject { source, views: Vec::new(), readers: BTreeSet::new(), has_unseen_views: false },
        );
        true
    }

    fn with_subject<T>(&self, path: &Path, look: impl FnOnce(&Subject) -> T) -> Option<T> {
        self.analysis.lock().expect("no reader panicked").files.get(&self.relative(path)?).map(look)
    }

    fn lacks_view(&self, path: &Path) -> bool {
        self.with_subject(path, |subject| subject.views.is_empty()) == Some(true)
    }

    /// The views of `paths` when `file` is compiled with the unit's flags.
    fn views(&self, unit: &Unit, file: &Path, paths: &[&PathBuf]) -> Result<Vec<View>> {
        let Some(parsed) = (if paths.is_empty() { None } else { self.parse(unit, file, false)? }) else {
            return Ok(Vec::new());
        };
        let view = |path: &&PathBuf| parsed.view(path, &self.with_subject(path, |subject| subject.source.clone())?);
        Ok(paths.iter().filter(|_| parsed.fatal_error().is_none()).filter_map(view).collect())
    }

    fn add(&self, view: View) {
        let mut analysis = self.analysis.lock().expect("no reader panicked");
        analysis.files.get_mut(&view.text.source.path).expect("only admitted files are viewed").views.push(view);
    }
}

/// Asks the real compiler, for a unit that libclang does not read.
fn included_files(unit: &Unit) -> Vec<PathBuf> {
    let rule = String::from_utf8_lossy(&unit.ask("-M").unwrap_or_default()).replace("\\\n", " ").replace("\\ ", "\0");
    let absolute = |word: &str| unit.compile.folder.join(word.replace('\0', " ")).canonicalize().ok();
    rule.split_whitespace().filter_map(absolute).chain([unit.file.to_owned()]).collect()
}
