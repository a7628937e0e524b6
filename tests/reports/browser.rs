//! The HTML report and the UI in real browsers. The scenarios are the scripts in `browser/`.

use std::path::Path;
use std::process::Command;
use std::thread;

use crate::support::{Run, SIEVERT, take_shortcuts};

fn node(script: &str, fixtures: &Path) -> Command {
    let mut command = Command::new("node");
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reports/browser").join(script));
    take_shortcuts(&mut command).env("SIEVERT", SIEVERT).env("SIEVERT_FIXTURES", fixtures);
    command
}

#[test]
fn every_scenario_passes_in_chromium_and_in_firefox() {
    let fixtures = tempfile::tempdir().unwrap();
    Run::of(&mut node("prepare.mjs", fixtures.path())).exits(0);
    thread::scope(|scope| {
        for browser in ["chromium", "firefox"] {
            let mut command = node("main.mjs", fixtures.path());
            command.env("SIEVERT_BROWSER", browser);
            let scenarios = move || Run::of(&mut command).exits(0);
            thread::Builder::new().name(browser.to_owned()).spawn_scoped(scope, scenarios).unwrap();
        }
    });
}
