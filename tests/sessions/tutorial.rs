//! Runs docs/start/tutorial.md: its program is saved, and each command must print what the page shows.

use std::path::Path;

use regex::Regex;

use crate::support::{Project, SIEVERT};

const TUTORIAL: &str = include_str!("../../docs/start/tutorial.md");

fn blocks(language: &str) -> Vec<&'static str> {
    TUTORIAL.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)).collect()
}

#[test]
fn the_tutorial_reaches_a_perfect_score() {
    let project = Project::with(&[("postage.c", blocks("c\n")[0])]);
    let path = format!("PATH='{}':$PATH", Path::new(SIEVERT).parent().unwrap().display());
    for step in blocks("console").iter().flat_map(|block| block.split("\n$ ").skip(1)) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let printed = project.shell(&format!("{path}; {command}")).exits(0).stdout;
        // A line of three dots stands for any lines.
        let line = |line| if line == "..." { "(.*\n)*".to_owned() } else { regex::escape(line) + "\n" };
        let pattern = Regex::new(&format!("^{}$", shown.lines().map(line).collect::<String>())).unwrap();
        assert!(pattern.is_match(&printed), "$ {command}\n{printed}\nThe page shows:\n{shown}");
    }
    let report = project.report();
    assert!(report["score"] == 1.0 && report["pending"] == 0, "{report}");
}
