//! Adding cases and looking after them.

use std::fs::File;

use serde_json::json;

use crate::support::{Project, Run, find};
use crate::{ECHO, GAP, PROG, lab};

#[test]
fn cases_keep_their_numbers() {
    let project = lab(ECHO, "");
    project.import("a\nb\nc\nd\ne").prints("Imported 5 cases (1-5)");
    project.ok("case delete 2 5").prints("Deleted 2 cases");
    project.ok("case add --label last -- f").prints("Added case 6");
    project.ok("case disable 1 3-4");
    project.ok("case enable 2-3");
    assert_eq!(project.each_case("number"), json!([1, 3, 4, 6]));
    assert_eq!(project.each_case("enabled"), json!([false, true, false, true]));
    assert_eq!(project.ok("case list --json 4-9").json_lines().len(), 2);

    project.refused("case delete 1 2").says("there is no case 2");
    project.refused("case delete 4-1").says("rising range");
    project.refused("case delete").says("NUMBERS");
    assert_eq!(project.cases().len(), 4);
}

#[test]
fn arguments_meet_no_shell_and_bytes_survive() {
    let project = lab(ECHO, "");
    let bytes: Vec<u8> = (0..=255).collect();
    project.write("../bytes", &bytes);
    project.ok("case add --stdin ../bytes -- '$(touch x)' '*' '' 'a b' -j é");
    let printed = ["[$(touch x)][*][][a b][-j][é]".as_bytes(), &bytes].concat();
    assert_eq!([project.raw(1, "stdin"), project.raw(1, "stdout")], [bytes.clone(), printed]);
    assert_eq!(project.raw(1, "stderr"), b"done");

    Run::of(project.command("case add --stdin -").stdin(File::open(project.root.join("../bytes")).unwrap())).exits(0);
    assert_eq!(project.raw(2, "stdout"), bytes);

    let shown = project.ok("case show 1").prints("arguments: '$(touch x)' '*' '' 'a b' -j");
    let shown = shown.prints("standard input (256 bytes").prints("\\x1b").prints("exit status: 6").prints("time: ");
    assert!(!shown.stdout.contains('\x1b') && !project.ok("case list").stdout.contains('\x1b'));
}

#[test]
fn a_case_brings_its_input_files_and_compares_its_output_files() {
    let source = "#include <stdio.h>\nint main(int n, char **v) {\n  int c = getc(fopen(v[1], \"r\"));\n  \
                  fprintf(fopen(\"out\", \"w\"), \"%d\", c + 1);\n}\n";
    let project = lab(source, "");
    // The tester has run the program by hand, and left its output lying about.
    project.write("out", "66");
    project.write("in", "A");
    project.ok("case add --input-file in --output-file out -- in");
    project.write("in", "B");
    project.ok("case add --input-file in -- in");
    project.shell("rm in").exits(0);

    let mutants = project.mutate("--operators OAAN,SSDL --research");
    let deleted = mutants.iter().find(|mutant| mutant.operator == "SSDL" && mutant.line == 4).unwrap();
    for mutant in [deleted, find(&mutants, "c + 1", "c - 1")] {
        assert_eq!((&mutant.killed_by[..], mutant.cause.as_deref()), (&["1".to_owned()][..], Some("output")));
    }
    project.ok("case show 1").prints("output file out (2 bytes, no final newline):\n  | 66\n");
    project.refused("case add --output-file ../out -- in").says("not a path inside the project");
}

#[test]
fn a_case_that_the_original_cannot_judge_is_refused_and_the_rest_go_on() {
    let project = lab(ECHO, "");
    let run = project.import("a\ncrash\nhang\nvary\nb").prints("Imported 2 cases (1-2); 3 refused");
    let run = run.says("lines:2: the case is refused: the original crashes");
    run.says("lines:3: the case is refused: the original hangs")
        .says("lines:4: the case is refused: the original varies");
    project.refused("case add -- crash").says("the original crashes");
    assert_eq!(project.each_case("args"), json!([["a"], ["b"]]));
}

#[test]
fn limits_get_a_refusal_before_anything_runs() {
    let project = lab(ECHO, "");
    project.refused("case add --stdin /dev/zero").says("limit of 16 MiB");
    project.refused(&format!("case add -- {0} {0}", "a".repeat(70_000))).says("limit of 120 KiB");
    project.write("../many", "hang\n".repeat(100_001));
    project.refused("case import ../many").says("at most 100000 cases");
    assert!(project.cases().is_empty());
}

#[test]
fn the_cases_of_a_file_follow_it_and_stay_disabled() {
    let project = Project::with(&[("prog.c", GAP), ("cases.txt", "5 3\n3 5\n")]);
    let arguments = format!("{PROG} --cases cases.txt --operators ORRN");
    project.mutate(&arguments);
    project.ok("case disable 2");
    project.ok("case add -- 4 4");
    project.write("cases.txt", "3 5\n9 1\n");
    project.mutate(&arguments);
    assert_eq!(project.each_case("args"), json!([["3", "5"], ["9", "1"], ["4", "4"]]));
    assert_eq!(project.each_case("enabled"), json!([false, true, true]));
    assert_eq!(project.comparing("!=").status, "survived");
    project.ok("case delete 2").says("comes back");
}

#[test]
fn ten_thousand_cases_work() {
    let project = lab(GAP, "");
    // Only the last case has `a < b`, and so only it tells `!=` from `>`.
    project.import(&((0..9_999).map(|a| format!("{a} 0\n")).collect::<String>() + "0 1")).prints("(1-10000)");
    // A case costs four more runs of the original before any mutant meets it.
    project.ok("case disable 101-9900");
    project.ok("mutant generate --operators ORRN");
    project.ok("mutant run");
    assert_eq!(project.comparing("!=").killed_by, ["10000"]);
    assert_eq!(project.replacements("--status survived"), ["a >= b"]);
    assert_eq!(project.raw(9_999, "stdout"), b"19996\n");
    assert_eq!(project.report()["tests"].as_array().unwrap().len(), 10_000);
}
