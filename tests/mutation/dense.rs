//! Schemata stay cheap to compile, and give the same verdicts.

use crate::support::{Project, find};

const LIBRARY: &str = "int line(void) { return __LINE__ + 0; }
int twice(int a)
{
    return a * 2;
}
int half(int a) { return a / 2; }
int after(void) { return __LINE__ - 7; }
";

#[test]
fn a_program_that_includes_a_source_leaves_out_the_bodies_that_it_cannot_use() {
    let test = |check: &str| format!("#include \"../lib.c\"\nint main(void) {{ return {check}; }}\n");
    let files = [
        ("lib.c", LIBRARY),
        ("tests/a.c", &test("twice(3) != 6 || after()")),
        ("tests/b.c", &test("half(8) != 4 || after()")),
    ];
    let project = Project::with(&files);
    let flags = "--build 'cc tests/a.c -o a && cc tests/b.c -o b' --test ./a --test ./b --operators OAAN";
    assert_eq!(find(&project.mutate_checked(flags), "a / 2", "a * 2").killed_by, ["./b"]);
    let size = |program: &str| {
        let symbols =
            project.shell(&format!("nm -S .sievert/private-copies/schema/tree/{program} | grep ' twice$'")).exits(0);
        u64::from_str_radix(symbols.stdout.split(' ').nth(1).unwrap(), 16).unwrap()
    };
    assert!(size("b") * 5 < size("a"));
}

#[test]
fn a_body_that_is_needed_after_all_is_put_back() {
    let test = "#include <dlfcn.h>\n#include \"../lib.c\"
int main(void) { int (*f)(int) = dlsym(0, \"twi\" \"ce\"); return f(3) != 6; }\n";
    let project = Project::with(&[("lib.c", LIBRARY), ("tests/a.c", test)]);
    let mutants = project.mutate_checked("--build 'cc -rdynamic tests/a.c -o a -ldl' --test ./a --operators OAAN");
    assert_eq!(find(&mutants, "a * 2", "a + 2").cause.as_deref(), Some("exit"));
}

#[test]
fn a_function_with_too_many_mutants_for_one_build_is_split() {
    // Each copy repeats the comment, so a few mutants are enough.
    let sum = format!("    a = a /* {} */ * 3;\n", "x".repeat(40_000)).repeat(4);
    let text = format!("int f(int a)\n{{\n{sum}    return a * 1;\n}}\nint main(void) {{ return f(1) != 81; }}\n");
    let project = Project::with(&[("prog.c", &text)]);
    let flags = format!("{} --operators OAAN --function f", crate::PROG);
    let run = project.sievert(&format!("mutate {flags} --store ../split")).exits(0);
    assert_eq!(run.stderr.matches("Building all mutants at once").count(), 2, "{}", run.stderr);
    assert_eq!(project.mutate_checked(&flags).iter().filter(|mutant| mutant.status == "survived").count(), 1);
}
