//! A test whose input another test rewrites runs afterwards, and no fault on the way lets a test be skipped.

use crate::support::Project;
use crate::{EACH, NONE};

/// `a` copies the seed to the data that `b` checks, and then runs the script `fault`, which no test depends on.
fn recorded() -> Project {
    let a = "cmp -s seed data || cp seed data; sh fault";
    let project = Project::of_scripts(&[("a", a), ("b", "grep -q good data"), ("c", "true")]);
    project.shell("echo good | tee seed data; touch fault").exits(0);
    project.write("sievert.toml", "[test]\nignore-files = ['fault']\n");
    project.sievert(&format!("-j1 test {EACH}")).exits(0);
    assert_eq!(project.affected(EACH), NONE);
    project.write("seed", "bad");
    project
}

#[test]
fn a_rewritten_input_selects_its_readers_with_or_without_collecting() {
    for flags in ["", "--no-collect"] {
        assert_eq!(recorded().sievert(&format!("test {flags} {EACH}")).exits(1).ran(), ["a", "b"]);
    }
}

#[test]
fn a_fault_in_the_second_analysis_runs_the_skipped_tests() {
    let project = recorded();
    let newer_store = "import sqlite3; sqlite3.connect('.sievert/sievert.db').execute('pragma user_version=99')";
    project.write("fault", format!("/usr/bin/python3 -c \"{newer_store}\""));
    let run = project.sievert(&format!("-j1 test {EACH}")).exits(1);
    assert_eq!(run.says("running the skipped tests too").says("were not all recorded").ran(), ["a", "b", "c"]);
}

#[test]
fn a_test_that_ends_its_tracer_may_have_written_anything() {
    let project = recorded();
    project.write("fault", "kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat)");
    assert_eq!(project.sievert(&format!("test {EACH}")).exits(1).with_result(&["FAIL"]), ["a", "b"]);
}

#[test]
fn a_lost_trace_under_ctest_makes_its_test_run_again() {
    // The launcher's trace goes beside the test's temporary folder, so a folder of that name is in its way.
    let lists = r#"cmake_minimum_required(VERSION 3.22)
        project(p NONE)
        enable_testing()
        add_test(NAME a COMMAND sh -c "mkdir $(dirname $TMPDIR)/$(basename $TMPDIR .tmp).trace")
        add_test(b true)"#;
    let project = Project::with(&[("CMakeLists.txt", lists)]);
    project.sievert("test").exits(0).says("some tests could not be followed");
    assert_eq!(project.affected(""), ["a"]);
}

#[test]
fn a_link_that_leads_nowhere_is_still_a_test() {
    let project = Project::of_scripts(&[("a", "true")]);
    project.shell("ln -s gone tests/b.sh").exits(0);
    assert_eq!(project.sievert(&format!("test {EACH}")).exits(1).with_result(&["FAIL"]), ["b"]);
}

#[test]
fn a_test_that_took_longer_than_the_new_timeout_runs() {
    let project = Project::of_scripts(&[("slow", "sleep 0.3")]);
    project.sievert(&format!("test {EACH}")).exits(0);
    assert_eq!(project.affected(&format!("--timeout 600 {EACH}")), NONE);
    project.sievert(&format!("test --timeout 0.1 {EACH}")).exits(1);
}
