//! Turns the traces of one launch into records. Whatever goes wrong, no pass is recorded and no failure is lost.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::findings::{Findings, Gap};
use super::{Ending, Step, with_store};
use crate::analysis::Decision;
use crate::checksums::Checksums;
use crate::collection::Collection;
use crate::options::Patterns;
use crate::pollution;
use crate::summary::{Summary, TestResult};
use crate::verdicts::Verdicts;
use sievert_lang_jvm::candidates::Candidates;
use sievert_lang_jvm::files::changed_since;
use sievert_lang_jvm::launch::{Evidence, Launch, Offer};
use sievert_lang_jvm::trace::{Reading, Trace};
use sievert_lang_jvm::{leftovers, reports};
use sievert_model::record::{Checksum, Dependency, Fact, Kind, Observations, Outcome, Records};

impl Step {
    /// For a launch that cannot be repeated. `trace` is for the Java API, whose JVM started before its step did.
    pub fn collect(&self, ending: Ending, trace: Option<&Path>) -> Result<Summary> {
        self.conclude(self.examine(ending, trace))
    }

    /// Records the launch, and returns what it and those before it have found.
    pub(super) fn examine(&self, ending: Ending, trace: Option<&Path>) -> Findings {
        let mut findings = self.earlier.clone().unwrap_or_default();
        findings.gap = Gap::None;
        findings.is_unfollowed |= self.launch.is_none();
        if let Some(launch) = self.launch.as_ref().filter(|_| !self.setup.dry)
            && let Err(error) = self.record(launch, ending, trace, &mut findings)
        {
            findings.warnings.push(format!("the tests{} that ran will run again: {error:#}", self.place()));
        }
        findings
    }

    fn record(&self, launch: &Launch, ending: Ending, trace: Option<&Path>, findings: &mut Findings) -> Result<()> {
        let offer = &launch.offer;
        let candidates = Candidates::new(offer.classes.as_deref().unwrap_or_default());
        let (traces, verdicts) = match self.evidence(offer, ending, trace, &candidates) {
            Ok(evidence) => evidence,
            Err(error) => {
                findings.gap = Gap::Unobserved;
                // Any of them may have failed, even one whose record says that it passes.
                self.record_failures(self.selected().map(|test| (test.clone(), Outcome::Unfinished)).collect())?;
                return Err(error);
            }
        };
        let mut failures = verdicts.outcomes.clone();
        failures.retain(|_, outcome| *outcome >= Outcome::Unfinished);
        findings.was_cut_short = failures.values().any(|&outcome| outcome == Outcome::Unfinished);
        // A pass at the second try does not undo a failure.
        for earlier in findings.results.iter().filter(|result| result.failed) {
            failures.entry(earlier.test.clone()).or_insert(Outcome::Failed);
        }
        for (test, millis) in &verdicts.times {
            findings.add(TestResult { test: test.clone(), failed: failures.contains_key(test), millis: *millis });
        }
        if traces.iter().any(|trace| trace.failed_fast) {
            findings.left = self.selected().filter(|test| !verdicts.outcomes.contains_key(*test)).count();
        }

        if let Some(doubt) = &verdicts.doubt {
            findings.gap = Gap::Unobserved;
            if !offer.stops_early {
                // Their earlier records must not let the next run skip them, and pass.
                for test in verdicts.outcomes.keys() {
                    failures.entry(test.clone()).or_insert(Outcome::Unfinished);
                }
            }
            self.record_failures(failures)?;
            bail!("{doubt}");
        }
        if self.setup.options.no_collect || !candidates.run_whole(offer) {
            self.record_failures(failures)?;
        } else {
            match self.record_passes(launch, &traces, &verdicts, &candidates, failures.clone()) {
                Ok(gap) => findings.gap = gap,
                Err(error) => {
                    findings.gap = Gap::Unobserved;
                    self.record_failures(failures)?;
                    return Err(error);
                }
            }
        }

        let ran_nothing = verdicts.outcomes.is_empty() && self.selected().next().is_some();
        let is_unknown = ran_nothing || traces.iter().any(|trace| trace.strays);
        if is_unknown && ending == Ending::Passed && offer.api_since.is_none() {
            findings.is_unfollowed = true;
            ensure!(self.is_watched(), "the build left no JUnit XML report of them, which --static needs");
            bail!("they are not test classes of JUnit or TestNG, or none of their tests was run");
        }
        Ok(())
    }

    fn evidence(
        &self,
        offer: &Offer,
        ending: Ending,
        trace: Option<&Path>,
        candidates: &Candidates,
    ) -> Result<(Vec<Trace>, Verdicts)> {
        let reading = Reading { api: offer.api_since.is_some(), owner: &|class| candidates.owner(class) };
        let traces = self.traces(trace, reading)?;
        let verdicts = match &offer.evidence {
            _ if self.is_watched() || !traces.is_empty() => Verdicts::new(&traces, ending, offer, candidates),
            Evidence::Reports(folder) => {
                Verdicts::from_reports(&reports::read(folder, self.started)?, ending, offer, candidates)
            }
            Evidence::ExitStatus | Evidence::None => Verdicts::from_status(self.selected(), ending),
        };
        Ok((traces, verdicts))
    }

    /// Leaves the rest of their records as it is.
    fn record_failures(&self, failures: BTreeMap<String, Outcome>) -> Result<()> {
        if failures.is_empty() {
            return Ok(());
        }
        let collection = Collection {
            observations: Observations::default(),
            facts: Vec::new(),
            failures,
            isolated: false,
            renewed: HashMap::new(),
        };
        with_store(&self.setup.store_dir, |store| {
            store.update_records(&self.suite, |old| collection.apply(old, |_| true))
        })
    }

    fn traces(&self, named: Option<&Path>, reading: Reading) -> Result<Vec<Trace>> {
        let mut paths: Vec<PathBuf> = match named {
            Some(path) => vec![path.to_owned()],
            None => fs::read_dir(&self.dir)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?,
        };
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "trace"));
        paths.sort();
        let read = |path: &PathBuf| {
            let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let mut trace = Trace::parse(&String::from_utf8_lossy(&text), reading)?;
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
    ) -> Result<Gap> {
        let is_settled = |decision: &Decision| decision.is_test || !decision.is_selected();
        if traces.is_empty() && verdicts.outcomes.is_empty() && self.decisions.iter().all(is_settled) {
            return Ok(Gap::None);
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
        let turns = self.turns(offer, verdicts, &observations);
        let collection = Collection { observations, facts, failures, isolated: offer.isolated, renewed };
        let absent = self.absent_tests(offer, verdicts);
        // A class that the build no longer runs must not keep those that inherited from it selected for ever.
        let lists_all = offer.exhaustive && offer.filters.is_empty();
        let exists = |test: &str| match test {
            _ if offer.api_since.is_some() => true,
            _ if lists_all => candidates.contains(test),
            _ => class_path.place_of(test).is_some() && !absent.contains(test),
        };
        let carries = |state: &str| !offer.isolated || leftovers::is_on_disk(state);
        let mut gap = Gap::None;
        with_store(&self.setup.store_dir, |store| {
            store.update_records(&self.suite, |mut old| {
                let has_lost_records = self.lacks_a_skipped_test(&old);
                let before = pollution::Before::take(&mut old);
                let mut records = collection.apply(old, exists);
                before.note_untried(&mut records, &turns, carries);
                gap = if has_lost_records { Gap::Unobserved } else { self.gap_in(&records) };
                records
            })
        })?;
        Ok(gap)
    }

    /// Where the build lists no classes: those with a record that were selected, and that it turned out not to have.
    fn absent_tests(&self, offer: &Offer, verdicts: &Verdicts) -> HashSet<&str> {
        if offer.classes.is_some() || !verdicts.is_complete || !offer.filters.is_empty() {
            return HashSet::new();
        }
        self.selected().filter(|test| !verdicts.outcomes.contains_key(*test)).map(String::as_str).collect()
    }

    /// The store may have been damaged or emptied since the analysis.
    fn lacks_a_skipped_test(&self, records: &Records) -> bool {
        let known: HashSet<_> = records.tests.iter().map(|record| &record.test).collect();
        self.decisions.iter().any(|it| it.is_test && !it.is_selected() && !known.contains(&it.test))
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
