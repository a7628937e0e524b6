//! Where tracing cannot be complete, and where it could get in a test's way.

use std::net::TcpListener;

use crate::support::{Project, SIEVERT};
use crate::{EACH, NONE};

#[test]
fn where_tracing_is_forbidden_every_test_runs() {
    let project = Project::of_scripts(&[("a", "true")]);
    project.compile("forbid");
    for (call, cause) in [("ptrace", "ptrace is forbidden"), ("seccomp", "seccomp notification is forbidden")] {
        for _ in 0..2 {
            assert_eq!(project.shell(&format!("./forbid {call} {SIEVERT} test {EACH}")).exits(0).ran(), ["a"]);
        }
        project.sievert("why tests/a.sh").prints(cause).prints("so it always runs");
    }
}

#[test]
fn io_uring_and_servers_outside_keep_a_test_selected_but_its_own_server_does_not() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let outside = format!("./calls connect {}", server.local_addr().unwrap().port());
    let project = Project::of_scripts(&[("outside", &outside), ("own", "./calls serve"), ("ring", "./calls ring")]);
    project.compile("calls");
    project.sievert(&format!("test {EACH}")).exits(0);
    assert_eq!(project.affected(EACH), ["outside", "ring"]);
    project.sievert("why tests/outside.sh").prints("it makes a network connection to 127.0.0.1:");
    project.sievert("why tests/ring.sh").prints("it uses io_uring");
}

#[test]
fn signals_interrupt_only_the_calls_that_they_would_without_tracing() {
    let project = Project::of_scripts(&[
        ("timer", "./calls timer"),
        ("pipe", "mkfifo \"$TMPDIR/pipe\" && ./calls wait \"$TMPDIR/pipe\""),
        ("stop", "sleep 0.1 & kill -STOP $!; kill -CONT $!; wait $!"),
    ]);
    project.compile("calls");
    project.sievert(&format!("test --timeout 60 {EACH}")).exits(0);
    assert_eq!(project.affected(EACH), NONE);
}

#[test]
fn leak_checks_keep_working() {
    let source = "#include <stdio.h>\n#include <stdlib.h>
        int main(void) { for (int i = 0; i < 9; i++) free(malloc(9)); return !fopen(\"input\", \"r\"); }";
    let project = Project::with(&[("a.c", source), ("input", "")]);
    let flags = "--build 'cc -fsanitize=address a.c -o a' --test './a && true'";
    project.sievert(&format!("test {flags}")).exits(0);
    assert_eq!(project.affected(flags), NONE);
    project.write("input", "new");
    assert_eq!(project.sievert(&format!("test {flags}")).exits(0).ran().len(), 1);
    project.replace("a.c", "free(malloc(9))", "malloc(9)");
    project.sievert(&format!("test {flags}")).exits(1).prints("LeakSanitizer: detected memory leaks");
}
