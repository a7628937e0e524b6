//! Finding, selecting, marking and trying mutants.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::Project;
use crate::{GAP, PROG, judged, lab};

const MARKS: &str = "sievert-equivalents.toml";

fn active(project: &Project) -> BTreeSet<String> {
    project.mutants("").into_iter().filter(|mutant| mutant.active).map(|mutant| mutant.id).collect()
}

#[test]
fn mutants_are_listed_by_status_operator_function_and_line_and_shown_side_by_side() {
    let project = judged("", "5 3");
    project.ok("mutant generate --operators OAAN");
    assert_eq!(project.replacements("--status survived"), ["a != b", "a >= b"]);
    assert_eq!(project.replacements("--function twice"), ["n % 2", "n + 2", "n - 2", "n / 2"]);
    assert_eq!(project.replacements("--operator oaan --line 5-6"), ["a % b", "a * b", "a + b", "a / b"]);
    project.refused("mutant list --function twine").says("did you mean `twice`");

    let id = project.comparing("==").id;
    let shown = project.ok(&format!("mutant show {} --side-by-side", &id[..6])).prints("killed by 1 (output)");
    let changed: Vec<&str> =
        shown.stdout.lines().skip_while(|line| !line.contains("original")).filter(|line| line.contains('|')).collect();
    assert_eq!(changed.join("").split_whitespace().collect::<Vec<_>>().join(" "), "5 if (a > b) { | if (a == b) {");
    project.refused("mutant show ''").says("no mutant's id");
}

#[test]
fn the_halves_of_an_operator_can_be_told_apart_after_generation() {
    let project = lab("int g, h;\nint main(int argc, char **argv) { int l = 0; return g; }\n", "");
    project.ok("mutant generate --operators Vsrr");
    assert_eq!(project.replacements("--operators VGSR"), ["h"]);
    assert_eq!(project.replacements("--operators VLSR"), ["argc", "l"]);
}

#[test]
fn only_the_selected_mutants_are_run_and_scored() {
    let project = lab(GAP, "");
    project.ok("case add -- 5 3");
    project.ok("mutant generate --operators ORRN,OAAN");
    project.ok("mutant select --operators OAAN=25").prints("3 of 17");
    let quarter = active(&project);
    project.ok("mutant select --operators OAAN=50,ORRN=40").prints("8 of 17");
    assert!(quarter.is_subset(&active(&project)));
    project.ok("mutant select --function gap").prints("13 of 17");
    project.ok("mutant select --narrow --operators OAAN").prints("8 of 17");
    project.ok("mutant select --block 5").prints("4 of 17");

    // 5 % 3 is 5 - 3.
    project.ok("mutant run").prints("Mutation score 75.0%: 3 killed, 1 survived, 0 uncovered, 13 inactive");
    assert_eq!(project.mutants("--status pending").len(), 13);

    let selected = active(&project);
    project.write("prog.c", format!("/* A comment. */\n{GAP}"));
    project.ok("mutant run");
    assert_eq!(active(&project), selected);
    project.ok("mutant select").prints("17 of 17");
    let id = project.comparing("<").id;
    project.ok(&format!("mutant run {id}"));
    assert_eq!((project.mutants("--status pending").len(), active(&project).len()), (12, 17));
}

#[test]
fn a_mark_leaves_the_score_travels_in_a_file_and_yields_to_a_kill() {
    let project = judged("", "5 3");
    let [same, unequal, less] = [">=", "!=", "<"].map(|symbol| project.comparing(symbol).id);
    project.refused(&format!("mutant equivalent {same} {less}")).says("is killed by test 1");
    assert!(!project.root.join(MARKS).exists());
    project.ok(&format!("mutant equivalent {same} {unequal} --reason 'both give \"0\"'"));
    assert_eq!(json!([project.report()["equivalent"], project.report()["score"]]), json!([2, 1.0]));

    // A teammate has only what is committed, and git has changed its line ends.
    let marks = project.read(MARKS).replace('\n', "\r\n");
    let teammate = Project::with(&[("prog.c", GAP), (MARKS, &marks), ("cases", "5 3\n3 5\n")]);
    let run = teammate.ok(&format!("mutate {PROG} --cases cases --operators ORRN"));
    run.says(&format!("{unequal} is marked as equivalent, but test 2 kills it"));
    assert_eq!([teammate.comparing(">=").status, teammate.comparing("!=").status], ["equivalent", "killed"]);
    teammate.ok(&format!("mutant show {same}")).prints("marked as equivalent: both give \"0\"");

    project.ok(&format!("mutant equivalent --unmark {unequal}"));
    assert_eq!(project.replacements("--status equivalent"), ["a >= b"]);

    for (text, error) in [("<<<<<<< HEAD\n", "line 1"), ("[abc]\n", "whole id"), ("format = 2\n", "upgrade")] {
        project.write(MARKS, text);
        project.refused(&format!("mutant equivalent {same}")).says(error);
        assert_eq!(project.read(MARKS), text);
    }
}

#[test]
fn trying_an_input_keeps_it_only_if_it_kills() {
    let project = judged("", "5 3");
    let id = project.comparing("!=").id;
    project.ok(&format!("mutant try {id} --keep -- 4 4")).prints("survives this input, so it is not kept");
    project.ok(&format!("mutant try {id} -- 1 4")).prints("| 6\n").prints("| -6\n").prints("is killed");
    assert_eq!((project.cases().len(), project.comparing("!=").status), (1, "survived".into()));
    project.refused(&format!("mutant try {id} --keep")).says("the original crashes");

    project.ok(&format!("mutant try {id} --keep -- 1 4")).prints("Added case 2");
    assert_eq!(project.comparing("!=").killed_by, ["2"]);
    project.write("prog.c", GAP.replace("n * 2", "0"));
    project.refused(&format!("mutant try {id} -- 1 4")).says("prog.c has changed");
}
