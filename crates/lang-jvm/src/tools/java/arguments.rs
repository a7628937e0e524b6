//! The part of a `java` command that is meant for the test launcher.

use std::path::Path;

use sievert_model::failure::Failure;

use super::scan::Scan;
use super::{Given, TestLauncher};
use crate::launch::{Evidence, LaunchRequest, split_path};

/// Options of the launchers that change only what is printed, each with a value.
const COSMETIC: &[&str] =
    &["--details", "--details-theme", "--reports-dir", "--color-palette", "-d", "-verbose", "-log"];

pub struct RunnerArguments {
    /// All but those that name whole test classes.
    pub kept: Vec<String>,
    /// The test classes that were named.
    pub named: Vec<String>,
}

/// Adds to `request` what the arguments say of the tests, and of how they run.
pub fn read(
    launcher: TestLauncher,
    arguments: Vec<String>,
    dir: &Path,
    request: &mut LaunchRequest,
) -> Result<RunnerArguments, Failure> {
    let mut kept = Vec::new();
    let mut named = Vec::new();
    let mut scan = Scan::default();
    let mut has_suite_files = false;
    for given in grouped(launcher, arguments) {
        let (name, value) = given.name_and_value();
        if let Some(classes) = named_classes(launcher, name, value) {
            named.extend(classes);
            continue;
        }
        match launcher {
            TestLauncher::Console => read_console_option(name, value, dir, &mut scan, request),
            TestLauncher::TestNg if name == "-methods" => request.offer.partial = true,
            TestLauncher::TestNg if name == "-testjar" || !name.starts_with('-') => has_suite_files = true,
            TestLauncher::TestNg | TestLauncher::JUnitCore => {}
        }
        if is_setting(launcher, name) {
            request.settings.push(given.joined);
        }
        kept.extend(given.arguments);
    }

    let scanned = scan.classes(request, dir)?;
    let offer = &mut request.offer;
    offer.evidence = Evidence::ExitStatus;
    offer.scanned = launcher != TestLauncher::JUnitCore;
    if offer.partial {
        offer.filters.push("the launcher's selectors".into());
    }
    // With suite files, only the JVM finds out which classes run.
    if !has_suite_files {
        offer.classes = Some(named.iter().cloned().chain(scanned).collect());
    }
    Ok(RunnerArguments { kept, named })
}

/// Puts each option together with the next argument, if that looks like its value.
fn grouped(launcher: TestLauncher, arguments: Vec<String>) -> Vec<Given> {
    let mut groups = Vec::new();
    let mut rest = arguments.into_iter().peekable();
    while let Some(argument) = rest.next() {
        let may_take_value = match launcher {
            TestLauncher::JUnitCore => argument == "--filter",
            _ => argument.starts_with('-') && !argument.contains('='),
        };
        let value = rest.next_if(|next| may_take_value && !next.starts_with('-') && !next.ends_with(".xml"));
        groups.push(Given::new(argument, value));
    }
    groups
}

/// The whole test classes that an argument names, if that is what it does.
fn named_classes(launcher: TestLauncher, name: &str, value: &str) -> Option<Vec<String>> {
    match (launcher, name) {
        (TestLauncher::JUnitCore, class) if !class.starts_with('-') => Some(vec![class.to_owned()]),
        (TestLauncher::Console, "-c" | "--select-class") | (TestLauncher::TestNg, "-testclass") => {
            Some(value.split(',').map(String::from).collect())
        }
        _ => None,
    }
}

/// Whether an option can change which methods of a class run, or how.
fn is_setting(launcher: TestLauncher, name: &str) -> bool {
    match (launcher, name) {
        // What is on the class path counts class by class.
        (TestLauncher::Console, "-cp" | "--classpath" | "--class-path") => false,
        // Here it selects a folder. To TestNG it names the folder of reports.
        (TestLauncher::Console, "-d") => true,
        _ => !COSMETIC.contains(&name),
    }
}

fn read_console_option(name: &str, value: &str, dir: &Path, scan: &mut Scan, request: &mut LaunchRequest) {
    match name {
        "-cp" | "--classpath" | "--class-path" => request.paths.push(value.into()),
        "--scan-classpath" | "--scan-class-path" => scan.roots.get_or_insert_default().extend(split_path(value, dir)),
        "--scan-modules" | "-o" | "--select-module" => scan.covers_modules = true,
        "-p" | "--select-package" => scan.packages.push(format!("{value}.")),
        "-n" | "--include-classname" => scan.included.push(format!("^(?:{value})$")),
        "-N" | "--exclude-classname" => scan.excluded.push(format!("^(?:{value})$")),
        "--reports-dir" => request.offer.reports = Some(dir.join(value)),
        "--fail-fast" => request.offer.stops_early = true,
        "discover" | "engines" | "-h" | "--help" => request.off = true,
        "-m" | "-i" | "-u" | "-f" | "-d" | "-r" | "--uid" => request.offer.partial = true,
        selector if selector.starts_with("--select") => request.offer.partial = true,
        _ => {}
    }
}
