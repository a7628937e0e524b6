//! `affected`, `why` and `deps`.

use std::fs;

use serde_json::json;

use crate::project::{BOTH, Project};

#[test]
fn affected_names_the_tests_and_runs_none() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let command = project.junit(BOTH);
    project.wrap("affected", &command).passed().ran(&[]).says("app.RightTest: it has no record yet");
    project.test(&command).passed().ran(BOTH);
    project.break_left();
    project.compile();
    let expected = [
        json!({"test": "app.LeftTest", "selected": true, "reason": "method app.Left.value changed"}),
        json!({"test": "app.RightTest", "selected": false, "reason": "nothing that it depends on has changed"}),
    ];
    assert_eq!(project.wrap("affected --json", &command).passed().ran(&[]).json_lines(), expected);
    assert_eq!(project.wrap("affected", &command).stdout, "app.LeftTest: method app.Left.value changed\n");
}

#[test]
fn why_gives_the_change_and_the_route() {
    let project = Project::compiled("junit4", "junit4", &["Cache.java"]);
    project.sievert("why RightTest").exited(2).says("run `sievert test`");
    project.test(&project.junit(&["Cache$FillingTest", "Cache$ReadingTest", "RightTest"])).passed();
    project.break_left();
    project.compile();
    project.sievert("why 'Cache$ReadingTest'").passed().says(
        "app.Cache$ReadingTest would run\n  method app.Left.value changed\n    \
         used by app.Cache$FillingTest, with which it shares the static fields of app.Cache\n",
    );
    project.sievert("why app.RightTest").passed().says("app.RightTest would be skipped");
    project.sievert("why RihgtTest").exited(2).says("did you mean `RightTest`?");
}

#[test]
fn deps_lists_names_and_checksums_and_writes_ekstazi_files() {
    let project = Project::compiled("junit4", "junit4", &[]);
    project.sievert("deps LeftTest").exited(2).says("no test has a record yet");
    project.test(&project.junit(BOTH)).passed();
    project.sievert("deps LeftTest").says("  method        app.Left#value()I\n").says("  shape         app.Left\n");
    project.wrap("test --granularity class", &project.junit(BOTH)).passed().ran(BOTH);
    let lines = project.sievert("deps --json LeftTest").passed().json_lines();
    let own: Vec<_> =
        lines.iter().filter(|it| it["kind"] == "class" && it["name"].as_str().unwrap().starts_with("app.L")).collect();
    assert_eq!(Vec::from_iter(own.iter().map(|it| &it["name"])), ["app.Left", "app.LeftTest"]);
    assert!(lines.iter().all(|it| it["name"] != "app.Right"));
    let checksum = own[0]["checksum"].as_str().unwrap();
    project.sievert("deps LeftTest").passed().says(&format!("{checksum}  class         app.Left\n"));

    project.sievert("deps --ekstazi out").passed();
    let text = fs::read_to_string(project.path("out/app.LeftTest.clz")).unwrap();
    let url = project.path("classes/app/Left.class").display().to_string().replace(' ', "%20");
    let number = u32::from_str_radix(&checksum[..8], 16).unwrap();
    assert!(text.starts_with("# 1\n") && text.contains(&format!("\nfile:{url} _ {number}\n")), "{text}");
    assert!(project.path("out/app.RightTest.clz").exists());
}

#[test]
fn deps_has_the_target_of_a_method_reference_and_not_its_hidden_class() {
    let project = Project::compiled("junit4", "junit4", &[]);
    project.edit(
        "src/test/java/app/LeftTest.java",
        "Left.value()",
        "((java.util.function.IntSupplier) Left::value).getAsInt()",
    );
    project.compile();
    project.test(&project.junit(BOTH)).passed();
    project.sievert("deps LeftTest").passed().says("app.Left#value()I").lacks("$$Lambda");
}
