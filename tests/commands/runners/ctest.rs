//! What CTest reads beside a test's properties, and the ways in which it fails a test that has not failed.

use super::{VARIANT, killers};
use crate::NONE;
use crate::support::Project;

const MAIN: &str = "#include <stdlib.h>\nint variant(int);
    int main(int n, char **v) { return variant(n) ? 1 : n > 1 ? system(v[1]) != 0 : 0; }\n";
const PROGRAM: &str = "enable_language(C)\nadd_executable(t main.c variant.c)\n";

/// With no compiler to look for, it is configured in no time.
fn project(lines: &str) -> Project {
    let lists = format!("cmake_minimum_required(VERSION 3.22)\nproject(p NONE)\nenable_testing()\n{lines}\n");
    Project::with(&[("CMakeLists.txt", &lists), ("main.c", MAIN), ("variant.c", VARIANT)])
}

#[test]
fn a_test_that_cannot_start_fails_even_if_it_should() {
    let project = project(
        r#"add_test(missing no-such-program)
        add_test(forbidden ${CMAKE_SOURCE_DIR}/main.c)
        add_test(no_folder false)
        add_test(no_file false)
        set_tests_properties(no_folder PROPERTIES WORKING_DIRECTORY /no/such/folder)
        set_tests_properties(no_file PROPERTIES REQUIRED_FILES /no/such/file)
        set_tests_properties(missing forbidden no_folder no_file PROPERTIES WILL_FAIL ON)
        add_test(status sh -c "echo '1/1 Test #5: status ...   Passed    0.00 sec'; exit 3")"#,
    );
    let run = crate::support::Run::of(project.command("test").env("CTEST_OUTPUT_ON_FAILURE", "1")).exits(1);
    assert_eq!(run.with_result(&["FAIL"]), ["missing", "forbidden", "no_folder", "no_file", "status"]);
    run.prints("Unable to find required file").prints("s): exit status 3\n1/1 Test #5");
}

#[test]
fn arguments_names_and_output_pass_through_unchanged() {
    let project = project(
        r#"add_test(NAME "odd $name @a@" COMMAND printf "<%s>" "a\;b" "" [[${x} \ "]] "[")
        add_subdirectory(one)
        add_subdirectory(two)
        file(WRITE ${CMAKE_BINARY_DIR}/more.cmake [[add_test(included pwd -P)]])
        set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES more.cmake)"#,
    );
    for folder in ["one", "two"] {
        project.write(&format!("{folder}/CMakeLists.txt"), "add_test(twin cat ${CMAKE_CURRENT_SOURCE_DIR}/data)");
        project.write(&format!("{folder}/data"), folder);
    }
    let run = project.sievert("test").exits(0).prints("/.sievert/c/build\n");
    assert_eq!(run.ran(), ["included", "odd $name @a@", "twin", "twin #2"]);
    let printed = project.shell("ctest --test-dir .sievert/c/build -V -R odd | sed -n 's/^2: </</p'").stdout;
    assert!(printed.contains("${x}"));
    run.prints(&printed);
    project.write("two/data", "changed");
    assert_eq!(project.sievert("test").exits(0).prints("changed\n").ran(), ["twin #2"]);
}

#[test]
fn a_relative_folder_leads_from_the_build_folder() {
    let project = project(
        r#"add_test(NAME here COMMAND sh -c "echo here: $PWD." WORKING_DIRECTORY .)
        add_test(NAME above COMMAND grep -q good data WORKING_DIRECTORY ../../..)"#,
    );
    project.write("data", "good");
    project.sievert("test").exits(0).prints("/.sievert/c/build.");
    project.write("data", "bad");
    assert_eq!(project.sievert("test").exits(1).ran(), ["above"]);
}

#[test]
fn a_fixture_runs_once_and_its_tests_depend_on_what_it_reads() {
    let project = project(
        r#"add_test(prepare sh -c "mkdir db && cp ${CMAKE_SOURCE_DIR}/seed db/rows")
        add_test(a sh -c "grep -q good db/rows && . ${CMAKE_SOURCE_DIR}/a.sh")
        add_test(b sh -c "grep -q good db/rows")
        add_test(clean sh -c "rm db/rows && rmdir db")
        add_test(other true)
        set_tests_properties(prepare PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(a b PROPERTIES FIXTURES_REQUIRED f)
        set_tests_properties(clean PROPERTIES FIXTURES_CLEANUP f)"#,
    );
    project.write("seed", "good");
    project.write("a.sh", "true");
    assert_eq!(project.sievert("test").exits(0).ran(), ["prepare", "a", "b", "clean", "other"]);
    assert_eq!(project.affected(""), NONE);
    project.write("a.sh", ":");
    assert_eq!(project.affected(""), ["a", "clean", "prepare"]);
    assert_eq!(project.sievert("test").exits(0).ran(), ["prepare", "a", "clean"]);
    project.write("seed", "bad");
    // The quicker of `a` and `b` goes first.
    let mut failed = project.sievert("test").exits(1).with_result(&["FAIL"]);
    failed.sort();
    assert_eq!(failed, ["a", "b"]);
    project.write("seed", "good again");
    project.write("a.sh", "touch db/litter");
    assert_eq!(project.sievert("test").exits(1).with_result(&["FAIL"]), ["clean"]);
    let run = project.sievert("test").exits(1).prints("Failed test dependencies: prepare");
    let mut failed = run.with_result(&["FAIL"]);
    failed[1..3].sort();
    assert_eq!(failed, ["prepare", "a", "b", "clean"]);
}

#[test]
fn failures_go_first_and_the_flags_reach_ctest() {
    let project = project(
        r#"add_test(writer sh -c "cat ${CMAKE_SOURCE_DIR}/seed > copy")
        add_test(reader grep -q good copy)
        add_test(script sh ${CMAKE_SOURCE_DIR}/script.sh)"#,
    );
    project.write("seed", "good");
    project.write("script.sh", "exit 1");
    project.sievert("test").exits(1);
    let stopped = project.sievert("test --all --fail-fast --junit report.xml").exits(1).prints("left 2 for next time");
    assert_eq!(stopped.ran(), ["script"]);
    assert!(project.read("report.xml").contains(r#"<failure message="exit status 1"/>"#));
    project.write("script.sh", "setsid sleep 600 & echo $! > ../../../pid; sleep 600");
    project.sievert("test --timeout 2").exits(1).prints("stopped for running too long");
    assert!(!std::path::Path::new("/proc").join(project.read("pid").trim()).exists());

    project.write("script.sh", "true");
    project.sievert("test").exits(0);
    project.write("seed", "bad");
    assert_eq!(project.sievert("test --no-collect").exits(1).with_result(&["FAIL"]), ["reader"]);
}

#[test]
fn tests_run_side_by_side_when_asked() {
    let project = project(
        r#"add_test(a sh -c "touch a; until [ -e b ]; do sleep 0.02; done")
        add_test(b sh -c "touch b; until [ -e a ]; do sleep 0.02; done")"#,
    );
    project.sievert("-j2 test --timeout 60").exits(0);
}

#[test]
fn the_default_timeout_and_ctest_custom_are_part_of_each_record() {
    let project = project(
        r#"set(DART_TESTING_TIMEOUT 900 CACHE STRING "" FORCE)
        include(CTest)
        configure_file(custom.cmake CTestCustom.cmake COPYONLY)
        add_test(a sh -c "sleep $PAUSE")
        add_test(ignored false)"#,
    );
    let ignore = "set(CTEST_CUSTOM_TESTS_IGNORE ignored)\n";
    project.write("custom.cmake", format!("{ignore}set(ENV{{PAUSE}} 0)"));
    assert_eq!(project.sievert("test").exits(0).ran(), ["a"]);
    assert_eq!(project.affected(""), NONE);
    project.replace("CMakeLists.txt", "900", "1");
    assert_eq!(project.affected(""), ["a"]);
    project.write("custom.cmake", format!("{ignore}set(ENV{{PAUSE}} 600)"));
    project.sievert("test").exits(1).prints("stopped for running too long");

    project.replace("CMakeLists.txt", "TIMEOUT 1", "TIMEOUT 900");
    let around = "set(CTEST_CUSTOM_PRE_TEST \"touch before\")\nset(CTEST_CUSTOM_POST_TEST \"rm before absent\")";
    project.write("custom.cmake", format!("{ignore}set(ENV{{PAUSE}} 0)\n{around}"));
    for _ in 0..2 {
        assert_eq!(project.sievert("test").exits(1).says("CTest has failed, though no test has").ran(), ["a"]);
    }
    project.replace("custom.cmake", " absent", " ../build/CTestCustom.cmake -f");
    project.sievert("test").exits(0);
}

#[test]
fn a_preset_and_a_multi_config_generator_hold_in_both_commands() {
    let project = project(&format!(
        r#"{PROGRAM}
        add_test(NAME release COMMAND t "test $<CONFIG>-$BUILT-$TESTED = Release-ci-ci+")
        add_test(NAME only_debug CONFIGURATIONS Debug COMMAND false)
        add_test(NAME filtered COMMAND false)
        add_test(NAME after_match COMMAND t)
        set_tests_properties(after_match PROPERTIES TIMEOUT_AFTER_MATCH "1000;x")
        add_test(NAME wants_ctest COMMAND t "grep -qx ctest /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/comm")
        if(NOT "$ENV{{BUILT}}" STREQUAL ci)
            message(FATAL_ERROR "the preset's variables are missing")
        endif()"#
    ));
    project.write(
        "CMakePresets.json",
        r#"{"version": 3,
        "configurePresets": [
            {"name": "base", "hidden": true, "binaryDir": "out/${presetName}", "environment": {"BUILT": "${presetName}"}},
            {"name": "other", "inherits": "base"},
            {"name": "ci", "inherits": "base", "generator": "Ninja Multi-Config"}],
        "testPresets": [{"name": "ci", "configurePreset": "ci", "configuration": "Release",
            "environment": {"TESTED": "$env{BUILT}+"}, "filter": {"exclude": {"name": "filtered"}}}]}"#,
    );
    project.shell("cmake --preset ci && cmake --build out/ci --config Release && ctest --preset ci").exits(0);
    let run = project.sievert("test").exits(0).says("Using the test preset `ci`");
    assert_eq!(run.ran(), ["release", "after_match", "wants_ctest"]);
    project.replace("CMakePresets.json", "}+", "}-");
    assert_eq!(project.sievert("test").exits(1).with_result(&["FAIL"]), ["release"]);
    project.replace("CMakePresets.json", "}-", "}+");

    let run = project.sievert("mutate variant.c --operators OAAN --research").exits(0);
    run.says("`after_match`: it has the property TIMEOUT_AFTER_MATCH").says("`wants_ctest`: it ends otherwise");
    assert_eq!(killers(&project), ["after_match", "release", "wants_ctest"]);
}

#[test]
fn a_multi_config_generator_tests_the_configuration_that_is_built() {
    let project = project("add_test(NAME t COMMAND echo <$<CONFIG>>)");
    project.shell("cmake -B a-stale -G Ninja && cmake -B out -G 'Ninja Multi-Config'").exits(0);
    project.sievert("test --build-dir out").exits(0).prints("<Debug>");
    project.sievert("test --build 'cmake --build out --config Release'").exits(0).prints("<Release>");
}

#[test]
fn mutation_refuses_a_test_that_only_its_own_judge_would_pass() {
    let project = project(&format!(
        "{PROGRAM}add_test(NAME t COMMAND t)\nset_tests_properties(t PROPERTIES REQUIRED_FILES /no/such/file)"
    ));
    project.sievert("mutate variant.c --operators OAAN").exits(3).says("the test `t` fails");
}
