//! The reports, on a kill matrix that is small enough to work out.
//!
//! Of the mutants of `a > b`, the case `5 3` kills `<`, `<=` and `==`; `3 5` kills `<`, `<=` and `!=`; `4 4` kills none.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::judged;

const CASES: &str = "5 3\n3 5\n4 4";

fn fields(object: &Value, names: &str) -> Value {
    names.split(' ').map(|name| object[name].clone()).collect()
}

fn squeezed(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn every_report_agrees_with_the_kill_matrix() {
    let project = judged("--research --without infection", CASES);
    let report = project.report();
    assert_eq!(fields(&report, "mutants killed survived inactive score kill_nothing"), json!([5, 4, 1, 0, 0.8, ["3"]]));
    // Six of the twelve cells of the killed mutants are kills.
    assert_eq!(fields(&report["operators"][0], "operator mutants killed ease"), json!(["ORRN", 5, 4, 0.5]));
    assert_eq!(fields(&report["classes"][0], "class mutants killed ease"), json!(["operator", 5, 4, 0.5]));
    let test = &report["tests"][1];
    assert_eq!(fields(test, "name run killed survived"), json!(["2", 5, 3, 2]));
    assert_eq!(json!([test["killed_by_cause"]["output"], test["case"]["stdout"]]), json!([3, "4\n"]));

    let by = |what: &str| squeezed(&project.ok(&format!("report --by {what}")).stdout);
    assert_eq!(by("operator")[1], "ORRN 5 4 1 0 0 80.0% 50.0%");
    assert_eq!(
        by("case")[2..],
        ["2 5 3 3 0 0 0 0 0 2 0 0 3 5 4\\n", "3 5 0 0 0 0 0 0 0 5 0 0 4 4 0\\n", "Tests that kill nothing: 3"]
    );
    project.ok("report").prints("Mutation score 80.0%").prints("Tests that kill nothing: 3");

    let matrix = project.ok("report --format matrix").stdout;
    assert!(matrix.starts_with("id,operator,status,1,2,3\n"));
    for (symbol, row) in
        [("<", "killed,1,1,0"), ("==", "killed,1,0,0"), ("!=", "killed,0,1,0"), (">=", "survived,0,0,0")]
    {
        assert!(matrix.contains(&format!("{},ORRN,{row}\n", project.comparing(symbol).id)), "{matrix}");
    }

    assert_eq!(project.ok("report --format csv --output ../out.csv").stdout, "");
    let mut reader = csv::Reader::from_path(project.root.join("../out.csv")).unwrap();
    let rows: Vec<BTreeMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
    let less = rows.iter().find(|row| row["replacement"] == "a < b").unwrap();
    assert_eq!((rows.len(), &*less["line"], &*less["killed_by"]), (5, "5", "1;2"));

    project.ok("report --min-score 80");
    project.sievert("report --min-score 80.1").exits(1);
    project.refused("report --min-score 800");
}

#[test]
fn what_was_not_run_is_not_guessed() {
    let project = judged("--without infection", CASES);
    assert_eq!(project.report()["operators"][0]["ease"], Value::Null);
    project.ok("case add -- 9 1");
    project.ok("report --min-score 80").prints("were not run on every mutant: ").prints("100.0% so far");
    project.sievert("report --min-score 81").exits(1).says("1 pending mutant");
    assert!(project.ok("report --format matrix").stdout.lines().skip(1).all(|row| row.ends_with(',')));
}
