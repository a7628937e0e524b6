//! What a finding becomes, in the cases that `tests/selection/random_files.rs` cannot make or tell apart.

use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use super::*;

struct Run {
    root: TempDir,
    changes: FileChanges,
}

impl Run {
    fn new() -> Self {
        Self { root: tempfile::tempdir().unwrap(), changes: FileChanges::default() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str) -> Found {
        fs::write(self.path(name), "text").unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o644)).unwrap();
        Found::at(&self.path(name)).unwrap()
    }

    fn note(&mut self, change: Change, name: &str, before: Found, by: Caller, test: &str) {
        self.changes.note(change, &self.path(name), before, by, &[test.into()].into());
    }

    fn dependencies(&self, access: FileAccess, name: &str, found: Found, by: Caller) -> Vec<Dependency> {
        let files = Files {
            root: self.root.path(),
            started: SystemTime::now() + Duration::from_secs(60),
            ignored: Vec::new(),
            ignored_names: &sievert_model::glob::from_the_start(&["*.log"], "").unwrap(),
            class_path: Trees::default(),
            changes: &self.changes,
        };
        files.dependencies(&Finding { access, path: self.path(name), found, by })
    }

    fn kinds(&self, access: FileAccess, name: &str, found: Found, by: Caller) -> Vec<Kind> {
        self.dependencies(access, name, found, by).iter().map(|dependency| dependency.kind).collect()
    }

    /// The changes of other tests that a look at `name` by `test` shows.
    fn met(&self, access: FileAccess, name: &str, test: &str) -> Vec<PathBuf> {
        let origin = self.changes.origin(access, &self.path(name), Found::Absent, &[test.into()].into());
        origin.changed.into_iter().filter(|(_, by_another)| *by_another).map(|(path, _)| path).collect()
    }
}

#[test]
fn a_tests_own_output_is_an_input_only_if_it_would_notice_it() {
    let mut run = Run::new();
    run.write("out");
    run.note(Change::Emptied, "out", Found::Absent, Caller::Test, "A");
    assert_eq!(run.kinds(FileAccess::Replace, "out", Found::Absent, Caller::Test), [Kind::Output]);
    assert_eq!(run.kinds(FileAccess::Look, "out", Found::Absent, Caller::Test), [Kind::Absence]);
}

#[test]
fn a_report_is_no_input_but_configuration_that_a_test_rewrites_is() {
    let mut run = Run::new();
    let found = run.write("report");
    run.note(Change::Emptied, "report", found.clone(), Caller::Framework, "A");
    assert_eq!(run.kinds(FileAccess::Look, "report", found, Caller::Framework), []);

    let found = run.write("settings");
    run.note(Change::Emptied, "settings", found.clone(), Caller::Test, "A");
    assert_eq!(run.kinds(FileAccess::Read, "settings", found, Caller::Setup), [Kind::Untraced]);
}

#[test]
fn an_ignored_file_makes_no_test_always_run() {
    let run = Run::new();
    let found = Found::File { mode: 0o644, size: 0 };
    for (name, expected) in [("grows.log", &[][..]), ("grows.txt", &[Kind::Untraced])] {
        run.write(name);
        assert_eq!(run.kinds(FileAccess::Measure, name, found.clone(), Caller::Test), expected);
    }
}

#[test]
fn a_path_that_cannot_be_looked_at_makes_the_test_always_run() {
    // No system call takes a name with a zero byte, which stands here for any error but "nothing is there".
    let run = Run::new();
    for found in [Found::Absent, Found::Present, Found::Folder { mode: 0o755 }] {
        let dependencies = run.dependencies(FileAccess::Look, "a\0b", found, Caller::Test);
        assert!(matches!(&dependencies[..], [it] if it.kind == Kind::Untraced && it.name.contains("cannot be read")));
    }
    assert!(changed_since(&run.path("a\0b"), SystemTime::now()));
}

#[test]
fn a_test_meets_what_others_have_left_and_not_what_they_cleared_away() {
    let mut run = Run::new();
    let file = Found::File { mode: 0o644, size: 0 };
    run.note(Change::Made, "tidy", Found::Absent, Caller::Test, "A");
    run.note(Change::Removed, "tidy", file.clone(), Caller::Test, "A");
    run.note(Change::Made, "left", Found::Absent, Caller::Test, "A");
    run.note(Change::Emptied, "left/inner", Found::Absent, Caller::Test, "B");
    run.note(Change::Made, "passed", Found::Absent, Caller::Test, "A");
    run.note(Change::Removed, "passed", file, Caller::Test, "B");

    let [left, inner, passed] = ["left", "left/inner", "passed"].map(|name| run.path(name));
    assert_eq!(run.met(FileAccess::Look, "tidy", "C"), [""; 0].map(PathBuf::from));
    assert_eq!(run.met(FileAccess::List, "", "C"), [left.clone(), passed]);
    assert_eq!(run.met(FileAccess::Read, "left/inner", "C"), [left.clone(), inner.clone()]);
    assert_eq!(run.met(FileAccess::Move, "left", "A"), [inner]);
    assert_eq!(run.met(FileAccess::Replace, "left/inner", "C"), [left]);
}
