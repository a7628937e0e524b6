//! After an edit, the verdicts are those of a fresh run, and only what depends on the edit is run again.

use crate::support::{Mutant, Project, find};

const LIBRARY: &str = "#include <stdio.h>
#include \"lib.h\"
static const int weights[] = { 2, 5 };
int scale(int a) { return a * weights[0]; }
static int rescue(int a) { return 7; }
int pick(int a) { if (a > 3) return rescue(a); return a; }
int clamp(int a) { if (0 && a > LIMIT) return 0; return a; }
static int stored(void) { int n = 0; FILE *f = fopen(\"spare.txt\", \"r\"); fscanf(f, \"%d\", &n); return n; }
int fetch(int a) { return a < 0 ? stored() : a; }
";

const CMAKE: &str = "cmake_minimum_required(VERSION 3.16)
project(p NONE)
set(CMAKE_C_COMPILER_WORKS 1)
enable_language(C)
enable_testing()
add_library(lib lib.c)
function(check program)
  if(NOT TARGET ${program})
    add_executable(${program} tests/${program}.c)
    target_link_libraries(${program} lib)
  endif()
  add_test(NAME ${program}${ARGN} COMMAND ${program} ${ARGN} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
endfunction()
check(scaling)
check(others p)
check(others c)
check(others f)
";

const SCALING: &str = "#include <stdio.h>\n#include \"../lib.h\"
int main(void) { int a = 0; fscanf(fopen(\"a.txt\", \"r\"), \"%d\", &a); return scale(a) != 2 * a; }\n";
const OTHERS: &str = "#include \"../lib.h\"
int main(int n, char **v) { return (*v[1] == 'p' ? pick(1) : *v[1] == 'c' ? clamp(1) : fetch(1)) != 1; }\n";
const FLAGS: &str = "--operators OAAN,ORRN,OLLN";

fn verdicts(mutants: &[Mutant]) -> Vec<(&str, usize, &str)> {
    mutants.iter().map(|mutant| (&*mutant.id, mutant.line, &*mutant.status)).collect()
}

/// Replaces `old` by `new` in a file. Returns the mutants and how many pairs were run, once a fresh run has agreed.
#[track_caller]
fn after_edit(project: &Project, flags: &str, [path, old, new]: [&str; 3]) -> (Vec<Mutant>, u64) {
    assert!(project.read(path).contains(old));
    project.write(path, project.read(path).replace(old, new));
    let mutants = project.mutate(flags);
    project.sievert(&format!("mutate {flags} --store ../fresh")).exits(0);
    assert_eq!(verdicts(&mutants), verdicts(&project.mutants("--store ../fresh")), "{old} -> {new}");
    project.shell("rm -r ../fresh").exits(0);
    (mutants, pairs_run(project))
}

fn pairs_run(project: &Project) -> u64 {
    project.report()["runs"]["executed"].as_u64().unwrap()
}

fn library() -> Project {
    let header = "#define LIMIT 9\nint scale(int), pick(int), clamp(int), fetch(int);\n";
    let files = [("lib.c", LIBRARY), ("lib.h", header), ("CMakeLists.txt", CMAKE), ("a.txt", "2"), ("spare.txt", "1")];
    let project = Project::with(&files);
    project.write("tests/scaling.c", SCALING);
    project.write("tests/others.c", OTHERS);
    project
}

#[test]
fn an_edit_to_code_reruns_only_what_can_depend_on_it() {
    let project = library();
    let first = project.mutate(FLAGS);
    let status = |mutants: &[Mutant], original, replacement| find(mutants, original, replacement).status.clone();
    assert_eq!(after_edit(&project, FLAGS, ["lib.c", "int scale", "/* Doubles. */\nint scale"]).1, 0);

    // Only mutants enter `rescue`.
    assert_eq!(status(&first, "a > 3", "a < 3"), "killed");
    let (mutants, runs) = after_edit(&project, FLAGS, ["lib.c", "return 7", "return 1"]);
    assert_eq!((status(&mutants, "a > 3", "a < 3").as_str(), runs), ("survived", 3));

    // The compiler drops this use of LIMIT from the original, but not from the mutant.
    assert_eq!(status(&first, "0 && a > LIMIT", "0 || a > LIMIT"), "survived");
    let (mutants, _) = after_edit(&project, FLAGS, ["lib.h", "LIMIT 9", "LIMIT 0"]);
    assert_eq!(status(&mutants, "0 && a > LIMIT", "0 || a > LIMIT"), "killed");

    // Only `scale` names the table, and three of its mutants change its value.
    assert_eq!(after_edit(&project, FLAGS, ["lib.c", "{ 2, 5 }", "{ 2, 6 }"]).1, 3);
    let (mutants, _) = after_edit(&project, FLAGS, ["tests/scaling.c", "!= 2 * a", "> 4"]);
    assert_eq!(status(&mutants, "a * weights[0]", "a - weights[0]"), "survived");
}

#[test]
fn verdicts_travel_through_a_share_to_a_checkout_at_another_path() {
    let share = tempfile::tempdir().unwrap();
    let sharing = format!("{FLAGS} --share {} --share-write", share.path().display());
    let first = library();
    let mutants = first.mutate(&sharing);
    let all_pairs = pairs_run(&first);
    drop(first);

    let second = library();
    assert_eq!(verdicts(&second.mutate(&sharing)), verdicts(&mutants));
    assert_eq!(pairs_run(&second), 0);

    let (_, pairs) = after_edit(&library(), &sharing, ["lib.c", "a > 3", "a > 4"]);
    assert!(0 < pairs && pairs < all_pairs, "{pairs} of {all_pairs}");
}

#[test]
fn a_shared_verdict_is_not_used_where_its_test_would_meet_another_file() {
    let outside = tempfile::Builder::new().tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let input = outside.path().join("input");
    let killed_with = |number: &str| {
        std::fs::write(&input, number).unwrap();
        let program =
            "#include <stdlib.h>\nint main(int n, char **v) { int a = atoi(v[1]), b = a; return a * b != a; }\n";
        let project = Project::with(&[("prog.c", program)]);
        let subject = format!("--build 'cc prog.c -o prog' --test './prog $(cat {})'", input.display());
        let sharing = format!("--share {} --share-write", outside.path().join("share").display());
        let run = project.sievert(&format!("mutate --operators OAAN {subject} {sharing}")).exits(0);
        let killed = project.mutants("").iter().filter(|mutant| mutant.status == "killed").count();
        (killed, run.stderr.contains("Starting from the verdicts in the share"))
    };
    assert_eq!([killed_with("1"), killed_with("1"), killed_with("0")], [(3, false), (3, true), (2, false)]);
}

#[test]
fn an_edit_to_data_or_tests_reruns_only_what_can_depend_on_it() {
    let project = library();
    project.write("README", "old");
    let first = project.mutate(FLAGS);
    let status = |mutants: &[Mutant], original, replacement| find(mutants, original, replacement).status.clone();
    assert_eq!(after_edit(&project, FLAGS, ["README", "old", "new"]).1, 0);

    // A new test meets only the survivors: 2 + 2 is 2 * 2, but 3 + 2 is not 3 * 2.
    assert_eq!(status(&first, "a * weights[0]", "a + weights[0]"), "survived");
    project.write("tests/more.c", "#include \"../lib.h\"\nint main(void) { return scale(3) != 6; }\n");
    let (mutants, runs) =
        after_edit(&project, FLAGS, ["CMakeLists.txt", "check(scaling)", "check(more)\ncheck(scaling)"]);
    assert_eq!((status(&mutants, "a * weights[0]", "a + weights[0]").as_str(), runs), ("killed", 1));

    // Only mutants read this file.
    assert_eq!(status(&first, "a < 0", "a > 0"), "survived");
    let (mutants, _) = after_edit(&project, FLAGS, ["spare.txt", "1", "5"]);
    assert_eq!(status(&mutants, "a < 0", "a > 0"), "killed");
}

#[test]
fn a_function_that_takes_the_place_of_the_c_librarys_is_noticed() {
    let text =
        "#include <stdlib.h>\nint f(int a) { return a * 2; }\nint main(void) { return atoi(\"1\") && f(3) != 6; }\n";
    let project = Project::with(&[("prog.c", text), ("other.c", "int other(int a) { return a + 1; }\n")]);
    let flags = "--build 'cc prog.c other.c -o prog' --test ./prog --operators OAAN";
    assert_eq!(find(&project.mutate(flags), "a * 2", "a + 2").status, "killed");
    let added = "#include <stdlib.h>\nint atoi(const char *text) { return 0; }\nint other";
    assert_eq!(
        find(&after_edit(&project, flags, ["other.c", "int other", added]).0, "a * 2", "a + 2").status,
        "uncovered"
    );
}

#[test]
fn a_mark_follows_its_mutant_and_a_new_ci_run_keeps_the_verdicts() {
    let text = "int same(int a) { return a * 1; }\nint main(void) { return same(4) != 4; }\n";
    let project = Project::with(&[("prog.c", text)]);
    let flags = format!("{} --operators OAAN", crate::PROG);
    let id = find(&project.mutate(&flags), "a * 1", "a / 1").id.clone();
    project.sievert(&format!("mutant equivalent {id}")).exits(0);
    project.write("prog.c", format!("static int added(int a) {{ return a - 1; }}\n\n{text}"));
    crate::support::Run::of(project.command(&format!("mutate {flags}")).env("GITHUB_RUN_ID", "2")).exits(0);
    let mutants = project.mutants("");
    let marked = find(&mutants, "a * 1", "a / 1");
    assert_eq!(
        (marked.status.as_str(), marked.line, &project.report()["runs"]["executed"]),
        ("equivalent", 3, &0.into())
    );
}

#[test]
fn what_a_run_assumed_of_files_and_of_the_linker_is_noticed() {
    // Each test calls its function only once its condition holds.
    let conditions = [
        r#"open("log", O_WRONLY) < 0"#,
        r#"stat("key", &status) || (status.st_mode & 7) == 0"#,
        r#"has_link(opendir("listed"))"#,
        r#"rmdir("empty") < 0"#,
        r#"mkdir("own", 0777) || rmdir("own")"#,
    ];
    let mut library = String::new();
    let mut test = "#include <dirent.h>\n#include <fcntl.h>\n#include <sys/stat.h>\n#include <unistd.h>
        int hook(void) __attribute__((weak)); int last(int);
        static int has_link(DIR *folder) {
            for (struct dirent *entry; (entry = readdir(folder));) if (entry->d_type == DT_LNK) return 1;
            return 0;
        }
        int main(int count, char **words) { struct stat status; if (hook && last(3) != 6) return 1;\n"
        .to_owned();
    let mut flags = "lib.c --operators OAAN --build 'cc lib.c test.c -o t'".to_owned();
    for (number, condition) in conditions.iter().enumerate() {
        library += &format!("int twice{number}(int a) {{ return a * 2; }}\n");
        test += &format!(
            "int twice{number}(int); if (*words[1] == '{number}' && ({condition})) return twice{number}(3) != 6;\n"
        );
        flags += &format!(" --test './t {number}'");
    }
    library += "int last(int a) { return a * 2; }\n";
    let project = Project::with(&[("lib.c", &library), ("test.c", &format!("{test} return 0; }}"))]);
    project.shell("mkdir listed empty && touch log key listed/entry && chmod 644 key").exits(0);
    let killed = || {
        let mutants = project.mutate(&flags).into_iter().filter(|mutant| mutant.status == "killed");
        mutants.map(|mutant| mutant.function).collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!(killed(), 0);
    project.shell("chmod 640 key").exits(0);
    assert_eq!(killed(), 1);
    project.shell("rm log && ln -sf ../lib.c listed/entry && touch empty/file && mkdir own").exits(0);
    assert_eq!(killed(), 5);
    project.write("lib.c", library + "int hook(void) { return 0; }\n");
    assert_eq!(killed(), 6);
}
