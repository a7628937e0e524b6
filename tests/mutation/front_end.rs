//! C as it is really written, under both compilers. The rebuild engine is the oracle.

use crate::support::{Project, find};

fn fixture() -> Project {
    Project::copy_of("tests/mutation/fixtures/dialects")
}

fn mutate_together(project: &Project, compile: &str, operators: &str) -> Vec<crate::support::Mutant> {
    let arguments = format!("--build '{compile} -o prog' --test ./prog --operators {operators}");
    let run = project.sievert(&format!("mutate {arguments}")).exits(0);
    assert!(!run.stderr.contains("one by one") && !run.stderr.contains("warning"), "{}", run.stderr);
    let mutants = project.mutate_checked(&arguments);
    assert!(mutants.iter().all(|mutant| mutant.status != "anomalous"), "{mutants:#?}");
    mutants
}

#[test]
fn k_and_r_definitions_in_c89_with_flags_that_only_gcc_knows() {
    let flags = "gcc -ansi -pedantic-errors -Werror -fconserve-stack -Wlogical-op -fno-tree-pre --param max-inline-insns-auto=9 -O2 old.c";
    let mutants = mutate_together(&fixture(), flags, "default");
    assert_eq!(find(&mutants, "n * scale", "n + scale").status, "killed");
}

#[test]
fn gnu_extensions() {
    let mutants = mutate_together(&fixture(), "gcc gnu.c", "OAAN,ORRN,OCNG");
    assert_eq!(find(&mutants, "half + 1", "half - 1").status, "killed");
    // The parse takes the branch that gcc takes.
    assert_eq!(find(&mutants, "n + 70", "n - 70").status, "killed");
    assert!(!mutants.iter().any(|mutant| mutant.original == "n + 90"));
}

#[test]
fn c23_under_clang() {
    let mutants = mutate_together(&fixture(), "clang-19 -std=c23 -O1 c23.c", "default");
    assert_eq!(find(&mutants, "n + 1'000", "n - 1'000").status, "killed");
}

#[test]
fn macros_that_supply_parts_of_statements_and_expressions() {
    let mutants = mutate_together(&fixture(), "cc macros.c", "default");
    assert_eq!(find(&mutants, "total += i", "total -= i").status, "killed");
    assert_eq!(find(&mutants, "LIMIT", "LIMIT + 1").status, "killed");
    assert_eq!(find(&mutants, "REQUIRE(n > 0);", ";").status, "killed");
}

#[test]
fn replacements_keep_their_grouping() {
    let project = Project::with(&[(
        "prog.c",
        "int f(int a, int b, int c) { return a-b*-c; }\nint main(void) { return f(1, 2, 3) != 7; }\n",
    )]);
    let mutants = mutate_together(&project, "cc prog.c", "OAAN");
    let replacements: Vec<&str> = mutants.iter().map(|mutant| mutant.replacement.as_str()).collect();
    assert_eq!(replacements, ["a+b*-c", "a*(b*-c)", "a/(b*-c)", "a%(b*-c)", "(b+-c)", "(b- -c)", "b/-c", "b%-c"]);
}

#[test]
fn line_numbers_and_compound_literals_survive_the_schema() {
    let text = "int *keep(int *p) { return p; }\nint main(int argc, char **argv) {\n  int *p;\n  p = keep((int[]){ argc +\n 1 });\n  if (argc >\n 9 || __LINE__ != 7) return 1;\n  return *p != 2 || __LINE__ != 8;\n}\n";
    let mutants = mutate_together(&Project::with(&[("prog.c", text)]), "cc -O2 -fsanitize=address prog.c", "OAAN,ORRN");
    assert_eq!(find(&mutants, "argc >\n 9", "argc >=\n 9").status, "survived");
}

#[test]
fn a_file_that_is_compiled_twice_has_the_mutants_of_both_views() {
    let twice = "#ifdef WIDE\ntypedef double number;\n#define NAME wide\n#else\ntypedef int number;\n#define NAME narrow\n#endif\n\
                 number NAME(number a) {\n#ifdef WIDE\n  a = a * 3;\n#endif\n  return a / 2;\n}\n";
    let main = "int narrow(int); double wide(double);\nint main(void) { return narrow(5) != 2 || wide(1) != 1.5; }\n";
    let project = Project::with(&[("twice.c", twice), ("main.c", main)]);
    let build = "cc -c twice.c -o narrow.o && cc -DWIDE -c twice.c -o wide.o && cc main.c narrow.o wide.o -o prog";
    let mutants = project.mutate_checked(&format!("twice.c --build '{build}' --test ./prog --operators OAAN"));
    assert_eq!(find(&mutants, "a * 3", "a + 3").status, "killed");
    assert_eq!(find(&mutants, "a / 2", "a * 2").status, "killed");
    assert_eq!(find(&mutants, "a / 2", "a % 2").status, "anomalous");
}

#[test]
fn ids_survive_edits_to_other_functions() {
    let ids = |text: &str| {
        let mutants = Project::with(&[("prog.c", text)]).mutate(&format!("{} --function add", crate::PROG));
        mutants.into_iter().map(|mutant| mutant.id).collect::<Vec<_>>()
    };
    assert_eq!(
        ids(crate::ADD),
        ids(&format!(
            "int other(void) {{ return 1; }}\n\n{}",
            crate::ADD.replace("{ return a", "{\n    /* sum */ return a")
        ))
    );
}
