//! `sievert jvm`: the Java artifacts, and the calls that they make back to the binary.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sievert_lang_jvm::jars::{self, Jars};
use sievert_lang_jvm::launch::{LaunchRequest, module_name};
use sievert_lang_jvm::selection::run;
use sievert_lang_jvm::selection::step::{Collected, LaunchStep};
use sievert_select::closing;
use sievert_select::driver::{Relaunch, RoundEnding};
use sievert_select::options::TestOptions;
use sievert_store::Store;

use super::test::obtain_jars;
use super::{blame_project, runners};
use crate::cli::Context;
use crate::cli::output::raw_stdout;

/// The artifacts that `install` puts into the local Maven repository.
const ARTIFACTS: [&str; 4] = ["agent", "api", "maven-plugin", "ant"];

#[derive(Debug, clap::Subcommand)]
pub enum JvmCommand {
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
        ending: RoundEnding,
        #[arg(long)]
        trace: Option<PathBuf>,
        /// The hook can launch tests again, and takes an answer like that of `analyse`
        #[arg(long, conflicts_with = "trace")]
        relaunch: Option<Relaunch>,
    },
}

pub fn run(command: JvmCommand, context: &Context) -> Result<ExitCode> {
    let lines = match command {
        JvmCommand::Install { maven } => install(&maven)?,
        JvmCommand::Path => vec![obtain_jars()?.dir().display().to_string()],
        JvmCommand::Clean { module } => {
            clean(module, context)?;
            Vec::new()
        }
        JvmCommand::Analyse => analyse(context).map_err(blame_project)?,
        JvmCommand::Collect { step, ending, trace, relaunch } => {
            collect(&LaunchStep::load(&step)?, ending, trace, relaunch).map_err(blame_project)?
        }
    };
    let mut out = io::BufWriter::new(raw_stdout());
    for line in lines {
        writeln!(out, "{line}")?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn install(maven_arguments: &[String]) -> Result<Vec<String>> {
    jars::install(maven_arguments)?;
    let version = env!("CARGO_PKG_VERSION");
    Ok(ARTIFACTS.iter().map(|artifact| format!("installed dev.sievert:sievert-{artifact}:{version}")).collect())
}

fn clean(folder: Option<PathBuf>, context: &Context) -> Result<()> {
    let module = folder.map(|folder| module_name(&context.root, &context.root.join(folder)));
    let setup = runners::setup(context, TestOptions::default())?;
    Store::open(&setup.common.store_dir)?.delete_records(module.as_deref())?;
    Ok(())
}

/// Plans the launch that a hook describes on standard input. `Step.java` and `Binary.java` read the answer.
fn analyse(context: &Context) -> Result<Vec<String>> {
    let request = LaunchRequest::parse(&io::read_to_string(io::stdin())?)?;
    // A wrapping Sievert reports on all the steps at the end, and removes them.
    if let Some((setup, run_dir)) = run::enclosing()? {
        return Ok(orders(&LaunchStep::analyse(setup, request, &run_dir)?));
    }

    let mut setup = runners::setup(context, TestOptions::default())?;
    // The Java API's JVM has its agent already.
    if request.offer.api_since.is_none() {
        setup.jars = Some(Jars::obtain(|_| ())?);
    }
    let parent = run::runs_dir(&setup.common.store_dir)?;
    let step = LaunchStep::analyse(setup, request, &parent)?;
    let mut lines = orders(&step);
    lines.extend(step.plan.warnings.iter().map(|warning| line("warn", warning)));
    if step.setup.common.dry {
        fs::remove_dir_all(&step.dir)?;
    }
    Ok(lines)
}

/// The lines that tell a hook how to make a launch.
fn orders(step: &LaunchStep) -> Vec<String> {
    let mut lines = vec![line("step", step.dir.display())];
    if let Some(agent) = step.agent() {
        lines.push(line("agent", agent));
    }
    lines.extend(step.skipped_classes().iter().map(|class| line("skip", class)));
    lines.extend(step.ordered_classes().iter().map(|group| line("next", group.join(" "))));
    if step.options().isolate {
        lines.push(line("order", "isolate"));
    }
    if step.plan.skips_a_method() {
        lines.push(line("order", "skip-methods"));
    }
    if step.plan.needs_one_process {
        lines.push(line("order", "one-jvm"));
    }
    if step.setup.common.dry {
        lines.push(line("order", "dry"));
    }
    lines
}

/// Records a step. The answer has the orders for a further launch, or else what the hook is to tell the user.
fn collect(
    step: &LaunchStep,
    ending: RoundEnding,
    trace: Option<PathBuf>,
    relaunch: Option<Relaunch>,
) -> Result<Vec<String>> {
    let collected = match relaunch {
        Some(relaunch) => step.collect_or_relaunch(ending, relaunch)?,
        None => Collected::Done(step.collect(ending, trace.as_deref())?),
    };
    let mut lines = Vec::new();
    match collected {
        Collected::Again { next, announcement } => {
            lines.push(line("say", announcement));
            lines.extend(orders(&next));
        }
        // A wrapping Sievert reports on all the steps at the end.
        Collected::Done(_) if run::enclosing()?.is_some() => {}
        Collected::Done(mut summary) => {
            fs::remove_dir_all(&step.dir)?;
            let notes = closing::close(&step.setup.common, &mut summary);
            lines.extend(summary.warnings.iter().map(|warning| line("warn", warning)));
            lines.extend(notes.iter().map(|note| line("say", format!("note: {note}"))));
            lines.extend(summary.lines().iter().map(|text| line("say", text)));
        }
    }
    Ok(lines)
}

fn line(key: &str, value: impl ToString) -> String {
    format!("{key}\t{}", value.to_string().replace(['\n', '\r'], " "))
}
