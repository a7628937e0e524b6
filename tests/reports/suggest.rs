//! `case suggest`.

use crate::PROG;
use crate::support::Project;

/// Killing the mutants takes a word and two boundaries. Some inputs make it hang or crash.
const TEXT: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int grade(const char *mode, int n) {
    if (strcmp(mode, "strict") == 0) return n > 700;
    return n > 40;
}
int main(int argc, char **argv) {
    int n = atoi(argv[2]);
    while (n == 255) {}
    printf("%d\n", grade(argv[1], n));
}
"#;

#[test]
fn found_cases_kill_the_survivors_but_count_only_once_they_are_enabled() {
    let project = Project::with(&[("prog.c", TEXT), ("cases.txt", "easy 3\n")]);
    let flags = format!("{PROG} --operators ORRN --function grade");
    project.mutate(&flags);
    let before = project.report();
    assert!(before["survived"].as_u64().unwrap() > 0 && before["uncovered"].as_u64().unwrap() > 0);

    // The search ends as soon as nothing is alive, so the budget only guards against a hang.
    let found = project.sievert("case suggest --seconds 300").exits(0).prints("disabled until you have checked");
    assert_eq!(project.report()["killed"], before["killed"]);
    let advice = found.stdout.rsplit('`').nth(1).unwrap();
    project.sievert(advice.strip_prefix("sievert ").unwrap()).exits(0);
    let mutants = project.mutate(&format!("{flags} --engine rebuild"));
    assert!(mutants.iter().all(|mutant| mutant.status == "killed"), "{mutants:#?}");
    project.sievert("case suggest").exits(0).prints("No mutant is alive");
}
