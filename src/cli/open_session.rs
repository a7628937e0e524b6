//! Finds the test session that a command is about, to read it or to change it.

use std::io::IsTerminal;

use anyhow::Result;

use super::progress::Progress;
use super::{Context, diagnostic};
use sievert_model::failure::Failure;
use sievert_model::options::Options;
use sievert_model::session::Session;
use sievert_mutate::campaign::Campaign;
use sievert_mutate::equivalents::Equivalents;
use sievert_report::warnings;
use sievert_store::{self as store, Lock, Store};
use sievert_sys::interrupt;

/// A test session that no other Sievert can change meanwhile.
pub struct OpenSession<'a> {
    pub context: &'a Context,
    pub store: Store,
    pub session: Session,
    /// Whether the store has it yet.
    pub exists: bool,
    _lock: Lock,
}

impl Context {
    /// `None` if there is none, for reading creates nothing.
    pub(super) fn store(&self) -> Result<Option<Store>> {
        Store::open_existing(&self.store_dir)
    }

    pub(super) fn session_name(&self, store: &Store) -> Result<String> {
        let name = self.session.clone().or(store.current_session()?).unwrap_or("default".to_owned());
        check_name(&name)?;
        Ok(name)
    }

    /// The same, but about the test session called `name`.
    pub(super) fn about(&self, name: &str) -> Self {
        Self { session: Some(name.to_owned()), ..self.clone() }
    }

    fn load(&self, store: &Store) -> Result<Option<Session>> {
        let shared_marks = Equivalents::load(&self.root)?.marks();
        Ok(store.load(&self.session_name(store)?)?.map(|session| Session { shared_marks, ..session }))
    }

    fn missing(&self, store: Option<&Store>) -> Result<Failure> {
        let names = store.map(Store::session_names).transpose()?.unwrap_or_default();
        let Some(store) = store.filter(|_| !names.is_empty()) else {
            return Ok(Failure::usage("this project has no mutation results yet")
                .help("run `sievert mutate` first, or start a test session with `sievert session new`"));
        };
        Ok(match &self.session {
            Some(_) => Failure::unknown("test session", &self.session_name(store)?, names.iter().map(String::as_str)),
            None => Failure::usage("no test session is current")
                .detail(format!("this project has: {}", names.join(", ")))
                .help("choose one with `sievert session use NAME`"),
        })
    }

    /// The test session as it was last saved.
    pub(super) fn saved_session(&self) -> Result<Session> {
        let store = self.store()?;
        match store.as_ref().map(|store| self.load(store)).transpose()?.flatten() {
            Some(session) => Ok(session),
            None => Err(self.missing(store.as_ref())?.into()),
        }
    }

    /// The same, with a warning wherever its verdicts are not to be trusted.
    pub(super) fn results(&self) -> Result<Session> {
        let session = self.saved_session()?;
        for warning in warnings::changed_sources(&session) {
            diagnostic::warn(&warning);
        }
        if let Some(warning) = warnings::earlier_rules(&session) {
            diagnostic::warn(&warning);
        }
        warn_of_wrong_marks(&session);
        Ok(session)
    }
}

pub fn warn_of_wrong_marks(session: &Session) {
    for warning in warnings::wrong_marks(session) {
        diagnostic::warn(&warning);
    }
}

/// For test sessions and checkpoints.
pub fn check_name(name: &str) -> Result<(), Failure> {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.+ ".contains(character);
    match (1..=100).contains(&name.chars().count()) && name.chars().all(is_plain) {
        true => Ok(()),
        false => {
            Err(Failure::usage(format!("`{name}` cannot be a name")).help("use up to 100 letters, digits and - _ . +"))
        }
    }
}

impl<'a> OpenSession<'a> {
    pub fn existing(context: &'a Context) -> Result<Self> {
        if context.store()?.is_none() {
            return Err(context.missing(None)?.into());
        }
        let open = Self::or_new(context)?;
        if open.exists { Ok(open) } else { Err(context.missing(Some(&open.store))?.into()) }
    }

    pub fn or_new(context: &'a Context) -> Result<Self> {
        let store = Store::open(&context.store_dir)?;
        let _lock = store.lock("mutate")?;
        let (name, loaded) = (context.session_name(&store)?, context.load(&store)?);
        let exists = loaded.is_some();
        let shared_marks = Equivalents::load(&context.root)?.marks();
        let session = loaded.unwrap_or(Session { name, shared_marks, ..Session::default() });
        Ok(Self { context, store, session, exists, _lock })
    }

    /// One that cases can be added to. If `sievert.toml` names the program, it need not exist yet.
    pub fn with_program(context: &'a Context) -> Result<Self> {
        let is_set_up = context.settings.mutate(&[])?.subject.program.is_some();
        let open = if is_set_up { Self::or_new(context)? } else { Self::existing(context)? };
        open.options()?.subject.program.ok_or_else(sievert_mutate::original::no_program)?;
        Ok(open)
    }

    /// For a command that runs no mutant. It judges as the latest run did, so that no outcome goes stale.
    pub fn options(&self) -> Result<Options> {
        let state = &self.session.state;
        let options = self.context.settings.mutate(&[&state.defaults, &state.latest])?;
        Ok(Options { execution: state.judged_by.clone().unwrap_or(options.execution), ..options })
    }

    /// Does long work, showing its progress and stopping at Ctrl-C.
    pub fn campaign<T>(
        &mut self,
        options: &Options,
        work: impl FnOnce(Campaign, &mut Session) -> Result<T>,
    ) -> Result<T> {
        interrupt::install();
        let context = self.context;
        // Workers that share a writable path would see each other's files there.
        let jobs = if options.subject.writable.is_empty() || context.has_explicit_jobs { context.jobs } else { 1 };
        let progress = Progress::default();
        // On a terminal the UI shows standard error as it is.
        let as_json = context.wants_events && !std::io::stderr().is_terminal();
        let events = &|event| if as_json { eprintln!("{}", serde_json::json!(event)) } else { progress.show(event) };
        let result =
            work(Campaign { root: &context.root, store: &mut self.store, options, jobs, events }, &mut self.session);
        // Ctrl-C also reaches the tools that Sievert itself runs, whose failure is then no news.
        result.or_else(|error| interrupt::check().map_err(Into::into).and(Err(error)))
    }

    pub fn save(&mut self, with_mutants: bool) -> Result<()> {
        self.store.save(&self.session, with_mutants)
    }

    /// Keeps a copy of the test session as it is now, with the marks that hold for it.
    pub fn checkpoint(&mut self, name: &str) -> Result<()> {
        let mut copy = Session { name: store::checkpoint_name(&self.session.name, name), ..self.session.clone() };
        copy.state.marks = self.session.marks();
        self.store.save(&copy, true)
    }
}
