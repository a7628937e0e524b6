//! What a team is told: shadow runs, savings over time, flaky tests and noisy dependencies.

use serde_json::{Value, json};

use crate::pipelines::{EACH, checkout, scripts};
use crate::project::{BOTH, Project};

fn stats(project: &Project, flags: &str) -> Value {
    project.sievert(&format!("stats --json {flags}")).passed().json_lines().remove(0)
}

#[test]
fn a_shadow_run_runs_everything_and_names_what_selection_would_miss() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let peek = r#"if (System.getProperty("unseen") != null) { throw new AssertionError(); } System.out"#;
    project.edit("src/test/java/app/LeftTest.java", "System.out", peek);
    project.compile();
    let mut command = project.junit(BOTH);
    let shadow = |command: &[String]| project.wrap("test --shadow --ignore-properties unseen", command);
    shadow(&command).passed().ran(BOTH).says("would have left out 0 test classes");
    shadow(&command).passed().ran(BOTH).says("would have left out 2 test classes").says("missed no failure");
    command.insert(1, "-Dunseen=1".into());
    shadow(&command).failed().says("missed 1 failure: app.LeftTest");

    let stats = stats(&project, "");
    assert_eq!([&stats["shadow_runs"], &stats["missed"], &stats["skipped"]], [3, 1, 0]);
    assert_eq!(stats["missed_tests"], json!([{"test": "app.LeftTest", "runs": 1}]));
    project.sievert("stats").passed().says("In 3 runs with --shadow").says("app.LeftTest: 1 run");
}

#[test]
fn savings_are_net_of_sieverts_cost_and_reach_a_fresh_checkout() {
    let (project, _) = scripts(2);
    project.sievert("stats").passed().says("No run of `sievert test` is known yet");
    project.write("tests/SlowTest.sh", "sleep 0.3\n");
    let share = format!("--share '{}'", project.path(".sievert/share").display());
    for _ in 0..2 {
        project.sievert(&format!("test {share} --share-write {EACH}")).passed();
    }
    let own = stats(&project, "");
    let millis = |name: &str| own[format!("{name}_millis")].as_i64().unwrap();
    assert_eq!([&own["runs"], &own["ran"], &own["skipped"]], [2, 3, 3]);
    assert!(millis("saved") >= 300 && millis("own") > 0, "{own}");
    assert_eq!(millis("net"), millis("saved") - millis("own"));
    assert_eq!(stats(&checkout(&project), &share), own);
    assert_eq!(stats(&project, &share), own);
}

#[test]
fn a_test_that_ends_otherwise_on_the_same_inputs_is_flaky() {
    let (project, _) = scripts(2);
    let line = format!("test --ignore-files data/N0Test {EACH}");
    project.write("data/N0Test", "bad\n");
    project.write("data/N1Test", "bad\n");
    project.sievert(&line).failed();
    project.write("data/N0Test", "good\n");
    project.write("data/N1Test", "good\n");
    project.sievert(&line).passed();
    assert_eq!(stats(&project, "")["flaky"], json!([{"test": "tests/N0Test.sh", "runs": 1}]));
}

#[test]
fn a_file_that_keeps_selecting_is_named_with_the_setting_that_cuts_it() {
    const ADVICE: &str = "cut it by --ignore-files common";
    let (project, _) = scripts(4);
    let run = |version: &str, flags: &str| {
        project.write("common", version);
        project.sievert(&format!("test {flags} {EACH}")).passed()
    };
    for version in ["1", "2", "3"] {
        run(version, "").says("ran 4 tests").lacks(ADVICE);
    }
    run("4", "").says(ADVICE);
    project.write("common", "5");
    project.sievert("why tests/N0Test.sh").passed().says(ADVICE);
    assert_eq!(stats(&project, "")["dependencies"][0]["setting"], "--ignore-files common");
    run("5", "--ignore-files common");
    run("6", "--ignore-files common").says("ran 0 tests");
}
