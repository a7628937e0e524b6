//! JUnit XML for the tests that were skipped, beside the build tool's own reports of those that ran.

use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sievert_model::junit::{self, JunitCase, JunitResult, JunitSuite};
use sievert_select::driver::Findings;
use sievert_sys::files;

use super::LaunchStep;

/// Each such file starts so, by which a later run knows that it may remove it.
const OPENING: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- The tests that Sievert skipped. -->\n";

const REASON: &str = "Sievert: nothing that it depends on has changed";

impl LaunchStep {
    pub(super) fn report_skipped(&self, findings: &Findings) -> Result<()> {
        let folder = self.launch.as_ref().and_then(|launch| launch.offer.report_folder());
        let Some(folder) = folder.filter(|_| !self.setup.common.dry && !self.plan.is_estimate) else { return Ok(()) };
        remove_earlier(folder)?;
        for decision in self.plan.skipped().filter(|decision| !findings.has_run(&decision.test)) {
            write(folder, &format!("TEST-{}.xml", decision.test), &decision.test, decision.methods.names.iter())?;
        }
        // JUnit reports the methods that are left out of a class itself, and TestNG does not.
        let thinned: Vec<_> = self.plan.selected().filter(|it| findings.skipped_methods(it).next().is_some()).collect();
        if thinned.is_empty() {
            return Ok(());
        }
        let class_path = self.class_path()?;
        for test in thinned {
            let hierarchy = class_path.hierarchy(test)?;
            if hierarchy.iter().flat_map(|class| &class.annotations).any(|it| it.starts_with("org.testng.")) {
                write(folder, &format!("TEST-{test}-skipped.xml"), test, findings.skipped_methods(test))?;
            }
        }
        Ok(())
    }
}

/// A test that was skipped last time may since have run, and be reported under another name.
fn remove_earlier(folder: &Path) -> Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    for entry in entries {
        let path = entry?.path();
        if path.is_file() && files::starts_with(&path, &[OPENING.as_bytes()]) {
            files::remove(&path)?;
        }
    }
    Ok(())
}

/// A class whose methods are not known is reported as one case.
fn write<'a>(folder: &Path, file: &str, test: &str, methods: impl Iterator<Item = &'a String>) -> Result<()> {
    let case = |(class, name): (&str, &str)| JunitCase {
        name: name.to_owned(),
        class: Some(class.to_owned()),
        time: Some(Duration::ZERO),
        result: JunitResult::Skipped(REASON.into()),
        ..JunitCase::default()
    };
    let mut cases: Vec<_> = methods.filter_map(|method| method.split_once('#')).map(case).collect();
    if cases.is_empty() {
        cases.push(case((test, test)));
    }
    let path = folder.join(file);
    let written = || {
        fs::create_dir_all(folder)?;
        let mut out = BufWriter::new(File::create(&path)?);
        out.write_all(OPENING.as_bytes())?;
        junit::write_bare_suite(&mut out, &JunitSuite { name: test.to_owned(), cases })?;
        out.flush()
    };
    written().with_context(|| format!("cannot write {}", path.display()))
}
