//! `sievert audit`

use crate::support::Project;

const LIBRARY: &str = "static int twice(int n) { return n + n; }
    int quadruple(int n) { return twice(twice(n)); }
    int less(int a, int b) { return a - b; }
    int spare(int n) { return n * 3; }\n";
const MAIN: &str = "int quadruple(int), less(int, int);
    int main(int argc, char **argv) { return *argv[1] == 'q' ? quadruple(3) != 12 : less(7, 2) != 5; }\n";

fn audit(project: &Project, level: &str, more: &str) -> crate::support::Run {
    let build = format!("--build 'cc {level} lib.c main.c -o t' --test './t q' --test './t l'");
    project.sievert(&format!("audit lib.c --operators OAAN {build} {more}"))
}

#[test]
fn each_mutant_selects_the_tests_of_its_function_whether_or_not_that_is_inlined() {
    for level in ["-O0", "-O2"] {
        let project = Project::with(&[("lib.c", LIBRARY), ("main.c", MAIN)]);
        let lines = audit(&project, level, "--json").exits(0).json_lines();
        assert_eq!(lines.len(), 12);
        for line in lines {
            let expected: &[&str] = match line["function"].as_str().unwrap() {
                "twice" => &["./t q"],
                "less" => &["./t l"],
                _ => &[],
            };
            assert_eq!((&line["failing"], &line["selected"]), (&expected.into(), &expected.into()), "{level}: {line}");
        }
        assert_eq!(project.read("lib.c"), LIBRARY);
    }
}

#[test]
fn survivors_of_one_function_share_a_build() {
    let library = format!("{LIBRARY}int unused(int n) {{ int a = n + 1, b = a + 2, c = b + 3; return c; }}\n");
    let project = Project::with(&[("lib.c", &library), ("main.c", MAIN)]);
    audit(&project, "-O0", "").exits(0).prints("24 mutants in 4 builds").prints("precision 100.0%  8 of 8");
}

#[test]
fn a_miss_is_named() {
    let project = Project::with(&[("lib.c", LIBRARY), ("main.c", MAIN)]);
    audit(&project, "-O0", "").exits(0).prints("12 mutants in 4 builds").prints("safety    100.0%  8 of 8");
    project.write("sievert.toml", "[test]\nignore-files = ['t']\n");
    let run = audit(&project, "-O0", "").exits(1).prints("safety      0.0%  0 of 8");
    run.prints("miss: ./t l fails and is not selected: lib.c:3 `a - b` -> `a + b`");
}
