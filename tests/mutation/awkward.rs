//! Programs of the kinds that break mutation tools. Each folder's `expected.txt` says what must happen.

use std::collections::HashSet;

use crate::PROG;
use crate::support::{Mutant, Project, Run, disagreements, find};

fn awkward(name: &str) -> Project {
    Project::copy_of(&format!("tests/mutation/fixtures/awkward/{name}"))
}

/// The default engine's mutants, all compiled together and none anomalous. The rebuild engine must agree on all but
/// those for which `is_undefined` holds.
fn checked(project: &Project, arguments: &str, is_undefined: impl Fn(&Mutant) -> bool) -> Vec<Mutant> {
    let before = project.files();
    let run = project.sievert(&format!("mutate {arguments}")).exits(0);
    assert!(!run.stderr.contains("one by one"), "{}", run.stderr);
    let (default, rebuilt) = project.mutate_both_ways(arguments);
    let defined =
        |mutants: &[Mutant]| mutants.iter().filter(|mutant| !is_undefined(mutant)).cloned().collect::<Vec<_>>();
    assert_eq!(disagreements(&defined(&default), &defined(&rebuilt)), [""; 0]);
    assert!(default.iter().chain(&rebuilt).all(|mutant| mutant.status != "anomalous"), "{rebuilt:#?}");
    assert_eq!(project.files(), before);
    default
}

fn lines(mutants: &[Mutant]) -> HashSet<usize> {
    mutants.iter().map(|mutant| mutant.line).collect()
}

#[test]
fn constant_contexts_are_counted_and_the_bound_of_a_vla_is_mutated() {
    let project = awkward("01-constant-contexts");
    // An array of no elements is undefined, and so is reading before one.
    let mutants = checked(&project, PROG, |mutant| {
        mutant.replacement == "n % 1" || mutant.replacement == "-1" && mutant.line == 13
    });
    assert_eq!(find(&mutants, "n + 1", "n - 1").status, "killed");
    assert!(lines(&mutants).is_disjoint(&HashSet::from([1, 2, 3, 4, 8, 9])));
    assert!(!mutants.iter().any(|mutant| ["1 + 1", "LAST - 1", "4 * 4", "2 + 2"].contains(&mutant.original.as_str())));
    assert!(project.report()["skipped"]["mutants"]["constant expression"].as_u64().unwrap() > 50);
}

#[test]
fn the_bound_of_a_vla_is_evaluated_once() {
    let text = "int calls;\nint size(void) { return ++calls; }\nint main(void) { int row[size() + 1]; return calls != 1 || sizeof row != 2 * sizeof(int); }\n";
    let mutants = Project::with(&[("prog.c", text)]).mutate(&format!("{PROG} --operators OAAN"));
    assert_eq!(find(&mutants, "size() + 1", "size() * 1").status, "killed");
}

#[test]
fn lvalues_without_an_address_are_mutated() {
    let mutants =
        checked(&awkward("02-lvalues-without-address"), PROG, |mutant| mutant.replacement == "-1" && mutant.line > 13);
    for (original, replacement) in [
        ("next()->level += 9", "next()->level -= 9"),
        ("bank[0].bias--", "bank[0].bias++"),
        ("r++", "r--"),
        ("v += 2", "v -= 2"),
        ("a += 3", "a -= 3"),
        ("w.len += 1", "w.len -= 1"),
    ] {
        assert_eq!(find(&mutants, original, replacement).status, "killed");
    }
    // Both leave 1 in the three bits, so it survives only if `next` is still called once.
    assert_eq!(find(&mutants, "next()->level += 9", "next()->level = 9").status, "survived");
}

#[test]
fn macro_arguments_are_mutated_as_written() {
    let project = awkward("03-macro-boundaries");
    let mutants = checked(&project, PROG, |_| false);
    let text = project.read("prog.c");
    for mutant in &mutants {
        assert!(
            text.lines().nth(mutant.line - 1).unwrap()[mutant.column - 1..].starts_with(&mutant.original),
            "{mutant:?}"
        );
    }
    assert!(mutants.iter().all(|mutant| mutant.line > 9));
    assert_eq!(find(&mutants, "a - b", "a + b").status, "killed");
    assert_eq!(find(&mutants, "t * FLOOR", "t / FLOOR").status, "killed");
    assert_eq!(find(&mutants, "a > b", "a >= b").status, "survived");
}

#[test]
fn an_argument_that_is_expanded_twice_is_mutated_in_both_copies() {
    let text = "#define SAME(e) ((e) == (e))\nint main(int argc, char **argv) { return !SAME(argc + 2); }\n";
    let mutants = Project::with(&[("prog.c", text)]).mutate_checked(&format!("{PROG} --operators OAAN"));
    assert_eq!(mutants.iter().map(|mutant| mutant.status.as_str()).collect::<Vec<_>>(), ["survived"; 4]);
}

#[test]
fn directives_inside_an_expression_stay_and_only_the_active_branch_is_mutated() {
    for (flag, active, inactive) in [("", "1", "100"), ("-DROOMY", "100", "1")] {
        let mutants = checked(
            &awkward("04-directive-inside-expression"),
            &format!("--build 'cc {flag} prog.c -o prog' --test ./prog"),
            |_| false,
        );
        assert!(mutants.iter().any(|mutant| mutant.original == active && mutant.status == "killed"));
        assert!(!mutants.iter().any(|mutant| mutant.original == inactive));
        let last = find(&mutants, "q + 2", "q - 2");
        assert_eq!((last.file.as_str(), last.line, last.column), ("prog.c", 12, 12));
    }
}

#[test]
fn functions_with_jumps_into_scopes_are_mutated() {
    // These run off the table of labels or off the end of `run`, or overflow.
    let is_undefined =
        |mutant: &Mutant| mutant.original.contains("code") || mutant.line == 28 || mutant.replacement == "n++";
    let mutants = checked(&awkward("05-jumps-into-scopes"), PROG, is_undefined);
    assert_eq!(find(&mutants, "acc + 4", "acc - 4").status, "killed");
    assert_eq!(find(&mutants, "n & 1", "n | 1").status, "killed");
    assert_eq!(find(&mutants, "n > 0", "!(n > 0)").status, "killed");
}

#[test]
fn statements_that_hold_labels_can_be_deleted() {
    let mutants =
        checked(&awkward("05-jumps-into-scopes"), &format!("{PROG} --operators SSDL --function drain"), |mutant| {
            mutant.original.contains("return")
        });
    let deleted_loop = mutants.iter().find(|mutant| mutant.original.starts_with("while")).unwrap();
    assert!(deleted_loop.replacement.contains("inside:") && deleted_loop.replacement.contains("case 0"));
    assert_eq!(deleted_loop.status, "killed");
}

#[test]
fn variadic_functions_are_mutated() {
    // These read an argument that is not there, or a list that was not started.
    let is_undefined = |mutant: &Mutant| mutant.line == 6 || mutant.line == 8 || mutant.original == "4";
    let mutants = checked(&awkward("06-variadic-function"), PROG, is_undefined);
    assert_eq!(find(&mutants, "hi - lo", "hi + lo").status, "killed");
}

#[test]
fn a_mutant_that_only_draws_a_warning_is_run() {
    let build = "cc -std=c99 -Wall -Wextra -pedantic -Wconversion -Werror prog.c -o prog";
    let mutants =
        checked(&awkward("07-werror"), &format!("--build '{build}' --test ./prog --operators default,ORRN"), |_| false);
    let always_false = find(&mutants, "n > 0u", "n < 0u");
    assert_eq!((always_false.status.as_str(), always_false.cause.as_deref()), ("killed", Some("exit")));
    assert_eq!(find(&mutants, "n > 0u", "n != 0u").status, "survived");
}

#[test]
fn an_inline_function_is_mutated_once_and_in_every_unit() {
    let mutants =
        checked(&awkward("08-inline-in-header"), "--build 'cc prog.c other.c -o prog' --test ./prog", |_| false);
    let mutant = find(&mutants, "b - a", "b + a");
    assert_eq!((mutant.file.as_str(), mutant.status.as_str()), ("gap.h", "killed"));
    let alone = awkward("08-inline-in-header").mutate("--build 'cc prog.c -o prog' --test ./prog");
    assert_eq!(find(&alone, "b - a", "b + a").status, "uncovered");
}

#[test]
fn a_forked_child_counts_as_coverage_and_cannot_spin() {
    for isolation in ["namespaces", "copies"] {
        let project = awkward("09-fork-and-orphan");
        let mutants = project.mutate(&format!("{PROG} --function worker --isolation {isolation}"));
        assert!(mutants.iter().all(|mutant| mutant.status != "uncovered"));
        // Its own alarm would show as a wrong exit status.
        assert_eq!(find(&mutants, "left - 2", "left + 2").cause.as_deref(), Some("timeout"));
        assert_eq!(crate::containment::processes_in(&project), [""; 0]);
    }
    checked(&awkward("09-fork-and-orphan"), &format!("{PROG} --function worker --operators OAAN,OBBN"), |_| false);
}

#[test]
fn a_runaway_is_stopped_by_a_limit() {
    let project = awkward("10-runaway-output-and-memory");
    let mutants = checked(&project, &format!("{PROG} --function spool"), |mutant| {
        mutant.original.contains("top") || mutant.original == "!p"
    });
    assert_eq!(find(&mutants, "i++", "i--").cause.as_deref(), Some("limit"));
    assert!(!project.shell("find . -name spill.tmp").stdout.contains("spill"));
}

#[test]
fn deleted_files_and_leftovers_harm_nothing() {
    for isolation in ["namespaces", "copies"] {
        let project = awkward("11-deletes-and-leftovers");
        // These compare from a wild address.
        let is_undefined = |mutant: &Mutant| mutant.original.starts_with("name + n");
        let mutants = checked(&project, &format!("{PROG} --isolation {isolation} -j1"), is_undefined);
        assert_eq!(project.read("keep.dat"), "a file of the user\n");
        assert_eq!(find(&mutants, "n > 4", "n >= 4").status, "survived");
        let untested: Vec<_> = mutants.iter().filter(|mutant| mutant.function == "untested").collect();
        assert!(untested.len() >= 2 && untested.iter().all(|mutant| mutant.status == "survived"));
    }
}

#[test]
fn a_flaky_test_is_reported_and_kills_nothing() {
    for (engine, runs_so_far) in [("auto", ""), ("auto", "x"), ("auto", "xx"), ("rebuild", "")] {
        let project = awkward("12-flaky-test");
        let counter = project.outside.path().join("runs.count");
        std::fs::write(&counter, runs_so_far).unwrap();
        let mutate = |more: &str| {
            let arguments =
                format!("mutate {PROG} --function fee --engine {engine} --writable {} {more}", counter.display());
            Run::of(project.command(&arguments).env("FLAKY_COUNTER", &counter))
        };
        mutate("").exits(3).says("the test `./prog` is flaky");
        assert_eq!(project.report()["killed"], 0);
        mutate("--test true").exits(0).says("is flaky");
        assert_eq!((project.report()["killed"].as_u64(), project.report()["pending"].as_u64()), (Some(0), Some(0)));
    }
}

#[test]
fn a_test_that_turns_flaky_later_loses_its_kills() {
    let project = awkward("12-flaky-test");
    project.write("prog.c", project.read("prog.c").replace("run % 3", "run % 7"));
    let counter = project.outside.path().join("runs.count");
    let arguments = format!("mutate {PROG} --test true --function fee --writable {}", counter.display());
    Run::of(project.command(&arguments).env("FLAKY_COUNTER", &counter)).exits(0).says("is flaky");
    assert_eq!(project.report()["killed"], 0);
}
