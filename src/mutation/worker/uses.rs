//! Runs a test once under the tracer, to learn which files it uses.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::calibrate;
use super::protocol::{Baseline, Use};
use super::trial::Bench;
use crate::model::test::Test;
use crate::process::files;
use crate::process::trace::{Access, Trace};

/// `None` if the test fails, or could not be followed all the way.
pub fn of(bench: &mut Bench, mut test: Test) -> Result<Option<Vec<Use>>> {
    let sievert = std::env::current_exe()?;
    let mut traces: Vec<PathBuf> = Vec::new();
    for step in test.setup.iter_mut().chain([&mut test.step]) {
        let trace = bench.runner.sandbox.scratch.join(format!("trace-{}.json", traces.len()));
        files::remove(&trace)?;
        step.invocation
            .argv
            .splice(..0, [sievert.display().to_string(), "__trace".into(), trace.display().to_string(), "--".into()]);
        traces.push(trace);
    }
    if !matches!(calibrate::baseline(bench, test, None, 1)?, Baseline::Passes { .. }) {
        return Ok(None);
    }
    let uses = |path: &PathBuf| {
        let trace =
            serde_json::from_slice::<Trace>(&fs::read(path).ok()?).ok().filter(|trace| trace.gaps.is_empty())?;
        let inputs = trace
            .inputs
            .into_iter()
            .map(|input| Use { path: input.path, is_listing: matches!(input.access, Access::List(_)) });
        // A file that it appends to, or refuses to replace, matters as much as one that it reads.
        Some(inputs.chain(trace.outputs.into_iter().map(|path| Use { path, is_listing: false })))
    };
    Ok(traces.iter().map(uses).collect::<Option<Vec<_>>>().map(|all| all.into_iter().flatten().collect()))
}
