//! `mutant equivalent --detect`.

use crate::PROG;
use crate::support::{Project, find};

const TEXT: &str = r#"#include <stdio.h>
#include <stdlib.h>
#define SCALE 1
static int same(int a) { return a * SCALE; }
int more(int a) { return a + 2; }
const char *word(int a) { return a > 0 ? "up" : "down"; }
int forever(int n) { return n ? forever(n - 1) : 0; }
int unset(int n) { int sum; sum = 0; if (n) sum = n; return sum; }
int tally(int n) { static int a, b; b += 5; a += n; return a * b; }
int named(unsigned n) { return n > 0 && __func__[0] == 'n' && __LINE__ == 10; }
int main(int argc, char **argv) { printf("%d\n", same(atoi(argv[1]))); }
"#;

#[test]
fn only_mutants_with_the_originals_code_are_proven_and_proofs_go_with_any_edit() {
    for compiler in ["gcc", "clang-19"] {
        let project = Project::with(&[("prog.c", TEXT), ("cases.txt", "0\n")]);
        let flags = format!("{} --operators OAAN,ORRN,SSDL,Vsrr", PROG.replace("cc ", &format!("{compiler} ")));
        project.mutate(&flags);
        assert!(!project.sievert("mutant equivalent --detect").exits(0).stdout.contains("could not"));
        let mutants = project.mutants("");
        let proven = mutants.iter().filter(|mutant| mutant.status == "equivalent");
        let proven: Vec<&str> = proven.map(|mutant| &*mutant.replacement).collect();
        let constants = ["__func__[0] <= 'n'", "__func__[0] >= 'n'", "__LINE__ <= 10", "__LINE__ >= 10"];
        assert_eq!(proven, [&["a / SCALE", "n", "n != 0"][..], &constants].concat(), "{compiler}");

        // For an unsigned number these two are the same, so one of them is the other's duplicate.
        let twins = ["n == 0", "n <= 0"].map(|replacement| &find(&mutants, "n > 0", replacement).id);
        let listed = project.sievert("mutant list --json --function named").json_lines();
        let is_twin = |value: &serde_json::Value| twins.iter().any(|id| value == *id);
        assert_eq!(listed.iter().filter(|it| is_twin(&it["id"]) && is_twin(&it["duplicate_of"])).count(), 1);

        project.write("README", "new");
        assert_eq!(find(&project.mutate(&flags), "a * SCALE", "a / SCALE").status, "equivalent");
        project.write("prog.c", TEXT.replace("a + 2", "a + 3"));
        assert_eq!(find(&project.mutate(&flags), "a * SCALE", "a / SCALE").status, "survived");
    }
}

#[test]
fn a_function_must_be_the_same_in_every_unit_that_compiles_it() {
    let project = Project::with(&[
        ("scale.h", "static int scale(int a) { return a * SCALE; }\n"),
        ("prog.c", "#define SCALE 1\n#include \"scale.h\"\nint main(void) { return scale(0); }\n"),
        ("other.c", "#define SCALE 3\n#include \"scale.h\"\nint other(int a) { return scale(a); }\n"),
    ]);
    for (sources, status) in [("prog.c", "equivalent"), ("prog.c other.c", "survived")] {
        project.mutate(&format!("--build 'cc {sources} -o prog' --test ./prog --operators OAAN"));
        project.sievert("mutant equivalent --detect").exits(0);
        assert_eq!(find(&project.mutants(""), "a * SCALE", "a / SCALE").status, status);
    }
}

#[test]
fn no_killed_mutant_of_the_examples_has_the_originals_code() {
    for (example, flags) in [("ring-buffer", "--operators proteum"), ("calendar", "--operators default,statement")] {
        let project = Project::copy_of(&format!("examples/{example}"));
        project.mutate(flags);
        let run = project.sievert("mutant equivalent --detect").exits(0);
        assert!(!run.stderr.contains("kills it"), "{}", run.stderr);
        assert!(project.report()["equivalent"].as_u64().unwrap() > 0, "{example}");
    }
}
