//! Whatever is wrong with Sievert's own input, there is a warning and every test runs.

use std::fs;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::project::{BOTH, Project, SIEVERT, words};

fn recorded() -> (Project, Vec<String>) {
    let project = Project::compiled("junit4", "junit4", &[]);
    let command = project.junit(BOTH);
    project.test(&command).passed();
    (project, command)
}

#[test]
fn a_damaged_store_is_set_aside() {
    let (project, command) = recorded();
    project.write(".sievert/sievert.db", "not a database, but long enough to be taken for one".repeat(20));
    project.test(&command).passed().ran(BOTH).says("warning: running every test: the store is damaged");
    assert!(project.path(".sievert/damaged-1.db").exists());
    project.test(&command).passed().ran(&[]);
}

#[test]
fn records_that_lost_a_dependency_are_not_believed() {
    let (project, command) = recorded();
    let db = rusqlite::Connection::open(project.path(".sievert/sievert.db")).unwrap();
    db.execute("UPDATE records SET entries = substr(entries, 9)", []).unwrap();
    project.test(&command).passed().ran(BOTH).says("do not match their checksum");
    project.test(&command).passed().ran(&[]);
}

#[test]
fn the_store_holds_no_copies_of_classes_for_a_linter_to_find() {
    let (project, _) = recorded();
    let files = WalkDir::new(project.path(".sievert")).into_iter().flatten().filter(|it| it.file_type().is_file());
    let contents: Vec<_> = files.map(|file| fs::read(file.path()).unwrap()).collect();
    let has_class = |content: &Vec<u8>| content.windows(4).any(|word| word == 0xCAFE_BABE_u32.to_be_bytes());
    assert!(!contents.is_empty() && !contents.iter().any(has_class));
}

#[test]
fn a_damaged_cache_of_instrumented_classes_changes_nothing() {
    let mut project = Project::compiled("junit4", "junit4", &[]);
    let jars = PathBuf::from(project.sievert("jvm path").passed().stdout.trim());
    project.copy(jars.parent().unwrap(), "cache/sievert/jvm");
    project.variables = vec![("XDG_CACHE_HOME", project.path("cache").display().to_string())];
    let command = project.junit(BOTH);
    project.test(&command).passed();
    for entry in WalkDir::new(project.path("cache/sievert/probes")).min_depth(2) {
        let path = entry.unwrap().into_path();
        if path.ends_with("measured") {
            continue;
        }
        let mut content = fs::read(&path).unwrap();
        *content.last_mut().unwrap() ^= 1;
        fs::write(path, content).unwrap();
    }
    project.wrap("test --all", &command).passed().ran(BOTH).lacks("warning");
    project.break_left();
    project.compile();
    project.test(&command).failed().ran(&["LeftTest"]);
}

#[test]
fn an_unreadable_class_or_jar_runs_everything() {
    let (project, command) = recorded();
    project.write("broken.jar", "PK");
    let mut with_jar = command.clone();
    with_jar[4] += ":broken.jar";
    project.test(&with_jar).passed().ran(BOTH).says("warning: running every test: cannot read").says("broken.jar");

    let class = fs::read(project.path("classes/app/Right.class")).unwrap();
    project.write("classes/app/Right.class", &class[..class.len() / 2]);
    project.test(&command).failed().ran(BOTH).says("warning: running every test: cannot read class app.Right");
}

#[test]
fn no_damage_to_a_class_file_crashes_the_analysis() {
    let (project, command) = recorded();
    let class = fs::read(project.path("classes/app/LeftTest.class")).unwrap();
    for seed in 0..60u8 {
        let mut damaged = class.clone();
        for &[high, low, value] in blake3::hash(&[seed]).as_bytes()[..9].as_chunks().0 {
            damaged[usize::from(u16::from_be_bytes([high, low])) % class.len()] = value;
        }
        project.write("classes/app/LeftTest.class", damaged);
        project.wrap("affected", &command).passed().says("of 2 test classes would run");
    }
}

#[test]
fn a_store_that_cannot_be_made_runs_everything() {
    let project = Project::compiled("junit4", "junit4", &[]);
    project.write("file", "");
    project
        .wrap("--store file/store test", &project.junit(BOTH))
        .passed()
        .ran(BOTH)
        .says("warning: running every test");
}

#[test]
fn after_a_fault_in_the_agent_no_pass_is_recorded() {
    let project = Project::compiled("junit4", "junit4", &["GuardedTest.java"]);
    let mut command = project.junit(&["RightTest", "GuardedTest"]);
    command[0] = crate::tools::installed("jdk8/bin/java");
    for _ in 0..2 {
        project.test(&command).passed().ran(&["RightTest", "GuardedTest"]).says("the agent met a fault");
    }
}

/// A project whose `SaboteurTest` is selected alone, and damages `target` once. It is relative to the step's folder.
fn sabotaged(command: impl Fn(&Project) -> Vec<String>, target: impl Fn(&Project) -> String) -> (Project, Vec<String>) {
    let project = Project::compiled("junit4", "junit4", &["SaboteurTest.java"]);
    let command = command(&project);
    project.write("sabotage", "");
    project.test(&command).passed().ran(SABOTAGED);
    project.write("sabotage", target(&project));
    project.write("armed", "");
    (project, command)
}

const SABOTAGED: &[&str] = &["SaboteurTest", "LeftTest", "RightTest"];

#[test]
fn after_a_damaged_trace_the_skipped_tests_run_too() {
    let (project, command) = sabotaged(|project| project.junit(SABOTAGED), |_| "other.trace".into());
    project.test(&command).passed().ran(SABOTAGED).says("of a trace is damaged").says("ran 3 test classes, skipped 0");
}

#[test]
fn after_damage_to_the_store_during_a_run_the_skipped_tests_run_too() {
    let database = |project: &Project| project.path(".sievert/sievert.db").display().to_string();
    let (project, command) = sabotaged(|project| project.junit(SABOTAGED), database);
    project.test(&command).passed().ran(SABOTAGED).says("the store is damaged");
}

#[test]
fn a_hook_whose_step_is_damaged_runs_every_test_and_no_record_is_believed() {
    let ant = |project: &Project| words(&format!("ant '-Djars={}' test", project.jars));
    let (project, command) = sabotaged(ant, |_| "step.json".into());
    project.test(&command).passed().ran(SABOTAGED).says("nothing was recorded").says("every test will run next time");
    project.sievert("deps LeftTest").exited(2).says("no test has a record yet");
}

#[test]
fn a_hook_gets_no_answer_from_a_run_whose_settings_are_damaged() {
    let mut project = Project::new("sample");
    project.write("run/setup.json", "{");
    project.variables = vec![("SIEVERT_RUN", project.path("run").display().to_string())];
    project.sievert("jvm analyse").exited(2).says("setup.json");
}

#[test]
fn an_unknown_command_runs_as_it_is() {
    let project = Project::new("sample");
    project.test(&words("sh -c 'echo ran LeftTest; exit 7'")).exited(7).ran(&["LeftTest"]).says("does not know `sh`");
    project.test(&words("no-such-program")).exited(2).says("cannot run `no-such-program`");
}

/// Returns the folder of its jars.
fn unpack_release(project: &Project) -> String {
    let jars = PathBuf::from(project.sievert("jvm path").passed().stdout.trim());
    let shipped = format!("dist/sievert-jvm/{}", jars.file_name().unwrap().display());
    project.copy(&jars, &shipped);
    project.run(&words(&format!("cp '{SIEVERT}' dist"))).passed();
    shipped
}

#[test]
fn a_release_archive_needs_no_maven() {
    let mut project = Project::new("sample");
    let shipped = unpack_release(&project);
    project.variables = vec![("PATH", String::new()), ("XDG_CACHE_HOME", project.path("cache").display().to_string())];
    project.run(&words(&format!("'{}' jvm path", project.path("dist/sievert").display()))).passed().says(&shipped);
}

#[test]
fn a_release_archive_needs_no_cache_folder() {
    let mut project = Project::compiled("junit4", "junit4", &[]);
    unpack_release(&project);
    project.write("file", "");
    project.variables = vec![("XDG_CACHE_HOME", project.path("file/cache").display().to_string())];
    let command =
        [words(&format!("'{}' test --", project.path("dist/sievert").display())), project.junit(BOTH)].concat();
    project.run(&command).passed().ran(BOTH).lacks("warning: ");
    project.run(&command).passed().ran(&[]);
}

#[test]
fn without_maven_the_first_use_says_so() {
    let mut project = Project::new("sample");
    project.variables = vec![("PATH", String::new()), ("XDG_CACHE_HOME", project.path("cache").display().to_string())];
    project.sievert("jvm path").exited(2).says("Maven is needed once");
}
