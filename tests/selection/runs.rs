//! Runs that fail, are cut short or cover only a part, and what the next run makes of them.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use crate::project::{BOTH, Project, SIEVERT, words};

const CACHE: &[&str] = &["Cache$FillingTest", "Cache$ReadingTest"];

#[test]
fn a_failing_class_runs_until_it_passes_even_if_it_ends_on_an_assumption() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let command = project.junit(BOTH);
    project.break_left();
    project.compile();
    project.test(&command).failed().ran(BOTH);
    project.test(&command).failed().ran(&["LeftTest"]);
    project.mend_left();
    project.compile();
    project.test(&command).passed().ran(&["LeftTest"]);
    project.test(&command).passed().ran(&[]);
    project.wrap("test --all", &command).passed().ran(BOTH);
}

#[test]
fn a_run_of_one_method_does_not_stand_for_its_class() {
    let project = Project::compiled("junit4", "junit5", &[]);
    let console =
        |selector: &str| project.java(&format!("org.junit.platform.console.ConsoleLauncher execute {selector}"));
    project.test(&console("-m app.RightTest#value")).passed().ran(&["RightTest"]).lacks("RightTest.other");
    project.test(&console("-c app.RightTest")).passed().says("ran RightTest.other");
}

#[test]
fn a_run_of_one_nested_class_does_not_stand_for_the_outer_one() {
    let project = Project::compiled("junit5", "junit5", &["OuterTest.java"]);
    let console = |class: &str| project.java(&format!("org.junit.platform.console.ConsoleLauncher execute -c {class}"));
    project.test(&console("app.OuterTest$Passing")).passed().ran(&["PassingTest"]);
    project.test(&console("app.OuterTest")).failed().ran(&["OuterTest", "PassingTest", "FailingTest"]);
}

#[test]
fn a_crash_keeps_what_had_finished_and_nothing_else() {
    let project = Project::compiled("junit4", "junit4", &["HaltingTest.java"]);
    let command = project.junit(&["RightTest", "HaltingTest", "LeftTest"]);
    project.write("mischief", "halt");
    project.test(&command).ran(&["RightTest", "HaltingTest"]);
    project.sievert("why HaltingTest").says("it did not finish last time");
    project.write("mischief", "none");
    project.test(&command).passed().ran(&["HaltingTest", "LeftTest"]);
}

#[test]
fn a_test_that_an_interrupt_kept_from_running_runs_next_time() {
    let project = Project::compiled("junit4", "junit4", &["HaltingTest.java"]);
    let command = project.junit(&["HaltingTest", "LeftTest"]);
    project.write("mischief", "none");
    project.test(&command).passed();
    project.break_left();
    project.compile();
    project.write("mischief", "hang");

    let wrapped = [vec![SIEVERT.into()], words("test --"), command.clone()].concat();
    let mut sievert = project.command(&wrapped).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !project.path("hanging").exists() {
        assert_eq!(sievert.try_wait().unwrap(), None);
        sleep(Duration::from_millis(20));
    }
    project.run(&words(&format!("sh -c 'kill -INT {}'", sievert.id()))).passed();
    assert_eq!(sievert.wait().unwrap().code(), Some(130));

    project.write("mischief", "none");
    project.run(&command).failed();
    project.test(&command).failed().ran(&["HaltingTest", "LeftTest"]);
}

#[test]
fn a_file_that_changes_during_the_run_leaves_its_reader_selected() {
    let project = Project::compiled("junit4", "junit4", &["HaltingTest.java"]);
    let command = project.junit(&["HaltingTest", "RightTest"]);
    project.write("mischief", "hang");
    std::thread::scope(|scope| {
        let run = scope.spawn(|| project.test(&command));
        while !project.path("hanging").exists() && !run.is_finished() {
            sleep(Duration::from_millis(20));
        }
        project.write("mischief", "none");
        std::fs::remove_file(project.path("hanging")).unwrap();
        run.join().unwrap().passed();
    });
    project.test(&command).passed().ran(&["HaltingTest"]);
    project.test(&command).passed().ran(&[]);
}

#[test]
fn without_collection_the_selected_tests_stay_selected() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let command = project.junit(BOTH);
    project.test(&command).passed();
    project.edit("src/main/java/app/Left.java", "return 1", "return Math.abs(1)");
    project.compile();
    project.wrap("test --no-collect", &command).passed().ran(&["LeftTest"]).says("ran 1 test class, skipped 1");
    project.test(&command).passed().ran(&["LeftTest"]);
    project.test(&command).passed().ran(&[]);
}

#[test]
fn a_run_without_the_provider_neither_loses_nor_keeps_too_long_what_was_inherited() {
    let project = Project::compiled("junit4", "junit4", &["Cache.java"]);
    let command = project.junit(CACHE);
    let change = |file: &str, old: &str, new: &str| {
        project.edit(file, old, new);
        project.compile();
        project.test(&command)
    };
    let (cache, both) = ("src/test/java/app/Cache.java", &["FillingTest", "ReadingTest"]);
    project.test(&command).passed().ran(both);
    change(cache, "value <= 1", "value < 2").passed().ran(&["ReadingTest"]);
    change("src/main/java/app/Left.java", "return 1", "return 2").failed().ran(both);
    // Alone, it would pass.
    project.test(&command).failed().ran(both);

    change(cache, "Left.value()", "Right.value()").passed().ran(both);
    change("src/main/java/app/Left.java", "return 2", "return 3").passed().ran(&[]);
    change("src/main/java/app/Right.java", "return 1", "return 2").failed().ran(both);
}

#[test]
fn a_new_test_that_fills_a_cache_is_linked_to_those_that_read_it() {
    let project = Project::compiled("junit4", "junit4", &["Cache.java"]);
    project.test(&project.junit(&CACHE[1..])).passed();
    project.test(&project.junit(CACHE)).passed().ran(&["FillingTest", "ReadingTest"]);
    project.break_left();
    project.compile();
    project.run(&project.junit(CACHE)).failed();
    project.test(&project.junit(CACHE)).failed().ran(&["FillingTest", "ReadingTest"]);
}

#[test]
fn isolated_classes_inherit_nothing() {
    let project = Project::compiled("junit4", "junit4", &["Cache.java"]);
    project.wrap("test --isolate", &project.junit(CACHE)).passed().ran(&["FillingTest", "ReadingTest"]);
    project.break_left();
    project.compile();
    project.wrap("test --isolate", &project.junit(CACHE)).passed().ran(&["FillingTest"]);
    project.test(&project.junit(CACHE)).failed();
}
