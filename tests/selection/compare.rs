//! `sievert compare`.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Output, Project, words};
use crate::tools::{QUICK_JVM, library};

const LEFT: &str = "src/main/java/app/Left.java";

/// A repository whose one commit has the sample, and a test that only the dynamic techniques can link to `Left`.
fn repository() -> Project {
    let mut project = Project::sample("junit4");
    project.jars = library("junit4");
    project.add("Indirect.java");
    project.run(&words("git init --quiet")).passed();
    commit(&project);
    project
}

fn commit(project: &Project) {
    project.run(&words("git add --all")).passed();
    project.run(&words("git -c user.name=A -c user.email=a@example.org commit --quiet --message Change")).passed();
}

fn compare(project: &Project, flags: &str) -> Output {
    let quick = QUICK_JVM.replace("-XX", "-J-XX");
    let build = format!("javac {quick} -cp {} -d classes src/*/java/app/*.java", project.jars);
    let command = project.junit(&["Computed$ComputedTest", "LeftTest", "RightTest"]);
    project.wrap(&format!("compare --build '{build}' {flags}"), &command)
}

/// For class, method and static selection.
fn each(line: &Value, key: &str) -> Value {
    let sorted = |list: &Value| {
        let mut names = Vec::from_iter(list.as_array().unwrap().iter().map(|name| name.as_str().unwrap().to_owned()));
        names.sort();
        names
    };
    line["selections"].as_array().unwrap().iter().map(|selection| sorted(&selection[key])).collect()
}

#[test]
fn commits_and_faults_are_replayed_in_a_copy() {
    let project = repository();
    project.edit(LEFT, "private Left() {}", "private Left() {} static void unused() {}");
    commit(&project);
    project.write("src/main/java/app/Right.java", "does not compile");
    commit(&project);
    project.write("src/main/java/app/Right.java", "package app; class Right { static int value() { return 0 + 1; } }");
    commit(&project);

    let output = compare(&project, "--json --faults 1 --estimate static HEAD~3..HEAD").passed();
    let lines = output.says("which does not build").json_lines();
    let (both, left, right) = (["app.Computed$ComputedTest", "app.LeftTest"], ["app.LeftTest"], ["app.RightTest"]);
    // The first reflects on the class, so it sees a new method.
    assert_eq!(each(&lines[0], "tests"), json!([both, both, left]));
    assert_eq!(each(&lines[1], "tests"), json!([right, right, right]));
    assert_eq!(
        (&lines[2]["change"], each(&lines[2], "failed")),
        (&json!("Right.java:1 - 1"), json!([right, right, right]))
    );
    assert_eq!(lines.len(), 3);
    assert!(!project.path("classes").exists());
    assert_eq!(project.run(&words("git status --porcelain --ignored")).stdout, "");
}

#[test]
fn the_working_tree_is_compared_with_head_and_a_miss_is_named() {
    let project = repository();
    project.break_left();
    fs::rename(project.path("src/main/java/app/Right.java"), project.path("src/test/java/app/Right.java")).unwrap();
    let output = compare(&project, "").passed().says("  static misses app.Computed$ComputedTest\n");
    let output = output.says("method runs 1 that static skips: app.Computed$ComputedTest");
    let row = output.stdout.lines().find_map(|line| line.strip_prefix("working tree")).unwrap();
    assert_eq!(words(row), ["2", "3", "2", "2", "1"]);
}

#[test]
fn a_fault_that_never_ends_is_passed_over() {
    let project = repository();
    project.edit(LEFT, "return 1;", "do {\n if (Math.abs(1) > 0) return 1;\n} while (true);");
    compare(&project, "--faults 1 --estimate class,method,static").passed().says("Left.java:8 <=, which does not end");
}

#[test]
fn wrong_ranges_and_builds_are_refused() {
    let project = repository();
    compare(&project, "nowhere..HEAD").exited(2).says("`nowhere` is not a commit");
    project.write(LEFT, "does not compile");
    commit(&project);
    compare(&project, "").exited(3).says("the first version does not build").says("Left.java:1: error");
    fs::remove_dir_all(project.path(".git")).unwrap();
    compare(&project, "").exited(2).says("is not a commit of a git repository");
}
