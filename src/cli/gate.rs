//! The conditions under which a mutation run, or a report on one, exits with status 1.

use std::process::ExitCode;

use anstream::eprintln;
use sievert_model::options::Execution;
use sievert_model::score::Tally;
use sievert_model::verdict::Status;
use sievert_report::{Report, Row, counted, text};

use super::diagnostic;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::Args)]
pub struct Gate {
    /// Exit with status 1 if the score is under this percentage, or could be once the pending mutants have run
    #[arg(long, value_name = "N", value_parser = percentage)]
    min_score: Option<f64>,
    /// Exit with status 1 if more mutants than this survive, are uncovered or are pending
    #[arg(long, value_name = "N")]
    max_survivors: Option<usize>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|percent| (0.0..=100.0).contains(percent)).ok_or("give a percentage from 0 to 100")
}

impl Gate {
    pub fn of(execution: &Execution) -> Self {
        Self { min_score: execution.min_score, max_survivors: execution.max_survivors }
    }

    /// Takes the conditions that it lacks from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            min_score: self.min_score.or(other.min_score),
            max_survivors: self.max_survivors.or(other.max_survivors),
        }
    }

    /// The flag of its first condition. `None` if it has none, and so lets everything pass.
    pub fn first_flag(&self) -> Option<&'static str> {
        match (self.min_score, self.max_survivors) {
            (Some(_), _) => Some("--min-score"),
            (None, Some(_)) => Some("--max-survivors"),
            (None, None) => None,
        }
    }

    /// The exit status that the results call for. If it is a failure, the reasons are printed.
    pub fn judge(&self, report: &Report) -> ExitCode {
        let total = report.total();
        let left_by_budget = &report.session.state.left_by_budget;
        let is_excused = |row: &&Row| {
            row.entry.active && row.verdict.status == Status::Pending && left_by_budget.contains(&row.entry.mutant.id)
        };
        let excused = report.rows.iter().filter(is_excused).count();
        // A new case makes every survivor pending, which would leave a perfect score until the next run.
        let at_risk = total.pending - excused;

        let score = self.min_score.and_then(|least| score_failure(&total, at_risk, least));
        let survivors = self.max_survivors.and_then(|most| survivors_failure(&total, at_risk, most));
        let failures: Vec<String> = score.into_iter().chain(survivors).collect();
        for failure in &failures {
            eprintln!("{failure}");
        }
        if !failures.is_empty() {
            return ExitCode::FAILURE;
        }
        if let Some(flag) = self.first_flag()
            && excused > 0
        {
            diagnostic::warn(&format!("{flag} does not count the {} that --budget left", counted(excused, "mutant")));
        }
        ExitCode::SUCCESS
    }
}

/// `at_risk` is the number of pending mutants that must be taken to survive.
fn score_failure(total: &Tally, at_risk: usize, least: f64) -> Option<String> {
    if total.is_under(least) {
        return Some(format!("the score of {} is under the required {least}%", text::percentage(total)));
    }
    let at_worst = Tally { survived: total.survived + at_risk, ..*total };
    if at_worst.is_under(least) {
        let pending = counted(at_risk, "pending mutant");
        return Some(format!(
            "with {pending}, the score may be under the required {least}%; `sievert mutant run` settles it"
        ));
    }
    None
}

fn survivors_failure(total: &Tally, at_risk: usize, most: usize) -> Option<String> {
    let live = total.survived + total.uncovered;
    if live > most {
        return Some(format!("--max-survivors allows {}, and there are {live}", counted(most, "live mutant")));
    }
    if live + at_risk > most {
        let pending = counted(at_risk, "pending mutant");
        return Some(format!("with {pending}, more than {most} may survive; `sievert mutant run` settles it"));
    }
    None
}
