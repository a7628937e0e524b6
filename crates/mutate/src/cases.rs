//! How cases enter a test session, and how what they expect follows the original.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::baseline::RUNS;
use super::basis;
use super::original::Original;
use sievert_model::case::{self, Behaviour, Case, CaseInput, Draft};
use sievert_model::digest::digest;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::session::Session;
use sievert_project::cases_file;

/// More refusals than this are counted instead of listed.
const MOST_WARNINGS: usize = 20;

/// Makes the cases that came from the `--cases` file those that it holds now. They are numbered in its order, so that
/// a fresh checkout gives the same numbers; cases that came another way keep theirs.
pub fn follow_file(session: &mut Session, path: Option<&Path>) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let drafts = cases_file::read(path)?;
    for draft in &drafts {
        draft.input.iter().try_for_each(CaseInput::check).map_err(|failure| failure.detail(&draft.origin))?;
    }
    let inputs: Vec<CaseInput> = drafts.into_iter().flat_map(|draft| draft.input).collect();
    let key = format!("{:x}", digest(&inputs));
    if std::mem::replace(&mut session.state.cases_key, key.clone()) == key {
        return Ok(());
    }
    let mut known: HashMap<CaseInput, Vec<Case>> = HashMap::new();
    let earlier: Vec<Case> = session.cases.extract_if(.., |case| case.from_file).collect();
    earlier.into_iter().rev().for_each(|case| known.entry(case.input.clone()).or_default().push(case));
    let taken: BTreeSet<u32> = session.cases.iter().map(|case| case.number).collect();
    for (input, number) in inputs.into_iter().zip((1..).filter(|number| !taken.contains(number))) {
        let case = known.get_mut(&input).and_then(Vec::pop).unwrap_or(Case::new(number, input));
        session.cases.push(Case { number, from_file: true, ..case });
        session.state.last_case = session.state.last_case.max(number);
    }
    session.cases.sort_by_key(|case| case.number);
    case::check_room(session.cases.len(), session.cases.iter().map(|case| case.input.size()).sum())
}

/// The files outside the project that a case names in full.
fn outside_files(input: &CaseInput) -> Vec<u64> {
    let words = input.args.iter().flat_map(|arg| arg.split('='));
    words.filter(|word| word.starts_with('/')).flat_map(fs::canonicalize).map(|path| basis::content(&path)).collect()
}

/// While this is the same, the original need not be run on `input` again.
fn behaviour_key(original: &Original, input: &CaseInput) -> String {
    format!("{:x}", digest((&original.workspace.key, original.program().ok(), outside_files(input))))
}

/// Names all that a case's outcomes depend on, apart from the project's files.
pub fn outcomes_key(case: &Case) -> u64 {
    digest((&case.input, outside_files(&case.input), case.original.as_ref().map(Behaviour::observable)))
}

/// Runs the original on the cases that it has not met in the project's present state.
pub fn refresh(original: &Original, session: &mut Session) -> Result<()> {
    if original.options.subject.program.is_none() {
        return Ok(());
    }
    let stale = session.cases.iter_mut().map(|case| (behaviour_key(original, &case.input), case));
    let stale: Vec<(String, &mut Case)> = stale.filter(|(key, case)| case.seen_in != *key).collect();
    // A case that has been steady is checked again whenever mutants are run on it.
    let runs = |case: &Case| if case.original.is_ok() { 1 } else { RUNS };
    let seen = original.observe(&stale.iter().map(|(_, case)| (&case.input, runs(case))).collect::<Vec<_>>())?;
    let mut warnings = Vec::new();
    for ((key, case), behaviour) in stale.into_iter().zip(seen) {
        let name = || format!("case {} (`{}`)", case.number, case.input.command_line());
        match (&case.original, &behaviour) {
            _ if !case.enabled => {}
            (_, Err(reason)) => warnings.push(format!("{} is refused: {reason}", name())),
            (Ok(before), Ok(now)) if before.observable() != now.observable() => {
                warnings.push(format!("the original now behaves otherwise on {}, and mutants must follow it", name()));
            }
            _ => {}
        }
        (case.seen_in, case.original) = (key, behaviour);
    }
    warn(original, &warnings);
    Ok(())
}

/// Adds the drafts on which the original ends by itself and always does the same. Returns for each its number, or why
/// it was refused.
pub fn admit(original: &Original, session: &mut Session, drafts: &[Draft]) -> Result<Vec<Result<u32, String>>> {
    let checked = |draft: &'_ Draft| {
        let input = draft.input.clone()?;
        input.check().map(|()| input).map_err(|failure| failure.message)
    };
    let inputs: Vec<Result<CaseInput, String>> = drafts.iter().map(checked).collect();
    let sizes = inputs.iter().flatten().chain(session.cases.iter().map(|case| &case.input)).map(CaseInput::size);
    case::check_room(session.cases.len() + inputs.len(), sizes.sum())?;
    let mut seen =
        original.observe(&inputs.iter().flatten().map(|input| (input, RUNS)).collect::<Vec<_>>())?.into_iter();

    let mut warnings = Vec::new();
    let mut add = |(draft, input): (&Draft, Result<CaseInput, String>)| {
        let input = input?;
        let behaviour = seen.next().expect("each input was observed")?;
        session.state.last_case += 1;
        let number = session.state.last_case;
        if draft.recorded.as_ref().is_some_and(|[out, err]| (out, err) != (&behaviour.stdout, &behaviour.stderr)) {
            warnings.push(format!("case {number} now prints something else than in {}", draft.origin));
        }
        for (path, _) in input.outputs.iter().zip(&behaviour.files).filter(|(_, bytes)| bytes.is_none()) {
            warnings.push(format!("the original does not write {} in case {number}", path.display()));
        }
        session.cases.push(Case {
            label: draft.label.clone(),
            enabled: draft.enabled,
            seen_in: behaviour_key(original, &input),
            original: Ok(behaviour),
            ..Case::new(number, input)
        });
        Ok(number)
    };
    let added = drafts.iter().zip(inputs).map(&mut add).collect();
    warn(original, &warnings);
    Ok(added)
}

fn warn(original: &Original, warnings: &[String]) {
    let more = (warnings.len() > MOST_WARNINGS).then(|| format!("and {} more", warnings.len() - MOST_WARNINGS));
    warnings.iter().take(MOST_WARNINGS).cloned().chain(more).for_each(|text| (original.events)(Event::Warning(text)));
}
