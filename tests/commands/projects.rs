//! Bare `sievert test` in CMake and Meson projects.

use crate::NONE;
use crate::support::Project;

const SOURCE: &str = "#include <stdio.h>
    #ifndef STATUS
    #define STATUS 0
    #endif
    static int a(void) { return 1 - 1; }
    static int b(void) { return STATUS; }
    int main(int argc, char **argv) { return *argv[1] == 'a' ? a() : *argv[1] == 'b' ? b() : *argv[1] == 's' ? 77 : 1; }";

#[test]
fn cmake_builds_in_the_store_with_the_users_options_and_keeps_ctests_rules() {
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\nadd_executable(t t.c)
        add_test(a t a)\nadd_test(b t b)\nadd_test(inverted t x)\nadd_test(skips t s)
        add_test(prepare sh -c \"cat ${CMAKE_SOURCE_DIR}/seed > prepared\")\nadd_test(uses grep -q good prepared)
        set_tests_properties(inverted PROPERTIES WILL_FAIL ON)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(prepare PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(uses PROPERTIES FIXTURES_REQUIRED f)
        file(GLOB cases RELATIVE ${CMAKE_SOURCE_DIR} *.case)
        foreach(case ${cases})\nadd_test(${case} true)\nendforeach()\n";
    let project = Project::with(&[("CMakeLists.txt", lists), ("t.c", SOURCE), ("seed", "good")]);
    let before = project.files();
    assert_eq!(project.sievert("test").exits(0).ran(), ["a", "b", "inverted", "skips", "prepare", "uses"]);
    assert_eq!(project.files(), before);
    assert_eq!(project.sievert("test").exits(0).ran(), NONE);

    project.write("new.case", "");
    project.write("seed", "bad");
    project.replace("t.c", "1 - 1", "2 - 1");
    assert_eq!(project.affected(""), ["a", "new.case", "prepare", "uses"]);
    project.write("seed", "good");
    project.replace("t.c", "2 - 1", "2 - ");
    project.sievert("test").exits(3).says("the project does not build");
    project.write("t.c", SOURCE);

    project.shell("cmake -B build -DCMAKE_C_FLAGS=-DSTATUS=1").exits(0);
    let run = project.sievert("test").exits(1);
    assert_eq!((run.ran(), run.with_result(&["FAIL"])), (vec!["new.case".into(), "b".into()], vec!["b".into()]));
    assert!(!project.root.join("build/t").exists());
}

#[test]
fn meson_selects_by_function_and_keeps_its_rules() {
    let build = "project('p', 'c')\nlib = static_library('l', 't.c')\nt = executable('t', link_with: lib)
        test('a', t, args: 'a')\ntest('b', t, args: 'b')\ntest('skips', t, args: 's')
        test('inverted', t, args: 'x', should_fail: true)\n";
    let project = Project::with(&[("meson.build", build), ("t.c", SOURCE)]);
    assert_eq!(project.sievert("test").exits(0).with_result(&["SKIP"]), ["skips"]);
    project.replace("t.c", "1 - 1", "2 - 1");
    assert_eq!(project.sievert("test").exits(1).ran(), ["a"]);
}
