//! Translates Proteum's commands into Sievert's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use super::flags::Call;
use super::{listing, numbering, operators};
use crate::model::case::Case;
use crate::model::failure::Failure;
use crate::model::options::Options;
use crate::model::session::Session;
use crate::model::verdict::Status;
use crate::project::cases_file;
use crate::report::{Report, Row};

pub const PROGRAMS: [&str; 8] =
    ["test-new", "tcase", "tcase-add", "muta-gen", "exemuta", "muta", "list-good", "report"];

/// Proteum's other programs, and what to do instead.
pub const OTHERS: [(&str, &str); 9] = [
    ("li", "leave it out: Sievert parses the source itself"),
    ("li2nli", "leave it out: Sievert parses the source itself"),
    ("instrum", "leave it out: Sievert always skips the tests that miss a mutant"),
    ("pteste", "use test-new to create a test session, and `sievert session list --json` to see its settings"),
    ("opmuta", "use muta-gen, or `sievert mutant generate`"),
    ("check-equiv", "mark equivalents with `sievert mutant equivalent`"),
    ("muta-view", "use `sievert mutant list` and `sievert mutant show ID --side-by-side`"),
    ("info-muta", "use `sievert mutant list --status STATUS`"),
    ("proteumim", "use `sievert session`, `sievert case` and `sievert mutant`"),
];

pub enum Action {
    /// The arguments of a Sievert command.
    Run(Vec<String>),
    Print(String),
    Write(PathBuf, Vec<u8>),
}

/// What a translation may look at.
pub struct Setting<'a> {
    pub session: &'a Session,
    pub options: &'a Options,
    /// Where the command was given, which `-D` does not change.
    pub folder: &'a Path,
    pub is_on_terminal: bool,
}

fn run(command: &str, rest: impl IntoIterator<Item = String>) -> Action {
    Action::Run(command.split(' ').map(String::from).chain(rest).collect())
}

/// `--name=value`, which holds even if the value starts with a dash.
fn flag(name: &str, value: Option<impl std::fmt::Display>) -> Option<String> {
    value.map(|value| format!("--{name}={value}"))
}

/// Sievert's commands take no list for "all", so an empty one makes no command.
fn run_on(command: &str, items: impl IntoIterator<Item = String>) -> Vec<Action> {
    let items: Vec<String> = items.into_iter().collect();
    if items.is_empty() { Vec::new() } else { vec![run(command, items)] }
}

fn ids<'a>(rows: &'a [(u32, Row)]) -> impl Iterator<Item = String> + 'a {
    rows.iter().map(|(_, row)| row.entry.mutant.id.to_string())
}

fn printed(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<Vec<Action>> {
    let mut text = Vec::new();
    write(&mut text)?;
    Ok(vec![Action::Print(String::from_utf8_lossy(&text).into_owned())])
}

pub fn test_new(mut call: Call) -> Result<Vec<Action>> {
    let source = call.value("-S").unwrap_or(call.session.clone());
    let program = call.value("-E").unwrap_or(call.session.clone());
    let source = format!("{}.c", source.trim_end_matches(".c"));
    let build = call.value("-C").map_or_else(|| shlex::try_join(["gcc", &source, "-o", &program, "-w"]), Ok)?;
    let mut args = vec![call.session.clone(), source, format!("--build={build}"), format!("--program={program}")];
    args.extend(call.has("-research").then(|| "--research".to_owned()));
    args.extend(call.take_all("-u").iter().map(|values| format!("--function={}", values[0])));
    call.ignore(&["-test", "-all"]);
    call.finish()?;
    Ok(vec![run("session new --replace --ignore-status", args)])
}

/// Any program but `test-new`. Nothing is done unless every flag is understood.
pub fn translate(mut call: Call, setting: &Setting) -> Result<Vec<Action>> {
    let report = Report::new(setting.session);
    let actions = match call.program.as_str() {
        "tcase" => tcase(&mut call, setting)?,
        "tcase-add" => add_case(&mut call, setting)?,
        "muta-gen" => muta_gen(&mut call)?,
        "exemuta" => exemuta(&mut call, &report)?,
        "muta" => muta(&mut call, &report)?,
        "list-good" => list_good(&mut call, &report),
        _ => {
            call.action(&["-tcase"])?;
            let (bits, mut text) = (call.number("-L")?.unwrap_or(listing::DEFAULT_BITS), Vec::new());
            listing::write_report(&report, &setting.options.subject.sources, bits, &mut text)?;
            vec![Action::Write(format!("{}.lst", call.value("-S").unwrap_or(call.session.clone())).into(), text)]
        }
    };
    call.finish()?;
    Ok(actions)
}

fn tcase(call: &mut Call, setting: &Setting) -> Result<Vec<Action>> {
    let action = call.action(&["-add", "-ascii", "-poke", "-proteum", "-create", "-z", "-l", "-e", "-i", "-d"])?;
    let command = match action {
        "-add" => return add_case(call, setting),
        "-ascii" | "-poke" | "-proteum" => return import_cases(call, setting, &action[1..]),
        "-z" => return Ok(Vec::new()),
        "-e" => "case enable",
        "-i" => "case disable",
        _ => "case delete",
    };
    let cases = numbering::chosen(call, 1, &setting.session.cases)?;
    match action {
        "-l" => printed(|out| listing::write_tests(&cases, out)),
        _ => Ok(run_on(command, cases.iter().map(|(_, case)| case.name()))),
    }
}

/// Cases always run on the program that the test session builds.
fn check_executable(call: &mut Call, setting: &Setting) -> Result<(), Failure> {
    call.ignore(&["-trace", "-EE", "-DE", "-v"]);
    let program = Path::new(setting.options.subject.program.as_deref().unwrap_or(""));
    match call.value("-E").filter(|named| Path::new(named).file_name() != program.file_name()) {
        Some(named) => {
            Err(Failure::usage(format!("-E names {named}, but the test session builds {}", program.display()))
                .help("leave -E out, or give it to test-new"))
        }
        None => Ok(()),
    }
}

fn add_case(call: &mut Call, setting: &Setting) -> Result<Vec<Action>> {
    check_executable(call, setting)?;
    call.ignore(&["-DD", "-add"]);
    let words = cases_file::words(&call.value("-p").unwrap_or_default())?;
    let command = match (setting.is_on_terminal, call.has("-P")) {
        (false, true) => return Err(Failure::usage("-P needs a terminal").help("give the arguments with -p").into()),
        (false, false) => "case add --stdin -",
        (true, false) if words.is_empty() => "case record --keep --no-args",
        (true, _) => "case record --keep",
    };
    Ok(vec![run(command, flag("label", call.value("-label")).into_iter().chain(["--".into()]).chain(words))])
}

fn import_cases(call: &mut Call, setting: &Setting, format: &str) -> Result<Vec<Action>> {
    check_executable(call, setting)?;
    let mut path = call.value("-DD").map_or(PathBuf::from("."), |folder| setting.folder.join(folder));
    let (first, last) = (call.number("-f")?.unwrap_or(1), call.number("-t")?.unwrap_or(u32::MAX));
    let mut args = vec![format!("--only={first}-{last}")];
    args.extend(flag("label", call.value("-label")).into_iter().chain(call.has("-inter").then(|| "--terminal".into())));
    let mut format = format;
    if format == "ascii" {
        let (stdin, words) = (call.value("-I"), call.value("-p"));
        let stdin = stdin.or(words.is_none().then(|| call.session.clone()));
        args.extend(flag("stdin-prefix", stdin).into_iter().chain(flag("args-prefix", words)));
    } else if format == "proteum" {
        // A script's earlier test session is one of Sievert's now, and has no files.
        let name = call.value("-I").unwrap_or(call.session.clone());
        path.push(format!("{name}.TCS"));
        (format, path) = if path.exists() { (format, path) } else { ("session --by-position", name.into()) };
    }
    Ok(vec![run(&format!("case import --format {format}"), args.into_iter().chain([path.display().to_string()]))])
}

fn muta_gen(call: &mut Call) -> Result<Vec<Action>> {
    call.ignore(&["-q", "-DD"]);
    let seed = flag("seed", call.number("-seed")?);
    let functions: Vec<String> =
        call.take_all("-unit").iter().map(|names| format!("--function={}", names[0])).collect();
    let connection = |names: &Vec<String>| format!("--connection={}", names.join(":").replace("-all", "*"));
    let connections: Vec<String> = call.take_all("-c").iter().map(connection).collect();
    let mut groups: BTreeMap<(bool, String), Vec<String>> = BTreeMap::new();
    for share in operators::shares(call, false)? {
        let group = groups.entry((operators::is_interface(share.operator), share.most)).or_default();
        group.push(format!("{}={}", share.operator, share.percent));
    }
    if groups.is_empty() {
        call.finish()?;
        return Err(Failure::usage("muta-gen names no operator")
            .help("write it as in: muta-gen -u-ORRN 100 0 SESSION")
            .into());
    }
    let generate = |((is_interface, most), list): ((bool, String), Vec<String>)| {
        let scope = if is_interface { &connections } else { &functions };
        let limits = flag("max-per-site", Some(most).filter(|most| most != "0")).into_iter().chain(seed.clone());
        run("mutant generate --operators", [list.join(",")].into_iter().chain(scope.clone()).chain(limits))
    };
    Ok(groups.into_iter().map(generate).collect())
}

fn exemuta(call: &mut Call, report: &Report) -> Result<Vec<Action>> {
    let action = call.action(&["-exec", "-select", "-update"])?;
    let rows = numbering::chosen(call, 0, numbering::mutants(report))?;
    let is_all = rows.len() == report.rows.len();
    let named = || ids(&rows).filter(|_| !is_all);
    Ok(match action {
        "-exec" => {
            call.ignore(&["-trace", "-Q", "-v", "-seed"]);
            let factor = flag("timeout-factor", call.value("-T"));
            Vec::from_iter((is_all || !rows.is_empty()).then(|| run("mutant run", named().chain(factor))))
        }
        "-select" => {
            let (seed, narrows) = (flag("seed", call.number("-seed")?), call.has("-k"));
            call.refuse(&["-c", "-global", "-block"])?;
            let shares = operators::shares(call, true)?;
            let list: String = shares.iter().map(|share| format!(",{}={}", share.operator, share.percent)).collect();
            let rows: Vec<_> = rows.iter().filter(|(_, row)| row.entry.active || !narrows).copied().collect();
            let choice = [format!("--operators=all{list}")].into_iter().chain(seed);
            let mut actions = run_on("mutant select --remove", ids(&rows));
            actions.extend((!rows.is_empty()).then(|| run("mutant select --add", ids(&rows).chain(choice))));
            actions
        }
        // The score is always up to date.
        _ => Vec::new(),
    })
}

fn muta(call: &mut Call, report: &Report) -> Result<Vec<Action>> {
    let action = call.action(&["-l", "-ms", "-equiv", "-nequiv", "-active", "-nactive"])?;
    let mut rows = numbering::chosen(call, 0, numbering::mutants(report))?;
    Ok(match action {
        "-l" => printed(|out| listing::write_mutants(&rows, out))?,
        "-ms" => vec![Action::Print(format!("{}\n", listing::score(&report.total())))],
        "-equiv" => {
            let dead = rows.extract_if(.., |(_, row)| matches!(row.verdict.status, Status::Killed | Status::Anomalous));
            let notes =
                dead.map(|(number, _)| Action::Print(format!("Mutant {number} is not alive, so it is not marked\n")));
            notes.collect::<Vec<_>>().into_iter().chain(run_on("mutant equivalent", ids(&rows))).collect()
        }
        "-nequiv" => run_on("mutant equivalent --unmark", ids(&rows)),
        "-active" => run_on("mutant select --add", ids(&rows)),
        _ => run_on("mutant select --remove", ids(&rows)),
    })
}

fn list_good(call: &mut Call, report: &Report) -> Vec<Action> {
    call.ignore(&["-seed"]);
    let (session, shows_labels) = (report.session, call.has("-label"));
    let credited = if call.has("-research") { 1 } else { usize::MAX };
    let killed = report.rows.iter().filter(|row| row.entry.active && row.verdict.status == Status::Killed);
    let killers: BTreeSet<&str> = killed.flat_map(|row| session.killers(row.number).take(credited)).collect();
    let (good, others): (Vec<(u32, &Case)>, Vec<_>) =
        (1..).zip(&session.cases).partition(|(_, case)| killers.contains(case.name().as_str()));
    let line =
        |(number, case): &(u32, &Case)| if shows_labels { format!("{}\n", case.label) } else { format!("{number}\n") };
    let mut actions = vec![Action::Print(good.iter().map(line).collect())];
    let command = [("-i", "case disable"), ("-d", "case delete")].into_iter().find(|(flag, _)| call.has(flag));
    // Before any run, every test would look useless.
    if let Some((_, command)) = command.filter(|_| !good.is_empty()) {
        actions.extend(run_on(command, others.iter().map(|(_, case)| case.name())));
    }
    actions
}
