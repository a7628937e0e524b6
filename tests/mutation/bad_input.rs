//! Each mistake gets its cause, its remedy and the right exit status.

use std::process::Command;

use crate::support::{Project, Run, SIEVERT, find};
use crate::{ADD, PROG};

fn add() -> Project {
    Project::with(&[("prog.c", ADD)])
}

#[test]
fn a_project_that_does_not_build() {
    let project = Project::with(&[("prog.c", "int main(void) { return missing; }\n")]);
    project
        .sievert(&format!("mutate {PROG}"))
        .exits(3)
        .says("does not build before any mutation")
        .says("missing")
        .says("help:");
    assert!(project.read(".sievert/logs/build.log").contains("missing"));
}

#[test]
fn a_test_that_already_fails_can_be_skipped() {
    for engine in ["auto", "rebuild"] {
        let project = add();
        let arguments = format!("mutate {PROG} --test 'echo broken; false' --engine {engine} --operators OAAN");
        project
            .sievert(&arguments)
            .exits(3)
            .says("the test `echo broken; false` fails before any mutation")
            .says("--skip-test 'echo broken; false'");
        assert!(project.read(".sievert/logs/baseline/echo_broken__false.log").ends_with("broken\n"));
        project.sievert(&format!("{arguments} --skip-test 'echo*'")).exits(0).prints("100.0%");
    }
}

#[test]
fn a_file_that_libclang_cannot_parse() {
    let nested = "int outer(int a) { int inner(void) { return a + 1; } return inner(); }\n";
    let project = Project::with(&[("prog.c", ADD), ("nested.c", nested)]);
    let build = "--build 'gcc prog.c nested.c -o prog' --test ./prog";
    project
        .sievert(&format!("mutate nested.c {build}"))
        .exits(2)
        .says("libclang cannot parse nested.c")
        .says("nested.c:1:")
        .says("--exclude");
    project
        .sievert(&format!("mutate {build}"))
        .exits(0)
        .says("cannot parse a function of nested.c")
        .prints("1 unreadable");
    assert_eq!(find(&project.mutants(""), "a + b", "a - b").status, "killed");
}

#[test]
fn a_missing_compiler_or_libclang() {
    let project = add();
    Run::of(project.command(&format!("mutate {PROG}")).env("PATH", "/nowhere"))
        .exits(2)
        .says("cannot find a C compiler")
        .says("apt-get install");
    Run::of(project.command("doctor").env("PATH", "/nowhere"))
        .exits(2)
        .prints("MISSING  C compiler")
        .prints("apt-get install build-essential");
    Run::of(project.command(&format!("mutate {PROG}")).env("LIBCLANG_PATH", "/nowhere"))
        .exits(2)
        .says("cannot load libclang")
        .says("libclang-19-dev");
    project
        .sievert("mutate --build 'gcc-1 prog.c' --test ./a.out")
        .exits(3)
        .says("gcc-1")
        .says("install what is missing");
    project.sievert("doctor").exits(0).prints("ok       libclang");
}

#[test]
fn no_project_and_no_tests() {
    let project = add();
    project
        .sievert("mutate")
        .exits(2)
        .says("found no CMake, Meson, Autotools, Make, Maven, Gradle or Go project")
        .says("--build");
    project.write("Makefile", "prog: prog.c\n");
    project.sievert("mutate").exits(2).says("found no tests").says("--test CMD");
    project.sievert("mutate --build true --test true").exits(2).says("the build did not compile");
}

#[test]
fn unknown_names_get_the_nearest_known_one() {
    let project = add();
    project
        .sievert(&format!("mutate {PROG} --operators SSDLL"))
        .exits(2)
        .says("unknown operator `SSDLL`")
        .says("did you mean `SSDL`?");
    project.sievert(&format!("mutate {PROG} --function ad")).exits(2).says("did you mean `add`?");
    project.sievert(&format!("mutate {PROG} --skip-test prog")).exits(2).says("did you mean `./prog`?");
    project.sievert("mutate prg.c --build true --test true").exits(2).says("did you mean `prog.c`?");
    project.write("sievert.toml", "[mutate]\nmin_score = 80\n");
    project.sievert("mutate").exits(2).says("unknown setting `min_score`").says("did you mean `min-score`?");
    project.write("sievert.toml", "[mutate]\nmin-score = 'high'\n");
    project.sievert("mutate").exits(2).says("`min-score`").says("high");
}

#[test]
fn a_second_sievert_is_turned_away() {
    let project = add();
    project.mutate(PROG);
    let lock = std::fs::File::open(project.root.join(".sievert/mutate.lock")).unwrap();
    lock.lock().unwrap();
    project.sievert(&format!("mutate {PROG}")).exits(2).says("another Sievert is running");
    assert!(project.report()["killed"].as_u64().unwrap() > 0);
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let project = add();
    let script = format!(
        "mkdir ../small && mount -t tmpfs -o size=2m none ../small && S='{SIEVERT} --store ../small/store' && $S mutate {PROG} >/dev/null 2>&1 \
         && {{ cat /dev/zero > ../small/filler; $S mutate {PROG} --operators OARN; echo status $?; rm ../small/filler; $S report; }}"
    );
    let run = Run::of(
        Command::new("unshare")
            .args(["--user", "--map-root-user", "--mount", "sh", "-c", &script])
            .current_dir(&project.root),
    );
    run.exits(0).says("the disk is full").says("--store").prints("status 2").prints("Mutation score");
}

#[test]
fn a_mutant_that_does_not_compile_is_anomalous_and_the_rest_stay_together() {
    // The assertion holds only for the original, and sits in a macro where no analysis of the argument sees it.
    let text = "#define THREE(e) ({ _Static_assert((e) == 3, \"three\"); (e); })\n".to_owned()
        + &ADD.replace("add(2, 3)", "add(2, THREE(1 + 2))");
    for commands in ["--build 'cc prog.c -o prog' --test ./prog", "--test 'cc prog.c -o prog && ./prog'"] {
        let mutants = Project::with(&[("prog.c", &text)]).mutate_checked(&format!("{commands} --operators OAAN"));
        assert_eq!(find(&mutants, "1 + 2", "1 - 2").status, "anomalous");
        assert_eq!(find(&mutants, "a + b", "a - b").status, "killed");
    }
}

#[test]
fn crlf_latin_1_and_spaces_change_no_verdict() {
    let text = "/* caf\u{e9} */\nint add(int a, int b)\n{\n    a = a +\n        b;\n    return a;\n}\nint main(void) { return add(2, 3) != 5; }";
    let clean = Project::with(&[("my prog.c", text)]);
    let awkward = Project::named("a project, with spaces");
    let latin_1: Vec<u8> = text.replace('\n', "\r\n").chars().map(|c| c as u8).collect();
    awkward.write("my prog.c", &latin_1);
    let arguments = r#"--build 'cc "my prog.c" -o prog' --test ./prog"#;
    let summary = |project: &Project| {
        project.mutate_checked(arguments).into_iter().map(|m| (m.id, m.line, m.column, m.status)).collect::<Vec<_>>()
    };
    assert_eq!(summary(&awkward), summary(&clean));

    let mutants = awkward.mutants("");
    let id = &find(&mutants, "a +\r\n        b", "a -\r\n        b").id;
    awkward.shell(&format!("{SIEVERT} mutant show {id} --patch | patch --binary -p1")).exits(0);
    let expected: Vec<u8> = latin_1.iter().map(|byte| if *byte == b'+' { b'-' } else { *byte }).collect();
    assert_eq!(std::fs::read(awkward.root.join("my prog.c")).unwrap(), expected);
}

#[test]
fn a_build_that_reaches_back_into_the_project_is_stopped() {
    let project = add();
    project.write("Makefile", format!("prog:\n\tcc {}/prog.c -o prog\ncheck:\n\t./prog\n", project.root.display()));
    project.sievert("mutate").exits(3).says("in the project itself");
}
