//! What every command works with: the project, its settings and its store.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::options::Options;
use sievert_model::session::Session;
use sievert_project::settings::Settings;
use sievert_store::{Store, place};

use super::log;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalFlags {
    /// Work in this project folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    directory: Option<PathBuf>,
    /// Keep results here [default: .sievert]
    #[arg(long, value_name = "DIR", global = true)]
    store: Option<PathBuf>,
    /// Use this test session instead of the current one
    #[arg(long, value_name = "NAME", global = true)]
    session: Option<String>,
    /// Run this many jobs at once [default: one per core]
    #[arg(short, long, value_name = "N", global = true)]
    jobs: Option<NonZeroUsize>,
    /// Show the commands that are run, decisions and times; twice, show the decision on each test and file
    #[arg(short, long, action = clap::ArgAction::Count, global = true)]
    pub verbose: u8,
    /// Show progress as JSON, for the UI
    #[arg(long, hide = true)]
    events: bool,
}

/// The global flags, merged with `sievert.toml`.
#[derive(Clone)]
pub struct Context {
    /// The project's root, absolute and free of links. It is also the working folder.
    pub root: PathBuf,
    /// The store's own folder. It is absolute, and may not exist yet.
    pub store_dir: PathBuf,
    pub session: Option<String>,
    pub jobs: usize,
    /// Whether the user chose `jobs`, rather than leave it at the number of cores.
    pub has_explicit_jobs: bool,
    /// Whether the UI runs this command, and reads its progress.
    pub wants_events: bool,
    pub settings: Settings,
}

impl Context {
    /// Enters the project's folder, and reads its settings.
    pub fn new(flags: GlobalFlags) -> Result<Self> {
        if let Some(directory) = &flags.directory {
            std::env::set_current_dir(directory).map_err(|error| {
                Failure::usage(format!("cannot enter {}: {error}", directory.display()))
                    .help("give -C the project's folder")
            })?;
        }
        let root = std::env::current_dir()?;
        let settings = Settings::load(&root)?;

        let chosen_store = flags.store.or(settings.store.clone()).unwrap_or(place::DEFAULT_FOLDER.into());
        let store_dir = place::own_folder(&root.join(chosen_store));
        log::keep_in(&store_dir);

        let chosen_jobs = flags.jobs.or(settings.jobs);
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Ok(Self {
            root,
            store_dir,
            session: flags.session.or(settings.session.clone()),
            jobs: chosen_jobs.unwrap_or(cores).get(),
            has_explicit_jobs: chosen_jobs.is_some(),
            wants_events: flags.events,
            settings,
        })
    }

    /// Enters another project's folder. A store outside this project, and the chosen number of jobs, still hold there.
    pub fn enter(&self, directory: &Path) -> Result<Self> {
        let mut flags = GlobalFlags { directory: Some(directory.to_owned()), ..GlobalFlags::default() };
        if self.has_explicit_jobs {
            flags.jobs = NonZeroUsize::new(self.jobs);
        }
        if !self.store_dir.starts_with(&self.root) {
            flags.store = Some(self.store_dir.clone());
        }
        Self::new(flags)
    }

    /// The same, but about the test session called `name`.
    pub fn about(&self, name: &str) -> Self {
        Self { session: Some(name.to_owned()), ..self.clone() }
    }

    /// `None` if there is no store, since a command that only reads creates nothing.
    pub fn store(&self) -> Result<Option<Store>> {
        Store::open_existing(&self.store_dir)
    }

    /// The settings of `sievert.toml`, overridden by a test session's own and then by the flags of its latest run.
    pub fn options_of(&self, session: &Session) -> Result<Options> {
        self.settings.mutate(&[&session.state.defaults, &session.state.latest])
    }
}
