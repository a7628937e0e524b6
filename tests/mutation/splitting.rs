//! Tests with no framework are split too, and no split changes a verdict.

use crate::frameworks::{CHECKS, DECLARATIONS, LIBRARY, SLEEP, is_split};
use crate::support::{Mutant, Project, find};

/// A project with the program `test_NAME.c` for each function of the library.
fn with_a_program_for_each_case() -> Project {
    let project = Project::with(&[("lib.c", LIBRARY)]);
    for (name, check) in CHECKS {
        project.write(
            &format!("test_{name}.c"),
            format!("{DECLARATIONS}int main(void) {{ {SLEEP} return !({check}); }}\n"),
        );
    }
    project
}

const PROGRAMS: &str = "test_add test_scale test_halve test_unchecked";

#[test]
fn make_check_is_split_into_its_prerequisites_through_a_second_make() {
    let project = with_a_program_for_each_case();
    let rules = "all: $(PROGRAMS)\ntest_%: test_%.c lib.c\n\t$(CC) -o $@ $^\ncheck:\n\t$(MAKE) runs\n\
                 runs: $(PROGRAMS:test_%=run-%)\nrun-%: test_%\n\t@./$<\n";
    project.write("Makefile", format!("PROGRAMS = {PROGRAMS}\n{rules}"));
    is_split(&project, "", "make", "run-NAME");
}

#[test]
fn a_loop_over_test_programs_is_split_into_those() {
    let project = with_a_program_for_each_case();
    let rules =
        "test_%: test_%.c lib.c\n\t$(CC) -o $@ $^\ncheck: all\n\tfor t in $(PROGRAMS); do ./$$t || exit 1; done\n";
    project.write("Makefile", format!("PROGRAMS = {PROGRAMS}\nall: $(PROGRAMS)\n{rules}"));
    is_split(&project, "", "its programs", "test_NAME.c");
}

#[test]
fn the_tests_of_automake_are_split() {
    let project = with_a_program_for_each_case();
    let configure = "AC_INIT([lib], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    project.write("configure.ac", configure);
    let sources: String =
        CHECKS.iter().map(|(name, _)| format!("test_{name}_SOURCES = test_{name}.c lib.c\n")).collect();
    project.write("Makefile.am", format!("check_PROGRAMS = {PROGRAMS}\nTESTS = $(check_PROGRAMS)\n{sources}"));
    // Automake's own work must stay a small share of the whole.
    project.shell("sed -i s/150000/400000/ test_*.c").exits(0);
    is_split(&project, "", "Automake", "test_NAME");
}

/// Each function stands for one way in which a case alone differs from that case in the whole.
const STATEFUL_LIBRARY: &str = "int depth, stored, is_ready, table, *in_heap;
void balanced_in_heap(void) { *in_heap = *in_heap + 7; *in_heap = *in_heap - 7; }
int balanced(int a) { depth = depth + 2; depth = depth - 2; return a; }
void store(int a) { stored = a + 3; }
int cached(int a) { if (!is_ready) { table = a * 10; is_ready = 1; } return table; }
int optional(int a) { return a - 4; }
int unchecked(int a) { return a + 5; }
int ignored(int a) { return a * 6; }
";
const HOME_MADE_RUNNER: &str = "#include <stdlib.h>
#include <unistd.h>
extern int depth, stored, *in_heap;
void balanced_in_heap(void);
int balanced(int), cached(int), optional(int), unchecked(int), ignored(int);
void store(int);
static int test_balanced(void) { usleep(60000); balanced_in_heap(); return balanced(1) != 1; }
static int test_stores(void) { store(2); return 0; }
static int test_reads(void) { return stored != 5; }
static int test_fills(void) { cached(3); return 0; }
static int test_finds(void) { return cached(3) != cached(4); }
static int test_optional(void) { usleep(60000); return optional(9) != 5; }
static int test_unchecked(void) { usleep(60000); unchecked(9); return 0; }
static int test_ignored(void) { usleep(60000); ignored(9); return 0; }
static int test_depth(void) { usleep(60000); return depth != 0 || *in_heap != 0; }
int main(void)
{
    in_heap = calloc(1, sizeof *in_heap);
    int failed = test_balanced();
    failed |= test_stores();
    failed |= test_reads();
    failed |= test_fills();
    failed |= test_finds();
    test_optional();
    failed |= test_unchecked();
    failed |= test_ignored();
    return failed | test_depth();
}
";

fn statuses(mutants: &[Mutant], function: &str) -> Vec<String> {
    let mut statuses: Vec<String> =
        mutants.iter().filter(|it| it.function == function).map(|it| it.status.clone()).collect();
    statuses.dedup();
    statuses
}

#[test]
fn cases_that_share_state_give_the_verdicts_of_the_whole_program() {
    let project = Project::with(&[("lib.c", STATEFUL_LIBRARY), ("test.c", HOME_MADE_RUNNER)]);
    let flags = "--operators OAAN --build 'cc -o t test.c lib.c' --test ./t";
    project.sievert(&format!("-v mutate {flags}")).exits(0).says("by its test functions").says("together");
    let mutants = project.mutants("");

    // Only a later case, which does not reach these, notices what they spoil.
    assert_eq!(find(&mutants, "depth - 2", "depth + 2").status, "killed");
    assert_eq!(find(&mutants, "*in_heap - 7", "*in_heap + 7").status, "killed");
    assert_eq!(find(&mutants, "depth + 2", "depth * 2").status, "killed");
    assert_eq!(find(&mutants, "depth - 2", "depth % 2").status, "survived");
    assert_eq!(statuses(&mutants, "store"), ["killed"]);
    for function in ["cached", "optional", "unchecked", "ignored"] {
        assert_eq!(statuses(&mutants, function), ["survived"], "{function}");
    }

    // The test keeps its name, and its verdicts hold with and without parts.
    assert_eq!(find(&mutants, "a + 3", "a - 3").killed_by, ["./t"]);
    project.sievert(&format!("mutate {flags} --without parts")).exits(0);
    assert_eq!(project.report()["runs"]["executed"], 0);
}

#[test]
fn a_file_that_a_mutant_leaves_for_a_later_target_is_not_overlooked() {
    let project = with_a_program_for_each_case();
    let leaves_file =
        "#include <stdio.h>\nint main(void) { if (unchecked(9) > 9) fopen(\"litter\", \"w\"); return 0; }\n";
    project.write("test_unchecked.c", format!("{DECLARATIONS}{leaves_file}"));
    let rules = "all: $(PROGRAMS)\ntest_%: test_%.c lib.c\n\t$(CC) -o $@ $^\ncheck: $(PROGRAMS:test_%=run-%) tidy\n\
                 run-add: test_add\n\t-./test_add\nrun-%: test_%\n\t./$<\ntidy:\n\ttest ! -e litter\n";
    project.write("Makefile", format!("PROGRAMS = {PROGRAMS}\n{rules}"));
    project.sievert("mutate --operators OAAN").exits(0).says("split into 5 parts, by make");
    let mutants = project.mutants("");
    assert_eq!(find(&mutants, "a - 4", "a + 4").killed_in, ["tidy"]);
    assert_eq!(find(&mutants, "a - 4", "a / 4").status, "survived");
    // Make ignores the failure of its recipe.
    assert_eq!(statuses(&mutants, "add"), ["survived"]);
    assert_eq!(statuses(&mutants, "scale"), ["killed"]);
}

#[test]
fn test_code_that_does_not_compile_with_gates_is_left_as_it_is() {
    let test = "typedef struct { int failed; } result;\nint twice(int);\n\
                static result test_twice(void) { result it = { twice(3) != 6 }; return it; }\n\
                int main(void) { return test_twice().failed; }\n";
    let project = Project::with(&[("lib.c", "int twice(int x) { return x + x; }\n"), ("test.c", test)]);
    let mutants = project.mutate_checked("--operators OAAN --build 'cc -o t test.c lib.c' --test ./t");
    assert_eq!(find(&mutants, "x + x", "x - x").status, "killed");
}
