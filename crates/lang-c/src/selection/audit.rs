//! Asks selection which tests it would pick for each of some mutants, by building them in a copy of the project.
//!
//! One build holds mutants of many functions, and each is given the functions of its name whose checksums have changed.
//! A build in which anything else has changed is split, and a mutant that seems to be missed is built alone.

mod copy;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use cpp_demangle::{DemangleOptions, Symbol};
use regex::Regex;
use sievert_model::event::{Event, Events};
use sievert_model::mutant::Mutant;
use sievert_model::record::{Checksum, Dependency, DependencyKind};
use sievert_select::options::SelectionSetup;

use self::copy::{Checksums, RecordedCopy};
use super::images::function_and_image;

/// One mutant: the tests that it fails, and those that selection picks for it.
pub struct AuditTrial {
    pub mutant: Mutant,
    /// These come from the kill matrix.
    pub failing: BTreeSet<String>,
    /// `None` if the mutant does not build.
    pub selected: Option<BTreeSet<String>>,
}

impl AuditTrial {
    /// The tests that fail, and that selection would skip.
    pub fn missed(&self) -> impl Iterator<Item = &String> {
        self.selected.iter().flat_map(|selected| self.failing.difference(selected))
    }
}

pub struct AuditCounts {
    pub tests: usize,
    pub builds: usize,
}

pub struct Audit<'a> {
    pub project: &'a SelectionSetup,
    /// The checksum of the rules by which the project's tests are recorded.
    pub rules: Checksum,
    /// The folder for the copy and its records.
    pub home: &'a Path,
    pub jobs: usize,
    pub events: Events<'a>,
}

/// The trials whose mutants are built together, by their positions.
type Batch = Vec<usize>;

impl Audit<'_> {
    /// Fills in what is selected in each trial.
    pub fn run(&self, trials: &mut [AuditTrial]) -> Result<AuditCounts> {
        (self.events)(Event::Stage("Recording the tests in a copy".into()));
        let mut copy = RecordedCopy::new(self)?;

        (self.events)(Event::Stage("Building batches of mutants, and selecting".into()));
        let mut pending = batches(trials);
        let mut builds = 0;
        while let Some(batch) = pending.pop() {
            try_batch(&mut copy, batch, trials, &mut pending)?;
            builds += 1;
            (self.events)(Event::Progress { done: builds, total: builds + pending.len() });
        }
        Ok(AuditCounts { tests: copy.test_count(), builds })
    }
}

/// Builds a batch, and either settles its trials or leaves them in smaller batches among the `pending`.
fn try_batch(copy: &mut RecordedCopy, batch: Batch, trials: &mut [AuditTrial], pending: &mut Vec<Batch>) -> Result<()> {
    let mutants: Vec<&Mutant> = batch.iter().map(|&trial| &trials[trial].mutant).collect();
    let changes = copy.changes(&mutants)?;
    if let [trial] = batch[..] {
        trials[trial].selected = match changes {
            Some(changes) => Some(copy.select(|dependency| changes.get(dependency).copied())?),
            None => None,
        };
        return Ok(());
    }
    let Some(changes) = changes else {
        tracing::debug!("splitting a batch of {} mutants, which does not build", batch.len());
        pending.extend(halves(&batch));
        return Ok(());
    };

    let is_unexplained = |dependency: &&Dependency| !mutants.iter().any(|mutant| is_function_of(mutant, dependency));
    let unexplained: Vec<&Dependency> = changes.keys().filter(is_unexplained).collect();
    // A mutant of C++ may also add an instantiation, or drop one.
    let is_inlining =
        |dependency: &&Dependency| dependency.kind == DependencyKind::Function && !dependency.name.contains("_Z");
    if unexplained.iter().any(is_inlining) {
        tracing::info!("building each mutant alone, since the compiler inlines functions");
        *pending = pending.iter().flatten().chain(&batch).map(|&trial| vec![trial]).collect();
    } else if let Some(dependency) = unexplained.first() {
        tracing::debug!("splitting a batch of {} mutants, which changes {dependency}", batch.len());
        pending.extend(halves(&batch));
    } else {
        for trial in batch {
            select_by_own_function(copy, &changes, &mut trials[trial])?;
            if trials[trial].missed().next().is_some() {
                pending.push(vec![trial]);
            }
        }
    }
    Ok(())
}

/// Selects for a mutant of a batch as if only its function had changed.
fn select_by_own_function(copy: &RecordedCopy, changes: &Checksums, trial: &mut AuditTrial) -> Result<()> {
    let own_change = |dependency: &Dependency| {
        let changed = *changes.get(dependency)?;
        is_function_of(&trial.mutant, dependency).then_some(changed)
    };
    trial.selected = Some(copy.select(own_change)?);
    Ok(())
}

fn halves(batch: &[usize]) -> impl Iterator<Item = Batch> {
    batch.chunks(batch.len().div_ceil(2)).map(<[_]>::to_vec)
}

/// Puts each trial into the first batch that it fits. A mutant that needs edits elsewhere goes alone.
fn batches(trials: &[AuditTrial]) -> Vec<Batch> {
    let mut alone = Vec::new();
    let mut shared: Vec<Batch> = Vec::new();
    for (position, trial) in trials.iter().enumerate() {
        if !trial.mutant.support.is_empty() {
            alone.push(vec![position]);
            continue;
        }
        match shared.iter_mut().find(|batch| batch.iter().all(|&other| can_share_a_build(trial, &trials[other]))) {
            Some(batch) => batch.push(position),
            None => shared.push(vec![position]),
        }
    }
    [alone, shared].concat()
}

/// A mutant that fails a test has its function to itself. Survivors cannot be missed, so they may share theirs, at the
/// price that one which compiles to the original's code seems to select.
fn can_share_a_build(one: &AuditTrial, other: &AuditTrial) -> bool {
    if one.mutant.function != other.mutant.function {
        return true;
    }
    let ends_before =
        |first: &AuditTrial, second: &AuditTrial| first.mutant.edit.span.end < second.mutant.edit.span.start;
    one.failing.is_empty() && other.failing.is_empty() && (ends_before(one, other) || ends_before(other, one))
}

fn is_function_of(mutant: &Mutant, dependency: &Dependency) -> bool {
    let (compiled, _) = function_and_image(&dependency.name);
    let name = name_in_source(compiled);
    // A lambda is named after the function around it.
    let is_own =
        name == *mutant.function || name.strip_prefix(&*mutant.function).is_some_and(|rest| rest.starts_with("::"));
    dependency.kind == DependencyKind::Function && is_own
}

/// The name in the source of a compiled function. For `list.c:grow.part.0` it is `grow`.
fn name_in_source(compiled: &str) -> String {
    let without_file = compiled.rsplit_once(':').map_or(compiled, |(_, function)| function);
    let symbol = without_file.split_once('.').map_or(without_file, |(function, _)| function);
    demangled(symbol).unwrap_or_else(|| symbol.to_owned())
}

/// The qualified name in a symbol of C++, without what the source does not write in a function's name.
fn demangled(symbol: &str) -> Option<String> {
    static INNERMOST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\w)<[^<>]*>|\[abi:\w+\]|\(anonymous namespace\)::|\([^()]*\)(?: const)?(::)")
            .expect("a fixed pattern")
    });
    let options = DemangleOptions::new().no_params().no_return_type();
    let mut name =
        Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?.demangle_with_options(&options).ok()?;
    while let Cow::Owned(shorter) = INNERMOST.replace_all(&name, "$1$2") {
        name = shorter;
    }
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiled_function_is_known_by_its_name_in_the_source() {
        assert_eq!(name_in_source("list.c:grow.part.0"), "grow");
        assert_eq!(name_in_source("grow.cold"), "grow");
        assert_eq!(name_in_source("grow"), "grow");
        assert_eq!(name_in_source("_ZNK3geo3Box4areaEi"), "geo::Box::area");
        assert_eq!(name_in_source("_ZN3geo5leastISt4pairIiiEEERKT_S5_S5_"), "geo::least");
        assert_eq!(name_in_source("a.cc:_ZN3geo12_GLOBAL__N_14nameB5cxx11Ev.cold"), "geo::name");
        assert!(name_in_source("_ZZN3geo4findEiENKUliE_clEi").starts_with("geo::find::"));
    }
}
