//! Tests that come to share state in a new way are launched again, together.

use std::fs;

use crate::project::{Output, Project, SIEVERT, words};
use crate::tools::{fixtures, library};

pub const DESK: &[&str] = &["OwnerTest", "VisitorTest"];
pub const AGAIN: &str = "running 2 test classes together, since";

/// In the order of the full run.
const POLLUTION: &[&str] = &[
    "WriterTest",
    "OldWriterTest",
    "RelayTest",
    "FieldTest",
    "PropertyTest",
    "FileTest",
    "ListingTest",
    "LocaleTest",
    "NewReaderTest",
];

/// The sample, and two tests that the files `look` and `take` bring into conflict.
pub fn desk(profile: &str) -> Project {
    let mut project = Project::sample("junit4");
    project.copy(&fixtures().join("sharing"), "src/test/java");
    project.jars = library(profile);
    project.compile();
    project
}

/// What must hold however the tests of [`desk`] are started.
pub fn assert_tries_together(project: &Project, run: impl Fn() -> Output) -> Output {
    run().passed().says("ran 4 test classes").lacks(AGAIN);
    project.write("take", "");
    let output = run().failed().ran(DESK).says(AGAIN).says("ran 2 test classes (1 failed), skipped 2");
    output.says_times("ran VisitorTest", 2).says_times("ran OwnerTest", 1).lacks("warning: ")
}

fn failures(output: &Output) -> Vec<String> {
    let failure = regex::Regex::new(r"(?m)^\d+\) runs\(app.Pollution\$(\w+)\)").unwrap();
    let mut names = Vec::from_iter(failure.captures_iter(&output.text).map(|found| found[1].to_owned()));
    names.sort();
    names.dedup();
    names
}

#[test]
fn each_kind_of_new_sharing_fails_as_in_a_full_run() {
    let project = Project::compiled("junit4", "junit4", &["Pollution.java"]);
    project.write("shelf/book", "");
    let classes = Vec::from_iter(POLLUTION.iter().map(|test| format!("Pollution${test}")));
    let command = project.junit(&Vec::from_iter(classes.iter().map(String::as_str)));
    project.test(&command).passed().ran(POLLUTION);
    project.copy(&project.path(".sievert"), "first-records");

    let cases: [(&str, &[&str]); 6] = [
        // The second launch shows that the relay passes it on, so a third follows.
        ("field", &["WriterTest", "RelayTest", "FieldTest"]),
        ("property", &["WriterTest", "PropertyTest"]),
        ("file", &["WriterTest", "FileTest", "ListingTest"]),
        ("locale", POLLUTION),
        ("read-field", &["OldWriterTest", "NewReaderTest"]),
        ("read-property", &["OldWriterTest", "NewReaderTest"]),
    ];
    for (switch, expected) in cases {
        fs::remove_dir_all(project.path(".sievert")).unwrap();
        project.copy(&project.path("first-records"), ".sievert");
        project.write(switch, "");
        let selected = project.test(&command).failed().ran(expected).lacks("warning: ");
        assert_eq!(failures(&selected), failures(&project.run(&command).failed()), "{switch}");
        fs::remove_file(project.path(switch)).unwrap();
    }
}

#[test]
fn a_new_test_that_ran_first_is_tried_again_in_its_place() {
    let project = Project::compiled("junit4", "junit4", &["Pollution.java"]);
    let all = project.junit(&["RightTest", "Pollution$OldWriterTest", "Pollution$NewReaderTest"]);
    project.write("sievert.toml", "[test]\nalways-run = ['*OldWriterTest']\n");
    project.test(&project.junit(&["RightTest", "Pollution$OldWriterTest"])).passed();
    project.write("read-field", "");
    project.test(&all).failed().ran_in_order(&["NewReaderTest", "OldWriterTest"]).says(AGAIN);
}

#[test]
fn a_harmless_meeting_is_tried_once() {
    let project = desk("junit4");
    let command = project.junit(DESK);
    project.test(&command).passed();
    project.write("look", "");
    project.test(&command).passed().says(AGAIN).says("ran 2 test classes, skipped 0");
    project.sievert("why OwnerTest").says("it shares state with app.VisitorTest in a new way");
    project.test(&command).passed().ran(&[]);
}

#[test]
fn a_pair_waits_for_a_command_that_has_both() {
    let project = desk("junit4");
    project.test(&project.junit(DESK)).passed();
    project.write("take", "");
    project.test(&project.junit(&["VisitorTest"])).passed().ran(&["VisitorTest"]);
    project.test(&project.junit(&["OwnerTest"])).passed().ran(&[]);
    project.test(&project.junit(DESK)).failed().ran_in_order(DESK).lacks(AGAIN);
}

#[test]
fn the_console_launcher_repeats_all_that_its_report_must_hold() {
    let project = desk("junit5");
    let command = project.java("org.junit.platform.console.ConsoleLauncher execute -p app --reports-dir reports");
    project.test(&command).passed();
    project.write("take", "");
    project.break_left();
    project.compile();
    project.test(&command).failed().says("ran 3 test classes (2 failed), skipped 1");
    let report = fs::read_to_string(project.path("reports/TEST-junit-vintage.xml")).unwrap();
    assert!(report.contains("takers of the desk") && report.contains("app.LeftTest"), "{report}");
}

#[test]
fn ant_launches_either_task_again() {
    let project = desk("junit4");
    assert_tries_together(&project, || project.test(&words(&format!("ant '-Djars={}' test", project.jars))));

    let mut project = desk("junit5");
    let jars = project.sievert("jvm path").passed().stdout;
    let command = words(&format!("ant -lib '{}/sievert-ant.jar' '-Djars={}' launcher", jars.trim(), project.jars));
    project.variables = vec![("SIEVERT_BINARY", SIEVERT.into())];
    assert_tries_together(&project, || project.run(&command));
}

#[test]
fn maven_repeats_only_the_tests_and_stops_at_their_failure() {
    let project = desk("junit4");
    project.copy(&project.path("classes"), "target/test-classes");
    let command = words("mvn --batch-mode -P junit4 resources:resources surefire:test resources:testResources");
    assert_tries_together(&project, || project.test(&command))
        .says_times(":resources (default-cli)", 1)
        .lacks(":testResources (default-cli)")
        .says("Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin");
}

#[test]
fn under_the_java_api_a_pair_stays_selected_and_the_run_says_so() {
    let mut project = Project::sample("sharing");
    let jars = project.sievert("jvm path").passed().stdout;
    project.jars = format!("{}/sievert-api.jar:{}", jars.trim(), library("junit4"));
    project.add("DeskDriver.java");
    project.compile();
    let command = project.java("app.DeskDriver");
    project.test(&command).passed().ran(DESK);
    project.write("take", "");
    project.test(&command).passed().ran(&["VisitorTest"]).says("could not try them together; they stay selected");
    project.test(&command).failed().ran(DESK);
}
