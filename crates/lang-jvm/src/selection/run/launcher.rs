//! Does for a bare `java` command what the hooks do for a build tool: it launches what each plan selects.

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;
use sievert_select::driver::Relaunch;
use sievert_sys::interrupt;

use super::{PreparedRun, ending_of};
use crate::selection::step::{Collected, LaunchStep};
use crate::tools::java::JavaCommand;

impl PreparedRun {
    /// Launches the first step, and then each that follows it up. The first failure gives the exit status.
    pub(super) fn launch_until_settled(&self, java: &JavaCommand, first: &LaunchStep) -> Result<u8> {
        let relaunch = if java.replaces_reports() { Relaunch::Whole } else { Relaunch::Part };
        let mut step = first.clone();
        let mut status = 0;
        loop {
            let own_status = self.launch(java, &step)?;
            status = first_failure(status, own_status);
            match step.collect_or_relaunch(ending_of(own_status), relaunch) {
                Ok(Collected::Done(_)) => return Ok(status),
                Ok(Collected::Again { next, announcement }) => {
                    self.announce(&announcement)?;
                    step = *next;
                }
                // The step is collected once more at the end, which reports the error.
                Err(_) if !step.plan.skips_anything() || interrupt::requested() => return Ok(status),
                Err(error) => {
                    self.announce(&format!("warning: running every test: {error:#}"))?;
                    let full_run = java.command(None, first.offered_classes().unwrap_or_default(), &[], |_| true);
                    return Ok(first_failure(status, self.spawn(&full_run)?));
                }
            }
        }
    }

    /// Runs the selected classes, in one JVM or, with `--isolate`, in one for each. Returns the worst exit status.
    fn launch(&self, java: &JavaCommand, step: &LaunchStep) -> Result<u8> {
        let agent = step.agent();
        let order = step.ordered_classes();
        let offered = step.offered_classes().unwrap_or_default();
        let run_only = |runs: &dyn Fn(&str) -> bool| self.spawn(&java.command(agent.as_deref(), offered, &order, runs));

        let skipped: HashSet<_> = step.skipped_classes().into_iter().collect();
        let selected = step.plan.decisions.iter().filter(|decision| decision.is_selected());
        let selected: Vec<_> = selected.map(|decision| &decision.test).collect();
        if selected.is_empty() && !skipped.is_empty() {
            return Ok(0);
        }
        if !self.setup.common.options.isolate || offered.is_empty() || selected.is_empty() {
            return run_only(&|class| !skipped.contains(class));
        }

        let candidates = step.candidates();
        let in_order = if step.plan.order.is_empty() { selected } else { step.plan.order.iter().flatten().collect() };
        let mut status = 0;
        for test in in_order {
            if interrupt::requested() {
                break;
            }
            status = status.max(run_only(&|class| candidates.owner(class) == *test)?);
        }
        Ok(status)
    }

    /// Prints a line where the command's output goes.
    fn announce(&self, line: &str) -> Result<()> {
        match self.log.as_ref() {
            Some(mut log) => writeln!(log, "{line}")?,
            None => anstream::eprintln!("{line}"),
        }
        Ok(())
    }
}

fn first_failure(earlier_status: u8, later_status: u8) -> u8 {
    if earlier_status != 0 { earlier_status } else { later_status }
}
