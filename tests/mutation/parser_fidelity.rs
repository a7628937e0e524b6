//! libclang reads the code that the compiler compiles. The rebuild engine is the oracle.

use serde_json::{Value, json};

use crate::support::{Mutant, Project, find};

/// A function with one mutant in each side of an `#if`. Its test fails unless the first side is compiled.
fn function(number: usize, condition: &str) -> String {
    format!(
        "int f{number}(int live, int dead) {{\n#if {condition}\n  if (live) return 1;\n#else\n  if (dead) return 0;\n#endif\n  return 0;\n}}\n"
    )
}

fn program(conditions: &[&str]) -> String {
    let functions: String = conditions.iter().enumerate().map(|(number, it)| function(number, it)).collect();
    let calls: Vec<String> = (0..conditions.len()).map(|number| format!("f{number}(1, 1)")).collect();
    format!("{functions}int main(void) {{ return !({}); }}\n", calls.join(" && "))
}

fn outcomes(mutants: &[Mutant]) -> Vec<(&str, &str)> {
    mutants.iter().map(|mutant| (mutant.original.as_str(), mutant.status.as_str())).collect()
}

/// The code that the session lists as passed over, as first line, last line and reason.
fn passed_over(project: &Project) -> Value {
    let store = rusqlite::Connection::open(project.root.join(".sievert/sievert.db")).unwrap();
    let state: String =
        store.query_row("SELECT state FROM sessions WHERE name = 'default'", [], |row| row.get(0)).unwrap();
    let state: Value = serde_json::from_str(&state).unwrap();
    let parts = state["skipped"]["parts"].as_array().unwrap().iter();
    parts.map(|part| json!([part["file"], part["lines"]["first"], part["lines"]["last"], part["reason"]])).collect()
}

#[test]
fn macros_come_from_the_real_compiler_with_the_real_flags() {
    let conditions = [
        "defined FROM_RESPONSE_FILE",
        "defined FROM_WP && !defined UNDONE",
        "defined FROM_IMACROS",
        "defined FROM_INCLUDE",
        "defined FROM_WRAPPER",
        "defined FROM_CPATH",
        "defined __SSP_ALL__",
        "defined __FINITE_MATH_ONLY__ && __FINITE_MATH_ONLY__",
        "defined __CHAR_UNSIGNED__ && __STDC_VERSION__ == 199901L",
        "defined __clang__ == IS_CLANG",
    ];
    for (compiler, is_clang) in [("gcc", 0), ("clang-19", 1)] {
        let project = Project::with(&[
            ("prog.c", &format!("#include <found.h>\n{}forced_type forced;\n", program(&conditions))),
            ("outer.rsp", "@inner.rsp"),
            ("inner.rsp", "-DFROM_RESPONSE_FILE -DUNDONE"),
            ("macros.h", "#define FROM_IMACROS\nthis text is no C\n"),
            ("forced.h", "#ifndef FROM_INCLUDE\n#define FROM_INCLUDE\ntypedef int forced_type;\n#endif\n"),
            ("elsewhere/found.h", "#define FROM_CPATH\n"),
            ("../bin/own-cc", &format!("#!/bin/sh\nexec {compiler} -DFROM_WRAPPER -DIS_CLANG={is_clang} \"$@\"\n")),
        ]);
        project.shell("chmod +x ../bin/own-cc").exits(0);
        let build = format!(
            "CPATH=elsewhere {}/bin/own-cc @outer.rsp -Wp,-MD,prog.d -Wp,-DFROM_WP,-UUNDONE -imacros macros.h --include=forced.h \
             -fstack-protector-all -ffinite-math-only -funsigned-char --std=c99 prog.c -o prog",
            project.outside.path().display()
        );
        let run = project.sievert(&format!("mutate --build '{build}' --test ./prog --operators OCNG")).exits(0);
        assert!(!run.stderr.contains("warning") && !run.stderr.contains("one by one"), "{}", run.stderr);
        assert_eq!(outcomes(&project.mutants("")), [("live", "killed"); 10], "{compiler}");
    }
}

#[test]
fn libclang_follows_gcc_where_they_answer_differently() {
    // Only clang has the first built-in function, and only gcc the attribute.
    let conditions = ["!__has_builtin(__builtin_debugtrap)", "__has_attribute(noipa)", "WIDE"];
    let header = "#if __has_attribute(noipa)\n#define WIDE 1\n#endif\n";
    let project = Project::with(&[("prog.c", &format!("#include \"a.h\"\n{}", program(&conditions))), ("a.h", header)]);
    let mutants = project.mutate_checked("--build 'gcc prog.c -o prog' --test ./prog --operators OCNG");
    assert_eq!(outcomes(&mutants), [("live", "killed"); 3]);
    let dead = |line: u32| json!(["prog.c", line, line, "the build's `#if` leaves it out"]);
    assert_eq!(passed_over(&project), json!([dead(6), dead(14), dead(22)]));
}

#[test]
fn a_side_that_libclang_cannot_follow_is_reported_and_dead_text_is_not_mutated() {
    let text = "int f(int live, int dead) {\n#ifndef __clang__\n  int nested(void) { return 1; }\n#else\n  if (dead) return 0;\n\
                #endif\n  if (live) return 1;\n  return 0;\n}\nint main(void) { return !f(1, 1); }\n";
    let project = Project::with(&[("prog.c", text), ("unused.c", "")]);
    let run = project.sievert("mutate --build 'gcc prog.c -o prog' --test ./prog --operators OCNG").exits(0);
    run.says("take different sides of an `#if`").says("prog.c:3");
    assert_eq!(outcomes(&project.mutants("")), [("live", "killed")]);
    let expected = json!([
        ["prog.c", 3, 3, "it is compiled, but libclang takes another side of its `#if`"],
        ["prog.c", 5, 5, "the build's `#if` leaves it out"],
        ["unused.c", null, null, "the build does not compile the file as C"],
    ]);
    assert_eq!(passed_over(&project), expected);
}

#[test]
fn c11_atomics_under_gcc() {
    let text = "#include <stdatomic.h>\nstatic atomic_int n = ATOMIC_VAR_INIT(0);\nstatic atomic_flag flag = ATOMIC_FLAG_INIT;\n\
                int add(int k) { return atomic_fetch_add(&n, k + 2); }\n\
                void set(int k) { atomic_store_explicit(&n, k + 3, memory_order_release); }\n\
                int swap(int old) { return atomic_compare_exchange_strong(&n, &old, old + 4); }\n\
                int get(void) { atomic_flag_test_and_set(&flag); atomic_flag_clear(&flag); return atomic_load(&n); }\n\
                int main(void) { set(1); add(1); swap(7); return get() != 11 || ATOMIC_INT_LOCK_FREE != 2; }\n";
    let project = Project::with(&[("prog.c", text)]);
    let mutants = project.mutate_checked("--build 'gcc -std=c11 prog.c -o prog' --test ./prog --operators OABN,SSDL --function add,set,swap,get --max-per-site 1");
    for original in ["k + 2", "k + 3", "old + 4", "atomic_flag_clear(&flag);"] {
        assert!(mutants.iter().any(|mutant| mutant.original == original), "{original} in {mutants:#?}");
    }
    assert!(mutants.iter().all(|mutant| mutant.status != "anomalous"), "{mutants:#?}");
}

#[test]
fn a_mutant_with_the_originals_constant_value_never_differed() {
    let text = "enum { READ = 1, WRITE = 2 };\n#define LIMIT (1 << 3)\n#define CALL(x) id(x)\n#define NAME(x) ((x), #x)\n\
                int id(int x) { return x; }\nint same(void) { CALL(LIMIT | 4); return CALL(READ | WRITE); }\n\
                int spelt(void) { return NAME(1 | 2)[2]; }\nint main(void) { return same() != 3 || spelt() != '|'; }\n";
    let project = Project::with(&[("prog.c", text)]);
    let arguments = "--build 'cc prog.c -o prog' --test ./prog --operators OBBN --function same,spelt";
    let mutants = project.mutate_checked(arguments);
    // The value is the same, but the string is not.
    assert_eq!(find(&mutants, "1 | 2", "1 ^ 2").status, "killed");
    let report = project.sievert("report --format json").exits(0);
    let diagnosis = |old: &str, new: &str| {
        let shown = project.sievert(&format!("mutant show {}", find(&mutants, old, new).id)).exits(0);
        (shown.stdout.contains("never differed"), shown.stdout.contains("ran it and passed"))
    };
    assert_eq!(diagnosis("READ | WRITE", "READ ^ WRITE"), (true, false), "{}", report.stdout);
    assert_eq!(diagnosis("LIMIT | 4", "LIMIT ^ 4"), (true, false));
    assert_eq!(diagnosis("LIMIT | 4", "LIMIT & 4"), (false, true));
}

#[test]
fn lines_that_end_in_a_lone_carriage_return_are_refused() {
    let project = Project::with(&[("prog.c", &format!("// sums\r\n// two\r{}", crate::ADD))]);
    let run = project.sievert(&format!("mutate {} --min-score 100", crate::PROG)).exits(2);
    run.says("prog.c has lines that end in a lone CR").says("prog.c:2").says("sed -i");
}
