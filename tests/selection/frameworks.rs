//! Each framework and JDK, under the bare `java` command.

use crate::project::{BOTH, Output, Project, words};
use crate::tools::{QUICK_JVM, fixtures, installed, library};

pub const CONSOLE: &str = "org.junit.platform.console.ConsoleLauncher execute --disable-banner";

fn assert_selects(project: &Project, command: &[String]) {
    project.assert_selects(|| {
        project.compile();
        project.test(command)
    });
}

fn on(jdk: &str, command: Vec<String>) -> Vec<String> {
    [&[installed(&format!("{jdk}/bin/java"))], &command[1..]].concat()
}

#[test]
fn junit_3_classes_are_selected() {
    let project = Project::compiled("junit3", "junit4", &[]);
    assert_selects(&project, &project.junit(BOTH));
}

#[test]
fn junit_4_parameters_count_on_java_8() {
    let project = Project::compiled("junit4", "junit4", &[]);
    assert_selects(&project, &on("jdk8", project.junit(BOTH)));
}

#[test]
fn a_suite_depends_on_its_members() {
    let project = Project::compiled("junit4", "junit4", &["AllLeft.java"]);
    assert_selects(&project, &project.junit(&["AllLeft", "RightTest"]));
}

#[test]
fn junit_4_is_followed_through_the_vintage_engine() {
    let project = Project::compiled("junit4", "junit5", &[]);
    assert_selects(&project, &project.java(&format!("{CONSOLE} --select-package app --fail-if-no-tests")));
}

#[test]
fn junit_6_is_followed_on_java_25() {
    let project = Project::compiled("junit5", "junit6", &[]);
    assert_selects(
        &project,
        &on("jdk25", project.java(&format!("{CONSOLE} -c app.LeftTest --select-class=app.RightTest"))),
    );
}

#[test]
fn files_are_seen_on_every_jdk() {
    let project = Project::compiled("junit4", "junit4", &["HaltingTest.java"]);
    for jdk in ["jdk8", "jdk25"] {
        let command = on(jdk, project.junit(&["HaltingTest", "RightTest"]));
        project.write("mischief", "none");
        project.test(&command).passed().ran(&["HaltingTest", "RightTest"]);
        project.write("mischief", "nope");
        project.test(&command).passed().ran(&["HaltingTest"]);
    }
}

#[test]
fn testng_6_classes_are_selected() {
    let project = Project::compiled("testng", "testng6", &[]);
    assert_selects(&project, &project.java("org.testng.TestNG -testclass app.LeftTest,app.RightTest"));
}

#[test]
fn testng_suite_files_are_narrowed_inside_the_jvm() {
    let project = Project::compiled("testng", "testng", &["testng.xml"]);
    assert_selects(&project, &project.java("org.testng.TestNG src/test/java/app/testng.xml"));
}

#[test]
fn a_testng_class_that_sets_up_the_suite_runs_with_any_other() {
    let project = Project::compiled("testng", "testng", &["SuiteSetUpTest.java"]);
    let command = project.java("org.testng.TestNG -testclass app.LeftTest,app.RightTest,app.SuiteSetUpTest");
    project.test(&command).passed().ran(BOTH);
    project.break_left();
    project.compile();
    project.test(&command).failed().ran(&["LeftTest"]).says("ran the suite's set-up");
}

#[test]
fn a_class_keeps_its_dependencies_when_another_starts_beside_it() {
    let project = Project::compiled("junit5", "junit5", &["Concurrent.java"]);
    let parallel =
        ["enabled=true", "mode.classes.default=concurrent", "config.strategy=fixed", "config.fixed.parallelism=2"];
    let parallel = parallel.map(|it| format!("--config junit.jupiter.execution.parallel.{it}")).join(" ");
    let command = project.java(&format!("{CONSOLE} {parallel} -c app.FirstTest -c app.SecondTest"));
    project.test(&command).passed().ran(&["FirstTest", "SecondTest"]);
    project.test(&command).passed().ran(&[]);
    project.break_left();
    project.compile();
    project.run(&command).failed();
    project.test(&command).failed().says("ran FirstTest").says("(1 failed)");
}

#[test]
fn a_cache_in_an_object_that_the_framework_keeps_is_shared_state() {
    let project = Project::compiled("junit5", "junit5", &["Memo.java"]);
    project.write("classes/META-INF/services/org.junit.jupiter.api.extension.Extension", "app.Memo");
    let tests = "-c app.OneTest -c app.OtherTest -c app.RightTest";
    let command =
        project.java(&format!("{CONSOLE} --config junit.jupiter.extensions.autodetection.enabled=true {tests}"));
    project.test(&command).passed();
    project.break_left();
    project.compile();
    project.test(&command).failed().ran(&["OneTest", "OtherTest"]).says("(2 failed)");
}

#[test]
fn a_listener_that_only_reports_links_no_tests() {
    let project = Project::compiled("junit5", "junit5", &["Counter.java"]);
    project.write("classes/META-INF/services/org.junit.platform.launcher.TestExecutionListener", "app.Counter");
    assert_selects(&project, &project.java(&format!("{CONSOLE} -c app.LeftTest -c app.RightTest")));
}

#[test]
fn a_lazy_kotlin_property_is_shared_state() {
    let mut project = Project::compiled("junit4", "junit4", &[]);
    let compiler = library("kotlin");
    let standard = compiler.split(':').find(|jar| jar.contains("/kotlin-stdlib/")).unwrap();
    project.jars += &format!(":{standard}");
    let mut kotlinc = project
        .command(&words(&format!("java {QUICK_JVM} -cp '{compiler}' org.jetbrains.kotlin.cli.jvm.K2JVMCompiler")));
    kotlinc.args(["-no-stdlib", "-no-reflect", "-d", "classes", "-cp", &format!("classes:{}", project.jars)]);
    Output::of(kotlinc.arg(fixtures().join("extras/Kotlin.kt"))).passed();

    let command = project.junit(&["EarlyTest", "LateTest", "RightTest"]);
    project.test(&command).passed().ran(&["EarlyTest", "LateTest", "RightTest"]);
    project.test(&command).passed().ran(&[]);
    project.break_left();
    project.compile();
    project.test(&command).failed().ran(&["EarlyTest", "LateTest"]);
}
