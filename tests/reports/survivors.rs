//! Why mutants live, which come first, and what the kill matrix says.

use serde_json::{Value, json};

use crate::support::{Project, find};
use crate::{GAP, PROG};

#[test]
fn each_survivor_says_why_it_lives_and_an_unnoticed_one_comes_first() {
    let text = "int unused(int n) { return n + 1; }
int small(int n) { return n < 9; }
int sum(int n) { return n + 1; }
int main(void) { sum(5); return !small(1); }\n";
    let project = Project::with(&[("prog.c", text)]);
    let flags = "--build 'cc prog.c -o prog' --test ./prog --operators OAAN,ORRN";
    let summary = project.sievert(&format!("mutate {flags}")).exits(0).stdout;
    let diagnoses = |flags: &str| {
        let listed = project.sievert(&format!("mutant list --json --status survived,uncovered {flags}")).json_lines();
        let mut found: Vec<Value> = listed.iter().map(|it| json!([it["function"], it["diagnosis"]])).collect();
        found.dedup();
        Value::from(found)
    };
    assert_eq!(diagnoses(""), json!([["unused", "never reached"], ["small", "never differed"], ["sum", "unnoticed"]]));
    let order = ["check a result that depends on it", "each side of the boundary", "no test reaches"];
    assert!(order.map(|text| summary.find(text).expect(text)).is_sorted(), "{summary}");

    // The rebuild engine sees neither reach nor values, and must not claim to.
    project.sievert(&format!("mutate {flags} --function unused --engine rebuild --session other")).exits(0);
    assert_eq!(diagnoses("--session other"), json!([["unused", "unwatched"]]));
}

#[test]
fn a_whole_matrix_gives_dominators_redundant_tests_and_a_minimal_set() {
    let project = Project::with(&[("prog.c", GAP), ("cases.txt", "2 1\n1 2\n5 1\n3 3\n")]);
    project.mutate(&format!("{PROG} --operators ORRN"));
    assert_eq!(project.report()["subsumption"], Value::Null);

    // `==` falls only where a > b, and `!=` only where a < b. `<` and `<=` fall with either, and `>=` never.
    let mutants = project.mutate(&format!("{PROG} --operators ORRN --research"));
    let id = |replacement| &find(&mutants, "a > b", replacement).id;
    let expected = json!({
        "dominators": [[id("a != b")], [id("a == b")]],
        "dominator_score": 2.0 / 3.0,
        "redundant_tests": ["1", "3", "4"],
        "minimal_tests": ["1", "2"],
    });
    assert_eq!(project.report()["subsumption"], expected);
    project
        .sievert("report")
        .prints("Dominator score 66.6%")
        .prints("A minimal set of 2 tests with the same score: 1, 2");
}
