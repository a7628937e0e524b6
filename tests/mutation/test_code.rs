//! Test code is not mutated, wherever it lies, and the code under test always is.

use std::collections::BTreeSet;

use crate::support::{Mutant, Project};

const TWICE: &str = "int twice(int x) { return x + x; }\n";

fn functions(mutants: &[Mutant]) -> Vec<&str> {
    let names: BTreeSet<&str> = mutants.iter().map(|mutant| mutant.function.as_str()).collect();
    names.into_iter().collect()
}

#[test]
fn the_driver_of_a_test_program_is_left_out_unless_it_is_named() {
    let driver = "#include <assert.h>\nint twice(int);\nstatic int three(void) { return 1 + 2; }\n\
                  int main(void) { int six = twice(three()); assert(six == 6); return 0; }\n";
    let project = Project::with(&[("lib.c", TWICE), ("smoke.c", driver)]);
    let flags = "--operators OAAN --build 'cc -o smoke smoke.c lib.c' --test ./smoke";
    assert_eq!(functions(&project.mutate(flags)), ["twice"]);
    assert_eq!(project.report()["skipped"]["files"]["test code"], serde_json::json!(["smoke.c"]));
    assert_eq!(functions(&project.mutate(&format!("smoke.c {flags}"))), ["three"]);
}

#[test]
fn the_files_in_a_folder_that_is_named_after_their_test_program_are_left_out() {
    let project = Project::with(&[
        ("lib.c", TWICE),
        ("api_test/harness.c", "int differs(int a, int b) { return a - b; }\n"),
        (
            "api_test/main.c",
            "int twice(int), differs(int, int);\nint main(void) { return differs(twice(3), 2 + 4); }\n",
        ),
    ]);
    let build = "cc -o api_test/api_test lib.c api_test/harness.c api_test/main.c";
    let mutants = project.mutate(&format!("--operators OAAN --build '{build}' --test api_test/api_test"));
    assert_eq!(functions(&mutants), ["twice"]);
}

#[test]
fn a_program_that_tests_give_arguments_is_the_product() {
    let tool = "#include <assert.h>\nint twice(int);\n\
                int main(int count, char **words) { assert(words); return twice(count) - 4; }\n";
    let project = Project::with(&[("lib.c", TWICE), ("tool.c", tool)]);
    let mutants = project.mutate("--operators OAAN --build 'cc -o tool tool.c lib.c' --test './tool x'");
    assert_eq!(functions(&mutants), ["main", "twice"]);
}

#[test]
fn test_functions_in_a_library_are_left_out_and_its_lone_test_program_is_found() {
    let tests = "#ifdef LIB_TEST_MAIN\nstatic int all(void) { return twice(1 + 2) - 6; }\n\
                 int main(void) { return all(); }\n#endif\n";
    let makefile = "lib-test: lib.c\n\t$(CC) -DLIB_TEST_MAIN -o $@ lib.c\n";
    let project = Project::with(&[("lib.c", &format!("{TWICE}{tests}")), ("Makefile", makefile)]);
    project
        .sievert("mutate --operators OAAN")
        .exits(0)
        .says("Mutants are built by Make, and judged by 1 test (`./lib-test`)");
    let mutants = project.mutants("");
    assert_eq!(functions(&mutants), ["twice"]);
    assert!(mutants.iter().all(|mutant| mutant.killed_by == ["./lib-test"]), "{mutants:#?}");
    assert_eq!(project.report()["skipped"]["functions"]["test code"], 2);
    assert_eq!(functions(&project.mutate("--operators OAAN --function all")), ["all"]);
}

#[test]
fn the_only_source_is_mutated_whatever_its_name() {
    let source = format!(
        "{TWICE}static int test_twice(void) {{ return twice(3) - 6; }}\nint main(void) {{ return test_twice(); }}\n"
    );
    let project = Project::with(&[("test_all.c", &source)]);
    assert_eq!(functions(&project.mutate("--operators OAAN --build 'cc -o t test_all.c' --test ./t")), ["twice"]);
}

#[test]
fn functions_are_excluded_by_a_glob() {
    let source =
        format!("{TWICE}int dump_all(int x) {{ return x + 1; }}\nint main(void) {{ return twice(3) != 6; }}\n");
    let project = Project::with(&[("prog.c", &source)]);
    let flags = format!("{} --operators OAAN --exclude-function", crate::PROG);
    assert_eq!(functions(&project.mutate(&format!("{flags} 'dump_*'"))), ["twice"]);
    assert_eq!(project.report()["skipped"]["functions"]["excluded"], 1);
    project.sievert(&format!("mutate {flags} dupm")).exits(0).says("--exclude-function matches no function");
    assert_eq!(functions(&project.mutants("")), ["dump_all", "twice"]);
    project.sievert(&format!("mutate {flags} 'a['")).exits(2).says("is not a glob");
}
