//! Translates Proteum's commands into Sievert's. Those about tests are in `case_commands.rs`, and those about mutants
//! in `mutant_commands.rs`.

use std::path::Path;

use anyhow::Result;

pub use super::action::ProteumAction;
use super::action::run;
pub use super::flags::ProteumCall;
use super::{case_commands, listing, mutant_commands};
use sievert_model::options::Options;
use sievert_model::session::Session;
use sievert_report::Report;

/// The programs of Proteum's that Sievert translates.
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

/// What a translation may look at.
pub struct Setting<'a> {
    pub session: &'a Session,
    pub options: &'a Options,
    /// Where the command was given, which `-D` does not change.
    pub folder: &'a Path,
    pub is_on_terminal: bool,
}

/// `test-new`: creates a test session. The source and the program are named as the session unless flags say otherwise.
pub fn test_new(mut call: ProteumCall) -> Result<Vec<ProteumAction>> {
    let source = format!("{}.c", call.value_or_session("-S").trim_end_matches(".c"));
    let program = call.value_or_session("-E");
    let build = match call.value("-C") {
        Some(command) => command,
        None => shlex::try_join(["gcc", &source, "-o", &program, "-w"])?,
    };
    let mut args = vec![call.session.clone(), source, format!("--build={build}"), format!("--program={program}")];
    if call.take_switch("-research") {
        args.push("--research".to_owned());
    }
    for function in call.values("-u") {
        args.push(format!("--function={function}"));
    }
    call.ignore(&["-test", "-all"]);
    call.finish()?;
    Ok(vec![run("session new --replace --ignore-status", args)])
}

/// Translates any of [`PROGRAMS`] but `test-new`. Nothing is done unless every flag is understood.
pub fn translate(mut call: ProteumCall, setting: &Setting) -> Result<Vec<ProteumAction>> {
    let report = Report::new(setting.session);
    let actions = match call.program.as_str() {
        "tcase" => case_commands::tcase(&mut call, setting)?,
        "tcase-add" => case_commands::add_case(&mut call, setting)?,
        "list-good" => case_commands::list_good(&mut call, &report),
        "muta-gen" => mutant_commands::muta_gen(&mut call)?,
        "exemuta" => mutant_commands::exemuta(&mut call, &report)?,
        "muta" => mutant_commands::muta(&mut call, &report)?,
        _ => write_report(&mut call, &report, setting)?,
    };
    call.finish()?;
    Ok(actions)
}

/// `report -tcase`: writes the `.lst` file.
fn write_report(call: &mut ProteumCall, report: &Report, setting: &Setting) -> Result<Vec<ProteumAction>> {
    call.action(&["-tcase"])?;
    let sections = call.number("-L")?.map_or(listing::Sections::DEFAULT, listing::Sections);
    let mut text = Vec::new();
    listing::write_report(report, &setting.options.subject.sources, sections, &mut text)?;
    let path = format!("{}.lst", call.value_or_session("-S"));
    Ok(vec![ProteumAction::Write(path.into(), text)])
}
