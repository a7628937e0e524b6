//! Finds the test session that a command is about, to read it or to change it.

use std::io::IsTerminal;

use anyhow::Result;
use sievert_model::case::Draft;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::options::Options;
use sievert_model::session::Session;
use sievert_mutate::campaign::Campaign;
use sievert_mutate::equivalents::Equivalents;
use sievert_report::warnings;
use sievert_store::{self as store, Lock, Store};
use sievert_sys::interrupt;

use super::progress::Progress;
use super::{Context, diagnostic};

/// The checkpoint that holds what a command last overwrote.
pub const UNDO: &str = "undo";
pub const DEFAULT_NAME: &str = "default";
const LONGEST_NAME: usize = 100;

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
    /// The name of the test session that the command is about, which need not exist.
    pub fn session_name(&self, store: &Store) -> Result<String> {
        let name = self.session.clone().or(store.current_session()?).unwrap_or(DEFAULT_NAME.to_owned());
        check_name(&name)?;
        Ok(name)
    }

    pub fn session_names(&self) -> Result<Vec<String>> {
        match self.store()? {
            Some(store) => store.session_names(),
            None => Ok(Vec::new()),
        }
    }

    /// The test session as it was last saved.
    pub fn saved_session(&self) -> Result<Session> {
        let Some(store) = self.store()? else { return Err(no_results().into()) };
        match self.load(&store)? {
            Some(session) => Ok(session),
            None => Err(self.why_missing(&store)?.into()),
        }
    }

    /// The saved test session, with a warning wherever its verdicts are not to be trusted.
    pub fn results(&self) -> Result<Session> {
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

    fn load(&self, store: &Store) -> Result<Option<Session>> {
        let shared_marks = Equivalents::load(&self.root)?.marks();
        let session = store.load(&self.session_name(store)?)?;
        Ok(session.map(|session| Session { shared_marks, ..session }))
    }

    fn why_missing(&self, store: &Store) -> Result<Failure> {
        let names = store.session_names()?;
        if names.is_empty() {
            return Ok(no_results());
        }
        if self.session.is_some() {
            return Ok(Failure::unknown("test session", &self.session_name(store)?, names.iter().map(String::as_str)));
        }
        Ok(Failure::usage("no test session is current")
            .detail(format!("this project has: {}", names.join(", ")))
            .help("choose one with `sievert session use NAME`"))
    }
}

fn no_results() -> Failure {
    Failure::usage("this project has no mutation results yet")
        .help("run `sievert mutate` first, or start a test session with `sievert session new`")
}

pub fn warn_of_wrong_marks(session: &Session) {
    for warning in warnings::wrong_marks(session) {
        diagnostic::warn(&warning);
    }
}

/// Checks the name of a test session or a checkpoint.
pub fn check_name(name: &str) -> Result<(), Failure> {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.+ ".contains(character);
    if name.is_empty() || name.chars().count() > LONGEST_NAME || !name.chars().all(is_plain) {
        return Err(Failure::usage(format!("`{name}` cannot be a name"))
            .help(format!("use up to {LONGEST_NAME} letters, digits and - _ . +")));
    }
    Ok(())
}

impl<'a> OpenSession<'a> {
    pub fn existing(context: &'a Context) -> Result<Self> {
        if context.store()?.is_none() {
            return Err(no_results().into());
        }
        let open = Self::or_new(context)?;
        if !open.exists {
            return Err(context.why_missing(&open.store)?.into());
        }
        Ok(open)
    }

    pub fn or_new(context: &'a Context) -> Result<Self> {
        let store = Store::open(&context.store_dir)?;
        let lock = store.lock("mutate")?;
        let name = context.session_name(&store)?;
        let saved = context.load(&store)?;
        let exists = saved.is_some();
        let session = match saved {
            Some(session) => session,
            None => Session { name, shared_marks: Equivalents::load(&context.root)?.marks(), ..Session::default() },
        };
        Ok(Self { context, store, session, exists, _lock: lock })
    }

    /// An empty test session, under a name that none has yet.
    pub fn vacant(context: &'a Context) -> Result<Self> {
        let open = Self::or_new(context)?;
        if open.exists {
            let name = &open.session.name;
            return Err(Failure::usage(format!("the test session `{name}` exists already"))
                .help(format!("choose another name, or run `sievert session delete {name}` first"))
                .into());
        }
        Ok(open)
    }

    /// An empty test session. If one has its name, that one becomes its checkpoint `undo`.
    pub fn afresh(context: &'a Context) -> Result<Self> {
        let mut open = Self::or_new(context)?;
        if open.exists {
            open.checkpoint(UNDO)?;
            open.session = Session { name: open.session.name.clone(), ..Session::default() };
        }
        Ok(open)
    }

    /// One that cases can be added to. If `sievert.toml` names the program, it need not exist yet.
    pub fn with_program(context: &'a Context) -> Result<Self> {
        let is_set_up = context.settings.mutate(&[])?.subject.program.is_some();
        let open = if is_set_up { Self::or_new(context)? } else { Self::existing(context)? };
        if open.options()?.subject.program.is_none() {
            return Err(sievert_mutate::original::no_program().into());
        }
        Ok(open)
    }

    /// The settings for a command that runs no mutant. It judges as the latest run did, so that no outcome goes stale.
    pub fn options(&self) -> Result<Options> {
        let mut options = self.context.options_of(&self.session)?;
        if let Some(execution) = &self.session.state.judged_by {
            options.execution = execution.clone();
        }
        Ok(options)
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
        let events = &|event: Event| {
            if as_json {
                eprintln!("{}", serde_json::json!(event));
            } else {
                progress.show(event);
            }
        };

        let languages = &super::languages::load(&options.subject.pack)?;
        let campaign = Campaign { root: &context.root, store: &mut self.store, languages, options, jobs, events };
        let result = work(campaign, &mut self.session);
        if result.is_err() {
            // Ctrl-C also reaches the tools that Sievert itself runs, whose failure is then no news.
            interrupt::check()?;
        }
        result
    }

    /// Runs the original on each draft, and saves those that can be cases. Returns the number of each new case, or the
    /// reason why the draft is refused.
    pub fn add_cases(&mut self, drafts: &[Draft]) -> Result<Vec<Result<u32, String>>> {
        let options = self.options()?;
        self.campaign(&options, |mut campaign, session| {
            let original = campaign.original(session)?;
            campaign.add_cases(&original, session, drafts)
        })
    }

    /// Saves all but the mutants, which may be many.
    pub fn save(&mut self) -> Result<()> {
        self.store.save(&self.session, false)
    }

    pub fn save_with_mutants(&mut self) -> Result<()> {
        self.store.save(&self.session, true)
    }

    /// Keeps a copy of the test session as it is now, with the marks that hold for it.
    pub fn checkpoint(&mut self, name: &str) -> Result<()> {
        let mut copy = Session { name: store::checkpoint_name(&self.session.name, name), ..self.session.clone() };
        copy.state.marks = self.session.marks();
        self.store.save(&copy, true)
    }

    /// Makes it the test session that commands are about when they name none.
    pub fn make_current(&mut self) -> Result<()> {
        if let Some(fixed) = &self.context.settings.session
            && *fixed != self.session.name
        {
            let file = sievert_project::settings::FILE_NAME;
            diagnostic::warn(&format!("commands go on using `{fixed}` while {file} names it"));
        }
        self.store.make_current(&self.session.name)
    }
}
