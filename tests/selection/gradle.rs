//! Gradle, with its daemon, its configuration cache and its build cache.

use std::fs;

use tempfile::TempDir;

use crate::pollution::{DESK, desk};
use crate::project::{BOTH, Project, words};
use crate::tools::{fixtures, installed, library, quick_tool};

/// A Gradle home, whose daemon is stopped at the end.
struct Home(TempDir);

impl Home {
    fn adopt(&self, project: &mut Project) {
        project.variables = vec![("GRADLE_USER_HOME", self.0.path().display().to_string())];
        project.write("gradle.properties", format!("org.gradle.jvmargs={}", quick_tool()));
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let mut project = Project::new("sample");
        self.adopt(&mut project);
        project.run(&[installed("gradle/bin/gradle"), "--stop".into()]);
    }
}

fn gradle(jars: &str, rest: &str) -> Vec<String> {
    let program = installed("gradle/bin/gradle");
    words(&format!("'{program}' --offline --configuration-cache --build-cache '-Pjars={}' {rest}", library(jars)))
}

/// These are one test because a daemon costs more than its builds.
#[test]
fn builds_end_as_they_do_without_sievert() {
    let home = Home(TempDir::new().unwrap());
    the_other_steps_and_checks_of_a_build_hold(&home);
    a_partial_run_never_counts_as_a_full_one(&home);
}

fn the_other_steps_and_checks_of_a_build_hold(home: &Home) {
    let mut project = desk("junit4");
    project.copy(&fixtures().join("steps"), "");
    for folder in ["desk", "filtered", "lost", "stamped"] {
        fs::create_dir(project.path(folder)).unwrap();
    }
    home.adopt(&mut project);
    let run = |rest: &str| project.test(&gradle("junit4", &format!("'-Pjacoco={}' {rest}", library("jacoco"))));
    let all = "--continue test publish";
    run(all).passed().says("ran 6 test classes").lacks("warning: ");

    project.write("desk/take", "");
    run(all)
        .failed()
        .ran(DESK)
        .says("running 2 test classes of desk together")
        .says("failed for task ':desk:test'")
        .says_times("Execution failed for task", 1)
        .says("heard of app.OwnerTest")
        .lacks("published")
        .says_times("doFirst ran", 1)
        .says_times("doLast ran", 1)
        .says_times("the finalizer ran", 1)
        .says("ran 2 test classes (1 failed), skipped 4");

    let gate = ":stamped:test :stamped:jacocoTestCoverageVerification";
    project.edit("src/main/java/app/Left.java", "return 1", "return Math.abs(1)");
    project.compile();
    run(gate).passed().ran(BOTH).says("may judge coverage (:stamped:jacocoTestCoverageVerification)");

    project.write("src/main/java/app/Extra.java", "package app; class Extra {}");
    project.compile();
    run(&format!("--continue -Pamiss :filtered:test :lost:test {gate}"))
        .failed()
        .says("No tests found for given includes: [app.Nothing]")
        .says("did not discover any tests")
        .says("Rule violated for bundle stamped");
}

fn a_partial_run_never_counts_as_a_full_one(home: &Home) {
    let mut project = Project::sample("junit4");
    home.adopt(&mut project);
    // Gradle offers this to no JUnit 4 runner, so no run can show that it holds no test.
    let annotation = "@java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy.RUNTIME) @interface Mark {}";
    project
        .write("src/test/java/Bean.java", format!("{annotation} public class Bean {{ @Mark public void get() {{}} }}"));
    let command = gradle("junit4", "test");
    project.run(&command).passed().ran(BOTH);
    project.assert_selects(|| project.test(&command));
    project.test(&command).failed().ran(&["LeftTest"]).says("Reusing configuration cache");
    project.wrap("affected", &command).passed().ran(&[]).says("app.LeftTest: it failed last time").says("1 of 2");

    project.edit("src/main/java/app/Left.java", "return 2", "return Math.abs(1)");
    project.test(&command).passed().ran(&["LeftTest"]);
    project.run(&command).passed().ran(BOTH);

    project.edit("src/main/java/app/Right.java", "return 1", "return Math.abs(1)");
    project
        .test(&gradle("junit4", "test --tests RightTest.value"))
        .passed()
        .ran(&["RightTest"])
        .lacks("RightTest.other");
    project.wrap("test --select classes", &command).passed().ran(&["RightTest"]).says("ran RightTest.other");

    project.copy(&fixtures().join("junit5"), "src/test/java");
    project.edit("src/main/java/app/Left.java", "Math.abs(1)", "1");
    let command = gradle("junit5", "-Pplatform test");
    project.assert_selects(|| project.test(&command));
    project.wrap("test --static", &command).failed().ran(BOTH).says("ran 2 test classes (1 failed)");
    project.wrap("test --static", &command).failed().ran(&["LeftTest"]);
}
