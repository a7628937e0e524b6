//! `sievert mutate --slurm N`, and what each of its tasks runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use sievert_cluster::slurm::{self, Array, Exchange};
use sievert_cluster::{merge, shards};
use sievert_model::event::Event;
use sievert_model::failure::{Failure, FailureKind};
use sievert_model::merging;
use sievert_model::options::{Options, Spread};
use sievert_model::session::Session;
use sievert_model::shard::Shard;
use sievert_model::share::ShareOptions;
use sievert_mutate::campaign::{self, Campaign};
use sievert_project::settings::Settings;
use sievert_store::archive::Archive;
use sievert_sys::files;

use super::open_session::OpenSession;
use super::{Context, mutate};

#[derive(Debug, clap::Args)]
pub struct Task {
    folder: PathBuf,
    count: u32,
    number: u32,
}

/// Has up to `tasks` tasks judge the pending mutants. The project is built here first, so that a fault shows before any
/// task has waited in the queue.
pub fn submit(mut campaign: Campaign, session: &mut Session, tasks: u32) -> Result<()> {
    slurm::check()?;
    let checksums = campaign.prepare(session)?;
    let Campaign { root, store, options, events, .. } = campaign;
    if options.sharing.share_write {
        let warning = "--slurm adds no verdicts to the share; once it has ended, run `sievert mutate --share-write`";
        events(Event::Warning(warning.into()));
    }

    // A test that one part finds flaky revives the mutants that it killed in others, and they need another round.
    let mut pending = campaign::pending(session, options);
    while !pending.is_empty() {
        let exchange = new_exchange(&store.dir().join("slurm"))?;
        let order = Archive { session: order_for(&pending, session, options), attachments: BTreeMap::new() };
        order.write(&exchange.order())?;

        let tasks = tasks.min(pending.len() as u32);
        let command = task_command(root, &exchange, tasks)?;
        Array::new(&exchange, &command, &options.spread.sbatch)?.run(tasks, events, |path| {
            adopt_part(session, path, &checksums)?;
            store.save(session, true)
        })?;
        files::remove(&exchange.0)?;

        campaign::check_tests_remain(session)?;
        let still_pending = campaign::pending(session, options);
        if still_pending == pending {
            return Err(nodes_differ("the nodes have made other mutants than this machine").into());
        }
        pending = still_pending;
    }
    Ok(())
}

fn new_exchange(parent: &Path) -> Result<Exchange> {
    fs::create_dir_all(parent)?;
    let folder = tempfile::Builder::new().prefix("").tempdir_in(parent)?;
    Ok(Exchange(folder.keep()))
}

/// The test session that the tasks share out: only the pending mutants are active, and it holds all the settings.
fn order_for(pending: &[usize], session: &Session, options: &Options) -> Session {
    let mut order = session.clone();
    for entry in &mut order.entries {
        entry.active = false;
    }
    for &number in pending {
        order.entries[number].active = true;
    }
    order.state.defaults = Options { spread: Spread::default(), sharing: ShareOptions::default(), ..options.clone() };
    order.state.defaults.subject.skip_test.extend(session.set_aside().map(globset::escape));
    order
}

/// Each task adds its own number to this command.
fn task_command(root: &Path, exchange: &Exchange, tasks: u32) -> Result<Vec<String>> {
    Ok(vec![
        std::env::current_exe()?.display().to_string(),
        "-C".to_owned(),
        root.display().to_string(),
        "slurm-task".to_owned(),
        exchange.0.display().to_string(),
        tasks.to_string(),
    ])
}

/// `checksums` are those of the project's files as this machine built them.
fn adopt_part(session: &mut Session, path: &Path, checksums: &BTreeMap<String, u64>) -> Result<()> {
    let (part, parts) = shards::read(path)?;
    if let Some(file) = merge::differing_file(checksums, &parts.files) {
        return Err(Failure::usage(format!("{file} has changed during the run")).help("run the command again").into());
    }
    if merge::names(session) != merge::names(&part) {
        return Err(nodes_differ("a node has found other tests than this machine").into());
    }
    if !merge::has_same_cases(session, &part) {
        return Err(Failure::usage("the cases have changed during the run").help("run the command again").into());
    }
    merging::adopt(session, &part);
    Ok(())
}

fn nodes_differ(how: &str) -> Failure {
    Failure::usage(how).help("give every node the same compilers, libraries and build tools as this machine")
}

/// Judges one shard of the order, in a store of its own on the node's disk.
pub fn run_task(task: Task, context: &Context) -> Result<ExitCode> {
    let exchange = Exchange(task.folder);
    let order = Archive::read(&exchange.order())?.session;
    let store = tempfile::tempdir()?;
    let context = Context {
        store_dir: store.path().to_owned(),
        settings: Settings::default(),
        jobs: allotted_cores().unwrap_or(context.jobs).max(1),
        has_explicit_jobs: false,
        ..context.about(&order.name)
    };
    let options = order.state.defaults.clone();
    let mut open = OpenSession::or_new(&context)?;
    open.session = order;

    let shard = Shard { number: task.number, count: task.count };
    let result = mutate::run_shard(&mut open, &options, shard, Some(&exchange.part(task.number)));
    if let Err(error) = &result
        && let Some(failure) = error.downcast_ref::<Failure>()
        && failure.kind != FailureKind::Interrupted
    {
        // Trying again would not help. Without this file, the task is merely tried again.
        eprintln!("{}\n{}", failure.message, failure.details.join("\n"));
        let _ = fs::write(exchange.refusal(task.number), serde_json::json!(failure.kind).to_string());
    }
    result
}

fn allotted_cores() -> Option<usize> {
    ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"].iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}
