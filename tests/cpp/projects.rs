//! Whole projects: the example, those that mix C with C++, and the files that are passed over.

use crate::support::{Project, find};

#[test]
fn the_example_needs_no_flag_although_its_tests_are_off() {
    let project = Project::copy_of("examples/schedule");
    let before = project.files();
    project.sievert("mutate").exits(0).says("configured with -DSCHEDULE_BUILD_TESTS=ON");
    let mutants = project.mutants("");
    let boundary = find(&mutants, "moment < end", "moment <= end");
    assert_eq!((&*boundary.function, &*boundary.status), ("schedule::Interval::holds", "survived"));
    let pair = find(&mutants, "std::max(latest, booking.when.end)", "std::min(latest, booking.when.end)");
    assert_eq!(pair.killed_in, ["Room.ClosesAfterItsLastGuest"]);
    assert_eq!(project.files(), before);

    for format in ["text", "json", "html", "markdown", "csv", "sarif", "stryker", "junit", "pit"] {
        project.sievert(&format!("report --format {format} --output ../report")).exits(0);
        assert!(project.read("../report").contains("schedule.hpp"), "{format}");
    }
}

#[test]
fn a_precompiled_header_of_a_shared_library_is_mutated() {
    let build = "cmake_minimum_required(VERSION 3.16)\nproject(sums CXX)\nadd_library(sums SHARED sums.cpp)\n\
                 target_precompile_headers(sums PUBLIC sums.hpp)\nadd_executable(t test_sums.cpp)\n\
                 target_link_libraries(t sums)\nenable_testing()\nadd_test(t t)\n";
    let project = Project::with(&[
        ("CMakeLists.txt", build),
        ("sums.hpp", "#pragma once\ntemplate <typename T> T twice(T value) { return value + value; }\nint odd(int);\n"),
        ("sums.cpp", "#include \"sums.hpp\"\nint odd(int half) { return twice(half) | 1; }\n"),
        ("test_sums.cpp", "#include \"sums.hpp\"\nint main() { return odd(3) != 7; }\n"),
    ]);
    let mutants = project.mutate_checked("--operators OAAN");
    assert_eq!(find(&mutants, "value + value", "value * value").status, "killed");
}

#[test]
fn a_harness_beside_the_sources_is_test_code() {
    let project = Project::with(&[
        ("src/ab_testing/sums.cpp", "#include \"../../test_cards/one.hpp\"\nint twice(int n) { return one(n) * 2; }\n"),
        ("test_cards/one.hpp", "inline int one(int n) { return n * 1; }\n"),
        ("src/test_lib/harness.hpp", "inline int differs(int a, int b) { return a - b; }\nint status(int);\n"),
        ("src/test_lib/harness.cpp", "int status(int failures) { return failures * failures; }\n"),
        (
            "src/test_lib/main.cpp",
            "#include \"harness.hpp\"\nint twice(int);\nint main() { return status(differs(twice(3), 6)); }",
        ),
    ]);
    let mutants = project.mutate("--build 'g++ src/*/*.cpp -o t' --test ./t --operators OAAN");
    let mut functions: Vec<String> = mutants.into_iter().map(|mutant| mutant.function).collect();
    functions.dedup();
    assert_eq!(functions, ["twice", "one"]);
}

#[test]
fn a_source_that_is_compiled_under_two_names_has_one_sample() {
    for (ending, compiler) in [("c", "gcc"), ("cpp", "g++")] {
        let test = "#define sum other\n#include \"lib.EXT\"\n#undef sum\nint sum(int);\nint main() { return sum(1) != other(1); }";
        let project = Project::with(&[
            (&format!("lib.{ending}"), "int sum(int n) { return n + 2 + n * 3 + (n - 4) * 5; }\n"),
            (&format!("test_lib.{ending}"), &test.replace("EXT", ending)),
        ]);
        let flags = format!("--build '{compiler} lib.{ending} test_lib.{ending} -o t' --test ./t");
        let all = project.mutate(&flags);
        let run = project.sievert(&format!("mutate {flags} --percent 50 --session half")).exits(0);
        assert!(!run.stderr.contains("one by one"), "{}", run.stderr);
        let half = project.mutants("--session half");
        assert!(half.len() > 3 && half.iter().all(|drawn| all.iter().any(|mutant| mutant.id == drawn.id)));
    }
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_is_mutated() {
    let project = Project::with(&[
        ("good.cpp", "int twice(int n) { return n * 2; }\n"),
        // Only gcc has this type.
        (
            "odd.cpp",
            "#include <decimal/decimal>\nint odd(int n) { float __attribute__((mode(SD))) d = n; return d + 1; }\nint even(int n) { return n + 2; }\n",
        ),
        ("part.cpp", "export module part;\nexport int thrice(int n) { return n * 3; }\n"),
        ("test_all.cpp", "int twice(int);\nint main() { return twice(3) != 6; }\n"),
    ]);
    let build = "--build 'g++ -std=c++20 -fmodules-ts good.cpp odd.cpp part.cpp test_all.cpp -o t' --test ./t";
    let run = project.sievert(&format!("mutate {build} --operators OAAN,Vsrr")).exits(0);
    run.says("libclang cannot parse a function of odd.cpp")
        .says("C++ gets no mutants from Vsrr")
        .prints("1 C++ module");
    let mut functions: Vec<String> = project.mutants("").into_iter().map(|mutant| mutant.function).collect();
    functions.dedup();
    assert_eq!(functions, ["twice", "even"]);
}

#[test]
fn a_test_session_of_the_release_keeps_its_mutants_until_it_is_generated_again() {
    let project = Project::copy_of("tests/cpp/fixtures/release/project");
    let exported = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cpp/fixtures/release/pending.sievert");
    project.sievert(&format!("session import {exported} --name old")).exits(0);
    let ids = || Vec::from_iter(project.mutants("--session old").into_iter().map(|mutant| mutant.id));
    let released = ids();
    project.sievert("--session old mutant run").exits(0);
    assert_eq!(ids(), released);
    assert!(project.mutants("--session old").iter().all(|mutant| mutant.status != "pending"));

    project.sievert("--session old mutate").exits(0);
    let (kept, new): (Vec<_>, Vec<_>) =
        project.mutants("--session old").into_iter().partition(|it| released.contains(&it.id));
    assert_eq!(kept.len(), released.len());
    let mut functions: Vec<&str> = new.iter().map(|mutant| mutant.function.as_str()).collect();
    functions.dedup();
    assert_eq!(functions, ["Meter::half", "Meter::quarter"]);
}
