//! The order of the selected classes, and `--fail-fast`.

use crate::project::{BOTH, Output, Project};

const CONSOLE: &str = "org.junit.platform.console.ConsoleLauncher execute";
const REVERSED: &[&str] = &["RightTest", "LeftTest"];

/// `run` takes Sievert's flags, and compiles if its tool does not. Each class has its turn to fail, so the tool's
/// own order cannot pass for Sievert's.
pub fn assert_fails_first_and_fast(project: &Project, run: impl Fn(&str) -> Output) {
    let (left, right) = ("src/main/java/app/Left.java", "src/main/java/app/Right.java");
    project.edit(right, "return 1", "return 2");
    run("").failed().ran(BOTH);
    project.edit(left, "return 1", "return 2");
    run("--fail-fast").failed().ran(&["RightTest"]).says("(1 failed), left 1 for next time");
    project.edit(right, "return 2", "return 1");
    run("").failed().ran_in_order(REVERSED);
    project.edit(right, "return 1", "return 2");
    run("").failed().ran_in_order(BOTH);
}

fn assert_ordered(framework: &str, profile: &str, launcher: &str) {
    let project = Project::compiled(framework, profile, &[]);
    assert_fails_first_and_fast(&project, |flags| {
        project.compile();
        project.wrap(&format!("test {flags}"), &project.java(launcher))
    });
}

#[test]
fn junit_core_runs_the_last_failure_first_and_can_stop_there() {
    assert_ordered("junit4", "junit4", "org.junit.runner.JUnitCore app.LeftTest app.RightTest");
}

#[test]
fn so_do_junit_3_and_testng() {
    assert_ordered("junit3", "junit4", "org.junit.runner.JUnitCore app.LeftTest app.RightTest");
    assert_ordered("testng", "testng", "org.testng.TestNG -testclass app.LeftTest,app.RightTest");
}

#[test]
fn testngs_thread_pool_does_not_wait_for_a_class_that_is_left_out() {
    let project = Project::compiled("testng", "testng", &[]);
    let pooled = "org.testng.TestNG -parallel classes -threadcount 1 -testclass app.LeftTest,app.RightTest";
    project.break_left();
    project.compile();
    project.wrap("test --fail-fast", &project.java(pooled)).failed().ran(&["LeftTest"]).says("left 1 for next time");
    project.test(&project.java(pooled)).failed().ran(BOTH);
}

#[test]
fn so_do_junit_5_and_6() {
    for profile in ["junit5", "junit6"] {
        assert_ordered("junit5", profile, &format!("{CONSOLE} --select-package app"));
    }
}

#[test]
fn of_two_tests_that_cover_a_change_the_quicker_runs_first() {
    let project = Project::compiled("junit4", "junit4", &["SlowTest.java"]);
    let command = project.junit(&["SlowTest", "LeftTest"]);
    project.test(&command).passed().ran_in_order(&["SlowTest", "LeftTest"]);
    project.break_left();
    project.compile();
    project.wrap("test --no-collect", &command).failed().ran_in_order(&["LeftTest", "SlowTest"]);
    project.wrap("test --keep-order", &command).failed().ran_in_order(&["SlowTest", "LeftTest"]);
}

#[test]
fn a_class_that_failed_stays_behind_those_that_it_inherits_from() {
    let project = Project::compiled("junit4", "junit4", &["Cache.java"]);
    let command = project.junit(&["Cache$FillingTest", "Cache$ReadingTest"]);
    project.break_left();
    project.compile();
    for _ in 0..2 {
        project.test(&command).failed().ran_in_order(&["FillingTest", "ReadingTest"]);
    }
}

#[test]
fn a_failure_that_only_another_order_causes_lasts_one_run() {
    let project = Project::compiled("junit4", "junit4", &["Flag.java"]);
    let command = project.junit(&["Flag$NeedingTest", "Flag$RaisingTest"]);
    let change = |old: &str, new: &str| {
        project.edit("src/main/java/app/Left.java", old, new);
        project.compile();
    };
    project.test(&project.junit(&["Flag$NeedingTest"])).passed();
    change("return 1", "return 2");
    project.test(&command).failed().ran_in_order(&["RaisingTest", "NeedingTest"]).says_times("ran NeedingTest", 2);
    project.test(&command).passed().ran(&["NeedingTest"]);
    change("return 2", "return 3");
    project.test(&command).passed().ran_in_order(&["NeedingTest", "RaisingTest"]);
}
