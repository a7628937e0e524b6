//! A kill is laid at the door of the cases that failed, and a run that is sure to fail is stopped.

use std::fs;

use crate::support::{Mutant, Project, find};

const LIBRARY: &str = "int add(int a) { return a + 3; }\nint scale(int a) { return 60 / (a - 1); }\n";

fn killed_in<'a>(mutants: &'a [Mutant], original: &str, replacement: &str) -> &'a [String] {
    &find(mutants, original, replacement).killed_in
}

#[test]
fn the_cases_of_google_test_are_named_in_every_engine_and_outlast_a_merge() {
    let test = "#include <gtest/gtest.h>\nextern \"C\" int add(int), scale(int);\n\
                TEST(Lib, Adds) { EXPECT_EQ(add(2), 5); }\nTEST(Lib, Scales) { EXPECT_EQ(scale(3), 30); }\n";
    let project = Project::with(&[("lib.c", LIBRARY), ("test.cc", test)]);
    project.shell("c++ -c test.cc -o ../test.o").exits(0);
    let object = project.root.with_file_name("test.o");
    let build = format!("cc -c lib.c && c++ -o t lib.o {} -lgtest -lgtest_main", object.display());
    let flags = format!("lib.c --operators OAAN --build '{build}' --test ./t");

    let (default, rebuilt) = project.mutate_both_ways(&flags);
    for mutants in [&default, &rebuilt] {
        assert_eq!(killed_in(mutants, "a + 3", "a - 3"), ["Lib.Adds"]);
        assert_eq!(killed_in(mutants, "a - 1", "a + 1"), ["Lib.Scales"]);
        let crash = find(mutants, "a - 1", "a % 1");
        assert_eq!(crash.cause.as_deref(), Some("crash"));
        assert_eq!(crash.killed_in, ["Lib.Scales"]);
    }
    let id = &find(&default, "a + 3", "a - 3").id;
    project.sievert(&format!("mutant show {id}")).exits(0).prints("killed by ./t (exit) in Lib.Adds");

    project.sievert(&format!("mutate {flags} --shard 1/1 --export ../part")).exits(0);
    project.sievert("merge ../part --store ../merged").exits(0);
    assert_eq!(project.mutants("--store ../merged"), default);
}

#[test]
fn the_prerequisite_of_make_check_that_failed_is_named() {
    let makefile = "all: t\nt: test.c lib.c\n\t$(CC) -o t test.c lib.c\ncheck: sums scales\n\
                    sums: t\n\t./t\nscales: t\n\t./t scale\n";
    let test = "int add(int), scale(int);\nint main(int count, char **_) { return count > 1 ? scale(3) != 30 : add(2) != 5; }\n";
    let project = Project::with(&[("lib.c", LIBRARY), ("test.c", test), ("Makefile", makefile)]);
    let mutants = project.mutate("--operators OAAN");
    assert_eq!(find(&mutants, "a + 3", "a - 3").killed_by, ["make check"]);
    assert_eq!(killed_in(&mutants, "a + 3", "a - 3"), ["sums"]);
    assert_eq!(killed_in(&mutants, "a - 1", "a + 1"), ["scales"]);
}

/// It prints as Unity does, drops the result of `optional`, and notes each run that gets past its slow end.
const SLOW_RUNNER: &str = r#"#include <stdio.h>
#include <unistd.h>
int add(int), scale(int);
static int check(const char *name, int holds)
{
    printf("test.c:1:%s:%s\n", name, holds ? "PASS" : "FAIL");
    fflush(stdout);
    return !holds;
}
int main(int count, char **words)
{
    int failed = check("sums", add(2) == 5);
    int optional = check("optional", scale(3) == 30);
    usleep(failed ? 2000000 : 150000);
    fprintf(fopen(words[1], "a"), "%d\n", failed);
    return failed;
}
"#;

#[test]
fn a_run_is_stopped_only_at_a_failure_that_has_failed_the_test_before() {
    let library = "int add(int a) { return a + 3; }\nint scale(int a) { return a * 10; }\n";
    let project = Project::with(&[("lib.c", library), ("test.c", SLOW_RUNNER)]);
    let outside = project.root.with_file_name("ends");
    fs::create_dir(&outside).unwrap();
    let ends = outside.join("log");
    let flags = format!(
        "-j 1 --operators OAAN --build 'cc -o t test.c lib.c' --test './t {}' --writable {}",
        ends.display(),
        outside.display()
    );
    let mutants = project.mutate(&flags);
    let (sums, optional): (Vec<&Mutant>, Vec<&Mutant>) = mutants.iter().partition(|mutant| mutant.function == "add");
    assert_eq!(sums.len(), 4);
    assert!(sums.iter().all(|mutant| mutant.cause.as_deref() == Some("exit") && mutant.killed_in == ["sums"]));
    assert!(optional.len() == 4 && optional.iter().all(|mutant| mutant.status == "survived"), "{optional:#?}");

    // The first kill and its repetition are the evidence.
    let failed_at_the_end = fs::read_to_string(&ends).unwrap().lines().filter(|line| *line == "1").count();
    assert_eq!(failed_at_the_end, 2);
}
