//! How commands are run and reported.

use std::process::Stdio;

use crate::support::Project;
use crate::{EACH, NONE};

#[test]
fn tests_run_side_by_side_and_their_output_stays_apart() {
    let script = |own: &str, other: &str| {
        format!("echo {own}1; touch {own}; until [ -e {other} ]; do sleep 0.02; done; echo {own}2 >&2; printf {own}3")
    };
    let project = Project::of_scripts(&[("a", &script("a", "b")), ("b", &script("b", "a"))]);
    let run = project.sievert(&format!("-j2 test --timeout 60 {EACH}")).exits(0);
    run.prints("a1\na2\na3\n").prints("b1\nb2\nb3\n").prints("sievert: ran 2 tests, skipped 0");
}

#[test]
fn failures_go_first_then_what_covers_most_for_its_cost_and_the_rest_stays_selected() {
    let project =
        Project::of_scripts(&[("a", "cat one; sleep 1"), ("b", "cat one two"), ("c", "test -e fixed"), ("d", "true")]);
    project.shell("touch one two").exits(0);
    project.sievert(&format!("test {EACH}")).exits(1).prints("ran 4 tests (1 failed)");
    project.sievert("why tests/c.sh").prints("it failed last time");
    project.shell("echo new | tee one two").exits(0);
    let stopped = project.sievert(&format!("-j1 test --fail-fast {EACH}")).exits(1).prints("left 2 for next time");
    assert_eq!(stopped.ran(), ["c"]);
    project.write("fixed", "");
    assert_eq!(project.sievert(&format!("-j1 test --fail-fast {EACH}")).exits(0).ran(), ["c", "b", "a"]);
    assert_eq!(project.affected(EACH), NONE);
}

#[test]
fn without_collecting_only_failures_are_kept() {
    let project = Project::of_scripts(&[("a", "cat input"), ("b", "test -z \"$BREAK\"")]);
    project.write("input", "old");
    project.sievert(&format!("test {EACH}")).exits(0);
    project.write("input", "new");
    assert_eq!(project.sievert(&format!("test --no-collect {EACH}")).exits(0).ran(), ["a"]);
    assert_eq!(project.affected(EACH), ["a"]);
    project.command(&format!("test --all --no-collect {EACH}")).env("BREAK", "1").output().unwrap();
    assert_eq!(project.affected(EACH), ["a", "b"]);
}

#[test]
fn a_timeout_ends_the_whole_tree_and_the_report_is_xml() {
    let project = Project::of_scripts(&[
        ("hangs", "trap '' TERM; setsid sleep 600 & echo $! > pid; sleep 600"),
        ("odd <&\"> name", "printf '<a>&\\033\\377]]>'"),
    ]);
    let test = format!("test --timeout 2 --junit out/report.xml {EACH}");
    project.sievert(&test).exits(1).prints("stopped for running too long");
    assert!(!std::path::Path::new("/proc").join(project.read("pid").trim()).exists());
    let show = "/usr/bin/python3 -c 'import xml.etree.ElementTree as x
for case in x.parse(\"out/report.xml\").iter(\"testcase\"): print(case.get(\"name\"), *(it.text or it.tag for it in case))'";
    assert_eq!(project.shell(show).stdout, "tests/hangs.sh failure\ntests/odd <&\"> name.sh <a>&\u{fffd}\u{fffd}]]>\n");
    project.write("tests/hangs.sh", "true");
    project.sievert(&test).exits(0);
    assert_eq!(project.shell(show).stdout, "tests/hangs.sh\ntests/odd <&\"> name.sh skipped\n");
}

#[test]
fn an_interrupted_run_keeps_finished_work_and_leaves_no_process() {
    let project = Project::of_scripts(&[("a", "true"), ("b", "echo $$ > part; mv part pid; exec sleep 600")]);
    let mut sievert =
        project.command(&format!("-j1 test {EACH}")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    project.shell(&format!("until [ -e pid ]; do sleep 0.02; done; kill -INT {}", sievert.id())).exits(0);
    assert_eq!(sievert.wait().unwrap().code(), Some(130));
    assert!(!std::path::Path::new("/proc").join(project.read("pid").trim()).exists());
    assert_eq!(project.affected(EACH), ["b"]);
    project.sievert("why tests/b.sh").prints("did not finish");
}

#[test]
fn named_tests_come_from_the_settings() {
    let settings = "[test.named.lint]\ncommand = 'grep -q ok style'\nfolder = 'sub'\nserial = true\n
        [test.named.unit]\neach = 'cases/**/*.txt'\ncommand = 'grep -q yes {}'\ntimeout = 30\n";
    let project = Project::with(&[
        ("sievert.toml", settings),
        ("sub/style", "ok"),
        ("cases/a.txt", "yes"),
        ("cases/deep/it's $(b).txt", "yes"),
        ("cases/.hidden/c.txt", "no"),
    ]);
    assert_eq!(
        project.sievert("-j1 test").exits(0).ran(),
        ["lint", "unit:cases/a.txt", "unit:cases/deep/it's $(b).txt"]
    );
    project.write("cases/a.txt", "no");
    assert_eq!(project.sievert("test").exits(1).ran(), ["unit:cases/a.txt"]);
    project.sievert("why lint").prints("would be skipped");
}

#[test]
fn a_damaged_store_gives_a_full_run() {
    let project = Project::of_scripts(&[("a", "true")]);
    project.sievert(&format!("test {EACH}")).exits(0);
    project.write(".sievert/sievert.db", "rubbish ".repeat(1000));
    assert_eq!(project.sievert(&format!("test {EACH}")).exits(0).says("the store is damaged").ran(), ["a"]);
    assert_eq!(project.affected(EACH), NONE);
}

#[test]
fn mistakes_are_named() {
    let project = Project::of_scripts(&[("a", "true")]);
    project.sievert("test --each '*.sh' -- sh").exits(2).says("no file matches `*.sh`");
    project.sievert("test --each '[' -- sh").exits(2).says("`[` is not a glob");
    project.sievert("test --each 'tests/*.sh'").exits(2).says("need each other");
    project.sievert(&format!("test --timeout 0 {EACH}")).exits(2).says("a timeout cannot be 0");
    project.sievert(&format!("test --junit tests {EACH}")).exits(2).says("cannot write tests");
    project
        .sievert("test --each 'tests/*.sh' -- no-such-program")
        .exits(1)
        .prints("cannot run no-such-program tests/a.sh");
    project.sievert("test --build false --test true").exits(3).says("the project does not build");
    project.sievert("test --build true").exits(2).says("found no tests");
    project.write("sievert.toml", "[test.named.a]\ncomand = 'true'\n");
    project.sievert("test").exits(2).says("did you mean `command`?");
}
