//! Projects that mix building with testing, lie one folder down, or have tests that cannot fail.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Project, Run, disagreements, find};

const TWICE: &str = "int twice(int x) { return x + x; }\n";
const TEST_TWICE: &str = "int twice(int);\nint main(void) { return twice(3) != 6; }\n";
const MAKEFILE: &str = "t: test_lib.c lib.c\n\t$(CC) -o t test_lib.c lib.c\ncheck: t\n\t./t\n";

/// A file outside the project, to which commands add a line each time that they run.
struct OutsideLog {
    folder: String,
}

impl OutsideLog {
    fn beside(project: &Project) -> Self {
        let folder = project.root.with_file_name("log");
        fs::create_dir(&folder).unwrap();
        Self { folder: folder.to_str().unwrap().to_owned() }
    }

    fn path(&self) -> String {
        format!("{}/lines", self.folder)
    }

    fn lines(&self) -> Vec<String> {
        fs::read_to_string(self.path()).unwrap().lines().map(String::from).collect()
    }
}

#[test]
fn a_project_one_folder_down_is_found_unless_there_are_two() {
    let project = Project::with(&[
        ("core/lib.c", TWICE),
        ("core/test_lib.c", TEST_TWICE),
        ("core/Makefile", MAKEFILE),
        ("examples/Makefile", "all:\n\tfalse\n"),
    ]);
    project.sievert("mutate --operators OAAN").exits(0).says("built by Make in core/");
    let mutants = project.mutants("");
    assert_eq!(find(&mutants, "x + x", "x - x").file, "core/lib.c");
    assert_eq!(find(&mutants, "x + x", "x - x").killed_by, ["make check"]);

    project.write("other/Makefile", MAKEFILE);
    project.sievert("mutate").exits(2).says("found a project in each of core/, other/").says("sievert -C core/ mutate");
}

#[test]
fn a_compile_inside_a_test_is_answered_until_an_input_differs() {
    let print = "#include <stdio.h>\nint twice(int);\nint main(void) { printf(\"#define VALUE %d\\n\", twice(2)); }\n";
    let verify = "#include \"value.h\"\nint main(void) { return VALUE != 4; }\n";
    let project = Project::with(&[("lib.c", TWICE), ("print.c", print), ("verify.c", verify)]);
    let log = OutsideLog::beside(&project);
    let recipe = [
        // Each real compile names a temporary file of its own.
        "$(CC) -v -o print print.c lib.c 2> said",
        &format!("grep -o 'cc[A-Za-z0-9]*[.]s' said | tail -n 1 >> {}", log.path()),
        // The second compile reads what the mutant prints, so answering it blindly would let every mutant survive.
        "./print > value.h",
        "$(CC) -o verify verify.c",
        "./verify",
    ];
    project.write("Makefile", format!(".PHONY: test\nall: lib.o\ntest:\n\t{}\n", recipe.join("\n\t")));

    let flags = format!("lib.c --operators OAAN --writable {}", log.folder);
    let mutants = project.mutate(&flags);
    assert_eq!(find(&mutants, "x + x", "x - x").status, "killed");
    assert_eq!(find(&mutants, "x + x", "x * x").status, "survived");
    let runs = log.lines();
    let real_compiles: BTreeSet<&String> = runs.iter().collect();
    assert_eq!(real_compiles.len(), 2, "one for the plain build, and one for the schemata: {runs:?}");
    assert!(runs.len() > 6, "{runs:?}");

    project.sievert(&format!("mutate {flags} --engine rebuild --session rebuilt")).exits(0);
    assert_eq!(disagreements(&mutants, &project.mutants("--session rebuilt")), [""; 0]);
}

#[test]
fn a_test_that_reaches_no_mutant_runs_once() {
    let project = Project::with(&[("lib.c", TWICE), ("test_lib.c", TEST_TWICE)]);
    let log = OutsideLog::beside(&project);
    let flags = format!("--build 'cc -o t test_lib.c lib.c' --test ./t --writable {}", log.folder);
    let mutants = project.mutate(&format!("{flags} --test 'echo ran >> {}'", log.path()));
    assert_eq!(find(&mutants, "x + x", "x - x").status, "killed");
    assert_eq!(log.lines(), ["ran"]);
}

#[test]
fn cpp_is_mutated_whether_or_not_it_is_named() {
    let project = Project::with(&[("lib.cpp", TWICE), ("test_lib.cpp", TEST_TWICE)]);
    for sources in ["", "lib.cpp"] {
        let mutants = project.mutate(&format!("{sources} --build 'c++ -o t test_lib.cpp lib.cpp' --test ./t"));
        assert!(!mutants.is_empty() && mutants.iter().all(|mutant| mutant.file == "lib.cpp"));
    }
}

#[test]
fn a_test_that_always_exits_with_0_is_suspected_and_can_be_judged_by_its_output() {
    let steps = "    sum = sum + 100 / (x + x);\n".repeat(10);
    let library = format!("int total(int x)\n{{\n    int sum = 1;\n{steps}    return sum;\n}}\n");
    let test =
        "#include <stdio.h>\nint total(int);\nint main(void) { puts(total(5) == 101 ? \"ok\" : \"FAIL: total\"); }\n";
    let project = Project::with(&[("lib.c", &library), ("test_lib.c", test)]);
    let flags = "--operators OAAN --build 'cc -o t test_lib.c lib.c' --test ./t";
    project.sievert(&format!("mutate {flags}")).exits(0).says("killed them only by crashing: `./t`");
    let mut blind = project.mutants("");
    blind.retain(|mutant| mutant.line == 4);
    assert_eq!(find(&blind, "x + x", "x * x").status, "survived");

    let run = project.sievert(&format!("mutate {flags} --fail-on-output '^FAIL'")).exits(0);
    assert!(!run.stderr.contains("only by crashing"), "{}", run.stderr);
    let mut judged = project.mutants("");
    judged.retain(|mutant| mutant.line == 4);
    assert_eq!(find(&judged, "x + x", "x * x").cause.as_deref(), Some("output"));

    project.sievert(&format!("mutate {flags} --fail-on-output ok")).exits(3).says("matches --fail-on-output");
    project.sievert(&format!("mutate {flags} --fail-on-output '('")).exits(2).says("is no regular expression");
    project.sievert(&format!("mutate {flags} --fail-on-output 'F*'")).exits(2).says("even an empty output");
}

#[test]
fn a_variable_that_drops_verdicts_is_named_and_can_be_ignored() {
    let project = Project::with(&[("prog.c", crate::ADD)]);
    let mutate = |flags: &str, job: &str| {
        let mut command = project.command(&format!("mutate {} {flags}", crate::PROG));
        Run::of(command.env("SOME_JOB", job)).exits(0)
    };
    mutate("", "first");
    let run = mutate("", "secret").says("The environment has changed in SOME_JOB, so earlier verdicts no longer hold");
    assert!(!run.stderr.contains("secret"));

    mutate("--ignore-env 'SOME_*'", "third");
    let run = mutate("--ignore-env 'SOME_*'", "fourth");
    assert!(!run.stderr.contains("no longer hold"), "{}", run.stderr);
    assert_eq!(project.report()["runs"]["executed"], 0);
}

#[test]
fn a_program_that_the_build_runs_is_a_test_unless_its_output_is_used_or_its_failure_is_not() {
    let project = Project::with(&[("lib.c", TWICE), ("test_lib.c", TEST_TWICE), ("Makefile", "")]);
    let with_recipe = |line: &str| {
        project.write("Makefile", format!("t: test_lib.c lib.c\n\t$(CC) -o t test_lib.c lib.c\n\t{line}\n"))
    };

    with_recipe("@MODE=strict ./t one");
    let (default, rebuilt) = project.mutate_both_ways("--operators OAAN --test true");
    for mutants in [default, rebuilt] {
        assert_eq!(find(&mutants, "x + x", "x - x").killed_by, ["./t one"]);
    }

    for (line, status) in [("./t > made.h", "anomalous"), ("-./t", "survived")] {
        with_recipe(line);
        project.shell("rm -r .sievert").exits(0);
        project.sievert("mutate --operators OAAN --test true").exits(0).says("The build runs the code of");
        assert_eq!(find(&project.mutants(""), "x + x", "x - x").status, status, "{line}");
    }
}

#[test]
fn shards_in_one_store_calibrate_once_and_a_test_of_ctest_that_reaches_nothing_runs_once() {
    let project = Project::with(&[
        ("lib.c", "int add(int x) { return x + 3; }\nint twice(int x) { return x + x; }\n"),
        ("test_lib.c", TEST_TWICE),
    ]);
    let log = OutsideLog::beside(&project);
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(lib C)\nenable_testing()\n\
                 add_executable(t test_lib.c lib.c)\nadd_test(t t)\n";
    project.write("CMakeLists.txt", format!("{lists}add_test(idle sh -c \"echo >> {}\")\n", log.path()));
    for shard in ["1/2", "2/2"] {
        let run =
            project.sievert(&format!("mutate --operators OAAN --writable {} --shard {shard}", log.folder)).exits(0);
        assert_eq!(run.stderr.contains("Building"), shard == "1/2", "{}", run.stderr);
    }
    assert_eq!(log.lines().len(), 1);
    let mutants = project.mutants("");
    assert_eq!(find(&mutants, "x + x", "x - x").status, "killed");
    assert_eq!(find(&mutants, "x + 3", "x - 3").status, "uncovered");
}
