//! `sievert mutant`: generate, run and analyse the mutants of a test session.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::open_session::OpenSession;
use super::output::raw_stdout;
use super::{Context, case, equivalent, mutate, say, stdout};
use sievert_model::failure::Failure;
use sievert_model::mutant::MutantId;
use sievert_model::options::{Execution, Options, Recipe};
use sievert_model::session::Session;
use sievert_model::verdict::{Outcome, Status};
use sievert_mutate::campaign::{Campaign, Goal};
use sievert_mutate::filter::Filter;
use sievert_report::snippet::BOLD;
use sievert_report::{self as report, Report, Row, counted, json, patch, printable, side_by_side, snippet};
use sievert_store::Store;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Add mutants to the test session; those that it has stay as they are
    Generate {
        /// Drop the mutants that these flags do not make
        #[arg(long)]
        replace: bool,
        /// Only count what each operator would make
        #[arg(long, conflicts_with = "replace")]
        dry_run: bool,
        /// Print the counts as one JSON object
        #[arg(long, requires = "dry_run")]
        json: bool,
        #[command(flatten)]
        recipe: Recipe,
    },
    /// Run the active mutants on the tests that they have not met
    Run {
        /// Only these mutants
        #[arg(value_name = "ID")]
        ids: Vec<String>,
        /// Judge as the latest run did, whatever flags it had
        #[arg(long, conflicts_with = "Execution")]
        as_before: bool,
        #[command(flatten)]
        execution: Execution,
    },
    /// List mutants, one a line
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
        /// Add each mutant's diff
        #[arg(long)]
        patch: bool,
        /// Only those with this status; may repeat
        #[arg(long, value_delimiter = ',')]
        status: Vec<Status>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Show one mutant, with its diff and the tests that met it
    Show {
        /// Any unique prefix of its id
        id: String,
        /// Print only its diff, byte for byte, for `patch -p1`
        #[arg(long)]
        patch: bool,
        /// Show the original and the mutant in two columns
        #[arg(long, short = 'y', conflicts_with = "patch")]
        side_by_side: bool,
    },
    /// Choose the active mutants: only they are run and scored. With no flags, all are
    Select(Select),
    /// Mark mutants that no test could kill, so that they leave the score
    Equivalent(equivalent::Args),
    /// Run one mutant and the original on new input
    Try {
        /// Any unique prefix of its id
        id: String,
        /// Add the input as a case if it kills the mutant
        #[arg(long)]
        keep: bool,
        /// Print what each did as one JSON object
        #[arg(long, conflicts_with = "keep")]
        json: bool,
        #[command(flatten)]
        input: case::Input,
    },
}

#[derive(Debug, clap::Args)]
pub struct Select {
    /// Only among these mutants
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Choose among those that are active now
    #[arg(long, group = "how")]
    narrow: bool,
    /// Make the chosen ones active, and leave the rest as they are
    #[arg(long, group = "how")]
    add: bool,
    /// Make the chosen ones inactive, and leave the rest as they are
    #[arg(long, group = "how")]
    remove: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(command: Command, context: &Context) -> Result<ExitCode> {
    let mut out = stdout();
    match command {
        Command::Generate { dry_run: true, json, recipe, .. } => {
            count(OpenSession::or_new(context)?, recipe, json, &mut out)?
        }
        Command::Generate { replace, recipe, .. } => return generate(OpenSession::or_new(context)?, recipe, replace),
        Command::Run { ids, as_before, execution } => {
            let open = with_mutants(context)?;
            let options = if as_before { open.options()? } else { options_with(&open, execution)? };
            return run_missing(open, &ids, &options);
        }
        Command::Select(args) => return select(with_mutants(context)?, &args),
        Command::Equivalent(args) => return equivalent::run(with_mutants(context)?, args),
        Command::Try { id, keep, json, input } => {
            return try_input(OpenSession::with_program(context)?, &id, input, keep, json);
        }
        Command::List { json, patch, status, filter } => {
            let session = context.results()?;
            let (report, picked) = (Report::new(&session), filter.pick(&session, |_| true)?);
            let is_wanted = |row: &&Row| status.is_empty() || status.contains(&row.verdict.status);
            for row in report.rows.iter().filter(|row| picked.contains(&row.number)).filter(is_wanted) {
                if json {
                    writeln!(json::Escaping(&mut out), "{}", json::mutant(&report, row, patch))?;
                    continue;
                }
                let (mutant, style) = (&row.entry.mutant, snippet::style(row.verdict.status));
                let (status, place, change) =
                    (row.verdict.status.name(), snippet::place(mutant), snippet::change(mutant));
                let (id, operator, note) =
                    (mutant.id, &mutant.operator, if row.entry.active { "" } else { "  (inactive)" });
                writeln!(out, "{id}  {style}{status:10}{style:#} {operator}  {place}  {change}{note}")?;
                if patch {
                    write_diff(row, &mut out)?;
                }
            }
        }
        Command::Show { id, patch, side_by_side } => {
            let session = context.results()?;
            let report = Report::new(&session);
            match find(&report, &id)? {
                row if patch => raw_stdout().write_all(&patch::of(&row.entry.mutant))?,
                row => show(&report, &row, side_by_side, &mut out)?,
            }
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn with_mutants(context: &Context) -> Result<OpenSession<'_>> {
    let open = OpenSession::existing(context)?;
    if open.session.state.recipe_key.is_empty() {
        let failure = Failure::usage(format!("the test session `{}` has no mutants yet", open.session.name));
        return Err(failure.help("make some with `sievert mutant generate`").into());
    }
    Ok(open)
}

fn listed_ids(session: &Session) -> HashSet<MutantId> {
    session.entries.iter().filter(|entry| entry.listed).map(|entry| entry.mutant.id).collect()
}

fn generate(mut open: OpenSession, recipe: Recipe, replace: bool) -> Result<ExitCode> {
    let (options, before) = (open.options()?, listed_ids(&open.session));
    let state = &mut open.session.state;
    let recipe = open.context.settings.mutate(&[&state.defaults, &Options { recipe, ..Options::default() }])?.recipe;
    if replace {
        state.recipes.clear();
    } else if state.recipes.is_empty() && !before.is_empty() {
        state.recipes.push(options.recipe.clone());
    }
    if !state.recipes.contains(&recipe) {
        state.recipes.push(recipe);
    }
    open.campaign(&options, |mut campaign, session| campaign.generate(session))?;
    let after = listed_ids(&open.session);
    say(&format!(
        "Generated {}; the test session has {}",
        counted(after.difference(&before).count(), "new mutant"),
        after.len()
    ))
}

fn count(mut open: OpenSession, recipe: Recipe, as_json: bool, out: &mut dyn Write) -> Result<()> {
    let (options, flags) = (open.options()?, Options { recipe, ..Options::default() });
    let recipe = open.context.settings.mutate(&[&open.session.state.defaults, &flags])?.recipe;
    let mut trial = Session::default();
    trial.state.recipes.push(recipe);
    let mut nowhere = Store::in_memory()?;
    open.campaign(&options, |campaign, _| {
        let original = campaign.original(&mut trial)?;
        Campaign { store: &mut nowhere, ..campaign }.find_mutants(&original, &mut trial).map(drop)
    })?;
    let tallies = Report::new(&trial).tallies(|mutant| &mutant.operator);
    let counts: BTreeMap<&str, usize> = tallies.iter().map(|(name, tally)| (*name, tally.mutants)).collect();
    if as_json {
        return Ok(writeln!(out, "{}", serde_json::json!(counts))?);
    }
    counts.iter().try_for_each(|(name, count)| writeln!(out, "{count:>7}  {name}"))?;
    Ok(writeln!(out, "{:>7}  in all", counts.values().sum::<usize>())?)
}

fn options_with(open: &OpenSession, execution: Execution) -> Result<Options> {
    let state = &open.session.state;
    let flags = Options { execution, ..Options::default() };
    open.context.settings.mutate(&[&state.defaults, &state.latest, &flags])
}

fn run_missing(mut open: OpenSession, ids: &[String], options: &Options) -> Result<ExitCode> {
    let only: HashSet<MutantId> =
        find_all(&Report::new(&open.session), ids)?.iter().map(|row| row.entry.mutant.id).collect();
    let only = (!ids.is_empty()).then_some(&only);
    let conclusion =
        open.campaign(options, |campaign, session| campaign.pursue(std::mem::take(session), Goal::Run, only))?;
    mutate::print_summary(&conclusion.session, options.execution.min_score)
}

fn select(mut open: OpenSession, args: &Select) -> Result<ExitCode> {
    let session = &open.session;
    let named: BTreeSet<usize> = find_all(&Report::new(session), &args.ids)?.iter().map(|row| row.number).collect();
    let is_eligible = |number: usize| {
        (named.is_empty() || named.contains(&number)) && (!args.narrow || session.entries[number].active)
    };
    let picked = args.filter.pick(session, is_eligible)?;
    for (number, entry) in open.session.entries.iter_mut().enumerate().filter(|(_, entry)| entry.listed) {
        entry.active = match picked.contains(&number) {
            true => !args.remove,
            false => entry.active && (args.add || args.remove),
        };
    }
    open.save(true)?;
    let total = Report::new(&open.session).total();
    say(&format!("{} of {} active", total.mutants - total.inactive, counted(total.mutants, "mutant")))
}

fn try_input(mut open: OpenSession, id: &str, input: case::Input, keep: bool, as_json: bool) -> Result<ExitCode> {
    let (options, input) = (open.options()?, input.read(&open.context.root)?);
    let mutant = find(&Report::new(&open.session), id)?.entry.mutant.clone();
    let duel = open.campaign(&options, |campaign, session| campaign.original(session)?.duel(&mutant, &input))?;
    if as_json {
        let answer = serde_json::json!({
            "original": json::behaviour(&duel.original),
            "mutant": duel.mutant.as_ref().map(json::behaviour),
            "cause": duel.cause,
        });
        writeln!(json::Escaping(std::io::stdout()), "{answer}")?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut out = stdout();
    for (name, behaviour) in [("Original", Some(&duel.original)), ("Mutant", duel.mutant.as_ref())] {
        writeln!(out, "{BOLD}{name}{BOLD:#}")?;
        match behaviour {
            Some(behaviour) => report::case::write_behaviour(&input, behaviour, &mut out)?,
            None => writeln!(out, "  did not end normally")?,
        }
    }
    match duel.cause {
        Some(cause) => writeln!(out, "{} is killed by this input ({})", mutant.id, cause.name())?,
        None => writeln!(out, "{} survives this input{}", mutant.id, if keep { ", so it is not kept" } else { "" })?,
    }
    out.flush()?;
    let Some(cause) = duel.cause.filter(|_| keep) else { return Ok(ExitCode::SUCCESS) };
    case::add(&mut open, input, format!("kills {}", mutant.id))?;
    // The mutant was built alone and run, which is the definition of a verdict.
    let session = &mut open.session;
    let number = session.entries.iter().position(|entry| entry.mutant.id == mutant.id).expect("it was found above");
    session.tests.last_mut().expect("the case was added").column.set(number, Outcome::Killed(cause));
    open.save(false)?;
    case::note_partial_score(&open);
    Ok(ExitCode::SUCCESS)
}

pub fn find_all<'a>(report: &Report<'a>, prefixes: &[String]) -> Result<Vec<Row<'a>>, Failure> {
    let by_id = report.rows.iter().map(|row| (row.entry.mutant.id.to_string(), *row)).collect();
    prefixes.iter().map(|prefix| look_up(&by_id, prefix)).collect()
}

fn find<'a>(report: &Report<'a>, prefix: &str) -> Result<Row<'a>, Failure> {
    Ok(find_all(report, &[prefix.to_owned()])?[0])
}

fn look_up<'a>(by_id: &BTreeMap<String, Row<'a>>, prefix: &str) -> Result<Row<'a>, Failure> {
    let start = prefix.to_lowercase();
    let matching = by_id.range(start.clone()..).take_while(|(id, _)| !start.is_empty() && id.starts_with(&start));
    let found: Vec<&Row> = matching.map(|(_, row)| row).collect();
    match found.as_slice() {
        [row] => Ok(**row),
        [] => Err(Failure::usage(format!("no mutant's id starts with `{prefix}`"))
            .help("`sievert mutant list` shows the ids")),
        many => {
            Err(Failure::usage(format!("{} mutants' ids start with `{prefix}`", many.len()))
                .help("give more of the id"))
        }
    }
}

fn write_diff(row: &Row, out: &mut dyn Write) -> Result<()> {
    Ok(write!(out, "{}", printable(&String::from_utf8_lossy(&patch::of(&row.entry.mutant)).replace("\r\n", "\n")))?)
}

fn show(report: &Report, row: &Row, in_columns: bool, out: &mut dyn Write) -> Result<()> {
    snippet::write(report, &[*row], out)?;
    writeln!(out, "in `{}`", row.entry.mutant.function)?;
    if let Some(reason) = report.session.mark(row.entry.mutant.id) {
        writeln!(out, "marked as equivalent{}{}", if reason.is_empty() { "" } else { ": " }, printable(reason))?;
    }
    if let Some(twin) = report.session.twin(row.entry.mutant.id) {
        writeln!(out, "compiles to the same optimised code as {twin}")?;
    }
    if !row.entry.active {
        writeln!(out, "inactive")?;
    }
    let outcomes = || report.session.usable_tests().map(|test| (test.name.as_str(), test.column.get(row.number)));
    for (name, cause) in outcomes().filter_map(|(name, outcome)| Some((name, outcome.cause()?))) {
        writeln!(out, "killed by {} ({})", printable(name), cause.name())?;
    }
    let kinds =
        [(Outcome::Passed, "ran it and passed"), (Outcome::Uninfected, "reached it, but its value never differed")];
    for (wanted, what) in kinds {
        let names: Vec<&str> = outcomes().filter(|(_, outcome)| *outcome == wanted).map(|(name, _)| name).collect();
        if !names.is_empty() {
            writeln!(out, "tests that {what}: {}", report::some_of(&names, 20))?;
        }
    }
    writeln!(out)?;
    if in_columns { Ok(side_by_side::write(&row.entry.mutant, out)?) } else { write_diff(row, out) }
}
