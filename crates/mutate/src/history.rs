//! Forgets the outcomes of the tests that ask git, when its answers may have changed. No file of the project shows that.

use anyhow::Result;
use sievert_model::session::{Session, Standing};
use sievert_model::test::Test;
use sievert_project::replica::is_in_git_folder;

use crate::original::Original;

/// `tests` are in the order of the test session's.
pub fn follow(session: &mut Session, original: &Original, tests: &[Test]) -> Result<()> {
    let workspace = &original.workspace;
    if session.state.git_state == workspace.git_state {
        return Ok(());
    }
    let mut known: Vec<usize> = (0..tests.len()).collect();
    known.retain(|test| !session.tests[*test].column.outcomes().is_empty());
    // A suite's test may have been left out because it hangs, so it is not run.
    let (runnable, mut forgotten): (Vec<usize>, Vec<usize>) =
        known.into_iter().partition(|test| session.tests[*test].standing == Standing::Usable || tests[*test].is_case());
    let to_trace: Vec<&Test> = runnable.iter().map(|test| &tests[*test]).collect();
    let traces = original.trace(&to_trace, &session.state.project_key)?;
    for (test, uses) in runnable.into_iter().zip(traces) {
        let may_ask_git = uses.is_none_or(|uses| {
            uses.iter().any(|used| used.path.strip_prefix(workspace.home()).is_ok_and(is_in_git_folder))
        });
        if may_ask_git {
            forgotten.push(test);
        }
    }
    for test in forgotten {
        session.tests[test].column = Default::default();
        session.tests[test].entered = None;
    }
    session.state.git_state.clone_from(&workspace.git_state);
    Ok(())
}
