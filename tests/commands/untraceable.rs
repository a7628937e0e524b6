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
fn what_the_table_of_calls_does_not_clear_keeps_a_test_selected() {
    // A test, its call's number and arguments, and the reason. The kernel refuses each of these calls.
    let cases = [
        ("call", "1000", "makes system call 1000, which Sievert does not know"),
        ("fcntl", "72 0 5000", "makes the fcntl request 0x1388"),
        ("flags", "262 -100 0 0 1048576", "the flags 0x100000 are unknown"),
        ("ioctl", "16 0 26113", "makes the ioctl request 0x6601"),
        ("memory", "29 -1 -1", "memory that other programs can name"),
        ("open", "2 0 1073741824", "the flags 0x40000000 are unknown"),
        ("prctl", "157 5000", "makes the prctl request 0x1388"),
        ("unshare", "272 131073", "changes its view of the file system"),
    ];
    let project = Project::of_scripts(&[("terminal", "./calls raw 16 0 21505")]);
    for (name, call, _) in cases {
        project.write(&format!("tests/{name}.sh"), format!("./calls raw {call}"));
    }
    project.compile("calls");
    project.sievert(&format!("test {EACH}")).exits(0);
    let reasons = project.sievert(&format!("affected {EACH}")).exits(0).stdout;
    assert_eq!(reasons.lines().count(), cases.len(), "{reasons}");
    for (line, (_, _, reason)) in reasons.lines().zip(cases) {
        assert!(line.contains(reason) && line.ends_with("so it always runs"), "{line}");
    }
}

#[test]
fn what_cannot_be_read_allows_no_skip() {
    let project = Project::of_scripts(&[
        ("closed", "! cat closed/file"),
        ("file", "! cat secret"),
        ("folder", "! ls unlisted"),
        ("later", "cat later"),
    ]);
    project.shell("mkdir closed unlisted && touch secret later && chmod 0 closed secret unlisted").exits(0);
    let sievert = |verb| {
        // The superuser gives up the right to ignore permissions.
        let limit = "[ $(id -u) = 0 ] && limit=--bounding-set=-dac_override,-dac_read_search";
        project.shell(&format!("{limit}; setpriv $limit {SIEVERT} {verb} {EACH}"))
    };
    sievert("test").exits(0);
    let reasons = sievert("affected").exits(0).prints("cannot read secret").prints("unlisted, which cannot be read");
    assert_eq!(reasons.stdout.lines().count(), 2, "{}", reasons.stdout);
    project.shell("chmod 755 closed").exits(0);
    sievert("affected").prints("tests/closed.sh: file closed changed");
    project.shell("chmod 0 later").exits(0);
    let run = sievert("test").exits(1);
    assert!(run.ran().contains(&"later".to_owned()));
    project.shell("chmod 755 unlisted").exits(0);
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
