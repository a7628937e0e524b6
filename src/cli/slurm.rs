//! `sievert mutate --slurm N`, and what each of its tasks runs.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::open_session::OpenSession;
use super::{Context, mutate};
use sievert_cluster::slurm::{self, Array, Exchange};
use sievert_cluster::{merge, shards};
use sievert_model::failure::{Failure, FailureKind};
use sievert_model::options::{Options, Spread};
use sievert_model::session::Session;
use sievert_model::shard::Shard;
use sievert_mutate::campaign::{self, Campaign};
use sievert_project::settings::Settings;
use sievert_store::archive::Archive;
use sievert_sys::files;

#[derive(Debug, clap::Args)]
pub struct Task {
    folder: PathBuf,
    count: u32,
    number: u32,
}

/// The project is built here first, so that a fault shows before any task has waited in the queue.
pub fn submit(mut campaign: Campaign, session: &mut Session, count: u32) -> Result<()> {
    slurm::check()?;
    let files = campaign.prepare(session)?;
    let Campaign { root, store, options, events, .. } = campaign;
    // A test that one part finds flaky revives the mutants that it killed in others, and they need another round.
    while let pending @ [_, ..] = &campaign::pending(session, options)[..] {
        let mut order = session.clone();
        order.entries.iter_mut().for_each(|entry| entry.active = false);
        pending.iter().for_each(|number| order.entries[*number].active = true);
        order.state.defaults = Options { spread: Spread::default(), ..options.clone() };
        order.state.defaults.subject.skip_test.extend(session.set_aside().map(globset::escape));

        fs::create_dir_all(store.dir().join("slurm"))?;
        let exchange = Exchange(tempfile::Builder::new().prefix("").tempdir_in(store.dir().join("slurm"))?.keep());
        Archive { session: order, attachments: Default::default() }.write(&exchange.order())?;
        let count = count.min(pending.len() as u32);
        let [binary, root, folder] =
            [&std::env::current_exe()?, root, &exchange.0].map(|path| path.display().to_string());
        let command = [binary, "-C".into(), root, "slurm-task".into(), folder, count.to_string()];
        Array::new(&exchange, &command, &options.spread.sbatch)?.run(count, events, |path| {
            let (part, parts) = shards::read(path)?;
            let changed =
                merge::differing_file(&files, &parts.files).map(|path| format!("{path} has changed during the run"));
            changed.map_or(Ok(()), |message| Err(Failure::usage(message).help("run the command again")))?;
            ensure!(merge::names(session) == merge::names(&part), "a node has found other tests than this machine");
            ensure!(merge::has_same_cases(session, &part), "the cases have changed during the run");
            merge::adopt(session, &part);
            store.save(session, true)
        })?;
        files::remove(&exchange.0)?;
        campaign::check_tests_remain(session)?;
        ensure!(campaign::pending(session, options) != pending, "the nodes have made other mutants than this machine");
    }
    Ok(())
}

/// Works in a store of its own, on the node's disk.
pub fn run_task(task: Task, context: &Context) -> Result<ExitCode> {
    let (exchange, store) = (Exchange(task.folder), tempfile::tempdir()?);
    let order = Archive::read(&exchange.order())?.session;
    let cores =
        ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"].iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
    let (store_dir, settings, jobs) =
        (store.path().to_owned(), Settings::default(), cores.unwrap_or(context.jobs).max(1));
    let context = Context { store_dir, settings, jobs, has_explicit_jobs: false, ..context.about(&order.name) };
    let (mut open, options) = (OpenSession::or_new(&context)?, order.state.defaults.clone());
    open.session = order;
    let shard = Shard { number: task.number, count: task.count };
    mutate::run_shard(&mut open, &options, shard, Some(&exchange.part(task.number))).inspect_err(|error| {
        if let Some(failure) =
            error.downcast_ref::<Failure>().filter(|failure| failure.kind != FailureKind::Interrupted)
        {
            eprintln!("{}\n{}", failure.message, failure.details.join("\n"));
            let _ = fs::write(exchange.refusal(task.number), serde_json::json!(failure.kind).to_string());
        }
    })
}
