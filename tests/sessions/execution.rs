//! Generating in steps, and running only what is missing.

use std::collections::BTreeSet;

use crate::support::{Project, find};
use crate::{GAP, judged, lab};

/// Every pair that reaches a mutant is then run, so the counts can be reasoned.
const PLAINLY: &str = "--without infection,shared-runs";

fn ids(project: &Project) -> BTreeSet<String> {
    project.mutants("").into_iter().map(|mutant| mutant.id).collect()
}

#[test]
fn generating_adds_only_new_mutants_and_keeps_verdicts() {
    let project = judged("", "5 3");
    let first = project.mutants("");
    project.ok("mutant generate --operators ORRN").prints("Generated 0 new mutants");
    project.ok("mutant generate --operators OAAN=50");
    let half = ids(&project);
    project.ok("mutant generate --operators OAAN").prints("the test session has 17");
    assert!(half.len() > 5 && half.len() < 17 && half.is_subset(&ids(&project)));
    assert_eq!(project.mutants("--operators ORRN"), first);
    assert_eq!(project.report()["pending"], 12);
    // The case does not reach `b - a`.
    assert_eq!(project.run_mutants(PLAINLY), 8);
    project.ok("mutant generate --operators ORRN --replace");
    assert_eq!(project.mutants(""), first);
}

#[test]
fn only_missing_pairs_run_and_a_mutant_outlives_its_only_killer() {
    let project = judged(&format!("--research {PLAINLY}"), "5 3");
    assert_eq!(project.replacements("--status survived"), ["a != b", "a >= b"]);
    project.write("input", "a new file, as testers make for each case");
    project.ok("case add --stdin input -- 3 5");
    assert_eq!(project.comparing("!=").status, "pending");
    assert_eq!(project.run_mutants(""), 5);
    assert_eq!(project.comparing("<").killed_by, ["1", "2"]);

    project.ok("case disable 2");
    assert_eq!((project.comparing("!=").status, project.run_mutants("")), ("survived".into(), 0));
    project.ok("case enable 2");
    assert_eq!((project.comparing("!=").status, project.run_mutants("")), ("killed".into(), 0));
    project.ok("case delete 1");
    assert_eq!((project.comparing("==").status, project.run_mutants("")), ("survived".into(), 0));
    project.ok("case disable 2");
    project.refused("mutant run").says("every case is disabled");
}

#[test]
fn normal_mode_stops_at_the_first_kill_and_research_mode_fills_the_rest() {
    let project = judged(PLAINLY, "5 3\n6 3");
    assert_eq!(project.report()["runs"]["executed"], 3 + 2 * 2);
    let killer = project.comparing("<").killed_by;
    assert_eq!(killer.len(), 1);
    project.ok(&format!("case disable {}", killer[0]));
    assert_eq!(project.comparing("<").status, "pending");
    project.ok("case enable 1-2");
    assert_eq!(project.run_mutants("--research"), 3);
    assert_eq!(project.comparing("<").killed_by, ["1", "2"]);
}

#[test]
fn each_kill_has_its_cause_and_the_exit_status_can_be_ignored() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n\
                  for (volatile int n = 3; n;) n--;\n\
                  if (argc == 5) abort();\n\
                  fputs(\"a\", stderr);\n\
                  return argc;\n}\n";
    let project = lab(source, "--operators SSDL,OCNG,STRP");
    project.ok("case add");
    let causes = |flags: &str| {
        let mutants = project.mutate(flags);
        let changes = [
            ("fputs(\"a\", stderr);", ";"),
            ("return argc;", ";"),
            ("argc == 5", "!(argc == 5)"),
            ("n--;", ";"),
            ("n--;", "__builtin_trap();"),
        ];
        changes.map(|(original, replacement)| find(&mutants, original, replacement).cause.clone().unwrap_or_default())
    };
    assert_eq!(causes(""), ["output", "exit", "crash", "timeout", "trap"]);
    assert_eq!(causes("--ignore-status"), ["output", "", "crash", "timeout", "trap"]);
}

#[test]
fn the_timeout_factor_decides_how_slow_a_mutant_may_be() {
    let source = "int main(void) { for (volatile int n = 0; n < 1000000 + 4; n++); }\n";
    let project = lab(source, "--operators OAAN");
    project.ok("case add");
    let cause = |flags: &str| find(&project.mutate(flags), "1000000 + 4", "1000000 * 4").cause.clone();
    assert_eq!([cause(""), cause("--timeout-factor 2")], [None, Some("timeout".into())]);
}

#[test]
fn a_changed_source_header_or_data_file_leaves_no_stale_verdict() {
    // Each number is 0 until its file says otherwise, and only then do `+` and `-` differ. The output never changes.
    let source = "#include <stdio.h>\n#include \"a.h\"\n\
                  int get(const char *path) { FILE *file = fopen(path, \"r\"); return file ? getc(file) - '0' : 0; }\n\
                  int sum(int a, int b) { return a + b; }\n\
                  int main(int n, char **v) { int b = A | get(v[1]) | get(\"fixed\"); return sum(1, b) != 1 + b; }\n";
    let project = Project::with(&[("prog.c", source), ("a.h", "#define A 0\n"), ("named", "0")]);
    project.ok(&format!("session new lab {} --operators OAAN --function sum", crate::PROG));
    project.ok("case add -- named");
    let status = || find(&project.mutate(""), "a + b", "a - b").status.clone();
    assert_eq!(status(), "survived");
    for (path, on, off) in [("a.h", "#define A 1\n", "#define A 0\n"), ("named", "1", "0"), ("fixed", "1", "0")] {
        project.write(path, on);
        assert_eq!(status(), "killed", "{path}");
        project.write(path, off);
        assert_eq!(status(), "survived", "{path}");
    }
}

#[test]
fn a_case_on_which_the_program_now_crashes_is_kept_but_kills_nothing() {
    let project = judged("", "5 3\n3 5");
    project.write("prog.c", GAP.replace("return b - a;", "abort();"));
    project.ok("mutant run").says("case 2 (`3 5`) is refused: the original crashes");
    assert_eq!(project.comparing("!=").status, "survived");
    project.write("prog.c", GAP);
    project.ok("mutant run");
    assert_eq!(project.comparing("!=").killed_by, ["2"]);
}
