//! Ant, wrapped and with the task in the build file.

use crate::methods::classes_reported_as_skipped;
use crate::order::assert_fails_first_and_fast;
use crate::project::{BOTH, Project, SIEVERT, words};

#[test]
fn the_junit_task_is_narrowed_with_no_change_to_the_build_file() {
    for framework in ["junit3", "junit4"] {
        let project = Project::compiled(framework, "junit4", &[]);
        let command = words(&format!("ant '-Djars={}' test", project.jars));
        project.assert_selects(|| {
            project.compile();
            project.test(&command)
        });
        assert_eq!(classes_reported_as_skipped(&project, "reports"), ["app.RightTest"]);
        project.test(&command).failed().ran(&["LeftTest"]);
        project.wrap("affected", &command).passed().ran(&[]).says("app.LeftTest: it failed last time");
    }
}

#[test]
fn the_junit_task_runs_the_last_failure_first_and_can_stop_there() {
    let project = Project::compiled("junit3", "junit4", &[]);
    assert_fails_first_and_fast(&project, |flags| {
        project.compile();
        project.wrap(&format!("test {flags}"), &words(&format!("ant '-Djars={}' test", project.jars)))
    });
}

#[test]
fn the_select_task_narrows_junitlauncher() {
    let mut project = Project::compiled("junit5", "junit5", &[]);
    let jars = project.sievert("jvm path").passed().stdout;
    let command = words(&format!("ant -lib '{}/sievert-ant.jar' '-Djars={}' launcher", jars.trim(), project.jars));
    project.variables = vec![("SIEVERT_BINARY", SIEVERT.into())];
    project.assert_selects(|| {
        project.compile();
        project.run(&command)
    });
    assert_eq!(classes_reported_as_skipped(&project, "reports"), ["app.RightTest"]);

    project.mend_left();
    project.compile();
    project.wrap("test --isolate", &command).passed().ran(BOTH).says("ran 2 test classes");
    project.variables = vec![("SIEVERT_BINARY", "no-such-binary".into())];
    project.run(&command).passed().ran(BOTH).says("no `sievert` binary was found");
}
