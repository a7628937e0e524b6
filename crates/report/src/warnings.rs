//! Reasons not to trust a test session's results. The terminal and the page give the same ones.

use std::collections::BTreeMap;
use std::fs;

use sievert_model::score::Tally;
use sievert_model::session::Session;

/// Sources are looked for from the working folder. One that cannot be read counts as changed.
pub fn changed_sources(session: &Session) -> Vec<String> {
    let mut sources = BTreeMap::new();
    for entry in session.entries.iter().filter(|entry| entry.listed) {
        sources.insert(&entry.mutant.source.path, &entry.mutant.source.text);
    }
    let mut warnings = Vec::new();
    for (path, text) in sources {
        if !fs::read(path).is_ok_and(|now| now == *text) {
            warnings.push(format!("{path} has changed since these results were found; run `sievert mutate` again"));
        }
    }
    warnings
}

pub fn earlier_rules(session: &Session) -> Option<String> {
    let warning = "these verdicts are from an earlier Sievert, which could get some wrong; run `sievert mutate` again";
    session.has_outcomes_of_earlier_rules().then(|| warning.to_owned())
}

pub fn wrong_marks(session: &Session) -> Vec<String> {
    let mut warnings = Vec::new();
    for (number, entry) in session.entries.iter().enumerate() {
        let id = entry.mutant.id;
        if !entry.listed || session.mark(id).is_none() {
            continue;
        }
        if let Some(killer) = session.killers(number).next() {
            warnings.push(format!(
                "{id} is marked as equivalent, but test {killer} kills it\n\
                 help: remove the mark with `sievert mutant equivalent --unmark {id}`"
            ));
        }
    }
    warnings
}

pub fn nothing_reached(total: &Tally) -> Option<String> {
    let warning = "no test reached any mutant\nhelp: check that the tests run the programs that the build makes, by relative paths";
    (total.uncovered > 0 && total.killed + total.survived == 0).then(|| warning.to_owned())
}
