//! Finished work is kept, and nothing stale is.

use std::process::{Child, Command, Stdio};

use crate::containment::processes_in;
use crate::support::{Project, Run, find, wait_until};
use crate::{ADD, PROG};

/// A run that is slow enough to stop, once it has saved a verdict.
fn started(project: &Project, arguments: &str) -> Child {
    let child =
        project.command(&format!("mutate {arguments}")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("saved a verdict", || project.sievert("mutant list --status killed").stdout.lines().count() > 0);
    child
}

#[test]
fn a_stopped_run_resumes_to_the_same_result() {
    let terms: String = (3..12).map(|n| format!(" + a * {n}")).collect();
    let text = format!(
        "#include <unistd.h>\nint f(int a) {{ a = a{terms}; return a; }}\nint main(void) {{ usleep(60000); return f(1) != 64; }}\n"
    );
    let arguments = format!("{PROG} --function f --operators OAAN --without shared-runs");
    let whole = Project::with(&[("prog.c", &text)]).mutate(&arguments);
    for (signal, status) in [("INT", Some(130)), ("KILL", None)] {
        let project = Project::with(&[("prog.c", &text)]);
        let mut child = started(&project, &format!("{arguments} -j1"));
        Run::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())])).exits(0);
        assert_eq!(child.wait().unwrap().code(), status);
        wait_until("ended its workers", || processes_in(&project).is_empty());
        let before = project.report();
        assert!(before["pending"].as_u64().unwrap() > 0);
        assert_eq!(project.mutate(&arguments), whole);
        assert_eq!(project.report()["runs"]["reused"], before["runs"]["executed"]);
    }
}

#[test]
fn nothing_runs_when_nothing_changed() {
    let project = Project::with(&[("prog.c", ADD)]);
    let first = project.mutate(PROG);
    let executed = project.report()["runs"]["executed"].as_u64().unwrap();
    project.mutate(&format!("{PROG} --operators ORRN"));
    assert_eq!(project.mutate(PROG), first);
    assert_eq!(project.report()["runs"], serde_json::json!({ "executed": 0, "reused": executed }));
}

#[test]
fn a_changed_source_test_file_setting_or_variable_leaves_no_stale_verdict() {
    let main = "#include <stdio.h>\n#include <stdlib.h>\nint add(int, int);\nint main(int argc, char **argv) { int b = atoi(argv[1]); return add(2, b) != 2 + b; }\n";
    let project = Project::with(&[
        ("add.c", "int add(int a, int b) { return a + b; }\n"),
        ("main.c", main),
        ("run.sh", "./prog ${B:-$(cat b)}"),
        ("b", "2"),
    ]);
    let product = |test: &str, variable: &str| {
        Run::of(
            project
                .command(&format!("mutate add.c --build 'cc *.c -o prog' --test '{test}' --operators OAAN"))
                .env("B", variable),
        )
        .exits(0);
        project.mutants("").into_iter().find(|mutant| mutant.replacement.contains('*')).unwrap().status
    };
    assert_eq!(product("sh run.sh", ""), "survived");
    project.write("b", "3");
    assert_eq!(product("sh run.sh", ""), "killed");
    assert_eq!(product("sh run.sh", "2"), "survived");
    assert_eq!(product("./prog 3", "2"), "killed");
    project.write("main.c", main.replace("!= 2 + b", "< 5"));
    assert_eq!(product("./prog 3", "2"), "survived");
    project.write("add.c", "int add(int a, int b) { return b + a; }\n");
    project.sievert("report").exits(0).says("add.c has changed");
    product("./prog 3", "2");
    assert_eq!(find(&project.mutants(""), "b + a", "b - a").status, "killed");
}

#[test]
fn everything_in_the_store_but_the_database_is_a_cache() {
    let project = Project::with(&[("prog.c", ADD)]);
    project.shell("git init -q").exits(0);
    let first = project.mutate(PROG);
    assert_eq!(project.shell("git status --porcelain").stdout, "?? prog.c\n");
    project.shell("rm -r .sievert/private-copies").exits(0);
    assert_eq!(project.mutate(PROG), first);
    assert_eq!(project.report()["runs"]["executed"], 0);
}

#[test]
fn a_dry_run_or_a_failing_test_loses_no_verdict() {
    let project = Project::with(&[("prog.c", ADD)]);
    let first = project.mutate(PROG);
    project.sievert(&format!("mutate {PROG} --dry-run --engine rebuild --operators SSDL")).exits(0);
    assert_eq!(project.mutants(""), first);
    project.sievert("mutate --build 'cc prog.c' --test false").exits(3);
    assert_eq!(project.mutants(""), first);
    project.sievert("mutant run").exits(0);
    assert_eq!(project.report()["runs"]["executed"], 0);
    assert_eq!(project.sievert("session list --json").json_lines()[0]["checkpoints"], serde_json::json!([]));
}
