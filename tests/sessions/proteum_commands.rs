//! Scripts that were written for Proteum.

use serde_json::json;

use crate::GAP;
use crate::record::Terminal;
use crate::support::{Project, Run, SIEVERT};

/// Runs `script` with links named as Proteum's programs on the PATH.
#[track_caller]
fn script(project: &Project, script: &str) -> Run {
    let programs = "test-new tcase tcase-add muta-gen exemuta muta list-good report";
    let link = format!("mkdir -p ../bin; for name in {programs}; do ln -sf '{SIEVERT}' ../bin/$name; done");
    project.shell(&format!("set -e; {link}; PATH=$PWD/../bin:$PATH\n{script}")).exits(0)
}

#[test]
fn an_old_script_runs_with_proteums_numbers() {
    let project = Project::with(&[("gap.c", GAP), ("../tests/arg1", "4 4\n"), ("../tests/arg2", "3 5\n")]);
    script(
        &project,
        r#"test-new -research -S gap -E gap -C "gcc gap.c -o gap -w" lab
        echo input | tcase -add -p "9 9" lab
        tcase-add -p "5 3" -label first lab
        tcase -ascii -DD ../tests -p arg -f 1 -t 2 lab
        tcase -d -x 1 lab
        muta-gen -u-ORRN 100 0 -u-OAAN 100 0 -unit gap lab
        exemuta -exec -v . -trace lab"#,
    );
    // Deleting renumbers Proteum's tests, and not Sievert's cases. Only `4 4` and `3 5` reach `b - a`.
    assert_eq!(project.each_case("number"), json!([2, 3, 4]));
    script(&project, "tcase -l -x 1 lab").prints("Teste Case # 1\n").prints("Parameters: 5 3 \n");
    assert_eq!(script(&project, "list-good lab").stdout, "1\n2\n3\n");

    // Mutants count from 0, by operator: the eight of OAAN, then the five of ORRN.
    let listed = script(&project, "muta -l -f 8 lab").stdout;
    let blocks: Vec<&str> = listed.split("MUTANT # ").skip(1).collect();
    assert!(blocks.len() == 5 && blocks.iter().all(|block| block.contains("u-ORRN")));
    let alive = blocks.iter().find(|block| block.contains("Alive")).unwrap().lines().next().unwrap();
    script(&project, &format!("muta -equiv -x '0 {alive}' lab")).prints("Mutant 0 is not alive");
    assert_eq!(project.replacements("--status equivalent"), ["a >= b"]);

    // That leaves `a % b` and `b % a`, which equal the differences on these cases.
    assert_eq!(script(&project, "muta -ms lab").stdout, "0.833333\n");
    script(&project, "exemuta -select -all 0 -u-ORRN 100 lab; list-good -i lab; exemuta -update lab");
    assert_eq!(project.each_case("enabled"), json!([true, false, true]));
    script(&project, "cd ..; report -tcase -D project lab");
    let report = project.read("lab.lst");
    for line in ["TOTAL MUTANTS: 13\n", "ACTIVE MUTANTS: 5\n", "EQUIVALENT MUTANTS: 1\n", "MUTATION SCORE: 1.000000\n"]
    {
        assert!(report.contains(line), "no {line} in {report}");
    }
    assert!(
        report.contains("Teste Case # 3\n\tNumber of Dead Mutants: 6\n") && !report.contains("Case # 2"),
        "{report}"
    );

    script(&project, "test-new -S gap -E gap next; tcase -proteum -I lab -f 2 -t 3 next");
    assert_eq!(project.each_case("enabled"), json!([false, true]));
    Terminal::start(&project, "proteum tcase -add -P next").answer("Arguments: ", "7 2\n").ends_with("Added case 3");
}

#[test]
fn operators_are_named_by_any_prefix_in_any_case() {
    let project = Project::with(&[("gap.c", GAP)]);
    let generated = |flags: &str| {
        project.ok("proteum test-new gap");
        project.ok(&format!("proteum muta-gen {flags} gap"));
        let mut operators: Vec<String> = project.mutants("").into_iter().map(|mutant| mutant.operator).collect();
        operators.sort();
        operators
            .chunk_by(|a, b| a == b)
            .map(|same| format!("{} {}", same[0], same.len()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_eq!(generated("-u-orxn 100 1 -u-ORLN 0 0 -u-ORSN 1.0 0"), "ORAN 1, ORBN 1, ORRN 1, ORSN 2");
    assert_eq!(generated("-S 0 -STRI 100 -Vsrr 100 -unit gap"), "STRI 2, Vsrr 6");
    assert_eq!(generated("-u-VG 100 0 -II-ArgStc 100 0 -c main gap"), "II-ArgStcAli 1");
    project.ok("proteum exemuta -select -all 0 gap");
    assert_eq!(project.report()["inactive"], 1);
}

#[test]
fn what_is_not_supported_says_so_and_changes_nothing() {
    let project = Project::with(&[("gap.c", GAP)]);
    script(&project, "test-new gap; tcase -add -p '5 3' gap");
    for (command, problem, way) in [
        ("exemuta -exec -dual gap", "`exemuta -dual` is not supported", "sievert mutant list"),
        ("exemuta -build -x 1 gap", "`exemuta -build` is not supported", "sievert mutant show"),
        ("report -trace gap", "`report -trace` is not supported", "sievert report --format matrix"),
        ("tcase -d -y gap", "`tcase -y` is not supported", "sievert case"),
        ("tcase -d -x '1 2' gap", "-x names 2", "tcase -l"),
        ("tcase -d", "the test session's name", "tcase FLAGS SESSION"),
        ("muta-gen -u-ZZ 100 0 gap", "no operator's name starts with", "sievert operators"),
        ("muta-view gap", "`muta-view` is not supported", "--side-by-side"),
    ] {
        project.refused(&format!("proteum {command}")).says(problem).says(way);
    }
    assert_eq!(project.cases().len(), 1);
}
