//! Gradle, with its daemon, its configuration cache and its build cache.

use crate::project::{BOTH, Project, words};
use crate::tools::{fixtures, installed, library, quick_tool};

/// Stops the daemon of the project's own Gradle home.
struct Daemon<'a>(&'a Project);

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        self.0.run(&[installed("gradle/bin/gradle"), "--stop".into()]);
    }
}

#[test]
fn a_partial_run_never_counts_as_a_full_one() {
    let mut project = Project::sample("junit4");
    project.variables = vec![("GRADLE_USER_HOME", project.path("home").display().to_string())];
    project.write("gradle.properties", format!("org.gradle.jvmargs={}", quick_tool()));
    // Gradle offers this to no JUnit 4 runner, so no run can show that it holds no test.
    let annotation = "@java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy.RUNTIME) @interface Mark {}";
    project
        .write("src/test/java/Bean.java", format!("{annotation} public class Bean {{ @Mark public void get() {{}} }}"));
    let _daemon = Daemon(&project);
    let gradle = |jars: &str, rest: &str| {
        let program = installed("gradle/bin/gradle");
        words(&format!("'{program}' --offline --configuration-cache --build-cache '-Pjars={}' {rest}", library(jars)))
    };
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
    project.test(&command).passed().ran(&["RightTest"]).says("ran RightTest.other");

    project.copy(&fixtures().join("junit5"), "src/test/java");
    project.edit("src/main/java/app/Left.java", "Math.abs(1)", "1");
    let command = gradle("junit5", "-Pplatform test");
    project.assert_selects(|| project.test(&command));
    project.wrap("test --static", &command).failed().ran(BOTH).says("ran 2 test classes (1 failed)");
    project.wrap("test --static", &command).failed().ran(&["LeftTest"]);
}
