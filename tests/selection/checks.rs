//! The checks of a launcher or of Ant end as they do without Sievert. `maven.rs` and `gradle.rs` have theirs.

use std::fs;

use crate::project::{BOTH, Project, words};
use crate::tools::library;

const GROUPS: &str = "src/test/java/app/Groups.java";

#[test]
fn a_launcher_that_has_lost_its_last_test_finds_none() {
    let project = Project::compiled("junit5", "junit5", &[]);
    project.write("src/test/java/app/TestData.java", "package app; class TestData {}");
    project.compile();
    let command = project.java("org.junit.platform.console.ConsoleLauncher execute -p app --fail-if-no-tests");
    project.test(&command).passed().ran(BOTH);
    for test in BOTH {
        fs::remove_file(project.path(&format!("classes/app/{test}.class"))).unwrap();
    }
    project.test(&command).exited(2);
}

/// `dependent` needs the group of `OpeningTest`.
fn assert_keeps_group(profile: &str, arguments: &str, dependent: &str, others: &[&str]) {
    let project = Project::compiled("testng", profile, &["Groups.java", "groups.xml"]);
    let command = project.java(&format!("org.testng.TestNG {arguments}"));
    project.test(&command).passed();
    project.break_left();
    project.compile();
    project.test(&command).passed().ran(&[&["OpeningTest", dependent], others].concat()).lacks("warning: ");

    project.edit(GROUPS, r#"(groups = "opening")"#, "");
    project.compile();
    // TestNG refuses the whole suite.
    project.run(&command).exited(8).ran(&[]);
    project.test(&command).exited(8).ran(&[]);
}

#[test]
fn testng_has_the_groups_that_a_suite_file_depends_on() {
    assert_keeps_group("testng", "src/test/java/app/groups.xml", "ListedTest", &[]);
}

#[test]
fn testng_has_the_groups_that_an_annotation_depends_on() {
    let classes = "-testclass app.Groups$OpeningTest,app.Groups$AnnotatedTest,app.RightTest";
    assert_keeps_group("testng", classes, "AnnotatedTest", &["RightTest"]);
}

#[test]
fn testng_finds_a_new_class_in_the_package_that_a_suite_file_names() {
    let project = Project::compiled("testng", "testng", &[]);
    project.write(
        "all.xml",
        r#"<suite name="s"><test name="t"><packages><package name="app"/></packages></test></suite>"#,
    );
    let command = project.java("org.testng.TestNG all.xml");
    project.test(&command).passed().ran(BOTH);
    project.add("Groups.java");
    project.edit(GROUPS, "(groups = \"opening\")", "");
    project.compile();
    project.test(&command).exited(8);
}

#[test]
fn ant_runs_every_test_while_it_measures_coverage() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let jacoco = library("jacoco");
    let agent = jacoco.split(':').find(|jar| jar.ends_with("-runtime.jar")).unwrap();
    let command = words(&format!("ant '-Djars={}' '-Doptions=-javaagent:{agent}' test", project.jars));
    project.test(&command).passed().ran(BOTH).lacks("warning: ");
    project.test(&command).passed().ran(BOTH).says("may judge coverage (the tests run with jacoco)");
}
