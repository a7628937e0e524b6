//! A slow test program runs only its affected cases, where the others can share no state with them.

use crate::support::{Project, Run};

const LIBRARY: &str = "#include <stdlib.h>
static int level;
int add(int a) { return a + 3; }
int scale(int a) { return a * 10; }
int reset(void) { level = 0; return 1; }
int is_calm(void) { return level == 0 && !getenv(\"STORM\"); }
";
const CASES: [(&str, &str); 4] =
    [("resets", "reset()"), ("adds", "add(2) == 5"), ("scales", "scale(3) == 30"), ("calm", "is_calm()")];
const HEAD: &str =
    "#include <unistd.h>\n#ifdef __cplusplus\nextern \"C\"\n#endif\nint add(int), scale(int), reset(), is_calm();\n";

/// A project whose test program has passed once. In `case`, `NAME` and `CHECK_IT` stand for those of each case.
fn passed_once(file: &str, before: &str, case: &str, after: &str, flags: &str) -> Project {
    let cases = CASES
        .map(|(name, check)| case.replace("NAME", name).replace("CHECK_IT", &format!("(usleep(300000), {check})")));
    let makefile = format!(
        "t: lib.o test.o\n\tc++ -o t $^ {flags}\nlib.o: lib.c\n\tcc -c lib.c\ntest.o: {file}\n\tcc -c {file} {flags}\n"
    );
    let text = format!("{HEAD}{before}\n{}\n{after}\n", cases.join("\n"));
    let project = Project::with(&[("lib.c", LIBRARY), (file, &text), ("Makefile", &makefile)]);
    project.sievert("test --build make --test ./t").exits(0);
    project
}

/// Changes the library from what it was at first.
fn test_with(project: &Project, old: &str, new: &str) -> Run {
    assert!(LIBRARY.contains(old));
    project.write("lib.c", LIBRARY.replace(old, new));
    project.sievert("-vv test --build make --test ./t")
}

/// The first change has each case recorded, and the second runs only its own.
#[track_caller]
fn skips_cases(project: &Project) {
    let run = test_with(project, "a + 3", "a + a + 1").exits(0);
    assert!(run.stdout.contains("ran 4 of its cases"), "{}", run.stderr);
    let run = test_with(project, "a + 3", "a * a + 1").exits(0);
    assert!(run.stdout.contains("ran 1 of its cases, and skipped 3"), "{}", run.stderr);
}

#[test]
fn criterion_does_not_depend_on_the_program_that_it_reads() {
    let case = "Test(lib, NAME) { cr_assert(1); }";
    let project = passed_once("test.c", "#include <criterion/criterion.h>", case, "", "-lcriterion");
    test_with(&project, "a + 3", "a + a + 1").exits(0).prints("ran 0 tests");
}

#[test]
fn google_test_skips_no_case_that_a_change_could_make_fail() {
    let case = "TEST(Lib, NAME) { EXPECT_TRUE(CHECK_IT); }";
    let project = passed_once("test.cc", "#include <gtest/gtest.h>", case, "", "-lgtest -lgtest_main");
    skips_cases(&project);
    project.sievert("test --build make --test ./t").exits(0).prints("skipped 1");

    // Each of these passes every case alone, and fails the whole program in a case that does not run the change.
    for spoiler in ["level = 1; return a + 3", "setenv(\"STORM\", \"1\", 1); return a + 3"] {
        test_with(&project, "return a + 3", spoiler).exits(1).prints("[  FAILED  ] Lib.calm");
        test_with(&project, "a + 3", "a + 3").exits(0);
    }
    test_with(&project, "a * 10", "a * 11").exits(1).prints("[  FAILED  ] Lib.scales");
    test_with(&project, "a + 3", "a + 3").exits(0);

    project.write("lib.c", LIBRARY.replace("a + 3", "a + a / 2 + 2"));
    project.sievert("test --build make --test ./t --whole-programs").exits(0).prints("[  PASSED  ] 4 tests");
}

#[test]
fn catch2_skips_cases() {
    let case = "TEST_CASE(\"NAME\") { REQUIRE(CHECK_IT); }";
    skips_cases(&passed_once("test.cc", "#include <catch2/catch.hpp>", case, "", "-lCatch2WithMain"));
}

#[test]
fn doctest_skips_cases() {
    let before = "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>";
    skips_cases(&passed_once("test.cc", before, "TEST_CASE(\"NAME\") { REQUIRE(CHECK_IT); }", "", ""));
}

#[test]
fn boost_test_skips_cases() {
    let before = "#define BOOST_TEST_MODULE lib\n#define BOOST_TEST_DYN_LINK\n#include <boost/test/unit_test.hpp>";
    // Boost is slow to start, and cases run apart only if they take longer than that.
    let case = "BOOST_AUTO_TEST_CASE(NAME) { usleep(700000); BOOST_CHECK(CHECK_IT); }";
    skips_cases(&passed_once("test.cc", before, case, "", "-lboost_unit_test_framework"));
}

#[test]
fn glib_skips_cases() {
    let add = CASES.map(|(name, _)| format!("g_test_add_func(\"/{name}\", {name});")).concat();
    let main = format!(
        "int main(int count, char **words) {{ g_test_init(&count, &words, NULL); {add} return g_test_run(); }}"
    );
    let case = "static void NAME(void) { g_assert_true(CHECK_IT); }";
    skips_cases(&passed_once("test.c", "#include <glib.h>", case, &main, "$$(pkgconf --cflags --libs glib-2.0)"));
}
