//! Turns the traces of one launch into records. Whatever goes wrong, no pass is recorded and no failure is lost.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::{Ending, SUMMARY_FILE, Step, with_store};
use crate::jvm::candidates::Candidates;
use crate::jvm::files::changed_since;
use crate::jvm::launch::{Evidence, Launch};
use crate::jvm::reports;
use crate::jvm::trace::{Reading, Trace};
use crate::model::record::{Checksum, Dependency, Fact, Kind, Observations, Outcome};
use crate::selection::analysis::Decision;
use crate::selection::checksums::Checksums;
use crate::selection::collection::Collection;
use crate::selection::options::Patterns;
use crate::selection::summary::{Summary, TestResult};
use crate::selection::verdicts::Verdicts;

impl Step {
    /// `trace` is for the Java API, whose JVM started before its step did.
    pub fn collect(&self, ending: Ending, trace: Option<&Path>) -> Result<Summary> {
        let skipped = || self.decisions.iter().filter(|decision| decision.is_test && !decision.is_selected());
        let mut summary = Summary {
            skipped: skipped().count(),
            saved_millis: skipped().map(|decision| decision.millis).sum(),
            unfollowed: self.launch.is_none().into(),
            ..Summary::default()
        };
        if let Some(launch) = self.launch.as_ref().filter(|_| !self.setup.dry)
            && let Err(error) = self.record(launch, ending, trace, &mut summary)
        {
            summary.warnings.push(format!("the tests{} that ran will run again: {error:#}", self.place()));
        }
        fs::write(self.dir.join(SUMMARY_FILE), serde_json::to_vec(&summary)?)?;
        Ok(summary)
    }

    fn record(&self, launch: &Launch, ending: Ending, trace: Option<&Path>, summary: &mut Summary) -> Result<()> {
        let offer = &launch.offer;
        let candidates = Candidates::new(offer.classes.as_deref().unwrap_or_default());
        let traces =
            self.traces(trace, Reading { api: offer.api_since.is_some(), owner: &|class| candidates.owner(class) })?;
        let selected = || self.decisions.iter().filter(|it| it.is_test && it.is_selected()).map(|it| &it.test);
        let verdicts = match &offer.evidence {
            _ if self.is_watched() || !traces.is_empty() => Verdicts::new(&traces, ending, offer, &candidates),
            Evidence::Reports(folder) => {
                Verdicts::from_reports(&reports::read(folder, self.started)?, ending, offer, &candidates)
            }
            Evidence::ExitStatus | Evidence::None => Verdicts::from_status(selected(), ending),
        };
        let mut failures = verdicts.outcomes.clone();
        failures.retain(|_, outcome| *outcome >= Outcome::Unfinished);
        (summary.ran, summary.failed) = (verdicts.outcomes.len(), failures.len());
        if traces.iter().any(|trace| trace.failed_fast) {
            summary.left = selected().filter(|test| !verdicts.outcomes.contains_key(*test)).count();
        }
        let result = |(test, millis): &(String, u64)| TestResult {
            test: self.qualified(test),
            failed: failures.contains_key(test),
            millis: *millis,
        };
        summary.results = verdicts.times.iter().map(result).collect();

        let is_wanted = !self.setup.options.no_collect && candidates.run_whole(offer);
        let recorded = match &verdicts.doubt {
            Some(doubt) => Err(anyhow::anyhow!("{doubt}")),
            None if is_wanted => self.record_passes(launch, &traces, &verdicts, &candidates, failures.clone()),
            None => Ok(()),
        };
        if verdicts.doubt.is_some() && !offer.stops_early {
            // Their earlier records must not let the next run skip them, and pass.
            failures = verdicts
                .outcomes
                .iter()
                .map(|(test, &outcome)| (test.clone(), outcome.max(Outcome::Unfinished)))
                .collect();
        }
        if (recorded.is_err() || !is_wanted) && !failures.is_empty() {
            let collection = Collection {
                observations: Observations::default(),
                facts: Vec::new(),
                failures,
                isolated: false,
                renewed: HashMap::new(),
            };
            with_store(&self.setup.store_dir, |store| {
                store.update_records(&self.suite, |old| collection.apply(old, |_| true))
            })?;
        }
        let is_unknown =
            traces.iter().any(|trace| trace.strays) || verdicts.outcomes.is_empty() && selected().next().is_some();
        if is_unknown && ending == Ending::Passed && offer.api_since.is_none() && recorded.is_ok() {
            summary.unfollowed = 1;
            ensure!(self.is_watched(), "the build left no JUnit XML report of them, which --static needs");
            bail!("they are not test classes of JUnit or TestNG, or none of their tests was run");
        }
        recorded
    }

    fn traces(&self, named: Option<&Path>, reading: Reading) -> Result<Vec<Trace>> {
        let mut paths: Vec<PathBuf> = match named {
            Some(path) => vec![path.to_owned()],
            None => fs::read_dir(&self.dir)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?,
        };
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "trace"));
        paths.sort();
        let read = |path: &PathBuf| {
            let mut trace = Trace::parse(&String::from_utf8_lossy(&fs::read(path)?), reading)?;
            trace.started = fs::metadata(path)?.created().ok();
            Ok(trace)
        };
        paths.iter().map(read).collect()
    }

    fn record_passes(
        &self,
        launch: &Launch,
        traces: &[Trace],
        verdicts: &Verdicts,
        candidates: &Candidates,
        failures: BTreeMap<String, Outcome>,
    ) -> Result<()> {
        let is_settled = |decision: &Decision| decision.is_test || !decision.is_selected();
        if traces.is_empty() && verdicts.outcomes.is_empty() && self.decisions.iter().all(is_settled) {
            return Ok(());
        }
        let (offer, patterns) = (&launch.offer, self.setup.options.patterns()?);
        let checksums = Checksums::new(&self.setup, &patterns, launch)?;
        let class_path = &checksums.jvm.class_path;
        let selected = self.decisions.iter().filter(|it| it.is_selected() && offer.scanned && offer.filters.is_empty());
        let empty: Vec<_> =
            selected.map(|it| it.test.clone()).filter(|test| verdicts.is_empty(test, traces, class_path)).collect();
        let mut observations = self.observe(traces, verdicts, &empty, &checksums.jvm, &patterns)?;
        let earlier = if self.setup.ekstazi.append { self.records()?.facts } else { Vec::new() };
        let renewed = (earlier.into_iter().filter(|fact| fact.dependency.kind != Kind::Untraced))
            .map(|fact| (observations.dependencies.intern(fact.dependency.clone()), fact))
            .map(|(number, fact)| (fact, number))
            .collect();

        let is_filtered = self.setup.ekstazi.filter(&self.setup.root, class_path)?;
        let facts = (observations.dependencies.values().par_iter())
            .map(|dependency| {
                (!is_filtered(dependency) && !is_ignored(dependency, &patterns))
                    .then(|| self.fact(dependency, &checksums))
            })
            .collect();
        let collection = Collection { observations, facts, failures, isolated: offer.isolated, renewed };
        // A class that the build no longer runs must not keep those that inherited from it selected for ever.
        let lists_all = offer.exhaustive && offer.filters.is_empty();
        let exists = |test: &str| {
            offer.api_since.is_some()
                || if lists_all { candidates.contains(test) } else { class_path.place_of(test).is_some() }
        };
        with_store(&self.setup.store_dir, |store| {
            store.update_records(&self.suite, |old| collection.apply(old, exists))
        })
    }

    fn fact(&self, dependency: &Dependency, checksums: &Checksums) -> Fact {
        let untraced =
            |what: String| Fact { dependency: Dependency::new(Kind::Untraced, what), checksum: Checksum::ABSENT };
        if dependency.kind == Kind::Absence {
            return Fact { dependency: dependency.clone(), checksum: Checksum::ABSENT };
        }
        // The checksum comes first, so that a change between the two steps is seen.
        match checksums.of(dependency) {
            Err(error) => untraced(format!("uses what cannot be read ({error:#})")),
            Ok(_) if checksums.jvm.files_of(dependency).iter().any(|file| changed_since(file, self.started)) => {
                untraced(format!("uses {dependency}, which changed during the run"))
            }
            Ok(checksum) => Fact { dependency: dependency.clone(), checksum },
        }
    }
}

fn is_ignored(Dependency { kind, name }: &Dependency, patterns: &Patterns) -> bool {
    match kind {
        kind if kind.is_about_path() => patterns.ignore_files.is_match(name),
        Kind::Variable => patterns.ignore_env.is_match(name),
        _ => false,
    }
}
