//! Translates Proteum's commands about tests, which are Sievert's cases: `tcase`, `tcase-add` and `list-good`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::action::{ProteumAction, flag, print, run, run_on};
use super::commands::Setting;
use super::flags::ProteumCall;
use super::{listing, numbering};
use sievert_model::failure::Failure;
use sievert_model::verdict::Status;
use sievert_project::cases_file;
use sievert_report::Report;

/// Where `tcase` imports tests from.
#[derive(Clone, Copy)]
enum ImportSource {
    /// Numbered files of input and of arguments.
    Ascii,
    /// The folder of a test session of Poke-Tool.
    Poke,
    /// Another test session.
    Proteum,
}

/// `tcase`: adds, imports, lists, enables, disables or deletes tests.
pub fn tcase(call: &mut ProteumCall, setting: &Setting) -> Result<Vec<ProteumAction>> {
    match call.action(&["-add", "-ascii", "-poke", "-proteum", "-create", "-z", "-l", "-e", "-i", "-d"])? {
        "-add" => add_case(call, setting),
        "-ascii" => import_cases(call, setting, ImportSource::Ascii),
        "-poke" => import_cases(call, setting, ImportSource::Poke),
        "-proteum" => import_cases(call, setting, ImportSource::Proteum),
        "-z" => Ok(Vec::new()),
        "-l" => {
            let cases = numbering::chosen_tests(call, setting.session)?;
            Ok(vec![print(|out| listing::write_tests(&cases, out))?])
        }
        "-e" => run_on_chosen("case enable", call, setting),
        "-i" => run_on_chosen("case disable", call, setting),
        // `-d` deletes tests, and `-create` starts an empty set of them.
        _ => run_on_chosen("case delete", call, setting),
    }
}

fn run_on_chosen(command: &str, call: &mut ProteumCall, setting: &Setting) -> Result<Vec<ProteumAction>> {
    let cases = numbering::chosen_tests(call, setting.session)?;
    Ok(run_on(command, cases.iter().map(|(_, case)| case.name()).collect()))
}

/// Takes the flags about the executable. Cases always run on the program that the test session builds.
fn check_executable(call: &mut ProteumCall, setting: &Setting) -> Result<(), Failure> {
    call.ignore(&["-trace", "-EE", "-DE", "-v"]);
    let Some(named) = call.value("-E") else { return Ok(()) };
    let program = Path::new(setting.options.subject.program.as_deref().unwrap_or(""));
    if Path::new(&named).file_name() != program.file_name() {
        return Err(Failure::usage(format!("-E names {named}, but the test session builds {}", program.display()))
            .help("leave -E out, or give it to test-new"));
    }
    Ok(())
}

/// `tcase-add`: adds one test, whose input is typed on the terminal or comes from a pipe.
pub fn add_case(call: &mut ProteumCall, setting: &Setting) -> Result<Vec<ProteumAction>> {
    check_executable(call, setting)?;
    call.ignore(&["-DD", "-add"]);
    let program_args = cases_file::words(&call.value("-p").unwrap_or_default())?;
    let asks_for_args = call.take_switch("-P");
    if asks_for_args && !setting.is_on_terminal {
        return Err(Failure::usage("-P needs a terminal").help("give the arguments with -p").into());
    }
    let command = if !setting.is_on_terminal {
        "case add --stdin -"
    } else if program_args.is_empty() && !asks_for_args {
        "case record --keep --no-args"
    } else {
        "case record --keep"
    };
    let mut args = Vec::new();
    args.extend(flag("label", call.value("-label")));
    args.push("--".to_owned());
    args.extend(program_args);
    Ok(vec![run(command, args)])
}

fn import_cases(call: &mut ProteumCall, setting: &Setting, source: ImportSource) -> Result<Vec<ProteumAction>> {
    check_executable(call, setting)?;
    let folder = call.value("-DD").map_or(PathBuf::from("."), |folder| setting.folder.join(folder));
    let first = call.number("-f")?.unwrap_or(1);
    let last = call.number("-t")?.unwrap_or(u32::MAX);
    let mut args = vec![format!("--only={first}-{last}")];
    args.extend(flag("label", call.value("-label")));
    if call.take_switch("-inter") {
        args.push("--terminal".to_owned());
    }
    let (format, path) = match source {
        ImportSource::Ascii => {
            args.extend(prefix_flags(call));
            ("ascii", folder)
        }
        ImportSource::Poke => ("poke", folder),
        ImportSource::Proteum => format_and_path_of_session(call, &folder),
    };
    args.push(path.display().to_string());
    Ok(vec![run(&format!("case import --format {format}"), args)])
}

/// How the names of the files of input and of arguments begin. With neither given, input is named as the session.
fn prefix_flags(call: &mut ProteumCall) -> Vec<String> {
    let args_prefix = call.value("-p");
    let stdin_prefix = if args_prefix.is_some() { call.value("-I") } else { Some(call.value_or_session("-I")) };
    let mut flags = Vec::new();
    flags.extend(flag("stdin-prefix", stdin_prefix));
    flags.extend(flag("args-prefix", args_prefix));
    flags
}

fn format_and_path_of_session(call: &mut ProteumCall, folder: &Path) -> (&'static str, PathBuf) {
    let name = call.value_or_session("-I");
    let index = folder.join(format!("{name}.TCS"));
    // A test session that the script itself made earlier is one of Sievert's, and has no such file.
    if index.exists() { ("proteum", index) } else { ("session --by-position", name.into()) }
}

/// `list-good`: prints the tests that kill a mutant. With `-i` it disables the others, and with `-d` it deletes them.
pub fn list_good(call: &mut ProteumCall, report: &Report) -> Vec<ProteumAction> {
    call.ignore(&["-seed"]);
    let shows_labels = call.take_switch("-label");
    // In research mode every test runs on every mutant, and only the first that kills it gets the credit.
    let credited_per_mutant = if call.take_switch("-research") { 1 } else { usize::MAX };
    let killers = credited_killers(report, credited_per_mutant);

    let mut good_lines = String::new();
    let mut useless = Vec::new();
    for (number, case) in (numbering::FIRST_TEST..).zip(&report.session.cases) {
        if !killers.contains(case.name().as_str()) {
            useless.push(case.name());
        } else if shows_labels {
            good_lines += &format!("{}\n", case.label);
        } else {
            good_lines += &format!("{number}\n");
        }
    }

    let has_good_tests = !good_lines.is_empty();
    let mut actions = vec![ProteumAction::Print(good_lines)];
    // Before any run, every test would look useless.
    if let Some(command) = command_for_useless(call)
        && has_good_tests
    {
        actions.extend(run_on(command, useless));
    }
    actions
}

fn credited_killers<'a>(report: &Report<'a>, per_mutant: usize) -> BTreeSet<&'a str> {
    let killed = report.rows.iter().filter(|row| row.entry.active && row.verdict.status == Status::Killed);
    killed.flat_map(|row| report.session.killers(row.number).take(per_mutant)).collect()
}

fn command_for_useless(call: &mut ProteumCall) -> Option<&'static str> {
    if call.take_switch("-i") {
        Some("case disable")
    } else if call.take_switch("-d") {
        Some("case delete")
    } else {
        None
    }
}
