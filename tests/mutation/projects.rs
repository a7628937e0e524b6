//! Build systems are found without settings, and tests reach the code in every usual way.

use crate::support::{Mutant, Project, find};

/// One library whose every function is checked by one kind of test, with files for each build system.
fn library(system: &str) -> Project {
    let project = Project::copy_of("tests/mutation/fixtures/library");
    project.add(&format!("tests/mutation/fixtures/systems/{system}"));
    project
}

/// The tests that kill `n + 3` made `n - 3` in `function`.
fn killers<'a>(mutants: &'a [Mutant], function: &str) -> Vec<&'a str> {
    let mutant = mutants.iter().find(|mutant| mutant.function == function && mutant.replacement == "n - 3");
    mutant.unwrap_or_else(|| panic!("{function} in {mutants:#?}")).killed_by.iter().map(String::as_str).collect()
}

fn mutate(project: &Project, flags: &str) -> Vec<Mutant> {
    let before = project.files();
    let run = project.sievert(&format!("mutate --operators OAAN {flags}")).exits(0);
    assert!(!run.stderr.contains("one by one") && !run.stderr.contains("warning"), "{}", run.stderr);
    assert_eq!(project.files(), before);
    project.mutants("")
}

#[test]
fn ctest_tests_run_alone_with_their_properties() {
    let project = library("cmake");
    let mutants = mutate(&project, "");
    for name in [
        "plain",
        "will_fail",
        "pass_pattern",
        "fail_pattern",
        "folder_and_environment",
        "fixture",
        "script",
        "shared",
        "loaded",
        "included",
        "inlined",
        "from_cpp",
    ] {
        assert_eq!(killers(&mutants, name), [name]);
    }
    // A test that a mutant makes skip has not failed.
    assert_eq!(killers(&mutants, "skip"), [""; 0]);
    assert!(mutants.iter().filter(|mutant| mutant.function == "disabled").all(|mutant| mutant.status == "uncovered"));
    assert!(mutants.iter().all(|mutant| mutant.file.starts_with("src/")));
    project.sievert("report").prints("that skip themselves: always_skips");
    assert_eq!(mutate(&project, "--isolation copies --session copies").len(), mutants.len());
    assert_eq!(project.mutants("--session copies"), mutants);
}

#[test]
fn the_options_of_the_users_cmake_build_are_used_and_its_folder_is_not_touched() {
    let project = Project::copy_of("examples/ring-buffer");
    project
        .write("src/ring.c", project.read("src/ring.c") + "#ifdef EXTRA\nint extra(int n) { return n + 3; }\n#endif\n");
    project
        .shell(
            "cmake -B out -G Ninja -DCMAKE_C_COMPILER=/usr/bin/clang-19 -DCMAKE_C_FLAGS=-DEXTRA && cmake --build out",
        )
        .exits(0);
    assert_eq!(find(&mutate(&project, ""), "n + 3", "n - 3").status, "uncovered");
}

#[test]
fn the_engines_agree_on_the_example() {
    let project = Project::copy_of("examples/ring-buffer");
    let mutants = project.mutate_checked("--operators Oido,OCNG,OLLN");
    assert_eq!(find(&mutants, "ring->count++", "ring->count--").status, "killed");
}

#[test]
fn meson_tests_run_alone_with_their_properties() {
    let mutants = mutate(&library("meson"), "");
    for name in ["plain", "will_fail", "folder_and_environment", "tap"] {
        assert_eq!(killers(&mutants, name), [name]);
    }
    assert_eq!(killers(&mutants, "skip"), [""; 0]);
}

#[test]
fn autotools_with_libtool() {
    let mutants = mutate(&library("autotools"), "");
    assert_eq!((killers(&mutants, "script"), killers(&mutants, "plain")), (vec!["make check"], vec![]));
}

#[test]
fn make_with_stale_objects_missing_dependencies_and_a_stamp_file() {
    let project = library("make");
    project.shell("make && make check").exits(0);
    let mutants = mutate(&project, "--function plain,inlined");
    assert_eq!((killers(&mutants, "plain"), killers(&mutants, "inlined")), (vec!["make check"], vec!["make check"]));
    assert_eq!(project.mutate_checked("--operators OAAN --function plain,inlined"), mutants);
}

#[test]
fn a_mutant_that_runs_during_the_build_is_built_alone() {
    let project = Project::with(&[
        ("lib.c", "int at_build(int n) { return n + 3; }\nint at_test(int n) { return n + 3; }\n"),
        (
            "test_gen.c",
            "#include <stdio.h>\nint at_build(int);\nint main(void) { printf(\"#define VALUE %d\\n\", at_build(4)); }\n",
        ),
        (
            "test.c",
            "#include \"value.h\"\nint at_test(int);\nint main(void) { return VALUE != 7 || at_test(4) != 7; }\n",
        ),
    ]);
    let arguments = "--build 'cc test_gen.c lib.c -o gen && ./gen > value.h && cc test.c lib.c -o prog' --test ./prog --operators OAAN";
    project.sievert(&format!("mutate {arguments}")).exits(0).says("4 mutants one by one");
    assert!(project.mutants("").iter().all(|mutant| mutant.status == "killed"));
}

#[test]
fn tests_that_clear_their_environment_or_name_the_project_by_its_path_still_meet_the_mutants() {
    let project = Project::with(&[("prog.c", crate::ADD)]);
    let build = format!("/usr/bin/cc -static {}/prog.c -o prog", project.root.display());
    for test in ["env -i ./prog".to_owned(), format!("{}/prog", project.root.display())] {
        assert!(
            project
                .mutate(&format!("--build '{build}' --test '{test}' --operators OAAN"))
                .iter()
                .all(|mutant| mutant.status == "killed")
        );
    }
}

#[test]
fn a_test_that_the_schema_disturbs_gets_its_mutants_built_alone() {
    let project = Project::with(&[("prog.c", crate::ADD)]);
    let arguments = "mutate --build 'cc prog.c -o prog' --test './prog && test $(wc -l < prog.c) = 2' --operators OAAN";
    project.sievert(arguments).exits(0).says("behave otherwise").prints("4 killed");
}
