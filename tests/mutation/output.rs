//! What users and their scripts read.

use serde_json::json;

use crate::support::{Project, SIEVERT, find};
use crate::{ADD, PROG};

const HALF_TESTED: &str = "int add(int a, int b) { return a + b; }\nint sub(int a, int b) { return a - b; }\nint main(void) { return add(2, 2) != 4; }\n";

#[test]
fn survivors_are_diagnostics_and_each_file_has_a_score() {
    let project = Project::with(&[("prog.c", HALF_TESTED)]);
    let run = project.sievert(&format!("mutate {PROG} --operators OAAN")).exits(0).says("Running mutants");
    let id = find(&project.mutants(""), "a + b", "a * b").id.clone();
    let run = run
        .prints(&format!("prog.c:1:32: survived: `a + b` -> `a * b` [OAAN {id}]"))
        .prints("prog.c:2:32: uncovered: no test reaches 4 mutants in `sub`")
        .prints("prog.c        8        3         1          4    37.5%");
    assert!(!run.stdout.contains('\x1b') && !run.stderr.contains(['\x1b', '\r']));
    let report = project.report();
    for (field, value) in [
        ("mutants", json!(8)),
        ("killed", json!(3)),
        ("survived", json!(1)),
        ("uncovered", json!(4)),
        ("inactive", json!(0)),
        ("score", json!(0.375)),
    ] {
        assert_eq!(report[field], value, "{field}");
    }
    project.sievert(&format!("mutant show {}", &id[..6])).exits(0).prints("+int add(int a, int b) { return a * b; }");
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let project = Project::with(&[("prog.c", ADD)]);
    project.write("../run.sh", format!("TERM=xterm NO_COLOR=1 {SIEVERT} mutate {PROG}"));
    project
        .shell("script -qec 'stty cols 100; sh ../run.sh' /dev/null")
        .exits(0)
        .prints("Running mutants [")
        .prints(" left");
}

#[test]
fn the_minimum_score_decides_the_exit_status() {
    let project = Project::with(&[("prog.c", HALF_TESTED)]);
    project.sievert(&format!("mutate {PROG} --operators OAAN --min-score 37.5")).exits(0);
    project.sievert(&format!("mutate {PROG} --operators OAAN --min-score 38")).exits(1).says("under the required 38%");
    project.sievert(&format!("mutate {PROG} --operators OSSN --min-score 100")).exits(0).prints("No score");
}

#[test]
fn flags_win_over_the_settings_file() {
    let settings = "[mutate]\nbuild = 'cc prog.c -o prog'\ntest = './prog'\noperators = ['ORRN']\n";
    let project = Project::with(&[("prog.c", ADD), ("sievert.toml", settings)]);
    assert_eq!((project.mutate("").len(), project.mutate("--operators OAAN").len()), (5, 4));
}

#[test]
fn a_dry_run_counts_and_gives_no_score() {
    let project = Project::with(&[("prog.c", ADD)]);
    let run = project.sievert(&format!("mutate {PROG} --operators OAAN --dry-run")).exits(0).prints("4 mutants");
    assert!(!run.stdout.contains('%'));
    assert_eq!((&project.report()["score"], &project.report()["runs"]["executed"]), (&json!(null), &json!(0)));
}

#[test]
fn every_patch_gives_its_verdict_with_only_the_users_build() {
    let project = Project::with(&[("prog.c", HALF_TESTED.trim_end())]);
    project.mutate(&format!("{PROG} --operators OAAN,ORRN"));
    for mutant in project.sievert("mutant list --json --patch").exits(0).json_lines() {
        let copy =
            Project::with(&[("prog.c", HALF_TESTED.trim_end()), ("mutant.patch", mutant["patch"].as_str().unwrap())]);
        copy.shell("patch -p1 --fuzz=0 < mutant.patch && cc -w prog.c -o prog").exits(0);
        assert_eq!(copy.shell("./prog").status != 0, mutant["status"] == "killed", "{mutant}");
    }
}

#[test]
fn cases_are_judged_against_the_original() {
    let text = "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n  int a = atoi(argv[1]), b = getchar();\n  printf(\"%d\\n\", a * b);\n  return a - 2;\n}\n";
    let project = Project::with(&[("prog.c", text), ("cases.txt", "2 < two\n3 < two\n"), ("two", "\x02")]);
    let mutants = project.mutate_checked(
        "prog.c --build 'cc prog.c -o prog' --program ./prog --cases cases.txt --operators OAAN --research",
    );
    let verdict = |original, replacement| find(&mutants, original, replacement).clone();
    let (sum, status) = (verdict("a * b", "a + b"), verdict("a - 2", "a % 2"));
    assert_eq!((sum.killed_by, sum.cause.as_deref()), (vec!["2".to_owned()], Some("output")));
    assert_eq!((status.status.as_str(), verdict("a - 2", "a + 2").cause.as_deref()), ("survived", Some("exit")));
}
