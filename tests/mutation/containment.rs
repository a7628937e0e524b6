//! A mutant is an arbitrary program. These aim it at files and processes that the test itself made.

use std::fs;
use std::process::Command;

use crate::support::{Project, SIEVERT, find};

/// The command lines of the processes that work in the project's folder.
pub fn processes_in(project: &Project) -> Vec<String> {
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let inside =
        processes.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(&project.root)));
    inside.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok()).collect()
}

/// A program that does `harm` only when its one condition is negated.
fn misbehaving(harm: &str) -> String {
    let headers =
        ["signal", "stdio", "stdlib", "string", "unistd"].map(|name| format!("#include <{name}.h>\n")).concat();
    format!(
        "{headers}static int harm(void) {{ {harm} return 0; }}\nint main(int argc, char **argv) {{ if (argc > 9) return harm(); return 0; }}\n"
    )
}

fn cause_of(project: &Project, flags: &str) -> Option<String> {
    let mutants = project.mutate(&format!("{} --operators OCNG --function main {flags}", crate::PROG));
    find(&mutants, "argc > 9", "!(argc > 9)").cause.clone()
}

#[test]
fn a_descriptor_that_the_caller_left_open_is_not_passed_on() {
    let project = Project::with(&[("prog.c", &misbehaving(r#"return write(9, "x", 1) < 0;"#))]);
    project.shell(&format!("{SIEVERT} mutate {} --operators OCNG --function main 9>../log", crate::PROG)).exits(0);
    assert_eq!(project.read("../log"), "");
    assert_eq!(find(&project.mutants(""), "argc > 9", "!(argc > 9)").status, "killed");
}

#[test]
fn files_and_processes_outside_the_copy_are_out_of_reach() {
    for flags in ["--isolation namespaces", "--isolation copies", "--engine rebuild"] {
        let project = Project::with(&[("precious", "mine")]);
        let (outside, inside) = (project.outside.path().join("precious"), project.root.join("precious"));
        fs::write(&outside, "mine").unwrap();
        let mut bystander = Command::new("sleep").arg("600").spawn().unwrap();
        let signal = format!("kill({}, SIGKILL);", bystander.id());
        project
            .write("prog.c", misbehaving(&format!("remove({outside:?}); fopen({inside:?}, \"w\"); {signal} exit(7);")));
        let cause = cause_of(&project, flags);
        let survived = bystander.try_wait().unwrap().is_none();
        bystander.kill().unwrap();
        bystander.wait().unwrap();
        assert_eq!((cause.as_deref(), survived), (Some("exit"), true), "{flags}");
        assert_eq!([fs::read(outside).unwrap(), fs::read(inside).unwrap()], [b"mine"; 2]);
    }
}

#[test]
fn a_daemon_does_not_outlive_its_run() {
    for flags in ["--isolation namespaces", "--isolation copies"] {
        let project = Project::with(&[("prog.c", &misbehaving("if (!fork()) { setsid(); if (!fork()) sleep(600); }"))]);
        assert_eq!(cause_of(&project, flags), None);
        assert_eq!(processes_in(&project), [""; 0]);
    }
}

#[test]
fn each_limit_ends_a_run_with_its_cause() {
    let harms = [
        ("for (int i = 0; i < 900; i++) memset(malloc(1 << 20), 1, 1 << 20);", "limit"),
        (
            "FILE *f = fopen(\"big\", \"w\"); for (int i = 0; i < 60; i++) fwrite(calloc(1, 1 << 20), 1, 1 << 20, f);",
            "limit",
        ),
        ("for (int i = 0; i < 9000; i++) printf(\"%1000d\", i);", "limit"),
        ("sleep(30);", "timeout"),
        ("abort();", "crash"),
    ];
    for (harm, cause) in harms {
        assert_eq!(cause_of(&Project::with(&[("prog.c", &misbehaving(harm))]), "").as_deref(), Some(cause), "{harm}");
    }
}

#[test]
fn every_run_starts_from_the_same_files() {
    // The test fails unless it finds things as they were, and then spoils them in every way.
    let script = "set -e; test \"$(cat data/a)\" = a; test -f data/b; test -f gone/c; test ! -e new; test ! -e $TMPDIR/x; test -x run.sh; ./prog
                  echo changed > data/a; rm data/b; rm -r gone; mkdir -p new/deep; chmod 0 new; touch $TMPDIR/x; chmod -x run.sh";
    for flags in ["--isolation namespaces", "--isolation copies"] {
        let text = "int idle(int a) { return a + 3; }\nint main(void) { idle(1); return 0; }\n";
        let project =
            Project::with(&[("prog.c", text), ("run.sh", script), ("data/a", "a"), ("data/b", ""), ("gone/c", "")]);
        project.shell("chmod +x run.sh").exits(0);
        let mutants =
            project.mutate_checked(&format!("--build 'cc prog.c -o prog' --test 'sh run.sh' --operators OAAN {flags}"));
        assert_eq!(mutants.iter().map(|mutant| mutant.status.as_str()).collect::<Vec<_>>(), ["survived"; 4]);
    }
}

#[test]
fn a_mutant_that_removes_the_temporary_folder_fails_no_later_run() {
    let harm = misbehaving(r#"rmdir(getenv("TMPDIR"));"#);
    let project = Project::with(&[("prog.c", &harm.replace("harm(); ", "harm(); if (argc > 8) return 0; "))]);
    let arguments = "--build 'cc prog.c -o prog' --test 'test -d $TMPDIR && ./prog' --operators OCNG --function main";
    let mutants = project.mutate(&format!("{arguments} --isolation copies -j1 --engine rebuild"));
    assert_eq!(mutants.iter().map(|mutant| mutant.status.as_str()).collect::<Vec<_>>(), ["survived"; 2]);
}

#[test]
fn sievert_falls_back_to_copies_where_namespaces_are_refused() {
    let project = Project::with(&[("prog.c", crate::ADD)]);
    let refuse = "echo 0 > /proc/sys/user/max_mnt_namespaces";
    let script = format!("{refuse} && {} mutate {} --operators OAAN", crate::support::SIEVERT, crate::PROG);
    project.write("../run.sh", script);
    project
        .shell("unshare --user --map-root-user sh ../run.sh")
        .exits(0)
        .says("namespaces are not available")
        .prints("4 killed");
}
