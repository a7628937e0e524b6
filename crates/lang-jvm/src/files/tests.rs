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

    fn note(&mut self, change: PathChange, name: &str, before: Found, by: CallerKind, test: &str) {
        self.changes.note(change, &self.path(name), before, by, &[test.into()].into());
    }

    fn dependencies(&self, access: FileAccess, name: &str, found: Found, by: CallerKind) -> Vec<Dependency> {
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

    fn kinds(&self, access: FileAccess, name: &str, found: Found, by: CallerKind) -> Vec<DependencyKind> {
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
    run.note(PathChange::Emptied, "out", Found::Absent, CallerKind::Test, "A");
    assert_eq!(run.kinds(FileAccess::Replace, "out", Found::Absent, CallerKind::Test), [DependencyKind::Output]);
    assert_eq!(run.kinds(FileAccess::Look, "out", Found::Absent, CallerKind::Test), [DependencyKind::Absence]);
}

#[test]
fn a_report_is_no_input_but_configuration_that_a_test_rewrites_is() {
    let mut run = Run::new();
    let found = run.write("report");
    run.note(PathChange::Emptied, "report", found.clone(), CallerKind::Framework, "A");
    assert_eq!(run.kinds(FileAccess::Look, "report", found, CallerKind::Framework), []);

    let found = run.write("settings");
    run.note(PathChange::Emptied, "settings", found.clone(), CallerKind::Test, "A");
    assert_eq!(run.kinds(FileAccess::Read, "settings", found, CallerKind::Setup), [DependencyKind::Untraced]);
}

#[test]
fn an_ignored_file_makes_no_test_always_run() {
    let run = Run::new();
    let found = Found::File { mode: 0o644, size: 0 };
    for (name, expected) in [("grows.log", &[][..]), ("grows.txt", &[DependencyKind::Untraced])] {
        run.write(name);
        assert_eq!(run.kinds(FileAccess::Measure, name, found.clone(), CallerKind::Test), expected);
    }
}

#[test]
fn a_path_that_cannot_be_looked_at_makes_the_test_always_run() {
    // No system call takes a name with a zero byte, which stands here for any error but "nothing is there".
    let run = Run::new();
    for found in [Found::Absent, Found::Present, Found::Folder { mode: 0o755 }] {
        let dependencies = run.dependencies(FileAccess::Look, "a\0b", found, CallerKind::Test);
        assert!(
            matches!(&dependencies[..], [it] if it.kind == DependencyKind::Untraced && it.name.contains("cannot be read"))
        );
    }
    assert!(changed_since(&run.path("a\0b"), SystemTime::now()));
}

#[test]
fn a_test_meets_what_others_have_left_and_not_what_they_cleared_away() {
    let mut run = Run::new();
    let file = Found::File { mode: 0o644, size: 0 };
    run.note(PathChange::Made, "tidy", Found::Absent, CallerKind::Test, "A");
    run.note(PathChange::Removed, "tidy", file.clone(), CallerKind::Test, "A");
    run.note(PathChange::Made, "left", Found::Absent, CallerKind::Test, "A");
    run.note(PathChange::Emptied, "left/inner", Found::Absent, CallerKind::Test, "B");
    run.note(PathChange::Made, "passed", Found::Absent, CallerKind::Test, "A");
    run.note(PathChange::Removed, "passed", file, CallerKind::Test, "B");

    let [left, inner, passed] = ["left", "left/inner", "passed"].map(|name| run.path(name));
    assert_eq!(run.met(FileAccess::Look, "tidy", "C"), [""; 0].map(PathBuf::from));
    assert_eq!(run.met(FileAccess::List, "", "C"), [left.clone(), passed]);
    assert_eq!(run.met(FileAccess::Read, "left/inner", "C"), [left.clone(), inner.clone()]);
    assert_eq!(run.met(FileAccess::Move, "left", "A"), [inner]);
    assert_eq!(run.met(FileAccess::Replace, "left/inner", "C"), [left]);
}
