//! Runs a test once under the tracer, to learn which files it uses.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::calibrate;
use super::protocol::{Baseline, PathUse};
use super::trial::Bench;
use sievert_model::test::Test;
use sievert_sys::files;
use sievert_sys::trace::{Access, Trace};

/// `None` if the test fails, or could not be followed all the way.
pub fn of(bench: &mut Bench, mut test: Test) -> Result<Option<Vec<PathUse>>> {
    let sievert = std::env::current_exe()?;
    let mut traces: Vec<PathBuf> = Vec::new();
    for step in test.setup.iter_mut().chain([&mut test.step]) {
        let trace = bench.runner.sandbox.scratch.join(format!("trace-{}.json", traces.len()));
        files::remove(&trace)?;
        let tracer = [sievert.display().to_string(), "__trace".into(), trace.display().to_string(), "--".into()];
        step.invocation.argv.splice(..0, tracer);
        traces.push(trace);
    }
    if !matches!(calibrate::baseline(bench, test, None, 1)?, Baseline::Passes { .. }) {
        return Ok(None);
    }
    let mut uses = Vec::new();
    for file in &traces {
        let Some(more) = read(file).and_then(uses_in) else { return Ok(None) };
        uses.extend(more);
    }
    Ok(Some(uses))
}

/// `None` if the tracer has left no whole trace.
fn read(file: &Path) -> Option<Trace> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

/// `None` if the trace is not complete.
fn uses_in(trace: Trace) -> Option<Vec<PathUse>> {
    if !trace.gaps.is_empty() {
        return None;
    }
    let mut uses = Vec::new();
    for input in trace.inputs {
        let is_listing = match input.access {
            Access::List(_) | Access::Empty(_) => true,
            Access::Pass | Access::Look | Access::Mode | Access::Output | Access::Read | Access::Load => false,
            // The copy has the same attributes in every run, since those of the project are not copied.
            Access::Attributes(_) => false,
            Access::Unknown(_) => return None,
        };
        uses.push(PathUse { path: input.path, is_listing });
    }
    uses.extend(trace.outputs.into_iter().map(|path| PathUse { path, is_listing: false }));
    Some(uses)
}

#[cfg(test)]
mod tests {
    use super::*;
    use sievert_sys::trace::Input;

    fn with(access: Access) -> Trace {
        let input = Input { path: "/p".into(), access, stamp: None, content: None, is_touched: false };
        Trace { inputs: vec![input], ..Trace::default() }
    }

    #[test]
    fn a_trace_with_any_doubt_names_no_uses() {
        assert!(uses_in(with(Access::Empty(true))).is_some_and(|uses| uses[0].is_listing));
        assert!(uses_in(with(Access::Unknown("is a pipe".into()))).is_none());
        assert!(uses_in(Trace { gaps: ["uses io_uring".into()].into(), ..with(Access::Look) }).is_none());

        let file = tempfile::NamedTempFile::new().unwrap();
        let whole = serde_json::to_vec(&with(Access::Look)).unwrap();
        fs::write(&file, &whole).unwrap();
        assert!(read(file.path()).is_some());
        fs::write(&file, &whole[..whole.len() - 1]).unwrap();
        assert!(read(file.path()).is_none());
    }
}
