//! `sievert.toml` and `.ekstazirc`.

use crate::project::{BOTH, Project};

fn sample() -> (Project, Vec<String>) {
    let project = Project::compiled("junit4", "junit4", &[]);
    let command = project.junit(BOTH);
    (project, command)
}

#[test]
fn some_tests_always_run_and_some_files_run_all() {
    let (project, command) = sample();
    project.write("sievert.toml", "[test]\nalways-run = ['*.Right*']\nrun-all-on = ['config/']\n");
    project.test(&command).passed().ran(BOTH);
    project.test(&command).passed().ran(&["RightTest"]);
    for content in ["new", "edited"] {
        project.write("config/db/schema.sql", content);
        project.test(&command).passed().ran(BOTH);
    }
}

#[test]
fn line_numbers_can_count_for_every_test() {
    let (project, command) = sample();
    project.wrap("test --line-numbers", &command).passed();
    project.edit("src/main/java/app/Left.java", "package app;", "package app;\n");
    project.compile();
    project.wrap("test --line-numbers", &command).passed().ran(&["LeftTest"]);
}

#[test]
fn ignored_files_and_state_select_nothing() {
    let project = Project::compiled("junit4", "junit4", &["HaltingTest.java", "Cache.java"]);
    let command = project.junit(&["HaltingTest", "Cache$FillingTest", "Cache$ReadingTest"]);
    let flags = "test --ignore-files mischief --ignore-state app.Cache";
    project.write("mischief", "none");
    project.wrap(flags, &command).passed();
    project.write("mischief", "other");
    project.break_left();
    project.compile();
    project.wrap(flags, &command).passed().ran(&["FillingTest"]);
    // Records made with the exemptions are no good without them.
    project.test(&command).failed().ran(&["HaltingTest", "FillingTest", "ReadingTest"]);
}

#[test]
fn ekstazirc_is_honoured_as_windows_saves_it() {
    let (project, command) = sample();
    project
        .write(".ekstazirc", "\u{feff}root.dir = elsewhere \r\nselection.excludes: app.Ri\r\nhash.algorithm=MD5\r\n");
    project.test(&command).passed().ran(BOTH);
    project.test(&command).passed().ran(&["RightTest"]);
    assert!(project.path("elsewhere/sievert.db").exists() && !project.path(".sievert").exists());
    project.write(".ekstazirc", "root.dir=elsewhere\nselection.excludes=app.Ri\nforce.all=TRUE");
    project.test(&command).passed().ran(BOTH);
}

#[test]
fn ekstazirc_can_drop_dependencies_and_keep_old_ones() {
    let (project, command) = sample();
    project.write(".ekstazirc", "dependencies.ignored.paths=.*/Right\\\\.class\ndependencies.append=true");
    project.test(&command).passed();
    project.edit("src/test/java/app/LeftTest.java", "Left.value()", "1");
    project.edit("src/main/java/app/Right.java", "return 1", "return 2");
    project.compile();
    project.test(&command).passed().ran(&["LeftTest"]);
    project.test(&command).passed().ran(&[]);
    project.break_left();
    project.compile();
    project.test(&command).passed().ran(&["LeftTest"]);
}

#[test]
fn wrong_settings_are_refused_by_name() {
    for (file, content, message) in [
        ("sievert.toml", "[test]\nalways_run = []", "did you mean `always-run`?"),
        ("sievert.toml", "[test]\nrun-all-on = ['a[']", "`a[` of run-all-on is not a glob"),
        (".ekstazirc", "force.all=yes", "`force.all` of .ekstazirc must be true or false, not `yes`"),
        (".ekstazirc", "dependencies.nio.excludes=(", "must be a regular expression"),
        (".ekstazirc", "f\0o\0r\0", "save it as UTF-8"),
    ] {
        let project = Project::new("sample");
        project.write(file, content);
        project.sievert("test").exited(2).says(message);
    }
    Project::new("junit4").sievert("test").exited(2).says("found no Maven, Gradle or Ant build");
}
