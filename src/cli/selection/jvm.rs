//! `sievert jvm`: the Java artifacts, and the calls that they make back to the binary.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::test::obtain_jars;
use crate::cli::Context;
use crate::cli::output::raw_stdout;
use sievert_lang_jvm::jars;
use sievert_lang_jvm::launch::{Request, module_name};
use sievert_select::options::Options;
use sievert_select::run;
use sievert_select::step::{Collected, Ending, Relaunch, Step};
use sievert_store::Store;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Put the agent, the Maven plugin, the Ant task and the API into the local Maven repository
    Install {
        /// Passed to Maven
        #[arg(last = true, value_name = "ARG")]
        maven: Vec<String>,
    },
    /// Print the folder that holds the jars, building them if need be
    Path,
    /// Delete the records of one module, or of all
    Clean {
        /// The module's folder
        module: Option<PathBuf>,
    },
    /// Reads a launch from standard input, and answers with the tests to skip
    #[command(hide = true)]
    Analyse,
    /// Records the tests of a step that has ended
    #[command(hide = true)]
    Collect {
        step: PathBuf,
        ending: Ending,
        #[arg(long)]
        trace: Option<PathBuf>,
        /// The hook can launch tests again, and takes an answer like that of `analyse`
        #[arg(long, conflicts_with = "trace")]
        relaunch: Option<Relaunch>,
    },
}

pub fn run(command: Command, context: &Context) -> Result<ExitCode> {
    let lines = match command {
        Command::Install { maven } => {
            jars::install(&maven)?;
            let version = env!("CARGO_PKG_VERSION");
            ["agent", "api", "maven-plugin", "ant"]
                .map(|it| format!("installed dev.sievert:sievert-{it}:{version}"))
                .into()
        }
        Command::Path => vec![obtain_jars()?.dir().display().to_string()],
        Command::Clean { module } => {
            let module = module.map(|folder| module_name(&context.root, &context.root.join(folder)));
            Store::open(&super::setup(context, Options::default())?.store_dir)?.delete_records(module.as_deref())?;
            Vec::new()
        }
        Command::Analyse => analyse(context)?,
        Command::Collect { step, ending, trace, relaunch } => collect(&Step::load(&step)?, ending, trace, relaunch)?,
    };
    let mut out = io::BufWriter::new(raw_stdout());
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// See `Step.java` and `Binary.java` for the lines of the answer.
fn analyse(context: &Context) -> Result<Vec<String>> {
    let request = Request::parse(&io::read_to_string(io::stdin())?)?;
    let enclosing = run::enclosing()?;
    let is_wrapped = enclosing.is_some();
    let (setup, parent) = match enclosing {
        Some(enclosing) => enclosing,
        None => {
            let mut setup = super::setup(context, Options::default())?;
            // The Java API's JVM has its agent already.
            setup.jars = request.offer.api_since.is_none().then(|| jars::Jars::obtain(|_| ())).transpose()?;
            let parent = run::runs_dir(&setup.store_dir)?;
            (setup, parent)
        }
    };
    let step = Step::analyse(setup, request, &parent)?;
    let mut lines = orders(&step);
    if !is_wrapped {
        lines.extend(step.warnings.iter().map(|warning| line("warn", warning)));
        if step.setup.dry {
            fs::remove_dir_all(&step.dir)?;
        }
    }
    Ok(lines)
}

fn orders(step: &Step) -> Vec<String> {
    let mut lines = vec![line("step", step.dir.display())];
    lines.extend(step.agent().map(|agent| line("agent", agent)));
    lines.extend(step.skipped().iter().map(|class| line("skip", class)));
    lines.extend(step.ordered_classes().iter().map(|group| line("next", group.join(" "))));
    if step.setup.options.isolate {
        lines.push(line("order", "isolate"));
    }
    if step.needs_one_jvm {
        lines.push(line("order", "one-jvm"));
    }
    if step.setup.dry {
        lines.push(line("order", "dry"));
    }
    lines
}

fn collect(step: &Step, ending: Ending, trace: Option<PathBuf>, relaunch: Option<Relaunch>) -> Result<Vec<String>> {
    let collected = match relaunch {
        Some(relaunch) => step.collect_or_relaunch(ending, relaunch)?,
        None => Collected::Done(step.collect(ending, trace.as_deref())?),
    };
    let summary = match collected {
        Collected::Done(summary) => summary,
        Collected::Again { next, announcement } => return Ok([vec![line("say", announcement)], orders(&next)].concat()),
    };
    // A wrapping Sievert reports on all the steps at the end.
    if run::enclosing()?.is_some() {
        return Ok(Vec::new());
    }
    fs::remove_dir_all(&step.dir)?;
    Ok(summary.warnings.iter().map(|warning| line("warn", warning)).chain([line("say", &summary)]).collect())
}

fn line(key: &str, value: impl ToString) -> String {
    format!("{key}\t{}", value.to_string().replace(['\n', '\r'], " "))
}
