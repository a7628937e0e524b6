//! A project of CMake or Meson is compiled once, unless a build without mutants is needed.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, Run, find};

const LIBRARY: &str = "int twice(int x) { return x + x; }\nint less(int x) { return x - 2; }\n";
const BUILDS_PLAIN: &str = "Building without mutants";

fn cmake_project(more: &str) -> Project {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(lib C)\nenable_testing()\nadd_library(lib STATIC lib.c)\n\
                 foreach(name twice less)\nadd_executable(test_${name} test_${name}.c)\n\
                 target_link_libraries(test_${name} lib)\nadd_test(${name} test_${name})\nendforeach()\n";
    Project::with(&[
        ("CMakeLists.txt", &format!("{lists}{more}")),
        ("lib.c", LIBRARY),
        ("test_twice.c", "int twice(int);\nint main(void) { return twice(3) != 6; }\n"),
        ("test_less.c", "int less(int);\nint main(void) { return less(7) != 5; }\n"),
    ])
}

/// Runs `sievert mutate` with a compiler that keeps a log. Returns also how often it has compiled `lib.c` so far.
fn mutate_and_count(project: &Project) -> (Run, usize) {
    let folder = project.root.with_file_name("tools");
    let compiler = folder.join("counting-gcc");
    if !compiler.exists() {
        project.write(
            "../tools/counting-gcc",
            format!("#!/bin/sh\necho \"$@\" >> {}/log\nexec gcc \"$@\"\n", folder.display()),
        );
        fs::set_permissions(&compiler, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = project.command(&format!("mutate --operators OAAN --writable {}", folder.display()));
    let run = Run::of(command.env("CC", compiler));
    let is_compile = |line: &&str| line.contains("lib.c.o") && line.contains(" -c ");
    (run, project.read("../tools/log").lines().filter(is_compile).count())
}

#[test]
fn each_version_is_compiled_once_and_a_broken_one_loses_nothing() {
    let project = cmake_project("");
    let (run, compiles) = mutate_and_count(&project);
    run.exits(0);
    assert_eq!(compiles, 1);
    assert_eq!(find(&project.mutants(""), "x - 2", "x + 2").killed_by, ["less"]);

    project.write("lib.c", LIBRARY.replace("x + x", "x * 2"));
    let (run, compiles) = mutate_and_count(&project);
    assert!(!run.exits(0).stderr.contains(BUILDS_PLAIN));
    assert_eq!(compiles, 2);
    let runs = &project.report()["runs"];
    assert!(runs["reused"].as_u64() > Some(0) && runs["executed"].as_u64() > Some(0), "{runs}");

    let before = project.mutants("");
    project.write("lib.c", LIBRARY.replace("x + x", "x +"));
    mutate_and_count(&project).0.exits(3).says("does not build before any mutation");
    assert_eq!(project.mutants(""), before);
}

#[test]
fn a_project_that_does_not_link_is_refused_even_with_no_mutant_to_run() {
    let project = cmake_project("");
    project.write("test_less.c", "int missing(void);\nint main(void) { return missing(); }\n");
    project.sievert("mutate --operators OAAN --percent 0").exits(3).says("does not build before any mutation");
}

#[test]
fn a_file_that_is_made_from_a_compiled_one_is_never_made_from_a_placeholder() {
    let copy = "add_custom_command(TARGET test_less POST_BUILD COMMAND cp test_less copied)\nadd_test(copied copied)\n";
    let project = cmake_project(copy);
    project.sievert("mutate --operators OAAN --skip-test less").exits(0);
    assert_eq!(find(&project.mutants(""), "x - 2", "x + 2").killed_by, ["copied"]);

    project.write("test_less.c", "int less(int);\nint main(void) { return less(7) < 5; }\n");
    project.sievert("mutate --operators OAAN --skip-test less").exits(0);
    assert_eq!(find(&project.mutants(""), "x - 2", "x + 2").status, "survived");
}

#[test]
fn a_project_that_only_make_can_build_gets_make() {
    let project = cmake_project("add_subdirectory(inner)\n");
    // Make compiles in the folder of each target, and Ninja at the top.
    let inner = "add_executable(test_inner test_inner.c)\ntarget_link_options(test_inner PRIVATE ../liblib.a)\n\
                 add_dependencies(test_inner lib)\nadd_test(inner test_inner)\n";
    project.write("inner/CMakeLists.txt", inner);
    project.write("inner/test_inner.c", "int main(void) { return 0; }\n");
    project.sievert("mutate --operators OAAN").exits(0).says("so make is tried too");
    assert_eq!(find(&project.mutants(""), "x - 2", "x + 2").killed_by, ["less"]);
}

#[test]
fn a_test_that_fails_is_explained_on_a_real_build() {
    let project = cmake_project("");
    project.write("test_less.c", "int less(int);\nint main(void) { return less(7) != 4; }\n");
    project.sievert("mutate --operators OAAN").exits(3).says(BUILDS_PLAIN).says("it fails in your own tree too");
}

#[test]
fn a_project_of_meson_is_built_once_too() {
    let project = cmake_project("");
    fs::remove_file(project.root.join("CMakeLists.txt")).unwrap();
    let build = "project('lib', 'c')\nlib = shared_library('lib', 'lib.c')\n\
                 test('less', executable('test_less', 'test_less.c', link_with: lib))\n";
    project.write("meson.build", build);
    let (run, compiles) = mutate_and_count(&project);
    run.exits(0);
    assert_eq!(compiles, 1);
    assert_eq!(find(&project.mutants(""), "x - 2", "x + 2").status, "killed");
}
