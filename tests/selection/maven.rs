//! Maven, wrapped and with the plugin in the POM.

use std::fs;

use crate::order::assert_fails_first_and_fast;
use crate::project::{BOTH, Output, Project, SIEVERT, words};
use crate::tools::{fixtures, library};

fn mvn(arguments: &str) -> Vec<String> {
    words(&format!("mvn --batch-mode {arguments}"))
}

/// Surefire alone, after a compilation that costs less than Maven's.
fn surefire(project: &Project, flags: &str, arguments: &str) -> Output {
    project.javac("src", "target/test-classes", &["--release", "8", "-Xlint:-options"]);
    project.wrap(
        &format!("test {flags}"),
        &mvn(&format!("{arguments} org.apache.maven.plugins:maven-surefire-plugin:test")),
    )
}

fn sample(framework: &str, profile: &str) -> Project {
    let mut project = Project::sample(framework);
    project.jars = library(profile);
    project
}

#[test]
fn surefire_2_22_is_narrowed_beside_a_literal_arg_line() {
    let project = sample("junit4", "junit4");
    project.assert_selects(|| surefire(&project, "", "-P junit4 -Dsurefire.version=2.22.2 -DfailIfNoTests"));

    // What is left to skip holds no test, so the build's own check applies.
    for test in BOTH {
        fs::remove_file(project.path(&format!("src/test/java/app/{test}.java"))).unwrap();
    }
    fs::remove_dir_all(project.path("target/test-classes")).unwrap();
    surefire(&project, "", "-P junit4 -Dsurefire.version=2.22.2 -DfailIfNoTests")
        .failed()
        .says("No tests were executed");
}

#[test]
fn a_check_of_licences_finds_nothing_of_sieverts() {
    let project = sample("junit4", "junit4");
    let rat = "org.apache.rat:apache-rat-plugin:0.13:check -Drat.ignoreErrors";
    surefire(&project, "", &format!("-P junit4 surefire:test {rat}")).passed().says("ran LeftTest");
    let report = fs::read_to_string(project.path("target/rat.txt")).unwrap();
    assert!(report.contains("!????? pom.xml") && !report.contains("!????? .sievert"), "{report}");
}

#[test]
fn bare_sievert_test_finds_maven_and_forks_no_jvm_for_nothing() {
    let project = Project::sample("junit5");
    project.write(".mvn/maven.config", "-Pjunit5");
    project.write("src/test/java/TestData.java", "class TestData {}");
    project.sievert("test").passed().ran(BOTH).says("T E S T S");
    project.sievert("test").passed().ran(&[]).lacks("T E S T S");
    project.break_left();
    let affected = project.sievert("affected").passed().ran(&[]);
    assert_eq!(affected.stdout, "app.LeftTest: method app.Left.value changed\n");
}

#[test]
fn junit_3_is_followed_in_a_jvm_for_each_class() {
    let project = sample("junit3", "junit4");
    project.assert_selects(|| surefire(&project, "--isolate", "-P junit3"));
}

#[test]
fn testng_is_followed_in_several_forks() {
    let project = sample("testng", "testng");
    project.assert_selects(|| surefire(&project, "", "-P testng -DforkCount=2"));
}

#[test]
fn surefire_runs_the_last_failure_first_and_can_stop_there() {
    let project = sample("junit4", "junit4");
    assert_fails_first_and_fast(&project, |flags| surefire(&project, flags, "-P junit4"));
}

#[test]
fn a_run_of_one_method_does_not_stand_for_its_class() {
    let project = sample("junit4", "junit4");
    surefire(&project, "", "-P junit4 -Dtest=RightTest#value").passed().ran(&["RightTest"]).lacks("RightTest.other");
    surefire(&project, "", "-P junit4 -Dtest=LeftTest").passed().ran(&["LeftTest"]);
    surefire(&project, "", "-P junit4").passed().ran(&["RightTest"]).says("ran RightTest.other");
}

#[test]
fn a_class_asked_for_by_name_does_not_stand_for_its_nested_tests() {
    let mut project = Project::new("sample");
    project.jars = library("junit5");
    project.add("OuterTest.java");
    // This version takes the name to mean the outer class alone. Its launcher is too old for the newest JUnit 5.
    let versions = "-Dsurefire.version=2.22.2 -Djunit5.version=5.9.3";
    let run = |rest: &str| surefire(&project, "", &format!("-P junit5 {versions} {rest}"));
    run("-Dtest=OuterTest").passed().ran(&["OuterTest"]);
    run("").failed().ran(&["OuterTest", "PassingTest", "FailingTest"]);
}

#[test]
fn what_cannot_be_followed_runs_in_full_with_a_warning() {
    let project = sample("junit4", "junit4");
    surefire(&project, "", "-P junit4 -DforkCount=0")
        .passed()
        .ran(BOTH)
        .says("warning: running every test: with forkCount=0");
    surefire(&project, "", "-P junit4 -Dsurefire.version=2.10")
        .passed()
        .ran(BOTH)
        .says("cannot follow maven-surefire-plugin 2.10");

    let project = Project::new("sample");
    project.add("PojoTest.java");
    for _ in 0..2 {
        surefire(&project, "", "").passed().ran(&["PojoTest"]).says("not test classes of JUnit or TestNG");
    }
}

#[test]
fn modules_are_selected_in_parallel_whether_they_are_folders_or_jars() {
    let project = Project::new("modules");
    let (test, verify) = (mvn("-T 2 test"), mvn("-T 2 verify"));
    project.test(&test).passed().ran(&["LeftTest", "SecretTest", "OtherTest"]);
    project.test(&verify).passed().ran(&["OtherIT"]);

    let left = "core/src/main/java/app/Left.java";
    project.edit(left, "return 1", "return 2");
    let lines = project.wrap("affected --json", &verify).passed().ran(&[]).json_lines();
    let modules = Vec::from_iter(lines.iter().map(|it| (it["module"].as_str().unwrap(), it["selected"] == true)));
    assert_eq!(modules, [("client", true), ("client", false), ("other", false), ("other", false)]);
    project.test(&verify).failed().ran(&["LeftTest"]);

    project.edit(left, "return 2", "return Math.abs(1)");
    // As a build without Sievert may leave it.
    project.edit("other/target/failsafe-reports/failsafe-summary.xml", "<failures>0", "<failures>1");
    project.test(&verify).passed().ran(&["LeftTest"]);
    let gated = project.wrap("affected", &mvn("-P gate verify")).passed().says("4 of 4 test classes");
    gated.says("every test of other: the build may judge coverage (jacoco-maven-plugin:check in core)");
    project.edit("core/src/main/java/module-info.java", "opens app;", "");
    project.test(&test).failed().ran(&["LeftTest", "SecretTest"]).says("InaccessibleObjectException");
}

#[test]
fn jacoco_and_mockito_work_and_a_coverage_gate_sees_every_test() {
    let project = Project::sample("junit5");
    project.copy(&fixtures().join("company"), "");
    let command = mvn("test");
    project
        .test(&command)
        .passed()
        .ran(&["LeftTest", "MockingTest", "RightTest"])
        .says("All coverage checks have been met");
    project.edit("src/main/java/app/Left.java", "return 1", "return Math.abs(1)");
    project
        .test(&command)
        .passed()
        .ran(&["LeftTest", "MockingTest", "RightTest"])
        .says("All coverage checks have been met")
        .says("warning: running every test: the build may judge coverage");
    // Mockito has transformed this class a second time. The mocking test never ran the method's own code.
    project.edit("src/main/java/app/Right.java", "return 1", "return 2");
    project.edit("pom.xml", "<rules>", "<haltOnFailure>false</haltOnFailure><rules>");
    project.test(&command).failed().ran(&["RightTest"]);
}

#[test]
fn the_plugin_has_the_goals_and_properties_of_ekstazi() {
    let mut project = Project::sample("junit4");
    project.sievert("jvm install").passed().says("installed dev.sievert:sievert-maven-plugin");
    project.variables = vec![("SIEVERT_BINARY", SIEVERT.into())];
    let run = |project: &Project, arguments: &str| project.run(&mvn(&format!("-P junit4 {arguments}")));
    let plugin = format!("dev.sievert:sievert-maven-plugin:{}", env!("CARGO_PKG_VERSION"));

    run(&project, &format!("{plugin}:ekstazi")).passed().ran(BOTH);
    project.break_left();
    run(&project, "-P plugin test").failed().ran(&["LeftTest"]).says("ran 1 test class (1 failed), skipped 1");
    run(&project, "-P plugin sievert:predict").passed().says("NonAffected:: app/RightTest.java").lacks("LeftTest");
    project.mend_left();
    run(&project, "-P plugin -Dekstazi.forceall test").passed().ran(BOTH).says("ran 2 test classes");
    run(&project, "-P plugin -Dekstazi.skipme test").passed().ran(BOTH).lacks("sievert: ran");

    project.edit("pom.xml", "<argLine>", "<excludesFile>excludes.txt</excludesFile><argLine>");
    project.write("excludes.txt", "**/Own.java\n# Ekstazi excluded\n**/Stale.java\n");
    run(&project, "-P plugin sievert:clean test").passed().ran(BOTH);
    assert_eq!(fs::read_to_string(project.path("excludes.txt")).unwrap(), "**/Own.java\n");

    project.variables = vec![("SIEVERT_BINARY", "no-such-binary".into())];
    run(&project, "-P plugin test").passed().ran(BOTH).says("no `sievert` binary was found");
}
