//! Builds of several modules, Gradle, the tools' caches, and projects that cannot be judged.

use std::fs;

use crate::project::{JavaProject, installed};
use crate::support::{Project, find};

/// One class and its test, under JUnit 4.
pub fn small_project() -> JavaProject {
    let project = JavaProject::of(&["junit4"]);
    project.write(
        "src/main/java/com/example/Sum.java",
        "package com.example;\n\nclass Sum {\n  static int of(int a, int b) {\n    return a + b;\n  }\n}\n",
    );
    project.write("src/test/java/com/example/SumTest.java", test_class("SumTest", "assertEquals(5, Sum.of(2, 3))"));
    project
}

pub fn test_class(name: &str, assertion: &str) -> String {
    format!(
        "package com.example;\n\npublic class {name} {{\n  @org.junit.Test public void holds() {{ org.junit.Assert.{assertion}; }}\n}}\n"
    )
}

#[test]
fn modules_kill_each_others_mutants_under_every_framework() {
    let project = JavaProject::of(&["modules"]);
    let mutants = project.mutate("--test 'mvn package'");
    assert_eq!(project.check_expectations(&mutants), 7);
    assert_eq!(find(&mutants, "cents / 2", "cents * 2").killed_in, ["legacy.HalfTest#halves"]);
    assert_eq!(project.report()["skipped"]["files"]["not Java"][0], "app/src/main/kotlin/app/Extras.kt");
}

#[test]
fn gradle_gives_the_same_verdicts_under_both_engines_and_keeps_no_mutant() {
    let mut project = JavaProject::of(&["gradle"]);
    let home = project.outside.path().join("gradle-home");
    // The machine's own JDK comes first, since it knows the certificates of the machine's mirrors.
    let path = format!("{}:{}", std::env::var("PATH").unwrap(), installed("gradle/bin").display());
    project.variables = vec![("GRADLE_USER_HOME", home.display().to_string()), ("PATH", path)];
    assert_eq!(project.check_expectations(&project.mutate("--operators pit")), 2);

    let state_of_home = || project.shell("find ../gradle-home -type f -printf '%p %s %T@\\n' | sort").exits(0).stdout;
    let before = state_of_home();
    assert!(before.contains("junit-4.13.2.jar"));
    project.sievert("mutate --engine rebuild --operators OAAN --max-per-site 1 --function lib.Rates.apply").exits(0);
    assert_eq!(project.mutants("")[0].killed_in, ["app.RatesTest#applies"]);
    assert_eq!(state_of_home(), before);
}

#[test]
fn maven_fills_an_empty_repository_and_installs_no_mutant_there() {
    let project = small_project();
    let repository = project.outside.path().join("repository");
    let flags = format!("--operators SRVR --test 'mvn -Dmaven.repo.local={} install'", repository.display());
    project.edit(
        "src/test/java/com/example/SumTest.java",
        "assertEquals(5, Sum.of(2, 3))",
        "assertNotNull(Sum.of(2, 3))",
    );
    assert_eq!(project.mutate(&flags)[0].status, "survived");

    let installed_jar = || fs::read(repository.join("fixture/app/1/app-1.jar")).unwrap();
    let unmutated = installed_jar();
    project.sievert(&format!("mutate --engine rebuild {flags}")).exits(0).says("one by one");
    assert_eq!(project.mutants("")[0].status, "survived");
    assert_eq!(installed_jar(), unmutated);
}

#[test]
fn a_project_that_does_not_build_or_fails_a_test_ends_with_the_cause() {
    let project = small_project();
    project.write("src/test/java/com/example/WrongTest.java", test_class("WrongTest", "assertEquals(6, Sum.of(2, 3))"));
    let failed = project.sievert("mutate").exits(3).says("the test `com.example.WrongTest` fails before any mutation");
    failed.says("its method `holds` fails").says("--skip-test com.example.WrongTest");
    assert!(
        project.mutate("--skip-test '*WrongTest'").iter().all(|mutant| mutant.killed_by == ["com.example.SumTest"])
    );

    project.edit("src/main/java/com/example/Sum.java", "a + b", "a + c");
    project
        .sievert("mutate")
        .exits(3)
        .says("does not build before any mutation")
        .says("Sum.java")
        .says("cannot find symbol");
}

#[test]
fn a_folder_with_c_and_a_pom_is_still_mutated_as_c() {
    let project = Project::copy_of("examples/ring-buffer");
    project.add("examples/java-shop");
    project.sievert("mutant generate").exits(0);
    let mutants = project.mutants("");
    assert!(!mutants.is_empty() && mutants.iter().all(|mutant| mutant.file == "src/ring.c"));
}
