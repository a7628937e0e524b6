//! Language packs, with the real compilers.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::{Mutant, Project, Run, find};

fn operators(mutants: &[Mutant]) -> BTreeSet<&str> {
    assert!(mutants.iter().all(|mutant| mutant.status != "anomalous"), "{mutants:#?}");
    mutants.iter().map(|mutant| &*mutant.operator).collect()
}

#[test]
fn a_go_module_needs_no_settings() {
    let project = Project::copy_of("examples/go-stack");
    project.write("stack_plan9.go", "package stack\n\nfunc other(n int) int { return n + 1 }\n");
    let before = project.files();
    project.sievert("mutate").exits(0).prints("1 not compiled, 1 test code");
    let mutants = project.mutants("");
    assert_eq!(operators(&mutants), ["CRCR", "CTWD", "OAAN", "OCNG", "ORRN", "SSDL"].into());
    // The test never fills the stack, and pops only once.
    let survivors = mutants.iter().filter(|mutant| mutant.status == "survived").map(|mutant| &*mutant.replacement);
    let expected =
        ["len(s.numbers) > s.Limit", "len(s.numbers) == s.Limit", "true", "if false { s.numbers = s.numbers[:last] }"];
    assert_eq!(survivors.collect::<BTreeSet<_>>(), expected.into());
    assert_eq!(project.files(), before);
}

#[test]
fn pascal_runs_on_cases_and_takes_a_users_operators() {
    let project = Project::copy_of("examples/pascal-triangle");
    let mutants = project.mutate("");
    assert_eq!(operators(&mutants), ["CTWD", "OAAN", "OCNG", "OLLN", "ORRN", "SSDL"].into());
    assert_eq!(find(&mutants, "a + b <= c", "a + b < c").status, "survived");
    assert_eq!(find(&mutants, "Kind := 'none'", "begin end").killed_by, ["3"]);
    project
        .sievert(&format!("mutant try {} -- 1 2 3", find(&mutants, "a + b <= c", "a + b < c").id))
        .prints("is killed");

    let pack = "name = 'pascal'\n[[operator]]\nname = 'Text'\nclass = 'constant'\nquery = '(literalString) @site'\nwith = [\"''\"]\n";
    project.write("more.toml", pack);
    project.write(
        "triangle.pas",
        project.read("triangle.pas").replace("'none';", "'none'; { sievert: skip }").replace('\n', "\r\n"),
    );
    let mutants = project.mutate("--pack more.toml --operators text");
    let found: Vec<[&str; 2]> = mutants.iter().map(|mutant| [&*mutant.original, &*mutant.status]).collect();
    assert_eq!(found, [["'scalene'", "killed"], ["'isosceles'", "killed"]]);
    assert_eq!(project.mutants("--operators Text"), mutants);

    for (old, new, cause) in [
        ("literalString", "absent", "absent"),
        ("@site", "@x", "no @site"),
        ("with", "wiht", "wiht"),
        ("pascal", "new", "needs"),
    ] {
        project.write("wrong.toml", pack.replace(old, new));
        project.sievert("mutate --pack wrong.toml").exits(2).says("cannot read the pack wrong.toml").says(cause);
    }
}

/// The grammar is Go's, compiled here under another name. A shell reads the sum in the fixture's second line.
#[test]
fn a_pack_can_bring_its_own_grammar() {
    let packages = Run::of(Command::new(env!("CARGO")).args([
        "metadata",
        "--format-version=1",
        "--offline",
        "--filter-platform=host-tuple",
    ]));
    let packages = packages.exits(0).json_lines().remove(0)["packages"].take();
    let grammar = packages.as_array().unwrap().iter().find(|package| package["name"] == "tree-sitter-go").unwrap();
    let source = grammar["manifest_path"].as_str().unwrap().replace("Cargo.toml", "src");
    let pack = "name = 'sums'\nendings = ['sum']\ngrammar = 'sums.so'\nfunctions = '(function_declaration name: (_) @name) @function'
        [[operator]]\nname = 'OAAN'\nclass = 'operator'\nquery = '(binary_expression operator: _ @token) @site'\nswap = { '+' = ['-', '*'] }";
    let project = Project::with(&[
        ("../sums.toml", pack),
        ("a.sum", "func four() { print(\n2 + 2) }\n"),
        ("check.sh", "[ $(($(tail -1 a.sum | tr -d ')}'))) = 4 ]"),
    ]);
    project
        .shell(&format!(
            "cc -shared -fPIC -Dtree_sitter_go=tree_sitter_sums -I'{source}' '{source}/parser.c' -o ../sums.so"
        ))
        .exits(0);
    let mutants = project.mutate("--pack ../sums.toml --test 'sh check.sh'");
    assert_eq!(["2 - 2", "2 * 2"].map(|new| &*find(&mutants, "2 + 2", new).status), ["killed", "survived"]);
}
