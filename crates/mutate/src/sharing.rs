//! Verdicts that travel through a share.
//!
//! For each state of a project under one set-up, the share holds what a test session knew of it. It also names the state
//! that was added last, for a job whose own state is new. A test session that is taken from there is treated as one
//! that has been through an edit: [`incremental`](crate::incremental) holds it against what is built here.

mod surroundings;

use std::cell::Cell;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use sievert_model::event::Event;
use sievert_model::merging;
use sievert_model::session::{RULES, Session, SessionState};
use sievert_model::test::Test;
use sievert_model::verdict::Outcome;
use sievert_share::{Key, Share, key_of};
use sievert_store::archive::Archive;

use self::surroundings::Surroundings;
use crate::campaign::local_and_portable_keys;
use crate::original::Original;

/// This goes before the project's key of a test session from the share, until that has been held against the build.
pub const BORROWED: &str = "borrowed ";

/// The name of the attachment that holds the [`Surroundings`].
const SURROUNDINGS: &str = "surroundings.json";

/// Takes the share's verdicts, if they are of this very state of the project, or if the test session has none.
pub fn borrow(share: &Share, original: &Original, session: &mut Session) -> Result<()> {
    let workspace = &original.workspace;
    let has_outcomes = session.has_outcomes();
    // The choice of `mutant select` would be lost.
    let has_inactive = session.entries.iter().any(|entry| !entry.active);
    if has_inactive || has_outcomes && session.state.project_key == workspace.key {
        return Ok(());
    }
    let keys = Keys::new(original);
    let get = |key: Key| share.get_all(&[key]).pop().flatten();
    let latest = || get(keys.of_state(&get(keys.of_latest())?));
    let found =
        get(keys.of_state(workspace.portable_key()?.as_bytes())).or_else(|| if has_outcomes { None } else { latest() });
    if let Some(mut shared) = found.and_then(|bytes| read(share, &bytes)) {
        if shared.has_outcomes() {
            let pairs = local_and_portable_keys(session, original)?;
            rename_tests(&mut shared, pairs.into_iter().map(|(local, portable)| (portable, local)).collect());
            take_over(session, shared);
            (original.events)(Event::Note("Starting from the verdicts in the share".into()));
        } else {
            let note = "The share's verdicts are not used, since its tests met other libraries or files than are here";
            (original.events)(Event::Note(note.into()));
        }
    }
    warn_of_trouble(share, original);
    Ok(())
}

/// Adds the test session's verdicts to the share. `tests` are in the order of its own.
pub fn lend(share: &Share, original: &Original, session: &Session, tests: &[Test]) -> Result<()> {
    let keys = Keys::new(original);
    let mut own = only_verdicts(session);
    own.state.project_key = original.workspace.portable_key()?;
    rename_tests(&mut own, local_and_portable_keys(session, original)?.into_iter().collect());
    let state = own.state.project_key.as_bytes();
    let surroundings = serde_json::to_vec(&Surroundings::of(original, &own, tests)?)?;
    let attachments = BTreeMap::from([(SURROUNDINGS.to_owned(), surroundings)]);

    let fault = Cell::new(None);
    let merge = |_, content: Option<Vec<u8>>| {
        let mut merged = own.clone();
        if let Some(theirs) = content.and_then(|bytes| read(share, &bytes)).filter(|it| are_alike(it, &own)) {
            merging::adopt(&mut merged, &theirs);
            if known_outcomes(&merged) <= known_outcomes(&theirs) {
                return None;
            }
        }
        let bytes = Archive { session: merged, attachments: attachments.clone() }.to_bytes();
        bytes.map_err(|error| fault.set(Some(error))).ok()
    };
    if share.merge_all(&[keys.of_state(state)], merge) {
        // Of several jobs that end together, any may be the latest.
        let is_written = Cell::new(false);
        share.merge_all(&[keys.of_latest()], |_, _| (!is_written.replace(true)).then(|| state.to_vec()));
    }
    warn_of_trouble(share, original);
    fault.take().map_or(Ok(()), Err)
}

/// Names the objects of one set-up, which covers the commands, the compilers and the environment.
struct Keys(Key);

impl Keys {
    fn new(original: &Original) -> Self {
        let workspace = &original.workspace;
        let compilers = surroundings::of_compilers(workspace.compiler_paths());
        Self(key_of(&[b"verdicts", workspace.portable_setup_key.as_bytes(), compilers.as_bytes()]))
    }

    fn of_state(&self, project_key: &[u8]) -> Key {
        key_of(&[&self.0, project_key])
    }

    fn of_latest(&self) -> Key {
        self.0
    }
}

/// The test session in an object, without the outcomes of any test that would meet other things on this machine.
fn read(share: &Share, bytes: &[u8]) -> Option<Session> {
    let read = || {
        let Archive { mut session, attachments } = Archive::from_bytes(bytes)?;
        let json = attachments.get(SURROUNDINGS).context("verdicts lack their surroundings")?;
        serde_json::from_slice::<Surroundings>(json)?.forget_what_differs(&mut session);
        anyhow::Ok(session)
    };
    read().inspect_err(|error| share.note_damage(error)).ok().filter(|session| session.state.rules == RULES)
}

/// Cases, marks and settings are their user's own, and stay where they are.
fn only_verdicts(session: &Session) -> Session {
    let SessionState { project_key, git_state, rules, .. } = session.state.clone();
    Session {
        name: "shared".into(),
        state: SessionState { project_key, git_state, rules, ..SessionState::default() },
        entries: session.entries.clone(),
        tests: session.tests.clone(),
        basis: session.basis.clone(),
        ..Session::default()
    }
}

/// Gives each test the key that `keys` has for its present one.
fn rename_tests(session: &mut Session, keys: BTreeMap<String, String>) {
    for test in &mut session.tests {
        if let Some(key) = keys.get(&test.key) {
            test.key.clone_from(key);
        }
    }
}

fn take_over(session: &mut Session, shared: Session) {
    session.entries = shared.entries;
    for entry in &mut session.entries {
        entry.active = true;
    }
    session.tests = shared.tests;
    session.basis = shared.basis;
    session.state.project_key = format!("{BORROWED}{}", shared.state.project_key);
    session.state.git_state = shared.state.git_state;
    session.state.rules = shared.state.rules;
    session.state.proofs.clear();
}

/// Whether two test sessions of one state have the same tests, and saw the same code built.
fn are_alike(one: &Session, other: &Session) -> bool {
    let [own_tests, other_tests] = [one, other].map(|session| session.tests.iter().map(|it| (&it.key, it.standing)));
    let [own_code, other_code] = [one, other].map(|session| {
        let functions = session.basis.functions.iter();
        functions.filter_map(|(key, checksum)| Some((key, (*checksum)?))).collect::<BTreeMap<_, _>>()
    });
    own_tests.eq(other_tests) && own_code == other_code && one.state.git_state == other.state.git_state
}

fn known_outcomes(session: &Session) -> usize {
    let outcomes = session.tests.iter().flat_map(|test| test.column.outcomes());
    outcomes.filter(|outcome| **outcome != Outcome::Unknown).count()
}

fn warn_of_trouble(share: &Share, original: &Original) {
    if let Some(trouble) = share.trouble() {
        (original.events)(Event::Warning(trouble));
    }
}
