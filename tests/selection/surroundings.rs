//! Changes outside the project's own classes: libraries, the JVM's settings, the place of the checkout.

use std::fs;
use std::net::TcpListener;

use crate::project::{BOTH, Project, words};
use crate::tools::installed;

#[test]
fn a_library_upgrade_selects_the_tests_that_used_what_changed() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let command_with = |version: &str| {
        project.javac("src/main", version, &[]);
        project.run(&words(&format!("jar cf {version}.jar -C {version} ."))).passed();
        let mut command = project.junit(BOTH);
        command[4] = format!("{version}.jar:{}", command[4]);
        command
    };
    project.test(&command_with("lib-1")).passed().ran(BOTH);
    project.break_left();
    let upgraded = command_with("lib-2");
    project.run(&upgraded).failed();
    project.test(&upgraded).failed().ran(&["LeftTest"]);
}

#[test]
fn a_property_or_variable_selects_its_readers_and_the_jdk_or_locale_selects_all() {
    const ALL: &[&str] = &["SurroundingsTest", "RightTest"];
    let mut project = Project::compiled("junit4", "junit4", &["SurroundingsTest.java"]);
    let usual = project.junit(ALL);
    let with = |option: &str| [&usual[..1], &[option.to_owned()], &usual[1..]].concat();
    let check = |project: &Project, command: &[String], selected: &[&str]| {
        project.run(command).failed();
        project.test(command).failed().ran(selected);
    };
    project.test(&usual).passed().ran(ALL);
    project.test(&with("-Dread.by.none=1")).passed().ran(&[]);
    check(&project, &with("-Dapp.mode=odd"), &ALL[..1]);
    project.test(&usual).passed();

    project.variables = vec![("READ_BY_NONE", "1".into())];
    project.test(&usual).passed().ran(&[]);
    project.variables = vec![("APP_MODE", "odd".into())];
    check(&project, &usual, &ALL[..1]);
    project.variables.clear();

    for command in [with("-Duser.language=de"), [&[installed("jdk25/bin/java")], &usual[1..]].concat()] {
        project.test(&usual).passed();
        check(&project, &command, ALL);
    }
}

#[test]
fn a_copied_checkout_checks_its_own_files() {
    let original = Project::compiled("junit4", "junit4", &["HaltingTest.java"]);
    original.write("mischief", "none");
    let command = original.junit(&["LeftTest", "RightTest", "HaltingTest"]);
    original.test(&command).passed();

    let mut copy = Project::new("sample");
    copy.copy(&original.path(""), "");
    copy.jars = original.jars.clone();
    copy.test(&command).passed().ran(&[]);
    copy.break_left();
    copy.compile();
    copy.write("mischief", "other");
    copy.run(&command).failed();
    copy.test(&command).failed().ran(&["LeftTest", "HaltingTest"]);
    original.test(&command).passed().ran(&[]);
}

#[test]
fn native_code_and_outside_servers_make_a_test_always_run() {
    let project = Project::compiled("junit4", "junit4", &["NativeTest.java", "ServerTest.java"]);
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = project.junit(&["NativeTest", "ServerTest", "RightTest"]);
    command.insert(1, format!("-Dport={}", server.local_addr().unwrap().port()));
    project.test(&command).passed();
    project.test(&command).passed().ran(&["NativeTest", "ServerTest"]);
    project.sievert("why NativeTest").says("it loads the native library librmi.so, so it always runs");
    project.sievert("why ServerTest").says("it connects to a server outside the JVM");
}

#[test]
fn a_rebuild_that_changes_only_debug_information_selects_nothing() {
    let project = Project::compiled("junit4", "junit4", &[]);
    project.test(&project.junit(BOTH)).passed();
    let before = fs::read(project.path("classes/app/Left.class")).unwrap();
    project.edit("src/main/java/app/Left.java", "package app;", "package app;\n\n// A comment.");
    project.compile();
    assert_ne!(fs::read(project.path("classes/app/Left.class")).unwrap(), before);
    project.test(&project.junit(BOTH)).passed().ran(&[]);
}

#[test]
fn thousands_of_long_class_names_make_a_small_record_that_still_sees_one_appear() {
    const TESTS: &[&str] = &["LongNamesTest", "RightTest"];
    let project = Project::compiled("junit4", "junit4", &["LongNamesTest.java"]);
    let command = project.junit(TESTS);
    project.test(&command).passed().ran(TESTS).lacks("warning: ");
    let names = project.sievert("deps LongNamesTest --json").passed().json_lines();
    assert!(names.len() < 300, "{} dependencies", names.len());
    project.test(&command).passed().ran(&[]);

    project.write("late/Last.java", format!("package {}; class Last {{}}", ["a"; 400].join(".")));
    project.javac("late", "classes", &[]);
    project.test(&command).failed().ran(&["LongNamesTest"]);
}

#[test]
fn a_method_that_a_library_calls_selects_its_tests_when_it_is_made_private() {
    let project = Project::compiled("junit4", "junit4", &[]);
    project.test(&project.junit(BOTH)).passed().ran(BOTH);
    // The tests are not compiled again, as a library's classes would not be.
    project.edit("src/main/java/app/Left.java", "public static", "private static");
    project.javac("src/main", "classes", &["--release", "8", "-Xlint:-options"]);
    project.test(&project.junit(BOTH)).failed().ran(&[]).says("tried to access private method");
}
