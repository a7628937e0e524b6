//! Each framework's own listing and filter split its slow test program.

use crate::support::Project;

/// Each function has a case of its own, and only `unchecked` is called for nothing.
pub const LIBRARY: &str = "int add(int a) { return a + 3; }\nint scale(int a) { return a * 10; }\n\
                           int halve(int a) { return a / 2; }\nint unchecked(int a) { return a - 4; }\n";
/// What each case asserts. It also sleeps, which makes the program worth splitting.
pub const CHECKS: [(&str, &str); 4] = [
    ("add", "add(2) == 5"),
    ("scale", "scale(3) == 30"),
    ("halve", "halve(9) == 4"),
    ("unchecked", "unchecked(9) != 1234"),
];
pub const DECLARATIONS: &str = "#include <unistd.h>\n#ifdef __cplusplus\nextern \"C\"\n#endif\n\
                                int add(int), scale(int), halve(int), unchecked(int);\n";
pub const SLEEP: &str = "usleep(150000);";

/// In `text`, puts each case's name for `NAME`, and its statements for `BODY`. `assertion` is the framework's.
fn for_each_case(text: &str, assertion: &str) -> String {
    let case = |(name, check): &(&str, &str)| {
        text.replace("NAME", name).replace("BODY", &format!("{SLEEP} {assertion}({check});")) + "\n"
    };
    CHECKS.iter().map(case).collect()
}

/// Runs `sievert mutate` with `flags`, which must split a test by `means`. `case` has `NAME` for a function's name.
#[track_caller]
pub fn is_split(project: &Project, flags: &str, means: &str, case: &str) {
    project
        .sievert(&format!("mutate --operators OAAN {flags}"))
        .exits(0)
        .says(&format!("split into 4 parts, by {means}"));
    let mutants = project.mutants("");
    assert_eq!(mutants.len(), 16);
    for mutant in mutants {
        if mutant.function == "unchecked" {
            assert_eq!(mutant.status, "survived", "{mutant:?}");
        } else {
            assert_eq!(mutant.killed_in, [case.replace("NAME", &mutant.function)], "{mutant:?}");
        }
    }
}

/// The test program is compiled only once, outside the project.
#[track_caller]
fn program_is_split(file: &str, text: &str, package_flags: &str, means: &str, case: &str) {
    let project = Project::with(&[("lib.c", LIBRARY)]);
    project.write(&format!("../{file}"), format!("{DECLARATIONS}{text}"));
    let package_flags = project.shell(&format!("echo {package_flags}")).exits(0).stdout;
    project.shell(&format!("cd .. && cc -c {file} -o test.o {package_flags}")).exits(0);
    let object = project.root.with_file_name("test.o");
    let build = format!("cc -c lib.c && c++ -o t lib.o {} {}", object.display(), package_flags.trim());
    is_split(&project, &format!("lib.c --build '{build}' --test ./t"), means, case);
}

#[test]
fn google_test() {
    let text = format!("#include <gtest/gtest.h>\n{}", for_each_case("TEST(Lib, NAME) { BODY }", "EXPECT_TRUE"));
    program_is_split("test.cc", &text, "-lgtest -lgtest_main", "GoogleTest", "Lib.NAME");
}

#[test]
fn catch2() {
    let cases = for_each_case(r#"TEST_CASE("-NAME, [and] \"more\"") { BODY }"#, "REQUIRE");
    let text = format!("#include <catch2/catch.hpp>\n{cases}");
    program_is_split("test.cc", &text, "-lCatch2WithMain", "Catch2", r#"-NAME, [and] "more""#);
}

#[test]
fn doctest() {
    let cases = for_each_case(r#"TEST_CASE("NAME, and more") { BODY }"#, "CHECK");
    let text = format!("#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>\n{cases}");
    program_is_split("test.cc", &text, "", "doctest", "NAME, and more");
}

#[test]
fn boost_test() {
    let head = "#define BOOST_TEST_MODULE lib\n#define BOOST_TEST_DYN_LINK\n#include <boost/test/unit_test.hpp>\n";
    let cases = for_each_case("BOOST_AUTO_TEST_CASE(of_NAME) { BODY }", "BOOST_CHECK");
    let text = format!("{head}BOOST_AUTO_TEST_SUITE(lib)\n{cases}BOOST_AUTO_TEST_SUITE_END()\n");
    program_is_split("test.cc", &text, "-lboost_unit_test_framework", "Boost.Test", "lib/of_NAME");
}

#[test]
fn cmocka() {
    let head = ["stdarg", "stddef", "stdint", "setjmp", "cmocka"].map(|name| format!("#include <{name}.h>\n")).concat();
    let cases = for_each_case("static void of_NAME(void **state) { BODY }", "assert_true");
    let table = for_each_case("cmocka_unit_test(of_NAME),", "");
    let main = format!(
        "int main() {{ const struct CMUnitTest all[] = {{ {table} }}; return cmocka_run_group_tests(all, 0, 0); }}"
    );
    // Sievert's runtime must not call what the program mocks.
    let mock = "char *__wrap_getenv(const char *name) { _exit(9); }\n";
    let text = format!("{head}{mock}{cases}{main}");
    program_is_split("test.c", &text, "-lcmocka -Wl,--wrap=getenv", "CMocka", "of_NAME");
}

#[test]
fn check() {
    let cases = for_each_case("START_TEST(of_NAME) { BODY } END_TEST", "ck_assert");
    let add = for_each_case(
        r#"group = tcase_create("NAME"); tcase_add_test(group, of_NAME); suite_add_tcase(suite, group);"#,
        "",
    );
    let run = "SRunner *runner = srunner_create(suite); srunner_run_all(runner, CK_NORMAL); return srunner_ntests_failed(runner);";
    let text = format!(
        "#include <check.h>\n{cases}int main() {{ Suite *suite = suite_create(\"lib\"); TCase *group; {add}{run} }}"
    );
    program_is_split("test.c", &text, "$(pkgconf --cflags --libs check)", "Check", "of_NAME");
}

#[test]
fn criterion() {
    let text = format!("#include <criterion/criterion.h>\n{}", for_each_case("Test(lib, NAME) { BODY }", "cr_assert"));
    // Its cases would otherwise run side by side, and the whole be quick.
    let text = text.replace(SLEEP, "usleep(300000);");
    program_is_split("test.c", &text, "-lcriterion", "Criterion", "lib::NAME");
}

#[test]
fn glib() {
    let cases = for_each_case("static void of_NAME(void) { BODY }", "g_assert_true");
    let add = for_each_case(r#"g_test_add_func("/lib/NAME", of_NAME);"#, "");
    let main = format!(
        "int main(int count, char **words) {{ g_test_init(&count, &words, NULL); {add} return g_test_run(); }}"
    );
    let text = format!("#include <glib.h>\n{cases}{main}");
    program_is_split("test.c", &text, "$(pkgconf --cflags --libs glib-2.0)", "GLib", "/lib/NAME");
}
