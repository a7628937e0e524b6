//! `--max-survivors`, `--budget` and `--macros`.

use crate::PROG;
use crate::support::{Project, disagreements, find};

/// Of the arithmetic replacements, one survives in `add`, and the four in `unused` are uncovered.
const FIVE_LIVE: &str = "int add(int a, int b) { return a + b; }\nint unused(int a) { return a - 7; }\n\
                         int main(void) { return add(2, 2) != 4; }\n";

#[test]
fn too_many_live_mutants_fail_a_run_and_its_report() {
    let project = Project::with(&[("prog.c", FIVE_LIVE)]);
    let mutate = |most: usize| project.sievert(&format!("mutate {PROG} --operators OAAN --max-survivors {most}"));
    mutate(5).exits(0);
    mutate(4).exits(1).says("--max-survivors allows 4 live mutants, and there are 5");
    project.sievert("report --max-survivors 5").exits(0);
    project.sievert("report --max-survivors 4").exits(1);
    project.write("prog.c", FIVE_LIVE.replace("7", "8"));
    project.sievert("report --max-survivors 5").exits(1).says("not that of the present prog.c");
}

#[test]
fn pending_mutants_count_as_survivors_unless_a_budget_left_them() {
    let project = Project::with(&[("prog.c", FIVE_LIVE)]);
    let flags = format!("{PROG} --operators OAAN");
    project.sievert(&format!("mutate {flags} --dry-run")).exits(0);
    project.sievert("report --max-survivors 5").exits(1).says("pending");

    let run = project.sievert(&format!("mutate {flags} --budget 0.001s --max-survivors 5")).exits(0);
    run.says("The budget is spent").says("--max-survivors does not count the");
    assert_eq!(find(&project.mutants(""), "a + b", "a - b").status, "pending");
    project.sievert("report --max-survivors 5").exits(0);

    // The budget belongs to one run.
    project.sievert("mutant run").exits(0);
    let resumed = project.mutants("");
    assert_eq!(find(&resumed, "a + b", "a - b").status, "killed");
    project.sievert(&format!("mutate {flags} --budget 1h --session ample")).exits(0);
    assert_eq!(project.mutants("--session ample"), resumed);
    project.sievert(&format!("mutate {flags} --budget 90")).exits(2).says("with its unit");
}

#[test]
fn a_mutant_of_a_macro_changes_every_use_and_is_judged_again_after_an_edit() {
    let header = "#define AREA(w, h) ((w) * (h))\n#define BELOW(a) ((a) < 10)\n#define NEVER_USED (1 + 2)\n";
    let source = "#include \"shape.h\"\nint area(int w) { return AREA(w, 3); }\nint is_small(int a) { return BELOW(a); }\n\
                  int main(void) { return area(2) != 6 || !is_small(4); }\n";
    let project = Project::with(&[("shape.h", header), ("prog.c", source)]);
    let flags = "--build 'cc prog.c -o prog' --test ./prog --function AREA,BELOW --macros";
    let mutants = project.mutate(flags);
    assert_eq!(mutants.len(), 3, "{mutants:#?}");
    assert_eq!(find(&mutants, "*", "/").status, "killed");
    assert_eq!(find(&mutants, "<", "<=").status, "survived");
    assert_eq!(find(&mutants, "10", "11").file, "shape.h");

    project.write("prog.c", source.replace("!is_small(4)", "is_small(10)"));
    assert_eq!(find(&project.mutate(flags), "<", "<=").status, "killed");
}

#[test]
fn the_engines_agree_on_a_long_expression() {
    let terms: Vec<String> = (1..=24).map(|term| format!("+ (x & {term})")).collect();
    let source = format!(
        "unsigned sum(unsigned x) {{ return x\n{}; }}\nint main(void) {{ return sum(1) != 13; }}\n",
        terms.join("\n")
    );
    let project = Project::with(&[("prog.c", &source)]);
    let (default, rebuilt) = project.mutate_both_ways(&format!("{PROG} --operators OAAN --percent 40"));
    assert_eq!(disagreements(&default, &rebuilt), [""; 0]);
    assert!(
        default.iter().any(|mutant| mutant.original.lines().count() > 16 && mutant.status == "survived"),
        "no survivor has a long left operand"
    );
}
