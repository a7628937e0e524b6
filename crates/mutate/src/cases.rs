//! How cases enter a test session, and how what they expect follows the original.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::Result;
use sievert_model::case::{self, Behaviour, Case, CaseInput, Draft};
use sievert_model::digest::{digest, key_of};
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::session::Session;
use sievert_project::cases_file;

use crate::baseline::RUNS;
use crate::basis;
use crate::original::Original;

/// More refusals than this are counted instead of listed.
const MOST_WARNINGS: usize = 20;

/// Makes the cases that came from the `--cases` file those that it holds now. They are numbered in its order, so that
/// a fresh checkout gives the same numbers; cases that came another way keep theirs.
pub fn follow_file(session: &mut Session, path: Option<&Path>) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let mut inputs = Vec::new();
    for draft in cases_file::read(path)? {
        if let Ok(input) = draft.input {
            input.check().map_err(|failure| failure.detail(&draft.origin))?;
            inputs.push(input);
        }
    }
    let key = key_of(&inputs);
    if session.state.cases_key == key {
        return Ok(());
    }
    session.state.cases_key = key;

    // Two lines may be alike. Each list is in reverse, so that `pop` gives the first.
    let mut known: HashMap<CaseInput, Vec<Case>> = HashMap::new();
    let earlier: Vec<Case> = session.cases.extract_if(.., |case| case.from_file).collect();
    for case in earlier.into_iter().rev() {
        known.entry(case.input.clone()).or_default().push(case);
    }
    let taken: BTreeSet<u32> = session.cases.iter().map(|case| case.number).collect();
    let free_numbers = (1..).filter(|number| !taken.contains(number));
    for (input, number) in inputs.into_iter().zip(free_numbers) {
        let case = known.get_mut(&input).and_then(Vec::pop).unwrap_or(Case::new(number, input));
        session.cases.push(Case { number, from_file: true, ..case });
        session.state.last_case = session.state.last_case.max(number);
    }
    session.cases.sort_by_key(|case| case.number);
    case::check_room(session.cases.len(), session.cases.iter().map(|case| case.input.size()).sum())
}

/// The checksums of the files outside the project that a case names in full.
fn outside_files(input: &CaseInput) -> Vec<u64> {
    let words = input.args.iter().flat_map(|arg| arg.split('='));
    words.filter(|word| word.starts_with('/')).flat_map(fs::canonicalize).map(|path| basis::content(&path)).collect()
}

/// While this is the same, the original need not be run on `input` again.
fn behaviour_key(original: &Original, input: &CaseInput) -> String {
    key_of((&original.workspace.key, original.program().ok(), outside_files(input)))
}

/// Names all that a case's outcomes depend on, apart from the project's files.
pub(crate) fn outcomes_key(case: &Case) -> u64 {
    digest((&case.input, outside_files(&case.input), case.original.as_ref().map(Behaviour::observable)))
}

/// Runs the original on the cases that it has not met in the project's present state.
pub(crate) fn refresh(original: &Original, session: &mut Session) -> Result<()> {
    if original.options.subject.program.is_none() {
        return Ok(());
    }
    let mut stale: Vec<(&mut Case, String)> = Vec::new();
    for case in &mut session.cases {
        let key = behaviour_key(original, &case.input);
        if case.seen_in != key {
            stale.push((case, key));
        }
    }
    // One run will do for a case that has been steady, since it is checked again whenever mutants are run on it.
    let runs = |case: &Case| if case.original.is_ok() { 1 } else { RUNS };
    let inputs: Vec<(&CaseInput, usize)> = stale.iter().map(|(case, _)| (&case.input, runs(case))).collect();
    let observations = original.observe(&inputs)?;

    let mut warnings = Vec::new();
    for ((case, key), observation) in stale.into_iter().zip(observations) {
        if case.enabled {
            warnings.extend(news_of(case, &observation));
        }
        case.seen_in = key;
        case.original = observation;
    }
    warn(original, warnings);
    Ok(())
}

/// What the user must be told, now that the original has been run on the case again.
fn news_of(case: &Case, now: &Result<Behaviour, String>) -> Option<String> {
    let name = || format!("case {} (`{}`)", case.number, case.input.command_line());
    match (&case.original, now) {
        (_, Err(reason)) => Some(format!("{} is refused: {reason}", name())),
        (Ok(before), Ok(now)) if before.observable() != now.observable() => {
            Some(format!("the original now behaves otherwise on {}, and mutants must follow it", name()))
        }
        _ => None,
    }
}

/// Adds the drafts on which the original ends by itself and always does the same. Returns for each its number, or why
/// it was refused.
pub(crate) fn admit(original: &Original, session: &mut Session, drafts: &[Draft]) -> Result<Vec<Result<u32, String>>> {
    let inputs: Vec<Result<&CaseInput, String>> = drafts.iter().map(checked_input).collect();
    let sound: Vec<(&CaseInput, usize)> = inputs.iter().flatten().map(|input| (*input, RUNS)).collect();
    let new_size: usize = sound.iter().map(|(input, _)| input.size()).sum();
    let old_size: usize = session.cases.iter().map(|case| case.input.size()).sum();
    case::check_room(session.cases.len() + inputs.len(), old_size + new_size)?;
    let mut observations = original.observe(&sound)?.into_iter();

    let mut warnings = Vec::new();
    let mut add = |draft: &Draft, input: &CaseInput| {
        let behaviour = observations.next().expect("each sound input was observed")?;
        session.state.last_case += 1;
        let number = session.state.last_case;
        warnings.extend(surprises(number, draft, input, &behaviour));
        session.cases.push(Case {
            label: draft.label.clone(),
            enabled: draft.enabled,
            seen_in: behaviour_key(original, input),
            original: Ok(behaviour),
            ..Case::new(number, input.clone())
        });
        Ok(number)
    };
    let mut added = Vec::new();
    for (draft, input) in drafts.iter().zip(inputs) {
        added.push(input.and_then(|input| add(draft, input)));
    }
    warn(original, warnings);
    Ok(added)
}

fn checked_input(draft: &Draft) -> Result<&CaseInput, String> {
    let input = draft.input.as_ref().map_err(String::clone)?;
    input.check().map_err(|failure| failure.message)?;
    Ok(input)
}

/// The ways in which the original does not do what the draft of the case with this number leads one to expect.
fn surprises(number: u32, draft: &Draft, input: &CaseInput, behaviour: &Behaviour) -> Vec<String> {
    let mut surprises = Vec::new();
    if let Some([stdout, stderr]) = &draft.recorded
        && (*stdout != behaviour.stdout || *stderr != behaviour.stderr)
    {
        surprises.push(format!("case {number} now prints something else than in {}", draft.origin));
    }
    for (path, bytes) in input.outputs.iter().zip(&behaviour.files) {
        if bytes.is_none() {
            surprises.push(format!("the original does not write {} in case {number}", path.display()));
        }
    }
    surprises
}

fn warn(original: &Original, mut warnings: Vec<String>) {
    if warnings.len() > MOST_WARNINGS {
        let more = warnings.split_off(MOST_WARNINGS).len();
        warnings.push(format!("and {more} more"));
    }
    for warning in warnings {
        (original.events)(Event::Warning(warning));
    }
}
