//! Brings a test session up to date: builds, generates, and runs whatever is not yet known.

mod checks;
mod enrolment;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use sievert_model::budget::Budget;
use sievert_model::case::Draft;
use sievert_model::event::{Event, Events};
use sievert_model::mutant::MutantId;
use sievert_model::options::{EngineChoice, Execution, Options, Technique};
use sievert_model::session::{RULES, Runs, Session};
use sievert_model::test::Test;
use sievert_model::wording::counted;
use sievert_project::scope::Scope;
use sievert_project::workspace::{Shortcuts, Workspace, is_projects_failure};
use sievert_share::Share;
use sievert_store::Store;
use sievert_sys::interrupt;

pub use self::checks::check_tests_remain;
use self::checks::{check_options, check_tests_exist};
use self::enrolment::enrol;
pub(crate) use self::enrolment::local_and_portable_keys;
use crate::analysis::Analyses;
use crate::crew::Job;
use crate::language::Languages;
use crate::ledger::Ledger;
use crate::original::Original;
use crate::{cases, execute, generate, sharing};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Stop before the first mutant would run.
    Estimate,
    Run,
}

/// What one run is to do.
struct Aim<'a> {
    goal: Goal,
    /// Says which mutants it is about, if not all.
    only: &'a dyn Fn(&Session) -> Option<HashSet<MutantId>>,
    /// That of its `--budget`.
    deadline: Option<Instant>,
}

/// The caller holds the store's lock.
pub struct Campaign<'a> {
    pub root: &'a Path,
    pub store: &'a mut Store,
    pub languages: &'a Languages,
    pub options: &'a Options,
    pub jobs: usize,
    pub events: Events<'a>,
}

pub struct Conclusion {
    pub session: Session,
    /// How long the runs that are left would take.
    pub estimate: Duration,
    /// By path: the checksums of the project's files.
    pub files: BTreeMap<String, u64>,
}

impl<'a> Campaign<'a> {
    /// Builds the unmutated project, and brings the cases in line with it and with the `--cases` file.
    pub fn original(&self, session: &mut Session) -> Result<Original<'a>> {
        self.original_with(Shortcuts::None, session)
    }

    fn original_with(&self, shortcuts: Shortcuts, session: &mut Session) -> Result<Original<'a>> {
        let Self { root, languages, options, jobs, events, .. } = *self;
        check_options(options, root)?;
        Share::open(&options.sharing, root)?;
        let mut workspace = Workspace::open(root, self.store.dir(), options, languages.profiles(), jobs)?;
        for recipe in generate::recipes(session, options).iter().chain([&options.recipe]) {
            languages.read_recipe(recipe)?;
        }
        let scope = Scope::new(root, &options.subject, &workspace.snapshot)?;
        for language in languages.iter() {
            language.check_project(&workspace, &scope)?;
        }
        cases::follow_file(session, options.subject.cases.as_deref())?;
        workspace.settle_isolation(options.execution.isolation, events)?;
        let plain = workspace.plain(shortcuts, events)?;
        if session.entries.is_empty() {
            session.state.adopt_present_edition();
        }
        let original = Original::new(workspace, scope, plain, languages, options, events, session.state.edition)?;
        cases::refresh(&original, session)?;
        Ok(original)
    }

    /// Adds the drafts that make sound cases, and saves. Returns for each its number, or why it was refused.
    pub fn add_cases(
        &mut self,
        original: &Original,
        session: &mut Session,
        drafts: &[Draft],
    ) -> Result<Vec<Result<u32, String>>> {
        let added = cases::admit(original, session, drafts)?;
        // New rules also clear what is saved with the mutants.
        let has_earlier_rules = session.state.rules < RULES;
        enrol(session, original)?;
        self.store.save(session, has_earlier_rules)?;
        Ok(added)
    }

    /// Makes the mutants of the test session's recipes, and runs none.
    pub fn generate(&mut self, session: &mut Session) -> Result<()> {
        let original = self.original(session)?;
        self.find_mutants(&original, session)?;
        Ok(())
    }

    /// The same, for a run that others will do. Returns the checksums of the project's files.
    pub fn prepare(&mut self, session: &mut Session) -> Result<BTreeMap<String, u64>> {
        let original = self.original(session)?;
        self.borrow_verdicts(&original, session)?;
        self.begin_run(session);
        self.find_mutants(&original, session)?;
        check_tests_exist(session, self.options)?;
        session.state.runs = Runs { executed: 0, reused: reusable_runs(session) };
        self.store.save(session, false)?;
        Ok(original.workspace.all_checksums)
    }

    /// Brings the mutants up to date, and saves.
    pub fn find_mutants<'o>(&mut self, original: &Original<'o>, session: &mut Session) -> Result<Analyses<'o>> {
        let tests = enrol(session, original)?;
        let analyses = generate::find_mutants(session, original, &tests)?;
        self.store.save(session, true)?;
        Ok(analyses)
    }

    /// Does all that is needed for the goal. With `only`, no other mutant is run.
    pub fn pursue(self, session: Session, goal: Goal, only: Option<&HashSet<MutantId>>) -> Result<Conclusion> {
        self.pursue_some(session, goal, |_| only.cloned())
    }

    /// As `pursue`, but `only` is asked once the mutants are up to date.
    pub fn pursue_some(
        mut self,
        mut session: Session,
        goal: Goal,
        only: impl Fn(&Session) -> Option<HashSet<MutantId>>,
    ) -> Result<Conclusion> {
        let execution = &self.options.execution;
        let deadline = execution.budget.filter(|_| goal == Goal::Run).map(|Budget(time)| Instant::now() + time);
        let has_schemata = execution.engine.unwrap_or_default() == EngineChoice::Auto;
        let may_build_once = has_schemata && execution.uses(Technique::BuildOnce);
        let shortcuts = if may_build_once { Shortcuts::Allowed } else { Shortcuts::None };
        let aim = Aim { goal, only: &only, deadline };

        let original = self.original_while_warming_up(shortcuts, &mut session)?;
        if !original.plain.is_by_ninja {
            return self.pursue_on(&original, session, &aim);
        }
        match self.pursue_on(&original, session.clone(), &aim) {
            Err(error) if is_projects_failure(&error) => {
                tracing::info!("with Ninja, {error}");
                (self.events)(Event::Note("The project fails when Ninja builds it, so make is tried too".into()));
                original.workspace.forget_plain()?;
                let original = self.original(&mut session)?;
                self.pursue_on(&original, session, &aim)
            }
            concluded => concluded,
        }
    }

    fn pursue_on(&mut self, original: &Original, mut session: Session, aim: &Aim) -> Result<Conclusion> {
        self.borrow_verdicts(original, &mut session)?;
        let tests = enrol(&mut session, original)?;
        check_tests_exist(&session, self.options)?;
        self.begin_run(&mut session);

        // The sources are read only if there may be something to do.
        let research = self.options.execution.research;
        let mut ledger = Ledger::new(session, research);
        let mut analyses = None;
        if ledger.has_pending() || !generate::is_up_to_date(&ledger.session, original)? {
            let mut session = ledger.session;
            analyses = Some(generate::find_mutants(&mut session, original, &tests)?);
            ledger = Ledger::new(session, research);
        }
        ledger.session.state.runs = Runs { executed: 0, reused: reusable_runs(&ledger.session) };
        self.store.save(&ledger.session, analyses.is_some())?;
        if let Some(ids) = (aim.only)(&ledger.session) {
            ledger.restrict_to(&ids);
        }
        if let Some(deadline) = aim.deadline {
            ledger.set_deadline(deadline);
        }

        let job = Job {
            workspace: &original.workspace,
            plain: &original.plain,
            languages: self.languages,
            execution: &self.options.execution,
            is_shard: self.options.spread.shard.is_some(),
            tests: &tests,
            ledger: Mutex::new(ledger),
            store: Mutex::new(Store::open(self.store.dir())?),
            events: self.events,
        };
        let has_pending = job.ledger().has_pending();
        let estimate = match &analyses {
            Some(analyses) if has_pending => execute::run(&job, original, analyses, aim.goal)?,
            _ => Duration::ZERO,
        };
        execute::check_builds(&job, original, analyses.as_ref())?;
        let ledger = job.into_ledger();
        let left_by_budget = ledger.left_by_budget();
        let mut session = ledger.session;
        if !left_by_budget.is_empty() {
            let left = counted(left_by_budget.len(), "mutant");
            (self.events)(Event::Note(format!("The budget is spent, which leaves {left} pending")));
            session.state.left_by_budget = left_by_budget;
            self.store.save(&session, false)?;
        }
        check_tests_remain(&session)?;
        if aim.goal == Goal::Run {
            self.lend_verdicts(original, &session, &tests)?;
        }
        Ok(Conclusion { session, estimate, files: original.workspace.all_checksums.clone() })
    }

    fn borrow_verdicts(&self, original: &Original, session: &mut Session) -> Result<()> {
        if let Some(share) = Share::open(&self.options.sharing, self.root)? {
            sharing::borrow(&share, original, session)?;
        }
        Ok(())
    }

    /// The verdicts are in the store by now, so a fault here is only worth a warning.
    fn lend_verdicts(&self, original: &Original, session: &Session, tests: &[Test]) -> Result<()> {
        let options = &self.options.sharing;
        if let Some(share) = Share::open(options, self.root)?.filter(|_| options.share_write)
            && let Err(error) = sharing::lend(&share, original, session, tests)
        {
            interrupt::check()?;
            (self.events)(Event::Warning(format!("the verdicts were not added to the share: {error:#}")));
        }
        Ok(())
    }

    /// A language's parser can take as long to load as a small program does to build.
    fn original_while_warming_up(&self, shortcuts: Shortcuts, session: &mut Session) -> Result<Original<'a>> {
        // The scope waits for the loading, since a process that exits in the middle of it crashes.
        thread::scope(|scope| {
            if session.entries.is_empty() {
                for language in self.languages.iter() {
                    scope.spawn(|| language.warm_up());
                }
            }
            self.original_with(shortcuts, session)
        })
    }

    fn begin_run(&self, session: &mut Session) {
        session.state.judged_by = Some(Execution { budget: None, ..self.options.execution.clone() });
        session.state.parts = None;
        session.state.left_by_budget.clear();
    }
}

/// The numbers of the mutants on which some test must still be run.
pub fn pending(session: &Session, options: &Options) -> Vec<usize> {
    Ledger::new(session.clone(), options.execution.research).pending().collect()
}

/// How many of the test session's outcomes cost a run, and still count.
fn reusable_runs(session: &Session) -> usize {
    let mut count = 0;
    for test in session.usable_tests() {
        let cells = test.column.outcomes().iter().zip(&session.entries);
        count += cells.filter(|(outcome, entry)| outcome.needed_a_run() && entry.is_in_play()).count();
    }
    count
}
