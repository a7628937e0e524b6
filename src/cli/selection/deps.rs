//! `sievert deps`

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::{Context as _, Result};
use serde::Serialize;

use crate::cli::Context;
use crate::cli::output::raw_stdout;
use sievert_lang_jvm::graph::Graph;
use sievert_model::failure::Failure;
use sievert_model::record::{Checksum, Kind, Outcome, Record, Records, Suite};
use sievert_select::ekstazi;
use sievert_select::options::{Options, Setup};
use sievert_select::step::Step;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A test; a class's package may be left out
    #[arg(required_unless_present_any = ["ekstazi", "graph"])]
    test: Option<String>,
    /// Print one JSON object for each dependency
    #[arg(long, conflicts_with = "ekstazi")]
    json: bool,
    /// Write a file in Ekstazi's text format into this folder for the test, or for every test
    #[arg(long, value_name = "DIR")]
    ekstazi: Option<PathBuf>,
    /// Print the references between the classes that the test, or every test, can reach, for Graphviz
    #[arg(long, conflicts_with_all = ["json", "ekstazi"])]
    graph: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    kind: Kind,
    name: &'a str,
    /// Null for what is absent.
    checksum: Option<String>,
    route: String,
    module: &'a str,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let setup = super::setup(context, Options::default())?;
    if args.graph {
        return print_graph(&setup, args.test.as_deref());
    }
    let all = super::all_records(&setup)?;
    let known = all.iter().flat_map(|(_, records)| &records.tests).map(|record| &record.test);
    let test = args.test.map(|test| super::full_name(&test, known)).transpose()?;
    let is_wanted =
        |record: &&Record| test.as_ref().map_or(record.outcome != Outcome::Empty, |test| record.test == *test);
    let mut written = 0;
    for (suite, records) in &all {
        let wanted: Vec<_> = records.tests.iter().filter(is_wanted).collect();
        written += wanted.len();
        match &args.ekstazi {
            Some(folder) => export(&setup, suite, records, &wanted, folder)?,
            None => wanted.iter().try_for_each(|record| print(suite, records, record, args.json))?,
        }
    }
    if let Some(folder) = &args.ekstazi {
        eprintln!("sievert: wrote the dependencies of {written} tests to {}", folder.display());
    }
    Ok(ExitCode::SUCCESS)
}

fn print(suite: &Suite, records: &Records, record: &Record, json: bool) -> Result<()> {
    let mut entries: Vec<_> = record.entries.iter().map(|it| (&records.facts[it.fact as usize], it.route)).collect();
    entries.sort_by_key(|(fact, _)| &fact.dependency);
    let mut out = BufWriter::new(raw_stdout());
    for (fact, route) in entries {
        let (kind, name) = (fact.dependency.kind, &fact.dependency.name);
        if json {
            let checksum = (fact.checksum != Checksum::ABSENT).then(|| fact.checksum.to_string());
            let route = records.routes[route as usize].to_string();
            writeln!(out, "{}", serde_json::to_string(&Line { kind, name, checksum, route, module: &suite.module })?)?;
        } else {
            let name = name.replace(char::is_control, "?");
            writeln!(out, "{:32}  {:12}  {name}", fact.checksum, format!("{kind:?}").to_lowercase())?;
        }
    }
    Ok(out.flush()?)
}

/// From the classes as last compiled.
fn print_graph(setup: &Setup, test: Option<&str>) -> Result<ExitCode> {
    let steps = Step::all_latest(setup);
    if steps.is_empty() {
        return Err(Failure::usage("no JVM test has been analysed yet").help("run `sievert affected` first").into());
    }
    let known = steps.iter().flat_map(|step| &step.decisions).map(|decision| &decision.test);
    let test = test.map(|test| super::full_name(test, known)).transpose()?;
    let mut out = BufWriter::new(raw_stdout());
    writeln!(out, "strict digraph classes {{")?;
    for step in &steps {
        let wanted = step.decisions.iter().filter(|it| test.as_ref().map_or(it.is_test, |test| it.test == *test));
        let class_path = step.class_path()?;
        Graph::build(&class_path, wanted.map(|it| it.test.as_str()))?.write_graphviz(&class_path, &mut out)?;
    }
    writeln!(out, "}}")?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn export(setup: &Setup, suite: &Suite, records: &Records, wanted: &[&Record], folder: &Path) -> Result<()> {
    let step =
        Step::latest(setup, suite).context("the class path of the last run is not known; run `sievert affected`")?;
    let class_path = step.class_path()?;
    let folder: PathBuf = folder.join(suite.module.trim_start_matches('/')).components().collect();
    for record in wanted {
        let name = match record.test.strip_prefix("interval:") {
            Some(interval) => format!("{}.cov", interval.replace('/', "%2F")),
            None => format!("{}.clz", record.test.replace('/', "%2F")),
        };
        let mut facts: Vec<_> = record.entries.iter().map(|it| &records.facts[it.fact as usize]).collect();
        facts.sort_by_key(|fact| fact.dependency.kind);
        let text = ekstazi::text(facts.into_iter(), &setup.root, &class_path);
        let path = folder.join(name);
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
