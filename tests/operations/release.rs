//! What users stored with a release opens whole, and what that release may have got wrong is done again.

use std::fs;

use serde_json::Value;

use crate::support::Project;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operations/fixtures/release");
const REDONE: &str = "These verdicts are from an earlier Sievert";

fn checkout() -> Project {
    Project::copy_of("tests/operations/fixtures/release/project")
}

pub fn with_store_in(folder: &str) -> Project {
    let project = checkout();
    project.write(&format!("{folder}/sievert.db"), fs::read(format!("{STORED}/sievert.db")).unwrap());
    project
}

/// Asserts that `command` prints every field that the release printed into `file`.
#[track_caller]
fn assert_prints(project: &Project, command: &str, file: &str) {
    let printed = project.sievert(command).exits(0).json_lines();
    let released = fs::read_to_string(format!("{STORED}/{file}")).unwrap();
    assert!(!printed.is_empty());
    assert_eq!(printed.len(), released.lines().count());
    for (now, then) in printed.iter().zip(released.lines()) {
        let then: Value = serde_json::from_str(then).unwrap();
        for (field, value) in then.as_object().unwrap() {
            assert_eq!(&now[field], value, "{field} of {then}");
        }
    }
}

#[test]
fn its_store_opens_whole_wherever_it_lies() {
    for folder in [".sievert", "../kept"] {
        let project = with_store_in(folder);
        assert_prints(&project, &format!("--store {folder} mutant list --json"), "mutants.jsonl");
        assert_prints(&project, &format!("--store {folder} case list --json"), "cases.jsonl");
        assert_prints(&project, &format!("--store {folder} deps --json greeting"), "deps.jsonl");
        project.sievert(&format!("--store {folder} case delete 3")).exits(0);
        project.sievert(&format!("--store {folder} session restore before")).exits(0);
        assert_prints(&project, &format!("--store {folder} mutant list --json"), "mutants.jsonl");
    }
}

#[test]
fn its_verdicts_are_found_again_once() {
    let project = with_store_in(".sievert");
    let before = crate::verdicts(project.mutants(""));
    project.sievert("mutate").exits(0).says(REDONE);
    assert_eq!(project.report()["runs"]["reused"], 0);
    assert_eq!(crate::verdicts(project.mutants("")), before);

    let again = project.sievert("mutate").exits(0);
    assert!(!again.stderr.contains(REDONE));
    assert_eq!(project.report()["runs"]["executed"], 0);
}

#[test]
fn its_records_skip_no_test() {
    let project = with_store_in(".sievert");
    project.sievert("test").exits(0).prints("PASS greeting").says("recorded by another version of Sievert");
    project.sievert("test").exits(0).prints("ran 0 tests");
}

#[test]
fn its_export_opens_whole() {
    let project = Project::named("project");
    project.sievert(&format!("session import {STORED}/whole.sievert")).exits(0);
    assert_prints(&project, "mutant list --json", "mutants.jsonl");
    assert_prints(&project, "case list --json", "cases.jsonl");
}

#[test]
fn its_shards_merge_with_each_other_and_with_new_ones() {
    let project = checkout();
    project.sievert(&format!("--store ../old merge {STORED}/part1.sievert {STORED}/part2.sievert")).exits(0);
    assert_prints(&project, "--store ../old mutant list --json", "merged.jsonl");

    project.sievert("--store ../job mutate --shard 1/2 --export ../part1.sievert").exits(0);
    project.sievert(&format!("merge ../part1.sievert {STORED}/part2.sievert")).exits(0);
    assert_eq!(crate::verdicts(project.mutants("")), crate::verdicts(project.mutants("--store ../old")));
    project.sievert("mutate").exits(0).says(REDONE);
}
