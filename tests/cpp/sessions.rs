//! What test sessions, shards, proofs and audits do for C, they do for C++.

use crate::support::{Mutant, Project, find};
use crate::verdicts;

const HEADER: &str = "namespace shop {
struct Price { int cents; };
int total(int cents);
int total(Price price);
int tax(int cents);
int clamped(int cents);
template <typename T> T twice(T value)
{
    return value + value;
}
}
";
const SOURCE: &str = "#include \"shop.hpp\"
namespace shop {
int total(int cents)
{
    return cents + 5;
}
int total(Price price)
{
    int cents = price.cents;
    return cents + 5;
}
int tax(int cents)
{
    return cents / 10;
}
int clamped(int cents)
{
    auto most = [](int n) { return n > 90 ? 90 : n; };
    return cents < 0 ? 0 : most(cents) * 1;
}
}
";
const TEST: &str = "#include \"shop.hpp\"
using namespace shop;
int main(int, char **words)
{
    switch (words[1][0]) {
    case 'a': return total(1) != 6 || total(Price{2}) != 7 || twice(3) != 6;
    case 'b': return tax(100) != 10;
    }
    return clamped(5) != 5;
}
";
const FLAGS: &str = "--build 'g++ shop.cpp test_shop.cpp -o t' --test './t a' --test './t b' --test './t c'";

fn shop() -> Project {
    Project::with(&[("shop.hpp", HEADER), ("shop.cpp", SOURCE), ("test_shop.cpp", TEST)])
}

fn ids_in(mutants: &[Mutant], function: &str) -> Vec<String> {
    mutants.iter().filter(|mutant| mutant.function == function).map(|mutant| mutant.id.clone()).collect()
}

#[test]
fn an_edit_runs_again_only_what_it_can_change_and_keeps_the_ids_of_overloads() {
    let project = shop();
    project
        .shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first")
        .exits(0);
    let flags = format!("{FLAGS} --research");
    let before = project.mutate(&flags);
    let runs_at_first = project.report()["runs"]["executed"].as_u64().unwrap();
    let equals_a_fresh_run = |name: &str| {
        let kept = project.mutate(&flags);
        let executed = project.report()["runs"]["executed"].as_u64().unwrap();
        project.sievert(&format!("mutate {flags} --session {name}")).exits(0);
        assert_eq!(verdicts(&kept), verdicts(&project.mutants(&format!("--session {name}"))));
        (kept, executed)
    };

    project.write("shop.cpp", SOURCE.replace("return cents / 10;", "int share = 10;\n    return cents / share;"));
    let (after, executed) = equals_a_fresh_run("body");
    assert!(executed > 0 && executed <= ids_in(&after, "shop::tax").len() as u64, "{executed} of {runs_at_first}");
    let changed = project.mutate(&format!("{flags} --since HEAD"));
    assert!(!changed.is_empty() && changed.iter().all(|mutant| mutant.function == "shop::tax"));

    // The new overload takes the call of `twice`, although no body that the test enters has changed.
    project.write("shop.hpp", HEADER.replace("int tax", "inline int twice(int) { return 6; }\nint tax"));
    project.write(
        "shop.cpp",
        SOURCE.replace("int total(int cents)", "int total(long cents) { return cents + 5; }\nint total(int cents)"),
    );
    let (after, _) = equals_a_fresh_run("overload");
    assert_eq!(find(&before, "value + value", "value - value").status, "killed");
    assert!(after.iter().all(|mutant| mutant.original != "value + value" || mutant.status == "uncovered"));
    assert!(ids_in(&after, "shop::total").ends_with(&ids_in(&before, "shop::total")));
}

#[test]
fn shards_merge_into_one_run_and_a_function_is_chosen_by_its_qualified_name() {
    let project = shop();
    let flags = format!("{FLAGS} --function shop::total");
    for part in [1, 2] {
        project
            .sievert(&format!("--store ../{part} mutate {flags} --shard {part}/2 --export ../{part}.sievert"))
            .exits(0);
    }
    project.sievert("--store ../merged merge ../1.sievert ../2.sievert").exits(0);
    let whole = project.mutate(&flags);
    assert_eq!(ids_in(&whole, "shop::total").len(), whole.len());
    assert_eq!(verdicts(&project.mutants("--store ../merged")), verdicts(&whole));
    project.sievert(&format!("mutate {FLAGS} --function shop::totl")).exits(2).says("shop::total");
}

#[test]
fn the_compiler_proves_a_mutant_equivalent_only_if_its_lambdas_are_too() {
    let project = shop();
    project.mutate(&format!("{FLAGS} --function shop::clamped --operators ORRN,OAAN"));
    project.sievert("mutant equivalent --detect").exits(0);
    let mutants = project.mutants("");
    assert_eq!(find(&mutants, "most(cents) * 1", "most(cents) / 1").status, "equivalent");
    assert_eq!(find(&mutants, "n > 90", "n >= 90").status, "equivalent");
    // It changes only the lambda, whose code lies outside the function's own.
    assert_eq!(find(&mutants, "n > 90", "n == 90").status, "survived");
}

#[test]
fn an_audit_finds_that_selection_picks_each_killer() {
    let trials = shop().sievert(&format!("audit --json --operators SRVR {FLAGS}")).exits(0).json_lines();
    assert_eq!(trials.len(), 5);
    for trial in trials {
        assert_eq!(trial["selected"], trial["failing"], "{trial}");
    }
}
